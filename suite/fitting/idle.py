"""The verdict where some parameters, of a curve or of capture histories, have no effect on any row."""

import numpy as np
from scipy import linalg

from suite.fitting.targets import is_loose
from suite.fitting.verify import WEAK, Verdict, is_quadratic
from suite.likelihood import Likelihood
from suite.likelihood.occasions import HasOccasions
from suite.numerics import TOLERANCE, Array, Point
from suite.numerics.newton import is_stationary

_AT_LIMIT = "the curve has reached a limit, such as a step, that leaves some parameters free"


def idle_verdict(likelihood: Likelihood, theta: Array, verdict: Verdict) -> Verdict | None:
    """What replaces the verifier's `verdict`, whose straight probes cannot follow a curve's limit:
    a parameter is redundant, or the supremum is at that limit."""
    if isinstance(likelihood, HasOccasions):
        return _at_a_limit(likelihood, theta, verdict)
    idle, is_everywhere = likelihood.idle_directions(theta) or (None, False)
    if idle is None and verdict.status == "failed" and likelihood.has_local_scales:
        idle = verdict.flat  # a parameter whose effect has faded, and not merged with another's
    if idle is None:
        return None
    if is_everywhere:
        return Verdict("failed", "it is not identified", flat=idle)
    (value,), gradient, hessian = likelihood.evaluate(theta[None])
    rest = linalg.null_space(idle.T)
    across = Point(np.array([value]), gradient @ rest, rest.T @ hessian @ rest)
    is_level = verdict.status != "failed" or is_stationary(across)[0]
    inward = likelihood.inward(theta) if is_level and not likelihood.has_breaks else None
    covariance = rest @ np.linalg.pinv(-across.hessian[0], hermitian=True) @ rest.T
    if inward and -np.inf < likelihood.value(inward[0]) < value + TOLERANCE:
        flat, ray = _directions(likelihood.to_coefficients, idle, theta - inward[0], inward[1])
        return Verdict("boundary", "", covariance, flat, ray)
    if verdict.status == "ok" and verdict.flat is None:
        return Verdict("boundary", _AT_LIMIT, covariance, idle)
    return None


def _at_a_limit(likelihood: HasOccasions, theta: Array, verdict: Verdict) -> Verdict | None:
    """A chance of 0 or 1 can leave others undetermined: with no capture on an occasion, only the
    product of the survivals on its two sides is known. Such a ridge is part of the boundary."""
    if verdict.flat is None:
        return None
    (value,), _, (hessian,) = likelihood.evaluate(theta[None])
    curvatures, axes = np.linalg.eigh(-hessian)
    # The verifier may have kept only the ray: just off a curved ridge there is some curvature.
    loose = curvatures < WEAK * likelihood.n
    loose[loose] = ~is_quadratic(likelihood, theta, value, curvatures[loose], axes[:, loose])
    flat, firm = axes[:, loose], axes[:, ~loose]
    if (ray := likelihood.way_out(theta, flat)) is None:
        return None
    return Verdict("boundary", "", (firm / curvatures[~loose]) @ firm.T, flat, ray)


def _directions(to_raw: Array, idle: Array, move: Array, leader: int) -> tuple[Array, Array]:
    """The flat directions and the ray, of a `move` that raw coefficient `leader` led. Others may
    grow so much faster that they hide it, and then it gets a direction of its own."""
    if is_loose(idle, to_raw[[leader]])[0]:
        if idle.shape[1] == 1:  # the move's other parts may outweigh this one
            sign = np.sign(to_raw[leader] @ move) * np.sign(to_raw[leader] @ idle[:, 0])
            move = sign * np.linalg.norm(move) * idle[:, 0]
        return idle, move
    scale = np.abs(to_raw).max(1)
    own = np.linalg.solve(to_raw / scale[:, None], np.eye(len(move))[leader])
    own *= np.sign(to_raw[leader] @ move) / np.linalg.norm(own)
    return np.linalg.qr(np.c_[idle, own])[0], move / np.linalg.norm(move) + own
