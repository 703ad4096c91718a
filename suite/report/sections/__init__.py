"""The sections of each kind of result. Every module here registers its own."""

import functools
from collections.abc import Callable
from types import UnionType
from typing import Any, NamedTuple

from suite.report.discovery import import_modules
from suite.report.document import Blocks, Document, Section
from suite.report.numbering import key_table, numbers_of, relabelled
from suite.report.tables import tables_of
from suite.results import Result


class _Entry(NamedTuple):
    order: int
    title: str
    kind: type | UnionType
    build: Callable[[Any], Blocks]


_SECTIONS: list[_Entry] = []


def section[Build: Callable[[Any], Blocks]](
    kind: type[Result] | UnionType, title: str, order: int
) -> Callable[[Build], Build]:
    """Register `build(result)`, which yields a section's blocks. With none, it is left out."""

    def register(build: Build) -> Build:
        _SECTIONS.append(_Entry(order, title, kind, build))
        return build

    return register


@functools.singledispatch
def front_of(result: Result) -> Document:
    """The title and preamble."""
    return Document(tables_of(result)[0].title)


def document_of(result: Result) -> Document:
    """A result's report. One with no sections shows its tables."""
    if labels := numbers_of(result):
        result = relabelled(result, labels)
    document = front_of(result)
    entries = [entry for entry in _SECTIONS if isinstance(result, entry.kind)]
    for entry in sorted(entries or [_Entry(0, "Results", Result, tables_of)], key=lambda e: e[:2]):
        if blocks := list(filter(None, entry.build(result))):
            document.sections.append(Section(entry.title, blocks))
    if labels:
        document.sections[0].blocks.append(key_table(labels))
    return document


import_modules(__name__)
