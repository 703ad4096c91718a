"""Families on the whole real line."""

from typing import Any

import numpy as np
from scipy import special

from suite.families import deviances
from suite.families.family import Average, Family, HeavyTails, Parameter, Reduction
from suite.families.links import CLOGLOG
from suite.families.quantity import Quantity
from suite.numerics import Num
from suite.numerics.incomplete import log_beta_tail
from suite.numerics.stable import (
    HALF_LOG_2PI,
    LOG_HALF,
    below,
    log1mexp,
    softplus,
    stirling_error,
    where,
)

_LEAST_SPREAD = 1e-8  # relative to the mean: the starting scale of a perfect fit
_CENTRE = 1e-4  # within this of zero, the t distribution function is a line


def standardized(y: Num, mu: Quantity, sigma: Quantity) -> Num:
    return (y - mu.value) * np.exp(-sigma.log)


def residual_spread(y: Num, fitted: Num, average: Average) -> float:
    return float(np.sqrt(average((y - fitted) ** 2))) or _LEAST_SPREAD * (abs(average(y)) or 1.0)


def one_sided(y: Num, fitted: Num, side: int) -> tuple[Num, Num]:
    """The fit, moved until every y is above it (side 1) or below (-1), and the gaps left."""
    bound = fitted + side * np.min(side * (y - fitted))
    return bound, side * (y - bound)


def normal_logpdf(y: Num, mu: Quantity, sigma: Quantity) -> Num:
    return (y - mu.value) ** 2 * (-0.5 * np.exp(-2 * sigma.log)) - (sigma.log + HALF_LOG_2PI)


def logistic_logpdf(z: Num) -> Num:
    return z - 2 * softplus(z)


def _gumbel_logpdf(y: Quantity, mu: Quantity, sigma: Quantity) -> Num:
    z = -standardized(y.value, mu, sigma)
    return z - np.exp(z) - sigma.log


def _student_logpdf(y: Quantity, mu: Quantity, sigma: Quantity, nu: Quantity) -> Num:
    half = nu.value / 2
    inverse = np.exp(-nu.log)
    scale = half * np.log1p(inverse) - 0.5 + stirling_error(half + 0.5) - stirling_error(half)
    kernel = (half + 0.5) * np.log1p(standardized(y.value, mu, sigma) ** 2 * inverse)
    return (scale - sigma.log - HALF_LOG_2PI) - kernel


def _student_logcdf(z: Num, nu: Quantity) -> Num:
    # The tail is a function of log z², so at the centre itself a line takes over.
    centre = below(abs(z), _CENTRE)
    log_square = np.log(where(centre, 1.0, z) ** 2)
    tail = LOG_HALF + log_beta_tail(nu.log + LOG_HALF, LOG_HALF, nu.log - log_square)
    height = np.exp(_student_logpdf(Quantity(0.0), Quantity(0.0), Quantity(1.0), nu))
    line = np.log(0.5 + height * where(centre, z, 0.0))
    return where(centre, line, where(below(z, 0), tail, log1mexp(tail)))


def _student_pymc(pm: Any, y: Quantity, mu: Quantity, sigma: Quantity, nu: Quantity) -> Num:
    """PyMC's log-gamma difference cancels for a huge nu; there the first-order limit is exact."""
    z2 = standardized(y.value, mu, sigma) ** 2
    limit = pm.Normal(y, mu=mu, sigma=sigma) + (z2**2 - 2 * z2 - 1) / (4 * nu.value)
    exact = pm.StudentT(y, nu=np.minimum(nu.value, 1e6), mu=mu, sigma=sigma)
    return where(below(nu.value, 1e6), exact, limit)


def location_scale(spread: float, **more: float) -> dict[str, Any]:
    """The support and start of a family whose standard deviation is `spread` times sigma."""
    return {
        "support": "real",
        "start": lambda y, mu, average: {"sigma": residual_spread(y, mu, average) / spread, **more},
    }


