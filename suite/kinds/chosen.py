"""The base of the kinds whose user's code always sees all the data."""

from typing import Self

import numpy as np

from suite.data import Dataset
from suite.likelihood import Units
from suite.likelihood.capabilities import repeated
from suite.numerics import Array


class ChosenUnits(Units):
    """A part of the data is a choice among the code's values: those of the units at `positions`."""

    positions: Array

    def rows_of(self, positions: Array) -> Dataset:
        """Of these among all the units."""
        return self.rows.data.take(positions)

    @property
    def unit_of_rows(self) -> Array:
        return np.arange(len(self.positions))

    @property
    def frequencies(self) -> Array:
        return np.ones(len(self.positions)) if self.weights is None else self.weights

    @property
    def is_batch(self) -> bool:
        return self.frequencies.ndim > 1

    @property
    def members(self) -> int:
        return len(self.frequencies)

    def member(self, at: int) -> Self:
        return self.with_weights(self.frequencies[at])

    def take(self, positions: Array) -> Self:
        weights = None if self.weights is None else self.weights[..., positions]
        own = self.positions[positions]
        return self._varied(positions=own, data=self.rows_of(own), weights=weights)

    def with_weights(self, weights: Array | None) -> Self:
        return self._varied(weights=weights)

    def expanded(self) -> Self:
        if self.weights is None:
            return self
        return self.take(repeated(self.weights)).with_weights(None)
