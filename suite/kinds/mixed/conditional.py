"""The model of the rows, given the effects."""

from typing import Self

from suite.data import Dataset
from suite.kinds.independent.block import Block
from suite.kinds.independent.likelihood import IndependentLikelihood
from suite.kinds.independent.parameters import Values
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.part import Shifts
from suite.numerics import Array
from suite.response import Outcome


class Conditional(IndependentLikelihood):
    """Its likelihood is the one at effects of zero. Its distributions, draws and parameters are
    those under any `shifts`, by predictor, which belong to the rows that are asked about."""

    may_rescale = False  # it would mix a parameter's effects into the other parameters
    shifts: dict[int, Array] | None = None

    def shifted(self, effects: Effects, shifts: Shifts) -> Self:
        by_predictor = {at: shifts[c.key] for c in effects.channels for at in c.predictors}
        return self._varied(shifts=by_predictor, starts=self.starts)

    def block_of(self, data: Dataset) -> Block:
        """Of new rows."""
        self._check_columns(data)
        return self._block(data, None, None)

    def take(self, positions: Array) -> Self:
        part = super().take(positions)
        part.shifts = self.shifts and {at: x[..., positions] for at, x in self.shifts.items()}
        return part

    def _on_rows(
        self, theta: Array, data: Dataset, outcome: Outcome | None = None
    ) -> tuple[Values, Block]:
        values, block = super()._on_rows(theta, data, outcome)
        for at, shift in (self.shifts or {}).items():
            values.etas[at] = values.etas[at] + shift
        return values, block
