"""Survival and recapture by occasion."""

import numpy as np
from matplotlib.axes import Axes

from suite.errors import unknown
from suite.inference.fit import Fit
from suite.report.figures import figure, style

_AXES = {
    "phi": ("interval, by its first occasion", "survival, phi"),
    "p": ("occasion", "recapture, p"),
}
_APART = 0.12  # in occasions: between the groups' points


@figure(Fit)
def occasions(fit: Fit, ax: Axes, name: str = "phi") -> None:
    """For capture histories: "phi" or "p" on each occasion, with its interval."""
    table = fit.occasions
    if name not in _AXES:
        raise unknown("parameter", name, _AXES)
    table = table[table["parameter"] == name]
    labels = [label for label in fit.model.responses if label in set(table["occasion"])]
    groups = table.groupby("group", sort=False)
    for index, (group, rows) in enumerate(groups):
        x = np.array([labels.index(label) for label in rows["occasion"]])
        x = x + _APART * (index - (len(groups) - 1) / 2)
        ax.vlines(x, rows["lower"], rows["upper"], color=style.colour(index), linewidth=0.9)
        look = style.points(index)
        look["label"] = style.plain(group)
        ax.plot(x, rows["estimate"], **look, markersize=3.5, clip_on=False)
    ax.set(xlim=(-0.5, len(labels) - 0.5), ylim=(0, 1))
    style.name_columns(ax, labels)
    style.legend(ax)
    style.label(ax, *_AXES[name], fit.name)
