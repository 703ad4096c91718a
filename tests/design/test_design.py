import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import suite
from suite import InputError, Model
from tests.support import assert_derivatives_match_differences, bound

CURVE = {"x": [1, 2, 4, 5, 7, 9, 12, 13, 17, 20], "y": [2, 3, 7, 6, 9, 14, 13, 18, 17, 25]}


@pytest.mark.parametrize(
    ("term", "coefficients", "at_ten"),
    [  # R: coef(lm(y ~ term)), and predict at x = 10
        ("ns(x, 3)", [1.70313635, 10.63524178, 25.04532231, 17.58980246], 12.76072841),
        (
            "bs(x, 5)",
            [1.79972798, 2.70120719, 5.03274216, 18.2616267, 11.56563471, 23.14255905],
            13.87756652,
        ),
        ("poly(x, 3)", [11.4, 21.26847023, -0.70273245, 1.95034674], 12.772126),
        ("scale(x)", [11.4, 7.08949008], 12.50869565),
    ],
)
def test_expansions_match_r(term, coefficients, at_ten):
    fit = suite.fit(f"y ~ {term}", CURVE)
    np.testing.assert_allclose(fit.coefficients.estimate[:-1], coefficients, rtol=1e-7)
    assert fit.predict({"x": [10]})["mean"].iloc[0] == pytest.approx(at_ten)


def test_a_raw_polynomial_of_years_keeps_every_column():
    years = pd.DataFrame(CURVE).eval("x = x + 2000")
    fit = suite.fit("y ~ x + I(x^2) + I(x^3)", years)
    assert (fit.k, fit.loglik) == (
        5,
        pytest.approx(suite.fit("y ~ poly(x, 3)", years).loglik, abs=1e-6),
    )


@pytest.fixture(scope="module")
def sites():
    rng = np.random.default_rng(0)
    site = rng.integers(30, size=4_000)
    data = pd.DataFrame(
        {"site": site, "x": rng.normal(size=4_000), "year": rng.integers(30, size=4_000)}
    )
    return data.assign(height=site**0.5, y=rng.poisson(np.exp(1 + 0.3 * data.x + np.sin(site))))


@pytest.mark.parametrize(
    "terms", ["x + C(site)", "0 + C(site)", "x * C(site)", "C(site) + C(year)"]
)
@pytest.mark.parametrize(("family", "peer"), [("poisson", smf.poisson), ("normal", smf.ols)])
def test_sparse_factors_match_statsmodels(sites, terms, family, peer):
    fit = suite.fit(Model(f"y ~ {terms}", family=family), sites)
    theirs = peer(f"y ~ {terms}", sites).fit(**{"disp": False} if family == "poisson" else {})
    assert fit.likelihood.whole.matrices[0][0].sparse is not None
    assert fit.loglik == pytest.approx(theirs.llf, abs=1e-6)
    ours = fit.coefficients.dropna(subset="term")
    np.testing.assert_allclose(np.sort(ours.estimate), np.sort(theirs.params), atol=1e-6)
    np.testing.assert_allclose(fit.predict(sites[:5])["mean"], theirs.predict(sites[:5]), rtol=1e-6)


def test_a_sparse_factor_that_spans_a_column_is_not_counted_twice(sites):
    fit = suite.fit(Model("y ~ height + C(site)", family="poisson"), sites)
    means = sites.groupby("site").y.transform("mean")
    assert fit.k == 30
    np.testing.assert_allclose(fit.predict()["mean"], means, rtol=1e-6)


def test_sparse_designs_on_two_parameters(sites):
    model = Model("y ~ x + C(site)", family="negbin", params={"theta": "~ C(year)"})
    assert_derivatives_match_differences(bound(model, sites))


@pytest.mark.parametrize("intercept", [0, -6])
def test_the_shortcuts_for_many_rows_change_nothing(intercept):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(1e4, 1, 70_000), "z": rng.lognormal(size=70_000)})
    data["y"] = rng.binomial(1, 1 / (1 + np.exp(1e4 - data.x - intercept)))
    data = data.sort_values(["y", "z"])
    fit = suite.fit(Model("y ~ x + z", family="binomial"), data)
    theirs = smf.logit("y ~ I(x - 1e4) + z", data).fit(disp=False)
    assert fit.loglik == pytest.approx(theirs.llf, abs=1e-6)
    np.testing.assert_allclose(fit.coefficients.se[1:], theirs.bse[1:], rtol=1e-4)
    assert suite.fit("z ~ x + y", data).loglik == pytest.approx(
        smf.ols("z ~ x + y", data).fit().llf, abs=1e-6
    )


def test_a_level_too_rare_for_any_sample_is_still_estimated():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=70_000), "g": ["a"] * 69_998 + ["b"] * 2})
    data["y"] = rng.poisson(5, len(data))
    fit = suite.fit(Model("y ~ x + g", family="poisson"), data)
    theirs = smf.poisson("y ~ x + g", data).fit(disp=False)
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(theirs.llf, abs=1e-6))


def test_a_response_that_is_not_monotone_is_refused():
    with pytest.raises(InputError, match="not monotone"):
        suite.fit("(y - 10)^2 ~ x", CURVE)


@pytest.mark.parametrize("terms", ["x:I(x > 6)", "0 + I(x > 6) + x"])
def test_a_condition_is_a_factor(terms):
    theirs = smf.ols(f"y ~ {terms}", pd.DataFrame(CURVE)).fit()
    assert suite.fit(f"y ~ {terms}", CURVE).loglik == pytest.approx(theirs.llf)


def test_thresholds_are_intercepts_whatever_the_formula_says(sites):
    data = sites[:200].assign(y=sites.y.clip(1, 4), g=sites.site % 3)
    fits = [suite.fit(Model(f"y ~ {t}", family="ordinal"), data) for t in ("C(g)", "0 + C(g)")]
    assert (fits[1].k, fits[1].loglik) == (5, pytest.approx(fits[0].loglik))


def test_a_transformed_response_takes_an_expression():
    fit = suite.fit(Model("log(y) ~ 1", params={"mu": "log(a * x^b)"}), CURVE)
    theirs = smf.ols("np.log(y) ~ np.log(x)", pd.DataFrame(CURVE)).fit()
    assert fit.loglik == pytest.approx(theirs.llf - np.log(CURVE["y"]).sum())


def test_a_square_root_censored_at_zero():
    y = np.array([0, 0, 0, 1, 4, 2.25])
    model = Model("sqrt(y) ~ 1", params={"mu": 0.3, "sigma": 1}, censor={"left": "y <= 0"})
    fit = suite.fit(model, {"y": y})
    seen = stats.norm.logpdf(np.sqrt(y[3:]), 0.3) - np.log(2 * np.sqrt(y[3:]))
    assert fit.loglik == pytest.approx(3 * stats.norm.logcdf(-0.3) + seen.sum())
    drawn = fit.likelihood.simulate(fit.theta, np.random.default_rng(0), 2_000)
    assert 1 - drawn.exact.mean() == pytest.approx(stats.norm.cdf(-0.3), abs=0.02)
