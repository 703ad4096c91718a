"""A formula's terms as raw columns, with treatment contrasts."""

import functools
import itertools
import math
from typing import NamedTuple

import numpy as np

from suite.data import Dataset
from suite.design.factors import Levels, Numbers, finite_values, learn_factor
from suite.errors import InputError
from suite.numerics import Array, Num
from suite.spec.formula import Formula, Term, term_name
from suite.spec.syntax import Node

MOST_COLUMNS = 10_000
MOST_DENSE_COLUMNS = 2_000
MOST_DENSE_CELLS = 2e9
_SPARSE_FROM = 24  # indicator columns in one term
_Factors = frozenset[Node]


class Run(NamedTuple):
    """Adjacent columns: `values`, split into `cells` columns by `cell` (negative for none)."""

    values: Num
    cell: Array | None = None
    cells: int = 1

    def fill(self, out: Array, rows: slice, centre: Array) -> None:
        values = self.values[rows] if np.ndim(self.values) else self.values
        if self.cell is None:
            np.subtract(values, centre[0], out=out[0])
        else:
            np.multiply(self.cell[rows] == np.arange(self.cells)[:, None], values, out=out)
            out -= centre[:, None]


def as_array(runs: list[Run], rows: slice, centre: Array) -> Array:
    """Some rows of the runs' columns, each less its `centre`: (columns, rows)."""
    matrix, at = np.empty((len(centre), len(range(rows.stop)[rows]))), 0
    for run in runs:
        run.fill(matrix[at : at + run.cells], rows, centre[at : at + run.cells])
        at += run.cells
    return matrix


class _Coding(NamedTuple):
    term: Term
    skips: dict[Node, int]  # 1 where a categorical factor leaves out its reference level
    names: list[str]
    sparse: bool


class Encoding:
    """Columns come in this order: the intercept, dense terms, then sparse ones."""

    def __init__(self, formula: Formula, data: Dataset, weights: Array | None) -> None:
        self.formula = formula
        self.factors = {f: learn_factor(f, data, weights) for f in formula.factors}
        self.codings = [_Coding((), {}, ["Intercept"], False)] if formula.intercept else []
        covered = {_Factors(): [_Factors()]} if formula.intercept else {}
        for term in formula.terms:
            self.codings.append(self._code(term, covered, len(data)))
        self.codings.sort(key=lambda coding: coding.sparse)
        self.names = [name for coding in self.codings for name in coding.names]
        self.terms = [coding.term for coding in self.codings for _ in coding.names]
        self.dense_width = sum(len(coding.names) for coding in self.codings if not coding.sparse)
        if self.dense_width > MOST_DENSE_COLUMNS or self.dense_width * len(data) > MOST_DENSE_CELLS:
            raise InputError(
                f"its design has {self.dense_width:,} dense columns of {len(data):,} rows; the limits "
                f"are {MOST_DENSE_COLUMNS:,} columns and {MOST_DENSE_CELLS:,.0f} cells. Use fewer terms."
            )

    def _code(self, term: Term, covered: dict[_Factors, list[_Factors]], rows: int) -> _Coding:
        """Name a term's columns. A factor drops its reference if the rest of the term is spanned."""
        labels = frozenset(f for f in term if isinstance(self.factors[f], Levels))
        earlier = covered.setdefault(frozenset(term) - labels, [])
        skips = {f: int(any(labels - {f} <= seen for seen in earlier)) for f in term if f in labels}
        earlier.append(labels)
        kinds = {f: self.factors[f] for f in term}
        parts = {
            f: k.contrasts if isinstance(k, Levels) and skips[f] else k.names
            for f, k in kinds.items()
        }
        width = math.prod(map(len, parts.values()))
        if width + sum(len(coding.names) for coding in self.codings) > MOST_COLUMNS:
            raise InputError(
                f"the term {term_name(term)} takes the design past the limit of {MOST_COLUMNS:,} "
                "columns. Merge levels, or drop interactions."
            )
        order = sorted(term, key=lambda f: f in labels)  # as in `runs`: levels vary fastest
        choices = itertools.product(*(parts[f] for f in order))
        names = [":".join(chosen[order.index(f)] for f in term) for chosen in choices]
        if names == ["Intercept"]:
            names = ["`Intercept`"]
        cells = math.prod(len(parts[f]) for f in labels)
        return _Coding(term, skips, names, cells >= _SPARSE_FROM and cells * rows > 100_000)

    @property
    def constant_factors(self) -> list[str]:
        levels = {f: kind.levels for f, kind in self.factors.items() if isinstance(kind, Levels)}
        return [str(factor) for factor in levels if len(levels[factor]) == 1]

    @property
    def run_widths(self) -> list[int]:
        """The number of columns in each of the `runs`."""
        widths = []
        for term, skips, names, _ in self.codings:
            count = math.prod(len(self.factors[f].names) for f in term if f not in skips)
            widths += [len(names) // count] * count
        return widths

    def runs(self, data: Dataset) -> tuple[list[Run], list[Run]]:
        """The dense columns and the sparse ones."""
        values: dict[Node, Num] = {
            f: kind.codes(data) if isinstance(kind, Levels) else kind.columns(data)
            for f, kind in self.factors.items()
        }
        dense: list[Run] = []
        sparse: list[Run] = []
        for coding in self.codings:
            cell, cells = None, 1
            for factor, skip in coding.skips.items():
                level, count = values[factor] - skip, len(self.factors[factor].names) - skip
                cell = level if cell is None else np.where(level < 0, -1, cell * count + level)
                cells *= count
            numeric = (values[f] for f in coding.term if f not in coding.skips)
            for numbers in itertools.product(*numeric):
                product = functools.reduce(np.multiply, numbers) if numbers else 1.0
                (sparse if coding.sparse else dense).append(Run(product, cell, cells))
        return dense, sparse

    def columns(self, data: Dataset) -> Array:
        """All of the raw columns, dense: (columns, rows)."""
        dense, sparse = self.runs(data)
        return as_array(dense + sparse, slice(len(data)), np.zeros(len(self.names)))

    def require_finite(self, data: Dataset) -> None:
        for factor, kind in self.factors.items():
            if type(kind) is Numbers:
                finite_values(factor, data)

    def offset(self, data: Dataset) -> Num:
        return sum((finite_values(tree, data) for tree in self.formula.offsets), 0.0)
