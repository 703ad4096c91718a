"""Names that PyMC and ArviZ can hold."""

from collections.abc import Sequence

_AXES = ("chain", "draw", "sample", "row", "column", "level", "position")


def variable_name(name: str) -> str:
    """A DataTree reads a slash as a path, and a variable cannot share the name of an axis."""
    return f"{name}_" if name in _AXES else name.replace("/", "÷")


def response_name(columns: Sequence[str]) -> str:
    return variable_name(columns[0]) if len(columns) == 1 else "response"
