"""A design matrix, whitened so that no backend sees the units or collinearity of its columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import linalg

from suite.data import Dataset
from suite.errors import InputError
from suite.likelihood.encoding import Encoding, Run
from suite.likelihood.matrix import Matrix, Ones
from suite.numerics.jet import Array
from suite.numerics.threads import BLOCK, row_blocks, spread
from suite.spec.formula import Formula


class Design:
    """Dense columns are made orthonormal under the weights, and sparse ones scaled.

    `kept` indexes the columns that are not aliased, and `to_coefficients` takes coefficients of
    the white matrix to theirs. An intercept stays the first column, all ones. `is_delicate` says
    that the columns are correlated enough for the white ones to be a little off orthogonal.
    """

    def __init__(self, formula: Formula, data: Dataset, weights: Array | None) -> None:
        self.formula, self.data = formula, data
        self.encoding = Encoding(formula, data, weights)
        self.total = len(data) if weights is None else weights.sum()
        dense, sparse = self.encoding.runs(data)
        width = self.encoding.dense_width
        self._centre = np.zeros(width)
        if formula.intercept:  # any shift near the mean will do
            sample = slice(None, None, len(data) // 512 + 1)
            self._centre[1:] = self._raw(dense, sample, len(range(len(data))[sample]))[1:].mean(1)
        matrix = np.empty((width, len(data)))
        root = None if weights is None else np.sqrt(weights)

        def fill(rows: slice) -> Array:
            block = self._raw(dense, rows, out=matrix[:, rows])
            block = block if root is None else block * root[rows]
            return block @ block.T

        gram = np.sum(spread(fill, self._blocks(data)), axis=0)
        if not np.isfinite(gram).all():
            raise InputError("its columns are too large to square. Rescale them.")
        kept, self._whiten = self._orthonormalize(gram, matrix, root)

        def whiten(rows: slice) -> None:
            matrix[: len(kept), rows] = self._whiten @ matrix[:, rows]

        spread(whiten, self._blocks(data))
        self._sparse_kept, self._sparse_scale = np.zeros(0, dtype=int), np.zeros(0)
        if sparse:
            self._scale_sparse(Matrix(matrix[: len(kept)], _indicators(sparse, len(data))), weights)
        self.kept = np.r_[kept, width + self._sparse_kept].astype(int)
        self.rank = len(self.kept)
        self._held: Matrix | None = self._assemble(matrix[: len(kept)], sparse)

        self.to_coefficients = np.diag(np.r_[np.zeros(len(kept)), self._sparse_scale])
        self.to_coefficients[: len(kept), : len(kept)] = self._whiten[:, kept].T
        if formula.intercept:
            self.to_coefficients[0, : len(kept)] -= self._whiten @ self._centre

    @property
    def names(self) -> list[str]:
        return self.encoding.names

    @property
    def aliased(self) -> list[str]:
        return [self.names[j] for j in np.setdiff1d(np.arange(len(self.names)), self.kept)]

    @property
    def numeric_width(self) -> int:
        """The columns that involve no factor, so that no empty cell explains their aliasing."""
        return sum(len(coding.names) for coding in self.encoding.codings if not coding.skips)

    @property
    def is_constant(self) -> bool:
        return self.formula.intercept and self.rank == 1

    @property
    def bytes_held(self) -> int:
        return self._held.dense.nbytes if self._held and not self.is_constant else 0

    def release(self) -> None:
        self._held = None

    def on(self, data: Dataset) -> Matrix:
        """The white matrix of any rows."""
        if data is self.data and self._held:
            return self._held
        dense, sparse = self.encoding.runs(data)
        white = np.empty((len(self._whiten), len(data)))

        def fill(rows: slice) -> None:
            white[:, rows] = self._whiten @ self._raw(dense, rows, rows.stop - rows.start)

        spread(fill, self._blocks(data))
        matrix = self._assemble(white, sparse)
        if data is self.data:
            self._held = matrix
        return matrix

    def _blocks(self, data: Dataset) -> list[slice]:
        return row_blocks(len(data), BLOCK // 2)

    def _raw(self, runs: list[Run], rows: slice, count: int = 0, out: Array | None = None) -> Array:
        out = np.empty((len(self._centre), count)) if out is None else out
        at = 0
        for run in runs:
            run.fill(out[at : at + run.cells], rows)
            at += run.cells
        out -= self._centre[:, None]
        return out

    def _assemble(self, dense: Array, sparse: list[Run]) -> Matrix:
        if self.is_constant:
            return Ones(dense.shape[1])
        if not len(self._sparse_kept):
            return Matrix(dense)
        columns = _indicators(sparse, dense.shape[1])[:, self._sparse_kept]
        columns.data *= self._sparse_scale[columns.indices]
        return Matrix(dense, columns)

    def _orthonormalize(
        self, gram: Array, matrix: Array, root: Array | None
    ) -> tuple[Array, Array]:
        """By Cholesky if that is accurate, else by QR, dropping each column that earlier ones span."""
        norms = np.sqrt(np.diag(gram))
        kept = np.arange(len(gram))
        with np.errstate(all="ignore"):
            upper, failed = (
                linalg.lapack.dpotrf(gram / norms / norms[:, None]) if len(gram) else (gram, 0)
            )
        self.is_delicate = bool(failed) or not np.all(np.diag(upper) > 0.05)
        if not failed and np.all(np.diag(upper) > 1e-3):
            upper = upper * norms
        else:

            def reduce(rows: slice) -> Array:
                return _triangle((matrix[:, rows] * (1 if root is None else root[rows])).T)

            upper = _triangle(np.vstack(spread(reduce, self._blocks(self.data))))
            # Rounding is relative to a column's size before it was centred.
            kept = _independent(
                upper, 1e-10 * norms + 1e-14 * np.abs(self._centre) * self.total**0.5
            )
            upper = _triangle(upper[:, kept])
            upper *= np.sign(np.diag(upper))[:, None]
        whiten = np.zeros((len(kept), len(gram)))
        if len(kept):
            whiten[:, kept] = linalg.lapack.dtrtri(upper)[0].T * self.total**0.5
        return kept, whiten

    def _scale_sparse(self, matrix: Matrix, weights: Array | None) -> None:
        """Keep the sparse columns that add to the span, by pivoted Cholesky."""
        gram = matrix.cross((np.ones(matrix.rows) if weights is None else weights)[None], matrix)[0]
        p = len(matrix.dense)
        norms = np.sqrt(np.diag(gram)[p:])
        norms[norms == 0] = np.inf
        rest = (gram[p:, p:] - gram[p:, :p] @ gram[:p, p:] / self.total) / norms / norms[:, None]
        _, pivots, rank, _ = linalg.lapack.dpstrf(rest, tol=1e-10)
        self._sparse_kept = np.sort(pivots[: rank if rest.max() > 1e-10 else 0] - 1)
        self._sparse_scale = self.total**0.5 / norms[self._sparse_kept]


def _triangle(columns: Array) -> Any:
    return np.linalg.qr(columns, mode="r")


def _independent(columns: Array, tolerance: Array) -> Array:
    basis, kept = np.zeros((min(columns.shape), len(columns))), list[int]()
    for j, column in enumerate(columns.T):
        found = basis[: len(kept)]
        for _ in range(2):
            column = column - (found @ column) @ found
        if (norm := np.linalg.norm(column)) > tolerance[j] and len(kept) < len(basis):
            basis[len(kept)] = column / norm
            kept.append(j)
    return np.array(kept, dtype=int)


def _indicators(runs: list[Run], rows: int) -> Any:
    from scipy import sparse

    blocks = []
    for values, cell, cells in runs:
        assert cell is not None
        inside = cell >= 0
        entries = np.broadcast_to(values, rows)[inside], cell[inside], np.r_[0, inside.cumsum()]
        blocks.append(sparse.csr_array(entries, shape=(rows, cells)))
    return sparse.hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]
