"""The response against a covariate, or against its fitted mean."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suite.data import Dataset
from suite.errors import InputError
from suite.inference import predict
from suite.inference.fit import Fit
from suite.numerics import Array
from suite.report.checks import Cases, cases_of
from suite.report.checks.cases import MOST_GROUPS
from suite.report.figures import figure, style
from suite.report.figures.marginal import components, require

_MOST_POINTS = 400
_GRID = 80


def scatter(ax: Axes, x: Array, y: Array, look: dict[str, Any], most: int = _MOST_POINTS) -> None:
    """Draw the points, or a random sample of `most` of them."""
    kept = np.sort(np.random.default_rng(0).permutation(len(x))[:most])
    crowded = len(x) > most / 4
    size, alpha = (2.5, 0.45) if crowded else (4, 0.9)
    look = {"markersize": size, "markeredgewidth": 0, "alpha": alpha} | look
    ax.plot(x[kept], y[kept], **look)


def _bins(x: Array) -> list[Array]:
    """Up to ten groups of about equal size, with ties kept together."""
    count = int(np.clip(len(x) // 10, 3, 10))
    codes = np.unique(x.round(12), return_inverse=True)[1]
    if codes.max() >= count:
        codes = np.searchsorted(np.quantile(codes, np.arange(1, count) / count), codes)
    return [np.flatnonzero(codes == code) for code in np.unique(codes)]


def binned_means(
    ax: Axes,
    x: Array,
    y: Array,
    bars: bool = True,
    weights: Array | None = None,
    each_value: bool = False,
    **look: Any,
) -> None:
    """The means of groups of neighbouring rows, or of the rows at `each_value` of x."""
    bins = [np.flatnonzero(x == value) for value in np.unique(x)] if each_value else _bins(x)
    shares = np.ones(len(x)) if weights is None else weights
    at, means = (
        np.array([np.average(values[rows], weights=shares[rows]) for rows in bins])
        for values in (x, y)
    )
    ax.plot(at, means, markersize=4, **look)
    if bars:
        reach = np.array([2 * y[rows].std() / np.sqrt(max(len(rows) - 1, 1)) for rows in bins])
        ends = ((means + sign * reach).clip(y.min(), y.max()) for sign in (-1, 1))
        ax.vlines(at, *ends, color=look["color"], linewidth=0.9)


def _series(cases: Cases) -> tuple[list[str], Array]:
    """The names and observed values of the response's columns, with counts as shares."""
    with np.errstate(invalid="ignore"):
        observed = np.array(cases.outcome.values) / cases.trials
    return cases.response.labels if len(observed) > 1 else [""], observed


def _response_name(cases: Cases) -> str:
    response = cases.response
    if cases.support.visits:
        return "detections per visit"
    if cases.support.levels:
        return "share"
    if cases.support.trials:
        return f"share of {response.labels[1] if response.is_labelled else response.name}"
    return response.name if cases.support.single else "value"


def _along(cases: Cases, axis: str, rows: Array) -> Dataset:
    """A group's first row, repeated over its range of the covariate."""
    x = cases.data.numeric(axis)[rows]
    repeated = cases.data.take(np.full(_GRID, rows[0]))
    grid = repeated.with_columns({axis: np.linspace(x.min(), x.max(), _GRID)})
    try:
        cases.likelihood.distribution(cases.theta, grid)
    except InputError:  # a term is undefined somewhere between the values that were seen
        seen = np.quantile(x, np.linspace(0, 1, _GRID), method="nearest")
        return repeated.with_columns({axis: seen})
    return grid


@np.errstate(all="ignore")
def _draw_curves(fit: Fit, ax: Axes, grid: Dataset, first: int, names: list[str]) -> None:
    cases, likelihood = cases_of(fit), predict.predicting(fit, "zero")
    x, distribution = grid.numeric(cases.axis or ""), likelihood.distribution(fit.theta, grid)
    top = cases.response.given(grid, None).get("trials", 1.0)
    means = np.atleast_2d(distribution.mean())
    if not np.isfinite(means).all() and cases.support.single:
        name = f"{names[0]} (median)".strip()
        ax.plot(x, distribution.quantile(0.5), **style.line(first, name, 24))
        return
    errors = predict.mean_errors(fit, likelihood, fit.theta_covariance, grid)
    ends = predict.mean_interval(likelihood, grid, means, errors, fit.scaling.critical(fit.level))
    for j, (name, mean, lower, upper) in enumerate(zip(names[:MOST_GROUPS], means, *ends), first):
        ax.fill_between(x, lower / top, upper / top, color=style.colour(j), alpha=0.18, lw=0)
        ax.plot(x, mean / top, **style.line(j, name, 20))
    for j, (_, part) in enumerate(components(cases, distribution) if len(means) == 1 else (), 1):
        name = "component" if j == 1 and not first else ""
        ax.plot(x, part.mean() / top, color=style.colour(first), ls=":", lw=1.2, label=name)


@figure(Fit)
def curve(fit: Fit, ax: Axes) -> None:
    """The fitted mean and its confidence band along the one numeric covariate, over the data."""
    cases = cases_of(fit)
    require(fit, cases.axis is not None, "curve", "one numeric covariate and few groups")
    axis = cases.axis or ""
    x, (names, observed) = cases.data.numeric(axis), _series(cases)
    groups, exact = cases.groups(cases.factors), cases.outcome.exact
    for first, (level, rows) in enumerate(groups.items()):
        _draw_curves(fit, ax, _along(cases, axis, rows), first, [level] if level else names)
        for j, y in enumerate(observed[:MOST_GROUPS], first):
            look = style.points(j)
            if not level and len(names) == 1:
                look["color"] = style.INK
            if cases.is_binary or (cases.support.levels and cases.response.is_labelled):
                binned_means(ax, x[rows], y[rows], bars=len(groups) * len(names) == 1, **look)
                continue
            seen, cut, most = rows[exact[rows]], rows[~exact[rows]], _MOST_POINTS // len(groups)
            scatter(ax, x[seen], y[seen], look, most)
            if len(cut):
                hollow = {"markerfacecolor": "none", "markeredgewidth": 0.7}
                label = {"label": "" if j else "censored"}
                scatter(ax, x[cut], y[cut], look | hollow | label, most)
    style.legend(ax, ", ".join(cases.factors))
    style.label(ax, axis, _response_name(cases), fit.name)


@figure(Fit)
def calibration(fit: Fit, ax: Axes) -> None:
    """Observed against fitted means, in groups of similar rows, with two standard errors."""
    cases = cases_of(fit)
    require(fit, not cases.is_censored, "calibration", "a response with no censoring")
    with np.errstate(all="ignore"):
        (names, observed), fitted = _series(cases), cases.means / cases.trials
    if cases.support.visits or len(names) > MOST_GROUPS:
        names, observed, fitted = [""], observed.reshape(1, -1), fitted.reshape(1, -1)
    for j, (name, x, y) in enumerate(zip(names, fitted, observed)):
        x, y = (values[np.isfinite(x + y)] for values in (x, y))
        if len(x) and len(names) == 1 and not cases.support.discrete:
            scatter(ax, x, y, style.points(0) | {"color": style.GREY})
        if len(x) and (len(x) >= 30 or cases.support.discrete or len(names) > 1):
            binned_means(ax, x, y, **style.points(j), label=style.plain(name, 20))
    middle = float(np.mean(ax.get_xlim()))
    ax.axline((middle, middle), slope=1, **style.RULE, zorder=1)
    style.legend(ax)
    name = _response_name(cases)
    style.label(ax, f"fitted {name}", f"observed {name}", fit.name)
