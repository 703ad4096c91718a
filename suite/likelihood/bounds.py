"""Bounds on raw coefficients, whether a model declares them or its priors end there.

A raw coefficient is linear in theta, so each finite end is a plane. Beyond it the objective is
-inf, and a maximum on it is reached along a log barrier.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suite.errors import InputError
from suite.families.links import Link
from suite.likelihood.naming import require_names, tidy
from suite.numerics import Array, Point

if TYPE_CHECKING:
    from suite.likelihood.base import Coefficient, Estimand, Likelihood
    from suite.spec.model import Model

_ON_BOUND = 1e-6  # in theta: a barrier leaves an estimate nearer than this to an end that holds it


class Bound(NamedTuple):
    """The raw coefficient at `place` stays within `raw`. That keeps `name` within `declared`,
    whose ends match those of `raw`: a falling link reverses them."""

    name: str
    place: int
    raw: tuple[float, float]
    declared: tuple[float, float]


def raw_range(link: Link, lower: float, upper: float) -> tuple[float, float]:
    """On the link's scale; infinite where the link already keeps a value within the ends."""
    if link.lower < 0 and link.name in ("inverse", "sqrt"):  # monotone on one side of zero
        lower, link_range = max(lower, 0.0), (0.0, np.inf)
    else:
        link_range = (link.lower, link.upper)
    with np.errstate(divide="ignore"):
        ends = np.sort(link.forward(np.clip([lower, upper], *link_range)))
    return ends[0], ends[1]


def read_bounds(
    model: Model, coefficients: Iterable[Coefficient], estimands: Iterable[Estimand]
) -> list[Bound]:
    """Those that can be reached. A bound on one coefficient overrides one on all slopes, or on all
    components."""
    if not model.bounds:
        return []
    targets, found, estimands = list(coefficients), dict[int, Bound](), list(estimands)
    involved = {estimand.name for estimand in estimands if estimand.involved}
    valid = list(dict.fromkeys(key for target in targets for key in target.keys))
    require_names("bounds", valid, model, estimands)
    declared = {tidy(key): ends for key, ends in model.bounds.items()}
    for target in targets:
        if not (key := next((key for key in target.keys if tidy(key) in declared), None)):
            continue
        if target.link is None:
            raise InputError(f"bounds.{key}: shares that sum to one take no bounds. Remove them.")
        name, (place,), ends = target.keys[0], target.places, declared[tidy(key)]
        if name in involved:
            raise InputError(
                f"bounds.{key}: {name} cannot be estimated alone, as other columns are aliased "
                "with it, so its bounds would not limit the model. Remove a redundant term."
            )
        if place in found:
            raise InputError(
                f"bounds.{key}: it is one parameter with {found[place].name}. Keep one."
            )
        ends = ends[::-1] if target.link.slope(1.0) < 0 else ends
        found[place] = Bound(name, place, raw_range(target.link, *sorted(ends)), ends)
        if not found[place].raw[0] < found[place].raw[1]:
            raise InputError(
                f"bounds.{key}: {name} can take no value from {min(ends):g} to {max(ends):g}. "
                "Move the bounds."
            )
    return [bound for bound in found.values() if np.isfinite(bound.raw).any()]


def tightest(bounds: Iterable[Bound]) -> list[Bound]:
    """One for each coefficient, with the range that all of its own allow."""
    found: dict[int, Bound] = {}
    for bound in bounds:
        other = found.get(bound.place, bound)
        lower, upper = max(bound.raw[0], other.raw[0]), min(bound.raw[1], other.raw[1])
        if not lower < upper:
            raise InputError(f"the prior of {bound.name} allows no value in its bounds. Move one.")
        found[bound.place] = bound._replace(raw=(lower, upper))
    return list(found.values())


