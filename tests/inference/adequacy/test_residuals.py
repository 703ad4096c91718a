"""Residuals, chi-squares and pulls."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.report.checks import quantile_residuals
from tests.report.cases import fitted, frame

LOG = sm.families.links.Log()
# Pearson's (1901) points, with York's (1966) weights for y.
YORK = pd.DataFrame(
    {
        "x": [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4],
        "y": [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5],
        "error": np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500]) ** -0.5,
    }
)


@pytest.mark.parametrize(
    ("name", "family", "dispersion"),
    [
        ("poisson", lambda last: sm.families.Poisson(), lambda last: 1),
        ("binomial", lambda last: sm.families.Binomial(), lambda last: 1),
        ("geometric", lambda last: sm.families.NegativeBinomial(alpha=1), lambda last: 1),
        ("negbin", lambda theta: sm.families.NegativeBinomial(alpha=1 / theta), lambda last: 1),
        ("exponential", lambda last: sm.families.Gamma(LOG), lambda last: 1),
        ("gamma", lambda last: sm.families.Gamma(LOG), lambda shape: 1 / shape),
        (
            "inverse_gaussian",
            lambda last: sm.families.InverseGaussian(LOG),
            lambda shape: 1 / shape,
        ),
        ("tweedie", lambda power: sm.families.Tweedie(LOG, power), None),
    ],
)
def test_residuals_and_deviance_are_statsmodels(name, family, dispersion):
    fit, rows = fitted(name), frame()
    y = np.c_[rows[name], 12 - rows[name]] if name == "binomial" else rows[name]
    last = fit.estimates[-1]
    theirs = sm.GLM(y, sm.add_constant(rows.x), family(last)).fit(tol=1e-12)
    scale = dispersion(last) if dispersion else fit.coefficients.estimate["phi"]
    assert_allclose(fit.residuals("deviance"), theirs.resid_deviance, atol=1e-4)
    assert_allclose(fit.residuals("pearson") * scale**0.5, theirs.resid_pearson, atol=1e-4)
    assert_allclose(fit.residuals("response"), theirs.resid_response, atol=1e-3)
    assert fit.measures["deviance"] == pytest.approx(theirs.deviance)


def test_mixed_residuals_are_lme4s():
    # residuals(lmer(reaction ~ days + (1 + days | subject), REML = FALSE))[1:3]
    found = suite.fit(suite.example("sleep"), name="correlated").residuals("response")
    assert_allclose(found[:3], [-4.660894, -15.058987, -42.505879], atol=2e-3)


def test_cox_and_matched_residuals_are_survivals():
    # m <- coxph(Surv(days, died) ~ karnofsky + treatment + strata(cell)); resid(m, type)[c(1, 2, 10)]
    formula = "days ~ karnofsky + treatment + strata(cell)"
    model = Model(formula, family="cox", censor={"right": "died == 0"})
    fit = suite.fit(model, suite.example("veterans").data)
    martingale = fit.residuals("response")[[0, 1, 9]]
    assert_allclose(martingale, [0.6411115, -0.4362427, -0.2825395], atol=1e-5)
    assert_allclose(
        fit.residuals("deviance")[[0, 1, 9]], [0.875936, -0.385259, -0.751717], atol=1e-5
    )
    # resid(clogit(case ~ spontaneous + induced + strata(set), method = "efron"), "deviance")[1:3]
    matched = suite.fit(suite.example("infertility"), name="both").residuals("deviance")
    assert_allclose(matched[:3], [0.1400491, 0.3732173, 0.9294575], atol=1e-5)


def test_several_columns_give_a_table():
    # residuals(unmarked::occu(~ 1 ~ elevation + forest, u))[1:2, ]
    found = suite.fit(suite.example("crossbill"), name="habitat").residuals("response")
    assert list(found) == ["y1", "y2", "y3"] and found["y3"].isna().any()
    assert_allclose(found["y1"][:2], [-0.0163521656, -0.0285697044], atol=1e-6)
    labels = fitted("categorical")
    assert (labels.residuals("deviance") ** 2).sum(axis=None) == pytest.approx(-2 * labels.loglik)


@pytest.mark.parametrize(
    "model",
    [
        Model(response=["a", "b"], family="nmixture", params={"mu": 4, "p": 0.5}),
        Model(response=["a", "b"], family="nmixture", abundance="zip", params={"mu": 4, "p": 0.5, "zi": 0.3}),
        Model(response=["a", "b"], family="nmixture", abundance="negbin", params={"mu": 4, "p": 0.5, "theta": 2}),
        Model(response=["a", "b"], family="occupancy", params={"psi": 0.6, "p": 0.5}),
        Model(response="a", family="student_t", params={"mu": 0, "sigma": 2, "nu": 9}),
        Model(response="a", family="loglogistic", params={"scale": 2, "shape": 9}),
        Model(response="a", family="lognormal", params={"mu": 1, "sigma": 0.3}),
    ],
)  # fmt: skip
def test_residuals_of_draws_have_a_variance_of_one(model):
    ones = pd.DataFrame(1, range(20_000), ["a", "b"])
    fit = suite.fit(model, suite.fit(model, ones).simulate(seed=1))
    assert fit.residuals("pearson").to_numpy().std() == pytest.approx(1, abs=0.03)


def test_quantile_residuals_keep_the_rows_labels_and_follow_the_seed():
    rows = frame().set_axis([f"r{j}" for j in range(400)])
    rows.loc["r1", "x"] = np.nan
    fit = suite.fit(Model("poisson ~ x", family="poisson"), rows)
    found, law = fit.residuals(), stats.poisson(fit.predict()["mean"])
    assert found.index.equals(rows.index.drop("r1"))
    y, u = rows["poisson"].drop("r1"), stats.norm.cdf(found)
    assert np.all((law.cdf(y - 1) < u) & (u < law.cdf(y)))
    assert_allclose(found, quantile_residuals(fit))
    assert not np.allclose(found, fit.residuals(seed=1))


@pytest.mark.parametrize(
    ("name", "kind", "words"),
    [
        ("poisson", "pearsons", "Did you mean 'pearson'"),
        ("right", "response", "model 'right': a censored value has no response residual"),
        ("weibull", "deviance", "the family weibull has no deviance residuals"),
        ("inflated", "deviance", "extra zeros"),
        ("clusters", "pearson", "variances are not known"),
    ],
)
def test_a_kind_that_does_not_apply_is_refused(name, kind, words):
    with pytest.raises(InputError, match=words):
        fitted(name).residuals(kind)


def test_an_infinite_variance_gives_no_pearson_residuals():
    fit = suite.fit(Model("y ~ x", family="student_t", params={"nu": 1.5}), YORK)
    with pytest.raises(InputError, match="tails are too heavy"):
        fit.residuals("pearson")


@pytest.mark.parametrize("sigma", ["error", "~ 0 + offset(log(error))"])
def test_chi_square_with_known_errors_is_curve_fits(sigma):
    fit = suite.fit(Model(response="y", params={"mu": "a * exp(-b * x)", "sigma": sigma}), YORK)
    *_, info, _, _ = optimize.curve_fit(
        lambda x, a, b: a * np.exp(-b * x), YORK.x, YORK.y, [6, 0.1], YORK.error, full_output=True
    )
    statistic = np.sum(info["fvec"] ** 2)
    expected = {"statistic": statistic, "df": 8, "p": stats.chi2.sf(statistic, 8)}
    assert fit.chi_square == pytest.approx(expected, rel=1e-5)
    drawn = fit.plot.pulls(Figure().subplots()).lines[-1].get_xydata()
    assert_allclose(drawn, np.c_[YORK.x, -info["fvec"]], atol=1e-3)


@pytest.mark.parametrize("sigma", ["s * error", "~ offset(log(error))", "~ x"])
def test_errors_that_are_fitted_give_no_chi_square(sigma):
    fit = suite.fit(Model("y ~ x", params={"sigma": sigma}), YORK)
    assert fit.chi_square == {}
    with pytest.raises(InputError, match="pulls needs known errors"):
        fit.plot.pulls(Figure().subplots())


def test_chi_square_of_bins_is_pearsons_and_has_no_p_if_they_are_sparse():
    counts = np.array([95, 71, 48, 37, 22, 21, 9, 11])
    model = Model("n ~ t", family="poisson")
    fit = suite.fit(model, {"t": np.arange(8), "n": counts})
    mean = sm.GLM(counts, sm.add_constant(np.arange(8)), sm.families.Poisson()).fit().mu
    statistic, p = stats.chisquare(counts, mean, ddof=1)
    assert fit.chi_square == pytest.approx({"statistic": statistic, "df": 6, "p": p})
    sparse = suite.fit(model, {"t": np.arange(8), "n": counts // 15})
    assert math.isnan(sparse.chi_square["p"]) and "goodness" in sparse.render()


def test_a_report_of_known_errors_has_bars_pulls_and_a_warning(tmp_path):
    result = suite.compare({"line": Model("y ~ x", params={"sigma": "error"})}, YORK)
    text = result.report(tmp_path / "york.md", crosscheck=False).read_text("utf-8")
    for words in ("errorbars figure", "pulls figure", "34.35", "stated errors", "squared pulls"):
        assert words in text


@pytest.mark.parametrize(("shift", "scale"), [(1, 1), (-2, 1), (60, -1), (0, 3)])
def test_a_shifted_count_has_the_residuals_of_the_count(shift, scale):
    counts = np.array([12, 30, 21, 18, 27, 45, 24, 33])
    model = Model(f"I({scale} * y + {shift}) ~ 1", family="poisson")
    fit, mean = suite.fit(model, {"y": (counts - shift) / scale}), counts.mean()
    assert_allclose(fit.predict()["mean"], (mean - shift) / scale, 1e-7)
    assert_allclose(np.sign(scale) * fit.residuals("pearson"), (counts - mean) / mean**0.5, 1e-5)
    shares = stats.norm.cdf(np.sign(scale) * fit.residuals("quantile"))
    assert (stats.poisson.cdf(counts - 1, mean) < shares).all()
    assert (shares < stats.poisson.cdf(counts, mean)).all()
