"""Estimators that minimize a sum of squared residuals: least squares and minimum chi-square.

Each is the model's own likelihood with its density replaced by -residual² / 2, so that links,
offsets, expressions and weights all carry over, and Newton's method climbs it.
"""

from typing import TYPE_CHECKING

import numpy as np

from suite.families.laws import Params, values_of
from suite.families.quantity import Quantity
from suite.families.residuals import Residual, deviation
from suite.kinds.independent.block import Block
from suite.likelihood import DistanceFit
from suite.numerics import Array, Jet, Num, maximize
from suite.numerics.newton import is_stationary
from suite.numerics.surface import Restricted

if TYPE_CHECKING:
    from suite.kinds.independent.likelihood import IndependentLikelihood

_FLAT = 1e-9  # the curvature left where a minimum is approached only at infinity


@np.errstate(all="ignore")
def moves_mean(block: Block) -> Array:
    """A mask of the coefficients on which the family's first parameter depends."""
    parameters, mask = block.parameters, np.zeros(block.parameters.size, dtype=bool)
    values = block.values(np.ones((1, parameters.size)), 1)
    mean = values.first(parameters.components[0], block.family.first.name)
    for index in mean.first if isinstance(mean, Jet) else ():
        mask[parameters.predictors[index].at] = True
    return mask


@np.errstate(all="ignore")
def minimize(
    batch: IndependentLikelihood, residual: Residual, start: Array, ends: Array
) -> DistanceFit:
    """See `MinimumDistance`. The covariance is a sandwich around each row's variance."""
    family, y, moving = batch.parameters.family, batch.whole.quantities.y, batch.moves_mean
    starts = np.tile(start, (len(ends), 1))
    # Tolerances are absolute, so residuals are brought to a size of about 1.
    size = np.sqrt(np.mean(residual(family, y, _params(batch, start[None])) ** 2)) or 1.0

    def logpdf(y: Quantity, **p: Quantity) -> Num:
        return -0.5 * (residual(family, y, p) / size) ** 2

    squares = batch.with_logpdf(logpdf)
    basis = np.eye(batch.size)[:, moving]
    surface = Restricted(squares, starts, np.broadcast_to(basis, (len(ends), *basis.shape)))
    steps, point = maximize(surface, starts[:, moving] * 0)
    theta = surface.lift(steps)

    r = residual(family, y, _params(batch, theta, order=1))
    bread = _outer(batch, r, 1.0)[:, moving][..., moving]
    flat = np.linalg.eigvalsh(np.nan_to_num(bread))[:, 0] < _FLAT * size**2
    variance, df = 1.0, None
    if residual is deviation:
        variance, df = _row_variance(batch, r.value, np.where(moving, theta, ends), moving.sum())
    inverse = np.linalg.inv(np.where(flat[:, None, None], np.eye(moving.sum()), bread))
    covariance = basis @ inverse @ basis.T
    covariance = covariance @ _outer(batch, r, variance) @ covariance

    return DistanceFit(theta, covariance, is_stationary(point), flat, df)


def _params(batch: IndependentLikelihood, theta: Array, order: int = 0) -> Params:
    return batch.whole.values(theta * batch.unit, order).params(batch.whole.given)


def _outer(batch: IndependentLikelihood, r: Jet, factor: Num) -> Array:
    """Σ factor ∇r ∇r' over the rows, for each data set."""
    block, predictors = batch.whole, batch.parameters.predictors
    factor = factor * batch.frequencies
    total = np.zeros((len(r.value), batch.size, batch.size))
    for a, left in r.first.items():
        for b, right in r.first.items():
            weights = np.broadcast_to(left * right * factor, r.value.shape)
            cross = block.matrices[a][0].cross(weights, block.matrices[b][0])
            total[:, predictors[a].at, predictors[b].at] += cross
    return total * batch.unit * batch.unit[:, None]


def _row_variance(
    batch: IndependentLikelihood, r: Array, theta: Array, used: int
) -> tuple[Num, float | None]:
    """Pooled where the model makes it constant, else the family's, else each squared residual."""
    family, p = batch.parameters.family, _params(batch, theta)
    df = batch.n - used if batch.n > used else np.nan
    others = [np.atleast_1d(p[name].value) for name in list(family.by_name)[1:]]
    additive = family.least_squares or family.support.lower == -np.inf
    if additive and all(x.shape[-1] == 1 or np.ptp(x, axis=-1).max() == 0 for x in others):
        return (r**2 * batch.frequencies).sum(1, keepdims=True) / df, df
    if family.variance and not family.log_of:
        return np.maximum(family.variance(**values_of(p)), 0.0), None
    return r**2 * batch.n / df, df
