"""Profiles where a variance vanishes, and pairs of models that only look alike or unlike."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.inference.prediction import Prediction


@pytest.fixture(scope="module")
def growth():
    """Far from age 0, so that the intercept's spread is poorly known."""
    rng, g, age = np.random.default_rng(5), np.arange(108) // 4, np.tile([8.0, 10, 12, 14], 27)
    level, slope = rng.normal(size=(2, 27))[:, g]
    y = 17 + 0.6 * age + 2 * level + 0.22 * slope * (age - 9.5) + 1.3 * rng.normal(size=108)
    return pd.DataFrame(
        {"g": g, "age": age, "y": y, "f": age % 4, "arm": np.array(["a", "b"])[g % 2]}
    )


def test_a_correlation_is_free_where_a_standard_deviation_may_be_zero(growth):
    fit = suite.fit("y ~ age + (age | g)", growth, intervals="profile")
    floor = max(suite.fit(f"y ~ age + ({z} | g)", growth).loglik for z in ("1", "0 + age"))
    assert 2 * (fit.loglik - floor) < stats.chi2.ppf(0.95, 1)
    assert fit.coefficients.iloc[-1][["lower", "upper"]].tolist() == [-1, 1]
    heights = fit.profile("cor(Intercept, age | g)", [-0.999, -0.95]).table["loglik"]
    assert (heights >= floor - 1e-6).all()


def test_a_profile_at_zero_is_the_smaller_model(growth):
    fit = suite.fit("y ~ age + (age | g)", growth)
    at_zero = fit.profile("sd(age | g)", [0]).table["loglik"][0]
    assert at_zero == pytest.approx(suite.fit("y ~ age + (1 | g)", growth).loglik, abs=1e-6)
    grid = fit.contour("sd(Intercept | g)", "sd(age | g)", points=4).table
    assert grid.iloc[0, 0] == pytest.approx(suite.fit("y ~ age", growth).loglik, abs=1e-6)
    ages, y = growth.age[:4].to_numpy(), growth.y.to_numpy().reshape(-1, 4)

    def loss(x):
        covariance = x[2] ** 2 * np.eye(4) + grid.columns[1] ** 2 * np.outer(ages, ages)
        return -stats.multivariate_normal(x[0] + x[1] * ages, covariance).logpdf(y).sum()

    assert grid.iloc[0, 1] == pytest.approx(-optimize.minimize(loss, [17, 0.6, 1]).fun, abs=1e-4)


def test_reml_compares_the_columns_and_not_their_names(growth):
    def fit(formula, data=growth):
        return suite.fit(Model(formula, reml=True), data)

    small = fit("y ~ age * arm + (1 | g)")
    assert suite.lrtest(small, fit("y ~ C(arm) * age + (age | g)")).df == 2
    with pytest.raises(InputError, match="REML's likelihood depends on the units"):
        suite.lrtest(small, fit("y ~ age * arm + (age | g)", growth.assign(age=growth.age * 12)))


def test_compound_symmetry_lies_in_an_unrestricted_covariance(growth):
    small, large = (suite.fit(f"y ~ age + {z}", growth) for z in ("(1 | g/f)", "(0 + C(f) | g)"))
    test = suite.lrtest(small, large)
    assert (test.df, test.reference) == (1, "chi2")
    with pytest.raises(InputError, match="not nested"):
        suite.lrtest(small, suite.fit("y ~ age + (age | g)", growth))


@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_groups_that_are_all_one_outcome_have_no_variance_to_estimate(integration):
    data = pd.DataFrame({"g": np.arange(40) // 4, "y": np.arange(40) // 4 % 2})
    fit = suite.fit(Model("y ~ (1 | g)", family="binomial", integration=integration), data)
    assert fit.status == "failed" and "no finite estimate" in fit.notes[0]


def test_a_date_is_the_same_group_as_text(growth):
    data = growth.assign(g=pd.Timestamp("2020-01-01") + pd.to_timedelta(growth.g, "D"))
    fit = suite.fit("y ~ age + (1 | g)", data)
    found = Prediction.of(fit, {"age": [8, 8], "g": ["2020-01-01", "2021-01-01"]}, False)
    assert found.table["mean"][1] == pytest.approx(fit.predict()["mean"][0])
    assert "was not fitted: 1 of 2 rows" in found.notes[0]
