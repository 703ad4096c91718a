"""Predictions for rows of known groups and of new ones."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from suite.data import Dataset
from suite.families.quantity import Quantity
from suite.kinds.mixed.conditional import Conditional
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.groups import GroupModes
from suite.kinds.mixed.part import Shifts, covariance_of_shifts, shifts_of
from suite.numerics import Array, Num, batches
from suite.response import Distribution

_MOST_AN_AXIS, _MOST_NODES = 120, 8_000  # to average over the effects of new groups
_STEP = 1e-3  # in conditional standard deviations, for the slope of a mean
_TIME = "\0time"  # a name that no column has


@dataclass(eq=False)
class Predictor:
    """For some rows at one point. `codes` are their groups, negative for one that is not among the
    `fitted`. Such a group is averaged over if `averages`, and otherwise has effects of zero."""

    conditional: Conditional
    theta: Array  # the conditional model's
    effects: Effects
    root: Array
    data: Dataset
    codes: Array
    fitted: GroupModes | None
    averages: bool
    is_normal: bool  # so that a new group's effects only add to a row's variance
    nudge: tuple[int, float] | None = None  # an axis of the known effects, and a step along it

    @cached_property
    def columns(self) -> list[Num]:
        return self.effects.columns(self.data)

    @cached_property
    def shifts(self) -> Shifts:
        """At the modes."""
        zeros = np.zeros((self.effects.count, len(self.data)))
        modes = self.fitted.on(self.codes) if self.fitted else zeros
        shifts = shifts_of(self.effects, self.columns, modes)
        if self.fitted and self.nudge:
            axis = self._axes(self.fitted.covariance_on(self.codes))[self.nudge[0]]
            return {key: x + self.nudge[1] * a for (key, x), a in zip(shifts.items(), axis)}
        return shifts

    def means(self) -> Array:
        return self._means_under(self.shifts)

    def _means_under(self, shifts: Shifts) -> Array:
        if not (self.is_normal and self.averages):
            return self._averaged(self._means, shifts)
        return self._widened(shifts).mean()[None]

    def average_survival(self, times: Array) -> Array:
        if self.is_normal:
            return self._widened(self.shifts).sf(times)

        def survival(given: Conditional, rows: Dataset) -> Num:
            return [given.distribution(self.theta, rows).sf(rows[_TIME])]

        timed = replace(self, data=self.data.with_columns({_TIME: times}))
        return timed._averaged(survival, self.shifts)[0]

    def _widened(self, shifts: Shifts) -> Distribution:
        """The normal distribution whose variance includes that of new groups' effects."""
        given = self.conditional.shifted(self.effects, shifts).distribution(self.theta, self.data)
        spread = list(self.conditional.model.parameters)[1]
        variance = given.params[spread].value ** 2 + (self._new_axes[:, 0] ** 2).sum(0)
        given.params = given.params | {spread: Quantity(np.sqrt(variance))}
        return given

    @cached_property
    def _is_new(self) -> Array:
        """For each effect and row."""
        return self.codes[np.repeat(np.arange(len(self.codes)), self.effects.widths)] < 0

    @cached_property
    def _new_axes(self) -> Array:
        is_new = self._is_new
        return self._axes((self.root @ self.root.T)[..., None] * is_new * is_new[:, None])

    def parameter_values(self) -> dict[str, Array]:
        def values(given: Conditional, rows: Dataset) -> Num:
            return np.broadcast_arrays(*(x for _, x in given.labelled_values(self.theta, rows)))

        labels = self.conditional.parameter_values(self.theta, self.data)
        return dict(zip(labels, self._averaged(values, self.shifts)))

    def latent_variance(self) -> Num:
        """What the uncertain effects of known groups add to the means', by the delta method."""
        if not self.fitted:
            return 0.0
        variance = np.float64(0)
        for axis in self._axes(self.fitted.covariance_on(self.codes)):
            up, down = (
                self._means_under(
                    {key: x + h * a for (key, x), a in zip(self.shifts.items(), axis)}
                )
                for h in (_STEP, -_STEP)
            )
            variance = variance + ((up - down) / (2 * _STEP)) ** 2
        return variance

    def _means(self, given: Conditional, rows: Dataset) -> Num:
        mean = given.distribution(self.theta, rows).mean()
        return np.broadcast_arrays(*mean) if isinstance(mean, list) else [mean]

    def _axes(self, covariance: Array) -> Array:
        """The principal axes of each row's shifts, each a standard deviation long, from the
        covariance of its effects: (axes, channels, rows)."""
        between = covariance_of_shifts(self.effects, self.columns, covariance)
        matrices = np.array([list(row.values()) for row in between.values()]).transpose(2, 0, 1)
        variances, axes = np.linalg.eigh(matrices)
        return (axes * np.sqrt(variances.clip(0))[:, None]).T

    def _averaged(self, function: Callable[[Conditional, Dataset], Num], shifts: Shifts) -> Array:
        """A function's values (values, rows) under these shifts, and over new groups' effects."""

        def under(moved: Shifts, rows: Dataset, shape: tuple[int, ...]) -> Array:
            values = function(self.conditional.shifted(self.effects, moved), rows)
            return np.array([np.broadcast_to(value, shape) for value in values], dtype=float)

        found = under(shifts, self.data, (len(self.data),))
        if not (self.averages and self._is_new.any()):
            return found
        axes = self._new_axes
        (nodes, weights), new = _rule(len(axes)), np.flatnonzero(self._is_new.any(0))
        for rows in (new[part] for part in batches(len(new), len(weights))):
            moves = np.einsum("na,acr->cnr", nodes, axes[..., rows])
            moved = {key: x[rows] + move for (key, x), move in zip(shifts.items(), moves)}
            found[:, rows] = weights @ under(moved, self.data.take(rows), moves.shape[1:])
        return found


@functools.cache
def _rule(axes: int) -> tuple[Array, Array]:
    """Gauss-Hermite nodes (nodes, axes) and weights, for standard normal values."""
    count = int(np.clip(_MOST_NODES ** (1 / axes), 2, _MOST_AN_AXIS))
    points, weights = special.roots_hermitenorm(count)
    grid = np.array(list(itertools.product(range(count), repeat=axes)))
    return points[grid], (weights / weights.sum())[grid].prod(1)
