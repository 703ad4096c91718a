"""Maxima that no smooth climb can reach: on a bound, or on the corners of a density.

Both are the limit of the maxima of smooth objectives, the `barrier_path`. The search along it is
shared, and each backend then climbs from the place that it found.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.errors import listed
from suite.fitting.targets import is_loose
from suite.fitting.verify import Verdict, verify
from suite.likelihood import Likelihood, Objective
from suite.numerics import TOLERANCE, Array, Point, maximize
from suite.numerics.newton import is_stationary
from suite.numerics.surface import Repeated, Restricted

_RANKING = 3  # barriers that bring a climb near enough to its maximum to rank it
_SHIFTS = np.array([0.1, 0.2, 0.35, 0.5, 0.7, 1.0, 1.4, 2.0, 3.0])  # in standard errors
_ROUNDS = 8
_ALIKE = 0.2  # in a variance, which is a tenth in a standard error
_NARROW = 0.1  # of the space between two rows
_FAR, _FEW = 3.0, 2_000  # in theta, and the rows below which so far a maximum may rival a near one
_HOPELESS = 0.5  # in loglik: more than the rest of a path can gain
_WEAKEST = 2e-13  # a narrower rounding is lost in that of floating point


class Path(NamedTuple):
    """Where the maxima under the last two barriers are, and the last objective there."""

    theta: Array
    earlier: Array
    point: Point


def follow(path: list[Objective], starts: Array, members: Array | None = None) -> Path:
    """Climb under each barrier in turn. `members` are the starts' data sets, in a batch."""
    theta = earlier = starts
    for barred in path:
        surface = barred if members is None else Repeated(barred, members)
        earlier, (theta, point) = theta, maximize(surface, theta, iterations=100)
    return Path(theta, earlier, point)


def _highest(objective: Objective, points: Array) -> int:
    """The highest that is not degenerate, if any is not. Among equals the earlier wins."""
    values = objective.evaluate(points, 0).value - TOLERANCE / 100 * np.arange(len(points))
    order = np.argsort(-values, kind="stable").tolist()
    return next((at for at in order if not objective.degenerate(points[at])), order[0])


def best_start(objective: Objective, starts: Array) -> Array:
    """A point near the best maximum of these starts. Without a barrier a climb stalls where it
    first meets a bound, and its height there would not rank it."""
    ends = follow(objective.barrier_path()[:_RANKING], starts).theta
    return ends[[_highest(objective, ends)]]


@np.errstate(all="ignore")
def over_corners(objective: Objective, starts: Array) -> Path:
    """The path to the highest maximum of a density with a corner.

    Each set of rows that the corners can rest on may give a maximum of its own, a fraction of a
    standard error from the next. So climbs begin again all around the best, until none gains.
    """
    path, places = objective.barrier_path(), objective.likelihood.rival_coordinates
    best = _finished(objective, path[_RANKING:], best_start(objective, starts))
    # A wider rounding would merge the corners of neighbouring rows.
    narrow = [barred for barred in path if (barred.barrier or 0) * objective.n < _NARROW] or path[
        -1:
    ]
    for turn in range(_ROUNDS if places else 0):
        (theta,), rivals = best.theta, []
        top, _, (hessian,) = objective.evaluate(best.theta)
        if not np.isfinite(top[0]) or objective.degenerate(theta):
            break
        covariance = np.linalg.pinv(-hessian, hermitian=True)[places]
        axes = covariance / np.sqrt(np.abs(covariance[:, places].diagonal()))[:, None]
        moves = np.multiply.outer(np.r_[_SHIFTS, -_SHIFTS], axes).reshape(-1, objective.size)
        tries = [objective.inside(theta + np.nan_to_num(moves).clip(-_FAR, _FAR))]
        if not turn and objective.n < _FEW:
            tries.append(_far_out(objective, path, theta))
        for ends in (follow(narrow[:4], own).theta for own in tries):
            end = ends[[_highest(objective, ends)]]
            if objective.value(end[0]) > top[0] - _HOPELESS and not objective.degenerate(end[0]):
                rivals.append(_finished(objective, narrow[3:] or narrow[-1:], end))
        heights = [objective.value(rival.theta[0]) for rival in rivals]
        if not max(heights, default=-np.inf) > top[0] + TOLERANCE / 2:
            break
        best = rivals[np.argmax(heights)]
    return best


def _finished(objective: Objective, path: list[Objective], start: Array) -> Path:
    """The end of a path, which goes on for as long as it gains: a corner may sharpen without end."""
    found, strength = follow(path, start), path[-1].barrier or 0.0
    while _is_gaining(objective, found) and strength > _WEAKEST:
        strength /= 10
        # A first climb settles the corners, in steps so short that they damp it along the ridge.
        twice = 2 * [objective.with_barrier(strength)]
        found = follow(twice, found.theta)._replace(earlier=found.theta)
    return found


