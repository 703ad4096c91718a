"""Design matrices, and the three products that a fit needs of them, for a batch at once."""

from functools import cached_property
from typing import Any

import numpy as np

from suite.numerics import ROUNDING, Array, Num


class Matrix:
    """`dense` is stored as (columns, rows); `sparse` is a CSR array of (rows, further columns)."""

    def __init__(self, dense: Array, sparse: Any = None) -> None:
        self.dense, self.sparse = dense, sparse
        self.rows = dense.shape[1]
        self.width = len(dense) + (0 if sparse is None else sparse.shape[1])
        self._pairs: dict[Matrix, Array] = {}

    def block(self, rows: slice | Array) -> Matrix:
        dense = self.dense[:, rows] if isinstance(rows, slice) else self.dense.take(rows, axis=1)
        return Matrix(dense, None if self.sparse is None else self.sparse[rows])

    def times(self, coefficients: Array) -> Array:
        """(B, width) -> (B, rows)."""
        product = coefficients[:, : len(self.dense)] @ self.dense
        if self.sparse is not None:
            product += (self.sparse @ coefficients[:, len(self.dense) :].T).T
        return product

    def project(self, values: Array) -> Array:
        """(B, rows) -> (B, width)."""
        product = values @ self.dense.T
        if self.sparse is None:
            return product
        return np.hstack([product, (self.sparse.T @ values.T).T])

    def cross(self, weights: Array, other: Matrix) -> Array:
        """X' diag(w) Z for each row w of `weights`: (B, width, other's width)."""
        if isinstance(other, Ones):
            return self.project(weights)[:, :, None]
        if self.sparse is not None or other.sparse is not None:
            return np.array([self._sparse_cross(w, other) for w in weights])
        if len(weights) < 4 or self.width * other.width * self.rows > 4e6:
            return np.array([self._dense_cross(w, other) for w in weights])
        if other not in self._pairs:  # then the whole batch is one matrix product
            self._pairs[other] = (self.dense[:, None] * other.dense).reshape(-1, self.rows).T
        return (weights @ self._pairs[other]).reshape(len(weights), self.width, other.width)

    @cached_property
    def gram(self) -> Array:
        """X'X."""
        if self.sparse is None:
            return self.dense @ self.dense.T
        return self._sparse_cross(np.ones(self.rows), self)

    def _dense_cross(self, weights: Array, other: Matrix) -> Array:
        if other is self and self.rows > 2_000:
            low, high = weights.min(), weights.max()
            if low == high:
                return low * self.gram
            if high <= 0:  # BLAS halves the work for a matrix times its own transpose
                scaled = self.dense * np.sqrt(-weights)
                return -(scaled @ scaled.T)
        return (self.dense * weights) @ other.dense.T

    def _sparse_cross(self, weights: Array, other: Matrix) -> Array:
        p, q = len(self.dense), len(other.dense)
        product, weighted = np.empty((self.width, other.width)), self.dense * weights
        product[:p, :q] = weighted @ other.dense.T
        if other.sparse is not None:
            product[:p, q:] = (other.sparse.T @ weighted.T).T
        if self.sparse is not None:
            if other is self:
                product[p:, :q] = product[:p, q:].T
            else:
                product[p:, :q] = self.sparse.T @ (other.dense * weights).T
            if other.sparse is not None:
                product[p:, q:] = self._indicator_cross(weights, other.sparse)
        return product

    def _indicator_cross(self, weights: Array, right: Any) -> Array:
        left = self.sparse
        entries = np.diff(left.indptr)
        weighted = left.data * np.repeat(weights, entries)
        if right is left and entries.max() <= 1:  # one factor: no two columns share a row
            return np.diag(np.bincount(left.indices, weighted * left.data, left.shape[1]))
        scaled = type(left)((weighted, left.indices, left.indptr), shape=left.shape)
        return (scaled.T @ right).toarray()

    def to_array(self) -> Array:
        """(rows, width), dense."""
        parts = [self.dense.T] if self.sparse is None else [self.dense.T, self.sparse.toarray()]
        return np.hstack(parts)


class Ones(Matrix):
    """A constant. Its product is left as (B, 1), so a density works on it once, not row by row."""

    def __init__(self, rows: int) -> None:
        super().__init__(np.broadcast_to(1.0, (1, rows)))

    def block(self, rows: slice | Array) -> Matrix:
        return Ones(self.dense[:, rows].shape[1])

    def times(self, coefficients: Array) -> Array:
        return coefficients

    def project(self, values: Array) -> Array:
        return values.sum(1, keepdims=True)

    def cross(self, weights: Array, other: Matrix) -> Array:
        return other.project(weights)[:, None]


def solve_least_squares(
    matrix: Matrix, target: Num, weights: Array, ridge: float = ROUNDING
) -> Array:
    """Weighted least squares by the normal equations, which suit a whitened matrix."""
    gram = matrix.cross(weights[None], matrix)[0]
    gram[np.diag_indices_from(gram)] += ridge * weights.sum()
    return np.linalg.solve(gram, matrix.project((weights * target)[None])[0])
