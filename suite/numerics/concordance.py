"""How well a score puts rows in order: the area under the ROC curve, and Harrell's concordance."""

from typing import NamedTuple

import numpy as np

from suite.numerics import ROUNDING, Array

# At one time, in the order in which a sweep from the latest time to the earliest meets them.
_ENTRY, _CENSORING, _COMPARISON, _EVENT = range(4)
_PHASES = 4
_IN_CACHE = 2**15  # entries


class FollowUp(NamedTuple):
    """A row is at risk in (entry, exit], within its stratum. Times are ranks, and an entry of -1 is
    before all of them. A pair of rows counts as the product of their weights."""

    entry: Array
    exit: Array
    is_event: Array
    stratum: Array
    weights: Array


def _ranks(scores: Array) -> Array:
    """From 0. Scores that differ only by rounding, as those of equal rows may, share a rank."""
    distinct, ranks = np.unique(scores, return_inverse=True)
    sizes = np.abs(distinct)
    scale = np.maximum(np.minimum(sizes[1:], sizes[:-1]), np.median(sizes))
    is_new = np.r_[False, np.diff(distinct) >= ROUNDING * scale]
    return is_new.cumsum()[ranks]


@np.errstate(invalid="ignore")
def area_under_curve(scores: Array, successes: Array, failures: Array) -> float:
    """The chance that a success has a higher score than a failure, with ties as half."""
    ranks = _ranks(scores)
    successes, failures = np.bincount(ranks, successes), np.bincount(ranks, failures)
    beaten = failures.cumsum() - failures / 2
    return float(successes @ beaten / (successes.sum() * failures.sum()))


@np.errstate(invalid="ignore")
def concordance(risks: Array, rows: FollowUp) -> float:
    """The chance that a row with an event has a higher risk than one that was at risk and outlasted
    it, with ties as half (Harrell and others, 1982). Events at one time are not compared."""
    span, every = int(rows.exit.max()) + 2, np.arange(len(risks))
    events = np.flatnonzero(rows.is_event)

    def moments(times: Array, phase: Array | int) -> Array:
        return _PHASES * (rows.stratum.astype(np.int64) * span + (span - 2 - times)) + phase

    # A row joins the risk set at its exit and leaves at its entry, and each event meets that set.
    joining = moments(rows.exit, np.where(rows.is_event, _EVENT, _CENSORING))
    leaving, meeting = moments(rows.entry, _ENTRY), moments(rows.exit, _COMPARISON)[events]
    leavers = np.flatnonzero(leaving < meeting.max(initial=0))
    order = np.argsort(np.r_[joining, leaving[leavers], meeting])
    owners = np.r_[every, leavers, events][order]
    signs = np.repeat([1.0, -1.0, 0.0], [len(every), len(leavers), len(events)])[order]
    changes, comparisons = rows.weights[owners] * signs, rows.weights[owners] * (signs == 0)
    pairs = changes.cumsum() @ comparisons
    # An event with a time of its own joins straight after its comparison, so one entry does both.
    is_merged = np.r_[(owners[:-1] == owners[1:]) & (signs[:-1] == 0), False]
    comparisons[1:] += (comparisons * is_merged)[:-1]
    kept = np.flatnonzero(~is_merged)
    lower, tied = _earlier_pairs(_ranks(risks)[owners[kept]], changes[kept], comparisons[kept])
    return float((lower + tied / 2) / pairs)


def _earlier_pairs(ranks: Array, first: Array, second: Array) -> tuple[float, float]:
    """The sums of first[i] * second[j] over i < j, where rank i is below rank j and where they are
    equal.

    It is a radix sort from the highest bit, which counts a pair at the bit where its ranks part.
    """
    ranks = ranks - ranks.min()
    lower, ranks = 0.0, ranks.astype(np.min_scalar_type(ranks.max()))
    if len(ranks) > _IN_CACHE and ranks.any():
        is_high = ranks > ranks.max() // 2
        halves = np.flatnonzero(~is_high), np.flatnonzero(is_high)
        lower, tied = np.sum([_earlier_pairs(ranks[h], first[h], second[h]) for h in halves], 0)
        return lower + (first * ~is_high).cumsum() @ (second * is_high), tied
    for bit in reversed(range(int(ranks.max()).bit_length())):
        is_high = (ranks & (1 << bit)) > 0
        lower += _pairs_in_runs(ranks >> (bit + 1), first * ~is_high, second * is_high)
        order = np.argsort(is_high, kind="stable")
        ranks, first, second = ranks[order], first[order], second[order]
    return lower, _pairs_in_runs(ranks, first, second) - first @ second


def _pairs_in_runs(keys: Array, first: Array, second: Array) -> float:
    """The sum of first[i] * second[j] over i <= j within each run of equal keys."""
    heads, totals = np.flatnonzero(keys[1:] != keys[:-1]) + 1, first.cumsum()
    return totals @ second - totals[heads - 1] @ np.add.reduceat(second, heads)
