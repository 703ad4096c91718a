"""Formulas in the notation of Wilkinson and Rogers, expanded into terms."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from suite.errors import InputError, unknown
from suite.spec import expression
from suite.spec.responses import is_compound
from suite.spec.syntax import DOT, Node, parse, quoted, unique

MOST_TERMS = 2_000
MOST_STEPS = 200_000  # terms formed on the way, which repeats and removals leave out of the count
MOST_DEGREE = 50

type Term = tuple[Node, ...]  # the factors whose product it is
type _Terms = dict[frozenset[Node], Term]  # keyed so that a:b and b:a are one term

# Functions that learn from the data, with their arguments after the first.
EXPANSIONS = {
    "C": ("ref",),
    "factor": ("ref",),
    "poly": ("degree", "raw"),
    "bs": ("df", "knots", "degree"),
    "ns": ("df", "knots"),
    "scale": (),
    "center": (),
}


@dataclass(frozen=True)
class RandomTerm:
    """`(effects | group)`, whose groups are the combinations of the columns in `group`."""

    effects: Formula
    group: tuple[str, ...]
    is_correlated: bool = True

    @property
    def group_name(self) -> str:
        return ":".join(self.group)

    def __str__(self) -> str:
        effects = [str(int(self.effects.intercept)), *map(term_name, self.effects.terms)]
        bar = "|" if self.is_correlated else "||"
        return f"({' + '.join(effects)} {bar} {':'.join(map(quoted, self.group))})"


@dataclass(frozen=True)
class Formula:
    """A linear predictor. `terms` and `factors` are those of its fixed part. The combinations of
    the columns in `strata` each have a baseline, which is not estimated."""

    terms: tuple[Term, ...] = ()
    intercept: bool = True
    offsets: tuple[Node, ...] = ()
    random: tuple[RandomTerm, ...] = ()
    strata: tuple[str, ...] = ()

    @functools.cached_property
    def factors(self) -> list[Node]:
        return unique(factor for term in self.terms for factor in term)

    @property
    def fixed(self) -> Formula:
        return replace(self, random=()) if self.random else self

    @functools.cached_property
    def columns(self) -> list[str]:
        random = (name for term in self.random for name in (*term.effects.columns, *term.group))
        fixed = expression.symbols(*map(subject, self.factors), *self.offsets)
        return unique([*fixed, *random, *self.strata])

    def __str__(self) -> str:
        parts = [*map(term_name, self.terms), *(f"offset({offset})" for offset in self.offsets)]
        if not self.intercept or not self.terms:
            parts.insert(0, str(int(self.intercept)))
        if self.strata:
            parts.append(f"strata({', '.join(map(quoted, self.strata))})")
        return "~ " + " + ".join([*parts, *map(str, self.random)])


def term_name(term: Term) -> str:
    return ":".join(map(str, term))


def is_expansion(factor: Node) -> bool:
    return factor.kind == "call" and factor.value in EXPANSIONS


def subject(factor: Node) -> Node:
    """The arithmetic that a factor expands, or the factor itself."""
    return factor.args[0] if is_expansion(factor) else factor


def settings(factor: Node) -> dict[str, Any]:
    """The further arguments of an expansion, by name."""
    names = EXPANSIONS[factor.value]
    if not 1 <= len(factor.args) <= len(names) + 1:
        raise InputError(f"write {factor.value}({', '.join(('column', *names))}), not {factor}.")
    found = {}
    for position, arg in zip(names, factor.args[1:]):
        name, value = (arg.value, arg.args[0]) if arg.kind == "keyword" else (position, arg)
        if name not in names:
            raise unknown(f"argument of {factor.value}()", name, names)
        if name in found:
            raise InputError(f"{name} is given twice in {factor}. Keep one.")
        found[name] = _literal(value)
        wanted = {"ref": (str, float), "knots": (list, float)}.get(name, (float,))
        if not isinstance(found[name], wanted):
            raise InputError(f"{name} in {factor} must be a number.")
        if name in ("degree", "df") and found[name] not in range(1, MOST_DEGREE + 1):
            raise InputError(f"{name} in {factor} must be a whole number from 1 to {MOST_DEGREE}.")
        if isinstance(found[name], list) and len(found[name]) > MOST_DEGREE:
            raise InputError(f"{factor.value}() has more than {MOST_DEGREE} knots, the limit.")
    return found


def _literal(tree: Node, nested: bool = False) -> Any:
    if tree.kind == "text" and not nested:
        return tree.value
    if tree.is_call("c") and not nested:
        return [_literal(arg, nested=True) for arg in tree.args]
    if expression.symbols(tree):
        raise InputError(f"{tree} must be a number, or text in quotes.")
    return expression.constant(expression.check(tree))


@functools.lru_cache(maxsize=1024)
def read_formula(text: str) -> tuple[Node | None, Formula]:
    """The response, if the text has one, and the predictor."""
    tree = parse(text)
    if tree.value != "~" or tree.kind not in ("prefix", "infix"):
        raise InputError(f"{text!r} is not a formula. Write it as 'y ~ x + z'.")
    formula = _predictor(tree.args[-1], _Algebra())
    if tree.kind == "prefix":
        return None, formula
    if not is_compound(tree.args[0]):  # whose parts are checked as it is written out
        expression.check(_unscaled(tree.args[0]))
    return tree.args[0], formula


def _predictor(tree: Node, algebra: _Algebra) -> Formula:
    signs, parts = (tree.value, tree.args) if tree.kind == "sum" else ("+", (tree,))
    terms: _Terms = {}
    intercept, offsets, random, strata = True, [], [], []
    for sign, part in zip(signs, parts):
        if (part.kind, part.value) == ("prefix", "-"):
            sign, part = "+" if sign == "-" else "-", part.args[0]
        if part.kind == "number" and part.value in (0, 1):
            intercept = (sign == "+") == (part.value == 1)
        elif part.is_call("offset") and len(part.args) == 1 and sign == "+":
            offsets.append(expression.check(part.args[0]))
        elif part.is_call("strata") and part.args and sign == "+":
            strata += [_grouping_column(arg, str(part)) for arg in part.args]
        elif part.bar and sign == "+":
            random += _random_terms(part, algebra)
        else:
            algebra.apply(terms, sign, algebra.expand(part))
    ordered = tuple(sorted(terms.values(), key=len))
    return Formula(
        ordered, intercept, tuple(unique(offsets)), tuple(unique(random)), tuple(unique(strata))
    )


def _grouping_column(factor: Node, where: str) -> str:
    inner = subject(factor) if factor.is_call("C", "factor") and factor.args else factor
    if inner.kind != "name" or inner.value == DOT:
        raise InputError(f"the group {factor} in {where} must be a column. Make it one.")
    return inner.value


def _random_terms(tree: Node, algebra: _Algebra) -> list[RandomTerm]:
    """One for each grouping: (1 | a/b) has a and a:b."""
    effects, groups = _predictor(tree.args[0], algebra), tree.args[1]
    if (
        effects.offsets
        or effects.random
        or effects.strata
        or not (effects.terms or effects.intercept)
    ):
        raise InputError(
            f"({tree}) needs 1 or plain terms before the bar, as in (1 | {groups}) or "
            f"(1 + x | {groups})."
        )
    column = functools.partial(_grouping_column, where=f"({tree})")
    if groups.kind == "number":
        raise InputError(f"({tree}) needs a column of groups after the bar, as in (1 | g).")
    named = (tuple(unique(map(column, term))) for term in algebra.expand(groups))
    return [RandomTerm(effects, group, tree.bar == "|" or not effects.terms) for group in named]


def _unscaled(response: Node) -> Node:
    """The response with I() for each scale() and center(), whose constants await the data."""
    if response.is_call("scale", "center"):
        settings(response)
        response = replace(response, value="I")
    return replace(response, args=tuple(map(_unscaled, response.args)))


class _Algebra:
    """Sums and products of sets of terms, within a budget of steps."""

    def __init__(self) -> None:
        self.steps = 0

    def apply(self, terms: _Terms, sign: str, more: Iterable[Term]) -> None:
        for term in more:
            if sign == "+":
                terms.setdefault(frozenset(term), term)
            else:
                terms.pop(frozenset(term), None)
            self.steps += 1 + len(term) // 16
            if len(terms) > MOST_TERMS or self.steps > MOST_STEPS:
                raise InputError(
                    f"it expands to more than {MOST_TERMS:,} terms, the limit. "
                    "Use fewer interactions."
                )

    def union(self, *groups: Iterable[Term]) -> list[Term]:
        terms: _Terms = {}
        for group in groups:
            self.apply(terms, "+", group)
        return list(terms.values())

    def cross(self, left: list[Term], right: list[Term]) -> list[Term]:
        return self.union(tuple(dict.fromkeys(a + b)) for a in left for b in right)

    def expand(self, tree: Node) -> list[Term]:
        match tree.kind, tree.value:
            case "sum", signs:
                terms: _Terms = {}
                for sign, arg in zip(signs, tree.args):
                    self.apply(terms, sign, self.expand(arg))
                return list(terms.values())
            case "infix", "^":
                return self.interactions(tree)
            case "infix", ":" | "*" | "/" as operator:
                left, right = map(self.expand, tree.args)
                if operator == "/":
                    within = tuple(dict.fromkeys(factor for term in left for factor in term))
                    return self.union(left, self.cross([within], right))
                crossed = self.cross(left, right)
                return crossed if operator == ":" else self.union(left, right, crossed)
        return [(_factor(tree),)]

    def interactions(self, tree: Node) -> list[Term]:
        base, order = self.expand(tree.args[0]), tree.args[1]
        if len(base) < 2 and DOT not in tree.names():
            raise InputError(f"{tree} would mean just {tree.args[0]}. For a power write I({tree}).")
        if order.kind != "number" or order.value not in range(1, 21):
            raise InputError(f"the order of interactions in {tree} must be from 1 to 20.")
        terms, done = base, 0
        for _ in range(int(order.value) - 1):
            terms, done = self.union(terms, self.cross(terms[done:], base)), len(terms)
        return terms


def _factor(tree: Node) -> Node:
    match tree.kind, tree.value:
        case "name", ".":
            return tree
        case "infix", "|":
            raise InputError(
                f"cannot read {tree} here. A random effect is a term of its own, added in "
                "parentheses, as in y ~ x + (1 | g). For 'or' write I(a | b)."
            )
        case "call", "offset":
            raise InputError(f"{tree} must have one argument, and be added as a term of its own.")
        case "call", "strata":
            raise InputError(
                f"{tree} must name a column, and be added as a term of its own. For a slope in "
                "each stratum write x:C(g) + strata(g)."
            )
        case "number" | "text" | "prefix", _:
            raise InputError(f"{tree} cannot be a term. Put arithmetic inside I(...).")
    if is_expansion(tree):
        settings(tree)
    elif tree.kind == "call" and tree.value not in expression.FUNCTIONS:
        known = [*EXPANSIONS, "offset", "strata", *expression.FUNCTIONS]
        raise unknown("function", tree.value, known)
    if not expression.symbols(expression.check(subject(tree))):
        raise InputError(f"the term {tree} uses no column.")
    return tree
