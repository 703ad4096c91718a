"""Densities with a corner, such as Laplace's, whose maximum rests on some of the rows.

The family's `corner` is the value of the first parameter that puts the corner on y. Moving that
parameter from there opens any gap, and each function here is built from such moves.
"""

import dataclasses
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from suite.families.family import Family
from suite.families.quantity import Quantity
from suite.numerics import TIE, Array, Jet, Num
from suite.numerics.jet import plain
from suite.numerics.stable import below, where

type Density = Callable[..., Num]

_NEAR, _NEARER = (
    1e-4,
    1e-6,
)  # distances from a corner, in typical gaps, at which slopes are compared
_LEAST_TURN = 1e-3  # a change of slope that is no rounding error
_SHARPER = 1.05  # the ratio of the turns at those distances, from which a corner is a cusp


def at_y(y: Num, **_: Num) -> Num:
    return y


def at_log_y(y: Num, **_: Num) -> Num:
    return np.log(y)


def gap(family: Family, y: Num, params: dict[str, Quantity]) -> Num:
    """How far y is above the corner, on the scale of the first parameter."""
    return _on_corner(family, y, params) - params[family.first.name].value


def _on_corner(family: Family, y: Num, params: dict[str, Quantity]) -> Num:
    assert family.corner
    return family.corner(y, **{name: p.value for name, p in params.items()})


def _by_gap(family: Family, y: Quantity, params: dict[str, Quantity]) -> Callable[[Num], Num]:
    """The log density, as a function of the gap with all but the first parameter held."""
    if family.is_location:  # at y = 0 the least gap keeps its digits
        y = Quantity(np.zeros(1))
    on_corner = _on_corner(family, y.value, params)
    return lambda own: family.logpdf(y, **params | {family.first.name: Quantity(on_corner - own)})


def _without_derivatives(params: dict[str, Quantity]) -> dict[str, Quantity]:
    return {name: Quantity(plain(p.eta), p.link) for name, p in params.items()}


def rounded(family: Family, width: float) -> Density:
    """The log density, with its corner rounded off over about this width.

    The gap is split into two positive parts, one for each side, whose product is constant. An
    interior-point method does the same to the residuals of a quantile regression.
    """

    def logpdf(y: Quantity, **params: Quantity) -> Num:
        own, at = gap(family, y.value, params), _by_gap(family, y, params)
        is_above = below(0.0, own)
        larger = (np.sqrt(own**2 + width**2) + where(is_above, own, -own)) / 2
        smaller = width**2 / 4 / larger
        above, under = where(is_above, larger, smaller), where(is_above, smaller, larger)
        return at(above) + at(-under) - at(0.0)

    return logpdf


def with_expected_curvature(family: Family) -> Density:
    """The log density, whose second derivative in the gap is minus the square of its first.

    The two have one expectation, and only the square shows what the corner itself contributes:
    Laplace's log density is straight everywhere else.
    """

    def logpdf(y: Quantity, **params: Quantity) -> Num:
        result, own = family.logpdf(y, **params), gap(family, y.value, params)
        if not isinstance(own, Jet) or own.second is None:
            return result
        beside = _NEARER * np.mean(np.abs(own.value))  # a row on the corner counts as above it
        gaps = np.where(np.abs(own.value) < beside, beside, own.value)
        local = _by_gap(family, y, _without_derivatives(params))(Jet.input(gaps, 0))
        return result + own.chain(0.0, 0.0, -(local.first[0] ** 2) - local.second.get((0, 0), 0.0))

    return logpdf


def _turns(family: Family, y: Quantity, params: dict[str, Quantity], unit: float) -> list[Array]:
    """The fall in the slope across the corner, as seen from two distances."""
    at = _by_gap(family, y, params)
    return [(2 * at(0.0) - at(d * unit) - at(-d * unit)) / d for d in (_NEAR, _NEARER)]


def sharpness(family: Family, y: Quantity, params: dict[str, Quantity]) -> float:
    """The fall in the slope across the corner, for a typical gap."""
    unit = np.mean(np.abs(gap(family, y.value, params)))
    return float(np.mean(_turns(family, y, params, unit)[0]))


def is_cusp(family: Family, y: Quantity, params: dict[str, Quantity]) -> bool:
    """Whether the slope is infinite at the corner, or the density 0 or infinite."""
    far, near = _turns(family, y, params, np.mean(np.abs(gap(family, y.value, params))))
    return not np.all(np.isfinite(near) & (np.abs(near) < _SHARPER * np.abs(far) + _LEAST_TURN))


def _only_shifts(family: Family) -> bool:
    """Whether the density depends on y and the first parameter through their difference alone."""
    params = {name: Quantity(np.full(1, 0.3), p.link) for name, p in family.by_name.items()}
    gaps = np.array([-0.7, 0.2, 1.3])
    logs = [
        family.logpdf(Quantity(gaps + at), **params | {family.first.name: Quantity(np.full(1, at))})
        for at in (-2.0, 0.0, 5.0)
    ]
    return bool(np.ptp(logs, axis=0).max() < TIE)


@np.errstate(all="ignore")
def with_any_corner(family: Family) -> Family:
    """The family, with a corner declared if it has one where its first parameter is y or log y.
    That is tried with the other parameters at 0 on their links' scales."""
    params = {name: Quantity(np.zeros(1), p.link) for name, p in family.by_name.items()}
    for corner in () if family.corner or family.support.discrete else (at_y, at_log_y):
        declared = dataclasses.replace(family, corner=corner)
        with suppress(Exception):  # a density that fails here is for the fit to judge
            far, near = _turns(declared, Quantity(np.array([0.6])), params, 1.0)
            if np.all(np.isfinite(near) & (near > _LEAST_TURN) & (near > far / 2)):
                return dataclasses.replace(declared, is_location=_only_shifts(family))
    return family
