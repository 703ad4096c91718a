"""Starts that are fitted to groups of rows: a mixture's components, or the core of heavy tails."""

from collections.abc import Iterator

import numpy as np

from suite.kinds.independent import mixtures
from suite.kinds.independent.parameters import positions
from suite.kinds.independent.starts.regression import Starter, averager
from suite.numerics import TIE, TINY, Array

_TRACE = 0.1  # rows' worth of all the data in every group, so that none is fitted exactly
_TAKEN = 0.8  # the share of its rows that a moved component takes from the others
_WIDENED = 0.5  # for each moved component, the chance of a widened one too, under censoring
_FIRST_CLUSTERS, _MOST_CLUSTERS = 4, 12  # tried in the first starts, and in further ones
_CONCENTRATIONS = 2  # as in Rousseeuw and Van Driessen (2006), enough to tell good cores from bad


def mixture_starts(starter: Starter, alike: Array) -> list[Array]:
    """Each component fitted to a group of rows, for each of many groupings."""
    count, residuals = len(starter.parameters.components), _residuals(starter, alike)
    numbers, points = np.arange(count)[:, None], {}
    for groups in _groupings(starter, residuals, count):
        if (key := tuple(np.sort(np.bincount(groups, residuals[0], count)))) not in points:
            points[key] = _fitted_to(starter, alike, (groups == numbers) + _TRACE / len(groups))
    # The last component on a dense cluster, and the others side by side.
    others = (_ranks(residuals[0], starter.weights) * (count - 1)).astype(int) == numbers
    clustered = [
        _fitted_to(starter, alike, _with_moved(others, count - 1, _TAKEN * cluster))
        for cluster in _clusters(starter, residuals)[:_FIRST_CLUSTERS]
    ]
    return [*points.values(), *clustered]


def moved_components(starter: Starter, point: Array) -> Iterator[Array]:
    """Endless starts near a mixture's maximum, after Ueda et al. (2000): one component leaves its
    rows to the others, and takes part of another's, or a cluster anywhere."""
    block, rng, weights = starter.block, starter.rng, starter.weights
    alike = starter.with_components_alike()[0]
    joint = mixtures.joint_logs(block, block.values(point[None]))
    residuals, count = _residuals(starter, alike), len(joint)
    fewest, clusters = _fewest(starter), _clusters(starter, residuals)
    smallest = np.argmin(mixtures.memberships(joint) @ weights)
    seen = block.observed
    is_open = seen.is_censored and not np.isfinite(seen.upper - seen.lower).all()
    while True:
        if is_open and rng.random() < _WIDENED:
            yield _with_one_widened(starter, alike, joint, residuals)
        moved = smallest if rng.random() < 1 / 3 else rng.integers(count)
        others, shares = np.delete(np.arange(count), moved), np.zeros(joint.shape)
        shares[others] = mixtures.memberships(joint[others])
        move, host = rng.random(), rng.choice(others)
        if move < 0.4:
            near = _near(starter, residuals, weights * (shares[host] + TIE), rng.uniform(0.2, 0.8))
            taken = near * (np.arange(count) == host)[:, None]
        elif move < 0.8 and clusters:
            taken = _TAKEN * clusters[int(len(clusters) * rng.random() ** 2)]
        else:
            part = np.exp(rng.uniform(*np.sort(np.log([fewest / weights.sum(), 1 / count]))))
            taken = _TAKEN * _near(starter, residuals, weights, part)
        yield _fitted_to(starter, alike, _with_moved(shares, moved, taken))


