"""Predictions and draws from a fit, on its own rows or new ones."""

import dataclasses
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from suite.data import Dataset, complete_rows, load
from suite.data.dataset import Column
from suite.data.numerals import spelled
from suite.design import refuse_rows
from suite.errors import InputError, UnknownName, blame, unknown
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.fitting import Solution
from suite.inference import occasions
from suite.inference.satterthwaite import error_df
from suite.inference.separation import is_arbitrary
from suite.likelihood import (
    Generates,
    Groups,
    HasCorrelation,
    HasEffects,
    Predicts,
    Restricted,
    offers,
    require,
)
from suite.likelihood.hazards import Relative
from suite.likelihood.occasions import HasOccasions
from suite.numerics import Array, Num
from suite.numerics.surface import central_differences

_STEP = 1e-4  # in standard errors, for the derivatives of a mean
_DRIFT = 1e-3  # the relative change along a flat direction from which a mean is undetermined


def index_of(data: Dataset) -> pd.Index:
    return dataclasses.replace(data, columns={}).to_frame().index


class _Chosen(NamedTuple):
    """The `rows` that can be predicted, `at` these positions of `everything`."""

    everything: Dataset
    rows: Dataset
    at: Array
    missed: Array  # (visits, rows)

    def framed(self, columns: dict[str, Column]) -> pd.DataFrame:
        """A frame of the columns, with an empty row for each that cannot be predicted."""
        frame = pd.DataFrame(columns, index=self.at).reindex(range(len(self.everything)))
        return frame.set_axis(index_of(self.everything))


def _choose(likelihood: Predicts, theta: Array, data: object) -> _Chosen:
    everything, complete = new_rows(likelihood, data)
    if not complete.any():
        raise InputError("every row to predict has a gap. Fill in the predictors.")
    rows = everything if complete.all() else everything.take(complete)
    rows, missed = _with_every_visit(likelihood, rows)
    if not (known := likelihood.is_predictable(theta, rows)).any():
        raise InputError(
            "it cannot predict any of these rows: a parameter leaves its range there, or they need "
            "an aliased coefficient. Give rows more like the fitted ones."
        )
    rows = rows if known.all() else rows.take(known)
    return _Chosen(everything, rows, np.flatnonzero(complete)[known], missed[:, known])


def predicting(fit: Solution, groups: Groups) -> Predicts:
    """The fit's likelihood, set to treat any random effects in this way."""
    if groups not in get_args(Groups):
        raise unknown("choice of groups", str(groups), get_args(Groups))
    if isinstance(fit.likelihood, HasEffects):
        return require(fit.likelihood.predicting(groups), Predicts, "a prediction")
    return fit.require(Predicts, "a prediction")


def is_forecast(likelihood: Predicts, rows: Dataset) -> bool:
    """Whether its predictions are of these rows' values, given the fitted ones."""
    return isinstance(likelihood, HasCorrelation) and likelihood.is_forecast(rows)


@np.errstate(all="ignore")
def mean_errors(fit: Solution, likelihood: Predicts, covariance: Array, rows: Dataset) -> Array:
    """The standard errors of the means, by the delta method along the covariance's own axes."""
    variance = np.zeros_like(likelihood.means(fit.theta, rows))
    variance += likelihood.latent_variance(fit.theta, rows)
    if not np.isfinite(covariance).all():
        return variance + np.nan
    spreads, axes = np.linalg.eigh(covariance)
    for step in (axes * np.sqrt(spreads.clip(0))).T * _STEP:
        up, down = (likelihood.means(fit.theta + h, rows) for h in (step, -step))
        variance += ((up - down) / (2 * _STEP)) ** 2
    if fit.verdict.flat is not None:  # a mean that the data do not pin down has no Wald error
        link, top = mean_scale(likelihood, rows)
        steps = [0.0, *(0.1 * fit.verdict.flat.T)]
        steps += [] if fit.verdict.ray is None else [-0.1 * fit.verdict.ray]
        here, *moved = (link.forward(likelihood.means(fit.theta + h, rows) / top) for h in steps)
        size = np.abs(here) + np.sqrt(variance) if link is IDENTITY else 1.0
        variance[~(np.abs(np.array(moved) - here) <= _DRIFT * size).all(0)] = np.nan
    return np.sqrt(variance)


def mean_df(fit: Solution, likelihood: Predicts, rows: Dataset) -> Num:
    """The degrees of freedom of those errors."""
    if not offers(fit.likelihood, Restricted):
        return fit.scaling.df
    gradient = central_differences(lambda theta: likelihood.means(theta, rows)[0], fit.theta)
    return error_df(fit, gradient, lambda theta: np.ravel(likelihood.latent_variance(theta, rows)))


def mean_scale(likelihood: Predicts, rows: Dataset) -> tuple[Link, Num]:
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
    likelihood: Predicts, rows: Dataset, mean: Array, se: Array, critical: Num
) -> tuple[Array, Array]:
    link, top = mean_scale(likelihood, rows)
    share = mean / top
    slope = {IDENTITY: 1.0, LOG: share, LOGIT: share * (1 - share)}[link]
    half = np.where(se == 0, 0.0, critical * se / top / slope)
    centre = link.forward(share)
    return link.inverse(centre - half) * top, link.inverse(centre + half) * top


def tagged(found: dict[str, Array], tags: list[str]) -> dict[str, Column]:
    """Columns such as `mean`, or with the tag of each level `mean[mild]`."""
    return {stem + tag: row for stem, rows in found.items() for tag, row in zip(tags, rows)}


