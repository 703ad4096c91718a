"""Survival curves: the data's own, and what a model expects that to be."""

import numpy as np
from scipy import special

from suite.numerics import Array

_ITERATIONS = 2_000
_CONVERGED = 1e-6  # the relative growth of any mass at which EM stops


def at_risk(when: Array, times: Array, entries: Array, weights: Array) -> Array:
    """The weight at risk at each of the rising `when`. A row is at risk in (entry, time]."""

    def reaching(ends: Array) -> Array:
        # Summed from the last, so that a small risk set is not a difference of large sums.
        passed = np.bincount(when.searchsorted(ends, "right"), weights, len(when) + 1)
        return passed[::-1].cumsum()[::-1][1:]

    return reaching(times) - reaching(entries)


def product_limit(
    times: Array, events: Array, entries: Array, weights: Array | None = None
) -> tuple[Array, Array]:
    """Kaplan and Meier's estimate past each event time."""
    weights = np.ones(len(times)) if weights is None else weights
    distinct, ended, exposed = _life_table(times, events, entries, weights)
    return distinct, np.cumprod(1 - ended / exposed)


@np.errstate(all="ignore")
def product_limit_interval(
    times: Array, events: Array, entries: Array, weights: Array, level: float
) -> tuple[Array, Array]:
    """Its pointwise ends, from Greenwood's variance on the scale of log(-log S), which keeps them
    in range. They are NaN once the estimate is 0."""
    _, ended, exposed = _life_table(times, events, entries, weights)
    log_survival = np.log1p(-ended / exposed).cumsum()
    se = np.sqrt((ended / (exposed * (exposed - ended))).cumsum()) / -log_survival
    stretch = np.exp(special.ndtri((1 + level) / 2) * se)
    return np.exp(log_survival * stretch), np.exp(log_survival / stretch)


def _life_table(
    times: Array, events: Array, entries: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Each event time, with the weights that end then and that are at risk."""
    distinct, which = np.unique(times[events], return_inverse=True)
    ended = np.bincount(which, weights[events])
    return distinct, ended, np.maximum(at_risk(distinct, times, entries, weights), ended)


def turnbull(lower: Array, upper: Array) -> tuple[Array, Array]:
    """Turnbull's (1976) estimate for values in (lower, upper], or exact where the ends are equal.

    The curve is not determined inside the intervals that carry mass; it drops at their ends.
    """
    lower = np.where(lower == upper, np.nextafter(lower, -np.inf), lower)
    ends = np.unique(np.r_[lower, upper])
    ends = ends[1:][np.isin(ends[:-1], lower) & np.isin(ends[1:], upper)]
    first, last = np.searchsorted(ends, lower, "right"), np.searchsorted(ends, upper, "right")
    mass, size = np.full(len(ends), 1 / len(ends)), len(ends) + 1
    for _ in range(_ITERATIONS):
        total = np.r_[0.0, mass.cumsum()]
        share = 1 / (total[last] - total[first]) / len(lower)
        factor = (np.bincount(first, share, size) - np.bincount(last, share, size)).cumsum()[:-1]
        mass *= factor
        if factor.max() < 1 + _CONVERGED:
            break
    finite = np.isfinite(ends)
    return ends[finite], (1 - mass.cumsum()).clip(0)[finite]


def expected_curve(grid: Array, surviving: Array, entries: Array) -> Array:
    """The product-limit curve that a model expects, from each row's survival (grid, rows).

    Each step is that of the rows which have entered by then. With no delayed entry the product
    is their mean survival.
    """
    entered = entries <= np.maximum(grid[:-1, None], entries.min())
    before, after = (surviving[:-1] * entered).sum(1), (surviving[1:] * entered).sum(1)
    steps = np.divide(after, before, out=np.zeros(len(after)), where=before > 0)
    return surviving[0].mean() * np.r_[1.0, steps.cumprod()]
