"""Posterior modes against conjugate formulas and direct maximization."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats

import suite
from suite import InputError, Model

X = np.arange(1.0, 9)
DATA = {
    "x": X,
    "y": np.array([1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7]),
    "c": np.array([1, 0, 4, 2, 9, 3, 17, 8]),
    "w": np.array([1, 2, 1, 3, 1, 2, 1, 4]),
}


def frogs(prior, seen=6, **keys):
    model = Model(response="y", family="binomial", trials=10, priors={"p": prior}, **keys)
    return suite.fit(model, {"y": [seen]})


@pytest.mark.parametrize("link", ["logit", "probit", "identity"])
def test_the_mode_has_no_jacobian_whatever_the_link(link):
    fit = frogs("Beta(2, 2)", link=link)
    assert (fit.backend, fit.status) == ("pymc", "ok")
    assert fit.estimates == pytest.approx([7 / 12], abs=1e-7)
    assert fit.loglik == pytest.approx(stats.binom.logpmf(6, 10, 7 / 12), abs=1e-7)


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(0, 10), st.floats(1.5, 50), st.floats(1.5, 50))
def test_beta_binomial(seen, a, b):
    fit = frogs(f"Beta({a}, {b})", seen)
    assert fit.estimates == pytest.approx([(seen + a - 1) / (8 + a + b)], abs=1e-6)
    assert fit.k == pytest.approx(10 / (8 + a + b), abs=1e-6)


def test_gamma_poisson_with_weights_and_an_intercept_for_the_constant():
    model = Model("c ~ 1", family="poisson", weights="w", priors={"mu": "Gamma(3, 2)"})
    mode = (DATA["c"] @ DATA["w"] + 2) / (DATA["w"].sum() + 2)
    assert np.exp(suite.fit(model, DATA).estimates) == pytest.approx([mode])


def test_dirichlet_multinomial():
    model = Model(
        response=["a", "b", "c"], family="categorical", priors={"p": "Dirichlet([2,3,4])"}
    )
    fit = suite.fit(model, {"a": [5], "b": [0], "c": [2]})
    assert fit.estimates == pytest.approx(np.array([6, 2, 5]) / 13, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_normal_slopes_are_ridge_regression(unit):
    data = DATA | {"x": (X + 2000) * unit, "z": DATA["w"] * unit}
    priors = {"mu.*": f"Normal(0, {0.3 / unit})", "mu.z": f"Normal({1 / unit}, {0.5 / unit})"}
    fit = suite.fit(Model("y ~ x + z", params={"sigma": 2}, priors=priors), data)
    design = np.c_[np.ones(8), X + 2000, DATA["w"]]
    information, penalty = design.T @ design / 4, np.diag([0, 0.3**-2, 0.5**-2])
    covariance = np.linalg.inv(information + penalty)
    mode = covariance @ (design.T @ DATA["y"] / 4 + penalty @ [0, 0, 1])
    assert fit.estimates * [1, unit, unit] == pytest.approx(mode, rel=1e-5)
    assert list(fit.coefficients["se"] * [1, unit, unit]) == pytest.approx(
        np.diag(covariance) ** 0.5
    )
    assert fit.k == pytest.approx(np.trace(covariance @ information))


@pytest.mark.parametrize(
    ("text", "prior"),
    [
        ("Normal(2, 1)", stats.norm(2, 1)),
        ("StudentT(3, 2, 1)", stats.t(3, 2, 1)),
        ("Cauchy(4, 2)", stats.cauchy(4, 2)),
        ("Logistic(2, 0.5)", stats.logistic(2, 0.5)),
        ("HalfNormal(2)", stats.halfnorm(0, 2)),
        ("HalfStudentT(4, 2)", stats.t(4, 0, 2)),
        ("HalfCauchy(2)", stats.halfcauchy(0, 2)),
        ("Exponential(2)", stats.expon(0, 0.5)),
        ("InverseGamma(3, 2)", stats.invgamma(3, 0, 2)),
        ("LogNormal(0, 0.5)", stats.lognorm(0.5)),
        ("Uniform(3, 90)", stats.uniform(3, 87)),
        ("TruncatedNormal(0, 3, lower=1)", stats.norm(0, 3)),
    ],
)
def test_a_prior_on_sigma_is_on_sigma(text, prior):
    y = DATA["y"]
    mode = optimize.minimize_scalar(
        lambda s: -stats.norm.logpdf(y, y.mean(), s).sum() - prior.logpdf(s), bounds=(2, 8)
    ).x
    fit = suite.fit(Model(response="y", priors={"sigma": text}), DATA)
    assert fit.estimates == pytest.approx([y.mean(), mode], abs=1e-4)


def test_a_mode_at_the_end_of_a_prior_is_a_boundary():
    fit = suite.fit(Model("y ~ x", priors={"mu.x": "Uniform(-1, 0.5)"}), DATA)
    rest = DATA["y"] - 0.5 * X
    assert fit.status == "boundary" and "mu.x reaches the end of its prior" in fit.notes[0]
    assert fit.estimates == pytest.approx([rest.mean(), 0.5, rest.std()], abs=1e-5)


def test_priors_can_set_the_order_of_components():
    y = np.r_[np.linspace(-1, 1, 20), np.linspace(19, 21, 20)]
    priors = {"mu[1]": "Normal(21, 1)", "mu[2]": "Normal(1, 1)"}
    fit = suite.fit(Model(response="y", components=2, params={"sigma": 1}, priors=priors), {"y": y})
    means = fit.coefficients["estimate"][["mu[1]", "mu[2]"]]
    assert list(means) == pytest.approx([421 / 21, 1 / 21], abs=1e-5)


@pytest.mark.parametrize("prior", ["Beta(1, 1)", "Beta(2, 1)", "Uniform(0, 1)"])
def test_a_mode_at_certainty_is_a_boundary(prior):
    fit = frogs(prior, seen=10)
    assert (fit.status, list(fit.estimates)) == ("boundary", [1])
    assert fit.loglik == pytest.approx(0, abs=1e-6)


def test_an_unbounded_posterior_has_no_mode():
    fit = frogs("Beta(0.5, 0.5)", seen=10)
    assert fit.status == "failed" and "shape below 1" in fit.notes[-1]


def test_a_prior_on_an_entry_of_a_structure():
    priors = {"y ~~ y": "InverseGamma(3, 2)"}
    model = Model(response=["y", "c"], family="mvnormal", structure="diagonal", priors=priors)
    expected = (2 + 8 * DATA["y"].var() / 2) / (3 + 8 / 2 + 1)
    assert suite.fit(model, DATA).estimates[2] == pytest.approx(expected)


def test_a_map_is_marked_and_takes_no_test():
    models = {"null": Model("y ~ 1"), "map": Model("y ~ x", priors={"mu.x": "Normal(0, 1)"})}
    result = suite.compare(models, DATA)
    assert result.tests.empty and 2 < result.table.loc["map", "k"] < 3
    assert "MAP" in result.render()
    with pytest.raises(InputError, match=r"prior|MAP"):
        suite.lrtest(*result.fits.values())


@pytest.mark.parametrize("backend", ["closed-form", "newton", "statsmodels"])
def test_other_backends_refuse(backend):
    with pytest.raises(InputError, match=r"priors.*pymc"):
        suite.fit(Model(response="y", priors={"mu": "Normal(0, 1)"}), DATA, backend=backend)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"priors": {"mu.xx": "Normal()"}}, "Did you mean 'mu.x'"),
        ({"priors": {"mu": "Normal()"}}, "name its coefficients"),
        ({"priors": {"sigma": "Uniform(-2, -1)"}}, "allows no value"),
        ({"priors": {"sigma": "Dirichlet([1, 1])"}}, "shares"),
        ({"priors": {"sigma": "HalfNormal()"}, "params": {"sigma": 1}}, "not estimated"),
    ],
)
def test_a_prior_must_be_about_something_estimated(keys, words):
    with pytest.raises(InputError, match=words):
        suite.fit(Model("y ~ x", **keys), DATA)
