"""In tables laid out by people, finding the header below any titles."""

import re
from collections.abc import Sequence

from suite.data.names import Request
from suite.data.numerals import MARKED
from suite.data.options import setting
from suite.errors import InputError

Grid = Sequence[Sequence[str]]  # rows of cells
TOP_ROWS = 50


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
