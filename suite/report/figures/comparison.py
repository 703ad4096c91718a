"""How the models of a comparison rank, and the rows on which LOO depends most."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from suite.comparison.compare import Comparison
from suite.comparison.criteria.loo import LooRuns
from suite.report.figures import figure, style
from suite.report.table import fixed, significant
from suite.report.tables.comparison import criterion_name

MOST_RANKED = 50
_MOST_MODELS, _MOST_ROWS, _PARETO_LIMIT = 5, 150, 0.7

Ranking = Mapping[str, Mapping[str, float]]


def draw_bars(ranking: Ranking, ax: Axes, key: str) -> None:
    names = list(ranking)[:MOST_RANKED]
    values = [ranking[name][key] for name in names]
    lengths = [value if math.isfinite(value) else 0.0 for value in values]
    ax.barh(range(len(names)), lengths, 0.6, color=style.BLUE)
    for row, (value, end) in enumerate(zip(values, lengths)):
        number = significant(value) if value >= 1e5 else fixed(value, 1 if key == "delta" else 2)
        text = {"": "unranked", "inf": "ruled out"}.get(number.text, number.text)
        ax.annotate(text, (end, row), (3, 0), textcoords="offset points", va="center", size="small")
    style.name_rows(ax, names, 44)
    ax.set_xlim(0, 1.2 * max(*lengths, 4 if key == "delta" else 1))
    if key != "delta":
        ax.set_xticks([0, 0.5, 1])


def draw_deltas(ranking: Ranking, criterion: str, ax: Axes) -> None:
    draw_bars(ranking, ax, "delta")
    ax.axvspan(0, 2, color=style.PALE, alpha=0.6, linewidth=0, zorder=0)
    style.label(ax, f"Δ{criterion_name(criterion)} from the best", "model")


def draw_weights(ranking: Ranking, criterion: str, ax: Axes) -> None:
    draw_bars(ranking, ax, "weight")
    style.label(ax, f"{criterion_name(criterion)} weight", "model")


@figure(Comparison)
def deltas(result: Comparison, ax: Axes) -> None:
    """Each model's distance from the best on the criterion; the first 2 units are shaded."""
    draw_deltas(result.ranking, result.criterion, ax)


@figure(Comparison)
def weights(result: Comparison, ax: Axes) -> None:
    """Each model's weight."""
    draw_weights(result.ranking, result.criterion, ax)


@figure(LooRuns)
def pareto(result: LooRuns, ax: Axes) -> None:
    """Each model's highest Pareto k by row; above the line, leaving the row out is unreliable."""
    runs = [(name, run.pareto_k) for name, run in result.runs.items() if len(run.pareto_k)]
    for j, (name, values) in enumerate(runs[:_MOST_MODELS]):
        rows = np.sort(np.argsort(values)[-_MOST_ROWS:])
        ax.plot(rows + 1, values[rows], **style.points(j), ms=3, label=style.plain(name, 24))
    ax.axhline(_PARETO_LIMIT, **style.RULE, linestyle="--")
    style.legend(ax)
    style.label(ax, "row among those used", "Pareto k")
