"""From a bound model to a verified fit, on the backend that was asked for."""

import time
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from suite.backends import BACKENDS, Backend, Estimate, find_backend
from suite.errors import InputError, blame, listed, shortened
from suite.fitting.barriers import best_start, on_edges, over_corners, verify_corners
from suite.fitting.breaks import held_at, locate, verify_breaks
from suite.fitting.idle import idle_verdict
from suite.fitting.ridge import along_ridges
from suite.fitting.search import Found, search
from suite.fitting.solution import Solution
from suite.fitting.verify import Verdict, verify
from suite.likelihood import Objective, Restricted, Searches, offers
from suite.likelihood.base import Maxima
from suite.numerics import ROUNDING, TOLERANCE, Array
from suite.numerics.newton import is_stationary
from suite.numerics.threads import one_blas_thread

_AUTO = ("closed-form", "newton", "pymc")
_SEARCH_BARRIER = 1e-4  # lets a climb settle on a bound, at all but its true height
_WIDE = 1_000  # parameters, from which factorizing the Hessian is worth BLAS's threads


class _Judged(NamedTuple):
    estimate: Estimate
    verdict: Verdict
    value: float = np.nan


def able_backends(objective: Objective) -> list[str]:
    return [name for name, backend in BACKENDS.items() if not backend.refusal(objective)]


def solve(
    name: str, objective: Objective, backend: str = "auto", starts: Array | None = None
) -> Solution:
    """Maximize on this backend and verify the result. `starts` replace the objective's own."""
    if backend != "auto":
        if reason := find_backend(backend).refusal(objective):
            raise InputError(
                f"model {name!r}: the backend {backend} cannot fit it: {reason}. "
                f"Use {' or '.join(able_backends(objective)) or 'another model'}."
            )
        return _solve(name, objective, BACKENDS[backend], starts)
    able = (BACKENDS[option] for option in _AUTO if not BACKENDS[option].refusal(objective))
    if (chosen := next(able, None)) is None:
        cause = BACKENDS["pymc"].refusal(objective)
        raise InputError(f"model {name!r}: only pymc honours priors, and {cause}. Remove them.")
    solution = _solve(name, objective, chosen, starts)
    if not solution.is_sound and chosen.name == "closed-form":  # an edge beyond its link's reach
        return _solve(name, objective, BACKENDS["newton"], starts)
    return solution


def _solve(name: str, objective: Objective, backend: Backend, starts: Array | None) -> Solution:
    began = time.perf_counter()
    threads = one_blas_thread() if objective.size < _WIDE else nullcontext()
    try:
        with blame(f"model {name!r}"), threads:
            judged = _search(objective, backend, starts)
    except InputError:
        raise
    except Exception as error:  # one model's failure must not cost the others
        said = shortened(str(error).strip().partition("\n")[0]).rstrip(".")
        cause = f"{backend.name} raised {type(error).__name__}: {said}"
        judged = _Judged(Estimate(np.full(objective.size, np.nan)), Verdict("failed", cause))
    estimate, verdict, loglik = judged
    with blame(f"model {name!r}"):
        objective.likelihood.check_density(estimate.theta, verdict.status == "ok")
    if objective is not objective.likelihood and verdict.status != "failed":
        loglik = objective.likelihood.value(estimate.theta)
    seconds = time.perf_counter() - began
    return Solution(name, objective, backend.name, estimate, verdict, loglik, seconds)


def _search(objective: Objective, backend: Backend, starts: Array | None) -> _Judged:
    """Climb from the given starts, or from the objective's own, or from the best that a search finds."""
    if cause := objective.known_failure():
        return _Judged(Estimate(objective.starts[0]), Verdict("failed", cause))
    if starts is not None:
        return _climb(objective, backend, starts)
    if isinstance(objective, Searches) and objective.has_rival_maxima:
        found = search(objective.with_barrier(_SEARCH_BARRIER) if objective.bounded else objective)
    else:
        found = Found(objective.starts, *objective.maxima or Maxima([]))
    judged = _climb(objective, backend, found.starts)
    if not found.heights and found.is_confirmed:
        return judged
    return judged._replace(verdict=found.noted(judged.verdict, judged.value))


