"""What R, statsmodels, SciPy and NumPy call things.

A name that means exactly what one of ours does, default link included, is accepted. Any other is
only a hint in the refusal. The nearest name by its letters is often another model.
"""

import re


def _table(meanings: dict[str, str]) -> dict[str, str]:
    return {word: meaning for meaning, words in meanings.items() for word in words.split()}


def bare(name: str) -> str:
    """In lower case, and without signs."""
    return re.sub(r"[\W_]", "", name.casefold())


FAMILY_SYNONYMS = _table(
    {
        "normal": "gaussian",
        "negbin": "nbinom2 negativebinomial negbinomial",
        "negbin1": "nbinom1",
        "binomial": "bernoulli",
    }
)

_NUMPY = {
    **{name: name for name in ["exp", "expm1", "log", "log1p", "log2", "log10", "sqrt", "abs"]},
    **{
        name: name
        for name in ["sin", "cos", "tan", "arcsin", "arccos", "arctan", "asin", "acos", "atan"]
    },
    **{name: name for name in ["sinh", "cosh", "tanh"]},
    **_table({"abs": "absolute fabs", "pmin": "minimum", "pmax": "maximum", "ifelse": "where"}),
    **{"power": "np.power", "pow": "np.power", "square": "np.square"},
}
_SPECIAL = {"expit": "expit", "logit": "logit", "erf": "erf", "gammaln": "lgamma", "ndtr": "pnorm"}
_MODULES = {"np": _NUMPY, "numpy": _NUMPY, "special": _SPECIAL, "scipy.special": _SPECIAL}


def function_meant(name: str) -> str:
    """Our name for a function such as np.log; any other name is left as it is."""
    module, _, function = name.rpartition(".")
    return "factor" if name == "as.factor" else _MODULES.get(module, {}).get(function, name)


_NONE = "There is no such {} here."
_QUASI = (
    "It has no likelihood. Use the family {0} with the criterion qaic, which scales the errors "
    "and tests as R does: suite.compare(formula, data, family='{0}', criterion='qaic').best, or "
    "suite compare DATA FORMULA --family {0} --criterion qaic --average. For a likelihood with "
    "overdispersion, use {1}."
)

_FAMILIES = {
    "normal": "gaussian gauss norm ols lm",
    "lognormal": "lognorm lnorm loggaussian",
    "student_t": "t student studentst tdist scat",
    "logistic": "logis",
    "gumbel": "gumbelr",
    "exponential": "exp expon",
    "inverse_gaussian": "invgauss invgaussian wald",
    "weibull": "weibullmin",
    "loglogistic": "fisk llogis",
    "beta": "betar betareg betafamily betamodel",
    "poisson": "pois",
    "geometric": "geom",
    "negbin": "negativebinomial negbinomial negbinom nbinomial nbinom nbinom2 negbin2 nb nb2 glmnb",
    "negbin1": "nbinom1 nb1",
    "binomial": "bernoulli binom binary logit",
    "betabinomial": "betabinom",
    "categorical": "multinomial multinom mnlogit",
    "ordinal": "polr clm cumulative ordered orderedmodel orderedlogit ologit",
    "mvnormal": "multivariatenormal mvn mvnorm",
    _QUASI.format("poisson", "negbin1"): "quasipoisson",
    _QUASI.format("binomial", "betabinomial"): "quasibinomial",
    "Use the family binomial with link = 'probit'.": "probit",
    "Use the family poisson with zero = 'inflated'.": "zip zipoisson zeroinflatedpoisson",
    "Use the family negbin with zero = 'inflated'.": (
        "zinb zinegbin zeroinflatednegbinomial zeroinflatednegativebinomial"
    ),
    "Use the family binomial with zero = 'inflated'.": "zib zibinomial zeroinflatedbinomial",
    "Use a family of counts with zero = 'hurdle'.": "hurdle hurdlepoisson hurdlenegbinomial",
    "Use a family of counts with truncate.lower = 0.": (
        "truncatedpoisson ztpoisson pospoisson truncatednbinom1 truncatednbinom2"
    ),
    "Use the family normal with truncate.lower or truncate.upper.": "truncnorm truncatednormal",
    "Use the family normal with censor.left.": "tobit",
    "Use the family student_t with params.nu = 1.": "cauchy",
    _NONE.format("family"): "gumbell weibullmax invweibull dweibull dgamma betaprime",
}
_FUNCTIONS = {
    "log": "ln",
    "abs": "absolute fabs",
    "pmin": "minimum fmin",
    "pmax": "maximum fmax",
    "ifelse": "where",
    "expit": "invlogit ilogit sigmoid logistic",
    "logit": "qlogis",
    "pnorm": "ndtr normcdf phi",
    "lgamma": "gammaln loggamma",
    "softplus": "log1pexp",
    "C": "asfactor categorical",
    "scale": "standardize zscore",
    "ns": "cr rcs",
    "Write x^p.": "power pow square",
    "Write 2^x or 10^x.": "exp2 exp10",
    "Write exp(lgamma(x)).": "gamma",
    "Write lgamma(x + 1).": "lfactorial",
    "Write 1 - erf(x).": "erfc",
    "Write ifelse(x > 0, 1, -1).": "sign",
    "Write C(x, ref='level').": "relevel treatment",
    "For the lesser or greater of two in each row, use pmin or pmax.": "min max",
    _NONE.format("function"): "asinh acosh atanh arcsinh arccosh arctanh atan2 arctan2 sinc cot "
    "dnorm qnorm rnorm dlogis digamma",
}
_LINKS = {
    "identity": "id linear",
    "inverse": "inversepower reciprocal",
    "logit": "logistic",
    "cauchit": "cauchy",
    "Write the first parameter as an expression in params.": "loglog logc inversesquared 1mu2 power",
}
_PRIORS = {
    "Normal": "n norm dnorm gaussian",
    "StudentT": "t dt student",
    "HalfNormal": "halfnorm",
    "HalfStudentT": "halft",
    "Exponential": "exp expon dexp",
    "InverseGamma": "invgamma",
    "LogNormal": "lognorm dlnorm",
    "Uniform": "u unif dunif",
    "TruncatedNormal": "truncnorm",
}

# By kind of name, in lower case and without signs: our name for it, or a sentence of advice.
SPELLINGS = {
    "family": _table(_FAMILIES),
    "function": _table(_FUNCTIONS),
    "link": _table(_LINKS),
    "distribution": _table(_PRIORS),
    "criterion": _table(
        {
            "loo": "looic psisloo waic",
            "bic": "sbc sic",
            "cv": "kfold",
            "evidence": "bf bayesfactor marginal marginallikelihood",
        }
    ),
}
