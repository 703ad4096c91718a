"""The likelihood of independent rows: every family, modifier, expression and mixture."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from suite.data import Dataset
from suite.errors import listed
from suite.families.laws import Params
from suite.likelihood import coefficients, mixtures
from suite.likelihood.admission import check_expressions, check_size
from suite.likelihood.base import Likelihood
from suite.likelihood.block import Block
from suite.likelihood.checks import finite_values
from suite.likelihood.response import Outcome
from suite.likelihood.rows import Rows
from suite.likelihood.starts import natural_units, starting_points
from suite.likelihood.values import Values
from suite.likelihood.wiring import Wiring
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.numerics.surface import Point
from suite.numerics.threads import BLOCK, row_blocks, spread
from suite.spec.model import Model
from suite.spec.syntax import Node

_SAMPLE = 4_000  # rows that suffice for starting values


class RowLikelihood(Likelihood):
    """theta * `unit` are the coefficients of the white design matrices."""

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self.wiring = Wiring(model, rows, self.response.labels)
        self.size = self.wiring.size
        self.estimands = coefficients.estimands(self.wiring)
        self._check_columns(self.data)
        check_size(self)
        self._describe()
        self.unit = np.ones(self.size)
        if self.size:
            with np.errstate(all="ignore"):
                self.unit = natural_units(self.sample, self.starts[0])
            self.__dict__["starts"] = self.starts / self.unit
        if model.symbols and not np.isfinite(self.value(self.starts[0])):
            check_expressions(self)

    def _check_columns(self, data: Dataset) -> None:
        for name in self.wiring.columns:
            if name not in self.model.predictor_columns:
                finite_values(Node("name", name), data)

    def _describe(self) -> None:
        for source in self.wiring.sources:
            if design := source.design:
                if design.aliased:
                    self.notes.append(
                        f"Aliased in {source.name}, and not counted: {listed(design.aliased)}."
                    )
                if constant := design.encoding.constant_factors:
                    self.notes.append(f"{listed(constant)} has only one level in these rows.")
        if self.response.is_labelled and self.response.support.trials:
            self.notes.append(f"p is the probability of {self.response.labels[1]!r}.")
        if "jacobian" in self.whole.seen and self.response.has_density(self.outcome).any():
            jacobian = np.sum(self.whole.seen["jacobian"].value * self.frequencies)
            self.notes.append(
                f"loglik includes {jacobian:.4f}, the log Jacobian of {self.model.transform}."
            )
        self.notes = list(dict.fromkeys(self.notes))

    @lazy
    def whole(self) -> Block:
        return self._block(self.data, self.outcome, self.weights)

    def _block(self, data: Dataset, outcome: Outcome | None, weights: Array | None) -> Block:
        arrays = {
            "seen": {} if outcome is None else self.response.observed(outcome, data),
            "given": self.response.given(data, outcome),
            "columns": {name: data[name] for name in self.wiring.columns},
            "weights": weights,
        }
        return Block(self.wiring, self.law, self.wiring.matrices(data), arrays, len(data))

    @property
    def _cells(self) -> int:
        """How many rows to work on at once: enough to outweigh Python, few enough that their
        columns, and their derivatives for every two predictors, stay near the cache."""
        footprint = max(self.size, len(self.wiring.predictors) ** 2 // 2, 1)
        return int(np.clip(650_000 // footprint, 2_048, 4 * BLOCK))

    @lazy
    def blocks(self) -> list[Block]:
        # Each block returns a Hessian, so wide models take longer blocks.
        widest = max((p.at.stop - p.at.start for p in self.wiring.predictors), default=0)
        parts = row_blocks(len(self.data), max(self._cells, widest**2 // 2))
        return [self.whole] if len(parts) == 1 else [self.whole.part(rows) for rows in parts]

    @lazy
    def sample(self) -> Block:
        """Enough of the rows to start from."""
        count = max(_SAMPLE, 20 * self.size)
        return self.whole if len(self.data) <= 2 * count else self.subsample(count).whole

    def subsample(self, count: int) -> RowLikelihood:
        """About `count` random rows, in runs of eight that share a cache line.

        Rare events carry most of the information, so many are kept and the rest are weighted up.
        """
        rng, rows, first = np.random.default_rng(0), len(self.data), self.outcome.values[0]
        runs = np.sort(rng.choice(rows // 8, count // 8, replace=False))
        chosen = (8 * runs[:, None] + np.arange(8)).ravel()
        share = np.mean(first[chosen] != 0)
        if 0.05 < share < 0.95 or not len(rare := np.flatnonzero((first != 0) == (share < 0.5))):
            return self.take(chosen)
        common = chosen[(first[chosen] != 0) != (share < 0.5)]
        kept = rare[:: 2 * len(rare) // count + 1]
        sample = self.take(np.r_[kept, common])
        stand_for = len(rare) / len(kept), (rows - len(rare)) / len(common)
        weights = np.repeat(stand_for, (len(kept), len(common))) * count / rows
        return sample.with_weights(weights if sample.weights is None else weights * sample.weights)

    def _starts(self) -> Array:
        if not self.size:
            return np.zeros((1, 0))
        return starting_points(self.sample, np.random.default_rng(self.seed)) / self.unit

    def _evaluate(self, theta: Array, order: int, members: Array) -> Point:
        scaled, blocks, batched = theta * self.unit, self.blocks, self.is_batch
        chunks = row_blocks(len(theta), max(1, self._cells // blocks[0].rows))

        def work(task: tuple[slice, Block]) -> Point:
            chunk, block = task
            block = block.of_members(members[chunk]) if batched else block
            return block.evaluate(scaled[chunk], order, self.barrier)

        points = spread(work, [(chunk, block) for chunk in chunks for block in blocks])
        value, gradient, hessian = points[0]
        with np.errstate(all="ignore"):
            if len(points) > 1:
                groups = [
                    points[at : at + len(blocks)] for at in range(0, len(points), len(blocks))
                ]
                value, gradient, hessian = (
                    np.concatenate([sum(point[part] for point in group) for group in groups])
                    for part in range(3)
                )
            if order == 2:
                hessian = hessian * self.unit * self.unit[:, None]
            return Point(value, gradient * self.unit, hessian)

    def _values(self, block: Block, theta: Array, order: int = 0) -> Values:
        return block.values((theta * self.unit)[None], order)

    def _pointwise(self, block: Block, theta: Array) -> Array:
        return np.broadcast_to(block.pointwise(self._values(block, theta)), (1, block.rows))[0]

    def pointwise(self, theta: Array) -> Array:
        return np.concatenate(spread(lambda block: self._pointwise(block, theta), self.blocks))

    def scores(self, theta: Array) -> Array:
        def score(block: Block) -> Array:
            return block.jacobian(block.pointwise(self._values(block, theta, order=1))) * self.unit

        return np.concatenate(spread(score, self.blocks))

    def values(
        self, theta: Array, data: Dataset, outcome: Outcome | None = None
    ) -> tuple[Values, Any]:
        """Every parameter on any rows, and what the family is given beside them."""
        if data is not self.data:
            self._check_columns(data)
        block = self.whole if data is self.data and outcome else self._block(data, outcome, None)
        values = self._values(block, theta)
        values.etas = [eta[0] for eta in values.etas]
        return values, block.given

    @np.errstate(all="ignore")
    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        values, given = self.values(theta, data, outcome)
        return values.params(given)

    @property
    def to_coefficients(self) -> Array:
        return coefficients.linear_map(self.wiring) * self.unit

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        return coefficients.estimate(self.wiring, self.to_coefficients, theta)

    @property
    def has_walls(self) -> bool:
        return bool(self.wiring.walls)

    @np.errstate(all="ignore")
    def at_walls(self, theta: Array, earlier: Array) -> list[str]:
        now, before = (self.whole.clearances(self._values(self.whole, t)) for t in (theta, earlier))
        closing = [
            f"{name} reaches {edge} on some rows"
            for (name, edge, log), (_, _, old) in zip(now, before)
            if np.any(log < old - 1)
        ]
        return list(dict.fromkeys(closing))

    @np.errstate(all="ignore")
    def degenerate(self, theta: Array) -> str | None:
        block = self.sample
        if self.response.support.discrete or self.model.rounded or not self.size:
            return None
        seen = block.arrays["seen"]
        size = np.log(np.abs(np.atleast_2d(seen["y"]))).sum(0) - seen.get("jacobian", 0.0)
        point = seen["lower"] == seen["upper"] if "lower" in seen else True
        # A density this high means a spread near the precision of the data.
        highest = (20 if self.has_spikes else 29) * len(self.response.labels)
        if np.any(point & (self._pointwise(block, theta) + size > highest)):
            return "some rows are fitted exactly, so the likelihood grows without bound"
        return (
            mixtures.collapsed(block, self._values(block, theta))
            if self.model.components > 1
            else None
        )

    def has_twins(self, theta: Array) -> bool:
        places = [mixtures.own_coefficients(self.wiring, scope) for scope in self.wiring.scopes]
        own, unit = [(theta * self.unit)[at] for at in places], self.unit[places[0]]
        return any(np.abs((a - b) / unit).max() < 1e-3 for a, b in itertools.combinations(own, 2))

    @np.errstate(all="ignore")
    def arranged(self, theta: Array) -> Array:
        if self.model.components == 1:
            return theta
        return mixtures.in_order(self.sample, theta * self.unit) / self.unit
