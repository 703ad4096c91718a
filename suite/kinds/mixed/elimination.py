"""The precision matrix of all the effects, factorized by eliminating the factors in turn.

The matrix is the sum of a small one from each cell, (effects, effects, B, cells). Nested factors
keep it block diagonal, and only the crossed ones after the first become dense.

Where the matrix is not positive definite, its negative pivots are mirrored, so that a Newton step
still climbs. Its `log_determinant` is then NaN.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg

from suite.kinds.mixed.cells import Cells, Runs
from suite.numerics import MEMORY_CELLS, Array, batches

_LEAST_PIVOT = 1e-2  # of a mirrored one; the effects' own distribution contributes 1
_DENSE_FROM = 0.04  # the share of filled entries from which BLAS outruns a sparse product


class Elimination(ABC):
    log_determinant: Array  # (B, units)

    @abstractmethod
    def solve(self, parts: Array) -> Array:
        """The solution in each cell, for a right side that is the sum of the cells' `parts`:
        (effects, ..., B, cells)."""

    @abstractmethod
    def covariance(self) -> Array:
        """The entries of the inverse among each cell's effects."""


def eliminate(cells: Cells, precision: Array) -> Elimination:
    return Nested(precision, cells.merges) if cells.is_nested else Crossed(precision, cells)


class Nested(Elimination):
    """LDL', one effect at a time in all groups at once. See `Cells.merges`."""

    def __init__(self, front: Array, merges: Mapping[int, Runs]) -> None:
        self.merges, self.shape = merges, front.shape
        self.pivots: list[Array] = []
        self.multipliers: list[Array] = []
        total = np.zeros(front.shape[2:])
        for effect in range(len(front)):
            if merge := merges.get(effect):
                front, total = merge.sum(front), merge.sum(total)
            pivot = front[0, 0]
            total = total + np.log(pivot)
            if not pivot.min() > 0:
                pivot = np.where(pivot > 0, pivot, np.maximum(-pivot, _LEAST_PIVOT))
            multipliers = front[1:, 0] / pivot
            front = front[1:, 1:] - multipliers[:, None] * front[0, 1:]
            self.pivots.append(pivot)
            self.multipliers.append(multipliers)
        self.log_determinant = total

    def solve(self, parts: Array) -> Array:
        scaled, extra = [], tuple(range(1, parts.ndim - 2))
        for effect, (pivot, multipliers) in enumerate(zip(self.pivots, self.multipliers)):
            if merge := self.merges.get(effect):
                parts = merge.sum(parts)
            scaled.append(parts[0] / pivot)
            parts = parts[1:] - np.expand_dims(multipliers, extra) * parts[0]
        return self._substitute(scaled) if scaled else parts

    def from_standard(self, standard: Array) -> Array:
        """Standard normal values (effects, nodes) as deviations that have the inverse as their
        covariance: (effects, nodes, B, cells)."""
        pairs = zip(standard, self.pivots)
        return self._substitute([x[:, None, None] / np.sqrt(pivot) for x, pivot in pairs])

    def _substitute(self, scaled: list[Array]) -> Array:
        found = np.zeros((0, *scaled[-1].shape))
        for effect in reversed(range(len(scaled))):
            own = scaled[effect] - np.einsum("jbc,j...bc->...bc", self.multipliers[effect], found)
            found = np.concatenate([own[None], found])
            if merge := self.merges.get(effect):
                found = merge.spread(found)
        return found

    def covariance(self) -> Array:
        """By Takahashi's recursion."""
        found = np.zeros((0, 0, *self.log_determinant.shape))
        for effect in reversed(range(len(self.pivots))):
            multipliers = self.multipliers[effect]
            across = -np.einsum("jkbc,kbc->jbc", found, multipliers)
            grown = np.empty((len(found) + 1, len(found) + 1, *found.shape[2:]))
            grown[0, 0] = 1 / self.pivots[effect] - (multipliers * across).sum(0)
            grown[0, 1:], grown[1:, 0], grown[1:, 1:] = across, across, found
            found = self.merges[effect].spread(grown) if effect in self.merges else grown
        return found


class _Member(NamedTuple):
    """`gains` is the first factor's inverse times its block against the others, and `root` the
    Cholesky factor of the Schur complement."""

    gains: Any
    root: Array


