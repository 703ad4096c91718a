"""The document: its styles and pages, its blocks in order, and its bytes."""

import io
import itertools
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import docx
from docx.document import Document as WordFile
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from docx.shared import Inches, Pt

from suite.report.document import Block, Code, Document, Equations, Figure, Heading
from suite.report.forms import drawing
from suite.report.forms.word import markup, tables
from suite.report.forms.word.equations import equations
from suite.report.forms.word.markup import Element, element, legal, paragraph, run
from suite.report.table import Table

_LONGEST_PROPERTY = 255  # characters
_TALLEST_FIGURE = 8.4  # inches, which leaves room on the page for a heading and a caption
_BETWEEN_PANELS = 12  # points, which is an em space with a little to spare
_WORD_2013 = "15"  # a file of any earlier version opens in compatibility mode
_UNUSED_PARTS = ("thumbnail", "stylesWithEffects", "customXml", "numbering")


def written(document: Document) -> bytes:
    file = _blank(document.title)
    numbers: dict[str, Iterator[int]] = defaultdict(lambda: itertools.count(1))
    content = [paragraph("Title", run(document.title))]
    content += [paragraph("BodyText", run(text)) for text in document.preamble]
    for section in document.sections:
        content.append(paragraph("Heading1", run(section.title)))
        for block, following in itertools.zip_longest(section.blocks, section.blocks[1:]):
            introduces = not isinstance(following, str | None)
            content += _block(block, introduces, file, numbers)
    file.element.body[:0] = content
    out = io.BytesIO()
    file.save(out)
    return _undated(out)


def _blank(title: str) -> WordFile:
    """python-docx's template, with our styles and pages, and nothing of its own authorship."""
    file = docx.Document()
    for relations in (file.part.rels, file.part.package.rels):
        for key in [k for k, r in relations.items() if r.reltype.endswith(_UNUSED_PARTS)]:
            del relations[key]
    file.styles.element[:] = parse_xml(Path(__file__).with_name("styles.xml").read_bytes())[:]
    (mode,) = file.settings.element.xpath(".//w:compatSetting[@w:name='compatibilityMode']")
    mode.set(qn("w:val"), _WORD_2013)
    file.settings.element.remove(file.settings.element.find(qn("w:zoom")))
    file.core_properties._element.clear()
    file.core_properties.title = legal(title)[:_LONGEST_PROPERTY]
    (page,) = file.sections
    page.page_width, page.page_height = Pt(markup.PAGE_WIDTH), Pt(markup.PAGE_HEIGHT)
    page.left_margin = page.right_margin = page.top_margin = page.bottom_margin = Pt(markup.MARGIN)
    page.footer.paragraphs[0]._p.append(markup.field("PAGE", "1"))
    return file


def _block(
    block: Block, introduces: bool, file: WordFile, numbers: dict[str, Iterator[int]]
) -> Iterator[Element]:
    match block:
        case Heading():
            yield paragraph("Heading2", run(block.text))
        case Table():
            yield from tables.captioned(block, next(numbers["Table"]))
        case Figure():
            yield from _pictures(block, file, numbers["picture"])
            yield markup.caption("Figure", next(numbers["Figure"]), block.caption)
        case Equations():
            yield from equations(block.lines)
        case Code():
            yield from (paragraph("Code", run(line)) for line in block.text.split("\n"))
        case _:
            yield paragraph("BodyText", run(block), keep=introduces)


def _pictures(figure: Figure, file: WordFile, ids: Iterator[int]) -> Iterator[Element]:
    """A paragraph for each row of panels. A panel shrinks only if the page needs it to."""
    count = len(figure.panels)
    across = 1 if figure.wide or count == 1 else 2
    drawn = drawing.WIDE if figure.wide else drawing.NARROW
    room = Pt(markup.TEXT_WIDTH - _BETWEEN_PANELS).inches / across
    width = Inches(min(drawn, room, drawn * _TALLEST_FIGURE / figure.height))
    for row in itertools.batched(range(count), across, strict=False):
        runs = []
        for at in row:
            inline = file.part.new_pic_inline(io.BytesIO(drawing.panel(figure, at, "png")), width)
            which = f"Panel {at + 1} of {count}. " if count > 1 else ""
            labels = {"id": str(next(ids)), "name": figure.name, "descr": which + figure.caption}
            inline.docPr.attrib.update({key: legal(text) for key, text in labels.items()})
            inline.attrib.update(dict.fromkeys(("distT", "distB", "distL", "distR"), "0"))
            runs += [run("\N{EM SPACE}"), element("w:r", element("w:drawing", inline))]
        yield paragraph("Figure", *runs[1:], keep=True)


def _undated(archive: io.BytesIO) -> bytes:
    """The same archive without the time of writing, which each of its members carries."""
    out = io.BytesIO()
    with zipfile.ZipFile(archive) as dated, zipfile.ZipFile(out, "w") as undated:
        for name in dated.namelist():
            undated.writestr(zipfile.ZipInfo(name), dated.read(name), zipfile.ZIP_DEFLATED)
    return out.getvalue()
