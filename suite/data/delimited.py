"""CSV and other delimited text. The top of the file gives its form; Arrow reads the rest."""

import codecs
import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as pa_csv

from suite.data import aligned
from suite.data.dataset import Origin, Positions
from suite.data.layout import TOP_ROWS, Grid, find_header, first_column, first_filled
from suite.data.names import Request, fold
from suite.data.numerals import MARKED, MISSING_SPELLINGS
from suite.data.options import ReadOptions, encoding_of, setting
from suite.data.tables import Table
from suite.errors import InputError

_TOP_BYTES = 2**20
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 can be read two ways
_ENCODING_REMEDY = "Save it as UTF-8, or give its encoding under [read] (--encoding)."


def read_delimited(path: Path, request: Request, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """The table, and the options with the decimal mark that the file shows."""
    encoding, text = _top(path, options.encoding)
    lines = [line for line in text[:200_000].splitlines()[options.skip :][:40] if line.strip()]
    separator = options.separator or _separator(lines, request, options)
    if separator != " " or not lines or not aligned.is_padded(lines):
        return _read(path, encoding, text, separator, request, options)
    with TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        try:
            aligned.squeeze(path, encoding, plain)
        except UnicodeError:
            raise _not_text(encoding) from None
        return _read(plain, *_top(plain, "utf-8"), separator, request, options)


def _read(
    path: Path, encoding: str, text: str, separator: str, request: Request, options: ReadOptions
) -> tuple[Table, ReadOptions]:
    rows, last_lines = _records(text, separator, options.skip + 200)
    at = find_header(rows, options.skip, request)
    header, sample = rows[at], rows[at + 1 :]
    first_line = "".join(islice(io.StringIO(text, newline=""), last_lines[at], last_lines[at] + 1))
    if has_row_names := _has_row_names(header, sample, separator, first_line):
        header = ["", *header]
    found = request.match(header)
    first = first_filled(sample, 0)
    if first is None and len(sample) < TOP_ROWS:
        raise InputError("there are no rows below the header.")
    if separator == ";" and not options.decimal and not options.thousands:
        options = options.model_copy(update={"decimal": _decimal_mark(sample, found, at + 2)})

    width = _width(header, header if first is None else sample[first])
    body = _Body(path, encoding, separator, last_lines[at], at + 2, width, options)
    margin = 0 if has_row_names else first_column(rows[at:])
    as_text = {fold(name) for name in request.labels + options.labels}
    textual = {column for column, name in enumerate(header) if fold(name) in as_text}
    textual |= {column for name, column in found.items() if fold(name) in as_text}
    textual |= {0} if has_row_names else set()
    spare = range(len(header), width)
    used = sorted({*found.values(), margin, *spare})
    numeric = {c for c in set(used) - {*textual, *spare} if _is_numeric(sample, c, options)}
    columns, numbers = body.read(used, numeric)
    for column in spare:
        if len(filled := np.flatnonzero(columns[column].str.strip() != "")):
            raise InputError(
                f"row {numbers[filled[0]]} has more entries than the header has names. "
                f"Correct the row, and quote any entry that contains {separator!r}."
            )
    if has_row_names and not columns[0].is_unique:
        raise InputError(
            f"the rows have one field more than the header has names, and the first field is no "
            f"row name: row {numbers[columns[0].duplicated().argmax()]} repeats it. Name every column."
        )
    named = {name: columns[column] for name, column in found.items()}
    origin = Origin(path.name, numbers=numbers)
    return Table(named, len(numbers), header, origin, (columns[margin],), by_hand=True), options


def _top(path: Path, encoding: str | None) -> tuple[str, str]:
    """The file's encoding and the text that it starts with."""
    with path.open("rb") as file:
        top, more = file.read(_TOP_BYTES), file.read(1)
    while more and top and top[-1] >= 0x80:  # do not cut a character in two
        top = top[:-2]
    if not (encoding := encoding or encoding_of(top)):
        raise _not_text("UTF-8, UTF-16 or Windows-1252")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(top).removeprefix("\ufeff")
    except UnicodeError:
        raise _not_text(encoding) from None
    if "\0" in text:
        raise InputError(f"this does not look like text. {_ENCODING_REMEDY}")
    return encoding, text[: max(text.rfind("\n"), text.rfind("\r")) + 1] if more else text


def _separator(lines: list[str], request: Request, options: ReadOptions) -> str:
    if aligned.is_spaced(lines, request):
        return " "
    sample = "\n".join(lines)[:20_000]
    present = [mark for mark in ",;\t|" if mark in sample]
    if "," in present and "," in (options.decimal_mark, options.thousands):
        heading = sample.partition("\n")[0]
        present = [mark for mark in present if mark in heading] or [";"]
    if len(present) < 2:  # nothing to choose, and the sniffer takes 0.15 s to import
        return present[0] if present else ","
    import clevercsv

    dialect = clevercsv.Sniffer().sniff(sample, delimiters=present)
    return (dialect and dialect.delimiter) or ","


def _records(text: str, separator: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    file = io.StringIO(text, newline="")
    reader = csv.reader(file, delimiter=separator, skipinitialspace=separator != " ")
    rows, last_lines = [], []
    try:
        for _, row in zip(range(most), reader):
            rows.append(row)
            last_lines.append(reader.line_num)
    except csv.Error:
        raise _bad_quote(len(rows) + 1) from None
    return rows, last_lines


def _has_row_names(header: Sequence[str], sample: Grid, separator: str, first_line: str) -> bool:
    """Whether each row starts with a name that has no heading, as R's write.table has it."""
    rows = [row for row in sample if "".join(row).strip()]
    longer = [row for row in rows if len(row) == len(header) + 1 and row[-1].strip()]
    if not rows or len(rows[0]) != len(header) + 1 or 2 * len(longer) <= len(rows):
        return False
    if separator != "," or first_line.startswith('"'):
        return True
    # The extra comma may be one inside every row's text, or its decimal mark.
    split = (
        all(a.lstrip("-").isdigit() and b.isdigit() for a, b in zip(*pair))
        for pair in pairwise(list(zip(*longer)))
    )
    has_points = any(re.fullmatch(r"-?\d+\.\d+", cell) for row in longer for cell in row)
    return ", " not in first_line and (has_points or not any(split))


def _width(header: Sequence[str], row: Sequence[str]) -> int:
    """Fields in a row, allowing a trailing separator on only the header or only the data."""
    extra = [*header[len(row) :], *row[len(header) :]]
    return len(header) if "".join(extra).strip() else len(row)


def _decimal_mark(sample: Grid, found: dict[str, int], first_row: int) -> str:
    """The decimal mark of a file with semicolons, where 1.234 may mean over a thousand."""
    cells = {cell.strip() for row in sample for cell in row}
    decimals = [c for c in cells if re.fullmatch(r"-?\d+[.,]\d+", c) and not _GROUPED.fullmatch(c)]
    if decimals:
        return "." if any("." in cell for cell in decimals) else ","
    for number, row in enumerate(sample, first_row):
        for name, column in found.items():
            if column < len(row) and "." in row[column] and _GROUPED.fullmatch(row[column].strip()):
                raise InputError(
                    f"column {name!r} has {row[column]!r} in row {number}, which can be read two "
                    f"ways in a file with semicolons. Set {setting('decimal', '.')} or "
                    f"{setting('thousands', '.')}."
                )
    return "."


def _is_numeric(sample: Grid, column: int, options: ReadOptions) -> bool:
    """Whether Arrow is likely to read the column as numbers. A wrong guess costs only time."""
    plain = re.compile(rf"[-+]?\d*[{options.decimal_mark}]?\d*(e[-+]?\d+)?", re.IGNORECASE)
    cells = {row[column].strip() for row in sample if column < len(row)}
    return all(map(plain.fullmatch, cells.difference(_null_values(options))))


def _null_values(options: ReadOptions) -> list[str]:
    return [*MISSING_SPELLINGS, "NaN", *options.missing_words]


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**18), b"")


