"""A report in no particular format: sections of text, tables, figures and equations."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from suite.notation import Line
from suite.report.table import Table


class Figure(NamedTuple):
    """Each of `panels` draws on one Axes. They stand side by side where the page is wide enough.

    `name` goes into file names. `height` is in inches; a `wide` panel takes the whole line, and
    may have a lesser height of its own in `heights`.
    """

    name: str
    caption: str
    panels: Sequence[Callable[..., object]]
    height: float = 2.9
    wide: bool = False
    heights: Sequence[float] = ()

    def height_of(self, at: int) -> float:
        return self.heights[at] if self.wide and self.heights else self.height


class Heading(NamedTuple):
    text: str


class Code(NamedTuple):
    text: str
    language: str = ""


class Equations(NamedTuple):
    lines: list[Line]


Block = str | Heading | Table | Figure | Equations | Code  # a string is a paragraph
Blocks = Iterable[Block | None]  # None is skipped


class Section(NamedTuple):
    title: str
    blocks: list[Block]


@dataclass
class Document:
    title: str
    preamble: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    @property
    def blocks(self) -> list[Block]:
        return [block for section in self.sections for block in section.blocks]

    @property
    def figures(self) -> list[Figure]:
        return [block for block in self.blocks if isinstance(block, Figure)]
