"""A model's random terms on its rows: their groups, their columns, and their coefficients.

A term's covariance is L L' in whitened columns. The lower triangle of L is free, so that a variance
of zero is an ordinary stationary point, and units reach no optimizer.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from suite.data import Dataset
from suite.design import Rows
from suite.design.encoding import Encoding
from suite.errors import InputError, blame
from suite.families.family import Layout
from suite.kinds.independent.parameters import BoundParameter, Parameters
from suite.kinds.mixed.cells import are_nested, renumbered
from suite.numerics import Array, Num
from suite.spec.formula import RandomTerm

MOST_EFFECTS = 12  # of a row, over all its groups
MOST_CROSSED = 5_000  # effects that are factorized as one dense matrix
_ALIASED = 1e-10  # a column adds nothing if less of its norm is new


class Basis:
    """Some columns of an encoding, made orthonormal. An intercept stays all ones.

    `to_raw` takes their coefficients to those of the raw columns.
    """

    def __init__(self, encoding: Encoding, chosen: list[int], raw: Array) -> None:
        self.encoding, self.chosen = encoding, chosen
        self.names = [encoding.names[j] for j in chosen]
        self.has_intercept = encoding.formula.intercept and chosen[0] == 0
        others = raw[chosen[self.has_intercept :]]
        self._centre = others.mean(1, keepdims=True) * self.has_intercept
        centred = others - self._centre
        upper = linalg.qr(centred.T, mode="r")[0][: len(others)] if len(others) else np.eye(0)
        new = np.abs(np.pad(upper.diagonal(), (0, len(others) - len(upper))))
        for at in np.flatnonzero(new <= _ALIASED * np.linalg.norm(others, axis=1)):
            raise InputError(
                f"the column {self.names[at + self.has_intercept]} is zero, or repeats the columns "
                "before it, so the data cannot separate its effect. Remove it from the term."
            )
        upper = upper * np.sign(upper.diagonal())[:, None] / np.sqrt(raw.shape[1])
        self._whiten = np.linalg.inv(upper)
        self.to_raw = self._whiten
        if self.has_intercept:
            self.to_raw = linalg.block_diag(1.0, self._whiten)
            self.to_raw[0, 1:] = -self._centre[:, 0] @ self._whiten

    def white(self, raw: Array) -> list[Num]:
        """From all the encoding's raw columns on any rows."""
        others = self._whiten.T @ (raw[self.chosen[self.has_intercept :]] - self._centre)
        return [1.0, *others] if self.has_intercept else list(others)


@dataclass(eq=False)
class Term:
    """Effects that are freely correlated: each column of `basis`, for each of the `labels` of a
    parameter. `effects` are their places among all, and `at` those of L among the coefficients."""

    declared: RandomTerm
    parameter: BoundParameter
    labels: list[str]
    basis: Basis
    factor: int = 0
    effects: slice = None  # type: ignore[assignment]
    at: slice = None  # type: ignore[assignment]

    @property
    def width(self) -> int:
        return len(self.labels) * len(self.basis.names)

    @property
    def group(self) -> str:
        return self.declared.group_name

    @property
    def names(self) -> list[tuple[str, str]]:
        """Each effect's label and column."""
        return [(label, column) for label in self.labels for column in self.basis.names]

    @functools.cached_property
    def to_raw(self) -> Array:
        return np.kron(np.eye(len(self.labels)), self.basis.to_raw)

    def root(self, coefficients: Array) -> Array:
        """L, at one point."""
        root = np.zeros((self.width, self.width))
        root[np.tril_indices(self.width)] = coefficients[self.at]
        return root


class Channel(NamedTuple):
    """One label of a parameter that has effects. They shift all its `predictors`, of which there
    is one for each visit. Derivatives in that shift are filed under `key`."""

    key: int
    label: str
    predictors: list[int]
    effects: list[int]


