"""A climb on gradients and a cheap stand-in for the Hessian, to where Newton's method needs at
most a step."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.numerics.jet import Array
from suite.numerics.surface import Point
from suite.numerics.tolerances import ROUNDING, TINY

_MOST_STEPS = 25
_FIRST_RADIUS = 2.0
_TOO_NEAR = 0.1  # a Newton decrement at which a fall shows only that the surface is rough
_NEAR = 30.0  # a Newton decrement from which secants tell the curvature better than a stand-in


class Stage(NamedTuple):
    """A surface whose `evaluate` takes one point and an order, and gives the stand-in at order 2.
    Its maximum is off the true one by a Newton decrement of about `bias`."""

    evaluate: Callable[[Array, int], Point]
    bias: float = 0.0


def approach(stage: Stage, theta: Array, tolerance: float) -> Array:
    """Quasi-Newton steps, of which the last is not checked."""
    tolerance = max(tolerance, stage.bias)
    (value,), (gradient,), (hessian,) = stage.evaluate(theta[None], 2)
    information, radius, last = _positive(-hessian), _FIRST_RADIUS, 0.0
    for _ in range(_MOST_STEPS if np.isfinite(value) else 0):
        step = np.linalg.solve(information, gradient)
        decrement, length = step @ gradient, float(np.linalg.norm(step))
        if length > radius:
            step = step * radius / length
        elif decrement * min(1.0, decrement / (last + TINY)) < tolerance:
            return theta + step
        order = 2 if decrement > _NEAR else 1
        (reached,), (slope,), (hessian,) = stage.evaluate((theta + step)[None], order)
        if not reached > value - tolerance - ROUNDING * abs(value):
            if decrement < _TOO_NEAR:
                break
            radius = min(radius, length) / 4
            continue
        change = gradient - slope
        if order == 2:
            information = _positive(-hessian)
        if (order == 1 or decrement < _NEAR**2) and change @ step > 0:  # the update of BFGS
            pushed = information @ step
            information += np.outer(change, change) / (change @ step) - np.outer(pushed, pushed) / (
                pushed @ step
            )
        theta, value, gradient, last = theta + step, reached, slope, decrement * (length <= radius)
        radius = max(radius, 2 * min(radius, length))
    return theta


def _positive(matrix: Array) -> Array:
    """With its eigenvalues mirrored, and kept off zero."""
    values, axes = np.linalg.eigh(matrix)
    return axes * np.abs(values).clip(ROUNDING * np.abs(values).max() + TINY) @ axes.T
