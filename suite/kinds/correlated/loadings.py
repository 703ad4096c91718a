"""Random effects among correlated rows, as a few columns that all the units share.

Units are independent, so one column, a slot, can hold a different effect in each of them.
"""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from suite.errors import InputError
from suite.kinds.correlated.stacks import stacks_of
from suite.kinds.mixed.cells import refines, renumbered
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array

MOST_SLOTS = 1_000
MOST_LOADINGS = 20_000_000  # rows times slots


def connected(codes: Array) -> Array:
    """Each row's unit: the rows that any chain of the groupings (groupings, rows) ties together."""
    for own in codes:
        if all(refines(other, own) for other in codes if other is not own):
            return own
    firsts = np.cumsum([0, *(codes.max(1) + 1)])
    ends = np.tile(codes[0], len(codes)), (codes + firsts[:-1, None]).ravel()
    graph = sparse.coo_array((np.ones(codes.size), ends), shape=(firsts[-1], firsts[-1]))
    return renumbered(csgraph.connected_components(graph, directed=False)[1][codes[0]])


class Slots:
    """`of_effects` (effects, rows) has the slot of each effect of each row, which are in order of
    their `units`."""

    def __init__(self, codes: Array, widths: list[int], units: Runs) -> None:
        self.units, self.count, slots = units, 0, []
        for own, width in zip(map(renumbered, codes), widths):
            within = own - units.spread(own[units.starts])
            slots += [self.count + within * width + effect for effect in range(width)]
            self.count += (within.max() + 1) * width
        rows = codes.shape[1]
        if self.count > MOST_SLOTS or self.count * rows > MOST_LOADINGS:
            raise InputError(
                f"it ties {self.count:,} random effects together on {rows:,} rows. With a "
                f"correlation the limits are {MOST_SLOTS:,} effects, and {MOST_LOADINGS:,} for the "
                "product. Use fewer groups, or the same ones in both."
            )
        self.of_effects = np.array(slots, dtype=int).reshape(-1, rows)
        self.unit_of_rows = units.spread(np.arange(units.count))
        self.stacks = stacks_of(units) if self.count else []

    def columns(self, loadings: Array) -> Array:
        """From each row's loadings on its own effects (effects, B, rows) to (slots, B, rows)."""
        columns = np.zeros((self.count, *loadings.shape[1:]))
        for slots, own in zip(self.of_effects, loadings):
            columns[slots, :, np.arange(len(slots))] = own.T
        return columns

    def products(self, first: Array, second: Array) -> Array:
        """Of two sets of columns, within each unit: (B, units, first, second)."""
        found = np.zeros((first.shape[1], self.units.count, len(first), len(second)))
        for stack in self.stacks:
            found[:, stack.groups] = stack.of(first).mT @ stack.of(second)
        return found

    def combined(self, columns: Array, weights: Array) -> Array:
        """The columns times each unit's weights, (B, units, columns, combinations)."""
        found = np.zeros((weights.shape[-1], *columns.shape[1:]))
        for stack in self.stacks:
            stack.put(found, stack.of(columns) @ weights[:, stack.groups])
        return found

    def by_row(self, weights: Array) -> Array:
        """Those of each row's own effects: (effects, combinations, B, rows)."""
        return weights[:, self.unit_of_rows, self.of_effects].transpose(1, 3, 0, 2)
