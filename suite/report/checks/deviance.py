"""The deviance against the saturated model, where it has a chi-square distribution."""

from typing import NamedTuple

import numpy as np
from scipy import special

from suite.families import deviances
from suite.inference.adequacy.rows import rows_of
from suite.inference.fit import Fit
from suite.likelihood import RowWise, offers, refusal
from suite.numerics import Array
from suite.report.checks.cases import cases_of

AMPLE_COUNT = 5
_AMPLE_SHARE = 0.75
_MOST_BIAS = 0.3  # of the deviance's mean, in its standard deviations


class Deviance(NamedTuple):
    """`pooled` says that rows with the same covariates were added up first."""

    statistic: float
    df: float
    p: float
    pooled: bool


def has_saturated_model(fit: Fit) -> bool:
    """Whether it is of the kind whose deviance a reader expects to be tested."""
    if not offers(fit.likelihood, RowWise) or cases_of(fit).is_binary:
        return False
    return rows_of(fit, "that test").is_plain_counts


def deviance_test(fit: Fit) -> Deviance | str:
    """The test, or why it does not apply."""
    if fit.status != "ok" or fit.estimator != "ML" or not np.isfinite(fit.loglik):
        return "the estimate is not an interior maximum of the likelihood"
    if fit.scaling.c_hat > 1:
        return "under c-hat the counts are not taken to follow their family"
    if cause := refusal(fit.likelihood, RowWise, "that test"):
        return cause
    rows = rows_of(fit, "that test")
    if not rows.is_plain_counts:
        return "that test is for plain Poisson, binomial and multinomial counts"
    (observed, expected), weights = rows.cells(), rows.weights
    if test := _test(observed, expected, weights, fit.size, pooled=False):
        return test
    patterns = rows.patterns()
    observed, expected = (
        np.array([np.bincount(patterns, weights * column) for column in cells])
        for cells in (observed, expected)
    )
    weights = np.ones(observed.shape[1])
    if _df(observed, weights, fit.size) <= 0:
        return "the rows' expected counts are too small for the chi-square, and pooled they leave no df"
    test = _test(observed, expected, weights, fit.size, pooled=True)
    return test or "the expected counts are too small for the chi-square"


def _df(cells: Array, weights: Array, k: int) -> float:
    return float(weights.sum() * max(len(cells) - 1, 1) - k)


def _test(
    observed: Array, expected: Array, weights: Array, k: int, pooled: bool
) -> Deviance | None:
    df, expected = _df(observed, weights, k), expected.clip(0)
    ample = np.average((expected >= AMPLE_COUNT).mean(0), weights=weights)
    # Each cell adds about 1 / (6 expected) to the mean (Williams, 1976), which many cells pile up.
    bias = (1 / (6 * expected.clip(1 / 3))).sum(0) @ weights
    if df <= 0 or ample < _AMPLE_SHARE or bias > _MOST_BIAS * np.sqrt(2 * df):
        return None
    statistic = float(deviances.poisson(observed, expected).sum(0) @ weights)
    return Deviance(statistic, df, float(special.chdtrc(df, statistic)), pooled)
