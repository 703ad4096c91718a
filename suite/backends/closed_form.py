"""Exact estimators: cell means and proportions, least squares, centroid and covariance."""

import numpy as np

from suite.backends.backend import Backend, Estimate
from suite.families.family import Layout
from suite.families.laws import values_of
from suite.likelihood import CovarianceLikelihood, Likelihood, RowLikelihood
from suite.likelihood.block import Block
from suite.likelihood.matrix import Matrix, Ones
from suite.likelihood.wiring import Source
from suite.numerics.jet import Array
from suite.numerics.threads import spread

_EDGE = 1e-11  # a count that stands for zero, so that a supremum at infinity is within 1e-9


class ClosedForm(Backend):
    name = "closed-form"

    def refusal(self, likelihood: Likelihood) -> str | None:
        if isinstance(likelihood, CovarianceLikelihood):
            exact = _is_blocked(likelihood)
        else:
            exact = isinstance(likelihood, RowLikelihood) and _plan(likelihood) is not None
        return super().refusal(likelihood) or (None if exact else "it has no exact estimator")

    @np.errstate(all="ignore")
    def maximize(self, likelihood: Likelihood, starts: Array, careful: bool) -> list[Estimate]:
        if isinstance(likelihood, CovarianceLikelihood):
            _, mean, covariance = likelihood.moments[0]
            raw = np.r_[mean, covariance[likelihood.paths.row, likelihood.paths.column]]
            return [Estimate(np.linalg.solve(likelihood.to_coefficients, raw))]
        assert isinstance(likelihood, RowLikelihood)
        coefficients = np.zeros(likelihood.size)
        for source, cells in _plan(likelihood) or ():
            if cells is None:
                _least_squares(likelihood, source, coefficients)
            else:
                _cell_estimates(likelihood, source, cells, coefficients)
        return [Estimate(coefficients / likelihood.unit)]


def _is_blocked(likelihood: CovarianceLikelihood) -> bool:
    """Whether the variables fall into independent groups, each with a free covariance."""
    if likelihood.structure.has_paths or likelihood.paths.fixed.any():
        return False
    free = np.zeros((likelihood.width,) * 2)
    free[likelihood.paths.row, likelihood.paths.column] = free[
        likelihood.paths.column, likelihood.paths.row
    ] = 1
    unshared = len(likelihood.free) == likelihood.size - likelihood.width
    return unshared and bool(((free @ free > 0) == free).all() and free.diagonal().all())


def _plan(likelihood: RowLikelihood) -> list[tuple[Source, Array | None]] | None:
    """Each free parameter with its rows' cells (None for least squares), or None if inexact."""
    model, wiring, block = likelihood.model, likelihood.wiring, likelihood.whole
    family, seen = model.distribution, block.arrays["seen"]
    if not likelihood.size:
        return []
    if model.components > 1 or model.zero or any(source.tree for source in wiring.sources):
        return None
    if "lower" in seen or "floor" in seen:
        right_only = "lower" not in seen or np.all(
            (seen["upper"] == np.inf) | (seen["upper"] == seen["lower"])
        )
        if not (family.memoryless and right_only and np.all(seen.get("ceiling", np.inf) == np.inf)):
            return None
    plan: list[tuple[Source, Array | None]] = []
    for source in (source for source in wiring.sources if source.predictors):
        if not family.by_name[source.name].exact:
            return None
        matrix, offset = block.matrices[source.predictors[0]]
        exposure = family.additive and source.link.name == "log"
        linear = (
            family.least_squares
            and source.name == family.first.name
            and source.link.name == "identity"
        )
        cells = _cells(matrix) if exposure or not np.ndim(offset) else None
        if cells is None and not linear:
            return None
        # The first parameter's estimate is exact only if the others are constant in its cells.
        if plan and not isinstance(matrix, Ones) and not _refines(plan[0][1], cells):
            return None
        plan.append((source, cells))
    return plan


