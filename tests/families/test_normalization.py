"""A density of one's own must integrate to one. Each right one here is a textbook's."""

import re

import numpy as np
import pytest
from scipy import special, stats

import suite
from suite import Family, InputError, Model
from suite.families.normalization import require_normalized
from suite.families.quantity import Quantity

lgamma = special.gammaln


def normal(y, mu, sigma):
    return -(((y - mu) / sigma) ** 2) / 2 - np.log(sigma) - np.log(2 * np.pi) / 2


def student(y, nu, s):
    scale = special.betaln(0.5, nu / 2) + np.log(s * np.sqrt(nu))
    return -(nu + 1) / 2 * np.log1p((y / s) ** 2 / nu) - scale


def gamma(y, a, s):
    return (a - 1) * np.log(y) - y / s - lgamma(a) - a * np.log(s)


def beta(y, a, b):
    return (a - 1) * np.log(y) + (b - 1) * np.log1p(-y) - special.betaln(a, b)


def poisson(y, mu):
    return y * np.log(mu) - mu - lgamma(y + 1)


def negbin(y, mu, k):
    ways = lgamma(y + k) - lgamma(k) - lgamma(y + 1)
    return ways + k * np.log(k / (k + mu)) + y * np.log(mu / (k + mu))


def yule(y, rho):
    return np.log(rho) + lgamma(y + 1) + lgamma(rho + 1) - lgamma(y + rho + 2)


def binomial(y, p, trials):
    ways = lgamma(trials + 1) - lgamma(y + 1) - lgamma(trials - y + 1)
    return ways + y * np.log(p) + (trials - y) * np.log1p(-p)


def pareto(y, a):
    return np.log(a) - (a + 1) * np.log(y) + np.log(y >= 1)


def generalized_pareto(y, xi):
    return -(1 / xi + 1) * np.log1p(xi * y)


def two_peaks(y, far):
    return np.logaddexp(normal(y, 0, 1e-3) + np.log(0.7), normal(y, far, 1e-3) + np.log(0.3))


def log_cauchy(y, s):
    return -np.log(np.pi * s * y) - np.log1p((np.log(y) / s) ** 2)


def double_gamma(y, mu, a):
    return gamma(abs(y - mu), a, 1.0) - np.log(2)


def even(y, mu):
    return poisson(y / 2, mu) + np.log(y % 2 == 0)


# A density, its support and parameters, a value of y, and whether its whole mass is within reach.
CASES = [
    *(
        (normal, "real", {"mu": mu, "sigma": s}, mu + z * s, True)
        for mu, s, z in [(0, 1, 0), (1e9, 1, 1), (0, 1e-30, 2), (-1e40, 1e38, 1), (5, 1e-6, 1e5)]
    ),
    *((student, "real", {"nu": nu, "s": 1e-5}, 3.0, nu > 0.1) for nu in (0.01, 0.3, 1, 1e9)),
    *((gamma, "positive", {"a": a, "s": 1e7}, a * 1e7, a > 0.02) for a in (0.002, 0.05, 1, 1e10)),
    *((beta, "unit", {"a": a, "b": a}, 0.5, a > 0.1) for a in (0.01, 0.5, 3, 1e8)),
    *(
        (poisson, "count", {"mu": mu}, round(mu), mu < 1e13)
        for mu in (1e-9, 3, 4e3, 1e6, 1e9, 1e14)
    ),
    *((negbin, "count", {"mu": 1e5, "k": k}, 1e5, True) for k in (0.01, 2, 1e11)),
    *((yule, "count", {"rho": rho}, 2, rho > 0.1) for rho in (0.05, 0.5, 1, 4)),
    *((binomial, "successes", {"p": 0.3, "trials": n}, n // 3, True) for n in (1, 20, 10**8)),
    (pareto, "positive", {"a": 0.5}, 7.0, True),
    *((generalized_pareto, "positive", {"xi": xi}, 0.1, xi > -1) for xi in (-3, -0.4, 5)),
    (two_peaks, "real", {"far": 1234.5}, 0.0, True),
    (log_cauchy, "positive", {"s": 1}, 1.0, False),
    (double_gamma, "real", {"mu": 3.0, "a": 0.1}, 3.5, False),
    *((even, "count", {"mu": mu}, 2 * mu, mu < 1e3) for mu in (4, 1e7)),
]


@pytest.mark.parametrize(("logpdf", "support", "values", "y", "is_in_reach"), CASES)
def test_a_right_density_passes_and_a_multiple_of_it_does_not(
    logpdf, support, values, y, is_in_reach
):
    def check(factor):
        names = {name: "identity" for name in values if name != "trials"}
        family = Family("own", names, support, lambda y, **p: logpdf(y, **p) + np.log(factor))
        params = {name: Quantity(np.float64(x)) for name, x in values.items()}
        require_normalized(family, float(y), params, np.array([]))

    check(1)
    for factor in (0.5, 1.1) if is_in_reach else ():
        with pytest.raises(InputError) as refusal:
            check(factor)
        assert float(re.search(r" to (\S+), not 1", str(refusal.value))[1]) == pytest.approx(
            factor, rel=0.01
        )


RNG = np.random.default_rng(0)
X = RNG.normal(size=60)
DATA = {"x": X, "y": 3 + X + RNG.normal(size=60), "c": RNG.poisson(np.exp(X)), "t": np.exp(X)}
LOCATION_SCALE = {"mu": "identity", "sigma": "log"}


@pytest.mark.parametrize("backend", ["auto", "statsmodels"])
@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "y ~ x"},
        {"formula": "log(t) ~ 1"},
        {"formula": "y ~ x", "params": {"sigma": "~ x"}},
        {"response": "y", "params": {"mu": 0, "sigma": 2}},
        {"response": "y", "components": 2},
        {"formula": "y ~ x", "weights": "c"},
    ],
)
def test_a_normal_without_its_constant_is_refused_with_the_integral(keys, backend):
    bare = Family(
        "bare", LOCATION_SCALE, "real", lambda y, **p: normal(y, **p) + np.log(2 * np.pi) / 2
    )
    with pytest.raises(InputError, match=r"model 'm'.*'bare' integrates to 2\.50663, not 1"):
        suite.compare({"m": Model(**keys, family=bare)}, DATA, backend=backend)
    right = Family("right", LOCATION_SCALE, "real", normal)
    assert suite.fit(Model(**keys, family=right), DATA, backend=backend).is_sound


def test_a_dropped_term_that_leaves_no_maximum_is_refused():
    family = Family(
        "bare", LOCATION_SCALE, "real", lambda y, **p: normal(y, **p) + np.log(p["sigma"])
    )
    with pytest.raises(InputError, match="not 1"):
        suite.fit(Model("y ~ x", family=family), {"x": X, "y": 100 * DATA["y"]})


@pytest.mark.parametrize("zero", [None, "inflated", "hurdle"])
def test_counts_without_their_factorial_are_refused(zero):
    bare = Family("bare", {"mu": "log"}, "count", lambda y, mu: y * np.log(mu) - mu)
    with pytest.raises(InputError, match="probabilities of 'bare' sum to"):
        suite.fit(Model("c ~ x", family=bare, zero=zero), DATA)


def test_a_right_density_at_its_boundary_is_not_refused():
    counts = stats.binom.rvs(10, 0.5, size=80, random_state=1)
    family = Family("own", {"mu": "log", "k": "log"}, "count", negbin)
    suite.fit(Model(response="y", family=family), {"y": counts})
