"""The Gompertz family, whose hazard is rate exp(shape t).

Under a negative shape the hazard dies away, and a share exp(rate / shape) never has the event.
"""

import numpy as np
from scipy import special

from suite.families.family import Caution, Family, Reduction, Tie
from suite.families.links import CLOGLOG
from suite.families.positive import toward_mean
from suite.families.quantity import Quantity
from suite.numerics import Num
from suite.numerics.removable import expm1_ratio, log1p_ratio

_NEARLY_EXPONENTIAL = 2e-3  # a shape / rate below which exp(rate / shape) would near overflow


def _hazard(y: Quantity, rate: Quantity, shape: Quantity) -> Num:
    """The cumulative hazard."""
    return rate.value * y.value * expm1_ratio(shape.value * y.value)


def _time(hazard: Num, rate: Num, shape: Num) -> Num:
    """When the cumulative hazard reaches this value, which may be never."""
    growth = shape * hazard / rate
    return np.where(growth > -1, hazard / rate * log1p_ratio(growth), np.inf)


def _mean(rate: Num, shape: Num) -> Num:
    ratio = shape / rate
    series = sum(special.factorial(n) * (-ratio) ** n for n in range(8)) / rate
    exact = np.exp(1 / ratio) * special.exp1(1 / ratio) / shape
    return np.where(shape < 0, np.inf, np.where(ratio < _NEARLY_EXPONENTIAL, series, exact))


def _caution(rate: Num, shape: Num) -> Caution | None:
    if not np.any(shape < 0):
        return None
    share = np.mean(np.where(shape < 0, np.exp(rate / shape), 0.0))
    return Caution(
        f"Under a negative shape, {share:.1%} of the rows never have the event, so the mean is infinite."
    )


GOMPERTZ = Family(
    "gompertz",
    {"rate": "log", "shape": "identity"},
    "positive",
    logpdf=lambda y, rate, shape: rate.log + shape.value * y.value - _hazard(y, rate, shape),
    logcdf=lambda y, rate, shape: CLOGLOG.log(np.log(_hazard(y, rate, shape))),
    logsf=lambda y, rate, shape: -_hazard(y, rate, shape),
    quantile=lambda u, rate, shape: _time(-np.log1p(-u), rate, shape),
    sample=lambda rng, size, rate, shape: _time(rng.exponential(size=size), rate, shape),
    mean=_mean,
    caution=_caution,
    multiplies="hazard",
    guess=lambda y, average: 1 / toward_mean(y, average),
    reductions=[Reduction("exponential", {"shape": 0.0}, tied={"rate": Tie("mu", -1)})],
)
