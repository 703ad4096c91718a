"""R's `Surv(...)` and `cbind(...)` on the left of a formula, as the keys that they stand for."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from suite.errors import InputError, unknown
from suite.families.family import Family
from suite.spec import expression
from suite.spec.syntax import Node, parse

if TYPE_CHECKING:
    from suite.spec.model import Model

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


def read_column(text: str) -> Node:
    """A column, whatever its name, or arithmetic inside I()."""
    is_arithmetic = text.startswith("I(") and text.endswith(")")
    return expression.check(parse(text)) if is_arithmetic else Node("name", text)


def computed_columns(models: Iterable[Model]) -> dict[str, Node]:
    """The responses and ends of intervals whose names are arithmetic, such as I(exit - entry)."""
    found = {}
    for model in models:
        for name in (*model.responses, model.censor.upper, model.truncate.lower):
            with suppress(InputError):  # a table may well have a column I(%)
                if isinstance(name, str) and (tree := read_column(name)).args:
                    found[name] = tree
    return found


def failures_column(trials: object, successes: str) -> str | None:
    """The column that these trials add to the successes, if that is what they are."""
    match read_column(trials) if isinstance(trials, str) else None:
        case Node("call", "I", (Node("sum", "++", (Node("name", a), Node("name", b))),)):
            return {a: b, b: a}.get(successes)
    return None


def _surv(left: Node, censoring: Censoring) -> Meaning:
    kind, parts = _surv_arguments(left)
    if kind == "interval2":
        lower, upper = (_as_column(part, left) for part in parts)
        return Meaning(lower, {"censor.upper": upper.value, "censor.empty": "open"})
    keys: dict[str, Any] = {}
    if kind == "counting":
        entry, *parts = parts
        keys["truncate.lower"] = (
            entry if entry.kind == "number" else _as_column(entry, left)
        ).value
    time = parts[0]
    # log(time) is a transform, with its Jacobian. But an entry is on the scale of the column.
    if kind == "counting" or time.kind != "call" or time.is_call("I"):
        time = _as_column(time, left)
    if len(parts) == 2:
        status = expression.check(parts[1])
        if not expression.symbols(status):
            raise InputError(
                f"the status in {left} uses no column. With no censoring, leave it out."
            )
        if is_censored := censoring(status):
            keys["censor.left" if kind == "left" else "censor.right"] = str(is_censored)
    return Meaning(time, keys)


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
    successes, failures = map(expression.check, parts)
    return Meaning(_as_column(successes, left), {"trials": _total(successes, failures)})


def _total(successes: Node, failures: Node) -> str | float:
    """Their sum, which is n where one of them is n less the other."""
    for one, other in ((successes, failures), (failures, successes)):
        match other:
            case Node("sum", "+-", (total, taken)) if taken == one and not total.args:
                is_whole = total.kind == "number" and total.value.is_integer()
                return int(total.value) if is_whole else total.value
    return f"I({Node('sum', '++', (successes, failures))})"


def _as_column(part: Node, left: Node) -> Node:
    """Arithmetic becomes a column named I(...), which is computed when the table is read."""
    if part.kind == "name":
        return part
    name = str(part if part.is_call("I") else Node("call", "I", (part,)))
    is_computable = expression.symbols(expression.check(part)) and "`" not in name
    return Node("name", name if is_computable else _column(part, left))


def _column(part: Node, left: Node) -> str:
    if part.kind != "name":
        raise InputError(f"{part} in {left} must be a column. Add it to the data as one.")
    return part.value
