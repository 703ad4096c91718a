"""A data set, real or drawn, as the DataFrame that a user's estimator takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.data.dataset import Column, Dataset
from suite.errors import InputError
from suite.likelihood import Generates, Likelihood
from suite.numerics import Array
from suite.response import Outcome
from suite.spec.expression import symbols
from suite.spec.responses import failures_column


def real_table(likelihood: Likelihood) -> pd.DataFrame:
    """The fitted rows. As in a simulation, one of weight 3 is three rows of weight 1."""
    table, weights = likelihood.rows.data.to_frame(), likelihood.rows.weights
    if weights is None or (weights % 1).any():
        return table
    repeated = table.iloc[np.repeat(np.arange(len(table)), weights.astype(int))]
    return repeated.assign(**{str(likelihood.model.weights): 1.0}).reset_index(drop=True)


@dataclass(frozen=True)
class DrawnTables:
    """Called with a position in the batch `outcome`, it gives the rows of `source` with that
    response, recorded as it is in the `real` data. Rows of different `copies` are independent,
    so each of the `groupings` gets new labels where copies would share one."""

    real: Generates
    source: Generates
    outcome: Outcome
    copies: Array
    groupings: Sequence[str]

    def __call__(self, at: int) -> pd.DataFrame:
        drawn = self.outcome.select(at)
        data = self._design.with_columns(self._response(drawn) | self._censoring(drawn))
        if failures := failures_column(self.real.model.trials, self.source.response.name):
            trials = self.source.response.given(self.source.data, None)["trials"]
            data = data.with_columns({failures: trials - drawn.values[0]})
        if self.source.model.conditions:
            if not np.array_equal(self.source.response.read(data).exact, drawn.exact):
                raise InputError(
                    "it could not be given the data, whose censoring cannot be written in the "
                    "columns of the condition. Censor by a column such as 'status == 0'."
                )
        return data.to_frame().reset_index(drop=True)

    @cached_property
    def _design(self) -> Dataset:
        data, model, trials = self.source.data, self.real.model, self.source.model.trials
        columns = {model.weights: np.ones(len(data))} if model.weights else {}
        if trials != model.trials:
            name = str(model.trials) if model.trials in model.trial_columns else "trials"
            columns[name] = np.full(len(data), trials, dtype=float)
        for name in self.groupings:
            codes, labels = pd.factorize(data[name])
            renewed = pd.factorize(codes + len(labels) * self.copies)[0]
            if renewed.max() >= len(labels):
                columns[name] = renewed + 1.0
        if self.copies.any() and not self.groupings:
            columns["copy"] = self.copies + 1.0
        return data.with_columns(columns)

    def _response(self, drawn: Outcome) -> dict[str, Column]:
        response = self.source.response
        if not response.is_labelled:
            return dict(zip(response.labels, drawn.values))
        # Each level is written as the real data has it, be that a number or text.
        real = self.real.data[response.name]
        seen, codes = _level_codes(self.real.outcome), _level_codes(drawn)
        if np.isin(codes, seen).all():
            rows = [np.argmax(seen == code) for code in range(len(response.labels))]
            return {response.name: real[np.array(rows)[codes]]}
        return {response.name: pd.Categorical.from_codes(codes, response.labels)}

    def _censoring(self, drawn: Outcome) -> dict[str, Column]:
        """A condition's columns are copied from a real row that is censored in the same way."""
        model = self.source.model
        if model.censor.upper is not None:
            return {model.responses[0]: drawn.lower, model.censor.upper: drawn.upper}
        names = symbols(*model.conditions.values())
        if not names or model.responses[0] in names:
            return {}
        sides = _sides(self.real.outcome)
        rows = np.array([np.argmax(sides == side) for side in range(3)])[_sides(drawn)]
        return {name: self.real.data[name][rows] for name in names}


def _level_codes(outcome: Outcome) -> Array:
    values = outcome.values
    return np.argmax(values, axis=0) if len(values) > 1 else values[0].astype(int)


def _sides(outcome: Outcome) -> Array:
    """0 for an exact row, 1 for one censored on the right, and 2 on the left."""
    return np.where(outcome.exact, 0, np.where(outcome.upper == np.inf, 1, 2))
