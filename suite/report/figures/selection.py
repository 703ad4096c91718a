"""Searches among sub-models, and the families that suit a column."""

import math

import numpy as np
from matplotlib.axes import Axes

from suite.errors import InputError
from suite.inference.fit import Fit
from suite.report.checks import cases_of
from suite.report.figures import figure, marginal, style, survival
from suite.report.figures.comparison import draw_bars, draw_deltas, draw_weights
from suite.report.tables.comparison import criterion_name, ranked_fits
from suite.workflows.distributions import Distributions
from suite.workflows.subsets import Stepwise, Subsets
from suite.workflows.subsets.ranked import Ranked

MOST_SUBMODELS = 12
_MOST_FAMILIES = 4


def _best(result: Ranked) -> dict[str, dict[str, float]]:
    return result.table.head(MOST_SUBMODELS).to_dict("index")


@figure(Ranked)
def deltas(result: Ranked, ax: Axes) -> None:
    """The leading sub-models' distances from the best."""
    draw_deltas(_best(result), result.criterion, ax)


@figure(Ranked)
def weights(result: Ranked, ax: Axes) -> None:
    """The leading sub-models' weights."""
    draw_weights(_best(result), result.criterion, ax)


@figure(Subsets)
def importance(result: Subsets, ax: Axes) -> None:
    """For each term, the summed weight of the models that have it."""
    draw_bars(result.importance.to_dict("index"), ax, "importance")
    style.label(ax, "summed weight of the models with it", "term")


@figure(Stepwise)
def path(result: Stepwise, ax: Axes) -> None:
    """The criterion after each step of the search."""
    steps, _, scores = result.path.to_numpy().T
    ax.plot(scores.astype(float), np.arange(len(steps)), "o-", color=style.BLUE, markersize=4)
    style.name_rows(ax, list(steps))
    ax.locator_params(axis="x", nbins=4)
    style.label(ax, criterion_name(result.criterion), "step")


@figure(Distributions)
def fitted(result: Distributions, ax: Axes, most: int = _MOST_FAMILIES) -> None:
    """The leading families over the histogram, or over the survival curve of censored values."""
    fits = [fit for fit in ranked_fits(result) if math.isfinite(fit.loglik)]
    if not fits:
        raise InputError("no family could be fitted, so there is nothing to draw.")
    cases = cases_of(fits[0])
    if cases.support.levels:
        marginal.frequencies(fits[0], ax)
        return
    censored = cases.is_censored or isinstance(cases.model.truncate.lower, str)
    draw = _survival if censored else _shares if cases.support.discrete else _densities
    height = draw(fits[:most], ax)
    style.legend(ax)
    style.label(ax, result.column, height)


def _survival(fits: list[Fit], ax: Axes) -> str:
    cases = cases_of(fits[0])
    grid, rows = survival.time_grid(cases), np.arange(len(cases.whole.data))
    name = survival.estimator_name(cases)
    survival.draw_observed(cases, ax, grid[0], color=style.INK, label=name)
    for j, fit in enumerate(fits):
        survival.draw_fitted(cases_of(fit), ax, grid, **style.line(j, fit.name))
    return survival.finish_axes(cases, ax, grid, {"": rows})


def _shares(fits: list[Fit], ax: Axes) -> str:
    cases = cases_of(fits[0])
    edges = marginal.count_edges(cases.y)
    at, observed = marginal.count_axis(ax, edges), marginal.binned(cases.y, edges) / cases.count
    ax.bar(at, observed, 0.85 * np.diff(edges), color=style.PALE, label="observed")
    for j, fit in enumerate(fits):
        expected = marginal.expected_counts(cases_of(fit).distribution, edges) / cases.count
        ax.plot(at, expected, **style.points(j) | style.line(j, fit.name), ms=3, lw=1)
    return "share"


def _densities(fits: list[Fit], ax: Axes) -> str:
    grid = marginal.histogram(cases_of(fits[0]), ax)
    for j, fit in enumerate(fits):
        cases = cases_of(fit)
        # Among rounded values a family of counts competes too, with all of its mass at whole numbers.
        x = np.unique(np.rint(grid)) if cases.support.discrete else grid
        ax.plot(x, cases.distribution.pdf(x[:, None]).mean(1), **style.line(j, fit.name))
    return "density"
