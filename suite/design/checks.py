"""Refusing the values that a model cannot take, by row."""

import numpy as np

from suite.data import Dataset
from suite.errors import InputError
from suite.numerics import Array, Num
from suite.spec import expression
from suite.spec.syntax import Node


def refuse_rows(data: Dataset, bad: Array, what: str, values: Num, remedy: str) -> None:
    if np.any(bad):
        rows = np.flatnonzero(np.broadcast_to(bad, len(data)))
        value = np.broadcast_to(values, len(data))[rows[0]]
        more = f" (and {len(rows) - 1:,} more rows)" if len(rows) > 1 else ""
        shown = "empty" if values is None else f"{value:.15g}"
        raise InputError(f"{what} is {shown} in {data.where(rows[0])}{more}. {remedy}")


@np.errstate(all="ignore")
def finite_values(tree: Node, data: Dataset) -> Array:
    """Arithmetic on columns. A row on which it is undefined is refused, never dropped."""
    if tree.kind == "name" and tree.value in data:
        values = data.numeric(tree.value)
    else:
        values = np.broadcast_to(expression.evaluate(tree, data.__getitem__), len(data))
    if not np.isfinite(values.sum()):
        bad = ~np.isfinite(values)
        names = [name for name in expression.symbols(tree) if isinstance(data[name], np.ndarray)]
        inputs = ", ".join(f"{name} = {data[name][bad.argmax()]:g}" for name in names)
        remedy = "Correct it, or leave the cell empty to drop the row."
        if tree.kind != "name":
            remedy = f"There {inputs}. Correct or remove the row, or use another transform."
        refuse_rows(data, bad, str(tree), values, remedy)
    return values
