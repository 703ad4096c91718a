"""The one routine that refits a model to many data sets, for resampling and simulation."""

from typing import Literal, NamedTuple

import numpy as np

from suite.backends import BACKENDS
from suite.backends.newton import SCREENED, SCREENING_STEPS, is_worth_screening
from suite.errors import InputError
from suite.fitting.barriers import follow
from suite.fitting.run import solve
from suite.fitting.solution import Solution
from suite.fitting.verify import Verdict, is_interior
from suite.likelihood import Batches, Likelihood
from suite.numerics import Array, maximize
from suite.numerics.newton import is_stationary, shortfall
from suite.numerics.surface import Repeated

_ROUGH = 1e-4  # the gain in log-likelihood at which a bootstrap's climb may stop
_SETTLED = 0.05  # the most that such a climb may have left to gain
_NEAR = 1e-3  # the share of a ray within which a change of scales is linear


class Refits(NamedTuple):
    """A row for each data set, NaN where it failed. `verdicts` are of those that were fitted alone,
    and `failures` say why one failed."""

    theta: Array
    loglik: Array
    verdicts: dict[int, Verdict]
    failures: dict[int, str]


def refit(
    fit: Solution,
    batch: Batches,
    need: Literal["loglik", "estimates", "independence"] = "estimates",
) -> Refits:
    """Fit each data set of a batch that was made from `fit.likelihood`.

    They climb together, and one that does not settle is fitted alone. With the `need` of the
    loglik only, theta may be unsettled. With that of independence, nothing that the original data
    taught the fit survives along a flat direction, as cross-validation requires.
    """
    count = batch.members
    found = Refits(np.full((count, batch.size), np.nan), np.full(count, np.nan), {}, {})
    afresh = need == "independence"
    is_local = batch.has_local_scales
    is_searched = is_local and need == "loglik"  # on another model's data it may peak anywhere
    if fit.objective.is_unimodal and not is_searched and (fit.status == "ok" or not afresh):
        objective = fit.objective.on(batch)
        ends, point = maximize(objective, np.tile(fit.warm_start, (count, 1)), iterations=60)
        if batch.bounded or batch.has_corners:
            stuck = np.flatnonzero(~is_stationary(point) | batch.has_corners)
            if len(stuck):
                path = follow(
                    objective.barrier_path(), np.tile(fit.warm_start, (len(stuck), 1)), stuck
                )
                for whole, part in zip((ends, *point), (path.theta, *path.point)):
                    whole[stuck] = part
        if afresh or is_local:
            settled = is_interior(point, fit.n)
        else:
            settled = is_stationary(point) | (not batch.size)
        values = point.value if objective is batch else batch.evaluate(ends, 0).value
        found.theta[settled], found.loglik[settled] = ends[settled], values[settled]
    elif need == "loglik" and not is_searched:
        _climb_all_starts(fit, batch, found)
    for at in np.flatnonzero(np.isnan(found.loglik)).tolist():
        try:
            single = batch.member(at)
            own = single.with_own_scales()
            warm = own.theta_from(single, fit.warm_start) if is_local else fit.warm_start
            starts = [warm, own.starts]
            if afresh:  # among equal ends, the earlier start wins
                starts = starts[::-1] if fit.status == "ok" else starts[1:]
            elif is_local:
                starts = [own.starts, warm] if need == "estimates" else [own.starts]
            again = refit_alone(fit, own, np.vstack(starts))
        except (InputError, np.linalg.LinAlgError) as error:
            found.failures[at] = str(error)
            continue
        if again.is_sound:
            theta, verdict = _on_scales_of(single, again)
            found.theta[at], found.loglik[at], found.verdicts[at] = theta, again.loglik, verdict
        elif is_searched and _has_settled(own, again.theta):
            found.loglik[at] = own.value(again.theta)
        else:
            found.failures[at] = again.notes[0]
    return found


def _on_scales_of(likelihood: Likelihood, fit: Solution) -> tuple[Array, Verdict]:
    """The estimate of a fit with scales of its own, and its verdict with only the ray."""
    if fit.likelihood is likelihood:
        return fit.theta, fit.verdict
    theta, ray = likelihood.theta_from(fit.likelihood, fit.theta), fit.verdict.ray
    if ray is not None:
        ray = (likelihood.theta_from(fit.likelihood, fit.theta + _NEAR * ray) - theta) / _NEAR
    return theta, Verdict(fit.status, fit.verdict.cause, ray=ray)


def _has_settled(likelihood: Likelihood, theta: Array) -> bool:
    """Whether the height of a failed fit is near enough to its supremum for a bootstrap."""
    gain = shortfall(likelihood.evaluate(theta[None]))[0]
    return bool(gain < _SETTLED) and not likelihood.degenerate(theta)


def refit_alone(fit: Solution, likelihood: Likelihood, starts: Array) -> Solution:
    """Fit and verify the same model on one other data set."""
    objective = fit.objective.on(likelihood)
    backend = "auto" if BACKENDS["newton"].refusal(objective) else "newton"
    return solve(fit.name, objective, backend, starts)


def _climb_all_starts(fit: Solution, batch: Batches, found: Refits) -> None:
    """Fill in `found` by climbing from all starts of all data sets together. Where a null leaves
    parameters unidentified, climbs rarely converge, but their values soon settle."""
    singles = list(map(batch.member, range(batch.members)))
    owners = np.repeat(np.arange(len(singles)), [len(single.starts) for single in singles])
    starts = np.vstack([single.starts for single in singles])
    if is_worth_screening(batch, len(fit.likelihood.starts)):  # as the fit itself was
        starts, point = maximize(Repeated(batch, owners), starts, iterations=SCREENING_STEPS)
        order = np.lexsort((-point.value, owners))
        kept = order[np.arange(len(order)) - np.searchsorted(owners, owners) < SCREENED]
        starts, owners = starts[kept], owners[kept]
    ends, point = maximize(Repeated(batch, owners), starts, iterations=50, tolerance=_ROUGH)
    settled = shortfall(point) < _SETTLED
    for at in np.argsort(-point.value):
        owner, single = owners[at], singles[owners[at]]
        if np.isnan(found.loglik[owner]) and settled[at]:
            if not (single.is_unbounded and single.degenerate(ends[at])):
                found.theta[owner], found.loglik[owner] = ends[at], point.value[at]
