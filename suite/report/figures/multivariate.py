"""Pictures of a response of several continuous columns."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from suite.inference.fit import Fit
from suite.likelihood import HasCovariance
from suite.report.checks import Cases, cases_of
from suite.report.checks.cases import MOST_GROUPS
from suite.report.checks.residuals import residual_correlations
from suite.report.figures import figure, style
from suite.report.figures.conditional import scatter
from suite.report.figures.marginal import components, require
from suite.response import Distribution

_DIVERGING = LinearSegmentedColormap.from_list("residual", [style.RED, "white", style.BLUE])
_MOST_NUMBERED, _MOST_NAMED = 9, 24


def _cases(fit: Fit, name: str) -> Cases:
    cases = cases_of(fit)
    suits = cases.support.columns and not cases.support.discrete
    require(fit, suits, name, "a response of several continuous columns")
    return cases


def _has_groups(cases: Cases) -> bool:
    return isinstance(cases.likelihood, HasCovariance) and bool(cases.covariates)


@figure(Fit)
def correlations(fit: Fit, ax: Axes) -> None:
    """Observed less fitted correlations between the response's columns."""
    cases = _cases(fit, "correlations")
    names = cases.response.labels
    residuals, size = residual_correlations(fit)[1:, :-1], len(names) - 1
    is_shown = np.tri(size, dtype=bool) & np.isfinite(residuals)
    shown = np.ma.masked_where(~is_shown, residuals)
    reach, edges = max(0.3, np.abs(residuals[is_shown]).max(initial=0)), np.arange(size + 1) - 0.5
    mesh = ax.pcolormesh(edges, edges, shown, cmap=_DIVERGING, vmin=-reach, vmax=reach)
    mesh.set_rasterized(size > _MOST_NAMED)
    if size <= _MOST_NUMBERED:
        for i, j in np.argwhere(is_shown).tolist():
            text = f"{round(residuals[i, j], 2) + 0:.2f}".replace("0.", ".").replace("-", "−")
            ink = "white" if abs(residuals[i, j]) > 0.75 * reach else style.INK
            ax.text(j, i, text, ha="center", va="center", fontsize="small", color=ink)
    else:
        ax.figure.colorbar(mesh, ax=ax, label="observed − fitted")
    if size <= _MOST_NAMED:
        style.name_rows(ax, names[1:], 16)
        style.name_columns(ax, names[:-1], 16)
    ax.set_ylim(size - 0.5, -0.5)
    worst = f", in the worst {cases.covariates[0]}" if _has_groups(cases) else ""
    style.label(ax, "observed − fitted correlation with", f"column{worst}", fit.name)


@figure(Fit)
def ellipses(fit: Fit, ax: Axes) -> None:
    """The first two columns, with the ellipse that should hold 95% of each component or group."""
    cases = _cases(fit, "ellipses")
    scatter(ax, cases.y, cases.outcome.values[1], style.points(0) | {"color": style.GREY})
    turn = np.linspace(0, 2 * np.pi, 73)
    circle = np.sqrt(-2 * np.log(0.05)) * np.array([np.cos(turn), np.sin(turn)])
    for j, (name, part) in enumerate(_parts(cases).items()):
        draws = np.reshape(part.sample(cases.rng(3), 50_000 // part.rows)[:2], (2, -1))
        ring = draws.mean(1, keepdims=True) + np.linalg.cholesky(np.cov(draws)) @ circle
        ax.plot(*ring, **style.line(j), label=name)
    style.legend(ax)
    style.label(ax, cases.response.labels[0], cases.response.labels[1], fit.name)


def _parts(cases: Cases) -> dict[str, Distribution]:
    if _has_groups(cases):
        groups = list(cases.groups(cases.covariates).items())[:MOST_GROUPS]
        return {name: cases.likelihood.take(at).distribution(cases.theta) for name, at in groups}
    parts = enumerate(components(cases, cases.distribution), 1)
    return {f"component {j}": part for j, (_, part) in parts} or {"": cases.distribution}
