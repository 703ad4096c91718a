"""Cox's partial likelihood at one point, with Efron's (1977) approximation for ties.

Of d tied events the l-th, from 0, meets its risk set less the fraction u = l/d of each of the d.
That leaves the share g = 1 - u f of the set's risk, where f is the share of the d together.
"""

from functools import cached_property

import numpy as np

from suite.design import Matrix
from suite.kinds.partial.risksets import RiskSets
from suite.kinds.partial.shares import shares_of
from suite.numerics import Array, row_blocks

_BLOCK = 4_096  # rows


class Efron:
    """`matrix` and the linear predictor `eta` follow the order of the risk sets."""

    def __init__(self, sets: RiskSets, matrix: Matrix, eta: Array) -> None:
        self.sets, self.matrix = sets, matrix
        self.shares = shares_of(sets, eta + sets.log_weights)
        own = eta[sets.events] - sets.ties.repeated(self.shares.log_totals)
        weights = sets.weights[sets.events]
        self.event_shares = weights * np.exp(own)
        runs, fractions = sets.fractions
        self.left = 1 - fractions * runs.repeated(sets.ties.sums(self.event_shares)[sets.tied])
        self.loglik = float(weights @ own - np.log(self.left).sum())

    def summed(self, power: int, over: int) -> Array:
        """For each set, the sum over its events of u**power / g**over."""
        runs, fractions = self.sets.fractions
        sums = np.full(self.sets.count, float(power == 0))
        sums[self.sets.tied] = runs.sums(fractions**power / self.left**over)
        return sums

    def _allot(self, amounts: Array, spared: Array) -> Array:
        """Share out each set's amount by risk, less what its own events are `spared`."""
        allotted = self.shares.allot(amounts)
        allotted[self.sets.events] -= self.event_shares * self.sets.ties.repeated(spared)
        return allotted

    def _expected(self, scale: Array | float) -> Array:
        return self._allot(scale * self.summed(0, 1), scale * self.summed(1, 1))

    @cached_property
    def expected(self) -> Array:
        """The number of events that each row is expected to have."""
        return self._expected(1.0)

    @cached_property
    def means(self) -> Array:
        """Each set's mean of the columns, weighted by risk: (columns, sets)."""
        means = np.empty((self.matrix.width, self.sets.count))
        for mean, column in zip(means, self.matrix.dense):
            mean[:] = self.shares.means(column)
        return means

    @cached_property
    def tied_parts(self) -> Array:
        """The part of `means` that is from the events, in the tied sets alone."""
        runs, events = self.sets.tied_events
        columns = self.matrix.dense.take(self.sets.events[events], axis=1)
        return runs.sums(columns * self.event_shares[events])

    def summed_means(self, power: int, over: int) -> Array:
        """For each set, the sum over its events of the mean that each meets, times
        u**power / g**over: (columns, sets)."""
        sums, tied = self.means * self.summed(power, over + 1), self.sets.tied
        sums[:, tied] -= self.tied_parts * self.summed(power + 1, over + 1)[tied]
        return sums

    def gradient(self, scale: Array | None = None) -> Array:
        """Each set's term is multiplied by its `scale`, if that is given."""
        sets = self.sets
        residuals, observed = -self.expected, sets.weights[sets.events]
        if scale is not None:
            residuals, observed = -self._expected(scale), observed * sets.ties.repeated(scale)
        residuals[sets.events] += observed
        return self.matrix.dense @ residuals

    def information(self, scale: Array | None = None) -> Array:
        """The sum over events of the columns' covariance in the risk set, scaled as `gradient`."""
        expected = self.expected if scale is None else self._expected(scale)
        whole, mixed, part = (self.summed(j, 2) * (1 if scale is None else scale) for j in range(3))
        means, parts, tied = self.means, self.tied_parts, self.sets.tied
        crossed = (means[:, tied] * mixed[tied]) @ parts.T
        squares = _gram(means, whole) - crossed - crossed.T + _gram(parts, part[tied])
        return _gram(self.matrix.dense, expected) - squares

    def score_residuals(self) -> Array:
        """Each row's part of the gradient, before its weight (Lin and Wei 1989): (columns, rows)."""
        sets, columns = self.sets, self.matrix.dense
        pairs = zip(self.summed_means(0, 1), self.summed_means(1, 1))
        met = np.array([self._allot(*pair) for pair in pairs])
        residuals = (met - columns * self.expected) / sets.weights
        average = self.summed_means(0, 0) / sets.event_counts
        residuals[:, sets.events] += columns[:, sets.events] - sets.ties.repeated(average)
        return residuals


def _gram(columns: Array, weights: Array) -> Array:
    """X' diag(w) X, in blocks that stay in cache."""
    total = np.zeros((len(columns), len(columns)))
    for rows in row_blocks(len(weights), _BLOCK):
        total += (columns[:, rows] * weights[rows]) @ columns[:, rows].T
    return total
