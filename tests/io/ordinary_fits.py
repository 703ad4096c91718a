"""Fits as users of statsmodels write them, from formulas and from arrays."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.discrete.truncated_model import (
    HurdleCountModel,
    TruncatedLFNegativeBinomialP,
    TruncatedLFPoisson,
)
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel
from statsmodels.tsa.arima.model import ARIMA

families, links = sm.families, sm.families.links
GRADES = ["low", "mid", "high"]
TIGHT = {"disp": 0, "maxiter": 1000, "method": "bfgs", "gtol": 1e-7}


def table(n=240):
    rng = np.random.default_rng(5)
    d = pd.DataFrame({"x": rng.normal(size=n), "z": rng.normal(size=n), "t": rng.uniform(1, 3, n)})
    d["g"], d["site"], d["w"] = list("abc") * (n // 3), np.arange(n) // 6, rng.integers(1, 4, n)
    d["y"] = rng.gamma(6, np.exp(1 + 0.2 * d.x + rng.normal(0, 0.3, n // 6)[d.site]) / 6)
    d["c"] = rng.negative_binomial(3, 3 / (3 + d.t * np.exp(0.6 + 0.3 * d.x)))
    d["visits"] = d.c * (rng.random(n) < 1 / (1 + np.exp(-1 - d.z)))
    d["cost"] = rng.gamma(2 * d.visits + 1e-9) * (d.visits > 0)
    d["b"] = 1 * (d.x + rng.logistic(size=n) > 0)
    d["said"] = np.where(d.b, "yes", "no")
    d["s"] = rng.binomial(8, 1 / (1 + np.exp(-0.5 * d.x)))
    d["code"] = np.digitize(d.x + rng.logistic(size=n), [-1, 1])
    d["grade"] = pd.Categorical.from_codes(d.code, GRADES, ordered=True)
    d["word"] = d.grade.astype(str)
    mean = 1 / (1 + np.exp(-0.5 * d.x))
    d["share"] = rng.beta(8 * mean, 8 * (1 - mean))
    d["case"] = 1 * (d.y + d.x == (d.y + d.x).groupby(d.site).transform("max"))
    d["gappy"] = d.z.mask(d.index % 11 == 0)
    return d


D = table()
X, Z = sm.add_constant(D[["x", "z"]]), sm.add_constant(D[["z"]])
A, GAPPY = X.to_numpy(), sm.add_constant(D[["x", "gappy"]])
DUMMIES = pd.get_dummies(D[["x", "g"]], drop_first=True, dtype=float)
POSITIVE = D[D.c > 0]


def glm(y, family, **keys):
    return sm.GLM(y, X, family, **keys).fit(tol=1e-12)


# Their llf is the maximum. Each has its number of parameters, counted by hand.
MAXIMA = {
    "OLS, pandas": (4, lambda: sm.OLS(D.y, X).fit()),
    "OLS, NumPy": (4, lambda: sm.OLS(D.y.to_numpy(), A).fit()),
    "OLS, lists": (4, lambda: sm.OLS(D.y.tolist(), A.tolist()).fit()),
    "OLS, one column": (2, lambda: sm.OLS(D.y, D.t).fit()),
    "OLS, numbered columns": (4, lambda: sm.OLS(D[["y"]], pd.DataFrame(A)).fit()),
    "OLS, last constant": (5, lambda: sm.OLS(D.y, sm.add_constant(DUMMIES, prepend=False)).fit()),
    "OLS, dummy trap": (
        4,
        lambda: sm.OLS(D.y, sm.add_constant(pd.get_dummies(D.g, dtype=float))).fit(),
    ),
    "OLS, robust errors": (4, lambda: sm.OLS(D.y, X).fit(cov_type="HC3")),
    "OLS, dropped rows": (4, lambda: sm.OLS(D.y, GAPPY, missing="drop").fit()),
    "OLS, NumPy, dropped rows": (
        4,
        lambda: sm.OLS(D.y.to_numpy(), GAPPY.to_numpy(), missing="drop").fit(),
    ),
    "WLS": (4, lambda: sm.WLS(D.y, X, weights=1 / D.t).fit()),
    "GLS, variances": (4, lambda: sm.GLS(D.y, X, sigma=D.t).fit()),
    "Gaussian, frequencies": (4, lambda: glm(D.y, families.Gaussian(), freq_weights=D.w)),
    "Poisson GLM, exposure": (3, lambda: glm(D.c, families.Poisson(), exposure=D.t)),
    "Poisson GLM, sqrt": (3, lambda: glm(D.c, families.Poisson(links.Sqrt()))),
    "negative binomial GLM": (3, lambda: glm(D.c, families.NegativeBinomial(alpha=0.5))),
    "binomial GLM, two columns": (3, lambda: glm(np.c_[D.s, 8 - D.s], families.Binomial())),
    "binomial GLM, cloglog": (3, lambda: glm(D.b, families.Binomial(links.CLogLog()))),
    "binomial GLM, labels": (2, lambda: smf.glm("said ~ x", D, family=families.Binomial()).fit()),
    "Logit": (3, lambda: sm.Logit(D.b, X).fit(disp=0)),
    "Logit, booleans": (3, lambda: sm.Logit(D.said == "yes", X).fit(disp=0)),
    "Probit, NumPy": (3, lambda: sm.Probit(D.b.to_numpy(), A).fit(disp=0)),
    "Poisson, offset": (3, lambda: sm.Poisson(D.c, X, offset=np.log(D.t)).fit(disp=0)),
    "Poisson, dropped rows": (2, lambda: smf.poisson("c ~ gappy", D, exposure=D.t).fit(disp=0)),
    "NegativeBinomial": (4, lambda: sm.NegativeBinomial(D.c, X).fit(**TIGHT)),
    "NegativeBinomialP": (4, lambda: sm.NegativeBinomialP(D.c, A, p=1).fit(**TIGHT)),
    "MNLogit, codes": (6, lambda: sm.MNLogit(D.code, X).fit(disp=0)),
    "MNLogit, NumPy": (6, lambda: sm.MNLogit(D.code.to_numpy(), A).fit(disp=0)),
    "MNLogit, words": (6, lambda: sm.MNLogit(D.word, X).fit(disp=0)),
    "MNLogit, categories": (6, lambda: sm.MNLogit(D.grade, X).fit(disp=0)),
    "MNLogit, formula": (8, lambda: smf.mnlogit("code ~ x + g", D).fit(disp=0)),
    "MNLogit, no slope": (2, lambda: smf.mnlogit("code ~ 1", D).fit(disp=0)),
    "Ordered": (4, lambda: OrderedModel(D.grade, D[["x", "t"]]).fit(**TIGHT)),
    "Ordered, NumPy": (
        4,
        lambda: OrderedModel(D.code.to_numpy(), A[:, 1:], distr="logit").fit(**TIGHT),
    ),
    "Ordered, formula": (5, lambda: OrderedModel.from_formula("grade ~ x + g", D).fit(**TIGHT)),
    "Ordered, cloglog, offset": (
        3,
        lambda: OrderedModel(D.code, D.x, offset=D.t, distr=stats.gumbel_l).fit(**TIGHT),
    ),
    "Ordered, no slope": (2, lambda: OrderedModel(D.grade, None).fit(**TIGHT)),
    "ZIP": (4, lambda: sm.ZeroInflatedPoisson(D.visits, X).fit(**TIGHT)),
    "ZIP, exposure": (5, lambda: sm.ZeroInflatedPoisson(D.visits, X, Z, exposure=D.t).fit(**TIGHT)),
    "ZIP, probit": (
        5,
        lambda: sm.ZeroInflatedPoisson(D.visits, X, Z, inflation="probit").fit(**TIGHT),
    ),
    "ZIP, constant probit": (
        4,
        lambda: sm.ZeroInflatedPoisson(D.visits, X, inflation="probit").fit(**TIGHT),
    ),
    "ZIP, formula": (
        6,
        lambda: sm.ZeroInflatedPoisson.from_formula("visits ~ x + g", D, exog_infl=Z).fit(**TIGHT),
    ),
    "ZINB, NumPy": (
        7,
        lambda: sm.ZeroInflatedNegativeBinomialP(D.visits.to_numpy(), A, A).fit(**TIGHT),
    ),
    "hurdle": (6, lambda: HurdleCountModel(D.visits, X).fit(**TIGHT)),
    "hurdle, formula": (
        7,
        lambda: HurdleCountModel.from_formula("visits ~ x + z", D, dist="negbin").fit(**TIGHT),
    ),
    "truncated": (2, lambda: TruncatedLFPoisson.from_formula("c ~ x", POSITIVE).fit(**TIGHT)),
    "truncated, rows left out": (3, lambda: TruncatedLFPoisson(D.c, X, truncation=1).fit(**TIGHT)),
    "truncated, offset": (
        3,
        lambda: TruncatedLFPoisson(D.c, X, offset=np.log(D.t)).fit(**TIGHT),
    ),
    "truncated negbin": (4, lambda: TruncatedLFNegativeBinomialP(D.c, A).fit(**TIGHT)),
    "beta": (4, lambda: BetaModel(D.share, X).fit(**TIGHT)),
    "beta, precision": (5, lambda: BetaModel(D.share, X, Z, link=links.Probit()).fit(**TIGHT)),
    "beta, formula": (
        6,
        lambda: BetaModel.from_formula("share ~ x + g", D, "~ z").fit(**TIGHT),
    ),
    "beta, identity precision": (
        5,
        lambda: BetaModel(D.share, X, Z, link_precision=links.Identity()).fit(**TIGHT),
    ),
    "MixedLM": (5, lambda: sm.MixedLM(D.y, X, groups=D.site).fit(reml=False)),
    "MixedLM, NumPy, REML": (5, lambda: sm.MixedLM(D.y.to_numpy(), A, D.site.to_numpy()).fit()),
    "MixedLM, dropped rows": (
        4,
        lambda: smf.mixedlm("y ~ gappy", D, groups="site", missing="drop").fit(reml=False),
    ),
    "PHReg": (2, lambda: sm.PHReg(D.y, D[["x", "z"]], status=D.b).fit()),
    "PHReg, NumPy, strata": (2, lambda: sm.PHReg(D.y.to_numpy(), A[:, 1:], strata=D.w).fit()),
    "PHReg, dropped rows": (2, lambda: smf.phreg("y ~ x + gappy", D, status="b").fit()),
    "ConditionalLogit": (
        2,
        lambda: ConditionalLogit(D.case, D[["x", "z"]], groups=D.site).fit(**TIGHT),
    ),
    "ARIMA": (4, lambda: ARIMA(D.y, D[["x"]], order=(1, 0, 0)).fit()),
    "ARIMA, NumPy": (3, lambda: ARIMA(D.y.to_numpy(), order=(0, 0, 1)).fit()),
    "ARIMA, gaps": (3, lambda: ARIMA(D.gappy, order=(1, 0, 0)).fit()),
}

# Their llf plugs in a dispersion that does not maximize it.
PLUG_INS = {
    "Gaussian, log": (4, lambda: glm(D.y, families.Gaussian(links.Log()))),
    "Gamma": (4, lambda: glm(D.y, families.Gamma())),
    "Gamma, log, weights": (4, lambda: glm(D.y, families.Gamma(links.Log()), var_weights=D.t)),
    "InverseGaussian": (4, lambda: glm(D.y, families.InverseGaussian(links.Log()))),
    "Tweedie": (4, lambda: glm(D.cost, families.Tweedie(var_power=1.4))),
    "Tweedie, weights": (4, lambda: glm(D.cost, families.Tweedie(var_power=1.4), var_weights=D.t)),
}

REFUSED = {
    "no likelihood": lambda: sm.RLM(D.y, X).fit(),
    "maximizes no likelihood": lambda: sm.QuantReg(D.y, X).fit(),
    "random effects instead": lambda: sm.GEE(D.c, X, D.site, family=families.Poisson()).fit(),
    "generalized Poisson": lambda: sm.GeneralizedPoisson(D.c, X).fit(disp=0),
    "holds correlations": lambda: sm.GLS(D.y, X, sigma=np.eye(len(D)) + 0.1).fit(),
    "quasi-likelihood": lambda: glm(D.y, families.Tweedie(var_power=1.4, eql=True)),
    "several responses": lambda: sm.OLS(D[["y", "t"]], X).fit(),
    "0 or 1": lambda: sm.Logit(D.share, X).fit(disp=0),
    "Breslow": lambda: sm.PHReg(D.c + 1, D[["x"]]).fit(),
    "differenced": lambda: ARIMA(D.y, order=(1, 1, 0)).fit(),
    "exposure twice": lambda: TruncatedLFPoisson(D.c, X, exposure=D.t + 1).fit(**TIGHT),
    "laplace": lambda: OrderedModel(D.code, D.x, distr=stats.laplace).fit(**TIGHT),
    "penalized": lambda: sm.ZeroInflatedPoisson(D.visits, X).fit_regularized(alpha=1, disp=0),
    "one case": lambda: ConditionalLogit(D.b, D[["x"]], groups=D.site).fit(disp=0),
}
