"""Sites visited several times, with their unseen state summed out. A missed visit is NaN."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from suite.errors import InputError
from suite.families.counts import BINOMIAL, binomial_pymc, negbin_sample
from suite.families.family import Average, Family, Layout, Parameter, Reduction
from suite.families.quantity import Quantity, log_factorial
from suite.numerics import Array, Num
from suite.numerics.jet import plain
from suite.numerics.series import log_total
from suite.numerics.stable import log_polynomial, logsumexp, opaque, rising_excess, weigh

MOST_COUNTED = 5_000


def _visits(y: list[Quantity]) -> list[tuple[Quantity, Quantity]]:
    """For each visit, the count (0 if missed) and whether the visit took place."""

    def split() -> list[tuple[Quantity, Quantity]]:
        return [(Quantity(np.nan_to_num(c.value)), Quantity(1.0 - np.isnan(c.value))) for c in y]

    return y[0].keep("visits", split)


def _occupancy(detection: Callable[..., Num], y: list[Quantity], psi: Quantity, p: Num) -> Num:
    history = sum(detection(seen, chance, made) for (seen, made), chance in zip(_visits(y), p))
    return logsumexp(psi.log + history, psi.log1m + _if_empty(y))


def _if_empty(y: list[Quantity]) -> Array:
    """The log probability of each history at an empty site."""
    return y[0].keep(
        "empty", lambda: np.where(sum(seen.value for seen, _ in _visits(y)) > 0, -np.inf, 0.0)
    )


def _abundance_polynomial(counts: Array) -> tuple[Array, Array]:
    """E[Π_j C(N, y_j)] for N ~ Poisson(λ), as λ^most Σ_r c_r λ^r; returns most and log c.

    The product expands in falling factorials of N, whose means are powers of λ. So the infinite
    sum over abundance is a finite one, with no upper limit to choose.
    """
    histories, index = np.unique(
        np.sort(counts.reshape(len(counts), -1).T), axis=0, return_inverse=True
    )
    most, degree = histories[:, -1:], int(histories[:, :-1].sum(1).max())
    if degree > MOST_COUNTED:
        raise InputError(
            f"a site's counts add up to more than {MOST_COUNTED:,}, the limit for nmixture. "
            "Model the counts with poisson or negbin instead."
        )
    powers = most + np.arange(degree + 1)
    logs = np.where(powers == most, 0.0, -np.inf)
    for visit in histories[:, :-1].T:
        for i in range(int(visit.max())):
            rows = visit > i  # (N)_r (N - i) = (N)_(r+1) + (r - i) (N)_r
            grown = logs[rows] + np.log(powers[rows] - i)
            grown[:, 1:] = np.logaddexp(grown[:, 1:], logs[rows, :-1])
            logs[rows] = grown
    logs -= log_factorial(histories).sum(1, keepdims=True)
    return counts.max(0), logs[index.reshape(counts.shape[1:])]


class _Tallies(NamedTuple):
    """A site's `_abundance_polynomial`, the log chance that an animal is never seen, and the sum
    of the log odds of the sightings."""

    most: Array
    polynomial: Array
    unseen: Num
    odds: Num


def _tallies(y: list[Quantity], p: list[Quantity]) -> _Tallies:
    visits = _visits(y)
    most, polynomial = y[0].keep(
        "polynomial", lambda: _abundance_polynomial(np.array([seen.value for seen, _ in visits]))
    )
    unseen = sum(weigh(made.value, chance.log1m) for (_, made), chance in zip(visits, p))
    odds = sum(weigh(seen.value, chance.log - chance.log1m) for (seen, _), chance in zip(visits, p))
    return _Tallies(most, polynomial, unseen, odds)


def _nmixture_logpdf(y: list[Quantity], mu: Quantity, p: list[Quantity]) -> Num:
    most, polynomial, unseen, odds = _tallies(y, p)
    log_rate = mu.log + unseen
    kernel = mu.value * np.expm1(unseen) + odds + log_rate * most
    return kernel + log_polynomial(log_rate, polynomial)


def _negbin_logpdf(y: list[Quantity], mu: Quantity, p: list[Quantity], theta: Quantity) -> Num:
    """The Poisson's polynomial, with each power of a gamma rate replaced by its mean."""
    most, polynomial, unseen, odds = _tallies(y, p)
    thinning = np.log1p(-np.expm1(unseen) * np.exp(mu.log - theta.log))
    log_rate = mu.log + unseen - thinning
    kernel = odds + log_rate * most - theta.value * thinning
    return kernel + _rising_polynomial(log_rate, theta.log, most, polynomial=polynomial)


