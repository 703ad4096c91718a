"""How a smaller model lies in a function's: inside it, on a bound, or where other parameters have
lost their effect."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from suite.kinds.custom.climb import climb
from suite.kinds.custom.keys import bounds_of, free_names, held
from suite.likelihood import Candidate, Nesting
from suite.likelihood.nesting import LOST_PARAMETERS
from suite.numerics import TIE, TOLERANCE, Array
from suite.process import quiet

if TYPE_CHECKING:
    from suite.kinds.custom.likelihood import FunctionLikelihood

_SAME_HEIGHT = 20 * TOLERANCE


@dataclass(eq=False)
class FunctionCandidate(Candidate):
    likelihood: FunctionLikelihood
    theta: Array

    def contains(self, small: Candidate) -> Nesting | None:
        """It is proved only of the same function, with more parameters held."""
        ours, theirs = self.likelihood.model, small.likelihood.model
        if not (
            isinstance(small, FunctionCandidate)
            and ours.loglik == theirs.loglik
            and (ours.start | ours.params).keys() == (theirs.start | theirs.params).keys()
            and ours.params.items() <= theirs.params.items()
            and all(bounds_of(ours, x) == bounds_of(theirs, x) for x in free_names(theirs))
        ):
            return None
        extra = {x: value for x, value in held(theirs).items() if x not in ours.params}
        if any(np.clip(value, *bounds_of(ours, x)) != value for x, value in extra.items()):
            return None
        edges = tuple(x for x, value in extra.items() if value in bounds_of(ours, x))
        height = small.likelihood.value(small.theta)
        is_lost = len(extra) > 1 and any(self._reaches(height, *pair) for pair in extra.items())
        return Nesting(edges, LOST_PARAMETERS if is_lost else None)

    def asserted(self, loglik: float, df: int) -> Nesting:
        """The smaller model is looked for with each parameter on a bound, or at 0. If that one
        change reaches it although it has several parameters fewer, the rest have no effect."""
        for name in free_names(self.likelihood.model):
            lower, upper = bounds = bounds_of(self.likelihood.model, name)
            for value in dict.fromkeys([lower, upper, np.clip(0.0, lower, upper)]):
                is_telling = np.isfinite(value) and (df > 1 or value in bounds)
                if is_telling and self._reaches(loglik, name, value):
                    edges = (name,) if value in bounds else ()
                    return Nesting(edges, LOST_PARAMETERS if df > 1 else None, asserted=True)
        return Nesting(asserted=True)

    def _reaches(self, height: float, name: str, value: float) -> bool:
        """Whether the maximum with this one parameter held is of that height."""
        terms, weights = self.likelihood.terms, self.likelihood.row_weights
        others = np.array([other != name for other in terms.links])
        for origin in (self.likelihood.to_coefficients @ self.theta, self.likelihood.start):
            with quiet():
                summit = climb(terms.holding(name, value), weights, origin[others], tolerance=TIE)
            if summit and abs(summit.height - height) < _SAME_HEIGHT:
                return True
        return False
