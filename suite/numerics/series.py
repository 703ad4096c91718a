"""Sums over the whole numbers of terms whose logs are concave, at a cost that their count does
not change.

Concavity bounds the tails: once the terms have fallen by a factor, they go on falling at least as
fast. A short run of terms is summed. A long one varies slowly, so it is an integral with
Gregory's corrections at its ends.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from suite.numerics.batching import row_blocks
from suite.numerics.jet import Array, Jet, Num, combine, plain
from suite.numerics.tolerances import ROUNDING

_FALL = 38.0  # in the log of a term: all beyond it is below the rounding of the sum
_MOST_TRIALS = 60  # in the search for that place; each doubles a distance or halves a bracket
_ENDS, _CORRECTED, _INNER = 32, 13, 64  # of a long run: terms at each end, those corrected, nodes
_LONG = 2 * _ENDS + _INNER
_STEP = 8  # rows whose runs differ by fewer terms are summed together
_CELLS = 32_768  # terms at once, which stay in cache


class Nodes(NamedTuple):
    """For some `rows`, where to take terms and the weight of each, both as (terms, rows)."""

    rows: Array
    at: Array
    weights: Array


class Series(NamedTuple):
    """Σ exp(log_term(j, *args)) over j from `first` to `last`, for each row of flat arguments.

    The terms are largest near `peak`, and fall over about `spread`.
    """

    log_term: Callable[..., Num]
    args: tuple[Num, ...]
    peak: Array
    spread: Array
    first: Num = 0.0
    last: Num = np.inf

    def nodes(self) -> Iterator[Nodes]:
        peak = np.clip(np.round(self.peak), self.first, self.last)
        low = peak - self._reach(peak, -1, peak - self.first)
        high = peak + self._reach(peak, 1, self.last - peak)
        lengths = np.nan_to_num(high - low + 1, nan=1.0).clip(1, _LONG + 1)
        groups = np.ceil(lengths / _STEP).astype(int) * _STEP
        for count in np.unique(groups):
            alike = np.flatnonzero(groups == count)
            for part in row_blocks(len(alike), _CELLS // count):
                rows = alike[part]
                if count > _LONG:
                    yield Nodes(rows, *_long_rule(low[rows], high[rows]))
                else:
                    at = low[rows] + np.arange(count)[:, None]
                    yield Nodes(rows, np.minimum(at, high[rows]), 1.0 * (at <= high[rows]))

    def _reach(self, peak: Array, side: int, room: Array) -> Array:
        """How far from the peak the terms count, to within an eighth."""
        args = [plain(arg) for arg in self.args]
        floor = self.log_term(peak, *args) - _FALL
        # Two terms on each side always count, since the moments may rest on them alone.
        near, far = np.ones(len(peak)), np.where(np.isfinite(floor), room, 0.0)
        trial = np.maximum(np.sqrt(2 * _FALL) * self.spread + 2, ROUNDING * peak)
        for _ in range(_MOST_TRIALS):
            if not len(rows := np.flatnonzero(far - near > np.maximum(_STEP / 2, near / 8))):
                break
            distance = np.minimum(np.ceil(trial[rows]), far[rows])
            log = self.log_term(peak[rows] + side * distance, *(arg[rows] for arg in args))
            counts = log > floor[rows]
            near[rows[counts]], far[rows[~counts]] = distance[counts], distance[~counts]
            trial = np.minimum(np.where(near > 1, 2 * near, np.inf), (near + far) / 2)
        return far

    def log_sum(self) -> Num:
        """With its derivatives, where the arguments are jets."""
        order, sums = [], []
        for rows, at, weights in self.nodes():
            order.append(rows)
            own = (of_rows(arg, rows) for arg in self.args)
            sums.append(log_total(self.log_term(at, *own), weights))
        places = np.argsort(np.concatenate(order))
        return combine(sums, lambda parts: np.concatenate(parts)[places])


def flattened(*args: Num) -> tuple[tuple[int, ...], list[Num]]:
    """The shape to which they broadcast, and each as one long row."""
    shape = np.broadcast_shapes(*(np.shape(plain(arg)) for arg in args))
    return shape, [combine([arg], lambda x: np.broadcast_to(x[0], shape).ravel()) for arg in args]


def reshaped(x: Num, shape: tuple[int, ...]) -> Num:
    return combine([x], lambda own: np.reshape(own[0], shape))


def of_rows(x: Num, rows: Array) -> Num:
    return combine([x], lambda own: own[0][rows])


def shares_of(logs: Array, weights: Num = 1.0) -> tuple[Array, Array]:
    """log Σ weights exp(logs) along the first axis, and each term's share of that sum."""
    peak = logs.max(0)
    terms = np.exp(logs - np.where(np.isfinite(peak), peak, 0.0))
    # Without the largest term, the rest keep their digits however small they are.
    is_peak, terms = terms == 1, terms * weights
    rest = np.where(is_peak, 0.0, terms).sum(0) + (np.where(is_peak, terms, 0.0).sum(0) - 1)
    return peak + np.log1p(rest), terms / (1 + rest)


def log_total(logs: Num, weights: Num = 1.0) -> Num:
    """log Σ weights exp(logs) along the first axis, for arrays or jets."""
    value, shares = shares_of(plain(logs), weights)
    if not isinstance(logs, Jet):
        return value

    def mean(x: Num) -> Array:
        return np.where(shares == 0, 0.0, shares * x).sum(0)

    first = {i: mean(slope) for i, slope in logs.first.items()}
    if logs.second is None:
        return Jet(value, first, None)
    centred = {i: slope - first[i] for i, slope in logs.first.items()}
    pairs = [(i, j) for i in first for j in first if i <= j]
    second = {(i, j): mean(centred[i] * centred[j] + logs.second.get((i, j), 0)) for i, j in pairs}
    return Jet(value, first, second)


def _end_weights() -> Array:
    """Those of the first terms of a long run, whose integral starts at the first corrected one."""
    gregory = [1.0]  # the coefficients of x / log(1 + x)
    for n in range(1, _CORRECTED + 1):
        gregory.append(-sum(g * (-1) ** (n - k) / (n - k + 1) for k, g in enumerate(gregory)))
    order, term = np.ogrid[:_CORRECTED, :_CORRECTED]
    corrections = gregory[1:] @ ((-1.0) ** (order - term) * special.comb(order, term))
    return np.r_[np.ones(_ENDS - _CORRECTED), corrections][:, None]


_END_WEIGHTS = _end_weights()
_LEGENDRE = np.polynomial.legendre.leggauss(_INNER)


def _long_rule(low: Array, high: Array) -> tuple[Array, Array]:
    """The integral is over the fourth root of j, which keeps clear of a log factorial's pole."""
    steps, inset = np.arange(_ENDS)[:, None], _ENDS - _CORRECTED
    start, end = (low + inset) ** 0.25, (high - inset) ** 0.25
    roots = start + (end - start) * (_LEGENDRE[0][:, None] + 1) / 2
    inner = 2 * (end - start) * _LEGENDRE[1][:, None] * roots**3
    ends = np.broadcast_to(_END_WEIGHTS, (_ENDS, len(low)))
    return np.vstack([low + steps, roots**4, high - steps]), np.vstack([ends, inner, ends])
