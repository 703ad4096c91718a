"""The residuals that a report pictures, and tests of their shape."""

import numpy as np
from scipy import special

from suite.design.factors import coded
from suite.inference.adequacy import quantile
from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation, HasCovariance, RowWise
from suite.numerics import Array
from suite.report.checks.cases import Cases, cases_of

MOST_RESIDUAL = 8.0  # in a test, one that is further out or infinite counts as this
_STRAIGHT = 0.02  # the share of their variance by which residuals may miss a normal Q-Q line


def quantile_residuals(fit: Fit) -> Array:
    """One for each case; see `Cases`. A response of several columns is judged by one statistic,
    and correlated errors by their innovations."""
    if isinstance(fit.likelihood, HasCorrelation):
        return fit.likelihood.innovations(fit.theta)
    return quantile.quantile_residuals(cases_of(fit))


def statistic_name(cases: Cases) -> str:
    """What the residuals are of, if not the response itself."""
    if cases.support.single or cases.response.is_labelled:
        return ""
    if cases.support.visits:
        return "each animal's captures" if cases.support.histories else "each site's total"
    return "each row's distance from its fitted means"


def residual_correlations(fit: Fit) -> Array:
    """The observed correlations less the fitted ones, or NaN where the rows give none. Of several
    groups' differences, each is the largest."""
    cases = cases_of(fit)
    if not isinstance(fit.likelihood, HasCovariance):
        residuals = np.array(cases.outcome.values) - cases.means
        return _correlation(residuals @ residuals.T) - _correlation(
            quantile.fitted_covariance(cases)
        )
    found = np.array(
        [
            _correlation(group.sample_covariance) - _correlation(group.implied(fit.theta)[1])
            for group in _groups(cases.whole)
            if isinstance(group, HasCovariance)
        ]
    )
    return np.take_along_axis(found, np.nan_to_num(abs(found), nan=-1).argmax(0)[None], 0)[0]


def _groups(whole: RowWise) -> list[RowWise]:
    """A covariance structure on the rows of each of its groups, which are its one covariate."""
    if not whole.covariates:
        return [whole]
    codes = coded(whole.data[whole.covariates[0]])[0]
    return [whole.take(np.flatnonzero(codes == code)) for code in np.unique(codes)]


def _correlation(covariance: Array) -> Array:
    spread = np.sqrt(np.diag(covariance))
    return covariance / np.outer(spread, spread)


def normal_scores(n: int) -> Array:
    """Where n sorted standard normal values are expected to lie (Blom, 1958)."""
    return special.ndtri((np.arange(n) + 0.625) / (n + 0.25))


def misshapen(residuals: Array) -> float:
    """The Shapiro-Francia p of the residuals (Royston, 1993), which sees skew and heavy tails.
    It is 1 where their Q-Q plot is straight to the eye."""
    values = np.sort(residuals).clip(-MOST_RESIDUAL, MOST_RESIDUAL)
    if (n := len(values)) < 5 or not np.ptp(values) > 0:
        return 1.0
    shortfall, u = 1 - np.corrcoef(values, normal_scores(n))[0, 1] ** 2, np.log(n)
    mean, sd = -1.2725 + 1.0521 * (np.log(u) - u), 1.0308 - 0.26758 * (np.log(u) + 2 / u)
    return float(special.ndtr((mean - np.log(shortfall)) / sd)) if shortfall > _STRAIGHT else 1.0


def departure(residuals: Array) -> float:
    """The Kolmogorov-Smirnov p of the residuals; conservative, as parameters are estimated."""
    u = np.sort(special.ndtr(residuals))
    steps = np.arange(len(u) + 1) / len(u)
    gap = max((u - steps[:-1]).max(), (steps[1:] - u).max())
    return float(special.kolmogorov(gap * np.sqrt(len(u))))
