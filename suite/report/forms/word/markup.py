"""Word's XML. Users' text goes only into text nodes, where nothing is markup or a field code."""

import re
from typing import Any

from docx.oxml import OxmlElement
from docx.oxml.ns import qn

from suite.errors import printable

Element = Any  # lxml has no types

TWIPS = 20  # to a point
PAGE_WIDTH, PAGE_HEIGHT, MARGIN = 595.3, 841.9, 62.0  # A4, in points
TEXT_WIDTH = PAGE_WIDTH - 2 * MARGIN

_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


def legal(text: str) -> str:
    """Spell out the characters that XML cannot hold."""
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], printable(text))


def element(tag: str, *children: Element | None, **attributes: object) -> Element:
    """The attributes are in the tag's namespace. A child that is None is left out."""
    prefix = tag.partition(":")[0]
    made = OxmlElement(tag, {qn(f"{prefix}:{key}"): str(x) for key, x in attributes.items()})
    made.extend(child for child in children if child is not None)
    return made


def text_node(tag: str, text: str) -> Element:
    made = element(tag)
    made.text = legal(text)
    made.set(qn("xml:space"), "preserve")
    return made


def run(text: str, *look: Element) -> Element:
    return element("w:r", element("w:rPr", *look) if look else None, text_node("w:t", text))


def paragraph(style: str, *content: Element, keep: bool = False, inset: float = 0) -> Element:
    """`style` is an id in styles.xml. With `keep`, it stays on the page of what follows. It ends
    `inset` points from the right."""
    layout = element(
        "w:pPr",
        element("w:pStyle", val=style),
        element("w:keepNext") if keep else None,
        element("w:ind", right=round(inset * TWIPS)) if inset else None,
    )
    return element("w:p", layout, *content)


def field(code: str, shown: str, *look: Element) -> Element:
    """A field, such as a page number, with what it shows until Word updates it."""
    return element("w:fldSimple", run(shown, *look), instr=f" {code} ")


def caption(kind: str, number: int, text: str, keep: bool = False) -> Element:
    """One that Word can renumber, list and refer to."""

    def bold() -> Element:
        return element("w:rStyle", val="Strong")

    counter = field(rf"SEQ {kind} \* ARABIC", str(number), bold())
    label = run(f"{kind} ", bold()), counter, run(". ", bold())
    return paragraph("Caption", *label, run(text), keep=keep)
