"""c-hat, for counts that vary more than their family allows."""

import math

import numpy as np

from suite.errors import InputError
from suite.fitting import Options, Scaling
from suite.inference.adequacy import goodness_of
from suite.inference.adequacy.pearson import pearson_statistic, residual_df
from suite.inference.adequacy.rows import rows_of
from suite.inference.fit import Fit
from suite.likelihood import RowWise

_REMEDY = "Remove that model, or give c_hat."


def overdispersion(fits: list[Fit], options: Options) -> tuple[Scaling, str]:
    """c-hat, at least 1, with its degrees of freedom, and a sentence on where it came from."""
    for fit in fits:
        if not fit.model.has_family:  # only the user can know that it is of counts
            continue
        if not fit.model.support.discrete:
            raise InputError(
                f"QAIC is for overdispersed counts, and model {fit.name!r} is of the continuous "
                f"family {fit.likelihood.family_name}. Use aic or aicc."
            )
    if options.c_hat is None:
        for fit in fits:
            if reason := _no_estimate(fit):
                raise InputError(f"QAIC has no c-hat for model {fit.name!r}: {reason}.")
        general = max(fits, key=lambda fit: (fit.k, fit.is_sound, fit.loglik))
        c_hat, df, origin = _estimated(general, options)
    else:
        c_hat, df, origin = options.c_hat, math.inf, "as given"
    found = f"c-hat is {c_hat:.4g}, {origin}."
    if c_hat <= 1:
        return Scaling(), f"{found} It is taken as 1: no correction."
    use = "It counts as one more parameter, and scales the errors, intervals and tests."
    return Scaling(c_hat, df), f"{found} {use}"


def _no_estimate(fit: Fit) -> str | None:
    if fit.model.support.visits:  # a bootstrap gives it
        return None
    likelihood, model = fit.require(RowWise, "an estimate of c-hat"), fit.model
    support, family = likelihood.response.support, model.resolved_family
    if not likelihood.outcome.exact.all():
        return "Pearson's statistic does not suit censored counts. Give c_hat"
    if np.all(likelihood.response.given(likelihood.data, likelihood.outcome).get("trials") == 1):
        return "one trial a row cannot show overdispersion. Use aic, or group the rows into counts"
    for name in list(family.by_name)[1:] if support.single else ():
        if not isinstance(model.rules.get(name), float):
            return f"{family.name} estimates its own dispersion, {name}. Use aic, or remove it"
    return None


@np.errstate(all="ignore")
def _estimated(fit: Fit, options: Options) -> tuple[float, float, str]:
    """From the most general fit: c-hat, its degrees of freedom, and how it was found."""
    origin = f"c-hat comes from the most general model, {fit.name!r}"
    if not np.isfinite(fit.loglik):
        raise InputError(f"{origin}, which has no fit. {_REMEDY}")
    if fit.model.support.visits:
        try:  # `bootstrap` is for the tests, and must not move the ranking
            test = goodness_of(fit, options.model_copy(update={"bootstrap": None}))
        except InputError as error:
            raise InputError(f"{origin}. Give c_hat, or mend this: {error}") from None
        how = (
            f"Pearson's statistic of {fit.name} over {test.over}, divided by its mean in "
            f"{test.replicates:,} bootstrap replicates (p = {test.p:.2g})"
        )
        return test.c_hat, math.inf, how
    rows = rows_of(fit, "an estimate of c-hat")
    if (df := residual_df(rows, fit.k)) <= 0:
        raise InputError(f"{origin}, which leaves no degrees of freedom. {_REMEDY}")
    return pearson_statistic(rows) / df, df, f"Pearson's chi-square of {fit.name} on {df:,.10g} df"
