"""What a model with correlated errors offers beyond its likelihood."""

from abc import abstractmethod
from typing import NamedTuple

from suite.data import Dataset
from suite.likelihood.capabilities import Capability
from suite.numerics import Array, Num


class Pairs(NamedTuple):
    """Pairs of rows of one group, `apart` in the sense of `axis`. Each has the standardized errors
    of its rows, (2, pairs), the same once the model has `decorrelated` them, and the correlation
    that the model gives it."""

    axis: str
    apart: Array
    errors: Array
    decorrelated: Array
    fitted: Array


class HasCorrelation(Capability):
    """The errors of rows are correlated, so new rows are forecast from the fitted ones."""

    lack = "correlated errors"

    @property
    @abstractmethod
    def correlation_in_words(self) -> str:
        """What completes "The errors had ..."."""

    @property
    @abstractmethod
    def times(self) -> Array | None:
        """Each row's time, if the correlation is serial."""

    @abstractmethod
    def innovations(self, theta: Array) -> Array:
        """Errors made independent and standard normal, given any effects; of large data, those of
        the first rows."""

    @abstractmethod
    def pairs(self, theta: Array) -> Pairs:
        """Among those rows."""

    @abstractmethod
    def is_forecast(self, data: Dataset) -> bool:
        """Whether the `means` of these rows are forecasts of their values."""

    @abstractmethod
    def forecast_interval(
        self, theta: Array, data: Dataset, covariance: Array, critical: Num
    ) -> tuple[Array, Array]:
        """For those values, where theta has this covariance."""
