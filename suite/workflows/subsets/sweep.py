"""Least squares on many subsets of columns, sharing the work among those that begin alike."""

from typing import NamedTuple

import numpy as np

from suite.numerics import Array


class Regressions(NamedTuple):
    """`variances` is the diagonal of the inverse Gram matrix; 0 for a column that is not used."""

    squares: Array
    coefficients: Array
    variances: Array


def regressions(columns: Array, target: Array, included: Array, noise: Array) -> Regressions:
    """The regression of `target` on each subset, by modified Gram-Schmidt down a binary tree.

    A node holds, for each later column and the target, its residual and its coefficients on the
    columns taken so far. Most nodes are near the leaves, where few columns are left. A column
    whose residual is no longer than its `noise` is aliased, and is passed over.
    """
    height, width = columns.shape
    state = np.zeros((1, width + 1, height + width))
    state[0, :, :height] = np.column_stack([columns, target]).T
    variances, node = np.zeros((1, width)), np.zeros(len(included), dtype=np.intp)
    for j in range(width):
        child = node + len(state) * included[:, j]
        reached = np.bincount(child, minlength=2 * len(state)) > 0
        node = (reached.cumsum() - 1)[child]
        passing, taking = map(np.flatnonzero, reached.reshape(2, -1))
        pivot, parents = state[taking, 0], np.r_[passing, taking]
        state, variances = state[parents, 1:], variances[parents]
        later = state[len(passing) :]

        pivot[:, height + j] = -1.0
        square = np.einsum("nr,nr->n", pivot[:, :height], pivot[:, :height])
        inverse = 1 / np.where(square > noise[j] ** 2, square, np.inf)[:, None]
        slopes = np.einsum("ncr,nr->nc", later[:, :, :height], pivot[:, :height]) * inverse
        later -= slopes[:, :, None] * pivot[:, None]
        variances[len(passing) :] += pivot[:, height:] ** 2 * inverse
    residuals = state[:, 0, :height]
    squares = np.einsum("nr,nr->n", residuals, residuals)
    return Regressions(squares[node], state[node, 0, height:], variances[node])
