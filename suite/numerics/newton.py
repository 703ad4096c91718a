"""Damped Newton ascent within a trust radius, for a batch of starts or problems at once."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.numerics.jet import Array
from suite.numerics.surface import Point, Surface
from suite.numerics.tolerances import ROUNDING, TINY, TOLERANCE

_DAMPED_REACH = 50  # in trust radii: damping keeps a step on a flat surface within this
_SHORTEST_RADIUS = 1e-13  # a member whose trust radius is below it has stalled
_VALUE_NOISE = 1e-13  # the relative rounding error of a log-likelihood
_LOOSEST_STOP = 1e-7  # a decrement well within TOLERANCE, however large the value
_CURVATURE_NOISE, _LEAST_CURVATURE = 1e-15, 1e-22  # relative and absolute rounding of a Hessian


class Ascent(NamedTuple):
    theta: Array
    point: Point


def maximize(
    surface: Surface, starts: Array, iterations: int = 300, tolerance: float = 0.0
) -> Ascent:
    """Climb from each row of `starts` until the Newton decrement is negligible.

    A member that stalls or runs out of iterations is returned where it stands, unverified.
    """
    theta = np.array(starts, dtype=float)
    best = Point(*(part.copy() for part in surface.evaluate(theta)))
    radius = np.full(len(theta), 4.0)
    may_leap = np.zeros(len(theta), dtype=bool)
    active = np.flatnonzero(np.isfinite(best.value) & (theta.shape[1] > 0))
    for _ in range(iterations):
        if not len(active):
            break
        value, gradient = best.value[active], best.gradient[active]
        slope = _length(gradient)
        damping = slope / (_DAMPED_REACH * radius[active])
        step, concave = _direction(gradient, best.hessian[active], damping)
        decrement = (step * gradient).sum(1)
        noise = np.clip(_VALUE_NOISE * np.abs(value), ROUNDING, _LOOSEST_STOP)
        going = (decrement > np.maximum(tolerance, noise)) & (radius[active] > _SHORTEST_RADIUS)
        if not going.all():
            active, value, slope = active[going], value[going], slope[going]
            step, concave, decrement = step[going], concave[going], decrement[going]
            if not len(active):
                break

        # On the way to a supremum at infinity each Newton step gains only one digit in two.
        length = _length(step)
        leap = may_leap[active] & concave & (decrement < 0.02 * length**2)
        scale = np.where(leap, 6.0, np.minimum(1.0, radius[active] / length))
        trial_theta = theta[active] + scale[:, None] * step
        trial = surface.evaluate(trial_theta, 2, active)
        gain = trial.value - value
        lost_in_rounding = (decrement < TOLERANCE) & (gain > -TOLERANCE)
        accepted = (gain > 0) | (lost_in_rounding & (_length(trial.gradient) < slope))

        moved = active[accepted]
        theta[moved] = trial_theta[accepted]
        for kept, tried in zip(best, trial):
            kept[moved] = tried[accepted]
        taken = scale * length
        grown = np.maximum(radius[active], 2 * taken)
        radius[active] = np.where(leap, radius[active], np.where(accepted, grown, taken / 4))
        may_leap[active] = accepted & ~leap & (scale == 1.0)
    return Ascent(theta, best)


def shortfall(point: Point) -> Array:
    """The Newton decrement: about twice the distance of each value below its maximum."""
    if not point.gradient.shape[1]:
        return np.where(np.isfinite(point.value), 0.0, np.inf)
    # Along a flat ridge gradient and curvature are both rounding noise; the floor keeps their
    # ratio from counting.
    floor = _CURVATURE_NOISE * np.abs(point.hessian.diagonal(0, 1, 2)).max(1) + _LEAST_CURVATURE
    step, _ = _direction(point.gradient, point.hessian, floor)
    return np.where(np.isfinite(point.value), (step * point.gradient).sum(1), np.inf)


def is_stationary(point: Point) -> Array:
    """For each member, whether its value is within half the tolerance of a supremum."""
    return shortfall(point) < TOLERANCE / 2


def _direction(gradient: Array, hessian: Array, damping: Array) -> tuple[Array, Array]:
    """The damped Newton step, with upward curvature mirrored so that it always climbs."""
    size = gradient.shape[1]
    information = -hessian
    information.reshape(len(gradient), -1)[:, :: size + 1] += damping[:, None]
    try:
        root = np.linalg.cholesky(information)
        if size > 64:
            step = np.array([linalg.cho_solve((r, True), g) for r, g in zip(root, gradient)])
        else:
            step = np.linalg.solve(information, gradient[..., None])[..., 0]
        return step, np.ones(len(gradient), dtype=bool)
    except np.linalg.LinAlgError:
        curvatures, axes = np.linalg.eigh(-hessian)
        along = (gradient[:, None] @ axes)[:, 0] / (np.abs(curvatures) + damping[:, None] + TINY)
        return (axes @ along[..., None])[..., 0], curvatures[:, 0] > -damping


def _length(vectors: Array) -> Array:
    return np.sqrt(np.einsum("bk,bk->b", vectors, vectors))
