"""The K-fold cross-validated log-likelihood."""

import numpy as np

from suite.comparison.criteria import Scores
from suite.comparison.folds import Folds, deal
from suite.comparison.options import Options
from suite.errors import InputError
from suite.fitting.fit import Fit
from suite.fitting.refit import climbs_together, member
from suite.fitting.run import fit_likelihood
from suite.fitting.verify import is_interior
from suite.likelihood import Likelihood
from suite.likelihood.posterior import posterior_of
from suite.numerics.jet import Array
from suite.numerics.newton import maximize
from suite.numerics.threads import row_blocks

_CELLS = 500_000  # rows times folds in one task


def cross_validated(fits: list[Fit], options: Options) -> Scores:
    """-2 times the log-likelihood of each observation under the fit to the other folds."""
    folds = deal(fits[0].likelihood.rows, options)
    logliks, failures = _held_out(fits, folds, options)
    with np.errstate(invalid="ignore"):
        totals = logliks @ folds.weight
        best = logliks[np.where(np.isfinite(totals), totals, -np.inf).argmax()]
        errors = np.array([folds.standard_error(2 * (best - own)) for own in logliks])
    by = f", by {options.group}" if options.group else ""
    method = (
        f"CV is -2 times the held-out loglik ({folds.number:,} folds{by}, seed {options.seed}). "
        "CV delta se is the standard error of the difference from the best."
    )
    impossible = [
        f"{fit.name}: CV is infinite, as a fit to the other folds rules out a held-out row."
        for fit, total in zip(fits, totals)
        if total == -np.inf
    ]
    columns = {"cv_delta_se": errors, "cv_loglik": totals}
    return Scores(-2 * totals, columns, (method, *failures, *impossible))


def _held_out(fits: list[Fit], folds: Folds, options: Options) -> tuple[Array, list[str]]:
    """Each model's log-likelihood of each parcel, and why any model has none."""
    rows = len(fits[0].likelihood.data)

    def parts(fit: Fit) -> list[slice]:
        size = max(1, _CELLS // (rows + fit.likelihood.size**2)) if climbs_together(fit) else 1
        return row_blocks(folds.number, size)

    tasks = [(at, part) for at, fit in enumerate(fits) if fit.is_sound for part in parts(fit)]
    done = options.workers.map(_score_folds, ([fit.portable() for fit in fits], folds), tasks)
    logliks, failures = np.full((len(fits), len(folds.row)), np.nan), dict[int, str]()
    for (at, part), (values, failure) in zip(tasks, done):
        logliks[at, (folds.fold >= part.start) & (folds.fold < part.stop)] = values
        if failure:
            failures.setdefault(at, f"{fits[at].name}: {failure}")
    return logliks, list(failures.values())


def _score_folds(shared: tuple[list[Fit], Folds], task: tuple[int, slice]) -> tuple[Array, str]:
    (fits, folds), (at, part) = shared, task
    fit, numbers = fits[at], range(part.start, part.stop)
    likelihood = fit.likelihood
    held = np.array([folds.held_out(fold, len(likelihood.data)) for fold in numbers])
    left = likelihood.frequencies - held
    training = likelihood.with_weights(np.where(left > 1e-9 * held, left, 0.0))
    theta, settled = np.tile(fit.theta, (len(held), 1)), np.zeros(len(held), dtype=bool)
    if climbs_together(fit) and fit.status == "ok":
        # Only an interior maximum will do: along a flat direction, the start would carry over
        # what the held-out rows taught it.
        theta, point = maximize(posterior_of(training), theta, iterations=60)
        settled = is_interior(point, likelihood.n)
    inside = (folds.fold >= part.start) & (folds.fold < part.stop)
    row, fold_of, values = folds.row[inside], folds.fold[inside], np.full(inside.sum(), np.nan)
    for j, fold in enumerate(numbers):
        try:
            scores = likelihood.pointwise(theta[j]) if settled[j] else _alone(fit, training, j)
        except InputError as error:
            return values, (
                f"it has no CV, as it cannot be fitted without fold {fold + 1}. {error} "
                "A level that occurs in one fold alone has this effect."
            )
        values[fold_of == fold] = np.where(np.isnan(scores), -np.inf, scores)[row[fold_of == fold]]
    return values, ""


@np.errstate(all="ignore")
def _alone(fit: Fit, training: Likelihood, at: int) -> Array:
    """Every row's log-likelihood under one fold's fit; at a boundary, its limit."""
    likelihood, single = fit.likelihood, member(training, at)
    starts = np.vstack([single.starts, *[fit.theta] * (fit.status == "ok")])
    again = fit_likelihood(fit.name, single, "auto" if fit.model.priors else "newton", starts)
    if not again.is_sound:
        raise InputError(again.notes[0])
    scores = likelihood.pointwise(again.theta)
    if again.verdict.ray is None:
        return scores
    further = likelihood.pointwise(again.theta + 0.25 * again.verdict.ray)
    return np.where(further < scores - 0.1, -np.inf, scores)
