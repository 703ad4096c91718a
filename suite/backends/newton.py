"""Damped Newton on the exact Hessian."""

import numpy as np
from scipy import linalg

from suite.backends.backend import Backend, Estimate
from suite.likelihood import HasRoughSteps, Likelihood, Objective, Searches, Subsamples
from suite.numerics import Array, maximize
from suite.numerics.secant import approach

MODES_KEPT = 3  # in case all the rows, or a closer look, overturn the best
PLAUSIBLE = 10.0  # in loglik: a rival that other rows may still prefer
SCREENED = 6  # starts that go on after a short climb from all
SCREENING_STEPS = 8
_SCREEN_FROM = 5e5  # derivatives in one step of all the starts
_RANKING_DECREMENT = 1e-3  # near enough to rival maxima to rank them
_CONVERGED = 5e-8  # a predicted decrement that is well within TOLERANCE
_CONVERGED_A_ROW = 1e-12  # one that leaves theta within 1e-6


class Newton(Backend):
    name = "newton"

    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        if not careful and isinstance(objective, Subsamples) and not _are_modes(objective, starts):
            starts = _from_a_sample(objective, starts)
        tolerance = 0.0
        if not careful and isinstance(objective, HasRoughSteps):
            tolerance = min(_CONVERGED_A_ROW * objective.n, 2 * _CONVERGED)
            starts = np.array([_approached(objective, start, tolerance / 2) for start in starts])
        ends = maximize(objective, starts, 1_000 if careful else 100, tolerance).theta
        return [Estimate(theta) for theta in ends]


@np.errstate(all="ignore")
def _approached(likelihood: HasRoughSteps, theta: Array, tolerance: float) -> Array:
    for stage in likelihood.stages():
        theta = approach(stage, theta, tolerance)
    return likelihood.arranged(theta)


def is_worth_screening(likelihood: Likelihood, starts: int) -> bool:
    """Whether so many starts are best narrowed down by a short climb from each."""
    if not isinstance(likelihood, Subsamples) or starts <= 2 * SCREENED:
        return False
    return starts * len(likelihood.data) * likelihood.predictor_count**2 > _SCREEN_FROM


def screened(likelihood: Likelihood, starts: Array) -> Array:
    """Where the most promising starts stand after a short climb, if that is worth it."""
    if not is_worth_screening(likelihood, len(starts)):
        return starts
    theta, point = maximize(likelihood, starts, iterations=SCREENING_STEPS)
    return theta[_distinct(likelihood, theta, point.value, SCREENED, np.inf)]


def sample_size(likelihood: Likelihood) -> int:
    """The fewest rows that tell the maxima apart."""
    return max(2_000, 100 * likelihood.size)


def _are_modes(likelihood: Likelihood, starts: Array) -> bool:
    """Whether they come from a search among rival maxima, which a sample might lose again."""
    is_searched = isinstance(likelihood, Searches) and likelihood.has_rival_maxima
    return is_searched and len(starts) <= MODES_KEPT


def _from_a_sample(likelihood: Subsamples, starts: Array) -> Array:
    """Do the long part of the climb on a few of the rows, and keep the best distinct modes."""
    rows, several = len(likelihood.data), len(starts) > 1
    count = max(0 if several else rows // 16, sample_size(likelihood))
    sample = likelihood.subsample(count) if rows >= 4 * count else likelihood
    starts = screened(sample, starts)
    if sample is likelihood:
        return starts
    # Stopping early also keeps a level that is all zeros in the sample from running off.
    theta, point = maximize(sample, starts, 60, _RANKING_DECREMENT if several else 0.5)
    kept = _distinct(sample, theta, point.value, MODES_KEPT, PLAUSIBLE) if several else [0]
    if len(kept) != 1 or likelihood.size < 5 * likelihood.predictor_count:
        return theta[kept]
    information = -point.hessian[kept[0]] * (likelihood.n / sample.n)
    return _with_fixed_curvature(likelihood, theta[kept[0]], information)[None]


def _distinct(
    sample: Likelihood, theta: Array, value: Array, most: int, within: float
) -> list[int]:
    """The highest points that differ in height and are not degenerate; failing that, the first."""
    kept: list[int] = []
    for at in np.argsort(-value):
        rival = not kept or value[kept[0]] - within < value[at] < value[kept[-1]] - 0.05
        if len(kept) < most and rival and not sample.degenerate(theta[at]):
            kept.append(at)
    return kept or [0]


def _with_fixed_curvature(likelihood: Likelihood, theta: Array, information: Array) -> Array:
    """Steps on all rows with the sample's curvature are cheap for a wide design; go on while they
    converge fast."""
    root, failed = linalg.lapack.dpotrf(information)
    previous, best, last = theta, -np.inf, np.inf
    while not failed:
        value, gradient, _ = likelihood.evaluate(theta[None], order=1)
        if not value[0] > best:
            return previous
        step = linalg.cho_solve((root, False), gradient[0])
        decrement = step @ gradient[0]
        if np.linalg.norm(step) > 1 or not decrement < last / 30:
            break
        previous, theta = theta, theta + step
        if last < np.inf and decrement * decrement / last < _CONVERGED:
            break
        best, last = value[0], decrement
    return theta
