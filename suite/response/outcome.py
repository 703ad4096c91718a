"""The values of a response: as they were recorded, and as a density takes them."""

from typing import Any, NamedTuple, Self

import numpy as np

from suite.numerics import Array, Num


class Outcome(NamedTuple):
    """What was recorded. Rows are on the last axis; a leading axis makes a batch of data sets.

    `values` has an array for each column or level. Where there is censoring, the true value
    lies in (lower, upper], and the two are equal on exact rows.
    """

    values: list[Array]
    lower: Array | None = None
    upper: Array | None = None

    def select(self, index: Any) -> Self:
        ends = (None if end is None else end[index] for end in (self.lower, self.upper))
        return type(self)([column[index] for column in self.values], *ends)

    @property
    def exact(self) -> Array:
        if self.lower is None:
            return np.ones(self.values[0].shape, bool)
        return self.lower == self.upper


class Observed(NamedTuple):
    """An outcome on its family's own scale. A field that does not apply is None.

    A censored or rounded value lies in (lower, upper], and truncation hides all that is outside
    (floor, ceiling].
    """

    y: Num
    lower: Num = None
    upper: Num = None
    floor: Num = None
    ceiling: Num = None
    log_jacobian: Num = None

    @property
    def is_censored(self) -> bool:
        return self.lower is not None

    @property
    def is_truncated(self) -> bool:
        return self.floor is not None
