"""The compiled log density of a `pm.Model`, and its climb."""

import weakref

import numpy as np
import pymc as pm
import pytensor
from scipy import optimize

from suite.backends.pymc.graph import pointwise
from suite.likelihood import Likelihood
from suite.numerics.jet import Array

_COMPILED: weakref.WeakKeyDictionary[Likelihood, "Objective"] = weakref.WeakKeyDictionary()
# Before PyTensor 3 the quick mode loops over rows in Python, so compiling pays much sooner.
_WORTH_COMPILING = 20_000 if pytensor.__version__.startswith("2.") else 2_000_000


def objective_of(likelihood: Likelihood) -> "Objective":
    if likelihood not in _COMPILED:
        _COMPILED[likelihood] = Objective(likelihood)
    return _COMPILED[likelihood]


class Objective:
    def __init__(self, likelihood: Likelihood) -> None:
        self.n = likelihood.n
        with pm.Model() as self.model:
            theta = pm.Flat("theta", shape=(likelihood.size,))
            rows = pm.Deterministic("pointwise", pointwise(likelihood, theta))
            weights = 1.0 if likelihood.weights is None else likelihood.weights
            pm.Potential("loglik", (rows * weights).sum())
        logp, (value,) = self.model.logp(jacobian=False), self.model.value_vars
        gradient = pytensor.grad(logp, value, disconnected_inputs="ignore")
        work = len(likelihood.data) * len(likelihood.starts)
        self._function = self.model.compile_fn(
            [logp, gradient],
            inputs=[value],
            point_fn=False,
            on_unused_input="ignore",
            mode=None if work > _WORTH_COMPILING else "FAST_COMPILE",
        )

    def __call__(self, theta: Array) -> tuple[float, Array]:
        try:
            value, gradient = self._function(theta)
        except (np.linalg.LinAlgError, ValueError):  # a Cholesky factor that does not exist
            return -np.inf, np.zeros(len(theta))
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            return -np.inf, np.zeros(len(theta))
        return float(value), np.array(gradient)

    def climb(self, start: Array, method: str, options: dict[str, float]) -> Array:
        def loss(theta: Array) -> tuple[float, Array]:
            value, gradient = self(theta)
            return -value / self.n, -gradient / self.n

        def curvature(theta: Array) -> Array:
            """By differences, as PyTensor lacks some second derivatives. A wall shortens them."""
            for size in (1e-5, 1e-8, 1e-11):
                pairs = [(loss(theta + h), loss(theta - h)) for h in size * np.eye(len(theta))]
                if np.isfinite([up[0] + down[0] for up, down in pairs]).all():
                    break
            hessian = np.array([up[1] - down[1] for up, down in pairs]) / (2 * size)
            return (hessian + hessian.T) / 2

        if not len(start):
            return start
        hess = None if method == "BFGS" else curvature
        return optimize.minimize(loss, start, jac=True, hess=hess, method=method, options=options).x
