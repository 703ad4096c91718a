"""A quantity along one covariate, with the others as in marginal means."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from suite.comparison.compare import Comparison
from suite.errors import InputError
from suite.inference.averaging import Ensemble
from suite.inference.covariates import Covariate
from suite.inference.fit import Fit
from suite.inference.means import OUTPUT, Means, marginal_means, spelled_level, subjects
from suite.inference.quantities import BackTransformed, Mean, Predictand, Quantile, Query
from suite.inference.survival import Hazard, SurvivalPast
from suite.likelihood import Groups, Predicts
from suite.numerics import Array
from suite.report.figures import figure, style
from suite.report.figures.conditional import binned_means, scatter
from suite.report.figures.forest import tick_ratios

MOST_SERIES = 7
MOST_LEVELS = 40
_POINTS = 60  # along a curve
_MOST_DATA = 400
_FEW_COUNTS = 100
_MOST_TICKS = 100  # of a rug
_SHOWN_AT = 0.1, 0.5, 0.9  # the quantiles of a number that has a curve for each
_BESIDE = 0.08  # of a level's width, from an estimate to its data
_APART = 0.6  # the share of a level's width over which its series are spread
_CENSORED: dict[str, Any] = {"markerfacecolor": "none", "markeredgewidth": 0.7, "alpha": 0.8}


@dataclass(eq=False)
class Curves:
    """The `means` along `x`, for each value of any `by`."""

    means: Means
    predictand: Predictand
    x: Covariate
    by: Covariate | None

    @classmethod
    def of(
        cls, ensemble: Ensemble, x: str, by: str | None, at: dict[str, object], query: Query
    ) -> Curves:
        model = ensemble.fits[0].model
        has_times = model.is_censored and isinstance(ensemble.fits[0].likelihood, Predicts)
        if has_times and not (query.asked or model.support.discrete):
            query = Query(quantile=0.5, groups=query.groups)  # a mean lies out in the unseen tail
        names = [x] if by is None else [x, by]
        predictands, covariates = subjects(ensemble, query, names)
        along, split, grid = covariates[x], None if by is None else covariates[by], {}
        if along.levels is None:
            grid[x] = np.linspace(*along.ends, _POINTS)
            if along.has_steps:  # a term may be undefined between the values that were seen
                grid[x] = np.quantile(along.values, np.linspace(0, 1, _POINTS), method="nearest")
        elif len(along.levels) > MOST_LEVELS and x not in at:
            raise InputError(f"{x!r} has over {MOST_LEVELS} levels to draw. Choose some with at.")
        if split and split.levels is None:
            grid[split.name] = np.quantile(split.values, _SHOWN_AT, method="nearest")
        # Equal weights would give a rare level half the say, and take the curve off the data.
        means = marginal_means(ensemble, x, False, grid | at, by, query, proportional=True)
        found = cls(means, predictands[0], along, split)
        if len(found.series) > MOST_SERIES:
            raise InputError(
                f"that makes {len(found.series)} curves, and {MOST_SERIES} can be told apart. "
                "Leave by out, or choose some of its levels with at."
            )
        return found

    @property
    def series(self) -> list[tuple[dict[str, object], pd.DataFrame]]:
        """Each curve's outcome and value of `by`, where it has them, and its rows."""
        table = self.means.table
        if not (names := table.index.names[:-1]):
            return [({}, table)]
        parts = table.groupby(level=list(range(len(names))), sort=False)
        return [
            (dict(zip(names, key if isinstance(key, tuple) else [key])), part)
            for key, part in parts
        ]

    @property
    def shows_response(self) -> bool:
        """Whether the rows' responses are on the curves' scale. An offset gives each its own."""
        model = self.predictand.fit.model
        is_response = isinstance(self.predictand, Mean | BackTransformed | Quantile)
        has_offset = any(formula.offsets for formula in model.formulas)
        return is_response and not (has_offset or model.support.visits)

    @property
    def has_censored_rows(self) -> bool:
        likelihood = self.predictand.likelihood
        if self.groups_rows or not isinstance(likelihood, Predicts):
            return False
        return not np.all(likelihood.outcome.exact)

    @property
    def groups_rows(self) -> bool:
        """Whether the data are shown as the means of neighbouring rows. Labels must be, and many
        counts would hide each other and dwarf the curve."""
        model, rows = self.predictand.fit.model, self.predictand.likelihood.n
        is_label = model.support.levels or (model.support.trials and model.trials in (None, 1))
        return is_label or (model.support.discrete and rows > _FEW_COUNTS and not model.is_censored)


@figure(Comparison)
@figure(Fit)
def effect(
    result: Comparison | Fit,
    ax: Axes,
    x: str,
    by: str | None = None,
    parameter: str | None = None,
    *,
    at: dict[str, object] | None = None,
    quantile: float | None = None,
    survival: float | None = None,
    groups: Groups = "zero",
) -> None:
    """The fitted mean along a covariate `x` with its band, for each level of `by`, over the data.

    The other arguments are those of `means`. A censored response shows its median.
    """
    query = Query(parameter, quantile, survival, groups)
    draw(Curves.of(result.ensemble, x, by, at or {}, query), ax)


