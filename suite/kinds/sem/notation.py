"""A covariance structure as equations."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from suite.errors import listed
from suite.kinds.sem.groups import EQUAL
from suite.kinds.sem.structure import Entry, Structure
from suite.notation import Line, Math, join, line, markup, number, word
from suite.spec.model import Model

_MOST_LEVELS = 6  # that are named


def model_lines(model: Model, structure: Structure, levels: list[str]) -> Iterator[Line]:
    """`structure` is that of the last group, which has every parameter."""
    keys, width, entries = model.own_keys, len(structure.observed), structure.entries
    moments = "μ_g, Σ_g" if levels else "μ, Σ"
    yield line("y_i", "∼", f"MultiNormal({moments})~over~{width}~columns")
    if keys.get("missing") == "fiml":
        yield line("gaps", ":", "{x}", x=word("a row has the density of its observed columns"))
    sigma, free = "Σ_g" if levels else "Σ", [e for e in entries if not _value(e)]
    if not structure.has_paths and len(free) == width * (width + 1) // 2:
        yield line(sigma, "~", "is unrestricted")
    elif not structure.has_paths and len(free) == len(entries) == width:
        yield line(sigma, "~", "is diagonal")
    else:
        yield from _path_lines(structure)
    if levels:
        yield from _group_lines(model, structure, levels)


def _group_lines(model: Model, structure: Structure, levels: list[str]) -> Iterator[Line]:
    keys = model.own_keys
    yield line("g", ":", "{x}", x=word(f"{keys['groups']} ({listed(levels, _MOST_LEVELS)})"))
    shared = [EQUAL[name] for name in keys.get("equal", ())]
    if any(isinstance(entry.setting, str) and not entry.is_tied for entry in structure.entries):
        shared.append("labelled parameters")
    yield line("equal", ":", "{x}", x=word(f"{', '.join(shared) or 'nothing'} among the groups"))
    if partial := keys.get("partial"):
        yield line("except", ":", "{x}", x=word(", ".join(partial)))
    if factors := [e.left for e in structure.intercepts if e.left in structure.latent]:
        text = f"of {', '.join(factors)} are 0 in {levels[0]}, and free elsewhere"
        yield line("intercepts", ":", "{x}", x=word(text))


def _path_lines(structure: Structure) -> Iterator[Line]:
    causes: dict[str, list[Math]] = defaultdict(list)
    serial = itertools.count(1)
    for entry in structure.entries:
        is_path, effect, cause = entry.cell
        if is_path:
            letter = "λ" if entry.operator == "=~" else "β"
            factor = _value(entry) or markup(f"{letter}_[{next(serial)}]")
            template = "{x}" if entry.setting == 1.0 else "{b}`{x}"
            causes[effect].append(markup(template, b=factor, x=word(cause)))
    located = {*structure.observed, *(entry.left for entry in structure.intercepts)}
    for effect, terms in causes.items():
        right = ("ν_[{y}] + " if effect in located else "") + "{terms} + ε_[{y}]"
        yield line("{y}", "=", right, y=word(effect), terms=join(terms, " + "))

    def part(name: str) -> Math:
        return markup("ε_[{y}]", y=word(name)) if name in causes else word(name)

    unknown = []
    for entry in (entry for entry in structure.entries if entry.operator == "~~"):
        template = "Var({a})" if entry.left == entry.right else "Cov({a}, {b})"
        moment = markup(template, a=part(entry.left), b=part(entry.right))
        if value := _value(entry):
            yield moment, markup("="), value
        elif entry.left != entry.right:
            unknown.append(moment)
    yield line("free", ":", "{x}", x=join([*unknown, word("variances not set above")], ",~"))


def _value(entry: Entry) -> Math | None:
    if entry.setting is None or entry.is_tied:
        return None
    return word(entry.setting) if isinstance(entry.setting, str) else number(entry.setting)
