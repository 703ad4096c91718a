"""The table of outcomes against parameter values, of which the likelihood is one column."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from suite.errors import InputError, blame
from suite.fitting import Solution
from suite.fitting.targets import Estimands
from suite.inference.entries import Entry, attributes
from suite.inference.profile import Profiler
from suite.inference.views import Axis, axes_of, checked, linked
from suite.likelihood import RowWise
from suite.numerics import TOLERANCE, Array
from suite.results import Result

MOST_OUTCOMES = 500
_PRECISE = 1e-8  # the least probability whose logarithm is accurate enough to compare
_INSTEAD = "Use profile to see its likelihood."


@dataclass(eq=False, repr=False)
class OutcomeTable(Result):
    """Each row of `table` is the distribution of the outcome at one value of the parameter.

    The outcome of several rows is their total, as `is_total` says.
    """

    model: str
    name: str
    table: pd.DataFrame
    observed: str
    is_total: bool

    @property
    def likelihood(self) -> pd.Series:
        return self.table[self.observed]

    def to_dict(self) -> Entry:
        return attributes(self, "model", "name", "observed", "is_total") | {
            "values": self.table.index.tolist(),
            "outcomes": self.table.columns.tolist(),
            "probabilities": self.table.to_numpy().tolist(),
        }


def outcome_table(fit: Solution, values: ArrayLike | None, level: float) -> OutcomeTable:
    fit.require_maximum("a table of outcomes")
    likelihood, estimands = fit.require(RowWise, "a table of outcomes"), Estimands(fit.likelihood)
    with blame(f"model {fit.name!r}"):
        observed, largest = _totals(likelihood)
        j = int(np.flatnonzero(estimands.jacobian[:, 0])[-1])
        name, link = estimands.names[j], estimands.links[j]
        if values is None and (link.lower, link.upper) == (0, 1):
            values = np.arange(11) / 10
        elif values is None:
            values = _round_values(*axes_of(Profiler(fit, estimands), np.array([j]), level))
        values = checked(values, name, link)
        thetas = (linked(link, values)[:, None] - estimands.origin[j]) / estimands.jacobian[j]
        width = int(min(largest, MOST_OUTCOMES)) + 1
        rows = np.array([_distribution(likelihood, theta, width) for theta in thetas])
        _require_sufficient(likelihood, thetas, rows[:, observed])
    labels = [str(total) for total in range(width)]
    if largest >= width:  # the last column gathers the tail
        cut = max(observed + 1, int((rows.cumsum(1) < 0.99).sum(1).max()))
        rows = np.c_[rows[:, :cut], (1 - rows[:, :cut].sum(1)).clip(0)]
        labels = [*labels[:cut], f"{cut}+"]
    at_edge = np.isin(values, (link.lower, link.upper))
    rows[at_edge] = rows[at_edge].round(8)
    table = pd.DataFrame(rows, pd.Index(values, name=name), pd.Index(labels, name="outcome"))
    return OutcomeTable(fit.name, name, table, str(observed), fit.n > 1)


def _totals(likelihood: RowWise) -> tuple[int, float]:
    """The observed total and the largest possible one, if the model has such a table."""
    response, support = likelihood.response, likelihood.response.support
    is_count = support.single or (support.levels and len(response.labels) == 2)
    if likelihood.size != 1 or not (support.discrete and is_count) or response.transform:
        raise InputError(
            "a table of outcomes needs one free parameter, and a response that is a count or "
            f"one of two labels. {_INSTEAD}"
        )
    weights = likelihood.frequencies
    if not likelihood.outcome.exact.all() or (weights % 1).any():
        raise InputError(f"censored rows and fractional weights have no total. {_INSTEAD}")
    observed = int(weights @ likelihood.outcome.values[-1])
    trials = response.given(likelihood.data, likelihood.outcome).get("trials", np.inf)
    if max(observed, len(weights)) > MOST_OUTCOMES:
        raise InputError(f"its total or its rows exceed the limit of {MOST_OUTCOMES}. {_INSTEAD}")
    return observed, float((weights * trials).sum())


def _round_values(axis: Axis) -> Array:
    """About ten values across the axis, on a step of 1, 2 or 5 times a power of ten."""
    low, high = axis.span
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 12))
    step = steps[steps >= (high - low) / 12][0]
    multiples = np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0
    return np.array([float(f"{value:.12g}") for value in multiples * step])


@np.errstate(all="ignore")
def _distribution(likelihood: RowWise, theta: Array, width: int) -> Array:
    """The probabilities of the totals below `width`."""
    distribution, counts = likelihood.distribution(theta), np.arange(width)[:, None]
    if likelihood.response.support.single:
        by_row = distribution.pdf(counts)
    else:
        trials = sum(likelihood.outcome.values)
        share = distribution.mean()[1] / trials
        by_row = special.binom(trials, counts) * share**counts
        by_row = by_row * (1 - share) ** (trials - counts).clip(0)
    total = np.r_[1.0, np.zeros(width - 1)]
    for row, copies in zip(by_row.T, likelihood.frequencies.astype(int)):
        for bit in f"{copies:b}"[::-1]:  # by squaring
            total = np.convolve(total, row)[:width] if bit == "1" else total
            row = np.convolve(row, row)[:width] if copies > 1 else row
    return total


def _require_sufficient(likelihood: RowWise, thetas: Array, column: Array) -> None:
    loglik = likelihood.evaluate(thetas, 0).value
    if not np.isfinite(column).all():
        raise InputError("some of the values are impossible under it. Give others.")
    clear = (column > _PRECISE) & np.isfinite(loglik)
    if clear.any() and np.ptp(np.log(column[clear]) - loglik[clear]) > TOLERANCE:
        raise InputError(
            f"its likelihood depends on more than the total, so no column would show it. {_INSTEAD}"
        )
