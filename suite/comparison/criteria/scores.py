"""What a criterion gives, the ranking that follows from it, and the scores of AIC and its kin."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from suite.comparison.criteria.overdispersion import overdispersion
from suite.errors import InputError
from suite.fitting import Options, Scaling
from suite.inference.fit import Fit
from suite.inference.information import QUASI, information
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
    scaling: Scaling | None = None  # c-hat, which every fit of the comparison then takes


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


def information_scores(name: str, fits: list[Fit], options: Options) -> Scores:
    scaling, notes, columns = None, [], {}
    if name in QUASI:
        scaling, note = overdispersion(fits, options)
        notes, columns = [note], {"c_hat": np.full(len(fits), scaling.c_hat)}
    if name == "bic":
        for fit in fits:
            if fit.estimator != "ML":
                raise InputError(
                    f"model {fit.name!r} has priors, and BIC takes no account of their width, on "
                    "which a Bayes factor depends. Remove the priors, or rank by evidence or loo."
                )
        if fits[0].n == 1:
            notes.append(
                "n counts rows, and with one row BIC charges nothing for a parameter. Use AIC."
            )
    loglik, k = np.array([(fit.loglik, fit.k) for fit in fits]).T
    values = information(name, loglik, k, fits[0].n, scaling.c_hat if scaling else 1.0)
    for fit, value in zip(fits, values):
        if fit.is_sound and np.isnan(value):
            notes.append(f"{fit.name}: {name[:-1].upper()}c is undefined, as n is at most k + 1.")
    return Scores(values, columns, tuple(notes), scaling=scaling)


def scaled(fits: dict[str, Fit], scores: Iterable[Scores]) -> dict[str, Fit]:
    """The fits with the c-hat of any of these criteria that has one."""
    scaling = next((each.scaling for each in scores if each.scaling), None)
    if scaling is None:
        return fits
    return {name: replace(fit, imposed=scaling) for name, fit in fits.items()}
