"""A design matrix, whitened so that optimizers see neither units nor collinearity."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from scipy import linalg

from suite.data import Dataset
from suite.design.encoding import Encoding, Run, as_array
from suite.design.matrix import Matrix, Ones, solve_least_squares
from suite.design.recentring import Recentring
from suite.errors import InputError, listed
from suite.numerics import Array, Num, row_blocks
from suite.numerics.threads import spread
from suite.spec.formula import Formula

_SAMPLE = 4_096
_ESTIMABLE = 1e-6  # the relative error of a column that is rebuilt from its aliases
_CHOLESKY_ANGLE = 1e-3  # columns closer than this lose too many digits when squared
_ALIASED = 1e-10  # a column adds nothing if less of its norm (squared, if sparse) is new
_ENTRY_ROUNDING = 1e-14  # the relative error of a computed entry
_NO_PART = 1e-8  # a column that makes up less of another is there only by rounding


class Design:
    """Dense columns are made orthonormal, or nearly, under the weights; sparse ones are scaled.

    `kept` indexes the columns that are not aliased, and `to_coefficients` takes coefficients of
    the whitened matrix to theirs. An intercept stays the first column, all ones. Where only the
    rows marked `used` inform the coefficients, aliasing is judged on those.
    """

    @np.errstate(all="ignore")
    def __init__(
        self, formula: Formula, data: Dataset, weights: Array | None, used: Array | None = None
    ) -> None:
        self.formula, self.data, self._used = formula, data, used
        self.encoding = Encoding(formula, data, weights)
        if used is not None:
            weights = used * (1.0 if weights is None else weights)
        width, rows = self.encoding.dense_width, len(data)
        sample = slice(0, rows, rows // _SAMPLE + 1)
        self._recentring = Recentring.if_needed(self.encoding, data)
        dense, sparse = self._runs(data)
        self._centre = np.zeros(width)
        if formula.intercept:  # any shift near the mean will do
            self._centre[1:] = self._raw(dense, sample)[1:].mean(1)
        # Columns that are clearly independent on a sample are so on all rows.
        quick = self._by_cholesky(dense, [sample], weights, 0.05) if rows > 50_000 else None
        kept, self._whiten = (
            quick
            or self._by_cholesky(dense, row_blocks(rows), weights, _CHOLESKY_ANGLE)
            or self._by_qr(dense, weights)
        )

        white = self._white(dense, sparse, data)
        self._sparse_kept, self._sparse_scale = np.zeros(0, dtype=int), np.zeros(0)
        if sparse:
            self._scale_sparse(Matrix(white, _indicators(sparse, rows)), weights)
        self.kept = np.r_[kept, width + self._sparse_kept].astype(int)
        self.rank = len(self.kept)
        self._held: Matrix | None = self._assemble(white, sparse)

        self.to_coefficients = np.diag(np.r_[np.zeros(len(kept)), self._sparse_scale])
        self.to_coefficients[: len(kept), : len(kept)] = self._whiten[:, kept].T
        if formula.intercept:
            self.to_coefficients[0, : len(kept)] -= self._whiten @ self._centre
        self._to_centred = self.to_coefficients  # the same for the columns of `_runs`
        if self._recentring:
            self.to_coefficients = self._in_raw_columns(self._to_centred)

    @property
    def names(self) -> list[str]:
        return self.encoding.names

    @property
    def aliased(self) -> list[str]:
        kept = set(self.kept.tolist())
        return [name for j, name in enumerate(self.names) if j not in kept]

    @cached_property
    def involved(self) -> list[str]:
        """The kept columns that make up some aliased one, and so cannot be estimated alone."""
        aliased = np.setdiff1d(np.arange(len(self.names)), self.kept)
        if not len(aliased) or not self.rank:
            return []
        runs = [*itertools.chain(*self._runs(self.data))]
        owner = np.repeat(np.arange(len(runs)), self.encoding.run_widths)
        having = np.unique(owner[aliased])
        chosen = np.isin(np.flatnonzero(np.isin(owner, having)), aliased)
        parts = self._coordinates([runs[j] for j in having], np.flatnonzero(chosen))
        if self._recentring:
            parts += self._removed[:, aliased]
            to_raw = self._in_raw_columns(np.eye(self.rank))
            parts = np.abs(to_raw @ parts) > _NO_PART * np.abs(to_raw) @ np.abs(parts)
        return [self.names[j] for j in self.kept[parts.any(1)]]

    def notes(self, parameter: str) -> Iterator[str]:
        if self.aliased:
            yield f"Aliased in {parameter}, and not counted: {listed(self.aliased)}."
        if self.involved:
            yield (
                f"Not estimable alone, as the alias involves them: {listed(self.involved)}. "
                "Remove a redundant term to estimate the others."
            )
        if constant := self.encoding.constant_factors:
            yield f"{listed(constant)} has only one level in these rows."

    @property
    def cancellation(self) -> float:
        """The factor by which rounding grows in any sum of raw coefficients times raw columns."""
        return self._recentring.cancellation if self._recentring else 1.0

    @property
    def numeric_width(self) -> int:
        """The number of columns that involve no categorical factor."""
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
        """The whitened matrix for any rows."""
        if data is self.data and self._held:
            return self._held
        dense, sparse = self._runs(data)
        matrix = self._assemble(self._white(dense, sparse, data), sparse)
        if data is self.data:
            self._held = matrix
        return matrix

    def is_estimable(self, data: Dataset) -> Array:
        """The new rows in which the aliased columns follow from the others as in the fitted rows."""
        mixture = np.random.default_rng(0).uniform(1, 2, len(self.names))
        mixture[self.kept] = 0.0

        def mixed(rows: Dataset) -> Array:
            total, at = np.zeros(len(rows)), 0
            for values, cell, cells in itertools.chain(*self._runs(rows)):
                own = np.r_[mixture[at : at + cells], 0.0]
                total += values * own[0 if cell is None else cell.clip(-1)]
                at += cells
            return total

        fitted, new = mixed(self.data), mixed(data)
        used = np.ones(len(fitted)) if self._used is None else 1.0 * self._used
        rule = solve_least_squares(self.on(self.data), fitted, used)
        implied = self.on(data).times(rule[None])[0]
        return np.abs(implied - new) <= _ESTIMABLE * (np.abs(new) + np.abs(fitted).max())

    def _runs(self, data: Dataset) -> tuple[list[Run], list[Run]]:
        """The dense and the sparse columns to whiten."""
        dense, sparse = self.encoding.runs(data)
        if not self._recentring:
            return dense, sparse
        runs = self._recentring.runs(dense + sparse, data)
        return runs[: len(dense)], runs[len(dense) :]

    def _coordinates(self, runs: list[Run], chosen: Array | slice = slice(None)) -> Array:
        """Columns in the span as combinations of the kept ones of `_runs`: (rank, columns).

        A part that is only rounding is exactly zero.
        """
        white = self.on(self.data)
        columns = _indicators(runs, white.rows)[:, chosen]
        if self._used is not None:
            used = np.flatnonzero(self._used)
            white, columns = white.block(used), columns.tocsr()[used]
        rows, columns = white.rows, columns.tocsc()
        # Centring keeps a distant origin from hiding the parts. A column with gaps has none.
        full = (np.diff(columns.indptr) == rows) & self.formula.intercept
        means = np.where(full, columns.sum(0) / rows, 0.0)
        columns.data -= np.repeat(means, np.diff(columns.indptr))
        products = (columns.T @ white.dense.T).T
        if white.sparse is not None:
            products = np.vstack([products, (white.sparse.T @ columns).toarray()])
        parts = self._to_centred @ np.linalg.solve(white.gram, products)
        parts[0] += means
        noise = _NO_PART * np.sqrt(columns.power(2).sum(0) / rows) + _ENTRY_ROUNDING * np.abs(means)
        least = np.outer(np.linalg.norm(self._to_centred, axis=1), noise)
        return np.where(np.abs(parts) > least, parts, 0.0)

    @cached_property
    def _removed(self) -> Array:
        """What recentring took off each column, in the kept ones that it left: (rank, columns)."""
        assert self._recentring
        plain = [*itertools.chain(*self.encoding.runs(self.data))]
        starts = np.cumsum([0, *(run.cells for run in plain)])
        removed = np.zeros((self.rank, len(self.names)))
        for j, multiple, run in self._recentring.removed(plain, self.data):
            removed[:, starts[j] : starts[j + 1]] += multiple * self._coordinates([run])
        return removed

    def _in_raw_columns(self, coefficients: Array) -> Array:
        """Coefficients of the raw columns, from those of the recentred ones."""
        assert self._recentring
        # In the order of the elimination the system is triangular, and loses no digits.
        turn = np.repeat(np.argsort(self._recentring.order), self.encoding.run_widths)
        order = np.argsort(turn[self.kept], kind="stable")
        raw = np.eye(self.rank) + self._removed[:, self.kept]
        return np.linalg.solve(raw[np.ix_(order, order)], coefficients[order])[np.argsort(order)]

    def _raw(self, runs: list[Run], rows: slice, weights: Array | None = None) -> Array:
        """Some rows of the centred columns, times the roots of their weights."""
        out = as_array(runs, rows, self._centre)
        return out if weights is None else out * np.sqrt(weights[rows])

    def _white(self, dense: list[Run], sparse: list[Run], data: Dataset) -> Array:
        white = np.empty((len(self._whiten), len(data)))

        def fill(rows: slice) -> float:
            np.matmul(self._whiten, self._raw(dense, rows), out=white[:, rows])
            return white[-1:, rows].sum()  # an infinity in any column reaches every white one

        if not np.isfinite(sum(spread(fill, row_blocks(len(data))))) or sparse:
            self.encoding.require_finite(data)
        return white

    def _assemble(self, dense: Array, sparse: list[Run]) -> Matrix:
        if self.is_constant:
            return Ones(dense.shape[1])
        if not len(self._sparse_kept):
            return Matrix(dense)
        columns = _indicators(sparse, dense.shape[1])
        if len(self._sparse_kept) < columns.shape[1]:
            columns = columns[:, self._sparse_kept]
        columns.data *= self._sparse_scale[columns.indices]
        return Matrix(dense, columns)

    @np.errstate(all="ignore")
    def _by_cholesky(
        self, runs: list[Run], parts: list[slice], weights: Array | None, least: float
    ) -> tuple[Array, Array] | None:
        """The kept columns (all) and the whitening; None if one is within angle `least` of the rest."""

        def gram_of(rows: slice) -> Array:
            block = self._raw(runs, rows, weights)
            return block @ block.T

        gram = np.sum(spread(gram_of, parts), axis=0)
        if not len(gram):
            return np.arange(0), gram
        if not np.isfinite(gram).all():
            self.encoding.require_finite(self.data)
            raise InputError("its columns are too large to square. Rescale them.")
        norms = np.sqrt(np.diag(gram))
        upper, failed = linalg.lapack.dpotrf(gram / norms / norms[:, None])
        total = sum(len(range(p.stop)[p]) if weights is None else weights[p].sum() for p in parts)
        if failed or not np.all(np.diag(upper) * norms > least * norms + self._rounding(total)):
            return None
        return np.arange(len(gram)), linalg.lapack.dtrtri(upper * norms)[0].T * total**0.5

    def _by_qr(self, runs: list[Run], weights: Array | None) -> tuple[Array, Array]:
        """The columns that earlier ones do not span, and the whitening."""
        parts = row_blocks(len(self.data))
        triangles = spread(lambda rows: _triangle(self._raw(runs, rows, weights).T), parts)
        upper = _triangle(np.vstack(triangles))
        total = len(self.data) if weights is None else weights.sum()
        kept = _independent(upper, _ALIASED * np.linalg.norm(upper, axis=0) + self._rounding(total))
        whiten = np.zeros((len(kept), upper.shape[1]))
        if len(kept):
            upper = _triangle(upper[:, kept])
            upper *= np.sign(np.diag(upper))[:, None]
            whiten[:, kept] = linalg.lapack.dtrtri(upper)[0].T * total**0.5
        return kept, whiten

    def _rounding(self, total: float) -> Array:
        """The norm of each column's rounding errors, which scale with it before centring."""
        sizes = np.abs(self._centre)
        if self._recentring:
            sizes += np.repeat(self._recentring.sensitivities, self.encoding.run_widths)[
                : len(sizes)
            ]
        return _ENTRY_ROUNDING * sizes * total**0.5

    def _scale_sparse(self, matrix: Matrix, weights: Array | None) -> None:
        """Keep the sparse columns that add to the span, by pivoted Cholesky."""
        weights = np.ones(matrix.rows) if weights is None else weights
        gram, p = matrix.cross(weights[None], matrix)[0], len(matrix.dense)
        norms = np.sqrt(np.diag(gram)[p:])
        norms[norms == 0] = np.inf
        rest = gram[p:, p:] - gram[p:, :p] @ np.linalg.solve(gram[:p, :p], gram[:p, p:])
        rest /= np.outer(norms, norms)
        _, pivots, rank, _ = linalg.lapack.dpstrf(rest, tol=_ALIASED)
        self._sparse_kept = np.sort(pivots[: rank if rest.max() > _ALIASED else 0] - 1)
        self._sparse_scale = weights.sum() ** 0.5 / norms[self._sparse_kept]


def _triangle(columns: Array) -> Num:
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
        cell = np.zeros(rows, dtype=int) if cell is None else cell
        inside = cell >= 0
        entries = np.broadcast_to(values, rows)[inside], cell[inside], np.r_[0, inside.cumsum()]
        blocks.append(sparse.csr_array(entries, shape=(rows, cells)))
    return sparse.hstack(blocks, format="csr") if len(blocks) > 1 else blocks[0]
