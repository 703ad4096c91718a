"""Each parameter's symbol, and the equation that determines it."""

import itertools
from collections.abc import Iterator

from suite.families.family import Layout
from suite.likelihood.design import Design
from suite.likelihood.wiring import Scope, Source, Wiring
from suite.report.document import Math
from suite.report.notation.markup import GREEK, expression, join, markup, number, script, word
from suite.spec.expression import symbols as names_in
from suite.spec.formula import term_name

Line = tuple[Math, Math, Math]

_COEFFICIENTS = "βγδκλξωζη"
_MOST_WRITTEN_OUT = 12


def line(left: str, relation: str, right: str, /, **slots: Math) -> Line:
    return markup(left, **slots), markup(relation), markup(right, **slots)


def _scope(wiring: Wiring) -> Scope:
    return wiring.scopes[0] | wiring.outer


def _indices(wiring: Wiring, source: Source) -> str:
    """i for a row, j for a level, column or visit, and m for a component."""
    if source.tree is not None:
        scope = _scope(wiring)
        inner = (_indices(wiring, scope[n]) if n in scope else "i" for n in names_in(source.tree))
        return "".join(sorted(set("".join(inner)), key="ijm".index))
    design = source.design
    by_row = design is not None and bool(design.formula.terms or design.formula.offsets)
    own = wiring.model.components > 1 and not wiring.is_shared(source)
    if source.name not in wiring.model.distribution.by_name and source.layout is Layout.SHARES:
        return "i" * by_row + "m"
    several = len(source.predictors) > 1 or source.layout not in (Layout.SCALAR, Layout.VISITS)
    return "i" * by_row + "j" * several + "m" * own


def symbols_of(wiring: Wiring) -> dict[str, Math]:
    found = {}
    for name, source in _scope(wiring).items():
        letter = GREEK.get(name) or (name if len(name) == 1 and name.isascii() else "")
        base = markup(letter) if letter.isalpha() else word(name)
        indices = _indices(wiring, source)
        found[name] = markup(f"{{x}}_[{indices}]", x=base) if indices else base
    return found


def parameter_lines(wiring: Wiring, symbols: dict[str, Math]) -> Iterator[Line]:
    scope = _scope(wiring)
    taken = {GREEK.get(name, name) for name in scope}
    letters = itertools.cycle([letter for letter in _COEFFICIENTS if letter not in taken] or "b")
    order = list(dict.fromkeys([*wiring.model.parameters, *scope]))
    for source in (scope[name] for name in order):
        symbol = symbols[source.name]
        if source.tree is not None:
            yield symbol, markup("="), expression(source.tree, symbols)
        elif source.fixed is not None:
            values = join(map(number, source.fixed), ", ")
            yield line("{x}", "=", "{v}" if len(source.fixed) == 1 else "({v})", x=symbol, v=values)
        elif source.design is not None:
            indices = _indices(wiring, source).replace("i", "")
            by_visit = source.layout is Layout.VISITS
            coefficient = next(letters), indices.replace("j", "") if by_visit else indices
            absorbed = wiring.predictors[source.predictors[0]].absorbed
            right = _predictor(source.design, *coefficient, absorbed, set(wiring.model.visits))
            yield _linked(source, symbol), markup("="), right


def _linked(source: Source, symbol: Math) -> Math:
    if source.layout is Layout.SHARES:
        return markup("log({x} /~that of the first)", x=symbol)
    templates = {"identity": "{x}", "inverse": "1/{x}"}
    return markup(templates.get(source.link.name, "{g}({x})"), x=symbol, g=word(source.link.name))


def _predictor(design: Design, letter: str, indices: str, absorbed: bool, visits: set[str]) -> Math:
    """By column, named as in the estimates; with many columns, by term."""
    formula, aliased = design.formula, set(design.aliased)
    terms = [
        (name, c.term) for c in design.encoding.codings for name in c.names if name not in aliased
    ]
    if len(terms) > _MOST_WRITTEN_OUT:
        terms = [(term_name(term), term) for term in dict.fromkeys(term for _, term in terms)]
    parts = []
    for j, (name, term) in list(enumerate(terms, not formula.intercept))[absorbed:]:
        part = join([markup(letter), script("_", join(map(markup, f"{j}{indices}")))])
        row = "ij" if any(visits & set(factor.names()) for factor in term) else "i"
        parts.append(markup(f"{{b}}`{{x}}_[{row}]", b=part, x=word(name)) if term else part)
    parts += [expression(offset, {}) for offset in formula.offsets]
    return join(parts, " + ") if parts else number(0)
