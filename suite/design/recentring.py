"""Powers and products of columns that lie far from their origin, such as epoch seconds.

With s = c + u, the square c² + 2cu + u² loses u² to rounding, and no later step can bring it
back. So each column is multiplied out in exact fractions, what other columns span is taken off,
and only the rest is computed: u², if the formula has s and an intercept. The span is unchanged.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from suite.data import Dataset
from suite.design import polynomials
from suite.design.encoding import Encoding, Run
from suite.design.factors import Basis, Numbers
from suite.design.polynomials import ONE, Monomial, Polynomial, degree, plus, times
from suite.errors import InputError
from suite.numerics import Array, Num
from suite.spec.formula import subject
from suite.spec.syntax import Node

_FAR = 4.0  # half-ranges from zero; a column that is nearer is left where it is
# Plain columns serve until these ratios of a column's size to its own part. Sparse ones are not
# whitened, so their ratio is squared in a fit.
_DENSE_CANCELLATION, _SPARSE_CANCELLATION = 1e6, 1e3


class _Variable(NamedTuple):
    """One column of a factor, less its `centre` and over its `unit`."""

    factor: Numbers
    column: int
    centre: float
    unit: float


class _Reduced(NamedTuple):
    """A run's polynomial is `rest` plus the `removed` multiples of earlier runs' rests."""

    labels: frozenset[Node]  # the categorical factors that split it
    rest: Polynomial
    pivot: Monomial | None  # the largest in `rest`
    removed: list[tuple[Fraction, Polynomial]]


class Recentring:
    """`order` lists the encoding's runs so that each draws only on those before it. `cancellation` is
    the largest ratio of a run's size to what is left of it."""

    def __init__(self, encoding: Encoding, data: Dataset) -> None:
        self._encoding, self._data = encoding, data
        self._variables: list[_Variable] = []
        self._known: dict[tuple[Node, int], Polynomial] = {}
        self._reduced: dict[int, _Reduced] = {}
        self.order: list[int] = []
        self.cancellation = 1.0

    @classmethod
    def if_needed(cls, encoding: Encoding, data: Dataset) -> Self | None:
        """None if the plain columns keep enough digits."""
        formula = encoding.formula
        is_plain = all(len(term) == 1 and term[0].kind == "name" for term in formula.terms)
        if (is_plain and formula.intercept) or data.first_release:
            return None
        columns = (data[name] for name in formula.columns)
        if not any(_origin(x)[0] for x in columns if isinstance(x, np.ndarray)):
            return None
        self = cls(encoding, data)
        try:
            self._reduce()
        except (
            ArithmeticError,
            ValueError,
            InputError,
        ):  # too large, or a fault that is named later
            return None
        is_sparse = encoding.dense_width < len(encoding.names)
        most = _SPARSE_CANCELLATION if is_sparse else _DENSE_CANCELLATION
        return self if self.cancellation > most else None

    def _variable(self, factor: Numbers, column: int = 0) -> Polynomial:
        """The column as centre + unit * variable."""
        if (key := (factor.tree, column)) not in self._known:
            centre, unit = _origin(factor.columns(self._data)[column])
            own: Polynomial = {(len(self._variables),): Fraction(unit)}
            self._known[key] = plus(own, ONE, Fraction(centre))
            self._variables.append(_Variable(factor, column, centre, unit))
        return self._known[key]

    def _columns_of(self, factor: Numbers) -> list[Polynomial]:
        def expanded(tree: Node) -> Polynomial:
            return polynomials.expanded(tree, lambda part: self._variable(Numbers(part)))

        columns = range(len(factor.names))
        if not isinstance(factor, Basis):
            return [expanded(factor.tree)]
        if factor.given.get("raw"):
            return [polynomials.power(expanded(subject(factor.tree)), j + 1) for j in columns]
        return [self._variable(factor, j) for j in columns]

    def _reduce(self) -> None:
        """Gaussian elimination on the polynomials."""
        encoding = self._encoding
        kinds = encoding.factors.items()
        columns = {f: self._columns_of(kind) for f, kind in kinds if isinstance(kind, Numbers)}
        runs = [
            (coding, functools.reduce(times, parts, ONE))
            for coding in encoding.codings
            for parts in itertools.product(*(columns[f] for f in coding.term if f in columns))
        ]
        place = {term: at for at, term in enumerate(((), *encoding.formula.terms))}
        self.order = sorted(
            range(len(runs)), key=lambda j: (degree(runs[j][1]), place[runs[j][0].term])
        )
        for j in self.order:
            coding, whole = runs[j]
            reduced = self._reduced[j] = self._eliminate(whole, frozenset(coding.skips))
            if left := _size(reduced.rest):
                self.cancellation = max(self.cancellation, _size(whole) / left)

    def _eliminate(self, rest: Polynomial, labels: frozenset[Node]) -> _Reduced:
        """An earlier run can be taken off if its factors split the rows at least as finely:
        treatment coding then spans its polynomial within each of this run's cells."""
        removed = []
        for earlier in self._reduced.values():
            if earlier.pivot in rest and labels <= earlier.labels:
                multiple = rest[earlier.pivot] / earlier.rest[earlier.pivot]
                rest = plus(rest, earlier.rest, -multiple)
                removed.append((multiple, earlier.rest))
        return _Reduced(labels, rest, max(rest, key=lambda m: abs(rest[m]), default=None), removed)

    def _values(self, data: Dataset) -> list[Array]:
        columns = {v.factor: v.factor.columns(data) for v in self._variables}
        return [(columns[v.factor][v.column] - v.centre) / v.unit for v in self._variables]

    def runs(self, plain: list[Run], data: Dataset) -> list[Run]:
        """What is left of each of the encoding's runs on these rows."""
        values = self._values(data)
        return [
            run._replace(values=_evaluate(own.rest, values))
            if (own := self._reduced[j]).removed
            else run
            for j, run in enumerate(plain)
        ]

    def removed(self, plain: list[Run], data: Dataset) -> Iterator[tuple[int, float, Run]]:
        """What was taken off: the run's number, and a multiple of columns in the design's span."""
        values = self._values(data)
        for j, run in enumerate(plain):
            for multiple, part in self._reduced[j].removed:
                yield j, float(multiple), run._replace(values=_evaluate(part, values))

    @property
    def sensitivities(self) -> list[float]:
        """How far what is left of each run can move, per relative error in the data's entries."""
        far = [abs(variable.centre) / variable.unit for variable in self._variables]
        rests = (self._reduced[j].rest for j in range(len(self.order)))
        return [sum(abs(float(rest[m])) * far[at] for m in rest for at in m) for rest in rests]


def _origin(values: Array) -> tuple[float, float]:
    """A centre, which is 0 unless the values are far from 0, and their greatest distance from it."""
    low, high = float(values.min()), float(values.max())
    centre, unit = low / 2 + high / 2, high / 2 - low / 2
    return (centre, unit) if 0 < _FAR * unit < abs(centre) else (0.0, max(-low, high) or 1.0)


def _size(polynomial: Polynomial) -> float:
    return float(max(map(abs, polynomial.values()), default=0))


def _evaluate(polynomial: Polynomial, values: list[Array]) -> Num:
    terms = (float(c) * math.prod(values[at] for at in m) for m, c in polynomial.items())
    return sum(terms, 0.0)
