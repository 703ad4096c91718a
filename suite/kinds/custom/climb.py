"""A rough climb that needs no scales, and few calls of the function.

Far from a maximum the information is the outer product of the rows' scores (Berndt, Hall, Hall and
Hausman, 1974), which comes free with the gradient. Where all rows pull one way, or there is only a
total, that says nothing and the Hessian is differenced. Near a maximum it is refined by BFGS.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from suite.kinds.custom.terms import Terms, total
from suite.numerics import ROUNDING, TIE, TINY, Array, Num

ROUGH = 1e-4  # the decrement at which a climb is near enough to its maximum to rank it
_NEAR = 5.0  # a gain in loglik below which secants tell the curvature better than scores do
_LONGEST_MOVE = 2.0  # of a bounded parameter on its link's scale, which keeps it off a plateau
_FIRST_STEP = 1e-7  # of a forward difference, relative to its parameter
_CHANGES = 1e-10, 1e-7, 1e-5  # the least, the ideal and the most that it changes a typical row
_LONGEST_STEPS = 1e-2, 1e8  # of a bounded and a free parameter, which may have no effect at all
_NEARLY_LINEAR = 0.7  # the share of the promised gain from which a longer step is tried
_ALIKE = 0.99  # the share of the scores' squares in their mean, from which they say little
_FAR = 100.0  # a gain a row from which the scores are far too large to tell the curvature
_WIDER = 1e3  # a step for second differences, as a multiple of that for first ones
_RETRIES = 20


class Summit(NamedTuple):
    """Where a climb from `origin` ended, and the information there, as far as it could tell.
    Unless it `is_top`, the climb stalled or ran out of steps."""

    raw: Array
    height: float
    information: Array
    origin: Array
    units: Array  # the change in each parameter that one row noticed, on the way here; 0 if none
    is_top: bool = False


@np.errstate(all="ignore")
def climb(
    terms: Terms,
    weights: Num,
    origin: Array,
    is_needless: Callable[[Array, float], bool] | None = None,
    tolerance: float = ROUGH,
) -> Summit | None:
    """None if the origin is impossible, or the climb comes to a point from which going on `is_needless`."""
    raw, rows = origin, terms(origin)
    height, steps = total(rows, weights), _FIRST_STEP * np.abs(raw).clip(1.0)
    if not np.isfinite(height):
        return None
    information, move, gradient, gain = np.zeros((len(raw),) * 2), 0 * raw, 0 * raw, np.inf
    is_top, units, count = False, 0 * raw, len(terms.function.frame)
    n = total(np.ones(len(rows)), weights)
    for _ in range(30 + 10 * len(raw)):
        scores = _scores(terms, raw, rows, steps)
        weighted = scores if weights is None else scores * weights
        earlier, gradient, outer = gradient, weighted.sum(1), weighted @ scores.T
        if not np.isfinite(outer).all():
            break
        if gain < _NEAR:
            information = _updated(information, move, earlier - gradient)
        elif not _FAR * n < gain < np.inf and gradient @ _solved(outer, gradient) < _ALIKE * n:
            information = outer
        else:
            hessian = terms.derivatives(raw, np.diag(_WIDER * steps), 1 + 0 * raw, weights, 2)[2]
            information = _mirrored(hessian) / np.outer(_WIDER * steps, _WIDER * steps)
            information = information if np.isfinite(information).all() else outer
        if gain >= _NEAR:
            units = np.nan_to_num((information.diagonal() / count) ** -0.5, posinf=0.0)
        reach = np.where(terms.is_bounded, _LONGEST_MOVE, np.maximum(np.abs(raw) / 2, units))
        restraint = np.diag(np.abs(gradient) / reach.clip(TINY**0.5))
        step = _solved(information + restraint, gradient)
        is_top = not step @ gradient > ROUGH
        if not step @ gradient > tolerance:
            break
        share, rows, reached = _line_search(terms, weights, raw, step, height, step @ gradient)
        if not reached > height:
            break
        move, gain, height = share * step, reached - height, reached
        raw = raw + move
        if is_needless and is_needless(raw, height):
            return None
    return Summit(raw, height, information, origin, units, is_top)


def _scores(terms: Terms, raw: Array, rows: Array, steps: Array) -> Array:
    """(parameters, rows), by forward differences. `steps` is adjusted in place, until each changes
    the rows by far more than their rounding and far less than their size."""
    least, ideal, most = np.array(_CHANGES) * (1 + np.abs(rows).mean())
    scores = np.zeros((len(raw), len(rows)))
    for j, axis in enumerate(np.eye(len(raw))):
        shortest, longest = ROUNDING * abs(raw[j]), _LONGEST_STEPS[not terms.is_bounded[j]]
        for _ in range(_RETRIES // 4):
            changes = terms(raw + steps[j] * axis) - rows
            if not np.isfinite(size := np.abs(changes).mean()):
                steps[j] /= -100  # there may be an edge on this side
                continue
            scores[j] = changes / steps[j]
            wanted = abs(steps[j]) * np.clip(ideal / (size + TINY), 1e-6, 1e4)
            if least <= size <= most or (wanted := np.clip(wanted, shortest, longest)) == abs(
                steps[j]
            ):
                break
            steps[j] = np.copysign(wanted, steps[j])
    return scores


def _updated(information: Array, move: Array, change: Array) -> Array:
    """BFGS's update, with Powell's damping where the surface curves upward."""
    pushed = information @ move
    expected, seen = move @ pushed, move @ change
    if not expected > 0:
        return information
    if seen < 0.2 * expected:
        change = pushed + (change - pushed) * 0.8 * expected / (expected - seen)
    return (
        information
        + np.outer(change, change) / (move @ change)
        - np.outer(pushed, pushed) / expected
    )


def _mirrored(hessian: Array) -> Array:
    """An information with the same sizes of curvature, all of them downward."""
    scale = np.sqrt(np.abs(hessian).max(1).clip(TINY))
    values, axes = np.linalg.eigh(np.nan_to_num(hessian / scale / scale[:, None]))
    return (axes * np.abs(values)) @ axes.T * scale * scale[:, None] + 0 * hessian


def _solved(information: Array, gradient: Array) -> Array:
    """Newton's step, in which a parameter with no effect stays where it is."""
    scale = np.sqrt(information.diagonal().clip(TINY))
    correlation = information / scale / scale[:, None] + TIE / 100 * np.eye(len(scale))
    return np.linalg.solve(correlation, gradient / scale) / scale


def _line_search(
    terms: Terms, weights: Num, raw: Array, step: Array, height: float, promised: float
) -> tuple[float, Array, float]:
    """The share of the step to take, with the rows and their total there."""
    longest = 2 * _LONGEST_MOVE / np.abs(step[terms.is_bounded]).max(initial=TINY)
    share = min(1.0, longest)
    for _ in range(_RETRIES):
        rows = terms(raw + share * step)
        if (reached := total(rows, weights)) > height:
            break
        parabola = promised * share / 2 / (height + promised * share - reached)
        share *= np.clip(np.nan_to_num(parabola), 0.1, 0.5)
    while reached - height > _NEARLY_LINEAR * promised * share and share < longest:
        further = min(4 * share, longest)
        beyond = terms(raw + further * step)
        if not total(beyond, weights) > reached:
            break
        share, rows, reached = further, beyond, total(beyond, weights)
    return share, rows, reached