def _with_one_widened(starter: Starter, alike: Array, joint: Array, residuals: Array) -> Array:
    """The component with the most rows beyond a limit, stretched over the others' outliers.

    Those rows alone draw it away to infinity, where it no longer feels any other.
    """
    seen, rng, weights = starter.block.observed, starter.rng, starter.weights
    shares, is_open = mixtures.memberships(joint), ~np.isfinite(seen.upper - seen.lower)
    wide = np.argmax(shares @ (weights * is_open))
    rank = _ranks(residuals[0], weights * ~is_open + TIE)
    score = (rank, 1 - rank, _ranks(np.logaddexp.reduce(joint), weights))[rng.integers(3)]
    score = np.where(is_open, np.inf, score)
    outliers = ~is_open & (score <= score.min() + 0.3 * rng.random() ** 2)
    shares = _with_moved(shares, wide, outliers | (np.arange(len(joint)) == wide)[:, None])
    point = _fitted_to(starter, alike, shares)
    stress = rng.uniform(0.1, 1) * (shares[wide] @ weights) / (outliers @ weights + TIE)
    stretched = weights * (shares[wide] + stress * outliers + TIE)
    return starter.fit(starter.parameters.components[wide], point, stretched, search=False)[0]


def _with_moved(shares: Array, moved: int | np.integer, taken: Array) -> Array:
    """The components' shares of the rows, once the `moved` one has `taken` part of the others'."""
    result = shares * (1 - taken)
    result[moved] = (shares * taken).sum(0)
    return result


def _fewest(starter: Starter) -> int:
    """The rows that a component needs, so as not to collapse."""
    return len(mixtures.own_coefficients(starter.parameters.components[0])) + 1


def _near(starter: Starter, residuals: Array, weights: Array, part: float) -> Array:
    """The rows, with this `part` of the weight, that are nearest to a random one."""
    row = _random_row(starter, residuals, weights)
    distance = _distances(starter, residuals, row, tilted=starter.rng.random() < 0.5)
    return distance <= distance[_ranks(distance, weights) < part].max(initial=0)


def _random_row(starter: Starter, residuals: Array, odds: Array) -> int:
    """Drawn by its residual's rank, so that the order of the rows does not matter."""
    order = np.argsort(residuals[0])
    return int(starter.rng.choice(order, p=odds[order] / odds.sum()))


def _clusters(starter: Starter, residuals: Array) -> list[Array]:
    """Runs of residuals that are much denser than those around them, the most surprising first."""
    if len(residuals) > 1:
        return []
    values, fewest = residuals[0], _fewest(starter)
    ordered, rows = np.sort(values), len(values)
    found: list[tuple[float, float, float]] = []
    for size in np.unique(np.geomspace(fewest, max(fewest, rows / 6), 8).astype(int)):
        first = np.arange(rows - size + 1)
        last = first + size - 1
        low, high = (first - 2 * size).clip(0), (last + 2 * size).clip(max=rows - 1)
        width = ordered[last] - ordered[first]
        expected = (high - low) * width / (ordered[high] - ordered[low] + TINY) + TINY
        # The scan statistic of a Poisson count. A run of ties could only collapse.
        surprise = (size - 1) * (np.log((size - 1) / expected) - 1) + expected
        dense = np.flatnonzero((width > 0) & (expected < size - 1))
        dense = dense[np.argsort(-surprise[dense])[: 4 * _MOST_CLUSTERS]]
        found += zip(surprise[dense], ordered[first[dense]], ordered[last[dense]])
    runs: list[tuple[float, float]] = []
    for _, start, end in sorted(found, reverse=True):
        if len(runs) == _MOST_CLUSTERS:
            break
        if not any(start <= b and a <= end and end - start < 3 * (b - a) for a, b in runs):
            runs.append((start, end))
    return [(start <= values) & (values <= end) for start, end in runs]


def heavy_tailed_starts(starter: Starter, point: Array) -> list[Array]:
    """For ever heavier tails, the fit to the ever fewer rows that are not outliers."""
    tails, every = starter.family.heavy_tails, np.ones(starter.block.rows)
    return [_concentrated(starter, point, every, value) for value in tails.starts] if tails else []


def random_cores(starter: Starter, point: Array) -> Iterator[Array]:
    """Endless starts for heavy tails, each grown from a few random rows."""
    rng, tails = starter.rng, starter.family.heavy_tails
    assert tails is not None
    ranks = np.argsort(np.argsort(_residuals(starter, point)[0]))  # the same in any order of rows
    while True:
        core = rng.permutation(starter.block.rows)[ranks] < starter.parameters.size
        yield _concentrated(starter, point, core, min(tails.starts) * np.exp(rng.uniform(-1, 2)))


