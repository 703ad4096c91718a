"""PyMC's NUTS on a posterior, in coordinates that make it roughly standard normal."""

import functools
from collections.abc import Sequence

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.graph.op import Op
from scipy import special

from suite.backends.pymc.model import Density, Differentiable, climb, curvature, pytensor_settings
from suite.likelihood import Objective
from suite.numerics import Array, Tensor
from suite.numerics.stable import softplus
from suite.priors import Defaults, Posterior

_MODE_GRADIENT = 1e-3  # the mode only centres the sampler, so a rough one does
_LEAST_PRECISION = 1e-6  # gives a flat direction a finite scale


class Sampler:
    """`theta` is a point near the mode."""

    def __init__(self, objective: Objective, defaults: Defaults, theta: Array) -> None:
        density, self.bounds = Density(objective, defaults), _Bounds(objective)
        self._unbounded = functools.partial(self.bounds.density, density)
        options = {"gtol": _MODE_GRADIENT / objective.n}
        self.mode = climb(self._unbounded, theta, objective.n, "BFGS", options)
        precisions, axes = np.linalg.eigh(-curvature(self._unbounded, self.mode))
        self.root = axes / np.sqrt(np.abs(precisions).clip(_LEAST_PRECISION))

    def _standard(self, z: Array) -> tuple[float, Array]:
        value, gradient = self._unbounded(self.mode + self.root @ z)
        return value, gradient @ self.root

    def _start(self, rng: np.random.Generator) -> Array:
        """A random point, overdispersed as R-hat needs, and shrunk until it is plausible."""
        z = 2 * rng.normal(size=len(self.mode))
        floor = self._standard(0 * z)[0] - 10 * (len(z) + 2)
        while self._standard(z)[0] < floor:
            z /= 2
        return z

    def chain(self, draws: int, acceptance: float, seed: list[int]) -> tuple[Array, Array]:
        """Draws of theta, and whether each followed a divergence."""
        rng = np.random.default_rng(seed)
        with pytensor_settings(), pm.Model(model=None):
            z = pm.Flat("z", shape=(len(self.mode),))
            pm.Potential("density", _DensityOp(self._standard).make_node(z).outputs[0])
            trace = pm.sample(
                draws,
                tune=max(300, draws // 3),
                chains=1,
                cores=1,
                step=pm.NUTS(target_accept=acceptance, max_treedepth=8),
                initvals={"z": self._start(rng)},
                random_seed=rng,
                progressbar=False,
                compute_convergence_checks=False,
                nuts_sampler="pymc",
                blas_cores=None,  # it is held to one thread already
            )
        free = self.mode + trace["posterior"]["z"].values[0] @ self.root.T
        return self.bounds.theta(free), trace["sample_stats"]["diverging"].values[0]


class _Bounds:
    """A change of variables that keeps each coefficient within the bounds of its prior.

    For x between a and b, x = a + softplus(u - a) - softplus(u - b), in units of about a standard
    error. Away from the ends that leaves it alone.
    """

    def __init__(self, objective: Objective) -> None:
        terms = objective.bounded if isinstance(objective, Posterior) else []
        rows = objective.likelihood.to_coefficients[[term.places[0] for term in terms]]
        bounds = np.reshape([term.bounds for term in terms], (-1, 2)).T
        standard_error = np.linalg.norm(rows, axis=1) / np.sqrt(objective.n)
        unit = np.minimum(standard_error, np.ptp(bounds, axis=0))
        self.rows, (self.lower, self.upper) = rows / unit[:, None], bounds / unit
        self.back = np.linalg.pinv(self.rows).T

    def theta(self, free: Array) -> Array:
        u = free @ self.rows.T
        return free + (softplus(self.lower - u) - softplus(u - self.upper)) @ self.back

    def density(self, function: Differentiable, free: Array) -> tuple[float, Array]:
        """The log density of the free coordinates, up to a constant, and its gradient."""
        if not len(self.rows):
            return function(free)
        value, gradient = function(self.theta(free))
        u = self.rows @ free
        under, over = special.expit(self.lower - u), special.expit(u - self.upper)
        log_slope = -softplus(self.lower - u) - softplus(u - self.upper)
        pull = under - over - (under + over) * (self.back @ gradient)
        return value + log_slope.sum(), gradient + pull @ self.rows


class _DensityOp(Op):
    """A function that returns its value and gradient, as one node of a graph."""

    itypes, otypes = [pt.dvector], [pt.dscalar, pt.dvector]

    def __init__(self, function: Differentiable) -> None:
        self.function = function

    def perform(self, node: object, inputs: Sequence[Array], storage: list[list]) -> None:
        value, storage[1][0] = self.function(inputs[0])
        storage[0][0] = np.asarray(value)

    def pullback(self, inputs: Tensor, outputs: Tensor, gradients: Tensor) -> list[Tensor]:
        return [gradients[0] * outputs[1]]
