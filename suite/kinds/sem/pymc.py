"""A covariance structure as PyMC's multivariate normal."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.kinds.sem.paths import Paths
from suite.numerics import Array, Tensor


def row_terms(paths: Paths, to_coefficients: Array, rows: Array, theta: Tensor) -> Tensor:
    """The log density of each of the (rows, columns), as a PyTensor graph in theta."""
    width, count = paths.width, len(paths.variables)
    raw = pt.dot(to_coefficients, theta)
    cells, entries = paths.cells_of_free
    matrices = pt.set_subtensor(pt.constant(paths.fixed.ravel())[cells], raw[width + entries])
    residual = matrices[: count**2].reshape((count, count))
    effects: Tensor = pt.linalg.inv(np.eye(count) - matrices[count**2 :].reshape((count, count)))
    reach = effects[:width]
    return pm.logp(pm.MvNormal.dist(mu=raw[:width], cov=reach @ residual @ reach.T), rows)
