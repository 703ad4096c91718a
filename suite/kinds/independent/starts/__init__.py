"""Starting values, and the units that make theta well scaled."""

from collections.abc import Iterator

import numpy as np

from suite.families.family import Layout
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Parameters, positions
from suite.kinds.independent.starts.curves import Curve, inputs
from suite.kinds.independent.starts.regression import Starter, averager
from suite.numerics import TIE, TINY, Array, batches

_WIDEST_UNIT = 1e3  # times its start, for an expression's input that has no effect there


def starting_points(block: Block, rng: np.random.Generator) -> Array:
    """Coefficients of the white matrices, as rows, the most promising first."""
    parameters, model, starter = block.parameters, block.model, Starter(block, rng)
    points = starter.with_components_alike()
    if model.components > 1:
        return _feasible(block, np.array(_mixture_starts(starter, points[0])))
    points = _by_likelihood(starter, points)
    if (more := _wanted(parameters) - len(points)) > 0:
        scale = natural_units(block, points[0]) * np.linspace(0.7, 2.0, more)[:, None]
        points += list(points[0] + scale * rng.standard_normal(scale.shape))
    if model.start and not model.symbols:  # the search for a curve has used them already
        points.insert(0, _declared(parameters, points[0]))
    return _feasible(block, np.array(points))


def _by_likelihood(starter: Starter, points: list[Array]) -> list[Array]:
    """Least squares flattens the expression of a spread toward a constant, which may be a plateau.
    So add the user's own start, and the random draws of the highest likelihood."""
    block, parameters = starter.block, starter.parameters
    component = parameters.first_component
    first, *others = parameters.model.parameters
    for name in (name for name in others if component[name].tree):
        level = np.ravel(block.values(points[0][None]).first(component, name))
        settled = inputs(component, first)
        curve = Curve(block, component, name, settled, level, points[0], starter.weights)
        if len(curve.at) > 1:
            draws = curve.place(curve.draws(starter.rng))[:1_000]
            rivals = np.vstack([points, curve.own_start(), draws[_likeliest(block, draws)[:60:20]]])
            points = list(rivals[_likeliest(block, rivals)]) or points
    return points


def _likeliest(block: Block, points: Array) -> Array:
    """The positions of the possible points, best first."""
    parts = batches(len(points), block.rows)
    values = np.concatenate([block.evaluate(points[part], 0, None).value for part in parts])
    return np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]


def _wanted(parameters: Parameters) -> int:
    """The number of starts: several where the likelihood is known to have several maxima."""
    model = parameters.model
    inflated_by_row = model.zero == "inflated" and parameters.modifiers["zi"].design is not None
    least = 4 if model.chosen_link.name == "cauchit" else 3 if inflated_by_row else 0
    return max(parameters.family.starts, least)


def natural_units(block: Block, start: Array) -> Array:
    """For predictors in the units of the data, the change that matters about as much to a row
    as a unit change on a log or logit scale."""
    parameters, unit = block.parameters, np.ones(len(start))
    scaled = [s for s in parameters.bound if s.predictors and s.link.lower == -np.inf]
    if not scaled or (block.model.support.ordered and not block.model.symbols):
        return unit
    curvatures = block.pointwise(block.values(start[None], order=2)).second
    for parameter in scaled:
        for p in parameter.predictors:
            size = np.mean(np.abs(curvatures.get((p.index, p.index), 0.0))) ** -0.5
            largest = np.abs(start[p.at]).max(initial=0.0)
            if parameter.name not in block.model.parameters:
                size = min(size, _WIDEST_UNIT * max(largest, 1.0))
            unit[p.at] = size if 0 < size < np.inf else largest or 1.0
    return unit


def _declared(parameters: Parameters, point: Array) -> Array:
    """With the user's values: a constant's own, or a predictor's intercept."""
    point = point.copy()
    for parameter in parameters.bound:
        if parameter.name in parameters.model.start and parameter.layout is not Layout.SHARES:
            value = parameters.model.start[parameter.name]
            for p in parameter.predictors:
                point[p.at] = 0.0
                point[p.at][:1] = value if parameter.design else parameter.link.forward(value)
    return point


