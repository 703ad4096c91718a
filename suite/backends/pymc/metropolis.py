"""Metropolis-Hastings with independent proposals (Tierney, 1994).

No proposal depends on the state of the chain, so the density is evaluated at all of them in one
batch. That is many times quicker than NUTS, but only where a t distribution can cover the
posterior. The importance weights of the proposals tell whether it does.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from suite.numerics import Array

LogDensity = Callable[[Array], Array]  # at each row, up to a constant

_DF = 4  # tails heavier than a posterior's keep the weights bounded
_T_PEAK = math.gamma((_DF + 1) / 2) / math.gamma(_DF / 2) / math.sqrt(_DF * math.pi)
_PILOT, _PILOT_PER_PARAMETER = 400, 80  # proposals in each round of tuning
_ROUNDS = 4
_LEAST_STEERING = 0.02  # an effective share of the proposals that is too small to tune by
_WELL_TUNED = 0.6  # one that further rounds would hardly raise
_LEAST_SHARE = 0.15  # one below which NUTS is as quick, and safer
_STEPS = 2.5  # between draws, over that share: successive draws are then nearly independent
_LONGEST_STAY = 4  # in draws: a point that would hold the chain longer calls for more steps
_MOST_STEPS = 32  # a need for more shows a tail that the proposal does not cover
_PROBES, _FARTHEST = 600, 1e5  # points that look for mass out to so many scales along an axis
_MOST_UNCOVERED = 0.005  # of the mass
_BURN_IN = 10 * _LONGEST_STAY


class _Proposal(NamedTuple):
    """Independent t distributions along the columns of `root`. Unlike a multivariate t, it often
    goes far along one axis alone, which is where a weak parameter has its long tail."""

    centre: Array
    root: Array

    def weighed(
        self, density: LogDensity, count: int, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Points, and the log of the density over the proposal's at each."""
        t = rng.standard_t(_DF, (count, len(self.centre)))
        return self._at(density, t)

    def _at(self, density: LogDensity, t: Array) -> tuple[Array, Array]:
        points = self.centre + t @ self.root.T
        logs = density(points) + (_DF + 1) / 2 * np.log1p(t**2 / _DF).sum(1)
        return points, np.where(np.isfinite(logs), logs, -np.inf)

    def mass_above(self, density: LogDensity, log: float, rng: np.random.Generator) -> float:
        """The mass where the log weight is above `log`, in units of that weight. A low, wide
        shoulder can hold much of it and never be proposed, so each probe goes far along one axis."""
        size, span = len(self.centre), np.log(_FARTHEST)
        t, far = rng.standard_t(_DF, (_PROBES, size)), np.exp(rng.uniform(0, span, _PROBES))
        t[np.arange(_PROBES), np.arange(_PROBES) % size] = far * rng.choice([-1, 1], _PROBES)
        gaps = self._at(density, t)[1] - log
        # The proposal's density along that axis, over the probes'.
        thinning = _T_PEAK * (1 + far**2 / _DF) ** (-(_DF + 1) / 2) * (2 * span * far)
        return size * float(np.mean(np.exp(gaps) * thinning * (gaps > 0)))

    @classmethod
    def like(cls, points: Array, weights: Array) -> Self:
        """Its scale is the weighted covariance, so it is somewhat wider than the posterior."""
        centre = weights @ points
        variances, axes = np.linalg.eigh(((points - centre).T * weights) @ (points - centre))
        return cls(centre, axes * np.sqrt(variances.clip(0)))


@np.errstate(all="ignore")
def metropolis(
    density: LogDensity, size: int, draws: int, rng: np.random.Generator
) -> Array | None:
    """A chain (draws, size) on a roughly standard normal density; None if it is too far from one."""
    if not (tuned := _tuned(density, size, rng)):
        return None
    proposal, steps = tuned
    points, logs = np.zeros((0, size)), np.zeros(0)
    while steps <= _MOST_STEPS:
        more = proposal.weighed(density, (_BURN_IN + draws) * steps - len(logs), rng)
        points, logs = np.r_[points, more[0]], np.r_[logs, more[1]]
        # The chain stays at a point for about its weight over the mean weight, in steps.
        if _normalized(logs).max() * len(logs) < (stay := _LONGEST_STAY * steps):
            limit = special.logsumexp(logs) + np.log(stay / len(logs))
            if stay * proposal.mass_above(density, limit, rng) > _MOST_UNCOVERED:
                return None
            return points[_states(logs, rng)[::steps][_BURN_IN:]]
        steps *= 2
    return None


def _tuned(
    density: LogDensity, size: int, rng: np.random.Generator
) -> tuple[_Proposal, int] | None:
    """A proposal, and the steps to take between draws."""
    proposal, count = _Proposal(np.zeros(size), np.eye(size)), _PILOT + _PILOT_PER_PARAMETER * size
    for attempt in range(_ROUNDS):
        points, logs = proposal.weighed(density, count, rng)
        weights = _normalized(logs)
        share = 1 / (count * weights @ weights)
        if not share > _LEAST_STEERING:
            return None
        if share > _WELL_TUNED or attempt == _ROUNDS - 1:
            break
        proposal = _Proposal.like(points, weights)
    return (proposal, math.ceil(_STEPS / share)) if share > _LEAST_SHARE else None


def _normalized(logs: Array) -> Array:
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def _states(logs: Array, rng: np.random.Generator) -> Array:
    """The proposal at which the chain stands after each step."""
    heights, at, states = logs.tolist(), int(np.argmax(logs > -np.inf)), []
    for proposed, slack in enumerate(rng.exponential(size=len(logs)).tolist()):
        if heights[proposed] + slack > heights[at]:
            at = proposed
        states.append(at)
    return np.array(states)
