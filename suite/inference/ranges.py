"""Wald intervals of functions, made on a scale that keeps them within the functions' ranges."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.errors import InputError
from suite.families.links import FISHER, IDENTITY, LOG, LOGIT, Link
from suite.fitting.targets import Estimands, Functions, at_point
from suite.inference.wald import delta_variances
from suite.numerics import TOLERANCE, Array

_PROBES = 400
_PARALLEL = 1e-8  # how far the squared cosine of two gradients may be from 1
_ZOOMS = 8  # each narrows the place of an extreme twentyfold
_POLE = 1e6  # an extreme that zooming multiplies by this is infinite


class Wald(NamedTuple):
    """An estimate of theta, its covariance, and the half-width of an interval in standard errors."""

    theta: Array
    covariance: Array
    critical: float


@np.errstate(all="ignore")
def ends_in_range(
    functions: Functions, j: int, wald: Wald, link: Link | None
) -> tuple[Array, Link]:
    """The ends for function `j`, and the scale on which they are symmetric, which `link` can set.

    Otherwise a function of one linear combination, such as an odds ratio, gets the values that it
    takes over that combination's interval. Any other is symmetric on a scale that suits its range.
    """
    (value,), (gradient,), _ = at_point(functions, wald.theta, np.array([j]))
    se = np.sqrt(max(gradient @ wald.covariance @ gradient, 0.0))
    halves, unit = wald.critical * se * np.array([-1.0, 1.0]), 1.0
    if link and not link.lower < value < link.upper:
        raise InputError(
            f"function {functions.names[j]!r} is {value:.4g}, "
            f"outside the range of the link {link.name}. Use another link."
        )
    if not 0 < se < np.inf:
        return value + halves, IDENTITY
    if link is None:
        near, anywhere = _probes(functions, j, wald)
        if _has_one_index(functions, j, near, gradient, wald.covariance):
            step = wald.critical * (wald.covariance @ gradient) / se
            return _image(lambda t: functions.values(wald.theta + t[:, None] * step, j)), IDENTITY
        points = _with_positive_variances(functions.estimands, np.r_[near, anywhere])
        link, unit = _suited_scale(value, functions.values(points, j))
    centre = link.forward(value / unit)
    return np.sort(unit * link.inverse(centre + halves / unit / link.slope(centre))), link


def _probes(functions: Functions, j: int, wald: Wald) -> tuple[Array, Array]:
    """Values of theta: on the rim of the Wald region of the function's inputs, and of any sign
    and size."""
    rng, (theta, covariance, critical) = np.random.default_rng(0), wald
    inputs = at_point(functions.estimands, theta, np.array(functions.inputs(j))).gradient
    inputs = inputs / np.sqrt(delta_variances(inputs, covariance))[:, None]
    pulls = rng.normal(size=(_PROBES, len(inputs))) @ inputs
    rim = pulls @ covariance / np.sqrt(delta_variances(pulls, covariance))[:, None]
    first, second = rng.normal(size=(2, _PROBES, len(theta)))
    sizes = np.geomspace(0.1, 1e3, _PROBES)[:, None]
    return theta + critical * rim, sizes * (theta * first + second)


def _has_one_index(
    functions: Functions, j: int, points: Array, gradient: Array, covariance: Array
) -> bool:
    """Whether the gradient keeps its direction, as it does for a function of one combination."""
    others = functions.at(points[:4], np.full(4, j)).gradient
    squares = delta_variances(others, covariance) * (gradient @ covariance @ gradient)
    return not ((others @ covariance @ gradient) ** 2 < (1 - _PARALLEL) * squares).any()


def _image(function: Callable[[Array], Array]) -> Array:
    """The least and greatest values of a function from -1 to 1, where it is defined."""
    ends = []
    for sign in (1.0, -1.0):
        grid = np.linspace(-1, 1, 41)
        size = np.nanmedian(np.abs(function(grid)))
        for _ in range(_ZOOMS):
            values = sign * function(grid)
            at = int(np.nanargmin(values))
            grid = np.linspace(grid[max(at - 1, 0)], grid[min(at + 1, 40)], 41)
        end, is_inside = sign * values[at], np.abs(grid).max() < 1
        if is_inside and abs(end) > _POLE * size:
            end = np.copysign(np.inf, end)
        ends.append(0.0 if is_inside and abs(end) < size / _POLE else end)
    return np.array(ends)


def _with_positive_variances(estimands: Estimands, points: Array) -> Array:
    """The points, with each negative variance reflected, so that a reliability stays below 1."""
    which = np.array([estimand.is_variance for estimand in estimands.likelihood.estimands])
    if not which.any():
        return points
    values, jacobian = estimands.all_at(points)
    return points - 2 * values[:, which].clip(max=0) @ np.linalg.pinv(jacobian[0, which]).T


def _suited_scale(value: float, probed: Array) -> tuple[Link, float]:
    """A link whose range, times a unit, holds the estimate and all the probed values."""
    sign = np.copysign(1.0, value)
    every = sign * np.r_[value, probed[~np.isnan(probed)]]
    if every.min() >= 0:
        top = every.max()
        if np.isfinite(top) and (every > top * (1 - TOLERANCE)).sum() > 2 and abs(value) < top:
            return LOGIT, sign * top
        return LOGIT if top <= 1 else LOG, sign
    return FISHER if np.abs(every).max() <= 1 else IDENTITY, 1.0
