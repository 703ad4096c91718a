"""What only finite mixtures need: an order for their components, and a test for collapse."""

import numpy as np

from suite.families.modifiers import ExtraZeros, Mixture
from suite.likelihood.block import Block
from suite.likelihood.values import Values
from suite.likelihood.wiring import Scope, Wiring
from suite.numerics.jet import Array


def own_coefficients(wiring: Wiring, scope: Scope) -> Array:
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
    keys = [np.mean(values.first(scope, name)) for scope in wiring.scopes]
    order = np.argsort(keys, kind="stable")
    own = [own_coefficients(wiring, scope) for scope in wiring.scopes]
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
    shares = shares * block.frequencies[usable]
    counts = shares.sum(1)
    heights = (shares * joint[:, usable].clip(-1e300)).sum(1) / counts - np.log(
        counts / counts.sum()
    )
    own = len(own_coefficients(wiring, wiring.scopes[0])) / len(wiring.labels)
    alive = counts > 1e-3  # one that has merely vanished is a boundary
    excess = (heights - heights[alive].min(initial=np.inf)) / len(wiring.labels)
    bad = alive & (
        (counts < own + 0.5) | ((counts < 5 * own) & (excess > np.log(30))) | (excess > 14)
    )
    if not bad.any():
        return None
    return f"a component collapses onto {counts[bad][0]:.0f} row(s); try fewer, or a shared spread"
