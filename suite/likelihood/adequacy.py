"""What some kinds of model offer to the measures of how well they fit."""

from abc import abstractmethod
from typing import NamedTuple

from suite.likelihood.base import Estimand
from suite.likelihood.capabilities import Capability
from suite.numerics import Array
from suite.numerics.concordance import FollowUp


class Events(NamedTuple):
    """For each row of a model that compares rows: the number of events that it was `expected` to
    have before its weight, and its linear predictor."""

    expected: Array
    risks: Array
    follow_up: FollowUp


class Variances(NamedTuple):
    """Of a linear predictor over the rows: from its `fixed` terms, from the effects of `groups`,
    and from effects whose groups are single `rows`. `level` is the fixed part with its offsets."""

    fixed: float
    groups: float
    rows: float
    level: Array


class Standardized(NamedTuple):
    """Values on their own scales, and their Jacobian in theta. A link gives a value's range."""

    estimands: list[Estimand]
    values: Array
    jacobian: Array


class Standardizes(Capability):
    """The model has a form in which every variable, observed or latent, has a variance of 1."""

    lack = "a covariance structure"

    @property
    @abstractmethod
    def has_paths(self) -> bool:
        """Whether it has loadings or regressions."""

    @abstractmethod
    def standardized(self, theta: Array) -> Standardized: ...
