"""The baseline survival of a Cox model."""

import numpy as np
from matplotlib.axes import Axes

from suite.inference.fit import Fit
from suite.report.figures import figure, style

MOST_STRATA = 6
MOST_BANDS = 3
_MOST_STEPS = 400


@figure(Fit)
def baseline(fit: Fit, ax: Axes, at: object = None) -> None:
    """A Cox model's survival in each stratum, for the reference row or the one `at`."""
    table = fit.baseline(at)
    curves = {"": table}
    if "stratum" in table:
        events = table.groupby("stratum", sort=False)["events"].sum()
        shown = events.index[events.index.isin(events.nlargest(MOST_STRATA).index)]
        curves = {name: table[table["stratum"] == name] for name in shown}
    start = min(0.0, table["time"].min())
    for j, (name, curve) in enumerate(curves.items()):
        steps = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, _MOST_STEPS).astype(int))]
        time = np.r_[start, steps["time"]]
        survival, lower, upper = (np.r_[1.0, steps[key]] for key in ("survival", "lower", "upper"))
        ax.step(time, survival, where="post", linewidth=1.1, **style.line(j, name or None, 36))
        if len(curves) <= MOST_BANDS:
            ax.fill_between(
                time, lower, upper, step="post", color=style.colour(j), alpha=0.18, lw=0
            )
    ax.set_ylim(0, 1.03)
    style.legend(ax, loc="best")
    style.label(ax, fit.model.responses[0], "probability of no event yet", fit.name)
