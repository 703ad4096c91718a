"""Adaptive Gauss-Hermite quadrature, refined unit by unit until two rules agree.

With its nodes held, the likelihood is a finite mixture. So the gradient is the posterior mean of
the score, and the Hessian is that of the curvature plus the score's variance (Louis 1982).

Nodes are (outer, inner). The inner ones are those of the first factor, and are summed in each
cell. The outer ones are those of a factor around it; without one there is a single outer node.
"""

import functools
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import special

from suite.design import Matrix, Ones
from suite.kinds.independent.block import Columns, summed
from suite.kinds.mixed.elimination import Nested
from suite.kinds.mixed.gaussian import Gaussian, times
from suite.kinds.mixed.modes import LOOSE, find_modes
from suite.kinds.mixed.part import Part, curvature
from suite.numerics import Array, Jet, Num, Point, batches

ACCURACY = 1e-5  # of the log-likelihood, which a fit must reach
AIM = ACCURACY / 5  # for the difference between two rules, of which the finer is used
_RULES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640, 896)  # nodes an axis
_MOST_NODES = 70_000
_WORTH_SPLITTING = 0.3  # the share of the rows that have settled
_NEGLIGIBLE = 1e-14  # a posterior weight
_AT_ONCE = 40_000  # rows times nodes that stay in cache


class Placement(NamedTuple):
    """A part, with the `modes` of its effects and the normal approximation there."""

    part: Part
    modes: Array
    gaussian: Gaussian

    def take(self, units: Array) -> "Placement":
        if units.all():
            return self
        kept = self.part.cells.in_units.spread(units)
        part = self.part.take(np.flatnonzero(self.part.cells.of_rows.spread(kept)))
        gaussian = Gaussian.of(part.cells, self.gaussian.root, self.gaussian.information[..., kept])
        return Placement(part, self.modes[..., kept], gaussian)

    def nodes(self, count: int) -> "Nodes":
        """Of the rule with `count` nodes an axis."""
        cells, precision = self.part.cells, self.gaussian.precision
        assert isinstance(precision, Nested)
        standard, inner, outer = _rule(count, tuple(cells.widths))
        at = self.modes[:, None] + precision.from_standard(standard)
        at = at.reshape(len(at), len(outer), len(inner), *at.shape[2:])
        width, pivots = cells.widths[0], precision.pivots
        inner = (
            inner[:, None, None] - ((at[:width] ** 2).sum(0) + np.log(pivots[:width]).sum(0)) / 2
        )
        around = at[width:, :, 0][..., cells.in_units.starts]
        outer = outer[:, None, None] - ((around**2).sum(0) + sum(map(np.log, pivots[width:]))) / 2
        return Nodes(at, inner, outer)


class Nodes(NamedTuple):
    """The values of u, (effects, outer, inner, B, cells), and log weights: the `inner` ones
    (outer, inner, B, cells), and the `outer` ones (outer, B, units)."""

    at: Array
    inner: Array
    outer: Array


class _Posterior(NamedTuple):
    """The nodes of a rule with their probabilities given the data, the inner ones given the outer
    too; and each unit's log-likelihood."""

    nodes: Nodes
    values: Array

    def take(self, units: Array, cells: Array) -> "_Posterior":
        if units.all():
            return self
        at, inner, outer = self.nodes
        nodes = Nodes(at[..., cells], inner[..., cells], outer[..., units])
        return _Posterior(nodes, self.values[:, units])


class _Settled(NamedTuple):
    """Some `units` of the part, with their `values` by the finer rule, its `nodes` an
    axis, and the `coarser` rule."""

    units: Array
    part: Part
    values: Array
    nodes: int
    coarser: _Posterior


