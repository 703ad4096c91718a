"""Laplace's approximation on the observed Hessian, with its exact gradient."""

from typing import NamedTuple

import numpy as np

from suite.kinds.independent.block import summed
from suite.kinds.mixed.gaussian import differenced, inner, times, toward_zero, transposed
from suite.kinds.mixed.modes import SETTLED, Mode, find_modes
from suite.kinds.mixed.part import Part, Shifts, covariance_of_shifts, curvature
from suite.numerics import Array, Jet, Num, Point

_THIRD_STEP = 2e-4  # in a channel's unit, for differences of exact second derivatives


class Laplace(NamedTuple):
    """On one part. `units` are those of the coefficients."""

    part: Part
    units: Array

    def by_unit(self, coefficients: Array) -> Array:
        return self._values(find_modes(self.part, coefficients))

    def evaluate(self, coefficients: Array, order: int) -> Point:
        """The Hessian needs fourth derivatives, so it is from differences of the gradient."""
        part, (batch, size) = self.part, coefficients.shape
        mode = find_modes(part, coefficients)
        gradient, hessian = np.zeros((batch, size)), np.zeros((batch, 0, 0))
        if order:
            gradient = self._gradient(coefficients, mode)[0]
        if order == 2:

            def nearby(points: Array, owners: Array) -> Array:
                own = self._replace(part=part.of_members(owners))
                return own._gradient(points, find_modes(own.part, points, mode.modes[:, owners]))[0]

            steps = mode.gaussian.steps(part.effects, self.units)
            rows = differenced(nearby, coefficients, gradient, steps, np.arange(size), part.rows)
            hessian = (rows + rows.mT) / 2
        return Point(self._values(mode).sum(1), gradient, hessian)

    def rough(self, coefficients: Array) -> Point:
        """With the average information in place of the Hessian."""
        part, effects, (batch, size) = self.part, self.part.effects, coefficients.shape
        mode = find_modes(part, coefficients)
        gaussian, (gradient, loglik) = mode.gaussian, self._gradient(coefficients, mode)
        changes = gaussian.working_effects(effects, mode.modes)
        pulls = np.zeros((effects.count, size, *mode.modes.shape[1:]))
        pulls[:, effects.first :] = np.einsum("jkbc,kmbc->jmbc", gaussian.information, changes)
        for at, (_, places) in enumerate(part.block.columns):
            columns = part.dense[at][:, None]
            slopes = {key: -curvature(loglik, key, at) * columns for key in set(effects.keys)}
            pulls[:, places] += part.pulls(slopes, batch)
        fixed, free = slice(effects.first), slice(effects.first, size)
        hessian = self._summed(loglik, batch, 2).hessian + gaussian.absorbed(pulls)
        hessian[:, free, free] -= inner(changes, pulls[:, free])
        hessian[:, fixed, free] = hessian[:, free, fixed] = 0.0
        hessian -= toward_zero(effects, coefficients, gradient)
        return Point(self._values(mode).sum(1), gradient, hessian)

    def _values(self, mode: Mode) -> Array:
        """Each unit's; NaN where its mode was not found."""
        is_lost = self.part.cells.in_units.sum((np.abs(mode.step) > SETTLED).sum(0)) > 0
        return np.where(is_lost, np.nan, mode.height - mode.gaussian.precision.log_determinant / 2)

    def _gradient(self, coefficients: Array, mode: Mode) -> tuple[Array, Jet]:
        """The gradient, and the rows' log-likelihood with its derivatives in every predictor.

        The log determinant moves with the predictors, directly and through the modes. One more
        solution gives the second way for all coefficients, and mends the modes' last error.
        """
        part, effects, batch = self.part, self.part.effects, len(coefficients)
        etas, gaussian, loglik = part.block.etas(coefficients), mode.gaussian, mode.loglik
        if set(range(len(etas))) - set(effects.keys):
            loglik = part.loglik(etas, mode.shifts, 2, in_all=True)
        mixed, covariance = gaussian.covariances()
        direct = self._determinant_slopes(etas, mode.shifts, covariance)
        move = gaussian.precision.solve(transposed(gaussian.root, part.pulls(direct, batch)))
        move += mode.step
        shifts = part.shifts(times(gaussian.root, move))
        slopes = {
            at: slope + direct[at] + sum(curvature(loglik, at, key) * shifts[key] for key in shifts)
            for at, slope in loglik.first.items()
        }
        gradient = self._summed(Jet(0.0, slopes, None), batch, 1).gradient
        pulls = np.stack([part.pulls(slopes, batch), mode.pulls], axis=1)
        moves = np.stack([mode.modes, move], axis=1)
        gradient[:, effects.first :] = gaussian.root_gradient(effects, pulls, moves, mixed)
        return gradient, loglik

    def _determinant_slopes(
        self, etas: list[Array], shifts: Shifts, covariance: Array
    ) -> dict[int, Num]:
        """Of minus half the log determinant, in each row's predictors: half the third derivatives,
        weighted by the covariance of the row's shifts."""
        part, effects, found = self.part, self.part.effects, dict[int, Num]()
        spread = part.cells.of_rows.spread(covariance)
        for key, weights in covariance_of_shifts(effects, part.columns, spread).items():
            entry = effects.entries.index((effects.keys.index(key),) * 2)
            step = _THIRD_STEP * self.units[effects.first + entry]
            sides = (shifts | {key: shifts[key] + side} for side in (step, -step))
            up, down = (part.loglik(etas, moved, 2, in_all=True) for moved in sides)
            for at in up.first:
                for other, weight in weights.items():
                    change = curvature(up, at, other) - curvature(down, at, other)
                    found[at] = found.get(at, 0.0) + change * weight / (4 * step)
        return found

    def _summed(self, terms: Jet, batch: int, order: int) -> Point:
        """In the fixed coefficients alone."""
        columns, shape = self.part.block.columns, (batch, self.part.rows)
        first = {at: slope for at, slope in terms.first.items() if at < len(columns)}
        second = {pair: x for pair, x in (terms.second or {}).items() if max(pair) < len(columns)}
        return summed(Jet(0.0, first, second), columns, shape, len(self.units), order)
