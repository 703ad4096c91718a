"""The variance and covariance with divisor n - p, where p coefficients make each mean."""

import numpy as np
from scipy import special

from suite.families.family import Layout
from suite.likelihood import ErrorScale, Likelihood, NormalErrors, refusal, require
from suite.workflows.estimators.distance import plain_refusal
from suite.workflows.estimators.quantities import Estimates, Quantities, reach


def divisor_refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.resolved_family
    if not (family.least_squares or family.covariance_structure):
        return "the model has no normal errors"
    if not isinstance(likelihood, NormalErrors):
        return refusal(likelihood, NormalErrors, "it")
    scale = likelihood.error_scale()
    return scale if isinstance(scale, str) else plain_refusal(likelihood.model)


@np.errstate(all="ignore")
def rescale(ml: Estimates, quantities: Quantities, n: float, level: float) -> Estimates:
    """With the exact t and chi-square intervals; a covariance has an approximate one."""
    likelihood = require(quantities.likelihood, NormalErrors, "an unbiased variance")
    scale = likelihood.error_scale()
    assert isinstance(scale, ErrorScale)
    powers, df = np.r_[scale.powers, [2] * len(quantities.products)], n - scale.coefficients
    factor = np.sqrt(np.divide(n, df))
    estimate, se = ml.estimate * factor**powers, ml.se * factor ** (powers + 1)
    lower, upper = (estimate + sign * reach(level, df) * se for sign in (-1, 1))
    own = np.array([link.lower == 0 for link in quantities.links])
    own[: len(scale.is_spread)] = scale.is_spread
    paired = [name for name, p in likelihood.model.parameters.items() if p.layout is Layout.PAIRS]
    same = [name.partition("[")[0] in paired for name in quantities.names]
    for end, old, tail in ((lower, ml.lower, (1 - level) / 2), (upper, ml.upper, (1 + level) / 2)):
        end[:, own] = (estimate * (df / special.chdtri(df, tail)) ** (powers / 2))[:, own]
        end[:, same] = old[:, same]  # a correlation is the same under any divisor
    return Estimates(estimate, se, lower, upper, ml.status)
