"""The multivariate normal with a structured covariance, fitted from sufficient statistics."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import linalg, special

from suite.data import Dataset
from suite.errors import InputError, listed
from suite.families.laws import Params
from suite.families.quantity import Quantity
from suite.likelihood.base import Estimand, Likelihood
from suite.likelihood.paths import Moments, Paths
from suite.likelihood.response import Outcome
from suite.likelihood.rows import Rows
from suite.likelihood.starts.structures import guess_entries
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.numerics.stable import HALF_LOG_2PI
from suite.numerics.surface import Point
from suite.numerics.threads import row_blocks, spread
from suite.spec.model import Model


class CovarianceLikelihood(Likelihood):
    """`to_coefficients` takes theta to the means, then the free entries of A and S."""

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        assert model.covariance is not None
        self.structure = structure = model.covariance
        self.paths = Paths(structure)
        self.width, self.size, self.free = self.paths.width, self.paths.size, self.paths.free
        self.estimands = [Estimand(f"mu[{name}]") for name in structure.observed]
        self.estimands += [Estimand(entry.name) for entry in self.free]
        self.moment_count = self.width * (self.width + 3) // 2  # means and distinct covariances
        self._check()
        self._basis = self._precondition()

    def _check(self) -> None:
        variances = np.diag(self.moments[0].covariance)
        for name, column in zip(self.structure.observed, self.outcome.values):
            if column.min() == column.max():
                raise InputError(f"the response {name!r} is constant. Remove it from response.")
        if self.size > self.moment_count:
            raise InputError(
                f"it is not identified: it has {self.size} parameters, but {self.width} variables have "
                f"only {self.moment_count} means and covariances. Fix or remove some."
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
        weights = np.atleast_2d(self.frequencies)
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
        jacobian = self._basis[self.paths.parameter_of]
        return jacobian @ theta, jacobian

    def implied(self, theta: Array) -> tuple[Array, Array]:
        """The means and covariance of the observed variables."""
        raw = self._basis @ theta
        return raw[: self.width], self.paths.matrices(raw[None])[1][0, : self.width, : self.width]

    def _evaluate(self, theta: Array, order: int, members: Array) -> Point:
        basis, known = self._basis, self.moments

        def work(chunk: slice) -> Point:
            moments = [known[member % len(known)] for member in members[chunk]]
            value, gradient, hessian = self.paths.loglik(theta[chunk] @ basis.T, moments, order)
            return Point(
                value, gradient @ basis, basis.T @ hessian @ basis if order == 2 else hessian
            )

        points = spread(work, row_blocks(len(theta), 1 + 60_000 // self.size**2))
        return Point(*map(np.concatenate, zip(*points)))

    @np.errstate(all="ignore")
    def information(self, theta: Array) -> Array:
        """The expected information of one row about theta."""
        return self._basis.T @ self.paths.information(self._basis @ theta) @ self._basis

    def _guess(self, rng: np.random.Generator | None = None) -> Array:
        _, mean, sample = self.moments[0]
        values = np.zeros(self.size - self.width)
        values[self.paths.owner] = guess_entries(
            self.structure, self.free, sample, self.is_unrestricted
        )
        return np.r_[
            mean, values * (1.2 if rng is None else np.exp(rng.normal(0, 0.4, len(values))))
        ]

    @np.errstate(all="ignore")
    def _precondition(self) -> Array:
        information = self.paths.information(self._guess())
        if not np.isfinite(information).all():
            raise InputError("its fixed values imply a singular covariance. Free a variance.")
        scale = np.abs(np.diag(information)).clip(1e-300) ** -0.5
        root, failed = linalg.lapack.dpotrf(
            information * np.outer(scale, scale) + 1e-14 * np.eye(self.size)
        )
        if failed or self.structure.has_paths:
            return np.diag(scale)
        return scale[:, None] * linalg.lapack.dtrtri(root)[0]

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
        return self.size == self.moment_count and not self.structure.has_paths

    @property
    def unrestricted_loglik(self) -> float:
        n, _, sample = self.moments[0]
        return -n * (self.width * (HALF_LOG_2PI + 0.5) + np.linalg.slogdet(sample)[1] / 2)

    def degenerate(self, theta: Array) -> str | None:
        if not self.structure.has_paths or not np.isfinite(self.value(theta)):
            return None
        information = self.information(theta)
        scale = np.diag(information).clip(1e-300) ** -0.5
        curvatures, axes = np.linalg.eigh(information * np.outer(scale, scale))
        flat = (
            np.abs(axes[:, curvatures < 1e-11]).max(1, initial=0.0)[self.width :][self.paths.owner]
            > 1e-3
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
        if np.linalg.eigvalsh(self.paths.matrices((self._basis @ theta)[None])[1][0])[0] < -1e-9:
            return ["The factors' covariance is not positive definite: an improper solution."]
        return []

    def fit_indices(self, loglik: float) -> dict[str, float]:
        """The test against the unrestricted model, with RMSEA and CFI as lavaan defines them."""
        n, _, sample = self.moments[0]
        logdet = np.linalg.slogdet(sample)[1]
        statistic = max(2 * (self.unrestricted_loglik - loglik), 0.0)
        df = self.moment_count - self.size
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