def draw(curves: Curves, ax: Axes) -> None:
    series, is_factor = curves.series, curves.x.levels is not None
    places = series[0][1].index.get_level_values(-1)
    for j, (key, table) in enumerate(series):
        name = ", ".join(map(spelled_level, key.values()))
        estimate, lower, upper = (table[x].to_numpy() for x in ("estimate", "lower", "upper"))
        shift = (j - (len(series) - 1) / 2) * min(_APART / len(series), 0.2)
        if is_factor:
            at = np.arange(len(places)) + shift
            ax.vlines(at, lower, upper, color=style.colour(j), linewidth=1.6, zorder=3)
            ax.plot(at, estimate, **style.points(j), label=style.plain(name, 20), zorder=3)
        else:
            ax.fill_between(places, lower, upper, color=style.colour(j), alpha=0.18, lw=0)
            ax.plot(places, estimate, **style.line(j, name, 20), zorder=3)
        if curves.shows_response:
            _draw_data(curves, ax, j, key, pd.Index(places), shift)
    if curves.shows_response and curves.has_censored_rows:  # last in the legend, after the levels
        look: dict[str, Any] = style.points(0) | _CENSORED | {"color": style.GREY}
        ax.plot([], [], **look, markersize=2.8, label="censored")
    if is_factor:
        style.name_columns(ax, [spelled_level(level) for level in places])
        ax.set_xlim(-0.6, len(places) - 0.4)
    elif not curves.shows_response:
        seen = np.quantile(curves.x.values, np.linspace(0, 1, _MOST_TICKS), method="nearest")
        edge = ax.get_xaxis_transform()
        ax.vlines(np.unique(seen), 0, 0.03, color=style.GREY, linewidth=0.6, transform=edge)
    _scale_axis(curves, ax)
    response = curves.predictand.fit.model.responses
    titles = {OUTPUT: response[0] if len(response) == 1 else ""}
    style.legend(ax, ", ".join(filter(None, (titles.get(name, name) for name in series[0][0]))))
    style.label(ax, curves.x.name, curves.means.quantity, curves.means.ensemble.title)


def _scale_axis(curves: Curves, ax: Axes) -> None:
    predictand, estimates = curves.predictand, curves.means.table["estimate"]
    if isinstance(predictand, Hazard) and not isinstance(predictand, SurvivalPast):
        if estimates.between(0, np.inf, inclusive="neither").any():
            ax.set_yscale("log")
            tick_ratios(ax.yaxis)
        ax.axhline(1, **style.GUIDE)
    elif (predictand.scale.lower, predictand.scale.upper) == (0, 1):
        top = ax.get_ylim()[1]
        top = 1.0 if top > 0.5 else top
        ax.set_ylim(-0.04 * top, 1.04 * top)
    elif predictand.scale.lower == 0 and not curves.shows_response:
        ax.set_ylim(bottom=0)


def _draw_data(
    curves: Curves, ax: Axes, j: int, key: dict[str, object], places: pd.Index, shift: float
) -> None:
    """The rows of one series: each as a point, or in groups."""
    likelihood, by = curves.predictand.likelihood, curves.by
    assert isinstance(likelihood, Predicts)
    response, outcome = likelihood.response, likelihood.outcome
    trials = np.broadcast_to(
        response.given(likelihood.data, outcome).get("trials", 1.0), len(likelihood.data)
    )
    column = response.labels.index(str(key[OUTPUT])) if OUTPUT in key else 0
    y = outcome.values[column] / np.maximum(trials, 1)
    weights = trials * (1.0 if likelihood.weights is None else likelihood.weights)
    chosen = np.isfinite(y) & (weights > 0)
    look: dict[str, Any] = style.points(j)
    if by and by.levels is not None:
        chosen &= by.places_among([key[by.name]]) == 0
    elif by:  # a row lies between the curves, and so belongs to none
        if j:
            return
        look["color"] = style.GREY
    is_factor = curves.x.levels is not None
    if is_factor:
        x = curves.x.places_among(list(places))
        chosen &= x >= 0
        x = x + shift + _BESIDE
    else:
        x = np.asarray(curves.x.values)
    if not chosen.any():
        return
    if curves.groups_rows:
        hollow = {"markerfacecolor": "none", "markeredgewidth": 0.8}
        binned_means(ax, x[chosen], y[chosen], False, weights[chosen], is_factor, **look | hollow)
        return
    if is_factor:
        x = x + np.random.default_rng(0).uniform(0, _BESIDE, len(x))
    _scatter_rows(ax, x, y, chosen, outcome.exact, look, _MOST_DATA // len(curves.series))


def _scatter_rows(
    ax: Axes, x: Array, y: Array, chosen: Array, exact: Array, look: dict[str, Any], most: int
) -> None:
    """Censored rows are hollow."""
    look = look | {"markersize": 2.8, "alpha": 0.45}
    scatter(ax, x[chosen & exact], y[chosen & exact], look, most)
    if (cut := chosen & ~exact).any():
        scatter(ax, x[cut], y[cut], look | _CENSORED, most)
