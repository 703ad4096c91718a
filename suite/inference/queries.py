"""A parameter, quantile or chance of survival for each row, from one fit or averaged over many."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.errors import InputError
from suite.inference import predict
from suite.inference.averaging import Ensemble, averaged_means
from suite.inference.delta import Estimated, Function
from suite.inference.quantities import OfDistribution, Parameter, Predictand, Query, widest
from suite.inference.steps import IN_STEPS, complete_rows, step_quantiles
from suite.numerics.surface import central_differences

INFINITE_MEAN = "The tail is too heavy for a finite mean. For the median, set quantile to 0.5."


class _ByRow(NamedTuple):
    """The estimates (outputs, rows) of one fit, NaN for a row that it cannot predict."""

    estimated: Estimated
    labels: list[str]
    everything: Dataset


def predictions(ensemble: Ensemble, data: object, interval: bool, query: Query) -> pd.DataFrame:
    """estimate, se, lower and upper, with the label of each output if there are several."""
    if not query.asked:
        return averaged_means(ensemble, data, interval, query.groups)
    predictands = ensemble.predictands(query, f"a prediction of a {next(iter(query.asked))}")
    if query.quantile and isinstance(predictands[0], IN_STEPS):
        table = step_quantiles(ensemble, predictands, data, query.quantile)
        return table if interval else table[["estimate"]]
    parts = ensemble.each(predictands, lambda predictand: _by_row(predictand, data))
    labels = common_labels([part.labels for part in parts])
    found = ensemble.combined([part.estimated for part in parts])
    columns = found.columns(widest([each.scale for each in predictands]), ensemble.level)
    if not ensemble.is_average and (ends := _chi_square_ends(ensemble, predictands[0])):
        is_known = np.isfinite(found.value)
        columns["lower"], columns["upper"] = (np.where(is_known, end, np.nan) for end in ends)
    columns = columns if interval else {"estimate": found.value}
    tags = [label and f"[{label}]" for label in labels]
    return pd.DataFrame(predict.tagged(columns, tags), index=predict.index_of(parts[0].everything))


def common_labels(labels: list[list[str]]) -> list[str]:
    """Those of the models' outputs. A model with one output gives it for all."""
    distinct = {tuple(own) for own in labels if own != [""]}
    if len(distinct) > 1:
        raise InputError("the models predict different things, so they cannot be averaged.")
    return list(next(iter(distinct), [""]))


def _by_row(predictand: Predictand, data: object) -> _ByRow:
    fit, latent = predictand.fit, None
    if isinstance(predictand, OfDistribution):
        chosen = predict.choose(predictand.likelihood, fit.theta, data, predictand.columns)
        everything, rows, at, missed = chosen
        latent = predictand.latent_variance(rows)
    else:
        everything, at = complete_rows(predictand, data)
        rows = everything.take(at)
    value, se, df = predictand.estimated(predictand.on(rows), predictand.scale.link, latent)
    labels, is_known = predictand.labels(rows), predictand.is_known(rows)
    if isinstance(predictand, Parameter):
        if fit.verdict.ray is not None:
            limits = predict.parameter_limits(fit, predictand.likelihood, rows)
            value = predictand.outputs(limits, rows)
        if predictand.is_by_visit and len(labels) == len(missed) and fit.model.used_visits:
            is_known = is_known & ~missed
    found = np.full((3, len(labels), len(everything)), np.nan)
    found[2] = np.inf
    found[0][:, at], found[1][:, at] = (np.where(is_known, x, np.nan) for x in (value, se))
    found[2][:, at] = df
    return _ByRow(Estimated(*found), labels, everything)


def _chi_square_ends(ensemble: Ensemble, predictand: Predictand) -> list[float]:
    """For the sigma of a least-squares model, its exact interval; otherwise nothing."""
    fit, scaling = ensemble.fits[0], ensemble.fits[0].scaling
    if not (scaling.is_least_squares and isinstance(predictand, Parameter)):
        return []
    if predictand.covariates or fit.method.errors != "observed":
        return []
    function: Function = predictand.on(fit.likelihood.data.take([0]))
    if not scaling.on_spread(central_differences(function, fit.theta)).all():
        return []
    axis = np.arange(fit.size) == scaling.spread
    return [function(fit.theta + end * axis).item() for end in scaling.spread_ends(fit.level)]
