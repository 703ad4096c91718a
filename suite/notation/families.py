"""How each family is written. One that is not listed is written by its name and parameters."""

from typing import NamedTuple

Lines = tuple[tuple[str, str, str], ...]


class Notation(NamedTuple):
    """Templates of `markup`, with a slot for each parameter, and {y} and {trials}.

    Each of `lines` is a left side, a relation and a right side. They follow "y ~ `law`", or
    stand in its place if there is no law.
    """

    law: str = ""
    lines: Lines = ()


def _variance(formula: str) -> Lines:
    return (("variance", "=", formula),)


def _survival(formula: str) -> Lines:
    return (("P(Y > t)", "=", formula),)


def _abundance(law: str) -> Notation:
    return Notation(lines=(("N_i", "∼", law), ("y_[ij] ∣ N_i", "∼", "Binomial(N_i, {p})")))


NOTATIONS = {
    "normal": Notation("Normal({mu}, {sigma}^2)"),
    "logistic": Notation("Logistic({mu}, {sigma})"),
    "gumbel": Notation("Gumbel({mu}, {sigma})", _survival("1 − exp(−exp(−(t − {mu})/{sigma}))")),
    "student_t": Notation("{mu} + {sigma} t_[{nu}]"),
    "skew_normal": Notation("SkewNormal(location~{mu}, scale~{sigma}, slant~{alpha})"),
    "gev": Notation(
        "GEV({mu}, {sigma}, {xi})", _survival("1 − exp(−(1 + {xi}(t − {mu})/{sigma})^[−1/{xi}])")
    ),
    "genpareto": Notation("GenPareto({sigma}, {xi})", _survival("(1 + {xi}t/{sigma})^[−1/{xi}]")),
    "gengamma": Notation(
        "GenGamma({mu}, {sigma}, {q})",
        (("log~Y", "=", "{mu} + {sigma}~log({q}^2`G)/{q},~~G ∼ Gamma(shape~1/{q}^2, scale~1)"),),
    ),
    "gompertz": Notation("Gompertz({rate}, {shape})", (("hazard", "=", "{rate}~exp({shape}~t)"),)),
    "tweedie": Notation("Tweedie({mu}, {phi}, {power})", _variance("{phi}{mu}^[{power}]")),
    "lognormal": Notation("LogNormal({mu}, {sigma}^2)"),
    "exponential": Notation("Exponential(mean~{mu})"),
    "gamma": Notation("Gamma(mean~{mu}, {shape})", _variance("{mu}^2/{shape}")),
    "inverse_gaussian": Notation("InverseGaussian({mu}, {shape})", _variance("{mu}^3/{shape}")),
    "weibull": Notation("Weibull({scale}, {shape})", _survival("exp(−(t/{scale})^[{shape}])")),
    "loglogistic": Notation(
        "LogLogistic({scale}, {shape})", _survival("1/(1 + (t/{scale})^[{shape}])")
    ),
    "beta": Notation("Beta({mu}{phi}, (1 − {mu}){phi})"),
    "binomial": Notation("Binomial({trials}, {p})"),
    "betabinomial": Notation("BetaBinomial({trials}, {p}{phi}, (1 − {p}){phi})"),
    "poisson": Notation("Poisson({mu})"),
    "geometric": Notation("Geometric(mean~{mu})"),
    "negbin": Notation("NegBin({mu}, {theta})", _variance("{mu} + {mu}^2/{theta}")),
    "negbin1": Notation("NegBin({mu}, {alpha})", _variance("{mu}(1 + {alpha})")),
    "compoisson": Notation(
        "COMPoisson(mean~{mu}, {nu})",
        (("P(Y = y)", "=", "c`λ^y/(y!)^[{nu}],~~at the~λ~that gives that mean"),),
    ),
    "categorical": Notation("Multinomial({trials}, {p})"),
    "ordinal": Notation(
        "Ordered({mu}, {threshold})", (("{link}~P(Y ≤ j)", "=", "{threshold} − {mu}"),)
    ),
    "mvnormal": Notation("MultiNormal(means~{mu}, sds~{sigma}, correlations~{rho})"),
    "occupancy": Notation(
        lines=(("z_i", "∼", "Bernoulli({psi})"), ("y_[ij] ∣ z_i", "∼", "Bernoulli(z_i {p})"))
    ),
    "nmixture": _abundance("Poisson({mu})"),
    "nmixture negbin": _abundance("NegBin({mu}, {theta})"),
    "nmixture zip": _abundance("0~with probability~{zi},~otherwise Poisson({mu})"),
}

# In prose, where that differs from the family's own name.
NAMES = {
    "betabinomial": "beta-binomial",
    "cjs": "Cormack–Jolly–Seber",
    "conditional_logit": "conditional logit",
    "cox": "Cox proportional hazards",
    "compoisson": "Conway-Maxwell-Poisson",
    "gengamma": "generalized gamma",
    "genpareto": "generalized Pareto",
    "gev": "generalized extreme value",
    "gompertz": "Gompertz",
    "gumbel": "Gumbel",
    "inverse_gaussian": "inverse Gaussian",
    "loglogistic": "log-logistic",
    "lognormal": "log-normal",
    "mvnormal": "multivariate normal",
    "negbin": "negative binomial",
    "negbin1": "linear negative binomial",
    "nmixture": "N-mixture",
    "poisson": "Poisson",
    "skew_normal": "skew normal",
    "student_t": "Student's t",
    "tweedie": "Tweedie",
    "weibull": "Weibull",
}
