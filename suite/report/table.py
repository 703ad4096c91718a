"""A table, built once and rendered to every format, and how its numbers are rounded."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Number(NamedTuple):
    """A cell that reads as `text`, and keeps its full `value` in CSV and spreadsheets.

    `detail`, such as an interval, follows the text or stands under it.
    """

    value: float
    text: str
    detail: str = ""


Cell = str | Number
Row = list[Cell]


@dataclass
class Table:
    """`in_full`, if given, replaces the table in spreadsheets, whose cells have no details."""

    title: str
    header: list[str]
    rows: list[Row]
    notes: list[str] = field(default_factory=list)
    in_full: list[Table] | None = None

    def without(self, *headings: str) -> Table:
        kept = [j for j, heading in enumerate(self.header) if heading not in headings]
        rows = [[row[j] for j in kept] for row in self.rows]
        return replace(self, header=[self.header[j] for j in kept], rows=rows)

    @property
    def lines(self) -> list[Row]:
        return [[*self.header], *self.rows]

    @property
    def numeric(self) -> list[bool]:
        """The columns that align right."""
        return [any(isinstance(cell, Number) for cell in column) for column in zip(*self.lines)]


def _number(value: float | None, spec: str) -> Number:
    if value is None or math.isnan(value):
        return Number(math.nan, "")
    text = format(value, spec)
    return Number(value, text.lstrip("-") if float(text.replace(",", "")) == 0 else text)


def fixed(value: float | None, decimals: int = 2) -> Number:
    return _number(value, f".{decimals}f")


def significant(value: float | None, digits: int = 3) -> Number:
    plain = value is not None and 10**digits <= abs(value) + 0.5 < 1e6
    return _number(value, ".0f" if plain else f".{digits}g")


def count(value: float | None) -> Number:
    return _number(value, ".10g")


def p_value(value: float | None, is_bound: bool | None = False) -> Number:
    if value and is_bound and not math.isnan(value):
        return Number(value, f"<{value:.2g}")
    if value == 0:
        return Number(0.0, "<1e-300")
    return _number(value, ".2g" if value and value < 0.01 else ".3f")


def by_uncertainty(value: float, se: float) -> Number:
    """Round a value to the second significant digit of its standard error."""
    if not (math.isfinite(value) and 0 < se < math.inf):
        return significant(value, 4)
    place = math.floor(math.log10(se)) - 1
    if -7 <= place <= 4:
        return Number(value, fixed(round(value, -place), max(-place, 0)).text)
    digits = math.floor(math.log10(abs(value) or se)) - place
    return _number(value, f".{min(max(digits, 0), 15)}e")
