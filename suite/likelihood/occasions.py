"""What a model of capture histories offers beyond its likelihood."""

from abc import abstractmethod

from suite.data import Dataset
from suite.likelihood.capabilities import RowWise
from suite.numerics import Array


class HasOccasions(RowWise):
    """Each row is an animal, with a chance `phi` of surviving each interval between occasions, and
    a chance `p` of being caught at its end. Theta leaves out whatever no data could estimate."""

    lack = "capture histories"

    @abstractmethod
    def first_captures(self, data: Dataset) -> Array:
        """The occasion on which each animal was marked, counted from 0."""

    @abstractmethod
    def chances(self, theta: Array, data: Dataset) -> dict[str, Array]:
        """phi and p, as (intervals, rows); NaN before the first capture, or where not estimable."""

    @abstractmethod
    def way_out(self, theta: Array, flat: Array) -> Array | None:
        """If some chances have reached 0 or 1: the direction among the `flat` ones that takes them
        further, and leaves the others as they are."""
