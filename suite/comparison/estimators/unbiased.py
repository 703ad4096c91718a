"""The variance and covariance with divisor n - p, where p coefficients make each mean."""

import numpy as np
from scipy import special

from suite.backends import BACKENDS
from suite.comparison.estimators.distance import plain_refusal
from suite.comparison.estimators.quantities import Estimates, Quantities, reach
from suite.families.family import Layout
from suite.likelihood import CovarianceLikelihood, Likelihood, RowLikelihood


def refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.distribution
    if not (family.least_squares or family.covariance_structure):
        return "the model has no normal errors"
    if isinstance(likelihood, CovarianceLikelihood):
        structured = BACKENDS["closed-form"].refusal(likelihood)
        return structured and "no divisor makes a structured covariance unbiased"
    assert isinstance(likelihood, RowLikelihood)
    mean, *spreads = (likelihood.wiring.scopes[0][name] for name in family.by_name)
    if mean.fixed is not None:
        return "the mean is fixed, so the divisor n is unbiased already"
    if mean.tree is not None or mean.link.name != "identity":
        return "the mean is not linear in its coefficients"
    if not spreads or any(source.design or not source.predictors for source in spreads):
        return "the spread is not one free constant"
    return plain_refusal(likelihood)


def _coefficients(likelihood: Likelihood) -> int:
    if isinstance(likelihood, RowLikelihood):
        design = likelihood.wiring.scopes[0][likelihood.model.distribution.first.name].design
        return design.rank if design else 1
    return 1


def _powers(quantities: Quantities) -> np.ndarray:
    """How each quantity grows with the errors' scale: 1 for sigma, 2 for a variance, else 0."""
    likelihood = quantities.likelihood
    if isinstance(likelihood, CovarianceLikelihood):
        return 2 * (np.arange(len(quantities.names)) >= likelihood.width)
    spread = list(likelihood.model.distribution.by_name)[1]
    own = [int(e.parameter.partition("[")[0] == spread) for e in likelihood.estimands]
    return np.array(own + [2] * len(quantities.products))


@np.errstate(all="ignore")
def rescale(ml: Estimates, quantities: Quantities, n: float, level: float) -> Estimates:
    """With the exact t and chi-square intervals; a covariance has an approximate one."""
    likelihood, powers = quantities.likelihood, _powers(quantities)
    df = n - _coefficients(likelihood)
    factor = np.sqrt(np.divide(n, df))
    estimate, se = ml.estimate * factor**powers, ml.se * factor ** (powers + 1)
    lower, upper = (estimate + sign * reach(level, df) * se for sign in (-1, 1))
    own = np.array([link.lower == 0 for link in quantities.links])
    if isinstance(likelihood, CovarianceLikelihood):
        own[likelihood.width :] = likelihood.paths.row == likelihood.paths.column
    paired = [name for name, p in likelihood.model.parameters.items() if p.layout is Layout.PAIRS]
    same = [name.partition("[")[0] in paired for name in quantities.names]
    for end, old, tail in ((lower, ml.lower, (1 - level) / 2), (upper, ml.upper, (1 + level) / 2)):
        end[:, own] = (estimate * (df / special.chdtri(df, tail)) ** (powers / 2))[:, own]
        end[:, same] = old[:, same]  # a correlation is the same under any divisor
    return Estimates(estimate, se, lower, upper, ml.status)
