"""The rows of models that were fitted apart: checked to be the same, and found in a table."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.numerics import Array

_REFIT = "Fit them all on the rows that are complete for all."


class FittedRows(NamedTuple):
    """`frame` has whichever of their columns are known. Unless they are `labelled`, its index only
    counts them. `skipped` are the positions of rows that the fit itself left out of its table."""

    frame: pd.DataFrame
    labelled: bool
    skipped: Array


def joined(every: Mapping[str, FittedRows]) -> FittedRows:
    """The rows of all these fits, with each column from the first that has it."""
    (first, rows), *others = every.items()
    frame, labelled, skipped = rows.frame.copy(deep=False), rows.labelled, rows.skipped
    for name, own in others:
        if len(own.frame) != len(frame):
            raise InputError(
                f"{name!r} was fitted to {len(own.frame):,} rows, and {first!r} to "
                f"{len(frame):,}. {_REFIT}"
            )
        if labelled and own.labelled and not own.frame.index.equals(frame.index):
            pairs = zip(own.frame.index, frame.index)
            theirs, ours = next((a, b) for a, b in pairs if a != b)
            raise InputError(
                f"{name!r} and {first!r} were fitted to different rows, or in another order: one "
                f"has row {theirs} where the other has row {ours}. {_REFIT}"
            )
        if len(skipped) and len(own.skipped) and not np.array_equal(skipped, own.skipped):
            raise InputError(f"{name!r} and {first!r} dropped different rows. {_REFIT}")
        if own.labelled and not labelled:
            frame, labelled = frame.set_axis(own.frame.index), True
        skipped = skipped if len(skipped) else own.skipped
        frame = with_columns_of(frame, own.frame)
    return FittedRows(frame, labelled, skipped)


def with_columns_of(frame: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The frame with the columns that only the other has. Rows are matched by position."""
    new = other.loc[:, ~other.columns.isin(frame.columns)].reset_index(drop=True)
    both = pd.concat([frame.reset_index(drop=True), new], axis=1).set_axis(frame.index)
    both.attrs = other.attrs | frame.attrs
    return both


def positions_in(table: pd.DataFrame, rows: FittedRows, used: Iterable[str]) -> Array:
    """Where the fitted rows are in the table. `used` are the columns that other models need."""
    count, labels = len(rows.frame), rows.frame.index
    by_label = np.full(count, -1)
    if rows.labelled and table.index.is_unique and labels.nlevels == table.index.nlevels:
        by_label = table.index.get_indexer(labels)
    # Labels 0, 1, 2, ... may only have been reset, so they say nothing of where the rows were.
    if (by_label >= 0).all() and not labels.equals(pd.RangeIndex(count)):
        if (np.diff(by_label) > 0).all():
            return by_label
        raise InputError(
            "the fitted rows are in another order than those of the data. Give the table that "
            "was fitted."
        )
    is_gap = table.isna()
    for is_kept in (
        np.ones(len(table), dtype=bool),
        ~np.isin(np.arange(len(table)), rows.skipped) & (len(table) == count + len(rows.skipped)),
        ~is_gap.loc[:, table.columns.isin(list(used))].any(axis=1),
        ~is_gap.loc[:, table.columns.isin(rows.frame.columns)].any(axis=1),
        ~is_gap.any(axis=1),
    ):
        if is_kept.sum() == count:
            return np.flatnonzero(is_kept)
    if (by_label >= 0).all():
        return by_label
    raise other_rows(count, len(table))


def other_rows(fitted: int, given: int) -> InputError:
    return InputError(
        f"the fits are of {fitted:,} rows and the data has {given:,}, which gaps in the models' "
        "columns do not explain. Give the rows that were fitted, or fit again on these."
    )
