"""Inverting increasing functions row by row."""

from collections.abc import Callable

import numpy as np

from suite.numerics.jet import Array, Num


def first_true(holds: Callable[[Array], Array], lower: Num, upper: Num) -> Array:
    """The least x in (lower, upper] at which a monotone condition holds.

    Bisects the floating-point numbers in their own order, so infinite ends and any scale cost
    the same 64 steps.
    """
    low, high = _rank(np.asarray(lower, dtype=float)), _rank(np.asarray(upper, dtype=float))
    with np.errstate(all="ignore"):
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
            found = holds(_rank(middle).view(float))
            low, high = np.where(found, low, middle), np.where(found, middle, high)
    return _rank(high).view(float)


def _rank(numbers: Array) -> Array:
    """Maps the bits of floats to integers in the same order, and back."""
    bits = np.asarray(numbers).view(np.int64)
    return np.where(bits < 0, bits ^ np.int64(2**63 - 1), bits)
