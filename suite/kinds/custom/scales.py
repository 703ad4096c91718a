"""Coordinates in which the function is round near a maximum, and steps that difference it there."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from suite.kinds.custom.climb import ROUGH, Summit
from suite.kinds.custom.terms import Terms, total
from suite.numerics import TINY, TOLERANCE, Array, Num, Point, maximize
from suite.numerics.newton import shortfall

# Steps in standard errors. The first suits nearly all; noise needs longer ones, and a narrow,
# curved valley shorter ones.
_STEPS = (1e-3, 1e-4, 1e-2, 1e-5, 5e-2)
_WIDER = 4.0  # the step at which a curvature is taken again, as a multiple of the first
_SAME_CURVATURE = 3e-3  # relative, between those two
WEAK = 0.1  # a curvature at which the standard error is three times a parameter's whole scale
_ROOM = 3.0  # the scale of a free parameter, as a multiple of its size
_ROUND = 10.0  # the largest ratio of a curvature to the one that the scales assume
_NEAR_TOP = 10 * ROUGH  # a decrement from which the backend's own climb is short
_ROUNDS, _NEWTON_STEPS = 6, 15
_HALVINGS = 30
_DEPTH = 0.01  # in loglik: how far a start must lie below a plateau to show where that begins


@dataclass(frozen=True, eq=False)
class Scaled:
    """A `Surface` in theta, where raw = axes @ theta. The `curvatures` along the axes are those
    near one maximum, and `step` is in the standard errors that they give."""

    terms: Terms
    weights: Num
    axes: Array
    curvatures: Array
    step: float = _STEPS[0]

    @property
    def steps(self) -> Array:
        return self.step / np.sqrt(self.curvatures + WEAK)

    def theta_of(self, raw: Array) -> Array:
        size = np.abs(self.axes).max(1, initial=TINY)
        return np.linalg.solve(self.axes / size[:, None], raw / size)

    @np.errstate(all="ignore")
    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        """Weights with a leading axis are those of the members of a batch."""
        members = np.arange(len(theta)) if members is None else members
        weights = (
            self.weights[members] if np.ndim(self.weights) == 2 else [self.weights] * len(theta)
        )
        count, size, side = *theta.shape, theta.shape[1] if order == 2 else 0
        point = Point(np.zeros(count), np.zeros((count, size)), np.zeros((count, side, side)))
        for at, (raw, own) in enumerate(zip(theta @ self.axes.T, weights)):
            value, gradient, hessian = self.terms.derivatives(
                raw, self.axes, self.steps, own, order
            )
            point.value[at], point.gradient[at], point.hessian[at] = (
                value,
                gradient,
                hessian[:side, :side],
            )
        return point.with_impossible_marked()

    @np.errstate(all="ignore")
    def rough_axes(self, theta: Array, hessian: Array) -> Array:
        """The axes along which a wider step does not confirm the curvature."""
        raw, steps = self.axes @ theta, _WIDER * self.steps
        changes = self.terms.changes(raw, self.terms(raw), (self.axes * steps).T, self.weights)
        near, wide = hessian.diagonal(), changes.sum(0) / steps**2
        return np.abs(near - wide) > _SAME_CURVATURE * (np.abs(near) + WEAK)

    def rounded(self, information: Array, sizes: Array, n: float) -> Self:
        """With new axes, along which one row has an information of 1. No axis is longer than the
        parameters' `sizes`, so a direction that the data do not pin down stays visibly flat."""
        values, vectors = np.linalg.eigh(information)
        root = np.sqrt(np.abs(values))[:, None] * vectors.T
        upper = np.linalg.qr(np.r_[root / np.sqrt(n), self.axes / sizes[:, None]], mode="r")
        whitening = np.linalg.inv(upper)
        _, roots, rotation = np.linalg.svd(root @ whitening)
        return replace(self, axes=self.axes @ whitening @ rotation.T, curvatures=roots**2)


