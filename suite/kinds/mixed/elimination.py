"""The precision matrix of all the effects, factorized by eliminating the factors in turn.

The matrix is the sum of a small one from each cell, (effects, effects, B, cells). Nested factors
keep it block diagonal, and only the crossed ones after the first become dense.

Where the matrix is not positive definite, its negative pivots are mirrored, so that a Newton step
still climbs. Its `log_determinant` is then NaN.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from scipy import linalg

from suite.kinds.mixed.cells import Cells
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array

_LEAST_PIVOT = 1e-2  # of a mirrored one; the effects' own distribution contributes 1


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


class Crossed(Elimination):
    """The first factor is eliminated group by group, which leaves one dense matrix a member.

    `gains` is the inverse of the first factor's block times its block against the others.
    """

    def __init__(self, precision: Array, cells: Cells) -> None:
        self.width, self.crossing = width, crossing = cells.widths[0], cells.crossing
        self.first = Nested(crossing.groups.sum(precision[:width, :width]), {})
        self.inverse = crossing.groups.spread(self.first.covariance())
        across, own = precision[:width, width:], precision[width:, width:]
        self.gains = np.einsum("ijbc,jkbc->ikbc", self.inverse, across)
        members = zip(*(np.moveaxis(x, 2, 0) for x in (own, across, self.gains)))
        self.roots, logs = zip(*(_cholesky(crossing.schur(*member)) for member in members))
        self.log_determinant = (self.first.log_determinant.sum(1) + logs)[:, None]

    def solve(self, parts: Array) -> Array:
        width, crossing, groups = self.width, self.crossing, self.crossing.groups
        stacked = parts.reshape(len(parts), -1, *parts.shape[-2:])
        firsts = groups.sum(stacked[:width])
        sides = stacked[width:] - np.einsum("ikbc,imbc->kmbc", self.gains, groups.spread(firsts))
        found = np.empty(stacked.shape)
        for b, root in enumerate(self.roots):
            totals = np.transpose([crossing.totals(side) for side in sides[:, :, b].swapaxes(0, 1)])
            solved = linalg.lapack.dpotrs(root, totals, lower=True)[0]
            found[width:, :, b] = solved.T.take(crossing.places, axis=1).swapaxes(0, 1)
        lost = groups.sum(np.einsum("ikbc,kmbc->imbc", self.gains, found[width:]))
        found[:width] = groups.spread(self.first.solve(firsts) - lost)
        return found.reshape(parts.shape)

    def covariance(self) -> Array:
        width, crossing, places = self.width, self.crossing, self.crossing.places
        found = np.empty((width + len(places), width + len(places), *self.gains.shape[2:]))
        for b, root in enumerate(self.roots):
            upper = linalg.lapack.dpotri(root, lower=True)[0].T
            found[width:, width:, b] = upper.take(crossing.among_cells())
            found[:width, width:, b] = -crossing.through(self.gains[:, :, b], upper)
        across = found[:width, width:]
        found[width:, :width] = across.swapaxes(0, 1)
        lost = crossing.groups.sum(np.einsum("ikbc,jkbc->ijbc", across, self.gains))
        found[:width, :width] = self.inverse - crossing.groups.spread(lost)
        return found


def _cholesky(upper: Array) -> tuple[Array, float]:
    """The lower factor and the log determinant; if there is none, NaN and the factor of the
    matrix with its eigenvalues mirrored."""
    root, failed = linalg.lapack.dpotrf(upper.T, lower=True)
    if not failed:
        return root, 2 * np.log(root.diagonal()).sum()
    if np.isfinite(upper).all():
        values, axes = np.linalg.eigh(upper, "U")
        root = linalg.lapack.dpotrf(axes * np.abs(values).clip(_LEAST_PIVOT) @ axes.T, lower=True)[
            0
        ]
    return root, np.nan
