"""Starting values, by least squares on rough guesses of each parameter."""

from __future__ import annotations

from typing import Any

import numpy as np

from suite.families.family import Layout
from suite.families.laws import values_of
from suite.families.links import Link
from suite.likelihood import curves, mixtures
from suite.likelihood.block import Block
from suite.likelihood.matrix import Ones, solve_least_squares
from suite.likelihood.wiring import Scope, Source
from suite.numerics.jet import Array, Num


def starting_points(block: Block, rng: np.random.Generator) -> Array:
    """Coefficients of the white matrices, as rows, the most promising first."""
    wiring, model = block.wiring, block.wiring.model
    starter = _Starter(block, rng)
    points = starter.single()
    if model.components > 1:
        return starter.feasible(np.array(starter.mixed(points[0])))
    wanted = max(model.distribution.starts, 4 * (model.chosen_link.name == "cauchit"))
    if model.zero == "inflated" and wiring.outer["zi"].design:
        wanted = max(wanted, 3)
    if wanted > len(points):
        scale = (
            natural_units(block, points[0]) * np.linspace(0.7, 2.0, wanted - len(points))[:, None]
        )
        points += list(points[0] + scale * rng.standard_normal(scale.shape))
    if not any(source.tree for source in wiring.sources) and model.start:
        points.insert(0, starter.declared(points[0]))
    return starter.feasible(np.array(points))


def natural_units(block: Block, start: Array) -> Array:
    """For predictors in the units of the data, the change that matters about as much to a row
    as a unit change on a log or logit scale."""
    wiring, unit = block.wiring, np.ones(len(start))
    scaled = [
        source for source in wiring.sources if source.predictors and source.link.lower == -np.inf
    ]
    if (scaled and not wiring.model.distribution.values.ordered) or any(
        s.tree for s in wiring.sources
    ):
        loglik = block.pointwise(block.values(start[None], order=2))
        for source in scaled:
            for index in source.predictors:
                at = wiring.predictors[index].at
                size = (
                    np.mean(np.abs(getattr(loglik, "second", {}).get((index, index), 0.0))) ** -0.5
                )
                if source.name not in wiring.model.parameters:  # it may have no effect at the start
                    size = min(size, 1e3 * np.abs(start[at]).max(initial=1.0))
                unit[at] = size if 0 < size < np.inf else np.abs(start[at]).max(initial=0.0) or 1.0
    return unit


