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
from suite.inference.survival import WithBaseline, crossings
from suite.inference.wald import COLUMNS
from suite.numerics import Array, batches
from suite.numerics.surface import central_differences

MOST_CELLS = 200_000_000  # rows times events, in the curves that a quantile is read from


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
    curves = [each for each in predictands if isinstance(each, WithBaseline)]
    if curves and query.quantile:
        return _quantiles(ensemble, curves, data, query.quantile)[list(COLUMNS[: 1 + 3 * interval])]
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
        chosen = predict.choose(predictand.likelihood, fit.theta, data, predictand.covariates)
        everything, rows, at, missed = chosen
        latent = predictand.latent_variance(rows)
    else:
        everything, at = _complete_rows(predictand, data)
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


def _complete_rows(predictand: Predictand, data: object) -> tuple[Dataset, Array]:
    everything, complete = predict.new_rows(predictand.likelihood, data, predictand.covariates)
    if not complete.any():
        raise InputError("every row to predict has a gap. Fill in the predictors.")
    return everything, np.flatnonzero(complete)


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


def _quantiles(
    ensemble: Ensemble, predictands: list[WithBaseline], data: object, share: float
) -> pd.DataFrame:
    """Read from the averaged survival curve. Models that compare share their strata and times."""
    read = ensemble.each(predictands, lambda predictand: _complete_rows(predictand, data))
    everything, first = read[0][0], predictands[0]
    at = np.flatnonzero(np.bincount(np.concatenate([own for _, own in read])) == len(read))
    stratum, found = first.stratum_of(everything.take(at)), np.full((4, len(everything)), np.nan)
    if len(at) * max(len(curve.time) for curve in first.by_stratum) > MOST_CELLS:
        raise InputError(
            f"a quantile needs a curve for each row, and rows times events are limited to "
            f"{MOST_CELLS:,}. Give fewer rows."
        )
    for j in np.unique(stratum):
        inside, times = at[stratum == j], first.by_stratum[j].time
        for part in (inside[some] for some in batches(len(inside), len(times) + 1)):
            curves = [
                each.survival(rows.take(part), each.by_stratum[j])
                for each, (rows, _) in zip(predictands, read)
            ]
            found[:, part] = list(
                crossings(times, ensemble.combined(curves), share, ensemble.level)
            )
    return pd.DataFrame(dict(zip(COLUMNS, found)), index=predict.index_of(everything))
