"""Factor, path and structural equation models in lavaan's syntax, with the defaults of `sem`."""

import itertools
import re
from collections.abc import Sequence
from typing import NamedTuple

from suite.errors import InputError, blame, unknown
from suite.spec import expression
from suite.spec.syntax import MOST_CHARACTERS, Node, parse
from suite.spec.validation import MOST_VARIABLES


class Entry(NamedTuple):
    """One loading (=~), regression (~) or covariance (~~).

    `setting` is a fixed number, a label shared by entries that are equal, or None if free.
    """

    left: str
    operator: str
    right: str
    setting: float | str | None = None

    @property
    def name(self) -> str:
        return f"{self.left} {self.operator} {self.right}"

    @property
    def cell(self) -> tuple[bool, str, str]:
        """Whether it is a path, and its place: (to, from), or the pair in sorted order."""
        left, operator, right, _ = self
        if operator == "~~":
            return False, min(left, right), max(left, right)
        return (True, left, right) if operator == "~" else (True, right, left)


class Structure(NamedTuple):
    observed: tuple[str, ...]
    latent: tuple[str, ...]
    entries: tuple[Entry, ...]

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
    stated = _statements(text or "")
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
    return Structure(tuple(observed), tuple(latent), _completed(stated, observed, latent))


def _statements(text: str) -> list[Entry]:
    text = re.sub(r"[#!].*", "", text)
    text = re.sub(r" ?\n ?(?=\+)|(?<=[+~]) ?\n", " ", re.sub(r"[^\S\n]+", " ", text))
    entries = []
    for line in filter(None, map(str.strip, re.split(r"[;\n]", text))):
        with blame(f"the line {line[:80]!r}"):
            sides = re.split(r"(=~|~~|~)", line)
            if len(sides) != 3:
                raise InputError("it needs one of =~, ~ and ~~. The other structure is 'diagonal'.")
            for left, right in itertools.product(_operands(sides[0]), _operands(sides[2])):
                if left.kind != "name":
                    raise InputError(f"{left} is not a variable.")
                if sides[1] == "~" and right == Node("number", 1.0):
                    entries.append(Entry(left.value, "~1", left.value))
                else:
                    entries.append(Entry(left.value, sides[1], *_modified(right)))
                if len(entries) > MOST_VARIABLES**2:
                    raise InputError(f"the limit is {MOST_VARIABLES**2:,} parameters.")
    return entries


def _operands(text: str) -> tuple[Node, ...]:
    tree = parse(text)
    return tree.args if tree.kind == "sum" and "-" not in tree.value else (tree,)


def _modified(tree: Node) -> tuple[str, float | str | None]:
    if tree.kind == "name":
        return tree.value, None
    if (tree.kind, tree.value) == ("infix", "*") and tree.args[1].kind == "name":
        modifier, variable = tree.args
        if modifier.kind == "name":
            return variable.value, modifier.value
        if not modifier.names():
            return variable.value, expression.constant(expression.check(modifier))
    raise InputError(f"write {tree} as a variable, number*variable, label*variable or NA*variable.")


def _completed(
    stated: list[Entry], observed: Sequence[str], latent: list[str]
) -> tuple[Entry, ...]:
    table: dict[tuple[bool, str, str], Entry] = {}
    indicators: dict[str, list[str]] = {factor: [] for factor in latent}
    # As in lavaan, a predictor whose mean or (co)variance is stated gets no other covariances.
    modelled = {n for e in stated if e.operator in ("~~", "~1") for n in (e.left, e.right)}
    for entry in stated:
        if entry.operator == "~1":  # the means of columns are always free, and of factors never
            if entry.left in latent:
                raise InputError(f"the mean of the factor {entry.left!r} is 0. Remove its ~ 1.")
            continue
        if entry.cell in table or (entry.cell[0] and entry.left == entry.right):
            raise InputError(f"{entry.name} is stated twice, or leads to itself. Remove it.")
        table[entry.cell] = entry
        if entry.operator == "=~":
            indicators[entry.left].append(entry.right)

    # A factor takes the scale of its first indicator; so does whatever shares that label.
    markers = [table[True, measured[0], factor] for factor, measured in indicators.items()]
    labels = {entry.setting for entry in markers if isinstance(entry.setting, str)} - {"NA"}
    for cell, entry in table.items():
        if entry.setting in labels or (entry.setting is None and entry in markers):
            table[cell] = entry._replace(setting=1.0)
        elif entry.setting == "NA":
            table[cell] = entry._replace(setting=None)

    measuring = [name for measured in indicators.values() for name in measured]
    alone = {m[0] for m in indicators.values() if len(m) == 1 and measuring.count(m[0]) == 1}
    outcomes = {entry.left for entry in stated if entry.operator == "~"}
    causes = {entry.right for entry in stated if entry.operator == "~"}
    variables = [*observed, *latent]
    structural = [name for name in variables if name not in measuring]
    correlated = (
        [name for name in structural if name in latent and name not in outcomes],
        [name for name in structural if name in outcomes - causes],
        [name for name in structural if name in causes - outcomes - modelled and name in observed],
    )
    defaults = [Entry(v, "~~", v, 0.0 if v in alone and v in observed else None) for v in variables]
    for names in correlated:
        defaults += [Entry(a, "~~", b) for a, b in itertools.combinations(names, 2)]
    for entry in defaults:
        table.setdefault(entry.cell, entry)
    return tuple(table.values())
