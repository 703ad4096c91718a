"""The algebra of a covariance structure, for a batch of parameter vectors.

In the notation of McArdle and McDonald (1984), all variables have paths A and residual
covariances S, and the observed ones have covariance Σ = E S E', where E is their rows of
(I - A)^-1. A parameter vector holds the means, which are free, then the free entries of S and A.
"""

from typing import NamedTuple

import numpy as np

from suite.kinds.sem.structure import Entry, Structure
from suite.numerics import Array, Point
from suite.numerics.stable import HALF_LOG_2PI

_POSITIVE = 1e-15  # a correlation matrix's eigenvalue that is more than rounding error


class Moments(NamedTuple):
    n: float
    mean: Array
    covariance: Array  # with divisor n


class Paths:
    def __init__(self, structure: Structure) -> None:
        self.variables = [*structure.observed, *structure.latent]
        self.width = len(structure.observed)
        self.free = [entry for entry in structure.entries if not isinstance(entry.setting, float)]
        keys = [entry.setting or entry.cell for entry in self.free]
        position = {key: j for j, key in enumerate(dict.fromkeys(keys))}
        self.owner = np.array([position[key] for key in keys], dtype=int)  # equal entries share one
        self.size = self.width + len(position)
        self.parameter_of = np.r_[np.arange(self.width), self.width + self.owner]
        self.is_path, self.row, self.column = self._cells(self.free)
        held = [entry for entry in structure.entries if isinstance(entry.setting, float)]
        self.fixed = self._placed(held, np.array([entry.setting for entry in held]), 0.0)  # S, A
        owners = self._placed(self.free, self.owner, -1)
        # The flat positions in (S, A) that are free, and the parameter that each one holds.
        self.cells_of_free = np.flatnonzero(owners >= 0), owners[owners >= 0]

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

    def matrices(self, raw: Array) -> tuple[Array, Array]:
        """(I - A)^-1 and the covariance of all variables; NaN where either is undefined."""
        cells, owners = self.cells_of_free
        flat = np.tile(self.fixed.ravel(), (len(raw), 1))
        flat[:, cells] = raw[:, self.width + owners]
        residual, paths = np.moveaxis(flat.reshape(len(raw), *self.fixed.shape), 1, 0)
        system = np.eye(len(self.variables)) - paths
        effects = _inverse(system, np.abs(np.linalg.det(system)) > 0)
        return effects, effects @ residual @ effects.mT

    def _slopes(self, effects: Array, full: Array) -> tuple[Array, Array]:
        """Each entry moves Σ by u v' + v u'; these are the u and the v, as columns."""
        reach, halved = effects[:, : self.width], np.where(self.row == self.column, 0.5, 1.0)
        along = full[:, : self.width, self.column]
        return reach[..., self.row], np.where(self.is_path, along, reach[..., self.column] * halved)

    def loglik(self, raw: Array, moments: list[Moments], order: int) -> Point:
        n, mean, sample = map(np.array, zip(*moments))
        d, (effects, full) = self.width, self.matrices(raw)
        precision, logdet = _precision(full[:, :d, :d])
        gap = (mean - raw[:, :d])[..., None]
        scatter = sample + gap * gap.mT
        value = -n * (d * HALF_LOG_2PI + (logdet + (precision * scatter).sum((1, 2))) / 2)
        u, v = self._slopes(effects, full)
        sandwich = precision @ scatter @ precision
        misfit, pull = sandwich - precision, precision @ gap
        gradient = self._pooled(np.hstack([pull[..., 0], (u * (misfit @ v)).sum(1)]))
        hessian = np.zeros((len(raw), 0, 0))
        if order == 2:
            entries = _trace(precision, precision / 2 - sandwich, u, v)
            entries += self._path_term(effects, full, misfit, u, v) if self.is_path.any() else 0.0
            mixed = -precision @ (u * (pull.mT @ v) + v * (pull.mT @ u))
            by_entry = np.block([[-precision, mixed], [mixed.mT, entries]])
            hessian = self._pooled(self._pooled(by_entry).mT)
        return Point(value, n[:, None] * gradient, n[:, None, None] * hessian)

    def information(self, raw: Array) -> Array:
        """The expected information of one row at one parameter vector."""
        implied = self.matrices(raw[None])[1][0, : self.width, : self.width]
        return -self.loglik(raw[None], [Moments(1.0, raw[: self.width], implied)], 2).hessian[0]

    def _path_term(self, effects: Array, full: Array, misfit: Array, u: Array, v: Array) -> Array:
        """tr(misfit d²Σ) / 2, which is zero unless one of the two entries is a path."""
        path, i, j = self.is_path.astype(bool), self.row, self.column
        uu, uv = u.mT @ misfit @ u, u.mT @ misfit @ v
        relayed = effects[:, j][..., i] * uv  # by the effect of b's outcome on a's cause
        both = relayed + relayed.mT + full[:, j][..., j] * uu
        halved = np.where(i == j, 0.5, 1.0)[:, None]
        one = np.outer(~path, path) * (relayed.mT + halved * effects[:, j][..., j].mT * uu)
        return np.outer(path, path) * both + one + one.mT

    def _pooled(self, by_entry: Array) -> Array:
        """Sums the last axis over the entries that share a parameter."""
        shared = by_entry.shape[-1] > self.size
        return by_entry @ np.eye(self.size)[self.parameter_of] if shared else by_entry


def _inverse(matrices: Array, usable: Array) -> Array:
    usable, identity = usable[:, None, None], np.eye(matrices.shape[1])
    return np.where(usable, np.linalg.inv(np.where(usable, matrices, identity)), np.nan)


def _precision(covariances: Array) -> tuple[Array, Array]:
    """The inverse and the log determinant; NaN for what is not a covariance matrix."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    scale = np.sqrt(variances[:, None] * variances[..., None])
    correlations = np.nan_to_num(covariances / scale, posinf=0.0, neginf=0.0)
    spreads = np.linalg.eigvalsh(correlations)
    usable = (spreads[:, 0] > _POSITIVE) & np.isfinite(scale).all((1, 2))
    return _inverse(correlations, usable) / scale, np.log(spreads * variances).sum(1)


def _trace(left: Array, right: Array, u: Array, v: Array) -> Array:
    """tr(left Σ_a right Σ_b) for every pair of entries, where Σ_a = u_a v_a' + v_a u_a'."""
    crossed = (u.mT @ left @ v) * (v.mT @ right @ u)
    same = (u.mT @ left @ u) * (v.mT @ right @ v) + (v.mT @ left @ v) * (u.mT @ right @ u)
    return same + crossed + crossed.mT
