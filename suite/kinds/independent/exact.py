"""Exact estimators: cell means and proportions, and least squares."""

import numpy as np

from suite.design import Matrix, Ones
from suite.families.family import Layout
from suite.families.laws import values_of
from suite.families.links import IDENTITY
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import BoundParameter, Parameters
from suite.likelihood import ErrorScale, Estimand
from suite.likelihood.base import LeastSquares
from suite.numerics import TIE, Array
from suite.numerics.threads import spread

_EDGE = 1e-11  # a count that stands for zero, so that a supremum at infinity is within 1e-9
_BELOW_ONE = 2e-16  # the nearest that a probability comes to 1
_NO_SPREAD = 1e-200  # stands for a spread of zero, and can still be squared

# Each free parameter with its rows' cells, or with None for least squares.
Plan = list[tuple[BoundParameter, Array | None]]


def least_squares(block: Block) -> LeastSquares | None:
    """None unless the errors are normal, with one free spread and no modifier."""
    model, seen = block.model, block.observed
    if not block.family.least_squares or model.components > 1 or model.zero or model.rounded:
        return None
    if seen.is_truncated or (seen.is_censored and (seen.lower != seen.upper).any()):
        return None
    mean, spread = block.parameters.of_family
    design = spread.design
    constant = design is None or design.is_constant  # an offset gives known relative precisions
    if not (constant and spread.predictors) or spread.name in model.symbols:
        return None
    return LeastSquares(spread.predictors[0].at.start, mean.tree is None and mean.link is IDENTITY)


def error_scale(parameters: Parameters, estimands: list[Estimand]) -> ErrorScale | str:
    """See `NormalErrors`."""
    mean, *spreads = parameters.of_family
    if mean.fixed is not None:
        return "the mean is fixed, so the divisor n is unbiased already"
    if mean.tree is not None or mean.link is not IDENTITY:
        return "the mean is not linear in its coefficients"
    if not spreads or any(spread.design or not spread.predictors for spread in spreads):
        return "the spread is not one free constant"
    is_spread = np.array([e.parameter in spreads[0].labels for e in estimands])
    return ErrorScale(mean.design.rank if mean.design else 1, is_spread.astype(int), is_spread)


def solve(plan: Plan, whole: Block, blocks: list[Block]) -> Array:
    """The coefficients of the white matrices, given all the rows and the same in blocks."""
    coefficients = np.zeros(whole.parameters.size)
    for parameter, cells in plan:
        if cells is None:
            _least_squares(blocks, parameter, coefficients)
        else:
            _cell_estimates(whole, blocks, parameter, cells, coefficients)
    return coefficients


def plan(block: Block) -> Plan | None:
    """None if the model has no exact estimator."""
    parameters, model, family, seen = block.parameters, block.model, block.family, block.observed
    if not parameters.size:
        return []
    if model.components > 1 or model.zero or any(parameter.tree for parameter in parameters.bound):
        return None
    if (seen.is_censored or seen.is_truncated) and not family.memoryless:
        return None
    if seen.is_censored and not np.all((seen.upper == np.inf) | (seen.upper == seen.lower)):
        return None
    if seen.is_truncated and not np.all(seen.ceiling == np.inf):
        return None
    plan: Plan = []
    for parameter in (parameter for parameter in parameters.bound if parameter.predictors):
        if not family.by_name[parameter.name].exact:
            return None
        matrix, offset = block.matrices[parameter.predictors[0].index]
        exposure = family.additive and parameter.link.name == "log"
        is_mean = family.least_squares and parameter.name == family.first.name
        linear = is_mean and parameter.link.name == "identity"
        cells = _cells(matrix) if exposure or not np.ndim(offset) else None
        if cells is None and not linear:
            return None
        # The first parameter's estimate is exact only if the others are constant in its cells.
        if plan and not isinstance(matrix, Ones) and not _refines(plan[0][1], cells):
            return None
        plan.append((parameter, cells))
    return plan


def _cells(matrix: Matrix) -> Array | None:
    """Each row's cell, if the design gives every distinct row a free value of its own."""
    if isinstance(matrix, Ones):
        return np.zeros(matrix.rows, dtype=np.intp)
    probe = np.random.default_rng(0).normal(size=(1, matrix.width))
    for part in (matrix.block(slice(4 * matrix.width)), matrix):
        keys = part.times(probe)[0]
        ordered = np.sort(keys)
        edges = ordered[1:][np.diff(ordered) > TIE]
        if len(edges) >= matrix.width:
            return None
    return np.searchsorted(edges, keys, side="right")


def _refines(fine: Array | None, coarse: Array | None) -> bool:
    if fine is None or coarse is None:
        return False
    return len(np.unique([fine, coarse], axis=1).T) == fine.max() + 1


def _least_squares(blocks: list[Block], parameter: BoundParameter, coefficients: Array) -> None:
    """The white matrix is the Q of a QR decomposition, up to rounding or sampling, so its normal
    equations lose no accuracy."""
    (p,), scale = parameter.predictors, blocks[0].family.least_squares
    assert scale is not None

    def equations(block: Block) -> Array:
        (matrix, offset), weights = block.matrices[p.index], block.frequencies[None]
        pull = matrix.project((scale(block.observed.y) - offset) * weights)
        return np.vstack([matrix.cross(weights, matrix)[0], pull])

    system = np.sum(spread(equations, blocks), axis=0)
    coefficients[p.at] = np.linalg.solve(system[:-1], system[-1])


def _cell_estimates(
    whole: Block, blocks: list[Block], parameter: BoundParameter, cells: Array, coefficients: Array
) -> None:
    parameters, family, count = whole.parameters, whole.family, cells.max() + 1
    declared = family.by_name[parameter.name]
    earlier = list(family.by_name)[: list(family.by_name).index(parameter.name)]

    def statistic(block: Block) -> Array:
        assert declared.exact is not None
        values, seen = block.values(coefficients[None]), block.observed
        known = {name: values_of(values.of(parameters.components[0], name)) for name in earlier}
        top, bottom = declared.exact(seen.y, **known, **block.data.given)
        if family.memoryless:  # time at risk, per event
            top = top - np.maximum(seen.floor, 0.0) if seen.is_truncated else top
            bottom = seen.lower == seen.upper if seen.is_censored else bottom
        bottom = bottom * np.exp(block.matrices[parameter.predictors[0].index][1])
        parts = [*(top if isinstance(top, list) else [top]), bottom]
        return np.array([np.ravel(part * block.frequencies) for part in parts])

    sums = np.concatenate(spread(statistic, blocks), axis=1)
    if count == 1:
        sums = sums.sum(1, keepdims=True)
    else:
        sums = np.array([np.bincount(cells, row) for row in sums])
    tops, bottom = sums[:-1], np.where(sums[-1] == 0, _EDGE, sums[-1])
    if declared.link.lower == 0:
        tops = np.where(tops == 0, _EDGE if family.support.discrete else _NO_SPREAD, tops)
    estimates = (tops / bottom) ** declared.power
    if parameter.layout is Layout.SHARES:
        etas = np.log(estimates[1:] / estimates[0])
    else:
        top = 1 - np.maximum(_EDGE / bottom, _BELOW_ONE) if declared.link.upper == 1 else np.inf
        etas = parameter.link.forward(np.minimum(estimates, top))
    representative = np.zeros(count, dtype=np.intp)
    if count > 1:
        representative[cells] = np.arange(len(cells))
    for p, eta in zip(parameter.predictors, etas):
        rows = whole.matrices[p.index][0].block(representative).to_array()
        coefficients[p.at] = np.linalg.solve(rows, eta)
