"""One HTML file that needs no network and runs no script."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from suite.report.document import Block, Code, Document, Equations, Figure, Heading
from suite.report.formats import escape_html, html_rows
from suite.report.forms import drawing
from suite.report.table import Table

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def files(document: Document, path: Path) -> dict[Path, bytes]:
    title, style = (
        escape_html(document.title),
        Path(__file__).with_name("report.css").read_text("utf-8"),
    )
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    links = (
        f'<a href="#section-{j}">{escape_html(section.title)}</a>'
        for j, section in enumerate(document.sections, 1)
    )
    lines = [
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f'<link rel="icon" href="data:,">\n<title>{title}</title>\n<style>\n{style}</style>',
        f"</head>\n<body>\n<header>\n<h1>{title}</h1>",
        *(f"<p>{escape_html(paragraph)}</p>" for paragraph in document.preamble),
        f"<nav>{' '.join(links)}</nav>" if len(document.sections) > 3 else "",
        "</header>\n<main>",
    ]
    for j, section in enumerate(document.sections, 1):
        lines.append(f'<section id="section-{j}">\n<h2>{escape_html(section.title)}</h2>')
        lines += [*(_block(block, numbers) for block in section.blocks), "</section>"]
    return {path: "\n".join([*lines, "</main>\n</body>\n</html>\n"]).encode()}


def _block(block: Block, numbers: dict[str, Iterator[int]]) -> str:
    def caption(kind: str, text: str) -> str:
        return f"<figcaption><b>{kind} {next(numbers[kind])}.</b> {escape_html(text)}</figcaption>"

    match block:
        case Heading():
            return f"<h3>{escape_html(block.text)}</h3>"
        case Table():
            table = f'<div class="scroll" tabindex="0"><table>{html_rows(block)}</table></div>'
            notes = "".join(f'<p class="note">{escape_html(note)}</p>' for note in block.notes)
            body = table + notes if block.rows else notes
            return f'<figure class="table">{caption("Table", block.title)}\n{body}</figure>'
        case Figure():
            return f"<figure>{_panels(block)}\n{caption('Figure', block.caption)}</figure>"
        case Equations():
            cells = (f"<span>{part.html}</span>" for line in block.lines for part in line)
            return f'<div class="equations">{"".join(cells)}</div>'
        case Code():
            return "<pre>" + "\n".join(map(escape_html, block.text.split("\n"))) + "</pre>"
    return f"<p>{escape_html(block)}</p>"


def _panels(figure: Figure) -> str:
    opening = f'<svg role="img" aria-label="{escape_html(figure.caption)}"'
    pictures = (
        opening + drawing.panel(figure, at, "svg").decode().removeprefix("<svg")
        for at in range(len(figure.panels))
    )
    return f'<div class="panels{" wide" if figure.wide else ""}">{"".join(pictures)}</div>'
