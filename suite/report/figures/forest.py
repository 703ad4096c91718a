"""Estimates with their intervals."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, StrMethodFormatter

from suite.comparison.compare import Comparison
from suite.errors import InputError, unknown
from suite.inference.fit import Fit
from suite.numerics import Array
from suite.report.figures import figure, style
from suite.report.labels import Label, labels_of
from suite.report.tables.comparison import ranked_fits
from suite.spec.syntax import unique

MOST_MODELS = 5
_MOST_TERMS = 40
_ALIKE = 6  # the factor by which estimates on one axis may differ in size
_FARTHEST = 200  # of the logarithm of a ratio, so that an axis with its margins stays finite


def estimated_fits(result: Comparison) -> list[Fit]:
    """The fits that have estimates, best first."""
    return [fit for fit in ranked_fits(result) if fit.is_sound and fit.k]


def legend_columns(fits: list[Fit]) -> int:
    return 1 if max(len(fit.name) for fit in fits) > 14 else 2


def of_interest(fits: list[Fit]) -> list[Label]:
    """The slopes; in models with none, every estimate."""
    every = [
        (estimand, label)
        for fit in fits
        for estimand, label in zip(fit.likelihood.estimands, labels_of(fit).values())
        if estimand.is_estimable
    ]
    slopes = [label for _, label in every if label.words]
    paths = [label for e, label in every if " =~ " in e.name or " ~ " in e.name]
    return unique(slopes or paths or (label for _, label in every))


def by_scale(fits: list[Fit], most: int) -> list[list[Label]]:
    """The estimates of interest, in groups of one kind and like size that can share an axis."""
    labels, sizes = of_interest(fits)[: 4 * most], {}
    for label, ends in zip(labels, np.abs([_rows(fit, labels) for fit in fits]).swapaxes(0, 1)):
        if np.isfinite(ends[:, 0]).any():
            sizes[label] = ends[np.isfinite(ends)].max()
    groups, left = [], list(sizes)
    while left:
        kin = [label for label in left if _axis(label) == _axis(left[0])]
        alike = [label for label in kin if _ALIKE * sizes[label] >= max(sizes[x] for x in kin)]
        step = math.ceil(len(alike) / math.ceil(len(alike) / most))
        groups += [alike[at : at + step] for at in range(0, len(alike), step)]
        left = [label for label in left if label not in alike]
    return sorted(groups, key=lambda group: list(sizes).index(group[0]))


def _axis(label: Label) -> str:
    return label.heading if label.is_ratio else ""


def _rows(fit: Fit, labels: list[Label]) -> Array:
    """Each one's estimate, lower and upper, on the link's scale; NaN where the fit lacks it."""
    ends = fit.coefficients[["estimate", "lower", "upper"]].to_numpy()
    own = dict(zip(labels_of(fit).values(), ends))
    return np.reshape([own.get(label, np.full(3, np.nan)) for label in labels], (-1, 3))


def row_names(labels: list[Label]) -> tuple[str, list[str]]:
    """The name of the axis, which takes what the labels have in common, and those of the rows."""
    if all(label.words and label.heading == labels[0].heading for label in labels):
        return labels[0].heading, [label.words for label in labels]
    if all(label.is_ratio for label in labels):
        return "ratio", [str(label) for label in labels]
    return "estimate", [f"log {label}" if label.is_ratio else str(label) for label in labels]


@figure(Comparison)
@figure(Fit)
def estimates(result: Comparison | Fit, ax: Axes, names: Sequence[str] | None = None) -> None:
    """A forest plot of the estimates `names`, by default the slopes; of the leading models."""
    fits = [result] if isinstance(result, Fit) else estimated_fits(result)[:MOST_MODELS]
    known = [pair for fit in fits if fit.is_sound for pair in labels_of(fit).items()]
    if not known:
        raise InputError("there are no estimates to draw: the fits failed, or fix every parameter.")
    labels = []
    for name in [names] if isinstance(names, str) else names or ():
        if not (own := [label for key, label in known if key == name]):
            raise unknown("estimate", name, [key for key, _ in known])
        labels += own
    draw(fits, unique(labels) or of_interest(fits)[:_MOST_TERMS], ax)


def draw(fits: list[Fit], labels: list[Label], ax: Axes) -> None:
    """Ratios go on a logarithmic axis, unless they share it with other estimates."""
    are_ratios = all(label.is_ratio for label in labels)
    for j, fit in enumerate(fits):
        ends = _rows(fit, labels).T
        estimate, lower, upper = np.exp(ends.clip(-_FARTHEST, _FARTHEST)) if are_ratios else ends
        estimate = np.where(np.isfinite(ends[0]), estimate, np.nan)
        y = np.arange(len(labels)) + (j - (len(fits) - 1) / 2) * min(0.75 / len(fits), 0.2)
        if np.isfinite(estimate).any():
            is_bounded = np.isfinite(ends[1:]).all(0)
            ax.hlines(
                y[is_bounded],
                lower[is_bounded],
                upper[is_bounded],
                color=style.colour(j),
                linewidth=1.2,
            )
            ax.plot(estimate, y, **style.points(j), markersize=3.5, label=style.plain(fit.name, 30))
    if any(label.words for label in labels):
        ax.axvline(1 if are_ratios else 0, **style.GUIDE)
    for row in range(1, len(labels), 2):
        ax.axhspan(row - 0.5, row + 0.5, color=style.PALE, alpha=0.25, linewidth=0, zorder=0)
    heading, names = row_names(labels)
    style.name_rows_whole(ax, names, 44)
    if are_ratios:
        ax.set_xscale("log")
        tick_ratios(ax.xaxis)
    else:
        ax.locator_params(axis="x", nbins=4)
    if len(fits) > 1:
        columns = legend_columns(fits)
        style.legend(ax, loc="lower right", bbox_to_anchor=(1, 1), ncols=columns, borderaxespad=0)
    rows = "term" if labels and names[0] == labels[0].words else "parameter"
    style.label(ax, f"{heading}, {100 * fits[0].level:g}% interval", rows)


def tick_ratios(axis: Axis) -> None:
    """A few round numbers on a logarithmic axis, however narrow its range."""
    low, high = axis.get_view_interval()
    if high < 4 * low:
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
    else:
        steps = (1,) if high > 300 * low else (1, 3) if high > 30 * low else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=6))
    axis.set_major_formatter(StrMethodFormatter("{x:.10g}"))
    axis.set_minor_locator(NullLocator())