@opaque
def _rising_polynomial(log_rate: Num, log_theta: Num, most: Array, polynomial: Array) -> Num:
    axes = max(np.ndim(plain(x)) for x in (log_rate, log_theta, most))
    logs = np.moveaxis(polynomial[(None,) * (axes + 1 - polynomial.ndim)], -1, 0)
    powers = np.arange(float(len(logs))).reshape(-1, *(1,) * axes)
    return log_total(log_rate * powers + rising_excess(most + powers, log_theta) + logs)


def _inflated_logpdf(y: list[Quantity], mu: Quantity, p: list[Quantity], zi: Quantity) -> Num:
    return logsumexp(zi.log1m + _nmixture_logpdf(y, mu, p), zi.log + _if_empty(y))


def _draw_visits(rng: np.random.Generator, present: Array, p: list[Array]) -> list[Array]:
    return [rng.binomial(present, chance, present.shape) for chance in p]


def _largest(y: list[Array], average: Average) -> Array:
    return np.fmax.reduce(y)


_DETECTION = Parameter("p", "logit", Layout.VISITS, meaning="detection")

OCCUPANCY = Family(
    "occupancy",
    [Parameter("psi", "logit", meaning="occupancy"), _DETECTION],
    "detections",
    logpdf=lambda y, psi, p: _occupancy(BINOMIAL.logpdf, y, psi, p),
    sample=lambda rng, size, psi, p: _draw_visits(rng, rng.binomial(1, psi, size), p),
    mean=lambda psi, p: [psi * chance for chance in p],
    guess=_largest,
    pymc_logp=lambda pm, y, psi, p: _occupancy(lambda *a: binomial_pymc(pm, *a), y, psi, p),
    starts=12,
)

_ABUNDANCE = [Parameter("mu", "log", meaning="abundance"), _DETECTION]
_nmixture = partial(
    Family,
    "nmixture",
    support="tallies",
    guess=lambda y, average: 1.5 * _largest(y, average),
    starts=6,
)

NMIXTURE = _nmixture(
    _ABUNDANCE,
    logpdf=_nmixture_logpdf,
    sample=lambda rng, size, mu, p: _draw_visits(rng, rng.poisson(mu, size), p),
    mean=lambda mu, p: [mu * chance for chance in p],
    variance=lambda mu, p: [mu * chance for chance in p],
    abundances=[
        _nmixture(
            [*_ABUNDANCE, Parameter("theta", "log")],
            abundance="negbin",
            logpdf=_negbin_logpdf,
            sample=lambda rng, size, mu, p, theta: _draw_visits(
                rng, negbin_sample(rng, size, mu, theta), p
            ),
            mean=lambda mu, p, theta: [mu * chance for chance in p],
            variance=lambda mu, p, theta: [mu * x * (1 + mu * x / theta) for x in p],
            reductions=[Reduction("nmixture", {"theta": np.inf})],
        ),
        _nmixture(
            [*_ABUNDANCE, Parameter("zi", "logit")],
            abundance="zip",
            logpdf=_inflated_logpdf,
            sample=lambda rng, size, mu, p, zi: _draw_visits(
                rng, rng.poisson(mu, size) * (rng.random(size) >= zi), p
            ),
            mean=lambda mu, p, zi: [(1 - zi) * mu * chance for chance in p],
            variance=lambda mu, p, zi: [(1 - zi) * mu * x * (1 + zi * mu * x) for x in p],
            reductions=[Reduction("nmixture", {"zi": 0.0})],
        ),
    ],
)