def _feasible(block: Block, points: Array) -> Array:
    """Drop points outside the domain. Where it has edges, add ones with flatter predictors."""
    parameters = block.parameters
    if len(points) == 1 and not parameters.edges and block.model.chosen_link.name != "inverse":
        return points
    slopes = np.zeros(points.shape[1], dtype=bool)
    for p in parameters.predictors:
        slopes[p.at.start + 1 : p.at.stop] = p.design is not None and p.design.formula.intercept
    inside = np.isfinite(block.evaluate(points, 0, None).value)
    if inside.any() and not (parameters.edges and slopes.any()):
        return points[inside]
    # The rows seen here may be a sample, so the flat predictor stays as a last resort.
    shrunk = np.where(slopes, points[:1] * np.array([[0.9], [0.7], [0.4], [0.0]]), points[:1])
    possible = shrunk[np.isfinite(block.evaluate(shrunk, 0, None).value)]
    return np.vstack([points[inside], possible[[0, -1]] if len(possible) else points[:1]])


def _mixture_starts(starter: Starter, alike: Array) -> list[Array]:
    """Each component fitted to a group of rows, for each grouping. What is shared is averaged."""
    parameters, weights = starter.parameters, starter.weights
    count, residuals = len(parameters.components), _residuals(starter, alike)
    shared = positions(p for p in parameters.components[0].values() if p.is_shared)
    predictors, points = starter.block.matrices[0][0].dense, {}
    for groups in _groupings(residuals, predictors, weights, count, starter.rng):
        if (key := tuple(np.sort(np.bincount(groups, residuals[0], count)))) in points:
            continue
        sizes = np.bincount(groups, weights, count) + 1
        point, pooled, shares = alike, np.zeros(parameters.size), sizes / sizes.sum()
        for j, component in enumerate(parameters.components):
            own = weights * ((groups == j) + 0.1 / len(groups))
            point = starter.fit(component, point, own, search=False)[0]
            pooled += shares[j] * point
        point[shared] = pooled[shared]
        points[key] = starter.aim(parameters.modifiers, "weight", list(shares), point, weights)[0]
    return list(points.values())


def _residuals(starter: Starter, alike: Array) -> Array:
    """The standardized residuals from the fit of one component, as (columns, rows)."""
    labels = starter.family.support.levels
    guess = starter.y if labels else starter.guess(averager(starter.weights))
    fitted = starter.fitted(starter.parameters.components[0], alike)
    residuals = np.nan_to_num(np.atleast_2d(guess)) - fitted
    return residuals / (residuals.std(1, keepdims=True) + TINY)


def _groupings(
    residuals: Array, predictors: Array, weights: Array, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Many ways to split the rows into `count` groups, each as a group number per row."""
    rows, chance = len(weights), weights / weights.sum()
    main = np.linalg.svd(residuals, full_matrices=False)[2][0]

    def by_rank(score: Array, cuts: Array) -> Array:
        order, rank = np.argsort(score), np.empty(rows)
        rank[order] = chance[order].cumsum() - chance[order] / 2
        return np.searchsorted(cuts, rank)

    even = np.arange(1, count) / count
    yield by_rank(main, even)
    yield by_rank(np.abs(main), even)
    yield np.searchsorted(main.min() + np.ptp(main) * even, main)
    for attempt in range(8 * count + 5):
        if attempt % 3 == 0:
            yield by_rank(main, np.sort(rng.random(count - 1)))
            continue
        # The nearest of a few random rows, each drawn far from the others; on alternate
        # attempts, of random lines through them.
        distances: list[Array] = []
        for _ in range(count):
            odds = chance * (np.min(distances, axis=0) + TIE) if distances else chance
            row = rng.choice(rows, p=odds / odds.sum())
            tilt = rng.normal(size=(len(residuals), len(predictors))) * (attempt % 3 - 1)
            rise = tilt @ (predictors - predictors[:, [row]]) / len(predictors) ** 0.5
            line = residuals[:, [row]] + rise
            distances.append(((residuals - line) ** 2).sum(0))
        yield np.argmin(distances, axis=0)