def _concentrated(starter: Starter, point: Array, core: Array, heaviness: float) -> Array:
    """The fit to the rows that agree best with those in `core`: as many as such tails rest on."""
    component, weights = starter.parameters.components[0], starter.weights
    guess, tails = starter.guess(averager(weights)), starter.family.heavy_tails
    assert tails is not None
    for _ in range(_CONCENTRATIONS + 1):
        point = starter.fit(component, point, weights * (core + TIE), search=False)[0]
        misfit = np.abs(guess - starter.fitted(component, point))
        core = _ranks(misfit, weights) < max(tails.core(heaviness), 0.5)
    return starter.aim(component, tails.parameter, heaviness, point, weights)[0]


def _fitted_to(starter: Starter, point: Array, shares: Array) -> Array:
    """Each component fitted to its shares of the rows. What they have in common is averaged."""
    parameters, weights = starter.parameters, starter.weights
    sizes = shares @ weights + 1
    pooled, mixing = np.zeros(parameters.size), sizes / sizes.sum()
    for component, own, weight in zip(parameters.components, shares, mixing):
        point = starter.fit(component, point, weights * (own + TIE), search=False)[0]
        pooled += weight * point
    shared = positions(p for p in parameters.components[0].values() if p.is_shared)
    point[shared] = pooled[shared]
    return starter.aim(parameters.modifiers, "weight", list(mixing), point, weights)[0]


def _residuals(starter: Starter, alike: Array) -> Array:
    """The standardized residuals from the fit of one component, as (columns, rows)."""
    labels = starter.family.support.levels
    guess = starter.y if labels else starter.guess(averager(starter.weights))
    fitted = starter.fitted(starter.parameters.components[0], alike)
    residuals = np.nan_to_num(np.atleast_2d(guess)) - fitted
    return residuals / (residuals.std(1, keepdims=True) + TINY)


def _ranks(score: Array, weights: Array) -> Array:
    """The share of the weight that is below each row's score."""
    order, rank = np.argsort(score), np.empty(len(score))
    rank[order] = weights[order].cumsum() - weights[order] / 2
    return rank / weights.sum()


def _distances(starter: Starter, residuals: Array, row: int, tilted: bool) -> Array:
    """Each row's squared distance from this one, or if `tilted` from a random line through it."""
    predictors = starter.block.matrices[0][0].dense
    tilt = starter.rng.normal(size=(len(residuals), len(predictors))) * tilted
    rise = tilt @ (predictors - predictors[:, [row]]) / len(predictors) ** 0.5
    return ((residuals - (residuals[:, [row]] + rise)) ** 2).sum(0)


def _groupings(starter: Starter, residuals: Array, count: int) -> Iterator[Array]:
    """Many ways to split the rows into `count` groups, each as a group number per row."""
    rng, weights = starter.rng, starter.weights
    axis = np.linalg.svd(residuals, full_matrices=False)[0][:, 0]
    main = np.copysign(1, axis[0]) * axis @ residuals
    even, rank = np.arange(1, count) / count, _ranks(main, weights)
    yield np.searchsorted(even, rank)
    yield np.searchsorted(even, _ranks(np.abs(main), weights))
    yield np.searchsorted(main.min() + np.ptp(main) * even, main)
    for attempt in range(8 * count + 5 - _FIRST_CLUSTERS):
        if attempt % 3 == 0:
            yield np.searchsorted(np.sort(rng.random(count - 1)), rank)
            continue
        # The nearest of a few random rows, each drawn far from the others.
        distances: list[Array] = []
        for _ in range(count):
            odds = weights * (np.min(distances, axis=0) + TIE) if distances else weights
            row = _random_row(starter, residuals, odds)
            distances.append(_distances(starter, residuals, row, tilted=attempt % 3 == 2))
        yield np.argmin(distances, axis=0)
