"""Each animal's log-likelihood as a PyTensor graph, with its captures from PyMC's binomial."""

from typing import TYPE_CHECKING

import numpy as np
import pytensor.tensor as pt

from suite.families.links import LOGIT
from suite.families.pymc.law import PyMCLaw
from suite.families.pymc.symbolic import Symbolic, tensor
from suite.families.quantity import Quantity
from suite.numerics import Tensor

if TYPE_CHECKING:
    from suite.kinds.recapture.likelihood import RecaptureLikelihood


def animal_terms(likelihood: RecaptureLikelihood, theta: Tensor) -> Tensor:
    cohort, params = likelihood.cohorts.of_rows, {}
    for predictor, (matrices, offsets) in zip(likelihood.predictors, likelihood.linear):
        logits = list(offsets[:, cohort])
        if predictor.width:
            own = pt.dot(likelihood.confounding.basis[predictor.at], theta)
            logits = [Symbolic(pt.dot(own, x)[cohort]) + at for x, at in zip(matrices, logits)]
        params[predictor.name] = [Quantity(logit, LOGIT) for logit in logits]
    seen = list(map(Quantity, likelihood.outcome.values))
    return tensor(PyMCLaw(likelihood.law.family).logpdf(seen, params)) + np.zeros(len(cohort))
