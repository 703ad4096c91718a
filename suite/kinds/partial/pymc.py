"""The conditional logit as PyMC's categorical distribution."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.kinds.partial.strata import Segments
from suite.numerics import Array, Tensor


def stratum_terms(
    columns: Array, offset: Array, strata: Segments, cases: Array, theta: Tensor
) -> Tensor:
    """The log probability of each stratum's case. Strata of one size share a distribution."""
    eta = pt.dot(columns.T, theta) + offset if len(columns) else pt.constant(offset)
    chosen, terms = strata.places[cases > 0], []
    for size in np.unique(strata.lengths):
        alike = strata.lengths == size
        rows = strata.heads[alike, None] + np.arange(size)
        logits = eta[rows.ravel()].reshape(rows.shape)
        terms.append(pm.logp(pm.Categorical.dist(logit_p=logits), chosen[alike]))
    return pt.concatenate(terms)[np.argsort(np.argsort(strata.lengths, kind="stable"))]
