"""Standard errors that hold even if the model's variance, or its independence, is wrong."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset, load
from suite.errors import InputError, blame
from suite.fitting.predict import index_of
from suite.numerics.jet import Array

if TYPE_CHECKING:
    from suite.fitting.fit import Fit


class Clusters(NamedTuple):
    name: str
    codes: Array  # of each fitted row, from 0
    size: int


def sandwich(fit: Fit, clusters: Clusters | None) -> Array:
    """Of theta (White 1982). Clusters take the factor G / (G - 1), as R's `vcovCL` does."""
    likelihood = fit.likelihood
    if fit.n <= likelihood.size:
        raise InputError(
            f"sandwich errors come from the spread among rows, and {fit.n:,} row(s) are too few for "
            f"{likelihood.size} parameter(s). Use the observed errors."
        )
    scores = likelihood.scores(fit.theta)
    weighted = scores if likelihood.weights is None else scores * likelihood.weights[:, None]
    if clusters is None:
        meat = weighted.T @ scores
    else:
        sums = np.array([np.bincount(clusters.codes, column) for column in weighted.T])
        meat = sums @ sums.T * clusters.size / (clusters.size - 1)
    return fit.observed_covariance @ meat @ fit.observed_covariance


def clusters_of(fit: Fit, cluster: Any) -> Clusters:
    """From a column's name, or from a label for each row of the data or of the fit."""
    data = fit.likelihood.data
    with blame("cluster"):
        if isinstance(cluster, str):
            name, labels = cluster, _column(fit, cluster)
        else:
            name, labels = str(getattr(cluster, "name", None) or "cluster"), _aligned(fit, cluster)
        codes, levels = pd.factorize(labels)
        if (codes < 0).any():
            raise InputError(
                f"{name!r} has a gap in {data.where(np.argmin(codes))}. Fill it, or remove the row."
            )
        if len(levels) < 2:
            raise InputError(f"{name!r} puts all rows in one cluster. Use a column with several.")
    return Clusters(name, codes, len(levels))


def _column(fit: Fit, name: str) -> Any:
    """Only the models' columns were read, so any other is fetched from the study's data."""
    data, response = fit.likelihood.data, fit.model.responses[0]
    if name in data:
        return data[name]
    if fit.study is None:
        raise InputError(
            f"this fit does not hold the column {name!r}. Pass the labels themselves, "
            "or fit it again from its data with cluster set."
        )
    whole = load(fit.study.table, [response], (), fit.study.read, [name])
    if len(whole) != _all_rows(fit) or not _agree(whole.take(data.rows), data, response):
        raise InputError("the data has changed since the fit. Fit it again with cluster set.")
    return whole.take(data.rows)[name]


def _agree(now: Dataset, then: Dataset, name: str) -> bool:
    return bool(((np.asarray(now[name]) == np.asarray(then[name])) | pd.isna(then[name])).all())


def _all_rows(fit: Fit) -> int:
    rows = fit.likelihood.rows
    return len(rows.data) + rows.dropped + rows.weightless


def _aligned(fit: Fit, labels: Any) -> Array:
    data, values = fit.likelihood.data, np.asarray(labels, dtype=object)
    if isinstance(labels, pd.Series) and data.origin.index is not None and labels.index.is_unique:
        if (index := index_of(data)).isin(labels.index).all():
            return labels.loc[index].to_numpy()
    if values.shape == (len(data),):
        return values
    if values.shape == (_all_rows(fit),):
        return values[np.asarray(data.rows)]
    raise InputError(f"give a column's name, or one label for each of the {_all_rows(fit):,} rows.")
