"""Log scales for the multiplier of a curve, on which a refit can still give it the other sign.

Below the logarithm of the least floating-point number the scale is unused, so the numbers of the
other sign are laid out there, as in a mirror.
"""

from dataclasses import dataclass

import numpy as np

from suite.families.links import Link
from suite.numerics import Num

_MIRROR = -750.0  # exp of this is 0


@dataclass(frozen=True, eq=False)
class _Scale(Link):
    def __reduce__(self) -> str:
        return "POSITIVE" if self.upper else "NEGATIVE"


def _forward(value: Num) -> Num:
    size = np.log(np.abs(value))
    return np.where(value < 0, 2 * _MIRROR - size, size)


def _inverse(eta: Num) -> Num:
    if isinstance(eta, np.ndarray | float):  # a limit or an open interval ends at 0
        eta = np.where(eta == -np.inf, _MIRROR, eta)
    return np.exp(eta) - np.exp(2 * _MIRROR - eta)


def _scale(name: str, sign: float) -> Link:
    def inverse(eta: Num) -> Num:
        return sign * _inverse(eta)

    return _Scale(
        name,
        lambda value: _forward(sign * value),
        inverse,
        lambda eta: np.log(inverse(eta)),
        lambda eta: np.log1p(-inverse(eta)),
        *sorted([0.0, sign * np.inf]),
    )


POSITIVE, NEGATIVE = _scale("log", 1.0), _scale("negative_log", -1.0)
