"""Predictions as a result, so that they print in every format."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.errors import blame
from suite.inference import predict
from suite.inference.averaging import Ensemble
from suite.inference.entries import Entry
from suite.inference.fit import Fit
from suite.inference.quantities import Query, quantile_name
from suite.inference.queries import INFINITE_MEAN, predictions
from suite.likelihood import HasEffects, Predicts, offers
from suite.results import Result


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Result):
    """`table` has a row for each new row, counted from 1. `quantity` is empty for the mean."""

    ensemble: Ensemble
    table: pd.DataFrame
    quantity: str = ""
    in_new_groups: int = 0
    is_forecast: bool = False  # so that the intervals are those of new values

    @classmethod
    def of(
        cls, source: Fit | Ensemble, data: object, interval: bool, query: Query | None = None
    ) -> Self:
        ensemble = source if isinstance(source, Ensemble) else Ensemble.alone(source)
        fit, query, quantity, used = ensemble.fits[0], query or Query(), "", None
        if query.asked:
            (predictand,) = Ensemble.alone(fit).predictands(query, "a prediction")
            quantity, used = predictand.name, predictand.columns
            quantity = quantile_name(fit.model, query.quantile) if query.quantile else quantity
        count, is_forecast = 0, False
        if offers(fit.likelihood, Predicts):
            likelihood = predict.predicting(fit, query.groups)
            with blame(f"model {fit.name!r}"):
                rows, complete = predict.new_rows(likelihood, data, used)
            is_forecast = not query.asked and predict.is_forecast(likelihood, rows)
            if query.groups == "known":
                count = _in_new_groups(likelihood, rows.take(complete))
            if data is not None and not ensemble.is_average:  # others may need other columns
                data = rows
        if ensemble.is_average:
            table = predictions(ensemble, data, interval, query)
        else:
            table = fit.predict(data, interval, **vars(query))
        numbered = table.set_axis(pd.RangeIndex(1, len(table) + 1))
        return cls(ensemble, numbered, quantity, count, is_forecast)

    @property
    def fit(self) -> Fit:
        """The one fit, or the leading one."""
        return self.ensemble.fits[0]

    @property
    def notes(self) -> list[str]:
        notes, of_all = [], f"of {len(self.table):,} rows"
        if empty := int(self.table.isna().all(axis=1).sum()):
            notes += [f"Left empty, for a gap in a predictor or no estimate: {empty:,} {of_all}."]
        if new := self.in_new_groups:
            notes += [f"Averaged over, as their group was not fitted: {new:,} {of_all}."]
        if "mean" in self.table and np.isinf(self.table["mean"]).any() and self.fit.status == "ok":
            notes += [INFINITE_MEAN]
        return notes + self.ensemble.notes

    def to_dict(self) -> Entry:
        found = self.ensemble.to_dict() | ({"quantity": self.quantity} if self.quantity else {})
        return found | {"predictions": self.table.to_dict("records"), "notes": self.notes}


def _in_new_groups(likelihood: Predicts, rows: Dataset) -> int:
    if not isinstance(likelihood, HasEffects) or not len(rows):
        return 0
    return int(likelihood.in_new_groups(predict.with_stand_ins(likelihood, rows)).sum())
