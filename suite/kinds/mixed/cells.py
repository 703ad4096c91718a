"""Rows in order of their groups. A cell holds the rows that share the group of every factor.

All that concerns the effects is held by cell, with the effects first and the cells last, as
(effects, B, cells). A group's effect is repeated in each of its cells.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from suite.kinds.mixed.crossing import Crossing
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array


def renumbered(codes: Array) -> Array:
    """From 0, in order of appearance, so that equal partitions have equal codes."""
    return pd.factorize(codes)[0]


def copied(codes: Array, copies: Array) -> Array:
    """With each copy of a group as a group of its own."""
    return renumbered(codes * (copies.max() + 1) + copies)


def first_rows(codes: Array) -> Array:
    """The first position of each code, where codes run from 0 without a gap."""
    first = np.empty(codes.max() + 1, dtype=np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first


def refines(fine: Array, coarse: Array) -> bool:
    """Whether each group of the first lies within one group of the second."""
    return bool((coarse[first_rows(fine)][fine] == coarse).all())


def are_nested(codes: Array) -> bool:
    """Whether the groups of each factor, in the rows of `codes`, lie within those of the next."""
    return all(itertools.starmap(refines, itertools.pairwise(codes)))


def in_order(codes: Array, is_nested: bool) -> Array:
    """The order of the rows that `Cells` needs."""
    order = places = np.arange(codes.shape[1])
    # Sorting keys that end in their own place is stable, and far quicker than a sort of indices.
    for keys in codes if is_nested else codes[::-1]:
        order = order[np.sort(keys[order] * len(places) + places) % len(places)]
    return order


class Cells:
    """`codes` (factors, rows) are `in_order`, and factor f has `widths[f]` effects a group.

    Units are independent: the groups of the last of nested factors, or else all the rows.
    """

    def __init__(self, codes: Array, widths: Sequence[int], is_nested: bool) -> None:
        self.widths, self.is_nested = widths, is_nested
        self.of_rows = Runs.of(codes)
        self.count = self.of_rows.count
        at_cells = codes[:, self.of_rows.starts]
        self.groups = np.array(list(map(renumbered, at_cells)), int).reshape(-1, self.count)
        self.in_units = Runs.of(self.groups[-1:] if is_nested else self.groups[:0])
        self.factor_of_effects = np.repeat(np.arange(len(widths)), widths)

    @cached_property
    def shares(self) -> Array:
        """(effects, 1, cells): one over the number of cells in the group. A sum over the cells
        with these weights counts each group once."""
        shares = np.array([1 / np.bincount(codes)[codes] for codes in self.groups])
        return shares.reshape(-1, 1, self.count)[self.factor_of_effects]

    @cached_property
    def merges(self) -> dict[int, Runs]:
        """For nested factors: at each factor's first effect, the groups of the one before it
        within its own."""
        merges, starts = {}, np.arange(self.count)
        for codes, first in zip(self.groups[1:], np.cumsum(self.widths).tolist()):
            merges[first] = Runs.of(codes[None, starts])
            starts = starts[merges[first].starts]
        return merges

    @cached_property
    def crossing(self) -> Crossing:
        """For factors that are not nested."""
        return Crossing(self.groups[0], self.groups[self.factor_of_effects[self.widths[0] :]])

    @cached_property
    def unit_lengths(self) -> Array:
        """The number of rows in each unit."""
        return self.in_units.sum(self.of_rows.lengths)
