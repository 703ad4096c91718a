"""Laplace's approximation on the observed Hessian, with its exact gradient."""

from typing import NamedTuple

import numpy as np

from suite.kinds.mixed.gaussian import differenced, inner, times, toward_zero
from suite.kinds.mixed.modes import LOOSE, SETTLED, Mode, drifts, find_modes, in_every_predictor
from suite.kinds.mixed.part import Part, covariance_of_shifts, curvature
from suite.numerics import Array, Jet, Num, Point

_ROUGH = 1e-5  # a remaining step in u that a rough gradient can bear
_THIRD_STEP = 1e-6  # in a channel's unit, for differences of exact second derivatives


class _Slope(NamedTuple):
    """The gradient, each unit's value, and the rows' log-likelihood with its derivatives in every
    linear predictor."""

    gradient: Array
    values: Array
    loglik: Jet


class Laplace(NamedTuple):
    """On one part. `units` are those of the coefficients."""

    part: Part
    units: Array

    def by_unit(self, coefficients: Array) -> Array:
        """NaN where a unit's mode was not found."""
        mode = find_modes(self.part, coefficients)
        return self._values(mode, SETTLED)

    def evaluate(self, coefficients: Array, order: int) -> Point:
        """The Hessian needs fourth derivatives, so it is from differences of the gradient."""
        part, (batch, size) = self.part, coefficients.shape
        mode = find_modes(part, coefficients)
        value, hessian = self._values(mode, SETTLED).sum(1), np.zeros((batch, 0, 0))
        if not order:
            return Point(value, np.zeros((batch, size)), hessian)
        gradient, _, loglik = self._slope(coefficients, mode)
        if order == 2:
            drift = drifts(part, mode, loglik)

            def nearby(points: Array, owners: Array) -> Array:
                moves = np.einsum(
                    "ekbc,bk->ebc", drift[:, :, owners], points - coefficients[owners]
                )
                own = self._replace(part=part.of_members(owners))
                there = find_modes(
                    own.part, points, mode.modes[:, owners] + moves, SETTLED, in_all=True
                )
                return own._slope(points, there).gradient

            steps = mode.gaussian.steps(part.effects, self.units)
            rows = differenced(nearby, coefficients, gradient, steps, np.arange(size), part.rows)
            hessian = (rows + rows.mT) / 2
        return Point(value, gradient, hessian)

    def rough(self, coefficients: Array, order: int) -> Point:
        """With the average information in place of the Hessian. That is asked for far from the
        maximum, where the modes need not be exact."""
        part, effects, (batch, size) = self.part, self.part.effects, coefficients.shape
        mode = find_modes(part, coefficients, tolerance=LOOSE if order == 2 else _ROUGH)
        gaussian, (gradient, values, loglik) = mode.gaussian, self._slope(coefficients, mode)
        if order < 2:
            return Point(values.sum(1), gradient, np.zeros((batch, 0, 0)))
        fixed, free = slice(effects.first), slice(effects.first, size)
        changes = gaussian.working_effects(effects, mode.modes)
        pulls = np.einsum("jkbc,kmbc->jmbc", gaussian.information, changes)
        hessian = part.summed(loglik, batch, 2).hessian
        hessian[:, fixed, fixed] += gaussian.absorbed(part.fixed_pulls(loglik, batch))
        hessian[:, free, free] += gaussian.absorbed(pulls) - inner(changes, pulls)
        return Point(
            values.sum(1), gradient, hessian - toward_zero(effects, coefficients, gradient)
        )

    def _values(self, mode: Mode, tolerance: float) -> Array:
        is_lost = self.part.cells.in_units.sum((np.abs(mode.step) > tolerance).sum(0)) > 0
        return np.where(is_lost, np.nan, mode.height - mode.gaussian.precision.log_determinant / 2)

    def _slope(self, coefficients: Array, mode: Mode) -> _Slope:
        """The log determinant moves with the predictors, directly and through the modes. One more
        solution gives the second way for all coefficients, and mends the modes' last error."""
        part, effects, batch = self.part, self.part.effects, len(coefficients)
        gaussian, loglik = mode.gaussian, in_every_predictor(part, mode)
        mixed, covariance = gaussian.covariances()
        direct = self._determinant_slopes(mode, loglik, covariance)
        response = gaussian.response(part.pulls(direct, batch))
        move = response + mode.step
        shifts = part.shifts(times(gaussian.root, move))
        slopes = {}
        for at, slope in loglik.first.items():
            slopes[at] = slope + direct[at]
            for key, shift in shifts.items():
                slopes[at] = slopes[at] + curvature(loglik, at, key) * shift
        gradient = part.summed(Jet(0.0, slopes, None), batch, 1).gradient
        pulls = np.stack([part.pulls(slopes, batch), mode.pulls], axis=1)
        moves = np.stack([mode.modes, move], axis=1)
        gradient[:, effects.first :] = gaussian.root_gradient(effects, pulls, moves, mixed)
        gains = part.cells.in_units.sum((mode.slopes * (response + mode.step / 2)).sum(0))
        return _Slope(gradient, self._values(mode, 2 * LOOSE) + gains, loglik)

    def _determinant_slopes(self, mode: Mode, loglik: Jet, covariance: Array) -> dict[int, Num]:
        """Of minus half the log determinant, in each row's predictors: half the third derivatives,
        weighted by the covariance of the row's shifts."""
        part, effects, found = self.part, self.part.effects, dict[int, Num]()
        steps = {
            channel.key: _THIRD_STEP * self.units[effects.diagonal[channel.effects[0]]]
            for channel in effects.channels
        }
        scales = np.array([1 / (2 * steps[key]) for key in effects.keys])[:, None, None, None]
        spread = part.cells.of_rows.spread(covariance * scales)
        for key, weights in covariance_of_shifts(effects, part.columns, spread).items():
            shifts = mode.shifts | {key: mode.shifts[key] + steps[key]}
            moved = part.loglik(mode.etas, shifts, 2, in_all=True)
            for at in moved.first:
                for other, weight in weights.items():
                    term = (curvature(moved, at, other) - curvature(loglik, at, other)) * weight
                    found[at] = found[at] + term if at in found else term
        return found
