"""Coordinates for the parameters of a curve in which its likelihood is well conditioned.

Far from its origin, as with calendar years, a column ties an intercept to a slope and a multiplier
to a rate. The multiplier is then taken on the log scale, which makes its ridge straight, and the
parameters are whitened by the curve's Jacobian, as a design matrix is.
"""

import numpy as np

from suite.families.links import IDENTITY, LOG
from suite.kinds.independent.block import Block
from suite.kinds.independent.multipliers import NEGATIVE, POSITIVE
from suite.kinds.independent.parameters import Rescaling
from suite.kinds.independent.starts.curves import Curve
from suite.kinds.independent.starts.regression import Starter, averager
from suite.numerics import TINY, Array

_FAR = 30.0  # standard deviations from its origin, at which an exponent ties its multiplier
_TOO_FAR = 1e5  # and at which the multiplier overflows before the power has changed by 1%
_LARGEST = 1e270  # near enough to the largest double that a search has been stopped by it
_COLLINEAR = 1e-2  # the share of a column that is its own, below which whitening is needed
_DEPENDENT = 1e-12  # the share below which it is rounding error
_EXTREME = 1e50  # a derivative beyond this size, or its inverse, may overflow in a Hessian
_AT_MINIMUM = 1e-6  # the share of the misfit that a Gauss-Newton step would still remove


def rescaling(block: Block, start: Array) -> Rescaling | None:
    """For the curve of the family's first parameter, if it needs one at its least-squares fit."""
    component, name = block.parameters.components[0], block.family.first.name
    if component[name].tree is None or block.model.components > 1:
        return None
    starter = Starter(block, np.random.default_rng(0))
    target = starter.guess(averager(starter.weights))
    curve = starter.curve(component, name, target, start, starter.weights)
    names = [n for n in (*curve.linear, *curve.searched) if n not in block.model.parameters]
    if not names:
        return None
    residuals, jacobian = (part[0] for part in curve.linearized(start[None], names))
    predictors = [component[n].predictors[0] for n in names]
    widths = [p.at.stop - p.at.start for p in predictors]
    if not (np.isfinite(residuals).all() and all(widths)):
        return None
    columns = np.split(jacobian, np.cumsum(widths)[:-1], axis=1)
    links = [LOG if _remoteness(curve, n, start) > _FAR else IDENTITY for n in names]
    is_extreme = max(abs(np.log(np.abs(part).max() or 1.0)) for part in columns) > np.log(_EXTREME)
    for j in (j for j, link in enumerate(links) if link is LOG):
        value = start[predictors[j].at.start]
        columns[j] = columns[j] * value
        lower, _ = block.model.bounds.get(names[j], (None, None))
        if lower is not None and lower < 0:  # a bound is a plane only on one side of the mirror
            columns[j], links[j] = columns[j] / value, IDENTITY
        elif lower is None and not curve.is_logged(names[j]):
            links[j] = POSITIVE if value > 0 else NEGATIVE

    sizes = np.array([np.abs(part).max() or 1.0 for part in columns])
    columns = [part / size for part, size in zip(columns, sizes)]
    basis, whiten, is_collinear = _orthonormal(columns, [p.design is None for p in predictors])
    # On the way to a supremum at infinity columns merge too, and whitening would hide that.
    gain = np.sum((residuals @ basis) ** 2) / (residuals @ residuals + TINY)
    if not is_collinear.any() or (gain > _AT_MINIMUM and not block.model.has_kinks):
        if not is_extreme:
            return None
        is_collinear[:] = False
    # Mixing in a centre that is far from 0 would cost the others their digits.
    whiten = np.where(
        is_collinear, whiten, np.diag([1 / (np.linalg.norm(c) or 1.0) for c in columns])
    )
    noise = np.linalg.norm(residuals) or 1.0
    return Rescaling(predictors, noise * whiten / sizes[:, None], links)


def _orthonormal(columns: list[Array], is_constant: list[bool]) -> tuple[Array, Array, Array]:
    """Gram-Schmidt on the constants' columns: the basis, the triangular matrix that gives it, and
    which columns nearly depend on earlier ones. Those that wholly do are left out."""
    basis, whiten = np.zeros((len(columns[0]), len(columns))), np.eye(len(columns))
    is_collinear = np.zeros(len(columns), dtype=bool)
    for j in np.flatnonzero(is_constant):
        column = columns[j][:, 0]
        along = basis.T @ column
        along += basis.T @ (column - basis @ along)  # the second pass removes the first's rounding
        rest = column - basis @ along
        if (length := np.linalg.norm(rest)) > _DEPENDENT * np.linalg.norm(column):
            basis[:, j], whiten[:, j] = rest / length, (whiten[:, j] - whiten @ along) / length
            is_collinear[j] = length < _COLLINEAR * np.linalg.norm(column)
    return basis, whiten, is_collinear


def _remoteness(curve: Curve, name: str, point: Array) -> float:
    """How many standard deviations from 0 the exponent lies, of a power that this multiplies.
    For a constant under a logarithm, the size of that."""
    if curve.is_logged(name):
        return abs(np.log(point[curve.free[name].predictors[0].at.start]))
    if not (powers := curve.powers_of(name)) or not point[curve.free[name].predictors[0].at.start]:
        return 0.0
    weights = np.abs(curve.linearized(point[None], [name])[1][0, :, 0])
    average = averager((weights / weights.max()) ** 2)
    slopes = (slope for power in powers for slope in curve.log_slopes(power, point))
    spreads = (average((slope / average(slope) - 1) ** 2) ** 0.5 for slope in slopes)
    return max((1 / spread for spread in spreads if spread > _DEPENDENT), default=0.0)


def overflow(block: Block, coefficients: Array) -> str | None:
    """The cause of a failure, if a multiplier has reached the end of the floating-point numbers,
    or would as soon as its curve bent."""
    component, name = block.parameters.components[0], block.family.first.name
    if component[name].tree is None:
        return None
    point = block.parameters.plain_coefficients(coefficients)
    curve = Curve(block.plain, component, name, (), 0.0, point, block.frequencies)
    for inner in curve.free:
        size = np.abs(point[curve.positions([inner])]).max(initial=0.0)
        if (
            0 < size < 1 / _LARGEST
            or size > _LARGEST
            or _remoteness(curve, inner, point) > _TOO_FAR
        ):
            return (
                f"{inner} is beyond the range of floating-point numbers; measure the column "
                "from an origin near its values, as in exp(rate * (year - 2000))"
            )
    return None
