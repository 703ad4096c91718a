"""Estimators, criteria and tests as the sample grows. Bars are two Monte Carlo errors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from scipy import special

from suite.errors import InputError, unknown
from suite.report.figures.registry import figure
from suite.report.figures.style import GREY, label, legend, line, name_rows, plain, points
from suite.workflows.estimators import Estimators
from suite.workflows.estimators.rivals import MEANINGS
from suite.workflows.simulation import Simulation

_MOST_POINTS = 300


def _chosen(result: Simulation | Estimators, parameter: str | None) -> tuple[str, Any]:
    """A parameter, by default the first, and its rows of the table."""
    names = list(result.table.index.unique("parameter"))
    if parameter is not None and parameter not in names:
        raise unknown("parameter", parameter, names)
    return (name := parameter or names[0]), result.table.xs(name, level="parameter")


def _series(ax: Axes, index: int, name: str, rows: Any, key: str) -> None:
    nudge = 1.025 ** len(ax.containers)  # so that equal series stay apart
    sizes = rows.index.get_level_values("n").to_numpy() * nudge
    style = points(index) | line(index)
    style.update(markersize=4, linewidth=1.2, elinewidth=0.8)
    ax.errorbar(sizes, rows[key], 2 * rows[f"{key}_se"], label=plain(name, 44), **style)


def _finish(ax: Axes, result: Simulation, y: str, title: str) -> None:
    ax.set_xscale("log")
    ax.set_xticks(result.sizes, [f"{n:,}" for n in result.sizes])
    ax.set_xticks([], minor=True)
    legend(ax)
    label(ax, "n" if result.plan.grow == "rows" else "trials in each row", y, title)


def _by_estimator(result: Simulation, ax: Axes, parameter: str | None, key: str) -> tuple[str, Any]:
    name, table = _chosen(result, parameter)
    for estimator, rows in table.groupby("estimator", sort=False):
        _series(ax, list(MEANINGS).index(estimator), estimator, rows, key)
    return name, table


def _guide(ax: Axes, height: float) -> None:
    ax.axhline(height, color=GREY, linewidth=0.8, zorder=0)


@figure(Simulation)
def bias(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """Each estimator's bias, by sample size."""
    name, _ = _by_estimator(result, ax, parameter, "bias")
    _guide(ax, 0)
    _finish(ax, result, "bias", f"{name}: bias")


@figure(Simulation)
def rmse(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """The root mean squared error, above the root of the Cramér-Rao bound."""
    name, table = _by_estimator(result, ax, parameter, "rmse")
    bound = table.xs("ml", level="estimator")["bound"] ** 0.5
    ax.plot(result.sizes, bound, color=GREY, linewidth=0.8, label="Cramér-Rao", zorder=0)
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_yticks([], minor=True)
    _finish(ax, result, "root mean squared error", f"{name}: consistency")


@figure(Simulation)
def efficiency(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """The variance over the Cramér-Rao bound."""
    name, table = _by_estimator(result, ax, parameter, "ratio")
    _guide(ax, 1)
    if table["ratio"].max() > 10:
        ax.set_yscale("log")
    _finish(ax, result, "variance / Cramér-Rao bound", f"{name}: efficiency")


@figure(Simulation)
def coverage(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """How often the intervals hold the true value."""
    name, _ = _by_estimator(result, ax, parameter, "coverage")
    _guide(ax, result.plan.level)
    _finish(ax, result, f"coverage of {100 * result.plan.level:g}% intervals", f"{name}: coverage")


@figure(Simulation)
def normality(
    result: Simulation, ax: Axes, parameter: str | None = None, estimator: str = "ml"
) -> None:
    """Quantiles of the errors at each size, against those of the limiting normal."""
    name, table = _chosen(result, parameter)
    for index, n in enumerate(result.sizes):
        estimates = result.estimates(n, estimator)
        if name not in estimates:
            raise InputError(f"{estimator} does not estimate {name}. Choose another.")
        errors = estimates[name].to_numpy() - result.truth[name]
        errors = np.sort(errors[np.isfinite(errors)]) / table.loc[("ml", n), "bound"] ** 0.5
        scores = special.ndtri((np.arange(len(errors)) + 0.5) / max(len(errors), 1))
        shown = np.linspace(0, len(errors) - 1, min(len(errors), _MOST_POINTS)).round().astype(int)
        ax.plot(scores[shown], errors[shown], label=f"n = {n:,}", linewidth=1.2, **line(index))
    ax.plot([-3, 3], [-3, 3], color=GREY, linewidth=0.8, zorder=0)
    ax.set_ylim(*np.clip(ax.get_ylim(), -8, 8))
    legend(ax)
    label(ax, "normal quantile", f"{estimator} error / root of the bound", f"{name}: normality")


@figure(Simulation)
def selection(result: Simulation, ax: Axes) -> None:
    """How often each criterion picks the true model."""
    if result.selection.empty:
        raise InputError("there was no other model to pick. Simulate a study of several.")
    true = result.selection[result.selection["is_true"]]
    for index, (criterion, rows) in enumerate(true.groupby("criterion", sort=False)):
        _series(ax, index, criterion, rows, "rate")
    ax.set_ylim(-0.03, 1.03)
    _finish(ax, result, "share of replicates", f"{result.name} is picked")


@figure(Simulation)
def power(result: Simulation, ax: Axes) -> None:
    """How often each test rejects its null."""
    if result.power.empty:
        raise InputError("there was no test to run. Simulate a study with nested models.")
    tests = result.power.groupby(["null", "alternative", "reference"], sort=False)
    for index, ((null, alternative, reference), rows) in enumerate(tests):
        _series(ax, index, f"{null} in {alternative} ({reference})", rows, "rate")
    _guide(ax, 1 - result.plan.level)
    ax.set_ylim(-0.03, 1.03)
    _finish(ax, result, "share of replicates", "The null is rejected")


@figure(Estimators)
def estimates(result: Estimators, ax: Axes, parameter: str | None = None) -> None:
    """Each estimator's estimate of one parameter, with its interval."""
    name, table = _chosen(result, parameter)
    for y, (estimator, row) in enumerate(table.iterrows()):
        style = points(list(MEANINGS).index(estimator))
        ax.plot([row["lower"], row["upper"]], [y, y], color=style["color"])
        ax.plot(row["estimate"], y, **style)
    name_rows(ax, list(table.index))
    label(ax, f"estimate and {100 * result.level:g}% interval", "", name)
