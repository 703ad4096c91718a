"""The reference grid of marginal means (Searle, Speed and Milliken 1980)."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.data.dataset import Column, Origin
from suite.errors import InputError, listed
from suite.inference.covariates import Covariate
from suite.inference.delta import Function
from suite.inference.predict import with_stand_ins
from suite.inference.quantities import Predictand
from suite.numerics import Array

MOST_ROWS = 200_000
_FEW_COMBINATIONS = 64  # up to which no shortcut is looked for
_PROBES = 30  # combinations on which the shortcut is checked
_ADDITIVE = 1e-9  # relative to the values: the most that rounding makes it miss by


@dataclass(eq=False)
class Grid:
    """Each of its cells is a combination of the `focal` covariates' values. A cell's mean is over
    the values of the others, weighted equally or in proportion to their frequencies."""

    covariates: Mapping[str, Covariate]
    values: dict[str, Column]
    focal: list[str]
    proportional: bool

    @classmethod
    def of(
        cls,
        covariates: Mapping[str, Covariate],
        focal: list[str],
        at: Mapping[str, object],
        proportional: bool,
    ) -> Grid:
        values = {}
        for name, covariate in covariates.items():
            if name in at:
                values[name] = covariate.chosen(at[name])
            else:
                levels = covariate.levels
                values[name] = np.array([covariate.mean]) if levels is None else levels
        return cls(covariates, values, focal, proportional)

    @property
    def shape(self) -> list[int]:
        return [len(self.values[name]) for name in self.focal]

    @property
    def index(self) -> pd.MultiIndex:
        shown = [self.covariates[name].shown(self.values[name]) for name in self.focal]
        return pd.MultiIndex.from_tuples(list(itertools.product(*shown)), names=self.focal)

    @property
    def averaged(self) -> list[str]:
        return [x for x, values in self.values.items() if x not in self.focal and len(values) > 1]

    @property
    def held(self) -> dict[str, object]:
        single = (x for x, values in self.values.items() if len(values) == 1)
        return {
            x: self.covariates[x].shown(self.values[x])[0] for x in single if x not in self.focal
        }

    def means(self, predictand: Predictand) -> tuple[Function, list[str]]:
        """The cells' means (outputs, cells) as a function of the point, and the outputs' labels."""
        others = [name for name in self.averaged if name in predictand.covariates]
        codes, weights = self._combinations(predictand, others)
        rows = self._rows(predictand, others, codes)
        values, link, shape = predictand.on(rows), predictand.averaging, (-1, len(weights))
        is_known = predictand.is_known(rows).reshape(shape).all(1)

        def means(point: Array) -> Array:
            found = values(point)
            if len(weights) > 1:
                found = link.inverse(link.forward(found).reshape(len(found), *shape) @ weights)
            return np.where(is_known, found, np.nan)

        return means, predictand.labels(rows)

    def _combinations(self, predictand: Predictand, others: list[str]) -> tuple[Array, Array]:
        """Codes (others, combinations), and the weights that give the mean over all of them.

        Where blocks of factors add up, each need only be varied alone, so that twenty factors of
        two levels take 41 combinations in place of a million.
        """
        sizes = np.array([len(self.values[name]) for name in others], dtype=int)
        blocks = [np.arange(len(others))]
        if math.prod(sizes.tolist()) > _FEW_COMBINATIONS:
            apart = _interacting(predictand, others)
            blocks = apart if self._adds_up(predictand, others, sizes, apart) else blocks
        counts = [math.prod(sizes[block].tolist()) for block in blocks]
        self._require_room(sum(counts), others)
        codes = [np.zeros((len(others), count), dtype=int) for count in counts]
        for own, block, count in zip(codes, blocks, counts):
            own[block] = np.indices(sizes[block].tolist()).reshape(len(block), count)
        shares = [self._shares(name) for name in others]
        weights = np.concatenate(
            [
                math.prod((shares[j][own[j]] for j in block), start=np.ones(own.shape[1]))
                for own, block in zip(codes, blocks)
            ]
        )
        weights[0] -= len(blocks) - 1  # every block has counted the first combination
        return np.hstack(codes), weights

    def _shares(self, name: str) -> Array:
        values = self.values[name]
        if self.proportional:
            return self.covariates[name].shares(values)
        return np.full(len(values), 1 / len(values))

    def _adds_up(
        self, predictand: Predictand, others: list[str], sizes: Array, blocks: list[Array]
    ) -> bool:
        """Whether two combinations can trade any blocks and keep their total."""
        rng = np.random.default_rng(0)
        one, other = rng.integers(sizes[:, None], size=(2, len(sizes), _PROBES))
        traded = np.zeros(one.shape, dtype=bool)
        for block in blocks:
            traded[block] = rng.random(_PROBES) < 0.5
        codes = np.hstack([one, other, np.where(traded, other, one), np.where(traded, one, other)])
        self._require_room(codes.shape[1], others)
        values = predictand.on(self._rows(predictand, others, codes))(predictand.point)
        linked = predictand.averaging.forward(values).reshape(-1, 4, _PROBES)
        misses = np.abs(linked[:, :2].sum(1) - linked[:, 2:].sum(1))
        return not (misses > _ADDITIVE * np.abs(linked).sum(1)).any()

    def _require_room(self, combinations: int, others: list[str]) -> None:
        if combinations * math.prod(self.shape) > MOST_ROWS:
            raise InputError(
                f"the combinations of {listed([*self.focal, *others])} are past the limit of "
                f"{MOST_ROWS:,}. Hold some at one value with at, or use effects."
            )

    def _rows(self, predictand: Predictand, others: list[str], codes: Array) -> Dataset:
        """Each cell with each combination, which varies fastest."""
        cells = np.indices(self.shape).reshape(len(self.focal), -1)
        count = cells.shape[1] * codes.shape[1]
        own = dict(zip(self.focal, np.repeat(cells, codes.shape[1], axis=1)))
        own |= dict(zip(others, np.tile(codes, cells.shape[1])))
        columns: dict[str, Column] = {}
        for name in predictand.covariates:
            values = self.values[name][own.get(name, np.zeros(count, dtype=int))]
            columns |= self.covariates[name].set_to(values)
        seen, origin = predictand.likelihood.data, Origin("the grid of means")
        rows = replace(seen, columns=columns, rows=range(count), origin=origin)
        return with_stand_ins(predictand.likelihood, rows)


def _interacting(predictand: Predictand, names: list[str]) -> list[Array]:
    """The positions of the names, in blocks such that no term has columns of two."""
    owner = np.arange(len(names))
    for term in (term for formula in predictand.fit.model.formulas for term in formula.terms):
        joined = owner[np.isin(names, [name for factor in term for name in factor.names()])]
        if len(joined) > 1:
            owner[np.isin(owner, joined)] = joined[0]
    return [np.flatnonzero(owner == block) for block in np.unique(owner)]
