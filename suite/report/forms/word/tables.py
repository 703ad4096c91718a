"""Tables whose header repeats on each page, and whose numbers line up on the decimal point."""

from collections.abc import Iterator, Sequence

from suite.report.forms.word import columns
from suite.report.forms.word.columns import Column
from suite.report.forms.word.markup import TWIPS, Element, caption, element, paragraph, run
from suite.report.table import Cell, Number, Table

_MOST_UNBROKEN = 20  # rows, beyond which a table may run on to the next page
_FEWEST_ALONE = 2  # rows, at the foot or the head of a page


def captioned(table: Table, number: int) -> Iterator[Element]:
    """The caption, the table in as many parts as the page's width needs, and the notes."""
    yield caption("Table", number, table.title, keep=bool(table.rows or table.notes))
    if table.rows:
        measures = columns.measured(table)
        parts = columns.parts(measures, table.numeric)
        for j, part in enumerate(parts):
            if j:
                yield paragraph("Caption", run(f"Table {number}, continued."), keep=True)
            yield _grid(table, part, measures, bool(table.notes) and part is parts[-1])
    for note in table.notes:
        yield paragraph("TableNote", run(note))


def _grid(table: Table, part: list[int], measures: Sequence[Column], has_notes: bool) -> Element:
    widths = [int(width * TWIPS) for width in columns.widths([measures[j] for j in part])]
    numeric, last = table.numeric, len(table.rows)
    made = element(
        "w:tbl",
        element(
            "w:tblPr",
            element("w:tblStyle", val="ReportTable"),
            element("w:tblW", w=sum(widths), type="dxa"),
            element("w:tblLayout", type="fixed"),
            element("w:tblLook", val="0620", firstRow=1, noHBand=1, noVBand=1),
        ),
        element("w:tblGrid", *(element("w:gridCol", w=width) for width in widths)),
    )
    for at, line in enumerate(table.lines):
        is_header = at == 0
        may_break = last > _MOST_UNBROKEN and _FEWEST_ALONE <= at <= last - _FEWEST_ALONE
        keep = has_notes if at == last else not may_break
        repeated = element("w:tblHeader") if is_header else None
        row = element("w:tr", element("w:trPr", element("w:cantSplit"), repeated))
        for j, width in zip(part, widths):
            low = element("w:vAlign", val="bottom") if is_header else None
            layout = element("w:tcPr", element("w:tcW", w=width, type="dxa"), low)
            row.append(element("w:tc", layout, _cell(line[j], numeric[j], measures[j], keep)))
        made.append(row)
    return made


def _cell(cell: Cell, is_numeric: bool, column: Column, keep: bool) -> Element:
    style = "TableNumber" if is_numeric else "TableText"
    if column.type_size == columns.SMALL_TYPE:
        style += "Small"
    if not isinstance(cell, Number):
        return paragraph(style, run(cell), keep=keep, inset=column.gutter)
    runs = _number(cell.text)
    if cell.detail:
        runs += [element("w:r", element("w:br")), *_number(cell.detail)]
    # An indent aligns what a decimal tab cannot, such as "<0.001" above a power of ten.
    return paragraph(style, *runs, keep=keep, inset=column.inset(cell.text))


def _number(text: str) -> list[Element]:
    return [
        run(piece, element("w:vertAlign", val="superscript")) if j % 2 else run(piece)
        for j, piece in enumerate(columns.typeset(text))
        if piece
    ]
