"""Starting values for the parameters of an expression, by descents from many random points."""

import numpy as np

from suite.families.links import IDENTITY
from suite.kinds.independent.starts.curves import EXACT, Curve
from suite.kinds.independent.starts.plateaus import off_plateau
from suite.numerics import TINY, Array
from suite.spec.syntax import Node

_DRAWS_EACH = 400  # times the square of the number of parameters searched
_SEARCHES = 30
_HOPS = 3  # rounds, for each searched parameter past the second
_KEPT = 4
_TIE = 1e-5  # the relative difference within which two misfits are equal
_DISTINCT, _HOPELESS = 1.001, 3.0  # the ratios of misfits between which a point is a rival
_ROUGH = 1e-6  # the share of its misfit that a first descent may leave ungained
_MINUS = 1e-6  # what a minus sign counts for, beside a difference from the user's start


def search_curve(curve: Curve, rng: np.random.Generator) -> list[Array]:
    """The best distinct points found. The user's own start wins a tie."""
    if not len(curve.at):
        return [curve.point]
    found = curve.own_start()[None]
    if curve.searched:
        found = np.vstack([found, _explore(curve.thinned(rng), rng)])
    found = curve.descend(found, 500, EXACT)
    if np.isfinite([curve.domain.lower, curve.domain.upper]).any():
        # The linear parameters may have been solved to a curve outside the domain.
        draws = curve.place(curve.draws(rng)[:_DRAWS_EACH])
        inside = draws[np.argsort(curve.misfit(draws))[:_KEPT]]
        found = np.vstack([found, inside])
        found = curve.without_projection().descend(found, 30, _ROUGH)
    misfit = curve.misfit(found)
    # Of equal curves, take the one that is nearest the user's start, or has the fewest minus signs.
    order = np.argsort(misfit, kind="stable")
    tied = np.flatnonzero(misfit <= misfit.min() * (1 + _TIE))
    kept = [tied[_strangeness(curve, found[tied]).argmin()]]
    for at in order:
        if misfit[kept[-1]] * _DISTINCT < misfit[at] < _HOPELESS * misfit[kept[0]]:
            kept.append(at)
    found = np.array([off_plateau(curve, point) for point in found[kept[:_KEPT]]])
    return list(_with_least_phases(curve, found))


def _explore(curve: Curve, rng: np.random.Generator) -> Array:
    """The ends of rough descents from the best of many random points."""
    draws = curve.place(curve.draws(rng))
    is_rugged = curve.waves or curve.block.model.has_kinks
    draws = draws[: None if is_rugged else _DRAWS_EACH * len(curve.searched) ** 2]
    draws, misfit = curve.projected(draws)
    ranked = np.argsort(misfit)[: np.isfinite(misfit).sum()]
    if not len(ranked):
        return draws[:0]
    # The best draws often share a basin, so half of the searches begin further down the list.
    further = ranked[_SEARCHES : len(ranked) // 2 : max(1, len(ranked) // _SEARCHES)]
    found = curve.descend(draws[np.r_[ranked[: _SEARCHES // 2], further][:_SEARCHES]], 40, _ROUGH)
    found = found[np.argsort(curve.misfit(found), kind="stable")]
    if not all(name in curve.declared for name in curve.searched):
        for _ in range(_HOPS * (len(curve.searched) - 2) + bool(is_rugged and curve.searched[1:])):
            found[0] = _hop(curve, found[0], draws, rng)
    misfit = curve.misfit(found)
    tied = np.flatnonzero(misfit <= misfit[0] * (1 + _TIE))
    plainest = tied[_strangeness(curve, found[tied]).argmin()] if len(tied) else 0
    rivals = np.flatnonzero(misfit[1:] > _DISTINCT * misfit[:-1]) + 1
    return found[np.r_[plainest, rivals[misfit[rivals] < _HOPELESS * misfit[0]][: _KEPT - 1]]]


def _hop(curve: Curve, point: Array, draws: Array, rng: np.random.Generator) -> Array:
    """Redraw a few parameters and descend: one peak or period of many is found this way."""
    trials, searched = np.tile(point, (200, 1)), curve.searched
    for group in np.split(trials, 10):
        first, count = rng.integers(len(searched)), rng.integers(1, 3)
        redrawn = curve.positions(searched[first : first + count])
        group[:, redrawn] = rng.choice(draws, len(group))[:, redrawn]
    trials, misfit = curve.projected(trials)
    best = misfit.reshape(10, -1).argmin(1) + np.arange(0, len(trials), len(trials) // 10)
    rivals = np.vstack([point, curve.descend(trials[best], 20, _ROUGH)])
    return rivals[(curve.misfit(rivals) * np.r_[1 - _TIE, np.ones(len(best))]).argmin()]


def _strangeness(curve: Curve, points: Array) -> Array:
    """How far each point is from the user's start. With none, its count of negative values."""
    total = np.zeros(len(points))
    for name in curve.free:
        level = np.mean(curve.value(Node("name", name), points), axis=1)
        if (start := curve.declared.get(name)) is None:
            total += _MINUS * (level < 0)
        else:
            total += np.abs(level - start) / (np.abs(level) + abs(start) + TINY)
    return total.round(9)


def _with_least_phases(curve: Curve, points: Array) -> Array:
    """Each phase within half a cycle of 0, or of the user's start."""
    uses = [node.value for node in curve.tree.walk() if node.kind == "name"]
    for angle in (angle for angle in curve.angles if angle.kind == "sum"):
        for name in (term.value for term in angle.args if term.kind == "name"):
            own = curve.free.get(name)
            if own and not own.design and own.link is IDENTITY and uses.count(name) == 1:
                at = own.predictors[0].at
                cycles = (points[:, at] - curve.declared.get(name, 0.0)) / (2 * np.pi)
                points[:, at] -= 2 * np.pi * cycles.round()
    return points