def _climb(objective: Objective, backend: Backend, starts: Array) -> _Judged:
    """Maximize quickly; while that fails, try a barrier, then careful climbs from its end and the
    starts."""
    starts = objective.inside(starts)
    if objective.likelihood.has_corners:
        return _at_corners(objective, backend, starts)
    if objective.likelihood.has_walls and len(starts) > 1 and not objective.likelihood.has_breaks:
        starts = best_start(objective, starts)
        if objective.degenerate(starts[0]):
            return _judge(objective, [Estimate(starts[0])])
    if objective.likelihood.has_breaks:
        ends = [_at_breaks(objective, backend, starts)]
    else:
        ends = backend.maximize(objective, starts, careful=False)
    judged = _judge(objective, ends)
    if end := along_ridges(objective, judged.estimate.theta, judged.value):
        if end.verdict:
            judged = _Judged(Estimate(end.theta), end.verdict, end.supremum)
        else:
            judged = _judge(objective, backend.maximize(objective, end.theta[None], careful=True))
    if judged.verdict.status == "failed" and objective.has_edges:
        edge = _along_barrier(objective, backend, starts)
        if edge and edge.value > objective.value(judged.estimate.theta) - TOLERANCE:
            judged = edge
    onward = judged.estimate.theta if judged.verdict.higher is None else judged.verdict.higher
    for again in (onward[None], starts):
        if judged.verdict.status == "failed":
            ends = backend.maximize(objective, again, careful=True) + ends
            judged = _judge(objective, ends)
    if judged.verdict.higher is not None:  # say why no climb from there was kept
        causes = (objective.degenerate(end.theta) for end in ends)
        if cause := next(filter(None, causes), None):
            return judged._replace(verdict=Verdict("failed", cause))
    return judged


def _at_breaks(objective: Objective, backend: Backend, starts: Array) -> Estimate:
    """No backend's method can cross a jump or stop on a kink, so each climbs from the best place
    of the breaks. One that gains nothing has confirmed that point."""
    theta = locate(objective, starts)
    estimate = backend.maximize(objective, theta[None], careful=False)[0]
    is_higher = objective.value(estimate.theta) > objective.value(theta) + TOLERANCE / 10
    return estimate if is_higher else estimate._replace(theta=theta)


def _at_corners(objective: Objective, backend: Backend, starts: Array) -> _Judged:
    """As at breaks, a backend that gains nothing from the best place has confirmed it."""
    path = over_corners(objective, starts)
    verdict = verify_corners(objective, path, objective.starts[0])
    estimate, (theta,) = backend.maximize(objective, path.theta, careful=False)[0], path.theta
    if verdict.status != "failed" and (
        objective.value(estimate.theta) > objective.value(theta) + TOLERANCE
    ):
        verdict = Verdict("failed", "the optimizer stopped short of a maximum, at a corner")
    return _confirmed(objective, estimate._replace(theta=theta), verdict)


def _best(objective: Objective, ends: list[Estimate]) -> tuple[Estimate, str | None]:
    """The highest point that is not degenerate, or the highest with the reason that it is."""
    order = [0]
    if len(ends) > 1:  # among equals, the earlier start wins
        values = objective.evaluate(np.array([end.theta for end in ends]), 0).value
        order = np.argsort(-values + TOLERANCE / 100 * np.arange(len(ends)), kind="stable").tolist()
    causes = []
    for at in order:
        causes.append(objective.degenerate(ends[at].theta))
        if causes[-1] is None or not objective.is_unbounded:
            return ends[at], causes[-1]
    return ends[order[0]], causes[0]


