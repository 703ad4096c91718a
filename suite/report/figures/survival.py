"""Fitted survival curves over the data's own."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from suite.inference.adequacy.rows import FittedRows
from suite.inference.fit import Fit
from suite.likelihood import RowWise
from suite.likelihood.hazards import HasHazards
from suite.numerics import Array
from suite.report.checks import Cases, cases_of
from suite.report.checks.cases import MOST_CASES
from suite.report.checks.followup import FollowUp, Steps, Timed, expected_steps, grouped_rows
from suite.report.checks.survival import expected_curve, turnbull
from suite.report.document import Figure
from suite.report.figures import figure, risk, style
from suite.report.figures.marginal import require

_OBSERVED_WIDTH = 0.9
_DASHES = ("--", "-.", ":", (0, (7, 2)), (0, (3, 1, 1, 1, 1, 1)), (0, (2, 3)))  # the data are solid


def estimator_name(cases: Cases) -> str:
    return "Kaplan-Meier" if _is_right_censored(cases.whole) else "Turnbull"


def _is_right_censored(likelihood: Timed) -> bool:
    """False if some value is known only to be below a limit or between two."""
    outcome = likelihood.outcome
    return outcome.upper is None or bool((outcome.exact | (outcome.upper == np.inf)).all())


def _is_time(cases: Cases) -> bool:
    """Whether the response reads as a time, and not as a measurement with a floor or a ceiling."""
    censor, follow = cases.model.censor, FollowUp.of(cases.whole)
    if cases.whole.outcome.values[0].min() < 0 or (censor.left and not censor.right):
        return False
    is_positive = cases.support.lower == 0 or bool(cases.response.transform)
    return is_positive or len(follow.censoring_times) > 1


def time_grid(cases: Cases) -> Array:
    """Values at which to draw a curve, over the range of all rows."""
    outcome, follow = cases.whole.outcome, FollowUp.of(cases.whole)
    seen = np.r_[outcome.values[0], follow.entry, [] if outcome.upper is None else outcome.upper]
    seen = seen[np.isfinite(seen)]
    low, high = seen.min(), seen.max()
    start = risk.time_origin(follow) if _is_time(cases) else low - (high - low) / 50
    if cases.support.discrete:
        return np.unique(np.rint(np.linspace(min(start, low - 1), high, 150)))
    return np.unique(np.r_[np.linspace(start, high, 80), np.quantile(seen, np.linspace(0, 1, 40))])


def draw_observed(cases: Cases, ax: Axes, start: float, **look: Any) -> None:
    """Kaplan and Meier's estimate from every row, or Turnbull's from the sample."""
    lower, upper = cases.outcome.lower, cases.outcome.upper
    if lower is None or upper is None or _is_right_censored(cases.whole):
        _draw_kaplan_meier(ax, FollowUp.of(cases.whole), start, **look)
    else:
        steps = Steps(*turnbull(lower, upper))
        end = np.r_[cases.y, steps.times].max()
        risk.draw_steps(ax, steps, start, end, linewidth=_OBSERVED_WIDTH, **look)


def _draw_kaplan_meier(ax: Axes, follow: FollowUp, start: float, **look: Any) -> None:
    steps = follow.kaplan_meier()
    risk.draw_steps(ax, steps, start, follow.exit.max(), linewidth=_OBSERVED_WIDTH, **look)
    risk.draw_marks(ax, steps, follow, look["color"])


def draw_fitted(cases: Cases, ax: Axes, grid: Array, **look: Any) -> None:
    # Turnbull's estimate ignores delayed entry, so the curve that it is compared with does too.
    floor = cases.distribution.floor if _is_right_censored(cases.whole) else -np.inf
    surviving, entries = cases.distribution.sf(grid[:, None]), np.broadcast_to(floor, cases.count)
    steps = "steps-post" if cases.support.discrete else "default"
    ax.plot(grid, expected_curve(grid, surviving, entries), drawstyle=steps, **look)


def finish_axes(cases: Cases, ax: Axes, grid: Array, groups: Mapping[str, Array]) -> str:
    """Set the axes, with numbers at risk for these groups of rows. Returns the height's name."""
    if not _is_time(cases):
        ax.set_ylim(0, 1.03)
        return "probability of a larger value"
    follow = FollowUp.of(cases.whole)
    counted = groups if _is_right_censored(cases.whole) else {}
    start = risk.time_origin(follow)
    risk.finish_axes(ax, start, grid[-1], {name: follow.take(at) for name, at in counted.items()})
    return risk.SURVIVAL


@figure(Fit)
def survival(fit: Fit, ax: Axes, by: str | None = None) -> None:
    """Fitted survival over Kaplan-Meier's (or Turnbull's) steps, with the numbers at risk.

    `by` names the predictor that splits them; the default is the first small factor, and "" none.
    """
    fit.require_sound()
    if not isinstance(fit.likelihood, HasHazards):
        require(fit, cases_of(fit).support.single, "survival", "one numeric response")
    likelihood = _timed(fit)
    by, groups = grouped_rows(likelihood, by)
    draw = _draw_hazards if isinstance(likelihood, HasHazards) else _draw_distribution
    height = draw(fit, ax, groups)
    if _has_bands(likelihood, groups):
        _draw_bands(ax, FollowUp.of(likelihood), groups, fit.level)
    style.legend(ax, "" if next(iter(groups)).startswith(f"{by} = ") else by, loc="best")
    style.label(ax, likelihood.response.name, height, fit.name)


