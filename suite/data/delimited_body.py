"""The rows of a delimited file, read by Arrow with their row numbers kept."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv

from suite.data.numerals import MARKED, MISSING_SPELLINGS
from suite.data.options import ReadOptions
from suite.errors import InputError

ENCODING_REMEDY = "Save it as UTF-8, or give its encoding under [read] (--encoding)."


def null_values(options: ReadOptions) -> list[str]:
    return [*MISSING_SPELLINGS, "NaN", *options.missing_words]


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**18), b"")


def not_text(encoding: str) -> InputError:
    return InputError(f"this is not {encoding} text. {ENCODING_REMEDY}")


def bad_quote(row: int) -> InputError:
    return InputError(
        f'row {row} opens a quote (") that runs on into the next rows. Close or remove it.'
    )


@dataclass(frozen=True)
class Body:
    """The rows below the header, with columns known by position."""

    path: Path
    encoding: str
    separator: str
    lines_above: int
    first_row: int
    width: int

    def read(
        self, used: list[int], numeric: set[int], options: ReadOptions
    ) -> tuple[dict[int, pd.Series], np.ndarray | range]:
        """The columns without empty rows, and the row numbers that are left."""
        skipped: list[int] = []
        convert = pa_csv.ConvertOptions(
            include_columns=[str(column) for column in used],
            column_types={str(c): pa.float64() if c in numeric else pa.binary() for c in used},
            null_values=null_values(options),
            decimal_point=options.decimal_mark,
        )
        try:
            if 2 * len(used) > self.width:
                batches = pa_csv.read_csv(self.path, *self._options(), convert).to_batches()
            else:  # as fast when most columns are skipped, and it holds less of the file at once
                batches = list(pa_csv.open_csv(self.path, *self._options(), convert))
        except (pa.ArrowInvalid, UnicodeError):
            # Something is irregular. Read text, in order, so that its row can be named.
            convert.column_types = {str(column): pa.binary() for column in used}
            batches = self._read_in_order(convert, skipped).to_batches()
        if not batches:
            raise InputError("there are no rows below the header.")
        count = sum(map(len, batches)) + len(skipped)
        if self._has_quotes and self._lines() != self.lines_above + count:
            self._check_quotes()
        numbers: np.ndarray | range = range(self.first_row, self.first_row + count)
        if skipped:
            numbers = np.setdiff1d(numbers, skipped, assume_unique=True)
        # A row that is empty in these columns is no row at all if it is empty in the others too.
        keep = ~self._blank_rows() if any(_blank(b.columns).any() for b in batches) else None
        columns = {}
        for column, array in zip(used, _joined(batches)):
            if not isinstance(array, np.ndarray):
                array = self._decoded(array, column in numeric, options)
            columns[column] = pd.Series(array if keep is None else array[keep], copy=False)
        return columns, numbers if keep is None else np.asarray(numbers)[keep]

    @cached_property
    def _has_quotes(self) -> bool:
        return any(b'"' in block for block in _blocks(self.path))

    def _lines(self) -> int:
        lines, block = 0, b""
        for block in _blocks(self.path):
            lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        return lines + (not block.endswith(b"\n"))

    def _check_quotes(self) -> None:
        """Refuse a stray quote, such as a ditto mark, that swallows the rows after it."""
        with self.path.open(encoding=self.encoding, errors="replace", newline="") as file:
            reader = csv.reader(file, delimiter=self.separator, strict=True)
            row = line = 0
            try:
                for row, cells in enumerate(reader, 1):
                    if reader.line_num > line + 1 and any(map(self._holds_a_row, cells)):
                        raise bad_quote(row)
                    line = reader.line_num
            except csv.Error:
                if reader.line_num > line + 1:
                    raise bad_quote(row + 1) from None

    def _holds_a_row(self, cell: str) -> bool:
        rows = (line.split(self.separator) for line in cell.splitlines()[1:])
        return any(len(row) == self.width and any(map(MARKED.fullmatch, row)) for row in rows)

    def _options(self, on_ragged: Any = None) -> tuple[Any, Any]:
        return (
            pa_csv.ReadOptions(
                use_threads=on_ragged is None,
                skip_rows=self.lines_above,
                column_names=[str(column) for column in range(self.width)],
                encoding=self.encoding,
            ),
            pa_csv.ParseOptions(
                delimiter=self.separator,
                newlines_in_values=self._has_quotes,
                ignore_empty_lines=False,  # they count in the row numbers that the user sees
                invalid_row_handler=on_ragged,
            ),
        )

    def _read_in_order(self, convert: pa_csv.ConvertOptions, skipped: list[int]) -> pa.Table:
        ragged = []

        def on_ragged(row: pa_csv.InvalidRow) -> str:
            number = row.number - self.lines_above - 1 + self.first_row
            if not row.text.replace(self.separator, "").strip(' \t\x1a"'):
                skipped.append(number)
                return "skip"
            ragged.append(
                f"row {number} has {row.actual_columns} fields where {self.width} are expected: "
                f"{row.text[:60]!r}. Complete or delete the row, and quote any entry that contains "
                f"{self.separator!r}. If the whole file is misread, give its separator, decimal "
                "or skip under [read] (--separator, --decimal, --skip)."
            )
            return "error"

        try:
            return pa_csv.read_csv(self.path, *self._options(on_ragged), convert)
        except pa.ArrowInvalid as error:
            if self._has_quotes:
                self._check_quotes()
            raise InputError(ragged[0] if ragged else f"cannot be read: {error}") from None
        except UnicodeError:
            raise not_text(self.encoding) from None

    def _blank_rows(self) -> np.ndarray:
        types = {str(column): pa.binary() for column in range(self.width)}
        options = *self._options(lambda row: "skip"), pa_csv.ConvertOptions(column_types=types)
        with pa_csv.open_csv(self.path, *options) as batches:
            return np.concatenate([_blank(batch.columns) for batch in batches])

    def _decoded(self, array: pa.ChunkedArray, numeric: bool, options: ReadOptions) -> Any:
        try:
            text = array.cast(pa.string())
        except pa.ArrowInvalid:
            raise not_text(self.encoding) from None
        if self._has_quotes:  # Arrow keeps the quotes of a field that starts with a space
            text = pc.replace_substring_regex(text, '^ +"(.*)"$', r"\1")
        if numeric and options.decimal_mark == ".":
            gaps = pc.is_in(text, pa.array(null_values(options)))
            with suppress(pa.ArrowInvalid):  # then typing names the entry at fault
                return np.asarray(pc.if_else(gaps, None, text).cast(pa.float64()))
        return pd.arrays.ArrowExtensionArray(text)


def _joined(batches: list[pa.RecordBatch]) -> list[Any]:
    """Whole columns, numbers in NumPy. The list is emptied, so that no data is held twice."""
    length, start = sum(map(len, batches)), 0
    columns: list[Any] = [
        np.empty(length) if kind == pa.float64() else [] for kind in batches[0].schema.types
    ]
    while batches:
        batch = batches.pop(0)
        for column, chunk in zip(columns, batch.columns):
            if isinstance(column, list):
                column.append(chunk)
            else:
                column[start : start + len(batch)] = chunk.to_numpy(zero_copy_only=False)
        start += len(batch)
        if len(batches) % 32 == 31:
            pa.default_memory_pool().release_unused()
    return [pa.chunked_array(c) if isinstance(c, list) else c for c in columns]


def _blank(columns: Sequence[pa.Array]) -> np.ndarray:
    """The rows that are empty in every one of these Arrow columns."""
    blank = np.ones(len(columns[0]), bool)
    for column in sorted(columns, key=lambda column: column.type != pa.float64()):
        numeric = column.type == pa.float64()
        empty = column.is_null() if numeric else pc.match_substring_regex(column, r"^\s*$")
        blank &= empty.to_numpy(zero_copy_only=False)
        if not blank.any():
            break
    return blank