NORMAL = Family(
    "normal",
    [
        Parameter("mu", exact=lambda y: (y, 1.0)),
        Parameter("sigma", "log", exact=lambda y, mu: ((y - mu) ** 2, 1.0), power=0.5),
    ],
    logpdf=lambda y, mu, sigma: normal_logpdf(y.value, mu, sigma),
    logcdf=lambda y, mu, sigma: special.log_ndtr(standardized(y.value, mu, sigma)),
    logsf=lambda y, mu, sigma: special.log_ndtr(-standardized(y.value, mu, sigma)),
    quantile=lambda u, mu, sigma: mu + sigma * special.ndtri(u),
    sample=lambda rng, size, mu, sigma: rng.normal(mu, sigma, size),
    mean=lambda mu, sigma: mu,
    variance=lambda mu, sigma: sigma**2,
    deviance=deviances.normal,
    pymc=lambda pm, y, mu, sigma: pm.Normal(y, mu=mu, sigma=sigma),
    least_squares=lambda y: y,
    **location_scale(1.0),
)

LOGISTIC = Family(
    "logistic",
    {"mu": "identity", "sigma": "log"},
    logpdf=lambda y, mu, sigma: logistic_logpdf(standardized(y.value, mu, sigma)) - sigma.log,
    logcdf=lambda y, mu, sigma: -softplus(-standardized(y.value, mu, sigma)),
    logsf=lambda y, mu, sigma: -softplus(standardized(y.value, mu, sigma)),
    quantile=lambda u, mu, sigma: mu + sigma * special.logit(u),
    sample=lambda rng, size, mu, sigma: rng.logistic(mu, sigma, size),
    mean=lambda mu, sigma: mu,
    pymc=lambda pm, y, mu, sigma: pm.Logistic(y, mu=mu, s=sigma),
    **location_scale(np.pi / np.sqrt(3)),
)

GUMBEL = Family(
    "gumbel",
    {"mu": "identity", "sigma": "log"},
    logpdf=_gumbel_logpdf,
    logcdf=lambda y, mu, sigma: -np.exp(-standardized(y.value, mu, sigma)),
    logsf=lambda y, mu, sigma: CLOGLOG.log(-standardized(y.value, mu, sigma)),
    quantile=lambda u, mu, sigma: mu - sigma * np.log(-np.log(u)),
    sample=lambda rng, size, mu, sigma: rng.gumbel(mu, sigma, size),
    mean=lambda mu, sigma: mu + np.euler_gamma * sigma,
    pymc=lambda pm, y, mu, sigma: pm.Gumbel(y, mu=mu, beta=sigma),
    **location_scale(1.0),
)

STUDENT_T = Family(
    "student_t",
    {"mu": "identity", "sigma": "log", "nu": "log"},
    logpdf=_student_logpdf,
    logcdf=lambda y, mu, sigma, nu: _student_logcdf(standardized(y.value, mu, sigma), nu),
    logsf=lambda y, mu, sigma, nu: _student_logcdf(-standardized(y.value, mu, sigma), nu),
    quantile=lambda u, mu, sigma, nu: mu + sigma * special.stdtrit(nu, u),
    sample=lambda rng, size, mu, sigma, nu: mu + sigma * rng.standard_t(nu, size),
    mean=lambda mu, sigma, nu: np.where(nu > 1, mu, np.nan),
    variance=lambda mu, sigma, nu: np.where(nu > 2, sigma**2 / (1 - 2 / nu), np.inf),
    pymc=lambda pm, y, mu, sigma, nu: pm.StudentT(y, nu=nu, mu=mu, sigma=sigma),
    pymc_logp=_student_pymc,
    reductions=[Reduction("normal", {"nu": np.inf})],
    starts=4,
    heavy_tails=HeavyTails("nu", (30.0, 2.0, 0.8), lambda nu: 1 / (1 + 1 / nu)),
    **location_scale(1.3, nu=5.0),
)
