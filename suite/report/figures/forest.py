"""Estimates with their intervals."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from suite.comparison.compare import Comparison
from suite.errors import InputError, unknown
from suite.inference.fit import Fit
from suite.report.figures import figure, style
from suite.report.tables.comparison import ranked_fits

MOST_MODELS = 5
_MOST_TERMS = 40


def estimated_fits(result: Comparison) -> list[Fit]:
    """The fits that have estimates, best first."""
    return [fit for fit in ranked_fits(result) if fit.is_sound and fit.k]


def legend_columns(fits: list[Fit]) -> int:
    return 1 if max(len(fit.name) for fit in fits) > 14 else 2


def of_interest(fits: list[Fit]) -> list[str]:
    """The slopes; in models with none, every estimate."""
    estimands = [e for fit in fits for e in fit.likelihood.estimands if e.is_estimable]
    terms = (e for e in estimands if not (e.is_component or e.is_bounded))
    slopes = [e for e in terms if e.term not in (None, "Intercept")]
    paths = [e for e in estimands if " =~ " in e.name or " ~ " in e.name]
    return list(dict.fromkeys(e.name for e in slopes or paths or estimands))


def by_scale(fits: list[Fit], most: int) -> list[list[str]]:
    """The estimates of interest, in groups of like size that can share an axis."""
    sizes = {}
    for name in of_interest(fits)[: 4 * most]:
        ends = np.abs([_row(fit, name) for fit in fits])
        if np.isfinite(ends[:, 0]).any():
            sizes[name] = ends[np.isfinite(ends)].max()
    groups, left = [], list(sizes)
    while left:
        alike = [name for name in left if 6 * sizes[name] >= max(map(sizes.__getitem__, left))]
        step = math.ceil(len(alike) / math.ceil(len(alike) / most))
        groups += [alike[at : at + step] for at in range(0, len(alike), step)]
        left = [name for name in left if name not in alike]
    return sorted(groups, key=lambda group: list(sizes).index(group[0]))


def _row(fit: Fit, name: str) -> Sequence[float]:
    table = fit.coefficients
    at = np.flatnonzero(table.index == name)
    return [table[key].iat[at[0]] if len(at) else np.nan for key in ("estimate", "lower", "upper")]


@figure(Comparison)
@figure(Fit)
def estimates(result: Comparison | Fit, ax: Axes, names: Sequence[str] | None = None) -> None:
    """A forest plot of the estimates `names`, by default the slopes; of the leading models."""
    fits = [result] if isinstance(result, Fit) else estimated_fits(result)[:MOST_MODELS]
    known = [name for fit in fits for name in fit.coefficients.index]
    if not known:
        raise InputError("there are no estimates to draw: the fits failed, or fix every parameter.")
    names = [names] if isinstance(names, str) else names or of_interest(fits)[:_MOST_TERMS]
    for name in names:
        if name not in known:
            raise unknown("estimate", name, known)
    for j, fit in enumerate(fits):
        estimate, lower, upper = np.transpose([_row(fit, name) for name in names])
        y = np.arange(len(names)) + (j - (len(fits) - 1) / 2) * min(0.75 / len(fits), 0.2)
        if np.isfinite(estimate).any():
            ax.hlines(y, lower, upper, color=style.colour(j), linewidth=1.2)
            ax.plot(estimate, y, **style.points(j), markersize=3.5, label=style.plain(fit.name, 30))
    if any(e.term and e.name in names for fit in fits for e in fit.likelihood.estimands):
        ax.axvline(0, **style.GUIDE)
    for row in range(1, len(names), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.PALE, alpha=0.25, linewidth=0, zorder=0)
    style.name_rows(ax, names, 44)
    ax.locator_params(axis="x", nbins=4)
    if len(fits) > 1:
        columns = legend_columns(fits)
        style.legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0)
    style.label(ax, f"estimate, {100 * fits[0].level:g}% interval", "parameter")
