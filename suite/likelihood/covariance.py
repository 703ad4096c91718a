"""The multivariate normal with a structured covariance, fitted from sufficient statistics.

In the notation of McArdle and McDonald (1984), all variables have paths A and residual
covariances S, and the observed ones have covariance Σ = E S E', where E is their rows of
(I - A)^-1. Means are free.
"""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.data import Dataset
from suite.errors import InputError, listed
from suite.families.laws import Params
from suite.families.quantity import Quantity
from suite.likelihood.base import Estimand, Likelihood
from suite.likelihood.response import Outcome
from suite.likelihood.rows import Rows
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.numerics.stable import HALF_LOG_2PI
from suite.numerics.surface import Point
from suite.spec.model import Model


class Moments(NamedTuple):
    n: float
    mean: Array
    covariance: Array  # with divisor n


class CovarianceLikelihood(Likelihood):
    """`to_coefficients` takes theta to the means, then the free entries of A and S."""

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        assert model.covariance is not None
        self.structure = structure = model.covariance
        self.variables = [*structure.observed, *structure.latent]
        self.width = len(structure.observed)
        self.free = [entry for entry in structure.entries if not isinstance(entry.setting, float)]
        keys = [entry.setting or entry.cell for entry in self.free]
        position = {key: j for j, key in enumerate(dict.fromkeys(keys))}
        self.owner = np.array([position[key] for key in keys], dtype=int)  # equal entries share one
        self.size = self.width + len(position)
        self.fixed = np.zeros((2, len(self.variables), len(self.variables)))  # S, then A
        for entry in structure.entries:
            if isinstance(entry.setting, float):
                self._put(self.fixed, *self._cells([entry]), entry.setting)
        self.is_path, self.row, self.column = self._cells(self.free)
        self.estimands = [Estimand(f"mu[{name}]") for name in structure.observed]
        self.estimands += [Estimand(entry.name) for entry in self.free]
        self._check()
        self._basis = self._precondition()

    def _cells(self, entries: list) -> tuple[Array, Array, Array]:
        index = {name: j for j, name in enumerate(self.variables)}
        cells = [(path, index[a], index[b]) for path, a, b in (entry.cell for entry in entries)]
        kind, row, column = np.array(cells, dtype=int).reshape(-1, 3).T
        return kind, row, column

    @staticmethod
    def _put(
        matrices: Array, kind: Array, row: Array, column: Array, values: Array | float
    ) -> None:
        matrices[kind, row, column] = values
        matrices[kind, np.where(kind, row, column), np.where(kind, column, row)] = values

    def cells_of_free(self) -> tuple[Array, Array]:
        """The flat positions in (S, A) that are free, and the parameter that each one holds."""
        owners = np.full(self.fixed.shape, -1)
        self._put(owners, self.is_path, self.row, self.column, self.owner)
        return np.flatnonzero(owners >= 0), owners[owners >= 0]

    def _check(self) -> None:
        variances = np.diag(self.moments[0].covariance)
        for name, column in zip(self.structure.observed, self.outcome.values):
            if column.min() == column.max():
                raise InputError(f"the response {name!r} is constant. Remove it from response.")
        if self.size > self.width * (self.width + 3) // 2:
            raise InputError(
                f"it is not identified: it has {self.size} parameters, but {self.width} variables have "
                f"only {self.width * (self.width + 3) // 2} means and covariances. Fix or remove some."
            )
        correlation = self.moments[0].covariance / np.sqrt(np.outer(variances, variances))
        spreads, axes = np.linalg.eigh(correlation)
        if spreads[0] < 1e-13 and len(self.free) > self.width:
            involved = np.array(self.structure.observed)[np.abs(axes[:, 0]) > 1e-6]
            raise InputError(
                f"the columns {listed(involved)} are collinear on these {self.rows.n:,} rows, so the "
                "likelihood has no maximum. Remove one, or use more rows than columns."
            )

    @lazy
    def moments(self) -> list[Moments]:
        """For each member of a batch, or the one data set."""
        values = np.stack(self.outcome.values, axis=-2).reshape(-1, self.width, len(self.data))
        weights = np.atleast_2d(np.ones(len(self.data)) if self.weights is None else self.weights)
        found = []
        for member in range(max(len(values), len(weights))):
            y, w = values[member % len(values)], weights[member % len(weights)]
            centred = y - (mean := y @ w / w.sum())[:, None]
            weighted = centred if self.weights is None else centred * w
            found.append(Moments(w.sum(), mean, weighted @ centred.T / w.sum()))
        return found

    @property
    def to_coefficients(self) -> Array:
        return self._basis

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        jacobian = self._basis[np.r_[np.arange(self.width), self.width + self.owner]]
        return jacobian @ theta, jacobian

    def _matrices(self, raw: Array) -> tuple[Array, Array]:
        """(I - A)^-1, and the covariance of all variables."""
        matrices = self.fixed.copy()
        self._put(matrices, self.is_path, self.row, self.column, raw[self.width :][self.owner])
        effects = np.linalg.inv(np.eye(len(self.variables)) - matrices[1])
        return effects, effects @ matrices[0] @ effects.T

    def implied(self, theta: Array) -> tuple[Array, Array]:
        """The means and covariance of the observed variables."""
        raw = self._basis @ theta
        return raw[: self.width], self._matrices(raw)[1][: self.width, : self.width]

    def _slopes(self, effects: Array, full: Array) -> tuple[Array, Array]:
        """Each entry moves Σ by u v' + v u'; these are the u and the v, as columns."""
        reach = effects[: self.width]
        halved = np.where(self.row == self.column, 0.5, 1.0)
        other = np.where(
            self.is_path, full[: self.width, self.column], reach[:, self.column] * halved
        )
        return reach[:, self.row], other

    def _derivatives(self, raw: Array, moments: Moments, order: int) -> Point:
        n, d = moments.n, self.width
        effects, full = self._matrices(raw)
        root = np.linalg.cholesky(full[:d, :d])
        precision = linalg.cho_solve((root, True), np.eye(d), check_finite=False)
        gap = moments.mean - raw[:d]
        scatter = moments.covariance + np.outer(gap, gap)
        value = -n * (
            d * HALF_LOG_2PI + np.log(np.diag(root)).sum() + (precision * scatter).sum() / 2
        )
        u, v = self._slopes(effects, full)
        sandwich = precision @ scatter @ precision
        misfit, pull = sandwich - precision, precision @ gap
        gradient = n * np.r_[pull, (u * (misfit @ v)).sum(0)]
        hessian = np.zeros((0, 0))
        if order == 2:
            entries = _trace(precision, precision / 2 - sandwich, u, v) + self._bending(
                effects, full, misfit, u, v
            )
            mixed = -precision @ (u * (pull @ v) + v * (pull @ u))
            hessian = self._pooled(
                self._pooled(n * np.block([[-precision, mixed], [mixed.T, entries]])).T
            )
        return Point(value, self._pooled(gradient), hessian)

    def _bending(self, effects: Array, full: Array, misfit: Array, u: Array, v: Array) -> Array:
        """tr(misfit d²Σ) / 2, which is zero unless one of the two entries is a path."""
        path, i, j = self.is_path.astype(bool), self.row, self.column
        uu, uv = u.T @ misfit @ u, u.T @ misfit @ v
        through = effects[np.ix_(j, i)]  # [a, b] is the effect on a's source of b's target
        both = through.T * uv.T + through * uv + full[np.ix_(j, j)] * uu
        halved = np.where(i == j, 0.5, 1.0)[:, None]
        one = np.outer(~path, path) * (through.T * uv.T + halved * effects[np.ix_(j, j)].T * uu)
        return np.outer(path, path) * both + one + one.T

    def _pooled(self, by_entry: Array) -> Array:
        """Sums the leading axis over the entries that share a parameter."""
        if len(by_entry) == self.size:
            return by_entry
        pooled = np.zeros((self.size, *by_entry.shape[1:]))
        np.add.at(pooled, np.r_[np.arange(self.width), self.width + self.owner], by_entry)
        return pooled

    @np.errstate(all="ignore")
    def _evaluate(self, theta: Array, order: int, members: Array) -> Point:
        side = self.size * (order == 2)
        point = Point(
            np.full(len(theta), -np.inf), np.zeros(theta.shape), np.zeros((len(theta), side, side))
        )
        for at, (raw, member) in enumerate(zip(theta @ self._basis.T, members)):
            try:
                value, gradient, hessian = self._derivatives(
                    raw, self.moments[member % len(self.moments)], order
                )
            except np.linalg.LinAlgError:
                continue  # not a covariance matrix
            point.value[at], point.gradient[at] = value, gradient @ self._basis
            if order == 2:
                point.hessian[at] = self._basis.T @ hessian @ self._basis
        return point

    def information(self, raw: Array) -> Array:
        """The expected information of one row about the raw parameters."""
        effects, full = self._matrices(raw)
        precision = np.linalg.inv(full[: self.width, : self.width])
        entries = _trace(precision, precision, *self._slopes(effects, full)) / 2
        return self._pooled(self._pooled(linalg.block_diag(precision, entries)).T)

    def _guess(self, rng: np.random.Generator | None = None) -> Array:
        """Factors at half the variance of their markers, and all else near independence."""
        sample, index = (
            self.moments[0].covariance,
            {name: j for j, name in enumerate(self.variables)},
        )
        marker = dict(zip(self.structure.observed, range(self.width)))
        loadings = [entry for entry in self.structure.entries if entry.operator == "=~"]
        for _ in self.structure.latent:
            for entry in sorted(loadings, key=lambda e: not isinstance(e.setting, float)):
                if entry.right in marker:
                    marker.setdefault(entry.left, marker[entry.right])
        measured = {entry.right for entry in loadings}
        values = np.zeros(self.size - self.width)
        for entry, owner in zip(self.free, self.owner):
            a, b = marker.get(entry.left, 0), marker.get(entry.right, 0)
            if entry.operator == "=~":
                scale = self.fixed[0, index[entry.left], index[entry.left]] or sample[a, a] / 2
                value = np.copysign(np.sqrt(sample[b, b] / 2 / abs(scale)), sample[a, b])
            elif entry.left == entry.right:
                value = sample[a, a] * (
                    0.5 if entry.left in measured or index[entry.left] >= self.width else 1.0
                )
            elif self.is_unrestricted:
                value = sample[a, b]
            else:  # not zero, at which a factor with two indicators is unidentified
                value = (
                    0.1 * sample[a, b] / (sample[b, b] if entry.operator == "~" else self.width / 2)
                )
            values[owner] = value * (1.2 if rng is None else np.exp(rng.normal(0, 0.5)))
        return np.r_[self.moments[0].mean, values]

    def _precondition(self) -> Array:
        try:
            information = self.information(self._guess())
            scale = np.abs(np.diag(information)).clip(1e-300) ** -0.5
            if self.structure.has_paths:
                return np.diag(scale)
            root = np.linalg.cholesky(
                information * np.outer(scale, scale) + 1e-14 * np.eye(self.size)
            )
        except np.linalg.LinAlgError:
            raise InputError(
                "its fixed values imply a singular covariance. Free a variance."
            ) from None
        return scale[:, None] * linalg.solve_triangular(root, np.eye(self.size), lower=True).T

    def _starts(self) -> Array:
        rng = np.random.default_rng(self.seed)
        guesses = [self._guess()] + [
            self._guess(rng) for _ in range(3 * bool(self.structure.latent))
        ]
        return linalg.solve_triangular(self._basis, np.transpose(guesses)).T

    def pointwise(self, theta: Array) -> Array:
        mean, covariance = self.implied(theta)
        root = np.linalg.cholesky(covariance)
        white = linalg.solve_triangular(
            root, np.array(self.outcome.values) - mean[:, None], lower=True
        )
        return -(white**2).sum(0) / 2 - np.log(np.diag(root)).sum() - self.width * HALF_LOG_2PI

    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        mean, covariance = self.implied(theta)
        sd = np.sqrt(np.diag(covariance))
        pairs = itertools.combinations(range(self.width), 2)
        rho = [covariance[i, j] / sd[i] / sd[j] for i, j in pairs]
        return {
            name: list(map(Quantity, values))
            for name, values in (("mu", mean), ("sigma", sd), ("rho", rho))
        }

    def with_moments(self, moments: Moments) -> CovarianceLikelihood:
        return self._varied(moments=[moments])

    @property
    def is_unrestricted(self) -> bool:
        return self.size == self.width * (self.width + 3) // 2 and not self.structure.has_paths

    @property
    def unrestricted_loglik(self) -> float:
        n, _, sample = self.moments[0]
        return -n * (self.width * (HALF_LOG_2PI + 0.5) + np.linalg.slogdet(sample)[1] / 2)

    def degenerate(self, theta: Array) -> str | None:
        if not self.structure.has_paths or not np.isfinite(self.value(theta)):
            return None
        information = self.information(self._basis @ theta)
        scale = np.diag(information).clip(1e-300) ** -0.5
        curvatures, axes = np.linalg.eigh(information * np.outer(scale, scale))
        flat = (
            np.abs(axes[:, curvatures < 1e-11]).max(1, initial=0.0)[self.width :][self.owner] > 1e-3
        )
        if not flat.any():
            return None
        names = listed(entry.name for entry, involved in zip(self.free, flat) if involved)
        return f"it is not identified: the data cannot separate {names}; fix one, or add indicators"

    def remarks(self, theta: Array) -> list[str]:
        values = self.estimate(theta)[0][self.width :]
        negative = [
            e.left for e, value in zip(self.free, values) if e.left == e.right and value < 0
        ]
        if negative:
            return [
                f"Negative variance for {listed(negative)}: an improper solution (a Heywood case)."
            ]
        if np.linalg.eigvalsh(self._matrices(self._basis @ theta)[1])[0] < -1e-9:
            return ["The factors' covariance is not positive definite: an improper solution."]
        return []

    def fit_indices(self, loglik: float) -> dict[str, float]:
        """The test against the unrestricted model, with RMSEA and CFI as lavaan defines them."""
        from scipy import special

        n, _, sample = self.moments[0]
        logdet = np.linalg.slogdet(sample)[1]
        statistic = max(2 * (self.unrestricted_loglik - loglik), 0.0)
        df = self.width * (self.width + 3) // 2 - self.size
        if not df or not np.isfinite(statistic):
            return {}
        baseline = n * (np.log(np.diag(sample)).sum() - logdet) - self.width * (self.width - 1) / 2
        excess = max(statistic - df, 0.0)
        return {
            "statistic": statistic,
            "df": df,
            "p": float(special.chdtrc(df, statistic)),
            "rmsea": float(np.sqrt(excess / (df * n))),
            "cfi": float(1 - excess / max(baseline, excess, 1e-300)),
        }


def _trace(left: Array, right: Array, u: Array, v: Array) -> Array:
    """tr(left Σ_a right Σ_b) for every pair of entries, where Σ_a = u_a v_a' + v_a u_a'."""
    luv, ruv = u.T @ left @ v, u.T @ right @ v
    same = (u.T @ left @ u) * (v.T @ right @ v) + (v.T @ left @ v) * (u.T @ right @ u)
    return same + luv * ruv.T + luv.T * ruv
