"""Each parameter's symbol, and the equation that determines it."""

import itertools
from collections.abc import Iterator

from suite.design import Design
from suite.families.family import Layout
from suite.kinds.independent.parameters import BoundParameter, Parameters
from suite.notation import Line, Math, expression, join, line, markup, number, word
from suite.notation.typeset import GREEK, script
from suite.spec.expression import symbols as names_in
from suite.spec.formula import term_name

_COEFFICIENTS = "βγδκλξωζη"
_MOST_WRITTEN_OUT = 12


def _indices(parameters: Parameters, parameter: BoundParameter) -> str:
    """i for a row, j for a level, column or visit, and m for a component."""
    if parameter.tree is not None:
        component = parameters.first_component
        inner = (
            _indices(parameters, component[n]) if n in component else "i"
            for n in names_in(parameter.tree)
        )
        return "".join(sorted(set("".join(inner)), key="ijm".index))
    design = parameter.design
    by_row = design is not None and bool(design.formula.terms or design.formula.offsets)
    own = parameters.model.components > 1 and not parameters.is_shared(parameter)
    if (
        parameter.name not in parameters.model.resolved_family.by_name
        and parameter.layout is Layout.SHARES
    ):
        return "i" * by_row + "m"
    several = len(parameter.predictors) > 1 or parameter.layout not in (
        Layout.SCALAR,
        Layout.VISITS,
    )
    return "i" * by_row + "j" * several + "m" * own


def symbols_of(parameters: Parameters) -> dict[str, Math]:
    found = {}
    for name, parameter in parameters.first_component.items():
        letter = GREEK.get(name) or (name if len(name) == 1 and name.isascii() else "")
        base = markup(letter) if letter.isalpha() else word(name)
        indices = _indices(parameters, parameter)
        found[name] = markup(f"{{x}}_[{indices}]", x=base) if indices else base
    return found


def parameter_lines(parameters: Parameters, symbols: dict[str, Math]) -> Iterator[Line]:
    component = parameters.first_component
    taken = {GREEK.get(name, name) for name in component}
    letters = itertools.cycle([letter for letter in _COEFFICIENTS if letter not in taken] or "b")
    order = list(dict.fromkeys([*parameters.model.parameters, *component]))
    for parameter in (component[name] for name in order):
        symbol = symbols[parameter.name]
        if parameter.tree is not None:
            yield symbol, markup("="), expression(parameter.tree, symbols)
        elif parameter.fixed is not None:
            values = join(map(number, parameter.fixed), ", ")
            yield line(
                "{x}", "=", "{v}" if len(parameter.fixed) == 1 else "({v})", x=symbol, v=values
            )
        elif parameter.design is not None:
            indices = _indices(parameters, parameter).replace("i", "")
            by_visit = parameter.layout is Layout.VISITS
            coefficient = next(letters), indices.replace("j", "") if by_visit else indices
            absorbed = parameters.predictors[parameter.predictors[0]].absorbed
            right = _predictor(
                parameter.design, *coefficient, absorbed, set(parameters.model.visits)
            )
            yield _linked(parameter, symbol), markup("="), right


def _linked(parameter: BoundParameter, symbol: Math) -> Math:
    if parameter.layout is Layout.SHARES:
        return markup("log({x} /~that of the first)", x=symbol)
    templates = {"identity": "{x}", "inverse": "1/{x}"}
    return markup(
        templates.get(parameter.link.name, "{g}({x})"), x=symbol, g=word(parameter.link.name)
    )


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
