"""The correlation of a fit's errors, observed and fitted."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from scipy import special

from suite.inference.fit import Fit
from suite.report.checks.correlogram import correlogram
from suite.report.figures import figure, style


@figure(Fit)
def autocorrelation(fit: Fit, ax: Axes, decorrelated: bool = False) -> None:
    """Of the errors, with the model's; or of what is left of them once it is `decorrelated`."""
    found = correlogram(fit)
    values = found.decorrelated if decorrelated else found.observed
    ax.axhline(0, **style.GUIDE)
    if decorrelated:
        reach = special.ndtri(0.975) / np.sqrt(found.pairs)
        ax.fill_between(found.apart, -reach, reach, color=style.PALE, linewidth=0)
    else:
        ax.plot(found.apart, found.fitted, **style.line(1, "fitted"))
    ax.vlines(found.apart, 0, values, color=style.colour(0), linewidth=0.9)
    ax.plot(found.apart, values, **style.points(0), markersize=3.2)
    if not found.is_binned:
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    style.legend(ax)
    style.label(ax, found.axis, "correlation left" if decorrelated else "correlation", fit.name)


@figure(Fit)
def variogram(fit: Fit, ax: Axes) -> None:
    """Half the mean squared difference of standardized errors, with the model's."""
    found = correlogram(fit)
    ax.plot(found.apart, 1 - found.fitted, **style.line(1, "fitted"))
    ax.plot(found.apart, found.semivariance, **style.points(0), markersize=3.6)
    ax.set_ylim(bottom=0)
    style.legend(ax)
    style.label(ax, found.axis, "semivariance", fit.name)
