"""The log-likelihood of a block of independent rows, and its derivatives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data.dataset import Column
from suite.design import Matrix
from suite.families.laws import Law, Params
from suite.families.links import INVERSE
from suite.families.quantity import Quantity
from suite.kinds.independent.ends import ends
from suite.kinds.independent.parameters import Parameters, Values
from suite.numerics import HUGE, Array, Jet, Num, Point
from suite.numerics.jet import plain
from suite.numerics.stable import below, where
from suite.response import Observed


class RowData(NamedTuple):
    """What a block reads of its rows. Arrays with a leading axis belong to a batch of data sets.

    `given` holds the family's keywords beside its parameters, and `columns` those of expressions.
    """

    observed: Observed
    given: Params
    columns: dict[str, Column]
    weights: Array | None


class Columns(NamedTuple):
    """A matrix, and the places of its coefficients."""

    matrix: Matrix
    at: slice


@dataclass(eq=False)
class Block:
    """`matrices` holds each linear predictor's white matrix and offset."""

    parameters: Parameters
    law: Law
    matrices: list[tuple[Matrix, Num]]
    data: RowData
    rows: int

    def __post_init__(self) -> None:
        self.model, self.family = self.parameters.model, self.parameters.family
        self.observed, self.weights = self.data.observed, self.data.weights
        # As quantities, which keep what a density derives from them, such as their logs.
        self.quantities: Observed = _each(_with_one_window(self.observed), Quantity)
        self.given = _each(self.data.given, Quantity)

    @property
    def frequencies(self) -> Array:
        """The weights, or ones where there are none."""
        return np.ones(self.rows) if self.weights is None else self.weights

    @property
    def is_exact(self) -> Array:
        """The rows that take the family's density: neither censored, nor an extra zero."""
        seen = self.observed
        is_point = seen.lower == seen.upper if seen.is_censored else np.ones(self.rows, dtype=bool)
        return is_point & (seen.y != 0) if self.law.atom else is_point

    @property
    def plain(self) -> Block:
        """Without any rescaling, so that each predictor has coefficients of its own."""
        if not self.parameters.rescaling:
            return self
        return replace(self, parameters=self.parameters.rescaled(None))

    def by_row(self, value: Num) -> Array:
        """A value at one point, as a vector over the rows."""
        return np.broadcast_to(value, (1, self.rows))[0]

    def part(self, rows: slice | Array) -> Block:
        blocks = {matrix: matrix.block(rows) for matrix in dict(self.matrices)}

        def cut(x: Num) -> Num:
            return x[..., rows] if np.ndim(x) > 1 else x[rows] if np.ndim(x) else x

        matrices = [(blocks[matrix], cut(offset)) for matrix, offset in self.matrices]
        data = _each(self.data, cut)
        return Block(
            self.parameters, self.law, matrices, data, len(np.broadcast_to(0, self.rows)[rows])
        )

    def of_members(self, members: Array) -> Block:
        return replace(self, data=_each(self.data, lambda x: x[members] if np.ndim(x) > 1 else x))

    def etas(self, coefficients: Array) -> list[Array]:
        """Each linear predictor, as (B, rows), or (B, 1) for a constant."""
        etas = []
        for p, (matrix, offset) in zip(self.parameters.predictors, self.matrices):
            eta = matrix.times(coefficients[:, p.at])
            etas.append(eta + offset if np.ndim(offset) else eta)
        return etas

    def values(self, coefficients: Array, order: int = 0) -> Values:
        etas = [Jet.input(eta, at, order) for at, eta in enumerate(self.etas(coefficients))]
        return Values(self.parameters, etas, self.data.columns)

    @property
    def columns(self) -> list[Columns]:
        """Those of each linear predictor."""
        predictors = self.parameters.predictors
        return [Columns(matrix, p.at) for p, (matrix, _) in zip(predictors, self.matrices)]

    def pointwise(self, values: Values, barrier: Num = None, law: Law | None = None) -> Num:
        """Each row's log-likelihood, before its weight."""
        law, seen, params = law or self.law, self.quantities, values.params(self.given)
        if seen.is_censored:
            loglik = law.between(seen.lower, seen.upper, params)
        else:
            loglik = law.logpdf(seen.y, params)
        if seen.is_truncated:
            loglik = loglik - law.between(seen.floor, seen.ceiling, params)
        if seen.log_jacobian is not None:
            loglik = loglik + seen.log_jacobian.value
        if barrier is not None:
            for _, _, log in self.clearances(values):
                loglik = loglik + barrier * where(below(log, -HUGE), 0.0, log)
        return loglik

    def clearances(self, values: Values) -> list[tuple[str, str, Num]]:
        """For each edge: its parameter, its value, and the log of each row's distance from it."""
        logs = []
        for component, name, top in self.parameters.edges:
            value, domain = values.of(component, name), self.model.parameters[name].link
            for quantity in value if isinstance(value, list) else [value]:
                if (end := domain.upper if top else domain.lower) != top:  # not the usual 1 or 0
                    gap = end - quantity.value if top else quantity.value - end
                    logs.append((name, f"{end:g}", np.log(gap)))
                elif top:
                    logs.append((name, "1", quantity.log1m))
                elif quantity.link is INVERSE:
                    logs.append((name, "infinity", -quantity.log))
                else:
                    logs.append((name, "0", quantity.log))
        for limit in ends(values) if self.observed.y is not None else ():
            log = limit.log_clearance(self.observed.y, self.is_exact)
            logs.append((limit.name, "the response", log))
        return logs

    def evaluate(self, coefficients: Array, order: int, barrier: float | None) -> Point:
        loglik = self.pointwise(self.values(coefficients, order), barrier)
        shape = len(coefficients), self.rows
        if self.weights is not None:
            loglik = loglik * self.weights
        return summed(loglik, self.columns, shape, coefficients.shape[1], order)

    def jacobian(self, jet: Num) -> Array:
        """The derivatives of a per-row value in the coefficients, as (rows, size)."""
        jacobian = np.zeros((self.rows, self.parameters.size))
        for a, slope in jet.first.items() if isinstance(jet, Jet) else ():
            at = self.parameters.predictors[a].at
            jacobian[:, at] += np.reshape(slope, (-1, 1)) * self.matrices[a][0].to_array()
        return jacobian