@dataclass(frozen=True, eq=False)
class Peak:
    """A point near a maximum, with its derivatives. It `is_regular` if Newton's method has
    settled there, and the function is smooth."""

    surface: Scaled
    theta: Array
    point: Point
    origin: Array
    is_regular: bool

    @property
    def raw(self) -> Array:
        return self.surface.axes @ self.theta

    @property
    def height(self) -> float:
        return float(self.point.value[0])

    @property
    def is_at_limit(self) -> bool:
        return self.is_regular and bool((self.surface.curvatures < WEAK).any())

    def inside(self) -> Array:
        """Theta, moved back off any plateau that it has run onto, toward where it came from."""
        surface = self.surface
        back = (surface.theta_of(self.origin) - self.theta) * (surface.curvatures < WEAK)
        level, fallen = 0.0, 1.0
        for _ in range(_HALVINGS if back.any() else 0):
            share = (level + fallen) / 2
            raw = surface.axes @ (self.theta + share * back)
            fall = self.height - total(surface.terms(raw), surface.weights)
            if _DEPTH < fall < 10 * _DEPTH:
                return self.theta + share * back
            level, fallen = (share, fallen) if fall <= _DEPTH else (level, share)
        return self.theta + level * back


@np.errstate(all="ignore")
def settled(terms: Terms, weights: Num, summit: Summit, start: Array, n: float) -> Peak:
    """Scale the function at the end of a rough climb, and finish that climb if it fell short."""
    # A bounded parameter's scale is its link's. A free one's is its size, or the start's.
    sizes = np.maximum(_ROOM * np.maximum(np.abs(summit.raw), np.abs(start)), summit.units)
    sizes = np.where(terms.is_bounded | (sizes == 0), 1.0, sizes)
    unit = np.minimum(np.nan_to_num(summit.information.diagonal() / n).clip(TINY) ** -0.5, sizes)
    information = np.nan_to_num(summit.information * unit * unit[:, None])
    first = Scaled(terms, weights, np.diag(unit), np.ones(len(unit))).rounded(information, sizes, n)
    move = first.axes @ (first.steps * np.cos(np.arange(len(unit))))
    first, peaks = replace(first, terms=terms.traced(summit.raw, move)), list[Peak]()
    for step in _STEPS:
        raw = max(peaks, key=lambda peak: peak.height).raw if peaks else summit.raw
        peaks.append(_finished(replace(first, step=step), summit._replace(raw=raw), sizes, n))
        if peaks[-1].is_regular:
            return peaks[-1]
    return max(peaks, key=lambda peak: peak.height)


def _finished(surface: Scaled, summit: Summit, sizes: Array, n: float) -> Peak:
    """Climb by Newton's method and scale anew, until the scales suit the point that is reached."""
    theta, reached = surface.theta_of(summit.raw), -np.inf
    for left in reversed(range(_ROUNDS)):
        is_flat = surface.curvatures.min() < WEAK
        (end,), point = maximize(surface, theta[None], _NEWTON_STEPS, 0.0 if is_flat else _NEAR_TOP)
        is_top = shortfall(point)[0] < _NEAR_TOP
        peak = Peak(surface, end, point, summit.origin, False)
        assumed = np.sqrt(surface.curvatures + WEAK)
        relative = (WEAK * np.eye(len(end)) - point.hessian[0]) / assumed / assumed[:, None]
        ratios = np.abs(np.linalg.eigvalsh(relative))
        # Along a flat, curved ridge the axes must be those at its very end.
        is_moving = is_flat and left and peak.height > reached + TOLERANCE / 10
        if is_top and not is_moving and ratios.min() > 1 / _ROUND and ratios.max() < _ROUND:
            return replace(peak, is_regular=not surface.rough_axes(end, point.hessian[0]).any())
        if not (is_top or peak.height > reached + ROUGH):
            break
        sizes = np.where(surface.terms.is_bounded, sizes, np.maximum(sizes, _ROOM * abs(peak.raw)))
        surface, reached = surface.rounded(-point.hessian[0], sizes, n), peak.height
        theta = surface.theta_of(peak.raw)
    return peak
