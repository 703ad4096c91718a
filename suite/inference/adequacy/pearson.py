"""Pearson's statistic over rows, and its chi-square test for known errors or binned counts."""

import math

import numpy as np
from scipy import special

from suite.fitting import Solution
from suite.inference.adequacy.residuals import standardized, variances
from suite.inference.adequacy.rows import FittedRows, is_independent, rows_of
from suite.numerics import Array

# A cell adds 2 + 1 / expected to the statistic's variance, where a chi-square allows for 2.
LEAST_EXPECTED = 3.0  # the harmonic mean of the expected counts, from which p is given


def pearson_squares(seen: Array, mean: Array, variance: Array) -> Array:
    """The terms of Pearson's chi-square. A count that cannot vary adds nothing."""
    return np.where(variance <= 0, 0.0, standardized(seen - mean, variance) ** 2)


def pearson_statistic(rows: FittedRows) -> float:
    if rows.has_known_errors:
        return float(pulls(rows)[0] ** 2 @ rows.weights)
    return float(pearson_squares(rows.values, rows.means, variances(rows)).sum(0) @ rows.weights)


def pulls(rows: FittedRows) -> Array:
    """Each error in standard deviations; if they are known, on the scale on which it is normal."""
    if rows.has_known_errors:
        return rows.deviations[None] / rows.parameters[rows.dispersion_name]
    return standardized(rows.values - rows.means, variances(rows))


def residual_df(rows: FittedRows, k: float) -> float:
    """A multinomial row has one cell fewer that is free, and none if it is empty."""
    if not rows.support.levels:
        return float(rows.weights.sum() - k)
    return float(rows.weights @ rows.values.any(0) * (len(rows.values) - 1) - k)


@np.errstate(all="ignore")
def chi_square_of(fit: Solution) -> dict[str, float]:
    """Empty where it does not apply. Its p is NaN where the statistic is no chi-square."""
    if not (math.isfinite(fit.loglik) and is_independent(fit.likelihood)) or fit.estimator != "ML":
        return {}
    rows = rows_of(fit, "a chi-square")
    # A family of one's own may have no variance, and a search for it no end.
    has_counts = (rows.family.variance or rows.support.levels) and not rows.has_single_trials
    if not (rows.has_known_errors or (has_counts and rows.is_plain_counts)):
        return {}
    if (df := residual_df(rows, fit.k)) <= 0:
        return {}
    statistic = pearson_statistic(rows)
    is_valid = rows.has_known_errors or _has_ample_counts(rows)
    p = float(special.chdtrc(df, statistic)) if is_valid else math.nan
    return {"statistic": statistic, "df": int(df) if df.is_integer() else df, "p": p}


def _has_ample_counts(rows: FittedRows) -> bool:
    expected = rows.cells()[1]
    weights = rows.weights * (rows.trials > 0)
    inverses = np.where(weights > 0, 1 / expected, 0.0).mean(0)
    return bool(np.average(inverses, weights=weights) <= 1 / LEAST_EXPECTED)
