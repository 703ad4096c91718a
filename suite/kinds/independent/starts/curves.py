"""Starting values for the parameters of an expression, by a search with least squares."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component
from suite.numerics import Array, Num, batches

_DRAWS = 3_000
_SEARCHES = 30
_HOPS = 25  # for each parameter past the third
_KEPT = 4
_OWN_START_BONUS = 1e-5  # the share of its misfit by which the user's start wins a tie
_HUGE_RESIDUAL = 1e100  # stands for infinity, and can still be squared


def inputs(component: Component, name: str) -> set[str]:
    """The parameters with coefficients on which this one depends."""
    parameter = component[name]
    if parameter.tree is None:
        return {name} if parameter.predictors else set()
    inner = (other for other in parameter.tree.names() if other in component and other != name)
    return {found for other in inner for found in inputs(component, other)}


def search(curve: Curve, rng: np.random.Generator) -> list[Array]:
    """The best distinct points found, with the one from the user's own start first if it ties."""
    if not len(curve.at):
        return [curve.point]
    draws = curve.place(curve.draws(rng))
    parts = batches(len(draws), curve.block.rows)
    misfit = np.concatenate([curve.misfit(draws[part]) for part in parts])
    ranked = np.argsort(misfit)[: np.isfinite(misfit).sum()]
    # The best draws often share a basin, so half of the searches begin further down the list.
    declared = all(parameter.name in curve.declared for parameter in curve.free)
    count = _SEARCHES // (3 if declared else 1)
    further = ranked[count : len(ranked) // 2 : max(1, len(ranked) // count)]
    chosen = np.r_[ranked[: count // 2], further][:count]
    found = [curve.descend(draw, 120) for draw in draws[chosen]]
    found.sort(key=lambda candidate: curve.misfit(candidate[None])[0])
    for _ in range(_HOPS * (len(curve.free) - 3) if found and not declared else 0):
        found[0] = curve.hop(found[0], draws, rng)
    found = [curve.descend(point, 3_000) for point in (curve.own_start(), *found[:3])] + found[3:]
    misfit = curve.misfit(np.array(found))
    misfit[0] *= 1 - _OWN_START_BONUS
    kept: list[int] = []
    for at in np.argsort(misfit, kind="stable"):
        if not kept or misfit[kept[-1]] * 1.001 < misfit[at] < 3 * misfit[kept[0]]:
            kept.append(at)
    return [found[at] for at in kept[:_KEPT]]


class Curve:
    """A parameter's expression, to bring near `target` by moving its inputs that are not `settled`."""

    def __init__(
        self,
        block: Block,
        component: Component,
        name: str,
        settled: Collection[str],
        target: Num,
        point: Array,
        weights: Array,
    ) -> None:
        self.block, self.component, self.name, self.point = block, component, name, point
        self.target, self.root = np.broadcast_to(target, block.rows), np.sqrt(weights)
        self.declared = block.model.start
        self.domain = block.model.parameters[name].link
        moving = inputs(component, name).difference(settled)
        self.free = [parameter for inner, parameter in component.items() if inner in moving]
        slices = (parameter.predictors[0].at for parameter in self.free)
        self.at = np.array([j for at in slices for j in range(at.start, at.stop)], dtype=int)

    def refined(self) -> Array:
        """A short descent from where the inputs stand."""
        if not len(self.at):
            return self.point
        return self.descend(self.point if self.point[self.at].any() else self.own_start(), 60)

    def place(self, levels: Array) -> Array:
        """Points at which each free parameter is flat, at these levels: (B, free) -> (B, size)."""
        points = np.tile(self.point, (len(levels), 1))
        for parameter, level in zip(self.free, levels.T):
            p = parameter.predictors[0]
            matrix = self.block.matrices[p.index][0]
            flat = matrix.project(np.ones((1, matrix.rows))) / matrix.rows
            if parameter.design and parameter.design.formula.intercept:
                flat = np.eye(1, matrix.width)
            points[:, p.at] = np.nan_to_num(parameter.link.forward(level))[:, None] * flat
        return points

    def own_start(self) -> Array:
        levels = [self.declared.get(parameter.name, 1.0) for parameter in self.free]
        return self.place(np.array([levels]))[0]

    def draws(self, rng: np.random.Generator) -> Array:
        """Random levels, of the sizes that the columns, the target and their ratios suggest."""
        size = np.abs(self.target).max() or 1.0
        sizes, places = [1.0, 1.0, size, size], [self.target]
        for column in self.block.data.columns.values():
            if isinstance(column, np.ndarray) and (typical := np.abs(column).mean()):
                span = np.ptp(column) or typical
                sizes += [typical, 1 / typical, span / 5, 3 / span]
                sizes += [size / typical, size * typical, typical**-2]
                places += [column, column]
        shape = (_DRAWS, len(self.free))
        levels = rng.choice(sizes, shape) * np.exp(rng.normal(0, 1, shape))
        levels *= rng.choice([1, 1, 1, 1, -1], shape)
        from_data = rng.random(shape) < 0.2
        levels = np.where(from_data, rng.choice(np.concatenate(places), shape), levels)
        for j, parameter in enumerate(self.free):
            if parameter.name in self.declared:
                factor = np.exp(rng.normal(0, 1, _DRAWS) * rng.choice([0.3, 1, 3], _DRAWS))
                near = self.declared[parameter.name] * factor
                levels[:, j] = np.where(rng.random(_DRAWS) < 0.8, near, levels[:, j])
        return levels

    def _curve(self, points: Array, order: int = 0) -> Num:
        return self.block.values(points, order).first(self.component, self.name)

    def residuals(self, points: Array) -> Array:
        """Outside the parameter's domain they are infinite, which turns a search back."""
        curve = np.broadcast_to(self._curve(points), (len(points), self.block.rows))
        inside = (curve >= self.domain.lower) & (curve <= self.domain.upper)
        return np.where(inside, (curve - self.target) * self.root, np.inf)

    def misfit(self, points: Array) -> Array:
        return (self.residuals(points) ** 2).sum(1)

    def hop(self, point: Array, draws: Array, rng: np.random.Generator) -> Array:
        """Redraw a few parameters and descend: one peak or period of many is found this way."""
        first, count = rng.integers(len(self.at)), rng.integers(1, 4)
        redrawn = self.at[first : first + count]
        trials = np.tile(point, (8, 1))
        trials[:, redrawn] = rng.choice(draws, 8)[:, redrawn]
        rivals = np.array([point, self.descend(trials[self.misfit(trials).argmin()], 40)])
        return rivals[self.misfit(rivals).argmin()]

    def descend(self, point: Array, steps: int) -> Array:
        """Levenberg-Marquardt, as in MINPACK."""
        from scipy.optimize import leastsq

        def moved(values: Array) -> Array:
            result = point.copy()
            result[self.at] = values
            return result[None]

        def residuals(values: Array) -> Array:
            return self.residuals(moved(values))[0].clip(-_HUGE_RESIDUAL, _HUGE_RESIDUAL)

        def jacobian(values: Array) -> Array:
            slopes = self.block.jacobian(self._curve(moved(values), order=1))[:, self.at]
            slopes = slopes * self.root[:, None]
            return np.nan_to_num(slopes, posinf=_HUGE_RESIDUAL, neginf=-_HUGE_RESIDUAL)

        if self.block.rows < len(self.at) or not np.isfinite(self.misfit(point[None])[0]):
            return point
        found = leastsq(residuals, point[self.at], Dfun=jacobian, full_output=True, maxfev=steps)
        return moved(found[0])[0]
