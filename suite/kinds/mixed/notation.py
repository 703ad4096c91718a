"""A model with random effects as equations."""

import itertools
from collections.abc import Iterator

from suite.kinds.independent.notation import model_lines
from suite.kinds.independent.parameters import Parameters
from suite.kinds.mixed.effects import Effects
from suite.notation import Line, Math, join, line, markup, number, word
from suite.notation.typeset import script
from suite.response import Response


def mixed_lines(parameters: Parameters, response: Response, effects: Effects) -> Iterator[Line]:
    """The effects are numbered through all terms, so that each has a symbol of its own."""
    summands: dict[str, list[Math]] = {}
    laws, numbers = list[Line](), itertools.count(1)
    for term in effects.terms:
        group, own = word(term.group), [next(numbers) for _ in term.basis.names]
        level = "j" if len(term.parameter.labels) > 1 and len(term.labels) > 1 else ""
        names = [join([markup("u"), script("_", join(map(markup, f"{k}{level}")))]) for k in own]
        for name, column in zip(names, term.basis.names):
            template = "{u}[{g}_i]" if column == "Intercept" else "{u}[{g}_i]`{x}_i"
            summand = markup(template, u=name, g=group, x=word(column))
            summands.setdefault(term.parameter.name, []).append(summand)
        left = "{u}" if len(names) == 1 else "({u})"
        spread = "τ_[{k}]^2" if term.width == 1 else "Σ_[{k}]"
        right = f"Normal(0, {spread})~for each~{{g}}"
        laws.append(line(left, "∼", right, u=join(names, ", "), k=number(len(laws) + 1), g=group))
    yield from model_lines(parameters, response, summands)
    yield from laws
