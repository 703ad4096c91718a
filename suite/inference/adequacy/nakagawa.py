"""R² and the intraclass correlation under random effects (Nakagawa, Johnson and Schielzeth, 2017)."""

import math

import numpy as np

from suite.families.links import CLOGLOG, IDENTITY, LOG, LOGIT, PROBIT
from suite.fitting import Solution
from suite.inference.adequacy.null import null_fit
from suite.inference.adequacy.rows import FittedRows
from suite.likelihood import HasEffects, require

# Of the latent variable whose distribution function is the link's inverse.
_LATENT_VARIANCES = {LOGIT: math.pi**2 / 3, PROBIT: 1.0, CLOGLOG: math.pi**2 / 6}


def variance_shares(fit: Solution, likelihood: HasEffects) -> dict[str, float]:
    """Shares of the variance on the link's scale. An effect for each row counts as residual."""
    model = fit.model
    if model.symbols or model.zero or model.components > 1 or model.is_truncated:
        return {}
    if (parts := likelihood.variances(fit.theta)) is None:
        return {}
    # Only parameters that have no effects are read from these rows, so no modes are needed.
    rows = FittedRows(*likelihood.predicting("zero").given_effects(fit.theta))
    unexplained = parts.groups + parts.rows + _family_variance(fit, rows)
    total = parts.fixed + unexplained
    return {
        "r2_marginal": parts.fixed / total,
        "r2_conditional": (parts.fixed + parts.groups) / total,
        "icc": parts.groups / unexplained,
    }


def _family_variance(fit: Solution, rows: FittedRows) -> float:
    """What the family's own noise amounts to on the link's scale, or NaN if nothing is agreed."""
    family, link, weights = rows.family, rows.model.chosen_link, rows.weights
    if family.least_squares and link is IDENTITY:
        return weights @ (rows.parameters[rows.dispersion_name] ** 2 + 0 * weights) / fit.n
    if rows.support.ordered or (rows.support.trials and len(family.by_name) == 1):
        return _LATENT_VARIANCES.get(link, math.nan) / np.average(rows.trials, weights=weights)
    if link is not LOG or not (family.variance and rows.support.single) or rows.support.trials:
        return math.nan
    name = family.first.name
    if not family.mean or not np.array_equal(family.mean(**rows.parameters), rows.parameters[name]):
        return math.nan
    # The lognormal approximation. Only a variance that grows as the mean squared needs no mean.
    at_one, at_two = (family.variance(**rows.parameters | {name: mean}) for mean in (1.0, 2.0))
    mean = 1.0 if np.allclose(4 * at_one, at_two) else _typical_mean(fit)
    relative = family.variance(**rows.parameters | {name: mean}) / mean**2
    return weights @ np.log1p(relative + 0 * weights) / fit.n


def _typical_mean(fit: Solution) -> float:
    """The mean response under the null model with the same random effects, and a log link."""
    null = null_fit(fit)
    if null is None or not (
        parts := require(null.likelihood, HasEffects, "R²").variances(null.theta)
    ):
        return math.nan
    level = np.average(np.exp(parts.level), weights=null.likelihood.weights)
    return float(level * np.exp(parts.groups / 2))
