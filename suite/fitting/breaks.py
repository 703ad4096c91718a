"""Maxima of a likelihood whose curve has an estimated break.

It is smooth until a break passes a row, where it has a kink or a jump. Its maximum is therefore
an ordinary one between two rows, or has the break held just to one side of a row (Hudson, 1966).
Each row's distance from a break is one of the likelihood's `gaps`.
"""

import dataclasses
from typing import NamedTuple, Self

import numpy as np

from suite.fitting.verify import WEAK, Verdict, verify
from suite.likelihood import Likelihood, Objective, Units, require
from suite.numerics import MEMORY_CELLS, TIE, TINY, TOLERANCE, Array, Point, batches, maximize
from suite.numerics.surface import Repeated, Surface

_BESIDE = 1e-11  # in theta: a held break is this far from its row, so rounding cannot change sides
_RELATIVE_ROUNDING = 4e-15  # of a gap, for each unit in the sum of its terms
_PARALLEL = 1e-6  # the sine of an angle within which two gaps move together
_PROJECTIONS = 8  # Newton steps that bring a gap to its value; a linear one takes one
_SCAN_CELLS = 60_000  # rows times places of a break that one scan tries
_FEWEST_PLACES, _MOST_PLACES = 12, 250
ROUGH = 1e-3  # in log-likelihood: near enough to rank the places of a break
_LEADERS = 8  # places from which to go on
_ROUNDS = 12
_SLACKS = (0.0, 0.1, 0.3)  # in log-likelihood: what refitting the other parameters may add


class Holds(NamedTuple):
    """The gaps that each member holds, or -1 for none, and their values: each (members, breaks)."""

    which: Array
    value: Array

    def take(self, members: Array | slice) -> Self:
        return type(self)(self.which[members], self.value[members])


class Held:
    """A surface that sees each point moved to where its member's holds are met."""

    def __init__(self, surface: Surface, likelihood: Likelihood, holds: Holds) -> None:
        self.surface, self.likelihood, self.holds = surface, likelihood, holds

    def project(self, theta: Array, members: Array | None = None) -> tuple[Array, Array]:
        """The moved points, and the projections on the directions that the holds forbid."""
        which, wanted = self.holds if members is None else self.holds.take(members)
        for _ in range(_PROJECTIONS):
            value, gradient = self.likelihood.gaps_at(theta, which.clip(0))
            length = np.linalg.norm(gradient, axis=2) + TINY
            is_held = (which >= 0) & np.isfinite(value + length)
            normals = np.where(is_held[..., None], gradient / length[..., None], 0.0)
            inverse = normals.mT if which.shape[1] == 1 else np.linalg.pinv(normals, _PARALLEL)
            miss = np.where(is_held, wanted - value, 0.0)
            if not (np.abs(miss) > _margin(theta, gradient) / 2).any():
                break
            theta = theta + (inverse @ (miss / length)[..., None])[..., 0]
        return theta, inverse @ normals

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        if members is None and len(self.holds.which) == 1:
            members = np.zeros(len(theta), dtype=int)
        theta, across = self.project(theta, members)
        value, gradient, hessian = self.surface.evaluate(theta, order, members)
        along = np.eye(theta.shape[1]) - across
        if order == 2:  # any firm curvature will do across a hold
            hessian = along @ hessian @ along - self.likelihood.n * across
        return Point(value, (gradient[:, None] @ along)[:, 0], hessian)


class Places(NamedTuple):
    """Points with their breaks held, and the heights there."""

    theta: Array
    height: Array
    holds: Holds

    def take(self, members: Array) -> Self:
        return type(self)(self.theta[members], self.height[members], self.holds.take(members))


def _margin(theta: Array, gradient: Array) -> Array:
    """The least size of a gap whose sign is safe from rounding."""
    terms = np.abs(gradient * theta[:, None]).sum(2)
    return _BESIDE * np.linalg.norm(gradient, axis=2) + _RELATIVE_ROUNDING * terms


