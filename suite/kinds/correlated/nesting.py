"""Nesting in a model with correlated errors: both its other parts and its structure must nest."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from suite.kinds.correlated.structure import Held
from suite.kinds.correlated.unstructured import Unstructured
from suite.kinds.mixed.nesting import MixedCandidate
from suite.likelihood import Candidate, Nesting

if TYPE_CHECKING:
    from suite.kinds.correlated.likelihood import CorrelatedLikelihood


@dataclass(eq=False)
class CorrelatedCandidate(Candidate):
    """`plain` is the model without its correlation."""

    likelihood: CorrelatedLikelihood
    plain: MixedCandidate

    def contains(self, small: Candidate) -> Nesting | None:
        if not (held := self._held(small)):
            return None
        rest = self.plain.contains(small.plain if isinstance(small, CorrelatedCandidate) else small)
        if not (rest and (embed := rest.embed)):
            return self._absorbs(small)
        irregular = rest.irregular or held.irregular
        return Nesting(
            rest.edges + held.edges, irregular, lambda: np.r_[embed(), held.parameters()]
        )

    def _held(self, small: Candidate) -> Held | None:
        ours = self.likelihood
        if not isinstance(small, CorrelatedCandidate):
            return ours.structure.independence()
        theirs = small.likelihood
        if not np.array_equal(ours.series, theirs.series):
            return None
        return ours.structure.holds(theirs.structure, small.plain.theta[theirs.effects.size :])

    def _absorbs(self, small: Candidate) -> Nesting | None:
        """A random intercept beside one free sigma is a correlation that all visits share."""
        ours = self.likelihood
        if not (isinstance(small, MixedCandidate) and isinstance(ours.structure, Unstructured)):
            return None
        theirs = small.likelihood
        if theirs.integration.method != "exact" or theirs.effects.count != 1:
            return None
        is_intercept = theirs.effects.terms[0].basis.has_intercept
        if not (is_intercept and theirs.marginal.linear.has_one_spread):
            return None
        rest = self.plain.contains(small.rows)
        if not (rest and np.array_equal(theirs.codes[0], ours.series)):
            return None
        return rest._replace(embed=None)
