"""What only finite mixtures need: an order for their components, and a test for collapse."""

import numpy as np

from suite.families.modifiers import ExtraZeros, Mixture
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component, Values, positions
from suite.numerics import HUGE, Array

_VANISHED = 1e-3  # rows: a component with fewer is a boundary case, and has not collapsed


def own_coefficients(component: Component) -> Array:
    """The positions of the coefficients that it does not share."""
    return np.unique(positions(p for p in component.values() if not p.is_shared))


def in_order(block: Block, coefficients: Array) -> Array:
    """Components by the mean of their first parameter that is not shared."""
    parameters, values = block.parameters, block.values(coefficients[None])
    mixing = parameters.modifiers["weight"]
    if not mixing.predictors:
        return coefficients
    candidates = (*parameters.of_family, *parameters.components[0].values())
    name = next(p.name for p in candidates if p.fixed is None and not p.is_shared)
    keys = [np.mean(values.first(component, name)) for component in parameters.components]
    order = np.argsort(keys, kind="stable")
    own = [own_coefficients(component) for component in parameters.components]
    result = coefficients.copy()
    for new, old in enumerate(order):
        result[own[new]] = coefficients[own[old]]
    places = [p.at for p in mixing.predictors]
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
    if all(p.fixed is not None or p.is_shared for p in parameters.of_family[1:]):
        return None
    if isinstance(law, ExtraZeros):
        law, params = law.inner, params["base"]
    assert isinstance(law, Mixture)
    joint = np.array([block.by_row(log) for log in law.joint(block.quantities.y, params)])
    usable = np.isfinite(joint.max(0))
    shares = np.exp(joint - np.logaddexp.reduce(joint))[:, usable] * block.frequencies[usable]
    counts = shares.sum(1)
    mean_joint = (shares * joint[:, usable].clip(-HUGE)).sum(1) / counts
    heights = mean_joint - np.log(counts / counts.sum())
    own = len(own_coefficients(parameters.components[0])) / len(parameters.labels)
    alive = counts > _VANISHED
    excess = (heights - heights[alive].min(initial=np.inf)) / len(parameters.labels)
    is_narrow = ((counts < 5 * own) & (excess > np.log(30))) | (excess > 14)
    bad = alive & ((counts < own + 0.5) | is_narrow)
    if not bad.any():
        return None
    return f"a component collapses onto {counts[bad][0]:.0f} row(s); try fewer, or a shared spread"