def _judge(objective: Objective, ends: list[Estimate]) -> _Judged:
    estimate, cause = _best(objective, ends)
    if cause:
        return _Judged(estimate, Verdict("failed", cause))
    theta = objective.arranged(estimate.theta)
    estimate = estimate._replace(theta=theta)
    inside = objective.arranged(objective.starts[-1 if objective.model.start else 0])
    if objective.likelihood.has_breaks:
        verdict = verify_breaks(objective, theta, inside)
    else:
        verdict = verify(objective, theta, inside, objective.n)
    return _confirmed(objective, estimate, verdict)


def _confirmed(objective: Objective, estimate: Estimate, verdict: Verdict) -> _Judged:
    """With the verdict explained, unless the backend's own density differs from ours."""
    theta = estimate.theta
    verdict = _explained(objective, theta, verdict)
    ours = objective.value(theta)
    theirs = estimate.density(theta) if estimate.density else ours
    if np.isfinite(ours) and not abs(theirs - ours) <= TOLERANCE + ROUNDING / 10 * abs(ours):
        cause = f"its own log-likelihood, {theirs:.6f}, is not the declared density's, {ours:.6f}"
        verdict = Verdict("failed", cause)
    if verdict.status == "failed":
        return _Judged(estimate, verdict)
    theta = objective.snapped(theta[None], np.zeros(1, dtype=int))[0]
    return _Judged(estimate._replace(theta=theta), _completed(objective, theta, verdict), theirs)


def _completed(objective: Objective, theta: Array, verdict: Verdict) -> Verdict:
    """A sound verdict, with any singular covariance of random effects, and REML's covariance."""
    if singular := objective.singularities(theta):
        verdict = replace(verdict, status="boundary", cause=listed(singular))
    likelihood = objective.likelihood
    if verdict.status == "ok" and likelihood.bounded:  # a break may rest on a bound and a row alike
        if told := likelihood.box.told(likelihood.box.touched(theta)):
            verdict = replace(verdict, status="boundary", cause=listed(told))
    if offers(likelihood, Restricted) and verdict.covariance is not None:
        own = likelihood.covariance(theta[None], np.zeros(1, dtype=int), verdict.covariance[None])
        verdict = replace(verdict, covariance=own[0])
    return verdict


def _explained(objective: Objective, theta: Array, verdict: Verdict) -> Verdict:
    """The verdict, amended for a redundant parameter or component, or an overflow."""
    if objective is objective.likelihood and np.isfinite(objective.value(theta)):
        if amended := idle_verdict(objective.likelihood, theta, verdict):
            return amended
    if verdict.status != "ok" and (cause := objective.likelihood.overflow(theta)):
        return Verdict("failed", cause)
    is_maximum = verdict.status != "failed" or verdict.flat is not None
    if is_maximum and (cause := objective.redundancy(theta, verdict.status == "failed")):
        return Verdict("boundary", cause)
    return verdict


def _along_barrier(objective: Objective, backend: Backend, starts: Array) -> _Judged | None:
    """An interior-point path to a supremum on an edge, such as a mean of 0 under the identity link."""
    theta = _best(objective, [Estimate(start) for start in starts])[0].theta
    for barred in objective.barrier_path():
        if objective.likelihood.has_breaks:
            estimate = _at_breaks(barred, backend, theta[None])
        else:
            (estimate,) = backend.maximize(barred, theta[None], careful=True)
        earlier, theta = theta, estimate.theta
        if objective.likelihood.has_walls and objective.degenerate(theta):
            return None
    touching = objective.edges_reached(theta, earlier)
    surface = held_at(barred, theta) if objective.likelihood.has_breaks else barred
    is_maximum = touching and is_stationary(surface.evaluate(theta[None]))[0]
    if not is_maximum or objective.degenerate(theta):
        return None
    return _Judged(estimate, on_edges(objective, theta, earlier), objective.value(theta))
