"""When many related fits may be made in one batch, and which of its answers stand."""

import numpy as np

from suite.fitting.fit import Fit
from suite.fitting.verify import WEAK, is_stationary
from suite.numerics.jet import Array
from suite.numerics.surface import Point


def climbs_together(fit: Fit) -> bool:
    """Whether one climb from a nearby point finds the maximum of this kind of likelihood."""
    return len(fit.likelihood.starts) == 1 and fit.model.components == 1 and not fit.model.symbols


def is_interior(point: Point, n: float) -> Array:
    """For each member, whether `verify` would call it ok at first sight."""
    firm = -point.hessian - WEAK * n * np.eye(point.hessian.shape[1])
    try:
        np.linalg.cholesky(firm)
    except np.linalg.LinAlgError:
        return is_stationary(point) & (np.linalg.eigvalsh(firm)[:, 0] > 0)
    return is_stationary(point)
