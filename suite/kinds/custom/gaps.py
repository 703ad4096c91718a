"""The rows that a function cannot use. It names no columns, so they are found by trying it."""

import numpy as np
import pandas as pd

from suite.data.frames import for_indexing
from suite.kinds.custom.function import Fault, Function, agree
from suite.kinds.custom.keys import held
from suite.numerics import Array
from suite.spec.model import Model


def lost_rows(model: Model, frame: pd.DataFrame) -> dict[str, Array]:
    """By column, the rows whose gap the function cannot take. One that it takes may be meant, as
    is a limit that only censored rows have."""
    gapped = [name for name in frame if frame[name].hasnans and name not in model.responses]
    if not gapped:
        return {}

    def tried(rows: pd.DataFrame) -> Array:
        try:
            return Function(model.loglik, for_indexing(rows)).values(model.start | held(model))
        except Fault:
            return np.array([np.nan])

    filled = frame.ffill().bfill()
    whole = tried(filled)
    used = [name for name in gapped if not agree(tried(filled.drop(columns=name)), whole)]
    gaps = {name: frame[name].isna().to_numpy() for name in used}
    is_seen = (
        frame[list(frame.columns.intersection(model.responses))].notna().all(axis=1).to_numpy()
    )
    if not used or len(values := tried(frame[is_seen])) != is_seen.sum():
        return gaps  # in a total, pandas would pass over the gaps
    is_nan = ~is_seen
    is_nan[is_seen] = np.isnan(values)
    lost = {name: rows & is_nan for name, rows in gaps.items()}
    for name in sorted(used, key=lambda name: -(gaps[name] & ~is_nan).sum()):
        others = [rows for other, rows in lost.items() if other != name]
        if (gaps[name] & ~is_nan).any() and not (lost[name] & ~np.any(others, axis=0)).any():
            del lost[name]  # it takes this column's gaps elsewhere, so the others are the cause
    kept = is_seen & ~np.any(list(lost.values()), axis=0)
    return gaps if np.isnan(tried(frame[kept])).any() else lost
