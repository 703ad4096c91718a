"""The distribution of the response over all rows: observed, and as fitted."""

from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from suite.errors import InputError
from suite.inference.fit import Fit
from suite.numerics import TINY, Array
from suite.report.checks import Cases, cases_of
from suite.report.figures import figure, style
from suite.response import Distribution

_MOST_BARS = 30
_TAIL = 0.001  # the fitted probability that may lie beyond each end of the axis


def require(fit: Fit, suits: bool, name: str, needs: str) -> None:
    if not suits:
        raise InputError(f"plot.{name} needs {needs}, unlike model {fit.name!r}. Try plot.fitted.")


def components(cases: Cases, distribution: Distribution) -> Iterator[tuple[Array, Distribution]]:
    """Each component's share of the probability in each row, and its own distribution."""
    if cases.model.components == 1:
        return
    law, params, rest = distribution.law, distribution.params, 1.0
    if cases.model.zero:
        law, params, rest = law.inner, params["base"], 1 - params["zi"].value  # type: ignore[attr-defined]
    for j, own in enumerate(params["components"]):
        part = Distribution(cases.response, own, distribution.rows)
        part.law = law.inner  # type: ignore[attr-defined]
        yield params["weight"][j].value * rest, part


def _parts(cases: Cases) -> Iterator[tuple[Array, Distribution]]:
    """Components, where their shares add up to the fitted distribution."""
    reshaped = cases.model.is_truncated or (cases.model.zero == "hurdle" and cases.support.discrete)
    return iter(()) if reshaped else components(cases, cases.distribution)


def histogram(cases: Cases, ax: Axes) -> Array:
    """Draw the rows that have a density or a rounded value; returns a grid that spans them."""
    atoms = (cases.y == 0) & cases.response.law.atom
    y = cases.y[~atoms] if not atoms.all() else cases.y
    low, first, third, high = np.quantile(y, [0, 0.25, 0.75, 1])
    reach = 8 * (third - first) or np.inf  # beyond it, a far tail would flatten the picture
    low, high = max(low, first - reach), min(high, third + reach)
    bins = int(np.clip(2 * len(y) ** (1 / 3) + 3, 5, _MOST_BARS))
    edges = np.histogram_bin_edges(y, bins, (low, high))
    gaps = np.diff(np.unique(y))
    step = cases.model.rounded or (gaps.min() if len(gaps) else 0)
    if step and np.allclose(gaps / step, np.rint(gaps / step)) and step > (high - low) / 1e3:
        width = step * max(np.ceil((high - low) / step / bins), 1)  # whole steps in every bar
        edges = np.arange(y[y >= low].min() - step / 2, high + width, width)
    heights = np.histogram(y, edges)[0] / np.diff(edges) / cases.count
    beyond = int(((y < edges[0]) | (y > edges[-1])).sum())
    name = f"observed ({beyond:,} beyond the axis)" if beyond else "observed"
    ax.stairs(heights, edges, fill=True, color=style.PALE, label=name)
    ax.set_ylim(0, 1.5 * heights.max())
    grid = np.linspace(edges[0], edges[-1], 150)
    return grid[grid != 0]


@figure(Fit)
def density(fit: Fit, ax: Axes) -> None:
    """The fitted density, averaged over the rows, on a histogram; a mixture with its components."""
    cases = cases_of(fit)
    suits = cases.support.single and not cases.support.discrete and not cases.is_censored
    require(fit, suits, "density", "one continuous response with no censoring")
    grid = histogram(cases, ax)
    ax.plot(grid, cases.distribution.pdf(grid[:, None]).mean(1), color=style.BLUE, label="fitted")
    for j, (share, part) in enumerate(_parts(cases), 1):
        curve = (share * part.pdf(grid[:, None])).mean(1)
        ax.plot(grid, curve, linewidth=1, color=style.colour(j), ls="--", label=f"component {j}")
    zeros = ""
    if cases.response.law.atom:
        fitted = cases.distribution.probability(-TINY, 0.0).mean()
        zeros = f"zeros: {np.mean(cases.y == 0):.0%}, fitted {fitted:.0%}"
    style.legend(ax, zeros, ncols=2 if cases.model.components > 1 else 1)
    style.label(ax, cases.response.name, "density", fit.name)


