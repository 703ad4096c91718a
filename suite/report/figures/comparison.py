"""How the models of a comparison rank, and the rows on which LOO depends most."""

import itertools
import math
from collections.abc import Iterable, Mapping

import numpy as np
from matplotlib.axes import Axes

from suite.comparison.compare import Comparison
from suite.comparison.criteria.loo import LooRuns
from suite.comparison.selection import CLOSE, PLAUSIBLE
from suite.report.figures import figure, style
from suite.report.table import fixed, significant
from suite.report.tables.comparison import criterion_name

MOST_RANKED = 50
_IN_SIGHT = 25.0  # a delta that always fits on the axis
_BEYOND_SECOND = 5.0  # and so does this multiple of the runner-up's
_MOST_MODELS, _MOST_ROWS, _PARETO_LIMIT = 5, 150, 0.7

Ranking = Mapping[str, Mapping[str, float]]


def longest_bar(deltas: Iterable[float]) -> float:
    """Where the bars of hopeless models are cut, so that they do not flatten the others."""
    finite = sorted(filter(math.isfinite, deltas))
    reach = max(_IN_SIGHT, _BEYOND_SECOND * max(finite[:2], default=0.0))
    return 1.3 * max([PLAUSIBLE, *(delta for delta in finite if delta <= reach)])


def draw_bars(ranking: Ranking, ax: Axes, key: str, longest: float = math.inf) -> None:
    names = list(ranking)[:MOST_RANKED]
    values = [ranking[name][key] for name in names]
    lengths = [min(value, longest) if math.isfinite(value) else 0.0 for value in values]
    ax.barh(range(len(names)), lengths, 0.6, color=style.BLUE)
    for row, (value, end) in enumerate(zip(values, lengths)):
        if end < value < math.inf:  # the usual sign of a broken bar
            for x in (0.88 * end, 0.92 * end):
                slant = x + 0.012 * end * np.array([-1, 1])
                ax.plot(slant, [row + 0.35, row - 0.35], color="white", linewidth=1.5)
        number = significant(value) if value >= 1e5 else fixed(value, 1 if key == "delta" else 2)
        text = {"": "unranked", "inf": "ruled out"}.get(number.text, number.text)
        ax.annotate(text, (end, row), (3, 0), textcoords="offset points", va="center", size="small")
    style.name_rows(ax, names, 44)
    ax.set_xlim(0, 1.2 * max(*lengths, 4 if key == "delta" else 1))
    if key != "delta":
        ax.set_xticks([0, 0.5, 1])


def draw_deltas(ranking: Ranking, criterion: str, ax: Axes, prefix: str = "") -> None:
    shown = itertools.islice(ranking.values(), MOST_RANKED)
    draw_bars(ranking, ax, "delta", longest_bar(row["delta"] for row in shown))
    ax.axvspan(0, CLOSE, color=style.PALE, alpha=0.6, linewidth=0, zorder=0)
    style.label(ax, f"{prefix}Δ{criterion_name(criterion)} from the best", "model")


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
