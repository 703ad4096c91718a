"""A fit's rows for checks and figures: one for each case, up to a limit."""

import weakref
from functools import cached_property

import numpy as np
import pandas as pd

from suite.inference.adequacy.rows import FittedRows, has_rows, rows_of
from suite.inference.fit import Fit
from suite.likelihood import RowWise
from suite.numerics import Array

MOST_CASES = 5_000
MOST_GROUPS = 6

_KNOWN: weakref.WeakKeyDictionary[Fit, Cases] = weakref.WeakKeyDictionary()


def cases_of(fit: Fit) -> Cases:
    if not has_cases(fit):
        fit.require(RowWise, "a check of fit")
    if fit not in _KNOWN:
        _KNOWN[fit] = Cases(rows_of(fit, "a check of fit"))
    return _KNOWN[fit]


def has_cases(fit: Fit) -> bool:
    return has_rows(fit.likelihood)


class Cases(FittedRows):
    """Rows repeated by their weights; beyond `MOST_CASES`, a seeded sample of that many. Any
    random effects are held at their modes."""

    def __init__(self, rows: FittedRows) -> None:
        self.whole = whole = rows.likelihood
        count = int(np.clip(round(whole.n), 1, MOST_CASES))
        self.is_sample = count != whole.n
        # Stratified sampling by weight, which repeats rows of whole weights exactly.
        ends = np.cumsum(rows.weights)
        marks = (np.arange(count) + rows.rng(0).random(count)) * ends[-1] / count
        super().__init__(whole.take(np.searchsorted(ends, marks)).with_weights(None), rows.theta)
        self.covariates = [name for name in self.covariates if name not in self.error_columns]

    @cached_property
    def factors(self) -> list[str]:
        """The covariates that are labels, or numbers that act as labels."""
        used = (factor for formula in self.model.formulas for factor in formula.factors)
        coded = {name for f in used if f.value in ("C", "factor") for name in f.names()}
        return [
            name
            for name in self.covariates
            if isinstance(self.data[name], pd.Categorical)
            or name in coded
            or len(np.unique(self.data[name])) <= 2
        ]

    def groups(self, factors: list[str]) -> dict[str, Array]:
        """The positions of the cases at each combination of levels."""
        if not factors:
            return {"": np.arange(self.count)}
        frame = pd.DataFrame({name: self.data[name] for name in factors})
        return {
            ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in key): rows.index.values
            for key, rows in frame.groupby(factors, observed=True)
        }

    @cached_property
    def axis(self) -> str | None:
        """The one numeric covariate, if curves along it, one for each group, show the whole fit."""
        numeric = [name for name in self.covariates if name not in self.factors]
        most = 1 if self.support.levels else MOST_GROUPS
        drawable = len(numeric) == 1 and not (self.support.columns or self.model.is_truncated)
        if self.is_given_effects or not drawable:
            return None
        return numeric[0] if len(self.groups(self.factors)) <= most else None
