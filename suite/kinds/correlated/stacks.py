"""Groups of equal length side by side, so that small matrices are multiplied in batches."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.kinds.mixed.runs import Runs
from suite.numerics import Array


class Stack(NamedTuple):
    """The numbers of some `groups`, and their `rows` as (groups, length)."""

    groups: Array
    rows: Array

    def of(self, columns: Array) -> Array:
        """From (columns, B, rows) to a matrix for each group: (B, groups, length, columns)."""
        return np.moveaxis(columns[..., self.rows], 0, -1)

    def put(self, columns: Array, matrices: Array) -> None:
        """The reverse."""
        columns[..., self.rows] = np.moveaxis(matrices, -1, 0)


def stacks_of(runs: Runs) -> list[Stack]:
    by_length = pd.Series(runs.lengths).groupby(runs.lengths).indices
    return [Stack(own, runs.starts[own, None] + np.arange(n)) for n, own in by_length.items()]