def climb_held(
    surface: Surface, likelihood: Likelihood, starts: Array, holds: Holds, tolerance: float = 0.0
) -> Places:
    theta, height = np.empty_like(starts), np.empty(len(starts))
    for part in batches(len(starts), len(likelihood.data), MEMORY_CELLS // 10):
        own = Repeated(surface, np.arange(len(starts))[part])
        held = Held(own, likelihood, holds.take(part))
        ends, point = maximize(held, held.project(starts[part])[0], 25, tolerance)
        theta[part], height[part] = held.project(ends)[0], point.value
    return Places(theta, height, holds)


def _nearest(likelihood: Likelihood, theta: Array) -> tuple[Holds, Array]:
    """For each independent break, the row nearest to it, with its gap and that gap's margin."""
    gaps = np.abs(likelihood.gaps(theta[None])[0])
    count = min(gaps.shape[1], 50 * likelihood.size)
    near = np.argpartition(gaps, count - 1, axis=1)[:, :count]
    which = (near + gaps.shape[1] * np.arange(len(gaps))[:, None]).reshape(1, -1)
    value, gradient = likelihood.gaps_at(theta[None], which)
    margin, length = _margin(theta[None], gradient)[0], np.linalg.norm(gradient[0], axis=1)
    distance, normals = np.abs(value[0]) / length, gradient[0] / length[:, None]
    chosen = []
    while (is_new := np.isfinite(distance) & (np.linalg.norm(normals, axis=1) > _PARALLEL)).any():
        chosen.append(at := np.flatnonzero(is_new)[distance[is_new].argmin()])
        axis = normals[at] / np.linalg.norm(normals[at])
        normals = normals - np.outer(normals @ axis, axis)
    return Holds(which[:, chosen], value[:, chosen]), margin[chosen]


@np.errstate(all="ignore")
def held_at(objective: Objective, theta: Array) -> Held:
    """With every break held where it is."""
    return Held(objective, objective.likelihood, _nearest(objective.likelihood, theta)[0])


def settle(surface: Surface, likelihood: Likelihood, theta: Array) -> tuple[Array, Array]:
    """Local maxima from each row of theta, and their heights. Each break in turn is tried on both
    sides of its nearest row, held there and free, until none of that gains."""
    theta, active = theta.copy(), np.arange(len(theta))
    height = surface.evaluate(theta, 0, active).value.copy()
    for _ in range(_ROUNDS):
        if not len(active):
            break
        trials = [_trials(likelihood, theta[at]) for at in active]
        owners = np.repeat(active, [len(placed.which) for placed, _ in trials])
        placed, kept = (_stacked(holds) for holds in zip(*trials))
        starts = Held(surface, likelihood, placed).project(theta[owners])[0]
        found = climb_held(Repeated(surface, owners), likelihood, starts, kept)
        before = height[active]
        # A free climb only creeps up to a row, so a hold wins a tie.
        merit = found.height + TOLERANCE / 100 * (kept.which >= 0).sum(1)
        for at in active:
            best = np.flatnonzero(owners == at)[merit[owners == at].argmax()]
            if merit[best] >= height[at]:
                theta[at], height[at] = found.theta[best], found.height[best]
        active = active[height[active] > before + TOLERANCE / 10]
    return theta, height


def _trials(likelihood: Likelihood, theta: Array) -> tuple[Holds, Holds]:
    """Where the trials of `settle` put the breaks, and which of them they then hold."""
    ((which,), (value,)), margin = _nearest(likelihood, theta)
    is_on, same_side = np.abs(value) < 3 * margin, np.copysign(margin, value)
    trials = [(is_on, is_on, same_side), (margin > 0, margin > 0, same_side)]
    for one in np.eye(len(which), dtype=bool):
        for side in (margin, -margin):
            moved = np.where(one, side, same_side)
            trials += [(is_on | one, is_on | one, moved), (is_on | one, is_on & ~one, moved)]
    placed, kept, values = map(np.array, zip(*trials))
    return Holds(np.where(placed, which, -1), values), Holds(np.where(kept, which, -1), values)


def _stacked(holds: tuple[Holds, ...] | list[Holds]) -> Holds:
    count, width = sum(len(h.which) for h in holds), max(1, *(h.which.shape[1] for h in holds))
    stack, done = Holds(np.full((count, width), -1), np.zeros((count, width))), 0
    for part in holds:
        at = slice(done, done + len(part.which)), slice(part.which.shape[1])
        stack.which[at], stack.value[at], done = part.which, part.value, at[0].stop
    return stack


def scan(objective: Objective, theta: Array, depth: float = 0.0) -> Places:
    """Each break in turn on both sides of each row, the other breaks staying where they are. With
    many rows it takes some from all over, more from near the break, and those that look best for a
    jump, or furthest within `depth` of the best."""
    likelihood = objective.likelihood
    gaps = likelihood.gaps(theta[None])[0]
    rows = gaps.shape[1]
    most = int(np.clip(_SCAN_CELLS // rows, _FEWEST_PLACES, _MOST_PLACES))
    others = _nearest(likelihood, theta)[0]
    holds = []
    for number, own in enumerate(gaps):
        distinct, places = np.unique(own, return_index=True)
        if len(places) > most:
            steps = np.geomspace(1, len(places), most // 3).astype(int)
            near = np.searchsorted(distinct, 0.0) + np.r_[-steps, steps - 1]
            chosen = np.r_[near, np.linspace(0, len(places) - 1, most // 2).astype(int)]
            guess = _jump_heights(likelihood, theta, number, own, places)
            chosen = np.r_[chosen, np.argsort(-guess)[: most // 3]]
            for slack in _SLACKS if depth else ():
                within = np.flatnonzero(guess >= guess.max() - depth - slack)
                chosen = np.r_[chosen, within[0], within[-1] + 1]
            places = places[np.unique(chosen.clip(0, len(places) - 1))]
        which = number * rows + places[None]
        gradient = likelihood.gaps_at(theta[None], np.c_[which, others.which])[1]
        margin = _margin(theta[None], gradient)[0, : len(places)]
        normals = gradient[0] / np.linalg.norm(gradient[0], axis=1, keepdims=True)
        cosines = np.abs(normals[: len(places)] @ normals[len(places) :].T)
        is_apart = np.where(
            others.which // rows == number, cosines < _PARALLEL, cosines < 1 - _PARALLEL
        )
        which = np.c_[which.T, np.where(is_apart, others.which, -1)]
        staying = np.broadcast_to(others.value, is_apart.shape)
        holds += [Holds(which, np.c_[side, staying]) for side in (margin, -margin)]
    stack = _stacked(holds)
    return climb_held(objective, likelihood, np.tile(theta, (len(stack.which), 1)), stack, ROUGH)


def _jump_heights(
    likelihood: Likelihood, theta: Array, number: int, gaps: Array, places: Array
) -> Array:
    """The log-likelihood, less a constant, with a plain jump just past each of these rows and all
    else unchanged. It is a running sum of what each row gains by changing sides."""
    ends = number * len(gaps) + places[[0, -1], None]
    margin = _margin(theta[None], likelihood.gaps_at(theta[None], ends.T)[1]).T
    beyond = Held(likelihood, likelihood, Holds(ends, margin * [[1], [-1]]))
    units = require(likelihood, Units, "a break")
    before, after = map(units.pointwise, beyond.project(np.array([theta, theta]))[0])
    gains = np.nan_to_num((after - before) * units.frequencies, posinf=0.0, neginf=0.0)
    return np.bincount(np.searchsorted(gaps[places], gaps), gains, len(places)).cumsum()


@np.errstate(all="ignore")
def locate(objective: Objective, starts: Array) -> Array:
    """The highest point over all places of the breaks, from the best of these starts."""
    likelihood, theta, top = objective.likelihood, starts[0], -np.inf
    leaders = starts
    for _ in range(_ROUNDS):
        ends, heights = settle(objective, likelihood, leaders)
        sound = [
            at for at in np.argsort(-heights, kind="stable") if not objective.degenerate(ends[at])
        ]
        if not sound or not heights[sound[0]] > top + TOLERANCE:
            return _conventional(objective, theta if np.isfinite(top) else ends[heights.argmax()])
        theta, top = ends[sound[0]], heights[sound[0]]
        places = scan(objective, theta)
        ranked = np.argsort(-places.height)[: 4 * _LEADERS]
        best = [at for at in ranked if not objective.degenerate(places.theta[at])][:_LEADERS]
        leaders = places.theta[best or ranked[:1]]
    return _conventional(objective, theta)


def _conventional(objective: Objective, theta: Array) -> Array:
    """Where a break fits equally well anywhere between two rows, a jump is put midway, and a kink
    on one of the rows."""
    likelihood, top = objective.likelihood, objective.value(theta)
    for j in range(_nearest(likelihood, theta)[0].which.shape[1]):
        nearest, margin = _nearest(likelihood, theta)
        gaps = likelihood.gaps(theta[None])[0]
        number, gap = nearest.which[0, j] // gaps.shape[1], nearest.value[0, j]
        across = np.where(gaps[number] * gap < 0, np.abs(gaps[number]), np.inf)
        if np.isinf(across.min()):
            continue
        which, value = (np.repeat(part, 2, axis=0) for part in nearest)
        which[1, j] = number * gaps.shape[1] + across.argmin()
        beside = np.copysign(margin[j], gap) * np.array([1.0, -1.0])
        is_jump = _sides(objective, theta, nearest.which[0, j], margin[j])[0]
        value[:, j] = np.sign(beside) * (abs(gap) + across.min()) / 2 if is_jump else beside
        found = climb_held(objective, likelihood, np.array([theta, theta]), Holds(which, value))
        if len(level := found.theta[found.height > top - TOLERANCE / 10]):
            theta = level[np.linalg.norm(level, axis=1).argmin()]  # the other may need a huge slope
    return theta


def _sides(objective: Objective, theta: Array, which: int, margin: float) -> tuple[bool, Array]:
    """Whether the objective jumps where this gap is zero, and the information on each side."""
    beside = Holds(np.full((2, 1), which), np.array([[margin], [-margin]]))
    points = Held(objective, objective.likelihood, beside).project(np.array([theta, theta]))[0]
    heights, slopes, hessians = objective.evaluate(points)
    smooth = 2 * np.abs(slopes @ (points[0] - points[1])).sum()
    return abs(heights[0] - heights[1]) > TOLERANCE + smooth, -hessians


@np.errstate(all="ignore")
def verify_breaks(objective: Objective, theta: Array, start: Array) -> Verdict:
    """`verify`, for a point that may have breaks on rows, or jumps.

    The place of a jump has no standard error, and is known so well that it costs the others
    nothing. At a kink the errors are those of the side that gives the larger ones.
    """
    likelihood, n, value = objective.likelihood, objective.n, objective.value(theta)
    nearest, margin = _nearest(likelihood, theta)
    is_on = np.abs(nearest.value[0]) < 3 * margin
    is_jump, sides = np.zeros(len(margin), dtype=bool), list[Array]()
    for j, which in enumerate(nearest.which[0]):
        is_jump[j], informations = _sides(objective, theta, which, margin[j])
        if is_on[j] and not is_jump[j]:
            sides += list(informations)
    if not (is_on | is_jump).any():
        return verify(objective, theta, start, n)

    def holding(chosen: Array) -> Held:
        return Held(
            objective, likelihood, nearest._replace(which=np.where(chosen, nearest.which, -1))
        )

    ends, heights = settle(objective, likelihood, theta[None])
    if heights[0] > value + TOLERANCE:
        return Verdict(
            "failed", "the optimizer stopped short of a maximum, at a break", higher=ends[0]
        )
    verdict = verify(holding(is_on | is_jump), theta, start, n)
    if verdict.covariance is None or verdict.status == "failed":
        return verdict
    loose, covariance = holding(is_jump).project(theta[None])[1][0], verdict.covariance
    if verdict.flat is not None:
        loose = loose + verdict.flat @ verdict.flat.T
    if sides:
        rest = _axes(loose, spanned=False)
        spectra = [np.linalg.eigh(rest.T @ side @ rest) for side in sides]
        # A side that falls away steeply may curve upward, which says nothing of the errors.
        spectra = [spectrum for spectrum in spectra if spectrum[0][0] > -WEAK * n] or spectra
        curvatures, axes = min(spectra, key=lambda spectrum: np.log(spectrum[0].clip(TINY)).sum())
        axes, is_firm = rest @ axes, curvatures > TIE * n
        covariance = (axes[:, is_firm] / curvatures[is_firm]) @ axes[:, is_firm].T
        loose = loose + axes[:, ~is_firm] @ axes[:, ~is_firm].T
    flat = _axes(loose, spanned=True)
    return dataclasses.replace(verdict, covariance=covariance, flat=flat if flat.size else None)


def _axes(projection: Array, spanned: bool) -> Array:
    """Orthonormal columns that span the range of a sum of projections, or its complement."""
    sizes, axes = np.linalg.eigh(projection)
    return axes[:, (sizes > _PARALLEL) == spanned]
