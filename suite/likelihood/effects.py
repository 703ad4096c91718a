"""What a model with random effects offers beyond its likelihood."""

from abc import abstractmethod
from typing import Literal, NamedTuple, Self

import pandas as pd

from suite.data import Dataset
from suite.likelihood.adequacy import Variances
from suite.likelihood.capabilities import Capability, RowWise
from suite.numerics import Array

Groups = Literal["known", "zero", "average"]


class Integration(NamedTuple):
    """How the effects are integrated out, and any `reason` for an approximation."""

    method: Literal["exact", "quadrature", "laplace"]
    reason: str = ""


class HasEffects(Capability):
    """Rows are independent given effects that their groups share."""

    lack = "random effects"
    integration: Integration

    @property
    @abstractmethod
    def group_counts(self) -> dict[str, int]:
        """The number of groups of each grouping."""

    @abstractmethod
    def nodes(self, theta: Array) -> int:
        """The most nodes an axis that quadrature takes for a group."""

    @abstractmethod
    def vanishing(self, at: int) -> list[Array]:
        """For each standard deviation in this estimand, the matrix C such that it is zero just
        where C theta is. A correlation has two, and a fixed coefficient none."""

    @abstractmethod
    def in_new_groups(self, data: Dataset) -> Array:
        """Which rows have a group that was not fitted."""

    def is_singular(self, theta: Array) -> bool:
        """Whether the covariance of the effects is."""
        return any(not theta[places[0]] for places in self.collapsible)

    @abstractmethod
    def theta_of_components(self, linked: Array) -> Array:
        """A theta that gives the standard deviations and correlations these values, on their
        links' scales, and is otherwise zero. It is NaN if they contradict each other."""

    @abstractmethod
    def variances(self, theta: Array) -> Variances | None:
        """Of the first parameter's linear predictor, if all the effects are on it."""

    @abstractmethod
    def group_effects(self, theta: Array) -> pd.DataFrame:
        """group, level, parameter, term, and the effect's conditional `mode` and `sd`."""

    @abstractmethod
    def predicting(self, groups: Groups) -> Self:
        """A copy whose predictions use the effects of known groups, zero, or their average."""

    @abstractmethod
    def nudged(self, step: float) -> list[Self]:
        """Copies in which the effects of known groups have moved by this many conditional standard
        deviations, each along one of their independent axes."""

    @abstractmethod
    def average_survival(self, theta: Array, data: Dataset, times: Array) -> Array:
        """Each row's chance of exceeding its time, averaged over any effects that are not known."""

    @abstractmethod
    def given_effects(self, theta: Array) -> tuple[RowWise, Array]:
        """The model of independent rows that has the effects at their modes, and its theta."""
