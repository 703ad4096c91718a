"""The rows that a statsmodels model was fitted to."""

from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.alignment import FittedRows
from suite.io.statsmodels import arima


def fitted_rows(model: Any) -> FittedRows:
    """They have no columns if they came as arrays, or if their table has since changed shape."""
    labels = model.data.row_labels
    dropped = np.asarray(getattr(model.data, "missing_row_idx", []), dtype=int)
    count = len(model.endog if model.data.endog is None else model.data.endog)
    positions = np.delete(np.arange(count + len(dropped)), dropped)
    index = pd.Index(positions) if labels is None else labels
    frame: Any = getattr(model.data, "frame", None)
    frame = pd.DataFrame(frame.to_pandas() if hasattr(frame, "to_pandas") else frame)
    frame = frame.loc[:, ~frame.columns.duplicated()]
    if len(frame) == count + len(dropped):
        frame = frame.iloc[positions]
        labels = frame.index
    else:
        frame = pd.DataFrame(index=index)
    # Two kinds of model leave out further rows, after their data has been read.
    is_used = np.ones(count, dtype=bool)
    if arima.is_series(model):
        is_used = arima.is_observed(model)
    elif hasattr(model, "truncation"):
        is_used = np.asarray(model.data.endog) > model.truncation
    return FittedRows(frame[is_used], labels is not None, np.union1d(dropped, positions[~is_used]))
