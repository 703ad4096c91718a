"""The joint normal density of the rows, full or restricted.

y = mean + Z L u + sigma e, where u is standard normal and e has the correlation R. The gradient is
the expectation, given y, of the one that would hold if u were known.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from suite.kinds.correlated.loadings import Slots
from suite.kinds.correlated.structure import Factor, Ordered, Structure
from suite.kinds.independent.block import Block, filled, summed
from suite.kinds.mixed.compression import normal_response
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.gaussian import differenced, set_rows
from suite.kinds.mixed.linear import add_spread, is_one_number, restriction_constant
from suite.kinds.mixed.part import curvature
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array, Jet, Num, Point, batches
from suite.numerics.jet import plain
from suite.numerics.tolerances import DIFFERENCE_STEP

_AT_ONCE = 100_000  # rows times points


class Moments(NamedTuple):
    """Of some rows, as (B, rows) and perhaps as jets. `columns` are Z's, and `loadings` those of
    Z L, each (effects, B, rows)."""

    mean: Num
    log_sigma: Num
    columns: Array
    loadings: Array

    @classmethod
    def of(
        cls, block: Block, effects: Effects, white: list[Num], coefficients: Array, order: int
    ) -> Moments:
        """The mean is linear in the effects, so Z is its slope in them times their `white` columns."""
        values = block.values(coefficients, order + bool(effects.terms))
        first, shape = block.parameters.first_component, (len(coefficients), block.rows)
        mean, spread = (values.of(first, p.name) for p in block.parameters.of_family)
        columns = np.empty((effects.count, *shape))
        for effect, (key, z) in enumerate(zip(effects.keys, white)):
            columns[effect] = mean.value.first[key] * z
        loadings = np.einsum("jkb,jbr->kbr", effects.root(coefficients), columns)
        return cls(
            mean.value if order else plain(mean.value),
            spread.log if order else plain(spread.log),
            columns,
            loadings,
        )

    @property
    def sigma(self) -> Array:
        return filled(np.exp(plain(self.log_sigma)), self.columns.shape[1:])


class Solved(NamedTuple):
    """Some columns, over sigma, and then those whose products make up the covariance of the fitted
    effects. Each has the effects' `weights` (B, units, slots, columns) added to it, which leaves
    `left`; `pulls` are R⁻¹ times that."""

    factor: Factor
    left: Array
    pulls: Array
    weights: Array
    log_determinants: Array  # of the effects' precision, (B, units)

    def products(self, count: int) -> Array:
        """Between the first columns, in the metric of V⁻¹: (B, count, count)."""
        weights = self.weights[..., :count]
        of_rows = self.left[:count].swapaxes(0, 1) @ self.pulls[:count].transpose(1, 2, 0)
        return of_rows + np.einsum("busi,busj->bij", weights, weights)


class Joint:
    """Coefficients are those of the white matrices, the entries of L, and the structure's. `codes`
    has the rows' groups in each factor and last in the structure, and `order` the given place of
    each row of `block`. `fixed` are the mean's coefficients if it is linear in them."""

    def __init__(
        self,
        block: Block,
        effects: Effects,
        white: list[Num],
        structure: Structure,
        positions: Array,
        codes: Array,
        units: Array,
        steps: Array,
        fixed: slice,
    ) -> None:
        self.order = order = np.lexsort((*positions.T[::-1], codes[-1], units))
        if (order[1:] < order[:-1]).any():
            block, white = block.part(order), [z[order] if np.ndim(z) else z for z in white]
        self.block, self.effects, self.white, self.structure = block, effects, white, structure
        self.steps, self.fixed, self.codes = steps * DIFFERENCE_STEP, fixed, codes[:, order]
        self.rows = Ordered(Runs.of(self.codes[-1:]), positions[order])
        self.plan = structure.plan(self.rows)
        self.slots = Slots(self.codes[:-1], effects.widths, Runs.of(units[None, order]))
        self.y, self.constants = normal_response(block)
        self.is_restricted = block.model.reml
        self.constant = restriction_constant(block.parameters) if self.is_restricted else 0.0

    @cached_property
    def _x(self) -> Array:
        """The columns of `fixed`."""
        mean = self.block.parameters.of_family[0].predictors
        if self.fixed.start == self.fixed.stop:
            return np.zeros((0, 1, self.block.rows))
        return self.block.matrices[mean[0].index][0].to_array().T[:, None]

    def moments(self, coefficients: Array, order: int = 0) -> Moments:
        return Moments.of(self.block, self.effects, self.white, coefficients, order)

    def solved(self, coefficients: Array, moments: Moments, columns: Array) -> Solved:
        factor, slots = self.plan.factor(coefficients[:, self.effects.size :]), self.slots
        left = np.vstack([columns, slots.columns(moments.loadings)]) / moments.sigma
        pulls, count = factor.solve(left), len(columns)
        if not slots.count:
            none = np.zeros((len(coefficients), slots.units.count, 0, count))
            return Solved(factor, left, pulls, none, none.sum((2, 3)))
        products = np.nan_to_num(slots.products(left[count:], pulls))
        precisions, axes = np.linalg.eigh(products[..., count:] + np.eye(slots.count))
        roots = axes / np.sqrt(precisions[..., None, :])
        weights = np.concatenate([-roots @ (roots.mT @ products[..., :count]), roots], axis=-1)
        for own in (left, pulls):
            added = slots.combined(own[count:], weights)
            own[count:] = 0.0
            own += added
        return Solved(factor, left, pulls, weights, np.log(precisions).sum(-1))

    def at(self, coefficients: Array) -> tuple[Moments, Solved]:
        """At one point, with the residuals as the one column."""
        moments = self.moments(coefficients[None])
        residuals = self.y - filled(plain(moments.mean), self.y.shape)
        return moments, self.solved(coefficients[None], moments, residuals[None])

    def errors(self, coefficients: Array, takes_effects: bool) -> Array:
        """The standardized residuals, less any effects fitted as if the errors were independent."""
        moments = self.moments(coefficients[None])
        errors = ((self.y[:1] - plain(moments.mean)) / moments.sigma)[None]
        if takes_effects:
            z = self.slots.columns(moments.loadings / moments.sigma)
            precision = self.slots.products(z, z) + np.eye(len(z))
            errors -= self.slots.combined(
                z, np.linalg.solve(precision, self.slots.products(z, errors))
            )
        return errors[0, 0]

    def precision(self, coefficients: Array) -> float:
        """About the mean of one over each error's variance given all the others."""
        probe = np.random.default_rng(0).standard_normal((1, 1, self.block.rows))
        probe /= self.moments(coefficients[None]).sigma
        factor = self.plan.factor(coefficients[None, self.effects.size :])
        return float(np.mean(probe * factor.solve(probe)))

    def by_unit(self, coefficients: Array) -> Array:
        """The full log-likelihood of each unit, at one point."""
        moments, (factor, left, pulls, weights, logs) = self.at(coefficients)
        by_row = (self.constants - plain(moments.log_sigma) - left[0] * pulls[0] / 2)[0]
        by_row[self.rows.groups.starts] -= factor.log_determinants[0] / 2
        return self.slots.units.sum(by_row) - ((weights[0, ..., 0] ** 2).sum(-1) + logs[0]) / 2

    def evaluate(self, coefficients: Array, order: int, members: Array) -> Point:
        chunks = batches(len(coefficients), self.cost, _AT_ONCE)
        points = (self._evaluated(coefficients[at], order, members[at]) for at in chunks)
        return Point(*map(np.concatenate, zip(*points)))

    @property
    def cost(self) -> int:
        """About how many numbers an evaluation works on."""
        return self.plan.cost(self.block.rows) * (1 + self.slots.count)

    def _evaluated(self, coefficients: Array, order: int, members: Array) -> Point:
        """The Hessian is exact among `fixed`, and otherwise from differences."""
        point, information, squares = self._first_order(coefficients, members, order)
        if order < 2:
            return point

        def nearby(points: Array, owners: Array) -> Array:
            return self._first_order(points, members[owners], 1)[0].gradient

        count, size = coefficients.shape
        hessian, moved = np.zeros((count, size, size)), np.delete(np.arange(size), self.fixed)
        hessian[:, self.fixed, self.fixed] = -information
        spread = self.block.parameters.of_family[1]
        if is_plain := bool(len(self._x)) and is_one_number(spread):
            moved = moved[moved >= self.effects.first]
        if len(moved):
            steps = np.tile(self.steps, (count, 1))
            rows = differenced(nearby, coefficients, point.gradient, steps, moved, self.cost)
            set_rows(hessian, moved, rows)
        if is_plain:
            at = spread.predictors[0].at.start
            add_spread(hessian, coefficients, point.gradient, squares, at, self.fixed, self.effects)
        return point._replace(hessian=hessian)

    def fixed_information(self, coefficients: Array, members: Array) -> Array:
        """X'V⁻¹X at each point."""
        return self._first_order(coefficients, members, 0)[1]

    def _first_order(
        self, coefficients: Array, members: Array, order: int
    ) -> tuple[Point, Array, Array]:
        """The value and the gradient, X'V⁻¹X at order 2 or if it is restricted, and e'R⁻¹e."""
        moments, (count, size) = self.moments(coefficients, min(order, 1)), coefficients.shape
        y, constants = (x[members] if len(x) > 1 else x for x in (self.y, self.constants))
        shape = count, self.block.rows
        x = self._x[: None if order == 2 or self.is_restricted else 0]
        columns = np.vstack(
            [filled(y - plain(moments.mean), shape)[None], np.tile(x, (1, count, 1))]
        )
        solved = self.solved(coefficients, moments, columns)
        products = solved.products(len(columns))
        logs = solved.factor.log_determinants.sum(1) + solved.log_determinants.sum(1)
        value = (
            filled(constants - plain(moments.log_sigma), shape).sum(1)
            - (products[:, 0, 0] + logs) / 2
        )
        information, own = products[:, 1:, 1:], slice(1, len(columns))
        if self.is_restricted:  # the columns, made orthonormal, count as further residuals
            curvatures, axes = np.linalg.eigh(np.nan_to_num(information))
            value += self.constant - np.log(curvatures).sum(1) / 2
            whiten = axes / np.sqrt(curvatures[:, None])
            solved.weights[..., own] = solved.weights[..., own] @ whiten[:, None]
            for values in (solved.left, solved.pulls):
                values[own] = (whiten.mT @ values[own].swapaxes(0, 1)).swapaxes(0, 1)
        elif len(x):
            left, pulls = (np.delete(values, own, 0) for values in (solved.left, solved.pulls))
            solved = solved._replace(
                left=left, pulls=pulls, weights=np.delete(solved.weights, own, -1)
            )
        gradient = (
            self._gradient(coefficients, moments, solved) if order else np.zeros((count, size))
        )
        squares = np.einsum("br,br->b", solved.left[0], solved.pulls[0])
        return Point(value, gradient, np.zeros((count, 0, 0))), information, squares

    def _gradient(self, coefficients: Array, moments: Moments, solved: Solved) -> Array:
        effects, sigma, (factor, left, pulls, weights, _) = self.effects, moments.sigma, solved
        on_loadings = -np.einsum("ekbr,kbr->ebr", self.slots.by_row(weights), pulls) / sigma
        on_columns = np.einsum("jkb,kbr->jbr", effects.root(coefficients), on_loadings)
        on_log_sigma, slopes = np.einsum("kbr,kbr->br", left, pulls) - 1, dict[int, Num]()
        for jet, outer in ((moments.mean, pulls[0] / sigma), (moments.log_sigma, on_log_sigma)):
            for at, inner in jet.first.items() if isinstance(jet, Jet) else ():
                slopes[at] = slopes.get(at, 0.0) + inner * outer
        for key, z, outer in zip(effects.keys, self.white, on_columns):  # a curve moves Z too
            for at in moments.mean.first:
                slopes[at] = slopes[at] + curvature(moments.mean, at, key) * z * outer
        size = coefficients.shape[1]
        gradient = summed(Jet(0.0, slopes, None), self.block.columns, sigma.shape, size, 1).gradient
        for at, (j, k) in enumerate(effects.entries, effects.first):
            gradient[:, at] = np.einsum("br,br->b", moments.columns[j], on_loadings[k])
        if size > effects.size:
            gradient[:, effects.size :] = factor.gradient(left, pulls)
        return gradient
