"""The multivariate normal with a structured covariance, fitted from sufficient statistics."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from suite.data import Dataset
from suite.design import Rows
from suite.design.factors import recoded
from suite.errors import InputError, listed
from suite.families.laws import Params
from suite.families.quantity import Quantity
from suite.kinds.rowwise import FamilyRows
from suite.kinds.sem import checks, indices
from suite.kinds.sem.density import row_densities
from suite.kinds.sem.keys import StructureKeys, check_keys, own_keys_of, structures_of
from suite.kinds.sem.moments import Moments, Patterns
from suite.kinds.sem.nesting import StructureCandidate
from suite.kinds.sem.notation import model_lines
from suite.kinds.sem.parameters import Parameters, Samples
from suite.kinds.sem.standardized import ranges, standardized
from suite.kinds.sem.starts import Guesses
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
from suite.likelihood.adequacy import Standardized, Standardizes
from suite.likelihood.capabilities import Ranges
from suite.notation import Line
from suite.numerics import MEMORY_CELLS, TIE, TINY, Array, Num, Point, Tensor, batches
from suite.numerics.threads import spread
from suite.response import Outcome
from suite.spec.model import Model

_UNIDENTIFIED = 1e-11  # the least eigenvalue of the scaled information that is more than rounding
_INVOLVED = 1e-3  # a loading on a null vector that is worth naming
_CHUNK = 60_000  # numbers that stay in cache


class CovarianceLikelihood(
    FamilyRows, HasCovariance, Standardizes, Nests, ExactFit, PyMCModel, NormalErrors, HasEquations
):
    """`to_coefficients` takes theta to the raw vector of `Parameters`. A model with no `groups` has
    one group, and no `levels`."""

    title = "a covariance structure"
    shared_keys = ("weights", "start", "link")
    own_keys = StructureKeys
    response_type = checks.ResponseWithGaps

    @classmethod
    def claims(cls, model: Model) -> bool:
        plain = model.resolved_family.covariance_structure and not model.rules
        return bool(own_keys_of(model)) or (plain and model.components == 1)

    @classmethod
    def check(cls, model: Model) -> None:
        check_keys(model)

    @classmethod
    def columns(cls, model: Model) -> list[str]:
        return [model.own_keys["groups"]] if "groups" in model.own_keys else []

    @classmethod
    def incomplete_columns(cls, model: Model) -> list[str]:
        return list(model.responses) if model.own_keys.get("missing") == "fiml" else []

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.covariates, self.width = self.columns(model), len(model.responses)
        self.levels = checks.group_levels(self.data, *self.covariates) if self.covariates else []
        self.parameters = Parameters(structures_of(model, len(self.levels)))
        self.structure, self.size = self.parameters.groups[0].structure, self.parameters.size
        lines = self.parameters.lines()
        self.estimands = [
            Estimand(entry.name + self._tag(group), is_variance=entry.is_variance)
            for entry, group, _ in lines
        ]
        self._places = np.array([at for *_, at in lines])
        checks.check_size(self.size, self.width, self.patterns)
        for group, (paths, own) in enumerate(zip(self.parameters.groups, self.patterns)):
            values = self._values[0][:, own.rows] if self.levels else self._values[0]
            checks.check_group(paths, values, self.samples[group], self._where(group))
        self._basis = Guesses(self.parameters, self.samples).basis()

    def _tag(self, group: int | None) -> str:
        return "" if group is None else f"[{self.levels[group]}]"

    def _where(self, group: int) -> str:
        return f" where {self.covariates[0]} is {self.levels[group]!r}" if self.levels else ""

    def groups_of(self, data: Dataset) -> Array:
        """Each row's group, counted from 0."""
        if not self.levels:
            return np.zeros(len(data), dtype=int)
        return recoded(data[self.covariates[0]], self.levels, data, self.covariates[0])

    @cached_property
    def _values(self) -> Array:
        """The response, as (data sets, columns, rows)."""
        return np.stack(self.outcome.values, axis=-2).reshape(-1, self.width, len(self.data))

    @cached_property
    def patterns(self) -> list[Patterns]:
        """For each group. All the members of a batch have the same gaps."""
        gaps, groups = np.isnan(self._values[0]), self.groups_of(self.data)
        count = len(self.parameters.groups)
        return [Patterns.of(gaps, np.flatnonzero(groups == group)) for group in range(count)]

    @property
    def has_gaps(self) -> bool:
        return not all(group.seen.all() for group in self.patterns)

    @property
    def _cells(self) -> int:
        """The numbers in one data set's covariances."""
        return sum(len(group.seen) for group in self.patterns) * self.width**2

    @cached_property
    def _known_samples(self) -> dict[int, Samples]:
        return {}

    def _samples_of(self, member: int) -> Samples:
        """Those of one member of a batch, which are kept as far as memory allows."""
        if member in (known := self._known_samples):
            return known[member]
        values, weights = self._values, np.atleast_2d(self.frequencies)
        own = values[member % len(values)], weights[member % len(weights)]
        samples = [group.moments(*own) for group in self.patterns]
        if len(known) * self._cells < MEMORY_CELLS:
            known[member] = samples
        return samples

    @cached_property
    def samples(self) -> Samples:
        return self._samples_of(0)

    def with_samples(self, samples: Samples) -> Self:
        """For climbing on these moments in place of the rows'."""
        return self._varied(samples=samples)

    @property
    def to_coefficients(self) -> Array:
        return self._basis

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        jacobian = self._basis[self._places]
        return jacobian @ theta, jacobian

    def coefficients(self) -> Iterator[Coefficient]:
        for entry, group, at in self.parameters.lines():
            keys = [entry.name + self._tag(group), *Coefficient.spellings(entry.name)]
            yield Coefficient(list(dict.fromkeys(keys)), [at])

    def is_defined(self, theta: Array) -> Array:
        return np.isfinite(self.evaluate(theta, 0).value)

    def derivatives(self, theta: Array, order: int, members: Array) -> Point:
        basis, own = self._basis, None if self.is_batch else self.samples

        def work(chunk: slice) -> Point:
            by_member = map(self._samples_of, members[chunk].tolist())
            samples = own or [Moments.stacked(list(group)) for group in zip(*by_member)]
            value, gradient, hessian = self.parameters.loglik(
                theta[chunk] @ basis.T, samples, order
            )
            hessian = basis.T @ hessian @ basis if order == 2 else hessian
            return Point(value, gradient @ basis, hessian)

        points = spread(work, batches(len(theta), self.size**2 + self._cells, _CHUNK))
        return Point(*map(np.concatenate, zip(*points)))

    @np.errstate(all="ignore")
    def information(self, theta: Array) -> Array:
        """The expected information of one row about theta."""
        raw = self.parameters.information(self._basis @ theta, self.samples)
        return self._basis.T @ raw @ self._basis

    def starting_points(self) -> Array:
        for group, sample in enumerate(self.samples):
            if not sample.n.any():  # as when a fold holds out a whole group
                raise InputError(f"there are no rows{self._where(group)}.")
        guesses = Guesses(self.parameters, self.samples).all(np.random.default_rng(self.seed))
        return linalg.solve_triangular(self._basis, np.transpose(guesses), check_finite=False).T

    def by_group(self, theta: Array) -> tuple[Array, Array]:
        """The means (groups, columns) and covariances (groups, columns, columns)."""
        means, covariances = zip(*self.parameters.implied(self._basis @ theta))
        return np.array(means), np.array(covariances)

    def _averaged(self, by_group: Array) -> Array:
        n = np.array([sample.n.sum() for sample in self.samples])
        return np.average(by_group[n > 0], 0, n[n > 0])

    def implied(self, theta: Array) -> tuple[Array, Array]:
        """Within the groups, averaged over the rows: `take` one group's rows for its own."""
        means, covariances = self.by_group(theta)
        return self._averaged(means), self._averaged(covariances)

    @cached_property
    def unrestricted(self) -> list[indices.Unrestricted]:
        return list(map(indices.unrestricted, self.samples))

    @property
    def sample_covariance(self) -> Array:
        """Averaged likewise. It is NaN for two columns that no row has both of."""
        fits = zip(self.unrestricted, self.samples)
        return self._averaged(
            np.array([np.where(s.coverage, f.covariance, np.nan) for f, s in fits])
        )

    def pointwise(self, theta: Array) -> Array:
        terms = np.empty(len(self.data))
        for mean, covariance, group in zip(*self.by_group(theta), self.patterns):
            terms[group.rows] = row_densities(mean, covariance, group, self._values[0])
        return terms

    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        means, covariances = self.by_group(theta)
        sd = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)).T
        pairs = itertools.combinations(range(self.width), 2)
        rho = [covariances[:, i, j] / sd[i] / sd[j] for i, j in pairs]
        plain: dict[str, Num] = {"mu": means.T, "sigma": sd, "rho": rho}
        group = self.groups_of(data) if self.levels else 0
        return {name: [Quantity(x[group]) for x in values] for name, values in plain.items()}

    def means(self, theta: Array, data: Dataset) -> Array:
        return self.by_group(theta)[0][self.groups_of(data)].T

    def draw(self, theta: Array, data: Dataset | None, rng: np.random.Generator) -> list[Array]:
        values = super().draw(theta, data, rng)
        return self.with_own_gaps(values) if data is None else values

    def parameter_values(self, theta: Array, data: Dataset) -> dict[str, Array]:
        return {}

    def is_predictable(self, theta: Array, data: Dataset) -> Array:
        return np.ones(len(data), dtype=bool)

    @property
    def has_exact_fit(self) -> bool:
        """Where the variables fall into independent blocks, each with a free covariance."""
        paths = self.parameters.groups[0]
        if self.structure.has_paths or paths.fixed.any() or self.has_gaps:
            return False
        free = np.zeros((self.width, self.width))
        free[paths.row, paths.column] = free[paths.column, paths.row] = 1
        in_blocks = ((free @ free > 0) == free).all() and free.diagonal().all()
        return self.parameters.are_distinct and bool(in_blocks)

    def exact_fit(self) -> Array:
        return self._theta_at([sample.rough() for sample in self.samples])

    def theta_of(self, mean: Array, covariance: Array) -> Array:
        return self._theta_at([(mean, covariance)] * len(self.patterns))

    def _theta_at(self, by_group: list[tuple[Array, Array]]) -> Array:
        raw = np.zeros(self.size)
        for (paths, places), (mean, covariance) in zip(self.parameters, by_group):
            raw[places] = np.r_[mean, covariance[paths.row, paths.column]]
        return np.linalg.solve(self._basis, raw)

    def error_scale(self) -> ErrorScale | str:
        if self.levels or self.has_gaps:
            return f"no one divisor suits {'several groups' if self.levels else 'rows with gaps'}"
        if not self.has_exact_fit:
            return "no divisor makes a structured covariance unbiased"
        powers = np.repeat([0, 2], [self.width, self.size - self.width])
        return ErrorScale(1, powers, np.array([e.is_variance for e in self.estimands]))

    def pymc_terms(self, theta: Tensor, barrier: Tensor = None) -> Tensor:
        from suite.kinds.sem.pymc import row_terms

        return row_terms(self.parameters, self._basis, self.patterns, self._values[0], theta)

    def pymc_ranges(self) -> Ranges:
        from suite.kinds.sem.pymc import covariance_ranges

        return covariance_ranges(self.parameters)

    def pymc_observed(self, raw: list[Tensor]) -> None:
        from suite.kinds.sem.pymc import observe_columns

        observe_columns(self, raw)

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return StructureCandidate(self, theta)

    def equations(self) -> Iterator[Line]:
        return model_lines(self.model, self.parameters.groups[-1].structure, self.levels)

    @property
    def is_unrestricted(self) -> bool:
        return self.structure.is_unrestricted and self.parameters.are_distinct

    def degenerate(self, theta: Array) -> str | None:
        if not (self.structure.has_paths or self.has_gaps) or not np.isfinite(self.value(theta)):
            return None
        raw = self.parameters.information(self._basis @ theta, self.samples)
        if unseen := self._names(np.diag(raw) == 0) if not self.structure.has_paths else "":
            return f"it is not identified: no row has both columns of {unseen}; fix it at a value"
        information = self._basis.T @ raw @ self._basis
        scale = np.diag(information).clip(TINY) ** -0.5
        curvatures, axes = np.linalg.eigh(information * np.outer(scale, scale))
        loadings = np.abs(axes[:, curvatures < _UNIDENTIFIED]).max(1, initial=0.0)
        if not (names := self._names(loadings > _INVOLVED)):
            return None
        return f"it is not identified: the data cannot separate {names}; fix one, or add indicators"

    def _names(self, chosen: Array) -> str:
        """Those of the raw coefficients under a mask."""
        names = [e.name for e, at in zip(self.estimands, self._places) if chosen[at]]
        return listed(names) if names else ""

    def remarks(self, theta: Array) -> list[str]:
        raw, notes = self._basis @ theta, []
        for group, (paths, places) in enumerate(self.parameters):
            values, where = raw[places], self._where(group)
            if negative := [
                e.left for e, x in zip(paths.entries, values) if e.is_variance and x < 0
            ]:
                names = listed(negative) + where
                notes.append(
                    f"Negative variance for {names}: an improper solution (a Heywood case)."
                )
            elif np.linalg.eigvalsh(paths.matrices(values[None])[1][0])[0] < -TIE:
                notes.append(
                    f"The factors' covariance is not positive definite{where}: an improper solution."
                )
        return notes

    def closing_notes(self, is_sound: bool) -> list[str]:
        is_tested = is_sound and self.has_gaps and not self.is_unrestricted
        if is_tested and any(np.isnan(fit.loglik) for fit in self.unrestricted):
            return ["No fit indices: with these gaps, the unrestricted model has no maximum."]
        return []

    def fit_indices(self, theta: Array, loglik: float) -> dict[str, float]:
        if self.is_unrestricted:
            return {}
        exogenous = np.isin(self.structure.observed, self.structure.exogenous)
        exogenous &= not self.data.first_release  # a saved result keeps the CFI that it had
        found = indices.fit_indices(loglik, self.size, self.samples, self.unrestricted, exogenous)
        implied = self.parameters.implied(self._basis @ theta)
        with_means = len(self.samples) > 1 or self.model.missing == "fiml"  # as lavaan's default
        srmr = indices.srmr(implied, self.samples, self.unrestricted, with_means)
        return found and found | {"srmr": srmr}

    @property
    def has_paths(self) -> bool:
        return self.structure.has_paths

    def standardized(self, theta: Array) -> Standardized:
        """A line for each entry in each group, since equal entries may differ once scaled."""
        raw, estimands, values, jacobians = self._basis @ theta, [], [], []
        for group, (paths, places) in enumerate(self.parameters):
            entries, own, slopes = standardized(paths, raw[places])
            tag = self._tag(group if self.levels else None)
            links = ranges(paths, entries)
            estimands += [Estimand(e.name + tag, link=link) for e, link in zip(entries, links)]
            values.append(own)
            jacobians.append(slopes @ self._basis[places])
        return Standardized(estimands, np.concatenate(values), np.vstack(jacobians))
