"""The tables of each kind of result. Every module here registers its own."""

import functools

from suite.report.discovery import import_modules
from suite.report.table import Table
from suite.results import Result


@functools.singledispatch
def tables_of(result: Result) -> list[Table]:
    """A result's tables, the main one first."""
    raise NotImplementedError(f"{type(result).__name__} has no tables")


import_modules(__name__)
