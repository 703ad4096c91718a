"""The linear predictors of phi and p, for each interval of each distinct kind of animal."""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import special

from suite.data import Dataset
from suite.data.dataset import Column
from suite.design import Design
from suite.errors import InputError, blame
from suite.kinds.recapture.admission import check_visit
from suite.numerics import Array
from suite.spec.formula import Formula
from suite.spec.model import TIME, Model

MOST_CELLS = 250_000_000  # in one design: intervals x columns x cohorts


class Cohorts(NamedTuple):
    """Animals that share their covariates and `first` capture, in order of that. `data` has a row
    for each cohort, and `of_rows` each animal's cohort."""

    data: Dataset
    first: Array
    of_rows: Array
    intervals: int

    @classmethod
    def of(cls, model: Model, data: Dataset, first: Array) -> Self:
        codes = first.astype(np.int64)
        for name in (name for name in model.predictor_columns if name != TIME):
            for column in model.visits.get(name, [name]):
                own, levels = pd.factorize(data[column], use_na_sentinel=False)
                codes = pd.factorize(codes * len(levels) + own, sort=True)[0]
        _, rows, of_rows = np.unique(codes, return_index=True, return_inverse=True)
        return cls(data.take(rows), first[rows], of_rows, len(model.responses) - 1)

    @property
    def is_marked(self) -> Array:
        """(intervals, cohorts): the cells in which phi and p matter."""
        return np.arange(self.intervals)[:, None] >= self.first


class Linear(NamedTuple):
    """Logits as `coefficients @ matrix + offset`, with `matrix` (intervals, columns, cohorts).
    Both are 0 before the first capture."""

    matrix: Array
    offset: Array

    def at(self, coefficients: Array) -> Array:
        """(intervals, cohorts), or for a batch of coefficients (intervals, batch, cohorts)."""
        offset = self.offset if coefficients.ndim == 1 else self.offset[:, None]
        return coefficients @ self.matrix + offset

    def part(self, intervals: slice, cohorts: slice | Array) -> Linear:
        return Linear(self.matrix[intervals][..., cohorts], self.offset[intervals, cohorts])

    def nearest(self, target: Array) -> Array:
        """The coefficients whose product with the matrix is nearest to this, by least squares."""
        matrix = self.matrix
        gram, moments = (matrix @ matrix.mT).sum(0), (matrix @ target[..., None]).sum(0)
        return np.linalg.lstsq(gram, moments[:, 0])[0]

    def rows(self, cells: Array) -> Array:
        """The design of the cells under a mask: (cells, columns)."""
        return self.matrix.transpose(0, 2, 1)[cells]


class Predictor:
    """phi or p: `fixed`, a free constant, or from a `design`. Its coefficients are `at` these
    places among those of both."""

    def __init__(self, model: Model, name: str, cohorts: Cohorts, sizes: Array, start: int) -> None:
        self.model, self.name, rule = model, name, model.rules.get(name)
        self.lag = int(name == "p")  # phi goes by the start of its interval, and p by the end
        self.fixed = rule if isinstance(rule, float) else None
        self.design, self.width = None, int(rule is None)
        if isinstance(rule, Formula):
            weights = np.broadcast_to(sizes, cohorts.is_marked.shape)[cohorts.is_marked]
            with blame(f"params.{name}" if name in model.params else "formula"):
                self.design = Design(rule, self._cells(rule, cohorts), weights)
            self.width = self.design.rank
        self.at = slice(start, start + self.width)

    def _cells(self, formula: Formula, cohorts: Cohorts) -> Dataset:
        """A row for each cohort in each interval since it was marked."""
        data, is_marked = cohorts.data, cohorts.is_marked
        interval, cohort = np.nonzero(is_marked)
        columns: dict[str, Column] = {}
        for name in formula.columns:
            if name == TIME:
                labels = [str(j + 1 + self.lag) for j in range(cohorts.intervals)]
                columns[name] = pd.Categorical.from_codes(interval, pd.Index(labels))
            elif name in self.model.visits:
                visits = self.model.visits[name][self.lag :]
                for visit, is_needed in zip(visits, is_marked):
                    check_visit(data, visit, is_needed)
                parts = [np.asarray(data[v])[is_needed] for v, is_needed in zip(visits, is_marked)]
                values = np.concatenate(parts)
                columns[name] = pd.Categorical(values) if values.dtype == object else values
            else:
                columns[name] = data[name][cohort]
        return replace(data, columns=columns, rows=np.asarray(data.rows)[cohort])

    def on(self, cohorts: Cohorts, is_own: bool = False) -> Linear:
        """For any cohorts. If they are those that it was made from, their design is at hand."""
        is_marked, design = cohorts.is_marked, self.design
        if is_marked.size * self.width > MOST_CELLS:
            raise InputError(
                f"the design of {self.name} has over {MOST_CELLS:,} cells, the limit. "
                "Use fewer terms, or round the covariates."
            )
        matrix = np.zeros((cohorts.intervals, self.width, len(cohorts.first)))
        offset = np.zeros(is_marked.shape)
        if design is None:
            matrix[:] = is_marked[:, None]
            offset[is_marked] = 0.0 if self.fixed is None else special.logit(self.fixed)
        elif is_marked.any():
            cells = design.data if is_own else self._cells(design.formula, cohorts)
            white, counts = design.on(cells).to_array().T, is_marked.sum(1)
            for j, part in enumerate(np.split(white, counts.cumsum()[:-1], axis=1)):
                matrix[j, :, : counts[j]] = part
            offset[is_marked] = design.encoding.offset(cells)
            design.release()
        return Linear(matrix, offset)

    def is_spanned(self, cohorts: Cohorts) -> Array:
        """False for the cells that need a coefficient which the design left out as aliased."""
        known, design = np.ones_like(cohorts.is_marked), self.design
        if design and design.aliased and cohorts.is_marked.any():
            known[cohorts.is_marked] = design.is_estimable(self._cells(design.formula, cohorts))
        return known

    @property
    def terms(self) -> list[str | None]:
        """The name of each coefficient; a constant has none."""
        return (
            [self.design.names[j] for j in self.design.kept] if self.design else [None] * self.width
        )

    @property
    def to_coefficients(self) -> Array:
        return self.design.to_coefficients if self.design else np.eye(self.width)
