"""The normal log-likelihood of rows with gaps, and its derivatives in the mean and covariance.

A row has the marginal density of the columns that it has. Rows with the same gaps share the inverse
of that part of the covariance, which is padded with zeros so that all patterns have one shape.
"""

import numpy as np

from suite.kinds.sem.moments import Moments, Patterns
from suite.numerics import MEMORY_CELLS, Array, batches
from suite.numerics.stable import HALF_LOG_2PI

_POSITIVE = 1e-15  # a correlation matrix's eigenvalue that is more than rounding error
_FEW_PATTERNS = 4  # with more, it is faster to sum over them before the chain rule than after


class Density:
    """At a batch of means μ and covariances Σ: the log-likelihood's `value`, its gradient `pull`
    in μ, and `misfit`, which is twice its gradient in Σ."""

    def __init__(self, mean: Array, covariance: Array, moments: Moments) -> None:
        seen, n, sample_mean, sample = moments
        self._n = np.broadcast_to(n, (len(mean), len(seen)))
        self._precision, logdet = precisions(covariance, seen)
        gap = (sample_mean - mean[:, None]) * seen
        self._pulls = np.matvec(self._precision, gap)
        relative = self._precision @ sample
        distance = np.trace(relative, axis1=2, axis2=3) + np.vecdot(gap, self._pulls)
        self._sandwich = relative @ self._precision
        self._sandwich += self._pulls[..., None] * self._pulls[..., None, :]
        self.value = -self._total(seen.sum(1) * HALF_LOG_2PI + (logdet + distance) / 2)
        self.pull = self._total(self._pulls)
        self.misfit = self._total(self._sandwich) - self._total(self._precision)

    def _total(self, by_pattern: Array) -> Array:
        return np.einsum("bp,bp...->b...", self._n, by_pattern)

    def hessian(self, u: Array, v: Array) -> Array:
        """In μ, and then along each straight line Σ + t (u v' + v u'), for the columns u and v."""
        is_few = self._n.shape[1] <= _FEW_PATTERNS
        mixed, lines = self._by_pattern(u, v) if is_few else self._by_covariance(u, v)
        return np.block([[-self._total(self._precision), mixed], [mixed.mT, lines]])

    def _by_pattern(self, u: Array, v: Array) -> tuple[Array, Array]:
        u, v, precision, pull = u[:, None], v[:, None], self._precision, self._pulls[..., None, :]
        mixed = -precision @ (u * (pull @ v) + v * (pull @ u))
        lines = _trace(precision, precision / 2 - self._sandwich, u, v)
        return self._total(mixed), self._total(lines)

    def _by_covariance(self, u: Array, v: Array) -> tuple[Array, Array]:
        """The same, from the derivatives in each distinct covariance (i, j). Those are sums over
        the patterns of products of two entries, which one matrix product gives."""
        i, j = np.triu_indices(width := u.shape[1])
        at = np.zeros((width, width), dtype=np.int32)
        at[i, j] = at[j, i] = np.arange(len(i))
        precision = self._precision[..., i, j]
        weighted = (precision * self._n[..., None]).mT
        pulled = weighted @ self._pulls
        mixed = -pulled[:, at[:, i], j] - pulled[:, at[:, j], i]
        products = weighted @ (precision / 2 - self._sandwich[..., i, j])
        products = products + products.mT
        pairs = products[:, at[i][:, i], at[j][:, j]] + products[:, at[i][:, j], at[j][:, i]]
        slopes = (u[:, i] * v[:, j] + v[:, i] * u[:, j]) * np.where(i == j, 0.5, 1.0)[:, None]
        return mixed @ slopes, slopes.mT @ pairs @ slopes


def in_blocks(moments: Moments) -> list[Moments]:
    """The patterns, as many at a time as memory allows."""
    count, width = moments.seen.shape
    return [moments.of_patterns(part) for part in batches(count, width**2, MEMORY_CELLS)]


@np.errstate(all="ignore")
def row_densities(mean: Array, covariance: Array, patterns: Patterns, values: Array) -> Array:
    """The log density of each of the patterns' rows, from the whole table's `values`."""
    rows, pattern, seen = patterns
    (precision,), (logdet,) = precisions(covariance[None], seen)
    gap = np.where(seen[pattern], values[:, rows].T - mean, 0.0)
    if len(seen) == 1:
        pulls = gap @ precision[0]
    else:
        parts = batches(len(rows), covariance.size)
        pulls = np.vstack([np.matvec(precision[pattern[part]], gap[part]) for part in parts])
    return -(seen.sum(1) * HALF_LOG_2PI + logdet / 2)[pattern] - np.vecdot(gap, pulls) / 2


def precisions(covariances: Array, seen: Array) -> tuple[Array, Array]:
    """The inverse and the log determinant of each pattern's part of each matrix, on the axes
    (matrices, patterns); NaN for what is not a covariance matrix."""
    variances = np.diagonal(covariances, axis1=1, axis2=2)
    scale = np.sqrt(variances[:, None] * variances[..., None])
    correlations = np.nan_to_num(covariances / scale, posinf=0.0, neginf=0.0)
    usable = (np.linalg.eigvalsh(correlations)[:, 0] > _POSITIVE) & np.isfinite(scale).all((1, 2))
    both, usable = seen[:, None] & seen[..., None], usable[:, None, None, None]
    parts = np.where(both & usable, correlations[:, None], np.eye(seen.shape[1]))
    inverses = np.linalg.inv(parts)
    inverses *= both
    inverses /= np.where(usable, scale[:, None], np.nan)
    return inverses, np.linalg.slogdet(parts)[1] + np.log(variances) @ seen.T


def _trace(left: Array, right: Array, u: Array, v: Array) -> Array:
    """tr(left Σ_a right Σ_b) for every pair of entries, where Σ_a = u_a v_a' + v_a u_a'."""
    crossed = (u.mT @ left @ v) * (v.mT @ right @ u)
    same = (u.mT @ left @ u) * (v.mT @ right @ v) + (v.mT @ left @ v) * (u.mT @ right @ u)
    return same + crossed + crossed.mT
