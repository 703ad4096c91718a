"""Equations in Office Math (OMML), which Word's equation editor opens."""

import itertools
from collections.abc import Iterator, Sequence

from suite.notation import Line
from suite.notation.typeset import Atom
from suite.report.forms.word.markup import Element, element, paragraph, text_node

_LONGEST_LINE = 72  # characters. Word would break a longer one itself, but LibreOffice would not.
_BREAKS = (Atom("sign", "+"), Atom("sign", "−"))
_SPACED = frozenset("+−=∼≤≥≠·×<>")  # the signs that are set with a space on each side
_DIGITS = frozenset("0123456789.")
_SCRIPTS = {"subscript": ("m:sSub", "m:sub"), "superscript": ("m:sSup", "m:sup")}
_BRACKETS = {"(": ")", "[": "]", "|": "|"}
_NEVER_ALONE = frozenset("()[]|&")  # LibreOffice refuses one without its partner, except as text
_MOST_UNBROKEN = 12  # rows, beyond which a model's equations may run on to the next page


def equations(lines: Sequence[Line]) -> Iterator[Element]:
    """A paragraph for each row that the lines need."""
    broken = (_rows([atom for part in line for atom in part.atoms]) for line in lines)
    rows = [("EquationContinued" if j else "Equation", r) for b in broken for j, r in enumerate(b)]
    for count, (style, atoms) in enumerate(rows, 1):
        flush_left = element("m:oMathParaPr", element("m:jc", val="left"))
        display = element("m:oMathPara", flush_left, element("m:oMath", *_math(atoms)))
        yield paragraph(style, display, keep=count < len(rows) <= _MOST_UNBROKEN)


def _rows(atoms: Sequence[Atom]) -> list[list[Atom]]:
    """Break a long line before a plus or a minus, or at a space."""
    terms: list[list[Atom]] = [[]]
    for atom in atoms:
        if terms[-1] and (atom in _BREAKS or terms[-1][-1] == Atom("word", " ")):
            terms.append([])
        terms[-1].append(atom)
    rows = terms[:1]
    for term in terms[1:]:
        if _length(rows[-1]) + _length(term) > _LONGEST_LINE:
            rows.append([])
        rows[-1] += term
    return rows


def _length(atoms: Sequence[Atom]) -> int:
    return sum(2 if a.text in _SPACED else len(a.text) + _length(a.inner) for a in atoms)


def _math(atoms: Sequence[Atom]) -> list[Element]:
    """A script goes on the number, word or pair of brackets before it."""
    made: list[Element] = []
    opened: list[tuple[int, str]] = []  # each bracket that is not yet closed, after its position
    for atom in _whole_numbers(atoms):
        sign = atom.text if atom.role == "sign" else ""
        if atom.role in _SCRIPTS:
            tag, slot = _SCRIPTS[atom.role]
            base = element("m:e", made.pop() if made else None)
            made.append(element(tag, base, element(slot, *_math(atom.inner))))
        elif opened and sign == _BRACKETS[opened[-1][1]]:
            at, opening = opened.pop()
            ends = element("m:dPr", element("m:begChr", val=opening), element("m:endChr", val=sign))
            made[at:] = [element("m:d", ends, element("m:e", *made[at + 1 :]))]
        else:
            if sign in _BRACKETS:
                opened.append((len(made), sign))
            made.append(_run(Atom("word", sign) if sign in _NEVER_ALONE else atom))
    return made


def _whole_numbers(atoms: Sequence[Atom]) -> Iterator[Atom]:
    """The digits of each number as one atom."""
    for is_number, own in itertools.groupby(
        atoms, lambda a: a.role == "sign" and a.text in _DIGITS
    ):
        found = list(own)
        yield from [Atom("sign", "".join(atom.text for atom in found))] if is_number else found


def _run(atom: Atom) -> Element:
    """A word is marked as normal text, so that none of its characters is read as an operator."""
    upright = {"word": element("m:nor"), "sign": element("m:sty", val="p")}.get(atom.role)
    font = element("w:rFonts", ascii="Cambria Math", hAnsi="Cambria Math")
    return element(
        "m:r",
        None if upright is None else element("m:rPr", upright),
        element("w:rPr", font),
        text_node("m:t", atom.text),
    )
