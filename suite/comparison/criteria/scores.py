"""What a criterion gives, and the ranking that follows from it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from suite.fitting import Options
from suite.inference.fit import Fit
from suite.numerics import Array
from suite.results import Result


@dataclass(frozen=True)
class Scores:
    """A criterion's `values` on the deviance scale (lower is better, NaN is unranked), in the
    order of the fits, with any further `columns` of the table. `weights` replace Akaike's,
    and `details` has tables of its own."""

    values: Array
    columns: Mapping[str, Array] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    weights: Array | None = None
    details: Result | None = None


Criterion = Callable[[list[Fit], Options], Scores]


@np.errstate(all="ignore")
def relative(values: Array) -> dict[str, Array]:
    """delta, weight and evidence ratio. An impossible model has an infinite delta and weight 0."""
    finite = values[np.isfinite(values)]
    delta = values - (finite.min() if len(finite) else 0.0)
    support = np.exp(-delta / 2)
    return {
        "delta": delta,
        "weight": support / (np.nansum(support) or 1.0),
        "evidence_ratio": 1 / support,
    }


def standard_error(values: Array, weights: Array) -> float:
    """The standard error of a total of independent values, each repeated by its weight."""
    n = weights.sum()
    squares = weights @ (values - weights @ values / n) ** 2
    return float(np.sqrt(squares * n / (n - 1))) if n > 1 else np.nan


@np.errstate(invalid="ignore")
def totals_and_errors(
    logliks: Array, weights: Array, groups: Array | None = None
) -> tuple[Array, Array]:
    """Each model's total loglik, and the error of its deviance from the best model's."""
    totals = logliks @ weights
    gaps = 2 * (logliks[np.where(np.isfinite(totals), totals, -np.inf).argmax()] - logliks)
    if groups is not None:  # the groups are then the independent units
        gaps = np.array([np.bincount(groups, weights * gap) for gap in gaps])
        weights = np.ones(gaps.shape[1])
    return totals, np.array([standard_error(gap, weights) for gap in gaps])


def best_first(values: Array) -> Array:
    """The order of a ranking: ties stay as they were given, and the unranked come last."""
    return np.argsort(values.round(9), kind="stable")
