"""Each prior as SciPy's distribution, for its quantiles, and with another width."""

from collections.abc import Callable
from typing import Any

import numpy as np

from suite.spec.priors import Prior

# Each takes scipy.stats, and then the prior's arguments. A half distribution is the whole one,
# which its support cuts.
_IN_SCIPY: dict[str, Callable[..., Any]] = {
    "Normal": lambda stats, mu, sigma: stats.norm(mu, sigma),
    "StudentT": lambda stats, nu, mu, sigma: stats.t(nu, mu, sigma),
    "Cauchy": lambda stats, alpha, beta: stats.cauchy(alpha, beta),
    "Logistic": lambda stats, mu, s: stats.logistic(mu, s),
    "HalfNormal": lambda stats, sigma: stats.norm(0, sigma),
    "HalfStudentT": lambda stats, nu, sigma: stats.t(nu, 0, sigma),
    "HalfCauchy": lambda stats, beta: stats.cauchy(0, beta),
    "Exponential": lambda stats, lam: stats.expon(scale=1 / lam),
    "Gamma": lambda stats, alpha, beta: stats.gamma(alpha, scale=1 / beta),
    "InverseGamma": lambda stats, alpha, beta: stats.invgamma(alpha, scale=beta),
    "LogNormal": lambda stats, mu, sigma: stats.lognorm(sigma, scale=np.exp(mu)),
    "Beta": lambda stats, alpha, beta: stats.beta(alpha, beta),
    "Uniform": lambda stats, lower, upper: stats.uniform(lower, upper - lower),
    "TruncatedNormal": lambda stats, mu, sigma, lower, upper: stats.truncnorm(
        (lower - mu) / sigma, (upper - mu) / sigma, mu, sigma
    ),
}
# The power of the width that multiplies an argument: a scale grows with it, and a concentration
# falls with its square.
_SCALE, _CONCENTRATIONS = {"sigma": 1}, {"alpha": -2, "beta": -2}
_POWERS = {
    **dict.fromkeys(
        ("Normal", "StudentT", "HalfNormal", "HalfStudentT", "LogNormal", "TruncatedNormal"), _SCALE
    ),
    **dict.fromkeys(("Gamma", "InverseGamma", "Beta"), _CONCENTRATIONS),
    **dict.fromkeys(("Cauchy", "HalfCauchy"), {"beta": 1}),  # noqa: RUF024 (it is never changed)
    "Logistic": {"s": 1},
    "Exponential": {"lam": -1},
    "Dirichlet": {"a": -2},
    "Uniform": {},
}


class Truncated:
    """The prior of one number, between `lower` and `upper`, where it has this `mass`."""

    def __init__(self, prior: Prior, lower: float, upper: float) -> None:
        from scipy import stats

        law, support = _IN_SCIPY[prior.name](stats, **prior.arguments), prior.support
        ends = np.clip([lower, upper], *support)
        # The upper tail keeps its digits only as a survival function.
        is_above = ends[0] > law.median()
        tail, self._quantile = (law.sf, law.isf) if is_above else (law.cdf, law.ppf)
        self._chances = np.sort(tail(ends))
        self.mass = float(np.ptp(self._chances) / np.ptp(tail(support)))

    def quantiles(self, shares: np.ndarray) -> np.ndarray:
        """Each leaves its share of the mass on one side, which is the same for all."""
        return self._quantile(self._chances[0] + shares * np.ptp(self._chances))

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.quantiles(rng.uniform(size=count))


def widened(prior: Prior, width: float) -> Prior:
    """About `width` times as wide, around the same centre. A uniform prior is left as it is."""
    arguments = dict(prior.arguments)
    for name, power in _POWERS[prior.name].items():
        value = np.multiply(arguments[name], width**power).tolist()
        arguments[name] = tuple(value) if prior.is_joint else value
    return Prior(prior.name, arguments)
