"""A given correlation matrix, such as a phylogeny's, with or without Pagel's lambda."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import linalg, special

from suite.data import Dataset
from suite.design.factors import coded
from suite.errors import InputError
from suite.families.links import LOGIT
from suite.kinds.correlated.declaration import Declared
from suite.kinds.correlated.dense import DensePlan
from suite.kinds.correlated.labelled import LabelledMatrix, spelling
from suite.kinds.correlated.spatial import NEAR_END
from suite.kinds.correlated.structure import Held, Ordered, Plan, Structure, peaks
from suite.likelihood import Estimand
from suite.notation import Line, line, word
from suite.numerics import TIE, Array

_GRID = np.linspace(-4.0, 6.0, 11)


class Known(Structure):
    axis = "given correlation"

    def __init__(
        self, declared: Declared, data: Dataset, groups: Array, matrix: LabelledMatrix
    ) -> None:
        super().__init__(declared, data, groups)
        self.matrix, (self.column,) = matrix, declared.positions
        self.name = matrix.file or "the matrix"
        self.estimands = [Estimand("lambda", link=LOGIT)] if declared.settings["lambda"] else []
        used = np.unique(self.positions(data)).astype(int)
        among = matrix.values[np.ix_(used, used)]
        if failed := linalg.lapack.dpotrf(among - TIE * np.eye(len(used)))[1]:
            raise InputError(
                f"{self.name} is not a correlation matrix of full rank: its row "
                f"{matrix.labels[used[failed - 1]]!r} repeats or contradicts the ones before it. "
                "Correct it, or write it with more digits."
            )

    @property
    def allows_repeats(self) -> bool:
        return bool(self.size)

    def positions(self, data: Dataset) -> Array:
        codes, names = coded(data[self.column])
        places = pd.Index(self.matrix.labels).get_indexer(list(map(spelling, names)))[codes]
        for row in np.flatnonzero(places < 0)[:1]:
            raise InputError(
                f"{self.name} lacks the label {names[codes[row]]!r}, which {self.column} has in "
                f"{data.where(row)}. Spell them alike, or remove the row."
            )
        return places[:, None].astype(float)

    def separations(self, first: Array, second: Array) -> Array:
        return self.matrix.values[first[..., 0].astype(int), second[..., 0].astype(int)]

    def correlations(self, parameters: Array, separations: Array) -> Array:
        return special.expit(parameters).prod(1, keepdims=True) * separations

    def plan(self, rows: Ordered) -> Plan:
        return DensePlan(self, rows)

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        return peaks(plan, _GRID[:, None, None], residuals) if self.size else np.zeros((1, 0))

    def independence(self) -> Held | None:
        return Held(lambda: np.array([-NEAR_END]), ("lambda",)) if self.size else None

    def holds(self, small: Structure, parameters: Array) -> Held | None:
        if not (isinstance(small, Known) and small.size <= self.size):
            return None
        if small.matrix != self.matrix or not np.array_equal(small.fitted, self.fitted):
            return None
        edges = ("lambda",) if small.size < self.size else ()
        return Held(lambda: np.r_[parameters, NEAR_END][: self.size], edges)

    def equations(self) -> Iterator[Line]:
        right = "λ`" * self.size + "C[{s}_i, {s}_j],~~from~{name}"
        yield line("R_[ij]", "=", right, s=word(self.column), name=word(self.name))

    def in_words(self) -> str:
        scaled = ", scaled by Pagel's λ" if self.size else ""
        return f"a given correlation between the values of {self.column}{scaled}"
