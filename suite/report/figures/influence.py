"""The rows on which a ranking by LOO depends most."""

import numpy as np
from matplotlib.axes import Axes

from suite.comparison.criteria.loo import LooRuns
from suite.report.figures import style
from suite.report.figures.registry import figure

_MOST_MODELS, _MOST_ROWS = 5, 150
_LIMIT = 0.7


@figure(LooRuns)
def pareto(result: LooRuns, ax: Axes) -> None:
    """Each model's highest Pareto k by row; above the line, leaving the row out is unreliable."""
    runs = [(name, run.pareto_k) for name, run in result.runs.items() if len(run.pareto_k)]
    for j, (name, values) in enumerate(runs[:_MOST_MODELS]):
        rows = np.sort(np.argsort(values)[-_MOST_ROWS:])
        ax.plot(
            rows + 1, values[rows], **style.points(j), markersize=3, label=style.plain(name, 24)
        )
    ax.axhline(_LIMIT, color=style.INK, linewidth=0.8, linestyle="--")
    style.legend(ax)
    style.label(ax, "row among those used", "Pareto k")
