"""The part of a design that varies among the rows that are compared with each other."""

import dataclasses

import numpy as np

from suite.data import Dataset
from suite.design import Design
from suite.errors import InputError
from suite.kinds.partial.strata import Segments
from suite.numerics import Array
from suite.spec.formula import Formula

MOST_CELLS = 250_000_000  # rows times columns, which are held dense
_CONSTANT = 1e-8  # a share of a column's spread, left within the blocks, that is only rounding
_NO_PART = 1e-6  # a smaller loading on an aliased direction is only rounding


class Contrasts:
    """Whitened columns with no intercept. Only the rows at `order` count, and they are compared
    only within their `blocks`, so a column that is constant within those is aliased.

    `kept` indexes the design's columns that have a coefficient, and `to_coefficients` takes
    theta to those.
    """

    def __init__(
        self, formula: Formula, data: Dataset, weights: Array | None, order: Array, blocks: Segments
    ) -> None:
        used = None if len(order) == len(data) else np.bincount(order, minlength=len(data)) > 0
        # The baseline stands for an intercept, so a factor always leaves out its reference level.
        self.design = Design(dataclasses.replace(formula, intercept=True), data, weights, used)
        width = self.design.rank - 1
        if width * len(data) > MOST_CELLS:
            raise InputError(
                f"its design has {width:,} columns of {len(data):,} rows, past the limit of "
                f"{MOST_CELLS:,} cells. Move a factor of many levels to strata()."
            )
        self._basis: Array | None = None
        self._idle = np.zeros((width, 0))
        self.kept, self.to_coefficients = self.design.kept[1:], self.design.to_coefficients[1:, 1:]
        self.involved = set(self.design.involved)
        if len(blocks) > 1 and width:
            white = self._white(data).take(order, axis=1)
            white -= blocks.repeated(blocks.means(white))
            self._whiten_within(white, np.ones(len(order)) if weights is None else weights[order])

    def _whiten_within(self, centred: Array, weights: Array) -> None:
        triangle = np.linalg.qr((centred * np.sqrt(weights / weights.sum())).T, mode="r")
        _, spreads, axes = np.linalg.svd(triangle)
        rank = int((spreads > _CONSTANT).sum())
        basis, self._idle = axes[:rank].T / spreads[:rank], axes[rank:].T
        unit = self.to_coefficients / np.linalg.norm(self.to_coefficients, axis=1, keepdims=True)
        loadings = unit @ self._idle
        aliased = _last_independent(loadings)
        # Moving along the idle directions changes no fit, and gives the aliased columns 0.
        self._basis = basis - self._idle @ np.linalg.solve(loadings[aliased], unit[aliased] @ basis)
        involved = self.kept[np.linalg.norm(loadings, axis=1) > _NO_PART]
        self.involved |= {self.design.names[j] for j in involved}
        self.kept = self.kept[~aliased]
        self.to_coefficients = self.to_coefficients[~aliased] @ self._basis

    def _white(self, data: Dataset) -> Array:
        matrix = self.design.on(data)
        return matrix.dense[1:] if matrix.sparse is None else matrix.to_array().T[1:]

    def columns(self, data: Dataset) -> Array:
        """For any rows, up to a constant in each column: (size, rows)."""
        return self._white(data) if self._basis is None else self._basis.T @ self._white(data)

    def offset(self, data: Dataset) -> Array:
        return np.broadcast_to(self.design.encoding.offset(data), len(data))

    def is_estimable(self, data: Dataset) -> Array:
        """The rows whose aliased columns follow from the others as in the fitted rows."""
        return self.design.is_estimable(data) if self.design.aliased else np.ones(len(data), bool)

    def is_constant_within(self, data: Dataset, blocks: Segments) -> Array:
        """For each block of these rows, whether all that the fitted blocks alias is constant."""
        idle = self._idle.T @ self._white(data)
        departures = np.abs(idle - blocks.repeated(blocks.means(idle))).sum(0)
        return blocks.means(departures) < _NO_PART


def _last_independent(rows: Array) -> Array:
    """A mask of the rows that later ones do not span."""
    rows, chosen = rows.copy(), np.zeros(len(rows), dtype=bool)
    for at in reversed(range(len(rows))):
        if (norm := np.linalg.norm(rows[at])) > _NO_PART and chosen.sum() < rows.shape[1]:
            rows -= np.outer(rows @ rows[at], rows[at]) / norm**2
            chosen[at] = True
    return chosen
