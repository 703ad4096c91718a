import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import suite
from suite import Model
from suite.report.checks import cases_of, deviance_test, quantile_residuals
from suite.report.checks.residuals import departure, residual_correlations
from suite.report.checks.survival import expected_curve, product_limit, turnbull
from tests.report.cases import CASES, fitted, frame


@pytest.mark.parametrize("name", CASES)
def test_residuals_of_the_true_model_are_standard_normal(name):
    assert stats.kstest(quantile_residuals(fitted(name)), "norm").pvalue > 0.01


def test_residuals_of_a_wrong_model_are_not():
    inflated = suite.fit(Model("inflated ~ x", family="poisson"), frame())
    assert departure(quantile_residuals(inflated)) < 1e-6


def test_normal_residuals_are_z_scores_far_into_the_tails():
    y = np.array([-30, -1, 0.5, 9, 30])
    fit = suite.fit(Model(response="y", params={"mu": 0, "sigma": 1}), {"y": y})
    assert quantile_residuals(fit) == pytest.approx(y)


@given(st.lists(st.integers(1, 9), min_size=1, max_size=12))
def test_cases_repeat_each_row_by_its_weight(weights):
    y = np.arange(len(weights))
    model = Model(response="y", family="poisson", weights="w", params={"mu": 1})
    assert (
        cases_of(suite.fit(model, {"y": y, "w": weights})).y.tolist() == y.repeat(weights).tolist()
    )


def test_binomial_deviance_is_statsmodels():
    study = suite.example("beetles")
    d = study.data
    counts = np.c_[d.killed, d.exposed - d.killed]
    theirs = sm.GLM(counts, sm.add_constant(d.dose), sm.families.Binomial()).fit()
    test = deviance_test(suite.fit(study, name="logit"))
    assert test[:3] == pytest.approx((theirs.deviance, 6, stats.chi2.sf(theirs.deviance, 6)))


def test_poisson_deviance_is_statsmodels():
    x, y = np.arange(8.0), [12, 15, 22, 19, 35, 41, 44, 70]
    theirs = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    test = deviance_test(suite.fit(Model("y ~ x", family="poisson"), {"x": x, "y": y}))
    assert test[:2] == pytest.approx((theirs.deviance, 6))


def test_binary_rows_are_pooled_into_the_g_test():
    table = np.array([[20, 10], [12, 18], [9, 21]])
    data = {"x": [0, 0, 1, 1, 2, 2], "y": [0, 1] * 3, "w": table.ravel()}
    test = deviance_test(suite.fit(Model("y ~ x", family="binomial", weights="w"), data))
    theirs = sm.GLM(table[:, ::-1], sm.add_constant([0, 1, 2]), sm.families.Binomial()).fit()
    assert test.pooled and test[:2] == pytest.approx((theirs.deviance, 1))


@pytest.mark.parametrize("name", ["labels", "poisson", "geometric", "negbin", "gamma", "inflated"])
def test_no_deviance_test_where_it_is_not_chi_square(name):
    assert isinstance(deviance_test(fitted(name)), str)


def test_many_moderate_counts_bias_the_deviance_too_much():
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=9000), "y": rng.poisson(6, 9000)}
    assert "too small" in deviance_test(suite.fit(Model("y ~ x", family="poisson"), data))


def test_product_limit_with_delayed_entry_is_statsmodels():
    d = frame(80)
    times, surviving = product_limit(d.late.to_numpy(), d.ended.to_numpy() == 1, d.entry.to_numpy())
    theirs = sm.SurvfuncRight(d.late, d.ended, entry=d.entry)
    assert times == pytest.approx(theirs.surv_times)
    assert surviving == pytest.approx(theirs.surv_prob)


def test_turnbull_reduces_to_kaplan_meier():
    d = frame(80)
    times, surviving = turnbull(d.seen.to_numpy(), np.where(d.ended, d.seen, np.inf))
    theirs = sm.SurvfuncRight(d.seen, d.ended)
    assert times == pytest.approx(theirs.surv_times)
    assert surviving == pytest.approx(theirs.surv_prob, abs=1e-4)


def test_turnbull_shares_out_an_interval():
    # The likelihood is p1² p2 (p1 + p2), so p1 = 2/3.
    times, surviving = turnbull(np.array([0.0, 0, 1, 0]), np.array([1.0, 1, 2, 2]))
    assert times.tolist() == [1, 2] and surviving == pytest.approx([1 / 3, 0], abs=1e-5)


def test_the_expected_curve_undoes_delayed_entry():
    grid, entries = np.linspace(0, 3, 31), np.array([0, 0.55, 1.2])
    surviving = np.exp(-(grid[:, None] - entries).clip(0))
    assert expected_curve(grid, surviving, entries) == pytest.approx(np.exp(-grid))


def test_residual_correlations_under_independence_are_the_observed_ones():
    observed = frame()[["d0", "d1", "d2"]].corr().to_numpy() - np.eye(3)
    assert residual_correlations(fitted("diagonal")) == pytest.approx(observed, abs=1e-9)
