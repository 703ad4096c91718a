"""Nesting of covariance structures, by the method of Bentler and Satorra (2010): the larger
model must fit the moments implied by the smaller one exactly."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from suite.kinds.sem.moments import Moments
from suite.likelihood import Candidate, Nesting
from suite.likelihood.nesting import LOST_PARAMETERS, MORE_COMPONENTS
from suite.numerics import TOLERANCE, Array, maximize

if TYPE_CHECKING:
    from suite.kinds.sem.likelihood import CovarianceLikelihood

_LOST = 1e-3  # the share of its usual information below which a direction has lost its effect
_ROWS = 1e4  # behind the implied moments: enough to show a slight misfit above TOLERANCE


@dataclass(eq=False)
class StructureCandidate(Candidate):
    """Against a multivariate normal with predictors, fixed values or components, nesting is
    proved only where the larger model leaves every mean and covariance free."""

    likelihood: CovarianceLikelihood
    theta: Array

    def contains(self, small: Candidate) -> Nesting | None:
        model, own = small.likelihood.model, self.likelihood
        used = {*model.predictor_columns, *model.kind.columns(model)}
        is_plain = model.components == 1 and not model.random_terms
        is_constant = is_plain and used <= set(own.covariates)  # within each of our groups
        if own.is_unrestricted and model.resolved_family.covariance_structure and is_constant:
            return Nesting()
        if not isinstance(small, StructureCandidate):
            return None
        step = np.random.default_rng(1).normal(size=len(small.theta)) * 0.05
        while not np.isfinite(small.likelihood.value(small.theta + step)):
            step /= 3
        if (mimic := self._on_moments_of(small.likelihood, small.theta + step)) is None:
            return None
        theta, loglik = self._best(mimic)
        if not sum(fit.loglik for fit in mimic.unrestricted) - loglik < TOLERANCE:
            return None
        weakest, usual = (np.linalg.eigvalsh(mimic.information(x))[0] for x in (theta, self.theta))
        irregular = LOST_PARAMETERS if weakest < _LOST * usual else None
        return Nesting((), irregular, functools.partial(self._embedded, small))

    def lies_in(self, large: Candidate) -> Nesting | None:
        model = large.likelihood.model
        if isinstance(large, StructureCandidate) or not model.resolved_family.covariance_structure:
            return None
        formulas = model.formulas
        if len(formulas) < len(model.rules) or any(f.offsets or not f.intercept for f in formulas):
            return None
        if self.likelihood.levels:
            return None
        return Nesting((), MORE_COMPONENTS if model.components > 1 else None)

    def _on_moments_of(
        self, small: CovarianceLikelihood, theta: Array
    ) -> CovarianceLikelihood | None:
        """Our model on complete rows with the moments that the other implies; None if those differ
        within one of our groups."""
        own = self.likelihood
        order = np.array([small.structure.observed.index(x) for x in own.structure.observed])
        (means, covariances), theirs = small.by_group(theta), small.groups_of(small.data)
        samples = []
        for group in own.patterns:
            first, *others = np.unique(theirs[group.rows])
            if (means[others] != means[first]).any() or (
                covariances[others] != covariances[first]
            ).any():
                return None
            n = _ROWS * len(group.rows) / len(theirs)
            samples.append(Moments.complete(n, means[first], covariances[first]).of_columns(order))
        return own.with_samples(samples)

    def _best(self, mimic: CovarianceLikelihood) -> tuple[Array, float]:
        ends, point = maximize(mimic, np.vstack([mimic.starts, self.theta]), iterations=200)
        return ends[point.value.argmax()], point.value.max()

    def _embedded(self, small: StructureCandidate) -> Array:
        mimic = self._on_moments_of(small.likelihood, small.theta)
        assert mimic is not None
        return self._best(mimic)[0]
