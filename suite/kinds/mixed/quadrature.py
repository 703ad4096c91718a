"""Adaptive Gauss-Hermite quadrature, refined unit by unit until two rules agree."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from suite.kinds.mixed.louis import derivatives
from suite.kinds.mixed.nodes import AT_ONCE, Placement, Posterior
from suite.kinds.mixed.part import Part
from suite.numerics import Array, Point

ACCURACY = 1e-5  # of the log-likelihood, which a fit must reach
AIM = ACCURACY / 5  # for the difference between two rules, of which the finer is used
_RULES = (5, 7, 10, 14, 20, 28, 40, 56, 80, 112, 160, 224, 320, 448, 640, 896)  # nodes an axis
_MOST_NODES = 110_000
_WORTH_SPLITTING = 0.3  # the share of the rows that have settled


class _Settled(NamedTuple):
    """Some `units` of the part, with the last two rules and the finer's `nodes` an axis."""

    units: Array
    placement: Placement
    coarser: Posterior
    finer: Posterior
    nodes: int


class Quadrature(NamedTuple):
    """On one part, each of whose units may be off by `tolerance`."""

    part: Part
    tolerance: float

    def by_unit(self, coefficients: Array) -> Array:
        values = np.empty((len(coefficients), self.part.cells.in_units.count))
        for settled in self._refined(coefficients, 0):
            values[:, settled.units] = settled.finer.values
        return values

    def evaluate(self, coefficients: Array, order: int) -> Point:
        """Derivatives need less accuracy, so they take the coarser rule unless both are cheap."""
        points = []
        for _, placement, coarser, finer, _ in self._refined(coefficients, order):
            is_cheap = finer.nodes.inner[..., 0].size * placement.part.rows < AT_ONCE
            rule = (finer if is_cheap else coarser)._replace(values=finer.values)
            points.append(_point(placement, rule, order))
        return Point(*(np.sum(parts, axis=0) for parts in zip(*points)))

    def refinement(self, coefficients: Array) -> tuple[int, float]:
        """At one point: the most nodes an axis that a unit took, and a bound on the error."""
        groups = list(self._refined(coefficients[None], 0))
        error = sum(np.abs(each.finer.values - each.coarser.values).sum() for each in groups)
        return groups[-1].nodes, float(error)

    def _refined(self, coefficients: Array, order: int) -> Iterator[_Settled]:
        placement = Placement.of(self.part, coefficients, order)
        units, (first, *counts) = np.arange(self.part.cells.in_units.count), _rules(self.part)
        coarser = placement.posterior(first)
        for count in counts:
            cells, finer = placement.part.cells, placement.posterior(count)
            is_open = (np.abs(finer.values - coarser.values) > self.tolerance).any(0)
            done = ~is_open | (count == counts[-1])
            self.part.was_exhausted |= bool((done & is_open).any())
            if cells.unit_lengths[done].sum() >= _WORTH_SPLITTING * placement.part.rows:
                in_cells = cells.in_units.spread(done)
                rules = coarser.take(done, in_cells), finer.take(done, in_cells)
                yield _Settled(units[done], placement.take(done), *rules, count)
                if done.all():
                    return
                units, placement = units[~done], placement.take(~done)
                finer = finer.take(~done, ~in_cells)
            coarser = finer


def coarse(part: Part, coefficients: Array, order: int) -> Point:
    """By one rule of few nodes."""
    placement = Placement.of(part, coefficients, order)
    return _point(placement, placement.posterior(_rules(part)[part.effects.count > 1]), order)


def _rules(part: Part) -> list[int]:
    """On one axis nodes are so cheap that the first rule is not worth a try."""
    axes = part.effects.count
    return [count for count in _RULES[axes == 1 :] if count**axes <= _MOST_NODES]


def _point(placement: Placement, rule: Posterior, order: int) -> Point:
    batch, size = placement.coefficients.shape
    if not order:
        return Point(rule.values.sum(1), np.zeros((batch, size)), np.zeros((batch, 0, 0)))
    return Point(rule.values.sum(1), *derivatives(placement, rule.nodes, order))
