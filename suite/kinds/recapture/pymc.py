"""Each animal's log-likelihood as a PyTensor graph: PyMC's Bernoulli trials, summed over the
occasions on which it may last have been alive."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.families.pymc.symbolic import log_sum
from suite.families.recapture import fates
from suite.numerics import Tensor

if TYPE_CHECKING:
    from suite.kinds.recapture.likelihood import RecaptureLikelihood

_LOGITS = -700.0, 36.0  # beyond these a chance is rounded to 0 or 1


def animal_terms(likelihood: RecaptureLikelihood, theta: Tensor) -> Tensor:
    cohort, logits = likelihood.cohorts.of_rows, []
    for predictor, (matrix, offset) in zip(likelihood.predictors, likelihood.linear):
        logit = pt.as_tensor(offset)
        if predictor.width:
            own = pt.dot(likelihood.confounding.basis[predictor.at], theta)
            logit += pt.dot(matrix.mT.reshape(offset.size, -1), own).reshape(offset.shape)
        logits.append(logit[:, cohort])
    (of_phi, of_p), none = logits, np.zeros((1, len(cohort)))
    survived, caught, _ = fates(np.array(likelihood.outcome.values))
    is_marked = likelihood.cohorts.is_marked[:, cohort]
    steps = (_log_chance(of_phi) + _log_chance(of_p * np.where(caught, 1.0, -1.0))) * is_marked
    lived = pt.concatenate([none, pt.cumsum(steps, axis=0)])
    died = pt.concatenate(
        [_log_chance(-of_phi) + np.where(is_marked & ~survived, 0, -np.inf), none]
    )
    return log_sum(lived + died, 0)


def _log_chance(logit: Tensor) -> Tensor:
    return pm.logp(pm.Bernoulli.dist(logit_p=pt.clip(logit, *_LOGITS)), 1)
