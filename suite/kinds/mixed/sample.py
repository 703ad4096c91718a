"""Rows in groups as data: their independent units, and other data sets of the same model."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from suite.design import Rows
from suite.kinds.mixed.cells import copied
from suite.kinds.mixed.conditional import Conditional
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.marginal import Marginal
from suite.kinds.mixed.part import shifts_of
from suite.kinds.mixed.runs import Runs
from suite.likelihood import Generates, HasEffects
from suite.numerics import Array
from suite.numerics.surface import central_differences
from suite.response import Outcome
from suite.spec.model import Model


class GroupedRows(Generates, HasEffects):
    """theta * `unit` are the coefficients of the `conditional` model, and then the entries of L.

    `codes` (factors, rows) has the rows' groups. A batch has several responses, or the `counts`
    (members, units) of the copies of each unit.
    """

    counts: Array | None = None

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.conditional = conditional = Conditional(model, rows, seed)
        self.response, self.outcome = conditional.response, conditional.outcome
        self.effects = effects = Effects(conditional.parameters, rows)
        self.codes, self.size = effects.codes, effects.size
        self.effect_units = np.ones(effects.count)
        for channel in effects.channels:
            self.effect_units[channel.effects] = self._unit_of(channel.predictors[0])
        self.unit = np.r_[conditional.unit, [self.effect_units[j] for j, _ in effects.entries]]
        if effects.terms and effects.is_nested:
            self.unit_name = "group"

    @np.errstate(all="ignore")
    def _unit_of(self, at: int) -> float:
        """That of the predictor's own coefficients, or where it has none, of its curvature."""
        conditional = self.conditional
        if len(own := conditional.unit[conditional.parameters.predictors[at].at]):
            return own[0]
        block, start = conditional.sample, conditional.starts[:1] * conditional.unit
        size = np.mean(np.abs(block.pointwise(block.values(start, 2)).second[at, at])) ** -0.5
        return size if 0 < size < np.inf else 1.0

    def withholds(self, capability: type) -> tuple[str, str] | None:
        if capability is HasEffects and not self.effects.terms:
            return "needs random effects, and it has none", "Add one, such as (1 | g)."
        return None

    @cached_property
    def marginal(self) -> Marginal:
        effects, rows = self.effects, self.conditional
        about = self.integration.method, self.unit, rows.is_batch
        return Marginal(rows.whole, effects, self.codes, effects.columns(self.data), *about)

    @property
    def n(self) -> float:
        return self.conditional.n

    @property
    def group_counts(self) -> dict[str, int]:
        return {term.group: int(self.codes[term.factor].max()) + 1 for term in self.effects.terms}

    @np.errstate(all="ignore")
    def nodes(self, theta: Array) -> int:
        return self.marginal.refinement(theta * self.unit)[0]

    @property
    def unit_of_rows(self) -> Array:
        if not self.effects.terms:
            return np.arange(len(self.data))
        return self.codes[-1] * self.effects.is_nested

    @property
    def frequencies(self) -> Array:
        return (
            np.ones(self.unit_of_rows.max() + 1)
            if self.effects.terms
            else self.conditional.frequencies
        )

    @np.errstate(all="ignore")
    def pointwise(self, theta: Array) -> Array:
        return self.marginal.by_unit(theta * self.unit)

    def scores(self, theta: Array) -> Array:
        return central_differences(self.pointwise, theta)

    def take(self, positions: Array) -> Self:
        units = Runs(np.bincount(self.unit_of_rows))
        chosen = Runs(units.lengths[positions])
        moves = chosen.spread(units.starts[positions] - chosen.starts)
        rows = np.argsort(self.unit_of_rows, kind="stable")[np.arange(len(moves)) + moves]
        copies = chosen.spread(np.arange(len(positions)))
        return self._on(self.conditional.take(rows), **self._groups_of(rows, copies))

    def resampled(self, rows: Array, copies: Array) -> Self:
        return self._on(self.conditional.resampled(rows, copies), **self._groups_of(rows, copies))

    def _groups_of(self, rows: Array, copies: Array) -> dict[str, Array]:
        """The attributes that hold groups, on these rows of these copies of the data."""
        codes = [copied(own[rows], copies) for own in self.codes]
        return {"codes": np.array(codes, dtype=int).reshape(-1, len(rows))}

    def with_weights(self, weights: Array | None) -> Self:
        """Weights count whole copies of units, each of which has effects of its own."""
        if weights is None:
            return self
        counts = np.rint(weights).astype(int)
        if counts.ndim > 1:
            return self._varied(counts=counts)
        return self.take(np.repeat(np.arange(len(counts)), counts))

    def expanded(self) -> Self:
        if self.weights is None:
            return self
        rows = self.conditional.expanded()
        return self._on(rows, codes=self.codes.repeat(self.weights.astype(int), axis=1))

    @property
    def is_batch(self) -> bool:
        return self.counts is not None or self.conditional.is_batch

    @property
    def members(self) -> int:
        return self.conditional.members if self.counts is None else len(self.counts)

    def member(self, at: int) -> Self:
        if self.counts is None:
            return self._on(self.conditional.member(at))
        if at not in self._members:
            self._members[at] = self.with_weights(self.counts[at])
        return self._members[at]

    @cached_property
    def _members(self) -> dict[int, Any]:
        return {}

    def with_outcome(self, outcome: Outcome) -> Self:
        return self._on(self.conditional.with_outcome(outcome))

    def with_trials(self, trials: int) -> Self:
        return self._on(self.conditional.with_trials(trials))

    def simulate(self, theta: Array, rng: np.random.Generator, size: int | None = None) -> Outcome:
        given = self.with_new_effects(theta, self.data, self.codes, rng, size)
        return given.simulate(theta[: self.effects.first], rng, size)

    def with_new_effects(
        self, theta: Array, data: Any, codes: Array, rng: np.random.Generator, size: int | None
    ) -> Conditional:
        """The model of these rows, given effects that are drawn for each of their groups."""
        effects, leading = self.effects, () if size is None else (size,)
        root, drawn = effects.root((theta * self.unit)[None])[..., 0], []
        for own, width in zip(codes, effects.widths):
            drawn += list(rng.standard_normal((width, *leading, own.max() + 1))[..., own])
        by_row = np.tensordot(root, drawn, axes=1)
        return self.conditional.shifted(effects, shifts_of(effects, effects.columns(data), by_row))

    def _on(self, rows: Conditional, **changes: Any) -> Self:
        shared = {
            name: getattr(rows, name)
            for name in ("model", "data", "weights", "response", "outcome")
        }
        return self._varied(conditional=rows, counts=None, **shared, **changes)
