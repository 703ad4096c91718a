"""Starting values for a mixture: each component fitted to its own group of rows."""

from collections.abc import Iterator

import numpy as np

from suite.kinds.independent.parameters import positions
from suite.kinds.independent.starts.regression import Starter, averager
from suite.numerics import TIE, TINY, Array


def mixture_starts(starter: Starter, alike: Array) -> list[Array]:
    """A point for each distinct grouping. Shared parameters are averaged over the groups."""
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
