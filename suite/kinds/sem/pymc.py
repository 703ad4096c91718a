"""A covariance structure as PyMC's multivariate normal."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.kinds.sem.moments import Patterns
from suite.kinds.sem.parameters import Parameters
from suite.kinds.sem.paths import Paths
from suite.numerics import Array, Tensor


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
