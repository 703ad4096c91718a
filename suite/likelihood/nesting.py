"""Whether one model is a special case of another, and in what way."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from suite.likelihood.base import Likelihood
from suite.likelihood.capabilities import Capability
from suite.numerics import Array

MORE_COMPONENTS = "the number of components differs"
LOST_PARAMETERS = "some parameters have no effect under the null"


class Nesting(NamedTuple):
    """`edges` names the larger model's parameters that the smaller holds on a boundary.

    `irregular` says why no known distribution applies. `embed` gives the larger model's theta at
    the smaller one's estimate.
    """

    edges: tuple[str, ...] = ()
    irregular: str | None = None
    embed: Callable[[], Array] | None = None
    asserted: bool = False


class Candidate(ABC):
    """A fitted model, with what its kind needs to try it on either side of many pairs."""

    likelihood: Likelihood

    @abstractmethod
    def contains(self, small: Candidate) -> Nesting | None:
        """How the other model lies in this one; None unless that can be proved."""

    def asserted(self, loglik: float, df: int) -> Nesting:
        """How a model of this `loglik` and `df` fewer parameters lies in this one, given the
        user's word that it does."""
        return Nesting(asserted=True)

    def lies_in(self, large: Candidate) -> Nesting | None:
        """The reverse, for a larger model of a kind that does not know this one."""
        return None


class Nests(Capability):
    """The kind can prove which models are nested in one of its own."""

    lack = "rules for which models are nested"

    @abstractmethod
    def candidate(self, theta: Array, is_interior: bool) -> Candidate:
        """Given the estimate, and whether it is an interior maximum."""