class Quadrature(NamedTuple):
    """On one part, each of whose units may be off by `tolerance`."""

    part: Part
    tolerance: float

    def by_unit(self, coefficients: Array) -> Array:
        values = np.empty((len(coefficients), self.part.cells.in_units.count))
        for settled in self._refined(coefficients):
            values[:, settled.units] = settled.values
        return values

    def evaluate(self, coefficients: Array, order: int) -> Point:
        total = _zeros(coefficients, order)
        for settled in self._refined(coefficients):
            total.value[:] += settled.values.sum(1)
            if order:
                _add_derivatives(total, settled.part, coefficients, settled.coarser.nodes, order)
        return total

    def refinement(self, coefficients: Array) -> tuple[int, float]:
        """At one point: the most nodes an axis that a unit took, and a bound on the error."""
        groups = list(self._refined(coefficients[None]))
        error = sum(np.abs(each.values - each.coarser.values).sum() for each in groups)
        return groups[-1].nodes, float(error)

    def _refined(self, coefficients: Array) -> Iterator[_Settled]:
        placement = placed(self.part, coefficients)
        units = np.arange(self.part.cells.in_units.count)
        first, *counts = _rules(self.part)
        coarser = _posterior(placement, coefficients, first)
        for count in counts:
            cells = placement.part.cells
            finer = _posterior(placement, coefficients, count)
            is_open = (np.abs(finer.values - coarser.values) > self.tolerance).any(0)
            done = ~is_open | (count == counts[-1])
            self.part.was_exhausted |= bool((done & is_open).any())
            if cells.unit_lengths[done].sum() >= _WORTH_SPLITTING * placement.part.rows:
                in_cells = cells.in_units.spread(done)
                part, values = placement.take(done).part, finer.values[:, done]
                yield _Settled(units[done], part, values, count, coarser.take(done, in_cells))
                if done.all():
                    return
                units, placement = units[~done], placement.take(~done)
                finer = finer.take(~done, ~in_cells)
            coarser = finer


def coarse(part: Part, coefficients: Array, order: int) -> Point:
    posterior = _posterior(placed(part, coefficients), coefficients, _rules(part)[1])
    total = _zeros(coefficients, order)._replace(value=posterior.values.sum(1))
    _add_derivatives(total, part, coefficients, posterior.nodes, order)
    return total


def _rules(part: Part) -> list[int]:
    """On one axis nodes are so cheap that the first rule is not worth a try."""
    axes = part.effects.count
    return [count for count in _RULES[axes == 1 :] if count**axes <= _MOST_NODES]


def _zeros(coefficients: Array, order: int) -> Point:
    batch, size = coefficients.shape
    side = size if order == 2 else 0
    return Point(np.zeros(batch), np.zeros((batch, size)), np.zeros((batch, side, side)))


def placed(part: Part, coefficients: Array) -> Placement:
    mode = find_modes(part, coefficients, tolerance=LOOSE)
    return Placement(part, mode.modes, mode.gaussian)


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


def _at_nodes(part: Part, coefficients: Array, etas: list[Array], nodes: Array, order: int) -> Num:
    """The rows' log-likelihood at these values of u, with nodes × B as its first axis."""
    count, batch = nodes.shape[1:3]
    effects = times(part.effects.root(coefficients), nodes).reshape(len(nodes), count * batch, -1)
    if batch > 1 or part.is_batch:
        members = np.tile(np.arange(batch), count)
        part, etas = part.of_members(members), [eta[members] for eta in etas]
    return part.loglik(etas, part.shifts(effects), order, in_all=True)


def _posterior(placement: Placement, coefficients: Array, count: int) -> _Posterior:
    part, batch, nodes = placement.part, len(coefficients), placement.nodes(count)
    etas, flat = (
        part.block.etas(coefficients),
        nodes.at.reshape(len(nodes.at), -1, *nodes.at.shape[3:]),
    )
    logliks = np.empty(flat.shape[1:])
    for some in batches(len(logliks), batch * part.rows, _AT_ONCE):
        loglik = _at_nodes(part, coefficients, etas, flat[:, some], 0)
        by_cell = part.by_cell(loglik, (some.stop - some.start) * batch)
        logliks[some] = by_cell.reshape(logliks[some].shape)
    # A node at which a curve leaves its family's range adds nothing.
    joint = np.fmax(nodes.inner + logliks.reshape(nodes.inner.shape), -np.inf)
    inner, of_cells = _normalized(joint, axis=1)
    outer, values = _normalized(nodes.outer + part.cells.in_units.sum(of_cells), axis=0)
    return _Posterior(Nodes(nodes.at, inner, outer), values)


def _normalized(logs: Array, axis: int) -> tuple[Array, Array]:
    """Probabilities along an axis, and the log of their total."""
    peak = logs.max(axis, keepdims=True)
    weights = np.exp(logs - np.where(np.isfinite(peak), peak, 0.0))
    total = weights.sum(axis, keepdims=True)
    return weights / np.maximum(total, 1.0), (peak + np.log(total)).squeeze(axis)


