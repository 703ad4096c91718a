"""Coordinates and starting points for a likelihood whose parameters may be in any units."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.numerics import HUGE, Array
from suite.numerics.batching import SEARCH_SEED
from suite.numerics.factored import solve_scaled
from suite.numerics.surface import central_differences

type Differentiable = Callable[[Array], tuple[float, Array]]

_STARTS, _ROUNDS = 4, 4  # points to climb from, and climbs from each with its scales renewed
_STEPS = 100  # in one climb
_SETTLED = 1e-3  # a gain in the objective after which its scales need no renewal
_FALLS = (0.1, 2.5)  # at a standard error on each side, where a parabola would fall by 0.5
_LEAST_FALL = 0.01  # there, on the flatter side of a skewed peak
_NOISE = 1e-11  # a curvature, where each coordinate's is 1, that differences cannot tell from 0
_SAME_PLACE = 0.1  # in standard errors
_TRIALS = 60  # halvings or doublings of a step


class Survey(NamedTuple):
    """A point near the maximum, the matrix from theta to x, and whether all climbs met there."""

    top: Array
    basis: Array
    is_unimodal: bool


@np.errstate(all="ignore")
def surveyed(objective: Differentiable, start: Array, n: float) -> Survey:
    """Along an axis whose maximum is at infinity, theta keeps the scale that it has at `start`."""
    rng, first = np.random.default_rng(SEARCH_SEED), steps_at(objective, start)
    # A point of symmetry, such as equal components, may be a saddle that a climb never leaves.
    moves = rng.normal(size=(_STARTS, len(start))) * np.minimum(first * np.sqrt(n), 1.0)
    moves[0] = 0.0
    ends = [_climbed(objective, start + move) for move in moves]
    top = max(ends, key=lambda x: round(objective(x)[0], 3))
    steps = steps_at(objective, top)
    steps = np.where(_is_peak(objective, top, np.diag(steps)), steps, first)
    hessian = central_differences(lambda z: objective(top + steps * z)[1] * steps, 0 * top)
    curvatures, axes = np.linalg.eigh(-np.nan_to_num(hessian + hessian.T) / 2)
    errors = steps[:, None] * axes / np.sqrt(np.where(curvatures > _NOISE, curvatures, np.nan))
    is_peak = _is_peak(objective, top, np.nan_to_num(errors.T))
    basis = np.where(is_peak, errors, steps[:, None] * axes)
    apart = np.abs(solve_scaled(basis, np.array(ends) - top)).max()
    return Survey(top, basis * np.sqrt(n), bool(apart < _SAME_PLACE))


def _is_peak(objective: Differentiable, top: Array, moves: Array) -> Array:
    """For each row of moves, whether the objective falls on both sides."""
    height = objective(top)[0]
    falls = np.array([[height - objective(top + s * move)[0] for s in (1, -1)] for move in moves])
    return falls.min(1) > _LEAST_FALL


def steps_at(objective: Differentiable, x: Array) -> Array:
    """Along each coordinate, about a standard error were the others known. One that has no effect
    here gets 1."""
    height, steps = objective(x)[0], np.ones(len(x))
    for j, axis in enumerate(np.eye(len(x))):
        step = 1.0
        for _ in range(_TRIALS):
            bend = abs(height - (objective(x + step * axis)[0] + objective(x - step * axis)[0]) / 2)
            if _FALLS[0] < bend < _FALLS[1]:
                steps[j] = step
                break
            step *= 2.0 if bend <= _FALLS[0] else 1 / 3
    return steps


def _climbed(objective: Differentiable, x: Array) -> Array:
    from scipy import optimize

    def loss(z: Array, origin: Array, steps: Array) -> tuple[float, Array]:
        value, gradient = objective(origin + steps * z)
        return min(-value, HUGE), -gradient * steps

    height, options = objective(x)[0], {"maxiter": _STEPS, "gtol": _SETTLED}
    for _ in range(_ROUNDS if np.isfinite(height) else 0):
        steps = steps_at(objective, x)
        found = optimize.minimize(loss, 0 * x, (x, steps), jac=True, options=options)
        x, gain, height = x + steps * found.x, -found.fun - height, -found.fun
        if gain < _SETTLED:
            break
    return x
