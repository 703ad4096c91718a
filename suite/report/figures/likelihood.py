"""The likelihood itself: curves, contours, and outcomes against parameter values."""

from dataclasses import replace

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter, NullFormatter

from suite.inference.fit import Fit
from suite.inference.outcomes import OutcomeTable
from suite.inference.views import Contour, Profile
from suite.report.figures import figure, style
from suite.report.tables.likelihood import rounded_interval

_NARROW = 0.9  # the correlation beyond which a contour's grid follows the ridge
_BLUES = LinearSegmentedColormap.from_list("probability", ["white", style.BLUE])


def _scale(ax: Axes, side: str, is_log: bool) -> None:
    if is_log:
        ax.set(**{f"{side}scale": "log"})
        axis = getattr(ax, f"{side}axis")
        axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axis.set_minor_formatter(NullFormatter())
    else:
        ax.locator_params(axis=side, nbins=5)  # type: ignore[arg-type]


@figure(Profile)
def curve(profile: Profile, ax: Axes) -> None:
    """The likelihood relative to its maximum, with the estimate and the interval marked."""
    table = profile.table.sort_values("value")
    x, relative = table.value.to_numpy(), table.relative.to_numpy()
    ends = np.clip([profile.lower, profile.upper], x[0], x[-1])
    estimate, lower, upper = (end.text.replace("-", "−") for end in rounded_interval(profile))
    ax.plot(x, relative, color=style.BLUE)
    if np.isfinite(ends).all():
        inside = np.r_[ends[0], x[(x > ends[0]) & (x < ends[1])], ends[1]]
        ax.fill_between(inside, np.interp(inside, x, relative), color=style.BLUE, alpha=0.15, lw=0)
        name = f"{100 * profile.level:g}%: {lower} to {upper}".replace("inf", "∞")
        height = np.exp(profile.cutoff - profile.maximum)
        ax.plot(ends, [height, height], color=style.RED, label=name)
        for shown, end, onward in zip(ends, (profile.lower, profile.upper), "<>"):
            ax.plot(shown, height, color=style.RED, marker="|" if shown == end else onward)
    if x[0] <= profile.estimate <= x[-1]:
        ax.vlines(profile.estimate, 0, 1, **style.RULE, linestyle=":")
        ax.plot(profile.estimate, 1, "o", color=style.INK, ms=4, label=f"maximum at {estimate}")
    _scale(ax, "x", profile.log_scale)
    ax.set(ylim=(0, 1.32), yticks=[0, 0.25, 0.5, 0.75, 1])
    style.legend(ax, loc="upper right", borderaxespad=0)
    style.label(ax, profile.name, "relative likelihood", profile.model)


def _regions(contour: Contour, ax: Axes, second: str, slope: float = 0.0) -> None:
    """The contour's second coordinate is the parameter `second`, less `slope` times the first."""
    table, levels = contour.table, sorted({0.5, contour.level, 0.99}, reverse=True)
    x, y = np.meshgrid(table.index, table.columns)
    # Far values are capped, so that a cliff or an impossible cell does not bend the lines.
    depth = np.sqrt(np.nan_to_num(contour.maximum - table.to_numpy().T, nan=50).clip(0, 50))
    for j, level in enumerate(levels):
        rim = np.sqrt(contour.maximum - contour.cutoff_at(level))
        grid = x, y + slope * x, depth
        dashes = "-" if level == contour.level else ":" if j else "--"
        ax.contourf(*grid, [-1, rim], colors=[style.BLUE], alpha=0.1)
        if depth.min() < rim < depth.max():
            ax.contour(*grid, [rim], colors=[style.BLUE], linewidths=1.1, linestyles=dashes)
        ax.plot([], [], color=style.BLUE, lw=1.1, linestyle=dashes, label=f"{100 * level:g}%")
    a, b = contour.estimates
    ax.plot(a, b + (slope and slope * a), "o", color=style.INK, markersize=4, label="maximum")
    for side, is_log in zip("xy", contour.log_scales):
        _scale(ax, side, is_log)
    style.legend(ax)
    style.label(ax, contour.names[0], second, contour.model)


@figure(Contour)
def regions(contour: Contour, ax: Axes) -> None:
    """Joint confidence regions around the maximum."""
    _regions(contour, ax, contour.names[1])


def _ridge_slope(fit: Fit, a: str, b: str) -> float:
    """The slope of b on a, if their ridge is too narrow for an upright grid; otherwise 0."""
    free = [e.name for e in fit.likelihood.estimands if e.link.name == "identity"]
    if a not in free or b not in free or "`" in a + b:
        return 0.0
    (aa, ab), (_, bb) = fit.covariance.loc[[a, b], [a, b]].to_numpy()
    return float(ab / aa) if ab**2 > _NARROW**2 * aa * bb else 0.0


def draw_contour(fit: Fit, upright: Contour, words: dict[str, str], ax: Axes) -> None:
    a, b = upright.names
    slope = _ridge_slope(fit, a, b)
    along = f"`{b}` - ({slope!r}) * `{a}`"
    shown = fit.contour(a, along, len(upright.table)) if slope else upright
    first, second = (words.get(name, name) for name in upright.names)
    _regions(replace(shown, names=(first, second)), ax, second, slope)


@figure(OutcomeTable)
def probabilities(outcomes: OutcomeTable, ax: Axes) -> None:
    """Each row is a distribution; the outlined column, of what was seen, is the likelihood."""
    table = outcomes.table
    down, across = (np.arange(size + 1) - 0.5 for size in table.shape)
    mesh = ax.pcolormesh(across, down, table.to_numpy(), cmap=_BLUES, rasterized=table.size > 400)
    at = list(table.columns).index(outcomes.observed)
    ax.axvspan(at - 0.5, at + 0.5, fill=False, edgecolor=style.RED, linewidth=1.5)
    rows, columns = (range(0, size, -(-size // (11 if size < 100 else 6))) for size in table.shape)
    ax.set_yticks(rows, [f"{table.index[j]:.3g}" for j in rows])
    ax.set_xticks(columns, [table.columns[j] for j in columns], fontsize="small")
    ax.figure.colorbar(mesh, ax=ax, label="probability")
    style.label(ax, "total" if outcomes.is_total else "outcome", outcomes.name, outcomes.model)


@figure(Fit)
def likelihood(fit: Fit, ax: Axes, name: str | None = None) -> None:
    """The likelihood curve of one parameter, profiled over the others."""
    curve(fit.profile(name), ax)


@figure(Fit)
def contour(fit: Fit, ax: Axes, a: str, b: str) -> None:
    """The likelihood's contours over two parameters, profiled over the others."""
    draw_contour(fit, fit.contour(a, b), {}, ax)
