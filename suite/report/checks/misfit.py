"""The ways in which a fit plainly fails its data, each as a clause for the finding."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, special

from suite.inference.adequacy import quantile
from suite.inference.adequacy.pearson import pearson_squares
from suite.inference.adequacy.rows import FittedRows
from suite.inference.fit import Fit
from suite.likelihood import HasCorrelation, offers
from suite.likelihood.hazards import HasHazards
from suite.numerics import TOLERANCE, Array
from suite.numerics.surface import central_differences
from suite.report.checks.cases import Cases, cases_of, has_cases
from suite.report.checks.correlogram import correlogram
from suite.report.checks.deviance import Deviance, deviance_test
from suite.report.checks.histories import history_test
from suite.report.checks.residuals import MOST_RESIDUAL, departure, misshapen, quantile_residuals
from suite.report.table import p_value

_MISFIT = 0.05  # the p of an overall test of fit that counts against a model
_PATTERN = 0.01  # stricter for patterns in residuals, as several are looked for
_TINY_P = 0.001  # a smaller p is shown as a bound
_FEWEST, _MOST_PARAMETERS = 12, 300  # the cases, and parameters, with which patterns are looked for
_FEWEST_DF = 5  # with fewer, Pearson's ratio is mostly noise
_OVERDISPERSED = 1.2  # a smaller ratio widens an interval by under a tenth
_SORTED = 0.7  # the share of rises from which rows count as sorted by their response, in runs


def misfits(fit: Fit) -> Iterator[str]:
    if (p := fit.fit_indices.get("p", 1)) < _MISFIT:
        yield f"even the leader fits worse than an unrestricted covariance ({_shown(p)})"
    elif offers(fit.likelihood, HasHazards):
        yield from _changing_effects(fit)
    elif (test := history_test(fit)) and test.p < _MISFIT:
        shown = _shown(test.p) if test.reached else f"p < {test.p:.2g}"
        yield (
            f"even the leader does not fit the detection histories ({shown}, "
            f"c-hat = {test.c_hat:.2g}), so its intervals may be too narrow"
        )
    elif has_cases(fit) and cases_of(fit).has_distribution:
        cases, residuals = cases_of(fit), quantile_residuals(fit)
        yield from _of_distribution(fit, residuals)
        if cases.is_given_effects:  # fitted effects leave residuals that are not independent
            return
        if isinstance(fit.likelihood, HasCorrelation):
            if (p := correlogram(fit).p) < _PATTERN:
                yield f"even the leader leaves some of its errors' correlation unexplained ({_shown(p)})"
        elif cases.count >= _FEWEST and cases.support.single and fit.size <= _MOST_PARAMETERS:
            residuals = residuals.clip(-MOST_RESIDUAL, MOST_RESIDUAL)
            if any(_serial_correlation(cases, _drawn_again(cases))):  # or one draw made it up
                yield from _serial_correlation(cases, residuals)
            if fit.size < cases.count / 4:  # with more, the residuals are far from independent
                yield from _trends(cases, residuals)


def _drawn_again(cases: Cases) -> Array:
    """The residuals from another seed. Those of exact, continuous values are the same."""
    rows = FittedRows(cases.likelihood, cases.theta, cases.seed + 1)
    return quantile.quantile_residuals(rows).clip(-MOST_RESIDUAL, MOST_RESIDUAL)


def _shown(p: float) -> str:
    return f"p < {_TINY_P}" if p < _TINY_P else f"p = {p_value(p).text}"


def _changing_effects(fit: Fit) -> Iterator[str]:
    if fit.status == "ok" and fit.size:
        overall = fit.proportional_hazards()["p"].iloc[-1]
        if overall < _MISFIT:
            yield (
                f"the leader's hazards are not proportional ({_shown(overall)}), so some of its "
                "hazard ratios are only averages over time"
            )


def _of_distribution(fit: Fit, residuals: Array) -> Iterator[str]:
    """The one that says most, since each of these faults brings on the next."""
    test, spread = deviance_test(fit), dispersion(fit)
    c_hat = fit.scaling.c_hat
    if cases_of(fit).has_known_errors and (p := fit.chi_square.get("p", 1)) < _MISFIT:
        yield f"even the leader misses the data by more than their stated errors ({_shown(p)})"
    elif spread and spread.ratio > _OVERDISPERSED * c_hat and spread.p < _PATTERN:
        beyond = f", where c-hat allows for {c_hat:.3g}" if c_hat > 1 else ""
        yield (
            f"even the leader is overdispersed (Pearson's chi-square is {spread.ratio:.1f} times its "
            f"degrees of freedom{beyond}), so its intervals are too narrow and its p-values too small"
        )
    elif c_hat > 1:
        origin = "given " if fit.scaling.df == np.inf else "estimated "
        if fit.model.support.visits:  # a bootstrap's estimate has no df either
            origin = ""
        yield f"the errors and tests are scaled by the {origin}overdispersion, c-hat = {c_hat:.3g}"
    elif isinstance(test, Deviance) and test.p < _MISFIT:
        yield f"even the leader fits worse than the saturated model ({_shown(test.p)})"
    elif cases_of(fit).is_given_effects:  # they shrink the residuals, so only an excess counts
        return
    elif fit.model.resolved_family.endless and fit.status == "boundary":
        return  # its bound rests on some rows, whose residuals are therefore infinite
    elif min(departure(residuals), misshapen(residuals)) < _TINY_P:
        yield f"even the leader's residuals depart from its distribution (p < {_TINY_P})"


class Dispersion(NamedTuple):
    """Pearson's chi-square over its degrees of freedom, and the chance of one as large."""

    ratio: float
    p: float


