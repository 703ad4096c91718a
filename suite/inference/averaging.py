"""Averages over models, with errors that include the models' disagreement."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suite.errors import InputError
from suite.fitting import Scaling
from suite.inference.fit import Fit
from suite.inference.predict import (
    is_forecast,
    mean_interval,
    mean_scale,
    new_rows,
    predicting,
    tagged,
)
from suite.likelihood import Groups, Predicts
from suite.numerics import Array

NEGLIGIBLE = 1e-8  # a weight too small to move an average


@np.errstate(all="ignore")
def unconditional(values: Array, variances: Array, weights: Array) -> tuple[Array, Array]:
    """The mean over the first axis and its standard error (Burnham and Anderson 2004, eq. 4)."""
    total = weights.sum(0)
    mean = (weights * values).sum(0) / total
    return mean, np.sqrt((weights * (variances + (values - mean) ** 2)).sum(0) / total)


@np.errstate(divide="ignore")
def average_df(dfs: ArrayLike, weights: ArrayLike) -> float:
    """The degrees of freedom of an average: the weighted harmonic mean of the models'."""
    return 1 / np.average(1 / np.asarray(dfs), weights=np.asarray(weights))


def averaged_predictions(
    weighted: Iterable[tuple[Fit, float]],
    data: object,
    interval: bool,
    level: float,
    inflation: float = 1.0,
    groups: Groups = "known",
) -> pd.DataFrame:
    kept = [(fit, weight) for fit, weight in weighted if weight > NEGLIGIBLE]
    if not kept:
        raise InputError("no model could be ranked, so there is nothing to average. See the notes.")
    fits, weights = zip(*kept)
    for fit in fits:
        fit.require(Predicts, "an averaged prediction")
    frames = [fit.predict(data, interval=interval, groups=groups) for fit in fits]
    tags = [name[4:] for name in frames[0] if name == "mean" or name.startswith("mean[")]

    def gathered(stem: str) -> Array:
        columns = [stem + tag for tag in tags]
        if not all(set(columns) <= set(frame) for frame in frames):
            raise InputError("the models predict different things, so they cannot be averaged.")
        return np.array([frame[columns].to_numpy().T for frame in frames])

    means = gathered("mean")
    variances = inflation * gathered("se") ** 2 if interval else np.zeros(1)
    mean, se = unconditional(means, variances, np.reshape(weights, (-1, 1, 1)))
    found = {"mean": mean}
    if interval:
        # It is made on the scale of the model that allows the mean the widest range.
        likelihoods = [predicting(fit, groups) for fit in fits]
        rows = new_rows(likelihoods[0], data)[0]
        if len({data is not None and is_forecast(each, rows) for each in likelihoods}) > 1:
            raise InputError(
                "models with correlated errors give the interval of a new value, and the others "
                "that of a mean, so these cannot be averaged. Compare only the first kind, or set "
                "groups to 'zero' for means."
            )
        links = [mean_scale(likelihood, rows)[0] for likelihood in likelihoods]
        widest = max(zip(likelihoods, links), key=lambda pair: (-pair[1].lower, pair[1].upper))[0]
        found["se"] = se
        found["lower"], found["upper"] = mean_interval(
            widest,
            rows,
            mean,
            se,
            Scaling(df=average_df([fit.scaling.df for fit in fits], weights)).critical(level),
        )
    return pd.DataFrame(tagged(found, tags), index=frames[0].index)
