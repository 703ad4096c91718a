"""Single-precision numbers, as the decimals that a CSV file of the same table would hold."""

import numpy as np

_BLOCK = 2**14  # values whose work arrays stay in cache
_POWERS = np.array([float(10**places) for places in range(23)])  # all that float64 holds exactly
_SMALLEST, _LARGEST = 1e-13, 2.0**24  # beyond these, nine digits need an inexact power of ten


def as_written(values: np.ndarray) -> np.ndarray:
    """Each value's shortest decimal, in float64: a float32 of 0.2 is 0.2, not 0.20000000298."""
    if values.dtype != np.float32:
        return _through_text(values)
    wide = np.empty(len(values))
    for start in range(0, len(values), _BLOCK):
        wide[start : start + _BLOCK] = _shortest(values[start : start + _BLOCK])
    return wide


def _through_text(values: np.ndarray) -> np.ndarray:
    distinct, codes = np.unique(values, return_inverse=True)
    return distinct.astype(str).astype(np.float64)[codes]


@np.errstate(all="ignore")
def _shortest(values: np.ndarray) -> np.ndarray:
    """Round to the fewest digits that give the same float32; many times faster than printing."""
    wide = values.astype(np.float64)
    size = np.abs(wide)
    exponent = np.floor(np.log10(np.fmin(np.fmax(size, _SMALLEST), _LARGEST))).astype(np.intp)
    shortest = wide
    for digits in (9, 8, 7, 6):  # a shorter decimal is found at six digits, with trailing zeros
        scale = _POWERS.take(digits - 1 - exponent, mode="clip")
        rounded = np.rint(wide * scale) / scale
        shortest = np.where(rounded.astype(np.float32) == values, rounded, shortest)
    if (extreme := (size > _LARGEST) | ((size < _SMALLEST) & (size > 0))).any():
        shortest[extreme] = _through_text(values[extreme])
    return shortest
