"""The modifiers that wrap the law of any family: mixtures and extra zeros."""

import numpy as np

from suite.families.laws import Law, Params, values_of
from suite.families.quantity import Cases, Quantity, Shape
from suite.numerics import Num
from suite.numerics.stable import log1mexp, logsumexp


class Mixture(Law):
    """A finite mixture. Its parameters are a list of `components` and their `weight`."""

    def __init__(self, inner: Law) -> None:
        self.inner, self.family, self.atom = inner, inner.family, inner.atom

    def logpdf(self, y: Num, p: Params) -> Num:
        return p["weight"].log_mean([self.inner.logpdf(y, q) for q in p["components"]])

    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        return p["weight"].log_mean([self.inner.logtail(y, q, upper) for q in p["components"]])

    def sample(self, rng: np.random.Generator, size: Shape, p: Params) -> Num:
        u, edge, draws = rng.random(size), 0.0, np.zeros(())
        for weight, q in zip(values_of(p["weight"]), p["components"]):
            draws = np.where(u >= edge, self.inner.sample(rng, size, q), draws)
            edge = edge + weight
        return draws if self.family.support.single else list(draws)

    def moment(self, p: Params, square: bool = False) -> Num:
        moments = [self.inner.moment(q, square) for q in p["components"]]
        if moments[0] is None:
            return None
        weights = values_of(p["weight"])
        if self.family.support.single:
            return sum(w * m for w, m in zip(weights, moments))
        return [sum(w * m for w, m in zip(weights, column)) for column in zip(*moments)]

    def given(self, p: Params) -> Params:
        return self.inner.given(p["components"][0])


class ExtraZeros(Law):
    """Zero with probability `zi`, else a draw from the `base` law: any draw if inflated, one
    above zero for a hurdle."""

    def __init__(self, inner: Law, hurdle: bool) -> None:
        self.inner, self.family = inner, inner.family
        self.atom = not inner.family.support.discrete
        self.truncated = hurdle and inner.family.support.has_zeros
        self.has_all_zeros = hurdle or not inner.family.support.has_zeros

    def _log_rest(self, p: Params) -> Num:
        """The log of the factor on the base law."""
        if self.truncated:
            return p["zi"].log1m - self.inner.logtail(Quantity(np.zeros(1)), p["base"], True)
        return p["zi"].log1m

    def logpdf(self, y: Quantity, p: Params) -> Num:
        return y.keep("zeros", lambda: Cases(y.value == 0)).apply(self._logpdf, y, p)

    def _logpdf(self, zero: int, y: Quantity, p: Params) -> Num:
        if zero and self.has_all_zeros:
            return p["zi"].log
        rest = self.inner.logpdf(y, p["base"]) + self._log_rest(p)
        return logsumexp(p["zi"].log, rest) if zero else rest

    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        def tail(side: int, y: Quantity, p: Params) -> Num:
            if side == 2:  # at zero, with none of the base law at or below it
                return p["zi"].log1m if upper else p["zi"].log
            if self.truncated and not upper:
                return log1mexp(tail_beyond(y, p, True))
            rest = tail_beyond(y, p, upper)
            return rest if upper == bool(side) else logsumexp(p["zi"].log, rest)

        def tail_beyond(y: Quantity, p: Params, upper: bool) -> Num:
            return self.inner.logtail(y, p["base"], upper) + self._log_rest(p)

        bare = self.has_all_zeros and self.family.support.lower == 0
        sides = y.keep("sides", lambda: Cases(1 * (y.value >= 0) + (bare & (y.value == 0))))
        return sides.apply(tail, y, p)

    def sample(self, rng: np.random.Generator, size: Shape, p: Params) -> Num:
        lower = 0 if self.truncated else -np.inf
        draws = self.inner.sample_between(rng, size, p["base"], lower, np.inf)
        return np.where(rng.random(size) < p["zi"].value, 0.0, draws)

    def moment(self, p: Params, square: bool = False) -> Num:
        moment = self.inner.moment(p["base"], square)
        return None if moment is None else moment * np.exp(self._log_rest(p))

    def given(self, p: Params) -> Params:
        return self.inner.given(p["base"])


def modified(law: Law, components: int, zero: str | None) -> Law:
    if components > 1:
        law = Mixture(law)
    return ExtraZeros(law, zero == "hurdle") if zero else law
