import numpy as np
import pytest
from numpy.testing import assert_allclose

import suite


def test_tests_match_drop1():
    # drop1(glm(articles ~ sex * children + mentor, poisson), test = "LRT"), and for the main
    # effects drop1(glm(articles ~ sex + children + mentor, poisson), test = "LRT")
    model = suite.Model("articles ~ sex * children + mentor", family="poisson")
    table = suite.terms(model, suite.example("biochemists").data).table
    assert list(table.term) == ["sex", "children", "mentor", "sex:children"]
    assert_allclose(table.statistic, [20.309179, 16.151566, 140.580496, 0.000146], atol=2e-6)
    assert_allclose(table.aic, [3334.9022, 3330.7446, 3457.1734, 3316.5930], atol=1e-4)
    assert_allclose(table.p.iloc[[0, 1, 3]], [6.5884e-06, 5.8470e-05, 0.99036], rtol=1e-4)


def test_a_normal_linear_fit_gets_the_exact_f():
    # drop1(lm(log(days) ~ treatment + cell + karnofsky), test = "F")
    fit = suite.fit("log(days) ~ treatment + cell + karnofsky", suite.example("veterans").data)
    table = suite.terms(fit).table
    assert list(table.df) == [1, 3, 1]
    assert_allclose(table.f, [0.32797, 3.63628, 52.994], atol=1e-5)
    assert_allclose(table.f_p, [0.56784, 0.01464, 2.7648e-11], rtol=5e-4)


def test_an_aliased_term_has_no_test():
    formula = "days ~ karnofsky + I(2 * karnofsky) + cell"
    table = suite.terms(formula, suite.example("veterans").data).table
    assert list(table.df) == [0, 0, 3]
    assert list(np.isnan(table.p)) == [True, True, False]


@pytest.mark.parametrize("format", ["text", "csv", "markdown", "latex"])
def test_the_command_tests_every_formula(cli, format):
    study = suite.example("biochemists").path
    assert "children" in cli("terms", study, "zip", "--format", format).out
    tests = cli("terms", study, "zip", "--format", "json").json["tests"]
    assert [test["parameter"] for test in tests] == ["mu", "mu", "mu", "zi"]
