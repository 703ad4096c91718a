"""The base of the kinds whose rows are independent draws from a family."""

import copy
from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np

from suite.data import Dataset
from suite.design import Rows
from suite.families.laws import Params
from suite.families.normalization import require_normalized
from suite.families.quantity import Quantity
from suite.likelihood import Event, RowWise
from suite.likelihood.capabilities import repeated
from suite.numerics import Array
from suite.numerics.surface import central_differences
from suite.response import Distribution, Outcome, Response
from suite.response.censoring import censor_like
from suite.spec.model import Model

_SEEN, _CHECKED = 101, 5  # rows that show where a density's mass lies, and at which it is checked


class FamilyRows(RowWise):
    """A kind adds its `pointwise` density, and the family's `params` on any rows."""

    families = None
    response_type: ClassVar[type[Response]] = Response

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.response = self.response_type(model, rows.data)
        self.outcome, self.law = self.response.outcome, self.response.law
        self._is_checked = model.resolved_family.is_built_in or not model.support.single

    @abstractmethod
    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        """The law's parameters on any rows."""

    @np.errstate(all="ignore")
    def check_density(self, theta: Array, is_interior: bool) -> None:
        """A family of one's own is integrated at rows that span the response. Refits of other
        data inherit the result."""
        if self._is_checked:
            return
        if not is_interior:  # so far out, a right formula may have lost its digits: go part way
            step = np.nan_to_num(theta - self.starts[0], posinf=0.0, neginf=0.0)
            theta = self.starts[0] + step / max(1.0, np.abs(step).max(initial=0.0))
        order = np.argsort(self.outcome.values[0])
        part = self.take(order[np.linspace(0, len(order) - 1, _SEEN).round().astype(int)])
        seen, transform = part.outcome.values[0], self.response.transform
        seen = transform(seen) if transform else seen
        given = self.law.given(part.params(theta, part.data, part.outcome))
        etas = np.column_stack([np.broadcast_to(p.eta, _SEEN) for p in given.values()])
        rows = np.linspace(0, _SEEN - 1, _CHECKED, dtype=int)
        for row in {etas[row].tobytes(): row for row in rows}.values():
            params = {name: Quantity(eta, given[name].link) for name, eta in zip(given, etas[row])}
            require_normalized(self.law.family, seen[row], params, seen)
        self._is_checked = True

    @property
    def event(self) -> Event:
        response, outcome, support = self.response, self.outcome, self.model.support
        return Event(
            self.rows,
            self.model.responses,
            response.has_density(outcome),
            trials=response.given(self.data, None)["trials"] if support.trials else None,
            censored=None if outcome.lower is None or outcome.exact.all() else outcome,
            step=self.model.rounded,
            has_atom=self.law.atom,
            censored_counts=support.discrete if self.model.conditions else None,
        )

    @property
    def n(self) -> float:
        return len(self.data) if self.weights is None else float(self.weights.sum(-1).mean())

    @property
    def unit_of_rows(self) -> Array:
        return np.arange(len(self.data))

    @property
    def units(self) -> Dataset:
        return self.data

    @property
    def frequencies(self) -> Array:
        return np.ones(len(self.data)) if self.weights is None else self.weights

    def scores(self, theta: Array) -> Array:
        return central_differences(self.pointwise, theta)

    @property
    def _weight_axes(self) -> int:
        return 0 if self.weights is None else self.weights.ndim

    @property
    def is_batch(self) -> bool:
        return max(self.outcome.values[0].ndim, self._weight_axes) > 1

    @property
    def members(self) -> int:
        return len(self.frequencies if self._weight_axes > 1 else self.outcome.values[0])

    def member(self, at: int) -> Self:
        if self._weight_axes < 2:
            return self.with_outcome(self.outcome.select(at))
        weights = self.frequencies[at]
        return self.with_weights(weights).take(np.flatnonzero(weights))

    def distribution(self, theta: Array, data: Dataset | None = None) -> Distribution:
        if data is not None:
            return Distribution(self.response, self.params(theta, data), len(data))
        params = self.params(theta, self.data, self.outcome)
        return Distribution(self.response, params, len(self.data), *self.response.window(self.data))

    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        values = self.with_own_gaps(self.distribution(theta).sample(rng, size))
        return censor_like(self.outcome, values, self.model.rounded, rng)

    def with_own_gaps(self, values: list[Array]) -> list[Array]:
        """New values for the fitted rows, less those that the real response lacks."""
        if not (self.model.support.visits or self.incomplete_columns(self.model)):
            return values
        missed = np.isnan(self.outcome.values)
        return [np.where(gaps, np.nan, new) for gaps, new in zip(missed, values)]

    def take(self, positions: Array) -> Self:
        weights = None if self.weights is None else self.weights[..., positions]
        outcome = self.outcome.select((..., positions))
        return self._varied(data=self.data.take(positions), outcome=outcome, weights=weights)

    def expanded(self) -> Self:
        if self.weights is None:
            return self
        return self.take(repeated(self.weights)).with_weights(None)

    def with_outcome(self, outcome: Outcome) -> Self:
        return self._varied(outcome=outcome)

    def with_weights(self, weights: Array | None) -> Self:
        return self._varied(weights=weights)

    def with_trials(self, trials: int) -> Self:
        response = copy.copy(self.response)
        response.model = self.model.replace(trials=trials)
        return self._varied(model=response.model, response=response)
