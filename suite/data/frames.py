"""A whole table as a DataFrame, for a user's own code."""

from dataclasses import replace

import numpy as np
import pandas as pd

from suite.data.dataset import Dataset
from suite.data.loading import load
from suite.data.options import ReadOptions

_READ = "suite.read"  # a key of DataFrame.attrs: it was read here, so all its numbers are floats
_LARGEST_INTEGER = 2.0**53


def with_whole(data: Dataset, source: object, options: ReadOptions) -> Dataset:
    """With the user's own DataFrame, or every column of any other source."""
    if data.whole is not None or isinstance(source, pd.DataFrame):
        return replace(data, whole=source if data.whole is None else data.whole)
    whole = load(source, options=options).to_frame()
    if isinstance(source, Dataset):  # its rows may be only some of those that were loaded
        whole = whole.set_axis(data.rows).reindex(range(max(data.rows) + 1))
    whole.attrs = {_READ: True}
    return replace(data, whole=whole)


def frame_of(data: Dataset) -> pd.DataFrame:
    """Every column of these rows."""
    assert data.whole is not None
    return data.whole.iloc[np.asarray(data.rows)]


def for_indexing(frame: pd.DataFrame) -> pd.DataFrame:
    """With its rows counted from 0, and integers in each column that was read as whole numbers."""
    frame = frame.reset_index(drop=True)
    if not frame.attrs.pop(_READ, False):
        return frame
    numbers = frame.select_dtypes(float)
    is_whole = ((numbers == np.rint(numbers)) & (numbers.abs() < _LARGEST_INTEGER)).all()
    return frame.astype(dict.fromkeys(numbers.columns[is_whole], int))
