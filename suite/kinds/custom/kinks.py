"""A maximum on a kink, such as a Laplace regression's, where Newton's method cannot stop."""

from dataclasses import replace

import numpy as np

from suite.kinds.custom.scales import WEAK, Peak, Scaled
from suite.numerics import TIE, TOLERANCE, Array, Point

MOST_PARAMETERS = 8  # beyond it, a simplex too often stalls short of the maximum
_ROWS_A_PARAMETER = 3  # the fewest whose scores tell the information
_SIZES = (1.0, 1e-2, 1e-4)  # of a new simplex, in standard errors
_PATIENCE, _MOST_RESTARTS = 3, 150  # idle restarts for each parameter, and in all
_STEPS = 1e-4, 2e-4, 2.0  # in standard errors; beside a kink the fall is in proportion to the step
_ROUND = (0.4, 2.5)  # the ratio of the fall at the last step to what the scores foretell
_PROPORTIONAL = (1.7, 2.3)  # the ratio of the falls at two steps and at one; a smooth top has 4
_LEAST_INFORMATION = 1e-6  # in any direction, as a share of the most


@np.errstate(all="ignore")
def on_kink(peak: Peak, n: float, rng: np.random.Generator) -> Peak | None:
    """The maximum near the peak, if it is on a kink. Its Hessian is minus the outer product of the
    rows' scores, which has the expectation that a smooth function's would."""
    surface, size = peak.surface, len(peak.theta)
    if size > MOST_PARAMETERS or len(surface.terms(peak.raw)) < _ROWS_A_PARAMETER * size:
        return None
    is_level = surface.curvatures < WEAK
    if peak.is_regular and not is_level.any():
        return None
    information = _information(surface, peak.raw)
    # At a limit the rows' scores fade with the curvature. Between two kinks they only cancel.
    if information is None or (peak.is_regular and information.diagonal()[is_level].max() < 1):
        return None
    spread = np.linalg.inv(np.linalg.cholesky(information)).T  # its columns are standard errors
    surface = replace(surface, axes=surface.axes @ spread * np.sqrt(n), curvatures=np.full(size, n))
    if (theta := _by_simplex(surface, surface.theta_of(peak.raw), 1 / np.sqrt(n), rng)) is None:
        return None
    moves = np.r_[np.eye(size), -np.eye(size)] / np.sqrt(n)
    top = surface.evaluate(theta[None], 0).value
    near, wide, far = (top - surface.evaluate(theta + x * moves, 0).value for x in _STEPS)
    is_pointed = _PROPORTIONAL[0] < wide.sum() / near.sum() < _PROPORTIONAL[1]
    # Between two kinks the top may be level, as at the median of an even number of rows.
    ratios = (far[:size] + far[size:]) / _STEPS[-1] ** 2
    is_round = ratios.min() > _ROUND[0] and ratios.max() < _ROUND[1]
    information = _information(surface, surface.axes @ theta)
    if information is None or not (is_pointed or is_round):
        return None
    point = Point(top, np.zeros((1, size)), -information[None])
    return Peak(surface, theta, point, peak.origin, is_regular=True)


def _information(surface: Scaled, raw: Array) -> Array | None:
    """None if it leaves some direction undetermined."""
    scores = surface.terms.slopes(raw, surface.axes, surface.steps)
    information = (scores.T if surface.weights is None else scores.T * surface.weights) @ scores
    scale = np.sqrt(information.diagonal())
    if not (np.isfinite(information).all() and scale.all()):
        return None
    values = np.linalg.eigvalsh(information / scale / scale[:, None])
    return information if values[0] > _LEAST_INFORMATION * values[-1] else None


def _by_simplex(
    surface: Scaled, theta: Array, error: float, rng: np.random.Generator
) -> Array | None:
    """Nelder and Mead's method, begun again in new directions until that has long gained nothing."""

    from scipy import optimize

    def loss(point: Array) -> float:
        return -float(surface.evaluate(point[None], 0).value[0])

    lowest, idle, size = loss(theta), 0, len(theta)
    for turn in range(_MOST_RESTARTS):
        directions = np.linalg.qr(rng.standard_normal((size, size)))[0]
        simplex = (
            theta + np.r_[np.zeros((1, size)), directions] * error * _SIZES[turn % len(_SIZES)]
        )
        options = {"initial_simplex": simplex, "xatol": TOLERANCE / 10 * error, "fatol": TIE}
        found = optimize.minimize(
            loss, theta, method="Nelder-Mead", options=options | {"adaptive": size > 2}
        )
        idle = idle + 1 if found.fun > lowest - TOLERANCE / 100 else 0
        theta, lowest = found.x, found.fun
        if idle >= _PATIENCE * size:
            return theta
    return None
