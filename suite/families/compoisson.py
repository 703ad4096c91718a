"""The Conway-Maxwell-Poisson family by its mean: P(y) is proportional to rate^y / y!^nu, at the
rate that gives the mean mu."""

from typing import NamedTuple

import numpy as np
from scipy import special

from suite.families.family import Average, Caution, Family, Reduction, tails
from suite.families.quantity import Quantity, Shape
from suite.numerics import Array, Jet, Num
from suite.numerics.jet import compose, plain
from suite.numerics.series import Series, flattened, reshaped, shares_of
from suite.numerics.stable import opaque

_SETTLED = 1e-7  # a Newton step, times the mean's slope or spread, whose square is rounding
_MOST_STEPS = 100
_TWO_COUNTS = 12.0  # about minus the log of the probability of any third count
_NO_GAP = 1e-15  # the rounding of the log of a mean
_LEAST_VARIANCE = 1e-14  # over mean²: a count that is all but certain must not magnify that


class _Moments(NamedTuple):
    """Of the count Y and of L = log Y!. `slope` is that of L's regression on Y, and R its
    residual. `third` holds E[c³], E[c² R] and E[c R²] for c = Y - mean, over the variance."""

    log_total: Array
    mean: Array
    variance: Array
    mean_log: Array
    slope: Array
    residual_variance: Array
    third: Array


def _term(j: Array, log_rate: Num, nu: Num) -> Num:
    return log_rate * j - nu * special.gammaln(j + 1)


def _mode(log_rate: Array, nu: Array) -> Array:
    return np.floor(np.exp(log_rate / nu))


def _series(log_rate: Num, nu: Num, first: Num = 0.0, last: Num = np.inf) -> Series:
    rate, power = plain(log_rate), plain(nu)
    mode = _mode(rate, power)
    spread = np.sqrt((mode + 1) / power) / (1 + np.maximum(-rate, 0) / np.sqrt(power))
    return Series(_term, (log_rate, nu), mode, spread, first, last)


def _moments(log_rate: Array, nu: Array, whole: bool = True) -> _Moments:
    """Unless `whole`, only up to the variance."""
    found = np.zeros((9, len(nu)))
    for rows, j, weights in _series(log_rate, nu).nodes():
        logs = special.gammaln(j + 1)
        log_total, shares = shares_of(log_rate[rows] * j - nu[rows] * logs, weights)
        mean = (shares * j).sum(0)
        c = j - mean
        variance = np.maximum((shares * c * c).sum(0), _LEAST_VARIANCE * mean**2)
        found[:3, rows] = log_total, mean, variance
        if whole:
            mean_log, tilted = (shares * logs).sum(0), shares * c / variance
            slope = (tilted * (logs - mean_log)).sum(0)
            r = logs - mean_log - slope * c
            third = ((tilted * pair).sum(0) for pair in (c * c, c * r, r * r))
            found[3:, rows] = mean_log, slope, (shares * r * r).sum(0), *third
    return _Moments(*found[:6], found[6:])  # type: ignore[call-arg]


def _solved(log_mu: Array, nu: Array) -> Array:
    """The log rate, by Newton's method inside a bracket.

    The rate is E[Y^nu], and also mu / E[(Y + 1)^(1 - nu)]. Jensen's inequality gives each an end.
    """
    ends = nu * log_mu, log_mu + (nu - 1) * np.logaddexp(0, log_mu)
    low, high = np.minimum(*ends), np.maximum(*ends)
    share = special.expit(log_mu + np.log(np.minimum(nu, 1))) / 2
    log_rate = ends[1] + share * (ends[0] - ends[1])
    rows = np.flatnonzero(low < high)
    for _ in range(_MOST_STEPS):
        if not len(rows):
            break
        now = log_rate[rows]
        at = _moments(now, nu[rows], whole=False)
        gap = log_mu[rows] - np.log(at.mean)
        low[rows[gap > 0]], high[rows[gap < 0]] = now[gap > 0], now[gap < 0]
        step = gap * (np.abs(gap) > _NO_GAP) * at.mean / at.variance
        is_far = np.abs(step) * np.sqrt(1 + at.variance) > _SETTLED
        is_inside = (now + step > low[rows]) & (now + step < high[rows])
        log_rate[rows] = np.where(is_far & ~is_inside, (low[rows] + high[rows]) / 2, now + step)
        rows = rows[is_far & (log_rate[rows] != now)]
    return log_rate


