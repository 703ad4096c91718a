"""The ways in which `params.NAME` determines a parameter."""

from suite.errors import InputError
from suite.spec import expression
from suite.spec.formula import Formula, read_formula
from suite.spec.syntax import Node, parse

# Fixed values, a linear predictor, or an expression.
type Rule = float | tuple[float, ...] | Formula | Node


def read_rule(setting: float | tuple[float, ...] | str) -> Rule:
    if not isinstance(setting, str):
        return setting
    tree = parse(setting)
    if tree.args and tree.value == "~":
        if tree.kind != "prefix":
            raise InputError(f"a predictor has nothing before the ~. Write '~ {tree.args[1]}'.")
        return read_formula(setting)[1]
    expression.check(tree)
    return tree if expression.symbols(tree) else expression.constant(tree)
