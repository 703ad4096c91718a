"""Predictions as a result, so that they print in every format."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.inference.predict import new_rows, predicting
from suite.likelihood import Groups, HasEffects, offers
from suite.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """`table` has a row for each new row, counted from 1."""

    fit: Fit
    table: pd.DataFrame
    in_new_groups: int = 0
    is_forecast: bool = False  # so that the intervals are those of new values

    @classmethod
    def of(cls, fit: Fit, data: object, interval: bool, groups: Groups = "known") -> Self:
        table = fit.predict(data, interval=interval, groups=groups)
        is_forecast = groups == "known" and data is not None and bool(fit.model.correlation)
        count = 0
        if groups == "known" and offers(likelihood := fit.likelihood, HasEffects):
            rows, complete = new_rows(predicting(fit, groups), data)
            count = int(likelihood.in_new_groups(rows.take(complete)).sum())
        return cls(fit, table.set_axis(pd.RangeIndex(1, len(table) + 1)), count, is_forecast)

    @property
    def notes(self) -> list[str]:
        empty = int(self.table.isna().all(axis=1).sum())
        gaps = f"Left empty, for a gap in a predictor or no estimate: {empty:,} of {len(self.table):,} rows."
        new = f"Averaged over, as their group was not fitted: {self.in_new_groups:,} of {len(self.table):,} rows."
        return [gaps] * bool(empty) + [new] * bool(self.in_new_groups) + self.fit.notes

    def to_dict(self) -> Entry:
        found = {"model": self.fit.name, "level": self.fit.level}
        return found | {"predictions": self.table.to_dict("records"), "notes": self.notes}
