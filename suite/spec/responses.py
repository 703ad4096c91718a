"""R's `Surv(...)` and `cbind(...)` on the left of a formula, as the keys that they stand for."""

from collections.abc import Callable
from typing import Any, NamedTuple

from suite.errors import InputError, unknown
from suite.families.family import Family
from suite.spec import expression
from suite.spec.syntax import Node, parse

_SURV_ARGUMENTS = ("time", "time2", "event", "type")
_SURV_TYPES = {  # the numbers of arguments that each takes, and its form
    "right": ((1, 2), "Surv(time, status)"),
    "counting": ((3,), "Surv(entry, exit, status)"),
    "left": ((2,), "Surv(time, status, type = 'left')"),
    "interval2": ((2,), "Surv(lower, upper, type = 'interval2')"),
}
_OPPOSITES = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

# From a status, the condition that marks the censored rows, if one is needed.
type Censoring = Callable[[Node], Node | None]


class Meaning(NamedTuple):
    """What stays on the `left` of the formula, and the `keys`, such as censor.right, that say the
    rest."""

    left: Node | None
    keys: dict[str, Any]


def is_compound(left: Node | None) -> bool:
    return left is not None and left.is_call("Surv", "cbind")


def meaning_of(left: Node, family: Family, censoring: Censoring) -> Meaning:
    return _surv(left, censoring) if left.is_call("Surv") else _cbind(left, family)


def read_trials(text: str) -> Node:
    """A column, whatever its name, or arithmetic inside I()."""
    is_arithmetic = text.startswith("I(") and text.endswith(")")
    return expression.check(parse(text)) if is_arithmetic else Node("name", text)


def failures_column(trials: object, successes: str) -> str | None:
    """The column that these trials add to the successes, if that is what they are."""
    match read_trials(trials) if isinstance(trials, str) else None:
        case Node("call", "I", (Node("sum", "++", (Node("name", a), Node("name", b))),)):
            return {a: b, b: a}.get(successes)
    return None


def _surv(left: Node, censoring: Censoring) -> Meaning:
    kind, parts = _surv_arguments(left)
    if kind == "interval2":
        return Meaning(parts[0], {"censor.upper": _column(parts[1], left)})
    keys: dict[str, Any] = {}
    if kind == "counting":
        entry, *parts = parts
        _column(parts[0], left)  # an entry is on the scale of the response as recorded
        keys["truncate.lower"] = entry.value if entry.kind == "number" else _column(entry, left)
    if len(parts) == 2:
        status = expression.check(parts[1])
        if not expression.symbols(status):
            raise InputError(
                f"the status in {left} uses no column. With no censoring, leave it out."
            )
        if is_censored := censoring(status):
            keys["censor.left" if kind == "left" else "censor.right"] = str(is_censored)
    return Meaning(parts[0], keys)


def _surv_arguments(left: Node) -> tuple[str, list[Node]]:
    """The type, and the other arguments in R's order."""
    named = {arg.value: arg.args[0] for arg in left.args if arg.kind == "keyword"}
    for name in named:
        if name not in _SURV_ARGUMENTS:
            raise unknown("argument of Surv()", name, _SURV_ARGUMENTS)
    free = (name for name in _SURV_ARGUMENTS if name not in named)
    named |= dict(zip(free, [arg for arg in left.args if arg.kind != "keyword"]))
    parts = [named[name] for name in _SURV_ARGUMENTS[:-1] if name in named]
    kind = "counting" if len(parts) == 3 else "right"
    if "type" in named:
        kind = named["type"].value if named["type"].kind == "text" else str(named["type"])
    if kind not in _SURV_TYPES:
        raise unknown("type of Surv()", kind, _SURV_TYPES)
    counts, form = _SURV_TYPES[kind]
    if len(parts) not in counts or len(named) < len(left.args) or "time" not in named:
        raise InputError(f"write {form}, not {left}.")
    return kind, parts


def negated(condition: Node) -> Node:
    if condition.is_call("I"):
        return negated(condition.args[0])
    if condition.kind == "infix" and condition.value in _OPPOSITES:
        return Node("infix", _OPPOSITES[condition.value], condition.args)
    return Node("prefix", "!", (condition,))


def _cbind(left: Node, family: Family) -> Meaning:
    parts = [arg.args[0] if arg.kind == "keyword" else arg for arg in left.args]
    if not family.support.trials:
        if family.support.single:
            raise InputError(
                f"{left} is several columns, and {family.name} takes one. For successes and "
                "failures set the family binomial, and for several measurements mvnormal."
            )
        return Meaning(None, {"response": tuple(_column(part, left) for part in parts)})
    if len(parts) != 2:
        raise InputError(
            f"{family.name} takes cbind(successes, failures), not {left}. For more outcomes, use "
            "the family categorical."
        )
    successes, failures = parts
    _column(successes, left)
    match expression.check(failures):
        case Node("sum", "+-", (total, taken)) if taken == successes and not total.args:
            is_whole = total.kind == "number" and total.value.is_integer()
            trials = int(total.value) if is_whole else total.value
        case _:
            trials = f"I({Node('sum', '++', (successes, failures))})"
    return Meaning(successes, {"trials": trials})


def _column(part: Node, left: Node) -> str:
    if part.kind != "name":
        raise InputError(f"{part} in {left} must be a column. Add it to the data as one.")
    return part.value
