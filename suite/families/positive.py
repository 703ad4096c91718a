"""Continuous families on the positive numbers, and on the unit interval."""

import numpy as np
from scipy import special

from suite.families import deviances
from suite.families.family import LOG_MEAN, Average, Family, Parameter, Reduction, tails
from suite.families.links import CLOGLOG
from suite.families.quantity import Quantity, log_difference
from suite.families.real import logistic_logpdf, normal_logpdf, residual_spread, standardized
from suite.numerics import TINY, Num
from suite.numerics.incomplete import log_beta_tail, log_gamma_tail
from suite.numerics.stable import HALF_LOG_2PI, logsumexp, softplus, stirling_error

_EPS = 1e-16  # keeps the starting shape finite where the fit is perfect
_OPEN_UNIT = TINY, 1 - 2**-53  # a draw must not round to 0 or 1


def toward_mean(y: Num, average: Average) -> Num:
    """The response, kept clear of zero so that its log has no outliers."""
    return 0.9 * y + 0.1 * np.exp(average(np.log(y)))


def _log_spread(y: Num, fitted: Num, average: Average) -> float:
    return residual_spread(np.log(y), np.log(fitted), average)


def _gamma_logpdf(y: Quantity, mu: Quantity, shape: Quantity) -> Num:
    log_ratio = y.log - mu.log
    scale = shape.log / 2 - stirling_error(shape.value) - HALF_LOG_2PI
    return shape.value * (log_ratio - np.expm1(log_ratio)) + scale - y.log


def _wald_logpdf(y: Quantity, mu: Quantity, shape: Quantity) -> Num:
    kernel = np.expm1(y.log - mu.log) ** 2 * (0.5 / y.value) * shape.value
    return shape.log / 2 - kernel - (1.5 * y.log + HALF_LOG_2PI)


def _wald_tail(y: Quantity, mu: Quantity, shape: Quantity, upper: bool) -> Num:
    root, ratio = np.exp((shape.log - y.log) / 2), np.exp(y.log - mu.log)
    mirror = 2 * np.exp(shape.log - mu.log) + special.log_ndtr(-root * (ratio + 1))
    if upper:
        return log_difference(special.log_ndtr(root * (1 - ratio)), mirror)
    return logsumexp(special.log_ndtr(root * (ratio - 1)), mirror)


def _log_time(y: Quantity, scale: Quantity, shape: Quantity) -> Num:
    return (y.log - scale.log) * shape.value


def _weibull_logpdf(y: Quantity, scale: Quantity, shape: Quantity) -> Num:
    z = _log_time(y, scale, shape)
    return z - np.exp(z) + shape.log - y.log


def _beta_logpdf(y: Quantity, mu: Quantity, phi: Quantity) -> Num:
    a, b = np.exp(mu.log + phi.log), np.exp(mu.log1m + phi.log)
    kernel = a * (y.log - mu.log) + b * (y.log1m - mu.log1m)
    error = stirling_error(phi.value) - stirling_error(a) - stirling_error(b)
    return kernel + error + (mu.log + mu.log1m + phi.log) / 2 - (y.log + y.log1m + HALF_LOG_2PI)


LOGNORMAL = Family(
    "lognormal",
    [
        Parameter("mu", exact=lambda y: (np.log(y), 1.0)),
        Parameter("sigma", "log", exact=lambda y, mu: ((np.log(y) - mu) ** 2, 1.0), power=0.5),
    ],
    "positive",
    logpdf=lambda y, mu, sigma: normal_logpdf(y.log, mu, sigma) - y.log,
    logcdf=lambda y, mu, sigma: special.log_ndtr(standardized(y.log, mu, sigma)),
    logsf=lambda y, mu, sigma: special.log_ndtr(-standardized(y.log, mu, sigma)),
    quantile=lambda u, mu, sigma: np.exp(mu + sigma * special.ndtri(u)),
    sample=lambda rng, size, mu, sigma: rng.lognormal(mu, sigma, size),
    mean=lambda mu, sigma: np.exp(mu + sigma**2 / 2),
    variance=lambda mu, sigma: np.expm1(sigma**2) * np.exp(2 * mu + sigma**2),
    deviance=deviances.lognormal,
    guess=lambda y, average: np.log(y),
    start=lambda y, mu, average: {"sigma": residual_spread(np.log(y), mu, average)},
    pymc=lambda pm, y, mu, sigma: pm.LogNormal(y, mu=mu, sigma=sigma),
    least_squares=np.log,
    log_of="normal",
    multiplies="response",
)

EXPONENTIAL = Family(
    "exponential",
    [LOG_MEAN],
    "positive",
    logpdf=lambda y, mu: -mu.log - y.value * np.exp(-mu.log),
    logcdf=lambda y, mu: CLOGLOG.log(y.log - mu.log),
    logsf=lambda y, mu: -y.value * np.exp(-mu.log),
    quantile=lambda u, mu: -mu * np.log1p(-u),
    sample=lambda rng, size, mu: rng.exponential(mu, size),
    mean=lambda mu: mu,
    variance=lambda mu: mu**2,
    deviance=deviances.exponential,
    guess=toward_mean,
    pymc=lambda pm, y, mu: pm.Exponential(y, scale=mu),
    memoryless=True,
    multiplies="response",
)

