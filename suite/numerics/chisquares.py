"""The distribution of a weighted sum of independent chi-squares."""

import numpy as np

from suite.numerics.jet import Array
from suite.numerics.tolerances import ROUNDING, TIE


def weighted_chi2_sf(x: float, weights: Array) -> float:
    """P(Σ w Z² > x) for weights from 0, with its relative accuracy kept far into the tail.

    The moment generating function is inverted along a ray from its saddle point, on which the
    integrand dies off quickly and hardly oscillates.
    """
    from scipy import integrate, optimize

    if x <= 0 or not (weights > 0).any():
        return float(x <= 0)
    x, weights = x / weights.max(), weights / weights.max()
    if x > 3_000 + 10 * len(weights):
        return 0.0

    side = 1 if x > weights.sum() else -1  # left of the pole at 0, it gives the lower tail

    def exponent(s: complex) -> complex:
        return -np.log(1 - 2 * weights * s).sum() / 2 - s * x - np.log(side * s)

    def slope(s: float) -> float:
        return (weights / (1 - 2 * weights * s)).sum() - x - 1 / s

    far_end = 0.5 - ROUNDING if side > 0 else -(len(weights) + 2) / x
    saddle = optimize.brentq(slope, side * ROUNDING, far_end)
    curvature = 2 * ((weights / (1 - 2 * weights * saddle)) ** 2).sum() + saddle**-2
    step, top = np.exp(1j * np.pi / 3) / np.sqrt(curvature), exponent(saddle).real

    def integrand(log: float) -> float:
        return (np.exp(exponent(saddle + np.exp(log) * step) - top + log) * step).imag

    area = integrate.quad(integrand, -35, 40, points=[-3, 0, 3], epsabs=0, epsrel=TIE, limit=200)[0]
    tail = float(np.exp(top) * area / np.pi)
    return tail if side > 0 else 1 - tail
