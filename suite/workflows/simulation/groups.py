"""The rows at each sample size, when a model has random effects and a size counts its groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.likelihood import Generates, HasCorrelation
from suite.numerics import Array
from suite.workflows.simulation import sizes as sizing


@dataclass(frozen=True)
class Design:
    """`units` has each row's outermost group. Where factors cross there is only one, the data."""

    likelihoods: list[Generates]
    units: Array

    @classmethod
    def of(cls, likelihoods: list[Generates]) -> Self | None:
        """None if no model has random effects or correlated errors."""
        every = [
            each.unit_of_rows
            for each in likelihoods
            if each.model.random_terms or isinstance(each, HasCorrelation)
        ]
        if not every:
            return None
        widest = min(every, key=np.max)
        is_whole = (pd.Series(widest).groupby(own).nunique().max() == 1 for own in every)
        return cls(likelihoods, widest * all(is_whole))

    @property
    def count(self) -> int:
        return int(self.units.max()) + 1

    @property
    def name(self) -> str:
        """What a size counts."""
        return "groups" if self.count > 1 else "copies"

    @property
    def default_sizes(self) -> list[int]:
        return [self.count * times for times in ((1, 2, 4) if self.count > 1 else (1,))]

    def rows_at(self, size: int) -> int:
        """About how many."""
        return round(size * self.likelihoods[0].n / self.count)

    def sample(self, size: int) -> sizing.Sample:
        """A systematic sample of whole groups, with like ones side by side. So the arms of a trial
        stay balanced, and a multiple of the groups is exactly that many copies of the design."""
        if size < min(2, self.count) or self.rows_at(size) > sizing.MOST_ROWS:
            raise InputError(
                f"a size counts {self.name} here, and {size:,} of them have {self.rows_at(size):,} "
                f"rows. Give from 2 groups to the limit of {sizing.MOST_ROWS:,} rows."
            )
        first, rng = self.likelihoods[0].expanded(), np.random.default_rng(0)
        weights = sizing.row_weights(self.likelihoods[0]).astype(int)
        rows = np.repeat(np.arange(len(weights)), weights)
        members = pd.Series(rows).groupby(self.units[rows]).indices
        labels = {name for each in self.likelihoods for name in each.label_columns}
        of_rows = sizing.kinds_of_rows(first, labels)
        kinds = np.bincount(
            self.units[rows], rng.random(of_rows.max() + 1).round(6)[of_rows]
        ).round(6)
        for _ in range(sizing.ATTEMPTS):
            order = np.lexsort((rng.random(self.count), kinds))
            chosen = [
                rows[members[unit]] for unit in order[sizing.systematic(np.ones(self.count), size)]
            ]
            sample = sizing.Sample(
                np.concatenate(chosen), np.repeat(range(size), list(map(len, chosen)))
            )
            if all(sizing.has_full_rank(each, np.unique(sample.rows)) for each in self.likelihoods):
                return sample
        raise InputError(f"{size:,} of these groups cannot identify the models. Use larger sizes.")
