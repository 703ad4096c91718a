"""Reading rows to predict, and finding those about which a fit has nothing to say."""

from typing import Any

import numpy as np
import pandas as pd

from suite.data import Dataset, complete_rows, load
from suite.likelihood import Likelihood, RowLikelihood
from suite.likelihood.checks import refuse_rows
from suite.likelihood.design import Design
from suite.likelihood.matrix import solve_least_squares
from suite.numerics.jet import Array


def new_rows(likelihood: Likelihood, data: Any) -> tuple[Dataset, Array]:
    """The rows, typed as the fitted ones were, and a mask of those without a gap."""
    if data is None:
        return likelihood.data, np.ones(len(likelihood.data), dtype=bool)
    model = likelihood.model
    needed = [name for name in model.predictor_columns if name not in model.visits]
    needed += likelihood.wiring.columns if isinstance(likelihood, RowLikelihood) else []
    names = [*needed, *(name for columns in model.used_visits.values() for name in columns)]
    trials = [model.trials] if isinstance(model.trials, str) else []
    labels = [name for name in names if isinstance(likelihood.data[name], pd.Categorical)]
    rows = load(data, names, trials, likelihood.data.options.for_new_rows(names), labels)
    for name in names:
        if name not in labels:
            rows = rows.with_columns({name: rows.numeric(name)})
        elif not isinstance(rows[name], pd.Categorical):
            text = [None if np.isnan(value) else f"{value:.15g}" for value in rows[name]]
            rows = rows.with_columns({name: pd.Categorical(text)})
    for name in (trials := [name for name in trials if name in rows]):
        counts = rows.numeric(name)
        bad = (counts < 0) | (counts > np.floor(counts)) | np.isinf(counts)
        refuse_rows(rows, bad, name, counts, "Trials are whole numbers. Correct or remove the row.")
    complete = complete_rows(rows, [*needed, *trials])[0]
    return rows, np.ones(len(rows), dtype=bool) if complete is None else complete


def with_every_visit(likelihood: Likelihood, rows: Dataset) -> tuple[Dataset, Array]:
    """Rows in which a fitted value stands in for each gap in a visit's covariates, and a mask
    (visits, rows) of the visits that this concerns. Of the fitted rows, those that were missed."""
    model, seen = likelihood.model, likelihood.data
    missed = np.isnan(likelihood.outcome.values)
    if rows is seen:
        return rows, missed
    gaps, filled = np.zeros((len(missed), len(rows)), dtype=bool), {}
    for columns in model.used_visits.values():
        first, site = np.argwhere(~missed)[0]
        for visit, name in enumerate(columns):
            gap = pd.isna(rows[name])
            values = np.where(gap, seen[columns[first]][site], np.asarray(rows[name]))
            filled[name] = values if values.dtype == float else pd.Categorical(values)
            gaps[visit] |= gap
    return rows.with_columns(filled), gaps


@np.errstate(all="ignore")
def predictable(likelihood: Likelihood, theta: Array, rows: Dataset) -> Array:
    """False where a parameter leaves its range, or an aliased coefficient would matter."""
    known = np.ones(len(rows), dtype=bool)
    if isinstance(likelihood, RowLikelihood) and rows is not likelihood.data:
        if likelihood.has_walls:
            for *_, log in likelihood.whole.clearances(likelihood.values(theta, rows)[0]):
                known &= ~np.isnan(log)
        for design in {p.design for p in likelihood.wiring.predictors if p.visit is None}:
            if design and design.aliased:
                known &= _is_estimable(design, rows)
    return known


def _is_estimable(design: Design, rows: Dataset) -> Array:
    """The aliased columns must follow from the others as they do in the fitted rows."""
    mixture = np.random.default_rng(0).uniform(1, 2, len(design.names))
    mixture[design.kept] = 0.0

    def mixed(data: Dataset) -> Array:
        total, at = np.zeros(len(data)), 0
        for values, cell, cells in (run for runs in design.encoding.runs(data) for run in runs):
            own = np.r_[mixture[at : at + cells], 0.0]
            total += values * own[0 if cell is None else cell.clip(-1)]
            at += cells
        return total

    fitted, new = mixed(design.data), mixed(rows)
    rule = solve_least_squares(design.on(design.data), fitted, np.ones(len(fitted)))
    implied = design.on(rows).times(rule[None])[0]
    return np.abs(implied - new) <= 1e-6 * (np.abs(new) + np.abs(fitted).max())
