"""A model as equations: its distribution, its modifiers, then each parameter."""

import itertools
from collections.abc import Collection, Iterator, Mapping

from suite.design import Design
from suite.families.family import Layout
from suite.kinds.independent.parameters import BoundParameter, Parameters
from suite.notation import Line, Math, expression, join, line, markup, number, word
from suite.notation.families import NOTATIONS, Notation
from suite.notation.typeset import GREEK, script
from suite.response import Response
from suite.spec.expression import symbols as names_in
from suite.spec.formula import term_name
from suite.spec.model import Model
from suite.spec.responses import read_column

_COEFFICIENTS = "βγδκλξωζη"
_MOST_WRITTEN_OUT = 12


def model_lines(
    parameters: Parameters, response: Response, effects: Mapping[str, list[Math]] = {}
) -> Iterator[Line]:
    """`effects` has the further summands of the parameters that have random effects."""
    symbols = _symbols(parameters)
    yield from _law_lines(response.model, symbols | _given(response))
    yield from _recording_lines(response.model)
    yield from _parameter_lines(parameters, symbols, effects)


def _setting(value: float | str) -> Math:
    return markup("{x}_i", x=word(value)) if isinstance(value, str) else number(value)


def _given(response: Response) -> dict[str, Math]:
    model = response.model
    y = join(map(_setting, model.responses), ", ")
    if len(model.responses) > 1:
        y = markup("({y})", y=y) if len(model.responses) <= 3 else markup("y_i")
    if model.transform:
        y = expression(model.transform, {})
    elif response.is_labelled and response.support.trials:
        y = markup("[{y} = {level}]", y=y, level=word(response.labels[1]))
    counted = model.resolved_family.first.layout is Layout.SHARES and not response.is_labelled
    trials = markup("n_i") if counted else _setting(model.trials or 1)
    if isinstance(model.trials, str) and (tree := read_column(model.trials)).args:
        trials = expression(tree.args[0], {})
    return {"y": y, "trials": trials, "link": word(model.chosen_link.name)}


def _law_lines(model: Model, slots: dict[str, Math]) -> Iterator[Line]:
    family = model.resolved_family
    notation = NOTATIONS.get(family.key) if isinstance(model.family, str) else None
    notation = notation or Notation()
    law = markup(notation.law, **slots)
    if not notation.law:
        arguments = join((slots[name] for name in family.by_name), ", ")
        law = markup("{f}({x})", f=word(family.name), x=arguments)
    plain = law
    if model.components > 1:
        mixture = f"∑_m {{w}}~{{law}},~~m = 1, …, {model.components}"
        law = markup(mixture, w=slots["weight"], law=law)
    if model.zero:
        is_truncated = model.zero == "hurdle" and family.support.has_zeros
        positive = ",~given that it is not~0" if is_truncated else ""
        yield line("{y}", "=", "0~with probability~{zi}", **slots)
        yield line("otherwise", "∼", "{law}" + positive, law=law)
    elif notation.law or not notation.lines or law is not plain:
        yield line("{y}", "∼", "{law}", y=slots["y"], law=law)
    for left, relation, right in notation.lines:
        yield line(left, relation, right, **slots)


def _recording_lines(model: Model) -> Iterator[Line]:
    """How the values were recorded, as each row's likelihood."""
    y = _setting(model.responses[0])
    for side, tree in model.conditions.items():
        event = "P(Y > {y})" if side == "right" else "P(Y ≤ {y})"
        yield line("L_i", "=", event + "~where~{test}", y=y, test=expression(tree, {}))
    if model.censor.upper:
        right = "P({y} < Y ≤ {upper})~where these differ"
        yield line("L_i", "=", right, y=y, upper=_setting(model.censor.upper))
    if model.rounded:
        yield line("L_i", "=", "P({y} − {h} < Y ≤ {y} + {h})", y=y, h=number(model.rounded / 2))
    lower, upper = model.truncate.lower, model.truncate.upper
    if lower is not None or upper is not None:
        event = "Y ≤ {b}" if lower is None else "{a} < Y" if upper is None else "{a} < Y ≤ {b}"
        ends = {"a": _setting(lower or 0), "b": _setting(upper or 0)}
        yield line("L_i", "~", f"is divided by~P({event})", **ends)


