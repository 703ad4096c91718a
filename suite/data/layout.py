"""Tables laid out by people: finding the header below any titles, and refusing a totals row."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from suite.data.names import Request
from suite.data.numerals import MARKED, floats
from suite.data.options import setting
from suite.data.tables import Table
from suite.errors import InputError

Grid = Sequence[Sequence[str]]  # rows of cells
TOP_ROWS = 50
_SUMMARY = (
    r"^\s*(?:(?:grand |sub-? ?)?totals?|totale|totaal|gesamt|summe|sum|mean|average|median)"
    r"\s*(?:\(.*\))?:?\s*$"
)
_TAIL = 20  # rows that show at once that the last is no sum
_MEAN_RTOL, _SUM_RTOL = 1e-9, 1e-6  # a program writes a mean in full; a total may be rounded


def first_filled(rows: Grid, start: int) -> int | None:
    return next((at for at in range(start, len(rows)) if "".join(rows[at]).strip()), None)


def first_column(rows: Grid) -> int:
    """The leftmost column in use, named or not. A totals row has its label there."""
    return min(at for row in rows[:2] for at, cell in enumerate(row) if cell.strip())


def find_header(rows: Grid, skip: int, request: Request) -> int:
    """The first filled row after `skip`, refused if a later row looks more like the header."""
    at = first_filled(rows, skip)
    if at is None:
        raise InputError(f"there are no rows{f' after skip = {skip}' if skip else ''}.")
    if request.found_in(rows[at]):
        return at
    names = _filled(rows[at])
    for later in range(at + 1, min(len(rows), at + TOP_ROWS)):
        # A title can mislead the search for the separator, so any separator counts here.
        cells = _filled(rows[later])
        pieces = [piece.strip('"') for cell in cells for piece in re.split("[,;\t|]", cell)]
        wider = len(cells) > len(names) and not any(map(MARKED.fullmatch, cells))
        if request.found_in(cells + pieces) or (wider and not request.required and not skip):
            raise InputError(
                f"row {at + 1} ({names[0][:60]!r}) looks like a title, and row {later + 1} like "
                f"the header. Set {setting('skip', later)}."
            )
        if any(map(MARKED.fullmatch, cells)) and len(cells) > 2:
            break
    if all(map(MARKED.fullmatch, names)):
        raise InputError(f"row {at + 1} holds numbers, not names. Add a header row above it.")
    if len(names) == 1 and request.found_in(re.split(r"[\s,;|:]+", names[0])):
        raise InputError(
            f"the header reads as one column, {names[0][:60]!r}. "
            "Give the separator under [read] (--separator)."
        )
    return at


def _filled(row: Sequence[str]) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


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
