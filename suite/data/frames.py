"""A whole table as a DataFrame, for a user's own code."""

import numpy as np
import pandas as pd

from suite.data.loading import load
from suite.data.options import ReadOptions

_READ = "suite.read"  # a key of DataFrame.attrs: it was read here, so all its numbers are floats
_LARGEST_INTEGER = 2.0**53


def frame_of(source: object, options: ReadOptions) -> pd.DataFrame:
    """The user's own DataFrame, with its types; or every column of any other source."""
    if isinstance(source, pd.DataFrame):
        return source
    frame = load(source, options=options).to_frame()
    frame.attrs = {_READ: True}
    return frame


def with_integers(frame: pd.DataFrame) -> pd.DataFrame:
    """With its rows counted from 0, and integers in each column that was read as whole numbers,
    so that both can serve as indices."""
    frame = frame.reset_index(drop=True)
    if not frame.attrs.pop(_READ, False):
        return frame
    numbers = frame.select_dtypes(float)
    is_whole = ((numbers == np.rint(numbers)) & (numbers.abs() < _LARGEST_INTEGER)).all()
    return frame.astype(dict.fromkeys(numbers.columns[is_whole], int))
