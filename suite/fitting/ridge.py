"""The supremum at the far end of a curved ridge, along which Newton's method only creeps."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.fitting.verify import Verdict, is_interior, verify
from suite.likelihood import HasTerms, LinearPredictor, Objective, offers
from suite.numerics import TIE, TINY, TOLERANCE, Array, maximize
from suite.numerics.newton import shortfall
from suite.numerics.surface import Restricted, Surface

_STRIDE = 0.5  # in the log of a spread or shape
_MOST_STRIDES = 60
_BENDS = (0.0, 1.0, 1.3, 1.7)  # in tangents: a stride, if growth is none, linear, e^x or e^2x
_LEVEL = TOLERANCE / 10  # in loglik: a gain or loss that does not count
_FALLEN = 100 * TOLERANCE  # in loglik: a loss from which the way back up is a clear gain
_SLOWEST = 0.9  # the largest ratio of successive gains or moves that counts as converging
_MOVING = 1e-2  # in theta: a coordinate that still moves by this in a stride has no limit
_FAST = 10.0  # a move in a stride that only geometric growth explains
_RAY = 1e-4  # a length within which the ridge is straight
_NOISE = 1e-4  # in loglik a row: what rounding may add far along a ridge, where a climb stalls
_SLOWING = (0.0, 0.375, 0.5, np.log(2))  # in tangents: a doubling, for none, 1/x², 1/x or log x
_HOPELESS = 10.0  # in a doubling's gain: all the later ones add up to about one of it
_DIP = 4.0  # in loglik: more than a profile falls before it rises; less once it is far along
_FEW = 5_000  # rows, beyond which a limit and an interior maximum are too far apart to mistake


type Walk = Iterator[tuple[Array, float]]  # points on a ridge, and their heights


class RidgeEnd(NamedTuple):
    """The highest point reached. Without a `verdict` it is only a better place to climb from."""

    theta: Array
    supremum: float
    verdict: Verdict | None = None


@np.errstate(all="ignore")
def along_ridges(objective: Objective, theta: Array, verified: float) -> RidgeEnd | None:
    """The end of a ridge that improves on a climb to theta, whose `verified` height may be NaN."""
    return _at_bound(objective, theta) or _of_spreads(objective, theta, verified)


def _at_bound(objective: Objective, theta: Array) -> RidgeEnd | None:
    """Where a family's `endless` parameter is infinite. The family then has a bound, which rests
    on some rows, and the parameter acts as the strength of a barrier."""
    likelihood, model, n = objective.likelihood, objective.model, objective.n
    endless = model.resolved_family.endless
    if not endless or model.random_terms or not offers(likelihood, HasTerms):
        return None
    origins = [theta, *(objective.starts if n < _FEW and model.components == 1 else ())]
    predictors = [p for p in likelihood.linear_predictors() if p.parameter == endless.parameter]
    best, reached = None, objective.value(theta)
    for origin, p in itertools.product(origins, predictors):
        if np.linalg.norm(origin[p.at] * p.scale) > endless.far:
            end = _follow(
                objective, origin, _doubling(objective, origin, p.at, n, reached), n, -TOLERANCE
            )
            least = reached - TOLERANCE if end.verdict and not best else reached + TOLERANCE
            if end.supremum > least and not objective.degenerate(end.theta):
                best, reached = _without_errors(end, p), end.supremum
    return best


def _without_errors(end: RidgeEnd, predictor: LinearPredictor) -> RidgeEnd:
    """The curvature at a bound grows without limit, so it gives no standard errors. If other
    parameters run off too, no straight ray keeps their ratios, and the estimates stay finite."""
    if not (verdict := end.verdict) or verdict.flat is None:
        return end
    if not np.delete(verdict.flat, predictor.at, axis=0).any():
        return end._replace(verdict=replace(verdict, covariance=None))
    sign = "-" if end.theta[predictor.at.start] < 0 else ""
    cause = f"{predictor.label} goes to {sign}infinity, and the estimates are a point on the way"
    return end._replace(verdict=Verdict("boundary", cause))


def _of_spreads(objective: Objective, theta: Array, verified: float) -> RidgeEnd | None:
    """Where a truncated or censored family becomes another."""
    if not objective.ridge_coordinates:
        return None
    point, n = objective.evaluate(theta[None]), objective.n
    if is_interior(point, n)[0]:
        return None
    best, reached = None, point.value[0] - _NOISE * n if np.isnan(verified) else verified
    # A climb may stall beyond where the digits last. But a mixture's start may lead elsewhere.
    start = objective.starts[0]
    origin = start if objective.model.components == 1 else theta
    walks = [(origin, at, np.sign(theta[at] - start[at])) for at in objective.ridge_coordinates]
    # A mixture that is already far along a narrow ridge seems to fall away on every side.
    if origin is theta and verify(objective, theta, objective.arranged(start), n).status == "ok":
        walks += _from_below(objective, theta, n)
    for origin, at, sign in walks:
        end = _follow(
            objective, origin, _profile(objective, origin, at, sign, n), n, 10 * TOLERANCE
        )
        # At the same height, a ridge tells better than a straight probe what goes to infinity.
        least = reached - TOLERANCE if end.verdict else reached + TOLERANCE
        if end.supremum > least and not objective.degenerate(end.theta):
            best, reached = end, end.supremum
    return best


def _from_below(objective: Objective, theta: Array, n: float) -> Iterator[tuple[Array, int, float]]:
    """Where each profile through theta has fallen away, and the way back up from there."""
    top = objective.value(theta)
    for at, sign in itertools.product(objective.ridge_coordinates, (1.0, -1.0)):
        for lower, value in _profile(objective, theta, at, -sign, n):
            if value < top - _FALLEN:
                yield lower, at, sign
                break


def _follow(surface: Surface, start: Array, walk: Walk, n: float, least_gain: float) -> RidgeEnd:
    """Walk a profile until it falls, or converges after gaining at least so much.

    Near a limit each gain is a fixed fraction of the last, so their sum is known (Aitken's
    extrapolation) long before the density loses its digits. Those limits approach theirs in the
    same way, which gains more strides where there are few to spare.
    """
    points, values, supremum = [start], [-np.inf], np.nan
    limits, refined = [np.nan] * 2, [np.nan] * 2
    for theta, value in walk:
        if value < values[-1] - _LEVEL or value > supremum + TOLERANCE:
            break
        points.append(theta)
        values.append(value)
        if len(values) > 3 and np.isnan(supremum):
            limits.append(_extrapolated(values))
            refined.append(_extrapolated(limits))
            agreement = max(TOLERANCE, TIE * n)  # rounding grows with the rows
            agreed = (own[-1] for own in (limits, refined) if np.ptp(own[-3:]) < agreement)
            supremum = value if value - values[-3] < _LEVEL else next(agreed, np.nan)
        if supremum - value < _LEVEL:
            break
    if np.isnan(supremum) or supremum < values[1] + least_gain:
        return RidgeEnd(points[-1], values[-1])
    verdict = _at_infinity(surface, points[-1], np.diff(points[-3:], axis=0))
    return RidgeEnd(points[-1], max(supremum, values[-1]), verdict)


def _extrapolated(sequence: list[float]) -> float:
    """The limit of a geometric series that ends as this does, or NaN."""
    before, gain = np.diff(sequence[-3:])
    is_converging = abs(gain) < _SLOWEST * abs(before)
    return sequence[-1] + gain**2 / (before - gain) if is_converging else np.nan


def _profile(surface: Surface, theta: Array, at: int, sign: float, n: float) -> Walk:
    """In even strides of one coordinate."""
    axes = np.eye(len(theta))
    way = sign * _STRIDE * axes[at], np.delete(axes, at, axis=1)
    return _walk(surface, theta, lambda _: way, _BENDS, n)


def _doubling(surface: Surface, theta: Array, at: slice, n: float, rival: float) -> Walk:
    """In strides that double these coordinates, for as long as that may lead above a rival.
    A profile may dip on its way to the limit, so only its last rise is kept."""

    def way(point: Array) -> tuple[Array, Array]:
        stride = np.zeros(len(point))
        stride[at] = point[at]
        return stride, linalg.null_space(stride[None])

    rise, last = list[tuple[Array, float]](), -np.inf
    for count, (point, value) in enumerate(_walk(surface, theta, way, _SLOWING, n)):
        rise = [*rise, (point, value)] if value > last - _LEVEL else [(point, value)]
        if value + _HOPELESS * abs(value - last) < rival - min(_DIP, n / 2**count):
            break
        if len(rise) > 3 and value - rise[-3][1] < _LEVEL:
            break
        last = value
    return iter(rise)


def _walk(
    surface: Surface,
    theta: Array,
    way: Callable[[Array], tuple[Array, Array]],
    bends: Sequence[float],
    n: float,
) -> Walk:
    """For as long as points can be found. `way` gives the stride from a point, and the axes
    across it. `bends` are the multiples of the tangent that may keep to the ridge."""
    guesses, moves = theta[None], np.zeros((2, len(theta)))
    others = way(theta)[1]
    for _ in range(_MOST_STRIDES):
        point = surface.evaluate(guesses)
        best = point.value.argmax()
        # The other coordinates may grow geometrically, so their scale is taken anew.
        curvatures, turned = np.linalg.eigh(others.T @ point.hessian[best] @ others)
        scale = np.minimum(np.sqrt(n / (np.abs(curvatures) + TINY)), 1 + np.linalg.norm(theta))
        across = Restricted(surface, guesses[[best]], (others @ turned * scale)[None])
        z, top = maximize(across, np.zeros((1, len(theta) - 1)), iterations=60)
        if not shortfall(top)[0] < TOLERANCE:
            return
        reached = across.lift(z)[0]
        moves = np.array([moves[1], others @ ((reached - theta) @ others) * (len(guesses) > 1)])
        theta = reached
        yield theta, float(top.value[0])
        stride, others = way(theta)
        growth = np.nan_to_num(moves[1] / moves[0]).clip(0, 4)
        pull = across.basis[0].T @ surface.evaluate(theta[None]).hessian[0] @ stride
        tangent = across.basis[0] @ np.linalg.lstsq(-top.hessian[0], pull)[0]
        guesses = theta + stride + np.vstack([moves[1] * growth, np.outer(bends, tangent)])


def _at_infinity(surface: Surface, theta: Array, moves: Array) -> Verdict:
    """The verdict on a supremum that the last two `moves` were still approaching."""
    earlier, move = moves
    moving = np.abs(move) > np.maximum(_MOVING, _SLOWEST * np.abs(earlier))
    ray = move * moving
    if (is_fast := np.abs(ray) > _FAST).any():  # they would hide the others
        ray[is_fast] /= np.linalg.norm(ray[is_fast])
    covariance, firm = np.zeros((len(theta), len(theta))), np.ix_(~moving, ~moving)
    covariance[firm] = np.linalg.pinv(-surface.evaluate(theta[None]).hessian[0][firm])
    return Verdict("boundary", "", covariance, np.eye(len(theta))[:, moving], _RAY * ray)