class Effects:
    """Terms with the same groups share a factor, and `codes` (factors, rows) has each row's groups.

    The coefficient `first + m` is the entry `entries[m]` of the block diagonal matrix of all L.
    """

    def __init__(self, parameters: Parameters, rows: Rows) -> None:
        self.terms: list[Term] = []
        partitions: list[Array] = []
        for name, declared in parameters.model.random_terms:
            with blame(f"the random effect {declared}"):
                codes = group_codes(declared.group, rows)
                if not codes.any():
                    raise InputError(
                        f"{declared.group_name!r} has only one group in these rows, so it has no "
                        "variance between groups. Remove the term, or check the column."
                    )
                same = [at for at, known in enumerate(partitions) if np.array_equal(known, codes)]
                partitions += [] if same else [codes]
                for term in _terms(declared, parameters.first_component[name], rows):
                    term.factor = same[0] if same else len(partitions) - 1
                    self.terms.append(term)
        self.codes = np.array(partitions, dtype=np.intp).reshape(-1, len(rows.data))
        self._order_factors()
        self._place(parameters)
        self._check_limits()

    def _order_factors(self) -> None:
        """Nested ones from the inside out. Otherwise the largest is first, and so not dense."""
        factors = [term.factor for term in self.terms]
        widths = np.bincount(factors, [term.width for term in self.terms]).astype(int)
        counts = self.codes.max(1) + 1
        order = np.argsort(-counts, kind="stable")
        self.is_nested = are_nested(self.codes[order])
        if not self.is_nested:
            order = np.argsort(-counts * widths, kind="stable")
        self.codes, self.widths = self.codes[order], widths[order].tolist()
        self.counts, self.count = counts[order].tolist(), sum(self.widths)
        for term in self.terms:
            term.factor = order.tolist().index(term.factor)

    def _place(self, parameters: Parameters) -> None:
        self.first = parameters.size
        self.entries: list[tuple[int, int]] = []
        starts = np.cumsum([0, *self.widths]).tolist()
        by_label: dict[str, list[int]] = {}
        for term in self.terms:
            start, at = starts[term.factor], self.first + len(self.entries)
            starts[term.factor] += term.width
            self.entries += [
                (start + j, start + k) for j in range(term.width) for k in range(j + 1)
            ]
            term.effects = slice(start, start + term.width)
            term.at = slice(at, self.first + len(self.entries))
            for effect, (label, _) in enumerate(term.names, start):
                by_label.setdefault(label, []).append(effect)
        self.size = self.first + len(self.entries)
        self.diagonal = [self.first + self.entries.index((j, j)) for j in range(self.count)]
        self.channels = []
        for spare, (label, effects) in enumerate(by_label.items(), len(parameters.predictors)):
            own = [p.index for p in parameters.predictors if p.label == label]
            self.channels.append(Channel(own[0] if len(own) == 1 else spare, label, own, effects))
        keys = {effect: channel.key for channel in self.channels for effect in channel.effects}
        self.keys = [keys[effect] for effect in range(self.count)]

    def _check_limits(self) -> None:
        if self.count > MOST_EFFECTS:
            raise _too_many(self.count)
        dense = sum(count * width for count, width in zip(self.counts[1:], self.widths[1:]))
        if not self.is_nested and dense > MOST_CROSSED:
            raise InputError(
                f"its crossed factors have {dense:,} effects beside those of the largest factor; "
                f"the limit is {MOST_CROSSED:,}. Use fewer groups or slopes. If the factors are "
                "nested, write (1 | a/b)."
            )

    @property
    def groupings(self) -> list[tuple[str, ...]]:
        """The columns that name each factor's groups."""
        first = {term.factor: term.declared.group for term in reversed(self.terms)}
        return [first[factor] for factor in sorted(first)]

    def columns(self, data: Dataset) -> list[Num]:
        """Each effect's white column on any rows; 1.0 for an intercept."""
        found: list[Num] = [1.0] * self.count
        for term in self.terms:
            if term.basis.names != ["Intercept"]:
                term.basis.encoding.require_finite(data)
                white = term.basis.white(term.basis.encoding.columns(data))
                found[term.effects] = white * len(term.labels)
        return found

    def root(self, coefficients: Array) -> Array:
        """The matrix of all L at each row of the coefficients: (effects, effects, B)."""
        root = np.zeros((self.count, self.count, len(coefficients)))
        for at, entry in enumerate(self.entries, self.first):
            root[entry] = coefficients[:, at]
        return root


def group_codes(columns: tuple[str, ...], rows: Rows) -> Array:
    """Each row's combination of the columns' values, `renumbered`."""
    if ("groups", columns) not in rows.learned:
        values = (rows.data[name] for name in columns)
        each = (renumbered(x.codes if isinstance(x, pd.Categorical) else x + 0.0) for x in values)
        combined = functools.reduce(lambda a, b: renumbered(a * (b.max() + 1) + b), each)
        rows.learned["groups", columns] = combined
    return rows.learned["groups", columns]


def _terms(declared: RandomTerm, parameter: BoundParameter, rows: Rows) -> Iterator[Term]:
    """The term itself, or under || one for each of its effects."""
    if parameter.layout in (Layout.THRESHOLDS, Layout.PAIRS):
        raise InputError(f"{parameter.name} takes no random effects. Put them on the location.")
    labels = [p.label for p in parameter.distinct_predictors]
    encoding = Encoding(declared.effects, rows.data, rows.weights)
    every = list(range(len(encoding.names)))
    if not every:
        raise InputError("its factor has only one level in these rows. Remove the term.")
    if len(every) * len(labels) > MOST_EFFECTS:
        raise _too_many(len(every) * len(labels))
    encoding.require_finite(rows.data)
    raw = encoding.columns(rows.data)
    if declared.is_correlated:
        yield Term(declared, parameter, labels, Basis(encoding, every, raw))
    else:
        bases = [Basis(encoding, [column], raw) for column in every]
        yield from (Term(declared, parameter, [own], basis) for own in labels for basis in bases)


def _too_many(count: int) -> InputError:
    return InputError(
        f"it has {count:,} random effects a group; the limit is {MOST_EFFECTS}, over all terms. "
        "Use fewer slopes. For a factor f, (1 | g/f) is a far smaller model than (f | g)."
    )
