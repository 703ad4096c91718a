"""The deviance, R² and its relatives: those that apply to a fit."""

import math

import numpy as np

from suite.design import finite_values
from suite.families.links import IDENTITY
from suite.fitting import Solution
from suite.inference.adequacy.nakagawa import variance_shares
from suite.inference.adequacy.null import null_fit
from suite.inference.adequacy.residuals import has_deviance, unit_deviances
from suite.inference.adequacy.rows import FittedRows, has_rows, rows_of
from suite.likelihood import HasCorrelation, HasEffects, offers
from suite.likelihood.hazards import HasHazards, Relative
from suite.numerics import TOLERANCE
from suite.numerics.concordance import FollowUp, area_under_curve, concordance
from suite.spec.formula import Formula

type Measures = dict[str, float]


@np.errstate(all="ignore")
def measures_of(fit: Solution) -> Measures:
    likelihood, found = fit.likelihood, {}
    if not math.isfinite(fit.loglik):
        return {}
    if isinstance(likelihood, Relative):
        found = _of_comparisons(fit, likelihood)
    elif offers(likelihood, HasEffects):
        found = variance_shares(fit, likelihood)
    elif has_rows(likelihood):
        found = _of_rows(fit, rows_of(fit, "a measure of fit"))
    return {name: float(value) for name, value in found.items() if math.isfinite(value)}


def _of_comparisons(fit: Solution, likelihood: Relative) -> Measures:
    null = likelihood.value(np.zeros(fit.size))
    found = _pseudo_r2(fit.loglik, null, fit.n)
    if isinstance(likelihood, HasHazards):
        found = _pseudo_r2(fit.loglik, null, likelihood.rows.n)  # rows and not events, as in R
        found.pop("mcfadden", None)  # the null's loglik grows as n log n, so it fades with n
    _, risks, rows = likelihood.events(fit.theta)
    return found | {"concordance": concordance(risks, rows)}


def _of_rows(fit: Solution, rows: FittedRows) -> Measures:
    found, model, support = {}, fit.model, rows.support
    if has_deviance(rows) and not isinstance(fit.likelihood, HasCorrelation):
        found["deviance"] = unit_deviances(rows).sum(0) @ rows.weights
    if rows.family.least_squares and rows.is_unmodified:
        found["r2"] = _r2(rows)
    # A ratio of densities would depend on the units, and a curve or mixture has no one null model.
    if support.discrete and fit.size and not model.symbols and model.components == 1:
        if fit.estimator == "ML" and (null := null_fit(fit)):
            found |= _pseudo_r2(fit.loglik, null.loglik, fit.n)
    if rows.trials.max() > 1:  # its n counts rows, so with many trials in each it is always near 1
        found.pop("nagelkerke", None)
    is_whole = not (rows.is_censored or model.is_truncated or model.transform)
    if support.trials and is_whole and rows.family.mean:
        successes, failures = rows.y * rows.weights, (rows.trials - rows.y) * rows.weights
        found["auc"] = area_under_curve(rows.means[0] / rows.trials, successes, failures)
    if set(model.conditions) == {"right"} and not support.discrete:
        found["concordance"] = _concordance(rows)
    return found


def _r2(rows: FittedRows) -> float:
    """On the scale of least squares, about the mean, with rows weighted by their precision. An
    offset is no part of what there is to explain."""
    assert rows.family.least_squares is not None
    y = rows.family.least_squares(rows.modelled)
    formula = rows.model.rules.get(rows.family.first.name)
    if isinstance(formula, Formula) and rows.model.chosen_link is IDENTITY:
        y = y - sum(finite_values(offset, rows.data) for offset in formula.offsets)
    weights = rows.weights / rows.parameters[rows.dispersion_name] ** 2
    if not np.ptp(y):
        return math.nan
    return 1 - weights @ rows.deviations**2 / (weights @ (y - np.average(y, weights=weights)) ** 2)


def _pseudo_r2(loglik: float, null: float, n: float) -> Measures:
    """McFadden's (1974) and Nagelkerke's (1991), from the null model's log-likelihood."""
    if not null < -TOLERANCE:  # the response does not vary
        return {}
    gain = loglik - null
    explained, most = -np.expm1(-2 * gain / n), -np.expm1(2 * null / n)
    return {"mcfadden": gain / -null, "nagelkerke": explained / most}


def _concordance(rows: FittedRows) -> float:
    """The risk of a row is the higher, the shorter its median time."""
    medians = rows.likelihood.distribution(rows.theta, rows.data).quantile(0.5)
    entries = np.broadcast_to(rows.response.window(rows.data)[0], rows.count)
    ranks = np.unique(np.r_[-np.inf, entries, rows.y], return_inverse=True)[1][1:] - 1
    entry, exit = np.split(ranks, 2)
    return concordance(-medians, FollowUp(entry, exit, rows.outcome.exact, 0 * exit, rows.weights))
