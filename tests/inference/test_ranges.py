"""The Wald interval of a function stays in the function's range."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import InputError, Model

RNG = np.random.default_rng(5)
DATA = pd.DataFrame({"x": RNG.normal(size=40), "t": np.arange(40) % 3 == 0}).astype(float)
DATA["y"] = RNG.binomial(1, special.expit(0.5 + DATA.x + DATA.t))
FIT = suite.fit(Model("y ~ x + t", family="binomial"), DATA)
THEIRS = smf.logit("y ~ x + t", DATA).fit(disp=False)
Z = stats.norm.ppf([0.025, 0.975])


def ends(function, **options):
    return FIT.derive(function, **options).table[["lower", "upper"]].iloc[0]


@pytest.mark.parametrize(
    ("function", "inner", "outer"),
    [
        ("exp(t)", "t", np.exp),
        ("exp(-2 * t)", "t", lambda b: np.exp(-2 * b)),
        ("100 * (exp(t) - 1)", "t", lambda b: 100 * np.expm1(b)),
        ("exp(t) / exp(x)", "t - x", np.exp),
        ("expit(Intercept + t)", "Intercept + t", special.expit),
        ("1 / (1 + exp(-Intercept - t))", "Intercept + t", special.expit),
        ("pnorm(t)", "t", special.ndtr),
        (lambda c: np.exp(c["t"]), "t", np.exp),
        ("3 * t", "t", lambda b: 3 * b),
    ],
)
def test_it_is_made_inside_the_outer_function(function, inner, outer):
    assert_allclose(ends(function), np.sort(outer(THEIRS.t_test(inner).conf_int()[0])), rtol=1e-5)


def test_a_ratio_is_symmetric_and_its_exponential_is_not():
    a, b, _ = THEIRS.params
    gradient = np.array([-1 / b, a / b**2, 0])
    symmetric = -a / b + Z * np.sqrt(gradient @ THEIRS.cov_params() @ gradient)
    assert_allclose(ends("-Intercept / x"), symmetric, rtol=1e-5)
    assert_allclose(ends("10^(-Intercept / x)"), 10**symmetric, rtol=1e-5)
    assert_allclose(ends("expit(-Intercept / x)"), special.expit(symmetric), rtol=1e-5)


def test_a_link_names_the_scale():
    value, se = FIT.derive("Intercept / x").table[["estimate", "se"]].iloc[0]
    assert_allclose(ends("Intercept / x", link="log"), value * np.exp(Z * se / value))
    with pytest.raises(InputError, match="outside the range of the link log"):
        ends("-Intercept / x", link="log")
    with pytest.raises(InputError, match="Leave link out"):
        ends("exp(t)", link="log", intervals="profile")


def test_a_reliability_stays_below_one():
    rng = np.random.default_rng(1)
    factor = rng.normal(size=12)
    data = {name: factor + rng.normal(0, 0.3, 12) for name in "abc"}
    fit = suite.fit(
        Model(response=list("abc"), family="mvnormal", structure="f =~ a + l * b + m * c"), data
    )
    true = "(1 + `f =~ b` + `f =~ c`)^2 * `f ~~ f`"
    row = fit.derive(f"{true} / ({true} + `a ~~ a` + `b ~~ b` + `c ~~ c`)", level=0.99).table.iloc[
        0
    ]
    assert (
        row["estimate"] + 2.576 * row["se"] > 1 > row["upper"] > row["estimate"] > row["lower"] > 0
    )


def test_a_function_of_a_separated_coefficient_has_no_interval():
    fit = suite.fit(Model("y ~ t", family="binomial"), {"t": [0, 0, 1, 1], "y": [0, 1, 1, 1]})
    assert fit.derive("pnorm(t)").table[["lower", "upper"]].isna().all(axis=None)


def test_a_function_that_turns_or_has_a_pole_gets_its_image():
    low, high = THEIRS.t_test("Intercept - t").conf_int()[0]
    assert low < 0 < high
    assert_allclose(ends("(Intercept - t)^2"), [0, max(low**2, high**2)], rtol=1e-5)
    assert_allclose(ends("abs(Intercept - t)"), [0, max(-low, high)], rtol=1e-5)
    assert list(ends("1 / (Intercept - t)")) == [-np.inf, np.inf]


@pytest.mark.parametrize("function", ["t / x", "exp(t * x)", "expit(Intercept + t) * expit(x)"])
def test_a_multiple_of_a_function_has_that_multiple_of_its_interval(function):
    assert_allclose(ends(f"-100 * ({function})")[::-1], -100 * ends(function).to_numpy(), rtol=1e-5)
