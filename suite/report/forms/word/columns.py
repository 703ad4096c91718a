"""How wide a table's columns are, in points, and which of them fit on the page together."""

import functools
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib import ft2font

from suite.report.forms.word.markup import TEXT_WIDTH, legal
from suite.report.table import Cell, Number, Table

NORMAL_TYPE, SMALL_TYPE = 9.0, 8.0  # those of the tables' styles in styles.xml

_PADDING = 9.5  # a cell's two margins there, and some slack for other fonts
_GUTTER = 7.0  # after numbers, which end at the right, where text follows from the left
_ROOMY = 8.0  # added to each column where the page has room
_BOLD = 1.12  # how much wider a heading is
_SCRIPT = 0.7  # how much smaller an exponent is
_LONGEST_WORD = 12.0  # ems. A longer one may break anywhere.
_MOST_KEYS = 2  # columns of text that name a row, in each part of a table

_POWER = re.compile(r"(?<=\d)e\+?(-?)0*(\d+)")
_WHOLE_PART = re.compile(r"[^\d]*[\d,]*")


class Column(NamedTuple):
    """Its width with every cell wrapped, with only its heading wrapped, and with nothing wrapped.

    `tail` is the most that follows a decimal point, in ems, if the numbers are aligned on it.
    `gutter` is left empty at its right.
    """

    least: float
    body: float
    most: float
    tail: float | None
    gutter: float
    type_size: float

    def inset(self, number: str) -> float:
        """How far from the right a number ends, to put its point under the others."""
        short = 0.0 if self.tail is None else self.tail - _tail_width(number)
        return self.gutter + self.type_size * short


def typeset(number: str) -> list[str]:
    """A number with a true minus and a power of ten, cut so that each odd piece is an exponent."""
    marked = _POWER.sub("\xa0×\xa010\0\\1\\2\0", legal(number).replace("inf", "∞"))
    return marked.replace("-", "−").split("\0")


def measured(table: Table) -> list[Column]:
    """In small type, if the table would not fit the page otherwise."""
    gutters = [_GUTTER if own and not after else 0.0 for own, after in pairwise(table.numeric)]
    each = list(zip(table.header, zip(*table.rows), [*gutters, 0.0]))
    normal = [_column(*column, NORMAL_TYPE) for column in each]
    return normal if _fit(normal) else [_column(*column, SMALL_TYPE) for column in each]


def _column(heading: str, cells: Sequence[Cell], gutter: float, type_size: float) -> Column:
    numbers = [cell for cell in cells if isinstance(cell, Number)]
    texts = {legal(cell) for cell in cells if isinstance(cell, str)}
    shown = {number.text for number in numbers}
    if details := {number.detail for number in numbers if number.detail}:
        tail = None
        digits = max(_pieces_width(typeset(text)) for text in shown | details)
    else:
        tail = max(map(_tail_width, shown), default=0.0)
        heads = (_pieces_width(typeset(text)) - _tail_width(text) for text in shown)
        digits = max(heads, default=0.0) + tail
    least = max([digits, _BOLD * _word_width(legal(heading)), *map(_word_width, texts)])
    body = max([least, *map(_width, texts)])
    most = max(body, _BOLD * _width(legal(heading)))
    least, body, most = (type_size * ems + _PADDING + gutter for ems in (least, body, most))
    return Column(least, body, most, tail, gutter, type_size)


def _fit(columns: Iterable[Column]) -> bool:
    return sum(column.least for column in columns) <= TEXT_WIDTH


def parts(columns: Sequence[Column], numeric: Sequence[bool]) -> list[list[int]]:
    """The columns of each part of a table, of which there are as few as fit the page. All parts
    have the leading columns that name the rows."""
    keys = [0, *takewhile(lambda j: not numeric[j], range(1, min(_MOST_KEYS, len(columns))))]
    rest = np.arange(len(keys), len(columns))
    for count in range(1, max(len(rest), 1) + 1):
        found = [keys + own.tolist() for own in np.array_split(rest, count)]
        if all(_fit(columns[j] for j in part) for part in found):
            break
    return found


def widths(columns: Sequence[Column]) -> list[float]:
    """Spare room goes to unwrap the cells, then the headings, and then between the columns. At
    each step those that lack least are served first."""
    least, body, most = np.array([column[:3] for column in columns]).T
    found = least * min(1, TEXT_WIDTH / least.sum())
    for wanted in (body, most, most + _ROOMY):
        for served, j in enumerate(np.argsort(wanted - found, kind="stable")):
            share = (TEXT_WIDTH - found.sum()) / (len(found) - served)
            found[j] += min(wanted[j] - found[j], share)
    return found.tolist()


def _tail_width(number: str) -> float:
    """That of the decimal point and all after it. This and the widths below are in ems."""
    first, *rest = typeset(number)
    return _pieces_width([_WHOLE_PART.sub("", first, count=1), *rest])


def _pieces_width(pieces: Sequence[str]) -> float:
    return _width("".join(pieces[::2])) + _SCRIPT * _width("".join(pieces[1::2]))


def _word_width(text: str) -> float:
    return min(max(map(_width, text.split(" "))), _LONGEST_WORD)


def _width(text: str) -> float:
    return sum(map(_ems, text))


@functools.cache
def _ems(character: str) -> float:
    """A character's width in STIX, which matplotlib carries and which has the widths of Times."""
    font = ft2font.FT2Font(str(Path(matplotlib.get_data_path(), "fonts/ttf/STIXGeneral.ttf")))
    if not (index := font.get_char_index(ord(character))):
        return 1.0  # as in Chinese
    return font.load_glyph(index, ft2font.LoadFlags.NO_SCALE).horiAdvance / font.units_per_EM