def summed(
    terms: Num, columns: list[Columns], shape: tuple[int, int], size: int, order: int
) -> Point:
    """The sum of `terms` (B, rows) and its derivatives in `size` coefficients, from the terms'
    derivatives in the linear predictors that have these `columns`."""
    batch, side = shape[0], size if order == 2 else 0
    gradient, hessian = np.zeros((batch, size)), np.zeros((batch, side, side))
    if isinstance(terms, Jet):
        for a, slope in terms.first.items():
            gradient[:, columns[a].at] += columns[a].matrix.project(filled(slope, shape))
        for (a, b), curvature in (terms.second or {}).items():
            left, right = columns[a], columns[b]
            cross = left.matrix.cross(filled(curvature, shape), right.matrix)
            hessian[:, left.at, right.at] += cross
            if a != b:
                hessian[:, right.at, left.at] += cross.mT
    return Point(filled(plain(terms), shape).sum(1), gradient, hessian)


def filled(values: Num, shape: tuple[int, ...]) -> Array:
    """Broadcast into memory of its own, which BLAS needs."""
    if np.shape(values) == shape:
        return values
    full = np.empty(shape)
    full[...] = values
    return full


def _with_one_window(seen: Observed) -> Observed:
    """Truncation that all rows share, as one row, so that its probability is computed once."""
    ends = seen.floor, seen.ceiling
    if seen.is_truncated and all(np.ndim(end) == 1 and (end == end[:1]).all() for end in ends):
        return seen._replace(floor=seen.floor[:1], ceiling=seen.ceiling[:1])
    return seen


def _each(nest: Any, function: Callable[[Any], Any]) -> Any:
    """The same nest of records, dicts and lists, with the function applied to every column."""
    match nest:
        case RowData() | Observed():
            return type(nest)(*(_each(item, function) for item in nest))
        case dict():
            return {name: _each(item, function) for name, item in nest.items()}
        case list():
            return [_each(item, function) for item in nest]
    return function(nest) if isinstance(nest, np.ndarray | np.floating | pd.Categorical) else nest
