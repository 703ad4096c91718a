"""Estimators that minimize a sum of squared residuals: least squares and minimum chi-square.

Each is the model's own likelihood with its density replaced by -residual² / 2, so that links,
offsets, expressions and weights all carry over, and Newton's method climbs it.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from suite.comparison.estimators.quantities import (
    BOUNDARY,
    FAILED,
    OK,
    Estimates,
    Quantities,
    reach,
)
from suite.families.family import Family
from suite.families.laws import Params, Plain, values_of
from suite.families.quantity import Quantity
from suite.fitting.fit import Fit
from suite.fitting.verify import is_stationary
from suite.likelihood import Likelihood, RowLikelihood
from suite.numerics.jet import Array, Jet, Num
from suite.numerics.newton import maximize
from suite.numerics.surface import Restricted

Residual = Callable[[Family, Quantity, Params], Num]
_FLAT = 1e-9  # the curvature left where a minimum is approached only at infinity


def plain_refusal(likelihood: Likelihood) -> str | None:
    """Why the rows are not plain draws from the family itself."""
    model = likelihood.model
    if model.components > 1 or model.zero:
        return "the response is a mixture, or has extra zeros"
    truncated = model.truncate.lower is not None or model.truncate.upper is not None
    if truncated or model.rounded or likelihood.outcome.lower is not None:
        return "the response is censored, truncated or rounded"
    return None


def squares_refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.distribution
    if not family.values.single:
        return "the response is not one number a row"
    if not (family.least_squares or _first_is_mean(family)):
        return f"{family.first.name} is not the mean"
    return plain_refusal(likelihood) or _fixed_refusal(likelihood)


def chi_square_refusal(likelihood: Likelihood) -> str | None:
    family = likelihood.model.distribution
    if not family.values.trials or len(family.by_name) > 1 or likelihood.response.transform:
        return "the response is not binomial"
    if np.median(likelihood.response.given(likelihood.data, None)["trials"]) < 2:
        return "the data is not grouped: most rows have one trial"
    return squares_refusal(likelihood)


def _fixed_refusal(likelihood: Likelihood) -> str | None:
    return None if _moving(likelihood).any() else "the mean has no free parameter"


def _first_is_mean(family: Family) -> bool:
    """Whether the declared mean is the first parameter (per trial), at an arbitrary point."""
    if family.mean is None:
        return False
    point = {name: p.link.inverse(0.7 + j) for j, (name, p) in enumerate(family.by_name.items())}
    given = {"trials": 1.0} if family.values.trials else {}
    return bool(np.isclose(family.mean(**point, **given), point[family.first.name], rtol=1e-12))


def _moving(likelihood: Likelihood, names: list[str] | None = None) -> Array:
    """The coordinates of theta on which these parameters depend; by default, the first."""
    assert isinstance(likelihood, RowLikelihood)
    wiring, mask = likelihood.wiring, np.zeros(likelihood.size, dtype=bool)
    for value in _jets(likelihood, names or [likelihood.model.distribution.first.name]):
        for index in value.first if isinstance(value, Jet) else ():
            mask[wiring.predictors[index].at] = True
    return mask


@np.errstate(all="ignore")
def _jets(likelihood: RowLikelihood, names: list[str]) -> list[Num]:
    values = likelihood.whole.values(np.ones((1, likelihood.size)), 1)
    return [values.of(likelihood.wiring.scopes[0], name).value for name in names]


def _mean(family: Family, p: Params) -> Num:
    first = p[family.first.name].value
    return first * p["trials"].value if family.values.trials else first


def deviation(family: Family, y: Quantity, p: Params) -> Num:
    return (family.least_squares(y.value) if family.least_squares else y.value) - _mean(family, p)


def pearson(family: Family, y: Quantity, p: Params) -> Num:
    share = p[family.first.name]
    return deviation(family, y, p) * np.exp(-(share.log + share.log1m + p["trials"].log) / 2)


def berkson(family: Family, y: Quantity, p: Params) -> Num:
    """The observed share on the link's scale, less the predictor, over its observed error.

    A share of 0 or 1 moves in by half a trial, which is Berkson's 2n rule.
    """
    share, trials = p[family.first.name], p["trials"].value
    seen = np.clip(y.value, 0.5, trials - 0.5) / trials
    eta = share.link.forward(seen)
    slope = share.link.inverse(Jet.input(eta, 0, 1)).first[0]
    return (eta - share.eta) * (slope * np.sqrt(trials / (seen * (1 - seen))))


@np.errstate(all="ignore")
def minimize(
    residual: Residual, fit: Fit, batch: Likelihood, ends: Array, level: float
) -> Estimates:
    """`ends` is the maximum likelihood estimate of each data set, for the spread of its rows."""
    assert isinstance(batch, RowLikelihood)
    family, moving = batch.model.distribution, _moving(fit.likelihood)
    start = fit.theta if fit.status == "ok" else fit.likelihood.starts[0]
    starts = np.tile(start, (len(ends), 1))
    # Tolerances are absolute, so residuals are brought to a size of about 1.
    size = np.sqrt(np.mean(residual(family, *_seen(batch, start[None])) ** 2)) or 1.0

    def logpdf(y: Quantity, **p: Any) -> Num:
        return -0.5 * (residual(family, y, p) / size) ** 2

    squares = copy.copy(batch)
    squares.law = Plain(dataclasses.replace(family, logpdf=logpdf))
    basis = np.eye(batch.size)[:, moving]
    surface = Restricted(squares, starts, np.broadcast_to(basis, (len(ends), *basis.shape)))
    steps, point = maximize(surface, starts[:, moving] * 0)
    theta = surface.lift(steps)

    r = residual(family, *_seen(batch, theta, order=1))
    bread = _outer(batch, r, 1.0)[:, moving][..., moving]
    status = np.where(is_stationary(point), OK, FAILED).astype(object)
    flat = np.linalg.eigvalsh(np.nan_to_num(bread))[:, 0] < _FLAT * size**2
    status[flat & (status == OK)] = BOUNDARY
    variance, df = 1.0, None
    if residual is deviation:
        variance, df = _row_variance(batch, r.value, np.where(moving, theta, ends), moving.sum())
    inverse = np.linalg.inv(np.where(flat[:, None, None], np.eye(moving.sum()), bread))
    covariance = basis @ inverse @ basis.T
    covariance = covariance @ _outer(batch, r, variance) @ covariance

    quantities = Quantities(fit.likelihood)
    found = quantities.wald(theta, covariance, reach(level, df), status)
    for column in found[:4]:
        column[flat] = column[:, ~estimated(quantities)] = np.nan
    return found


def estimated(quantities: Quantities) -> Array:
    """The quantities that the mean alone determines."""
    jacobian = quantities.linearized(np.zeros((1, quantities.likelihood.size)))[1][0]
    return ~jacobian[:, ~_moving(quantities.likelihood)].any(1)


def _seen(batch: RowLikelihood, theta: Array, order: int = 0) -> tuple[Quantity, Params]:
    block = batch.whole
    return block.seen["y"], block.values(theta * batch.unit, order).params(block.given)


def _outer(batch: RowLikelihood, r: Jet, factor: Num) -> Array:
    """Σ factor ∇r ∇r' over the rows, for each data set."""
    block, predictors = batch.whole, batch.wiring.predictors
    factor = factor * batch.frequencies
    total = np.zeros((len(r.value), batch.size, batch.size))
    for a, left in r.first.items():
        for b, right in r.first.items():
            weights = np.broadcast_to(left * right * factor, r.value.shape)
            cross = block.matrices[a][0].cross(weights, block.matrices[b][0])
            total[:, predictors[a].at, predictors[b].at] += cross
    return total * batch.unit * batch.unit[:, None]


def _row_variance(
    batch: RowLikelihood, r: Array, theta: Array, used: int
) -> tuple[Num, float | None]:
    """Pooled where the model makes it constant, else the family's, else each squared residual."""
    family, p = batch.model.distribution, _seen(batch, theta)[1]
    df = batch.n - used if batch.n > used else np.nan
    others = [p[name].value for name in list(family.by_name)[1:]]
    additive = family.least_squares or family.values.lower == -np.inf
    if additive and all(
        np.ptp(np.atleast_1d(x), axis=-1).max() == 0 or np.shape(x)[-1] == 1 for x in others
    ):
        weights = batch.frequencies
        return (r**2 * weights).sum(1, keepdims=True) / df, df
    if family.variance and not family.log_of:
        return np.maximum(family.variance(**values_of(p)), 0.0), None
    return r**2 * batch.n / df, df
