"""Whether Wald intervals would reach past an estimated end of the support."""

import numpy as np

from suite.fitting import Solution

_REACH = 2.0  # standard errors


@np.errstate(all="ignore")
def nears_end(fit: Solution) -> bool:
    """Whether the data are impossible at the end of some estimand's interval, as they are once a
    threshold passes the least response."""
    likelihood = fit.likelihood
    if not (likelihood.has_walls and fit.status == "ok" and fit.size and fit.estimator == "ML"):
        return False
    gradients = likelihood.estimate(fit.theta)[1]
    moves = gradients @ fit.observed_covariance
    moves = _REACH * moves / np.sqrt((moves * gradients).sum(1, keepdims=True))
    points = fit.theta + np.r_[moves, -moves]
    points = points[np.isfinite(points).all(1) & likelihood.box.holds(points)]
    return len(points) > 0 and not np.isfinite(likelihood.evaluate(points, 0).value).all()
