"""What only finite mixtures need: groupings to start from, an order, and a test for collapse."""

from collections.abc import Iterator

import numpy as np

from suite.families.laws import ExtraZeros, Mixture
from suite.likelihood.block import Block
from suite.likelihood.wiring import Scope, Values, Wiring
from suite.numerics.jet import Array


def groupings(
    residuals: Array, predictors: Array, weights: Array, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Each row's group, in many ways. `residuals` is (columns, rows) and standardized."""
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
            odds = chance * (np.min(distances, axis=0) + 1e-9) if distances else chance
            row = rng.choice(rows, p=odds / odds.sum())
            tilt = rng.normal(size=(len(residuals), len(predictors))) * (attempt % 3 - 1)
            line = (
                residuals[:, [row]]
                + tilt @ (predictors - predictors[:, [row]]) / len(predictors) ** 0.5
            )
            distances.append(((residuals - line) ** 2).sum(0))
        yield np.argmin(distances, axis=0)


def _own_coefficients(wiring: Wiring, scope: Scope) -> Array:
    slices = [
        wiring.predictors[index].at
        for source in scope.values()
        if not wiring.is_shared(source)
        for index in source.predictors
    ]
    return np.unique(np.concatenate([np.arange(at.start, at.stop) for at in slices]))


def in_order(block: Block, coefficients: Array) -> Array:
    """Components by the mean of their first parameter that is not shared."""
    wiring, values = block.wiring, block.values(coefficients[None])
    mixing = wiring.outer["weight"]
    if not mixing.predictors:
        return coefficients
    name = next(
        name
        for name in (*wiring.model.distribution.by_name, *wiring.scopes[0])
        if wiring.scopes[0][name].fixed is None and not wiring.is_shared(wiring.scopes[0][name])
    )
    keys = []
    for scope in wiring.scopes:
        value = values.of(scope, name)
        keys.append(np.mean((value[0] if hasattr(value, "__len__") else value).value))
    order = np.argsort(keys, kind="stable")
    own = [_own_coefficients(wiring, scope) for scope in wiring.scopes]
    result = coefficients.copy()
    for new, old in enumerate(order):
        result[own[new]] = coefficients[own[old]]
    places = [wiring.predictors[index].at for index in mixing.predictors]
    scores = [0 * coefficients[places[0]], *(coefficients[at] for at in places)]
    for at, old in zip(places, order[1:]):
        result[at] = scores[old] - scores[order[0]]
    return result


def collapsed(block: Block, values: Values) -> str | None:
    """Names a component that has shrunk onto a few rows, where the density has no bound.

    That is one that holds no more rows than it has parameters, or under five rows for each
    parameter at over 30 times the density of the broadest component.
    """
    wiring, law, params = block.wiring, block.law, values.params(block.given)
    names = wiring.model.distribution.by_name
    spreads = [wiring.scopes[0][name] for name in list(names)[1:]]
    if all(source.fixed is not None or wiring.is_shared(source) for source in spreads):
        return None
    if isinstance(law, ExtraZeros):
        law, params = law.inner, params["base"]
    assert isinstance(law, Mixture)
    joint = np.array(
        [np.broadcast_to(j, (1, block.rows))[0] for j in law.joint(block.seen["y"], params)]
    )
    usable = np.isfinite(joint.max(0))
    shares = np.exp(joint - np.logaddexp.reduce(joint))[:, usable]
    shares = shares * (1.0 if block.weights is None else block.weights[usable])
    counts = shares.sum(1)
    heights = (shares * joint[:, usable].clip(-1e300)).sum(1) / counts - np.log(
        counts / counts.sum()
    )
    own = len(_own_coefficients(wiring, wiring.scopes[0])) / len(wiring.labels)
    alive = counts > 1e-3  # one that has merely vanished is a boundary
    excess = (heights - heights[alive].min(initial=np.inf)) / len(wiring.labels)
    bad = alive & (
        (counts < own + 0.5) | ((counts < 5 * own) & (excess > np.log(30))) | (excess > 14)
    )
    if not bad.any():
        return None
    return f"a component collapses onto {counts[bad][0]:.0f} row(s); try fewer, or a shared spread"
