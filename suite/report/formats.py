"""Tables as text, CSV, Markdown, LaTeX and HTML. Users' text stays text in each."""

import csv
import html
import io
import math
import re
import shutil
import textwrap
from collections.abc import Callable, Sequence

from rich.cells import cell_len

from suite.errors import printable
from suite.notation.typeset import html_text, latex_text
from suite.report.table import Cell, Number, Table


def _text_of(cell: Cell) -> str:
    return f"{cell.text} {cell.detail}".strip() if isinstance(cell, Number) else printable(cell)


def _padded(table: Table, escape: Callable[[Cell], str]) -> list[list[str]]:
    rows = [[escape(cell) for cell in row] for row in table.lines]
    widths = [max(map(cell_len, column)) for column in zip(*rows)]
    return [list(map(_pad, row, widths, table.numeric)) for row in rows]


def _pad(cell: str, width: int, right: bool) -> str:
    gap = " " * (width - cell_len(cell))
    return gap + cell if right else cell + gap


def text(table: Table) -> str:
    header, *rows = _padded(table, _text_of)
    rule = ["-" * cell_len(cell) for cell in header]
    lines = ["  ".join(row).rstrip() for row in (header, rule, *rows)] if rows else []
    width = min(shutil.get_terminal_size((100, 24)).columns, 100)
    notes = [textwrap.fill(printable(note), width, subsequent_indent="  ") for note in table.notes]
    return "\n\n".join(filter(None, (printable(table.title), "\n".join(lines), "\n".join(notes))))


def comma_separated(tables: list[Table]) -> str:
    """The first table alone, at full precision, so that the output is one table."""

    def field(cell: Cell) -> str:
        if isinstance(cell, Number):
            return "" if math.isnan(cell.value) else repr(float(cell.value)).removesuffix(".0")
        cell = printable(cell)
        looks_like_formula = cell.lstrip().startswith(("=", "+", "-", "@"))
        return "'" + cell if looks_like_formula else cell

    out, main = io.StringIO(), (tables[0].in_full or tables)[0]
    csv.writer(out, lineterminator="\n").writerows(map(field, row) for row in main.lines)
    return out.getvalue().rstrip("\n")


def escape_markdown(cell: Cell) -> str:
    if isinstance(cell, Number):
        return html.escape(_text_of(cell), quote=False)
    return re.sub(r"([\\`*_\[\]|$~#])", r"\\\1", html.escape(printable(cell), quote=False))


def markdown_paragraph(text: str) -> str:
    """Escape text, and any leading sign or number that would begin a list."""
    return re.sub(r"^(\d*)([-+.)])(?=[\s-]|$)", r"\1\\\2", escape_markdown(text.strip()))


def markdown(table: Table) -> str:
    header, *rows = _padded(table, escape_markdown)
    rule = ["-" * max(len(cell) - 1, 2) + "-:"[right] for cell, right in zip(header, table.numeric)]
    lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)] if rows else []
    notes = [f"- {markdown_paragraph(note)}" for note in table.notes]
    title = f"**{escape_markdown(table.title.strip())}**" if table.title else ""
    return "\n\n".join(filter(None, (title, "\n".join(lines), "\n".join(notes))))


def escape_latex(cell: Cell) -> str:
    if isinstance(cell, str):
        return latex_text(cell)
    number, detail = (
        re.sub(r"e\+?(-?)0*(\d+)", r"\\times10^{\1\2}", text).replace("inf", r"\infty")
        for text in (cell.text, cell.detail)
    )
    if detail:
        return rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}${number}$\\[-2pt]$\scriptstyle {detail}$\end{{tabular}}"
    return f"${number}$" if number else ""


def tabular(table: Table) -> str:
    header, *rows = (" & ".join(map(escape_latex, row)) + r" \\" for row in table.lines)
    columns = "".join("lr"[right] for right in table.numeric)
    opening = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule"]
    return "\n".join([*opening, *rows, r"\bottomrule", r"\end{tabular}"])


def latex(table: Table) -> str:
    notes = [rf"\par\smallskip{{\footnotesize {escape_latex(note)}\par}}" for note in table.notes]
    caption = rf"\caption{{{escape_latex(table.title)}}}"
    opening = [r"\begin{table}[htbp]", r"\centering", caption]
    return "\n".join([*opening, tabular(table), *notes, r"\end{table}"])


def escape_html(cell: Cell) -> str:
    if isinstance(cell, str):
        return html_text(cell)
    number, detail = (
        html.escape(re.sub(r"(?<!e)-", "−", text).replace("inf", "∞"))
        for text in (cell.text, cell.detail)
    )
    return f"{number}<br><small>{detail}</small>" if detail else number


def html_rows(table: Table) -> str:
    aligned = [f'style="text-align:{"right" if right else "left"}"' for right in table.numeric]

    def line(tag: str, row: Sequence[Cell]) -> str:
        cells = (f"<{tag} {how}>{escape_html(cell)}</{tag}>" for cell, how in zip(row, aligned))
        return f"<tr>{''.join(cells)}</tr>"

    body = "\n".join(line("td", row) for row in table.rows)
    return f"<thead>{line('th', table.header)}</thead>\n<tbody>{body}</tbody>"


def hypertext(table: Table) -> str:
    notes = "".join(f"<p><small>{escape_html(note)}</small></p>" for note in table.notes)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><table><caption>{escape_html(table.title)}'
        f"</caption>\n{html_rows(table)}</table>{notes}</div>"
    )


def _each(render: Callable[[Table], str]) -> Callable[[list[Table]], str]:
    return lambda tables: "\n\n".join(map(render, tables))


FORMATS: dict[str, Callable[[list[Table]], str]] = {
    "text": _each(text),
    "csv": comma_separated,
    "markdown": _each(markdown),
    "latex": _each(latex),
    "html": _each(hypertext),
}
