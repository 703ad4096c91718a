"""Whether a model fits: the picture that suits its response, and its residuals."""

import numpy as np
from matplotlib.axes import Axes
from scipy import special

from suite.errors import InputError
from suite.families.family import Layout
from suite.inference.adequacy import Goodness, pearson
from suite.inference.fit import Fit
from suite.report.checks import Cases, cases_of, normal_scores, quantile_residuals
from suite.report.figures import figure, style
from suite.report.figures.marginal import require

_FEW_CASES = 20
_MOST_QUANTILES = 120
_MOST_BARS = 200  # more would merge, and are left out


def pictures(fit: Fit) -> list[str]:
    """The figures that suit a fit, the most telling first."""
    cases = cases_of(fit)
    support, model = cases.support, fit.model
    if not cases.has_distribution:
        return ["density"] if support.single else []
    conditional = ["curve" if cases.axis else "calibration"] if cases.covariates else []
    if cases.has_known_errors and cases.axis and not model.transform and not cases.family.log_of:
        return ["errorbars"]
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
    if _is_histogram(cases) and cases.axis:
        return ["curve"]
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


@figure(Fit)
def errorbars(fit: Fit, ax: Axes) -> None:
    """The fitted curve over the measurements, each with a bar of one known error either side."""
    cases = cases_of(fit)
    require(fit, "errorbars" in pictures(fit), "errorbars", "known errors and one covariate")
    fit.plot.curve(ax)
    if cases.count <= _MOST_BARS:
        x, reach = (
            cases.data.numeric(cases.axis or ""),
            cases.parameters[cases.dispersion_name],
        )
        ax.vlines(x, cases.y - reach, cases.y + reach, color=style.GREY, linewidth=0.8, zorder=1)


def has_pulls(fit: Fit) -> bool:
    """Whether a reader expects them: for known errors, or a count in each bin of one covariate."""
    return bool(fit.chi_square) and (cases_of(fit).has_known_errors or _is_histogram(cases_of(fit)))


def _is_histogram(cases: Cases) -> bool:
    """Whether each row is a plain count, and every covariate rises down the rows, as bins do."""
    if not cases.covariates or cases.factors or cases.support.trials or not cases.support.single:
        return False
    rises = all(np.all(np.diff(cases.data.numeric(name)) > 0) for name in cases.covariates)
    return rises and not cases.is_given_effects and cases.is_plain_counts


@figure(Fit)
def pulls(fit: Fit, ax: Axes) -> None:
    """Each row's error in standard deviations, along the one covariate or else down the rows."""
    cases, test = cases_of(fit), fit.chi_square
    needs = "known errors or counts, with degrees of freedom to spare"
    require(fit, bool(test) and cases.support.single, "pulls", needs)
    values = pearson.pulls(cases)[0]
    x = cases.data.numeric(cases.axis) if cases.axis else np.arange(1, cases.count + 1)
    for reach, alpha in ((2, 0.35), (1, 0.6)):
        ax.axhspan(-reach, reach, color=style.PALE, alpha=alpha, linewidth=0)
    ax.axhline(0, **style.RULE)
    is_few = cases.count <= _MOST_BARS
    if is_few:
        ax.vlines(x, 0, values, color=style.BLUE, linewidth=0.9)
    size = 3.5 if is_few else 1.5
    ax.plot(x, values, **style.points(0), markersize=size, markeredgewidth=0, rasterized=not is_few)
    top = 1.3 * max(2.5, np.abs(values[np.isfinite(values)]).max(initial=0))
    ax.set_ylim(-top, top)
    summary = f"χ² / df = {test['statistic']:,.1f} / {test['df']:,.10g}"
    ax.text(0.98, 0.98, summary, transform=ax.transAxes, ha="right", va="top", fontsize="small")
    style.label(ax, cases.axis or "row", "pull", fit.name)


@figure(Goodness)
def replicates(test: Goodness, ax: Axes) -> None:
    """Pearson's statistic on data drawn from the fit, with a line at that of the real data."""
    # Rare histories give a long tail, which would squeeze the rest into one bar.
    top = max(np.quantile(test.simulated, 0.99), test.simulated.min() + 1)
    ax.hist(
        test.simulated, 30, range=(test.simulated.min(), top), color=style.PALE, label="simulated"
    )
    ax.axvline(test.statistic, color=style.RED, label="observed")
    style.legend(ax)
    style.label(ax, "Pearson's statistic", "replicates", test.model)
