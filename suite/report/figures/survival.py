"""Fitted survival curves over the data's own."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suite.inference.fit import Fit
from suite.numerics import Array
from suite.report.checks import Cases, cases_of
from suite.report.checks.survival import expected_curve, product_limit, turnbull
from suite.report.figures import figure, style
from suite.report.figures.marginal import require

HEIGHT = "probability of a larger value"
_MOST_STRATA = 4
_MOST_STEPS = 300


def estimator_name(cases: Cases) -> str:
    """Kaplan-Meier, unless some value is known only to be below a limit or between two."""
    outcome = cases.outcome
    is_open = outcome.upper is None or (outcome.exact | (outcome.upper == np.inf)).all()
    return "Kaplan-Meier" if is_open else "Turnbull"


def _entries(cases: Cases) -> Array:
    """Each row's time of entry; -inf for Turnbull's estimate, which ignores delayed entry."""
    delayed = estimator_name(cases) == "Kaplan-Meier"
    return np.broadcast_to(cases.distribution.floor if delayed else -np.inf, cases.count)


def time_grid(cases: Cases) -> Array:
    seen = np.r_[cases.y, cases.intervals[1], cases.distribution.floor]
    seen = seen[np.isfinite(seen)]
    low, high = seen.min(), seen.max()
    if cases.support.discrete:
        return np.unique(np.rint(np.linspace(low - 1, high, 150)))
    from_zero = cases.support.lower == 0 and low < high / 4 and not cases.response.transform
    grid = np.linspace(0 if from_zero else low - (high - low) / 50, high, 80)
    return np.unique(np.r_[grid, np.quantile(seen, np.linspace(0, 1, 40))])


def draw_observed(cases: Cases, ax: Axes, rows: Array, start: float, **look: Any) -> None:
    y, outcome = cases.y[rows], cases.outcome.select(rows)
    if outcome.lower is None or outcome.upper is None or estimator_name(cases) == "Kaplan-Meier":
        times, surviving = product_limit(y, outcome.exact, _entries(cases)[rows])
    else:
        times, surviving = turnbull(outcome.lower, outcome.upper)
    times, surviving = np.r_[start, times], np.r_[1.0, surviving]
    kept = np.unique(np.linspace(0, len(times) - 1, _MOST_STEPS).astype(int))
    x, heights = np.r_[times[kept], max(y.max(), times[-1])], np.r_[surviving[kept], surviving[-1]]
    ax.step(x, heights, where="post", linewidth=0.9, **look)


def draw_fitted(cases: Cases, ax: Axes, rows: Array, grid: Array, **look: Any) -> None:
    surviving = cases.likelihood.take(rows).distribution(cases.theta).sf(grid[:, None])
    steps = "steps-post" if cases.support.discrete else "default"
    ax.plot(grid, expected_curve(grid, surviving, _entries(cases)[rows]), drawstyle=steps, **look)


@figure(Fit)
def survival(fit: Fit, ax: Axes) -> None:
    """Fitted survival over Kaplan-Meier's (or Turnbull's) steps, by the first small factor."""
    cases = cases_of(fit)
    require(fit, cases.support.single, "survival", "one numeric response")
    by = [name for name in cases.factors if len(cases.groups([name])) <= _MOST_STRATA][:1]
    grid, groups = time_grid(cases), cases.groups(by)
    for j, (level, rows) in enumerate(groups.items()):
        observed = {"color": style.INK, "label": estimator_name(cases)}
        draw_observed(cases, ax, rows, grid[0], **({"color": style.colour(j)} if by else observed))
        own = grid[: np.searchsorted(grid, cases.y[rows].max()) + 1] if by else grid
        draw_fitted(cases, ax, rows, own, **style.line(j, level or "fitted", 20))
    ax.set_ylim(0, 1.03)
    style.legend(ax, "".join(by), loc="upper right")
    style.label(ax, cases.response.name, HEIGHT, fit.name)
