"""Predictions, survival curves and checks of the models that leave their baseline unspecified."""

import numpy as np
import pandas as pd
from scipy import special

from suite.errors import InputError, blame
from suite.families.links import LOGIT
from suite.fitting import Solution
from suite.inference.predict import index_of, new_rows
from suite.inference.wald import delta_variances
from suite.likelihood.hazards import HasHazards, Relative
from suite.numerics import Array

_STILL = 1e-4  # the flat axes are known only roughly, so a smaller slope along them is none


@np.errstate(all="ignore")
def predictions(
    fit: Solution, data: object, covariance: Array | None, level: float
) -> pd.DataFrame:
    """Each row's relative hazard or probability; given the `covariance` of theta, its interval."""
    likelihood = fit.require(Relative, "a prediction")
    with blame(f"model {fit.name!r}"):
        rows, complete = new_rows(likelihood, data)
        if not complete.any():
            raise InputError("every row to predict has a gap. Fill in the predictors.")
        log, gradient = likelihood.log_predictions(fit.theta, rows, complete)
        if np.isnan(log).all():
            raise InputError(
                "it cannot predict any of these rows: they need an aliased coefficient, or their "
                "stratum has a gap. Give rows more like the fitted ones."
            )
    log = _in_the_limit(fit, log, gradient)
    value = np.exp(log)
    columns = {likelihood.prediction_name: value}
    if covariance is not None:
        error = np.sqrt(delta_variances(gradient.T, covariance))
        error[~np.isfinite(log)] = np.nan
        link, half = likelihood.prediction_link, fit.scaling.critical(level) * error
        if link is LOGIT:
            half = np.where(value < 1, half / (1 - value), 0.0)
        lower, upper = (link.inverse(link.forward(value) + end) for end in (-half, half))
        columns |= {"se": value * error, "lower": lower, "upper": upper}
    frame = pd.DataFrame(columns, index=np.flatnonzero(complete)).reindex(range(len(rows)))
    return frame.set_axis(index_of(rows))


def _in_the_limit(fit: Solution, log: Array, gradient: Array) -> Array:
    """At a boundary a value that is still moving runs off, and with several flat axes the way
    that it goes depends on the path."""
    flat, ray = fit.verdict.flat, fit.verdict.ray
    if flat is None:
        return log
    limit = np.nan if ray is None or flat.shape[1] > 1 else np.copysign(np.inf, ray @ gradient)
    return np.where(np.linalg.norm(flat.T @ gradient, axis=0) > _STILL, log + limit, log)


def at_a_maximum(fit: Solution, feature: str) -> HasHazards:
    likelihood = fit.require(HasHazards, feature)
    fit.require_sound()
    if fit.status != "ok":
        raise InputError(
            f"model {fit.name!r}: {feature} needs finite coefficients. {fit.notes[0]} "
            "Remove that term, or move it to strata()."
        )
    return likelihood


@np.errstate(all="ignore")
def baseline(fit: Solution, at: object, covariance: Array, level: float) -> pd.DataFrame:
    """Survival past each time of an event, with the error of Tsiatis (1981), which allows for that
    of the coefficients. The interval is made on the log scale."""
    likelihood, row = at_a_maximum(fit, "a baseline survival curve"), None
    with blame(f"model {fit.name!r}"):
        if at is not None and likelihood.covariates:
            row, complete = new_rows(likelihood, at)
            if len(row) != 1 or not complete.all():
                raise InputError("a curve is for one row of predictors, with no gap. Give one.")
        curves = likelihood.curves(fit.theta, row)
    error = np.sqrt(curves.variance + delta_variances(curves.gradient.T, covariance))
    hazard, half = curves.cumulative_hazard, fit.scaling.critical(level) * error
    names = ["time", "at_risk", "events", "cumulative_hazard"]
    if fit.model.formulas and fit.model.formulas[0].strata:
        names.insert(0, "stratum")
    return pd.DataFrame({name: getattr(curves, name) for name in names}).assign(
        survival=np.exp(-hazard),
        se=np.exp(-hazard) * error,
        lower=np.exp(-hazard - half),
        upper=np.exp(np.minimum(half - hazard, 0.0)),
    )


def proportional_hazards(fit: Solution) -> pd.DataFrame:
    """statistic, df and p, by term."""
    feature = "a test of proportional hazards"
    likelihood = at_a_maximum(fit, feature)
    if not fit.size:
        raise InputError(f"model {fit.name!r} has no coefficient, which {feature} needs. Add one.")
    table = pd.DataFrame(likelihood.trends(fit.theta)).set_index("term")
    return table.assign(p=special.chdtrc(table["df"], table["statistic"]))
