"""Wald intervals of functions, made on a scale that keeps them within the functions' ranges."""

from typing import NamedTuple

import numpy as np

from suite.errors import InputError
from suite.families.links import FISHER, IDENTITY, LOG, LOGIT, Link
from suite.fitting.targets import Functions, at_point
from suite.inference.wald import delta_variances
from suite.numerics import Array

_PATH = np.linspace(-1, 1, 21)[:, None]  # from one end of an interval to the other
_PROBES = 200
_PARALLEL = 1e-8  # how far the cosine of two gradients may be from 1
_RANGES = (LOGIT, LOG, FISHER)  # the first that holds a function's values is its scale


@np.errstate(all="ignore")
def ends_in_range(
    functions: Functions,
    j: int,
    theta: Array,
    covariance: Array,
    critical: float,
    link: Link | None,
) -> Array:
    """The lower and upper end for function `j`, on the scale of `link` if that is given.

    Otherwise a monotone function of one linear combination, such as an odds ratio, gets that
    combination's interval. Any other is symmetric on a scale that suits its range.
    """
    (value,), (gradient,), _ = at_point(functions, theta, np.array([j]))
    se = np.sqrt(max(gradient @ covariance @ gradient, 0.0))
    halves = critical * se * np.array([-1.0, 1.0])
    if link and not link.lower < value < link.upper:
        raise InputError(
            f"function {functions.names[j]!r} is {value:.4g}, "
            f"outside the range of the link {link.name}. Use another link."
        )
    if not 0 < se < np.inf:
        return value + halves
    if link is None:
        probes = _probes(theta, covariance, critical)
        path = functions.values(theta + _PATH * critical * (covariance @ gradient) / se, j)
        steps = np.diff(path)
        if _has_one_index(functions, j, probes.near, gradient, covariance) and (
            (steps >= 0).all() or (steps <= 0).all()
        ):
            return np.sort(path[[0, -1]])
        link = _suited_link(value + halves, *(functions.values(points, j) for points in probes))
        link = link if link.lower < value < link.upper else IDENTITY
    centre = link.forward(value)
    return np.sort(link.inverse(centre + halves / link.slope(centre)))


class _Probes(NamedTuple):
    """Values of theta: on the rim of the Wald region, and of any sign and size."""

    near: Array
    anywhere: Array


def _probes(theta: Array, covariance: Array, critical: float) -> _Probes:
    first, second = np.random.default_rng(0).normal(size=(2, _PROBES, len(theta)))
    spreads, axes = np.linalg.eigh(covariance)
    rim = first / np.linalg.norm(first, axis=1, keepdims=True) * np.sqrt(spreads.clip(0))
    sizes = np.geomspace(0.1, 1e3, _PROBES)[:, None]
    return _Probes(theta + critical * rim @ axes.T, sizes * (theta * first + second))


def _has_one_index(
    functions: Functions, j: int, points: Array, gradient: Array, covariance: Array
) -> bool:
    """Whether the gradient keeps its direction, as it does for a function of one combination."""
    others = functions.at(points[:4], np.full(4, j)).gradient
    squares = delta_variances(others, covariance) * (gradient @ covariance @ gradient)
    return bool(((others @ covariance @ gradient) ** 2 >= (1 - _PARALLEL) * squares).all())


def _suited_link(symmetric: Array, near: Array, anywhere: Array) -> Link:
    """The link whose range the function never leaves. Failing that, one whose range it keeps to
    near the estimate while the `symmetric` interval does not."""

    def holds(link: Link, values: Array) -> bool:
        return not ((values < link.lower) | (values > link.upper)).any()

    always = [link for link in _RANGES if holds(link, anywhere) and holds(link, near)]
    nearby = [link for link in _RANGES if holds(link, near) and not holds(link, symmetric)]
    return next(iter(always + nearby), IDENTITY)
