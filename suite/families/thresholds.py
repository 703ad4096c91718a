"""Finding the parameters of a user's family at which its support ends, as a Pareto's minimum."""

import dataclasses
import functools
from contextlib import suppress

import numpy as np

from suite.families.family import Family
from suite.families.quantity import Quantity
from suite.numerics import TIE, Array, Num

_PLACES = np.array([0.3, 0.6])  # within every support and the range of most links
_BESIDE = 1e-3
_OTHERS = (0.0, 2.0, -2.0)  # values tried for the other parameters, on their links' scales


@np.errstate(all="ignore")
def with_any_end(family: Family) -> Family:
    """The family, with `ends` declared if its density stops where y passes some parameter."""
    if family.ends or family.support.discrete:
        return family
    names = {side: name for name in family.by_name if (side := _side(family, name))}
    if not names or not (unit := family.widened_by or _unit(family, names)):
        return family
    return dataclasses.replace(family, ends=functools.partial(_places, names), widened_by=unit)


def _places(names: dict[int, str], /, **params: Num) -> dict[int, Num]:
    return {side: params[name] for side, name in names.items()}


def _logpdf(family: Family, y: Array, others: float, given: dict[str, Array]) -> Array:
    params = {name: Quantity(np.full(len(y), others), p.link) for name, p in family.by_name.items()}
    for name, value in given.items():
        link = family.by_name[name].link
        params[name] = Quantity(link.forward(value), link)
    with suppress(Exception):  # a density that fails here is for the fit to judge
        return np.broadcast_to(family.logpdf(Quantity(y), **params), y.shape)
    return np.full(len(y), np.nan)


def _side(family: Family, name: str) -> int:
    """1 if the parameter is the lower end, -1 if it is the upper; 0 if it is neither, or both."""
    sides = set()
    for others in _OTHERS:
        under, over = (
            np.isfinite(_logpdf(family, _PLACES + step, others, {name: _PLACES}))
            for step in (-_BESIDE, _BESIDE)
        )
        if (over & ~under).all() or (under & ~over).all():
            sides.add(1 if over.all() else -1)
    return sum(sides)


def _unit(family: Family, names: dict[int, str]) -> str | None:
    """The positive parameter in whose units distances are measured: a scale, if there is one."""
    positive = [name for name, p in family.by_name.items() if p.link.lower == 0]
    side, end = next(iter(names.items()))
    sizes = np.array([1.0, 0.5])
    for name in sorted(positive, key=lambda name: name == end):
        given = {name: sizes, end: _PLACES[1] * sizes}
        logs = _logpdf(family, (_PLACES[1] + side * _PLACES[0]) * sizes, 0.0, given)
        if np.ptp(logs + np.log(sizes)) < TIE:
            return name
    return next(iter(positive), None)
