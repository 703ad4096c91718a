"""A model as equations: its distribution, its modifiers, then each parameter."""

from collections.abc import Iterator

from suite.families.family import Layout
from suite.kinds.independent.notation.parameters import parameter_lines, symbols_of
from suite.kinds.independent.parameters import Parameters
from suite.notation import Line, Math, expression, join, line, markup, number, word
from suite.notation.families import NOTATIONS, Notation
from suite.response import Response
from suite.spec.model import Model


def model_lines(parameters: Parameters, response: Response) -> Iterator[Line]:
    symbols = symbols_of(parameters)
    yield from _law_lines(response.model, symbols | _given(response))
    yield from _recording_lines(response.model)
    yield from parameter_lines(parameters, symbols)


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
    return {"y": y, "trials": trials, "link": word(model.chosen_link.name)}


def _law_lines(model: Model, slots: dict[str, Math]) -> Iterator[Line]:
    family = model.resolved_family
    notation = NOTATIONS.get(family.name) if isinstance(model.family, str) else None
    notation = notation or Notation()
    law = markup(notation.law, **slots)
    if not notation.law:
        arguments = join((slots[name] for name in family.by_name), ", ")
        law = markup("{f}({x})", f=word(family.name), x=arguments)
    plain = law
    if model.components > 1:
        law = markup(
            f"∑_m {{w}}~{{law}},~~m = 1, …, {model.components}", w=slots["weight"], law=law
        )
    if model.zero:
        positive = ",~given that it is not~0" * (model.zero == "hurdle" and family.support.discrete)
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
        event = "{a} < " * (lower is not None) + "Y" + " ≤ {b}" * (upper is not None)
        ends = {"a": _setting(lower or 0), "b": _setting(upper or 0)}
        yield line("L_i", "~", f"is divided by~P({event})", **ends)
