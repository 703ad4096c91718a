"""How estimators, criteria and tests did over the replicates, with Monte Carlo standard errors."""

import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from suite.comparison.lrtest import chi_square_p, snapped
from suite.fitting import Scaling
from suite.inference.entries import Entry, attributes
from suite.inference.information import PLAIN, information
from suite.numerics import ROUNDING, TOLERANCE, Array
from suite.workflows.estimators.quantities import OK, Estimates, Quantities
from suite.workflows.simulation.replicates import Batch, Plan

MOMENTS = ("bias", "rmse", "variance", "skewness", "kurtosis")
_RESAMPLES = 100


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
    bounds = quantities.wald(points, np.linalg.pinv(informations), 0.5, status).se ** 2
    error = _jackknife(bounds[1:])
    known = error < bounds[0] / 4
    return np.where(known, bounds[0], np.nan), np.where(known, error, np.nan)


def rate(hits: Array) -> tuple[float, float]:
    """The share of hits and its error, padded by half a hit and half a miss so that it is never
    0."""
    if not len(hits):
        return math.nan, math.nan
    padded = (hits.sum() + 0.5) / (len(hits) + 1)
    return float(hits.mean()), math.sqrt(padded * (1 - padded) / len(hits))


@np.errstate(all="ignore")
def moments(errors: Array) -> dict[str, float]:
    """Bias, RMSE, variance, skewness and excess kurtosis, with jackknife errors as NAME_se."""
    count, names = len(errors), [name + tail for name in MOMENTS for tail in ("", "_se")]
    if count < 3:
        return dict.fromkeys(names, math.nan)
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
    return dict(zip(names, np.c_[values, spreads].ravel().tolist()))


def performance(
    found: Estimates,
    j: int,
    true: float,
    bound: float,
    bound_se: float,
    *,
    has_intervals: bool = True,
) -> dict[str, float]:
    """One estimator's measures for quantity `j`. Moments are of the `used` replicates, those with a
    finite estimate. Coverage is of all, and one without an interval is a miss."""
    errors = found.estimate[:, j] - true
    measures = moments(errors[np.isfinite(errors)])
    ratio = measures["variance"] / bound
    coverage, coverage_se = rate((found.lower[:, j] <= true) & (true <= found.upper[:, j]))
    if not has_intervals:
        coverage = coverage_se = math.nan
    return {
        "true": true,
        "used": int(np.isfinite(errors).sum()),
        **measures,
        "bound": bound,
        "bound_se": bound_se,
        "ratio": ratio,
        "ratio_se": math.hypot(measures["variance_se"], ratio * bound_se) / bound,
        "coverage": coverage,
        "coverage_se": coverage_se,
    }


class Pair(NamedTuple):
    """A test of the study: its `references`, and whether the true model lies in its null."""

    null: str
    alternative: str
    references: tuple[str, ...]
    null_holds: bool


def picks(logliks: Mapping[str, Array], plan: Plan, size: int) -> Iterator[Entry]:
    """How often each criterion picks each model. A failed fit is not picked, and ties share."""
    loglik, n = np.array(list(logliks.values())), len(plan.samples[size].rows)
    k = np.array([[plan.rivals[name].size] for name in logliks], dtype=float)
    for criterion in PLAIN:
        scores = np.nan_to_num(information(criterion, loglik, k, n), nan=np.inf, posinf=np.inf)
        best = np.isfinite(scores) & (scores <= scores.min(0) + 4 * TOLERANCE)
        for name, shares in zip(logliks, best / best.sum(0).clip(1)):
            picked, se = rate(shares)
            yield {
                "criterion": criterion,
                "model": name,
                "rate": picked,
                "rate_se": se,
                "failed": int(np.isnan(logliks[name]).sum()),
                "impossible": int((logliks[name] == -np.inf).sum()),
            }


@np.errstate(all="ignore")
def rejections(pair: Pair, batch: Batch, plan: Plan, size: int) -> Iterator[Entry]:
    """How often the pair's test rejects, among the replicates in which both were fitted."""
    statistics = 2 * (batch.logliks[pair.alternative] - batch.logliks[pair.null])
    k, n, alpha = plan.rivals[pair.alternative].size, len(plan.samples[size].rows), 1 - plan.level
    tested, df = _tested(statistics), k - plan.rivals[pair.null].size
    for reference in pair.references:
        if reference == "bootstrap":
            null = _tested(batch.null_statistics[pair.null, pair.alternative])
            power, se = _against_bootstrap(tested, null, alpha)
        else:
            p = chi_square_p(tested, df, on_boundary=reference == "mixture")
            small, large = (
                Scaling.of(plan.rivals[name].objective, n) for name in (pair.null, pair.alternative)
            )
            if reference == "F":
                p = large.f_test(tested, df)[1]
            elif reference == "mixture" and small.is_least_squares and large.is_least_squares:
                p = large.one_sided_p(tested, df)
            power, se = rate((p <= alpha) & (tested > 0))
        yield {
            **attributes(pair, "null", "alternative"),
            "reference": reference,
            "df": df,
            "null_holds": pair.null_holds,
            "rate": power,
            "rate_se": se,
            "failed": len(statistics) - len(tested),
        }


def _tested(statistics: Array) -> Array:
    return snapped(statistics[~np.isnan(statistics)])


def _against_bootstrap(statistics: Array, null: Array, alpha: float) -> tuple[float, float]:
    """The warp-speed bootstrap: the replicates pool one draw each from their fitted nulls.

    The error adds that of the pooled reference, found by resampling it.
    """

    def rejected(reference: Array) -> Array:
        below = np.searchsorted(np.sort(reference), statistics - 2 * TOLERANCE)
        return (len(reference) - below + 1) / (len(reference) + 1) <= alpha + ROUNDING

    if not len(statistics) or (len(null) + 1) * (alpha + ROUNDING) < 1:
        return math.nan, math.nan
    rng = np.random.default_rng(0)
    others = [rejected(rng.choice(null, len(null))).mean() for _ in range(_RESAMPLES)]
    power, se = rate(rejected(null))
    return power, math.hypot(se, np.std(others))
