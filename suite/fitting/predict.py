"""Predictions and draws from a fit, on its own rows or new ones."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy import special

from suite.data import Dataset, complete_rows, load
from suite.errors import InputError, blame
from suite.families.laws import values_of
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.likelihood import Likelihood, RowLikelihood
from suite.numerics.jet import Array

if TYPE_CHECKING:
    from suite.fitting.fit import Fit


def index_of(data: Dataset) -> pd.Index:
    return dataclasses.replace(data, columns={}).to_frame().index


def new_rows(likelihood: Likelihood, data: Any) -> tuple[Dataset, Array]:
    """The rows that have all that the model predicts from, and a mask of them among all rows."""
    if data is None:
        return likelihood.data, np.ones(len(likelihood.data), dtype=bool)
    model = likelihood.model
    needed = [name for name in model.predictor_columns if name not in model.visits]
    needed += likelihood.wiring.columns if isinstance(likelihood, RowLikelihood) else []
    by_visit = [name for columns in model.used_visits.values() for name in columns]
    trials = [model.trials] if isinstance(model.trials, str) else []
    labels = [name for name in needed if isinstance(likelihood.data[name], pd.Categorical)]
    options = likelihood.data.options.for_new_rows([*needed, *by_visit])
    rows = load(data, [*needed, *by_visit], trials, options, labels)
    for name in needed:  # a column keeps the type that it was fitted with
        if name not in labels:
            rows.numeric(name)
        elif not isinstance(rows[name], pd.Categorical):
            text = [None if np.isnan(value) else f"{value:.15g}" for value in rows[name]]
            rows = rows.with_columns({name: pd.Categorical(text)})
    complete = complete_rows(rows, needed)[0]
    return rows, np.ones(len(rows), dtype=bool) if complete is None else complete


def means(likelihood: Likelihood, theta: Array, rows: Dataset) -> Array:
    """(columns, rows); one column unless the response has several, or levels."""
    return np.atleast_2d(likelihood.distribution(theta, rows).mean())


def mean_errors(fit: Fit, rows: Dataset) -> Array:
    """The standard errors of `means`, by the delta method along the covariance's own axes."""
    likelihood, covariance = fit.likelihood, fit.theta_covariance
    variance = np.zeros_like(means(likelihood, fit.theta, rows))
    if not np.isfinite(covariance).all():
        return variance + np.nan
    spreads, axes = np.linalg.eigh(covariance)
    for step in (axes * np.sqrt(spreads.clip(0))).T * 1e-4:
        variance += (
            (means(likelihood, fit.theta + step, rows) - means(likelihood, fit.theta - step, rows))
            / 2e-4
        ) ** 2
    if fit.verdict.ray is not None:  # a mean that is still running to its limit has no Wald error
        link, top = mean_scale(likelihood, rows)
        far, near = (
            link.forward(means(likelihood, fit.theta - t * fit.verdict.ray, rows) / top)
            for t in (0, 0.1)
        )
        variance[~(np.abs(far - near) < 1e-2)] = np.nan
    return np.sqrt(variance)


def mean_scale(likelihood: Likelihood, rows: Dataset) -> tuple[Link, Any]:
    """The link, of the mean over its upper limit, on which an interval stays in range."""
    support = likelihood.response.support
    if likelihood.response.transform or support.lower == -np.inf:
        return IDENTITY, 1.0
    if support.trials or support.levels or support.upper == 1:
        return LOGIT, likelihood.response.given(rows, None).get("trials", 1.0)
    return LOG, 1.0


@np.errstate(all="ignore")
def mean_interval(
    likelihood: Likelihood, rows: Dataset, mean: Array, se: Array, level: float
) -> tuple[Array, Array]:
    link, top = mean_scale(likelihood, rows)
    share = mean / top
    slope = {IDENTITY: 1.0, LOG: share, LOGIT: share * (1 - share)}[link]
    half = np.where(se == 0, 0.0, special.ndtri((1 + level) / 2) * se / top / slope)
    return link.inverse(link.forward(share) - half) * top, link.inverse(
        link.forward(share) + half
    ) * top


def named(likelihood: Likelihood, stem: str, values: Array) -> dict[str, Array]:
    """Columns such as `mean`, or `mean[mild]` for each level."""
    if len(values) == 1:
        return {stem: values[0]}
    return {f"{stem}[{label}]": column for label, column in zip(likelihood.response.labels, values)}


def framed(columns: dict[str, Any], rows: Dataset, complete: Array) -> pd.DataFrame:
    """A row with a gap in its predictors stays, empty."""
    frame = pd.DataFrame(columns, index=np.flatnonzero(complete))
    return frame.reindex(range(len(rows))).set_axis(index_of(rows))


@np.errstate(all="ignore")
def table(fit: Fit, data: Any, interval: bool) -> pd.DataFrame:
    likelihood = fit.likelihood
    with blame(f"model {fit.name!r}"):
        everything, complete = new_rows(likelihood, data)
        rows = everything if complete.all() else everything.take(complete)
        if not len(rows):
            raise InputError("every row to predict has a gap. Fill in the predictors.")
        mean = means(likelihood, fit.theta, rows)
        columns = named(likelihood, "mean", mean)
        if interval:
            se = mean_errors(fit, rows)
            for stem, values in zip(
                ("se", "lower", "upper"),
                (se, *mean_interval(likelihood, rows, mean, se, fit.level)),
            ):
                columns |= named(likelihood, stem, values)
        if isinstance(likelihood, RowLikelihood):
            columns |= _parameters(likelihood, fit.theta, rows)
    return framed(columns, everything, complete)


def _parameters(likelihood: RowLikelihood, theta: Array, rows: Dataset) -> dict[str, Array]:
    wiring, values = likelihood.wiring, likelihood.values(theta, rows)[0]
    columns: dict[str, Array] = {}
    for scope in (*wiring.scopes, wiring.outer):
        for name, source in scope.items():
            value = values_of(values.of(scope, name))
            parts = value if isinstance(value, list) else [value]
            labels = source.labels
            if len(parts) > len(labels):
                labels = [f"{labels[0]}[{visit}]" for visit in wiring.labels]
            columns |= {
                label: np.broadcast_to(part, len(rows)) for label, part in zip(labels, parts)
            }
    return columns


def draw(fit: Fit, data: Any, rng: np.random.Generator) -> pd.DataFrame:
    likelihood, response = fit.likelihood, fit.likelihood.response
    with blame(f"model {fit.name!r}"):
        everything, complete = new_rows(likelihood, data)
        values = likelihood.distribution(
            fit.theta, None if data is None else everything.take(complete)
        ).sample(rng)
    columns: dict[str, Any] = dict(zip(response.labels, values))
    if response.is_labelled:
        codes = np.argmax(values, axis=0) if len(values) > 1 else values[0].astype(int)
        columns = {response.name: pd.Categorical.from_codes(codes, response.labels)}
    return framed(columns, everything, complete)