def _has_bands(likelihood: Timed, groups: Mapping[str, Array]) -> bool:
    return _is_right_censored(likelihood) and len(groups) <= risk.MOST_BANDS


def _draw_bands(ax: Axes, follow: FollowUp, groups: Mapping[str, Array], level: float) -> None:
    for j, (name, rows) in enumerate(groups.items()):
        own, colour = follow.take(rows), style.colour(j) if name else style.INK
        risk.draw_band(ax, own.kaplan_meier(), own.interval(level), own.exit.max(), colour)


def _timed(fit: Fit) -> Timed:
    return fit.likelihood if isinstance(fit.likelihood, HasHazards) else cases_of(fit).whole


def _looks(index: int, level: str, estimator: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Those of a group's observed curve and its fitted one."""
    fitted = style.line(index, level or "fitted", 20) | {"linestyle": _DASHES[index], "lw": 1.2}
    observed = {"color": fitted["color"]} if level else {"color": style.INK, "label": estimator}
    return observed, fitted


def _draw_distribution(fit: Fit, ax: Axes, groups: dict[str, Array]) -> str:
    cases = cases_of(fit)
    grid = time_grid(cases)
    for j, (level, rows) in enumerate(groups.items()):
        observed, fitted = _looks(j, level, estimator_name(cases))
        own = cases.whole.take(rows)
        draw_observed(Cases(FittedRows(own, cases.theta)), ax, grid[0], **observed)
        end = own.outcome.values[0].max() if level else grid[-1]
        draw_fitted(_sampled(own, cases.theta), ax, grid[: grid.searchsorted(end) + 1], **fitted)
    return finish_axes(cases, ax, grid, groups)


def _sampled(likelihood: RowWise, theta: Array) -> Cases:
    """Fractional weights are scaled up, as a few cases could not keep their proportions."""
    weights = likelihood.frequencies
    if (weights != np.rint(weights)).any():
        likelihood = likelihood.with_weights(weights * MOST_CASES / weights.sum())
    return Cases(FittedRows(likelihood, theta))


def _draw_hazards(fit: Fit, ax: Axes, groups: dict[str, Array]) -> str:
    follow, expected = FollowUp.of(_timed(fit)), expected_steps(fit, groups)
    start, parts = risk.time_origin(follow), {k: follow.take(rows) for k, rows in groups.items()}
    for j, (level, own) in enumerate(parts.items()):
        observed, fitted = _looks(j, level, "Kaplan-Meier")
        _draw_kaplan_meier(ax, own, start, **observed)
        risk.draw_steps(ax, expected[level], start, own.exit.max(), **fitted)
    risk.finish_axes(ax, start, follow.exit.max(), parts)
    return risk.SURVIVAL


def survival_method(fit: Fit) -> str:
    """A sentence for a paper, on the data's own curves in that figure."""
    likelihood = _timed(fit)
    if not _is_right_censored(likelihood):
        return "Observed curves are Turnbull's estimates."
    bands = ", with pointwise intervals from Greenwood's variance on the log(−log) scale"
    has_bands = _has_bands(likelihood, grouped_rows(likelihood, None)[1])
    return f"Observed curves are Kaplan-Meier estimates{bands if has_bands else ''}."


def survival_figure(name: str, fits: list[Fit]) -> Figure:
    """A panel for each of these fits, which are of the same rows."""
    first, splits = _timed(fits[0]), [grouped_rows(_timed(fit), None) for fit in fits]
    columns = " or ".join(dict.fromkeys(by for by, _ in splits if by))
    is_counted, follow = _is_right_censored(first), FollowUp.of(first)
    caption = (
        f"{'Kaplan-Meier' if is_counted else 'Turnbull'} estimates{columns and f' by {columns}'} "
        "(solid steps), and the fitted survival (dashes), averaged over "
        f"{'those at risk' if isinstance(first, HasHazards) else 'the rows'}."
    )
    if any(_has_bands(first, groups) for _, groups in splits):
        caption += f" A band holds the steps' pointwise {100 * fits[0].level:g}% intervals."
    if is_counted and not follow.is_event.all():
        caption += " Ticks mark censoring."
    if is_counted and np.isfinite(follow.entry).any():
        caption += " A row is at risk only after its entry."
    if first.weights is not None:
        caption += " Each row counts by its weight."
    if not isinstance(first, HasHazards) and first.n > MOST_CASES:
        which = "The fitted curves" if is_counted else "The curves"
        caption += f" {which} use a random sample of up to {MOST_CASES:,} cases each."
    height = risk.height(max(len(groups) for _, groups in splits) if is_counted else 0)
    return Figure(name, caption, [fit.plot.survival for fit in fits], height, len(fits) == 1)
