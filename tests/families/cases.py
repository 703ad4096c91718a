"""Every family with one number a row: parameters, and the same distribution in SciPy."""

import numpy as np
from scipy import stats

from tests.families.oracles import ComPoisson, Tweedie, gengamma, gompertz

CASES = {
    "normal": ({"mu": 1.5, "sigma": 2.0}, stats.norm(1.5, 2)),
    "logistic": ({"mu": 1.5, "sigma": 2.0}, stats.logistic(1.5, 2)),
    "gumbel": ({"mu": 1.5, "sigma": 2.0}, stats.gumbel_r(1.5, 2)),
    "student_t": ({"mu": 1.5, "sigma": 2.0, "nu": 4.0}, stats.t(4, 1.5, 2)),
    "lognormal": ({"mu": 0.5, "sigma": 0.7}, stats.lognorm(0.7, scale=np.exp(0.5))),
    "exponential": ({"mu": 3.0}, stats.expon(scale=3)),
    "gamma": ({"mu": 3.0, "shape": 2.5}, stats.gamma(2.5, scale=3 / 2.5)),
    "inverse_gaussian": ({"mu": 3.0, "shape": 5.0}, stats.invgauss(3 / 5, scale=5)),
    "weibull": ({"scale": 3.0, "shape": 1.7}, stats.weibull_min(1.7, scale=3)),
    "loglogistic": ({"scale": 3.0, "shape": 4.0}, stats.fisk(4, scale=3)),
    "beta": ({"mu": 0.3, "phi": 8.0}, stats.beta(2.4, 5.6)),
    "binomial": ({"p": 0.3}, stats.binom(12, 0.3)),
    "betabinomial": ({"p": 0.3, "phi": 4.0}, stats.betabinom(12, 1.2, 2.8)),
    "poisson": ({"mu": 3.0}, stats.poisson(3)),
    "geometric": ({"mu": 3.0}, stats.geom(1 / 4, loc=-1)),
    "negbin": ({"mu": 3.0, "theta": 2.0}, stats.nbinom(2, 2 / 5)),
    "negbin1": ({"mu": 3.0, "alpha": 1.2}, stats.nbinom(2.5, 1 / 2.2)),
    "compoisson": ({"mu": 3.0, "nu": 0.6}, ComPoisson(3.0, 0.6)),
    "skew_normal": ({"mu": 1.5, "sigma": 2.0, "alpha": 3.0}, stats.skewnorm(3, 1.5, 2)),
    "gev": ({"mu": 1.5, "sigma": 2.0, "xi": 0.15}, stats.genextreme(-0.15, 1.5, 2)),
    "genpareto": ({"sigma": 3.0, "xi": 0.2}, stats.genpareto(0.2, scale=3)),
    "gengamma": ({"mu": 0.5, "sigma": 0.7, "q": 0.6}, gengamma(0.5, 0.7, 0.6)),
    "gompertz": ({"rate": 0.2, "shape": 0.3}, gompertz(0.2, 0.3)),
    "tweedie": ({"mu": 3.0, "phi": 1.2, "power": 1.4}, Tweedie(3.0, 1.2, 1.4)),
}


def keys(family):
    return {"family": family, "response": "y"} | ({"trials": 12} if "binomial" in family else {})


def is_discrete(reference):
    return hasattr(reference, "pmf")


def chance_of_zero(reference):
    has_zeros = is_discrete(reference) or isinstance(reference, Tweedie)
    return np.exp(log_density(reference, 0)) if has_zeros else 0


def log_density(reference, y):
    return reference.logpmf(y) if is_discrete(reference) else reference.logpdf(y)
