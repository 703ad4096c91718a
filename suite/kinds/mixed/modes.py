"""The effects' most probable values given the data, by Newton's method in every unit at once."""

from typing import NamedTuple

import numpy as np

from suite.kinds.mixed.gaussian import Gaussian, times, transposed
from suite.kinds.mixed.part import Part, Shifts, curvature
from suite.numerics import TIE, Array, Jet

# Steps in u that may remain.
TIGHT = 1e-8  # the log determinant is of first order in it
LOOSE = 1e-2  # near enough for nodes
SETTLED = 1e-6  # it may be only rounding
_MOST_STEPS, _MOST_HALVINGS = 100, 40
_LONGEST_STEP = 4.0  # in standard deviations of the effects


class Mode(NamedTuple):
    """At the `modes` of u: the log of each unit's joint density without its constant, (B, units),
    the rows' part of it, their `pulls` on b, its `slopes` in u, and the Newton `step` that remains.
    `etas` are the linear predictors without the effects."""

    modes: Array
    height: Array
    shifts: Shifts
    loglik: Jet
    etas: list[Array]
    pulls: Array
    slopes: Array
    gaussian: Gaussian
    step: Array


class _Trial(NamedTuple):
    modes: Array
    height: Array
    shifts: Shifts
    loglik: Jet


def find_modes(
    part: Part,
    coefficients: Array,
    start: Array | None = None,
    tolerance: float = TIGHT,
    in_all: bool = False,
) -> Mode:
    """A `start` must be the modes of a point so near that the maximum is the same one. See
    `Part.loglik` for `in_all`."""
    cells, batch, units = part.cells, len(coefficients), part.cells.in_units
    etas, root = part.block.etas(coefficients), part.effects.root(coefficients)
    shape = part.effects.count, batch, cells.count

    def at(modes: Array) -> _Trial:
        shifts = part.shifts(times(root, modes))
        loglik = part.loglik(etas, shifts, 2, in_all)
        height = part.by_cell(loglik.value, batch) - (cells.shares * modes**2).sum(0) / 2
        return _Trial(modes, units.sum(height), shifts, loglik)

    warm = part.warm if start is None else start
    here = at(np.zeros(shape) if warm is None else np.broadcast_to(warm, shape))
    if warm is not None and not np.isfinite(here.height).all():
        here = at(np.zeros(shape))
    last, is_stuck = np.inf, np.zeros(here.height.shape, dtype=bool)
    for remaining in reversed(range(_MOST_STEPS)):
        pulls = part.pulls(here.loglik.first, batch)
        gaussian = Gaussian.of(cells, root, part.information(here.loglik, batch))
        slopes = transposed(root, pulls) - cells.shares * here.modes
        step = gaussian.precision.solve(slopes)
        lengths = np.maximum.reduceat(np.abs(step).max(0), units.starts, axis=-1)
        is_moving = np.isfinite(lengths + here.height) & ~is_stuck
        longest = lengths.max(initial=0.0, where=is_moving)
        # Where the rows pin an effect down, even a short step is many standard deviations.
        gain = (units.sum((step * slopes).sum(0)) / units.lengths).max(initial=0.0, where=is_moving)
        is_near = longest < tolerance or last / 2 < longest < SETTLED
        if (is_near and gain < LOOSE**2) or not remaining:
            break
        last, scale = longest, np.where(is_moving, np.minimum(1.0, _LONGEST_STEP / lengths), 0.0)
        direction = step if is_moving.all() else np.nan_to_num(step, posinf=0.0, neginf=0.0)
        for _ in range(_MOST_HALVINGS):
            trial = at(here.modes + units.spread(scale) * direction)
            is_worse = is_moving & ~(trial.height >= here.height - TIE * (1 + np.abs(here.height)))
            if not is_worse.any():
                break
            scale = np.where(is_worse, scale / 2, scale)
        here, is_stuck = trial, is_stuck | is_worse
    if start is None and batch == 1 and not part.is_batch:
        part.warm = (
            here.modes + step if longest < _LONGEST_STEP and _is_concave(part, here) else None
        )
    return Mode(*here, etas, pulls, slopes, gaussian, step)


def in_every_predictor(part: Part, mode: Mode) -> Jet:
    """The rows' log-likelihood at the modes, with its derivatives in every linear predictor."""
    is_whole = set(range(len(mode.etas))) <= set(mode.loglik.first)
    return mode.loglik if is_whole else part.loglik(mode.etas, mode.shifts, 2, in_all=True)


def drifts(part: Part, mode: Mode, loglik: Jet) -> Array:
    """The derivatives of the modes in the coefficients: (effects, size, B, cells)."""
    gaussian, entries = mode.gaussian, part.effects.entries
    of_root = np.stack([-gaussian.information[:, j] * mode.modes[k] for j, k in entries], axis=1)
    changes = np.hstack([part.fixed_pulls(loglik, mode.modes.shape[1]), of_root])
    return gaussian.precision.solve(slopes_of_modes(part, gaussian.root, changes, mode.pulls))


def slopes_of_modes(part: Part, root: Array, changes: Array, pulls: Array) -> Array:
    """How the slopes in u change with the coefficients, given the `changes` of the `pulls` on b."""
    found = transposed(root, changes)
    for at, (j, k) in enumerate(part.effects.entries, part.effects.first):
        found[k, at] += pulls[j]
    return found


def _is_concave(part: Part, here: _Trial) -> bool:
    """If not, a unit may have two modes, and which one is found must not depend on the past."""
    (key, *_), *others = part.effects.channels
    return not others and bool(np.max(curvature(here.loglik, key, key)) <= 0)
