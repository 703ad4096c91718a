"""Whole units of the rows, and their log-likelihood given the effects."""

import copy
from functools import cached_property

import numpy as np

from suite.kinds.independent.block import Block, filled, summed
from suite.kinds.independent.parameters import Values
from suite.kinds.mixed.cells import Cells
from suite.kinds.mixed.effects import Effects
from suite.numerics import Array, Jet, Num, Point

Shifts = dict[int, Array]  # what the effects add to each channel, by its key


class Part:
    """`codes` and the effects' `columns` are those of the rows of `block`, which are `in_order`.

    `warm` holds the modes of an earlier evaluation, if it is safe to begin from them.
    `was_exhausted` says that quadrature has, at some point, run out of rules.
    """

    warm: Array | None = None
    was_exhausted = False

    def __init__(
        self, block: Block, effects: Effects, codes: Array, columns: list[Num], is_batch: bool
    ) -> None:
        self.block, self.effects, self.codes, self.columns = block, effects, codes, columns
        self.cells = Cells(codes, effects.widths, effects.is_nested)
        self.rows, self.is_batch = block.rows, is_batch

    def take(self, rows: slice | Array) -> Part:
        columns = [z[rows] if np.ndim(z) else z for z in self.columns]
        return Part(
            self.block.part(rows), self.effects, self.codes[:, rows], columns, self.is_batch
        )

    def of_members(self, members: Array) -> Part:
        """With these data sets of a batch."""
        if not self.is_batch:
            return self
        other = copy.copy(self)
        other.block = self.block.of_members(members)
        return other

    @cached_property
    def dense(self) -> list[Array]:
        """Each linear predictor's matrix, as (columns, rows)."""
        matrices = (matrix for matrix, _ in self.block.matrices)
        return [m.dense if m.sparse is None else m.to_array().T for m in matrices]

    def shifts(self, effects: Array) -> Shifts:
        """From the effects by cell."""
        return shifts_of(self.effects, self.columns, self.cells.of_rows.spread(effects))

    def loglik(self, etas: list[Array], shifts: Shifts, order: int, in_all: bool = False) -> Num:
        """Each row's weighted log-likelihood, with its derivatives in the shifts and, if `in_all`,
        in every linear predictor."""
        inputs = [Jet.input(eta, at, order * in_all) for at, eta in enumerate(etas)]
        for key, _, predictors, _ in self.effects.channels:
            for at in predictors:
                if at == key:
                    inputs[at] = Jet.input(etas[at] + shifts[key], key, order)
                else:
                    inputs[at] = inputs[at] + Jet.input(shifts[key], key, order)
        block = self.block
        loglik = block.pointwise(Values(block.parameters, inputs, block.data.columns))
        return loglik if block.weights is None else loglik * block.weights

    def by_cell(self, values: Num, batch: int) -> Array:
        return self.cells.of_rows.sum(filled(values, (*np.shape(values)[:-2], batch, self.rows)))

    def pulls(self, slopes: dict[int, Num], batch: int) -> Array:
        """Slopes in the effects, by cell, from the rows' slopes in the shifts."""
        pairs = zip(self.effects.keys, self.columns)
        return np.array([self.by_cell(_times(slopes.get(key, 0.0), z), batch) for key, z in pairs])

    def fixed_pulls(self, loglik: Jet, batch: int) -> Array:
        """How those change with each fixed coefficient: (effects, columns, B, cells)."""
        pulls = np.zeros((self.effects.count, self.effects.first, batch, self.cells.count))
        for at, (_, places) in enumerate(self.block.columns):
            columns = self.dense[at][:, None]
            slopes = {key: curvature(loglik, key, at) * columns for key in set(self.effects.keys)}
            pulls[:, places] += self.pulls(slopes, batch)
        return pulls

    def summed(self, terms: Jet, batch: int, order: int) -> Point:
        """The derivatives of the rows' total in the fixed coefficients; zeros for the others."""
        columns = self.block.columns
        first = {at: slope for at, slope in terms.first.items() if at < len(columns)}
        second = {pair: x for pair, x in (terms.second or {}).items() if max(pair) < len(columns)}
        return summed(
            Jet(0.0, first, second), columns, (batch, self.rows), self.effects.size, order
        )

    def information(self, loglik: Jet, batch: int) -> Array:
        """Minus the curvatures in the effects, by cell."""
        keys, z = self.effects.keys, self.columns
        found = np.empty((len(keys), len(keys), batch, self.cells.count))
        for j, k in zip(*np.tril_indices(len(keys))):
            by_row = _times(_times(curvature(loglik, keys[j], keys[k]), z[j]), z[k])
            found[j, k] = found[k, j] = -self.by_cell(by_row, batch)
        return found


def shifts_of(effects: Effects, columns: list[Num], by_row: Array) -> Shifts:
    """From each row's effects, (effects, ..., rows)."""
    shifts = {}
    for channel in effects.channels:
        first, *rest = (_times(by_row[effect], columns[effect]) for effect in channel.effects)
        shifts[channel.key] = sum(rest, first)
    return shifts


def covariance_of_shifts(effects: Effects, columns: list[Num], by_row: Array) -> dict[int, Shifts]:
    """Between each two channels, from each row's covariance of the effects."""
    halves = shifts_of(effects, columns, by_row)
    return {key: shifts_of(effects, columns, half) for key, half in halves.items()}


def curvature(loglik: Jet, a: int, b: int) -> Num:
    return (loglik.second or {}).get((min(a, b), max(a, b)), 0.0)


def _times(values: Num, column: Num) -> Num:
    return values * column if np.ndim(column) else values