@np.errstate(all="ignore")
def dispersion(fit: Fit) -> Dispersion | None:
    """For counts. Its p is from draws from the fit, since small counts have no chi-square."""
    cases = cases_of(fit)
    df = cases.count * (1 - fit.k / fit.n)
    if (
        not (cases.support.single and cases.support.discrete)
        or cases.is_binary
        or cases.is_censored
        or df < _FEWEST_DF
    ):
        return None
    mean, variance = cases.means[0], cases.distribution.variance()
    ratio = pearson_squares(cases.y, mean, variance).sum() / df
    drawn = pearson_squares(cases.draws[0], mean, variance).sum(-1) / cases.count
    # A gamma distribution with the draws' variance reaches further into the tail than they do.
    shape = 1 / drawn.var()
    return Dispersion(
        float(ratio), float(special.gammaincc(shape, shape * ratio / fit.scaling.c_hat))
    )


def _numeric_covariates(cases: Cases) -> dict[str, Array]:
    return {
        name: cases.data.numeric(name) for name in cases.covariates if name not in cases.factors
    }


def _serial_correlation(cases: Cases, residuals: Array) -> Iterator[str]:
    """Along a covariate that steps evenly, as time does, or else down the rows."""
    if cases.whole.weights is not None:  # copies of a row stand side by side
        return
    orders = {
        f"along {name}": np.argsort(x)
        for name, x in _numeric_covariates(cases).items()
        if (steps := np.diff(np.sort(x))).min() > 0 and steps.max() < 10 * steps.min()
    }
    changes = np.diff(cases.y)
    fewer, more = sorted([(changes > 0).sum(), (changes < 0).sum()])
    if more < _SORTED * (fewer + more) and fewer > cases.count / 20:
        orders["from row to row"] = np.arange(cases.count)
    if not orders:
        return
    basis = _fitted_directions(cases)
    for where, order in orders.items():
        centred = residuals[order] - residuals.mean()
        r = centred[1:] @ centred[:-1] / (centred @ centred)
        mean, sd = _lag_moments(basis[order])
        # The residuals of counts are partly drawn at random, which takes the mean back toward 0.
        if 2 * special.ndtr(-max(r - max(mean, 0), min(mean, 0) - r) / sd) < _PATTERN:
            yield (
                f"the leader's residuals show serial correlation {where} ({r:.2f} at lag 1), "
                "but its intervals and tests assume independent rows"
            )
            return


@np.errstate(all="ignore")
def _fitted_directions(cases: Cases) -> Array:
    """An orthonormal basis of the ways in which the parameters can move the rows' means."""
    slopes = np.ones((cases.count, 1))
    if len(cases.theta):
        slopes = central_differences(
            lambda theta: cases.likelihood.distribution(theta).mean(), cases.theta
        )
    return linalg.orth(np.nan_to_num(slopes, posinf=0, neginf=0), TOLERANCE)


def _lag_moments(basis: Array) -> tuple[float, float]:
    """The mean and standard deviation of the lag-1 correlation of independent errors, once these
    directions are fitted (Durbin and Watson, 1950). Replicates side by side make it negative."""
    n, k = basis.shape
    padded = np.pad(basis, ((1, 1), (0, 0)))
    lagged = (padded[2:] + padded[:-2]) / 2
    inner, df = basis.T @ lagged, max(n - k, 1)
    first, second = -np.trace(inner), (n - 1) / 2 - 2 * np.sum(lagged**2) + np.sum(inner**2)
    return first / df, np.sqrt(max(2 * (second - first**2 / df) / (df * (df + 2)), 1 / n))


def _trends(cases: Cases, residuals: Array) -> Iterator[str]:
    """Tests for a bend in the residuals along each covariate, and for a changing spread."""
    covariates = _numeric_covariates(cases)
    bends = {name: _added_term_p(residuals, x, _scores(x) ** 2) for name, x in covariates.items()}
    if bends and bends[name := min(bends, key=bends.__getitem__)] * len(bends) < _PATTERN:
        yield f"the leader's residuals bend along {name}, so its mean may have the wrong shape"
    elif cases.covariates and not cases.support.discrete:
        if _added_term_p(abs(residuals), _scores(cases.means[0])) < _PATTERN:
            yield "the spread of the leader's residuals changes with the fitted mean, more than it allows"


def _scores(x: Array) -> Array:
    """Centred ranks, which no outlier can dominate."""
    return pd.Series(x).rank().to_numpy() - (len(x) + 1) / 2


@np.errstate(all="ignore")
def _added_term_p(y: Array, *columns: Array) -> float:
    """The p of the last column in a regression with HC3 errors; 1 if the others span it."""
    basis, triangle = np.linalg.qr(np.column_stack([np.ones(len(y)), *columns]))
    if not abs(triangle[-1, -1]) > TOLERANCE * np.linalg.norm(columns[-1]):
        return 1.0
    errors = (y - basis @ (y @ basis)) / (1 - (basis**2).sum(1))
    t = y @ basis[:, -1] / np.linalg.norm(errors * basis[:, -1])
    return float(np.nan_to_num(2 * special.stdtr(len(y) - basis.shape[1], -abs(t)), nan=1.0))
