"""Excel and OpenDocument workbooks."""

import re
import zipfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from suite.data.dataset import Origin
from suite.data.layout import TOP_ROWS, find_header, first_column
from suite.data.limits import SHEET_CELLS, WORKBOOK_BYTES, check_bytes, check_cells
from suite.data.names import Request, fold
from suite.data.numerals import spelled
from suite.data.options import ReadOptions, setting
from suite.data.tables import Table
from suite.errors import InputError, listed, unknown

Merge = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column)
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_workbook(path: Path, request: Request, options: ReadOptions) -> Table:
    _check_size(path)
    with CalamineWorkbook.from_path(path) as book:
        sheet = _stated_sheet(book, options.sheet) or _only_sheet(book, request, options.skip)
        has_merges = path.suffix.lower() != ".ods"  # the library cannot see those of .ods
        grid = book.get_sheet_by_name(sheet, load_merged_cells=has_merges)
        rows: list[list[Any]] = grid.to_python(skip_empty_area=False, preserve_errors=True)
        merges = grid.merged_cell_ranges if has_merges else _ods_merges(path, sheet)
        name = path.name if len(book.sheet_names) == 1 else f"{path.name} (sheet {sheet})"
    top = _as_text(rows[: options.skip + 4 * TOP_ROWS])
    at = find_header(top, options.skip, request)
    header = top[at]
    found = request.match(header)
    for merge in merges:
        if merge[0][0] > at:
            checked = {} if request.required is None else found
            _unmerge(rows, merge, {position: name for name, position in checked.items()})
    body = [row for row in range(at + 1, len(rows)) if any(str(c).strip() for c in rows[row])]

    def column(position: int) -> pd.Series:
        cells = (rows[row][position] for row in body)
        return pd.Series([None if cell == "" else _entry(cell) for cell in cells])

    columns = {key: column(position) for key, position in found.items()}
    origin, margin = Origin(name, numbers=np.array(body) + 1), column(first_column(top[at:]))
    return Table(columns, len(body), header, origin, (margin,), by_hand=True)


def _ods_merges(path: Path, sheet: str) -> list[Merge]:
    with zipfile.ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return []
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    table = next(table for table in tables if table.get(f"{_ODS}name") == sheet)

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{_ODS}number-{what}", 1))

    merges, top = [], 0
    for row in table.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            last = top + count(cell, "rows-spanned") - 1, left + count(cell, "columns-spanned") - 1
            if last != (top, left):
                merges.append(((top, left), last))
            left += count(cell, "columns-repeated")
        top += count(row, "rows-repeated")
    return merges


def _entry(cell: object) -> object:
    return cell.value if isinstance(cell, CellError) else cell


def _unmerge(rows: list[list[Any]], merge: Merge, used: dict[int, str]) -> None:
    """Copy a merged label to each row. Refuse other merges in used columns: they may be totals."""
    (top, left), (bottom, right) = merge
    shown = rows[top][left] if top < len(rows) and left < len(rows[top]) else ""
    if shown == "":
        return
    if left == right and isinstance(shown, str):
        for row in rows[top : bottom + 1]:
            row[left] = shown
    elif names := [used[at] for at in used if left <= at <= right]:
        span = f"rows {top + 1} to {bottom + 1}" if bottom > top else f"row {top + 1}"
        raise InputError(
            f"column {names[0]!r} has a merged cell, {spelled(_entry(shown))[:60]!r}, in {span}. "
            "Unmerge it, and give each cell its own value."
        )


def _as_text(rows: list) -> list[list[str]]:
    return [[spelled(_entry(cell)) for cell in row] for row in rows]


def _stated_sheet(book: CalamineWorkbook, sheet: str | int | None) -> str | None:
    if sheet is None:
        return None
    by_number = {str(number): name for number, name in enumerate(book.sheet_names, 1)}
    names = by_number | {fold(name): name for name in book.sheet_names}
    if fold(str(sheet)) not in names:
        raise unknown("sheet", str(sheet), book.sheet_names)
    return names[fold(str(sheet))]


def _only_sheet(book: CalamineWorkbook, request: Request, skip: int) -> str:
    """The one visible sheet that could hold the data."""
    shown = SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible
    visible = [sheet.name for sheet in book.sheets_metadata if (sheet.typ, sheet.visible) == shown]
    if len(visible) < 2:
        return (visible or book.sheet_names)[0]
    sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in visible)
    tops = {n: _as_text(s.to_python(nrows=skip + TOP_ROWS)) for n, s in zip(visible, sheets)}
    filled = [name for name in visible if tops[name]] or visible[:1]
    fitting = [name for name in filled if any(map(request.found_in, tops[name]))]
    if request.required and not fitting:  # the nearest sheet will name the missing column
        parts = [Request((name,)) for name in request.required]
        fitting = [n for n in filled if any(p.found_in(r) for p in parts for r in tops[n])]
    choices = fitting or filled
    if len(choices) > 1:
        raise InputError(
            f"the data could be on any of the sheets {listed(choices)}. "
            f"Choose one, as with {setting('sheet', choices[0])}."
        )
    return choices[0]


def _check_size(path: Path) -> None:
    """Refuse a file that unpacks to a huge one, or whose far cell makes a huge grid."""
    if not zipfile.is_zipfile(path):
        check_bytes(path.stat().st_size, WORKBOOK_BYTES, "the workbook")
        return
    with zipfile.ZipFile(path) as archive:
        parts = archive.infolist()
        check_bytes(sum(part.file_size for part in parts), WORKBOOK_BYTES, "the unpacked workbook")
        for part in parts:
            with archive.open(part) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
                check_cells(int(corner[2]), width, SHEET_CELLS)
