"""Maximum likelihood on a batch, with the status and intervals that a single fit would report."""

import numpy as np

from suite.fitting import Solution
from suite.fitting.edges import is_loose
from suite.fitting.refit import refit_alone
from suite.fitting.verify import is_interior
from suite.inference.fit import Fit
from suite.likelihood import Batches
from suite.numerics import Array
from suite.workflows.estimators.quantities import FAILED, OK, Estimates, Quantities, reach


def of_fit(fit: Solution, quantities: Quantities, level: float) -> Estimates:
    """At a boundary the estimates are their limits, which have no interval."""
    status = np.array([fit.status], dtype=object)
    found = quantities.wald(fit.theta[None], fit.observed_covariance[None], reach(level), status)
    if fit.is_sound:
        with np.errstate(all="ignore"):
            found.estimate[0] = quantities.completed(Fit.of(fit, level).estimates)
        loose = is_loose(fit.verdict, quantities.linearized(fit.theta[None])[1][0])
        found.se[0, loose] = found.lower[0, loose] = found.upper[0, loose] = np.nan
    return found


def of_batch(
    fit: Solution, batch: Batches, theta: Array, quantities: Quantities, level: float
) -> Estimates:
    """From the ends that `refit` found. One that is not plainly interior goes to the verifier."""
    reached = np.isfinite(theta).all(1)
    theta = np.nan_to_num(theta)
    point = batch.evaluate(theta)
    plain = reached & is_interior(point, batch.n)
    covariance = np.full(point.hessian.shape, np.nan)
    covariance[plain] = np.linalg.inv(-point.hessian[plain])
    status = np.where(plain, OK, FAILED).astype(object)
    found = quantities.wald(theta, covariance, reach(level), status)
    for at in np.flatnonzero(reached & ~plain).tolist():
        single = batch.member(at)
        again = refit_alone(fit, single, np.vstack([theta[at], single.starts[0]]))
        for column, value in zip(found, of_fit(again, quantities, level)):
            column[at] = value[0]
    return found
