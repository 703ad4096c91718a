"""CSV and other delimited text. The top of the file gives its form and its header."""

import codecs
import csv
import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from suite.data.dataset import Origin
from suite.data.delimited_body import ENCODING_REMEDY, Body, bad_quote, not_text, null_values
from suite.data.layout import TOP_ROWS, Grid, find_header, first_column, first_filled
from suite.data.names import Request, fold
from suite.data.options import ReadOptions, setting
from suite.data.tables import Table
from suite.data.text import encoding_of
from suite.errors import InputError

_TOP_BYTES = 2**20
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 and 1.234 can be read two ways


def read_delimited(path: Path, request: Request, options: ReadOptions) -> tuple[Table, ReadOptions]:
    """The table, and the options with the decimal mark that the file shows."""
    encoding, text = _top(path, options.encoding)
    separator = options.separator or _separator(text, options)
    rows, last_lines = _records(text, separator, options.skip + 200)
    at = find_header(rows, options.skip, request)
    header, sample = rows[at], rows[at + 1 :]
    found = request.match(header)
    first = first_filled(sample, 0)
    if first is None and len(sample) < TOP_ROWS:
        raise InputError("there are no rows below the header.")
    if separator == ";" and not options.decimal and not options.thousands:
        options = options.model_copy(update={"decimal": _decimal_mark(sample, found, at + 2)})

    width = _width(header, header if first is None else sample[first])
    body = Body(path, encoding, separator, last_lines[at], at + 2, width)
    margin = first_column(rows[at:])
    as_text = {fold(name) for name in request.labels + options.labels}
    textual = {column for column, name in enumerate(header) if fold(name) in as_text}
    textual |= {column for name, column in found.items() if fold(name) in as_text}
    spare = range(len(header), width)
    used = sorted({*found.values(), margin, *spare})
    numeric = {c for c in set(used) - {*textual, *spare} if _is_numeric(sample, c, options)}
    columns, numbers = body.read(used, numeric, options)
    for column in spare:
        if len(filled := np.flatnonzero(columns[column].str.strip() != "")):
            raise InputError(
                f"row {numbers[filled[0]]} has more entries than the header has names. "
                f"Correct the row, and quote any entry that contains {separator!r}."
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
        raise not_text("UTF-8, UTF-16 or Windows-1252")
    try:
        text = codecs.getincrementaldecoder(encoding)().decode(top).removeprefix("\ufeff")
    except UnicodeError:
        raise not_text(encoding) from None
    if "\0" in text:
        raise InputError(f"this does not look like text. {ENCODING_REMEDY}")
    return encoding, text[: max(text.rfind("\n"), text.rfind("\r")) + 1] if more else text


def _separator(text: str, options: ReadOptions) -> str:
    lines = text[:200_000].splitlines()[options.skip :][:40]
    sample = "\n".join(line for line in lines if line.strip())[:20_000]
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
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows, last_lines = [], []
    try:
        for _, row in zip(range(most), reader):
            rows.append(row)
            last_lines.append(reader.line_num)
    except csv.Error:
        raise bad_quote(len(rows) + 1) from None
    return rows, last_lines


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
    return all(map(plain.fullmatch, cells.difference(null_values(options))))
