"""The rows of a delimited file, read by Arrow with their row numbers kept."""

import csv
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from suite.data.numerals import MISSING_SPELLINGS
from suite.data.options import ReadOptions
from suite.data.tables import from_arrow
from suite.errors import InputError

ENCODING_REMEDY = "Save it as UTF-8, or give its encoding under [read] (--encoding)."


def null_values(options: ReadOptions) -> list[str]:
    return [*MISSING_SPELLINGS, "NaN", *(code for code in options.missing if isinstance(code, str))]


def count_quotes(path: Path) -> int:
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(2**18), b"")
        return sum(block.count(b'"') for block in blocks if b'"' in block)


def bad_quote(row: int) -> InputError:
    return InputError(f'row {row} opens a quote (") that is not closed. Close or remove it.')


@dataclass(frozen=True)
class Body:
    """The rows below the header, with columns known by position."""

    path: Path
    encoding: str
    separator: str
    lines_above: int
    first_row: int
    width: int
    quotes: int

    def check_quotes(self) -> None:
        """Arrow lets an unclosed quote swallow the rows after it, without a word."""
        if self.quotes % 2 == 0:
            return
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            row = 0
            try:
                for _ in csv.reader(file, delimiter=self.separator, strict=True):
                    row += 1
            except csv.Error:
                raise bad_quote(row + 1) from None

    def read(
        self, used: list[int], numeric: set[int], options: ReadOptions
    ) -> tuple[dict[int, pd.Series], np.ndarray | range]:
        """The columns without empty rows, and the row numbers that are left."""
        skipped: list[int] = []
        convert = arrow_csv.ConvertOptions(
            include_columns=[str(column) for column in used],
            column_types={str(c): pa.float64() if c in numeric else pa.binary() for c in used},
            null_values=null_values(options),
            decimal_point=options.decimal_mark,
        )
        try:
            table = arrow_csv.read_csv(self.path, *self._options(), convert)
        except (pa.ArrowInvalid, UnicodeError):
            # Something is irregular. Read text, in order, so that its row can be named.
            convert.column_types = {str(column): pa.binary() for column in used}
            table = self._read_in_order(convert, skipped)
        numbers: np.ndarray | range = range(self.first_row, self.first_row + len(table))
        if skipped:
            every = np.arange(self.first_row, numbers[-1] + 1 + len(skipped) if numbers else 0)
            numbers = np.setdiff1d(every, skipped, assume_unique=True)
        keep: np.ndarray | slice = slice(None)
        # A row that is empty in these columns is no row at all if it is empty in the others too.
        if _blank(table.columns).any():
            keep = ~self._blank_rows()
            numbers = np.asarray(numbers)[keep]
        arrays = dict(zip(used, table.columns))
        del table
        columns = {}
        for column in used:  # one at a time, so that the data is never held twice
            array = arrays.pop(column)
            array = array if isinstance(keep, slice) else array.filter(keep)
            columns[column] = self._series(array, column in numeric, options)
            del array
            pa.default_memory_pool().release_unused()
        return columns, numbers

    def _options(self, on_ragged: Any = None) -> tuple[Any, Any]:
        return (
            arrow_csv.ReadOptions(
                use_threads=on_ragged is None,
                skip_rows=self.lines_above,
                column_names=[str(column) for column in range(self.width)],
                encoding=self.encoding,
            ),
            arrow_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self.quotes > 0,
                ignore_empty_lines=False,  # they count in the row numbers that the user sees
                invalid_row_handler=on_ragged,
            ),
        )

    def _read_in_order(self, convert: Any, skipped: list[int]) -> Any:
        ragged = []

        def on_ragged(row: Any) -> str:
            number = row.number - self.lines_above - 1 + self.first_row
            if not row.text.replace(self.separator, "").strip(' \t\x1a"'):
                skipped.append(number)
                return "skip"
            ragged.append(
                f"row {number} has {row.actual_columns} fields where {self.width} are expected: "
                f"{row.text[:60]!r}. Complete or delete the row, and quote any entry that contains "
                f"{self.separator!r}. If that is not the separator, give it under [read] "
                "(--separator); for rows above the header, give skip (--skip)."
            )
            return "error"

        try:
            return arrow_csv.read_csv(self.path, *self._options(on_ragged), convert)
        except pa.ArrowInvalid as error:
            raise InputError(ragged[0] if ragged else f"cannot be read: {error}") from None
        except UnicodeError:
            raise InputError(f"this is not {self.encoding} text. {ENCODING_REMEDY}") from None

    def _blank_rows(self) -> np.ndarray:
        types = {str(column): pa.binary() for column in range(self.width)}
        options = *self._options(lambda row: "skip"), arrow_csv.ConvertOptions(column_types=types)
        with arrow_csv.open_csv(self.path, *options) as batches:
            return np.concatenate([_blank(batch.columns) for batch in batches])

    def _series(self, array: Any, numeric: bool, options: ReadOptions) -> pd.Series:
        if array.type == pa.float64():
            return pd.Series(
                np.concatenate([np.empty(0), *map(np.asarray, array.chunks)]), copy=False
            )
        try:
            text = array.cast(pa.string())
        except pa.ArrowInvalid:
            raise InputError(f"this is not {self.encoding} text. {ENCODING_REMEDY}") from None
        if self.quotes:  # Arrow keeps the quotes of a field that starts with a space
            text = pc.replace_substring_regex(text, '^ +"(.*)"$', r"\1")
        if numeric and options.decimal_mark == ".":
            gaps = pc.is_in(text, pa.array(null_values(options)))
            with suppress(pa.ArrowInvalid):  # then typing names the entry at fault
                return from_arrow(pc.if_else(gaps, None, text).cast(pa.float64()))
        return from_arrow(text)


def _blank(columns: Sequence[Any]) -> np.ndarray:
    """The rows that are empty in every one of these Arrow columns."""
    blank = np.ones(len(columns[0]), bool)
    for column in sorted(columns, key=lambda column: column.type != pa.float64()):
        numeric = column.type == pa.float64()
        empty = column.is_null() if numeric else pc.match_substring_regex(column, r"^\s*$")
        blank &= empty.to_numpy(zero_copy_only=False)
        if not blank.any():
            break
    return blank
