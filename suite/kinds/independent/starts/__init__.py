"""Starting values, and the units that make theta well scaled."""

from collections.abc import Iterator

import numpy as np

from suite.families.family import Layout
from suite.kinds.independent import coefficients
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Parameters
from suite.kinds.independent.starts.curves import Curve, inputs
from suite.kinds.independent.starts.groups import (
    heavy_tailed_starts,
    mixture_starts,
    moved_components,
    random_cores,
)
from suite.kinds.independent.starts.regression import Starter, averager
from suite.likelihood.bounds import Box, read_bounds
from suite.numerics import Array, batches
from suite.numerics.batching import SEARCH_SEED

_WIDEST_UNIT = 1e3  # times its start, for an expression's input that has no effect there
_MOST_WIDENINGS = 30  # each doubles a scale


def starting_points(block: Block, rng: np.random.Generator) -> Array:
    """Coefficients of the white matrices, as rows, the most promising first."""
    points, parameters = _sought(block, rng), block.parameters
    bounds = read_bounds(block.model, coefficients.raw_coefficients(parameters), ())
    basis = coefficients.linear_map(parameters) if bounds else np.zeros((0, parameters.size))
    box = Box(bounds, basis)
    if (box.clearances(points) > 0).all():
        return points
    if is_lost := bool(block.model.symbols) and not box.holds(points[0]):
        points = np.vstack([_sought(block, rng, box), points])
    unit = natural_units(block, points[0])
    points = Box(bounds, basis * unit).inside(points / unit, block.frequencies.sum()) * unit
    possible = _likeliest(block, points)
    return points[possible if is_lost else np.sort(possible)] if len(possible) else points


def _sought(block: Block, rng: np.random.Generator, box: Box | None = None) -> Array:
    """Starting points, whose curves are within any `box`."""
    parameters, model = block.parameters, block.model
    if has_rival_maxima(parameters):  # which of them is reported must not depend on the seed
        rng = np.random.default_rng(SEARCH_SEED)
    starter = Starter(block, rng, box)
    points = [_widened(starter, point) for point in starter.with_components_alike()]
    if model.components > 1:
        points = mixture_starts(starter, points[0])
    else:
        points = _by_likelihood(starter, points)
        points += heavy_tailed_starts(starter, points[0])
    if (more := _wanted(parameters) - len(points)) > 0:
        scale = natural_units(block, points[0]) * np.linspace(0.7, 2.0, more)[:, None]
        points += list(points[0] + scale * rng.standard_normal(scale.shape))
    # The search for a curve has used the user's values already.
    if model.start and not model.symbols and model.components == 1:
        points.insert(0, _declared(parameters, points[0]))
    return _feasible(block, np.array([_covering(starter, point) for point in points]))


def has_rival_maxima(parameters: Parameters) -> bool:
    """Whether each way to group the rows may give a maximum of its own."""
    return parameters.model.components > 1 or bool(parameters.family.heavy_tails)


def further_starts(block: Block, best: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Endless coefficients from which a maximum higher than the one at `best` may be reached."""
    starts = moved_components if block.model.components > 1 else random_cores
    return starts(Starter(block, rng), best)


def _widened(starter: Starter, point: Array) -> Array:
    """Rows that share their limits seem to be fitted exactly. Their spread then starts from the
    size of those limits, since one of zero leaves no slope to climb."""
    seen, family, average = starter.block.observed, starter.family, averager(starter.weights)
    if not seen.is_censored or family.support.discrete or not family.start:
        return point
    fitted = starter.fitted(starter.parameters.components[0], point)
    if np.any(seen.lower == seen.upper) or not np.allclose(fitted, starter.guess(average)):
        return point
    is_bounded = np.isfinite(seen.upper - seen.lower)
    nearby = np.where(is_bounded, (starter.y + seen.lower) / 2, starter.y / 2)
    for name, target in family.start(nearby, fitted, average).items():
        for component in starter.parameters.components:
            point = starter.aim(component, name, target, point, starter.weights)[0]
    return point


def _covering(starter: Starter, point: Array) -> Array:
    """Where the support moves, a point that is widened until every row lies well inside."""
    block, name, wider = starter.block, starter.family.widened_by, point
    if not name or np.isfinite(block.evaluate(point[None], 0, None).value[0]):
        return point
    for _ in range(_MOST_WIDENINGS):
        is_covered = np.isfinite(block.evaluate(wider[None], 0, None).value[0])
        for component in starter.parameters.components:
            target = 2 * np.ravel(block.values(wider[None]).first(component, name))
            wider = starter.aim(component, name, target, wider, starter.weights)[0]
        if is_covered:
            return wider
    return point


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
    # Few distinct rows give a mixture few groupings.
    return max(parameters.family.starts, least, 12 if model.components > 1 else 0)


def natural_units(block: Block, start: Array) -> Array:
    """For predictors in the units of the data, the change that matters about as much to a row
    as a unit change on a log or logit scale."""
    parameters, unit = block.parameters, np.ones(len(start))
    scaled = [s for s in parameters.bound if s.predictors and s.link.lower == -np.inf]
    if not scaled or (block.model.support.ordered and not block.model.symbols):
        return unit
    curvatures = block.pointwise(block.values(start[None], order=2)).second
    is_rough = block.family.is_location and (block.family.ends or block.family.corner)
    for parameter in scaled:
        for p in parameter.predictors:
            size = np.mean(np.abs(curvatures.get((p.index, p.index), 0.0))) ** -0.5
            largest = np.abs(start[p.at]).max(initial=0.0)
            if parameter.name not in block.model.parameters:
                size = min(size, _WIDEST_UNIT * max(largest, 1.0))
            if is_rough and parameter is parameters.of_family[0]:
                size = _residual_spread(
                    block, start
                )  # curvature at an end or a corner is 0, or huge
            unit[p.at] = size if 0 < size < np.inf else largest or 1.0
    return unit


def _residual_spread(block: Block, start: Array) -> float:
    first = block.values(start[None]).of(block.parameters.components[0], block.family.first.name)
    residuals = first.link.forward(block.observed.y) - first.eta
    return float(np.ptp(np.quantile(residuals[np.isfinite(residuals)], [0.15, 0.85]))) / 2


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
