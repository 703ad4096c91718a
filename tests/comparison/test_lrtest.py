import dataclasses
import pickle

import numpy as np
import pytest
from scipy import stats

import suite
from suite import InputError, Model
from suite.fitting import solve

RNG = np.random.default_rng(0)
GROUPS = {"g": np.repeat(list("abc"), 4), "y": RNG.normal(np.repeat([0, 1, 1], 4))}


def fits(data, *models):
    return [suite.fit(model, data) for model in models]


def test_normal_linear_pairs_get_the_exact_f_which_the_bootstrap_reproduces():
    pair, exact = fits(GROUPS, "y ~ 1", "y ~ g"), stats.f_oneway(*GROUPS["y"].reshape(3, 4))
    test = suite.lrtest(*pair)
    assert (test.f, test.f_p, test.f_df) == pytest.approx((exact.statistic, exact.pvalue, 9))
    assert (test.reference, test.p) == ("F", pytest.approx(exact.pvalue))
    resampled = suite.lrtest(*pair, bootstrap=20_000, seed=3)
    assert (resampled.reference, resampled.failed) == ("bootstrap", 0)
    assert resampled.p == pytest.approx(exact.pvalue, abs=3.5 * resampled.p_se)
    assert (
        resampled
        == suite.lrtest(*pair, bootstrap=20_000, seed=3)
        != suite.lrtest(*pair, bootstrap=20_000)
    )


def test_one_boundary_beside_a_slope_mixes_two_chi_squares():
    data = {"x": RNG.normal(size=60), "y": RNG.negative_binomial(8, 0.6, 60)}
    test = suite.lrtest(
        *fits(data, Model("y ~ 1", family="poisson"), Model("y ~ x", family="negbin"))
    )
    assert test.statistic > 0
    assert test.p == pytest.approx(stats.chi2.sf(test.statistic, [1, 2]).mean())


def test_a_fit_survives_pickling():
    fit = suite.fit(Model("y ~ g", family="logistic"), GROUPS)
    assert pickle.loads(pickle.dumps(fit)).predict().equals(fit.predict())


def test_the_order_of_a_pair_is_checked():
    with pytest.raises(InputError, match="Give the smaller first"):
        suite.lrtest(*fits(GROUPS, "y ~ g", "y ~ 1"))


def test_failed_replicates_are_counted_and_bounded(monkeypatch):
    statistics = np.array([0, 0, 0, 0, 0, 0, 1e3, np.nan, np.nan])
    monkeypatch.setattr("suite.comparison.bootstrap._replicate", lambda *_: statistics)
    test = suite.lrtest(*fits(GROUPS, "y ~ 1", "y ~ g"), bootstrap=9)
    assert (test.replicates, test.failed, test.p) == (9, 2, 2 / 8)
    assert "from 0.2 to 0.4" in test.reason


def test_a_larger_model_that_fits_worse_is_refitted_from_the_smaller():
    x = np.linspace(0, 10, 60)
    data = {"x": x, "y": np.sin(3 * x) + RNG.normal(0, 0.3, 60)}
    wave = {"mu": "a * sin(f * x)"}
    small, large = fits(
        data, Model(response="y", params=wave | {"f": 3}), Model(response="y", params=wave)
    )
    elsewhere = np.linalg.solve(large.likelihood.to_coefficients, [0.1, 1.0, 0.0])
    stuck = suite.Fit.of(solve("large", large.likelihood, "newton", elsewhere[None]), 0.95)
    assert stuck.status == "ok" and stuck.loglik < small.loglik - 10
    assert suite.lrtest(small, stuck).statistic == pytest.approx(
        2 * (large.loglik - small.loglik), abs=1e-6
    )
    with pytest.raises(InputError, match="fits worse"):
        suite.lrtest(dataclasses.replace(small, loglik=large.loglik + 1), stuck)
