"""A linear model's rows as equations, and the few equations that say the same."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from suite.kinds.independent.block import Block
from suite.kinds.mixed.part import Part
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array
from suite.numerics.stable import HALF_LOG_2PI

_DEPENDENT = 1e-24  # the share of a column's square in a cell that is only rounding
_EMPTY = 1e-15  # an eigenvalue, relative to the largest, that is only rounding


@dataclass(eq=False)
class Equations:
    """y = x'β + z'b + noise, as (B, rows), (columns, rows) and (effects, rows), each times the root
    of its weight. They stand for `counts` rows, whose log densities hold these `constants`. `runs`
    are the cells."""

    y: Array
    x: Array
    z: Array
    counts: Array
    constants: Array
    runs: Runs

    def of_members(self, members: Array) -> Self:
        if len(self.y) == 1:
            return self
        other = copy.copy(self)
        other.y, other.information = self.y[members], self.information
        other.constants = self.constants[members] if len(self.constants) > 1 else self.constants
        return other

    @cached_property
    def information(self) -> Array:
        """z z' by cell."""
        return self.pulls(self.z[:, None])

    def pulls(self, values: Array) -> Array:
        """z times (..., rows), summed by cell: (effects, ..., cells)."""
        return self.runs.sum(np.expand_dims(self.z, tuple(range(1, values.ndim))) * values)

    def fitted(self, effects: Array) -> Array:
        """z'b in each row, from (effects, ..., cells)."""
        return np.einsum("er,e...r->...r", self.z, self.runs.spread(effects))


class Layers(Equations):
    """The first equation of every cell, then the second and so on, and last some without effects.
    Sums by cell are then sums of whole arrays."""

    depth: int

    def _stacked(self, values: Array) -> Array:
        shape = *values.shape[:-1], self.depth, self.runs.count
        return values[..., : self.depth * self.runs.count].reshape(shape)

    def pulls(self, values: Array) -> Array:
        return np.einsum("edc,...dc->e...c", self._stacked(self.z), self._stacked(values))

    def fitted(self, effects: Array) -> Array:
        rows = np.zeros((*effects.shape[1:-1], self.z.shape[1]))
        np.einsum("edc,e...c->...dc", self._stacked(self.z), effects, out=self._stacked(rows))
        return rows


def normal_response(block: Block) -> tuple[Array, Array]:
    """The response on the scale on which it is normal, and the constants of its log density. Each
    is (B, rows), or (1, rows) if a batch shares it."""
    assert block.family.least_squares
    y = np.atleast_2d(block.family.least_squares(block.observed.y))
    constants = np.full((1, block.rows), -HALF_LOG_2PI)
    if block.family.log_of:
        constants = constants - y
    if block.observed.log_jacobian is not None:
        constants = constants + block.observed.log_jacobian
    return y, constants


def equations_of(part: Part) -> Equations:
    block = part.block
    (mean,), (y, constants) = block.parameters.of_family[0].predictors, normal_response(block)
    z = np.array([np.broadcast_to(z, part.rows) for z in part.columns]).reshape(-1, part.rows)
    y, x = y - block.matrices[mean.index][1], part.dense[mean.index]
    if block.weights is not None:
        roots, constants = np.sqrt(block.weights), constants * block.weights
        y, x, z = y * roots, x * roots, z * roots
    return Equations(y, x, z, block.frequencies, constants, part.cells.of_rows)


def compressed(rows: Equations) -> Equations:
    """Rotated within each cell so that z is zero in all but a few, and the rest rotated into one
    for each column. This keeps the likelihood if all rows have the same spread."""
    runs, firsts = rows.runs, _distinct(rows.z)
    distinct = sorted(set(firsts))
    depth, columns = len(distinct), len(rows.x)
    if not depth or 2 * depth * runs.count > len(rows.counts):
        return rows
    table = np.vstack([*(rows.z[at] for at in distinct), rows.x, rows.y])
    squares = runs.sum(table[:depth] ** 2)
    along = np.zeros((len(table), depth, runs.count))
    for at in range(depth):  # modified Gram-Schmidt, in every cell at once
        products = np.array([runs.sum(table[at] * column) for column in table[at:]])
        own = np.where(products[0] > _DEPENDENT * squares[at], products[0], np.inf)
        along[at:, at] = products / np.sqrt(own)
        for column, product in zip(table[at + 1 :], products[1:]):
            column -= runs.spread(product / own) * table[at]
    rest = _triangle(table[depth : depth + columns], table[depth + columns :])
    table = np.hstack([along.reshape(len(table), -1), np.pad(rest, ((depth, 0), (0, 0)))])
    z, x, y = np.split(table, [depth, depth + columns])
    counts = np.pad([rows.counts.sum()], (0, table.shape[1] - 1))
    constants = rows.constants.sum(1, keepdims=True)
    layers = Layers(y, x, z[np.searchsorted(distinct, firsts)], counts, constants, runs)
    layers.depth = depth
    return layers


def _distinct(columns: Array) -> list[int]:
    """For each column, the first that equals it, as two factors' intercepts do."""
    return [
        next(k for k in range(j + 1) if k == j or np.array_equal(columns[k], column))
        for j, column in enumerate(columns)
    ]


def _triangle(x: Array, y: Array) -> Array:
    """x and y in an orthonormal basis of x's span, and then the length of the rest of each y."""
    squares, axes = np.linalg.eigh(x @ x.T)
    kept = squares > _EMPTY * squares.max(initial=0.0)
    lengths, axes = np.sqrt(squares[kept]), axes[:, kept]
    along = y @ x.T @ axes / lengths
    rest = y - along / lengths @ axes.T @ x
    length = np.sqrt(np.einsum("br,br->b", rest, rest))[:, None]
    return np.block([[axes * lengths, np.zeros((len(x), 1))], [along, length]])
