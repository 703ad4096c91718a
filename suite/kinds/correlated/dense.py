"""A correlation with no pattern to exploit: a Cholesky factor for each distinct group."""

from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from suite.errors import InputError
from suite.kinds.correlated.stacks import Stack, stacks_of
from suite.kinds.correlated.structure import Factor, Ordered, Plan, Structure
from suite.numerics import Array

MOST_DENSE = 5_000  # rows of one group
MOST_PAIRS = 2 * MOST_DENSE**2  # in all groups
_LARGE = 24  # the order from which one matrix outweighs a call of LAPACK


class _Patterns(NamedTuple):
    """Groups at the same positions share a pattern. `codes` (patterns, length, length) are places
    in the table of correlations, whose first entry is the diagonal's 1."""

    stack: Stack
    of_groups: Array
    codes: Array


class DensePlan(Plan):
    def __init__(self, structure: Structure, rows: Ordered) -> None:
        lengths = rows.groups.lengths
        if lengths.max() > MOST_DENSE or lengths @ lengths > MOST_PAIRS:
            raise InputError(
                f"its largest group has {lengths.max():,} rows, and all have {lengths @ lengths:,} "
                f"pairs of rows. The limits of a dense correlation are {MOST_DENSE:,} and "
                f"{MOST_PAIRS:,}. Split the rows into independent groups with | g, or use fewer."
            )
        self.structure, self.group_count = structure, rows.groups.count
        self.row_count, self.patterns, tables = (
            len(rows.positions),
            list[_Patterns](),
            list[Array](),
        )
        for stack in stacks_of(rows.groups):
            distinct, of_groups = np.unique(rows.positions[stack.rows], axis=0, return_inverse=True)
            first, second = np.tril_indices(stack.rows.shape[1], -1)
            apart = structure.separations(distinct[:, first], distinct[:, second])
            own, table = pd.factorize(apart.ravel())
            codes = np.zeros((len(distinct), *2 * stack.rows.shape[1:]), dtype=np.int32)
            places = own.reshape(apart.shape) + 1 + sum(map(len, tables))
            codes[:, first, second] = codes[:, second, first] = places
            self.patterns.append(_Patterns(stack, of_groups.ravel(), codes))
            tables.append(table)
        self.separations = np.concatenate(tables)

    def factor(self, parameters: Array) -> DenseFactor:
        return DenseFactor(self, parameters)

    def cost(self, rows: int) -> int:
        return sum(own.stack.rows.size * own.codes.shape[-1] for own in self.patterns)


class DenseFactor(Factor):
    """`roots` has the Cholesky factors of each of the plan's `patterns`."""

    plan: DensePlan

    def __init__(self, plan: DensePlan, parameters: Array) -> None:
        super().__init__(plan, parameters)
        table = plan.structure.correlations(parameters, plan.separations)
        table = np.c_[np.ones(len(table)), table]
        self.roots = [_roots(table.take(own.codes, axis=1)) for own in plan.patterns]
        self.log_determinants = np.empty((len(table), plan.group_count))
        for own, roots in zip(plan.patterns, self.roots):
            logs = 2 * np.log(roots.diagonal(0, -2, -1)).sum(-1)
            self.log_determinants[:, own.stack.groups] = logs[:, own.of_groups]

    @cached_property
    def inverses(self) -> list[Array]:
        return list(map(_inverses, self.roots))

    def solve(self, columns: Array) -> Array:
        if self.plan.group_count > 1:
            return self._times(self.inverses, columns)
        pairs = zip(self.roots[0][:, 0], columns.swapaxes(0, 1))
        solved = [linalg.lapack.dpotrs(root.T, sides.T)[0].T for root, sides in pairs]
        return np.stack(solved, axis=1)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        noise = rng.standard_normal((count, 1, self.plan.row_count))
        return self._times([roots[:1] for roots in self.roots], noise)[:, 0]

    def innovations(self, columns: Array) -> Array:
        """Each row less its regression on the ones before it, standardized."""
        return self._times([roots.mT for roots in self.roots], self.solve(columns))

    def _times(self, matrices: list[Array], columns: Array) -> Array:
        found = np.empty(columns.shape)
        for (stack, of_groups, codes), own in zip(self.plan.patterns, matrices):
            stack.put(found, (own if len(codes) == 1 else own[:, of_groups]) @ stack.of(columns))
        return found

    def gradient(self, columns: Array, solved: Array) -> Array:
        plan, (count, size) = self.plan, self.parameters.shape
        slopes = np.zeros((count, 1 + len(plan.separations)))
        for (stack, of_groups, codes), inverses in zip(plan.patterns, self.inverses):
            pulls, places = stack.of(solved), codes[of_groups].ravel()
            for member, (own, inverse) in enumerate(zip(pulls, inverses)):
                by_pair = own @ own.mT - inverse[of_groups]
                slopes[member] += np.bincount(places, by_pair.ravel(), slopes.shape[1])
        changes = (plan.structure.slope(self.parameters, plan.separations, j) for j in range(size))
        return np.transpose([np.einsum("bd,bd->b", own, slopes[:, 1:]) for own in changes]) / 2


def _roots(matrices: Array) -> Array:
    """The Cholesky factors of (B, patterns, order, order); NaN for a member that has none."""
    roots = np.full(matrices.shape, np.nan)
    for member, own in enumerate(matrices):
        with suppress(np.linalg.LinAlgError):
            roots[member] = np.linalg.cholesky(own)
    return roots


def _inverses(roots: Array) -> Array:
    """Of the matrices that have these Cholesky factors."""
    if roots.shape[-1] < _LARGE:
        halves = np.linalg.inv(roots)
        return halves.mT @ halves
    inverses = np.empty(roots.shape)
    for at in np.ndindex(roots.shape[:2]):
        upper = linalg.lapack.dpotri(roots[at].T)[0]
        np.add(upper, upper.T, out=inverses[at])
        np.fill_diagonal(inverses[at], upper.diagonal())
    return inverses
