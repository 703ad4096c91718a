"""Nesting of covariance structures, by the method of Bentler and Satorra (2010): the larger
model must fit a covariance implied by the smaller one exactly."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from suite.kinds.sem.paths import Moments
from suite.likelihood import Candidate, Nesting
from suite.likelihood.nesting import LOST_PARAMETERS, MORE_COMPONENTS
from suite.numerics import TOLERANCE, Array, maximize

if TYPE_CHECKING:
    from suite.kinds.sem.likelihood import CovarianceLikelihood

_LOST = 1e-3  # the share of its usual information below which a direction has lost its effect


@dataclass(eq=False)
class StructureCandidate(Candidate):
    """Against a multivariate normal with predictors, fixed values or components, nesting is
    proved only where the larger model leaves every mean and covariance free."""

    likelihood: CovarianceLikelihood
    theta: Array

    def contains(self, small: Candidate) -> Nesting | None:
        model = small.likelihood.model
        constant = model.components == 1 and not model.formulas
        is_normal = model.resolved_family.covariance_structure
        if self.likelihood.is_unrestricted and is_normal and constant:
            return Nesting()
        if not isinstance(small, StructureCandidate):
            return None
        step = np.random.default_rng(1).normal(size=len(small.theta)) * 0.05
        while not np.isfinite(small.likelihood.value(small.theta + step)):
            step /= 3
        theta, misfit = self._reproduce(small.likelihood, small.theta + step)
        if not misfit < TOLERANCE:
            return None
        information = self.likelihood.information
        weakest, usual = (np.linalg.eigvalsh(information(at))[0] for at in (theta, self.theta))
        irregular = LOST_PARAMETERS if weakest < _LOST * usual else None
        return Nesting((), irregular, functools.partial(self._embedded, small))

    def lies_in(self, large: Candidate) -> Nesting | None:
        model = large.likelihood.model
        if isinstance(large, StructureCandidate) or not model.resolved_family.covariance_structure:
            return None
        formulas = model.formulas
        if len(formulas) < len(model.rules) or any(f.offsets or not f.intercept for f in formulas):
            return None
        return Nesting((), MORE_COMPONENTS if model.components > 1 else None)

    def _reproduce(self, small: CovarianceLikelihood, theta: Array) -> tuple[Array, float]:
        """Our best theta for the moments that the other implies, and its shortfall in loglik."""
        order = list(map(small.structure.observed.index, self.likelihood.structure.observed))
        mean, covariance = small.implied(theta)
        moments = Moments(1e4, mean[order], covariance[np.ix_(order, order)])
        mimic = self.likelihood.with_moments(moments)
        ends, point = maximize(mimic, np.vstack([mimic.starts, self.theta]), iterations=200)
        return ends[point.value.argmax()], mimic.unrestricted_loglik - point.value.max()

    def _embedded(self, small: StructureCandidate) -> Array:
        return self._reproduce(small.likelihood, small.theta)[0]