class _Starter:
    def __init__(self, block: Block, rng: np.random.Generator) -> None:
        self.block, self.rng, self.wiring = block, rng, block.wiring
        self.model, self.family = block.wiring.model, block.wiring.model.distribution
        self.given = block.arrays["given"]
        self.weights = np.ones(block.rows) if block.weights is None else block.weights
        self.y, usable = self._typical_response()
        self.weights = self.weights * (usable if usable.any() else 1.0)

    def _typical_response(self) -> tuple[Any, Array]:
        """One value inside the support for each row, and the rows that speak of the family."""
        seen, support = self.block.arrays["seen"], self.family.values
        y = seen["y"]
        if not support.single:
            return y, np.ones(self.block.rows)
        if "lower" in seen:
            lower, upper = (
                np.where(np.isfinite(end), end, y) for end in (seen["lower"], seen["upper"])
            )
            y = np.where(
                np.isfinite(y), (lower + upper) / 2, np.where(np.isfinite(lower), lower, upper)
            )
        usable = np.isfinite(y) & (support.discrete or (y > support.lower) & (y < support.upper))
        y = np.where(usable, y, np.median(y[usable]) if usable.any() else 0.5)
        return y, usable * np.where(y == 0, 0.3 if self.model.zero else 1.0, 1.0)

    def single(self) -> list[Array]:
        """With every component alike. An expression may give several candidates."""
        points = [np.zeros(self.wiring.size)]
        for scope in self.wiring.scopes:
            points = self._fit(scope, points[0], self.weights, search=True)
        for point in points:
            if self.model.zero:
                zeros = _averager(self._row_weights())(self.block.arrays["seen"]["y"] == 0)
                share = zeros * (0.5 if self.model.zero == "inflated" else 1.0)
                point[:] = self._set(
                    self.wiring.outer, "zi", np.clip(share, 0.02, 0.98), point, self.weights
                )[0]
        return points

    def _row_weights(self) -> Array:
        return np.ones(self.block.rows) if self.block.weights is None else self.block.weights

    def _guess(self, average: Any) -> Any:
        return self.family.guess(self.y, average, **self.given) if self.family.guess else self.y

    def _fit(self, scope: Scope, point: Array, weights: Array, search: bool) -> list[Array]:
        average = _averager(weights)
        first, *others = self.family.by_name
        points = self._set(scope, first, self._guess(average), point, weights, search)
        settled = curves.inputs(scope, first)
        for at, point in enumerate(points):
            fitted = values_of(self.block.values(point[None]).of(scope, first))
            fitted = [np.ravel(f) for f in fitted] if isinstance(fitted, list) else np.ravel(fitted)
            if self.family.first.link.lower == 0 and not isinstance(fitted, list):
                fitted = _inside(fitted, self.family.first.link, average)
            targets = (
                self.family.start(self.y, fitted, average, **self.given)
                if self.family.start
                else {}
            )
            for name in others:
                target = targets.get(name, self.family.by_name[name].link.inverse(0.0))
                point = self._set(scope, name, target, point, weights, search and at == 0, settled)[
                    0
                ]
            points[at] = point
        return points

    def _set(
        self,
        scope: Scope,
        name: str,
        target: Any,
        point: Array,
        weights: Array,
        search: bool = False,
        settled: set[str] = set(),  # noqa: B006
    ) -> list[Array]:
        """Points like `point`, but with this parameter near its target."""
        source, point = scope[name], point.copy()
        if source.tree is not None:
            free = [
                scope[inner] for inner in scope if inner in curves.inputs(scope, name) - settled
            ]
            return curves.fit_curve(
                self.block, scope, name, free, target, point, weights, self.rng, search
            )
        targets = target if isinstance(target, list) else [target] * len(source.predictors)
        if source.layout is Layout.SHARES and source.predictors:
            etas = [np.log(share / targets[0]) for share in targets[1:]]
        else:
            etas = [source.link.forward(self._clear(source, t, weights)) for t in targets]
        for index, eta in zip(source.predictors, etas):
            point[self.wiring.predictors[index].at] = self._regress(index, eta, weights)
        return [point]

    def _clear(self, source: Source, target: Num, weights: Array) -> Num:
        """Keep a target away from values that its link cannot take."""
        average, domain = _averager(weights), self.model.parameters[source.name].link
        if self.family.values.discrete and np.ndim(target):
            target = 0.7 * target + 0.3 * average(target)
        if domain.lower == -np.inf and source.link.name != "identity":
            if source.link.name == "inverse" and average(target) < 0:
                return -_inside(-target, domain, average, floor=0.05)
            return _inside(target, domain, average, floor=0.05)
        return _inside(target, domain, average) if domain.lower == 0 else target

    def _regress(self, index: int, eta: Num, weights: Array) -> Array:
        predictor, (matrix, offset) = self.wiring.predictors[index], self.block.matrices[index]
        eta = np.nan_to_num(eta - offset, posinf=0.0, neginf=0.0)
        level = _averager(weights)(eta)
        if isinstance(matrix, Ones):
            return np.array([level])
        intercept = predictor.design is not None and predictor.design.formula.intercept
        coefficients = np.zeros(matrix.width)
        if matrix.width and (np.ndim(eta) or not intercept):
            coefficients = solve_least_squares(matrix, eta - level * intercept, weights, ridge=1e-9)
        coefficients[:1] += level * (intercept and not predictor.absorbed)
        return coefficients

    def declared(self, point: Array) -> Array:
        """With the user's values: a constant's own, or a predictor's intercept."""
        point = point.copy()
        for source in self.wiring.sources:
            if source.name in self.model.start and source.layout is not Layout.SHARES:
                value = self.model.start[source.name]
                for at in (self.wiring.predictors[index].at for index in source.predictors):
                    point[at] = 0.0
                    point[at][:1] = value if source.design else source.link.forward(value)
        return point

    def mixed(self, alike: Array) -> list[Array]:
        """Each component fitted to its own group of rows, for many groupings."""
        wiring, scope = self.wiring, self.wiring.scopes[0]
        guess = np.nan_to_num(
            np.atleast_2d(
                self.y if self.family.values.levels else self._guess(_averager(self.weights))
            )
        )
        fitted = values_of(self.block.values(alike[None]).of(scope, self.family.first.name))
        residuals = guess - np.reshape(
            np.broadcast_arrays(*fitted) if isinstance(fitted, list) else fitted,
            (len(fitted) if isinstance(fitted, list) else 1, -1),
        )
        residuals = residuals / (residuals.std(1, keepdims=True) + 1e-300)
        predictors = np.vstack([matrix.dense for matrix, _ in self.block.matrices[:1]])
        shared = np.zeros(wiring.size, dtype=bool)
        for source in filter(wiring.is_shared, scope.values()):
            for index in source.predictors:
                shared[wiring.predictors[index].at] = True
        points, tried = [], set()
        for groups in mixtures.groupings(
            residuals, predictors, self.weights, len(wiring.scopes), self.rng
        ):
            counts = np.bincount(groups, self.weights, len(wiring.scopes))
            if (key := tuple(np.sort(np.bincount(groups, residuals[0], len(counts))))) in tried:
                continue
            tried.add(key)
            point, pooled, shares = alike, np.zeros(wiring.size), (counts + 1) / (counts + 1).sum()
            for j, component in enumerate(wiring.scopes):
                weights = self.weights * ((groups == j) + 0.1 / self.block.rows)
                point = self._fit(component, point, weights, search=False)[0]
                pooled += shares[j] * point
            point[shared] = pooled[shared]
            points.append(self._set(wiring.outer, "weight", list(shares), point, self.weights)[0])
        return points

    def feasible(self, points: Array) -> Array:
        """Drop points outside the domain; if all are, shrink the first toward a flat predictor."""
        if len(points) == 1 and not self.wiring.walls and self.model.chosen_link.name != "inverse":
            return points
        slopes = np.zeros(points.shape[1], dtype=bool)
        for p in self.wiring.predictors:
            slopes[p.at.start + 1 : p.at.stop] = p.design is not None and p.design.formula.intercept
        inside = np.isfinite(self.block.evaluate(points, 0, None).value)
        if inside.any() and not (self.wiring.walls and slopes.any()):
            return points[inside]
        # The rows seen here may be a sample, so the flat predictor stays as a last resort.
        shrunk = np.where(slopes, points[:1] * np.array([[0.9], [0.7], [0.4], [0.0]]), points[:1])
        value = self.block.evaluate(shrunk, 0, None).value
        spare = shrunk[np.isfinite(value)][[0, -1]] if np.isfinite(value).any() else points[:1]
        return np.vstack([points[inside], spare])


def _averager(weights: Array) -> Any:
    total = weights.sum()
    return lambda x: float((x * weights).sum() / total)


def _inside(values: Num, domain: Link, average: Any, floor: float = 1e-12) -> Num:
    if domain.upper == 1:
        margin = 1e-6 if 1e-9 < average(values) < 1 - 1e-9 else 0.01  # even if all are at one edge
        return np.clip(values, margin, 1 - margin)
    size = average(np.abs(values)) or 1e-3
    return np.where(values > 0, values, 0.05 * size).clip(floor * size if floor > 1e-12 else 0)
