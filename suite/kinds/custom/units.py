"""A function's values gathered into the units that its model declares independent."""

from functools import cached_property

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import Rows
from suite.kinds.chosen import ChosenUnits
from suite.kinds.custom.function import Fault, Function, agree
from suite.kinds.custom.keys import ROWS
from suite.numerics import Array, Num
from suite.spec.model import Model


class DeclaredUnits(ChosenUnits):
    """The function is always called on all the rows, so it may carry a state from one to the next."""

    @classmethod
    def columns(cls, model: Model) -> list[str]:
        return [] if model.units in (None, ROWS) else [model.units]

    @classmethod
    def labels(cls, model: Model) -> list[str]:
        return cls.columns(model)

    def __init__(self, model: Model, rows: Rows, seed: int = 0) -> None:
        super().__init__(model, rows, seed)
        self._codes = np.arange(len(self.data))
        if self.columns(model):
            self.unit_name, self._codes = "group", pd.factorize(self.data[model.units])[0]
        self.positions = np.arange(self._codes.max() + 1)

    @property
    def n(self) -> float:
        weights = self.row_weights
        return len(self.data) if weights is None else float(weights.sum(-1).mean())

    @property
    def is_original(self) -> bool:
        """Whether it is of the rows as they were fitted."""
        return self.weights is self.rows.weights and self.data is self.rows.data

    @property
    def unit_of_rows(self) -> Array:
        if self.unit_name == "row":
            return super().unit_of_rows
        return np.searchsorted(self.positions, self._codes[np.isin(self._codes, self.positions)])

    def rows_of(self, positions: Array) -> Dataset:
        is_row = self.unit_name == "row"
        return self.rows.data.take(positions if is_row else np.isin(self._codes, positions))

    @cached_property
    def row_weights(self) -> Num:
        """Of all the function's rows; None if each counts once."""
        if self.is_original:
            return self.weights
        count = self._codes.max() + 1
        by_unit = [
            np.bincount(self.positions, own, count) for own in np.atleast_2d(self.frequencies)
        ]
        return np.reshape(by_unit, (*self.frequencies.shape[:-1], count))[..., self._codes]

    def by_chosen_unit(self, values: Array) -> Array:
        return np.bincount(self._codes, np.broadcast_to(values, len(self._codes)))[self.positions]

    def are_independent(self, function: Function, p: dict[str, float]) -> bool:
        """False if shuffling the responses of half the units changes the values of the others."""
        rng, order = np.random.default_rng(0), np.arange(len(self._codes))
        is_moved = rng.permutation(self._codes.max() + 1)[self._codes] % 2 == 0
        order[is_moved] = rng.permutation(order[is_moved])
        names = function.frame.columns.intersection(self.model.responses)
        frame = function.frame.assign(**{name: function.frame[name].array[order] for name in names})
        try:
            return agree(function.on(frame).values(p)[~is_moved], function.values(p)[~is_moved])
        except Fault:
            return True
