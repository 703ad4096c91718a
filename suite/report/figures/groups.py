"""The random effects of each group."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import special

from suite.errors import unknown
from suite.inference.fit import Fit
from suite.report.figures import figure, style

MOST_NAMED = 30
_MOST_DRAWN = 150


def by_effect(fit: Fit) -> dict[str, pd.DataFrame]:
    """The groups' rows of `random_effects`, under names such as "mu.Intercept | g"."""
    parts = fit.random_effects.groupby(["parameter", "term", "group"], sort=False)
    return {f"{parameter}.{term} | {group}": rows for (parameter, term, group), rows in parts}


@figure(Fit)
def random_effects(fit: Fit, ax: Axes, name: str | None = None) -> None:
    """The groups in order of one effect, such as "mu.Intercept | g"; by default the first."""
    effects = by_effect(fit)
    name = next(iter(effects)) if name is None else name
    if name not in effects:
        raise unknown("random effect", name, effects)
    rows = effects[name].sort_values("mode", ascending=False)
    ranks = np.unique(np.linspace(0, len(rows) - 1, _MOST_DRAWN).round().astype(int))
    modes, reach = rows["mode"].to_numpy()[ranks], rows["sd"].to_numpy()[ranks]
    reach = reach * special.ndtri((1 + fit.level) / 2)
    is_named = len(rows) <= MOST_NAMED
    y = ranks if is_named else ranks + 1
    ax.axvline(0, **style.GUIDE)
    ax.hlines(y, modes - reach, modes + reach, color=style.BLUE, alpha=0.6, linewidth=0.9)
    ax.plot(modes, y, **style.points(0), markersize=3.2 if is_named else 1.5)
    if is_named:
        style.name_rows(ax, rows["level"].tolist(), 16)
    else:
        ax.invert_yaxis()
    group, (parameter, term) = rows["group"].iat[0], rows[["parameter", "term"]].iloc[0]
    style.label(ax, f"effect on {parameter}", group if is_named else f"{group}, by rank", term)
