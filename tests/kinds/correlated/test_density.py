"""The likelihood, its derivatives, draws and forecasts, against one dense normal distribution."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import linalg, stats
from statsmodels.tools.numdiff import approx_fprime
from statsmodels.tsa.arima_process import arma_acf

import suite
from suite import Model, Study
from suite.design import common_rows
from suite.likelihood.registry import bind
from tests.kinds.correlated.dense_oracle import STRUCTURES, TREE, correlation, panel, same


def bound(data, text, formula="y ~ x", **keys):
    model = Model(formula, correlation=text, matrix=TREE if "known" in text else None, **keys)
    return bind("m", model, common_rows(Study.of(model, data)))


def somewhere(likelihood, seed=0):
    theta = np.random.default_rng(seed).normal(0, 0.4, likelihood.size)
    theta[: likelihood.effects.first] += likelihood.conditional.starts[0]
    linked = likelihood.estimate(theta)[0]
    return theta, {e.name: e.link.inverse(x) for e, x in zip(likelihood.estimands, linked)}


def assert_derivatives(likelihood, theta):
    _, gradient, hessian = likelihood.evaluate(theta[None])
    assert_allclose(gradient[0], approx_fprime(theta, likelihood.value, centered=True), 1e-5, 1e-5)
    slopes = approx_fprime(
        theta, lambda x: likelihood.evaluate(x[None], 1).gradient[0], 1e-4, centered=True
    )
    assert_allclose(hessian[0], slopes, atol=2e-4 * np.abs(slopes).max())


def line(v, data):
    return v["mu.Intercept"] + v["mu.x"] * data.x.to_numpy()


@pytest.mark.parametrize("text", STRUCTURES)
def test_each_structure(text):
    data = panel(groups=25)
    likelihood = bound(data, text)
    theta, v = somewhere(likelihood)
    covariance = v["sigma"] ** 2 * correlation(text, v, data)
    expected = stats.multivariate_normal(line(v, data), covariance).logpdf(data.y)
    assert likelihood.value(theta) == pytest.approx(expected, rel=1e-10)
    assert likelihood.pointwise(theta).sum() == pytest.approx(expected, rel=1e-10)
    assert_derivatives(likelihood, theta)
    drawn = likelihood.simulate(theta, np.random.default_rng(0), 6_000).values[0]
    assert_allclose(np.cov(drawn.T), covariance, atol=0.09 * v["sigma"] ** 2)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 3), st.integers(1, 3), st.integers(0, 99), st.sampled_from([0, 0.3]))
def test_a_long_series_with_or_without_gaps(p, q, seed, lost):
    rng = np.random.default_rng(seed)
    t = np.flatnonzero(rng.random(450) >= lost)
    data = pd.DataFrame({"t": t, "y": rng.normal(size=len(t))})
    likelihood = bound(data, f"arma(t, p = {p}, q = {q})", "y ~ 1")
    theta = np.r_[0.0, 0.0, rng.normal(size=p + q)]
    linked = likelihood.estimate(theta)[0]
    mu, sigma, *own = (e.link.inverse(x) for e, x in zip(likelihood.estimands, linked))
    matrix = linalg.toeplitz(arma_acf(np.r_[1, -np.array(own[:p])], np.r_[1, own[p:]], 450))
    normal = stats.Covariance.from_cholesky(sigma * np.linalg.cholesky(matrix[np.ix_(t, t)]))
    expected = stats.multivariate_normal(np.full(len(t), mu), normal).logpdf(data.y)
    assert likelihood.value(theta) == pytest.approx(expected, rel=1e-7)


def slopes(v, d):
    a, b = v["mu.sd(Intercept | g)"], v["mu.sd(x | g)"]
    z, c = np.c_[np.ones(len(d)), d.x], a * b * v["mu.cor(Intercept, x | g)"]
    return z @ np.array([[a * a, c], [c, b * b]]) @ z.T * same(d.g)


def intercepts(*names):
    return lambda v, d: sum(v[f"mu.sd(Intercept | {name})"] ** 2 * same(d[name]) for name in names)


EFFECTS = {
    "(x | g)": slopes,
    "(1 | g) + (1 | h)": intercepts("g", "h"),
    "(1 | across)": intercepts("across"),
    "(1 | g) + (1 | across)": intercepts("g", "across"),
}


def covariance_of(terms, text, v, data):
    sigma = np.exp(v["sigma.Intercept"] + v["sigma.u"] * data.u.to_numpy())
    return np.outer(sigma, sigma) * correlation(text, v, data) + EFFECTS[terms](v, data)


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("text", ["arma(t | g, p = 2, q = 1)", "exponential(t, u | g)"])
@pytest.mark.parametrize("terms", EFFECTS)
def test_with_random_effects_and_a_predictor_on_sigma(terms, text, reml):
    data = panel()
    likelihood = bound(data, text, f"y ~ x + {terms}", params={"sigma": "~ u"}, reml=reml)
    theta, v = somewhere(likelihood)
    covariance, x = covariance_of(terms, text, v, data), np.c_[np.ones(len(data)), data.x]
    expected = stats.multivariate_normal(line(v, data), covariance).logpdf(data.y)
    if reml:
        expected -= np.linalg.slogdet(x.T @ np.linalg.solve(covariance, x) / (2 * np.pi))[1] / 2
    assert likelihood.value(theta) == pytest.approx(expected, rel=1e-10)
    assert_derivatives(likelihood, theta)
    assert_derivatives(
        plain := bound(data, text, f"y ~ x + {terms}", reml=reml), somewhere(plain)[0]
    )


def test_a_lognormal_curve_with_a_random_multiplier_and_a_spread_that_follows_it():
    data = panel().assign(y=lambda d: np.exp(d.y / 5))
    params = {"mu": "a * exp(b * x)", "a": "~ 1 + (1 | g)", "sigma": "s * exp(b * u)"}
    likelihood = bound(data, "ar1(t | g)", None, response="y", family="lognormal", params=params)
    theta, v = somewhere(likelihood)
    shape, sigma = (np.exp(v["b"] * data[name].to_numpy()) for name in "xu")
    covariance = v["s"] ** 2 * np.outer(sigma, sigma) * correlation("ar1(t | g)", v, data)
    covariance += v["a.sd(Intercept | g)"] ** 2 * np.outer(shape, shape) * same(data.g)
    expected = stats.multivariate_normal(v["a.Intercept"] * shape, covariance).logpdf(
        np.log(data.y)
    )
    assert likelihood.value(theta) == pytest.approx(expected - np.log(data.y).sum(), rel=1e-10)
    assert_derivatives(likelihood, theta)


@pytest.mark.parametrize("text", ["arma(t | g, p = 2, q = 1)", "gaussian(t, u | g, nugget = TRUE)"])
@pytest.mark.parametrize("terms", EFFECTS)
def test_forecasts_are_the_conditional_normal(terms, text):
    data = panel()
    new = data[:12].assign(t=np.arange(12.0, 24), u=0.3, g=lambda d: d.g.where(d.index > 2, 99))
    likelihood = bound(data, text, f"y ~ x + {terms}", params={"sigma": "~ u"})
    theta, v = somewhere(likelihood)
    both, n = pd.concat([data, new]), len(data)
    covariance = covariance_of(terms, text, v, both)
    weights = np.linalg.solve(covariance[:n, :n], covariance[:n, n:])
    rows = suite.data.load(new)
    assert_allclose(
        likelihood.means(theta, rows)[0], line(v, new) + (data.y - line(v, data)) @ weights
    )
    left = covariance[n:, n:] - covariance[n:, :n] @ weights
    assert_allclose(likelihood.latent_variance(theta, rows), left.diagonal())


def test_innovations_are_the_errors_over_their_cholesky_factor():
    data = panel().sort_values(["g", "t"])
    likelihood = bound(data, text := "arma(t | g, p = 2, q = 1)")
    theta, v = somewhere(likelihood)
    root = v["sigma"] * np.linalg.cholesky(correlation(text, v, data))
    assert_allclose(likelihood.innovations(theta), np.linalg.solve(root, data.y - line(v, data)))
