"""Gauss-Hermite nodes, placed where each unit's effects lie, and their posterior probabilities.

Nodes are (outer, inner). The inner ones are those of the first factor, and are summed in each
cell. The outer ones are those of a factor around it; without one there is a single outer node.
"""

import functools
import itertools
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from suite.kinds.mixed.elimination import Nested
from suite.kinds.mixed.gaussian import SHARPEST, Gaussian, times
from suite.kinds.mixed.modes import LOOSE, drifts, find_modes, in_every_predictor
from suite.kinds.mixed.part import Part
from suite.numerics import Array, Num, batches

AT_ONCE = 60_000  # rows times nodes that stay in cache


class Nodes(NamedTuple):
    """The values of u, (effects, outer, inner, B, cells), and weights: the `inner` ones (outer,
    inner, B, cells), and the `outer` ones (outer, B, units)."""

    at: Array
    inner: Array
    outer: Array


class Posterior(NamedTuple):
    """Nodes whose weights are their probabilities given the data, the inner ones given the outer
    too; and each unit's log-likelihood, (B, units)."""

    nodes: Nodes
    values: Array

    def take(self, units: Array, cells: Array) -> Self:
        if units.all():
            return self
        at, inner, outer = self.nodes
        nodes = Nodes(at[..., cells], inner[..., cells], outer[..., units])
        return type(self)(nodes, self.values[:, units])


class Placement(NamedTuple):
    """A part at some `coefficients`, with the `modes` of its effects and the normal approximation
    there. `drift` has the modes' derivatives in the coefficients, if those were asked for."""

    part: Part
    coefficients: Array
    modes: Array
    gaussian: Gaussian
    drift: Array

    @classmethod
    def of(cls, part: Part, coefficients: Array, order: int = 0) -> Self:
        mode = find_modes(part, coefficients, tolerance=LOOSE)
        drift = drifts(part, mode, in_every_predictor(part, mode)) if order else mode.step[:0]
        drift = np.where(mode.gaussian.sharpness[:, None] < SHARPEST, drift, np.nan)
        return cls(part, coefficients, mode.modes + mode.step, mode.gaussian, drift)

    def take(self, units: Array) -> Self:
        if units.all():
            return self
        kept = self.part.cells.in_units.spread(units)
        part = self.part.take(np.flatnonzero(self.part.cells.of_rows.spread(kept)))
        gaussian = Gaussian.of(part.cells, self.gaussian.root, self.gaussian.information[..., kept])
        modes, drift = self.modes[..., kept], self.drift[..., kept]
        return type(self)(part, self.coefficients, modes, gaussian, drift)

    def nodes(self, count: int) -> Nodes:
        """Of the rule with `count` nodes an axis, with the logs of their weights."""
        cells, precision = self.part.cells, self.gaussian.precision
        assert isinstance(precision, Nested)
        standard, inner, outer = _rule(count, tuple(cells.widths))
        at = self.modes[:, None] + precision.from_standard(standard)
        at = at.reshape(len(at), len(outer), len(inner), *at.shape[2:])
        width, logs = cells.widths[0], list(map(np.log, precision.pivots))
        inner = inner[:, None, None] - ((at[:width] ** 2).sum(0) + sum(logs[:width])) / 2
        around = at[width:, :, 0][..., cells.in_units.starts]
        outer = outer[:, None, None] - ((around**2).sum(0) + sum(logs[width:])) / 2
        return Nodes(at, inner, outer)

    def loglik(self, etas: list[Array], at: Array, order: int) -> Num:
        """The rows', at these u (effects, nodes, B, cells), with nodes × B as its first axis."""
        part, (effects, count, batch, cells) = self.part, at.shape
        if batch > 1 or part.is_batch:
            members = np.tile(np.arange(batch), count)
            part, etas = part.of_members(members), [eta[members] for eta in etas]
        shifts = part.shifts(times(self.gaussian.root, at).reshape(effects, -1, cells))
        return part.loglik(etas, shifts, order, in_all=True)

    def posterior(self, count: int) -> Posterior:
        part, batch, nodes = self.part, len(self.coefficients), self.nodes(count)
        etas = part.block.etas(self.coefficients)
        flat = nodes.at.reshape(len(nodes.at), -1, *nodes.at.shape[3:])
        logliks = np.empty(flat.shape[1:])
        for some in batches(len(logliks), batch * part.rows, AT_ONCE):
            loglik = self.loglik(etas, flat[:, some], 0)
            by_cell = part.by_cell(loglik, (some.stop - some.start) * batch)
            logliks[some] = by_cell.reshape(logliks[some].shape)
        # A node at which a curve leaves its family's range adds nothing.
        joint = np.fmax(nodes.inner + logliks.reshape(nodes.inner.shape), -np.inf)
        inner, of_cells = _normalized(joint, axis=1)
        outer, values = _normalized(nodes.outer + part.cells.in_units.sum(of_cells), axis=0)
        return Posterior(Nodes(nodes.at, inner, outer), values)


@functools.cache
def _rule(count: int, widths: tuple[int, ...]) -> tuple[Array, Array, Array]:
    """The standard nodes (effects, outer × inner), and the logs of the inner and outer weights
    over the normal kernel there."""
    points, weights = special.roots_hermitenorm(count)
    points, weights = points[weights > 0], weights[weights > 0]
    logs = np.log(weights / weights.sum()) + points**2 / 2
    inner, outer = (
        np.array(list(itertools.product(range(len(points)), repeat=width)), dtype=int).T
        for width in (widths[0], sum(widths[1:]))
    )
    every = np.vstack([np.tile(inner, outer.shape[1]), outer.repeat(inner.shape[1], axis=1)])
    return points[every], logs[inner].sum(0), logs[outer].sum(0)


def _normalized(logs: Array, axis: int) -> tuple[Array, Array]:
    """Probabilities along an axis, and the log of their total."""
    peak = logs.max(axis, keepdims=True)
    weights = np.exp(logs - np.where(np.isfinite(peak), peak, 0.0))
    total = weights.sum(axis, keepdims=True)
    return weights / np.maximum(total, 1.0), (peak + np.log(total)).squeeze(axis)
