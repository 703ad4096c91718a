"""The way back from a limit of a curve, such as a step, at which a parameter has lost its effect."""

import numpy as np

from suite.kinds.independent.starts.curves import Curve
from suite.numerics import Array

_RUNGS = 0.85 ** np.arange(400)  # factors by which a parameter returns
_LEVEL, _GRADUAL = 1e-10, 1e-3  # relative rises in misfit: none, and one that is no overflow


def way_back(curve: Curve, point: Array, at: int, scale: float) -> Array | None:
    """If coefficient `at` is on a plateau, the last level point on its way back and the next, with
    the linear parameters solved for. A rise in misfit is relative to `scale`."""
    misfit = curve.misfit(point[None])[0]

    def scaled(factors: Array) -> tuple[Array, Array]:
        trials = np.tile(point, (len(factors), 1))
        trials[:, at] *= factors
        trials, tried = curve.projected(trials)
        return trials, (tried - misfit) / scale

    if not (np.abs(scaled(_RUNGS[1] ** np.array([-1, 1]))[1]) < _LEVEL).any():
        return None
    for factors in (_RUNGS, 1 / _RUNGS):
        trials, rise = scaled(factors)
        first = int(np.argmin(rise < _LEVEL))
        # A redundant parameter rises too, by rounding, once linear ones grow to cancel it.
        before, after = np.abs(trials[[0, first]][:, curve.positions(curve.linear)]).sum(1)
        if first and rise[first] < _GRADUAL and (factors is _RUNGS or after <= 2 * before):
            return trials[first - 1 : first + 1]
    return None


def off_plateau(curve: Curve, point: Array) -> Array:
    """A descent may end so far out that its numbers overflow. This returns each such parameter to
    where the misfit begins to rise."""
    for at in curve.positions(curve.searched):
        if (back := way_back(curve, point, at, curve.misfit(point[None])[0])) is not None:
            point = back[0]
    return point