@np.errstate(all="ignore")
def table(
    fit: Solution, data: object, covariance: Array | None, level: float, groups: Groups
) -> pd.DataFrame:
    """The means and parameters; given the `covariance` of theta, the means' intervals too."""
    likelihood = predicting(fit, groups)
    with blame(f"model {fit.name!r}"):
        chosen = _choose(likelihood, fit.theta, data)
        rows = chosen.rows
        mean = likelihood.means(fit.theta, rows)
        found = {"mean": mean}
        if covariance is not None:
            found["se"] = se = mean_errors(fit, likelihood, covariance, rows)
            critical = fit.scaling.with_df(mean_df(fit, likelihood, rows)).critical(level)
            ends = mean_interval(likelihood, rows, mean, se, critical)
            if is_forecast(likelihood, rows):
                correlated = require(likelihood, HasCorrelation, "a forecast")
                lower, upper = correlated.forecast_interval(fit.theta, rows, covariance, critical)
                ends = lower[None], upper[None]
            found["lower"], found["upper"] = ends
        tags = [f"[{label}]" for label in likelihood.response.labels] if len(mean) > 1 else [""]
        columns = tagged(found, tags)
        columns |= likelihood.parameter_values(fit.theta, rows)
        if isinstance(likelihood, HasOccasions):
            columns |= occasions.predicted(fit, likelihood, rows)
        if (arbitrary := is_arbitrary(fit, rows)).any():
            columns = {name: np.where(arbitrary, np.nan, x) for name, x in columns.items()}
    if likelihood.model.used_visits:
        for label, missed in zip(likelihood.response.labels, chosen.missed):
            for name in (name for name in columns if name.endswith(f"[{label}]")):
                columns[name] = np.where(missed, np.nan, columns[name])
    return chosen.framed(columns)


def draw(fit: Solution, data: object, rng: np.random.Generator) -> pd.DataFrame:
    """A new response for each row, fitted or new."""
    likelihood = fit.require(Generates, "a draw for each row")
    response = likelihood.response
    with blame(f"model {fit.name!r}"):
        chosen = _choose(likelihood, fit.theta, data)
        try:
            values = likelihood.draw(fit.theta, None if data is None else chosen.rows, rng)
        except InputError:
            raise
        except ValueError as error:  # NumPy's limits, such as a Poisson mean of 1e19
            raise InputError(f"it cannot be drawn from on these rows: {error}.") from None
    if response.support.visits:
        values = list(np.where(chosen.missed, np.nan, values))
    columns: dict[str, Column] = dict(zip(response.labels, values))
    if response.is_labelled:
        codes = np.argmax(values, axis=0) if len(values) > 1 else values[0].astype(int)
        columns = {
            response.name: pd.Categorical.from_codes(
                codes, response.labels, response.support.ordered
            )
        }
    return chosen.framed(columns)


def new_rows(likelihood: Predicts | Relative, data: object) -> tuple[Dataset, Array]:
    """The rows, typed as the fitted ones were, and a mask of those without a gap."""
    if data is None:
        return likelihood.data, np.ones(len(likelihood.data), dtype=bool)
    model = likelihood.model
    needed = [name for name in likelihood.covariates if name not in model.visits]
    names = [*needed, *(name for columns in model.used_visits.values() for name in columns)]
    trials = [model.trials] if isinstance(model.trials, str) else []
    labels = [name for name in names if isinstance(likelihood.data[name], pd.Categorical)]
    labels += [name for name in likelihood.label_columns if name in names and name not in labels]
    optional = model.responses if model.support.histories else trials
    try:
        rows = load(data, names, optional, likelihood.data.options_for_new_rows(names), labels)
    except UnknownName as error:
        if error.name not in likelihood.label_columns or not model.random_terms:
            raise
        raise InputError(f"{error} To predict for no particular group, set groups.") from None
    for name in names:
        if name not in labels:
            rows = rows.with_columns({name: rows.numeric(name)})
        elif not isinstance(rows[name], pd.Categorical):
            text = [None if np.isnan(value) else spelled(value) for value in rows[name]]
            rows = rows.with_columns({name: pd.Categorical(text)})
    for name in (trials := [name for name in trials if name in rows]):
        counts = rows.numeric(name)
        bad = (counts < 0) | (counts > np.floor(counts)) | np.isinf(counts)
        refuse_rows(rows, bad, name, counts, "Trials are whole numbers. Correct or remove the row.")
    complete = complete_rows(rows, [*needed, *trials])[0]
    return rows, np.ones(len(rows), dtype=bool) if complete is None else complete


def _with_every_visit(likelihood: Predicts, rows: Dataset) -> tuple[Dataset, Array]:
    """The rows, with a fitted value in each gap of a visit's covariates, and a mask (visits, rows)
    of those gaps. For the fitted rows, the mask is of the missed visits."""
    model, seen = likelihood.model, likelihood.data
    missed = np.isnan(likelihood.outcome.values)
    if rows is seen:
        return rows, missed
    gaps, filled = np.zeros((len(missed), len(rows)), dtype=bool), {}
    for columns in () if model.support.histories else model.used_visits.values():
        first, site = np.argwhere(~missed)[0]
        for visit, name in enumerate(columns):
            gap = pd.isna(rows[name])
            values = np.where(gap, seen[columns[first]][site], np.asarray(rows[name]))
            filled[name] = values if values.dtype == float else pd.Categorical(values)
            gaps[visit] |= gap
    return rows.with_columns(filled), gaps
