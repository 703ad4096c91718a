"""A covariance structure as equations."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

from suite.kinds.sem.structure import Entry, Structure
from suite.notation import Line, Math, join, line, markup, number, word


def structure_lines(structure: Structure) -> Iterator[Line]:
    width, entries = len(structure.observed), structure.entries
    free = sum(entry.setting is None for entry in entries)
    yield line("y_i", "∼", f"MultiNormal(μ, Σ)~over~{width}~columns")
    if not structure.has_paths and free == width * (width + 1) // 2:
        yield line("Σ", "~", "is unrestricted")
    elif not structure.has_paths and free == len(entries) == width:
        yield line("Σ", "~", "is diagonal")
    else:
        yield from _path_lines(structure)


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
    for effect, terms in causes.items():
        right = ("ν_[{y}] + " if effect in structure.observed else "") + "{terms} + ε_[{y}]"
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
    if entry.setting is None:
        return None
    return word(entry.setting) if isinstance(entry.setting, str) else number(entry.setting)
