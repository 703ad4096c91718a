"""One column of values, given alone or in a table."""

import os
from collections.abc import Mapping

import numpy as np
import pandas as pd

from suite.data.dataset import Dataset
from suite.data.loading import load
from suite.data.options import ReadOptions
from suite.errors import InputError, listed

UNNAMED = "y"


def with_one_column(data: object, column: object, read: ReadOptions | None) -> tuple[object, str]:
    """A table, and the name of the column that is meant. An array, list or Series becomes a table,
    under the name `column`, its own, or y."""
    if not isinstance(column, str | None):
        raise InputError(f"column must be the name of one column, not {column!r:.80}.")
    if _is_table(data):
        if column is None:
            names = load(data, options=read or ReadOptions()).header
            if len(names) != 1:
                raise InputError(f"name the column whose distribution is wanted: {listed(names)}.")
            column = names[0]
        return data, column
    if isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        data = data[:, 0]
    if len(shape := getattr(data, "shape", ())) > 1:
        raise InputError(f"the values have the shape {shape}. Give one column of them.")
    own = getattr(data, "name", None)
    name = column or (own if isinstance(own, str) and own.strip() else UNNAMED)
    return (data.to_frame(name) if isinstance(data, pd.Series) else {name: data}), name


def _is_table(data: object) -> bool:
    """Or else something that the reader of tables will refuse."""
    if isinstance(data, str | os.PathLike | Mapping | Dataset) or hasattr(data, "columns"):
        return True
    return not hasattr(data, "__len__")