def _add_derivatives(
    total: Point, part: Part, coefficients: Array, posterior: Nodes, order: int
) -> None:
    effects, units, (batch, size) = part.effects, part.cells.in_units, coefficients.shape
    etas, hessian = part.block.etas(coefficients), total.hessian
    scores, curvatures = np.zeros((batch, size, units.count)), dict[tuple[int, int], Array]()
    for at, given, outer in zip(posterior.at.swapaxes(0, 1), posterior.inner, posterior.outer):
        around = units.spread(outer)
        weights = given * around
        kept = np.flatnonzero((weights > _NEGLIGIBLE).any((1, 2)))
        means = np.zeros((batch, size, part.cells.count))
        for some in (kept[s] for s in batches(len(kept), batch * part.rows, _AT_ONCE)):
            loglik = _at_nodes(part, coefficients, etas, at[:, some], order)
            if not np.isfinite(loglik.value).all() or weights[some].min() == 0:
                counts = part.cells.of_rows.spread(weights[some] > 0).reshape(-1, part.rows)
                loglik = loglik.map(0.0, lambda d, counts=counts: np.where(counts, d, 0.0))
            own = _scores(part, loglik, at[:, some])
            means += np.einsum("nbc,nbkc->bkc", given[some], own)
            if order == 2:
                hessian += _squares(own, weights[some]).sum(0)
                _add_curvatures(curvatures, part, loglik, at[:, some], weights[some])
        by_unit = units.sum(means)
        scores += by_unit * outer[:, None]
        if order == 2 and not units.is_trivial:
            hessian += _squares(by_unit, outer) - _squares(means, around)
    total.gradient[:] += scores.sum(-1)
    if order == 2:
        columns = part.block.columns
        for place, (effect, _) in enumerate(effects.entries, effects.first):
            z = part.columns[effect]
            matrix = Matrix(z[None]) if np.ndim(z) else Ones(part.rows)
            columns.append(Columns(matrix, slice(place, place + 1)))
        mean = summed(Jet(0.0, {}, curvatures), columns, (batch, part.rows), size, 2).hessian
        hessian += mean - scores @ scores.mT


def _squares(scores: Array, weights: Array) -> Array:
    """The weighted sum of outer products of (..., B, size, cells)."""
    return scores * weights[..., None, :] @ scores.mT


def _scores(part: Part, loglik: Jet, nodes: Array) -> Array:
    """Each cell's gradient at each node: (nodes, B, size, cells)."""
    effects, (_, count, batch, cells) = part.effects, nodes.shape
    scores = np.zeros((effects.size, count * batch, cells))
    for at, (_, places) in enumerate(part.block.columns):
        if at in loglik.first:
            scores[places] += part.by_cell(
                loglik.first[at] * part.dense[at][:, None], count * batch
            )
    pulls = part.pulls(loglik.first, count * batch)
    for place, (j, k) in enumerate(effects.entries, effects.first):
        scores[place] = pulls[j] * nodes[k].reshape(-1, cells)
    return scores.reshape(-1, count, batch, cells).transpose(1, 2, 0, 3)


def _add_curvatures(
    sums: dict[tuple[int, int], Array], part: Part, loglik: Jet, nodes: Array, weights: Array
) -> None:
    """Add each row's weighted curvatures, in the linear predictors and then the entries of L. An
    entry moves the shift of its row's effect by the u of its column."""
    inputs: list[tuple[int, Num]] = [(at, 1.0) for at in range(len(part.dense))]
    inputs += [(part.effects.keys[j], nodes[k]) for j, k in part.effects.entries]
    count, batch = weights.shape[:2]
    for (a, (left, u)), (b, (right, v)) in itertools.combinations_with_replacement(
        enumerate(inputs), 2
    ):
        second = np.broadcast_to(curvature(loglik, left, right), (count * batch, part.rows))
        by_row = part.cells.of_rows.spread(weights * u * v)
        term = np.einsum("nbr,nbr->br", second.reshape(by_row.shape), by_row)
        sums[a, b] = sums.get((a, b), 0.0) + term
