"""Maximum likelihood, least squares, minimum chi-square and unbiased variances, each on a batch."""

import numpy as np
from scipy import special

from suite.families.family import Family, Layout
from suite.families.residuals import Residual
from suite.fitting import Scaling, Solution
from suite.fitting.refit import refit_alone
from suite.fitting.targets import is_loose
from suite.fitting.verify import is_interior
from suite.inference.fit import Fit
from suite.inference.satterthwaite import satterthwaite
from suite.likelihood import (
    Batches,
    ErrorScale,
    Likelihood,
    MinimumDistance,
    NormalErrors,
    Restricted,
    offers,
    refusal,
    require,
)
from suite.numerics import ROUNDING, Array, Num
from suite.spec.model import Model
from suite.workflows.estimators.quantities import BOUNDARY, FAILED, OK, Estimates, Quantities


def ml_of_fit(fit: Solution, quantities: Quantities, level: float) -> Estimates:
    """One fit's estimates. At a boundary they are limits, which have no interval."""
    status = np.array([fit.status], dtype=object)
    covariance = fit.observed_covariance[None]
    df = _own_df(fit.likelihood, quantities, fit.theta[None], covariance)
    found = quantities.wald(fit.theta[None], covariance, level, status, df)
    if fit.is_sound:
        with np.errstate(all="ignore"):
            found.estimate[0] = quantities.completed(Fit.of(fit, level).estimates)
        loose = is_loose(fit.verdict.flat, quantities.linearized(fit.theta[None])[1][0])
        found.se[0, loose] = found.lower[0, loose] = found.upper[0, loose] = np.nan
    return found


def ml_of_batch(
    fit: Fit, batch: Batches, theta: Array, quantities: Quantities, level: float
) -> Estimates:
    """The estimates at the `theta` of `refit`. One that is not plainly interior is verified."""
    reached = np.isfinite(theta).all(1)
    theta = batch.snapped(np.nan_to_num(theta), np.arange(len(theta)))
    point = batch.evaluate(theta)
    plain = reached & is_interior(point, batch.n)
    covariance = np.full(point.hessian.shape, np.nan)
    covariance[plain] = np.linalg.inv(-point.hessian[plain])
    status = np.where(plain, OK, FAILED).astype(object)
    status[plain & [bool(batch.singularities(row)) for row in theta]] = BOUNDARY
    if offers(batch, Restricted):
        covariance = batch.covariance(theta, np.arange(len(theta)), covariance)
    df = _own_df(batch, quantities, theta, covariance)
    found = quantities.wald(theta, covariance, level, status, df)
    for at in np.flatnonzero(reached & ~plain).tolist():
        single = batch.member(at)
        again = refit_alone(fit, single, np.vstack([theta[at], single.starts[0]]))
        for column, value in zip(found, ml_of_fit(again, quantities, level)):
            column[at] = value[0]
    return found


def _own_df(batch: Likelihood, quantities: Quantities, theta: Array, covariance: Array) -> Num:
    """Under REML, each quantity's degrees of freedom in each data set."""
    if not offers(batch, Restricted):
        return np.inf
    gradient = quantities.linearized(theta)[1]
    return satterthwaite(batch, theta, np.arange(len(theta)), covariance, gradient)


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
    """Minimize the squared residuals of each data set, whose estimate `ml` gives the rows'
    spread."""
    found = require(batch, MinimumDistance, "least squares").minimize(residual, fit.warm_start, ml)
    status = np.where(found.converged, np.where(found.at_infinity, BOUNDARY, OK), FAILED)
    quantities = Quantities(fit.likelihood)
    estimates = quantities.wald(
        found.theta, found.covariance, level, status.astype(object), found.df
    )
    for column in estimates[:4]:
        column[found.at_infinity] = column[:, ~estimated(quantities)] = np.nan
    return estimates


def estimated(quantities: Quantities) -> Array:
    """The quantities that the mean alone determines."""
    likelihood = require(quantities.likelihood, MinimumDistance, "least squares")
    jacobian = quantities.linearized(np.zeros((1, likelihood.size)))[1][0]
    return ~jacobian[:, ~likelihood.moves_mean].any(1)


def divisor_refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.resolved_family
    if not (family.least_squares or family.covariance_structure):
        return "the model has no normal errors"
    if not isinstance(likelihood, NormalErrors):
        return refusal(likelihood, NormalErrors, "it")
    scale = likelihood.error_scale()
    return scale if isinstance(scale, str) else plain_refusal(likelihood.model)


@np.errstate(all="ignore")
def rescale(ml: Estimates, quantities: Quantities, n: float, level: float) -> Estimates:
    """The estimates with divisor n - p, and exact t and chi-square intervals. A covariance has an
    approximate one."""
    likelihood = require(quantities.likelihood, NormalErrors, "an unbiased variance")
    scale = likelihood.error_scale()
    assert isinstance(scale, ErrorScale)
    powers, df = np.r_[scale.powers, [2] * len(quantities.products)], n - scale.coefficients
    factor = np.sqrt(np.divide(n, df))
    estimate, se = ml.estimate * factor**powers, ml.se * factor ** (powers + 1)
    lower, upper = (estimate + sign * Scaling(df=df).critical(level) * se for sign in (-1, 1))
    own = np.array([link.lower == 0 for link in quantities.links])
    own[: len(scale.is_spread)] = scale.is_spread
    paired = [name for name, p in likelihood.model.parameters.items() if p.layout is Layout.PAIRS]
    same = [name.partition("[")[0] in paired for name in quantities.names]
    for end, old, tail in ((lower, ml.lower, (1 - level) / 2), (upper, ml.upper, (1 + level) / 2)):
        end[:, own] = (estimate * (df / special.chdtri(df, tail)) ** (powers / 2))[:, own]
        end[:, same] = old[:, same]  # a correlation is the same under any divisor
    return Estimates(estimate, se, lower, upper, ml.status)
