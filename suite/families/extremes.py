"""Block maxima, and excesses over a threshold. Their supports move with their parameters.

Each is a simpler family in the reduced variate log(1 + xi z) / xi, which is z itself at xi = 0.
"""

from collections.abc import Callable

import numpy as np

from suite.families.family import Caution, Collapse, Family, Reduction
from suite.families.links import CLOGLOG
from suite.families.positive import toward_mean
from suite.families.quantity import Quantity
from suite.families.real import location_scale, standardized
from suite.numerics import Num
from suite.numerics.removable import expm1_ratio, log1p_ratio, log_gamma_excess
from suite.numerics.stable import below, where

_STEEP, _TOUCHING = -0.98, 1e-5  # an xi and a 1 + xi z below which a climb has met the pole at -1


def _in_support(
    z: Num, xi: Quantity, formula: Callable[[Num], Num], under: float, over: float
) -> Num:
    """The formula of the reduced variate, or the constants `under` and `over` the support."""
    inside = below(-1.0, z * xi.value)
    held = where(inside, z, 0.0)
    beyond = where(below(z, 0.0), under, over)
    return where(inside, formula(held * log1p_ratio(held * xi.value)), beyond)


def _restored(reduced: Num, xi: Num) -> Num:
    """The z that has this reduced variate."""
    return reduced * expm1_ratio(reduced * xi)


def _pole(z: Num, xi: Num) -> Num:
    return (xi < _STEEP) & (1 + xi * z < _TOUCHING)


_AT_POLE = (
    "xi falls below -1, where the likelihood grows without bound as the upper end nears a value; "
    "fix xi above -1, or use another family"
)


def _gev_logpdf(y: Quantity, mu: Quantity, sigma: Quantity, xi: Quantity) -> Num:
    def kernel(t: Num) -> Num:
        return -(1 + xi.value) * t - np.exp(-t)

    return _in_support(standardized(y.value, mu, sigma), xi, kernel, -np.inf, -np.inf) - sigma.log


def _gev_mean(mu: Num, sigma: Num, xi: Num) -> Num:
    shift = _restored(np.euler_gamma + xi * log_gamma_excess(xi), xi)
    return np.where(xi < 1, mu + sigma * shift, np.inf)


def _gev_variance(mu: Num, sigma: Num, xi: Num) -> Num:
    """sigma² (Γ(1 - 2 xi) - Γ(1 - xi)²) / xi²."""
    once, twice = log_gamma_excess(xi), log_gamma_excess(2 * xi)
    scale = sigma * np.exp(xi * (np.euler_gamma + xi * once))
    return np.where(xi < 0.5, scale**2 * _restored(4 * twice - 2 * once, xi**2), np.inf)


def _pareto_logpdf(y: Quantity, sigma: Quantity, xi: Quantity) -> Num:
    z = _excess(y, sigma)
    return _in_support(z, xi, lambda t: -(1 + xi.value) * t, -np.inf, -np.inf) - sigma.log


def _excess(y: Quantity, sigma: Quantity) -> Num:
    return y.value * np.exp(-sigma.log)


def _caution(xi: Num, **_: Num) -> Caution | None:
    if np.min(xi) < -0.5:
        return Caution(
            "xi is below -0.5, where Wald and profile intervals and chi-square tests do not hold "
            "(Smith, 1985). Use the bootstrap."
        )
    return Caution("xi is 1 or more, so the mean is infinite.") if np.max(xi) >= 1 else None


GEV = Family(
    "gev",
    {"mu": "identity", "sigma": "log", "xi": "identity"},
    logpdf=_gev_logpdf,
    logcdf=lambda y, mu, sigma, xi: _in_support(
        standardized(y.value, mu, sigma), xi, lambda t: -np.exp(-t), -np.inf, 0.0
    ),
    logsf=lambda y, mu, sigma, xi: _in_support(
        standardized(y.value, mu, sigma), xi, lambda t: CLOGLOG.log(-t), 0.0, -np.inf
    ),
    quantile=lambda u, mu, sigma, xi: mu + sigma * _restored(-np.log(-np.log(u)), xi),
    sample=lambda rng, size, mu, sigma, xi: mu + sigma * _restored(rng.gumbel(size=size), xi),
    mean=_gev_mean,
    variance=_gev_variance,
    reductions=[Reduction("gumbel", {"xi": 0.0})],
    widened_by="sigma",
    collapse=Collapse(lambda y, mu, sigma, xi: _pole((y - mu) / sigma, xi), _AT_POLE),
    caution=_caution,
    **location_scale(1.0),
)

GENPARETO = Family(
    "genpareto",
    {"sigma": "log", "xi": "identity"},
    "positive",
    logpdf=_pareto_logpdf,
    logsf=lambda y, sigma, xi: _in_support(_excess(y, sigma), xi, lambda t: -t, 0.0, -np.inf),
    logcdf=lambda y, sigma, xi: _in_support(
        _excess(y, sigma), xi, lambda t: CLOGLOG.log(np.log(t)), -np.inf, 0.0
    ),
    quantile=lambda u, sigma, xi: sigma * _restored(-np.log1p(-u), xi),
    sample=lambda rng, size, sigma, xi: sigma * _restored(rng.exponential(size=size), xi),
    mean=lambda sigma, xi: np.where(xi < 1, sigma / (1 - xi), np.inf),
    variance=lambda sigma, xi: np.where(xi < 0.5, (sigma / (1 - xi)) ** 2 / (1 - 2 * xi), np.inf),
    guess=toward_mean,
    reductions=[Reduction("exponential", {"xi": 0.0}, {"mu": "sigma"})],
    widened_by="sigma",
    collapse=Collapse(lambda y, sigma, xi: _pole(y / sigma, xi), _AT_POLE),
    caution=_caution,
)
