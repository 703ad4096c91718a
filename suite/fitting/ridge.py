"""The ridge of a likelihood: its highest points while some targets are held.

A target is held by a stiff spring, not by a constraint. Wherever the spring comes to rest is
exactly a point of the profile, and its tension is the profile's slope there. So a climb may begin
at any possible point, needs no reparametrization, and stops short of an impossible value.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suite.fitting.targets import Targets
from suite.fitting.verify import TOLERANCE
from suite.numerics.jet import Array
from suite.numerics.newton import maximize, shortfall
from suite.numerics.surface import Point, Surface
from suite.numerics.threads import row_blocks

if TYPE_CHECKING:
    from suite.fitting.fit import Fit

_STIFFNESS = 100.0  # twice the cost, in log-likelihood, of missing the aim by one width
_MOST_RIVALS = 6
_CELLS = 5_000_000  # of the Hessians in one batch
_ASTRAY = 6.0  # a distance in theta at which a climb may have run onto a plateau


class Springs(NamedTuple):
    """Each is (members, springs): the target, the value it is pulled to, and a scale for a miss."""

    which: Array
    aim: Array
    width: Array

    def take(self, members: Array | slice) -> Springs:
        return Springs(*(part[members] for part in self))


class Crest(NamedTuple):
    """Points of the profile. `value` and `slope` have a column for each spring."""

    theta: Array
    loglik: Array
    value: Array
    slope: Array
    settled: Array


class _Held:
    def __init__(self, surface: Surface, targets: Targets, springs: Springs) -> None:
        self.surface, self.targets, self.springs = surface, targets, springs

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        springs = self.springs if members is None else self.springs.take(members)
        value, gradient, hessian = self.surface.evaluate(theta)
        for which, aim, width in zip(*(part.T for part in springs)):
            target = self.targets.at(theta, which)
            miss, normal = (target.value - aim) / width, target.gradient / width[:, None]
            bending = (miss / width)[:, None, None] * target.hessian
            value = value - _STIFFNESS * miss**2 / 2
            gradient = gradient - _STIFFNESS * miss[:, None] * normal
            hessian = hessian - _STIFFNESS * (normal[:, :, None] * normal[:, None] + bending)
        bad = ~np.isfinite(value + gradient.sum(1) + hessian.sum((1, 2)))
        value[bad], gradient[bad], hessian[bad] = -np.inf, 0.0, 0.0
        return Point(value, gradient, hessian)


class Ridge:
    def __init__(self, fit: Fit, targets: Targets) -> None:
        fit.require_maximum("a profile")
        self.fit, self.likelihood, self.targets = fit, fit.likelihood, targets
        self.top = self.likelihood.value(fit.theta)

    @np.errstate(all="ignore")
    def climb(self, springs: Springs, warm: Array, wary: Array | bool) -> Crest:
        """From `warm`; where `wary` or far from the estimate, from the model's own starts too.

        A parameter that has run to an edge feels no pull to come back, however much it would gain.
        """
        starts = self.likelihood.starts[:_MOST_RIVALS]
        doubtful = np.linalg.norm(warm - self.fit.theta, axis=1) > _ASTRAY
        members = np.flatnonzero(wary | doubtful)
        owners = np.r_[np.arange(len(warm)), np.tile(members, len(starts))]
        cold = np.repeat([self.likelihood.arranged(start) for start in starts], len(members), 0)
        springs, theta = springs.take(owners), np.r_[warm, cold]
        parts = row_blocks(len(theta), max(1, _CELLS // self.fit.k**2))
        climbs = [self._climb(springs.take(part), theta[part]) for part in parts]
        crest = Crest(*map(np.concatenate, zip(*climbs)))

        cost = _STIFFNESS * (((crest.value - springs.aim) / springs.width) ** 2).sum(1) / 2
        height, best = np.nan_to_num(crest.loglik - cost, nan=-np.inf), np.arange(len(warm))
        for rival, owner in enumerate(owners[len(warm) :], len(warm)):
            margin = TOLERANCE / 10 * (1 if crest.settled[best[owner]] else -1)
            if height[rival] > height[best[owner]] + margin and self._counts(crest.theta[rival]):
                best[owner] = rival
        return Crest(*(part[best] for part in crest))

    def _counts(self, theta: Array) -> bool:
        """A mixture must neither collapse nor give the target's name to another component."""
        same = np.allclose(self.likelihood.arranged(theta), theta)
        return same and not self.likelihood.degenerate(theta)

    def _climb(self, springs: Springs, starts: Array) -> Crest:
        likelihood = self.likelihood
        theta, point = maximize(_Held(likelihood, self.targets, springs), starts, iterations=150)
        height, settled = point.value, shortfall(point) < 10 * TOLERANCE
        if likelihood.has_walls and len(stuck := np.flatnonzero(~settled)):
            inside, held = starts[stuck], springs.take(stuck)
            for strength in np.geomspace(1e-2, TOLERANCE / 10 / likelihood.n, 6):
                barred = _Held(likelihood.with_barrier(strength), self.targets, held)
                inside, point = maximize(barred, inside, iterations=100)
            theta[stuck], settled[stuck] = inside, shortfall(point) < 10 * TOLERANCE
            height[stuck] = _Held(likelihood, self.targets, held).evaluate(inside).value
        value = np.stack([self.targets.at(theta, which).value for which in springs.which.T], 1)
        miss = (value - springs.aim) / springs.width
        loglik = height + _STIFFNESS * (miss**2).sum(1) / 2
        is_higher = loglik > self.top + 100 * TOLERANCE
        for b in np.flatnonzero(is_higher | (likelihood.model.components > 1)):
            if (is_higher[b] and not settled[b]) or likelihood.degenerate(theta[b]):
                loglik[b], settled[b] = np.nan, False  # a spike, not the ridge
        return Crest(theta, loglik, value, _STIFFNESS * miss / springs.width, settled)

    def heights(self, which: Array, aims: Array, scales: Array) -> Array:
        """The profile at each row of `aims`: -inf if impossible or vanishing, NaN if not found.

        `scales` are distances over which the profile changes appreciably.
        """
        theta = np.tile(self.fit.theta, (len(aims), 1))
        wary = self.fit.status != "ok" or len(self.likelihood.starts) > 1
        # A curved ridge is found with a soft spring first.
        for share in (1 / 300,) if self.targets.is_linear else (1.0, 1 / 20, 1 / 300):
            springs = Springs(*np.broadcast_arrays(which, aims, share * scales))
            crest = self.climb(springs, theta, wary)
            theta = crest.theta
        miss = aims - crest.value
        loglik = np.where(crest.settled, crest.loglik + (crest.slope * miss).sum(1), np.nan)
        return np.where((np.abs(miss) > springs.width).any(1), -np.inf, loglik)
