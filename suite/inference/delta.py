"""Any function of theta: its limit at a boundary, its error, and an interval that stays in range."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from suite.families.links import IDENTITY, Link
from suite.fitting import Scaling, Solution
from suite.likelihood.bounds import zero_on_bounds
from suite.numerics import Array, Num

type Function = Callable[[Array], Array]

STEP = 1e-3  # in standard errors, for a slope
_STRIDE = 0.1  # of a flat direction, to see whether a value moves along it
_DRIFT = 1e-3  # the relative change over that stride from which it does
_STEADY = 0.9  # a value that slows down more than this from one stride to the next is converging


class Scale(NamedTuple):
    """An interval is symmetric on the scale of `link`, and is cut off at `lower` and `upper`."""

    link: Link = IDENTITY
    lower: float = -np.inf
    upper: float = np.inf

    @classmethod
    def of(cls, link: Link) -> Self:
        """With the whole range of the link."""
        return cls(link, link.lower, link.upper)

    @np.errstate(all="ignore")
    def interval(self, value: Array, se: Array, critical: Num) -> tuple[Array, Array]:
        link = self.link
        centre, limits = link.forward(value), link.forward(np.array([self.lower, self.upper]))
        half = np.where(se == 0, 0.0, critical * se / link.slope(centre))
        ends = [link.inverse(np.clip(centre + h, *np.sort(limits))) for h in (-half, half)]
        return np.minimum(*ends), np.maximum(*ends)


class Estimated(NamedTuple):
    """Values, their standard errors, and the degrees of freedom of those."""

    value: Array
    se: Array
    df: Num = np.inf

    def critical(self, level: float) -> Num:
        return Scaling(df=self.df).critical(level)

    def columns(self, scale: Scale, level: float) -> dict[str, Array]:
        lower, upper = scale.interval(self.value, self.se, self.critical(level))
        return {"estimate": self.value, "se": self.se, "lower": lower, "upper": upper}

    @np.errstate(all="ignore")
    def test(self) -> dict[str, Array]:
        """Wald's `statistic` against zero, and its two-sided `p`."""
        statistic = np.where(self.se > 0, self.value / self.se, np.nan)
        return {"statistic": statistic, "p": 2 * special.stdtr(self.df, -np.abs(statistic))}


def has_tests(fit: Solution) -> bool:
    """Wald's test suits neither a mode under priors, nor a likelihood with a break."""
    return fit.estimator == "ML" and not fit.likelihood.has_breaks


@np.errstate(all="ignore")
def variances(function: Function, theta: Array, covariance: Array) -> Num:
    """By the delta method along the covariance's own axes, so that no Jacobian is held."""
    if not np.isfinite(covariance).all():
        return np.nan
    spreads, axes = np.linalg.eigh(covariance)
    steps = (axes * np.sqrt(spreads.clip(0))).T * STEP
    return sum(((function(theta + h) - function(theta - h)) / (2 * STEP)) ** 2 for h in steps)


@np.errstate(all="ignore")
def is_undetermined(fit: Solution, function: Function, link: Link, se: Array) -> Array:
    """Which values the data do not pin down, so that they have no Wald error."""
    flat, ray = fit.verdict.flat, fit.verdict.ray
    if flat is None:
        return np.zeros(np.shape(se), dtype=bool)
    steps = [0.0, *(_STRIDE * flat.T), *([] if ray is None else [-_STRIDE * ray])]
    here, *moved = (link.forward(function(fit.theta + step)) for step in steps)
    return ~(np.abs(np.array(moved) - here) <= _least_drift(link, here, se)).all(0)


@np.errstate(all="ignore")
def in_the_limit(fit: Solution, function: Function, link: Link) -> Array:
    """The values at the estimate. At a boundary, one that moves steadily on its link's scale along
    the way to the supremum is put at the end of its range."""
    values, ray = function(fit.theta), fit.verdict.ray
    if rests_on_bounds(fit):
        return zero_on_bounds(fit.likelihood.box, fit.theta, function)
    if ray is None:
        return values
    here, before, earlier = (
        link.forward(function(fit.theta - strides * _STRIDE * ray)) for strides in range(3)
    )
    se = np.sqrt(variances(function, fit.theta, fit.observed_covariance)) if _has_units(link) else 0
    pace = here - before
    runs_off = (np.abs(pace) > _least_drift(link, here, se)) & (pace / (before - earlier) > _STEADY)
    return np.where(runs_off, link.inverse(np.copysign(np.inf, pace)), values)


def rests_on_bounds(fit: Solution) -> bool:
    """Whether it is at a boundary that it has reached, so that every value has an estimate."""
    return fit.verdict.ray is None and bool(fit.likelihood.box.touched(fit.theta).any())


def _has_units(link: Link) -> bool:
    return link.lower == -np.inf


def _least_drift(link: Link, linked: Array, se: Num) -> Num:
    if not _has_units(link):
        return _DRIFT
    return _DRIFT * (np.abs(linked) + se / np.abs(link.slope(linked)))
