"""The log-likelihood and its derivatives, from the counts that are sufficient for a cohort.

Arrays are (intervals, batch, cohorts). After its last capture an animal's fate is missing data, so
the score is that of the expected fates, and the Hessian follows from Louis's (1982) formula.
"""

from typing import NamedTuple, Self

import numpy as np

from suite.families.recapture import fates
from suite.numerics import TINY, Array, Point
from suite.numerics.stable import weigh


class Tallies(NamedTuple):
    """The weighted numbers of animals with each of the `fates`."""

    survived: Array
    caught: Array
    last: Array

    @classmethod
    def of(cls, seen: Array, weights: Array, cohort: Array) -> Self:
        """From histories (occasions, rows) and weights, either of which may have a batch axis."""
        seen, weights = seen.reshape(len(seen), -1, len(cohort)), np.atleast_2d(weights)
        members, count = max(seen.shape[1], len(weights)), cohort.max() + 1
        bins = (cohort + count * np.arange(members)[:, None]).ravel()

        def summed(fate: Array) -> Array:
            sums = [np.bincount(bins, (each * weights).ravel(), members * count) for each in fate]
            return np.reshape(sums, (len(fate), members, count))

        return cls(*map(summed, fates(seen)))

    def part(self, intervals: slice, members: Array | slice, cohorts: slice) -> Tallies:
        return Tallies(*(counts[intervals, :, cohorts][:, members] for counts in self))


class Expectation:
    """What is expected of the unseen fates, at these logits of phi and p."""

    def __init__(self, tallies: Tallies, of_phi: Array, of_p: Array) -> None:
        survived, caught, last = self.tallies = tallies
        (self.phi, self.death), (self.p, self.miss) = _chances(of_phi), _chances(of_p)
        # chi[j] is the chance of never being seen after occasion j, if alive at it.
        chi, unseen = np.ones((len(of_phi) + 1, *of_phi.shape[1:])), self.phi * self.miss
        for j in reversed(range(len(of_phi))):
            unseen[j] *= chi[j + 1]
            chi[j] = self.death[j] + unseen[j]
        counts = survived, caught, survived - caught, last
        chances = self.phi, self.p, self.miss, chi[:-1]
        self.loglik: Array = np.sum(
            [weigh(count, np.log(x)).sum((0, 2)) for count, x in zip(counts, chances)], axis=0
        )
        # Of those alive at j and never seen after it: the share that survive to j + 1, and their number.
        self.lives = unseen / (chi[:-1] + TINY)
        self.lost = np.array(np.broadcast_to(last, unseen.shape))
        for j in range(1, len(of_phi)):
            self.lost[j] += self.lost[j - 1] * self.lives[j - 1]
        self.alive_before = survived + self.lost
        self.alive_after = survived + self.lost * self.lives

    @property
    def slopes(self) -> tuple[Array, Array]:
        """The derivatives of the log-likelihood in the logits of phi and p."""
        of_phi = self.alive_after - self.alive_before * self.phi
        return of_phi, self.tallies.caught - self.alive_after * self.p

    def point(self, x: Array, z: Array, order: int) -> Point:
        """In the coefficients of the designs (intervals, columns, cohorts) of phi and p."""
        gradient = np.hstack([(slope @ m.mT).sum(0) for slope, m in zip(self.slopes, (x, z))])
        hessian = self._hessian(x, z) if order == 2 else np.zeros((len(gradient), 0, 0))
        return Point(self.loglik, gradient, hessian)

    def _hessian(self, x: Array, z: Array) -> Array:
        intervals, members, cohorts = self.lost.shape
        size, of_phi, of_p = x.shape[1] + z.shape[1], slice(x.shape[1]), slice(x.shape[1], None)
        hessian = np.zeros((members, size, size))
        complete = (
            (of_phi, x, self.alive_before * self.phi * self.death),
            (of_p, z, self.alive_after * self.p * self.miss),
        )
        for at, design, variance in complete:
            for j in range(intervals):
                hessian[:, at, at] -= _gram(design[j] * np.sqrt(variance[j])[:, None])
        # The gradient of log chi[j + 1] becomes that of the log odds of living on unseen, and then
        # that of log chi[j]. The variance of that choice is the missing information.
        slope = np.zeros((members, size, cohorts))
        spread = np.sqrt(self.lost * self.lives * (1 - self.lives))
        for j in reversed(range(intervals)):
            slope[:, of_phi] += x[j]
            slope[:, of_p] -= z[j] * self.p[j][:, None]
            hessian += _gram(slope * spread[j][:, None])
            slope *= self.lives[j][:, None]
            slope[:, of_phi] -= x[j] * self.phi[j][:, None]
        return hessian


def _chances(logit: Array) -> tuple[Array, Array]:
    """A probability and its complement, each to full precision."""
    odds = np.exp(logit)
    return 1 / (1 + 1 / odds), 1 / (1 + odds)


def _gram(columns: Array) -> Array:
    return columns @ columns.mT
