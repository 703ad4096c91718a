"""The inverse of a monotone expression, found by undoing its operations from the outside in."""

from collections.abc import Callable

import numpy as np
from scipy import special

from suite.numerics import Array
from suite.spec import expression
from suite.spec.syntax import Node

type Inverse = Callable[[Array], Array]

_INVERSES: dict[str, Inverse] = {
    "I": np.positive,
    "exp": np.log,
    "log": np.exp,
    "log1p": np.expm1,
    "log2": np.exp2,
    "log10": lambda z: 10**z,
    "logit": special.expit,
    "sqrt": np.square,
    "asin": np.sin,
    "arcsin": np.sin,
}


def inverse_of(tree: Node, inside: float) -> Inverse | None:
    """On the branch that holds the value `inside`. None if the column comes twice, or passes
    through a function that is not known here."""
    if tree.kind == "name":
        return np.positive
    places = [j for j, arg in enumerate(tree.args) if expression.symbols(arg)]
    if len(places) != 1:
        return None
    outer, inner = _undoing(tree, places[0], inside), inverse_of(tree.args[places[0]], inside)
    return (lambda z: inner(outer(z))) if outer and inner else None


def _undoing(tree: Node, place: int, inside: float) -> Inverse | None:
    """From the value of one operation to that of its operand at `place`."""
    if tree.kind == "call":
        return _INVERSES.get(tree.value)
    if tree.kind == "prefix":
        return {"-": np.negative, "+": np.positive}.get(tree.value)
    values = [expression.evaluate(arg, lambda _: np.float64(inside)) for arg in tree.args]
    if tree.kind == "sum":
        signs = [1.0 if sign == "+" else -1.0 for sign in tree.value]
        rest = sum(sign * x for j, (sign, x) in enumerate(zip(signs, values)) if j != place)
        return lambda z: signs[place] * (z - rest)
    own, other = values[place], values[1 - place]
    match tree.value, place:
        case "*", _:
            return lambda z: z / other
        case "/", 0:
            return lambda z: z * other
        case "/", 1:
            return lambda z: other / z
        case "^", 0:  # an odd power keeps the sign, and any other stays on one side of zero
            return lambda z: np.copysign(np.abs(z) ** (1 / other), z if other % 2 == 1 else own)
    return None
