"""Tweedie's family for a power between 1 and 2: the sum of a Poisson number of gamma jumps.

The density is a series over that number. It is written as in the saddlepoint approximation, a
deviance and a factor that is free of mu, so that no large terms cancel.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from suite.families import deviances
from suite.families.family import Average, Collapse, Family, Reduction, Tie, tails
from suite.families.links import SHIFTED_LOGIT
from suite.families.quantity import Cases, Quantity, Shape
from suite.families.real import residual_spread
from suite.numerics import Array, Num
from suite.numerics.incomplete import log_gamma_tail
from suite.numerics.jet import plain
from suite.numerics.removable import exp_excess
from suite.numerics.series import Series, flattened, log_total, reshaped
from suite.numerics.stable import (
    HALF_LOG_2PI,
    log1mexp,
    logsumexp,
    opaque,
    softplus,
    stirling_error,
)

_MANY = 300.0  # jumps, and their variance, from which the series is a nearly normal integral
_HERMITE = np.polynomial.hermite_e.hermegauss(10)
_LATTICE = 1.001  # a power below which the density is a row of spikes


class _Jumps(NamedTuple):
    """The logs of the mean number of jumps, and of each one's gamma shape."""

    log_count: Num
    log_shape: Num


def _jumps(log_mean: Num, phi: Quantity, power: Quantity) -> _Jumps:
    odds = power.eta if power.link is SHIFTED_LOGIT else SHIFTED_LOGIT.forward(power.value)
    log_rest = -softplus(odds)  # of 2 - power
    return _Jumps(np.exp(log_rest) * log_mean - phi.log - log_rest, -odds)


def _density_term(j: Array, log_count: Num, log_shape: Num) -> Num:
    shape, gap = np.exp(log_shape), log_count - np.log(j)
    deviance = (np.expm1(gap) - gap) * j
    return -(1 + shape) * deviance - stirling_error(shape * j) - stirling_error(j)


def _summed(log_count: Num, log_shape: Num) -> Num:
    shape, args = flattened(log_count, log_shape)
    count = np.exp(plain(args[0]))
    spread = np.sqrt(count * special.expit(-plain(args[1])))
    return reshaped(Series(_density_term, tuple(args), count, spread, 1.0).log_sum(), shape)


def _integrated(log_count: Num, log_shape: Num) -> Num:
    """By Gauss-Hermite in log j. The nodes move with the peak, so derivatives keep their digits."""
    shape, (log_count, log_shape) = flattened(log_count, log_shape)
    x, weights = (column[:, None] for column in _HERMITE)
    log_width = -(log_count + softplus(log_shape)) / 2
    step = np.exp(log_width) * x
    j = np.exp(log_count + step)
    kernel = step + (0.5 - np.exp(step) * exp_excess(-step)) * x**2
    terms = kernel - stirling_error(j * np.exp(log_shape)) - stirling_error(j)
    return reshaped(log_total(terms, weights) + log_count + log_width, shape)


@opaque
def _log_series(log_count: Num, log_shape: Num) -> Num:
    cases = Cases(plain(log_count) - softplus(plain(log_shape)) > np.log(_MANY))
    return cases.apply(
        lambda many, *a: (_integrated if many else _summed)(*a), log_count, log_shape
    )


def _logpdf(y: Quantity, mu: Quantity, phi: Quantity, power: Quantity) -> Num:
    def density(is_zero: int, y: Quantity, mu: Quantity, phi: Quantity, power: Quantity) -> Num:
        if is_zero:
            return -np.exp(_jumps(mu.log, phi, power).log_count)
        log_count, log_shape = _jumps(y.log, phi, power)
        gap = mu.log - y.log
        up, down = gap * special.expit(log_shape), -gap * special.expit(-log_shape)
        deviance = up**2 * exp_excess(up) + np.exp(log_shape) * down**2 * exp_excess(down)
        height = _log_series(log_count, log_shape) + log_shape / 2 - (y.log + 2 * HALF_LOG_2PI)
        return height - np.exp(log_count) * deviance

    return _by_zeros(y).apply(density, y, mu, phi, power)


def _by_zeros(y: Quantity) -> Cases:
    return y.keep("zeros", lambda: Cases(y.value == 0))


@opaque
def _log_jump_tail(log_count: Num, log_shape: Num, log_ratio: Num, upper: bool) -> Num:
    """log P(some jumps, whose sum is above or at most y), where y is exp(log_ratio) times mu."""

    def term(j: Array, log_count: Num, log_shape: Num, log_ratio: Num) -> Num:
        gap = log_count - np.log(j)
        chance = (gap - np.expm1(gap)) * j - (stirling_error(j) + np.log(j) / 2 + HALF_LOG_2PI)
        log_x = log_ratio + log_count + log_shape
        return chance + log_gamma_tail(log_shape + np.log(j), log_x, upper)

    shape, args = flattened(log_count, log_shape, log_ratio)
    count, odds, ratio = map(plain, args)
    toward_y = ratio * special.expit(odds)
    peak = np.exp(count + (np.maximum if upper else np.minimum)(toward_y, 0))
    return reshaped(Series(term, tuple(args), peak, np.sqrt(peak), 1.0).log_sum(), shape)


def _logtail(y: Quantity, mu: Quantity, phi: Quantity, power: Quantity, upper: bool) -> Num:
    def tail(is_zero: int, y: Quantity, mu: Quantity, phi: Quantity, power: Quantity) -> Num:
        jumps = _jumps(mu.log, phi, power)
        none = -np.exp(jumps.log_count)
        if is_zero:
            return log1mexp(none) if upper else none
        some = _log_jump_tail(*jumps, y.log - mu.log, upper=upper)
        return some if upper else logsumexp(none, some)

    return _by_zeros(y).apply(tail, y, mu, phi, power)


def _sample(rng: np.random.Generator, size: Shape, mu: Num, phi: Num, power: Num) -> Array:
    count, shape = mu ** (2 - power) / (phi * (2 - power)), (2 - power) / (power - 1)
    return rng.gamma(rng.poisson(count, size) * shape, mu / (count * shape))


def _start(y: Array, mu: Array, average: Average) -> dict[str, Num]:
    return {"phi": residual_spread(y * mu**-0.75, mu**0.25, average) ** 2, "power": 1.5}


TWEEDIE = Family(
    "tweedie",
    {"mu": "log", "phi": "log", "power": SHIFTED_LOGIT.name},
    "amount",
    logpdf=_logpdf,
    **tails(_logtail),
    sample=_sample,
    mean=lambda mu, phi, power: mu,
    variance=lambda mu, phi, power: phi * mu**power,
    deviance=deviances.tweedie,
    guess=lambda y, average: 0.7 * y + 0.3 * average(y),
    start=_start,
    reductions=[Reduction("gamma", {"power": 2.0}, tied={"phi": Tie("shape", -1)})],
    collapse=Collapse(
        lambda y, mu, phi, power: (power < _LATTICE) & (y > 0),
        "power falls to 1, where the density becomes spikes on a grid of values; "
        "set rounded, fix power, or use a family of counts",
    ),
)
