"""Starting values, and the units that make theta well scaled."""

import numpy as np

from suite.families.family import Layout
from suite.likelihood.block import Block
from suite.likelihood.starts.curves import Curve, inputs
from suite.likelihood.starts.groups import mixture_starts
from suite.likelihood.starts.regression import Starter
from suite.likelihood.wiring import Wiring
from suite.numerics.jet import Array
from suite.numerics.threads import row_blocks


def starting_points(block: Block, rng: np.random.Generator) -> Array:
    """Coefficients of the white matrices, as rows, the most promising first."""
    wiring, model = block.wiring, block.wiring.model
    starter = Starter(block, rng)
    points = starter.with_components_alike()
    if model.components > 1:
        return _feasible(block, np.array(mixture_starts(starter, points[0])))
    points = _by_likelihood(starter, points)
    if (more := _wanted(wiring) - len(points)) > 0:
        scale = natural_units(block, points[0]) * np.linspace(0.7, 2.0, more)[:, None]
        points += list(points[0] + scale * rng.standard_normal(scale.shape))
    if model.start and not model.symbols:  # the search for a curve has used them already
        points.insert(0, _declared(wiring, points[0]))
    return _feasible(block, np.array(points))


def _by_likelihood(starter: Starter, points: list[Array]) -> list[Array]:
    """Least squares flattens the expression of a spread toward a constant, which may be a plateau.
    So add the user's own start, and the random draws of the highest likelihood."""
    block, wiring = starter.block, starter.wiring
    scope = wiring.scopes[0] | wiring.outer
    first, *others = wiring.model.parameters
    for name in (name for name in others if scope[name].tree):
        level = np.ravel(block.values(points[0][None]).first(scope, name))
        curve = Curve(block, scope, name, inputs(scope, first), level, points[0], starter.weights)
        if len(curve.at) > 1:
            draws = curve.place(curve.draws(starter.rng))[:1_000]
            rivals = np.vstack([points, curve.own_start(), draws[_likeliest(block, draws)[:60:20]]])
            points = list(rivals[_likeliest(block, rivals)]) or points
    return points


def _likeliest(block: Block, points: Array) -> Array:
    """The positions of the possible points, best first."""
    parts = row_blocks(len(points), 1 + 200_000 // block.rows)
    values = np.concatenate([block.evaluate(points[part], 0, None).value for part in parts])
    return np.argsort(-values, kind="stable")[: np.isfinite(values).sum()]


def _wanted(wiring: Wiring) -> int:
    """More than one where the likelihood is known to have several maxima."""
    model = wiring.model
    inflated_by_row = model.zero == "inflated" and wiring.outer["zi"].design is not None
    return max(
        model.distribution.starts, 4 * (model.chosen_link.name == "cauchit"), 3 * inflated_by_row
    )


def natural_units(block: Block, start: Array) -> Array:
    """For predictors in the units of the data, the change that matters about as much to a row
    as a unit change on a log or logit scale."""
    wiring, unit = block.wiring, np.ones(len(start))
    scaled = [s for s in wiring.sources if s.predictors and s.link.lower == -np.inf]
    if not scaled or (wiring.model.distribution.values.ordered and not wiring.model.symbols):
        return unit
    curvatures = block.pointwise(block.values(start[None], order=2)).second
    for source in scaled:
        for index in source.predictors:
            at = wiring.predictors[index].at
            size = np.mean(np.abs(curvatures.get((index, index), 0.0))) ** -0.5
            largest = np.abs(start[at]).max(initial=0.0)
            if source.name not in wiring.model.parameters:  # it may have no effect at the start
                size = min(size, 1e3 * max(largest, 1.0))
            unit[at] = size if 0 < size < np.inf else largest or 1.0
    return unit


def _declared(wiring: Wiring, point: Array) -> Array:
    """With the user's values: a constant's own, or a predictor's intercept."""
    point = point.copy()
    for source in wiring.sources:
        if source.name in wiring.model.start and source.layout is not Layout.SHARES:
            value = wiring.model.start[source.name]
            for at in (wiring.predictors[index].at for index in source.predictors):
                point[at] = 0.0
                point[at][:1] = value if source.design else source.link.forward(value)
    return point


def _feasible(block: Block, points: Array) -> Array:
    """Drop points outside the domain. Where it has walls, add ones with flatter predictors."""
    wiring = block.wiring
    if len(points) == 1 and not wiring.walls and wiring.model.chosen_link.name != "inverse":
        return points
    slopes = np.zeros(points.shape[1], dtype=bool)
    for p in wiring.predictors:
        slopes[p.at.start + 1 : p.at.stop] = p.design is not None and p.design.formula.intercept
    inside = np.isfinite(block.evaluate(points, 0, None).value)
    if inside.any() and not (wiring.walls and slopes.any()):
        return points[inside]
    # The rows seen here may be a sample, so the flat predictor stays as a last resort.
    shrunk = np.where(slopes, points[:1] * np.array([[0.9], [0.7], [0.4], [0.0]]), points[:1])
    possible = shrunk[np.isfinite(block.evaluate(shrunk, 0, None).value)]
    return np.vstack([points[inside], possible[[0, -1]] if len(possible) else points[:1]])