def _is_gaining(objective: Objective, path: Path) -> bool:
    now, before = objective.evaluate(np.r_[path.theta, path.earlier], 0).value
    return bool(now > before + 2 * TOLERANCE)


def _far_out(objective: Objective, path: list[Objective], theta: Array) -> Array:
    """The maxima with each rival coordinate held far to each side. With few rows, a limit there
    may be higher than any maximum, as the exponential is for a lopsided Laplace."""
    places, axes = objective.likelihood.rival_coordinates, np.eye(objective.size)
    origins = objective.inside(theta + _FAR * np.r_[axes[places], -axes[places]])
    bases = np.array([np.delete(axes, at, axis=1) for at in 2 * places])
    others = np.zeros((len(origins), objective.size - 1))
    for barred in path[:_RANKING]:
        held = Restricted(barred, origins, bases)
        others = maximize(held, others, iterations=40).theta
    return held.lift(others)


class _Summit(NamedTuple):
    """An objective, with no slope at the one point that is known to be its maximum."""

    objective: Objective
    theta: Array

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        point = self.objective.evaluate(theta, order, members)
        is_elsewhere = (theta != self.theta).any(1, keepdims=True)
        return point._replace(gradient=point.gradient * is_elsewhere)


def verify_corners(objective: Objective, path: Path, start: Array) -> Verdict:
    """A point is a maximum if it is one under the last rounding, and the path has stopped gaining."""
    (theta,), (earlier,) = path.theta, path.earlier
    if cause := objective.degenerate(theta):
        return Verdict("failed", cause)
    value = objective.value(theta)
    if not np.isfinite(value):
        return verify(objective, theta, start, objective.n)
    if not is_stationary(path.point)[0] or _is_gaining(objective, path):
        return Verdict("failed", "the optimizer stopped short of a maximum, at a corner")
    if objective.edges_reached(theta, earlier):
        return on_edges(objective, theta, earlier)
    return verify(_Summit(objective, theta), theta, start, objective.n)


def on_edges(objective: Objective, theta: Array, earlier: Array) -> Verdict:
    """The verdict on a maximum at the end of a barrier path."""
    touching, likelihood = objective.edges_reached(theta, earlier), objective.likelihood
    verdict = Verdict("boundary", listed(touching))
    ends = likelihood.box.closing(theta, earlier)
    is_plain = objective is likelihood and not likelihood.has_breaks
    if is_plain and len(touching) == ends.sum():
        return _on_bounds(likelihood, theta, ends, verdict)
    return verdict


def _on_bounds(likelihood: Likelihood, theta: Array, ends: Array, verdict: Verdict) -> Verdict:
    """A coefficient on its bound has no error. On other data it would be now held and now free, so
    another coefficient has an error only if those two cases give it much the same one."""
    box, n = likelihood.box, likelihood.n
    along = linalg.null_space(box.normals[ends])
    face = Restricted(_Summit(likelihood, theta), theta[None], along[None])
    own = verify(_Tiled(face), np.zeros(along.shape[1]), (likelihood.starts[0] - theta) @ along, n)
    lost = np.zeros((len(theta), 0)) if own.flat is None else along @ own.flat
    if own.status == "failed":
        return Verdict("failed", own.cause, flat=lost if lost.size else None)
    basis = likelihood.to_coefficients
    basis = basis / np.abs(basis).max(1, keepdims=True)
    rest, held = linalg.null_space(lost.T), along @ own.covariance @ along.T
    information = -rest.T @ likelihood.evaluate(theta[None]).hessian[0] @ rest
    free = rest @ np.linalg.pinv(information, hermitian=True) @ rest.T
    as_held, as_free = (((basis @ each) * basis).sum(1) for each in (held, free))
    is_bound = np.isin(range(len(theta)), [box.bounds[j].place for j in box.owners[ends]])
    is_unsure = ~is_bound & ~is_loose(lost, basis) & (np.abs(as_free - as_held) > _ALIKE * as_held)
    if own.ray is None:
        flat, ray = np.linalg.inv(basis)[:, is_bound | is_unsure], None
    else:  # beside a ray, a flat coefficient would lose its estimate too
        flat, ray = np.linalg.inv(basis)[:, is_bound], along @ own.ray
        held = held * np.nan if is_unsure.any() else held
    return replace(verdict, covariance=held, flat=np.linalg.qr(np.c_[lost, flat])[0], ray=ray)


class _Tiled(NamedTuple):
    """A batch of one problem, evaluated at any number of points."""

    surface: Restricted

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        return self.surface.evaluate(theta, order, np.zeros(len(theta), dtype=int))
