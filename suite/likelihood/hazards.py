"""The capabilities of models that compare rows, and leave their baseline unspecified."""

from abc import abstractmethod
from collections.abc import Collection, Iterator
from typing import NamedTuple

from suite.data import Dataset
from suite.families.links import Link
from suite.likelihood.adequacy import Events
from suite.likelihood.capabilities import Capability
from suite.numerics import Array
from suite.response import Outcome, Response


class Relative(Capability):
    """A row has a prediction only against others: a ratio of hazards, or its share of a stratum."""

    lack = "a comparison of rows"
    covariates: list[str]
    label_columns: Collection[str] = ()  # those that are labels even if they hold numbers
    prediction_name: str  # heads the column of predictions
    prediction_link: Link  # on whose scale their intervals are made

    @abstractmethod
    def log_predictions(self, theta: Array, data: Dataset, complete: Array) -> tuple[Array, Array]:
        """Those of the `complete` rows, NaN where there is none, and their gradients (size, rows)."""

    @abstractmethod
    def events(self, theta: Array) -> Events:
        """Those of the fitted rows, as seen and as expected."""

    @abstractmethod
    def conventions(self) -> Iterator[str]:
        """Sentences for a paper, on what the likelihood is of and what n counts."""


class Curves(NamedTuple):
    """An entry for each time of an event, in order within each stratum. `variance` is that of the
    cumulative hazard at known coefficients, and `gradient` (size, entries) is in theta."""

    stratum: Array
    time: Array
    at_risk: Array
    events: Array
    cumulative_hazard: Array
    variance: Array
    gradient: Array


class Trend(NamedTuple):
    """A score test that the coefficients of a term do not change with time."""

    term: str
    statistic: float
    df: int


class HasHazards(Relative):
    """Each row's hazard is a multiple of the baseline of its stratum."""

    lack = "a baseline hazard"
    response: Response

    @property
    def outcome(self) -> Outcome:
        return self.response.outcome

    @property
    @abstractmethod
    def stratum_names(self) -> Array:
        """That of each row's stratum, as `curves` spells it."""

    @abstractmethod
    def curves(self, theta: Array, row: Dataset | None) -> Curves:
        """For this row of covariates, or else the reference row."""

    @abstractmethod
    def strata_names(self, data: Dataset) -> Array:
        """Each row's stratum, as `Curves` names it."""

    @abstractmethod
    def trends(self, theta: Array) -> list[Trend]:
        """For each term, and last for all at once."""
