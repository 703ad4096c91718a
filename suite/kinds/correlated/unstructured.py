"""A correlation of its own for each pair of visits."""

import itertools
from collections.abc import Iterator

import numpy as np

from suite.data import Dataset
from suite.design.factors import coded, levels_present, recoded
from suite.errors import InputError
from suite.families.links import FISHER, IDENTITY
from suite.kinds.correlated.declaration import Declared
from suite.kinds.correlated.dense import DensePlan
from suite.kinds.correlated.structure import Held, Ordered, Plan, Structure, peaks
from suite.kinds.mixed.cells import first_rows
from suite.likelihood import Coefficient, Estimand
from suite.notation import Line, line, word
from suite.numerics import Array

MOST_VISITS = 25
_GRID = 0.0, 0.3, 0.6, 0.85  # one correlation for all pairs


class Unstructured(Structure):
    """The parameters are the entries under the unit diagonal of a triangular matrix. Its rows,
    scaled to length 1, are the Cholesky factor."""

    axis, is_unimodal = "visits apart", True

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        (self.column,) = declared.positions
        self.visits = levels_present(*coded(data[self.column]))
        if len(self.visits) > MOST_VISITS:
            raise InputError(
                f"{self.column!r} has {len(self.visits):,} different values; the limit is "
                f"{MOST_VISITS}. Name the visits, or use ar1 or exponential."
            )
        if groups.max() < len(self.visits):
            raise InputError(
                f"it needs more groups than visits, and has {groups.max() + 1:,} for "
                f"{len(self.visits)}. Use ar1, exponential or exchangeable."
            )
        pairs = list(itertools.combinations(self.visits, 2))
        self.estimands = [Estimand("rho", f"{a}, {b}", FISHER, is_bounded=True) for a, b in pairs]
        self.later, self.earlier = np.triu_indices(len(self.visits), 1)[::-1]
        made = np.zeros((groups.max() + 1, len(self.visits)))
        made[groups, self._codes(data)] = 1
        for at in np.flatnonzero((made.T @ made)[self.later, self.earlier] == 0)[:1]:
            raise InputError(
                f"no group has both {self.column} {pairs[at][0]} and {pairs[at][1]}, so their "
                "correlation is unknown. Merge visits, or use ar1 or exchangeable."
            )

    def _codes(self, data: Dataset) -> Array:
        return recoded(data[self.column], self.visits, data, self.column)

    def positions(self, data: Dataset) -> Array:
        return self._codes(data)[:, None].astype(float)

    def separations(self, first: Array, second: Array) -> Array:
        """The pair's place in the flattened matrix."""
        return (first * len(self.visits) + second)[..., 0]

    def shown(self, first: Array, second: Array, rows_apart: Array) -> Array:
        return np.abs(first - second)[..., 0]

    def _matrices(self, parameters: Array) -> Array:
        roots = np.tile(np.eye(len(self.visits)), (len(parameters), 1, 1))
        roots[:, self.later, self.earlier] = parameters
        roots /= np.linalg.norm(roots, axis=2, keepdims=True)
        return roots @ roots.mT

    def _parameters(self, matrix: Array) -> Array:
        root = np.linalg.cholesky(np.where(np.eye(len(self.visits)), 1.0, matrix))
        return (root / root.diagonal()[:, None])[self.later, self.earlier]

    def correlations(self, parameters: Array, separations: Array) -> Array:
        return self._matrices(parameters).reshape(len(parameters), -1)[:, separations.astype(int)]

    def plan(self, rows: Ordered) -> Plan:
        return DensePlan(self, rows)

    def estimates(self, parameters: Array) -> Array:
        return np.arctanh(self._matrices(parameters)[:, self.later, self.earlier])

    def coefficients(self) -> Iterator[Coefficient]:
        for at, estimand in enumerate(self.estimands):
            yield Coefficient([f"rho.cholesky({estimand.term})"], [at], IDENTITY)

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        grid = [[self._parameters(np.array(rho))] for rho in _GRID]
        return peaks(plan, np.array(grid), residuals)

    def independence(self) -> Held:
        return Held(lambda: np.zeros(self.size))

    def holds(self, small: Structure, parameters: Array) -> Held | None:
        """Any whose positions follow from the visit."""
        codes, positions = self._codes(self._data), small.fitted
        at_visits = positions[first_rows(codes)]
        if not np.array_equal(at_visits[codes], positions):
            return None
        apart = small.separations(at_visits[:, None], at_visits)
        matrix = small.correlations(parameters[None], apart.ravel()).reshape(apart.shape)
        try:
            own = self._parameters(matrix)
        except np.linalg.LinAlgError:  # it suits every group, but not one with all the visits
            return None
        return Held(lambda: own)

    def equations(self) -> Iterator[Line]:
        yield line("R_[ij]", "=", "ρ[{v}_i, {v}_j]", v=word(self.column))

    def in_words(self) -> str:
        return f"an unstructured correlation between the {len(self.visits)} values of {self.column}"
