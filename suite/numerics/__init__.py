"""Derivatives, special functions, Newton's method, and the tolerances that they share."""

from suite.numerics.batching import MEMORY_CELLS, batches, row_blocks
from suite.numerics.jet import Array, Jet, Num, Tensor
from suite.numerics.newton import maximize
from suite.numerics.surface import Point
from suite.numerics.tolerances import HUGE, ROUNDING, TIE, TINY, TOLERANCE

__all__ = [
    "HUGE",
    "MEMORY_CELLS",
    "ROUNDING",
    "TIE",
    "TINY",
    "TOLERANCE",
    "Array",
    "Jet",
    "Num",
    "Point",
    "Tensor",
    "batches",
    "maximize",
    "row_blocks",
]
