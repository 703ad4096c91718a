"""The log density of a `pm.Model` and its gradient, as a function that SciPy can climb."""

import functools
import weakref
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pytensor.tensor as pt
from scipy import optimize

from suite.backends.pymc.model import build
from suite.backends.pymc.program import Program
from suite.likelihood import Objective
from suite.numerics import Array
from suite.numerics.tolerances import DIFFERENCE_STEP
from suite.priors import Defaults

Differentiable = Callable[[Array], tuple[float, Array]]

_IN_USE: weakref.WeakValueDictionary[tuple, "Density"] = weakref.WeakValueDictionary()
_STEPS = (DIFFERENCE_STEP, 1e-8, 1e-11)  # shorter ones, where a step would cross an edge


def density_of(objective: Objective) -> "Density":
    """The model's density, compiled once without a barrier and once for all its strengths."""
    key = (objective.estimator, objective.barrier is None, objective.likelihood.identity)
    return _IN_USE.get(key) or _IN_USE.setdefault(key, Density(objective))


class Density:
    """Given `defaults`, which complete the priors, it is the density of theta that NUTS samples."""

    def __init__(self, objective: Objective, defaults: Defaults | None = None) -> None:
        strength = pt.dscalar("barrier")
        self.model = build(objective, None if objective.barrier is None else strength, defaults)
        logp, (theta,) = self.model.logp(jacobian=defaults is not None), self.model.value_vars
        gradient = pt.grad(logp, theta, disconnected_inputs="ignore")
        self._program = Program([theta, strength], [logp, gradient])

    @np.errstate(all="ignore")
    def __call__(self, theta: Array, barrier: float | None = None) -> tuple[float, Array]:
        inputs = theta, np.float64(barrier or 0)
        with suppress(np.linalg.LinAlgError, ValueError):  # a Cholesky factor that does not exist
            value, gradient = self._program(*inputs)
            if np.isfinite(value) and not np.isfinite(gradient).all():
                gradient = self._program(*inputs, guarded=True)[1]
            if np.isfinite(value) and np.isfinite(gradient).all():
                return float(value), np.array(gradient)
        return -np.inf, np.zeros(len(theta))


def climb(function: Differentiable, start: Array, n: float, method: str, options: dict) -> Array:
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
