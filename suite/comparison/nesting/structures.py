"""Nesting of covariance structures, by the method of Bentler and Satorra (2010): the larger
model must fit a covariance implied by the smaller one exactly."""

import numpy as np

from suite.comparison.nesting.relation import LOST_PARAMETERS, MORE_COMPONENTS, Nesting
from suite.fitting.fit import Fit
from suite.likelihood import CovarianceLikelihood, RowLikelihood
from suite.likelihood.paths import Moments
from suite.numerics.jet import Array
from suite.numerics.newton import maximize


def nesting(small: Fit, large: Fit) -> Nesting | None:
    a, b = small.likelihood, large.likelihood
    assert isinstance(a, CovarianceLikelihood) and isinstance(b, CovarianceLikelihood)
    if b.is_unrestricted:
        return Nesting()
    order = [a.structure.observed.index(name) for name in b.structure.observed]

    def reproduce(theta: Array) -> tuple[Array, float]:
        mean, covariance = a.implied(theta)
        mimic = b.with_moments(Moments(1e4, mean[order], covariance[np.ix_(order, order)]))
        ends, point = maximize(mimic, np.vstack([mimic.starts, large.theta]), iterations=200)
        return ends[point.value.argmax()], mimic.unrestricted_loglik - point.value.max()

    step = np.random.default_rng(1).normal(size=a.size) * 0.05
    while not np.isfinite(a.value(small.theta + step)):
        step /= 3
    theta, misfit = reproduce(small.theta + step)
    if not misfit < 1e-6:
        return None
    weakest, usual = (np.linalg.eigvalsh(b.information(at))[0] for at in (theta, large.theta))
    lost = weakest < 1e-3 * usual
    irregular = LOST_PARAMETERS if lost else None
    return Nesting((), irregular, lambda: reproduce(small.theta)[0])


def across_kinds(small: Fit, large: Fit) -> Nesting | None:
    """Between a covariance structure and a multivariate normal with predictors, fixed values or
    components: proved only where the larger leaves every mean and covariance free."""
    a, b = small.likelihood, large.likelihood
    if not (
        a.model.distribution.covariance_structure and b.model.distribution.covariance_structure
    ):
        return None
    if isinstance(b, CovarianceLikelihood):
        assert isinstance(a, RowLikelihood)
        level = a.model.components == 1 and not any(source.design for source in a.wiring.sources)
        return Nesting() if level and b.is_unrestricted else None
    assert isinstance(b, RowLikelihood)
    formulas = [source.design.formula for source in b.wiring.sources if source.design]
    if any(s.fixed is not None for s in b.wiring.sources) or any(
        f.offsets or not f.intercept for f in formulas
    ):
        return None
    return Nesting((), MORE_COMPONENTS if b.model.components > 1 else None)
