"""Random values for the parameters of an expression, in the units that its structure implies.

The argument of a function is a pure number, and the terms of a sum have one unit. So a rate is
drawn near one over the range of its column, and a centre among the column's values, whatever
their units and origin.
"""

from collections.abc import Callable, Collection

import numpy as np

from suite.numerics import Array, Num
from suite.spec import expression
from suite.spec.syntax import Node

ROWS = 6  # that each draw looks at
_INVERSES: dict[str, Callable[[Num], Num]] = {  # of the functions that put a constant on a scale
    "exp": lambda size: np.log(np.abs(size)),
    "log": np.exp,
    "log2": np.exp2,
    "log10": lambda size: 10.0**size,
    "sqrt": np.square,
}


class Draws:
    """`levels` holds a value for each draw, of each `free` parameter that has been drawn so far.

    `evaluate` gives a tree's values under such levels, on `ROWS` random rows for each draw. `turns`
    holds likely angles, in radians, through which a wave turns over those rows.
    """

    def __init__(
        self,
        evaluate: Callable[[Node, dict[str, Array]], Num],
        free: Collection[str],
        turns: Array,
        rng: np.random.Generator,
    ) -> None:
        self.evaluate, self.free, self.turns, self.rng = evaluate, free, turns, rng
        self.count = len(turns)
        self.levels: dict[str, Array] = {}

    def aim(self, tree: Node, size: Num, by_range: bool = False) -> None:
        """Draw the tree's parameters so that its values, or `by_range` their range, are `size`."""
        if not self._is_open(tree):
            return
        if tree.kind == "name":
            self.levels[tree.value] = np.broadcast_to(size, self.count)
        elif tree.is_call("ifelse"):
            self.aim(tree.args[0], 1.0)
            for branch in tree.args[1:]:
                self.aim(branch, size * self._scatter())
        elif tree.kind == "sum" or tree.is_call("pmin", "pmax") or expression.is_ordering(tree):
            self._terms(tree, size, by_range)
        elif tree.kind == "prefix" or tree.is_call("I", "abs") or tree.value in ("&", "|"):
            for arg in tree.args:
                self.aim(arg, size, by_range)
        elif tree.is_call(*_INVERSES) and not self._has_columns(tree):
            self.aim(tree.args[0], _INVERSES[tree.value](size))
        elif tree.kind == "call":
            self.aim(tree.args[0], self._argument(tree), by_range=True)
        elif tree.value == "^":
            base, power = tree.args
            if not (base.names() or self._has_columns(power)):  # such as 10^k
                self.aim(power, np.log(np.abs(size)) / np.log(expression.constant(base)))
            self.aim(power, self._scatter(), by_range=True)
            if self._has_columns(power):
                self.aim(base, np.exp(self._scatter() / self._size(power, True)))
            else:
                self.aim(base, np.abs(size) ** (1 / self._size(power).clip(0.5)), by_range)
        else:
            self._factors(tree, size, by_range)

    def _argument(self, call: Node) -> Array:
        """A function bends over a few units. Some draws take far less, lest all overflow."""
        if call.is_call(*expression.WAVES):
            return self.rng.permutation(self.turns)
        is_slight = self.rng.random(self.count) < 0.1
        return 3 * self._scatter() * 10 ** (-9 * self.rng.random(self.count) * is_slight)

    def _factors(self, tree: Node, size: Num, by_range: bool) -> None:
        """One factor is drawn freely, and the other makes up the size."""
        first, last = sorted(tree.args, key=lambda a: (self._is_open(a), not self._has_columns(a)))
        is_ratio = tree.value == "/"
        if self._is_open(first):
            self.aim(first, self._scatter(), by_range)
        known = self._size(first, by_range and (not is_ratio or first is tree.args[0]))
        if is_ratio and last is tree.args[1]:
            self.aim(last, known / size)
        else:
            wanted = size * known if is_ratio else size / known
            self.aim(last, wanted, by_range and not self._has_columns(first))

    def _terms(self, tree: Node, size: Num, by_range: bool) -> None:
        """Terms take the size of those that are known. A constant often cancels them on some row."""
        signs = tree.value if tree.kind == "sum" else "+-"
        terms = sorted(
            zip(signs, tree.args), key=lambda t: (self._is_open(t[1]), not self._has_columns(t[1]))
        )
        total = np.zeros((self.count, ROWS))
        for sign, term in terms:
            direction, is_first = 1.0 if sign == "+" else -1.0, not total.any()
            wanted = size if is_first else np.abs(total).mean(1) * self._scatter()
            if not self._has_columns(term) and (spread := np.ptp(total, axis=1)).any():
                is_centre = by_range or tree.kind != "sum" or sign == "-"
                shift = (
                    spread
                    * self.rng.normal(size=self.count)
                    * self.rng.choice([0.02, 0.02, 0.5], self.count)
                )
                cancels = self.rng.random(self.count) < (0.9 if is_centre else 0.3)
                wanted = np.where(cancels, -direction * (total[:, 0] + shift), wanted)
            self.aim(term, wanted, by_range and is_first)
            total = total + direction * self._values(term)

    def _scatter(self) -> Array:
        """Factors of about 1, a quarter of them negative."""
        return self.rng.lognormal(0, 1.3, self.count) * self.rng.choice([1, 1, 1, -1], self.count)

    def _is_open(self, tree: Node) -> bool:
        return any(name in self.free and name not in self.levels for name in tree.names())

    def _has_columns(self, tree: Node) -> bool:
        return any(name not in self.free for name in expression.symbols(tree))

    def _values(self, tree: Node) -> Array:
        values = np.broadcast_to(self.evaluate(tree, self.levels), self.count * ROWS)
        return np.nan_to_num(values, posinf=0.0, neginf=0.0).reshape(self.count, ROWS)

    def _size(self, tree: Node, by_range: bool = False) -> Array:
        values = self._values(tree)
        typical, spread = np.abs(values).mean(1), np.ptp(values, axis=1)
        if by_range and spread.any():
            return np.where(spread > 0, spread, spread.max())
        return np.where(typical > 0, typical, 1.0)
