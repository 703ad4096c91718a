"""Predictions and draws from a fit, on its own rows or new ones."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.errors import InputError, blame
from suite.families.laws import values_of
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.fitting.new_rows import new_rows, predictable, with_every_visit
from suite.fitting.profile import root_of
from suite.likelihood import Likelihood, RowLikelihood
from suite.numerics.jet import Array

if TYPE_CHECKING:
    from suite.fitting.fit import Fit


def index_of(data: Dataset) -> pd.Index:
    return dataclasses.replace(data, columns={}).to_frame().index


class _Chosen(NamedTuple):
    """The `rows` that can be predicted, `at` these positions of `everything`."""

    everything: Dataset
    rows: Dataset
    at: Array
    missed: Array  # (visits, rows)

    def framed(self, columns: dict[str, Any]) -> pd.DataFrame:
        """Any other row stays, empty."""
        frame = pd.DataFrame(columns, index=self.at).reindex(range(len(self.everything)))
        return frame.set_axis(index_of(self.everything))


def _choose(fit: Fit, data: Any) -> _Chosen:
    everything, complete = new_rows(fit.likelihood, data)
    if not complete.any():
        raise InputError("every row to predict has a gap. Fill in the predictors.")
    rows = everything if complete.all() else everything.take(complete)
    rows, missed = with_every_visit(fit.likelihood, rows)
    if not (known := predictable(fit.likelihood, fit.theta, rows)).any():
        raise InputError(
            "it cannot predict any of these rows: a parameter leaves its range there, or they need "
            "an aliased coefficient. Give rows more like the fitted ones."
        )
    rows = rows if known.all() else rows.take(known)
    return _Chosen(everything, rows, np.flatnonzero(complete)[known], missed[:, known])


def means(likelihood: Likelihood, theta: Array, rows: Dataset) -> Array:
    """(columns, rows); one column unless the response has several, or levels."""
    return np.atleast_2d(likelihood.distribution(theta, rows).mean())


@np.errstate(all="ignore")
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
    if fit.verdict.flat is not None:  # a mean that the data do not pin down has no Wald error
        link, top = mean_scale(likelihood, rows)
        steps = [0.0, *(0.1 * fit.verdict.flat.T)]
        steps += [] if fit.verdict.ray is None else [-0.1 * fit.verdict.ray]
        here, *moved = (link.forward(means(likelihood, fit.theta + h, rows) / top) for h in steps)
        size = np.abs(here) + np.sqrt(variance) if link is IDENTITY else 1.0
        variance[~(np.abs(np.array(moved) - here) <= 1e-3 * size).all(0)] = np.nan
    return np.sqrt(variance)


def mean_scale(likelihood: Likelihood, rows: Dataset) -> tuple[Link, Any]:
    """The link, of the mean over its upper limit, on which an interval stays in range."""
    support, transform = likelihood.response.support, likelihood.response.transform
    if transform:
        return LOG if transform.domain[0] >= 0 else IDENTITY, 1.0
    if support.lower == -np.inf:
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
    half = np.where(se == 0, 0.0, root_of(level) * se / top / slope)
    centre = link.forward(share)
    return link.inverse(centre - half) * top, link.inverse(centre + half) * top


def named(likelihood: Likelihood, stem: str, values: Array) -> dict[str, Array]:
    """Columns such as `mean`, or `mean[mild]` for each level."""
    if len(values) == 1:
        return {stem: values[0]}
    return {f"{stem}[{label}]": column for label, column in zip(likelihood.response.labels, values)}


@np.errstate(all="ignore")
def table(fit: Fit, data: Any, interval: bool) -> pd.DataFrame:
    likelihood = fit.likelihood
    with blame(f"model {fit.name!r}"):
        chosen = _choose(fit, data)
        rows = chosen.rows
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
    if likelihood.model.used_visits:
        for label, missed in zip(likelihood.response.labels, chosen.missed):
            for name in (name for name in columns if name.endswith(f"[{label}]")):
                columns[name] = np.where(missed, np.nan, columns[name])
    return chosen.framed(columns)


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
        chosen = _choose(fit, data)
        distribution = likelihood.distribution(fit.theta, None if data is None else chosen.rows)
        try:
            values = distribution.sample(rng)
        except ValueError as error:  # NumPy's limits, such as a Poisson mean of 1e19
            raise InputError(f"it cannot be drawn from on these rows: {error}.") from None
    if response.support.visits:
        values = list(np.where(chosen.missed, np.nan, values))
    columns: dict[str, Any] = dict(zip(response.labels, values))
    if response.is_labelled:
        codes = np.argmax(values, axis=0) if len(values) > 1 else values[0].astype(int)
        columns = {response.name: pd.Categorical.from_codes(codes, response.labels)}
    return chosen.framed(columns)
