"""What only finite mixtures need: an order for their components, and a test for collapse."""

import numpy as np

from suite.families.modifiers import ExtraZeros, Mixture
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component, Parameters
from suite.kinds.independent.values import Values
from suite.numerics import Array


def own_coefficients(parameters: Parameters, component: Component) -> Array:
    slices = [
        parameters.predictors[index].at
        for parameter in component.values()
        if not parameters.is_shared(parameter)
        for index in parameter.predictors
    ]
    return np.unique(np.concatenate([np.arange(at.start, at.stop) for at in slices]))


def in_order(block: Block, coefficients: Array) -> Array:
    """Components by the mean of their first parameter that is not shared."""
    parameters, values = block.parameters, block.values(coefficients[None])
    mixing = parameters.modifiers["weight"]
    if not mixing.predictors:
        return coefficients
    name = next(
        name
        for name in (*parameters.model.resolved_family.by_name, *parameters.components[0])
        if parameters.components[0][name].fixed is None
        and not parameters.is_shared(parameters.components[0][name])
    )
    keys = [np.mean(values.first(component, name)) for component in parameters.components]
    order = np.argsort(keys, kind="stable")
    own = [own_coefficients(parameters, component) for component in parameters.components]
    result = coefficients.copy()
    for new, old in enumerate(order):
        result[own[new]] = coefficients[own[old]]
    places = [parameters.predictors[index].at for index in mixing.predictors]
    scores = [0 * coefficients[places[0]], *(coefficients[at] for at in places)]
    for at, old in zip(places, order[1:]):
        result[at] = scores[old] - scores[order[0]]
    return result


def collapsed(block: Block, values: Values) -> str | None:
    """Names a component that has shrunk onto a few rows, where the density has no bound.

    That is one that holds no more rows than it has parameters, or under five rows for each
    parameter at over 30 times the density of the broadest component.
    """
    parameters, law, params = block.parameters, block.law, values.params(block.given)
    names = parameters.model.resolved_family.by_name
    spreads = [parameters.components[0][name] for name in list(names)[1:]]
    if all(parameter.fixed is not None or parameters.is_shared(parameter) for parameter in spreads):
        return None
    if isinstance(law, ExtraZeros):
        law, params = law.inner, params["base"]
    assert isinstance(law, Mixture)
    joint = np.array(
        [np.broadcast_to(j, (1, block.rows))[0] for j in law.joint(block.quantities.y, params)]
    )
    usable = np.isfinite(joint.max(0))
    shares = np.exp(joint - np.logaddexp.reduce(joint))[:, usable]
    shares = shares * block.frequencies[usable]
    counts = shares.sum(1)
    heights = (shares * joint[:, usable].clip(-1e300)).sum(1) / counts - np.log(
        counts / counts.sum()
    )
    own = len(own_coefficients(parameters, parameters.components[0])) / len(parameters.labels)
    alive = counts > 1e-3  # one that has merely vanished is a boundary
    excess = (heights - heights[alive].min(initial=np.inf)) / len(parameters.labels)
    bad = alive & (
        (counts < own + 0.5) | ((counts < 5 * own) & (excess > np.log(30))) | (excess > 14)
    )
    if not bad.any():
        return None
    return f"a component collapses onto {counts[bad][0]:.0f} row(s); try fewer, or a shared spread"
