"""The generalized gamma in Prentice's form, which passes through the lognormal at q = 0.

With w = (log y - mu) / sigma and k = 1 / q², k exp(q w) has the gamma distribution of shape k.
"""

import numpy as np
from scipy import special

from suite.families.family import Average, Endless, Family, Reduction, Tie
from suite.families.quantity import Cases, Quantity
from suite.families.real import one_sided, residual_spread, standardized
from suite.numerics import TINY, Array, Num
from suite.numerics.incomplete import log_gamma_tail
from suite.numerics.jet import plain
from suite.numerics.removable import exp_excess, log1p_ratio, polynomial, stirling_error_of_inverse
from suite.numerics.stable import HALF_LOG_2PI, opaque

_SMALL_Q, _CENTRAL = 0.1, 0.7  # the |q| and |q w| within which the expansion is exact to rounding
_TERMS = 18  # of that expansion
_NEARLY_NORMAL = 1e-3  # a |q| below which quantiles come from Cornish and Fisher's series
_FAR_Q = 8.0  # a start from which a climb finds the limit of infinite q, if that is a maximum


def _logpdf(y: Quantity, mu: Quantity, sigma: Quantity, q: Quantity) -> Num:
    w = standardized(y.log, mu, sigma)
    scale = sigma.log + stirling_error_of_inverse(q.value**2) + HALF_LOG_2PI
    return -(w**2) * exp_excess(q.value * w) - scale - y.log


def _temme_coefficients() -> list[float]:
    """Those of η / (λ - 1) in powers of η, where η² / 2 = λ - 1 - log λ."""
    a = [0.0, 1.0]  # of λ - 1
    for n in range(2, _TERMS + 2):
        a.append((a[n - 1] - sum(j * a[j] * a[n + 1 - j] for j in range(2, n))) / (n + 1))
    return [(n + 1) * a[n + 1] - (n == 1) for n in range(_TERMS + 1)]


_TEMME = _temme_coefficients()


def _near_normal(w: Num, q: Num) -> Num:
    """log P(W > w) by Temme's uniform expansion, which is analytic in q through zero."""
    root, square = w * np.sqrt(2 * exp_excess(q * w)), q**2
    b: list[Num] = [0.0] * (_TERMS + 2)
    for n in range(_TERMS, 0, -1):
        b[n - 1] = _TEMME[n] + (n + 1) * square * b[n + 1]
    normal = special.log_ndtr(-root)
    hazard = np.exp(-(root**2) / 2 - HALF_LOG_2PI - normal)
    return normal + np.log1p(q * hazard * polynomial(q * root, b[:_TERMS]) / (1 + square * b[1]))


@opaque
def _log_survival(w: Num, q: Num) -> Num:
    """log P(W > w). It is the gamma's upper tail where q is positive, and else its lower."""

    def tail(case: int, w: Num, q: Num) -> Num:
        if case == 2:
            return _near_normal(w, q)
        log_shape = -np.log(q**2)
        return log_gamma_tail(log_shape, log_shape + q * w, bool(case))

    is_near = (np.abs(plain(q)) < _SMALL_Q) & (np.abs(plain(q) * plain(w)) < _CENTRAL)
    return Cases(np.where(is_near, 2, plain(q) > 0)).apply(tail, w, q)


def _quantile(u: Num, mu: Num, sigma: Num, q: Num) -> Array:
    z, is_near = special.ndtri(u), np.abs(q) < _NEARLY_NORMAL
    k, under = np.where(is_near, 1.0, q) ** -2.0, np.where(q > 0, u, 1 - u)
    x = np.where(q > 0, special.gammaincinv(k, u), special.gammainccinv(k, u))
    log_x = np.where(x > TINY, np.log(x), (np.log(under) + special.gammaln(k + 1)) / k)
    series = z - q * (z**2 + 2) / 6 + q**2 * z * (z**2 + 5) / 36
    return np.exp(mu + sigma * np.where(is_near, series, (log_x - np.log(k)) / q))


def _mean(mu: Num, sigma: Num, q: Num) -> Array:
    """exp(mu) Γ(k + sigma / q) / (Γ(k) k^(sigma / q)), by Stirling's formula with its error."""
    x = sigma * q
    growth = sigma**2 * (1 + x) * exp_excess(-np.log1p(x)) * log1p_ratio(x) ** 2
    error = stirling_error_of_inverse(q**2 / (1 + x)) - stirling_error_of_inverse(q**2)
    return np.where(x > -1, np.exp(mu + growth + error) / np.sqrt(1 + x), np.inf)


def _rivals(y: Array, mu: Array, average: Average) -> list[dict[str, Num]]:
    """Near each limit, where log y is a bound less or plus an exponential."""
    found = []
    for side in (1, -1):
        bound, gaps = one_sided(np.log(y), mu, -side)
        found.append({"mu": bound, "sigma": average(gaps) / _FAR_Q, "q": side * _FAR_Q})
    return found


GENGAMMA = Family(
    "gengamma",
    {"mu": "identity", "sigma": "log", "q": "identity"},
    "positive",
    logpdf=_logpdf,
    logcdf=lambda y, mu, sigma, q: _log_survival(-standardized(y.log, mu, sigma), -q.value),
    logsf=lambda y, mu, sigma, q: _log_survival(standardized(y.log, mu, sigma), q.value),
    quantile=_quantile,
    mean=_mean,
    variance=lambda mu, sigma, q: _mean(2 * mu, 2 * sigma, q) - _mean(mu, sigma, q) ** 2,
    guess=lambda y, average: np.log(y),
    start=lambda y, mu, average: {"sigma": residual_spread(np.log(y), mu, average)},
    multiplies="response",
    rivals=_rivals,
    endless=Endless("q", _FAR_Q / 2),
    reductions=[
        Reduction("lognormal", {"q": 0.0}),
        Reduction("weibull", {"q": 1.0}, tied={"mu": Tie("scale", 0), "sigma": Tie("shape", -1)}),
        Reduction(
            "gamma",
            {},
            tied={"mu": Tie("mu", 0), "sigma": Tie("shape", -0.5), "q": Tie("shape", -0.5)},
        ),
    ],
)
