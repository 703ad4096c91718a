"""From a bound model to a verified fit, on the backend that was asked for."""

import dataclasses
import time
from contextlib import nullcontext

import numpy as np

from suite.backends import BACKENDS, Backend, Estimate, find_backend
from suite.errors import InputError, listed, shortened
from suite.fitting.fit import Fit
from suite.fitting.map import MapFit
from suite.fitting.verify import TOLERANCE, Verdict, is_stationary, verify
from suite.likelihood import Likelihood
from suite.likelihood.posterior import posterior_of
from suite.numerics.jet import Array
from suite.numerics.threads import one_blas_thread

_AUTO = ("closed-form", "newton", "pymc")
_WIDE = 1_000  # parameters, from which factorizing the Hessian is worth BLAS's threads


def able_backends(likelihood: Likelihood) -> list[str]:
    return [name for name, backend in BACKENDS.items() if not backend.refusal(likelihood)]


def fit_likelihood(
    name: str,
    likelihood: Likelihood,
    backend: str = "auto",
    starts: Array | None = None,
    level: float = 0.95,
) -> Fit:
    if backend != "auto":
        if reason := find_backend(backend).refusal(likelihood):
            raise InputError(
                f"model {name!r}: the backend {backend} cannot fit it: {reason}. "
                f"Use {' or '.join(able_backends(likelihood)) or 'another model'}."
            )
        return _fit(name, likelihood, BACKENDS[backend], starts, level)
    able = (BACKENDS[option] for option in _AUTO if not BACKENDS[option].refusal(likelihood))
    if (chosen := next(able, None)) is None:
        raise InputError(f"model {name!r}: no backend can fit it. Remove its priors.")
    fit = _fit(name, likelihood, chosen, starts, level)
    if (
        fit.status == "failed" and chosen.name == "closed-form"
    ):  # an edge that its link cannot reach
        return _fit(name, likelihood, BACKENDS["newton"], starts, level)
    return fit


def _fit(
    name: str, likelihood: Likelihood, backend: Backend, starts: Array | None, level: float
) -> Fit:
    began = time.perf_counter()
    try:
        surface = posterior_of(likelihood)
        with one_blas_thread() if likelihood.size < _WIDE else nullcontext():
            estimate, verdict, loglik = _climb(
                surface, backend, surface.starts if starts is None else starts
            )
    except InputError as error:
        raise InputError(f"model {name!r}: {error}") from None
    except Exception as error:  # one model's failure must not cost the others
        said = shortened(str(error).strip().partition("\n")[0]).rstrip(".")
        verdict = Verdict("failed", f"{backend.name} raised {type(error).__name__}: {said}")
        estimate, loglik = Estimate(np.full(likelihood.size, np.nan)), np.nan
    kind, seconds = MapFit if likelihood.model.priors else Fit, time.perf_counter() - began
    return kind(name, likelihood, backend.name, estimate, verdict, loglik, seconds, level)


def _climb(
    likelihood: Likelihood, backend: Backend, starts: Array
) -> tuple[Estimate, Verdict, float]:
    """A quick attempt; then careful ones along a barrier, from its best end, and from the starts."""
    ends = backend.maximize(likelihood, starts, careful=False)
    judged = _judge(likelihood, ends)
    if judged[1].status == "failed" and likelihood.has_walls:
        edge = _along_barrier(likelihood, backend, starts)
        if edge and edge[2] > likelihood.value(judged[0].theta) - TOLERANCE:
            judged = edge
    onward = judged[0].theta if judged[1].higher is None else judged[1].higher
    for again in (onward[None], starts):
        if judged[1].status == "failed":
            ends = backend.maximize(likelihood, again, careful=True) + ends
            judged = _judge(likelihood, ends)
    return judged


def _best(likelihood: Likelihood, ends: list[Estimate]) -> tuple[Estimate, str | None]:
    """The highest point that is not degenerate, or the highest with the reason that it is."""
    order = [0]
    if len(ends) > 1:  # among equals, the earlier start wins
        values = likelihood.evaluate(np.array([end.theta for end in ends]), 0).value
        order = np.argsort(-values + 1e-8 * np.arange(len(ends)), kind="stable").tolist()
    causes = []
    for at in order:
        causes.append(likelihood.degenerate(ends[at].theta))
        if causes[-1] is None or not likelihood.has_spikes:
            return ends[at], causes[-1]
    return ends[order[0]], causes[0]


def _judge(likelihood: Likelihood, ends: list[Estimate]) -> tuple[Estimate, Verdict, float]:
    estimate, cause = _best(likelihood, ends)
    if cause:
        return estimate, Verdict("failed", cause), np.nan
    theta = likelihood.arranged(estimate.theta)
    estimate = estimate._replace(theta=theta)
    inside = likelihood.arranged(likelihood.starts[-1 if likelihood.model.start else 0])
    verdict = _explained(likelihood, theta, verify(likelihood, theta, inside, likelihood.n))
    ours = likelihood.value(theta)
    theirs = estimate.density(theta) if estimate.density else ours
    if (
        theirs != ours
        and np.isfinite(ours)
        and not abs(theirs - ours) <= TOLERANCE + 1e-13 * abs(ours)
    ):
        cause = f"its own log-likelihood, {theirs:.6f}, is not the declared density's, {ours:.6f}"
        verdict = Verdict("failed", cause)
    return estimate, verdict, np.nan if verdict.status == "failed" else theirs


def _explained(likelihood: Likelihood, theta: Array, verdict: Verdict) -> Verdict:
    """What the kind of model adds to the verifier's view of the surface."""
    is_maximum = verdict.status != "failed" or verdict.flat is not None
    if is_maximum and likelihood.model.components > 1:
        if verdict.status == "failed" or likelihood.has_twins(theta):
            return Verdict("boundary", "fewer components fit as well")
    if not is_maximum and likelihood.model.has_kinks:
        remedy = "; it may be at a kink, which has no gradient, so fix the break with params or smooth it"
        return dataclasses.replace(verdict, cause=verdict.cause + remedy)
    return verdict


def _along_barrier(
    likelihood: Likelihood, backend: Backend, starts: Array
) -> tuple[Estimate, Verdict, float] | None:
    """An interior-point path to a supremum on an edge, such as a mean of 0 under the identity link.

    At the optimum of a log barrier, the supremum is within its strength times its rows.
    """
    final = TOLERANCE / 100 / likelihood.n
    theta = _best(likelihood, [Estimate(start) for start in starts])[0].theta
    for strength in np.geomspace(1e-2, final, 8):
        barred = likelihood.with_barrier(strength)
        (estimate,) = backend.maximize(barred, theta[None], careful=True)
        earlier, theta = theta, estimate.theta
    touching = likelihood.at_walls(theta, earlier)
    if (
        not touching
        or not is_stationary(barred.evaluate(theta[None]))[0]
        or likelihood.degenerate(theta)
    ):
        return None
    return estimate, Verdict("boundary", listed(touching)), likelihood.value(theta)
