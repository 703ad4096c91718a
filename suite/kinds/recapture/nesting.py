"""Nesting between models of capture histories: the larger must reproduce the smaller's logits."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from suite.kinds.recapture.confounding import generic_point, ridges
from suite.kinds.recapture.predictors import Linear
from suite.likelihood import Candidate, Nesting
from suite.likelihood.nesting import LOST_PARAMETERS
from suite.numerics import Array

if TYPE_CHECKING:
    from suite.kinds.recapture.likelihood import RecaptureLikelihood

_NEAR_EDGE = 12.0  # a logit that stands for infinity
_EXACT = 1e-7  # the residual logit of an exact fit


@dataclass(eq=False)
class RecaptureCandidate(Candidate):
    likelihood: RecaptureLikelihood
    theta: Array

    def contains(self, small: Candidate) -> Nesting | None:
        if not isinstance(small, RecaptureCandidate):
            return None
        a, b = small.likelihood, self.likelihood
        if a.model.responses != b.model.responses:
            return None
        # Any two animals that either model tells apart, by one row each.
        rows = np.unique(a.cohorts.of_rows * len(b.data) + b.cohorts.of_rows, return_index=True)[1]
        linear = [x.part(slice(None), b.cohorts.of_rows[rows]) for x in b.linear]
        theirs = a.cohorts.of_rows[rows]

        def reproduced(coefficients: Array) -> Array | None:
            targets = (logits[:, theirs] for logits in a.logits(coefficients, a.linear))
            parts = [x for x in map(_solution, linear, targets) if x is not None]
            return np.concatenate(parts) if len(parts) == len(linear) else None

        point = reproduced(generic_point(len(a.confounding.basis)))
        if point is None:
            return None
        pairs = zip(a.predictors, b.predictors)
        edges = [large for own, large in pairs if own.fixed in (0, 1) and large.width]
        is_lost = any(edge.width > 1 for edge in edges)
        # Under a null such as phi(t) p(t), phi(g + t) p(t) cannot separate its last phi and p.
        phi, p = b.linear
        is_lost |= ridges(phi, p, point).size > b.confounding.ridges.size

        def embed() -> Array:
            own = reproduced(a.confounding.basis @ small.theta)
            return b.starts[0] if own is None else b.confounding.theta_near(own)

        names = tuple(edge.name for edge in edges)
        return Nesting(names, LOST_PARAMETERS if is_lost else None, embed)


def _solution(linear: Linear, logits: Array) -> Array | None:
    """The coefficients that give these logits, if there are any."""
    matrix, offset = linear
    if not matrix.shape[1]:
        return np.zeros(0) if np.allclose(logits, offset, rtol=0, atol=_EXACT) else None
    target = np.where(np.isinf(logits), np.sign(logits) * _NEAR_EDGE, logits - offset)
    found = linear.nearest(target)
    return found if np.abs(found @ matrix - target).max() <= _EXACT else None
