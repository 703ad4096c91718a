"""A workbook: a sheet of the report's text, then one for each table, with real numbers."""

import datetime
import io
import math
import re
from pathlib import Path
from typing import Any

from suite.errors import printable
from suite.report.document import Code, Document, Equations, Heading
from suite.report.table import Cell, Number, Table

_LONGEST_NAME = 31


def files(document: Document, path: Path) -> dict[Path, bytes]:
    import xlsxwriter

    out = io.BytesIO()
    with xlsxwriter.Workbook(out, {"in_memory": True}) as book:
        book.set_properties({"created": datetime.datetime(2000, 1, 1)})
        _text_sheet(book, document)
        for section in document.sections:
            for block in section.blocks:
                if isinstance(block, Table):
                    for table in [block] if block.in_full is None else block.in_full:
                        _table_sheet(book, _free_name(book, section.title), table)
    return {path: out.getvalue()}


def _free_name(book: Any, title: str) -> str:
    stem = re.sub(r"[\[\]:*?/\\']", "", title)[: _LONGEST_NAME - 4].strip()
    names = (f"{stem} {j}" if j > 1 else stem for j in range(1, len(book.worksheets()) + 2))
    return next(name for name in names if not book.get_worksheet_by_name(name))


def _write_text(sheet: Any, row: int, column: int, text: str, look: Any = None) -> None:
    text = printable(text)
    if text.startswith("<r>"):  # XlsxWriter would take it for its own rich-text markup
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], *filter(None, [look]))
    elif text:
        sheet.write_string(row, column, text, look)


def _text_sheet(book: Any, document: Document) -> None:
    sheet = book.add_worksheet("Report")
    bold, wrapped = book.add_format({"bold": True}), book.add_format({"text_wrap": True})
    lines = [(document.title, bold), *((text, wrapped) for text in document.preamble)]
    for section in document.sections:
        own: list[tuple[str, Any]] = []
        for block in section.blocks:
            match block:
                case str():
                    own.append((block, wrapped))
                case Heading():
                    own.append((block.text, bold))
                case Equations():
                    own += [(" ".join(part.text for part in line), None) for line in block.lines]
                case Code():
                    own += [(line, None) for line in block.text.split("\n")]
        if own:
            lines += [("", None), (section.title, bold), *own]
    sheet.set_column(0, 0, 110)
    for row, (text, look) in enumerate(lines):
        _write_text(sheet, row, 0, text, look)


def _table_sheet(book: Any, name: str, table: Table) -> None:
    """The header is the first row, so that any reader finds it; the title and notes go below."""
    sheet, looks = book.add_worksheet(name), dict[str, Any]()
    for column, (title, right) in enumerate(zip(table.header, table.numeric)):
        look = book.add_format({"bold": True, "bottom": 1, "align": "right" if right else "left"})
        _write_text(sheet, 0, column, title, look)
        widest = max(len(_words(row[column])) for row in table.lines)
        sheet.set_column(column, column, min(widest + 3, 70))
    for row, cells in enumerate(table.rows, 1):
        for column, cell in enumerate(cells):
            if isinstance(cell, Number) and math.isfinite(cell.value):
                pattern = _pattern(cell)
                looks[pattern] = looks.get(pattern) or book.add_format({"num_format": pattern})
                sheet.write_number(row, column, cell.value, looks[pattern])
            else:
                _write_text(sheet, row, column, _words(cell))
    for row, note in enumerate([table.title, *table.notes], len(table.rows) + 2):
        _write_text(sheet, row, 0, note)
    sheet.freeze_panes(1, 1)


def _words(cell: Cell) -> str:
    return cell.text if isinstance(cell, Number) else cell


def _pattern(number: Number) -> str:
    """The number format that shows what the other forms show."""
    if number.text.startswith(">"):
        return f'"{number.text}"'
    decimals = re.search(r"\.\d+", number.text)
    digits = "0" + ("." + "0" * (len(decimals[0]) - 1) if decimals else "")
    return digits + "E+00" if "e" in number.text else digits
