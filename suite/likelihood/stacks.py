"""The capability of fitting one model to many groups of rows at once."""

from abc import abstractmethod

from suite.likelihood.capabilities import Capability
from suite.numerics import Array
from suite.numerics.surface import Restricted


class Stacks(Capability):
    """Each group of rows can have a theta of its own, of which the estimands on their links'
    scales are a linear function."""

    lack = "a way to fit many groups at once"

    @abstractmethod
    def stacked(self, sizes: Array) -> tuple[Restricted, Array] | None:
        """For consecutive groups with these numbers of rows: a surface with a member for each, in
        coordinates that suit the group and start at 0; and the groups for which that member is
        the very model that their rows alone would give.

        None if the model learns more than its coefficients from its rows, or may have several maxima.
        """