def _not_text(encoding: str) -> InputError:
    return InputError(f"this is not {encoding} text. {_ENCODING_REMEDY}")


def _bad_quote(row: int) -> InputError:
    remedy = "Close or remove it."
    return InputError(f'row {row} opens a quote (") that runs on into the next rows. {remedy}')


@dataclass(frozen=True)
class _Body:
    """The rows below the header, with columns known by position."""

    path: Path
    encoding: str
    separator: str
    lines_above: int
    first_row: int
    width: int
    options: ReadOptions

    def read(self, used: list[int], numeric: set[int]) -> tuple[dict[int, pd.Series], Positions]:
        """The columns without empty rows, and the row numbers that are left."""
        skipped: list[int] = []
        convert = pa_csv.ConvertOptions(
            include_columns=[str(column) for column in used],
            column_types={str(c): pa.float64() if c in numeric else pa.binary() for c in used},
            null_values=_null_values(self.options),
            decimal_point=self.options.decimal_mark,
        )
        try:
            if 2 * len(used) > self.width:
                batches = pa_csv.read_csv(self.path, *self._dialect(), convert).to_batches()
            else:  # as fast when most columns are skipped, and it holds less of the file at once
                batches = list(pa_csv.open_csv(self.path, *self._dialect(), convert))
        except pa.ArrowInvalid, UnicodeError:
            # Something is irregular. Read text, in order, so that its row can be named.
            convert.column_types = {str(column): pa.binary() for column in used}
            batches = self._read_in_order(convert, skipped).to_batches()
        if not batches:
            raise InputError("there are no rows below the header.")
        count = sum(map(len, batches)) + len(skipped)
        if self._has_quotes and self._lines() != self.lines_above + count:
            self._check_quotes()
        numbers: Positions = range(self.first_row, self.first_row + count)
        if skipped:
            numbers = np.setdiff1d(numbers, skipped, assume_unique=True)
        # A row that is empty in these columns is no row at all if it is empty in the others too.
        keep = ~self._blank_rows() if any(_blank(b.columns).any() for b in batches) else None
        columns = {}
        for column, array in zip(used, _joined(batches)):
            if not isinstance(array, np.ndarray):
                array = self._decoded(array, column in numeric)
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
                        raise _bad_quote(row)
                    line = reader.line_num
            except csv.Error:
                if reader.line_num > line + 1:
                    raise _bad_quote(row + 1) from None

    def _holds_a_row(self, cell: str) -> bool:
        rows = (line.split(self.separator) for line in cell.splitlines()[1:])
        return any(len(row) == self.width and any(map(MARKED.fullmatch, row)) for row in rows)

    def _dialect(self, on_ragged: Any = None) -> tuple[Any, Any]:
        read = pa_csv.ReadOptions(skip_rows=self.lines_above, encoding=self.encoding)
        read.column_names = [str(column) for column in range(self.width)]
        read.use_threads = on_ragged is None
        parse = pa_csv.ParseOptions(delimiter=self.separator, invalid_row_handler=on_ragged)
        parse.newlines_in_values = self._has_quotes
        parse.ignore_empty_lines = False  # they count in the row numbers that the user sees
        return read, parse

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
            return pa_csv.read_csv(self.path, *self._dialect(on_ragged), convert)
        except pa.ArrowInvalid as error:
            if self._has_quotes:
                self._check_quotes()
            raise InputError(ragged[0] if ragged else f"cannot be read: {error}") from None
        except UnicodeError:
            raise _not_text(self.encoding) from None

    def _blank_rows(self) -> np.ndarray:
        types = {str(column): pa.binary() for column in range(self.width)}
        options = *self._dialect(lambda row: "skip"), pa_csv.ConvertOptions(column_types=types)
        with pa_csv.open_csv(self.path, *options) as batches:
            return np.concatenate([_blank(batch.columns) for batch in batches])

    def _decoded(self, array: pa.ChunkedArray, numeric: bool) -> Any:
        try:
            text = array.cast(pa.string())
        except pa.ArrowInvalid:
            raise _not_text(self.encoding) from None
        if self._has_quotes:  # Arrow keeps the quotes of a field that starts with a space
            text = pc.replace_substring_regex(text, '^ +"(.*)"$', r"\1")
        if numeric and self.options.decimal_mark == ".":
            gaps = pc.is_in(text, pa.array(_null_values(self.options)))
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
