"""Where profile likelihoods fall to a given depth: every end of every interval in one batch."""

import math
from collections.abc import Generator

import numpy as np
from scipy import special

from suite.fitting.edges import is_loose, limits_of
from suite.fitting.ridge import Crest, Ridge, Springs
from suite.fitting.targets import at_point
from suite.numerics.jet import Array

_ROUNDS = 120
_CLOSE = 3e-4  # in the root of the deviance; a last Newton step squares it
_FAR = 40.0  # in theta, whose unit is about the spread of one row

Request = tuple[float, float, Array]  # an aim, a width, and the theta to start from
Search = Generator[Request, Crest, float]


def root_of(level: float) -> float:
    """The root of the deviance at the ends of an interval; the normal quantile."""
    return float(special.ndtri((1 + level) / 2))


@np.errstate(all="ignore")
def profile_ends(ridge: Ridge, which: Array, roots: Array | float) -> Array:
    """The lower and upper ends, (2, targets), on the links' scales.

    An end is infinite where the profile never falls that far, and NaN where it was not found.
    """
    fit, roots = ridge.fit, np.broadcast_to(roots, len(which))
    centre, gradient, _ = at_point(ridge.targets, fit.theta, which)
    unit = np.linalg.norm(gradient, axis=1)
    se = np.sqrt(((gradient @ fit.observed_covariance) * gradient).sum(1))
    se = np.where(np.isfinite(se), se, unit / math.sqrt(fit.n))
    strides = np.where(is_loose(fit.verdict, gradient), unit, np.minimum(roots * se, 3 * unit))
    limits = limits_of(fit, ridge.targets, which)

    ends = np.full((2, len(which)), np.nan)
    searches: dict[tuple[int, int], Search] = {}
    for (at, j), _ in np.ndenumerate(ends):
        side = 2.0 * at - 1
        if limits[j] == side * np.inf:
            ends[at, j] = limits[j]
        elif np.isfinite(centre[j]):
            searches[at, j] = _search(ridge, centre[j], side, strides[j] or 1e-6, roots[j])
    requests = {key: next(search) for key, search in searches.items()}
    while requests:
        aims, widths, warm = map(np.array, zip(*requests.values()))
        held = which[[j for _, j in requests]]
        crest = ridge.climb(Springs(held[:, None], aims[:, None], widths[:, None]), warm)
        for member, key in enumerate(list(requests)):
            try:
                requests[key] = searches[key].send(Crest(*(part[member] for part in crest)))
            except StopIteration as found:
                ends[key] = found.value
                del requests[key]
    return ends


def _search(ridge: Ridge, centre: float, side: float, stride: float, wanted: float) -> Search:
    """Newton's method on the root of the deviance, which is nearly linear, kept in a bracket.

    It yields each climb that it needs, so that many searches can share a batch. Positions are
    values of the target times `side`, so that outward is up.
    """
    origin = ridge.fit.theta
    inner, inner_root, inner_theta, outer = side * centre, 0.0, origin, math.inf
    here, theta, aim = inner, origin, inner + stride
    for _ in range(_ROUNDS):
        stride = abs(aim - here)
        crest = yield side * aim, stride, theta
        reached = side * crest.value[0]
        root = np.sqrt(2 * np.maximum(ridge.top - crest.loglik, 0.0))
        if not (crest.settled or root < wanted):  # too low, but perhaps not yet on the ridge
            here, theta, aim = inner, inner_theta, inner + (aim - inner) / 3
            if aim - inner < 1e-9 * abs(inner - side * centre):
                break
            continue
        step = (wanted - root) * root / (-side * crest.slope[0])
        if abs(root - wanted) < _CLOSE and crest.settled:
            return side * (reached + (step if abs(step) < stride else 0.0))
        if root > wanted:
            outer = min(outer, reached)
        else:
            is_level = abs(root**2 - inner_root**2) < 1e-4 * (wanted**2 - root**2)
            is_far = np.linalg.norm(crest.theta - origin) > _FAR + 2 * np.linalg.norm(origin)
            if is_level and aim > here and reached - inner < 1e-3 * stride:  # its range ends
                return side * (math.inf if is_far and ridge.targets.is_linear else reached)
            if is_level and is_far and outer == math.inf and reached - inner > 0.9 * stride:
                if reached - inner > 0.5 * (inner - side * centre):
                    return side * math.inf
            inner, inner_root, inner_theta = reached, root, crest.theta
            outer = outer if outer > inner else math.inf  # that was a lower ridge
        if outer - inner < 1e-9 * abs(inner - side * centre):
            return side * inner
        # From far outside, the way back may be on another ridge.
        here, theta = (reached, crest.theta) if root < wanted + 0.5 else (inner, inner_theta)
        aim, most = reached + step, 2 * max(stride, inner - side * centre)
        if outer < math.inf:
            aim = aim if inner < aim < outer else (inner + outer) / 2
        elif not 0 < step < most:
            aim = inner + most
    return math.nan
