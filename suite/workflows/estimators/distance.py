"""Estimators that minimize a sum of squared residuals: least squares and minimum chi-square."""

import numpy as np

from suite.families.family import Family
from suite.families.residuals import Residual
from suite.inference.fit import Fit
from suite.likelihood import Likelihood, MinimumDistance, refusal, require
from suite.numerics import ROUNDING, Array
from suite.spec.model import Model
from suite.workflows.estimators.quantities import BOUNDARY, FAILED, OK, Estimates, Quantities, reach


def plain_refusal(model: Model) -> str | None:
    """Why the rows are not plain draws from the family itself."""
    if model.components > 1 or model.zero:
        return "the response is a mixture, or has extra zeros"
    if model.is_truncated or model.rounded or model.is_censored:
        return "the response is censored, truncated or rounded"
    return None


def squares_refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.resolved_family
    if not family.support.single:
        return "the response is not one number a row"
    if not isinstance(likelihood, MinimumDistance):
        return refusal(likelihood, MinimumDistance, "it")
    if not (family.least_squares or _first_is_mean(family)):
        return f"{family.first.name} is not the mean"
    fixed = None if likelihood.moves_mean.any() else "the mean has no free parameter"
    return plain_refusal(likelihood.model) or fixed


def chi_square_refusal(likelihood: Likelihood) -> str | None:
    model = likelihood.model
    if not model.support.trials or len(model.resolved_family.by_name) > 1 or model.transform:
        return "the response is not binomial"
    if np.median(likelihood.event.trials) < 2:
        return "the data is not grouped: most rows have one trial"
    return squares_refusal(likelihood)


def _first_is_mean(family: Family) -> bool:
    """Whether the declared mean is the first parameter (per trial), at an arbitrary point."""
    if family.mean is None:
        return False
    point = {name: p.link.inverse(0.7 + j) for j, (name, p) in enumerate(family.by_name.items())}
    given = {"trials": 1.0} if family.support.trials else {}
    return bool(np.isclose(family.mean(**point, **given), point[family.first.name], rtol=ROUNDING))


def minimize(residual: Residual, fit: Fit, batch: Likelihood, ml: Array, level: float) -> Estimates:
    """`ml` is the maximum likelihood estimate of each data set, for the spread of its rows."""
    found = require(batch, MinimumDistance, "least squares").minimize(residual, fit.warm_start, ml)
    status = np.where(found.converged, np.where(found.at_infinity, BOUNDARY, OK), FAILED).astype(
        object
    )
    quantities = Quantities(fit.likelihood)
    estimates = quantities.wald(found.theta, found.covariance, reach(level, found.df), status)
    for column in estimates[:4]:
        column[found.at_infinity] = column[:, ~estimated(quantities)] = np.nan
    return estimates


def estimated(quantities: Quantities) -> Array:
    """The quantities that the mean alone determines."""
    likelihood = require(quantities.likelihood, MinimumDistance, "least squares")
    jacobian = quantities.linearized(np.zeros((1, likelihood.size)))[1][0]
    return ~jacobian[:, ~likelihood.moves_mean].any(1)
