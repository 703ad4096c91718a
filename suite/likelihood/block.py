"""The log-likelihood of a block of independent rows, and its derivatives."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from suite.families.laws import Law
from suite.families.links import INVERSE
from suite.families.quantity import Quantity
from suite.likelihood.matrix import Matrix
from suite.likelihood.values import Values
from suite.likelihood.wiring import Wiring
from suite.numerics.jet import Array, Jet, Num, plain
from suite.numerics.stable import below, where
from suite.numerics.surface import Point


class Block:
    """`arrays` holds `seen` and `given` (see `Response`), expressions' `columns`, and `weights`.

    Arrays with a leading axis belong to a batch of data sets.
    """

    def __init__(
        self,
        wiring: Wiring,
        law: Law,
        matrices: list[tuple[Matrix, Num]],
        arrays: dict[str, Any],
        rows: int,
    ) -> None:
        self.wiring, self.law, self.matrices, self.arrays, self.rows = (
            wiring,
            law,
            matrices,
            arrays,
            rows,
        )
        self.weights = arrays["weights"]
        self.seen, self.given = _each(arrays["seen"], Quantity), _each(arrays["given"], Quantity)

    @property
    def frequencies(self) -> Array:
        """The weights, or ones where there are none."""
        return np.ones(self.rows) if self.weights is None else self.weights

    def part(self, rows: slice) -> Block:
        blocks = {matrix: matrix.block(rows) for matrix in dict(self.matrices)}

        def cut(x: Any) -> Any:
            return x[..., rows] if np.ndim(x) > 1 else x[rows] if np.ndim(x) else x

        matrices = [(blocks[matrix], cut(offset)) for matrix, offset in self.matrices]
        return Block(
            self.wiring, self.law, matrices, _each(self.arrays, cut), rows.stop - rows.start
        )

    def of_members(self, members: Array) -> Block:
        arrays = _each(self.arrays, lambda x: x[members] if np.ndim(x) > 1 else x)
        return Block(self.wiring, self.law, self.matrices, arrays, self.rows)

    def values(self, coefficients: Array, order: int = 0) -> Values:
        etas = []
        for index, (predictor, (matrix, offset)) in enumerate(
            zip(self.wiring.predictors, self.matrices)
        ):
            eta = matrix.times(coefficients[:, predictor.at])
            etas.append(Jet.input(eta + offset if np.ndim(offset) else eta, index, order))
        return Values(self.wiring, etas, self.arrays["columns"])

    def pointwise(self, values: Values, barrier: Num = None, law: Law | None = None) -> Num:
        """Each row's log-likelihood, before its weight."""
        law, seen, params = law or self.law, self.seen, values.params(self.given)
        if "lower" in seen:
            loglik = law.between(seen["lower"], seen["upper"], params)
        else:
            loglik = law.logpdf(seen["y"], params)
        if "floor" in seen:
            loglik = loglik - law.between(seen["floor"], seen["ceiling"], params)
        if "jacobian" in seen:
            loglik = loglik + seen["jacobian"].value
        if barrier is not None:
            for _, _, log in self.clearances(values):
                loglik = loglik + barrier * where(below(log, -1e300), 0.0, log)
        return loglik

    def clearances(self, values: Values) -> list[tuple[str, str, Num]]:
        """For each of the wiring's walls, its value and the log of the distance to it."""
        logs = []
        for scope, name, top in self.wiring.walls:
            value = values.of(scope, name)
            for quantity in value if isinstance(value, list) else [value]:
                if top:
                    logs.append((name, "1", quantity.log1m))
                elif quantity.link is INVERSE:
                    logs.append((name, "infinity", -quantity.log))
                else:
                    logs.append((name, "0", quantity.log))
        return logs

    def evaluate(self, coefficients: Array, order: int, barrier: float | None) -> Point:
        loglik = self.pointwise(self.values(coefficients, order), barrier)
        batch, size = coefficients.shape
        gradient, hessian = (
            np.zeros((batch, size)),
            np.zeros((batch, size * (order == 2), size * (order == 2))),
        )
        if isinstance(loglik, Jet):
            predictors = self.wiring.predictors
            for a, slope in loglik.first.items():
                gradient[:, predictors[a].at] += self.matrices[a][0].project(
                    self._weighted(slope, batch)
                )
            for (a, b), curvature in (loglik.second or {}).items():
                cross = self.matrices[a][0].cross(
                    self._weighted(curvature, batch), self.matrices[b][0]
                )
                hessian[:, predictors[a].at, predictors[b].at] += cross
                if a != b:
                    hessian[:, predictors[b].at, predictors[a].at] += np.swapaxes(cross, 1, 2)
        return Point(self._weighted(plain(loglik), batch).sum(1), gradient, hessian)

    def _weighted(self, values: Num, batch: int) -> Array:
        if self.weights is not None:
            values = values * self.weights
        if np.shape(values) == (batch, self.rows):
            return values
        full = np.empty((batch, self.rows))
        full[...] = values
        return full

    def jacobian(self, jet: Num) -> Array:
        """The derivatives of a per-row value in the coefficients, as (rows, size)."""
        jacobian = np.zeros((self.rows, self.wiring.size))
        for a, slope in jet.first.items() if isinstance(jet, Jet) else ():
            jacobian[:, self.wiring.predictors[a].at] += (
                np.reshape(slope, (-1, 1)) * self.matrices[a][0].to_array()
            )
        return jacobian


def _each(nest: Any, function: Any) -> Any:
    match nest:
        case dict():
            return {name: _each(item, function) for name, item in nest.items()}
        case list():
            return [_each(item, function) for item in nest]
    return function(nest) if isinstance(nest, np.ndarray | np.floating | pd.Categorical) else nest
