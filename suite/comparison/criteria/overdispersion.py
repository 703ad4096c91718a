"""c-hat, for counts that vary more than their family allows."""

import math

import numpy as np

from suite.errors import InputError
from suite.fitting import Scaling
from suite.inference.fit import Fit
from suite.likelihood import RowWise
from suite.numerics import Array


def overdispersion(fits: list[Fit], given: float | None) -> tuple[Scaling, str]:
    """c-hat, at least 1, with its degrees of freedom, and a sentence on where it came from."""
    for fit in fits:
        if not fit.model.has_family:  # only the user can know that it is of counts
            continue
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
        c_hat, df, origin = given, math.inf, "as given"
    found = f"c-hat is {c_hat:.4g}, {origin}."
    if c_hat <= 1:
        return Scaling(), f"{found} It is taken as 1: no correction."
    use = "It counts as one more parameter, and scales the errors, intervals and tests."
    return Scaling(c_hat, df), f"{found} {use}"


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
def pearson_squares(seen: Array, mean: Array, variance: Array) -> Array:
    """The terms of Pearson's chi-square. A count that cannot vary adds nothing."""
    return np.where(variance > 0, (seen - mean) ** 2 / variance, 0.0)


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
    squares = pearson_squares(seen, mean, variance).sum(0)
    weights = likelihood.frequencies
    df = float(np.sum(weights * (seen.any(0) | (len(seen) == 1)))) * max(len(seen) - 1, 1) - fit.k
    if df <= 0:
        raise InputError(f"{origin}, which leaves no degrees of freedom. {remedy}")
    return float(np.sum(weights * squares)), df
