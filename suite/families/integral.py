"""Bounds on the integral of a density, or on the sum of the probabilities of counts.

Nothing is known of the density's place, scale or tails. So cells grow geometrically away from
its mode and from the ends of its support, and are halved until Simpson's rule settles. Whatever
stays unresolved widens the bounds, so that they hold one for any true density.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.numerics import Array

LogDensity = Callable[[Array], Array]

TOLERANCE = 1e-5  # on the integral: far above the rule's error, and below any constant dropped
_CELL_ERROR = 1e-9, 1e-7  # absolute and relative, at which a cell is settled
_MOST_CELLS, _MOST_HALVINGS = 20_000, 60  # a density that is noisy or periodic never settles
_RATIO = 3.7  # of one cell's width to the next; no whole number, so as not to follow a lattice
_DEPTH = 176  # _RATIO to this power is 1e100, whose square does not overflow
_REACHES = (2, 4, 8, 16, _DEPTH)  # powers of _RATIO: a tail is followed only while it holds mass
_NEAREST = 1e-12  # relative: floats nearer than this to an end, or counts beyond 1 / it, are coarse
_SUMMED = 2_048  # counts on each side of the mode that are summed one by one
_TAIL_SAFETY = 10  # a tail may fall more slowly than its last two cells suggest


class Integral(NamedTuple):
    """An estimate, and bounds that allow for all that is unresolved."""

    value: float
    least: float
    most: float

    def excludes_one(self, rounding: float) -> bool:
        return self.least > 1 + TOLERANCE + rounding or self.most < 1 - TOLERANCE - rounding


@np.errstate(all="ignore")
def integrate(
    logpdf: LogDensity, lower: float, upper: float, discrete: bool, seen: Array, hints: Array
) -> Integral:
    """Over the support from `lower` to `upper`. A log density of NaN counts as no density.

    `seen` are values of the response, and `hints` any other places where mass may lie.
    """
    density = _Density(logpdf, lower, upper, discrete)
    seen = seen[np.isfinite(seen)]
    size = float(np.abs(seen).max(initial=0.0)) or 1.0
    centre = density.mode(np.r_[seen, hints, density.mesh(0.0, size)])
    size = max(size, abs(centre))
    if discrete and density.is_jagged(centre + _SUMMED):
        return Integral(np.nan, 0.0, np.inf)
    for reach in _REACHES:
        far = size * _RATIO**reach
        far = min(far, max(1 / _NEAREST, size * _RATIO**2)) if discrete else far
        found = density.integral(centre, size, far, np.r_[seen, hints])
        if found.least > 1 - TOLERANCE and found.most - found.least < TOLERANCE * found.least:
            break
    return found


class _Density:
    """Counts are joined by straight lines, and the area under those is their sum."""

    def __init__(self, logpdf: LogDensity, lower: float, upper: float, discrete: bool) -> None:
        self.logpdf, self.discrete = logpdf, discrete
        self.lower, self.upper = (lower - 1, upper + 1) if discrete else (lower, upper)
        self.has_pole = False

    def _log(self, y: Array) -> Array:
        inside = (y > self.lower) & (y < self.upper)
        log = np.full(y.shape, -np.inf)
        log[inside] = self.logpdf(y[inside])
        self.has_pole |= bool(np.isposinf(log).any())
        return np.where(np.isfinite(log), log, -np.inf)

    def __call__(self, y: Array) -> Array:
        if not self.discrete:
            return np.exp(self._log(y))
        share = y - np.floor(y)
        return (1 - share) * np.exp(self._log(np.floor(y))) + share * np.exp(self._log(np.ceil(y)))

    def is_jagged(self, first: float) -> bool:
        """Whether counts from here on are heaped, as on even numbers, which no rule can follow."""
        return bool(np.abs(np.diff(self(first + np.arange(_SUMMED)), 2)).max() > _CELL_ERROR[0])

    def _within(self, points: Array, first: float, last: float) -> Array:
        points = np.unique(np.floor(points) if self.discrete else points)
        return points[(points >= first) & (points <= last)]

    def mesh(self, origin: float, size: float) -> Array:
        """Points that close in on `origin` from both sides."""
        steps = size * _RATIO ** np.arange(-_DEPTH, _REACHES[0] + 1.0)
        return origin + np.r_[-steps, 0.0, steps]

    def mode(self, points: Array) -> float:
        """The highest point near the highest of these, by ever finer grids."""
        points = self._within(points, self.lower, self.upper)
        for _ in range(14):  # each is 16 times finer, which exhausts a float's digits
            at = int(np.argmax(self._log(points)))
            best, around = points[at], points[max(at - 1, 0) : at + 2]
            points = self._within(
                np.r_[best, np.linspace(around[0], around[-1], 33)], *around[[0, -1]]
            )
        return float(best)

    def _towards(self, end: float, centre: float, size: float, far: float) -> Array:
        """Edges that lead geometrically to an end of the support, the outermost first."""
        if np.isinf(end):
            return centre + np.sign(end) * far * _RATIO ** -np.arange(2.0 * _DEPTH)
        if self.discrete:
            return np.full(3, end)
        width = min(self.upper - self.lower, size + abs(end)) / 2
        steps = width * _RATIO ** np.arange(-_DEPTH, 1.0)
        steps = steps[steps > max(_NEAREST * abs(end), np.finfo(float).tiny)]
        return end + steps if end == self.lower else end - steps

    def integral(self, centre: float, size: float, far: float, hints: Array) -> Integral:
        """Out to `far` from the centre, with what lies beyond extrapolated."""
        ends = [self._towards(end, centre, size, far) for end in (self.lower, self.upper)]
        points = [hints, *ends, self.mesh(centre, size), self.mesh(0.0, size)]
        if self.discrete:
            ends = [np.floor(edges) for edges in ends]
            counts = np.arange(-_SUMMED, _SUMMED)
            points += [counts, centre + counts]
        edges = self._within(np.concatenate(points), ends[0][0], ends[1][0])
        masses, errors = self._cells(edges)
        beyond = 0.0
        for outer in ends:
            at = np.searchsorted(edges, outer[:3])
            last, before = (masses[min(pair) : max(pair)].sum() for pair in (at[:2], at[1:]))
            if last:  # the sum of a geometric series
                beyond += last**2 / (before - last) if before > last else np.inf
        most = np.inf if self.has_pole else (masses + errors).sum() + _TAIL_SAFETY * beyond
        return Integral(masses.sum() + beyond, np.fmax(masses - errors, 0).sum(), most)

    def _cells(self, edges: Array) -> tuple[Array, Array]:
        """The mass between each two edges by adaptive Simpson, and a bound on its error."""
        left, right, owner = edges[:-1], edges[1:], np.arange(len(edges) - 1)
        masses, errors = np.zeros((2, len(owner)))
        for halving in range(_MOST_HALVINGS + 1):
            width = right - left
            f = self(left + width * np.linspace(0, 1, 5)[:, None]) * width
            mass = np.array([1, 4, 2, 4, 1]) / 12 @ f
            error = np.abs(mass - np.array([1, 0, 4, 0, 1]) / 6 @ f)
            middle = np.floor(left + width / 2) if self.discrete else left + width / 2
            halve = (error > _CELL_ERROR[0] + _CELL_ERROR[1] * mass) & (left < middle)
            if halving == _MOST_HALVINGS or halve.sum() > _MOST_CELLS:
                error, halve = np.where(halve, mass + error, error), np.zeros_like(halve)
            np.add.at(masses, owner[~halve], mass[~halve])
            np.add.at(errors, owner[~halve], error[~halve])
            if not halve.any():
                break
            left, right = np.r_[left[halve], middle[halve]], np.r_[middle[halve], right[halve]]
            owner = np.tile(owner[halve], 2)
        return masses, errors
