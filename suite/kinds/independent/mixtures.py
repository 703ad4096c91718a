"""What only finite mixtures need: an order for their components, and a test for collapse."""

import itertools

import numpy as np

from suite.families.modifiers import ExtraZeros, Mixture
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Component, Values, positions
from suite.numerics import HUGE, Array

_VANISHED = 1e-3  # rows: a component with fewer is a boundary case, and has not collapsed
_NARROW = np.log(30)  # in log density a column, above the broadest component's
_SPIKE = 14.0  # the same, where one column sits on tied values, however many
_ON_ONE_VALUE = 0.99  # of a component's rows: the rest cannot hold its spread open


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
    return reordered(block, coefficients, np.argsort(keys, kind="stable"))


def relabellings(block: Block, coefficients: Array) -> Array:
    """The coefficients with the components in every order, unless fixed weights label them."""
    if block.model.components == 1 or not block.parameters.modifiers["weight"].predictors:
        return coefficients[None]
    orders = itertools.permutations(range(block.model.components))
    return np.array([reordered(block, coefficients, np.array(order)) for order in orders])


def reordered(block: Block, coefficients: Array, order: Array) -> Array:
    parameters, mixing = block.parameters, block.parameters.modifiers["weight"]
    own = [own_coefficients(component) for component in parameters.components]
    result = coefficients.copy()
    for new, old in enumerate(order):
        result[own[new]] = coefficients[own[old]]
    places = [p.at for p in mixing.predictors]
    scores = [0 * coefficients[places[0]], *(coefficients[at] for at in places)]
    for at, old in zip(places, order[1:]):
        result[at] = scores[old] - scores[order[0]]
    return result


def joint_logs(block: Block, values: Values) -> Array:
    """The log of each component's weight times its likelihood, as (components, rows)."""
    law, params, seen = block.law, values.params(block.given), block.quantities
    if isinstance(law, ExtraZeros):
        law, params = law.inner, params["base"]
    assert isinstance(law, Mixture)
    if seen.is_censored:
        logs = [law.inner.between(seen.lower, seen.upper, own) for own in params["components"]]
    else:
        logs = [law.inner.logpdf(seen.y, own) for own in params["components"]]
    return np.array([block.by_row(log + params["weight"][j].log) for j, log in enumerate(logs)])


def memberships(joint: Array) -> Array:
    """The chance that each row is from each component; all zero where it can be from none."""
    return np.nan_to_num(np.exp(joint - np.logaddexp.reduce(joint)))


def collapsed(block: Block, values: Values) -> str | None:
    """Names a component that has shrunk onto a few rows, where the density has no bound.

    That is one that holds no more rows than it has parameters; or, at over 30 times the density
    of the broadest component, under five rows for each parameter or only one value. Censored rows
    have no density, so they hold no spread open, and a component of only those cannot collapse.
    """
    parameters, seen = block.parameters, block.observed
    if all(p.fixed is not None or p.is_shared for p in parameters.of_family[1:]):
        return None
    joint = joint_logs(block, values)
    shares = memberships(joint) * block.frequencies
    counts = shares.sum(1)
    if seen.is_censored:
        shares = shares * (seen.lower == seen.upper)
    mean_joint = (shares * np.nan_to_num(joint).clip(-HUGE)).sum(1) / shares.sum(1)
    heights = mean_joint - np.log(counts / counts.sum())
    own = len(own_coefficients(parameters.components[0])) / len(parameters.labels)
    alive = shares.sum(1) > _VANISHED
    excess = heights - heights[alive].min(initial=np.inf) - _NARROW * len(parameters.labels)
    is_narrow = ((shares.sum(1) < 5 * own) & (excess > 0)) | (excess > _SPIKE - _NARROW)
    if block.family.support.single and (excess > 0).any():
        tied = np.unique(seen.y, return_inverse=True)[1]
        on_one = np.array([np.bincount(tied, share).max() for share in shares])
        is_narrow |= (excess > 0) & (on_one > _ON_ONE_VALUE * shares.sum(1))
    bad = alive & ((counts < own + 0.5) | is_narrow)
    if not bad.any():
        return None
    return f"a component collapses onto {counts[bad][0]:.0f} row(s); try fewer, or a shared spread"
