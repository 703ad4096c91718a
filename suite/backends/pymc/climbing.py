"""The mode and curvature of a density that is given as a function."""

import functools
from collections.abc import Callable

import numpy as np

from suite.numerics import Array
from suite.numerics.tolerances import DIFFERENCE_STEP

Differentiable = Callable[[Array], tuple[float, Array]]

_STEPS = (DIFFERENCE_STEP, 1e-8, 1e-11)  # shorter ones, where a step would cross an edge


def climb(function: Differentiable, start: Array, n: float, method: str, options: dict) -> Array:
    from scipy import optimize

    def loss(theta: Array) -> tuple[float, Array]:
        value, gradient = function(theta)
        return -value / n, -gradient / n

    if not len(start):
        return start
    hess = None if method == "BFGS" else functools.partial(curvature, loss)
    return optimize.minimize(loss, start, jac=True, hess=hess, method=method, options=options).x


def curvature(function: Differentiable, theta: Array) -> Array:
    """The Hessian, by differences, as PyTensor lacks some second derivatives."""
    for size in _STEPS:
        pairs = [(function(theta + h), function(theta - h)) for h in size * np.eye(len(theta))]
        if np.isfinite([up[0] + down[0] for up, down in pairs]).all():
            break
    hessian = np.array([up[1] - down[1] for up, down in pairs]) / (2 * size)
    return (hessian + hessian.T) / 2
