"""Azzalini's skew normal, whose standard density is 2 φ(z) Φ(alpha z)."""

from typing import Any

import numpy as np
from scipy import special

from suite.families.family import Average, Endless, Family, Reduction
from suite.families.quantity import Quantity, Shape
from suite.families.real import normal_logpdf, one_sided, residual_spread, standardized
from suite.numerics import Array, Jet, Num
from suite.numerics.jet import compose, plain
from suite.numerics.stable import HALF_LOG_2PI, LOG_HALF, below, opaque, where

_FALL = 38.0  # in the log density: a tail beyond this adds nothing to the integral
_LEGENDRE = np.polynomial.legendre.leggauss(28)
_LOST = -4.0  # an alpha z below which PyMC's 1 + erf loses digits
_SLANT, _FAR_SLANT = 2.0, 50.0  # starts on a side of zero, and near that side's limit
_MEAN_OF_HALF = np.sqrt(2 / np.pi)


def _logpdf(y: Quantity, mu: Quantity, sigma: Quantity, alpha: Quantity) -> Num:
    slant = special.log_ndtr(alpha.value * standardized(y.value, mu, sigma))
    return normal_logpdf(y.value, mu, sigma) + slant - LOG_HALF


def _pymc(pm: Any, y: Quantity, mu: Quantity, sigma: Quantity, alpha: Quantity) -> Num:
    is_lost = below(alpha.value * standardized(y.value, mu, sigma), _LOST)
    theirs = pm.SkewNormal(y, mu=mu, sigma=sigma, alpha=where(is_lost, 0.0, alpha.value))
    return where(is_lost, _logpdf(y, mu, sigma, alpha), theirs)


def _log_short_tail(depth: Array, slant: Array) -> Array:
    """log P(Z <= -depth) for a slant from 0, by quadrature: Owen's formula cancels there."""
    rate = 1 + slant**2
    length = 2 * _FALL / rate / (depth + np.sqrt(depth**2 + 2 * _FALL / rate))
    total = 0.0
    for node, weight in zip(*_LEGENDRE):
        step = length * (node + 1) / 2
        fall = np.exp(-rate * step * (depth + step / 2))
        total += weight * fall * special.erfcx(slant * (depth + step) / np.sqrt(2))
    return np.log(total * length / 2) - rate * depth**2 / 2 - HALF_LOG_2PI


@opaque
def _logcdf(z: Num, alpha: Num) -> Num:
    """Every case follows from the short tail, and the derivatives have closed forms."""
    x, a = np.broadcast_arrays(plain(z), plain(alpha))
    short, normal = _log_short_tail(np.abs(x), np.abs(a)), special.log_ndtr(x)
    left = np.where(a >= 0, short, normal + np.log(2 - np.exp(np.minimum(short - normal, 0))))
    right = np.where(
        a >= 0, np.log(special.erf(x / np.sqrt(2)) + np.exp(short)), np.log1p(-np.exp(short))
    )
    value = np.where(x <= 0, left, right)
    if not isinstance(z, Jet) and not isinstance(alpha, Jet):
        return value
    rate = 1 + a**2
    bell = np.exp(-rate * x**2 / 2 - value) / np.pi
    in_z = 2 * np.exp(special.log_ndtr(a * x) - x**2 / 2 - HALF_LOG_2PI - value)
    in_alpha = -bell / rate
    curvatures = {
        (0, 0): a * bell - in_z * (x + in_z),
        (0, 1): x * bell - in_z * in_alpha,
        (1, 1): -in_alpha * (a * (x**2 + 2 / rate) + in_alpha),
    }
    return compose((z, alpha), value, (in_z, in_alpha), curvatures)


def _standard_mean(alpha: Num) -> Num:
    return _MEAN_OF_HALF * alpha / np.hypot(1, alpha)


def _sample(rng: np.random.Generator, size: Shape, mu: Num, sigma: Num, alpha: Num) -> Num:
    mixed = alpha * np.abs(rng.normal(size=size)) + rng.normal(size=size)
    return mu + sigma * mixed / np.hypot(1, alpha)


def _slanted(y: Array, mean: Array, average: Average, side: int) -> dict[str, Num]:
    """The parameters that match the mean and variance, on the side of the residuals' skewness
    (1) or on the other (-1)."""
    alpha = side * np.copysign(_SLANT, average((y - mean) ** 3))
    sigma = residual_spread(y, mean, average) / np.sqrt(1 - _standard_mean(alpha) ** 2)
    return {"mu": mean - sigma * _standard_mean(alpha), "sigma": sigma, "alpha": alpha}


def _rivals(y: Array, mean: Array, average: Average) -> list[dict[str, Num]]:
    """Zero is a stationary point that a climb cannot cross, and each half-normal is a limit."""
    found = [_slanted(y, mean, average, -1)]
    for side in (1, -1):
        bound, _ = one_sided(y, mean, side)
        sigma = residual_spread(y, bound, average)
        found.append({"mu": bound, "sigma": sigma, "alpha": side * _FAR_SLANT})
    return found


SKEW_NORMAL = Family(
    "skew_normal",
    {"mu": "identity", "sigma": "log", "alpha": "identity"},
    "real",
    logpdf=_logpdf,
    logcdf=lambda y, mu, sigma, alpha: _logcdf(standardized(y.value, mu, sigma), alpha.value),
    logsf=lambda y, mu, sigma, alpha: _logcdf(-standardized(y.value, mu, sigma), -alpha.value),
    sample=_sample,
    mean=lambda mu, sigma, alpha: mu + sigma * _standard_mean(alpha),
    variance=lambda mu, sigma, alpha: sigma**2 * (1 - _standard_mean(alpha) ** 2),
    start=lambda y, mu, average: _slanted(y, mu, average, 1),
    rivals=_rivals,
    endless=Endless("alpha", _FAR_SLANT / 2),
    pymc_logp=_pymc,
    reductions=[Reduction("normal", {"alpha": 0.0})],
)
