"""Factor, path and structural equation models in lavaan's syntax, with the defaults of `sem`."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from suite.errors import InputError, blame, unknown
from suite.spec import expression
from suite.spec.syntax import MOST_CHARACTERS, Node, parse
from suite.spec.validation import MOST_VARIABLES

INTERCEPT, MEAN = "~1", "mean"  # the operators of entries that locate one variable
_FORMS = "a variable, number*variable, label*variable, NA*variable or start(number)*variable"
_ONE, _ZERO_TIMES_ONE = parse("1"), parse("0*1")


class Entry(NamedTuple):
    """One loading (=~), regression (~), covariance (~~), intercept or mean.

    `setting` is a fixed number, a label shared by entries that are equal, or None if free.
    `start` is a starting value, if one is stated.
    """

    left: str
    operator: str
    right: str
    setting: float | str | None = None
    start: float | None = None

    @property
    def name(self) -> str:
        if self.operator in (INTERCEPT, MEAN):
            return f"mu[{self.left}]" if self.operator == MEAN else f"{self.left} ~1"
        return f"{self.left} {self.operator} {self.right}"

    @property
    def is_tied(self) -> bool:
        """Whether it is labelled by its own name, which makes it equal in all groups."""
        return self.setting == self.name

    @property
    def is_variance(self) -> bool:
        return self.operator == "~~" and self.left == self.right

    @property
    def cell(self) -> tuple[bool, str, str]:
        """Whether it is a path, and its place: (to, from), or the pair in sorted order."""
        left, operator, right, *_ = self
        if operator == "~~":
            return False, min(left, right), max(left, right)
        return (True, left, right) if operator == "~" else (True, right, left)


# What is written before a variable: "value" (a number, or NA for free), "label", "start", "equal".
Modifiers = dict[str, Any]


class Structure(NamedTuple):
    """`exogenous` are the columns that only predict, and whose covariances are left free.

    The columns' means are free unless there are `intercepts`, as there are where groups share them.
    The `centred` factors then keep an intercept of 0 in every group.
    """

    observed: tuple[str, ...]
    latent: tuple[str, ...]
    entries: tuple[Entry, ...]
    exogenous: tuple[str, ...] = ()
    centred: tuple[str, ...] = ()
    intercepts: tuple[Entry, ...] = ()

    @property
    def is_unrestricted(self) -> bool:
        """Whether no covariance is fixed, or follows from others."""
        free = {e.setting or e.cell for e in self.entries if not isinstance(e.setting, float)}
        return not self.has_paths and len(free) == math.comb(len(self.observed) + 1, 2)

    @property
    def has_paths(self) -> bool:
        return any(entry.operator != "~~" for entry in self.entries)


def read_structure(text: str | None, observed: Sequence[str]) -> Structure:
    if len(observed) > MOST_VARIABLES or len(text or "") > MOST_CHARACTERS:
        raise InputError(
            f"the limits are {MOST_VARIABLES} variables and {MOST_CHARACTERS:,} characters."
        )
    keyword = (text or "unrestricted").strip().lower()
    if keyword in ("unrestricted", "diagonal"):
        pairs = itertools.combinations_with_replacement(observed, 2)
        entries = [Entry(a, "~~", b) for a, b in pairs if a == b or keyword == "unrestricted"]
        return Structure(tuple(observed), (), tuple(entries))
    statements = _statements(text or "")
    stated = [entry for entry, _ in statements]
    latent = list(dict.fromkeys(entry.left for entry in stated if entry.operator == "=~"))
    if len(latent) > MOST_VARIABLES:
        raise InputError(f"the limit is {MOST_VARIABLES} factors.")
    for name in latent:
        if name in observed:
            raise InputError(f"the factor {name!r} has the name of a column. Rename the factor.")
    for entry in stated:
        for name in (entry.left, entry.right):
            if name not in latent and name not in observed:
                raise unknown("variable", name, [*observed, *latent])
    return _completed(_resolved(statements), observed, latent)


def _statements(text: str) -> list[tuple[Entry, Modifiers]]:
    text = re.sub(r"[#!].*", "", text)
    text = re.sub(r" ?\n ?(?=\+)|(?<=[+~]) ?\n", " ", re.sub(r"[^\S\n]+", " ", text))
    entries: list[tuple[Entry, Modifiers]] = []
    for line in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        with blame(f"the line {line[:80]!r}"):
            sides = re.split(r"""(=~|~~|~)(?![^"']*["']\s*\))""", line)  # not within equal("...")
            if len(sides) != 3:
                raise InputError("it needs one of =~, ~ and ~~. The other structure is 'diagonal'.")
            for left, right in itertools.product(_operands(sides[0]), _operands(sides[2])):
                if left.kind != "name":
                    raise InputError(f"{left} is not a variable.")
                if sides[1] == "~" and right in (_ONE, _ZERO_TIMES_ONE):
                    setting = None if right == _ONE else 0.0
                    entries.append((Entry(left.value, INTERCEPT, left.value, setting), {}))
                else:
                    variable, modifiers = _modified(right)
                    entries.append((Entry(left.value, sides[1], variable), modifiers))
                if len(entries) > MOST_VARIABLES**2:
                    raise InputError(f"the limit is {MOST_VARIABLES**2:,} parameters.")
    return entries


def _operands(text: str) -> tuple[Node, ...]:
    tree = parse(text)
    return tree.args if tree.kind == "sum" and "-" not in tree.value else (tree,)


def _modified(tree: Node) -> tuple[str, Modifiers]:
    """The variable of a term such as NA*l*x, and its modifiers."""
    if tree.kind == "name":
        return tree.value, {}
    if (tree.kind, tree.value) != ("infix", "*") or tree.args[1].kind != "name":
        raise InputError(f"write {tree} as {_FORMS}.")
    return tree.args[1].value, _modifiers(tree.args[0])


def _modifiers(tree: Node) -> Modifiers:
    if tree.kind == "name":
        return {"value" if tree.value == "NA" else "label": tree.value}
    if tree.is_call("label", "equal") and [arg.kind for arg in tree.args] == ["text"]:
        return {tree.value: tree.args[0].value}
    if tree.is_call("start") and len(tree.args) == 1 and not tree.names():
        return {"start": expression.constant(expression.check(tree.args[0]))}
    calls = {node.value for node in tree.walk() if node.kind == "call"}
    if not tree.names() and calls <= set(expression.FUNCTIONS):
        return {"value": expression.constant(expression.check(tree))}
    if (tree.kind, tree.value) == ("infix", "*"):
        first, second = map(_modifiers, tree.args)
        if not first.keys() & second.keys():
            return first | second
    raise InputError(f"{tree} cannot stand before a variable. Write {_FORMS}.")


def _resolved(statements: list[tuple[Entry, Modifiers]]) -> list[Entry]:
    """Each entry once, with its setting. As in lavaan, repeating one adds a modifier to it."""
    table: dict[tuple[bool, str, str], tuple[Entry, Modifiers]] = {}
    for entry, modifiers in statements:
        if entry.operator == INTERCEPT:
            continue
        first, known = table.get(entry.cell, (entry, {}))
        adds = first.operator == entry.operator and (known or modifiers)
        repeats = entry.cell in table and (not adds or known.keys() & modifiers.keys())
        if repeats or (entry.cell[0] and entry.left == entry.right):
            raise InputError(f"{entry.name} is stated twice, or leads to itself. Remove it.")
        table[entry.cell] = first, known | modifiers
    _label_equals(list(table.values()))

    # A factor takes the scale of its first indicator. A fixed value holds for all of its label.
    scaled, fixed = set(), dict[str, float]()
    for entry, modifiers in table.values():
        if entry.operator == "=~" and entry.left not in scaled:
            scaled.add(entry.left)
            modifiers.setdefault("value", 1.0)
        label, value = modifiers.get("label"), modifiers.get("value")
        if label and isinstance(value, float) and fixed.setdefault(label, value) != value:
            raise InputError(f"{label} is fixed at both {fixed[label]:g} and {value:g}. Keep one.")
    entries = [entry for entry, _ in statements if entry.operator == INTERCEPT]
    for entry, modifiers in table.values():
        label, value = modifiers.get("label", ""), modifiers.get("value")
        setting = value if isinstance(value, float) else fixed.get(label, label or None)
        entries.append(entry._replace(setting=setting, start=modifiers.get("start")))
    return entries


def _label_equals(stated: list[tuple[Entry, Modifiers]]) -> None:
    """equal("f=~x2") gives its entry the label of the one that it names."""
    named = {entry.name.replace(" ", ""): modifiers for entry, modifiers in stated}
    named |= {modifiers["label"]: modifiers for _, modifiers in stated if "label" in modifiers}
    for entry, modifiers in stated:
        if "equal" in modifiers:
            if (name := modifiers["equal"].replace(" ", "")) not in named:
                raise unknown("parameter in equal():", name, named)
            label = named[name].setdefault("label", name)
            if modifiers.setdefault("label", label) != label:
                raise InputError(f"{entry.name} has two labels. Give equal parameters just one.")


def _completed(stated: list[Entry], observed: Sequence[str], latent: list[str]) -> Structure:
    table: dict[tuple[bool, str, str], Entry] = {}
    indicators: dict[str, list[str]] = {factor: [] for factor in latent}
    # As in lavaan, a predictor whose mean or (co)variance is stated gets no other covariances.
    modelled = {n for e in stated if e.operator in ("~~", INTERCEPT) for n in (e.left, e.right)}
    for entry in stated:
        if entry.operator == INTERCEPT:  # only equal intercepts free a factor's, or bind a column's
            if entry.left in latent and entry.setting is None:
                raise InputError(f"the mean of the factor {entry.left!r} is 0. Remove its ~ 1.")
            if entry.left in observed and entry.setting is not None:
                raise InputError(f"the intercept of {entry.left!r} is free. Remove its ~ 0*1.")
            continue
        table[entry.cell] = entry
        if entry.operator == "=~":
            indicators[entry.left].append(entry.right)

    measuring = [name for measured in indicators.values() for name in measured]
    alone = {m[0] for m in indicators.values() if len(m) == 1 and measuring.count(m[0]) == 1}
    outcomes = {entry.left for entry in stated if entry.operator == "~"}
    causes = {entry.right for entry in stated if entry.operator == "~"}
    variables = [*observed, *latent]
    structural = [name for name in variables if name not in measuring]
    exogenous = [n for n in structural if n in causes - outcomes - modelled and n in observed]
    correlated = (
        [name for name in structural if name in latent and name not in outcomes],
        [name for name in structural if name in outcomes - causes],
        exogenous,
    )
    defaults = [Entry(v, "~~", v, 0.0 if v in alone and v in observed else None) for v in variables]
    for names in correlated:
        defaults += [Entry(a, "~~", b) for a, b in itertools.combinations(names, 2)]
    for entry in defaults:
        table.setdefault(entry.cell, entry)
    centred = tuple(e.left for e in stated if e.operator == INTERCEPT and e.left in latent)
    entries = tuple(table.values())
    return Structure(tuple(observed), tuple(latent), entries, tuple(exogenous), centred)
