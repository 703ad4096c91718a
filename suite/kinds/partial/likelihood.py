"""What Cox regression and the conditional logit share: one predictor, compared within blocks."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from suite.design import Matrix, Rows
from suite.errors import InputError, listed
from suite.families.family import Family
from suite.kinds.partial.contrasts import Contrasts
from suite.kinds.partial.strata import Segments, strata_of
from suite.likelihood import (
    Candidate,
    Coefficient,
    Estimand,
    HasEquations,
    HasTerms,
    LinearPredictor,
    Nesting,
    Nests,
)
from suite.likelihood.hazards import Relative
from suite.numerics import Array
from suite.response import Response
from suite.spec.formula import Formula
from suite.spec.model import Model

_SPANNED = 1e-8  # a share of a predictor that another design misses only by rounding


class WithinLikelihood(Relative, HasTerms, Nests, HasEquations):
    """The rows at `order` are compared with each other, and only within their `blocks`."""

    family: ClassVar[Family]
    families = None
    compared_within: ClassVar[str]  # what a note calls the groups of rows

    @classmethod
    def claims(cls, model: Model) -> bool:
        return model.resolved_family is cls.family

    @classmethod
    def check(cls, model: Model) -> None:
        if len(model.formulas) < len(model.rules):
            raise InputError(
                f"params.{cls.family.first.name} of {cls.title} must be a predictor such as '~ x'. "
                "For a known coefficient, write offset(0.5 * x) in it."
            )
        for _, term in model.random_terms:
            raise InputError(
                f"{cls.title} takes no random effects. Remove {term}; for its groups use strata(), "
                "or clustered errors."
            )
        if model.transform:
            raise InputError(
                f"{cls.title} takes its response as recorded, not {model.transform}. "
                "Put the column itself before the ~."
            )

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.formula = model.formulas[0] if model.formulas else Formula()
        self.stratum = strata_of(self.data, self.formula.strata)
        self.covariates = Formula(self.formula.terms, offsets=self.formula.offsets).columns
        self.response = self.read()
        self.contrasts = Contrasts(self.formula, self.data, self.weights, self.order, self.blocks)
        self.size = len(self.contrasts.kept)
        kept, involved = set(self.contrasts.kept.tolist()), self.contrasts.involved
        self.estimands = [
            Estimand(self.family.first.name, name, aliased=j not in kept, involved=name in involved)
            for j, name in enumerate(self.contrasts.design.names)
            if j
        ]
        self.notes += self._alias_notes()

    def _alias_notes(self) -> Iterator[str]:
        if aliased := [e.name for e in self.estimands if e.aliased]:
            yield (
                f"Aliased, so not estimated or counted in k: {listed(aliased)}. Within "
                f"{self.compared_within}, each is constant or follows from other columns."
            )
        if involved := [e.name for e in self.estimands if e.involved and not e.aliased]:
            yield (
                f"Not estimable alone, as the alias involves them: {listed(involved)}. Remove a "
                "redundant term; for contrasts with a reference level, write f * x, not f:x."
            )

    @abstractmethod
    def read(self) -> Response:
        """Read and check the response."""

    @property
    @abstractmethod
    def order(self) -> Array: ...

    @property
    @abstractmethod
    def blocks(self) -> Segments: ...

    def centred(self, values: Array) -> Array:
        """Values of the data's rows, put in `order`, less the means of their blocks."""
        values = values.take(self.order, axis=-1)
        values -= self.blocks.repeated(self.blocks.means(values))
        return values

    @cached_property
    def matrix(self) -> Matrix:
        columns = self.centred(self.contrasts.columns(self.data))
        self.contrasts.design.release()
        return Matrix(columns)

    @cached_property
    def offset(self) -> Array:
        return self.centred(self.contrasts.offset(self.data).astype(float))

    def predictor(self, theta: Array) -> Array:
        """In `order`, for one theta or for rows of them."""
        return theta @ self.matrix.dense + self.offset

    def starting_points(self) -> Array:
        return np.zeros((1, self.size))

    @property
    def to_coefficients(self) -> Array:
        return self.contrasts.to_coefficients

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        jacobian = np.zeros((len(self.estimands), self.size))
        jacobian[self.contrasts.kept - 1] = self.to_coefficients
        return jacobian @ theta, jacobian

    def coefficients(self) -> Iterator[Coefficient]:
        for at, estimand in enumerate(e for e in self.estimands if not e.aliased):
            yield Coefficient([estimand.name, f"{estimand.parameter}.*"], [at])

    def linear_predictors(self) -> list[LinearPredictor]:
        first, design = self.family.first, self.contrasts.design
        columns = np.zeros((self.size, len(self.data)))
        columns[:, self.order] = self.matrix.dense
        at, scale = slice(0, self.size), np.ones(self.size)
        matrices = [Matrix(columns)]
        return [
            LinearPredictor(first.name, first.name, first.link, design, matrices, at, scale, True)
        ]

    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        return _WithinCandidate(self, theta)


@dataclass(eq=False)
class _WithinCandidate(Candidate):
    """One model lies in another if, within the blocks, the other can reproduce its predictor at a
    generic point."""

    likelihood: WithinLikelihood
    theta: Array

    def contains(self, small: Candidate) -> Nesting | None:
        if not isinstance(small, _WithinCandidate):
            return None
        if small.likelihood.event != self.likelihood.event:
            return None
        generic = np.random.default_rng(1).normal(size=len(small.theta))
        target = small.likelihood.predictor(generic)
        missed = self.likelihood.predictor(self._nearest(target)) - target
        if np.linalg.norm(missed) > _SPANNED * np.linalg.norm([target, self.likelihood.offset]):
            return None
        return Nesting(embed=lambda: self._nearest(small.likelihood.predictor(small.theta)))

    def _nearest(self, predictor: Array) -> Array:
        matrix = self.likelihood.matrix
        return np.linalg.solve(matrix.gram, matrix.dense @ (predictor - self.likelihood.offset))
