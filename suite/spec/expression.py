"""Arithmetic and conditions: which trees are allowed, and their values."""

import operator
from collections.abc import Callable, Collection, Iterator

import numpy as np
import pandas as pd
from scipy import special

from suite.errors import InputError, unknown
from suite.numerics import Num
from suite.numerics.jet import plain
from suite.numerics.stable import softplus, where
from suite.spec.syntax import DOT, Node, unique

MOST_POWER = 1_000
ONLY_COLUMNS = (
    "A condition can hold a parameter only where <, <=, > or >= compares it with a column."
)
WAVES = ("sin", "cos", "tan")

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
    "ifelse": lambda test, yes, no: where(plain(test) != 0, yes, no),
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


_ORDERINGS = ("<", "<=", ">", ">=")


def check(tree: Node) -> Node:
    """Refuse anything but arithmetic, comparisons and the listed functions."""
    if tree == Node("name", DOT):
        raise InputError("'.' stands for the other columns only as a term, as in y ~ . - x.")
    if tree.is_call("Surv", "cbind"):
        raise InputError(f"{tree} can only be the whole left side of a formula.")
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


def is_ordering(tree: Node) -> bool:
    return tree.kind == "infix" and tree.value in _ORDERINGS


def _conditions(tree: Node) -> Iterator[Node]:
    """Each comparison, and each number that is taken as true or false."""
    for node in tree.walk():
        if node.is_call("ifelse") or (node.args and node.value in ("&", "|", "!")):
            tests = node.args[:1] if node.kind == "call" else node.args
            yield from (test for test in tests if not is_condition(test))
        elif node.args and node.value in _LOGIC:
            yield node


def tested(tree: Node) -> list[str]:
    """The names inside conditions."""
    return symbols(*_conditions(tree))


def tested_columns(tree: Node, declared: Collection[str]) -> list[str]:
    """The names inside conditions that only columns can be. An ordering may hold parameters, so
    long as it has another name, or one that is `declared` and may stand for columns."""

    def may_have_parameters(test: Node) -> bool:
        names = symbols(test)
        return is_ordering(test) and (len(names) > 1 or any(name in declared for name in names))

    return symbols(*(test for test in _conditions(tree) if not may_have_parameters(test)))


def gap(tree: Node) -> Node | None:
    """The difference at whose sign this node has a kink or a jump, if it has one."""
    if tree.is_call("abs"):
        return tree.args[0]
    if not (tree.is_call("pmin", "pmax") or is_ordering(tree)):
        return None
    left, right = tree.args
    if Node("number", 0) in tree.args:
        return left if right == Node("number", 0) else right
    return Node("sum", "+-", (left, right))


def degree(tree: Node, names: Collection[str]) -> float:
    """As a polynomial in these names; infinite if it is none."""
    if not tree.args:
        return float(tree.kind == "name" and tree.value in names)
    inner = [degree(arg, names) for arg in tree.args]
    if tree.kind == "sum" or tree.value in ("+", "-", "I"):
        return max(inner)
    if tree.value == "*":
        return sum(inner)
    if (tree.value == "/" and not inner[1]) or (tree.is_call("ifelse") and not inner[0]):
        return max(inner)
    return np.inf if any(inner) else 0.0


def factors(tree: Node) -> list[Node]:
    """What a product multiplies and divides, without signs."""
    if (tree.kind, tree.value) in (("infix", "*"), ("infix", "/"), ("prefix", "-")):
        return [factor for arg in tree.args for factor in factors(arg)]
    return [tree]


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
            return 1.0 * (plain(args[0]) == 0)
        return -args[0] if tree.value == "-" else args[0]
    if tree.kind == "sum":
        total = args[0]
        for sign, arg in zip(tree.value[1:], args[1:]):
            total = total + arg if sign == "+" else total - arg
        return total
    if tree.value in _ARITHMETIC:
        return _ARITHMETIC[tree.value](*args)
    return 1.0 * _LOGIC[tree.value](*map(plain, args))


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
