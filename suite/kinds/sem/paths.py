"""The algebra of one group's covariance structure, for a batch of values of its free entries.

In the notation of McArdle and McDonald (1984), all variables have paths A and residual
covariances S, and the observed ones have covariance Σ = E S E', where E is their rows of
(I - A)^-1. Their means are free, or are E ν if the structure has intercepts ν. A vector of values
holds those means or intercepts, then the free entries of S and A.
"""

import functools

import numpy as np

from suite.kinds.sem.density import Density, in_blocks
from suite.kinds.sem.moments import Moments
from suite.kinds.sem.structure import MEAN, Entry, Structure
from suite.numerics import Array, Point


class Paths:
    def __init__(self, structure: Structure) -> None:
        self.structure, self.variables = structure, [*structure.observed, *structure.latent]
        self.width, self.has_intercepts = len(structure.observed), bool(structure.intercepts)
        self.means = structure.intercepts or [Entry(x, MEAN, x) for x in structure.observed]
        self.located = np.array([self.variables.index(entry.left) for entry in self.means])
        self.free = [entry for entry in structure.entries if not isinstance(entry.setting, float)]
        self.entries = [*self.means, *self.free]
        self.is_path, self.row, self.column = self._cells(self.free)
        held = [entry for entry in structure.entries if isinstance(entry.setting, float)]
        self.fixed = self._placed(held, np.array([entry.setting for entry in held]), 0.0)  # S, A
        places = self._placed(self.free, np.arange(len(self.means), len(self.entries)), -1)
        # The flat positions in (S, A) that are free, and the place of each among the values.
        self.cells_of_free = np.flatnonzero(places >= 0), places[places >= 0]

    def _cells(self, entries: list[Entry]) -> Array:
        index = {name: j for j, name in enumerate(self.variables)}
        cells = [(path, index[a], index[b]) for path, a, b in (entry.cell for entry in entries)]
        return np.array(cells, dtype=int).reshape(-1, 3).T

    def _placed(self, entries: list[Entry], values: Array, elsewhere: float) -> Array:
        kind, row, column = self._cells(entries)
        matrices = np.full((2, len(self.variables), len(self.variables)), elsewhere)
        matrices[kind, row, column] = values
        matrices[kind, np.where(kind, row, column), np.where(kind, column, row)] = values
        return matrices

    def _filled(self, values: Array) -> Array:
        """S and A, each for every row of values."""
        cells, places = self.cells_of_free
        flat = np.tile(self.fixed.ravel(), (len(values), 1))
        flat[:, cells] = values[:, places]
        return np.moveaxis(flat.reshape(len(values), *self.fixed.shape), 1, 0)

    @property
    def pattern(self) -> Array:
        """Masks of the cells of S and A that are not fixed at zero."""
        return self._filled(np.ones((1, len(self.entries))))[:, 0] != 0

    def matrices(self, values: Array) -> tuple[Array, Array]:
        """(I - A)^-1 and the covariance of all variables; NaN where either is undefined."""
        residual, paths = self._filled(values)
        system = (identity := np.eye(len(self.variables))) - paths
        usable = (np.abs(np.linalg.det(system)) > 0)[:, None, None]
        effects = np.where(usable, np.linalg.inv(np.where(usable, system, identity)), np.nan)
        return effects, effects @ residual @ effects.mT

    def _centres(self, values: Array, effects: Array) -> Array:
        """The means of the columns, and under intercepts those of the factors too."""
        own = values[:, : len(self.means)]
        return np.matvec(effects[..., self.located], own) if self.has_intercepts else own

    def implied(self, values: Array) -> tuple[Array, Array]:
        """The columns' mean and covariance at one vector of values."""
        d, (effects, full) = self.width, self.matrices(values[None])
        return self._centres(values[None], effects)[0, :d], full[0, :d, :d]

    def variances(self, values: Array) -> tuple[Array, Array]:
        """Those of all variables and then of their residuals, and their Jacobian in the values."""
        effects, full = self.matrices(values[None])
        u, v = self._slopes(effects, full, len(self.variables))
        is_own = (np.arange(len(self.variables))[:, None] == self.row) & (self.row == self.column)
        slopes = np.pad(np.vstack([2 * u[0] * v[0], is_own]), ((0, 0), (len(self.means), 0)))
        return np.r_[np.diag(full[0]), np.diag(self._filled(values[None])[0, 0])], slopes

    def _slopes(self, effects: Array, full: Array, count: int) -> tuple[Array, Array]:
        """Each entry moves the covariance of the first `count` variables by u v' + v u'; these are
        the u and the v, as columns."""
        reach, halved = effects[:, :count], np.where(self.row == self.column, 0.5, 1.0)
        along = full[:, :count, self.column]
        return reach[..., self.row], np.where(self.is_path, along, reach[..., self.column] * halved)

    def loglik(self, values: Array, moments: Moments, order: int) -> Point:
        d, (effects, full) = self.width, self.matrices(values)
        centres, (u, v) = self._centres(values, effects), self._slopes(effects, full, d)

        def of_block(block: Moments) -> Point:
            density = Density(centres[:, :d], full[:, :d, :d], block)
            gradient = np.hstack([density.pull, (u * (density.misfit @ v)).sum(1)])
            hessian = density.hessian(u, v) if order == 2 else np.zeros((len(values), 0, 0))
            if order == 2 and self.is_path.any():
                hessian[:, d:, d:] += self._path_term(effects, full, density.misfit, u, v)
            return Point(density.value, gradient, hessian)

        blocks = map(of_block, in_blocks(moments))
        point = functools.reduce(lambda a, b: Point(*map(np.add, a, b)), blocks)
        return self._through_intercepts(point, effects, centres) if self.has_intercepts else point

    def _path_term(self, effects: Array, full: Array, misfit: Array, u: Array, v: Array) -> Array:
        """tr(misfit d²Σ) / 2, which is zero unless one of the two entries is a path."""
        path, i, j = self.is_path.astype(bool), self.row, self.column
        uu, uv = u.mT @ misfit @ u, u.mT @ misfit @ v
        relayed = effects[:, j][..., i] * uv  # by the effect of b's outcome on a's cause
        both = relayed + relayed.mT + full[:, j][..., j] * uu
        halved = np.where(i == j, 0.5, 1.0)[:, None]
        one = np.outer(~path, path) * (relayed.mT + halved * effects[:, j][..., j].mT * uu)
        return np.outer(path, path) * both + one + one.mT

    def _through_intercepts(self, point: Point, effects: Array, centres: Array) -> Point:
        """The chain rule, from derivatives in the columns' means and the entries of S and A."""
        d, own, (value, gradient, hessian) = self.width, len(self.means), point
        # An intercept moves the means by its effects, and a path by those times its cause's mean.
        by_path = effects[..., self.row] * (self.is_path * centres[:, self.column])[:, None]
        moves = np.concatenate([effects[..., self.located], by_path], axis=2)
        jacobian = np.tile(
            np.eye(d + len(self.free), len(self.entries), own - d), (len(value), 1, 1)
        )
        jacobian[:, :d] = moves[:, :d]
        if hessian.size:
            pulled = self.is_path * np.vecmat(gradient[:, :d], effects[:, :d, self.row])
            bend = pulled[..., None] * moves[:, self.column]
            hessian = jacobian.mT @ hessian @ jacobian
            hessian[:, own:] += bend
            hessian[..., own:] += bend.mT
        return Point(value, np.vecmat(gradient, jacobian), hessian)
