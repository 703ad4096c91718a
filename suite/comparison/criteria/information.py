"""AIC and its relatives, with the c-hat of QAIC for counts that vary more than their family allows."""

import numpy as np

from suite.comparison.criteria.scores import Scores
from suite.errors import InputError
from suite.fitting import Options
from suite.inference.fit import Fit
from suite.inference.information import QUASI, information
from suite.likelihood import RowWise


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
        general = _most_general(fits)
        chi_square, df = _pearson(general)
        c_hat, origin = chi_square / df, f"Pearson's chi-square of {general.name} on {df:,.10g} df"
    else:
        c_hat, origin = given, "as given"
    use = "It counts as one more parameter." if c_hat > 1 else "It is taken as 1: no correction."
    return max(c_hat, 1.0), f"c-hat is {c_hat:.4g}, {origin}. {use}"


def _most_general(fits: list[Fit]) -> Fit:
    """The fit with the most parameters; among those, the one that fits best."""
    for fit in fits:
        if reason := _no_estimate(fit):
            raise InputError(f"QAIC has no c-hat for model {fit.name!r}: {reason}.")
    general = max(fits, key=lambda fit: (fit.k, fit.is_sound, fit.loglik))
    if not np.isfinite(general.loglik):
        raise InputError(
            f"c-hat comes from the most general model, {general.name!r}, which has no fit. "
            "Remove that model, or give c_hat."
        )
    return general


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
    likelihood = fit.require(RowWise, "an estimate of c-hat")
    distribution, seen = likelihood.distribution(fit.theta), np.array(likelihood.outcome.values)
    mean = np.atleast_2d(distribution.mean())
    # Over the cells of a multinomial, the statistic divides by the expected count.
    variance = distribution.variance() if len(seen) == 1 else mean
    squares = np.where(variance > 0, (seen - mean) ** 2 / variance, 0.0).sum(0)
    weights = likelihood.frequencies
    df = float(np.sum(weights * (seen.any(0) | (len(seen) == 1)))) * max(len(seen) - 1, 1) - fit.k
    if df <= 0:
        raise InputError(
            f"c-hat comes from the most general model, {fit.name!r}, which leaves no degrees of "
            "freedom. Remove that model, or give c_hat."
        )
    return float(np.sum(weights * squares)), df
