"""Checks whether the point where a backend stopped is a maximum, on a boundary, or neither."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from suite.numerics import TINY, TOLERANCE, Array, Point, maximize
from suite.numerics.newton import is_stationary, shortfall
from suite.numerics.surface import Restricted, Surface

WEAK = 1e-5  # information a row that needs a closer look; theta is scaled so that 1 is usual
_GAP = 1e3  # the ratio of two curvatures that sets one axis apart from the flatter ones
_PLATEAU = "the optimizer stopped on a plateau or at a saddle, below the maximum"
_PROBE = 0.005  # in standard errors: far enough to see curvature, near enough to be quadratic


@dataclass(frozen=True)
class Verdict:
    """`flat` spans the directions that the data do not pin down, and `ray` is the one among them
    along which the supremum is approached. `covariance` is of theta, on the other directions.
    `higher` is a better point that a probe came upon. `remark` is a note on rival maxima."""

    status: str
    cause: str = ""
    covariance: Array | None = None
    flat: Array | None = None
    ray: Array | None = None
    higher: Array | None = None
    remark: str = ""


def is_interior(point: Point, n: float) -> Array:
    """For each member, whether `verify` would call it ok at first sight."""
    firm = -point.hessian - WEAK * n * np.eye(point.hessian.shape[1])
    try:
        np.linalg.cholesky(firm)
    except np.linalg.LinAlgError:
        return is_stationary(point) & (np.linalg.eigvalsh(firm)[:, 0] > 0)
    return is_stationary(point)


@np.errstate(all="ignore")
def verify(surface: Surface, theta: Array, start: Array, n: float) -> Verdict:
    """Judge `theta` by its Newton decrement and curvature. `start` is any point well inside."""
    point = surface.evaluate(theta[None])
    value, information = float(point.value[0]), -point.hessian[0]
    if not len(theta):
        return Verdict("ok", covariance=information)
    if not np.isfinite(value):
        remedy = "check fixed values, or give start"
        return Verdict("failed", f"no point was found at which the data are possible; {remedy}")
    if not is_stationary(point)[0]:
        gap = f"by about {shortfall(point)[0] / 2:.2g} in loglik"
        return Verdict("failed", f"the optimizer stopped short of a maximum, {gap}")

    weak = WEAK * n
    if not linalg.lapack.dpotrf(information - weak * np.eye(len(theta)))[1]:
        return Verdict("ok", covariance=_inverse(information))
    curvatures, axes = np.linalg.eigh(information)
    suspects = np.flatnonzero(curvatures < weak)
    loose = suspects[~is_quadratic(surface, theta, value, curvatures[suspects], axes[:, suspects])]
    if not len(loose):
        return Verdict("ok", covariance=(axes / curvatures) @ axes.T)

    # A weak axis may still have a maximum, and then spoils the ray along far flatter ones.
    gaps = np.flatnonzero(curvatures[loose[1:]] > _GAP * np.abs(curvatures[loose[:-1]]))
    for count in (len(loose), *(gaps[::-1] + 1)):
        flat, covariance = _split(curvatures, axes, loose[:count])
        ray = flat @ (flat.T @ (theta - start))
        if (higher := _higher_between(surface, theta, theta - ray, value)) is not None:
            return Verdict("failed", _PLATEAU, higher=higher)
        if _is_level_outward(surface, theta, ray, value):
            return Verdict("boundary", covariance=covariance, flat=flat, ray=ray)
    flat, covariance = _split(curvatures, axes, loose)
    return _by_profile(surface, theta, value, curvatures, axes, Verdict("", "", covariance, flat))


def _split(curvatures: Array, axes: Array, loose: Array) -> tuple[Array, Array]:
    """The loose axes, and the covariance along the others."""
    firm = np.setdiff1d(np.arange(len(axes)), loose)
    return axes[:, loose], (axes[:, firm] / curvatures[firm]) @ axes[:, firm].T


def _is_level_outward(surface: Surface, theta: Array, ray: Array, value: float) -> bool:
    """Whether the surface falls away behind theta, and stays level ahead of it."""
    gains = surface.evaluate(theta + np.outer([-1.0, -0.5, 0.1, 0.5], ray), 0).value - value
    return bool(gains[:2].min() < -10 * TOLERANCE and (np.abs(gains[2:]) < 3 * TOLERANCE).all())


def _inverse(information: Array) -> Array:
    upper = linalg.lapack.dpotri(linalg.lapack.dpotrf(information)[0])[0]
    return upper + np.triu(upper, 1).T


def _higher_between(surface: Surface, level: Array, inward: Array, value: float) -> Array | None:
    """A point from `level` to `inward` that is above `value`, or None. Any lies just before the
    plateau falls away, so the search closes in on that place."""
    for _ in range(3):
        points = np.linspace(level, inward, 17)
        gains = surface.evaluate(points, 0).value - value
        if gains.max() > TOLERANCE:
            return points[gains.argmax()]
        if not (fallen := int(np.argmax(gains < -10 * TOLERANCE))):
            break
        level, inward = points[fallen - 1], points[fallen]
    return None


def is_quadratic(
    surface: Surface, theta: Array, value: float, curvatures: Array, axes: Array
) -> Array:
    """Whether the surface falls along each axis as its curvature says it should."""
    steps = (axes * _PROBE / np.sqrt(curvatures.clip(TINY))).T
    up, down = np.split(surface.evaluate(theta + np.r_[steps, -steps], 0).value - value, 2)
    ratio = -(up + down) / _PROBE**2
    return (curvatures > 0) & (ratio > 0.5) & (ratio < 2)


def _by_profile(
    surface: Surface, theta: Array, value: float, curvatures: Array, axes: Array, known: Verdict
) -> Verdict:
    """The verdict on a curved ridge, which defeats straight probes. It steps along the flattest
    axis, maximizing over the others, until the profile falls on each side or is seen to stay
    level."""
    axis, others = axes[:, 0], np.tile(axes[:, 1:], (2, 1, 1))
    reach = np.linalg.norm(theta).clip(1.0)
    step = min(0.02 / np.sqrt(max(curvatures[0], TINY)), 0.02 * reach)
    points, steps = np.array([theta, theta]), np.array([axis, -axis]) * step
    fell = np.zeros(2, dtype=bool)
    for _ in range(8):
        ridge = Restricted(surface, points + steps, others)
        z, top = maximize(ridge, np.zeros((2, len(theta) - 1)), iterations=200)
        ends = ridge.lift(z)
        if top.value.max() > value + TOLERANCE:
            return Verdict("failed", _PLATEAU, higher=ends[top.value.argmax()])
        # An overflow far along a level ridge is no fall.
        falling = ~fell & (top.value < value - 10 * TOLERANCE) & np.isfinite(top.value)
        for here, onward in zip(points[falling], steps[falling]):
            if (higher := _higher_between(surface, here, here + onward, value)) is not None:
                return Verdict("failed", _PLATEAU, higher=higher)
        fell |= falling
        if fell.all() or np.abs(points - theta).max() > 0.5 * reach:
            break
        reached = np.where(fell[:, None], points, ends)
        points, steps = reached, 2 * (reached - points)
    if fell.all() and curvatures[0] > 0:
        return Verdict("ok", covariance=(axes / curvatures) @ axes.T)
    if fell.sum() == 1:
        return Verdict("boundary", "", known.covariance, known.flat, -axis if fell[0] else axis)
    return Verdict("failed", "it is not identified", known.covariance, known.flat)
