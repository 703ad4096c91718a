"""A covariance structure as PyMC's multivariate normal."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.sparse import csgraph

from suite.families.pymc.custom import axis, data, unused
from suite.kinds.sem.moments import Patterns
from suite.kinds.sem.parameters import Parameters
from suite.kinds.sem.paths import Paths
from suite.likelihood.capabilities import Ranges
from suite.likelihood.pymc import observe_whole
from suite.notation.variables import response_name, variable_name
from suite.numerics import ROUNDING, Array, Tensor

if TYPE_CHECKING:
    from suite.kinds.sem.likelihood import CovarianceLikelihood


def observe_columns(likelihood: CovarianceLikelihood, raw: list[Tensor]) -> None:
    """Add the response to the model in context. Gaps are integrated out, not imputed."""
    if likelihood.has_gaps:
        return observe_whole(likelihood, raw)
    every = pt.stack(raw)
    implied = [_implied(paths, every[places]) for paths, places in likelihood.parameters]
    means, roots = zip(*((mean, pt.linalg.cholesky(matrix)) for mean, matrix in implied))
    mean, root = means[0], roots[0]
    dims = axis("row", range(len(likelihood.data))), axis("column", likelihood.response.labels)
    if likelihood.levels:
        name = variable_name(f"{likelihood.covariates[0]}_index")
        group = data(name, likelihood.groups_of(likelihood.data), "row")
        mean, root = pt.stack(means)[group], pt.stack(roots)[group]
    name = unused(response_name(likelihood.model.responses))
    observed = data(f"{name}_observed", np.transpose(likelihood.outcome.values), *dims)
    pm.MvNormal(name, mu=mean, chol=root, observed=observed, dims=dims)


def covariance_ranges(parameters: Parameters) -> Ranges:
    """Variances are positive, and then each covariance keeps the matrix so far positive definite."""
    variances: Ranges = {}
    covariances: Ranges = {}
    for paths, places in parameters:
        own = np.full(paths.fixed.size, -1)
        own[paths.cells_of_free[0]] = places[paths.cells_of_free[1]]
        free = own.reshape(paths.fixed.shape)[0]
        variances |= {at: lambda raw: (np.float64(0), None) for at in free.diagonal() if at >= 0}
        blocks = csgraph.connected_components((free >= 0) | (paths.fixed[0] != 0))[1]
        for i, j in zip(*np.nonzero(np.tril(free >= 0, -1))):
            chosen = np.r_[np.flatnonzero(blocks[:j] == blocks[j]), i, j]
            cells = np.ix_(chosen, chosen)
            covariances.setdefault(free[i, j], partial(_room, free[cells], paths.fixed[0][cells]))
    return variances | covariances


def _room(free: Array, fixed: Array, raw: list[Tensor]) -> tuple[Tensor, Tensor]:
    """The range of the last two variables' covariance: that of a partial correlation of ±1."""
    is_known = free >= 0
    is_known[-1, -2] = is_known[-2, -1] = False
    known = [raw[at] for at in free[is_known]]
    matrix = (
        pt.constant(fixed)[is_known.nonzero()].set(pt.stack(known)) if known else pt.constant(fixed)
    )
    explained = pt.zeros((2, 2))
    if len(fixed) > 2:
        explained = matrix[-2:, :-2] @ pt.linalg.solve(matrix[:-2, :-2], matrix[:-2, -2:])
    left = [pt.maximum(matrix[j, j] - explained[j, j], ROUNDING * matrix[j, j]) for j in (-2, -1)]
    radius = pt.sqrt(left[0] * left[1])
    return explained[0, 1] - radius, explained[0, 1] + radius


def row_terms(
    parameters: Parameters, basis: Array, patterns: list[Patterns], values: Array, theta: Tensor
) -> Tensor:
    """The log density of each row of `values`, (columns, rows), as a PyTensor graph in theta."""
    terms = []
    for (paths, places), group in zip(parameters, patterns):
        mean, covariance = _implied(paths, pt.dot(basis[places], theta))
        rows = values[:, group.rows].T
        if group.seen.all():
            terms.append(pm.logp(pm.MvNormal.dist(mu=mean, cov=covariance), rows))
        else:
            terms.append(_with_gaps(mean, covariance, group, np.nan_to_num(rows)))
    order = np.argsort(np.concatenate([group.rows for group in patterns]))
    return pt.concatenate(terms)[order]


def _implied(paths: Paths, values: Tensor) -> tuple[Tensor, Tensor]:
    count, (cells, places) = len(paths.variables), paths.cells_of_free
    matrices = pt.set_subtensor(pt.constant(paths.fixed.ravel())[cells], values[places])
    residual = matrices[: count**2].reshape((count, count))
    effects: Tensor = pt.linalg.inv(np.eye(count) - matrices[count**2 :].reshape((count, count)))
    reach, own = effects[: paths.width], values[: len(paths.means)]
    mean = reach[:, paths.located] @ own if paths.has_intercepts else own
    return mean, reach @ residual @ reach.T


def _with_gaps(mean: Tensor, covariance: Tensor, group: Patterns, rows: Array) -> Tensor:
    """A product of normals, each column's given the earlier ones that the row has. An MvNormal
    for each pattern of gaps would make a graph of thousands."""
    means, covariances, terms = mean[None], covariance[None], []
    for column, seen in zip(rows.T, group.seen.T.astype(float)):
        variance = covariances[:, 0, 0] * np.ones(len(seen))
        normal = pm.Normal.dist(means[:, 0], pt.sqrt(variance)[group.pattern])
        terms.append(seen[group.pattern] * pm.logp(normal, column))
        slopes = covariances[:, 1:, 0] * (seen / variance)[:, None]
        means = means[:, 1:] + slopes[group.pattern] * (column - means[:, 0])[:, None]
        covariances = covariances[:, 1:, 1:] - slopes[:, :, None] * covariances[:, :1, 1:]
    return pt.add(*terms)
