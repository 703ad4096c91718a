"""How the models of a comparison rank."""

import math
from collections.abc import Mapping

from matplotlib.axes import Axes

from suite.comparison.compare import Comparison
from suite.report.figures import style
from suite.report.figures.registry import figure
from suite.report.table import fixed, significant
from suite.report.tables.comparison import criterion_name

MOST_RANKED = 50

Ranking = Mapping[str, Mapping[str, float]]


def draw_bars(ranking: Ranking, ax: Axes, key: str) -> None:
    names = list(ranking)[:MOST_RANKED]
    values = [ranking[name][key] for name in names]
    lengths = [value if math.isfinite(value) else 0.0 for value in values]
    ax.barh(range(len(names)), lengths, 0.6, color=style.BLUE)
    for row, (value, length) in enumerate(zip(values, lengths)):
        number = fixed(value, 2) if key != "delta" else fixed(value, 1)
        text = significant(value).text if value >= 1e5 else number.text
        text = {"": "unranked", "inf": "ruled out"}.get(text, text)
        ax.annotate(
            text, (length, row), (3, 0), textcoords="offset points", va="center", size="small"
        )
    style.name_rows(ax, names, 44)
    ax.set_xlim(0, 1.2 * max(*lengths, 4 if key == "delta" else 1))


def draw_deltas(ranking: Ranking, criterion: str, ax: Axes) -> None:
    draw_bars(ranking, ax, "delta")
    ax.axvspan(0, 2, color=style.PALE, alpha=0.6, linewidth=0, zorder=0)
    style.label(ax, f"Δ{criterion_name(criterion)} from the best", "model")


def draw_weights(ranking: Ranking, criterion: str, ax: Axes) -> None:
    draw_bars(ranking, ax, "weight")
    ax.set_xticks([0, 0.5, 1])
    style.label(ax, f"{criterion_name(criterion)} weight", "model")


@figure(Comparison)
def deltas(result: Comparison, ax: Axes) -> None:
    """Each model's distance from the best on the criterion; the first 2 units are shaded."""
    draw_deltas(result.ranking, result.criterion, ax)


@figure(Comparison)
def weights(result: Comparison, ax: Axes) -> None:
    """Each model's weight."""
    draw_weights(result.ranking, result.criterion, ax)
