"""A grouped model's predictions and draws, on its own rows or new ones."""

from typing import Self

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.kinds.mixed.groups import FittedGroups, GroupModes, known_groups, own_groups
from suite.kinds.mixed.prediction import Predictor
from suite.kinds.mixed.sample import GroupedRows
from suite.kinds.mixed.variances import variances
from suite.likelihood import Groups, RowWise
from suite.likelihood.adequacy import Variances
from suite.numerics import Array, Num
from suite.response import Distribution
from suite.spec.syntax import unique


class PredictedGroups(GroupedRows):
    """`groups` says which effects its predictions have."""

    groups: Groups = "known"
    nudge: tuple[int, float] | None = None

    def predicting(self, groups: Groups) -> Self:
        return self if groups == self.groups else self._varied(groups=groups)

    def nudged(self, step: float) -> list[Self]:
        axes = len(self.effects.channels) if self.groups == "known" else 0
        return [self._varied(nudge=(axis, step)) for axis in range(axes)]

    @np.errstate(all="ignore")
    def average_survival(self, theta: Array, data: Dataset, times: Array) -> Array:
        return self._predictor(theta, data).average_survival(times)

    @property
    def label_columns(self) -> list[str]:  # type: ignore[override]
        """The columns that only name groups."""
        terms = [term.declared for term in self.effects.terms]
        formulas = [*(f.fixed for f in self.model.formulas), *(term.effects for term in terms)]
        others = {*(name for f in formulas for name in f.columns), *self.model.symbols}
        return unique(name for term in terms for name in term.group if name not in others)

    @property
    def covariates(self) -> list[str]:  # type: ignore[override]
        unused = () if self.groups == "known" else self.label_columns
        return [name for name in self.conditional.covariates if name not in unused]

    def in_new_groups(self, data: Dataset) -> Array:
        return (self._known_groups(data) < 0).any(0)

    def variances(self, theta: Array) -> Variances | None:
        return variances(self.conditional, self.effects, theta * self.unit)

    def group_effects(self, theta: Array) -> pd.DataFrame:
        return self._modes(theta).table(self.data, self.codes)

    def _modes(self, theta: Array) -> GroupModes:
        return FittedGroups(self.marginal.whole, theta * self.unit)

    def given_effects(self, theta: Array) -> tuple[RowWise, Array]:
        predictor = self._predictor(theta, self.data)
        return self.conditional.shifted(self.effects, predictor.shifts), predictor.theta

    def distribution(self, theta: Array, data: Dataset | None = None) -> Distribution:
        """Given the effects' modes, which are zero for a new group."""
        predictor = self._predictor(theta, self.data if data is None else data)
        given = self.conditional.shifted(self.effects, predictor.shifts)
        return given.distribution(predictor.theta, data)

    @np.errstate(all="ignore")
    def means(self, theta: Array, data: Dataset) -> Array:
        return self._predictor(theta, data).means()

    @np.errstate(all="ignore")
    def latent_variance(self, theta: Array, data: Dataset) -> Num:
        return self._predictor(theta, data).latent_variance()

    @np.errstate(all="ignore")
    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        return self._predictor(theta, data).parameter_values()

    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        return self.conditional.is_predictable(theta[: self.effects.first], data)

    def draw(self, theta: Array, data: Dataset | None, rng: np.random.Generator) -> list[Array]:
        """Every group, fitted or not, gets new effects."""
        codes, rows = self.codes, self.data if data is None else data
        if data is not None:
            codes = np.array([own_groups(data, columns) for columns in self.effects.groupings])
        given = self.with_new_effects(theta, rows, codes, rng, None)
        return given.draw(theta[: self.effects.first], data, rng)

    def _predictor(self, theta: Array, data: Dataset) -> Predictor:
        effects, coefficients = self.effects, theta * self.unit
        codes, fitted = np.full((len(self.codes), len(data)), -1), None
        if self.groups == "known" and effects.terms:
            codes = self.codes if data is self.data else self._known_groups(data)
            fitted = self._modes(theta)
        is_normal = self.integration.method == "exact"
        is_linear = is_normal and not (self.model.transform or self.model.resolved_family.log_of)
        # A linear mean is its own average.
        averages = self.groups != "zero" and bool(effects.terms) and not is_linear
        root = effects.root(coefficients[None])[..., 0]
        rows = self.conditional, theta[: effects.first], effects, root, data
        return Predictor(*rows, codes, fitted, averages, is_normal, self.nudge)

    def _known_groups(self, data: Dataset) -> Array:
        """Each row's code among the fitted groups of each factor, or -1."""
        pairs = zip(self.effects.groupings, self.codes)
        found = [known_groups(data, columns, self.data, own) for columns, own in pairs]
        return np.array(found, dtype=int).reshape(-1, len(data))
