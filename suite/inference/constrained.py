"""The profile likelihood: the highest points while some targets are held.

A target is held by a quadratic penalty, not by a constraint. The penalized maximum is exactly a
point of the profile, and the penalty's slope is the profile's there. So a climb may begin at any
possible point, needs no reparametrization, and stops short of an impossible value.
"""

from typing import NamedTuple, Self

import numpy as np

from suite.fitting import Solution
from suite.fitting.targets import Targets
from suite.numerics import MEMORY_CELLS, TOLERANCE, Array, Point, batches, maximize
from suite.numerics.newton import shortfall
from suite.numerics.surface import Surface

_STIFFNESS = 100.0  # twice the cost, in log-likelihood, of missing the aim by one width
_MOST_STARTS = 6
_ASTRAY = 6.0  # a distance in theta at which a climb may have run onto a plateau


class Penalties(NamedTuple):
    """Each is (members, penalties): the target, the value it is pulled to, and a scale for a miss."""

    which: Array
    aim: Array
    width: Array

    def take(self, members: Array | slice) -> Self:
        return type(self)(*(part[members] for part in self))


class ProfilePoints(NamedTuple):
    """Points of the profile. `value` and `slope` have a column for each penalty."""

    theta: Array
    loglik: Array
    value: Array
    slope: Array
    settled: Array


class _Penalized:
    def __init__(self, surface: Surface, targets: Targets, penalties: Penalties) -> None:
        self.surface, self.targets, self.penalties = surface, targets, penalties

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        penalties = self.penalties if members is None else self.penalties.take(members)
        value, gradient, hessian = self.surface.evaluate(theta)
        for which, aim, width in zip(*(part.T for part in penalties)):
            target = self.targets.at(theta, which)
            miss, normal = (target.value - aim) / width, target.gradient / width[:, None]
            bending = (miss / width)[:, None, None] * target.hessian
            value = value - _STIFFNESS * miss**2 / 2
            gradient = gradient - _STIFFNESS * miss[:, None] * normal
            hessian = hessian - _STIFFNESS * (normal[:, :, None] * normal[:, None] + bending)
        return Point(value, gradient, hessian).with_impossible_marked()


class Profiler:
    def __init__(self, fit: Solution, targets: Targets) -> None:
        fit.require_maximum("a profile")
        self.fit, self.likelihood, self.targets = fit, fit.likelihood, targets
        self.top = self.likelihood.value(fit.theta)

    @np.errstate(all="ignore")
    def climb(self, penalties: Penalties, warm: Array, restart: Array | bool) -> ProfilePoints:
        """From `warm`; where `restart` or far from the estimate, from the model's own starts too.

        A parameter that has run to an edge feels no pull to come back, however much it would gain.
        """
        starts = self.likelihood.starts[:_MOST_STARTS]
        doubtful = np.linalg.norm(warm - self.fit.theta, axis=1) > _ASTRAY
        members = np.flatnonzero(restart | doubtful)
        owners = np.r_[np.arange(len(warm)), np.tile(members, len(starts))]
        cold = np.repeat([self.likelihood.arranged(start) for start in starts], len(members), 0)
        penalties, theta = penalties.take(owners), np.r_[warm, cold]
        parts = batches(len(theta), self.fit.size**2, MEMORY_CELLS)
        climbs = [self._climb(penalties.take(part), theta[part]) for part in parts]
        points = ProfilePoints(*map(np.concatenate, zip(*climbs)))

        cost = _STIFFNESS * (((points.value - penalties.aim) / penalties.width) ** 2).sum(1) / 2
        height, best = np.nan_to_num(points.loglik - cost, nan=-np.inf), np.arange(len(warm))
        for rival, owner in enumerate(owners[len(warm) :], len(warm)):
            margin = TOLERANCE / 10 * (1 if points.settled[best[owner]] else -1)
            if height[rival] > height[best[owner]] + margin and self._is_admissible(
                points.theta[rival]
            ):
                best[owner] = rival
        return ProfilePoints(*(part[best] for part in points))

    def _is_admissible(self, theta: Array) -> bool:
        """False if a mixture has collapsed, or given the target's name to another component."""
        same = np.allclose(self.likelihood.arranged(theta), theta)
        return same and not self.likelihood.degenerate(theta)

    def _climb(self, penalties: Penalties, starts: Array) -> ProfilePoints:
        likelihood = self.likelihood
        penalized = _Penalized(likelihood, self.targets, penalties)
        theta, point = maximize(penalized, starts, iterations=150)
        height, settled = point.value, shortfall(point) < 10 * TOLERANCE
        if likelihood.has_edges and len(stuck := np.flatnonzero(~settled)):
            inside, held = starts[stuck], penalties.take(stuck)
            for barred in likelihood.barrier_path():
                penalized = _Penalized(barred, self.targets, held)
                inside, point = maximize(penalized, inside, iterations=100)
            theta[stuck], settled[stuck] = inside, shortfall(point) < 10 * TOLERANCE
            height[stuck] = _Penalized(likelihood, self.targets, held).evaluate(inside).value
        value = np.stack([self.targets.at(theta, which).value for which in penalties.which.T], 1)
        miss = (value - penalties.aim) / penalties.width
        loglik = height + _STIFFNESS * (miss**2).sum(1) / 2
        is_higher = loglik > self.top + 100 * TOLERANCE
        for b in np.flatnonzero(is_higher | likelihood.is_unbounded):
            if (is_higher[b] and not settled[b]) or likelihood.degenerate(theta[b]):
                loglik[b], settled[b] = np.nan, False  # a degenerate point, not the profile
        return ProfilePoints(theta, loglik, value, _STIFFNESS * miss / penalties.width, settled)

    def heights(self, which: Array, aims: Array, scales: Array) -> Array:
        """The profile at each row of `aims`: -inf if impossible or vanishing, NaN if not found.

        `scales` are distances over which the profile changes appreciably.
        """
        theta = np.tile(self.fit.theta, (len(aims), 1))
        restart = self.fit.status != "ok" or len(self.likelihood.starts) > 1
        # A curved ridge is found with a soft penalty first.
        for share in (1 / 300,) if self.targets.is_linear else (1.0, 1 / 20, 1 / 300):
            penalties = Penalties(*np.broadcast_arrays(which, aims, share * scales))
            points = self.climb(penalties, theta, restart)
            theta = points.theta
        miss = aims - points.value
        loglik = np.where(points.settled, points.loglik + (points.slope * miss).sum(1), np.nan)
        return np.where((np.abs(miss) > penalties.width).any(1), -np.inf, loglik)
