"""What backends and inference see of a model bound to rows."""

from __future__ import annotations

import copy
from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from suite.data import Dataset
from suite.errors import InputError
from suite.families.laws import Params, Plain
from suite.families.links import IDENTITY, Link
from suite.families.modifiers import modified
from suite.likelihood.censoring import censor_like
from suite.likelihood.distribution import Distribution
from suite.likelihood.response import Outcome, Response
from suite.likelihood.rows import Rows
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.numerics.surface import Point
from suite.spec.model import Model


class Estimand(NamedTuple):
    """One line of the table of estimates. Intervals are made on the scale of `link`."""

    parameter: str
    term: str | None = None
    link: Link = IDENTITY
    aliased: bool = False

    @property
    def name(self) -> str:
        return self.parameter if self.term is None else f"{self.parameter}.{self.term}"


class Likelihood(ABC):
    """A surface over `theta`, a well-scaled vector of `size` free parameters.

    `take`, `with_outcome` and `with_weights` give the same model on other data, in the same
    coordinates. An outcome or weights with a leading axis make a batch of problems.
    """

    size: int
    estimands: list[Estimand]
    barrier: float | None = None

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        self.model, self.rows, self.seed = model, rows, seed
        self.data, self.weights = rows.data, rows.weights
        self.law = modified(Plain(model.distribution), model.components, model.zero)
        self.response = Response(model, self.law, rows.data)
        self.outcome = self.response.outcome
        self.notes: list[str] = []

    @abstractmethod
    def _evaluate(self, theta: Array, order: int, members: Array) -> Point: ...

    @abstractmethod
    def pointwise(self, theta: Array) -> Array:
        """Each row's log-likelihood, before its weight."""

    @abstractmethod
    def _starts(self) -> Array: ...

    @abstractmethod
    def estimate(self, theta: Array) -> tuple[Array, Array]:
        """The estimands on the scales of their links, and their Jacobian in theta."""

    @property
    @abstractmethod
    def to_coefficients(self) -> Array:
        """The invertible matrix from theta to the coefficients of the raw columns."""

    @abstractmethod
    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        """The law's parameters on any rows."""

    @property
    def n(self) -> float:
        return len(self.data) if self.weights is None else float(self.weights.sum(-1).mean())

    @property
    def frequencies(self) -> Array:
        """The weights, or ones where there are none."""
        return np.ones(len(self.data)) if self.weights is None else self.weights

    @lazy
    def starts(self) -> Array:
        """Starting points, as rows; several where there may be several maxima."""
        with np.errstate(all="ignore"):
            return self._starts()

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        """See `numerics.surface.Surface`. The last single point is remembered, since the verifier
        asks for the one at which the optimizer stopped."""
        key = theta.tobytes() if len(theta) == 1 and not self.is_batch else None
        last = self.__dict__.get("_last")
        if key is not None and last and last[0] == key and last[1] >= order:
            return last[2]
        point = self._evaluate(theta, order, np.arange(len(theta)) if members is None else members)
        with np.errstate(all="ignore"):
            bad = ~np.isfinite(point.value + point.gradient.sum(1) + point.hessian.sum((1, 2)))
        if bad.any():
            point.value[bad], point.gradient[bad], point.hessian[bad] = -np.inf, 0.0, 0.0
        self._last = key, order, point
        return point

    def value(self, theta: Array) -> float:
        return float(self.evaluate(theta[None], 0).value[0])

    def scores(self, theta: Array) -> Array:
        """The gradient of each row's log-likelihood, before its weight: (rows, size)."""
        steps = 1e-5 * np.eye(self.size)
        return (
            np.array([self.pointwise(theta + h) - self.pointwise(theta - h) for h in steps]).T
            / 2e-5
        )

    @property
    def is_batch(self) -> bool:
        return self.outcome.values[0].ndim > 1 or (
            self.weights is not None and self.weights.ndim > 1
        )

    @property
    def has_walls(self) -> bool:
        """Whether the supremum may lie on an edge at finite theta, which needs `with_barrier`."""
        return False

    @property
    def has_spikes(self) -> bool:
        """Mixtures and heavy tails can always pile density on single rows. By convention their
        fit is the best of the other maxima."""
        return self.model.components > 1 or self.model.distribution.starts > 1

    def degenerate(self, theta: Array) -> str | None:
        """Why this point cannot count as an estimate, however high it is."""
        return None

    def has_twins(self, theta: Array) -> bool:
        """Whether two components of a mixture coincide."""
        return False

    def arranged(self, theta: Array) -> Array:
        """The conventional one among points that differ only by a relabelling."""
        return theta

    def remarks(self, theta: Array) -> list[str]:
        """Notes on a verified estimate."""
        return []

    def fit_indices(self, loglik: float) -> dict[str, float]:
        """Measures of absolute fit that this kind of likelihood defines."""
        return {}

    def at_walls(self, theta: Array, earlier: Array) -> list[str]:
        """The parameters that are still closing on an edge, between two points of a barrier path."""
        return []

    def distribution(self, theta: Array, data: Dataset | None = None) -> Distribution:
        """Of the fitted rows, as truncated; or of new rows, before any truncation."""
        if data is not None:
            return Distribution(self.response, self.params(theta, data), len(data))
        params = self.params(theta, self.data, self.outcome)
        return Distribution(self.response, params, len(self.data), *self.response.window(self.data))

    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        """A new response for each row, or a batch of `size`, recorded as the real one was."""
        values = self.distribution(theta).sample(rng, size)
        if self.response.support.visits:
            values = [
                np.where(np.isnan(old), np.nan, new)
                for old, new in zip(self.outcome.values, values)
            ]
        return censor_like(self.outcome, values, self.model.rounded, rng)

    def take(self, positions: Array) -> Self:
        weights = None if self.weights is None else self.weights[..., positions]
        outcome = self.outcome.select((..., positions))
        return self._varied(data=self.data.take(positions), outcome=outcome, weights=weights)

    def expanded(self) -> Self:
        """With each row repeated by its weight, so that each copy can be drawn on its own."""
        if self.weights is None:
            return self
        if (self.weights != self.weights.round()).any() or self.n > 5e7:
            raise InputError("resampling needs whole weights that sum to at most 50,000,000.")
        return self.take(
            np.repeat(np.arange(len(self.data)), self.weights.astype(int))
        ).with_weights(None)

    def with_outcome(self, outcome: Outcome) -> Self:
        return self._varied(outcome=outcome)

    def with_weights(self, weights: Array | None) -> Self:
        return self._varied(weights=weights)

    def with_barrier(self, strength: float) -> Self:
        return self._varied(barrier=strength)

    def release(self) -> None:
        """Forget what was derived from the data. It is derived again if it is needed."""
        self.__dict__ = self.__getstate__()

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in self.__dict__.items()
            if name == "starts"
            or not (name == "_last" or isinstance(getattr(type(self), name, None), lazy))
        }

    def _varied(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other.__dict__.pop("starts", None)
        other.__dict__.update(changes)
        return other
