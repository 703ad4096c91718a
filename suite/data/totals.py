"""Refusing a row that summarises the others, known by its label or by its sums."""

import re

import numpy as np
import pandas as pd

from suite.data.numerals import floats
from suite.data.tables import Table
from suite.errors import InputError

_SUMMARY = (
    r"^\s*(?:(?:grand |sub-? ?)?totals?|totale|totaal|gesamt|summe|sum|mean|average|median)"
    r"\s*(?:\(.*\))?:?\s*$"
)
_TAIL = 20  # rows that show at once that the last is no sum
_MEAN_RTOL, _SUM_RTOL = 1e-9, 1e-6  # a program writes a mean in full; a total may be rounded


def refuse_totals(table: Table) -> None:
    used = list({id(column): column for column in table.columns.values()}.values())
    texts = [c for c in (*table.margins, *used) if c.dtype.kind in "OU"]
    numeric = [column for column in used if column.dtype.kind in "if"]
    if not table.by_hand:  # a program appends its totals, so the last row tells
        texts = [column for column in texts if _ends_in_summary(column, numeric)]
        if not texts:
            numeric = [column for column in numeric if _ends_in_largest(column)]
    if found := _find_totals(texts, list(map(floats, numeric))):
        row, evidence = found
        raise InputError(
            f"{table.origin.where(row)} {evidence}, so it looks like a totals row. Delete it or, "
            "if it is an observation, move it to the top."
        )


def _ends_in_largest(column: pd.Series) -> bool:
    plain = isinstance(column.dtype, np.dtype)
    tail = np.abs(column.to_numpy()[-_TAIL:] if plain else floats(column.iloc[-_TAIL:]))
    return not (tail[:-1] >= tail[-1]).any()


def _ends_in_summary(column: pd.Series, numeric: list[pd.Series]) -> bool:
    """Whether the last label is a summary's. "Average" may be a rating, so a number must agree."""
    last = column.array[-1]
    if not isinstance(last, str) or not re.match(_SUMMARY, last, re.IGNORECASE):
        return False
    if not re.match(r"\s*(mean|average|median)", last, re.IGNORECASE):
        return True
    return any(
        np.isclose([np.mean(values[:-1]), np.median(values[:-1])], values[-1], _MEAN_RTOL, 0).any()
        for values in map(floats, numeric)
        if len(values) > 3 and np.ptp(values)
    )


def _find_totals(texts: list[pd.Series], numbers: list[np.ndarray]) -> tuple[int, str] | None:
    for column in texts:
        words = column.astype("string[pyarrow]")
        rows = np.flatnonzero(words.str.contains(_SUMMARY, case=False, na=False).to_numpy(bool))
        # "Total" may also be a level like any other, but then it recurs and is no sum.
        if len(rows):
            footer = rows[0] >= max(1, len(column) - 5) and words.iloc[rows].is_unique
            if footer or any(_is_sum(values, rows[0], 2) for values in numbers):
                return rows[0], f"is labelled {words.iloc[rows[0]].strip()!r}"
    filled = [values for values in numbers if len(values) and not np.isnan(values[-1])]
    # One short column can end in its own sum by chance; two hardly can.
    sums = sum(_is_sum(values, len(values) - 1, 4) for values in filled)
    if sums > 1 or any(_is_sum(values, len(values) - 1, 10) for values in filled):
        return len(filled[0]) - 1, "holds the sum of the rows above"
    return None


def _is_sum(values: np.ndarray, row: int, fewest: int) -> bool:
    above, last = values[:row], values[row]
    if not np.isfinite(last) or (np.abs(above[-_TAIL:]) >= abs(last)).any():
        return False  # the usual, quick exit
    above = above[np.isfinite(above) & (above != 0)]
    if len(above) < fewest or np.abs(above).max() * 1.01 >= abs(last):
        return False
    return bool(abs(above.sum() - last) <= _SUM_RTOL * abs(last))