class Crossed(Elimination):
    """The first factor is eliminated group by group, which leaves one dense matrix a member."""

    def __init__(self, precision: Array, cells: Cells) -> None:
        self.width = width = cells.widths[0]
        self.groups = Runs.of(cells.groups[:1])
        others = cells.groups[cells.factor_of_effects[width:]]
        counts = others.max(1) + 1
        self.places, self.size = others + (np.cumsum(counts) - counts)[:, None], int(counts.sum())
        self.first = Nested(self.groups.sum(precision[:width, :width]), {})
        self.inverse = self.groups.spread(self.first.covariance())
        across = precision[:width, width:]
        self.gains = np.einsum("ijbc,jkbc->ikbc", self.inverse, across)
        pairs = (self.places[:, None] * self.size + self.places).ravel()
        self.members, self.log_determinant = [], self.first.log_determinant.sum(1, keepdims=True)
        for b in range(precision.shape[2]):
            gains = self._matrix(self.gains[:, :, b])
            product = self._matrix(across[:, :, b]).T @ gains
            schur = np.bincount(pairs, precision[width:, width:, b].ravel(), self.size**2)
            schur = schur.reshape(self.size, self.size)
            schur -= product if isinstance(product, np.ndarray) else product.toarray()
            root, log_determinant = _cholesky(schur)
            self.members.append(_Member(gains, root))
            self.log_determinant[b] += log_determinant

    def _matrix(self, entries: Array) -> Any:
        """From (first's effects, others' effects, cells): a row for each effect of each group of
        the first factor, and a column for each of the others'."""
        from scipy import sparse

        lengths = np.tile(self.groups.lengths, self.width) * len(self.places)
        columns = np.tile(self.places.T.ravel(), self.width)
        parts = entries.transpose(0, 2, 1).ravel(), columns, np.r_[0, lengths.cumsum()]
        matrix = sparse.csr_array(parts, shape=(len(lengths), self.size))
        return matrix.toarray() if len(columns) > _DENSE_FROM * np.prod(matrix.shape) else matrix

    def solve(self, parts: Array) -> Array:
        width, places = self.width, self.places.ravel()
        stacked = parts.reshape(len(parts), -1, *parts.shape[-2:])
        firsts = self.groups.sum(stacked[:width])
        solved, found = self.first.solve(firsts), np.empty(stacked.shape)
        for b, (gains, root) in enumerate(self.members):
            sides = stacked[width:, :, b].swapaxes(0, 1)
            others = np.array([np.bincount(places, side.ravel(), self.size) for side in sides]).T
            others -= gains.T @ firsts[:, :, b].swapaxes(1, 2).reshape(-1, len(sides))
            others = linalg.cho_solve((root, False), others, check_finite=False)
            solved[:, :, b] -= (gains @ others).reshape(width, -1, len(sides)).swapaxes(1, 2)
            found[width:, :, b] = others.T.take(self.places, axis=1).swapaxes(0, 1)
        found[:width] = self.groups.spread(solved)
        return found.reshape(parts.shape)

    def covariance(self) -> Array:
        width, places, total = self.width, self.places, self.width + len(self.places)
        found = np.empty((total, total, *self.gains.shape[2:]))
        for b, (gains, root) in enumerate(self.members):
            upper = linalg.lapack.dpotri(root)[0]
            inverse = np.add(upper, upper.T, order="C")
            np.fill_diagonal(inverse, upper.diagonal())
            found[width:, width:, b] = inverse[places[:, None], places]
            found[:width, width:, b] = -self._in_cells(gains, inverse)
        across = found[:width, width:]
        found[width:, :width] = across.swapaxes(0, 1)
        lost = self.groups.sum(np.einsum("ikbc,jkbc->ijbc", across, self.gains))
        found[:width, :width] = self.inverse - self.groups.spread(lost)
        return found

    def _in_cells(self, gains: Any, inverse: Array) -> Array:
        """The entries of their product that lie in a cell, a few groups at a time."""
        groups, found = self.groups, np.empty((self.width, *self.places.shape))
        for part in batches(groups.count, self.size, MEMORY_CELLS // 20):
            own = np.repeat(np.arange(part.stop - part.start), groups.lengths[part])
            cells = slice(groups.starts[part.start], groups.starts[part.start] + len(own))
            for effect in range(self.width):
                rows = slice(effect * groups.count + part.start, effect * groups.count + part.stop)
                found[effect, :, cells] = (gains[rows] @ inverse)[own, self.places[:, cells]]
        return found


def _cholesky(matrix: Array) -> tuple[Array, float]:
    """The upper factor and the log determinant; if there is none, NaN and the factor of the
    matrix with its eigenvalues mirrored."""
    root, failed = linalg.lapack.dpotrf(matrix.T)
    if not failed:
        return root, 2 * np.log(root.diagonal()).sum()
    if np.isfinite(matrix).all():
        values, axes = np.linalg.eigh(matrix)
        root = linalg.lapack.dpotrf(axes * np.abs(values).clip(_LEAST_PIVOT) @ axes.T)[0]
    return root, np.nan
