"""Summaries of replicates, each with its Monte Carlo standard error."""

import math

import numpy as np

from suite.numerics import Array
from suite.workflows.estimators.quantities import OK, Estimates, Quantities

MOMENTS = ("bias", "rmse", "variance", "skewness", "kurtosis")


def _jackknife(left_out: Array) -> Array:
    """The standard error of a statistic, from its values with each draw (axis 0) left out."""
    return np.sqrt((len(left_out) - 1) * left_out.var(0))


def cramer_rao(quantities: Quantities, theta: Array, draws: Array) -> tuple[Array, Array]:
    """Each quantity's bound and its error, from independent draws of the information.

    Both are NaN where there is too little information to measure.
    """
    total, count = draws.sum(0), len(draws)
    informations = np.array([total / count, *((total - draws) / (count - 1))])
    points, status = np.tile(theta, (count + 1, 1)), np.full(count + 1, OK)
    bounds = quantities.wald(points, np.linalg.pinv(informations), 1.0, status).se ** 2
    error = _jackknife(bounds[1:])
    known = error < bounds[0] / 4
    return np.where(known, bounds[0], np.nan), np.where(known, error, np.nan)


def rate(hits: Array) -> tuple[float, float]:
    """Half a hit and half a miss enter the error, so that a rate of 0 or 1 does not look exact."""
    if not len(hits):
        return math.nan, math.nan
    padded = (hits.sum() + 0.5) / (len(hits) + 1)
    return float(hits.mean()), math.sqrt(padded * (1 - padded) / len(hits))


@np.errstate(all="ignore")
def moments(errors: Array) -> dict[str, float]:
    """Bias, RMSE, variance, skewness and excess kurtosis, with jackknife errors as NAME_se."""
    count = len(errors)
    if count < 3:
        return {name + tail: math.nan for name in MOMENTS for tail in ("", "_se")}
    centre, scale = errors.mean(), errors.std() or 1.0
    powers = ((errors - centre) / scale) ** np.arange(1, 5)[:, None]

    def summary(sums: Array, n: int) -> Array:
        m1, m2, m3, m4 = sums / n
        spread = np.maximum(m2 - m1**2, 0.0)
        bias, third = centre + scale * m1, m3 - 3 * m1 * m2 + 2 * m1**3
        fourth = m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4
        rmse, variance = np.sqrt(bias**2 + scale**2 * spread), scale**2 * spread * n / (n - 1)
        return np.array([bias, rmse, variance, third / spread**1.5, fourth / spread**2 - 3])

    values = summary(powers.sum(1), count)
    spreads = _jackknife(summary(powers.sum(1, keepdims=True) - powers, count - 1).T)
    return {
        name + tail: float(number)
        for name, *pair in zip(MOMENTS, values, spreads)
        for tail, number in zip(("", "_se"), pair)
    }


def performance(
    found: Estimates, j: int, true: float, bound: float, bound_se: float
) -> dict[str, float]:
    """Moments are of the `used` replicates, those with a finite estimate. Coverage is of all,
    and one without an interval is a miss."""
    errors = found.estimate[:, j] - true
    measures = moments(errors[np.isfinite(errors)])
    ratio = measures["variance"] / bound
    coverage = rate((found.lower[:, j] <= true) & (true <= found.upper[:, j]))
    return {
        "true": true,
        "used": int(np.isfinite(errors).sum()),
        **measures,
        "bound": bound,
        "bound_se": bound_se,
        "ratio": ratio,
        "ratio_se": math.hypot(measures["variance_se"], ratio * bound_se) / bound,
        "coverage": coverage[0],
        "coverage_se": coverage[1],
    }
