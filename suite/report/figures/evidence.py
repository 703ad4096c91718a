"""How Bayes factors move with the width of the priors."""

import numpy as np
from matplotlib.axes import Axes

from suite.comparison.criteria.evidence import Evidences
from suite.inference.evidence import WIDTHS
from suite.report.figures import figure, style

MOST_RIVALS = 5
WEAK = 3.0  # a Bayes factor below which evidence is by convention slight


@figure(Evidences)
def widths(result: Evidences, ax: Axes) -> None:
    """The leader's Bayes factor over its nearest rivals, with every prior narrower or wider."""
    logs = result.log_factors.head(MOST_RIVALS) / np.log(10)
    for j, (name, own) in enumerate(logs.iterrows()):
        ax.plot(WIDTHS, own, **style.points(j) | style.line(j, f"over {name}", 30), ms=4)
    ax.axhspan(*np.log10([1 / WEAK, WEAK]), color=style.PALE, alpha=0.6, linewidth=0, zorder=0)
    ax.axhline(0, **style.RULE)
    ax.axvline(1, **style.GUIDE)
    ax.set_xscale("log")
    ax.set_xticks(WIDTHS, [f"× {width:g}" for width in WIDTHS])
    ax.minorticks_off()
    style.legend(ax)
    title = result.leader if len(logs) else ""
    style.label(ax, "width of the priors, over that declared", "log₁₀ Bayes factor", title)
