"""Reading rows to predict."""

from typing import Any

import numpy as np
import pandas as pd

from suite.data import Dataset, complete_rows, load
from suite.design import refuse_rows
from suite.likelihood import Predicts
from suite.numerics import Array


def new_rows(likelihood: Predicts, data: Any) -> tuple[Dataset, Array]:
    """The rows, typed as the fitted ones were, and a mask of those without a gap."""
    if data is None:
        return likelihood.data, np.ones(len(likelihood.data), dtype=bool)
    model = likelihood.model
    needed = [name for name in likelihood.covariates if name not in model.visits]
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


def with_every_visit(likelihood: Predicts, rows: Dataset) -> tuple[Dataset, Array]:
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
