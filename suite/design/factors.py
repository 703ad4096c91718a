"""The values of a formula's factors. Each remembers what it learned, so that new rows match."""

from typing import Any

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column
from suite.data.numerals import spelled
from suite.errors import InputError, listed, unknown
from suite.numerics import Array, Num
from suite.spec import expression
from suite.spec.expression import is_condition
from suite.spec.formula import is_expansion, settings, subject
from suite.spec.syntax import Node


def label(value: object) -> str:
    return spelled(value + 0.0) if isinstance(value, float | int) else str(value)


def coded(column: Column, to_the_bit: bool = False) -> tuple[Array, list[str]]:
    """Each row's level, and the levels' names: in the column's own order, else sorted.

    Numbers that agree to 15 digits are one level, as in R, unless `to_the_bit`.
    """
    if isinstance(column, pd.Categorical):
        return column.codes, [label(level) for level in column.categories]
    codes, levels = pd.factorize(np.asarray(column) + 0.0, sort=True)
    names = [label(level) for level in levels.tolist()]
    if len(set(names)) == len(names):
        return codes, names
    if to_the_bit:
        return codes, [repr(level) for level in levels.tolist()]
    merged, distinct = pd.factorize(np.array(names, dtype=object))
    return np.r_[merged, -1][codes], distinct.tolist()


def levels_present(codes: Array, names: list[str]) -> list[str]:
    return [name for name, count in zip(names, np.bincount(codes, minlength=len(names))) if count]


def recoded(
    column: Column, levels: list[str], data: Dataset, what: str, to_the_bit: bool = False
) -> Array:
    """Each row's position among `levels`."""
    codes, names = coded(column, to_the_bit or data.first_release)
    position = {name: j for j, name in enumerate(levels)}
    positions = np.array([position.get(name, -1) for name in names], dtype=np.int32)[codes]
    if (unseen := positions < 0).any():
        row = int(unseen.argmax())
        raise InputError(
            f"{what} is {names[codes[row]]!r} in {data.where(row)}, which is not among the "
            f"model's levels: {listed(levels)}. Correct or remove the row."
        )
    return positions


def learn_factor(tree: Node, data: Dataset, weights: Array | None) -> Levels | Numbers:
    if tree.kind == "name" and tree.value in data.booleans:
        return Levels(tree, data, is_boolean=True)
    if tree.is_call("C", "factor") or is_condition(tree) or _holds_labels(tree, data):
        return Levels(tree, data)
    return Basis(tree, data, weights) if is_expansion(tree) else Numbers(tree)


def _holds_labels(tree: Node, data: Dataset) -> bool:
    return tree.kind == "name" and isinstance(data[tree.value], pd.Categorical)


class Levels:
    """`names` has a column for each level, and `contrasts` one for each but the reference."""

    def __init__(self, tree: Node, data: Dataset, is_boolean: bool = False) -> None:
        self.tree, self._to_the_bit = tree, data.first_release
        self.levels = levels_present(*coded(self._column(data), self._to_the_bit))
        if is_expansion(tree) and "ref" in (given := settings(tree)):
            if (reference := label(given["ref"])) not in self.levels:
                raise unknown(f"level in {tree}:", reference, self.levels)
            self.levels.sort(key=lambda level: level != reference)
        stem = str(tree) if tree.args else tree.value
        if tree.kind == "call":
            stem = f"{tree.value}({tree.args[0]})"
        shown = {"0": "FALSE", "1": "TRUE"} if is_boolean or is_condition(tree) else {}
        self.names = [f"{stem}[{shown.get(level, level)}]" for level in self.levels]
        self.contrasts = [stem] if is_boolean and len(self.levels) == 2 else self.names[1:]

    def _column(self, data: Dataset) -> Column:
        inner = subject(self.tree)
        return data[inner.value] if _holds_labels(inner, data) else finite_values(inner, data)

    def codes(self, data: Dataset) -> Array:
        what = str(subject(self.tree))
        return recoded(self._column(data), self.levels, data, what, self._to_the_bit)


