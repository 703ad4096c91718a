"""Logs of the regularized incomplete gamma and beta functions, past where SciPy underflows."""

import numpy as np
from scipy import special

from suite.numerics.jet import Array, Num, plain
from suite.numerics.stable import differenced, log1mexp, primitive

_UNDERFLOW = -600.0  # a log below which continued fractions take over
_STEP = 4e-3  # suits fourth-order differences


@primitive
def log_gamma_tail(log_shape: Num, log_x: Num, upper: bool) -> Num:
    """log P(shape, x), or log Q(shape, x) for the upper tail."""

    def tail(log_shape: Array, log_x: Array) -> Array:
        a, x = np.broadcast_arrays(np.exp(log_shape), np.exp(log_x))
        value = np.array(np.log((special.gammaincc if upper else special.gammainc)(a, x)))
        if (far := value < _UNDERFLOW).any():
            a, x, log = a[far], x[far], np.broadcast_to(log_x, far.shape)[far]
            rest = _legendre_fraction(a, x) if upper else special.hyp1f1(1, a + 1, x) / a
            value[far] = a * log - x - special.gammaln(a) + np.log(rest)
        if np.any(vanished := log_x < _UNDERFLOW):  # x^shape need not be small with x
            shape = np.exp(log_shape)
            lower = shape * log_x - special.gammaln(shape + 1)
            return np.where(vanished, log1mexp(lower) if upper else lower, value)
        return value

    return differenced(tail, _STEP / np.sqrt(1 + np.exp(plain(log_shape))), log_shape, log_x)


@primitive
def log_beta_tail(log_a: Num, log_b: Num, logit_x: Num) -> Num:
    """log I_x(a, b). The upper tail is this with a and b swapped and the logit negated."""

    def tail(log_a: Array, log_b: Array, logit_x: Array) -> Array:
        a, b, logit = np.broadcast_arrays(np.exp(log_a), np.exp(log_b), logit_x)
        low, small = logit < 0, special.expit(-np.abs(logit))
        value = np.empty(low.shape)
        # Whichever of x and 1 - x is the smaller is the one known to full precision.
        value[low] = np.log(special.betainc(a[low], b[low], small[low]))
        value[~low] = np.log(special.betaincc(b[~low], a[~low], small[~low]))
        if (far := value < _UNDERFLOW).any():
            a, b, logit = a[far], b[far], logit[far]
            front = a * special.log_expit(logit) + b * special.log_expit(-logit)
            rest = _beta_fraction(a, b, special.expit(logit)) / a
            value[far] = front - special.betaln(a, b) + np.log(rest)
        if np.any(vanished := logit_x > -_UNDERFLOW):  # (1 - x)^b need not be small with 1 - x
            b = np.exp(log_b)
            upper = -b * logit_x - log_b - special.betaln(np.exp(log_a), b)
            return np.where(vanished, log1mexp(upper), value)
        return value

    smaller = np.exp(np.minimum(plain(log_a), plain(log_b)))
    return differenced(tail, _STEP / np.sqrt(1 + smaller), log_a, log_b, logit_x)


def _legendre_fraction(a: Array, x: Array) -> Array:
    rest = np.zeros_like(x)
    for j in range(30, 0, -1):
        rest = j * (j - a) / (x + 2 * j + 1 - a - rest)
    return 1 / (x + 1 - a - rest)


def _beta_fraction(a: Array, b: Array, x: Array) -> Array:
    rest = np.zeros_like(x)
    for m in range(30, -1, -1):
        rest = -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / (1 + rest)
        if m:
            rest = m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / (1 + rest)
    return 1 / (1 + rest)
