"""Groups of rows: the strata that a formula names, and runs of adjacent entries."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design.factors import coded, label
from suite.numerics import Array


def strata_of(data: Dataset, names: Sequence[str]) -> Array:
    """Each row's stratum, counted from 0 in order of appearance."""
    codes = np.zeros(len(data), dtype=np.int64)
    for name in names:
        column = data[name]
        # Whole numbers need no rounding to a label, which is slow for many strata.
        is_whole = isinstance(column, np.ndarray) and (column == np.rint(column)).all()
        own = (pd.factorize(column) if is_whole else coded(column))[0].astype(
            int
        ) + 1  # a gap is coded -1
        codes = pd.factorize(codes * (int(own.max()) + 1) + own)[0]
    return codes


def stratum_name(data: Dataset, names: Sequence[str], row: int) -> str:
    """That of a row's stratum, such as "sex = f, centre = 2"."""
    return ", ".join(f"{name} = {label(data[name][row])}" for name in names)


class Segments:
    """`count` entries along the last axis, cut into runs that begin at `heads`."""

    def __init__(self, heads: Array, count: int) -> None:
        self.heads, self.count = heads, count
        self.lengths = np.diff(heads, append=count)

    @classmethod
    def of(cls, keys: Array) -> Segments:
        """The runs of equal keys."""
        return cls(np.flatnonzero(np.r_[True, keys[1:] != keys[:-1]]), len(keys))

    @classmethod
    def of_lengths(cls, lengths: Array) -> Segments:
        return cls(lengths.cumsum() - lengths, int(lengths.sum()))

    @property
    def places(self) -> Array:
        """Each entry's place in its run."""
        return np.arange(self.count) - self.repeated(self.heads)

    def __len__(self) -> int:
        return len(self.heads)

    def flipped(self) -> Segments:
        """The same runs of the entries in reverse."""
        return Segments((self.count - self.heads - self.lengths)[::-1], self.count)

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.heads, axis=-1)

    def means(self, values: Array) -> Array:
        return self.sums(values) / self.lengths

    def maxima(self, values: Array) -> Array:
        return np.maximum.reduceat(values, self.heads, axis=-1)

    def repeated(self, values: Array) -> Array:
        """A value for each entry, from one for each run."""
        return np.repeat(values, self.lengths, axis=-1)

    def log_shares(self, logs: Array) -> tuple[Array, Array]:
        """The log of each entry's share of its run, and of each run's total, with no overflow."""
        top = self.maxima(logs)
        shifted = logs - self.repeated(top)
        log_sums = np.log(self.sums(np.exp(shifted)))
        return shifted - self.repeated(log_sums), top + log_sums

    def cumulative(self, values: Array) -> Array:
        """Cumulative sums that begin again in each run.

        Each run first takes off the total of the one before, and then what rounding left of that,
        so that a small run keeps its digits after a large one.
        """
        if len(self) == 1:
            return values.cumsum(-1)
        sums = values.copy()
        sums[..., self.heads[1:]] -= self.sums(values)[..., :-1]
        sums.cumsum(-1, out=sums)
        sums -= self.repeated(sums[..., self.heads] - values[..., self.heads])
        return sums
