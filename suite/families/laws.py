"""A law is a family with its modifiers: densities, tails, intervals, quantiles and draws.

A law takes its parameters as one nest of dicts and lists, so `Cases` can split them by row.
"""

from abc import ABC, abstractmethod
from functools import partial
from typing import Any

import numpy as np

from suite.errors import InputError
from suite.families.family import Family
from suite.families.quantity import Cases, Quantity, Shape, Shares, log_interval
from suite.numerics import HUGE, ROUNDING, Array, Num
from suite.numerics.roots import first_true
from suite.numerics.stable import log1mexp, logsumexp

type Params = dict[str, Any]

MOST_SUMMED = 2_000
_RESOLUTION = 1e-15  # relative: floats cannot tell huge counts closer than this apart
_LEAST_MASS = 1e-4  # in a narrower window, rescaling u loses too many digits


class Law(ABC):
    family: Family
    atom = False  # whether a continuous law gives exactly zero with a probability

    @abstractmethod
    def logpdf(self, y: Num, p: Params) -> Num: ...

    @abstractmethod
    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        """log P(Y > y) if `upper`, else log P(Y <= y), for y inside the support."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, size: Shape, p: Params) -> Num: ...

    @abstractmethod
    def moment(self, p: Params, square: bool = False) -> Num:
        """E[Y] or E[Y²]; None where the family does not declare it."""

    @abstractmethod
    def given(self, p: Params) -> Params:
        """The keywords of the innermost family, such as `trials`."""

    def between(self, lower: Quantity, upper: Quantity, p: Params) -> Num:
        """log P(lower < Y <= upper), for bounds from `tidy`; the log density where they meet."""

        def kinds() -> Cases:  # finite ends: 0 neither, 1 lower, 2 upper, 3 both, 4 both and equal
            ends = np.isfinite(lower.value) + 2 * np.isfinite(upper.value)
            return Cases(np.where(lower.value == upper.value, 4, ends))

        return lower.keep("kinds", kinds).apply(self._between, lower, upper, p)

    def _between(self, kind: int, lower: Quantity, upper: Quantity, p: Params) -> Num:
        if kind == 4:
            return self.logpdf(lower, p)
        if kind < 3:
            return kind and self.logtail(lower if kind == 1 else upper, p, upper=kind == 1)
        logcdf, logsf = (partial(self.logtail, p=p, upper=side) for side in (False, True))
        return log_interval(logcdf, logsf, lower, upper)

    def tidy(self, lower: Num, upper: Num, trials: Num = np.inf) -> tuple[Array, Array, Array]:
        """Bounds with ends past the support made infinite, and where they enclose nothing."""
        support = self.family.support
        top = np.minimum(support.upper, trials)
        if support.discrete:
            lower, upper = np.floor(lower), np.floor(upper)
        attained = support.discrete or self.atom
        outside = np.less if attained else np.less_equal
        empty = (lower >= upper) | (lower >= top) | outside(upper, support.lower)
        lower = np.where(outside(lower, support.lower), -np.inf, lower)
        lower, upper = np.broadcast_arrays(lower, np.where(upper >= top, np.inf, upper))
        return lower, upper, empty

    def log_probability(self, lower: Num, upper: Num, p: Params) -> Array:
        """log P(lower < Y <= upper) for any bounds, on plain arrays."""
        trials = self.given(p).get("trials")
        lower, upper, empty = self.tidy(lower, upper, np.inf if trials is None else trials.value)
        shape = np.broadcast_shapes(lower.shape, shape_of(p))
        lower = np.broadcast_to(np.where(empty, -np.inf, lower), shape)
        upper = np.broadcast_to(np.where(empty, np.inf, upper), shape)
        return np.where(empty, -np.inf, self.between(Quantity(lower), Quantity(upper), p))

    def quantile(self, u: Num, p: Params, lower: Num = -np.inf, upper: Num = np.inf) -> Array:
        """The u-quantile of the law truncated to (lower, upper]."""
        total = self.log_probability(lower, upper, p)
        target = np.log(u) + total
        if self.family.support.discrete:
            return self._count_quantile(target, p, lower, upper)
        low, high = np.broadcast_arrays(lower, upper, target)[:2]
        return first_true(lambda x: self.log_probability(lower, x, p) >= target, low, high)

    def _count_quantile(self, target: Array, p: Params, lower: Num, upper: Num) -> Array:
        def reached(x: Array) -> Array:
            return (x >= upper) | ~(self.log_probability(lower, x, p) < target - ROUNDING)

        low, high = np.full(target.shape, -1.0), np.zeros(target.shape)
        while self.family.support.lower < 0 and (past := reached(low) & (low > -HUGE)).any():
            low, high = np.where(past, 2 * low, low), np.where(past, low, high)
        while not (done := reached(high)).all():
            low, high = np.where(done, low, high), np.where(done, high, 2 * high + 1)
        while (high - low > np.maximum(1, _RESOLUTION * high)).any():
            middle = np.ceil((low + high) / 2)
            done = reached(middle)
            low, high = np.where(done, low, middle), np.where(done, middle, high)
        return high

    def sample_between(
        self, rng: np.random.Generator, size: Shape, p: Params, lower: Num, upper: Num
    ) -> Array:
        """Draws truncated to (lower, upper]: by rejection, then by inversion for the rest."""

        def mend(outside: int, draws: Array, p: Params, lower: Num, upper: Num) -> Array:
            return self.quantile(rng.random(draws.shape), p, lower, upper) if outside else draws

        draws, outside = np.zeros(size), np.ones(size, dtype=bool)
        for _ in range(12):
            draws = np.where(outside, self.sample(rng, size, p), draws)
            if not (outside := (draws <= lower) | (draws > upper)).any():
                return draws
        return Cases(outside).apply(mend, draws, p, lower, upper)


class Plain(Law):
    def __init__(self, family: Family) -> None:
        self.family, self.atom = family, family.support.atom

    def logpdf(self, y: Num, p: Params) -> Num:
        return self.family.logpdf(y, **p)

    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        family = self.family
        if family.support.discrete and family.support.lower == 0 and not np.any(y.value):
            at_zero = self.logpdf(y, p)
            return log1mexp(at_zero) if upper else at_zero
        wanted, other = (family.logsf, family.logcdf) if upper else (family.logcdf, family.logsf)
        if wanted or other:
            return wanted(y, **p) if wanted else log1mexp(other(y, **p))  # type: ignore[misc]
        if not family.support.discrete:
            raise InputError(f"this needs the distribution function: give {family!r} a logcdf.")
        if not upper:
            return self._summed(0 * y.value, y.value, p)
        if "trials" in p and np.max(p["trials"].value - y.value) <= MOST_SUMMED:
            return self._summed(y.value + 1, p["trials"].value, p)
        return log1mexp(self.logtail(y, p, False))

    def _summed(self, first: Array, last: Array, p: Params) -> Num:
        if np.max(last - first) > MOST_SUMMED:
            raise InputError(
                f"the distribution function of {self.family.name} is a sum, limited to "
                f"{MOST_SUMMED:,} terms. For counts this large, use another family."
            )
        terms = [
            self.logpdf(Quantity(np.minimum(first + j, last)), p)
            + np.where(first + j <= last, 0.0, -np.inf)
            for j in range(int(np.max(last - first)) + 1)
        ]
        return logsumexp(*terms)

    def quantile(self, u: Num, p: Params, lower: Num = -np.inf, upper: Num = np.inf) -> Array:
        if self.family.quantile:
            mass = np.exp(self.log_probability(lower, upper, p))
            if np.all(mass > _LEAST_MASS):
                under = np.exp(self.log_probability(-np.inf, lower, p))
                return self.family.quantile(under + u * mass, **values_of(p))
        return super().quantile(u, p, lower, upper)

    def sample(self, rng: np.random.Generator, size: Shape, p: Params) -> Num:
        if self.family.sample:
            return self.family.sample(rng, size, **values_of(p))
        return self.quantile(rng.random(size), p)

    def moment(self, p: Params, square: bool = False) -> Num:
        mean, variance = self.family.mean, self.family.variance
        if not mean or (square and not variance):
            return None
        values = values_of(p)
        return variance(**values) + mean(**values) ** 2 if square and variance else mean(**values)

    def given(self, p: Params) -> Params:
        return p


def values_of(x: Any) -> Any:
    """A nest of parameters as plain values."""
    match x:
        case dict():
            return {name: values_of(item) for name, item in x.items()}
        case list() | Shares():
            return [values_of(x[j]) for j in range(len(x))]
    return x.value if isinstance(x, Quantity) else x


def shape_of(x: Any) -> Shape:
    """The shape to which a nest of parameters broadcasts."""
    match x:
        case dict():
            return shape_of(list(x.values()))
        case Shares():
            return np.broadcast_shapes(*map(np.shape, x.scores))
        case list():
            return np.broadcast_shapes(*map(shape_of, x))
    return np.shape(x.eta) if isinstance(x, Quantity) else ()
