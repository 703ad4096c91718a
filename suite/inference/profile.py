"""The profile likelihood: the highest points while some targets are held, and where they fall to
a given depth, which gives every end of every interval in one batch.

A target is held by a quadratic penalty, not by a constraint. The penalized maximum is exactly a
point of the profile, and the penalty's slope is the profile's there. So a climb may begin at any
possible point, needs no reparametrization, and stops short of an impossible value.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from suite.fitting import Solution, breaks
from suite.fitting.targets import Estimands, Targets, at_point, is_loose, limits_of
from suite.inference.wald import delta_variances
from suite.likelihood import HasEffects
from suite.numerics import MEMORY_CELLS, TIE, TOLERANCE, Array, Num, Point, batches, maximize
from suite.numerics.newton import shortfall
from suite.numerics.surface import Repeated, Restricted, Surface

EDGE = 1e-12  # how near an end of its range a target is aimed, when the end itself is asked for
ZERO = math.log(EDGE)
_STIFFNESS = 100.0  # twice the cost, in log-likelihood, of missing the aim by one width
_MOST_STARTS = 6
_ASTRAY = 6.0  # a distance in theta at which a climb may have run onto a plateau
_ROUNDS = 120
_FALLBACK_STRIDE = 1e-6  # for a target with no slope at the estimate
_VISIBLE, _VISIBLE_IF_LEVEL = 1e-13, 1e-7  # relative strides that outweigh a position's rounding
_LEVEL = 1e-4  # the share of the remaining deviance below which a step has changed nothing
_STALLED = 1e-3  # the share of a stride below which the target has not moved
_FADED = 1e-10  # the share of its slope at the start below which a target has stopped
_CLOSE = 3e-4  # in the root of the deviance; a last Newton step squares it
_FAR = 40.0  # in theta, whose unit is about the spread of one row
_BESIDE = 0.05  # in standard errors, from a singular fit
_NEAR_END = 3.0  # on the log or Fisher scale: a level profile this far out has reached the end
_PERFECT = 6.0  # in Fisher's z: it stands for a correlation of ±1
_PLACES = 30  # of a break, that each point of a profile tries


class Penalties(NamedTuple):
    """The target, the value it is pulled to, and a scale for a miss: each (members, penalties)."""

    which: Array
    aim: Array
    width: Array

    def take(self, members: Array | slice) -> Self:
        return type(self)(*(part[members] for part in self))


class ProfilePoints(NamedTuple):
    """Points of the profile. `value` and `slope` have a column for each penalty."""

    theta: Array
    loglik: Array
    value: Array
    slope: Array
    settled: Array


class _Penalized:
    def __init__(self, surface: Surface, targets: Targets, penalties: Penalties) -> None:
        self.surface, self.targets, self.penalties = surface, targets, penalties

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        penalties = self.penalties if members is None else self.penalties.take(members)
        value, gradient, hessian = self.surface.evaluate(theta)
        for which, aim, width in zip(*(part.T for part in penalties)):
            target = self.targets.at(theta, which)
            miss, normal = (target.value - aim) / width, target.gradient / width[:, None]
            bending = (miss / width)[:, None, None] * target.hessian
            value = value - _STIFFNESS * miss**2 / 2
            gradient = gradient - _STIFFNESS * miss[:, None] * normal
            hessian = hessian - _STIFFNESS * (normal[:, :, None] * normal[:, None] + bending)
        return Point(value, gradient, hessian).with_impossible_marked()


class Profiler:
    """With `zero`, it searches only where that matrix times theta vanishes."""

    def __init__(self, fit: Solution, targets: Targets, zero: Array | None = None) -> None:
        fit.require_maximum("a profile")
        self.fit, self.likelihood, self.targets = fit, fit.likelihood, targets
        self.basis = None if zero is None else linalg.null_space(zero)
        self.top = self.likelihood.value(fit.theta)
        self._scans: dict[float, breaks.Places] = {}
        # On a singular fit a variance has no slope to follow, so searches begin just beside it.
        self.origin = fit.theta
        if fit.objective.singularities(fit.theta):
            errors = np.sqrt(np.nan_to_num(fit.observed_covariance.diagonal(), nan=1 / fit.n))
            self.origin = np.where(fit.theta == 0, _BESIDE * errors.clip(max=1.0), fit.theta)

    def is_closed(self, which: int, side: float) -> bool:
        """Whether a finite theta reaches the end of a target's range, on this side."""
        if not isinstance(self.targets, Estimands):
            return False
        estimand = self.likelihood.estimands[which]
        end = estimand.link.lower if side < 0 else estimand.link.upper
        return estimand.is_component and math.isfinite(end)

    def _vanishing(self, which: int) -> list[Array]:
        if isinstance(self.targets, Estimands) and isinstance(self.likelihood, HasEffects):
            return self.likelihood.vanishing(which)
        return []

    def floor(self, which: int) -> float:
        """The least that a target's profile can be. Where one of its standard deviations is 0, a
        correlation takes any value at no cost."""
        matrices, none = self._vanishing(which), np.zeros((1, 0))
        if len(matrices) < 2:
            return -np.inf
        within = (Profiler(self.fit, self.targets, zero) for zero in matrices)
        return max(own._heights(none[0].astype(int), none, none[0])[0] for own in within)

    @np.errstate(all="ignore")
    def _scan(self, depth: float) -> breaks.Places:
        """Where else the breaks could be, the likeliest first."""
        if depth not in self._scans:
            found = breaks.scan(self.likelihood, self.fit.theta, depth)
            order = np.argsort(-found.height)
            is_degenerate = found.height[order] > self.top + 100 * TOLERANCE
            self._scans[depth] = found.take(order[~is_degenerate])
        return self._scans[depth]

    def outermost(self, which: int, side: float, root: float) -> tuple[Array, float]:
        """Of the places of the breaks within this root of the deviance, the one that takes a target
        furthest, and its root. The profile may dip below the cutoff on the way there."""
        places = self._scan(root**2 / 2)
        theta = np.r_[[self.fit.theta], places.theta]
        roots = np.sqrt(2 * np.r_[0.0, self.top - places.height].clip(0))
        values = side * self.targets.at(theta, np.full(len(theta), which)).value
        at = np.where((roots < root) & np.isfinite(values), values, -np.inf).argmax()
        return theta[at], float(roots[at])

    @np.errstate(all="ignore")
    def climb(self, penalties: Penalties, warm: Array, restart: Array | bool) -> ProfilePoints:
        """The penalized maxima, climbing from `warm`. Where `restart` or far from the estimate, the
        model's own starts are tried too, as a parameter that has run to an edge feels no pull to
        come back."""
        if self.likelihood.has_breaks:
            return self._over_breaks(penalties, warm)
        starts = self.likelihood.starts[:_MOST_STARTS]
        doubtful = np.linalg.norm(warm - self.fit.theta, axis=1) > _ASTRAY
        members = np.flatnonzero(restart | doubtful)
        owners = np.r_[np.arange(len(warm)), np.tile(members, len(starts))]
        cold = np.repeat([self.likelihood.arranged(start) for start in starts], len(members), 0)
        penalties, theta = penalties.take(owners), np.r_[warm, cold]
        parts = batches(len(theta), self.fit.size**2, MEMORY_CELLS)
        climbs = [self._climb(penalties.take(part), theta[part]) for part in parts]
        points = ProfilePoints(*map(np.concatenate, zip(*climbs)))

        cost = _STIFFNESS * (((points.value - penalties.aim) / penalties.width) ** 2).sum(1) / 2
        height, best = np.nan_to_num(points.loglik - cost, nan=-np.inf), np.arange(len(warm))
        for rival, owner in enumerate(owners[len(warm) :], len(warm)):
            margin = TOLERANCE / 10 * (1 if points.settled[best[owner]] else -1)
            if height[rival] > height[best[owner]] + margin and self._is_admissible(
                points.theta[rival]
            ):
                best[owner] = rival
        return ProfilePoints(*(part[best] for part in points))

    def _over_breaks(self, penalties: Penalties, warm: Array) -> ProfilePoints:
        """The penalized maxima over all places of the breaks. They are settled from `warm`, from
        there with the targets moved to their aims, and from the best of the likely places."""
        likelihood, count = self.likelihood, len(warm)
        penalized, members = _Penalized(likelihood, self.targets, penalties), np.arange(count)
        places = self._scan(next(iter(self._scans), 0.0))
        places = places.take(np.tile(np.arange(len(places.theta))[:_PLACES], count))
        owners = np.repeat(members, len(places.theta) // count)
        held = breaks.climb_held(
            Repeated(penalized, owners), likelihood, places.theta, places.holds, breaks.ROUGH
        )
        likeliest = held.theta.reshape(count, -1, self.fit.size)[
            members, held.height.reshape(count, -1).argmax(1)
        ]
        targets = [self.targets.at(warm, which) for which in penalties.which.T]
        miss = penalties.aim - np.stack([target.value for target in targets], 1)
        inverse = np.linalg.pinv(
            np.nan_to_num(np.stack([target.gradient for target in targets], 1))
        )
        starts = np.r_[warm, warm + (inverse @ np.nan_to_num(miss)[..., None])[..., 0], likeliest]
        theta, height = breaks.settle(Repeated(penalized, np.tile(members, 3)), likelihood, starts)
        best = height.reshape(3, count).argmax(0) * count + members
        return self._points(penalties, theta[best], height[best], np.isfinite(height[best]))

    def _is_admissible(self, theta: Array) -> bool:
        """False if a mixture has collapsed, or given the target's name to another component."""
        same = np.allclose(self.likelihood.arranged(theta), theta)
        return same and not self.likelihood.degenerate(theta)

    def _climb(self, penalties: Penalties, starts: Array) -> ProfilePoints:
        likelihood = self.likelihood
        penalized = _Penalized(likelihood, self.targets, penalties)
        if self.basis is None:
            theta, point = maximize(penalized, starts, iterations=150)
        else:
            within = Restricted(penalized, 0 * starts, np.tile(self.basis, (len(starts), 1, 1)))
            inside, point = maximize(within, starts @ self.basis, iterations=150)
            theta = within.lift(inside)
        height, settled = point.value, shortfall(point) < 10 * TOLERANCE
        if likelihood.has_edges and len(stuck := np.flatnonzero(~settled)):
            inside, held = starts[stuck], penalties.take(stuck)
            for barred in likelihood.barrier_path():
                penalized = _Penalized(barred, self.targets, held)
                inside, point = maximize(penalized, inside, iterations=100)
            theta[stuck], settled[stuck] = inside, shortfall(point) < 10 * TOLERANCE
            height[stuck] = _Penalized(likelihood, self.targets, held).evaluate(inside).value
        return self._points(penalties, theta, height, settled)

    def _points(
        self, penalties: Penalties, theta: Array, height: Array, settled: Array
    ) -> ProfilePoints:
        likelihood = self.likelihood
        values = [self.targets.at(theta, which).value for which in penalties.which.T]
        value = np.reshape(values, penalties.aim.T.shape).T
        miss = (value - penalties.aim) / penalties.width
        loglik = height + _STIFFNESS * (miss**2).sum(1) / 2
        is_higher = loglik > self.top + 100 * TOLERANCE
        for b in np.flatnonzero(is_higher | likelihood.is_unbounded):
            if (is_higher[b] and not settled[b]) or likelihood.degenerate(theta[b]):
                loglik[b], settled[b] = np.nan, False  # a degenerate point, not the profile
        return ProfilePoints(theta, loglik, value, _STIFFNESS * miss / penalties.width, settled)

    def heights(self, which: Array, aims: Array, scales: Array) -> Array:
        """The profile at each row of `aims`: -inf if impossible or vanishing, NaN if not found.

        `scales` are distances over which the profile changes appreciably. A standard deviation
        that is aimed at `ZERO` is held at exactly 0.
        """
        matrices, found = list(map(self._vanishing, which)), np.empty(len(aims))
        is_zero = (aims <= ZERO) & [len(own) == 1 for own in matrices]
        aims = np.where([len(own) == 2 for own in matrices], aims.clip(-_PERFECT, _PERFECT), aims)
        for held in np.unique(is_zero, axis=0):
            rows, zeros = (is_zero == held).all(1), [m[0] for m, h in zip(matrices, held) if h]
            profiler = Profiler(self.fit, self.targets, np.vstack(zeros)) if zeros else self
            free = np.array([not _has(own, zeros) for own in matrices])
            found[rows] = profiler._heights(which[free], aims[rows][:, free], scales[free])
        for at, own in enumerate(matrices):
            others = np.arange(len(which)) != at
            for zero in own if len(own) > 1 else ():
                if not any(_has(matrices[j], [zero]) for j in np.flatnonzero(others)):
                    within = Profiler(self.fit, self.targets, zero)
                    distinct, back = np.unique(aims[:, others], axis=0, return_inverse=True)
                    found = np.fmax(
                        found, within._heights(which[others], distinct, scales[others])[back]
                    )
        return found

    def _heights(self, which: Array, aims: Array, scales: Array) -> Array:
        theta = np.tile(self.origin, (len(aims), 1))
        restart = self.fit.status != "ok" or len(self.likelihood.starts) > 1
        # A curved ridge is found with a soft penalty first.
        for share in (1 / 300,) if self.targets.is_linear else (1.0, 1 / 20, 1 / 300):
            penalties = Penalties(*np.broadcast_arrays(which, aims, share * scales))
            points = self.climb(penalties, theta, restart)
            theta = points.theta
        miss = aims - points.value
        loglik = np.where(points.settled, points.loglik + (points.slope * miss).sum(1), np.nan)
        is_reachable = all(self.is_closed(j, -1) for j in which)
        missed = np.nan if is_reachable else -np.inf
        return np.where((np.abs(miss) > penalties.width).any(1), missed, loglik)


def _has(matrices: list[Array], wanted: list[Array]) -> bool:
    return any(np.array_equal(own, other) for own in matrices for other in wanted)


@np.errstate(all="ignore")
def profile_ends(profiler: Profiler, which: Array, roots: Array | float) -> Array:
    """The lower and upper ends, (2, targets), on the links' scales.

    An end is infinite where the profile never falls that far, and NaN where it was not found.
    """
    fit, roots = profiler.fit, np.broadcast_to(roots, len(which))
    centre, gradient, _ = at_point(profiler.targets, profiler.origin, which)
    unit = np.linalg.norm(gradient, axis=1)
    se = np.sqrt(delta_variances(gradient, fit.observed_covariance))
    se = np.where(np.isfinite(se), se, unit / math.sqrt(fit.n))
    strides = np.where(is_loose(fit.verdict.flat, gradient), unit, np.minimum(roots * se, 3 * unit))
    if profiler.origin is not fit.theta:
        strides = np.where([profiler.is_closed(j, -1) for j in which], strides.clip(max=1), strides)
    limits = limits_of(fit.theta, fit.verdict, profiler.targets, which)

    ends, floors = np.full((2, len(which)), np.nan), list(map(profiler.floor, which))
    searches: dict[tuple[int, ...], _Search] = {}
    for at, j in np.ndindex(ends.shape):
        side = 2.0 * at - 1
        if limits[j] == side * np.inf or profiler.top - floors[j] < roots[j] ** 2 / 2:
            ends[at, j] = side * np.inf
        elif np.isfinite(centre[j]):
            stride = float(strides[j]) or _FALLBACK_STRIDE
            searches[at, j] = _Search(profiler, int(which[j]), side, stride, float(roots[j]))
    for _ in range(_ROUNDS):
        if not searches:
            break
        requests = [search.request() for search in searches.values()]
        *penalties, warm, restart = map(np.array, zip(*requests))
        points = profiler.climb(Penalties(*(part[:, None] for part in penalties)), warm, restart)
        for key, point in zip(list(searches), zip(*points)):
            if (end := searches[key].advance(ProfilePoints(*point))) is not None:
                ends[key] = searches.pop(key).side * end
    is_at_limit = np.isfinite(limits) & (np.abs(ends - limits) <= np.abs(centre - limits))
    return np.where(is_at_limit, limits, ends)


class _Mark(NamedTuple):
    position: float
    unit: float  # how far the target moves for a step of 1 in theta
    root: float
    theta: Array


class _Search:
    """Finds one end by Newton's method on the root of the deviance, which is nearly linear.

    Positions are values of the target times `side`, so that outward is up. The end lies between
    `inner` and `outer`. A `restart` search also climbs from the model's own starts.
    """

    def __init__(
        self, profiler: Profiler, which: int, side: float, stride: float, wanted: float
    ) -> None:
        self.profiler, self.which, self.side, self.wanted = profiler, which, side, wanted
        self.centre = self.inner = self._mark(profiler.origin, 0.0)
        self.outer, self.stalls, self.restart = math.inf, 0, profiler.fit.status != "ok"
        self.first_stride = stride
        if profiler.likelihood.has_breaks:
            self.inner, self.restart = self._mark(*profiler.outermost(which, side, wanted)), True
            stride = min(stride, self._covered / 4) if self._covered > stride / 100 else stride
        self._stride_out(stride)

    def _mark(self, theta: Array, root: float) -> _Mark:
        value, gradient, _ = at_point(self.profiler.targets, theta, np.array([self.which]))
        return _Mark(self.side * value[0], float(np.linalg.norm(gradient)), root, theta)

    def _go(self, start: _Mark, aim: float, stride: float = 0.0) -> None:
        self.start, self.aim, self.stride = start, aim, stride or abs(aim - start.position)

    def _stride_out(self, stride: float) -> None:
        is_level = self.inner.root < 0.05 and not self.profiler.targets.is_linear
        visible = (_VISIBLE_IF_LEVEL if is_level else _VISIBLE) * abs(self.inner.position)
        self._go(self.inner, self.inner.position + max(stride, visible))

    def request(self) -> tuple[int, float, float, Array, bool]:
        return self.which, self.side * self.aim, self.stride, self.start.theta, self.restart

    @property
    def _covered(self) -> float:
        return self.inner.position - self.centre.position

    def _is_cornered(self, beyond: float) -> bool:
        size = min(self._covered, abs(self.inner.position) + abs(beyond))
        return beyond - self.inner.position <= TIE * size

    def advance(self, points: ProfilePoints) -> float | None:
        """The end, if this point of the profile settles it."""
        root: Num = np.sqrt(2 * np.maximum(self.profiler.top - points.loglik, 0.0))
        mark, wanted = self._mark(points.theta, root), self.wanted
        if not (points.settled or root < wanted):  # too low, but perhaps not yet on the ridge
            self._go(self.inner, (2 * self.inner.position + self.aim) / 3)
            return math.nan if self._is_cornered(self.aim) else None
        step = (wanted - root) * root / (-self.side * points.slope[0])
        if abs(root - wanted) < _CLOSE and points.settled:
            if self.restart or len(self.profiler.likelihood.starts) == 1:
                return mark.position + (step if abs(step) < self.stride else 0.0)
            self.restart = True  # another ridge may be higher here
            self._go(mark, mark.position, 0.02 * (mark.position - self.centre.position))
            return None
        if root > wanted:
            self.outer = min(self.outer, mark.position)
        else:
            before, self.inner = self.inner, mark
            if self.outer <= mark.position:  # that was a lower ridge
                self.outer = math.inf
            gained = mark.position - before.position
            if abs(root**2 - before.root**2) > _LEVEL * (wanted**2 - root**2):
                self.stalls = 0
            elif (self.aim > self.start.position and gained < _STALLED * self.stride) or (
                mark.unit < before.unit and self._has_faded()
            ):
                return self._stalled()
            elif self.outer == math.inf and (
                self._has_reached_end() or (gained > self._covered / 2 and self._is_far())
            ):
                return math.inf
        if self._is_cornered(self.outer):
            return self.inner.position
        self._step(mark, step)
        return None

    def _step(self, mark: _Mark, step: float) -> None:
        travelled = float(np.linalg.norm(self.inner.theta - self.centre.theta))
        most = min(2 * max(self.stride, self._covered), 3 * self.inner.unit * max(travelled, 1.0))
        aim = mark.position + step
        if self.outer == math.inf:
            self._stride_out(step if 0 < step < most else most or self.stride)
            return
        if not self.inner.position < aim < self.outer:
            aim = (self.inner.position + self.outer) / 2
        # From far outside, the way back may be on another ridge.
        self._go(mark if mark.root < self.wanted + 0.5 else self.inner, aim)

    def _stalled(self) -> float | None:
        """Retry with a stiffer penalty (None), until the third stall shows where the range ends."""
        self.stalls += 1
        if self.stalls < 3:
            self._stride_out(_STALLED * self.stride)
            return None
        is_endless = self.profiler.targets.is_linear and self._is_far()
        return math.inf if is_endless else self.inner.position

    def _has_reached_end(self) -> bool:
        """Whether a level profile has all but reached a variance of 0 or a correlation of ±1."""
        is_steep = self.inner.unit > math.exp(_NEAR_END)
        return (
            self.profiler.is_closed(self.which, self.side)
            and is_steep
            and self._covered > _NEAR_END
        )

    def _has_faded(self) -> bool:
        """Whether the target has all but stopped moving, as exp(x) does on its way to 0."""
        return self.inner.unit < _FADED * self._mark(self.profiler.likelihood.starts[0], 0.0).unit

    def _is_far(self) -> bool:
        """Whether a profile that is still level can be taken to stay so."""
        if self.profiler.targets.is_linear:
            origin = self.centre.theta
            travelled = np.linalg.norm(self.inner.theta - origin)
            return bool(travelled > _FAR + 2 * np.linalg.norm(origin))
        if self.inner.root > 0.05:
            return self._covered > 300 * self.first_stride
        return self._covered > 1e9 * max(self.first_stride, 1.0)