GAMMA = Family(
    "gamma",
    [LOG_MEAN, Parameter("shape", "log")],
    "positive",
    logpdf=_gamma_logpdf,
    logcdf=lambda y, mu, shape: log_gamma_tail(shape.log, y.log + shape.log - mu.log, False),
    logsf=lambda y, mu, shape: log_gamma_tail(shape.log, y.log + shape.log - mu.log, True),
    quantile=lambda u, mu, shape: special.gammaincinv(shape, u) * mu / shape,
    sample=lambda rng, size, mu, shape: rng.gamma(shape, mu / shape, size),
    mean=lambda mu, shape: mu,
    variance=lambda mu, shape: mu**2 / shape,
    deviance=deviances.gamma,
    guess=toward_mean,
    start=lambda y, mu, average: {"shape": (s := _log_spread(y, mu, average)) ** -2 + 0.5 / s},
    pymc=lambda pm, y, mu, shape: pm.Gamma(y, alpha=shape, beta=shape / mu),
    reductions=[Reduction("exponential", {"shape": 1.0})],
    multiplies="response",
)

INVERSE_GAUSSIAN = Family(
    "inverse_gaussian",
    [LOG_MEAN, Parameter("shape", "log", exact=lambda y, mu: (1.0, (y / mu - 1) ** 2 / y))],
    "positive",
    logpdf=_wald_logpdf,
    **tails(_wald_tail),
    sample=lambda rng, size, mu, shape: rng.wald(mu, shape, size),
    mean=lambda mu, shape: mu,
    variance=lambda mu, shape: mu**3 / shape,
    deviance=deviances.inverse_gaussian,
    guess=toward_mean,
    start=lambda y, mu, average: {"shape": 1 / (average((y / mu - 1) ** 2 / y) + _EPS / y.max())},
    # Not `pymc`: PyMC's distribution function for it is right only where lam is 1.
    pymc_logp=lambda pm, y, mu, shape: pm.Wald(y, mu=mu, lam=shape),
)

WEIBULL = Family(
    "weibull",
    {"scale": "log", "shape": "log"},
    "positive",
    logpdf=_weibull_logpdf,
    logcdf=lambda y, scale, shape: CLOGLOG.log(_log_time(y, scale, shape)),
    logsf=lambda y, scale, shape: -np.exp(_log_time(y, scale, shape)),
    quantile=lambda u, scale, shape: scale * (-np.log1p(-u)) ** (1 / shape),
    sample=lambda rng, size, scale, shape: scale * rng.weibull(shape, size),
    mean=lambda scale, shape: scale * special.gamma(1 + 1 / shape),
    guess=toward_mean,
    start=lambda y, scale, average: {"shape": 1 / _log_spread(y, scale, average)},
    pymc=lambda pm, y, scale, shape: pm.Weibull(y, alpha=shape, beta=scale),
    reductions=[Reduction("exponential", {"shape": 1.0}, {"mu": "scale"})],
    multiplies="response",
)

LOGLOGISTIC = Family(
    "loglogistic",
    {"scale": "log", "shape": "log"},
    "positive",
    logpdf=lambda y, scale, shape: logistic_logpdf(_log_time(y, scale, shape)) + shape.log - y.log,
    logcdf=lambda y, scale, shape: -softplus(-_log_time(y, scale, shape)),
    logsf=lambda y, scale, shape: -softplus(_log_time(y, scale, shape)),
    quantile=lambda u, scale, shape: scale * np.exp(special.logit(u) / shape),
    sample=lambda rng, size, scale, shape: scale * np.exp(rng.logistic(size=size) / shape),
    mean=lambda scale, shape: np.where(shape > 1, scale / np.sinc(1 / shape), np.inf),
    variance=lambda scale, shape: np.where(
        shape > 2, scale**2 * (1 / np.sinc(2 / shape) - np.sinc(1 / shape) ** -2), np.inf
    ),
    guess=toward_mean,
    start=lambda y, scale, average: {"shape": 1.8 / _log_spread(y, scale, average)},
    pymc=lambda pm, y, scale, shape: pm.Logistic(y.log, mu=scale.log, s=1 / shape),
    pymc_logp=lambda pm, y, scale, shape: pm.Logistic(y.log, mu=scale.log, s=1 / shape) - y.log,
    multiplies="response",
)

BETA = Family(
    "beta",
    {"mu": "logit", "phi": "log"},
    "unit",
    logpdf=_beta_logpdf,
    logcdf=lambda y, mu, phi: log_beta_tail(mu.log + phi.log, mu.log1m + phi.log, y.log - y.log1m),
    logsf=lambda y, mu, phi: log_beta_tail(mu.log1m + phi.log, mu.log + phi.log, y.log1m - y.log),
    quantile=lambda u, mu, phi: special.betaincinv(mu * phi, (1 - mu) * phi, u),
    sample=lambda rng, size, mu, phi: rng.beta(mu * phi, (1 - mu) * phi, size).clip(*_OPEN_UNIT),
    mean=lambda mu, phi: mu,
    variance=lambda mu, phi: mu * (1 - mu) / (1 + phi),
    guess=lambda y, average: 0.95 * y + 0.05 * average(y),
    start=lambda y, mu, average: {
        "phi": max(average(mu * (1 - mu)) / residual_spread(y, mu, average) ** 2 - 1, 0.5)
    },
    pymc=lambda pm, y, mu, phi: pm.Beta(y, alpha=mu * phi, beta=np.exp(mu.log1m) * phi),
)
