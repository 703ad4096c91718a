"""Each row's residual, of the kind that was asked for."""

from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError, blame, unknown
from suite.families import deviances
from suite.fitting import Options, Solution
from suite.inference.adequacy.quantile import normal_between, quantile_residuals
from suite.inference.adequacy.rows import FittedRows, rows_of
from suite.inference.predict import index_of
from suite.likelihood.hazards import HasHazards, Relative
from suite.numerics import Array

KINDS = ("quantile", "pearson", "deviance", "response")


@np.errstate(all="ignore")
def residuals_of(fit: Solution, kind: str, seed: int | None) -> Any:
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind of residual", kind, KINDS)
    fit.require_sound()
    seed = fit.likelihood.seed if seed is None else Options(seed=seed).seed
    index = index_of(fit.likelihood.data)
    if isinstance(fit.likelihood, Relative):
        return pd.Series(of_events(fit.likelihood, fit.theta, kind, seed), index, name=kind)
    rows = rows_of(fit, "a residual")
    rows.seed = seed
    with blame(f"model {fit.name!r}"):
        values = _of_rows(rows, kind)
    if len(values) == 1:
        return pd.Series(values[0], index, name=kind)
    return pd.DataFrame(values.T, index, rows.response.labels)


def _of_rows(rows: FittedRows, kind: str) -> Array:
    if kind == "quantile":
        return quantile_residuals(rows)[None]
    if rows.is_censored:
        raise InputError(f"a censored value has no {kind} residual. Use the kind 'quantile'.")
    if kind == "deviance":
        return deviance_residuals(rows)
    errors = rows.values - rows.means
    found = errors if kind == "response" else standardized(errors, variances(rows))
    if not np.isfinite(found).any():
        raise InputError(
            f"its tails are too heavy for a finite mean or variance, so it has no {kind} residuals. "
            "Use the kind 'quantile'."
        )
    return found


@np.errstate(all="ignore")
def standardized(errors: Array, variance: Array) -> Array:
    """A value that cannot vary, and does not, has a residual of 0. One of infinite variance has none."""
    return np.where(
        errors == 0, 0.0, errors / np.sqrt(np.where(variance < np.inf, variance, np.nan))
    )


@np.errstate(all="ignore")
def variances(rows: FittedRows) -> Array:
    """What Pearson's statistic divides by. Over the cells of a multinomial it is the mean."""
    support = rows.support
    if support.levels:
        return rows.means
    if support.visits and support.upper == 1:
        return rows.means * (1 - rows.means)
    if not (rows.is_unmodified and rows.family.variance) or rows.model.transform:
        if not support.single:
            raise InputError("its columns' variances are not known. Use the kind 'quantile'.")
        return rows.distribution.variance()[None]
    declared = rows.family.variance(**rows.parameters)
    columns = [declared] if support.single else declared
    return np.array([np.broadcast_to(column, rows.count) for column in columns])


def has_deviance(rows: FittedRows) -> bool:
    return rows.is_unmodified and bool(rows.family.deviance or rows.support.levels)


@np.errstate(all="ignore")
def unit_deviances(rows: FittedRows) -> Array:
    """As in R, a dispersion that is one free constant is left out."""
    if rows.support.levels:
        return deviances.poisson(rows.values, rows.means)
    assert rows.family.deviance is not None
    parameters, name = rows.parameters, rows.dispersion_name
    if name and name not in rows.model.rules:
        parameters = parameters | {name: 1.0}
    return rows.family.deviance(rows.modelled, **parameters).clip(0)[None]


def deviance_residuals(rows: FittedRows) -> Array:
    if not has_deviance(rows):
        what = f"the family {rows.family.name}"
        if not rows.is_unmodified:
            what = "a mixture, or a model with extra zeros, truncation or rounding,"
        raise InputError(f"{what} has no deviance residuals. Use the kind 'quantile'.")
    errors = rows.values - rows.means if rows.support.levels else rows.deviations
    return np.sign(errors) * np.sqrt(unit_deviances(rows).clip(0))


@np.errstate(all="ignore")
def of_events(likelihood: Relative, theta: Array, kind: str, seed: int = 0) -> Array:
    """A row's events are taken as a Poisson count, so its response residual is the martingale's."""
    expected, _, rows = likelihood.events(theta)
    seen, rng = 1.0 * rows.is_event, np.random.default_rng(seed)
    if kind == "quantile" and isinstance(likelihood, HasHazards):
        # Here `expected` is the cumulative hazard, and a censored time lies somewhere beyond.
        return normal_between(-np.expm1(-expected), seen * np.exp(-expected), rows.is_event, rng)
    if kind == "quantile":
        return normal_between(seen * (1 - expected), (1 - seen) * expected, False, rng)
    errors = seen - expected
    if kind == "deviance":
        return np.sign(errors) * np.sqrt(deviances.poisson(seen, expected).clip(0))
    return errors if kind == "response" else standardized(errors, expected)
