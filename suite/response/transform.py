"""A monotone function of the response, with its Jacobian and its inverse."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from suite.data import Dataset
from suite.design import refuse_rows
from suite.design.factors import Basis
from suite.errors import InputError
from suite.numerics import ROUNDING, Array, Jet, Num
from suite.numerics.roots import first_true
from suite.response.inverting import inverse_of
from suite.spec import expression
from suite.spec.syntax import Node


def _standardized(tree: Node, data: Dataset, weights: Array | None) -> Node:
    """The tree with each scale() and center() written out, with the constants of these rows."""
    args = tuple(_standardized(arg, data, weights) for arg in tree.args)
    if not tree.is_call("scale", "center"):
        return replace(tree, args=args)
    learned = Basis(replace(tree, args=args), data, weights).state
    mean, sd = (Node("number", float(learned[key])) for key in ("mean", "sd"))
    return Node("infix", "/", (Node("sum", "+-", (args[0], mean)), sd))


class Transform:
    def __init__(
        self, tree: Node, recorded: Array, exact: Array, data: Dataset, weights: Array | None
    ) -> None:
        """Checks the function on the rows whose value is known exactly."""
        self.tree = _standardized(tree, data, weights)
        if expression.tested(tree):
            remedy = "Store it as a 0/1 column instead."
            raise InputError(f"the response {tree} is a condition. {remedy}")
        value, slope = self._with_slope(recorded)
        usable = np.isfinite(value) & np.isfinite(slope) & (slope != 0)
        advice = "Shift the response, or use another family."
        remedy = f"There {tree} or its slope is undefined. {advice}"
        refuse_rows(data, (exact & ~usable) | ~usable.any(), tree.names()[0], recorded, remedy)
        recorded, value, slope = recorded[usable], value[usable], slope[usable]
        self.sign = float(np.sign(slope[0]))
        rise = self.sign * np.diff(value[np.argsort(recorded)])
        if (self.sign * slope < 0).any() or (rise < -ROUNDING * np.abs(value).max()).any():
            raise InputError(
                f"the response {tree} is not monotone over the data, so it has no Jacobian. "
                "Use a function that only rises or only falls."
            )
        self._ends = recorded.min(), recorded.max()

    @np.errstate(all="ignore")
    def __call__(self, x: Num) -> Array:
        return expression.evaluate(self.tree, lambda _: np.asarray(x, dtype=float))

    @np.errstate(all="ignore")
    def _with_slope(self, x: Num) -> tuple[Array, Array]:
        jet = expression.evaluate(self.tree, lambda _: Jet.input(np.asarray(x), 0, order=1))
        return jet.value, np.broadcast_to(jet.first[0], np.shape(x))

    @np.errstate(all="ignore")
    def log_slope(self, x: Num) -> Array:
        return np.log(np.abs(self._with_slope(x)[1]))

    @cached_property
    def domain(self) -> tuple[float, float]:
        """How far beyond the data the function stays defined and monotone."""

        def continues(x: Array, end: float) -> Array:
            value, slope = self._with_slope(x)
            onward = self.sign * np.sign(x - end) * (value - self(end)) >= 0
            return np.isfinite(value) & onward & ~(self.sign * slope < 0)

        low, high = self._ends
        lower = first_true(lambda x: continues(x, low), -np.inf, low)
        upper = -first_true(lambda x: continues(-x, high), -np.inf, -high)
        return float(lower), float(upper)

    def interval(self, lower: Num, upper: Num) -> tuple[Array, Array]:
        """The image of an interval; an end outside the domain leaves that side open."""
        low, high = self.domain
        ends = [
            np.where(x < low, -self.sign * np.inf, np.where(x > high, self.sign * np.inf, self(x)))
            for x in (lower, upper)
        ]
        return (ends[0], ends[1]) if self.sign > 0 else (ends[1], ends[0])

    @property
    def image(self) -> tuple[float, float]:
        low, high = sorted(float(self(end)) for end in self.domain)
        return low, high

    @np.errstate(all="ignore")
    def inverse(self, z: Array) -> Array:
        if exact := inverse_of(self.tree, self._ends[1]):
            return np.clip(exact(z), *self.domain)
        low, high = np.broadcast_arrays(*self.domain, z)[:2]
        return first_true(lambda x: self.sign * self(x) >= self.sign * z, low, high)