class Numbers:
    def __init__(self, tree: Node) -> None:
        self.tree = tree
        self.names = [tree.value if tree.kind == "name" else str(tree)]

    def columns(self, data: Dataset) -> list[Array]:
        """The values. A plain column is not checked here, since `Design` checks it for free."""
        plain = self.tree.kind == "name"
        return [data.numeric(self.tree.value) if plain else finite_values(self.tree, data)]


class Basis(Numbers):
    """poly, bs, ns, scale and center, with R's knots and scalings."""

    def __init__(self, tree: Node, data: Dataset, weights: Array | None) -> None:
        super().__init__(tree)
        self.given, self.state = settings(tree), dict[str, Any]()
        x = finite_values(subject(tree), data)
        if weights is not None and weights.sum() < 1e7 and (weights == weights.round()).all():
            x = np.repeat(x, weights.astype(int))  # learn what the repeated rows would teach
        self.ends = x.min(), x.max()
        order = int(self.given.get("degree", 1)) if tree.value == "poly" else 1
        too_few = self.ends[0] == self.ends[1] or (order > 1 and len(np.unique(x)) <= order)
        if too_few and tree.value != "center":
            raise InputError(f"{tree} needs more than {order} distinct values. Simplify the term.")
        if tree.value in ("bs", "ns"):
            self._place_knots(x)
        self.state.update(mean=x.mean(), sd=x.std(ddof=1) if tree.value == "scale" else 1.0)
        if len(columns := self._expand(x)) > 1:
            self.names = [f"{tree}[{j + 1}]" for j in range(len(columns))]

    def _place_knots(self, x: Array) -> None:
        least = int(self.given.get("degree", 3)) if self.tree.value == "bs" else 1
        count = int(self.given.get("df", least)) - least
        if count < 0:
            raise InputError(f"df in {self.tree} must be at least {least}.")
        inner = self.given.get("knots", np.quantile(x, np.linspace(0, 1, count + 2)[1:-1]))
        self.knots = np.r_[self.ends[0], np.sort(np.ravel(inner)), self.ends[1]]
        if (np.diff(self.knots) <= 0).any():
            raise InputError(
                f"the knots of {self.tree} must be distinct and inside the data's range. "
                "Lower df, or give knots."
            )

    def _expand(self, x: Array) -> list[Array]:
        if self.tree.value in ("scale", "center"):
            return [(x - self.state["mean"]) / self.state["sd"]]
        if self.tree.value == "poly":
            from formulaic.transforms import poly

            degree, raw = int(self.given.get("degree", 1)), bool(self.given.get("raw"))
            # In units of the range, so that high powers of a tiny column do not underflow.
            x = x if raw else (x - self.ends[0]) / (self.ends[1] - self.ends[0])
            return list(np.asarray(poly(x, degree, raw, _state=self.state)).T)
        from scipy.interpolate import BSpline

        degree = int(self.given.get("degree", 3))
        knots = np.pad(self.knots, degree, mode="edge")
        splines = BSpline(knots, np.eye(len(knots) - degree - 1)[:, 1:], degree)
        if self.tree.value == "bs":
            return list(splines(x).T)
        # A natural spline has no curvature at its ends, and is straight beyond them.
        free = np.linalg.qr(splines(self.ends, 2).T, mode="complete")[0][:, 2:]
        inside = x.clip(*self.ends)
        return list(((splines(inside) + (x - inside)[:, None] * splines(inside, 1)) @ free).T)

    def columns(self, data: Dataset) -> list[Array]:
        x = finite_values(subject(self.tree), data)
        if self.tree.value == "bs":
            outside = (x < self.ends[0]) | (x > self.ends[1])
            remedy = f"That is outside the range fitted by {self.tree}. Use ns() to extrapolate."
            refuse_rows(data, outside, str(subject(self.tree)), x, remedy)
        return self._expand(x)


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
