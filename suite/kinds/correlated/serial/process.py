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
        self.ar, self._of_ar = _levinson(np.tanh(parameters[:, :p]))
        self.ma = -_levinson(-np.tanh(parameters[:, p:]))[0]
        self.p, self.q = p, self.ma.shape[1]
        self._weights = np.c_[np.ones(len(parameters)), self.ma]
        self._of_ma = _lagged(self._weights, self._weights)
        head = self._covariances(max(p, 1))
        self._variance = head[:, :1]
        self._head = head / self._variance
        self.noise = np.cosh(parameters[:, :p]).prod(1, keepdims=True) ** -2.0 / self._variance

    def _covariances(self, count: int) -> Array:
        """Of the moving average of an autoregression that has variance 1."""
        of_ar = np.zeros((len(self.ar), max(count + self.q, self.p + 1)))
        of_ar[:, : self.p + 1] = self._of_ar
        if of_ar.shape[1] > self.p + 1:
            of_ar[:, 1:] = recursion(self.ar, of_ar[None, :, 1:], np.arange(of_ar.shape[1] - 1))[0]
        lags = np.arange(count)
        shifts = range(-self.q, self.q + 1)
        return sum((self._of_ma[:, [abs(j)]] * of_ar[:, abs(lags + j)] for j in shifts), 0 * lags)

    def autocorrelations(self, count: int) -> Array:
        """At the lags from 0: (B, count)."""
        return self._covariances(count) / self._variance

    def band(self, width: int) -> Array:
        """The covariance of w[t] with w[t + k] as (B, min(t, p), k), for k under `width`. Here w
        is y for the first p times, and then y less its autoregression (Ansley, 1979)."""
        p, q, responses = self.p, self.q, self._weights.copy()
        for lag in range(1, q + 1):
            for k in range(min(lag, p)):
                responses[:, lag] += self.ar[:, k] * responses[:, lag - 1 - k]
        band = np.zeros((len(self.ar), p + 1, width))
        band[:, :p, : q + 1] = (self.noise * _lagged(self._weights, responses))[:, None]
        band[:, p, : q + 1] = self.noise * self._of_ma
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


def _levinson(partials: Array) -> tuple[Array, Array]:
    """An autoregression's coefficients, and its autocorrelations from lag 0 to its order."""
    count, order = partials.shape
    coefficients, correlations = partials.copy(), np.ones((count, order + 1))
    unexplained = np.ones(count)
    for k, partial in enumerate(partials.T):
        known = coefficients[:, :k]
        correlations[:, k + 1] = (known * correlations[:, k:0:-1]).sum(1) + partial * unexplained
        known -= partial[:, None] * known[:, ::-1]
        unexplained = unexplained * (1 - partial**2)
    return coefficients, correlations
