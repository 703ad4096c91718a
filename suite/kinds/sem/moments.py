"""The sufficient statistics of normal rows: a mean and covariance for each pattern of gaps."""

from typing import NamedTuple, Self

import numpy as np

from suite.numerics import TINY, Array


class Moments(NamedTuple):
    """Means and covariances are 0 in the columns that a pattern has not `seen`. A leading axis on
    all but `seen` makes a batch of data sets."""

    seen: Array  # (patterns, columns)
    n: Array
    mean: Array
    covariance: Array  # with divisor n

    @classmethod
    def complete(cls, n: float, mean: Array, covariance: Array) -> Self:
        return cls(np.ones((1, len(mean)), dtype=bool), np.array([n]), mean[None], covariance[None])

    @classmethod
    def stacked(cls, members: list[Self]) -> Self:
        seen, *statistics = zip(*members)
        return cls(seen[0], *map(np.array, statistics))

    @property
    def has_gaps(self) -> bool:
        return not self.seen.all()

    @property
    def coverage(self) -> Array:
        """How many rows have both of each pair of columns."""
        return (self.seen.T * self.n) @ self.seen

    def of_patterns(self, part: slice | Array) -> Self:
        statistics = self.n[..., part], self.mean[..., part, :], self.covariance[..., part, :, :]
        return type(self)(self.seen[part], *statistics)

    def of_columns(self, columns: Array) -> Self:
        covariance = self.covariance[:, columns[:, None], columns]
        return type(self)(self.seen[:, columns], self.n, self.mean[:, columns], covariance)

    def like(self, mean: Array, covariance: Array) -> Self:
        """As many rows with the same gaps, whose moments are exactly these."""
        both = self.seen[:, None] & self.seen[..., None]
        return self._replace(mean=mean * self.seen, covariance=covariance * both)

    def rough(self) -> tuple[Array, Array]:
        """One mean and covariance. With gaps they are each column's own mean and variance, and
        the correlations with the means filled in, which are weak but fit together."""
        if len(self.seen) == 1:
            return self.mean[0], self.covariance[0]
        counts = (self.n @ self.seen).clip(TINY)
        mean = self.n @ self.mean / counts
        gap = (self.mean - mean) * self.seen
        scatter = np.tensordot(self.n, self.covariance, 1) + (gap.T * self.n) @ gap
        return mean, scatter / np.sqrt(counts) / np.sqrt(counts)[:, None]


class Patterns(NamedTuple):
    """Some `rows` of a table, sorted by their gaps, and each one's `pattern`: a row of `seen`."""

    rows: Array
    pattern: Array
    seen: Array

    @classmethod
    def of(cls, gaps: Array, rows: Array) -> Self:
        """`gaps` is a mask of the whole table: (columns, rows)."""
        if not gaps.any() or not len(rows):
            return cls(rows, np.zeros(len(rows), dtype=int), np.ones((1, len(gaps)), dtype=bool))
        bits = np.ascontiguousarray(np.packbits(gaps[:, rows], axis=0).T)
        keys = bits.view(f"V{bits.shape[1]}")[:, 0]
        _, first, pattern = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(pattern, kind="stable")
        return cls(rows[order], pattern[order], ~gaps[:, rows[first]].T)

    def moments(self, values: Array, weights: Array) -> Moments:
        """From the whole table's `values`, (columns, rows). Rows of no weight give zeros."""
        if self.seen.all():
            rows = slice(None) if len(self.rows) == len(weights) else self.rows
            y, w = values[:, rows], weights[rows]
            total = w.sum() or 1.0
            centred = y - (mean := y @ w / total)[:, None]
            weighted = centred if (w == 1).all() else centred * w
            return Moments.complete(w.sum(), mean, weighted @ centred.T / total)
        y = np.where(self.seen[self.pattern], values[:, self.rows].T, 0.0)
        firsts, w = np.searchsorted(self.pattern, np.arange(len(self.seen))), weights[self.rows]
        n = np.add.reduceat(w, firsts)
        shares = (w / n.clip(TINY)[self.pattern])[:, None]
        mean = np.add.reduceat(shares * y, firsts)
        centred = y - mean[self.pattern]
        products = [np.add.reduceat(x[:, None] * centred, firsts) for x in (shares * centred).T]
        return Moments(self.seen, n, mean, np.stack(products, axis=1))
