"""Randomized quantile residuals (Dunn and Smyth, 1996): standard normal if the model is right."""

import numpy as np
from scipy import special

from suite.inference.adequacy.rows import FittedRows
from suite.likelihood import HasCovariance
from suite.numerics import TIE, TINY, Array, row_blocks
from suite.response import Outcome

_ON_END = 1e-6  # the probability that a barrier leaves beyond such a row


def quantile_residuals(rows: FittedRows) -> Array:
    """A response of several columns is judged by one statistic."""
    below, above = _tails(rows)
    is_exact = rows.support.single and np.equal(*rows.intervals)
    if rows.likelihood.irregularity(rows.theta):
        # An estimated end rests on some rows, which shows only that they are the outermost.
        least, most = (rows.distribution.quantile(np.full(rows.count, u)) for u in (0.0, 1.0))
        is_low = (below < _ON_END) & np.isfinite(least)
        is_high, rest = (above < _ON_END) & np.isfinite(most), 1 - 1 / rows.count
        below, above = np.where(is_high, rest, below), np.where(is_low, rest, above)
        is_exact = is_exact & ~(is_low | is_high)
    return normal_between(below, above, is_exact, rows.rng(2))


def normal_between(
    below: Array, above: Array, is_exact: Array | bool, rng: np.random.Generator
) -> Array:
    """Standard normal values, drawn from between a lower and an upper tail of these sizes."""
    # Where a value is exact, rounding leaves a sliver between them that would swamp a far tail.
    inside, share = np.where(is_exact, 0.0, 1 - below - above).clip(0), rng.random(len(below))
    lower, upper = below + share * inside, above + (1 - share) * inside
    return np.where(lower < 0.5, special.ndtri(lower), -special.ndtri(upper))


def _tails(rows: FittedRows) -> tuple[Array, Array]:
    """The probabilities of a result below, and above, the one seen."""
    if rows.support.single:
        lower, upper = rows.intervals
        return rows.distribution.cdf(lower), rows.distribution.sf(upper)
    values = rows.values
    if rows.response.is_labelled:
        levels, seen = np.arange(len(values))[:, None], values.argmax(0)
        return (rows.means * (levels < seen)).sum(0), (rows.means * (levels > seen)).sum(0)
    if isinstance(rows.likelihood, HasCovariance):
        # A row's squared distance is twice the log density that it loses by not being at its mean.
        gaps, likelihood = np.isnan(values), rows.likelihood
        centred = likelihood.with_outcome(Outcome(list(np.where(gaps, np.nan, rows.means))))
        distance = 2 * (centred.pointwise(rows.theta) - likelihood.pointwise(rows.theta))
        df = (~gaps).sum(0)
        return special.chdtr(df, distance), special.chdtrc(df, distance)
    # The draws of all the rows might not fit in memory.
    blocks = (np.arange(block.start, block.stop) for block in row_blocks(rows.count))
    parts = (FittedRows(rows.likelihood.take(at), rows.theta, rows.seed + at[0]) for at in blocks)
    below, above = np.hstack([_simulated_tails(part) for part in parts])
    return below, above


def _simulated_tails(rows: FittedRows) -> tuple[Array, Array]:
    seen, drawn = _statistic(rows, rows.values[:, None]), _statistic(rows, rows.draws)
    ranks = len(drawn) + 1
    return (drawn < seen - TIE).sum(0) / ranks, (drawn > seen + TIE).sum(0) / ranks


def _statistic(rows: FittedRows, values: Array) -> Array:
    if rows.support.visits:
        return np.nansum(values, axis=0)
    errors = values - rows.means[:, None]
    if rows.support.levels:
        return (errors**2 / rows.means[:, None].clip(TINY)).sum(0)
    # The squared Mahalanobis distance
    return (np.tensordot(np.linalg.inv(fitted_covariance(rows)), errors, 1) * errors).sum(0)


def fitted_covariance(rows: FittedRows) -> Array:
    """The model's covariance between the response's columns, from its draws."""
    errors = (rows.draws - rows.means[:, None]).reshape(len(rows.means), -1)
    return errors @ errors.T / errors.shape[1]
