"""Randomized quantile residuals (Dunn and Smyth, 1996): standard normal if the model is right."""

import numpy as np
from scipy import special

from suite.design.factors import coded
from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation, HasCovariance, RowWise
from suite.numerics import TIE, TINY, Array
from suite.report.checks.cases import Cases, cases_of
from suite.response import Outcome

MOST_RESIDUAL = 8.0  # in a test, one that is further out or infinite counts as this
_STRAIGHT = 0.02  # the share of their variance by which residuals may miss a normal Q-Q line


def quantile_residuals(fit: Fit) -> Array:
    """One for each case; see `Cases`. A response of several columns is judged by one statistic,
    and correlated errors by their innovations."""
    if isinstance(fit.likelihood, HasCorrelation):
        return fit.likelihood.innovations(fit.theta)
    cases = cases_of(fit)
    below, above = _tails(cases)
    inside = (1 - below - above).clip(0)
    share = cases.rng(2).random(cases.count)
    lower, upper = below + share * inside, above + (1 - share) * inside
    if cases.support.single:  # rounding leaves a sliver that would swamp a far tail
        exact = np.equal(*cases.intervals)
        lower, upper = np.where(exact, below, lower), np.where(exact, above, upper)
    return np.where(lower < 0.5, special.ndtri(lower), -special.ndtri(upper))


def statistic_name(cases: Cases) -> str:
    """What the residuals are of, if not the response itself."""
    if cases.support.single or cases.response.is_labelled:
        return ""
    if cases.support.visits:
        return "each animal's captures" if cases.support.histories else "each site's total"
    return "each row's distance from its fitted means"


def _tails(cases: Cases) -> tuple[Array, Array]:
    """The probabilities of a result below, and above, the one seen."""
    values = np.array(cases.outcome.values)
    if cases.support.single:
        lower, upper = cases.intervals
        return cases.distribution.cdf(lower), cases.distribution.sf(upper)
    if cases.response.is_labelled:
        levels, seen = np.arange(len(values))[:, None], values.argmax(0)
        return (cases.means * (levels < seen)).sum(0), (cases.means * (levels > seen)).sum(0)
    if isinstance(cases.likelihood, HasCovariance):
        # A row's squared distance is twice the log density that it loses by not being at its mean.
        gaps, likelihood = np.isnan(values), cases.likelihood
        centred = likelihood.with_outcome(Outcome(list(np.where(gaps, np.nan, cases.means))))
        distance = 2 * (centred.pointwise(cases.theta) - likelihood.pointwise(cases.theta))
        df = (~gaps).sum(0)
        return special.chdtr(df, distance), special.chdtrc(df, distance)
    seen, drawn = _statistic(cases, values[:, None]), _statistic(cases, cases.draws)
    ranks = len(drawn) + 1
    return (drawn < seen - TIE).sum(0) / ranks, (drawn > seen + TIE).sum(0) / ranks


def _statistic(cases: Cases, values: Array) -> Array:
    if cases.support.visits:
        return np.nansum(values, axis=0)
    means = cases.means[:, None]
    if cases.support.levels:
        return ((values - means) ** 2 / means.clip(TINY)).sum(0)
    return _distance(values - means, fitted_covariance(cases))


def _distance(residuals: Array, covariance: Array) -> Array:
    """The squared Mahalanobis distance, over the first axis."""
    return (np.tensordot(np.linalg.inv(covariance), residuals, 1) * residuals).sum(0)


def fitted_covariance(cases: Cases) -> Array:
    """The model's covariance between the response's columns, from its draws."""
    residuals = (cases.draws - cases.means[:, None]).reshape(len(cases.means), -1)
    return residuals @ residuals.T / residuals.shape[1]


def residual_correlations(fit: Fit) -> Array:
    """The observed correlations less the fitted ones, or NaN where the rows give none. Of several
    groups' differences, each is the largest."""
    cases = cases_of(fit)
    if not isinstance(fit.likelihood, HasCovariance):
        residuals = np.array(cases.outcome.values) - cases.means
        return _correlation(residuals @ residuals.T) - _correlation(fitted_covariance(cases))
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