def _cells(matrix: Matrix) -> Array | None:
    """Each row's cell, if the design gives every distinct row a free value of its own."""
    if isinstance(matrix, Ones):
        return np.zeros(matrix.rows, dtype=np.intp)
    probe = np.random.default_rng(0).normal(size=(1, matrix.width))
    for part in (matrix.block(slice(4 * matrix.width)), matrix):
        keys = part.times(probe)[0]
        ordered = np.sort(keys)
        edges = ordered[1:][np.diff(ordered) > 1e-9]
        if len(edges) >= matrix.width:
            return None
    return np.searchsorted(edges, keys, side="right")


def _refines(fine: Array | None, coarse: Array | None) -> bool:
    return (
        fine is not None
        and coarse is not None
        and len(np.unique([fine, coarse], axis=1).T) == fine.max() + 1
    )


def _least_squares(likelihood: RowLikelihood, source: Source, coefficients: Array) -> None:
    """The white matrix is the Q of a QR decomposition, up to rounding or sampling, so its normal
    equations lose no accuracy."""
    (index,) = source.predictors
    scale = likelihood.model.distribution.least_squares
    assert scale is not None

    def equations(block: Block) -> Array:
        (matrix, offset), weights = block.matrices[index], block.frequencies[None]
        pull = matrix.project((scale(block.arrays["seen"]["y"]) - offset) * weights)
        return np.vstack([matrix.cross(weights, matrix)[0], pull])

    system = np.sum(spread(equations, likelihood.blocks), axis=0)
    coefficients[likelihood.wiring.predictors[index].at] = np.linalg.solve(system[:-1], system[-1])


def _cell_estimates(
    likelihood: RowLikelihood, source: Source, cells: Array, coefficients: Array
) -> None:
    wiring, family, count = likelihood.wiring, likelihood.model.distribution, cells.max() + 1
    parameter = family.by_name[source.name]
    earlier = list(family.by_name)[: list(family.by_name).index(source.name)]

    def statistic(block: Block) -> Array:
        assert parameter.exact is not None
        values, seen = block.values(coefficients[None]), block.arrays["seen"]
        known = {name: values_of(values.of(wiring.scopes[0], name)) for name in earlier}
        top, bottom = parameter.exact(seen["y"], **known, **block.arrays["given"])
        if family.memoryless:  # time at risk, per event
            top = top - np.maximum(seen.get("floor", 0.0), 0.0)
            bottom = seen["lower"] == seen["upper"] if "lower" in seen else bottom
        bottom = bottom * np.exp(block.matrices[source.predictors[0]][1])
        parts = [*(top if isinstance(top, list) else [top]), bottom]
        return np.array([np.ravel(part * block.frequencies) for part in parts])

    sums = np.concatenate(spread(statistic, likelihood.blocks), axis=1)
    sums = (
        sums.sum(1, keepdims=True)
        if count == 1
        else np.array([np.bincount(cells, row) for row in sums])
    )
    tops, bottom = sums[:-1], np.where(sums[-1] == 0, _EDGE, sums[-1])
    if parameter.link.lower == 0:
        tops = np.where(tops == 0, _EDGE if likelihood.response.support.discrete else 1e-200, tops)
    estimates = (tops / bottom) ** parameter.power
    if source.layout is Layout.SHARES:
        etas = np.log(estimates[1:] / estimates[0])
    else:
        top = 1 - np.maximum(_EDGE / bottom, 2e-16) if parameter.link.upper == 1 else np.inf
        etas = source.link.forward(np.minimum(estimates, top))
    representative = np.zeros(count, dtype=np.intp)
    if count > 1:
        representative[cells] = np.arange(len(cells))
    for index, eta in zip(source.predictors, etas):
        rows = likelihood.whole.matrices[index][0].block(representative).to_array()
        coefficients[wiring.predictors[index].at] = np.linalg.solve(rows, eta)
