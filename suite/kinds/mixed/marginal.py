"""The rows of one data set or a batch, arranged for the integral over their effects."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np

from suite.kinds.independent.block import Block
from suite.kinds.mixed.cells import in_order
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.laplace import Laplace
from suite.kinds.mixed.linear import Linear
from suite.kinds.mixed.part import Part
from suite.kinds.mixed.quadrature import AIM, Quadrature, coarse
from suite.numerics import Array, Num, Point, batches, row_blocks
from suite.numerics.threads import spread

_PART = 60_000  # rows that outweigh Python's share, which threads cannot spread
_AT_ONCE = 60_000  # rows times points


class Marginal:
    """Coefficients are those of the white matrices, and then the entries of L. `order` has the
    position among the given rows of each row of `whole`."""

    def __init__(
        self,
        block: Block,
        effects: Effects,
        codes: Array,
        columns: list[Num],
        method: str,
        units: Array,
        is_batch: bool,
    ) -> None:
        self.method, self.units = method, units
        self.order = order = in_order(codes, effects.is_nested)
        if (order[1:] < order[:-1]).any():
            block, codes = block.part(order), codes[:, order]
            columns = [z[order] if np.ndim(z) else z for z in columns]
        self.whole = Part(block, effects, codes, columns, is_batch)

    @cached_property
    def parts(self) -> list[Part]:
        """Whole units, of about equal rows."""
        whole, ends = self.whole, np.r_[0, self.whole.cells.unit_lengths.cumsum()]
        wanted = [block.start for block in row_blocks(whole.rows, _PART)]
        cuts = sorted({*ends[np.searchsorted(ends, wanted)].tolist(), whole.rows})
        return [whole] if len(cuts) == 2 else [whole.take(slice(*c)) for c in pairwise(cuts)]

    @cached_property
    def linear(self) -> Linear:
        return Linear(self.whole, self.units, self.whole.block.model.reml)

    def _on(self, part: Part) -> Laplace | Quadrature:
        if self.method == "laplace":
            return Laplace(part, self.units)
        return Quadrature(part, AIM / self.whole.cells.in_units.count)

    def evaluate(self, coefficients: Array, order: int, members: Array) -> Point:
        if self.method == "exact":
            chunks = batches(len(coefficients), self.linear.rows, _AT_ONCE)
            points = spread(
                lambda at: self.linear.evaluate(coefficients[at], order, members[at]), chunks
            )
            return Point(*map(np.concatenate, zip(*points)))

        def work(part: Part, at: slice) -> Point:
            return self._on(part.of_members(members[at])).evaluate(coefficients[at], order)

        return self._summed(work, len(coefficients))

    def rough(self, coefficients: Array, order: int) -> Point:
        """Laplace's approximation, or the exact value, with a cheap stand-in for the Hessian."""
        if self.method == "exact":
            return self.linear.rough(coefficients, order)
        return self._summed(lambda p, _: Laplace(p, self.units).rough(coefficients, order), 1)

    def coarse(self, coefficients: Array, order: int) -> Point:
        """Quadrature by one rule of few nodes."""
        return self._summed(lambda part, _: coarse(part, coefficients, order), 1)

    def _summed(self, work: Callable[[Part, slice], Point], count: int) -> Point:
        chunks = batches(count, self.parts[0].rows, _AT_ONCE // 8)
        points = spread(lambda task: work(*task), [(p, at) for at in chunks for p in self.parts])
        sums = [map(sum, zip(*points[at])) for at in row_blocks(len(points), len(self.parts))]
        return Point(*map(np.concatenate, zip(*sums)))

    def by_unit(self, coefficients: Array) -> Array:
        """Each unit's log-likelihood at one point, in the order of their codes."""
        if self.method == "exact":
            return self.linear.by_unit(coefficients[None])[0]
        return np.hstack(spread(lambda p: self._on(p).by_unit(coefficients[None]), self.parts))[0]

    def refinement(self, coefficients: Array) -> tuple[int, float]:
        """See `Quadrature.refinement`."""
        tolerance = AIM / self.whole.cells.in_units.count
        found = spread(lambda p: Quadrature(p, tolerance).refinement(coefficients), self.parts)
        return max(count for count, _ in found), sum(error for _, error in found)
