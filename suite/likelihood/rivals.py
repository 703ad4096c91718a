"""The capabilities behind the estimators that rival maximum likelihood."""

from abc import abstractmethod
from typing import NamedTuple

from suite.families.residuals import Residual
from suite.likelihood.capabilities import Capability
from suite.numerics import Array


class DistanceFit(NamedTuple):
    """For each data set: the minimum, its covariance, and whether it was reached or is at infinity.
    `df` is that of an estimated residual variance."""

    theta: Array
    covariance: Array
    converged: Array
    at_infinity: Array
    df: float | None


class MinimumDistance(Capability):
    """The mean can be fitted by minimizing a sum of squared residuals."""

    lack = "a residual for each row"

    @property
    @abstractmethod
    def moves_mean(self) -> Array:
        """A mask of the coordinates of theta on which the mean depends."""

    @abstractmethod
    def minimize(self, residual: Residual, start: Array, ml: Array) -> DistanceFit:
        """On each data set. Its maximum likelihood estimate, `ml`, gives the rows' spread."""


class ErrorScale(NamedTuple):
    """The `coefficients` in each mean; and for each estimand, the power of the errors' scale that
    it grows with, and whether it is a spread, which has a chi-square interval."""

    coefficients: int
    powers: Array
    is_spread: Array


class NormalErrors(Capability):
    """Some models of the kind have normal errors, whose variance a divisor makes unbiased."""

    lack = "independent normal errors"

    @abstractmethod
    def error_scale(self) -> ErrorScale | str:
        """What that takes, or why no divisor does it."""
