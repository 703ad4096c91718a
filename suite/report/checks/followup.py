"""Who was at risk when, from every row and its weight; and the curves that follow from that."""

import re
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from suite.design.factors import coded
from suite.errors import InputError, unknown
from suite.inference.fit import Fit
from suite.likelihood import RowWise
from suite.likelihood.hazards import HasHazards
from suite.numerics import Array
from suite.report.checks.survival import at_risk, product_limit, product_limit_interval

MOST_GROUPS = 6
_FEW_GROUPS = 4  # a factor with no more levels is preferred, and numbers with no more are one

_NUMBER = re.compile(r"[-+.e\d]+")

Timed = RowWise | HasHazards


class Steps(NamedTuple):
    """A curve that starts at 1, and has each of `heights` from its time until the next."""

    times: Array
    heights: Array

    def at(self, times: Array) -> Array:
        return np.r_[1.0, self.heights][self.times.searchsorted(times, "right")]


class FollowUp(NamedTuple):
    """Each row is at risk in (entry, exit], and then has its event or is censored."""

    entry: Array
    exit: Array
    is_event: Array
    weight: Array

    @classmethod
    def of(cls, likelihood: Timed) -> Self:
        response, size = likelihood.response, len(likelihood.data)
        outcome, weights = likelihood.outcome, likelihood.weights
        return cls(
            np.broadcast_to(response.window(likelihood.data)[0], size),
            outcome.values[0] if outcome.lower is None else outcome.lower,
            outcome.exact,
            np.ones(size) if weights is None else weights,
        )

    def take(self, rows: Array) -> Self:
        return type(self)(*(column[rows] for column in self))

    @property
    def censoring_times(self) -> Array:
        return np.unique(self.exit[~self.is_event])

    def kaplan_meier(self) -> Steps:
        return Steps(*product_limit(self.exit, self.is_event, self.entry, self.weight))

    def interval(self, level: float) -> tuple[Array, Array]:
        """The ends of the pointwise interval at each of Kaplan and Meier's steps."""
        return product_limit_interval(self.exit, self.is_event, self.entry, self.weight, level)

    def numbers_at_risk(self, times: Array) -> Array:
        """Just before each time. The first is the start, so it counts those who enter then too."""
        found = at_risk(times, self.exit, self.entry, self.weight)
        found[0] += self.weight[self.entry == times[0]].sum()
        return found


def grouped_rows(likelihood: Timed, by: str | None) -> tuple[str, dict[str, Array]]:
    """The column that splits the curves, and the rows at each of its levels.

    With None it is the first factor of few levels, if there is one. With "" all rows are pooled.
    """
    data = likelihood.data
    strata = (name for formula in likelihood.model.formulas for name in formula.strata)
    names = [name for name in (*likelihood.covariates, *strata) if name in data]
    if by is None:
        counts = {name: len(pd.unique(data[name])) for name in names}
        labels = [name for name in names if isinstance(data[name], pd.Categorical)]
        few = [name for name in names if 1 < counts[name] <= _FEW_GROUPS]
        by = next(iter(few or [name for name in labels if 1 < counts[name] <= MOST_GROUPS]), "")
    if by == "":
        return by, {"": np.arange(len(data))}
    if by not in names:
        raise unknown("predictor", by, names)
    codes, levels = coded(data[by])
    present = np.unique(codes)
    if len(present) > MOST_GROUPS:
        raise InputError(
            f"{by!r} has {len(present):,} values, and at most {MOST_GROUPS} curves are legible. "
            'Choose another column, or by="" for one curve.'
        )
    if all(_NUMBER.fullmatch(levels[code]) for code in present):
        levels = [f"{by} = {level}" for level in levels]  # or they would read as numbers at risk
    return by, {levels[code]: np.flatnonzero(codes == code) for code in present}


def expected_steps(fit: Fit, groups: dict[str, Array]) -> dict[str, Steps]:
    """The survival that a Cox model expects in each group: at each time, its hazard is the mean
    over those then at risk (Ederer and Heise 1959). This allows for covariates that change."""
    likelihood, baseline = fit.require(HasHazards, "a survival curve"), fit.baseline()
    follow, everyone = FollowUp.of(likelihood), np.ones(len(likelihood.data), bool)
    log_ratio = likelihood.log_predictions(fit.theta, likelihood.data, everyone)[0]
    risk, strata = follow.weight * np.exp(log_ratio), likelihood.stratum_names
    times, cumulative = baseline["time"].to_numpy(), baseline["cumulative_hazard"].to_numpy()
    places = positions(baseline.get("stratum", [""] * len(baseline)))
    distinct, found = np.unique(times), {}
    for name, rows in groups.items():
        events = np.zeros(len(distinct))  # that the model expects at each time
        for stratum, within in positions(strata[rows]).items():
            if (at := places.get(stratum)) is not None:
                own = rows[within]
                total = at_risk(times[at], follow.exit[own], follow.entry[own], risk[own])
                jumps = np.diff(cumulative[at], prepend=0.0)
                events[distinct.searchsorted(times[at])] += total * jumps
        size = at_risk(distinct, follow.exit[rows], follow.entry[rows], follow.weight[rows])
        hazard = np.divide(events, size, out=np.zeros(len(size)), where=size > 0)
        found[name] = Steps(distinct, np.exp(-hazard.cumsum()))
    return found


def positions(labels: object) -> dict[str, Array]:
    """Where each label occurs."""
    series = pd.Series(labels)
    return series.groupby(series, sort=False).indices