class Box:
    """The points within some bounds, where `basis` takes a point to the raw coefficients.

    For each finite end, `normals @ point - offsets` is the clearance, which is positive inside.
    """

    def __init__(self, bounds: Sequence[Bound], basis: Array) -> None:
        self.bounds, self.rows = bounds, basis[[bound.place for bound in bounds]]
        ends = np.reshape([bound.raw for bound in bounds], (-1, 2))
        self.lower, self.upper = ends.T
        self.owners, self.sides = np.nonzero(np.isfinite(ends))
        inward = (1 - 2 * self.sides) / np.linalg.norm(self.rows, axis=1)[self.owners]
        self.normals = self.rows[self.owners] * inward[:, None]
        self.offsets = ends[self.owners, self.sides] * inward

    def clearances(self, points: Array) -> Array:
        return points @ self.normals.T - self.offsets

    def holds(self, points: Array) -> Array:
        return (self.clearances(points) >= 0).all(-1)

    def touched(self, point: Array) -> Array:
        """Which ends a point is on."""
        return np.abs(self.clearances(point)) < _ON_BOUND

    def closing(self, point: Array, earlier: Array) -> Array:
        """Which ends are still being approached, between two points of a barrier path."""
        return self.clearances(point) < self.clearances(earlier) / 3

    def told(self, ends: Array) -> list[str]:
        """The chosen ends, in words."""
        words = []
        for owner, side in zip(self.owners[ends], self.sides[ends]):
            name, _, _, declared = self.bounds[owner]
            words.append(f"{name} is at its bound, {declared[side]:g}")
        return words

    def inside(self, points: Array, n: float) -> Array:
        """Each point, moved as little as brings it about a standard error within the bounds."""
        if not self.bounds:
            return points
        rows, lower, upper = self.rows, self.lower, self.upper
        margin = np.minimum(np.linalg.norm(rows, axis=1) / np.sqrt(n), (upper - lower) / 4)
        raw = points @ rows.T
        outside = (raw <= lower) | (raw >= upper)
        moves = np.where(outside, raw.clip(lower + margin, upper - margin) - raw, 0.0)
        sizes = np.linalg.norm(rows, axis=1)  # which may differ by many orders
        return points + moves / sizes @ np.linalg.pinv(rows / sizes[:, None]).T

    @np.errstate(all="ignore")
    def confined(self, point: Point, theta: Array, barrier: float | None) -> Point:
        """An objective's `point` at theta, made impossible outside, and with any barrier."""
        clearances = self.clearances(theta)
        value = np.where((clearances >= 0).all(1), point.value, -np.inf)
        if not barrier:
            return point._replace(value=value)
        pulls, hessian = self.normals / clearances[..., None], point.hessian
        if hessian.size:
            hessian = hessian - barrier * pulls.mT @ pulls
        value = value + barrier * np.log(clearances).sum(1)
        return Point(value, point.gradient + barrier * pulls.sum(1), hessian)


def zero_on_bounds(box: Box, theta: Array, function: Callable[[Array], Array]) -> Array:
    """A function's values, with 0 for those that only the barrier's last clearance keeps from it."""
    values = function(theta)
    steps = _ON_BOUND * box.normals[box.touched(theta)]
    slack = sum(np.abs(function(theta + step) - values) for step in steps)
    return np.where(np.abs(values) < slack, 0.0, values)


def estimand_ranges(likelihood: Likelihood) -> Array:
    """The lower and the upper bound of each estimand, on its own scale: (2, estimands)."""
    by_name: dict[str, tuple[float, float]] = {}
    for bound in likelihood.bounded:  # the constant of "~ 1" is reported as an intercept
        by_name |= {f"{bound.name}.Intercept": bound.raw, bound.name: bound.declared}
    ranges = [by_name.get(estimand.name, (-np.inf, np.inf)) for estimand in likelihood.estimands]
    return np.sort(np.reshape(ranges, (-1, 2))).T


def within_bounds(
    likelihood: Likelihood, theta: Array, estimate: Array, lower: Array, upper: Array
) -> tuple[Array, Array, Array]:
    """The estimands' estimates and intervals, cut at their bounds. A barrier stops just short of a
    bound, so a value that is all but on one is put there."""
    ranges, found = estimand_ranges(likelihood), np.array([estimate, lower, upper])
    links = [estimand.link for estimand in likelihood.estimands]
    linked, jacobian = likelihood.estimate(theta)
    slack = _ON_BOUND * np.linalg.norm(jacobian, axis=1)
    for side, j in zip(*np.nonzero(np.isfinite(ranges))):
        own = np.r_[linked[j], links[j].forward(found[1:, j])]
        distance = np.abs(own - links[j].forward(ranges[side, j]))
        found[distance < slack[j], j] = ranges[side, j]
    estimate, lower, upper = found.clip(*ranges)
    return estimate, lower, upper
