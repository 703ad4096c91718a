"""What a criterion gives, the ranking that follows from it, and the scores of AIC and its kin."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from suite.errors import InputError
from suite.fitting import Options
from suite.inference.fit import Fit
from suite.inference.information import QUASI, information
from suite.likelihood import RowWise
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


def information_scores(name: str, fits: list[Fit], options: Options) -> Scores:
    c_hat, note = overdispersion(name, fits, options.c_hat)
    loglik, k = np.array([(fit.loglik, fit.k) for fit in fits]).T
    values, notes = information(name, loglik, k, fits[0].n, c_hat), [note] if note else []
    if c_hat > 1:
        notes.append("The likelihood-ratio tests and each model's errors take no account of c-hat.")
    for fit, value in zip(fits, values):
        if fit.is_sound and np.isnan(value):
            notes.append(f"{fit.name}: {name[:-1].upper()}c is undefined, as n is at most k + 1.")
    return Scores(values, {"c_hat": np.full(len(fits), c_hat)} if note else {}, tuple(notes))


def overdispersion(criterion: str, fits: list[Fit], given: float | None) -> tuple[float, str]:
    """c-hat, at least 1, and a sentence on where it came from if the criterion uses it."""
    if criterion not in QUASI:
        return 1.0, ""
    for fit in fits:
        if not fit.model.support.discrete:
            raise InputError(
                f"QAIC is for overdispersed counts, and model {fit.name!r} is of the continuous "
                f"family {fit.model.resolved_family.name}. Use aic or aicc."
            )
    if given is None:
        for fit in fits:
            if reason := _no_estimate(fit):
                raise InputError(f"QAIC has no c-hat for model {fit.name!r}: {reason}.")
        general = max(fits, key=lambda fit: (fit.k, fit.is_sound, fit.loglik))
        chi_square, df = _pearson(general)
        c_hat, origin = chi_square / df, f"Pearson's chi-square of {general.name} on {df:,.10g} df"
    else:
        c_hat, origin = given, "as given"
    use = "It counts as one more parameter." if c_hat > 1 else "It is taken as 1: no correction."
    return max(c_hat, 1.0), f"c-hat is {c_hat:.4g}, {origin}. {use}"


def _no_estimate(fit: Fit) -> str | None:
    likelihood, model = fit.require(RowWise, "an estimate of c-hat"), fit.model
    support, family = likelihood.response.support, model.resolved_family
    if support.columns or not likelihood.outcome.exact.all():
        return "Pearson's statistic does not suit repeated visits or censored counts. Give c_hat"
    if np.all(likelihood.response.given(likelihood.data, likelihood.outcome).get("trials") == 1):
        return "one trial a row cannot show overdispersion. Use aic, or group the rows into counts"
    for name in list(family.by_name)[1:] if support.single else ():
        if not isinstance(model.rules.get(name), float):
            return f"{family.name} estimates its own dispersion, {name}. Use aic, or remove it"
    return None


@np.errstate(all="ignore")
def _pearson(fit: Fit) -> tuple[float, float]:
    """Pearson's chi-square of the most general fit, and its degrees of freedom."""
    origin = f"c-hat comes from the most general model, {fit.name!r}"
    remedy = "Remove that model, or give c_hat."
    if not np.isfinite(fit.loglik):
        raise InputError(f"{origin}, which has no fit. {remedy}")
    likelihood = fit.require(RowWise, "an estimate of c-hat")
    distribution, seen = likelihood.distribution(fit.theta), np.array(likelihood.outcome.values)
    mean = np.atleast_2d(distribution.mean())
    # Over the cells of a multinomial, the statistic divides by the expected count.
    variance = distribution.variance() if len(seen) == 1 else mean
    squares = np.where(variance > 0, (seen - mean) ** 2 / variance, 0.0).sum(0)
    weights = likelihood.frequencies
    df = float(np.sum(weights * (seen.any(0) | (len(seen) == 1)))) * max(len(seen) - 1, 1) - fit.k
    if df <= 0:
        raise InputError(f"{origin}, which leaves no degrees of freedom. {remedy}")
    return float(np.sum(weights * squares)), df
