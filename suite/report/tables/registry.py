"""From a result to its tables, the main one first."""

import functools

from suite.report.table import Table
from suite.results import Result


@functools.singledispatch
def tables_of(result: Result) -> list[Table]:
    raise NotImplementedError(f"{type(result).__name__} has no tables")
