"""Sums over groups that lie side by side, and the reverse."""

from typing import Self

import numpy as np

from suite.numerics import Array


class Runs:
    """Adjacent stretches of the last axis, of these `lengths`."""

    def __init__(self, lengths: Array) -> None:
        self.lengths, self.count = lengths, len(lengths)
        self.starts = np.cumsum(lengths) - lengths
        self.is_trivial = bool((lengths == 1).all())

    @classmethod
    def of(cls, keys: Array) -> Self:
        """The stretches over which every row of `keys` stays the same."""
        changes = np.flatnonzero((keys[:, 1:] != keys[:, :-1]).any(0)) + 1
        return cls(np.diff(np.r_[0, changes, keys.shape[1]]))

    def sum(self, values: Array) -> Array:
        return values if self.is_trivial else np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Array) -> Array:
        return values if self.is_trivial else np.repeat(values, self.lengths, axis=-1)
