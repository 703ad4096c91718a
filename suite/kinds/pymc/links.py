"""The scale on which the interval of a PyMC variable is made."""

from functools import partial

import numpy as np
from scipy import special

from suite.families.links import IDENTITY, LOG, LOGIT, Link
from suite.numerics import Num

_BY_TRANSFORM = {"log": LOG, "logodds": LOGIT, "simplex": LOGIT}


def link_of(transform: str, ends: tuple[float, float]) -> Link:
    """By the name of PyMC's transform. That of an interval gives its `ends`, in any order."""
    if transform == "interval" and np.isfinite(ends).any() and not np.isnan(ends).any():
        return _Between(*sorted(ends))
    return _BY_TRANSFORM.get(transform, IDENTITY)


class _Between(Link):
    """The logit of the place between two ends, or the log of the distance from the only one."""

    def __init__(self, lower: float, upper: float) -> None:
        forward, inverse = (partial(function, lower, upper) for function in (_forward, _inverse))
        super().__init__("interval", forward, inverse, np.log, np.log1p, lower, upper)

    def __reduce__(self) -> tuple[type, tuple[float, float]]:  # type: ignore[override]
        return _Between, (self.lower, self.upper)


def _forward(lower: float, upper: float, value: Num) -> Num:
    above = np.log(value - lower) if np.isfinite(lower) else 0.0
    return above - (np.log(upper - value) if np.isfinite(upper) else 0.0)


def _inverse(lower: float, upper: float, eta: Num) -> Num:
    if np.isinf(upper):
        return np.exp(eta) + lower
    if np.isinf(lower):
        return upper - np.exp(-eta)
    return special.expit(eta) * (upper - lower) + lower
