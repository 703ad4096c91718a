"""A prior with all its constants, and the kinds whose models hold priors of their own."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from suite.errors import InputError
from suite.likelihood.base import Likelihood
from suite.likelihood.capabilities import Capability
from suite.numerics import Array, Point
from suite.parallel import Workers


class ProperPrior(ABC):
    """A density of theta that integrates to one.

    `error` is the Monte Carlo error of its logarithm, where a constant had to be simulated.
    `notes` say how it departs from the priors as they were written.
    """

    error: float = 0.0
    notes: tuple[str, ...] = ()

    @abstractmethod
    def log_density(self, theta: Array) -> Array:
        """At each row of theta."""

    @abstractmethod
    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """Rows of theta, spread about as the prior is."""

    @abstractmethod
    def widened(self, width: float) -> ProperPrior | None:
        """With each prior about `width` times as wide; None if none has a width to change."""

    def doubts(self, theta: Array) -> list[str]:
        """Why these draws may not be of the posterior under this density."""
        return []


class Chains(NamedTuple):
    """Draws of theta, (chains, draws, size), and whether each followed a divergence."""

    theta: Array
    diverging: Array


class HasOwnPriors(Capability):
    """The model holds its priors, and the library that it is written in samples its posterior.

    It is `is_conditional` if a row's likelihood may take its group's effects as given.
    """

    lack = "priors of its own"
    is_conditional: bool
    has_flat_priors: bool

    @property
    @abstractmethod
    def lacks_mode(self) -> str | None:
        """Why no maximum can stand for the model, if none can."""

    @property
    @abstractmethod
    def priors(self) -> dict[str, str]:
        """Each parameter's, in words."""

    @abstractmethod
    def native(self, theta: Array) -> Any:
        """A copy of the model as its library holds it, which starts at theta."""

    @abstractmethod
    def log_prior(self, theta: Array, order: int) -> Point:
        """On the parameters' own scales, with no Jacobian."""

    @abstractmethod
    def proper_prior(self) -> ProperPrior:
        """Refused unless every prior is known to integrate to one."""

    @abstractmethod
    def chains(
        self, draws: int, chains: int, acceptance: float, seed: int, workers: Workers
    ) -> Chains: ...

    @abstractmethod
    def values(self, theta: Array) -> Array:
        """The estimands on their own scales, on the last axis as theta is."""

    @abstractmethod
    def at_draws(self, theta: Array) -> Array:
        """Each unit's log-likelihood at the draws of `chains`: (chains, draws, units)."""


def lacks_mode(likelihood: Likelihood) -> str | None:
    return likelihood.lacks_mode if isinstance(likelihood, HasOwnPriors) else None


def require_mode(likelihood: Likelihood) -> None:
    """Refuse a model that has no maximum to report or to rank it by."""
    if cause := lacks_mode(likelihood):
        raise InputError(f"{cause}. Use compare with the criterion loo or evidence, and no other.")
