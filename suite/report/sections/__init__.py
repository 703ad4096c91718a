"""The sections of each kind of result. Every module here registers its own."""

import functools
from collections.abc import Callable
from types import UnionType
from typing import Any, NamedTuple

from suite.report.discovery import import_modules
from suite.report.document import Blocks, Document, Section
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


@functools.singledispatch
def as_reported(result: Result) -> Result:
    """The result with its models under the names that the report gives them."""
    return result


def document_of(result: Result) -> Document:
    """A result's report. One with no sections shows its tables."""
    result = as_reported(result)
    document = front_of(result)
    entries = [entry for entry in _SECTIONS if isinstance(result, entry.kind)]
    for entry in sorted(entries or [_Entry(0, "Results", Result, tables_of)], key=lambda e: e[:2]):
        if blocks := list(filter(None, entry.build(result))):
            document.sections.append(Section(entry.title, blocks))
    return document


import_modules(__name__)
