"""Starts for an ARMA model, from Whittle's likelihood, whose cost does not grow with the rows.

The periodogram is compared with its expectation under the same gaps, groups and window of lags
(Sykulski and others, 2019). A fixed cloud of parameters shows where its maxima lie.
"""

import functools

import numpy as np
from scipy import fft

from suite.kinds.correlated.serial.banded import BandedPlan
from suite.kinds.correlated.serial.process import Process
from suite.numerics import ROUNDING, Array, Point, maximize

_MOST_LAGS = 160
_CLOUD, _REACH = 1_000, 2.6  # its points, and how far it extends in Fisher's z
_MOST_STARTS = 10
_MANY_ROWS = 1_000  # from which Whittle's maxima are near enough to the exact ones to rank them
_PLAUSIBLE = 5.0  # in loglik: how far below the best a maximum may be
_DISTINCT = 0.05  # in partial autocorrelations
_STEP = 1e-6


def arma_starts(p: int, q: int, plan: BandedPlan, residuals: Array) -> Array:
    spectrum, (cloud, neighbours, correlations) = _Whittle(p, plan, residuals), _cloud(p, q)
    heights = spectrum.heights(spectrum.expected(correlations))
    order = np.argsort(-heights)
    starts = cloud[order[(heights >= heights[neighbours].max(1))[order]][:_MOST_STARTS]]
    if q and len(residuals) < _MANY_ROWS:
        return starts
    ends, point = maximize(spectrum, starts if q else starts[:1], 25, 1e-2)
    kept: list[Array] = []
    for at in np.argsort(-point.value):
        is_new = all(np.abs(np.tanh(ends[at]) - np.tanh(end)).max() > _DISTINCT for end in kept)
        if is_new and not point.value[at] < point.value.max() - _PLAUSIBLE:
            kept.append(ends[at].clip(-2 * _REACH, 2 * _REACH))
    return np.array(kept)


@functools.cache
def _cloud(p: int, q: int) -> tuple[Array, Array, Array]:
    """Its points, the nearest ones to each, and their autocorrelations."""
    size = p + q
    count = min(_CLOUD, 20**size)
    # A Kronecker sequence, which spreads evenly in any number of dimensions.
    ratio = functools.reduce(lambda x, _: (1 + x) ** (1 / (size + 1)), range(50), 2.0)
    shares = (0.5 + np.outer(range(count), ratio ** -np.arange(1.0, size + 1))) % 1
    points = (2 * shares - 1) * _REACH * min(1.0, 4 / size)
    squares = (points**2).sum(1)
    distances = squares - 2 * points @ points.T
    neighbours = np.argpartition(distances, 2 * size + 1)[:, : 2 * size + 1]
    return points, neighbours, Process(points, p).autocorrelations(_MOST_LAGS)


class _Whittle:
    """A `Surface`, with the expected information in place of the Hessian."""

    def __init__(self, p: int, plan: BandedPlan, residuals: Array) -> None:
        self.p, self.rows, grid = p, len(residuals), plan.grid
        self.lags = lags = min(_MOST_LAGS, grid.lengths.max())
        places = plan.observed + grid.spread(np.arange(grid.count))[plan.observed] * lags
        series = np.zeros((2, fft.next_fast_len(places[-1] + lags + 1, real=True)))
        series[:, places] = residuals, np.ones(self.rows)
        sums = fft.irfft(np.abs(fft.rfft(series)) ** 2, series.shape[1])[:, :lags]
        # Bartlett's window keeps both spectra positive.
        products, self.pairs = sums * (1 - np.arange(lags) / lags) / self.rows
        self.periodogram = fft.dct(products, 3)

    def expected(self, correlations: Array) -> Array:
        return fft.dct(correlations[:, : self.lags] * self.pairs, 3).clip(ROUNDING)

    def heights(self, expected: Array) -> Array:
        scale = (self.periodogram / expected).mean(1)
        return -self.rows / 2 * (np.log(scale) + np.log(expected).mean(1))

    @np.errstate(all="ignore")
    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        count, size = theta.shape
        points = theta + _STEP * np.eye(size + 1, size, -1)[:, None]
        correlations = Process(points.reshape(-1, size), self.p).autocorrelations(self.lags)
        here, *moved = self.expected(correlations).reshape(size + 1, count, -1)
        slopes = np.log(moved / here).swapaxes(0, 1) / _STEP
        slopes -= slopes.mean(2, keepdims=True)
        ratios, weight = self.periodogram / here, self.rows / self.lags / 2
        gradient = weight * np.einsum("bjf,bf->bj", slopes, ratios / ratios.mean(1, keepdims=True))
        return Point(
            self.heights(here), gradient, -weight * slopes @ slopes.mT
        ).with_impossible_marked()
