"""The exact likelihood of a normal linear model with random effects, full or restricted.

The restricted likelihood is the full one less half the log determinant of X'V⁻¹X, so that its
maximum in the fixed coefficients is their generalized least-squares estimate.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.design import Ones
from suite.families.links import IDENTITY
from suite.kinds.independent.block import Block, Columns, filled, summed
from suite.kinds.independent.parameters import BoundParameter, Parameters, written_out
from suite.kinds.mixed.compression import Equations, compressed, equations_of
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.gaussian import Gaussian, differenced, inner, set_rows, times, toward_zero
from suite.kinds.mixed.part import Part
from suite.numerics import TINY, Array, Jet, Num, Point
from suite.numerics.jet import plain
from suite.numerics.stable import HALF_LOG_2PI

_PROBES = 3


def why_not_linear(parameters: Parameters) -> str | None:
    """What keeps the model from being a normal linear one, if anything does."""
    model, family = parameters.model, parameters.family
    if not family.least_squares:
        return f"its family is {family.name}"
    if model.zero or model.is_censored or model.is_truncated or model.rounded:
        return "it is censored, truncated or rounded, or has extra zeros"
    mean, spread = parameters.of_family
    if mean.tree is not None or mean.link is not IDENTITY or not mean.predictors:
        return "its mean is not a linear predictor"
    if any(name != mean.name for name, _ in model.random_terms):
        return f"{spread.name} has random effects"
    if mean.name in written_out(parameters.first_component, spread.name).names():
        return f"{spread.name} depends on the mean"
    return None


def is_one_number(parameter: BoundParameter) -> bool:
    """Whether it is free, and the same in every row."""
    design = parameter.design
    is_plain = design is None or (design.is_constant and not design.formula.offsets)
    return bool(parameter.predictors) and is_plain


def add_spread(
    hessian: Array,
    coefficients: Array,
    gradient: Array,
    squares: Array,
    at: int,
    fixed: slice,
    effects: Effects,
) -> None:
    """Fill in the curvature of the one log sigma, which is `at`, with itself and the mean. Scaling
    sigma and L together only rescales V, so it follows from L's and the errors' `squares`."""
    own = slice(effects.first, effects.size)
    row = -np.einsum("bk,bkj->bj", coefficients[:, own], hessian[:, own, : effects.first])
    row[:, fixed] -= 2 * gradient[:, fixed]
    row[:, at] -= 2 * squares
    hessian[:, at, : effects.first] = hessian[:, : effects.first, at] = row


def restriction_constant(parameters: Parameters) -> float:
    """That of the restricted likelihood, which is the raw columns' and not the white ones'."""
    mean = parameters.of_family[0]
    width = mean.predictors[0].at.stop - mean.predictors[0].at.start
    if mean.design is None or not width:
        return width * HALF_LOG_2PI
    scales = np.abs(mean.design.to_coefficients).max(1)
    pivots = linalg.lu_factor(mean.design.to_coefficients / scales[:, None])[0].diagonal()
    return width * HALF_LOG_2PI + np.log(np.abs(pivots) * scales).sum()


def span_and_volume(block: Block) -> tuple[Array, float]:
    """See `Restriction`."""
    matrix = block.matrices[block.parameters.of_family[0].predictors[0].index][0]
    gram = matrix.cross(np.ones((1, block.rows)), matrix)[0]
    along = matrix.project(np.random.default_rng(0).standard_normal((_PROBES, block.rows)))
    squares = np.einsum("kj,jk->k", along, np.linalg.solve(gram, along.T))
    return squares, np.linalg.slogdet(gram)[1] / 2 - restriction_constant(block.parameters)


class _Solved(NamedTuple):
    """Columns, of which the first is the residual, with the effects fitted to each: the `modes`
    (effects, columns, B, cells), and what they leave of it, `left` (columns, B, rows)."""

    gaussian: Gaussian
    precisions: Array  # of the rows
    modes: Array
    left: Array

    @property
    def products(self) -> Array:
        """Between the columns, in the metric of V⁻¹: (B, columns, columns)."""
        of_rows = (self.left * self.precisions).swapaxes(0, 1) @ self.left.transpose(1, 2, 0)
        return of_rows + inner(self.modes * self.gaussian.cells.shares[:, None], self.modes)


class Linear:
    """On all the rows. `units` are those of the coefficients."""

    def __init__(self, part: Part, units: Array, is_restricted: bool) -> None:
        self.part, self.units, self.is_restricted = part, units, is_restricted
        self.effects, self.cells = part.effects, part.cells
        self.mean, self.spread = part.block.parameters.of_family
        self.fixed = self.mean.predictors[0].at
        self.others = np.delete(np.arange(len(units)), self.fixed)
        self.has_one_spread = is_one_number(self.spread)

    @cached_property
    def _rows(self) -> Equations:
        return equations_of(self.part)

    @cached_property
    def _fewest(self) -> Equations:
        return compressed(self._rows) if self.has_one_spread else self._rows

    @property
    def rows(self) -> int:
        """The number that an evaluation works on."""
        return self._fewest.x.shape[1]

    def by_unit(self, coefficients: Array) -> Array:
        """The full log-likelihood of each unit, at one point."""
        rows, cells = self._rows, self.cells
        log_sigma = self._log_sigma(coefficients, 0)
        gaussian, precisions, modes, left = self._solved(rows, coefficients, log_sigma, False)
        by_row = rows.constants - rows.counts * log_sigma - precisions * left[0] ** 2 / 2
        by_cell = rows.runs.sum(by_row) - (cells.shares * modes[:, 0] ** 2).sum(0) / 2
        return cells.in_units.sum(by_cell) - gaussian.precision.log_determinant / 2

    def evaluate(self, coefficients: Array, order: int, members: Array) -> Point:
        """The Hessian is exact among the mean's coefficients, and otherwise from differences."""
        point, solved, _ = self._first_order(coefficients, members, order)
        if order < 2:
            return point

        def nearby(points: Array, owners: Array) -> Array:
            return self._first_order(points, members[owners], 1)[0].gradient

        steps, first = solved.gaussian.steps(self.effects, self.units), self.effects.first
        moved = self.others[self.others >= first * self.has_one_spread]
        cost = solved.precisions.shape[1] * len(solved.left)
        hessian = self._among_fixed(solved)
        if len(moved):
            rows = differenced(nearby, coefficients, point.gradient, steps, moved, cost)
            set_rows(hessian, moved, rows)
        if self.has_one_spread:
            squares = (solved.precisions * solved.left[0] ** 2).sum(1)
            at, fixed = self.spread.predictors[0].at.start, self.fixed
            add_spread(hessian, coefficients, point.gradient, squares, at, fixed, self.effects)
        return point._replace(hessian=hessian)

    def rough(self, coefficients: Array, order: int) -> Point:
        """With the average information in place of the Hessian."""
        rows, members = self._fewest, np.zeros(len(coefficients), int)
        point, solved, log_sigma = self._first_order(coefficients, members, order)
        if order < 2:
            return point
        gaussian, precisions, modes, left = solved
        working = np.zeros((len(self.units), *precisions.shape))
        working[self.effects.first :] = rows.fitted(
            gaussian.working_effects(self.effects, modes[:, 0])
        )
        for at, slope in log_sigma.first.items() if isinstance(log_sigma, Jet) else ():
            matrix, places = self._spread_columns[at]
            working[places] += matrix.to_array().T[:, None] * (np.sqrt(2) * slope * left[0])
        hessian = self._among_fixed(solved) - toward_zero(
            self.effects, coefficients, point.gradient
        )
        information = _fitted(rows, gaussian, precisions, working[self.others]).products
        hessian[:, self.others[:, None], self.others] -= information
        return point._replace(hessian=hessian)

    def by_moments(self, start: Array) -> Array:
        """The start with its spreads from an analysis of variance, one effect after another from
        the outside in. It is near the maximum where groups are many and have several rows."""
        rows, cells, start = self._fewest, self.cells, start.copy()
        left, count = rows.y[0] - start[self.fixed] @ rows.x, rows.counts.sum()
        if not self.has_one_spread or count < 2 * cells.shares.sum():
            return start
        found = {}
        for effect, factor in reversed(list(enumerate(cells.factor_of_effects))):
            codes, effects = cells.groups[factor], np.zeros((self.effects.count, cells.count))
            weights = np.bincount(codes, rows.information[effect, effect, 0]) + TINY
            means = np.bincount(codes, rows.pulls(left)[effect]) / weights
            effects[effect] = means[codes]
            left = left - rows.fitted(effects)
            found[effect] = weights @ means**2, len(means), weights.sum(), left @ left
        variance = left @ left / (count - cells.shares.sum())
        if not variance > 0:
            return start
        start[self.spread.predictors[0].at] = np.log(variance) / 2
        for effect, (between, groups, weight, within) in found.items():
            noise = groups * within / (count - groups)
            start[self.effects.diagonal[effect]] = np.sqrt(max(between - noise, noise / 2) / weight)
        return start

    def fixed_information(self, coefficients: Array, members: Array) -> Array:
        """X'V⁻¹X at each point."""
        rows, log_sigma = self._fewest.of_members(members), self._log_sigma(coefficients, 0)
        return self._solved(rows, coefficients, log_sigma, True).products[:, 1:, 1:]

    def _among_fixed(self, solved: _Solved) -> Array:
        hessian = np.zeros((len(solved.precisions), len(self.units), len(self.units)))
        hessian[:, self.fixed, self.fixed] = -solved.products[:, 1:, 1:]
        return hessian

    def _first_order(
        self, coefficients: Array, members: Array, order: int
    ) -> tuple[Point, _Solved, Num]:
        """The value and the gradient. At order 2 the mean's columns are solved for too."""
        rows, (batch, size) = self._fewest.of_members(members), coefficients.shape
        log_sigma = self._log_sigma(coefficients, min(order, 1))
        with_columns = order == 2 or self.is_restricted
        solved = self._solved(rows, coefficients, plain(log_sigma), with_columns)
        (gaussian, precisions, modes, left), products = solved, solved.products
        value = rows.constants.sum(-1) - (rows.counts * plain(log_sigma)).sum(1)
        value = value - (products[:, 0, 0] + gaussian.precision.log_determinant.sum(1)) / 2
        modes, left = modes[:, :1], left[:1]
        if self.is_restricted:  # the columns, made orthonormal, count as further residuals
            curvatures, axes = np.linalg.eigh(np.nan_to_num(products[:, 1:, 1:]))
            value += self._restriction - np.log(curvatures).sum(1) / 2
            whiten = axes / np.sqrt(curvatures[:, None])
            modes = np.hstack([modes, np.einsum("bij,eibc->ejbc", whiten, solved.modes[:, 1:])])
            left = np.vstack([left, (whiten.mT @ solved.left[1:].swapaxes(0, 1)).swapaxes(0, 1)])
        gradient = np.zeros((batch, size))
        if order:
            mixed, covariance = gaussian.covariances()
            slopes = precisions * np.einsum("kbr,kbr->br", left, left) - rows.counts
            if self.has_one_spread:  # only the sum over the rows matters
                slopes[:, 0] += np.einsum("jkbc,jkbc->b", gaussian.information, covariance)
            else:
                slopes += precisions * np.einsum("er,ebr->br", rows.z, rows.fitted(covariance))
            if isinstance(log_sigma, Jet):
                terms = log_sigma.map(0.0, lambda slope: slope * slopes)
                gradient = summed(terms, self._spread_columns, slopes.shape, size, 1).gradient
            gradient[:, self.fixed] = (precisions * left[0]) @ rows.x.T
            pulls = rows.pulls(precisions * left)
            gradient[:, self.effects.first :] = gaussian.root_gradient(
                self.effects, pulls, modes, mixed
            )
        return Point(value, gradient, np.zeros((batch, 0, 0))), solved, log_sigma

    @cached_property
    def _restriction(self) -> float:
        return restriction_constant(self.part.block.parameters)

    def _log_sigma(self, coefficients: Array, order: int) -> Num:
        if self.has_one_spread:
            (own,) = self.spread.predictors
            return Jet.input(coefficients[:, own.at], own.index, order)
        block = self.part.block
        values = block.values(coefficients, order)
        log = values.of(block.parameters.first_component, self.spread.name).log
        return log + np.zeros((len(coefficients), 1))

    @cached_property
    def _spread_columns(self) -> list[Columns]:
        columns, ones = self.part.block.columns, Ones(self.rows)
        return [c._replace(matrix=ones) for c in columns] if self.has_one_spread else columns

    def _solved(
        self, rows: Equations, coefficients: Array, log_sigma: Array, with_columns: bool
    ) -> _Solved:
        residuals = rows.y - coefficients[:, self.fixed] @ rows.x
        precisions = filled(np.exp(-2 * log_sigma), residuals.shape)
        information = rows.information * precisions[:, :1] if self.has_one_spread else None
        if information is None:
            information = rows.pulls(rows.z[:, None] * precisions)
        gaussian = Gaussian.of(self.cells, self.effects.root(coefficients), information)
        columns = residuals[None]
        if with_columns:
            columns = np.vstack(
                [columns, np.broadcast_to(rows.x[:, None], (len(rows.x), *residuals.shape))]
            )
        return _fitted(rows, gaussian, precisions, columns)


def _fitted(rows: Equations, gaussian: Gaussian, precisions: Array, columns: Array) -> _Solved:
    """Squares of what is left are summed afresh: a difference of sums would lose its digits where
    groups differ far more than their rows do."""
    modes = gaussian.response(rows.pulls(columns * precisions))
    fitted = rows.fitted(times(gaussian.root, modes))
    return _Solved(gaussian, precisions, modes, columns - fitted)
