"""Stationary, invertible ARMA processes of variance 1, a batch at a time.

y[t] = Σ ar[k] y[t − k] + e[t] + Σ ma[k] e[t − k]. Each polynomial is given by Fisher's z of its
partial autocorrelations (Jones, 1980), which covers just the admissible ones.
"""

import numpy as np
from scipy import linalg

from suite.numerics import Array


class Process:
    """`ar` is (B, p) and `ma` (B, q). `noise` is the variance of e."""

    def __init__(self, parameters: Array, p: int) -> None:
        count, self.p, self.q = len(parameters), p, parameters.shape[1] - p
        q, lags = self.q, max(p, self.q) + 1
        of_ar = np.zeros((count, q + lags - 1))
        of_ar[:, :p] = parameters[:, :p]
        backward = _levinson(np.tanh(of_ar))
        self.ar = -backward[:, p, :p][:, ::-1]
        self._weights = _levinson(-np.tanh(parameters[:, p:]))[:, q, ::-1]
        self.ma = self._weights[:, 1:]
        # y is a moving average of an autoregression. In terms of that one's uncorrelated backward
        # errors its variance is a sum of squares, which keeps its digits where two roots cancel.
        variances = np.ones((count, q + lags))
        variances[:, 1:] = np.cumprod(np.cosh(of_ar) ** -2.0, axis=1)
        lagged = np.zeros((count, q + lags, lags))
        for lag in range(lags):
            lagged[:, lag : lag + q + 1, lag] = self._weights
        loadings = np.linalg.solve(backward.mT, lagged)
        covariances = np.einsum("bk,bkl->bl", loadings[..., 0] * variances, loadings)
        self._head, self.noise = (
            covariances / covariances[:, :1],
            variances[:, -1:] / covariances[:, :1],
        )

    def autocorrelations(self, count: int) -> Array:
        """At the lags from 0: (B, count)."""
        known = self._head.shape[1]
        values = np.zeros((len(self.ar), max(count, known)))
        values[:, :known], tail = self._head, values[:, known - self.p :]
        if self.p:
            tail[:] = recursion(self.ar, tail[None], np.arange(tail.shape[1]))[0]
        return values[:, :count]

    def band(self, width: int) -> Array:
        """The covariance of w[t] with w[t + k] as (B, min(t, p), k), for k under `width`. Here w
        is y for the first p times, and then y less its autoregression (Ansley, 1979)."""
        p, q, responses = self.p, self.q, self._weights.copy()
        for lag in range(1, q + 1):
            for k in range(min(lag, p)):
                responses[:, lag] += self.ar[:, k] * responses[:, lag - 1 - k]
        band = np.zeros((len(self.ar), p + 1, width))
        band[:, :p, : q + 1] = (self.noise * _lagged(self._weights, responses))[:, None]
        band[:, p, : q + 1] = self.noise * _lagged(self._weights, self._weights)
        for time in range(p):
            band[:, time, : p - time] = self._head[:, : p - time]
        return band


def recursion(ar: Array, values: Array, times: Array) -> Array:
    """y from w, both (columns, B, rows), where `times` count the rows of each series from 0."""
    p, rows = ar.shape[1], len(times)
    if not p:
        return values
    band = np.zeros((len(ar), rows, p + 1))
    for lag in range(1, min(p + 1, rows)):
        band[:, :-lag, lag] = -ar[:, [lag - 1]] * (times[lag:] >= p)
    sides = values.reshape(len(values), -1).T
    solved = linalg.lapack.dtbtrs(band.reshape(-1, p + 1).T, sides, uplo="L", diag="U")[0]
    return solved.T.reshape(values.shape)


def _lagged(first: Array, second: Array) -> Array:
    """The sums of first[j + k] second[j], for each k."""
    width = first.shape[1]
    return np.transpose([(first[:, k:] * second[:, : width - k]).sum(1) for k in range(width)])


def _levinson(partials: Array) -> Array:
    """Row k of each matrix has the weights of u[t], u[t − 1], ... in the error of predicting
    u[t − k] from the values after it, for an autoregression u."""
    count, order = partials.shape
    rows = np.zeros((count, order + 1, order + 1))
    rows[:, 0, 0] = 1.0
    for k in range(1, order + 1):
        last = rows[:, k - 1, :k]
        rows[:, k, 1 : k + 1] = last
        rows[:, k, :k] -= partials[:, k - 1, None] * last[:, ::-1]
    return rows