def count_edges(y: Array, lowest: float = np.inf, highest: float = -np.inf) -> Array:
    """Half-integer edges of equal bars for counts; the last bar takes the tail."""
    low, high = min(y.min(), lowest), max(np.ceil(np.quantile(y, 0.995)), highest)
    width = np.ceil((high - low + 1) / _MOST_BARS)
    return np.arange(low - 0.5, high + width, width)


def binned(y: Array, edges: Array) -> Array:
    return np.bincount(np.searchsorted(edges[1:-1], y), minlength=len(edges) - 1)


def expected_counts(distribution: Distribution, edges: Array, share: Array | float = 1.0) -> Array:
    """The expected count in each bar; the outer bars take the tails."""
    below = (share * distribution.cdf(np.r_[edges[1:-1], np.inf][:, None])).sum(1)
    return np.diff(below, prepend=0).clip(0)


def count_axis(ax: Axes, edges: Array) -> Array:
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return (edges[:-1] + edges[1:]) / 2


@figure(Fit)
def rootogram(fit: Fit, ax: Axes) -> None:
    """Observed frequencies of counts, hung from the expected ones on a square-root scale."""
    cases = cases_of(fit)
    suits = cases.support.discrete and not (cases.support.levels or cases.is_censored)
    require(fit, suits, "rootogram", "counts with no censoring")
    if cases.support.visits:
        y, drawn = np.nansum(cases.outcome.values, axis=0), np.nansum(cases.draws, axis=0)
        edges, name = count_edges(y, 0), "total over a site's visits"
        name = "captures of an animal" if cases.support.histories else name
        expected = binned(drawn.ravel(), edges) / len(drawn)
    else:
        y, edges, name = cases.y, count_edges(cases.y), cases.response.name
        expected = expected_counts(cases.distribution, edges)
    middles, tops, bars = count_axis(ax, edges), np.sqrt(expected), np.sqrt(binned(y, edges))
    ax.bar(middles, bars, 0.85 * np.diff(edges), tops - bars, color=style.PALE, label="observed")
    ax.plot(middles, tops, "o-", color=style.BLUE, markersize=3, label="expected")
    for j, (share, part) in enumerate(_parts(cases) if cases.support.single else (), 1):
        curve = np.sqrt(expected_counts(part, edges, share))
        ax.plot(middles, curve, linewidth=1, color=style.colour(j), ls="--", label=f"component {j}")
    ax.axhline(0, **style.RULE)
    ax.use_sticky_edges = False
    ax.margins(y=0.08)
    style.legend(ax)
    style.label(ax, name, "square root of frequency", fit.name)


@figure(Fit)
def frequencies(fit: Fit, ax: Axes) -> None:
    """The observed share of each label or count, and its fitted probability."""
    cases = cases_of(fit)
    suits = cases.support.discrete and not (cases.support.columns or cases.is_censored)
    require(fit, suits, "frequencies", "labels, or counts with no censoring")
    name, width = cases.response.name, 1.0
    if cases.support.levels:
        observed, expected = np.sum(cases.outcome.values, axis=1), cases.means.sum(1)
        at, name = np.arange(len(observed)), name if cases.response.is_labelled else "category"
    else:
        low, high = cases.distribution.quantile(np.array([[_TAIL], [1 - _TAIL]]))
        edges = count_edges(cases.y, *((0, 1) if cases.is_binary else (low.min(), high.max())))
        observed, expected = binned(cases.y, edges), expected_counts(cases.distribution, edges)
        at, width = count_axis(ax, edges), edges[1] - edges[0]
    total = observed.sum()
    ax.bar(at, observed / total, 0.8 * width, color=style.PALE, label="observed")
    ax.plot(at, expected / total, **style.points(0), clip_on=False, label="fitted")
    ax.set_ylim(0, 1.3 * max(observed.max(), expected.max()) / total)
    ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1.001, ax.get_ylim()[1])])
    if len(cases.response.labels) > 1:
        style.name_columns(ax, cases.response.labels)
        if len(at) > _MOST_BARS:
            ax.xaxis.set_major_locator(FixedLocator([]))
    style.legend(ax, ncols=2)
    style.label(ax, name, "share", fit.name)
