"""Why the point where a climb of the function stopped is no maximum, in words."""

import numpy as np

from suite.errors import listed
from suite.kinds.custom.function import at
from suite.kinds.custom.scales import Scaled
from suite.numerics import Array, Point

_BESIDE = (1.0, 10.0)  # in steps: where a fault may have stopped a climb
_INVOLVED = 0.3  # a parameter's share of an axis, from which a message names it
_RUN_OFF = 15.0  # on a link's scale: a bound is now within a millionth of the way


def fault_beside(surface: Scaled, theta: Array) -> str | None:
    terms, raw = surface.terms.on(surface.terms.function), surface.axes @ theta
    moves = np.concatenate([(surface.axes * surface.steps * reach).T for reach in _BESIDE])
    changes = terms.changes(raw, terms(raw), moves, surface.weights)
    if terms.faults:
        return f"{terms.faults[0]}, beside the highest point that was reached; mend loglik, or give bounds"
    if np.isneginf(changes).any():
        return (
            f"loglik is highest {at(terms.parameters(raw))}, beside values at which the data are "
            "impossible; give that edge as a bound, such as the smallest response for a shift"
        )
    return None


def pole(surface: Scaled, theta: Array) -> str | None:
    if names := surface.terms.poles(surface.axes @ theta, surface.weights):
        return f"loglik rises without limit toward a bound of {listed(names)}; check its sign"
    return None


def irregularity(surface: Scaled, theta: Array, point: Point) -> str | None:
    """A difference across a jump, or along a curved ridge, would pass for a curvature."""
    if not np.isfinite(point.value[0]):
        return None
    if not (rough := surface.rough_axes(theta, point.hessian[0])).any():
        return None
    terms, raw = surface.terms, surface.axes @ theta
    shares = surface.axes / np.linalg.norm(surface.axes, axis=1)[:, None]
    moves = np.linalg.norm(shares[:, rough], axis=1) > _INVOLVED
    names, where = np.array(list(terms.links)), at(terms.parameters(raw))
    if (is_far := moves & terms.is_bounded & (np.abs(raw) > _RUN_OFF)).any():
        return (
            f"loglik still rises with {listed(names[is_far])} near a limit, and has lost its "
            f"digits {where}; give narrower bounds, and check that it is not minus the log-likelihood"
        )
    return (
        f"loglik is not curved like a maximum in {listed(names[moves]) or 'its parameters'}, {where}. "
        "It has a jump or noise there, or the data cannot separate those parameters"
    )
