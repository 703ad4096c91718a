"""Predictions and draws from a fit, on its own rows or new ones."""

import dataclasses
from functools import partial
from typing import NamedTuple, get_args

import numpy as np
import pandas as pd

from suite.data import Dataset, complete_rows, load
from suite.data.dataset import Column
from suite.data.numerals import spelled
from suite.design import refuse_rows
from suite.errors import InputError, UnknownName, blame, listed, unknown
from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.fitting import Solution
from suite.fitting.targets import Estimands, limits_of, natural
from suite.inference import occasions
from suite.inference.delta import Scale, in_the_limit, is_undetermined, variances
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


def index_of(data: Dataset) -> pd.Index:
    return dataclasses.replace(data, columns={}).to_frame().index


class Chosen(NamedTuple):
    """The `rows` that can be predicted, `at` these positions of `everything`."""

    everything: Dataset
    rows: Dataset
    at: Array
    missed: Array  # (visits, rows)

    def framed(self, columns: dict[str, Column]) -> pd.DataFrame:
        """A frame of the columns, with an empty row for each that cannot be predicted."""
        frame = pd.DataFrame(columns, index=self.at).reindex(range(len(self.everything)))
        return frame.set_axis(index_of(self.everything))


def choose(
    likelihood: Predicts, theta: Array, data: object, used: list[str] | None = None
) -> Chosen:
    """See `new_rows` for `used`."""
    everything, complete = new_rows(likelihood, data, used)
    if not complete.any():
        raise InputError("every row to predict has a gap. Fill in the predictors.")
    rows = everything if complete.all() else everything.take(complete)
    rows, missed = _with_every_visit(likelihood, with_stand_ins(likelihood, rows))
    if not (known := likelihood.is_predictable(theta, rows)).any():
        raise InputError(
            "it cannot predict any of these rows: a parameter leaves its range there, or they need "
            "an aliased coefficient. Give rows more like the fitted ones."
        )
    rows = rows if known.all() else rows.take(known)
    return Chosen(everything, rows, np.flatnonzero(complete)[known], missed[:, known])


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
    """The standard errors of the means, by the delta method."""
    means, (link, top) = partial(likelihood.means, data=rows), mean_scale(likelihood, rows)
    variance = np.zeros_like(means(fit.theta)) + likelihood.latent_variance(fit.theta, rows)
    se = np.sqrt(variance + variances(means, fit.theta, covariance))
    return np.where(is_undetermined(fit, lambda at: means(at) / top, link, se / top), np.nan, se)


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
    lower, upper = Scale.of(link).interval(mean / top, se / top, critical)
    return lower * top, upper * top


def parameter_of(label: str) -> str:
    """p, for a label such as p[visit1]."""
    return label.partition("[")[0]


def parameter_limits(fit: Solution, likelihood: Predicts, rows: Dataset) -> dict[str, Array]:
    """The parameters on these rows. At a boundary they are their limits, as in the estimates."""
    found = likelihood.parameter_values(fit.theta, rows)
    if fit.verdict.ray is None:
        return found
    estimands = Estimands(fit.likelihood)
    limits = natural(estimands.links, limits_of(fit.theta, fit.verdict, estimands))
    constants = dict(zip(estimands.names, limits))

    def values(theta: Array, label: str) -> Array:
        return likelihood.parameter_values(theta, rows)[label]

    return {
        label: np.full(len(rows), constants[label])
        if label in constants
        else in_the_limit(fit, partial(values, label=label), fit.model.link_of(parameter_of(label)))
        for label in found
    }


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
        chosen = choose(likelihood, fit.theta, data)
        rows, (link, top) = chosen.rows, mean_scale(likelihood, chosen.rows)
        mean = likelihood.means(fit.theta, rows)
        if fit.verdict.ray is not None:
            limit = top * in_the_limit(fit, lambda at: likelihood.means(at, rows) / top, link)
            mean = np.where(top > 0, limit, mean)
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
        columns |= parameter_limits(fit, likelihood, rows)
        if isinstance(likelihood, HasOccasions):
            determined = occasions.predicted(fit, likelihood, rows)
            columns |= {name: columns[name] + 0 * x for name, x in determined.items()}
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
        chosen = choose(likelihood, fit.theta, data)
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


def new_rows(
    likelihood: Predicts | Relative, data: object, used: list[str] | None = None
) -> tuple[Dataset, Array]:
    """The rows, typed as the fitted ones were, and a mask of those without a gap.

    Given the covariates that are `used`, no others are read, and a covariate of visits may be one
    column under its own name, which then holds for every visit.
    """
    if data is None:
        return likelihood.data, np.ones(len(likelihood.data), dtype=bool)
    model, seen = likelihood.model, likelihood.data
    covariates = likelihood.covariates if used is None else used
    needed = [name for name in covariates if name not in model.visits]
    visits = {name: own for name, own in model.used_visits.items() if name in covariates}
    of_visits = [name for columns in visits.values() for name in columns]
    names = [*needed, *of_visits]
    trials = [x for x in model.trial_columns if used is None or x in used]
    labels = [name for name in names if isinstance(seen[name], pd.Categorical)]
    labels += [name for name in likelihood.label_columns if name in names and name not in labels]
    required, optional = names, [*(model.responses if model.support.histories else trials)]
    if used is not None:
        required, optional = needed, [*optional, *of_visits, *visits]
    try:
        options = seen.options_for_new_rows(names)
        rows = load(data, required, optional, options, [x for x in labels if x in required])
    except UnknownName as error:
        if error.name not in likelihood.label_columns or not model.random_terms:
            raise
        raise InputError(f"{error} To predict for no particular group, set groups.") from None
    for name, columns in visits.items():
        if name in rows:
            rows, needed = rows.with_columns(dict.fromkeys(columns, rows[name])), [*needed, name]
        elif not all(column in rows for column in columns):
            raise InputError(f"the new rows need a column {name!r}, or all of {listed(columns)}.")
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


def with_stand_ins(likelihood: Predicts | Relative, rows: Dataset) -> Dataset:
    """The rows, with a fitted value in each covariate that they lack because it has no effect on
    what is asked."""
    seen, visits, filled = likelihood.data, likelihood.model.visits, dict[str, Column]()
    for columns in (visits.get(name, [name]) for name in likelihood.covariates):
        if columns[0] not in rows:
            source = next(seen[name] for name in columns if not pd.isna(seen[name]).all())
            value = source[np.full(len(rows), np.argmin(pd.isna(source)))]
            filled |= dict.fromkeys(columns, value)
    return rows.with_columns(filled) if filled else rows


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
