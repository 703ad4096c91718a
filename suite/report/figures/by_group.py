"""The same models in each of many groups: who wins where, and how the estimates vary."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suite.comparison.groups import GroupComparison
from suite.errors import InputError, unknown
from suite.report.figures import figure, style
from suite.report.figures.comparison import MOST_RANKED, draw_deltas
from suite.report.tables.by_group import leading_model
from suite.report.tables.comparison import criterion_name

MOST_NAMED = 40  # groups
MOST_COLOURS = 6
_FENCE = 3.0  # interquartile ranges, beyond which an end of an interval may leave the axis


def _name_groups(result: GroupComparison, ax: Axes, labels: list[object]) -> str:
    """Label the rows if they are few, and give the title of their axis."""
    if len(labels) <= MOST_NAMED:
        style.name_rows(ax, labels)
        return result.by
    ax.set(yticks=[], ylim=(len(labels) - 0.5, -0.5))
    return f"{result.by} ({len(labels):,} groups)"


@figure(GroupComparison)
def weights(result: GroupComparison, ax: Axes) -> None:
    """Each group's weights as one bar, with the groups in order of who wins them."""
    if result.shares.empty:
        raise InputError("no group has a rank for every model, so there is nothing to draw.")
    table = result.across("weight").loc[result.shares.index, result.summary.index].fillna(0.0)
    values = table.to_numpy()
    order = np.lexsort((-values.max(1), values.argmax(1)))
    ends = np.c_[np.zeros(len(order)), values[order].cumsum(1)]
    rows, names = np.arange(len(order)), list(table)
    layers = [(name, j, j + 1, style.colour(j)) for j, name in enumerate(names[:MOST_COLOURS])]
    if len(names) > MOST_COLOURS:
        layers.append((f"{len(names) - MOST_COLOURS} more", MOST_COLOURS, len(names), style.PALE))
    for name, first, last, colour in layers:
        left, right, label = ends[:, first], ends[:, last], style.plain(name, 30)
        if len(rows) <= MOST_NAMED:
            ax.barh(rows, right - left, 0.75, left, color=colour, label=label, ec="white", lw=0.5)
        else:
            edges = np.r_[rows, len(rows)] - 0.5
            ax.stairs(
                right,
                edges,
                baseline=left,
                orientation="horizontal",
                fill=True,
                fc=colour,
                label=label,
            )
    title = _name_groups(result, ax, table.index[order].tolist())
    ax.set_xlim(0, 1)
    columns = 2 if max(map(len, names)) > 12 else 4
    style.legend(ax, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0)
    style.label(ax, f"{criterion_name(result.criterion)} weight", title)


@figure(GroupComparison)
def wins(result: GroupComparison, ax: Axes) -> None:
    """The number of groups in which each model is the best."""
    counts = result.summary["wins"].head(MOST_RANKED)
    bars = ax.barh(range(len(counts)), counts, 0.6, color=style.BLUE)
    ax.bar_label(bars, [f"{round(count, 1):,g}" for count in counts], padding=3, size="small")
    style.name_rows(ax, list(counts.index), 44)
    ax.set_xlim(0, 1.2 * max(counts.max(), 1))
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    style.label(ax, "groups won", "model")


@figure(GroupComparison)
def deltas(result: GroupComparison, ax: Axes) -> None:
    """Each model's distance from the best on the summed criterion."""
    draw_deltas(result.summary.to_dict("index"), result.criterion, ax, "summed ")


@figure(GroupComparison)
def estimates(
    result: GroupComparison, ax: Axes, name: str | None = None, model: str | None = None
) -> None:
    """One estimate in each group, with its interval; by default the leading model's first slope."""
    if model is not None:
        result.study.model(model)
    model = model or leading_model(result)
    if model not in result.coefficients.index.unique("model"):
        raise InputError("there are no estimates to draw: the fits failed, or fix every parameter.")
    own = result.coefficients.xs(model, level="model")
    name = name or of_interest(result, str(model))[0]
    if name not in (known := own.index.unique("name")):
        raise unknown("estimate", name, known)
    own = own.xs(name, level="name")
    own = own[np.isfinite(own["estimate"])].sort_values("estimate")
    rows, is_few = np.arange(len(own)), len(own) <= MOST_NAMED
    colour, width = (style.BLUE, 1.2) if is_few else (style.PALE, 0.6)
    ax.hlines(rows, own["lower"], own["upper"], color=colour, linewidth=width)
    ax.plot(own["estimate"], rows, **style.points(0), markersize=3.5 if is_few else 1)
    if own["term"].notna().any() and not name.endswith(".Intercept"):
        ax.axvline(0, **style.GUIDE | {"zorder": 2})
    _keep_in_view(ax, own["estimate"].to_numpy(), own[["lower", "upper"]].to_numpy())
    title = _name_groups(result, ax, own.index.tolist())
    ax.locator_params(axis="x", nbins=4)
    style.label(ax, f"{name}, {100 * result.job.options.level:g}% interval", title)


def _keep_in_view(ax: Axes, estimates: np.ndarray, ends: np.ndarray) -> None:
    """A few wild intervals may run off the axis. No estimate does."""
    if not (ends := ends[np.isfinite(ends)]).size:
        return
    low, high = np.quantile(ends, [0.25, 0.75])
    is_near = np.abs(ends - ends.clip(low, high)) <= _FENCE * (high - low)
    if not is_near.all():
        shown = np.r_[estimates, ends[is_near]]
        margin = 0.05 * np.ptp(shown)
        ax.set_xlim(shown.min() - margin, shown.max() + margin)


def of_interest(result: GroupComparison, model: str) -> list[str]:
    """The model's slopes; if it has none, all of its estimates."""
    own = result.coefficients.xs(model, level="model")
    slopes = own[own["term"].notna() & (own["term"] != "Intercept")]
    return list((own if slopes.empty else slopes).index.unique("name"))
