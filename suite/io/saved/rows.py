"""The rows of a saved result."""

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column, Origin
from suite.design import Rows
from suite.io.saved import document as saved
from suite.spec.study import read_options


def stored_data(rows: Rows, is_weighted: bool) -> saved.Data:
    data = rows.data
    if rows.weights is not None and not is_weighted:  # repeated rows, collapsed for speed
        data = data.take(np.repeat(np.arange(len(data)), rows.weights.astype(int)))
    positions = np.asarray(data.rows)
    index, numbers = data.origin.index, data.origin.numbers
    labels = None if index is None else index[positions].tolist()
    return saved.Data(
        name=data.source,
        read=data.options.model_dump(mode="json", exclude_defaults=True),
        dropped=rows.dropped,
        missing=rows.missing,
        weightless=rows.weightless,
        positions=positions.tolist(),
        numbers=None if numbers is None else np.asarray(numbers)[positions].tolist(),
        index=labels and [label if type(label) is int else str(label) for label in labels],
        digest=data.digest(),
        columns=[_stored_column(name, column) for name, column in data.columns.items()],
    )


def restored_data(data: saved.Data) -> Dataset:
    positions = np.array(data.positions)
    place = np.zeros(positions.max() + 1, dtype=int)  # dropped rows are never named
    place[positions] = np.arange(len(positions))
    origin = Origin(
        data.name,
        None if data.index is None else pd.Index(data.index)[place],
        None if data.numbers is None else np.array(data.numbers)[place],
    )
    columns = {column.name: _restored_column(column) for column in data.columns}
    dataset = Dataset(columns, positions, tuple(columns), origin, read_options(**data.read))
    if dataset.digest() != data.digest:
        raise saved.damaged("its data was changed after it was saved")
    return dataset


def _stored_column(name: str, column: Column) -> saved.Column:
    if isinstance(column, pd.Categorical):
        levels, values, gaps = list(map(str, column.categories)), column.codes, column.codes < 0
    else:
        levels, values, gaps = None, column, np.isnan(column)
    entries = np.ma.array(values, mask=gaps).tolist()  # None where masked
    return saved.Column.model_construct(name=name, levels=levels, values=entries)


def _restored_column(column: saved.Column) -> Column:
    values = np.array(column.values, dtype=float)
    if column.levels is None:
        return values
    codes = np.where(np.isfinite(values), values, -1).astype(int)
    return pd.Categorical.from_codes(codes, pd.Index(column.levels, dtype=object))
