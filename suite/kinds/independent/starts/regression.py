"""Starting values by least squares on the family's rough guess of each parameter."""

from collections.abc import Callable, Collection

import numpy as np

from suite.design import Ones, solve_least_squares
from suite.families.family import Layout
from suite.families.laws import values_of
from suite.families.links import Link
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import BoundParameter, Component, Predictor
from suite.kinds.independent.starts import curves
from suite.kinds.independent.starts.bounded import BoundedCurve
from suite.kinds.independent.starts.search import search_curve
from suite.likelihood.bounds import Box
from suite.numerics import TIE, Array, Num

Average = Callable[[Num], float]
Targets = dict[str, Num]

_RIDGE = 1e-9  # keeps a regression solvable on a group that lacks some levels
_LEAST_SIZE = 1e-3  # stands for the size of targets that are all zero
_CLEARANCE = 0.01  # of the mean: how far from an edge a curve is aimed
_MARGIN = 1e-6  # keeps a probability off 0 and 1


class Starter:
    """`y` is a value inside the support for each row. `weights` discount the rows that say little
    about the family, such as zeros that may be extra. Curves are sought within any `box`."""

    def __init__(self, block: Block, rng: np.random.Generator, box: Box | None = None) -> None:
        self.block, self.rng, self.parameters, self.box = block, rng, block.parameters, box
        self.model, self.family = block.model, block.family
        self.y, relevance = self._typical_response()
        self.weights = block.frequencies * (relevance if relevance.any() else 1.0)

    def _typical_response(self) -> tuple[Num, Array]:
        seen, support = self.block.observed, self.family.support
        y = seen.y
        if not support.single:
            return y, np.ones(self.block.rows)
        if seen.is_censored:
            lower, upper = seen.lower, seen.upper
            lower = np.where(np.isfinite(lower), lower, np.where(np.isfinite(y), y, upper))
            y = (lower + np.where(np.isfinite(upper), upper, lower)) / 2
        usable = np.isfinite(y) & (support.discrete or (y > support.lower) & (y < support.upper))
        usable |= support.atom & (y == 0)
        y = np.where(usable, y, np.median(y[usable]) if usable.any() else 0.5)
        return y, usable * np.where(y == 0, 0.3 if self.model.zero else 1.0, 1.0)

    def with_components_alike(self) -> list[Array]:
        """One point, or several where an expression gives rival curves."""
        points = [np.zeros(self.parameters.size)]
        for component in self.parameters.components:
            points = self.fit(component, points[0], self.weights, search=True)
        if not self.model.zero:
            return points
        zeros = averager(self.block.frequencies)(self.block.observed.y == 0)
        share = np.clip(zeros * (0.5 if self.model.zero == "inflated" else 1.0), 0.02, 0.98)
        modifiers = self.parameters.modifiers
        return [self.aim(modifiers, "zi", share, point, self.weights)[0] for point in points]

    def guess(self, average: Average) -> Num:
        guess = self.family.guess
        return guess(self.y, average, **self.block.data.given) if guess else self.y

    def fitted(self, component: Component, point: Array) -> Num:
        """The first parameter at a point: an array, or a list of them."""
        value = values_of(self.block.values(point[None]).of(component, self.family.first.name))
        return list(map(np.ravel, value)) if isinstance(value, list) else np.ravel(value)

    def fit(self, component: Component, point: Array, weights: Array, search: bool) -> list[Array]:
        """Points like `point`, with one component's parameters suited to the weighted rows."""
        average, family = averager(weights), self.family
        first = family.first
        points = self.aim(component, first.name, self.guess(average), point, weights, search)
        rivals: list[Targets] = []
        for at, point in enumerate(points):
            fitted, given = self.fitted(component, point), self.block.data.given
            if first.link.lower == 0 and not isinstance(fitted, list):
                fitted = _inside(fitted, first.link, average)
            targets = family.start(self.y, fitted, average, **given) if family.start else {}
            if family.proposals:
                targets, *others = family.proposals(
                    self.y, fitted, weights, self._held(component, point)
                )
                rivals = others if not at and self.model.components == 1 else rivals
            points[at] = self._at(component, targets, point, weights, search)
            if family.rivals and not at and self.model.components == 1:
                rivals = family.rivals(self.y, fitted, average, **given)
        return points + [self._at(component, own, points[0], weights, False) for own in rivals]

    def _held(self, component: Component, point: Array) -> Targets:
        """The values of the family's parameters that depend on no coefficient."""
        values, names = self.block.values(point[None]), self.family.by_name
        held = (name for name in names if not curves.inputs(component, name))
        return {name: np.ravel(values.first(component, name)) for name in held}

    def _at(
        self, component: Component, targets: Targets, point: Array, weights: Array, search: bool
    ) -> Array:
        """With each parameter near its target. Without one the first stays where it is, and any
        other is 0 on its link's scale."""
        first, *others = self.family.by_name.values()
        if first.name in targets:
            point = self.aim(component, first.name, targets[first.name], point, weights)[0]
        settled = curves.inputs(component, first.name)
        for other in others:
            target = targets.get(other.name, other.link.inverse(0.0))
            point = self.aim(component, other.name, target, point, weights, search, settled)[0]
        return point

    def aim(
        self,
        component: Component,
        name: str,
        target: Num,
        point: Array,
        weights: Array,
        search: bool = False,
        settled: Collection[str] = (),
    ) -> list[Array]:
        """Points like `point`, with this parameter near its target and `settled` ones unmoved."""
        parameter, point = component[name], point.copy()
        if parameter.tree is not None:
            curve = self.curve(component, name, target, point, weights, settled)
            return search_curve(curve, self.rng) if search else [curve.refined()]
        targets = target if isinstance(target, list) else [target] * len(parameter.predictors)
        if parameter.layout is Layout.SHARES and parameter.predictors:
            etas = [np.log(share / targets[0]) for share in targets[1:]]
        else:
            average = averager(weights)
            etas = [parameter.link.forward(self._clear(parameter, t, average)) for t in targets]
        for predictor, eta in zip(parameter.predictors, etas):
            point[predictor.at] = self._regress(predictor, eta, weights)
        return [point]

    def curve(
        self,
        component: Component,
        name: str,
        target: Num,
        point: Array,
        weights: Array,
        settled: Collection[str] = (),
    ) -> curves.Curve:
        """An expression to fit. Counts of zero must not draw it exactly onto an edge."""
        domain = self.model.parameters[name].link
        if self.family.support.discrete and domain.lower == 0:
            margin = _CLEARANCE * (averager(weights)(target) or _LEAST_SIZE)
            target = np.clip(target, margin, domain.upper - margin)
        about = self.block, component, name, settled, target, point, weights
        return BoundedCurve(*about).within(self.box) if self.box else curves.Curve(*about)

    def _clear(self, parameter: BoundParameter, target: Num, average: Average) -> Num:
        """Keep a target away from values that its link cannot take."""
        domain = self.model.parameters[parameter.name].link
        if self.family.support.discrete and np.ndim(target):
            target = 0.7 * target + 0.3 * average(target)
        if domain.lower == -np.inf and parameter.link.name != "identity":
            sign = -1.0 if parameter.link.name == "inverse" and average(target) < 0 else 1.0
            return sign * np.maximum(sign * target, _floor(target, average))
        return _inside(target, domain, average) if domain.lower == 0 else target

    def _regress(self, predictor: Predictor, eta: Num, weights: Array) -> Array:
        matrix, offset = self.block.matrices[predictor.index]
        eta = np.nan_to_num(eta - offset, posinf=0.0, neginf=0.0)
        level = averager(weights)(eta)
        if isinstance(matrix, Ones):
            return np.array([level])
        intercept = predictor.design is not None and predictor.design.formula.intercept
        coefficients = np.zeros(matrix.width)
        if matrix.width and (np.ndim(eta) or not intercept):
            centred = eta - level if intercept else eta
            coefficients = solve_least_squares(matrix, centred, weights, ridge=_RIDGE)
        if intercept and not predictor.absorbed:
            coefficients[:1] += level
        return coefficients


def averager(weights: Array) -> Average:
    total = weights.sum()
    return lambda x: float((x * weights).sum() / total)


def _floor(values: Num, average: Average) -> float:
    return 0.05 * (average(np.abs(values)) or _LEAST_SIZE)


def _inside(values: Num, domain: Link, average: Average) -> Num:
    """Strictly inside the unit interval, or above zero."""
    if domain.upper == 1:
        margin = _MARGIN if TIE < average(values) < 1 - TIE else 0.01  # if all are at one edge
        return np.clip(values, margin, 1 - margin)
    return np.where(values > 0, values, _floor(values, average))
