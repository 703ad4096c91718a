"""Standard errors that hold even if the model's variance, or its independence, is wrong."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column
from suite.design.computed import load_for
from suite.errors import InputError, blame
from suite.inference.predict import index_of
from suite.likelihood import HasScores
from suite.numerics import Array
from suite.spec.study import Study

type Cluster = Any  # a column's name, a label for each row, or None


class Clusters(NamedTuple):
    name: str
    codes: Array  # of each independent unit, from 0
    size: int


def sandwich(likelihood: HasScores, theta: Array, bread: Array, clusters: Clusters | None) -> Array:
    """The covariance of theta (White 1982), given the inverse of the observed information.

    Clusters take the factor G / (G - 1), as R's `vcovCL` does.
    """
    if (count := likelihood.frequencies.sum()) <= likelihood.size:
        unit = likelihood.unit_name
        raise InputError(
            f"sandwich errors come from the spread among {unit}s, and {count:g} {unit}(s) are too few for "
            f"{likelihood.size} parameter(s). Use the observed errors."
        )
    scores = likelihood.scores(theta)
    weighted = scores * likelihood.frequencies[:, None]
    if clusters is None:
        meat = weighted.T @ scores
    else:
        sums = np.array([np.bincount(clusters.codes, column) for column in weighted.T])
        meat = sums @ sums.T
        if likelihood.adjusts_for_clusters:
            meat *= clusters.size / (clusters.size - 1)
    return bread @ meat @ bread


def clusters_of(likelihood: HasScores, study: Study | None, cluster: Cluster) -> Clusters:
    """The clusters, from a column's name or a label for each row of the data or of the fit."""
    data = likelihood.data
    with blame("cluster"):
        if isinstance(cluster, str):
            name, labels = cluster, _column(likelihood, study, cluster)
        else:
            name = str(getattr(cluster, "name", None) or "cluster")
            labels = _aligned(likelihood, cluster)
        codes, levels = pd.factorize(labels)
        if (codes < 0).any():
            raise InputError(
                f"{name!r} has a gap in {data.where(np.argmin(codes))}. Fill it, or remove the row."
            )
        if len(levels) < 2:
            raise InputError(f"{name!r} puts all rows in one cluster. Use a column with several.")
    return Clusters(name, likelihood.by_unit(codes, name), len(levels))


def _column(likelihood: HasScores, study: Study | None, name: str) -> Column:
    """The named column, read from the study's data if no model uses it."""
    data, response = likelihood.data, likelihood.model.responses[0]
    if name in data:
        return data[name]
    if study is None:
        raise InputError(
            f"this fit does not hold the column {name!r}. Pass the labels themselves, "
            "or fit it again from its data with cluster set."
        )
    ends = [end for end in (response, likelihood.model.censor.upper) if end]
    whole = load_for([likelihood.model], study.table, ends, (), study.read, [name])
    if len(whole) != _all_rows(likelihood) or not _agree(whole.take(data.rows), data, response):
        raise InputError("the data has changed since the fit. Fit it again with cluster set.")
    return whole.take(data.rows)[name]


def _agree(now: Dataset, then: Dataset, name: str) -> bool:
    return bool(((np.asarray(now[name]) == np.asarray(then[name])) | pd.isna(then[name])).all())


def _all_rows(likelihood: HasScores) -> int:
    rows = likelihood.rows
    return len(rows.data) + rows.dropped + rows.weightless


def _aligned(likelihood: HasScores, labels: Cluster) -> Array:
    data, values = likelihood.data, np.asarray(labels, dtype=object)
    if isinstance(labels, pd.Series) and data.origin.index is not None and labels.index.is_unique:
        if (index := index_of(data)).isin(labels.index).all():
            return labels.loc[index].to_numpy()
    if values.shape == (len(data),):
        return values
    if values.shape == (count := _all_rows(likelihood),):
        return values[np.asarray(data.rows)]
    raise InputError(f"give a column's name, or one label for each of the {count:,} rows.")
