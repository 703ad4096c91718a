"""A model's covariates as a reader sees them: factors with levels, or numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column
from suite.design.factors import label
from suite.errors import InputError, listed, unknown
from suite.inference.quantities import Predictand
from suite.numerics import ROUNDING, Array
from suite.spec import expression
from suite.spec.formula import settings, subject
from suite.spec.model import Model
from suite.spec.syntax import Node, unique


@dataclass(eq=False)
class Covariate:
    """A column of the fitted rows, or one for each visit. `models` are those that use it."""

    name: str
    models: list[Model]
    data: Dataset
    weights: Array | None

    @property
    def columns(self) -> Sequence[str]:
        return self.models[0].visits.get(self.name, [self.name])

    @cached_property
    def _seen(self) -> tuple[Column, Array | None]:
        """Its values and their weights; of visits, over those that took place."""
        if self.name not in self.models[0].visits:
            return self.data[self.name], self.weights
        table = np.array([np.asarray(self.data[name]) for name in self.columns])
        made = ~pd.isna(table) & ~np.isnan([self.data[y] for y in self.models[0].responses])
        weights = None if self.weights is None else np.broadcast_to(self.weights, made.shape)[made]
        return pd.Categorical(table[made]) if table.dtype == object else table[made], weights

    @property
    def values(self) -> Column:
        return self._seen[0]

    @cached_property
    def ends(self) -> tuple[float, float]:
        numbers = np.asarray(self.values)
        return numbers.min(), numbers.max()

    @property
    def mean(self) -> float:
        mean = float(np.average(np.asarray(self.values), weights=self._seen[1]).clip(*self.ends))
        is_centred = abs(mean) < ROUNDING * min(-self.ends[0], self.ends[1])
        return 0.0 if is_centred else mean

    def _factors(self) -> Iterator[Node]:
        formulas = (formula for model in self.models for formula in model.formulas)
        every = (factor for formula in formulas for factor in formula.factors)
        return (factor for factor in every if self.name in subject(factor).names())

    @cached_property
    def _codings(self) -> list[Node]:
        """The factors that are C() of the column itself."""
        coded = (factor for factor in self._factors() if factor.is_call("C", "factor"))
        return [factor for factor in coded if subject(factor).kind == "name"]

    @property
    def is_exposure(self) -> bool:
        """Whether it is only in offsets, so that it has no coefficient."""
        offsets = (x for model in self.models for f in model.formulas for x in f.offsets)
        is_symbol = any(self.name in model.symbols for model in self.models)
        return self.name in expression.symbols(*offsets) and not (is_symbol or any(self._factors()))

    @property
    def has_steps(self) -> bool:
        """Whether a condition or a coding makes the model jump at some of its values."""
        trees = [*self._factors()]
        trees += [x for model in self.models for x in model.rules.values() if isinstance(x, Node)]
        nodes = (node for tree in trees for node in tree.walk() if self.name in node.names())
        return any(expression.is_condition(x) or x.is_call("C", "factor") for x in nodes)

    @cached_property
    def levels(self) -> Column | None:
        """The values of a factor, with the reference first. A number that takes only two is a
        factor, as in emmeans and marginaleffects."""
        values = self.values
        if isinstance(values, pd.Categorical):
            levels: Column = values.unique().sort_values()
        elif self._codings or any(self.name in f.strata for m in self.models for f in m.formulas):
            levels = np.unique(values)
        elif ((values == self.ends[0]) | (values == self.ends[1])).all() and not self.is_exposure:
            levels = np.unique(self.ends)
        else:
            return None
        for factor in self._codings[:1]:
            reference = label(settings(factor).get("ref", levels[0]))
            return levels[np.argsort([label(x) != reference for x in levels], kind="stable")]
        return levels

    def shown(self, values: Column) -> list[object]:
        """As a table's index has them: labels, booleans, or numbers."""
        if isinstance(values, pd.Categorical):
            return [str(value) for value in values]
        if self.name in self.data.booleans:
            return [bool(value) if value in (0, 1) else value for value in values.tolist()]
        is_whole = self.levels is not None and (values == np.rint(values)).all()
        return (values.astype(int) if is_whole else values).tolist()

    def places_among(self, shown: Sequence[object]) -> Array:
        """Each row's position among these levels, or -1."""
        codes, distinct = pd.factorize(self.values)
        return pd.Index(shown).get_indexer(pd.Index(self.shown(distinct)))[codes]

    def shares(self, values: Column) -> Array:
        """How common each of these values is among them; equal unless all were seen."""
        places = self.places_among(self.shown(values)) + 1
        counts = np.bincount(places, self._seen[1], len(values) + 1)[1:]
        return counts / counts.sum() if counts.all() else np.full(len(values), 1 / len(values))

    def chosen(self, given: object) -> Column:
        """The user's value, or list of values, checked."""
        items = np.ravel(np.array(given, dtype=object)).tolist()
        if not items:
            raise InputError(f"at gives no value for {self.name!r}. Give one, or leave it out.")
        if isinstance(self.levels, pd.Categorical):
            names = [label(level) for level in self.levels]
            for wanted in (label(item) for item in items):
                if wanted not in names:
                    raise unknown(f"level of {self.name}", wanted, names)
            return self.levels[unique(names.index(label(item)) for item in items)]
        words = {"true": 1, "false": 0}
        numbers = pd.to_numeric([words.get(str(x).lower(), x) for x in items], errors="coerce")
        if not np.isfinite(numbers).all():
            raise InputError(f"{self.name} holds numbers, but at gives it {listed(items)}.")
        if self._codings and not np.isin(numbers, self.values).all():
            unseen = float(numbers[~np.isin(numbers, self.values)][0])
            raise unknown(
                f"level of {self.name}", label(unseen), map(label, np.unique(self.values))
            )
        return np.array(unique(numbers.tolist()), dtype=float)

    def set_to(self, values: Column) -> dict[str, Column]:
        """Its columns, and its own name, with these values at every visit."""
        return dict.fromkeys([self.name, *self.columns], values)


def covariates_of(predictands: list[Predictand]) -> dict[str, Covariate]:
    """Those that any of the predictands depends on, in the order of the formulas."""
    first, found = predictands[0].likelihood, {}
    for name in unique(name for each in predictands for name in each.covariates):
        models = [each.fit.model for each in predictands if name in each.covariates]
        found[name] = Covariate(name, models, first.data, first.weights)
    return found
