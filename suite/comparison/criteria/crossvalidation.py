"""The K-fold cross-validated log-likelihood."""

from typing import NamedTuple

import numpy as np

from suite.comparison.criteria.folds import Folds, deal
from suite.comparison.criteria.forward import forward_validated, times_of
from suite.comparison.criteria.scores import Scores, totals_and_errors
from suite.comparison.relations import common_units
from suite.fitting import Options, Verdict
from suite.fitting.refit import refit
from suite.inference.fit import Fit
from suite.likelihood import Grouped
from suite.numerics import TIE, Array, batches, row_blocks

_FALLING = 0.1  # the loss in a row's loglik, a little further toward an edge, that shows no limit


class _Job(NamedTuple):
    """The fits, their likelihoods in common units, and those units' weights and folds."""

    fits: list[Fit]
    grouped: list[Grouped]
    frequencies: Array
    folds: Folds


def cross_validated(fits: list[Fit], options: Options) -> Scores:
    """-2 times the log-likelihood of each observation under the fit to the other folds."""
    if (times := times_of(fits)) is not None:
        return forward_validated(fits, times, options)
    units, grouped = common_units(fits, "cross-validation")
    folds = deal(units, options)
    logliks, failures = _held_out(
        _Job([fit.portable() for fit in fits], grouped, units.frequencies, folds), options
    )
    totals, errors = totals_and_errors(logliks, folds.weight, folds.group)
    whole = options.group or (units.unit_name if units.unit_name != "row" else "")
    by = f", by {whole}" if whole else ""
    method = (
        f"CV is -2 times the held-out loglik ({folds.number:,} folds{by}, seed {options.seed}). "
        "CV delta se is the standard error of the difference from the best."
    )
    infinite = "CV is infinite, as a fit to the other folds rules out a held-out row."
    impossible = [f"{fit.name}: {infinite}" for fit, total in zip(fits, totals) if total == -np.inf]
    columns = {"cv_delta_se": errors, "cv_loglik": totals}
    return Scores(-2 * totals, columns, (method, *failures, *impossible))


def _held_out(job: _Job, options: Options) -> tuple[Array, list[str]]:
    """Each model's log-likelihood of each parcel, and why any model has none."""
    fits, folds = job.fits, job.folds

    def parts(fit: Fit) -> list[slice]:
        if not fit.objective.is_unimodal:
            return row_blocks(folds.number, 1)
        return batches(folds.number, len(fit.likelihood.data) + fit.size**2)

    tasks = [(at, part) for at, fit in enumerate(fits) if fit.is_sound for part in parts(fit)]
    done = options.workers.map(_score_folds, job, tasks)
    logliks, failures = np.full((len(fits), len(folds.row)), np.nan), dict[int, str]()
    for (at, part), (values, failure) in zip(tasks, done):
        logliks[at, (folds.fold >= part.start) & (folds.fold < part.stop)] = values
        if failure:
            failures.setdefault(at, f"{fits[at].name}: {failure}")
    return logliks, list(failures.values())


def _score_folds(job: _Job, task: tuple[int, slice]) -> tuple[Array, str]:
    folds, (at, part) = job.folds, task
    fit, likelihood, numbers = job.fits[at], job.grouped[at], range(part.start, part.stop)
    held = np.array([folds.held_out(fold, len(job.frequencies)) for fold in numbers])
    left = job.frequencies - held
    training = likelihood.with_weights(np.where(left > TIE * held, left, 0.0))
    refits = refit(fit, training, need="independence")
    inside = (folds.fold >= part.start) & (folds.fold < part.stop)
    row, fold_of, values = folds.row[inside], folds.fold[inside], np.full(inside.sum(), np.nan)
    for j, fold in enumerate(numbers):
        if j in refits.failures:
            return values, (
                f"it has no CV, as it cannot be fitted without fold {fold + 1}. {refits.failures[j]} "
                "A level that occurs in one fold alone has this effect."
            )
        scores = _limits(likelihood, refits.theta[j], refits.verdicts.get(j))
        values[fold_of == fold] = np.where(np.isnan(scores), -np.inf, scores)[row[fold_of == fold]]
    return values, ""


@np.errstate(all="ignore")
def _limits(likelihood: Grouped, theta: Array, verdict: Verdict | None) -> Array:
    """Every unit's log-likelihood under one fold's fit; at a boundary, its limit."""
    scores = likelihood.pointwise(theta)
    if verdict is None or verdict.ray is None:
        return scores
    further = likelihood.pointwise(theta + 0.25 * verdict.ray)
    return np.where(further < scores - _FALLING, -np.inf, scores)
