"""The multivariate normal with a structured covariance, fitted from sufficient statistics."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from pydantic import Field
from scipy import linalg, special

from suite.data import Dataset
from suite.design import Rows
from suite.errors import InputError, blame, listed
from suite.families.laws import Params
from suite.families.quantity import Quantity
from suite.kinds.rowwise import FamilyRows
from suite.kinds.sem.nesting import StructureCandidate
from suite.kinds.sem.notation import structure_lines
from suite.kinds.sem.paths import Moments, Paths
from suite.kinds.sem.starts import guess_entries
from suite.kinds.sem.structure import read_structure
from suite.likelihood import (
    Candidate,
    Coefficient,
    ErrorScale,
    Estimand,
    ExactFit,
    HasCovariance,
    HasEquations,
    Nests,
    NormalErrors,
    PyMCModel,
)
from suite.notation import Line
from suite.numerics import TIE, TINY, Array, Num, Point, Tensor, batches
from suite.numerics.stable import HALF_LOG_2PI
from suite.numerics.threads import spread
from suite.response import Outcome
from suite.spec.keys import Keys
from suite.spec.model import Model

_SINGULAR = 1e-13  # the least eigenvalue of a correlation matrix that is more than rounding
_UNIDENTIFIED = 1e-11  # likewise of the scaled information, which has more rounding in it
_INVOLVED = 1e-3  # a loading on a null vector that is worth naming
_RIDGE = 1e-14  # lets the information of an identified model be factorized despite rounding
_CHUNK = 60_000  # Hessian entries that stay in cache


class StructureKeys(Keys):
    structure: str | None = Field(None, description="Text in lavaan's syntax, or 'diagonal'")


class CovarianceLikelihood(
    FamilyRows, HasCovariance, Nests, ExactFit, PyMCModel, NormalErrors, HasEquations
):
    """`to_coefficients` takes theta to the means, then the free entries of A and S."""

    title = "a covariance structure"
    shared_keys = ("weights", "start", "link")
    own_keys = StructureKeys

    @classmethod
    def claims(cls, model: Model) -> bool:
        plain = model.resolved_family.covariance_structure and not model.rules
        return "structure" in model.own_keys or (plain and model.components == 1)

    @classmethod
    def check(cls, model: Model) -> None:
        if not model.resolved_family.covariance_structure:
            raise InputError("structure is for the family mvnormal. Remove it, or set that family.")
        if model.rules or model.components > 1:
            raise InputError(
                "structure cannot be combined with params or components. For a regression, list the "
                "predictor in response and write 'y ~ x' in the structure; for independence, params.rho = 0."
            )
        with blame("structure"):
            read_structure(model.own_keys.get("structure"), model.responses)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.structure = read_structure(model.own_keys.get("structure"), model.responses)
        self.paths, self.covariates = Paths(self.structure), []
        self.width, self.size, self.free = self.paths.width, self.paths.size, self.paths.free
        self.estimands = [Estimand(f"mu[{name}]") for name in model.responses]
        self.estimands += [Estimand(e.name, is_variance=e.left == e.right) for e in self.free]
        self.moment_count = self.width * (self.width + 3) // 2  # means and distinct covariances
        self._check_data()
        self._basis = self._precondition()

    def _check_data(self) -> None:
        variances = np.diag(self.sample_covariance)
        for name, column in zip(self.structure.observed, self.outcome.values):
            if column.min() == column.max():
                raise InputError(f"the response {name!r} is constant. Remove it from response.")
        if self.size > self.moment_count:
            raise InputError(
                f"it is not identified: it has {self.size} parameters, but {self.width} variables have "
                f"only {self.moment_count} means and covariances. Fix or remove some."
            )
        correlation = self.sample_covariance / np.sqrt(np.outer(variances, variances))
        spreads, axes = np.linalg.eigh(correlation)
        if spreads[0] < _SINGULAR and len(self.free) > self.width:
            involved = np.array(self.structure.observed)[np.abs(axes[:, 0]) > _INVOLVED**2]
            raise InputError(
                f"the columns {listed(involved)} are collinear on these {self.rows.n:,} rows, so the "
                "likelihood has no maximum. Remove one, or use more rows than columns."
            )

    @cached_property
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

    def coefficients(self) -> Iterator[Coefficient]:
        for estimand, at in zip(self.estimands, self.paths.parameter_of):
            yield Coefficient(Coefficient.spellings(estimand.name), [int(at)])

    @property
    def sample_covariance(self) -> Array:
        return self.moments[0].covariance

    def implied(self, theta: Array) -> tuple[Array, Array]:
        raw = self._basis @ theta
        return raw[: self.width], self.paths.matrices(raw[None])[1][0, : self.width, : self.width]

    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        basis, known = self._basis, self.moments

        def work(chunk: slice) -> Point:
            moments = [known[member % len(known)] for member in members[chunk]]
            value, gradient, hessian = self.paths.loglik(theta[chunk] @ basis.T, moments, order)
            hessian = basis.T @ hessian @ basis if order == 2 else hessian
            return Point(value, gradient @ basis, hessian)

        points = spread(work, batches(len(theta), self.size**2, _CHUNK))
        return Point(*map(np.concatenate, zip(*points)))

    @np.errstate(all="ignore")
    def information(self, theta: Array) -> Array:
        """The expected information of one row about theta."""
        return self._basis.T @ self.paths.information(self._basis @ theta) @ self._basis

    def _guess(self, rng: np.random.Generator | None = None) -> Array:
        _, mean, sample = self.moments[0]
        values = np.zeros(self.size - self.width)
        guesses = guess_entries(self.structure, self.free, sample, self.is_unrestricted)
        values[self.paths.owner] = guesses
        jitter = 1.2 if rng is None else np.exp(rng.normal(0, 0.4, len(values)))
        return np.r_[mean, values * jitter]

    @np.errstate(all="ignore")
    def _precondition(self) -> Array:
        information = self.paths.information(self._guess())
        if not np.isfinite(information).all():
            raise InputError("its fixed values imply a singular covariance. Free a variance.")
        scale = np.abs(np.diag(information)).clip(TINY) ** -0.5
        scaled = information * np.outer(scale, scale)
        root, failed = linalg.lapack.dpotrf(scaled + _RIDGE * np.eye(self.size))
        if failed or self.structure.has_paths:
            return np.diag(scale)
        return scale[:, None] * linalg.lapack.dtrtri(root)[0]

    def starting_points(self) -> Array:
        rng = np.random.default_rng(self.seed)
        guesses = [self._guess()]
        if self.structure.latent:
            guesses += [self._guess(rng) for _ in range(3)]
        stated = guesses[0].copy()
        for entry, at in zip(self.free, self.paths.parameter_of[self.width :]):
            stated[at] = stated[at] if entry.start is None else entry.start
        if (stated != guesses[0]).any():  # it goes first, so that it wins among equal maxima
            is_possible = np.isfinite(self.paths.loglik(stated[None], self.moments[:1], 0).value[0])
            guesses = [stated, *guesses] if is_possible else guesses
        return linalg.solve_triangular(self._basis, np.transpose(guesses)).T

    def pointwise(self, theta: Array) -> Array:
        mean, covariance = self.implied(theta)
        root = np.linalg.cholesky(covariance)
        centred = np.array(self.outcome.values) - mean[:, None]
        white = linalg.solve_triangular(root, centred, lower=True)
        return -(white**2).sum(0) / 2 - np.log(np.diag(root)).sum() - self.width * HALF_LOG_2PI

    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        mean, covariance = self.implied(theta)
        sd = np.sqrt(np.diag(covariance))
        pairs = itertools.combinations(range(self.width), 2)
        rho = [covariance[i, j] / sd[i] / sd[j] for i, j in pairs]
        plain: dict[str, Num] = {"mu": mean, "sigma": sd, "rho": rho}
        return {name: list(map(Quantity, values)) for name, values in plain.items()}

    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        return {}

    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        return np.ones(len(data), dtype=bool)

    def with_moments(self, moments: Moments) -> Self:
        return self._varied(moments=[moments])

    @property
    def has_exact_fit(self) -> bool:
        """Where the variables fall into independent groups, each with a free covariance."""
        paths = self.paths
        if self.structure.has_paths or paths.fixed.any():
            return False
        free = np.zeros((self.width, self.width))
        free[paths.row, paths.column] = free[paths.column, paths.row] = 1
        unshared = len(self.free) == self.size - self.width
        return unshared and bool(((free @ free > 0) == free).all() and free.diagonal().all())

    def exact_fit(self) -> Array:
        return self.theta_of(*self.moments[0][1:])

    def theta_of(self, mean: Array, covariance: Array) -> Array:
        entries = covariance[self.paths.row, self.paths.column]
        return np.linalg.solve(self._basis, np.r_[mean, entries])

    def error_scale(self) -> ErrorScale | str:
        if not self.has_exact_fit:
            return "no divisor makes a structured covariance unbiased"
        is_variance = np.r_[np.zeros(self.width, dtype=bool), self.paths.row == self.paths.column]
        return ErrorScale(1, np.repeat([0, 2], [self.width, len(self.free)]), is_variance)

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.sem.pymc import row_terms

        return row_terms(self.paths, self._basis, np.column_stack(self.outcome.values), theta)

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return StructureCandidate(self, theta)

    def equations(self) -> Iterator[Line]:
        return structure_lines(self.structure)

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
        scale = np.diag(information).clip(TINY) ** -0.5
        curvatures, axes = np.linalg.eigh(information * np.outer(scale, scale))
        loadings = np.abs(axes[:, curvatures < _UNIDENTIFIED]).max(1, initial=0.0)
        flat = loadings[self.width :][self.paths.owner] > _INVOLVED
        if not flat.any():
            return None
        names = listed(entry.name for entry, involved in zip(self.free, flat) if involved)
        return f"it is not identified: the data cannot separate {names}; fix one, or add indicators"

    def remarks(self, theta: Array) -> list[str]:
        values = self.estimate(theta)[0][self.width :]
        if negative := [e.left for e, x in zip(self.free, values) if e.left == e.right and x < 0]:
            names = listed(negative)
            return [f"Negative variance for {names}: an improper solution (a Heywood case)."]
        if np.linalg.eigvalsh(self.paths.matrices((self._basis @ theta)[None])[1][0])[0] < -TIE:
            return ["The factors' covariance is not positive definite: an improper solution."]
        return []

    def fit_indices(self, loglik: float) -> dict[str, float]:
        """The test against the unrestricted model, with RMSEA and CFI as lavaan defines them."""
        n, _, sample = self.moments[0]
        statistic = max(2 * (self.unrestricted_loglik - loglik), 0.0)
        df = self.moment_count - self.size
        if not df or not np.isfinite(statistic):
            return {}
        # The baseline has no covariances but those among the exogenous columns.
        exogenous = np.isin(self.structure.observed, self.structure.exogenous)
        exogenous &= not self.data.first_release  # a saved result keeps the CFI that it had
        kept = np.outer(exogenous, exogenous) | np.eye(self.width, dtype=bool)
        misfit = n * (np.linalg.slogdet(sample * kept)[1] - np.linalg.slogdet(sample)[1])
        baseline = misfit - np.sum(~kept) / 2
        excess = max(statistic - df, 0.0)
        return {
            "statistic": statistic,
            "df": df,
            "p": float(special.chdtrc(df, statistic)),
            "rmsea": float(np.sqrt(excess / (df * n))),
            "cfi": float(1 - excess / max(baseline, excess, TINY)),
        }
