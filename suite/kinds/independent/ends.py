"""A support whose ends are estimated, as the exponential's lower end is by its `loc`.

Near an end the density goes as a power of the distance. Below a power of 1 the usual errors and
tests fail, at 0 the maximum is on the end, and below 0 there is none (Smith, 1985).
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from suite.families.quantity import Quantity
from suite.kinds.independent.parameters import Values
from suite.numerics import Array, Jet, Num
from suite.numerics.stable import below, where

_NEAR, _NEARER = 1e-5, 1e-7  # in scales: distances between which the power is measured
_RESOLVED = 1e-4  # of an end's size: the least scale that keeps those distances above its rounding
_REGULAR, _POLE = 0.99, -0.01  # powers of 1 and 0, less what that measurement may be off
_TOUCHING, _ENDLESS = 1e-6, 1e50  # in scales


class End(NamedTuple):
    """`side` is 1 for the lower end and -1 for the upper. `params` are one component's."""

    side: int
    place: Num
    scale: Num
    params: dict[str, Quantity]

    @property
    def name(self) -> str:
        return f"the {'lower' if self.side > 0 else 'upper'} end of the support"

    def gaps(self, y: Num) -> Num:
        """How far inside it y is, in scales."""
        return (y - self.place) * self.side / self.scale

    def log_clearance(self, y: Num, is_exact: Num) -> Num:
        """The log of a distance that levels off, as an end may be at infinity."""
        return -np.log1p(1 / where(below(0.5, is_exact * 1.0), self.gaps(y), 1.0))


def ends(values: Values) -> Iterator[End]:
    family = values.parameters.family
    for component in values.parameters.components if family.ends else ():
        assert family.ends and family.widened_by
        params = {name: values.of(component, name) for name in family.by_name}
        places = family.ends(**{name: p.value for name, p in params.items()})
        for side, place in places.items():
            yield End(side, place, params[family.widened_by].value, params)


def moving_sides(values: Values) -> set[int]:
    """Given values that are jets."""
    return {end.side for end in ends(values) if isinstance(end.place, Jet)}


def _powers(values: Values, end: End) -> Array:
    """For each row; NaN at an infinite end, or where the density vanishes faster than floats follow."""
    family, place, params = values.parameters.family, end.place, end.params
    if family.is_location:  # at 0, a short distance keeps its digits
        first = family.first.name
        place, params = place - params[first].value, params | {first: Quantity(np.zeros(1))}
    unit = end.side * np.maximum(end.scale, _RESOLVED * np.abs(place))
    far, near = (family.logpdf(Quantity(place + d * unit), **params) for d in (_NEAR, _NEARER))
    is_finite = np.abs(place) < _ENDLESS * end.scale
    return np.where(is_finite, (far - near) / np.log(_NEAR / _NEARER), np.nan)


def abrupt(values: Values, sides: set[int]) -> End | None:
    """An end on these sides at which the density falls to 0 too steeply, or not at all."""
    own = (end for end in ends(values) if end.side in sides)
    return next((end for end in own if np.any(_powers(values, end) < _REGULAR)), None)


def pole(values: Values, sides: set[int], y: Array, is_exact: Num) -> End | None:
    """An end on these sides that has met a row, and where the density is infinite."""
    for end in (end for end in ends(values) if end.side in sides):
        is_met = is_exact & (end.gaps(y) < _TOUCHING)
        if is_met.any() and np.any(is_met & (_powers(values, end) < _POLE)):
            return end
    return None
