"""Chains on a posterior, in coordinates that make it roughly standard normal."""

import functools

import numpy as np
from scipy import special

from suite.backends.pymc.climbing import Differentiable, climb, curvature
from suite.backends.pymc.metropolis import metropolis
from suite.families.links import IDENTITY
from suite.families.quantity import Shares
from suite.likelihood import Objective
from suite.numerics import MEMORY_CELLS, Array, Num, batches
from suite.numerics.stable import softplus
from suite.numerics.tolerances import DIFFERENCE_STEP
from suite.priors import Defaults, Posterior, PriorTerm

_MODE_GRADIENT = 1e-3  # the mode only centres the sampler, so a rough one does
_LEAST_PRECISION = 1e-6  # gives a flat direction a finite scale


class Sampler:
    """`theta` is a point near the mode."""

    def __init__(self, objective: Objective, defaults: Defaults, theta: Array) -> None:
        self.density, self.bounds = ThetaDensity(objective, defaults), _Bounds(objective)
        self._unbounded = functools.partial(self.bounds.density, self.density.with_gradient)
        options = {"gtol": _MODE_GRADIENT / objective.n}
        self.mode = climb(self._unbounded, theta, objective.n, "BFGS", options)
        precisions, axes = np.linalg.eigh(-curvature(self._unbounded, self.mode))
        self.root = axes / np.sqrt(np.abs(precisions).clip(_LEAST_PRECISION))

    def _standard(self, z: Array) -> tuple[float, Array]:
        value, gradient = self._unbounded(self.mode + self.root @ z)
        return value, gradient @ self.root

    def _heights(self, z: Array) -> Array:
        """The same log density, at each row of z."""
        free = self.mode + z @ self.root.T
        theta, centre = self.bounds.theta(free), self.bounds.theta(self.mode)
        heights = self.density(theta) + self.bounds.log_slope(free)
        for first, *_ in self.density.objective.collapsible:  # the other sign is a mirror image
            heights[(theta[:, first] < 0) != (centre[first] < 0)] = -np.inf
        return heights

    def _start(self, rng: np.random.Generator) -> Array:
        """A random point, overdispersed as R-hat needs, and shrunk until it is plausible."""
        z = 2 * rng.normal(size=len(self.mode))
        floor = self._standard(0 * z)[0] - 10 * (len(z) + 2)
        while self._standard(z)[0] < floor:
            z /= 2
        return z

    def chain(self, draws: int, acceptance: float, seed: list[int]) -> tuple[Array, Array]:
        """Draws of theta, and whether each followed a divergence. They are by Metropolis's method
        where that suits the posterior, and otherwise by NUTS, which aims at this `acceptance`."""
        rng = np.random.default_rng(seed)
        z, diverging = metropolis(self._heights, len(self.mode), draws, rng), np.zeros(draws, bool)
        if z is None:
            from suite.backends.pymc.nuts import nuts

            z, diverging = nuts(self._standard, draws, acceptance, self._start(rng), rng)
        return self.bounds.theta(self.mode + z @ self.root.T), diverging


class ThetaDensity:
    """The log posterior density of theta, up to a constant."""

    def __init__(self, objective: Objective, defaults: Defaults) -> None:
        self.objective, self.defaults = objective, defaults
        self.basis = objective.likelihood.to_coefficients
        terms = objective.terms if isinstance(objective, Posterior) else []
        self.curved = [term for term in terms if term.composite or term.link is not IDENTITY]

    @np.errstate(all="ignore")
    def __call__(self, theta: Array) -> Array:
        """At each row of theta."""
        parts = batches(len(theta), len(self.objective.likelihood.data), MEMORY_CELLS)
        declared = np.concatenate([self.objective.evaluate(theta[at], 0).value for at in parts])
        standard = (theta - self.defaults.centre) @ self.defaults.whiten.T
        return declared - (standard**2).sum(1) / 2 + self._log_jacobian(theta)

    @np.errstate(all="ignore")
    def with_gradient(self, theta: Array) -> tuple[float, Array]:
        (value,), (gradient,), _ = self.objective.evaluate(theta[None], 1)
        standard = self.defaults.whiten @ (theta - self.defaults.centre)
        value, gradient = (
            value - standard @ standard / 2,
            gradient - standard @ self.defaults.whiten,
        )
        if self.curved:
            steps = DIFFERENCE_STEP * np.eye(len(theta))
            logs = self._log_jacobian(np.vstack([theta, theta + steps, theta - steps]))
            up, down = np.split(logs[1:], 2)
            value, gradient = value + logs[0], gradient + (up - down) / (2 * DIFFERENCE_STEP)
        if np.isfinite(value) and np.isfinite(gradient).all():
            return float(value), gradient
        return -np.inf, np.zeros(len(theta))

    def _log_jacobian(self, theta: Array) -> Array:
        raw = self.basis @ theta.T
        slopes = (_log_slope(term, list(raw[term.places])) for term in self.curved)
        return sum(slopes, np.zeros(len(theta)))


def _log_slope(term: PriorTerm, raw: list[Array]) -> Num:
    """The log Jacobian from its raw coefficients to what the prior is on."""
    if term.composite:
        return term.composite.log_slope(raw) if term.composite.log_slope else 0.0
    if term.link is None:
        shares = Shares([np.float64(0), *raw])
        return sum(shares[j].log for j in range(len(shares)))
    return np.log(np.abs(term.link.slope(raw[0])))


class _Bounds:
    """A change of variables that keeps each coefficient within its bounds and its prior.

    For x between a and b, x = a + softplus(u - a) - softplus(u - b), in units of about a standard
    error. Away from the ends that leaves it alone.
    """

    def __init__(self, objective: Objective) -> None:
        box = objective.box
        rows, bounds = box.rows, np.array([box.lower, box.upper])
        standard_error = np.linalg.norm(rows, axis=1) / np.sqrt(objective.n)
        unit = np.minimum(standard_error, np.ptp(bounds, axis=0))
        self.rows, (self.lower, self.upper) = rows / unit[:, None], bounds / unit
        self.back = np.linalg.pinv(self.rows).T

    def theta(self, free: Array) -> Array:
        u = free @ self.rows.T
        return free + (softplus(self.lower - u) - softplus(u - self.upper)) @ self.back

    def log_slope(self, free: Array) -> Array:
        u = free @ self.rows.T
        return -(softplus(self.lower - u) + softplus(u - self.upper)).sum(-1)

    def density(self, function: Differentiable, free: Array) -> tuple[float, Array]:
        """The log density of the free coordinates, up to a constant, and its gradient."""
        if not len(self.rows):
            return function(free)
        value, gradient = function(self.theta(free))
        u = self.rows @ free
        under, over = special.expit(self.lower - u), special.expit(u - self.upper)
        pull = under - over - (under + over) * (self.back @ gradient)
        return value + float(self.log_slope(free)), gradient + pull @ self.rows
