"""Derivatives of a function that works entry by entry, and that jets may not be able to enter.

Nothing is known of its units, poles or corners. So each entry has a step of its own, shortened
until the function is all but a parabola across it, and differences are of fourth order.
"""

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from suite.numerics.jet import Array, Jet, Num, Traced, compose, plain
from suite.numerics.tolerances import TIE

_FIRST_STEP = 2.0**-8  # relative. Powers of two are added without rounding
_GROWTH, _MOST_GROWTHS, _FAINT = 2.0**8, 4, 1e-6  # a step grows while it changes less than _FAINT
_SHRINKAGE, _MOST_SHRINKAGES = 8.0, 16
_THIRD, _FOURTH = 1e-4, 1e-6  # the most that those differences may be, beside the whole change
_NOISE = 2e-14  # the relative rounding error of a difference of several values
_WORST_NOISE = 1e-7  # roughness below this, that a shorter step does not lessen, is rounding too
_MULTIPLES = np.array([[1.0], [-1.0], [2.0], [-2.0]])


class Differentiable:
    """`function` takes plain arrays. `traced` is the same formula, which may also take jets: it
    gives the derivatives wherever it runs and agrees. Arguments that are not `signed` keep clear
    of zero, so their steps are in proportion to them."""

    def __init__(
        self,
        function: Callable[..., Array],
        traced: Callable[..., Num] | None,
        signed: Sequence[bool],
    ) -> None:
        self.function, self.traced, self.signed = function, traced, signed

    @np.errstate(all="ignore")
    def __call__(self, *args: Num) -> Num:
        for arg in args:
            if isinstance(arg, Traced):
                return arg.apply(self, *args)
        value = self.function(*map(plain, args))
        if not any(isinstance(arg, Jet) for arg in args):
            return value
        jet = self._exact(args, value)
        if jet is None:
            jet = by_differences(self.function, args, value, self.signed)
        if (impossible := value == -np.inf).any():  # a mixture needs a slope of 0 there
            return jet.map(value, lambda d: np.where(impossible, 0.0, d))
        return jet

    def _exact(self, args: Sequence[Num], value: Array) -> Jet | None:
        with suppress(Exception):  # whatever foreign code makes of a jet
            if self.traced and isinstance(jet := self.traced(*args), Jet):
                total = sum([*jet.first.values(), *(jet.second or {}).values()])
                is_same = np.abs(jet.value - value) <= TIE * (1 + np.abs(value))
                if np.all(is_same & np.isfinite(total) | ~np.isfinite(value)):
                    return Jet(value, jet.first, jet.second)
        return None


class _Changes(NamedTuple):
    """In the function, over 1, -1, 2 and -2 steps."""

    up: Array
    down: Array
    far_up: Array
    far_down: Array

    @property
    def slope(self) -> Array:
        return (8 * (self.up - self.down) - (self.far_up - self.far_down)) / 12

    @property
    def curvature(self) -> Array:
        return (16 * (self.up + self.down) - (self.far_up + self.far_down)) / 12

    @property
    def size(self) -> Array:
        return np.maximum(np.abs(self.far_up), np.abs(self.far_down))

    @property
    def roughness(self) -> Array:
        """The departure from a parabola, on the scale of a fourth difference."""
        third = self.far_up - self.far_down - 2 * (self.up - self.down)
        fourth = self.far_up + self.far_down - 4 * (self.up + self.down)
        return np.abs(third) * (_FOURTH / _THIRD) + np.abs(fourth)


def by_differences(
    function: Callable[..., Array], args: Sequence[Num], value: Array, signed: Sequence[bool]
) -> Jet:
    """The function of these arguments as a jet, given its `value`. Where that is not finite, its
    derivatives are 0."""
    shape = np.broadcast_shapes(np.shape(value), *(np.shape(plain(arg)) for arg in args))
    is_possible = np.broadcast_to(np.isfinite(value), shape)
    point = [np.broadcast_to(plain(arg), shape)[is_possible].astype(float) for arg in args]
    centre = np.broadcast_to(value, shape)[is_possible]

    def changes(steps: dict[int, Array], at: Array | slice = slice(None)) -> Array:
        moved = (x[at] + _MULTIPLES * steps.get(a, 0.0) for a, x in enumerate(point))
        return function(*moved) - centre[at] if len(centre) else np.zeros((4, 0))

    def placed(derivative: Array) -> Array:
        whole = np.zeros(shape)
        whole[is_possible] = derivative
        return whole

    moving = [a for a, arg in enumerate(args) if isinstance(arg, Jet)]
    slopes: list[Num] = [0.0] * len(args)
    steps, bends, noises, curvatures = {}, {}, {}, {}
    for a in moving:
        steps[a], own, noises[a] = _stepped(changes, a, point[a], centre, signed[a])
        slopes[a], bends[a] = placed(own.slope / steps[a]), own.curvature
        curvatures[a, a] = placed(_beyond(bends[a], noises[a]) / steps[a] ** 2)
    for a, b in itertools.combinations(moving, 2) if args[moving[0]].second is not None else ():
        # Half steps keep within whatever the two whole ones kept within.
        both = _Changes(*changes({a: steps[a] / 2, b: steps[b] / 2})).curvature
        twist = _beyond(4 * both - bends[a] - bends[b], noises[a] + noises[b])
        curvatures[a, b] = placed(twist / (2 * steps[a] * steps[b]))
    return compose(args, value, slopes, curvatures)


def _beyond(difference: Array, noise: Array) -> Array:
    """A difference that may be all rounding is 0: a short step would magnify it."""
    return np.where(np.abs(difference) <= noise, 0.0, difference)


def _stepped(
    changes: Callable[..., Array], axis: int, x: Array, centre: Array, is_signed: bool
) -> tuple[Array, _Changes, Array]:
    """Each entry's step along one argument, the changes over it, and their rounding error."""
    size = np.maximum(np.abs(x), 1.0) if is_signed else np.where(x == 0, 1.0, np.abs(x))
    step = np.ldexp(_FIRST_STEP, np.frexp(size)[1] - 1)
    table = changes({axis: step})
    found = _Changes(*table)  # views, which follow the table

    def noise() -> Array:
        carried = np.nan_to_num(np.abs(found.slope * x / step), posinf=0.0)  # by x's own rounding
        return _NOISE * (1 + np.abs(centre) + carried / 10)

    for _ in range(_MOST_GROWTHS if is_signed else 0):
        if not len(at := np.flatnonzero(found.size < _FAINT * np.minimum(np.abs(centre), 1))):
            break
        step[at] *= _GROWTH
        table[:, at] = changes({axis: step[at]}, at)
    is_noisy = np.zeros(len(x), dtype=bool)
    for _ in range(_MOST_SHRINKAGES):
        roughness = found.roughness
        is_smooth = np.isfinite(roughness) & (roughness <= _FOURTH * found.size + noise())
        if not len(at := np.flatnonzero(~is_smooth & ~is_noisy)):
            break
        shorter = changes({axis: step[at] / _SHRINKAGE}, at)
        is_slight = roughness[at] < _WORST_NOISE * (1 + np.abs(centre[at]))
        is_noisy[at] = is_slight & (_Changes(*shorter).roughness > roughness[at] / 20)
        kept = ~is_noisy[at]
        step[at[kept]] /= _SHRINKAGE
        table[:, at[kept]] = shorter[:, kept]
    return step, found, np.where(is_noisy, 2 * found.roughness, 0.0) + noise()
