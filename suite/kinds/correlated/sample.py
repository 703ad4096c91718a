"""Correlated rows as data: their independent units, other data sets, forecasts and checks."""

from functools import cached_property

import numpy as np
from scipy import special

from suite.data import Dataset
from suite.families.quantity import Quantity
from suite.kinds.correlated.admission import check_repeats
from suite.kinds.correlated.dense import DensePlan
from suite.kinds.correlated.forecast import Forecast
from suite.kinds.correlated.joint import Joint, Moments
from suite.kinds.correlated.loadings import connected
from suite.kinds.correlated.structure import Ordered, Structure
from suite.kinds.mixed.cells import copied
from suite.kinds.mixed.groups import GroupModes, known_groups, own_groups
from suite.kinds.mixed.predicting import PredictedGroups
from suite.kinds.mixed.runs import Runs
from suite.likelihood import HasCorrelation, Pairs
from suite.numerics import Array, Num
from suite.numerics.surface import central_differences
from suite.response import Distribution, Outcome
from suite.spec.syntax import unique

_MOST_CHECKED = 1_500  # rows whose errors are decorrelated for a report


class CorrelatedRows(PredictedGroups, HasCorrelation):
    """`series` has each row's group in the `structure`, whose parameters end theta. `linear` are
    the mean's coefficients, if only the mean depends on them, and linearly."""

    structure: Structure
    series: Array
    linear: slice

    @cached_property
    def joint(self) -> Joint:
        rows = self.conditional.whole, self.effects, self.effects.columns(self.data)
        groups = np.vstack([self.codes, self.series]), self.unit_of_rows
        positions = self.structure.positions(self.data)
        return Joint(*rows, self.structure, positions, *groups, self.unit, self.linear)

    @cached_property
    def unit_of_rows(self) -> Array:  # type: ignore[override]
        return connected(np.vstack([self.series, self.codes]))

    @property
    def frequencies(self) -> Array:
        return np.ones(self.unit_of_rows.max() + 1)

    @np.errstate(all="ignore")
    def pointwise(self, theta: Array) -> Array:
        return self.joint.by_unit(theta * self.unit)

    def _groups_of(self, rows: Array, copies: Array) -> dict[str, Array]:
        return super()._groups_of(rows, copies) | {"series": copied(self.series[rows], copies)}

    def _parameters(self, theta: Array) -> Array:
        return theta[None, self.effects.size :]

    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        errors = self.joint.plan.factor(self._parameters(theta)).draw(rng, size or 1)
        errors = errors[0 if size is None else slice(None), np.argsort(self.joint.order)]
        given = self.with_new_effects(theta, self.data, self.codes, rng, size)
        return Outcome([_recorded(given.distribution(theta[: self.effects.first]), errors)])

    def draw(self, theta: Array, data: Dataset | None, rng: np.random.Generator) -> list[Array]:
        """New rows are a realization of their own, whatever the fitted ones were."""
        if data is None:
            return self.simulate(theta, rng).values
        series, positions = (
            own_groups(data, self.structure.declared.group),
            self.structure.positions(data),
        )
        order = np.lexsort((*positions.T[::-1], series))
        rows = Ordered(Runs.of(series[None, order]), positions[order])
        check_repeats(self.structure, rows, data, order)
        with np.errstate(all="ignore"):
            errors = self.structure.plan(rows).factor(self._parameters(theta)).draw(rng, 1)[0]
        if np.isnan(errors).any():
            raise ValueError("the fitted correlation is impossible among so many rows")
        codes = np.array([own_groups(data, columns) for columns in self.effects.groupings])
        given = self.with_new_effects(theta, data, codes, rng, None)
        return [
            _recorded(
                given.distribution(theta[: self.effects.first], data), errors[np.argsort(order)]
            )
        ]

    @np.errstate(all="ignore")
    def _modes(self, theta: Array) -> GroupModes:
        joint, coefficients = self.joint, theta * self.unit
        weights = joint.slots.by_row(joint.at(coefficients)[1].weights)[:, :, 0]
        root = self.effects.root(coefficients[None])[..., 0]
        weights = np.tensordot(root, weights, axes=1)[..., np.argsort(joint.order)]
        covariance = np.einsum("jkr,ikr->jir", weights[:, 1:], weights[:, 1:])
        return GroupModes(self.effects, self.codes, -weights[:, 0], covariance)

    @property
    def label_columns(self) -> list[str]:  # type: ignore[override]
        of_effects = super().label_columns
        own = (name for name in self.labels(self.model) if name not in self.conditional.covariates)
        return unique([*of_effects, *own])

    @property
    def covariates(self) -> list[str]:  # type: ignore[override]
        return unique([*super().covariates, *(self.columns(self.model) * (self.groups == "known"))])

    def is_forecast(self, data: Dataset) -> bool:
        return self.groups == "known" and data is not self.data

    @np.errstate(all="ignore")
    def _forecast(self, theta: Array, data: Dataset) -> Forecast:
        coefficients, effects = theta * self.unit, self.effects
        new = Moments.of(
            self.conditional.block_of(data), effects, effects.columns(data), coefficients[None], 0
        )
        series = known_groups(data, self.structure.declared.group, self.data, self.series)
        codes = np.vstack([self._known_groups(data), series])
        return Forecast(self.joint, coefficients, new, self.structure.positions(data), codes)

    def distribution(self, theta: Array, data: Dataset | None = None) -> Distribution:
        if data is None or not self.is_forecast(data):
            return super().distribution(theta, data)
        forecast = self._forecast(theta, data)
        return self._normal(forecast.mean, forecast.variance)

    def _normal(self, mean: Array, variance: Array) -> Distribution:
        values = map(Quantity, (mean, np.sqrt(variance)))
        return Distribution(self.response, dict(zip(self.model.parameters, values)), len(mean))

    def means(self, theta: Array, data: Dataset) -> Array:
        if not self.is_forecast(data):
            return super().means(theta, data)
        if self.model.transform or self.model.resolved_family.log_of:
            return self.distribution(theta, data).mean()[None]
        return self._forecast(theta, data).mean[None]

    def latent_variance(self, theta: Array, data: Dataset) -> Num:
        if not self.is_forecast(data):
            return super().latent_variance(theta, data)
        if self.model.transform or self.model.resolved_family.log_of:
            return self.distribution(theta, data).variance().clip(0)
        return self._forecast(theta, data).variance

    def forecast_interval(
        self, theta: Array, data: Dataset, covariance: Array, critical: Num
    ) -> tuple[Array, Array]:
        """The uncertainty of theta is added on the scale on which the response is normal."""
        slopes = central_differences(lambda at: self._forecast(at, data).mean, theta)
        forecast = self._forecast(theta, data)
        variance = forecast.variance + ((slopes @ covariance) * slopes).sum(1).clip(0)
        distribution = self._normal(forecast.mean, variance)
        return _recorded(distribution, -critical), _recorded(distribution, critical)

    @property
    def correlation_in_words(self) -> str:
        group = self.structure.declared.group_name
        return self.structure.in_words() + (f" within each {group}" if group else "")

    @property
    def times(self) -> Array | None:
        return self.structure.positions(self.data)[:, 0] if self.structure.is_serial else None

    @np.errstate(all="ignore")
    def _checked(self, theta: Array) -> tuple[Ordered, Array, Array]:
        """The first rows, their standardized errors, and their innovations."""
        joint, first = self.joint, slice(_MOST_CHECKED)
        errors = joint.at(theta * self.unit)[1].left[:1, :, first]
        rows = Ordered(Runs.of(joint.codes[-1:, first]), joint.rows.positions[first])
        factor = DensePlan(self.structure, rows).factor(self._parameters(theta))
        return rows, errors[0, 0], factor.innovations(errors)[0, 0]

    def innovations(self, theta: Array) -> Array:
        return self._checked(theta)[2]

    def pairs(self, theta: Array) -> Pairs:
        (groups, positions), errors, innovations = self._checked(theta)
        codes, structure = groups.spread(np.arange(groups.count)), self.structure
        both = np.array(np.nonzero(np.tril(codes[:, None] == codes, -1)))
        first, second = positions[both]
        separations = structure.separations(first, second)
        fitted = structure.correlations(self._parameters(theta), separations)[0]
        axis, apart = structure.axis, structure.shown(first, second, both[0] - both[1])
        return Pairs(axis, apart, errors[both], innovations[both], fitted)


def _recorded(distribution: Distribution, scores: Num) -> Array:
    """The values that lie this many standard deviations from the centre."""
    return distribution.quantile(special.ndtr(scores))
