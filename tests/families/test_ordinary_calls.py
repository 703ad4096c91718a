"""Families written with calls that jets cannot enter, or that branch."""

import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import Family, Model
from suite.numerics import Jet
from suite.numerics.differences import Differentiable

RNG = np.random.default_rng(0)
X = RNG.normal(size=60)
DATA = {"x": X, "y": 1 + X + RNG.normal(size=60), "w": RNG.gamma(3, np.exp(X / 2))}
LOCATION_SCALE = {"mu": "identity", "sigma": "log"}


def by_math(y, mu, shape):
    if shape <= 0:
        raise ValueError("no such shape")
    return shape * math.log(shape * y / mu) - math.log(y) - y * shape / mu - math.lgamma(shape)


def by_stats(y, mu, shape):
    return stats.gamma.logpdf(y, shape, scale=mu / shape)


def by_where(y, mu, shape):
    y /= 1.0  # in place
    log = special.xlogy(shape, shape * y / mu) - np.log(y) - y * shape / mu - special.gammaln(shape)
    return np.where(y > 0, log, -np.inf)


@pytest.mark.parametrize(
    ("logpdf", "backend"),
    [(by_math, "newton"), (by_stats, "statsmodels"), (by_stats, "pymc"), (by_where, "pymc")],
)
def test_a_gamma_regression(logpdf, backend):
    family = Family("own", {"mu": "log", "shape": "log"}, "positive", logpdf)
    fit = suite.fit(Model("w ~ x", family=family), DATA, backend=backend)
    twin = suite.fit(Model("w ~ x", family="gamma"), DATA)
    glm = sm.GLM(DATA["w"], sm.add_constant(X), sm.families.Gamma(sm.families.links.Log())).fit()
    assert_allclose(fit.estimates[:2], glm.params, rtol=1e-4)
    assert fit.loglik == pytest.approx(twin.loglik, abs=1e-8)
    assert_allclose(fit.coefficients.se, twin.coefficients.se, rtol=1e-5)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.floats(-4, 6), st.floats(-1e4, 1e4), st.floats(-6, 6), st.floats(-1, 3))
def test_differences_suit_any_units(log_unit, origin, z, log_df):
    """Against the closed derivatives of Student's t in its centre and its scale."""
    scale, df = 10**log_unit, math.exp(log_df)
    centre, y = origin * scale, (origin + z) * scale
    density = Differentiable(lambda m, s: stats.t.logpdf(y, df, m, s), None, [True, False])
    jet = density(Jet.input(np.array([centre]), 0), Jet.input(np.array([scale]), 1))
    pull, bend = (df + 1) * z / (df + z * z), (df + 1) * (df - z * z) / (df + z * z) ** 2
    assert_allclose(np.r_[jet.first[0], jet.first[1]] * scale, [pull, z * pull - 1], atol=1e-7)
    second = np.r_[jet.second[0, 0], jet.second[0, 1], jet.second[1, 1]] * scale**2
    assert_allclose(second, [-bend, -z * bend - pull, 1 - 2 * z * pull - z * z * bend], atol=1e-3)


def test_differences_do_not_straddle_a_corner():
    jet = Differentiable(np.abs, None, [True])(Jet.input(np.array([-1e-4, 1e-3, 0.5]), 0))
    assert_allclose([jet.first[0], jet.second[0, 0]], [[-1, 1, 1], [0, 0, 0]], atol=1e-8)


def test_a_corner_is_found_without_being_declared():
    def logpdf(y, mu, sigma):
        return np.where(y > mu, mu - y, y - mu) / sigma - np.log(2 * sigma)

    y = DATA["y"][:59]
    fit = suite.fit(
        Model(response="y", family=Family("own", LOCATION_SCALE, "real", logpdf)), {"y": y}
    )
    median, scale = stats.laplace.fit(y)
    assert_allclose(fit.estimates, [median, scale], rtol=1e-6)
    assert_allclose(fit.coefficients.se, scale / np.sqrt(59), rtol=0.01)


def test_so_is_one_on_the_log_scale():
    def logpdf(y, mu, sigma):
        return -np.abs(np.log(y) - mu) / sigma - np.log(2 * sigma * y)

    w = DATA["w"][:59]
    family = Family("own", LOCATION_SCALE, "positive", logpdf)
    fit = suite.fit(Model(response="w", family=family), {"w": w})
    assert_allclose(fit.estimates, stats.laplace.fit(np.log(w)), rtol=1e-6)


def raising(y, mu, sigma):
    if np.any(sigma < 2):
        raise RuntimeError("too narrow")
    return stats.norm.logpdf(y, mu, sigma)


@pytest.mark.parametrize(
    ("logpdf", "words"),
    [
        (raising, ["raised RuntimeError: too narrow", "sigma = 2."]),
        (lambda y, mu, sigma: {}["key"], ["raised KeyError", "y = ", "mu = "]),
        (lambda y, mu, sigma: np.log(-sigma), ["is NaN", "sigma = 3."]),
    ],
)
def test_a_fault_is_shown_with_its_parameters_and_costs_one_model(logpdf, words):
    family = Family("own", LOCATION_SCALE, "real", logpdf, start=lambda *_: {"sigma": 3.0})
    fits = suite.compare(
        {"own": Model("y ~ 1", family=family), "plain": Model("y ~ x")},
        {k: v[:12] for k, v in DATA.items()},
    ).fits
    assert (fits["own"].status, fits["plain"].status) == ("failed", "ok")
    assert [word for word in words if word not in fits["own"].notes[0]] == []


def test_a_parameter_at_which_the_density_stops_is_an_end_of_the_support():
    y = DATA["w"]
    uniform = Family("flat", {"top": "log"}, "positive", lambda y, top: np.log((y <= top) / top))
    fit = suite.fit(Model(response="w", family=uniform), DATA)
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(-60 * np.log(y.max()), abs=1e-5))

    def logpdf(y, c, start, scale):
        return stats.weibull_min.logpdf(y, c, start, scale)

    own = Family("shifted", {"start": "identity", "c": "log", "scale": "log"}, "real", logpdf)
    fit = suite.fit(Model(response="w", family=own, start={"start": 0}), DATA)
    assert fit.loglik >= stats.weibull_min.logpdf(y, *stats.weibull_min.fit(y)).sum() - 1e-6
    assert fit.coefficients["estimate"]["c"] < 2  # where no standard error holds (Smith, 1985)
    assert fit.status == "boundary" and fit.coefficients["se"].isna().all()
