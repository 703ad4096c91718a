"""A likelihood's units gathered into larger ones, so that it can stand beside a model of groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from suite.likelihood.capabilities import Units
from suite.numerics import Array


@dataclass(frozen=True, eq=False)
class Grouped:
    """`codes` has the larger unit of each of the likelihood's own, or is None if they are the same.
    The methods are those of `Units`."""

    likelihood: Units
    codes: Array | None = None

    @classmethod
    def like(cls, likelihood: Units, other: Units) -> Self | None:
        """In the units of another model of the same rows, unless those cut through its own."""
        own, wanted = likelihood.unit_of_rows, other.unit_of_rows
        if np.array_equal(own, wanted) and np.array_equal(
            likelihood.frequencies, other.frequencies
        ):
            return cls(likelihood)
        codes = np.zeros(own.max() + 1, dtype=int)
        codes[own] = wanted
        return cls(likelihood, codes) if (codes[own] == wanted).all() else None

    def pointwise(self, theta: Array) -> Array:
        return self._totals(self.likelihood.pointwise(theta))

    def pointwise_at(self, thetas: Array) -> Array:
        return np.array([self._totals(each) for each in self.likelihood.pointwise_at(thetas)])

    def scores(self, theta: Array) -> Array:
        return np.transpose([self._totals(column) for column in self.likelihood.scores(theta).T])

    def take(self, positions: Array) -> Self:
        """For adjacent units."""
        if self.codes is None:
            return type(self)(self.likelihood.take(positions))
        own = np.flatnonzero(np.isin(self.codes, positions))
        return type(self)(self.likelihood.take(own), self.codes[own] - positions[0])

    def with_weights(self, weights: Array) -> Units:
        if self.codes is not None:
            weights = weights[..., self.codes] * self.likelihood.frequencies
        return self.likelihood.with_weights(weights)

    def _totals(self, values: Array) -> Array:
        if self.codes is None:
            return values
        return np.bincount(self.codes, values * self.likelihood.frequencies)
