"""Coefficients averaged over models, with errors that include the models' disagreement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.errors import listed
from suite.fitting import Scaling
from suite.inference.averaging import unconditional
from suite.inference.entries import Entry, records
from suite.inference.wald import COLUMNS, wald_table
from suite.likelihood import Estimand
from suite.numerics import Array, Num
from suite.results import Result

SLIGHT = 1e-3  # the share of the weight that an average may do without


class Estimates(NamedTuple):
    """A row for each model, and a column for each estimand, on the scale of its link.

    Where a model does not estimate one, it is not `present`, and has the value that the model
    implies with a variance of 0. A value is NaN if it is unknown, or means something else there.
    """

    estimands: Sequence[Estimand]
    present: Array
    values: Array
    variances: Array


def averaged(
    estimates: Estimates, weights: Array, level: float, scaling: Scaling, on_spread: Num = 0.0
) -> pd.DataFrame:
    """The average over all the models, and the `conditional` one over those that estimate each
    coefficient. See `wald_table` for the last arguments."""
    estimands, present = estimates.estimands, estimates.present
    known = np.isfinite(estimates.values + estimates.variances)
    values, variances = (np.where(known, x, 0.0) for x in (estimates.values, estimates.variances))
    links = [estimand.link for estimand in estimands]

    def average(weights: Array) -> dict[str, Array]:
        found = unconditional(values, variances, weights * known)
        undefined = (weights * ~known).sum(0) > SLIGHT * weights.sum(0)
        mean, se = np.where(undefined, np.nan, found)
        return dict(zip(COLUMNS, wald_table(links, mean, se, level, scaling, on_spread)))

    given = average(weights[:, None] * present)
    names = pd.Index([e.name for e in estimands], name="name")
    columns = {
        "parameter": [e.parameter for e in estimands],
        "term": pd.Series([e.term for e in estimands], names, dtype=object),
        **average(weights[:, None]),
        "conditional": given["estimate"],
        "conditional_se": given["se"],
    }
    return pd.DataFrame(columns, names)[present.any(0)]


def gaps_in(coefficients: pd.DataFrame) -> list[str]:
    """Notes on the averages that are empty."""
    is_empty, has_conditional = coefficients["estimate"].isna(), coefficients["conditional"].notna()
    notes = [] if len(coefficients) else ["These models estimate nothing."]
    if len(names := coefficients.index[is_empty & ~has_conditional]):
        notes.append(
            f"No average for {listed(names)}: in models that carry weight, the estimate is at a "
            "boundary or part of an alias, or means something else, as when a factor is coded "
            "otherwise."
        )
    if len(names := coefficients.index[is_empty & has_conditional]):
        notes.append(
            f"Only a conditional average for {listed(names)}: some models have no such parameter, "
            "or write the term another way, so it is not 0 there."
        )
    return notes


@dataclass(eq=False, repr=False)
class Average(Result):
    """An average over some models of a `ranking`. Their `weights` are scaled to sum to 1, and
    `predict` takes the arguments of the ranking's own.

    The coefficients are found on first use, since models whose coefficients cannot be averaged
    still have an averaged prediction.
    """

    ranking: Result
    weights: pd.Series
    level: float
    predict: Callable[..., Any]
    find: Callable[[], tuple[pd.DataFrame, list[str]]]
    remarks: list[str] = field(default_factory=list)

    @cached_property
    def _found(self) -> tuple[pd.DataFrame, list[str]]:
        return self.find()

    @property
    def coefficients(self) -> pd.DataFrame:
        """With 0 where a model lacks a term. `conditional` averages only those that have it."""
        return self._found[0]

    @property
    def notes(self) -> list[str]:
        return self.remarks + self._found[1]

    @property
    def is_sound(self) -> bool:
        return self.ranking.is_sound

    def to_dict(self) -> Entry:
        return self.ranking.to_dict() | {
            "averaged": self.coefficients.to_dict("records"),
            "averaged_over": records(self.weights.rename_axis("name").to_frame("weight")),
            "average_notes": self.notes,
        }
