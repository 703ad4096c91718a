"""Cross-validation of one series: each block of its later half is forecast from all before it."""

from typing import NamedTuple

import numpy as np

from suite.comparison.criteria.folds import FOLDS
from suite.comparison.criteria.scores import Scores, totals_and_errors
from suite.errors import InputError
from suite.fitting import Options
from suite.fitting.refit import refit_alone
from suite.inference.fit import Fit
from suite.likelihood import Generates, HasCorrelation, Units, offers
from suite.numerics import Array


class _Job(NamedTuple):
    """The rows in `order` of time, and the count of them before each block and after the last."""

    fits: list[Fit]
    order: Array
    ends: Array


def times_of(fits: list[Fit]) -> Array | None:
    """Each row's time, if some model makes one series of them all."""
    for likelihood in (fit.likelihood for fit in fits if not fit.model.reml):
        if isinstance(likelihood, HasCorrelation) and not offers(likelihood, Units):
            if likelihood.times is not None:
                return likelihood.times
    return None


def forward_validated(fits: list[Fit], times: Array, options: Options) -> Scores:
    if options.group:
        raise InputError(
            "one series is cross-validated forward in time, not by group. Remove group."
        )
    first = len(times) // 2
    number = options.folds or min(FOLDS, len(times) - first)
    if not 2 <= number <= len(times) - first:
        raise InputError(
            f"the later half of the series has {len(times) - first:,} rows, too few for "
            f"{max(number, 2):,} folds. Lower folds, or use another criterion."
        )
    ends = np.linspace(first, len(times), number + 1).round().astype(int)
    job = _Job([fit.portable() for fit in fits], np.argsort(times, kind="stable"), ends)
    tasks = [(at, fold) for at, fit in enumerate(fits) if fit.is_sound for fold in range(number)]
    logliks, failures = np.full((len(fits), number), np.nan), dict[int, str]()
    for (at, fold), (value, failure) in zip(tasks, options.workers.map(_score, job, tasks)):
        logliks[at, fold] = value
        if failure:
            failures.setdefault(at, f"{fits[at].name}: {failure}")
    totals, errors = totals_and_errors(logliks, np.ones(number))
    method = (
        f"CV is -2 times the loglik of the last {len(times) - first:,} rows in time, each given "
        f"those before it. The models are refitted before each of {number:,} blocks. CV delta se "
        "is the standard error of the difference from the best, over the blocks."
    )
    columns = {"cv_delta_se": errors, "cv_loglik": totals}
    return Scores(-2 * totals, columns, (method, *failures.values()))


def _score(job: _Job, task: tuple[int, int]) -> tuple[float, str]:
    """The log-likelihood of a block given the earlier rows, under the fit to those."""
    fit, ends = job.fits[task[0]], job.ends[task[1] : task[1] + 2]
    whole = fit.require(Generates, "cross-validation forward in time")
    before, after = (whole.resampled(job.order[:end], np.zeros(end, dtype=int)) for end in ends)
    again = refit_alone(fit, before, before.starts)
    if not again.is_sound or (again.verdict.flat is not None and again.verdict.ray is None):
        return np.nan, (
            f"it has no CV, as it cannot be fitted to the first {ends[0]:,} rows. {again.notes[0]} "
            "A level that occurs only later has this effect."
        )
    return after.value(again.theta) - before.value(again.theta), ""