def _indices(parameters: Parameters, parameter: BoundParameter) -> str:
    """i for a row, j for a level, column or visit, and m for a component."""
    if parameter.tree is not None:
        component = parameters.first_component
        names = names_in(parameter.tree)
        inner = (_indices(parameters, component[n]) if n in component else "i" for n in names)
        return "".join(sorted(set("".join(inner)), key="ijm".index))
    design = parameter.design
    is_random = parameter.name in dict(parameters.model.random_terms)
    row = "i" if design and (design.formula.terms or design.formula.offsets or is_random) else ""
    if parameters.is_mixing_weight(parameter):
        return row + "m"
    single = len(parameter.predictors) <= 1 and parameter.layout in (Layout.SCALAR, Layout.VISITS)
    own = parameters.model.components > 1 and not parameter.is_shared
    return row + ("" if single else "j") + ("m" if own else "")


def _symbols(parameters: Parameters) -> dict[str, Math]:
    found = {}
    for name, parameter in parameters.first_component.items():
        letter = GREEK.get(name) or (name if len(name) == 1 and name.isascii() else "")
        base = markup(letter) if letter.isalpha() else word(name)
        indices = _indices(parameters, parameter)
        found[name] = markup(f"{{x}}_[{indices}]", x=base) if indices else base
    return found


def _parameter_lines(
    parameters: Parameters, symbols: dict[str, Math], effects: Mapping[str, list[Math]]
) -> Iterator[Line]:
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
            template = "{v}" if len(parameter.fixed) == 1 else "({v})"
            yield line("{x}", "=", template, x=symbol, v=values)
        elif design := parameter.design:
            indices = _indices(parameters, parameter).replace("i", "")
            if parameter.layout is Layout.VISITS:
                indices = indices.replace("j", "")
            absorbed, visits = parameter.predictors[0].absorbed, set(parameters.model.visits)
            right = predictor_summands(design, next(letters), indices, absorbed, visits)
            right += effects.get(parameter.name, [])
            yield _linked(parameter, symbol), markup("="), join(right or [number(0)], " + ")


def _linked(parameter: BoundParameter, symbol: Math) -> Math:
    if parameter.layout is Layout.SHARES:
        return markup("log({x} /~that of the first)", x=symbol)
    template = {"identity": "{x}", "inverse": "1/{x}"}.get(parameter.link.name, "{g}({x})")
    return markup(template, x=symbol, g=word(parameter.link.name))


def predictor_summands(
    design: Design,
    letter: str,
    indices: str,
    absorbed: bool,
    visits: set[str],
    hidden: Collection[str] = (),
) -> list[Math]:
    """A linear predictor's summands: one for each column, or for each term if columns are many."""
    formula, codings, aliased = design.formula, design.encoding.codings, {*design.aliased, *hidden}
    terms = [(name, c.term) for c in codings for name in c.names if name not in aliased]
    if len(terms) > _MOST_WRITTEN_OUT:
        terms = [(term_name(term), term) for term in dict.fromkeys(term for _, term in terms)]
    parts = []
    for j, (name, term) in list(enumerate(terms, not formula.intercept))[absorbed:]:
        part = join([markup(letter), script("_", join(map(markup, f"{j}{indices}")))])
        row = "ij" if any(visits & set(factor.names()) for factor in term) else "i"
        parts.append(markup(f"{{b}}`{{x}}_[{row}]", b=part, x=word(name)) if term else part)
    return parts + [expression(offset, {}) for offset in formula.offsets]
