"""Estimators, criteria and tests as the sample grows. Bars are two Monte Carlo errors."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator
from scipy import special

from suite.errors import InputError, unknown
from suite.report.figures import figure
from suite.report.figures.style import GUIDE, label, legend, line, name_rows, points
from suite.workflows.estimators import Estimators
from suite.workflows.estimators.rivals import MEANINGS
from suite.workflows.simulation import Simulation

_MOST_POINTS = 300


def _chosen(result: Simulation | Estimators, parameter: str | None) -> tuple[str, pd.DataFrame]:
    """A parameter, by default the first, and its rows of the table."""
    names = list(result.table.index.unique("parameter"))
    if parameter is not None and parameter not in names:
        raise unknown("parameter", parameter, names)
    return (name := parameter or names[0]), result.table.xs(name, level="parameter")


def _style(estimator: str, shown: Collection[str]) -> int:
    """A built-in estimator always looks the same. The user's take the looks that are left."""
    built_in = list(MEANINGS)
    if estimator in built_in:
        return built_in.index(estimator)
    own = [name for name in shown if name not in built_in]
    free = [
        at
        for at in range(len(built_in) + len(own))
        if at >= len(built_in) or built_in[at] not in shown
    ]
    return free[own.index(estimator)]


def _series(ax: Axes, index: int, name: str, rows: pd.DataFrame, key: str) -> None:
    nudge = 1.025 ** len(ax.containers)  # so that equal series stay apart
    sizes = rows.index.get_level_values("n").to_numpy() * nudge
    look = points(index) | line(index, name, 44)
    ax.errorbar(sizes, rows[key], 2 * rows[f"{key}_se"], ms=4, lw=1.2, elinewidth=0.8, **look)


def _finish(ax: Axes, result: Simulation, y: str, title: str) -> None:
    ax.set_xscale("log")
    ax.set_xticks(result.sizes, [f"{n:,}" for n in result.sizes])
    ax.set_xticks([], minor=True)
    legend(ax)
    label(
        ax,
        {"rows": "n", "trials": "trials in each row"}.get(result.plan.grow, result.plan.grow),
        y,
        title,
    )


def _by_estimator(
    result: Simulation, ax: Axes, parameter: str | None, key: str
) -> tuple[str, pd.DataFrame]:
    name, table = _chosen(result, parameter)
    for estimator, rows in table.groupby("estimator", sort=False):
        if estimator in MEANINGS or rows[key].notna().any():
            _series(ax, _style(estimator, result.plan.estimators), estimator, rows, key)
    return name, table


@figure(Simulation)
def bias(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """Each estimator's bias, by sample size."""
    name, _ = _by_estimator(result, ax, parameter, "bias")
    ax.axhline(0, **GUIDE)
    _finish(ax, result, "bias", f"{name}: bias")


@figure(Simulation)
def rmse(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """The root mean squared error, above the root of the Cramér-Rao bound."""
    name, table = _by_estimator(result, ax, parameter, "rmse")
    bound = table.xs("ml", level="estimator")["bound"] ** 0.5
    ax.plot(result.sizes, bound, **GUIDE, label="Cramér-Rao")
    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_yticks([], minor=True)
    _finish(ax, result, "root mean squared error", f"{name}: consistency")


@figure(Simulation)
def efficiency(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """The variance over the Cramér-Rao bound."""
    name, table = _by_estimator(result, ax, parameter, "ratio")
    ax.axhline(1, **GUIDE)
    if table["ratio"].max() > 10:
        ax.set_yscale("log")
    _finish(ax, result, "variance / Cramér-Rao bound", f"{name}: efficiency")


@figure(Simulation)
def coverage(result: Simulation, ax: Axes, parameter: str | None = None) -> None:
    """How often the intervals hold the true value."""
    name, _ = _by_estimator(result, ax, parameter, "coverage")
    ax.axhline(result.plan.level, **GUIDE)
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
    ax.plot([-3, 3], [-3, 3], **GUIDE)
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
    ax.axhline(1 - result.plan.level, **GUIDE)
    ax.set_ylim(-0.03, 1.03)
    _finish(ax, result, "share of replicates", "The null is rejected")


@figure(Estimators)
def estimates(result: Estimators, ax: Axes, parameter: str | None = None) -> None:
    """Each estimator's estimate of one parameter, with its interval."""
    name, table = _chosen(result, parameter)
    for y, (estimator, row) in enumerate(table.iterrows()):
        style = points(_style(estimator, result.found))
        ax.plot([row["lower"], row["upper"]], [y, y], color=style["color"])
        ax.plot(row["estimate"], y, **style)
    name_rows(ax, list(table.index))
    label(ax, f"estimate and {100 * result.level:g}% interval", "", name)
