"""Arithmetic and conditions: which trees are allowed, and their values."""

import operator
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import special

from suite.errors import InputError, unknown
from suite.numerics import Num
from suite.numerics.stable import softplus, where
from suite.spec.syntax import Node, unique

MOST_POWER = 1_000
ONLY_COLUMNS = (
    "A comparison can hold only columns and numbers, not parameters. "
    "Write a number, or smooth the step with expit or softplus."
)

CONSTANTS = {"pi": np.pi}
TRUTHS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "FALSE": 0.0, "False": 0.0, "false": 0.0}
_FROM_NUMPY = (
    "exp expm1 log log1p log2 log10 sqrt abs sin cos tan "
    "arcsin arccos arctan asin acos atan sinh cosh tanh"
)
FUNCTIONS: dict[str, Callable[..., Num]] = {
    **{name: getattr(np, name) for name in _FROM_NUMPY.split()},
    "I": lambda x: x,
    "expit": special.expit,
    "plogis": special.expit,
    "logit": special.logit,
    "pnorm": special.ndtr,
    "erf": special.erf,
    "lgamma": special.gammaln,
    "softplus": softplus,
    "pmin": np.minimum,
    "pmax": np.maximum,
    "ifelse": lambda test, yes, no: where(test != 0, yes, no),
}
_ARITY = {"pmin": 2, "pmax": 2, "ifelse": 3}
_ARITHMETIC = {"*": operator.mul, "/": operator.truediv, "^": operator.pow}
_LOGIC: dict[str, Callable[..., Num]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "&": np.logical_and,
    "|": np.logical_or,
}


def check(tree: Node) -> Node:
    """Refuse anything but arithmetic, comparisons and the listed functions."""
    if tree.kind == "call":
        if tree.value not in FUNCTIONS:
            raise unknown("function", tree.value, FUNCTIONS)
        if len(tree.args) != (arity := _ARITY.get(tree.value, 1)):
            raise InputError(f"{tree.value}() takes {arity} argument(s), not those of {tree}.")
    elif tree.kind in ("keyword", "text") or (tree.args and tree.value in ("~", ":")):
        raise InputError(f"{tree} is not arithmetic. Use numbers, names, + - * / ^ and functions.")
    for arg in tree.args:
        if not (arg.kind == "text" and tree.value in ("==", "!=") and tree.names()):
            check(arg)
    if tree.kind == "infix" and tree.value == "^" and not tree.args[1].names():
        if abs(constant(tree.args[1])) > MOST_POWER:
            raise InputError(f"the power in {tree} is above the limit of {MOST_POWER:,}.")
    if not tree.names() and not np.isfinite(constant(tree)):
        raise InputError(f"{tree} is not a finite number.")
    return tree


def symbols(*trees: Node) -> list[str]:
    """The distinct names that stand for columns or parameters."""
    names = unique(name for tree in trees for name in tree.names())
    return [name for name in names if name not in CONSTANTS and name not in TRUTHS]


def is_condition(tree: Node) -> bool:
    if tree.is_call("I"):
        return is_condition(tree.args[0])
    return bool(tree.args) and (tree.value in _LOGIC or tree.value == "!")


def tested(tree: Node) -> list[str]:
    """The names inside conditions, which only columns can be."""
    conditions = list(filter(is_condition, tree.walk()))
    conditions += [n.args[0] for n in tree.walk() if n.is_call("ifelse")]
    return [name for condition in conditions for name in symbols(condition)]


def constant(tree: Node) -> float:
    with np.errstate(all="ignore"):
        return float(evaluate(tree, dict[str, float]().__getitem__))


def evaluate(tree: Node, lookup: Callable[[str], Num]) -> Num:
    """The value of a checked tree; `lookup` gives each name's number, array, jet or labels."""
    if tree.kind == "number":
        return np.float64(tree.value)
    if tree.kind == "text":
        return tree.value
    if tree.kind == "name":
        known = CONSTANTS.get(tree.value, TRUTHS.get(tree.value))
        return lookup(tree.value) if known is None else np.float64(known)
    args = [evaluate(arg, lookup) for arg in tree.args]
    if any(isinstance(arg, str | pd.Categorical) for arg in args):
        return _compare_labels(tree, args)
    if tree.kind == "call":
        return FUNCTIONS[tree.value](*args)
    if tree.kind == "prefix":
        if tree.value == "!":
            return 1.0 * (args[0] == 0)
        return -args[0] if tree.value == "-" else args[0]
    if tree.kind == "sum":
        total = args[0]
        for sign, arg in zip(tree.value[1:], args[1:]):
            total = total + arg if sign == "+" else total - arg
        return total
    if tree.value in _ARITHMETIC:
        return _ARITHMETIC[tree.value](*args)
    return 1.0 * _LOGIC[tree.value](*args)


def _compare_labels(tree: Node, args: list[Num]) -> Num:
    labels = next((arg for arg in args if isinstance(arg, pd.Categorical)), None)
    text = next((arg for arg in args if isinstance(arg, str)), None)
    if labels is None:
        raise InputError(f"{tree} compares numbers with text. Leave out the quotes.")
    if text is None:
        column = next(node for node, arg in zip(tree.args, args) if arg is labels)
        example = labels.categories[0]
        raise InputError(
            f"{tree} needs numbers, but {column} holds labels such as {example!r}. "
            f"Compare it with a label: {column} == '{example}'."
        )
    names = [str(level) for level in labels.categories]
    if text not in names:
        raise unknown(f"label in {tree}:", text, names)
    return 1.0 * _LOGIC[tree.value](labels.codes, names.index(text))
