"""The integral of a density from draws of it, by bridge sampling (Meng and Wong, 1996)."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from suite.numerics.jet import Array
from suite.numerics.stable import HALF_LOG_2PI

_REACH = 50.0  # in the log of the integral: how far it can lie beyond every single ratio


class Integral(NamedTuple):
    """The logarithm of an integral, and the Monte Carlo standard error of that."""

    log: float
    se: float


@dataclass(frozen=True)
class Gaussian:
    """A multivariate normal, whose covariance has the lower triangular `root`."""

    mean: Array
    root: Array

    @classmethod
    def like(cls, points: Array) -> Self:
        """With the mean and covariance of these rows."""
        return cls(points.mean(0), np.linalg.cholesky(np.atleast_2d(np.cov(points.T))))

    def widened(self, factor: float) -> Self:
        return type(self)(self.mean, factor * self.root)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self.mean + rng.standard_normal((count, len(self.mean))) @ self.root.T

    def distance(self, points: Array) -> Array:
        """Mahalanobis's, of each row from the mean."""
        standard = linalg.solve_triangular(self.root, (points - self.mean).T, lower=True)
        return np.linalg.norm(standard, axis=0)

    def log_density(self, points: Array) -> Array:
        scale = np.log(self.root.diagonal()).sum() + len(self.mean) * HALF_LOG_2PI
        return -(self.distance(points) ** 2) / 2 - scale


def bridge(at_draws: Array, at_proposals: Array) -> Integral:
    """Both arguments are logs of the unnormalized density over the proposal's: at its own draws,
    as (chains, draws), and at independent draws of the proposal.

    The error is Frühwirth-Schnatter's (2004), with the chains' effective sample size.
    """
    from scipy import optimize

    worth = min(_effective_size(at_draws), at_draws.size)
    log_odds = np.log(worth / at_proposals.size)

    def terms(log: float) -> tuple[Array, Array]:
        """The chance that each point would have come from the other sample."""
        shift = log_odds - log
        return special.expit(-at_draws - shift), special.expit(at_proposals + shift)

    def imbalance(log: float) -> float:
        of_draws, of_proposals = terms(log)
        return worth * of_draws.mean() - of_proposals.sum()

    highest = max(at_draws.max(), at_proposals.max())
    log = optimize.brentq(imbalance, at_draws.min() - _REACH, highest + _REACH)
    of_draws, of_proposals = terms(log)
    variance = of_draws.var() / of_draws.mean() ** 2 / _effective_size(of_draws)
    variance += of_proposals.var() / of_proposals.mean() ** 2 / of_proposals.size
    return Integral(log, float(np.sqrt(variance)))


def _effective_size(chains: Array) -> float:
    from arviz_stats.base import array_stats

    return float(array_stats.ess(chains, method="mean"))
