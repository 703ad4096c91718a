"""Where the groups of the first factor meet the effects of the others."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from suite.kinds.mixed.runs import Runs
from suite.numerics import Array, row_blocks

_DENSE_FROM = 0.07  # the share of filled entries from which BLAS outruns a sum over pairs
_AT_ONCE, _MOST_KEPT = 100_000, 20_000_000  # pairs


class _Pairs(NamedTuple):
    """The entries `left`, each with a run of those from it to the end of its row, `right`. Their
    columns meet at the `flat` positions of a square matrix."""

    left: Array
    runs: Runs
    right: Array
    flat: Array


class Crossing:
    """A sparse matrix with a row for each group of the first factor, and `size` columns for the
    other factors' effects. Its entries come as (first's effects, others' effects, cells), and
    `places` (others' effects, cells) are their columns.

    Of a symmetric matrix on those columns only the upper triangle is read or written.
    """

    def __init__(self, first: Array, others: Array) -> None:
        self.groups, counts = Runs.of(first[None]), others.max(1) + 1
        self.places, self.size = others + (np.cumsum(counts) - counts)[:, None], int(counts.sum())
        rows = self.groups.spread(np.arange(self.groups.count))
        self._filled, self._entries = np.unique(rows * self.size + self.places, return_inverse=True)
        self._is_dense = len(self._filled) > _DENSE_FROM * self.groups.count * self.size
        self._kept: list[_Pairs] = []

    def totals(self, values: Array) -> Array:
        """From (others' effects, cells), the sum in each column."""
        return np.bincount(self.places.ravel(), values.ravel(), self.size)

    def schur(self, own: Array, left: Array, right: Array) -> Array:
        """The sum of the cells' `own` matrices, less left' right."""
        left, right = self._merged(left), self._merged(right)
        flat = np.bincount(self.among_cells().ravel(), (own * self._halves).ravel(), self.size**2)
        if self._is_dense:
            return flat.reshape(self.size, -1) - self._dense(left).T @ self._dense(right)
        for pairs in self._pairs():
            for a, b in zip(left, right):
                np.subtract.at(
                    flat, pairs.flat, pairs.runs.spread(a[pairs.left]) * b.take(pairs.right)
                )
        return flat.reshape(self.size, -1)

    def through(self, entries: Array, upper: Array) -> Array:
        """The product with a symmetric matrix, where there are entries."""
        merged = self._merged(entries)
        found = -merged * upper.diagonal()[self._filled % self.size]  # both triangles count it
        if self._is_dense:
            product = self._dense(merged) @ (upper + upper.T)
            found += product.reshape(len(merged), -1).take(self._filled, axis=1)
        for pairs in () if self._is_dense else self._pairs():
            among = upper.take(pairs.flat)
            for values, total in zip(merged, found):
                total[pairs.left] += pairs.runs.sum(among * values.take(pairs.right))
                np.add.at(total, pairs.right, among * pairs.runs.spread(values[pairs.left]))
        return found.take(self._entries, axis=1).reshape(entries.shape)

    def among_cells(self) -> Array:
        """The flat positions in an upper triangle of each two effects of a cell."""
        a, b = self.places[:, None], self.places
        return np.minimum(a, b) * self.size + np.maximum(a, b)

    @property
    def _halves(self) -> Array:
        """Two effects of a cell meet twice at one position of an upper triangle."""
        return (1 + np.eye(len(self.places)))[..., None] / 2

    def _merged(self, entries: Array) -> Array:
        """Cells may share an entry, if there are three factors."""
        return np.array([np.bincount(self._entries.ravel(), values.ravel()) for values in entries])

    def _dense(self, merged: Array) -> Array:
        matrix = np.zeros((len(merged), self.groups.count * self.size))
        matrix[:, self._filled] = merged
        return matrix.reshape(-1, self.size)

    def _pairs(self) -> Iterator[_Pairs]:
        """In order of the left one's column, so that a square matrix is passed through once."""
        if self._kept:
            yield from self._kept
            return
        rows, columns = np.divmod(self._filled, self.size)
        lengths = np.bincount(rows).cumsum()[rows] - np.arange(len(rows))
        order, total, kept = np.argsort(columns.astype(np.int16), kind="stable"), lengths.sum(), []
        for part in row_blocks(len(order), _AT_ONCE * len(order) // total):
            left, runs = order[part], Runs(lengths[order[part]])
            right = np.arange(runs.lengths.sum()) + runs.spread(left - runs.starts)
            pairs = _Pairs(
                left, runs, right, runs.spread(columns[left] * self.size) + columns[right]
            )
            kept += [pairs] if total < _MOST_KEPT else []
            yield pairs
        self._kept = kept
