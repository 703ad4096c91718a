"""The normal distribution of new rows, given the fitted ones."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from suite.kinds.correlated.joint import Joint, Moments
from suite.kinds.mixed.cells import first_rows
from suite.numerics import Array, batches
from suite.numerics.batching import MEMORY_CELLS


@dataclass(eq=False)
class Forecast:
    """`new` and `positions` are those of the new rows, and `codes` their groups among the joint's,
    or -1.

    Units are independent, so one column of covariances, a layer, serves a new row of each.
    """

    joint: Joint
    coefficients: Array
    new: Moments
    positions: Array
    codes: Array

    def __post_init__(self) -> None:
        self.fitted, self.solved = self.joint.at(self.coefficients)
        self.count = len(self.positions)

    @cached_property
    def mean(self) -> Array:
        mean = np.zeros(self.count) + np.ravel(self.new.mean)
        pulls = self.solved.pulls[0, 0] / self.fitted.sigma[0]
        for partners, covariances in self._layers():
            mean += self._by_new_row(partners, covariances * pulls)
        return mean

    @cached_property
    def variance(self) -> Array:
        variance = self.new.sigma[0] ** 2 + (self.new.loadings[:, 0] ** 2).sum(0)
        for partners, covariances in self._layers():
            solved = self.joint.solved(self.coefficients[None], self.fitted, covariances[:, None])
            pulls = solved.pulls[: len(partners), 0] / self.fitted.sigma
            variance -= self._by_new_row(partners, covariances * pulls)
        return variance.clip(0)

    def _by_new_row(self, partners: Array, values: Array) -> Array:
        return np.bincount(partners.ravel() + 1, values.ravel(), self.count + 1)[1:]

    def _layers(self) -> Iterator[tuple[Array, Array]]:
        """In batches, each fitted row's partner among the new ones, or -1, and their covariance."""
        units = self.joint.slots.unit_of_rows
        ties = [
            pd.DataFrame(
                {"row": np.flatnonzero(new >= 0), "unit": units[first_rows(own)][new[new >= 0]]}
            )
            for own, new in zip(self.joint.codes, self.codes)
        ]
        tied = pd.concat(ties).drop_duplicates()
        layers = tied.groupby("unit").cumcount().to_numpy()
        for part in batches(layers.max(initial=-1) + 1, len(units), MEMORY_CELLS // 5):
            chosen = (part.start <= layers) & (layers < part.stop)
            table = np.full((part.stop - part.start, units[-1] + 1), -1)
            table[layers[chosen] - part.start, tied["unit"][chosen]] = tied["row"][chosen]
            yield table[:, units], self._covariances(table[:, units])

    def _covariances(self, partners: Array) -> Array:
        joint, structure = self.joint, self.joint.structure
        is_shared = (self.codes[:, partners] == joint.codes[:, None]) & (partners >= 0)
        layer, row = np.nonzero(is_shared[-1])
        new, parameters = partners[layer, row], self.coefficients[None, joint.effects.size :]
        apart = structure.separations(joint.rows.positions[row], self.positions[new])
        found = np.zeros(partners.shape)
        found[layer, row] = structure.correlations(parameters, apart)[0]
        found *= self.fitted.sigma * self.new.sigma[0, partners]
        factors = np.repeat(np.arange(len(joint.effects.widths)), joint.effects.widths)
        for factor, ours, theirs in zip(factors, self.fitted.loadings, self.new.loadings):
            found += is_shared[factor] * ours * theirs[0, partners]
        return found
