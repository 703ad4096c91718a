"""Functions whose formulas are 0 / 0 at zero, with exact derivatives through that point."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from suite.numerics.jet import Num
from suite.numerics.stable import below, locally, stirling_error, where

_NEAR = 0.05  # within this of zero a series takes over; beyond it, curvatures keep 11 digits
_POWERS = np.arange(14)  # enough for the slowest series here to reach rounding at _NEAR


def polynomial(x: Num, coefficients: Sequence[Num]) -> Num:
    """Σ_n coefficients[n] x^n, by Horner's rule."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = x * total + coefficient
    return total


def _through_zero(formula: Callable[[Num], Num], series: Num) -> Callable[[Num], Num]:
    def function(x: Num) -> Num:
        near = below(abs(x), _NEAR)
        close = polynomial(where(near, x, 0.0), series)
        return where(near, close, formula(where(near, _NEAR, x)))

    return lambda x: locally(function, x)


log1p_ratio = _through_zero(lambda x: np.log1p(x) / x, (-1.0) ** _POWERS / (_POWERS + 1))
expm1_ratio = _through_zero(lambda x: np.expm1(x) / x, 1 / special.factorial(_POWERS + 1))
exp_excess = _through_zero(lambda x: (np.expm1(x) - x) / x**2, 1 / special.factorial(_POWERS + 2))

# Stirling's error at 1 / x, which is 0 for an infinite argument.
stirling_error_of_inverse = _through_zero(
    lambda x: stirling_error(1 / x),
    [0, 1 / 12, 0, -1 / 360, 0, 1 / 1260, 0, -1 / 1680, 0, 1 / 1188],
)

# (log Γ(1 - x) - γ x) / x², with Euler's γ; on plain arrays.
log_gamma_excess = _through_zero(
    lambda x: (special.gammaln(1 - x) - np.euler_gamma * x) / x**2,
    special.zeta(_POWERS + 2) / (_POWERS + 2),
)
