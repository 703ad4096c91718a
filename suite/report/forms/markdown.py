"""Markdown, with its figures in a folder beside it."""

import re
from pathlib import Path
from urllib.parse import quote

from rich.cells import cell_len

from suite.errors import printable
from suite.report import formats
from suite.report.document import Block, Code, Document, Equations, Figure, Heading
from suite.report.formats import escape_markdown, markdown_paragraph
from suite.report.forms import drawing
from suite.report.table import Table


def files(document: Document, path: Path) -> dict[Path, bytes]:
    return {path: text(document, path).encode(), **drawing.files_beside(document, path, "svg")}


def text(document: Document, path: Path) -> str:
    places = drawing.beside(document, path, "svg")
    parts = [f"# {escape_markdown(document.title)}", *map(markdown_paragraph, document.preamble)]
    for section in document.sections:
        parts.append(f"## {escape_markdown(section.title)}")
        parts += [_block(block, places) for block in section.blocks]
    return "\n\n".join(parts) + "\n"


def _block(block: Block, places: dict[str, list[Path]]) -> str:
    match block:
        case Heading():
            return f"### {escape_markdown(block.text)}"
        case Table():
            return formats.markdown(block)
        case Figure():
            images = (
                f"![{block.name} figure]({quote(place.parent.name)}/{quote(place.name)})"
                for place in places[block.name]
            )
            return f"{' '.join(images)}\n\n*{escape_markdown(block.caption.strip())}*"
        case Equations():
            # No way of escaping text inside math is shared by Markdown's renderers.
            width = max(cell_len(left.text) for left, _, _ in block.lines)
            lines = (
                f"{' ' * (width - cell_len(left.text))}{left.text} {relation.text} {right.text}"
                for left, relation, right in block.lines
            )
            return _fenced(Code("\n".join(lines), "text"))
        case Code():
            return _fenced(block)
    return markdown_paragraph(block)


def _fenced(code: Code) -> str:
    fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", code.text)))
    return "\n".join([fence + code.language, *map(printable, code.text.split("\n")), fence])
