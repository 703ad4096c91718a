"""What survival plots share: steps with censor marks, the axes, and the numbers at risk."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suite.numerics import Array
from suite.report.checks.followup import FollowUp, Steps
from suite.report.figures import style

SURVIVAL = "survival probability"
MOST_BANDS = 3  # more would hide each other

_MOST_STEPS = 300
_MOST_MARKS = 150
_MOST_INTERVALS = 6
_ROW_LENGTH = 36  # the characters that fit under a panel
_LONGEST_NAME = 18
_LATE = 0.25  # the share of the time axis that may be empty, before it starts at the first entry
_TYPE_SIZE, _LEADING = 7.5, 10.0  # points
_PLOT_HEIGHT = 2.9  # inches


def height(groups: int) -> float:
    """That of a panel with this many rows of numbers at risk, in inches."""
    return _PLOT_HEIGHT + (groups + 1) * _LEADING / 72


def visible(heights: Array) -> Array:
    """The positions of a falling curve that must be drawn to show all of it that can be seen."""
    if len(heights) <= _MOST_STEPS:
        return np.arange(len(heights))
    return np.flatnonzero(np.diff(np.ceil(heights * _MOST_STEPS), prepend=np.inf))


def draw_steps(ax: Axes, steps: Steps, start: float, end: float, **look: Any) -> None:
    kept = visible(steps.heights[steps.times <= end])
    times = np.r_[start, steps.times[kept], end]
    ax.step(times, np.r_[1.0, steps.heights[kept], steps.at(times[-1:])], where="post", **look)


def draw_band(ax: Axes, steps: Steps, ends: Sequence[Array], end: float, colour: str) -> None:
    """`ends` are the lower and upper ends of an interval at each step."""
    times = np.r_[steps.times[visible(steps.heights)], end]
    low, high = (Steps(steps.times, heights).at(times) for heights in ends)
    ax.fill_between(times, low, high, step="post", color=colour, alpha=0.14, linewidth=0)


def draw_marks(ax: Axes, steps: Steps, follow: FollowUp, colour: str) -> None:
    """A tick at each time of censoring; one for several, where they would merge into a bar."""
    times = follow.censoring_times
    if len(times) > _MOST_MARKS:
        cells = np.floor((times - times[0]) / np.ptp(times) * (_MOST_MARKS - 1))
        times = times[np.unique(cells, return_index=True)[1]]
    ax.plot(times, steps.at(times), "|", color=colour, markersize=5, markeredgewidth=0.7)


def time_origin(follow: FollowUp) -> float:
    """0, unless a time is negative or all enter late, as where time is the age of old people."""
    first = follow.entry.min()
    if first > _LATE * follow.exit.max():
        return first
    return min(0.0, follow.exit.min(), follow.entry.min(where=np.isfinite(follow.entry), initial=0))


def finish_axes(ax: Axes, start: float, end: float, groups: Mapping[str, FollowUp]) -> None:
    """Set the limits and ticks, and under each tick write each group's number at risk."""
    ticks = _ticks(start, end, _MOST_INTERVALS)
    if groups:
        widest = max(len(_count(follow.weight.sum())) for follow in groups.values())
        ticks = _ticks(start, end, int(np.clip(_ROW_LENGTH // (widest + 2), 2, _MOST_INTERVALS)))
        _draw_table(ax, ticks, groups)
    ax.set_xticks(ticks, [f"{tick:.10g}" for tick in ticks])
    margin = (end - ticks[0]) / 50
    ax.set_xlim(ticks[0], end + margin)
    ax.set_ylim(0, 1.03)


def _ticks(start: float, end: float, intervals: int) -> Array:
    """Round times, from one at or before the start."""
    ticks = MaxNLocator(intervals, steps=[1, 2, 2.5, 5, 10]).tick_values(start, end)
    # Without the error of a product, 3 x 0.1 would miss a row that leaves at 0.3.
    exact = np.array([float(f"{tick:.12g}") for tick in ticks])
    return exact[max(exact.searchsorted(start, "right") - 1, 0) : exact.searchsorted(end, "right")]


def _count(weight: float) -> str:
    """Weights need not be whole."""
    return f"{weight:.0f}" if weight >= 100 else f"{weight:.3g}"


def _draw_table(ax: Axes, ticks: Array, groups: Mapping[str, FollowUp]) -> None:
    """It hangs from the axis's label, so a layout engine makes room for it."""

    def write(text: str, x: float, row: int, shift: float = 0, **look: Any) -> None:
        ax.annotate(
            text,
            (x, 0),
            (shift, -_LEADING * (row + 1)),
            xycoords=("data", ax.xaxis.label),
            textcoords="offset points",
            annotation_clip=False,
            fontsize=_TYPE_SIZE,
            **look,
        )

    numbers = [list(map(_count, follow.numbers_at_risk(ticks))) for follow in groups.values()]
    clear = -_TYPE_SIZE * (1.3 + 0.32 * max(len(row[0]) for row in numbers))  # of the first column
    write("Number at risk", ticks[0], 0, clear, fontweight="bold")
    for j, (name, row) in enumerate(zip(groups, numbers)):
        colour = style.colour(j) if name else style.INK
        write(style.plain(name, _LONGEST_NAME), ticks[0], j + 1, clear, ha="right", color=colour)
        for tick, number in zip(ticks, row):
            write(number, tick, j + 1, ha="center", color=style.INK)
