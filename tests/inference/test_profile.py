"""Profile intervals, against likelihoods that SciPy maximizes and solves."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import suite
from suite import Model

DEPTH = stats.chi2.ppf(0.95, 1)
X = np.arange(1.0, 9.0)
P = np.array([1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7])


def ends(fit, name):
    return fit.coefficients.loc[name, ["lower", "upper"]].to_numpy(float)


def highest(loglik, low, high):
    options = {"bounds": (low, high), "method": "bounded", "options": {"xatol": 1e-11}}
    return -optimize.minimize_scalar(lambda x: -loglik(x), **options).fun


def binomial_ends(successes, trials, depth=DEPTH):
    def excess(p):
        logs = stats.binom.logpmf(successes, trials, [successes / trials, p])
        return 2 * (logs[0] - logs[1]) - depth

    share = successes / trials
    return [
        optimize.brentq(excess, 1e-12, share) if successes else 0.0,
        optimize.brentq(excess, share, 1 - 1e-12) if successes < trials else 1.0,
    ]


@given(st.integers(0, 30), st.integers(0, 30), st.sampled_from([0.5, 0.95, 0.999]))
def test_a_proportion_at_any_count_and_level(successes, failures, level):
    trials = max(successes + failures, 1)
    model = Model(response="y", family="binomial", trials=trials)
    fit = suite.fit(model, {"y": [successes]}, intervals="profile", level=level)
    expected = binomial_ends(successes, trials, stats.chi2.ppf(level, 1))
    assert_allclose(ends(fit, "p"), expected, atol=1e-6)


@given(st.sampled_from([1e-7, 1.0, 1e6]), st.sampled_from([0.0, 2000.0]))
def test_a_normal_slope_in_any_units(unit, shift):
    fit = suite.fit("p ~ x", {"p": P, "x": (X + shift) * unit}, intervals="profile")
    line = stats.linregress(X, P)
    half = line.stderr * stats.t.ppf(0.975, 6)
    assert_allclose(ends(fit, "mu.x") * unit, line.slope + np.array([-half, half]), rtol=1e-6)


def test_each_share_has_its_binomial_interval():
    model = Model(response="y", family="categorical", levels=list("abcd"))
    fit = suite.fit(model, {"y": list("aaabbc")}, intervals="profile")
    for level, count in zip("abcd", (3, 2, 1, 0)):
        assert_allclose(ends(fit, f"p[{level}]"), binomial_ends(count, 6), atol=1e-5)


def test_separation_is_one_sided():
    y = np.array([0, 0, 0, 0, 1, 1, 1, 1])
    fit = suite.fit(Model("y ~ x", family="binomial"), {"y": y, "x": X}, intervals="profile")
    lower, upper = ends(fit, "p.x")
    top = highest(lambda a: stats.bernoulli.logpmf(y, special.expit(a + lower * X)).sum(), -20, 9)
    assert upper == np.inf
    assert -2 * top == pytest.approx(DEPTH, abs=1e-4)

    derived = fit.derive(["exp(x)", "exp(-x)", "-Intercept / x"]).table.to_numpy()[:, [0, 2, 3]]
    assert_allclose(derived[0], [np.inf, np.exp(lower), np.inf], rtol=1e-4)
    assert_allclose(derived[1], [0, 0, np.exp(-lower)], rtol=1e-4)
    assert np.isnan(derived[2, 0])
    for middle in derived[2, 1:]:
        chance = lambda b, at=middle: special.expit(b * (X - at))  # noqa: E731
        top = highest(lambda b, f=chance: stats.bernoulli.logpmf(y, f(b)).sum(), 0, 6)
        assert -2 * top == pytest.approx(DEPTH, abs=1e-4)


def test_a_dispersion_at_infinity_comes_back_when_it_helps():
    y = np.array([1, 4, 2, 6, 4, 7, 3, 5])
    fit = suite.fit(Model(response="y", family="negbin"), {"y": y}, intervals="profile")

    def deviance(mu, theta):
        return 2 * (fit.loglik - stats.nbinom.logpmf(y, theta, theta / (theta + mu)).sum())

    assert (fit.status, ends(fit, "theta")[1]) == ("boundary", np.inf)
    assert deviance(4, ends(fit, "theta")[0]) == pytest.approx(DEPTH, abs=1e-4)
    for mu in ends(fit, "mu"):
        least = -highest(lambda log, mu=mu: -deviance(mu, np.exp(log)), -3, 12)
        assert least == pytest.approx(DEPTH, abs=1e-4)


def test_an_edge_at_a_finite_coefficient():
    model = Model("y ~ 1", family="binomial", trials=10, link="identity")
    fit = suite.fit(model, {"y": [0]}, intervals="profile")
    assert_allclose(ends(fit, "p.Intercept"), binomial_ends(0, 10), atol=1e-6)


def test_a_curve_that_may_be_a_line_has_no_upper_end():
    y = np.array([1.2, 1.7, 3.3, 3.7, 5.2, 5.4, 7.1, 7.3])
    model = Model(response="y", params={"mu": "V * x / (K + x)"})
    fit = suite.fit(model, {"y": y, "x": X}, intervals="profile")
    lower, upper = ends(fit, "K")
    squares = np.linalg.lstsq((X / (lower + X))[:, None], y)[1][0]
    assert (fit.status, upper) == ("ok", np.inf)
    assert 8 * np.log(squares / 8 / fit.estimates[-1] ** 2) == pytest.approx(
        8 * np.log1p(stats.f.ppf(0.95, 1, 6) / 6), abs=1e-4
    )


def test_a_profile_does_not_climb_a_spike():
    y = np.array([1.2, 1.7, 3.3, 3.7, 5.2, 5.4, 7.1, 7.3])
    fit = suite.fit(Model("y ~ x", family="student_t"), {"y": y, "x": X}, intervals="profile")
    at_end = Model("y ~ x", family="student_t", params={"nu": ends(fit, "nu")[0]})
    assert 2 * (fit.loglik - suite.fit(at_end, {"y": y, "x": X}).loglik) == pytest.approx(
        DEPTH, abs=1e-4
    )


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ({"family": "weibull", "censor": {"right": "x > 6"}}, "shape"),
        ({"family": "gamma", "truncate": {"lower": 0.2}}, "shape"),
        ({"family": "lognormal", "rounded": 0.1, "weights": "x"}, "sigma"),
        ({"family": "gamma", "link": "inverse"}, "mu"),
        ({"family": "exponential", "link": "sqrt"}, "mu"),
    ],
)
def test_fixing_a_parameter_at_an_end_costs_the_critical_deviance(keys, name):
    data = {"p": P, "x": X}
    fit = suite.fit(Model(response="p", **keys), data, intervals="profile")
    assert ends(fit, name)[0] < ends(fit, name)[1]
    for end in ends(fit, name):
        free = {key: value for key, value in keys.items() if key != "link"}
        held = suite.fit(Model(response="p", params={name: end}, **free), data)
        assert 2 * (fit.loglik - held.loglik) == pytest.approx(DEPTH, abs=1e-4)


def test_a_multivariate_mean_has_its_univariate_interval():
    model = Model(response=["p", "x"], family="mvnormal")
    fit = suite.fit(model, {"p": P, "x": X}, intervals="profile")
    half = P.std() * np.sqrt(np.expm1(DEPTH / 8))
    assert_allclose(ends(fit, "mu[p]"), [P.mean() - half, P.mean() + half], rtol=1e-6)


def test_a_mixture_keeps_its_labels():
    y = np.r_[P, P[:4] + 200]
    model = Model(response="y", components=2, params={"sigma": 4.0})
    fit = suite.fit(model, {"y": y}, intervals="profile")
    assert_allclose(ends(fit, "weight[1]"), binomial_ends(8, 12), atol=1e-5)
    assert_allclose(ends(fit, "mu[1]"), P.mean() + np.sqrt(2 * DEPTH) * np.array([-1, 1]), 1e-5)


def test_an_aliased_column_has_no_interval():
    fit = suite.fit("p ~ x + I(2 * x)", {"p": P, "x": X}, intervals="profile")
    assert np.isnan(ends(fit, "mu.I(2 * x)")).all()
    assert np.isnan(ends(fit, "mu.x")).all() and np.isfinite(ends(fit, "mu.Intercept")).all()


def test_functions_whose_range_ends_or_is_unbounded():
    data = {"y": [1.2, 0.7, 2.9, 2.1, 1.5, 3.8, 1.4, 2.7], "x": X}
    fit = suite.fit("y ~ x", data, intervals="profile")
    lower, upper = ends(fit, "mu.x")
    found = fit.derive(["x^2", "1 / x"]).table[["lower", "upper"]]
    assert lower < 0 < upper
    assert_allclose(found, [[0, upper**2], [1 / upper, np.inf]], atol=1e-5)