def _natural(log_mu: Num, nu: Num) -> tuple[Num, Num]:
    """The log rate and the log of the normalizing sum. The rate's derivatives are implicit ones."""
    shape, flat = flattened(plain(log_mu), plain(nu))
    log_rate = _solved(*flat)
    is_moving = isinstance(log_mu, Jet) or isinstance(nu, Jet)
    found = _moments(log_rate, flat[1], is_moving)
    at = _Moments(*(x.reshape((*x.shape[:-1], *shape)) for x in found))
    if not is_moving:
        return log_rate.reshape(shape), at.log_total
    pull, cross = at.mean / at.variance, at.slope * at.variance
    bends = {
        (0, 0): pull - pull**2 * at.third[0],
        (0, 1): pull * at.third[1],
        (1, 1): -at.third[2],
    }
    rate = compose((log_mu, nu), log_rate.reshape(shape), (pull, at.slope), bends)
    spreads = {(0, 0): at.variance, (0, 1): -cross, (1, 1): at.residual_variance + at.slope * cross}
    return rate, compose((rate, nu), at.log_total, (at.mean, -at.mean_log), spreads)


@opaque
def _log_mass(y: Array, log_mu: Num, nu: Num) -> Num:
    log_rate, log_total = _natural(log_mu, nu)
    return _term(y, log_rate, nu) - log_total


@opaque
def _log_tail(y: Array, log_mu: Num, nu: Num, upper: bool) -> Num:
    log_rate, log_total = _natural(log_mu, nu)
    shape, (y, log_rate, nu) = flattened(y, log_rate, nu)
    series = _series(log_rate, nu, y + 1) if upper else _series(log_rate, nu, 0.0, y)
    return reshaped(series.log_sum(), shape) - log_total


def _sample(rng: np.random.Generator, size: Shape, mu: Num, nu: Num) -> Array:
    """By Devroye's rejection method for log-concave counts, which takes five tries at most on
    average: k steps from a mode of chance p, the chance is below p min(1, exp(1 - p k))."""
    log_rate, log_total, nu = (
        np.broadcast_to(x, size).ravel() for x in (*_natural(np.log(mu), nu), nu)
    )
    mode = _mode(log_rate, nu)
    top = _term(mode, log_rate, nu)
    draws, chances = np.full(len(nu), np.nan), np.exp(top - log_total)
    rows = np.flatnonzero(chances > 0)
    while count := len(rows):
        flat = 1 + chances[rows] / 2
        spot = (1 + flat) * rng.random(count)
        beyond = rng.exponential(size=count) * (spot > flat)
        steps = np.round((np.minimum(spot, flat) + beyond) / chances[rows])
        draws[rows] = y = mode[rows] + rng.choice([-1, 1], count) * steps
        log_ratio = _term(y, log_rate[rows], nu[rows]) - top[rows] + beyond
        rows = rows[(y < 0) | (np.log(rng.random(count)) > log_ratio)]
    return draws.reshape(size)


def _variance(mu: Num, nu: Num) -> Array:
    shape, (log_mu, nu) = flattened(np.log(mu), nu)
    return _moments(_solved(log_mu, nu), nu, whole=False).variance.reshape(shape)


def _start(y: Array, mu: Array, average: Average) -> dict[str, Num]:
    """The variance is near mu / nu."""
    return {"nu": 1 / np.clip(average((y - mu) ** 2 / mu), 0.2, 20 * (1 + average(y)))}


def _logtail(y: Quantity, mu: Quantity, nu: Quantity, upper: bool) -> Num:
    return _log_tail(y.value, mu.log, nu.value, upper=upper)


def _caution(mu: Num, nu: Num) -> Caution | None:
    """Only the two counts beside the mean are then possible, and which they are changes at each
    whole number."""
    is_limit = np.max(nu * np.log1p(1 / (mu + 1))) > _TWO_COUNTS
    return (
        Caution("nu goes to infinity, where each row has only two possible counts", True)
        if is_limit
        else None
    )


COMPOISSON = Family(
    "compoisson",
    {"mu": "log", "nu": "log"},
    "count",
    logpdf=lambda y, mu, nu: _log_mass(y.value, mu.log, nu.value),
    **tails(_logtail),
    sample=_sample,
    mean=lambda mu, nu: mu,
    variance=_variance,
    start=_start,
    reductions=[Reduction("poisson", {"nu": 1.0}), Reduction("geometric", {"nu": 0.0})],
    caution=_caution,
)
