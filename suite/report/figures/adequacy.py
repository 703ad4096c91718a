"""Whether a model fits: the picture that suits its response, and its residuals."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from suite.errors import InputError
from suite.families.family import Layout
from suite.inference.fit import Fit
from suite.report.checks import cases_of, normal_scores, quantile_residuals
from suite.report.figures import figure, style

_FEW_CASES = 20
_MOST_QUANTILES = 120


def pictures(fit: Fit) -> list[str]:
    """The figures that suit a fit, the most telling first."""
    cases = cases_of(fit)
    support, model = cases.support, fit.model
    if not cases.has_distribution:
        return ["density"] if support.single else []
    conditional = ["curve" if cases.axis else "calibration"] if cases.covariates else []
    if support.visits:
        return ["rootogram"] if support.histories else ["rootogram", *conditional]
    if support.columns:
        # Correlations that are all free are fitted exactly, so their residuals show nothing.
        ruled = (model.parameters.get(name) for name in model.rules)
        constrained = fit.fit_indices or any(p and p.layout is Layout.PAIRS for p in ruled)
        names = ["correlations", *conditional] if constrained else conditional
        return ["ellipses", *names] if model.components > 1 or not names else names
    if support.levels:
        return [*conditional, "frequencies"]
    if cases.is_censored or isinstance(model.truncate.lower, str):
        return ["survival", "curve"] if cases.axis and not cases.factors else ["survival"]
    if not support.discrete:
        shaped = not conditional or model.components > 1 or model.zero or cases.model.is_truncated
        return [*conditional, "density"] if shaped else conditional
    counts = "frequencies" if cases.count < _FEW_CASES or cases.is_binary else "rootogram"
    return conditional or [counts] if support.trials else [counts, *conditional]


@figure(Fit)
def fitted(fit: Fit, ax: Axes) -> None:
    """Fitted over observed, in the form that suits the response."""
    if not pictures(fit):
        raise InputError(
            f"the family of {fit.name!r} cannot be pictured. Give it a sample function."
        )
    getattr(fit.plot, pictures(fit)[0])(ax)


@figure(Fit)
def residuals(fit: Fit, ax: Axes) -> None:
    """A normal Q-Q plot of randomized quantile residuals, with a pointwise 95% envelope."""
    values = np.sort(quantile_residuals(fit))
    n = len(values)
    expected = normal_scores(n)
    # Evenly along the axis, which keeps every point of the tails.
    marks = np.linspace(expected[0], expected[-1], _MOST_QUANTILES)
    at = np.arange(n) if n <= len(marks) else np.unique(np.searchsorted(expected, marks))
    ends = special.ndtri(special.betaincinv(at + 1, n - at, np.array([[0.025], [0.975]])))
    ax.fill_between(expected[at], *ends, color=style.PALE, linewidth=0)
    ax.axline((0, 0), slope=1, **style.RULE)
    ax.plot(expected[at], values[at], **style.points(0), markersize=3.2, markeredgewidth=0)
    if lost := int((~np.isfinite(values)).sum()):
        ax.text(0.03, 0.97, f"{lost:,} off the scale", transform=ax.transAxes, va="top")
    style.label(ax, "normal quantile", "quantile residual", fit.name)
