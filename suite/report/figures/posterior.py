"""The data beside data sets drawn from a posterior."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from suite.inference.posterior import Sample
from suite.likelihood import Simulates
from suite.report.figures import figure, style

_MOST_VALUES = 25  # whole numbers that are shown one by one
_POINTS = 200  # along a distribution function


@figure(Sample)
def predictive(sample: Sample, ax: Axes) -> None:
    """The distribution of the data, over the middle 95% of data sets drawn from the posterior."""
    check = sample.check
    every = np.sort(np.vstack([check.observed, check.replicated]), axis=1)
    low, high = every[0, [0, -1]]
    is_counted = bool((every % 1 == 0).all()) and high - low < _MOST_VALUES
    reach = np.median(every[1:, [0, -1]], axis=0)
    low, high = min(low, reach[0]), max(high, reach[1])
    if is_counted and high - low < 2 * _MOST_VALUES:
        x = np.arange(np.floor(low), np.ceil(high) + 1)
        shares = np.array([(every == value).mean(1) for value in x]).T
        band = np.quantile(shares[1:], [0.025, 0.975], axis=0)
        ax.bar(x, band[1] - band[0], 0.6, band[0], color=style.PALE, label="replicates")
        ax.plot(x, shares[0], **style.points(0), markersize=4, label="data")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        response = sample.fit.require(Simulates, "a predictive check").response
        if response.is_labelled:
            style.name_columns(ax, response.labels)
        ax.set_ylim(0, 1.12 * max(band.max(), shares[0].max()))
        height = "share of rows"
    else:
        own = np.quantile(every[0], np.linspace(0, 1, _POINTS), method="nearest")
        x = np.union1d(own, np.linspace(low, high, _POINTS))
        shares = np.array([np.searchsorted(row, x, "right") for row in every]) / every.shape[1]
        band = np.quantile(shares[1:], [0.025, 0.975], axis=0)
        ax.fill_between(
            x, band[0], band[1], step="post", color=style.PALE, linewidth=0, label="replicates"
        )
        ax.step(x, shares[0], where="post", color=style.BLUE, label="data")
        height = "share of rows at or below"
    style.legend(ax)
    style.label(ax, check.subject, height, sample.fit.name)
