"""The function on the scales of its parameters' links, with exact or differenced derivatives."""

import itertools
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from suite.families.links import IDENTITY, Link
from suite.kinds.custom.function import Fault, Function, agree
from suite.numerics import TOLERANCE, Array, Jet, Num

type Derivatives = tuple[float, Array, Array]

_FEW_ROWS = (
    8  # on which a trace is tried first: code that cannot take jets may fill arrays with them
)
_LAST_FLOATS = 2.0  # on a link's scale, before the last float inside a bound
_SAME_SLOPE = 1e-4  # between a trace and a difference, as a share of the typical row's slope


@dataclass(frozen=True, eq=False)
class Terms:
    """Each row's log-likelihood, as a function of `raw`: the free parameters under their `links`.
    `faults` keeps the first that the function had."""

    function: Function
    links: Mapping[str, Link]
    held: Mapping[str, float]
    is_traced: bool = False
    faults: list[str] = field(default_factory=list)

    @cached_property
    def is_bounded(self) -> Array:
        return np.array([link is not IDENTITY for link in self.links.values()], dtype=bool)

    @cached_property
    def _inner_ends(self) -> dict[str, list[float]]:
        ends = {name: np.array([link.lower, link.upper]) for name, link in self.links.items()}
        inner = {
            x: np.where(np.isinf(own), own, np.nextafter(own, own[::-1])) for x, own in ends.items()
        }
        return {name: own.tolist() for name, own in inner.items()}

    def within_bounds(self, p: dict[str, float]) -> dict[str, float]:
        """Moved off any bound by one float, since the function may have no value there."""
        ends = self._inner_ends.items()
        return p | {name: min(max(float(p[name]), low), high) for name, (low, high) in ends}

    @np.errstate(all="ignore")
    def parameters(self, raw: Array) -> dict[str, float]:
        free = {name: link.inverse(x) for (name, link), x in zip(self.links.items(), raw)}
        return self.within_bounds(free | dict(self.held))

    @np.errstate(all="ignore")
    def poles(self, raw: Array, weights: Num) -> list[str]:
        """The parameters that have run out of floats at a bound, while the function still rose."""
        p, found = self.parameters(raw), []
        for j, (name, link) in enumerate(self.links.items()):
            if self.is_bounded[j] and p[name] in self._inner_ends[name]:
                short = raw.copy()
                short[j] = link.forward(p[name]) - _LAST_FLOATS * np.sign(raw[j])
                if total(self(raw) - self(short), weights) > TOLERANCE:
                    found.append(name)
        return found

    def __call__(self, raw: Array) -> Array:
        """NaN where the function has a fault."""
        try:
            return self.function.terms(self.parameters(raw))
        except Fault as fault:
            if not self.faults:
                self.faults.append(str(fault))
            return np.array([np.nan])

    def on(self, function: Function) -> Self:
        return replace(self, function=function, faults=[])

    def holding(self, name: str, value: float) -> Self:
        links = {other: link for other, link in self.links.items() if other != name}
        held = {**self.held, name: self.within_bounds(dict.fromkeys(self.links, value))[name]}
        return replace(self, links=links, held=held, faults=[])

    def derivatives(
        self, raw: Array, axes: Array, steps: Array, weights: Num, order: int
    ) -> Derivatives:
        """The weighted total, and its derivatives up to `order` along the columns of `axes`."""
        if self.is_traced and order and (jet := self._trace(raw, order)):
            value, gradient, hessian = _totals(jet, len(raw), weights)
            if np.isfinite(value + gradient.sum() + hessian.sum()):
                return value, gradient @ axes, axes.T @ hessian @ axes
        centre, size = self(raw), len(raw)
        value, gradient, hessian = total(centre, weights), np.zeros(size), np.zeros((size, size))
        if not order or not np.isfinite(value):
            return value, gradient, hessian
        moves = (axes * steps).T
        up, down = self.changes(raw, centre, moves, weights)
        hessian[np.diag_indices(size)] = bends = up + down
        for i, j in itertools.combinations(range(size), 2) if order == 2 else ():
            both = self.changes(raw, centre, moves[[i]] + moves[[j]], weights).sum()
            hessian[i, j] = hessian[j, i] = (both - bends[i] - bends[j]) / 2
        return value, (up - down) / (2 * steps), hessian / np.outer(steps, steps)

    def changes(self, raw: Array, centre: Array, moves: Array, weights: Num) -> Array:
        """In the total, after each of the `moves` and after its reverse: (2, moves). Rows are
        subtracted before they are summed, which keeps the digits of a large total."""
        return np.array(
            [
                [total(self(raw + side * move) - centre, weights) for move in moves]
                for side in (1, -1)
            ]
        )

    def slopes(self, raw: Array, axes: Array, steps: Array) -> Array:
        """Each row's derivative along each of the `axes`."""
        changes = [self(raw + move) - self(raw - move) for move in (axes * steps).T]
        return np.transpose(np.broadcast_arrays(*changes)) / (2 * steps)  # a fault is one NaN

    def traced(self, raw: Array, move: Array) -> Self:
        """With exact derivatives, if the function runs on jets and they give what a difference
        over this small `move` does."""
        few = self.on(self.function.on(self.function.frame.head(_FEW_ROWS)))
        if not (few._trace(raw, 1) and (jet := self._trace(raw, 1))):
            return self
        differenced = (self(raw + move) - self(raw - move)) / 2
        exact = sum(np.asarray(slope) * move[at] for at, slope in jet.first.items())
        is_same = np.abs(exact - differenced).mean() <= _SAME_SLOPE * np.abs(differenced).mean()
        is_same &= agree(np.reshape(jet.value, -1), self(raw))
        return replace(self, is_traced=bool(is_same))

    def _trace(self, raw: Array, order: int) -> Jet | None:
        with suppress(Exception), np.errstate(all="ignore"):
            inputs = (Jet.input(x, at, order) for at, x in enumerate(raw))
            p = {name: link.inverse(x) for (name, link), x in zip(self.links.items(), inputs)}
            jet = self.function.result(p | dict(self.held))
            if isinstance(jet, Jet) and np.asarray(jet.value).dtype == float:
                return jet
        return None


def total(values: Array, weights: Num) -> float:
    """`weights` is None where each row counts once. A row of weight 0 may have any value."""
    if weights is None or len(values) == 1 < len(weights):
        return float(values.sum())
    return float(weights @ np.where(weights > 0, values, 0.0))


def _totals(jet: Jet, size: int, weights: Num) -> Derivatives:
    values = np.reshape(jet.value, -1)

    def summed(entries: Num) -> float:
        return total(np.broadcast_to(np.reshape(entries, -1), values.shape), weights)

    gradient, hessian = np.zeros(size), np.zeros((size, size))
    for i, slopes in jet.first.items():
        gradient[i] = summed(slopes)
    for (i, j), curvatures in (jet.second or {}).items():
        hessian[i, j] = hessian[j, i] = summed(curvatures)
    return summed(values), gradient, hessian
