"""Errors, intervals and tests that allow for an estimated scale: least squares, and c-hat."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.io.saved import revised

RNG = np.random.default_rng(12)
SMALL = pd.DataFrame(
    {"x": RNG.uniform(1, 9, 10), "z": RNG.normal(size=10), "w": RNG.integers(1, 4, 10)}
)
SMALL["y"] = np.exp(0.2 * SMALL.x + RNG.normal(0, 0.2, 10))
ENDS = ["lower", "upper"]

# Tippett's (1950) breaks in yarn, as R's datasets::warpbreaks.
_BREAKS = (
    "26 30 54 25 70 52 51 26 67 18 21 29 17 12 18 35 30 36 36 21 24 18 10 43 28 15 26 "
    "27 14 29 19 29 31 41 20 44 42 26 19 16 39 28 21 39 29 20 21 24 17 13 15 15 16 28"
)
WARP = pd.DataFrame(
    {
        "breaks": list(map(int, _BREAKS.split())),
        "wool": np.repeat(["A", "B"], 27),
        "tension": np.tile(np.repeat(["a", "b", "c"], 9), 2),
    }
)
LOOMS = {
    "main": Model("breaks ~ wool + tension", family="poisson"),
    "both": Model("breaks ~ wool * tension", family="poisson"),
}


@pytest.mark.parametrize("intervals", ["wald", "profile"])
@pytest.mark.parametrize(
    ("model", "formula"),
    [
        (Model("y ~ x + z"), "y ~ x + z"),
        (Model("log(y) ~ x"), "np.log(y) ~ x"),
        (Model("y ~ x", family="lognormal"), "np.log(y) ~ x"),
        (Model("y ~ x", params={"sigma": "~ 1"}), "y ~ x"),
    ],
)
def test_least_squares_has_the_errors_and_intervals_of_ols(model, formula, intervals):
    table, ols = (
        suite.fit(model, SMALL, intervals=intervals).coefficients,
        smf.ols(formula, SMALL).fit(),
    )
    assert_allclose(table.se[:-1], ols.bse)
    assert_allclose(table[ENDS][:-1], ols.conf_int(), rtol=1e-5)
    sigma = np.sqrt(ols.ssr / stats.chi2.ppf([0.975, 0.025], ols.df_resid))
    assert_allclose(table[ENDS].iloc[-1], np.log(sigma) if "sigma" in model.params else sigma)


def test_weights_count_as_rows_in_the_degrees_of_freedom():
    ols = smf.ols("y ~ x", SMALL.loc[SMALL.index.repeat(SMALL.w)]).fit()
    assert_allclose(
        suite.fit(Model("y ~ x", weights="w"), SMALL).coefficients[ENDS][:2], ols.conf_int()
    )


def test_predictions_functions_and_curves_of_likelihood_use_t():
    fit, ols = suite.fit("y ~ x + z", SMALL), smf.ols("y ~ x + z", SMALL).fit()
    assert_allclose(fit.predict(interval=True)[ENDS], ols.get_prediction().conf_int(), rtol=1e-6)
    assert_allclose(fit.derive("x - z").table[ENDS], ols.t_test("x - z").conf_int())
    assert_allclose(
        fit.derive("sigma^2").table[ENDS].iloc[0], ols.ssr / stats.chi2.ppf([0.975, 0.025], 7)
    )
    curve = fit.profile("x")
    assert_allclose([curve.lower, curve.upper], ols.conf_int().loc["x"], rtol=1e-5)
    assert_allclose(fit.profile("x", [curve.lower]).table.loglik, curve.cutoff, atol=1e-5)
    assert_allclose(suite.estimators(fit).table.loc[("mu.x", "ml"), ENDS], ols.conf_int().loc["x"])


def test_curves_get_the_f_test():
    small, large = (
        suite.fit(Model(response="y", params={"mu": mu}), SMALL)
        for mu in ("exp(b * x)", "a * exp(b * x)")
    )
    first, second = (
        (
            optimize.least_squares(
                lambda p: np.prod(p[1:]) * np.exp(p[0] * SMALL.x) - SMALL.y, start
            ).fun
            ** 2
        ).sum()
        for start in ([0.2], [0.2, 1.0])
    )
    test = suite.lrtest(small, large)
    assert (test.reference, test.p) == (
        "F",
        pytest.approx(stats.f.sf(8 * (first / second - 1), 1, 8), rel=1e-5),
    )


def test_each_subset_has_its_own_degrees_of_freedom():
    for entry in suite.subsets(Model("y ~ x + z"), SMALL).to_dict()["models"]:
        ols = smf.ols(entry["formula"], SMALL).fit()
        found = pd.DataFrame(entry["coefficients"])
        assert_allclose(found[ENDS][:-1], ols.conf_int(), rtol=1e-6)
        assert_allclose(
            found[ENDS].iloc[-1] ** 2, ols.ssr / stats.chi2.ppf([0.975, 0.025], ols.df_resid)
        )


def test_qaic_scales_errors_and_tests_as_quasipoisson_does():
    # b <- glm(breaks ~ wool * tension, quasipoisson, warpbreaks); summary(b)
    # anova(update(b, ~ wool + tension), b, test = "F")
    result = suite.compare(LOOMS, WARP, criterion="qaicc")
    (test,), both = result.lrtests, result.fits["both"]
    assert (test.reference, test.f, test.f_df, test.p) == (
        "F",
        pytest.approx(3.73109, rel=1e-5),
        48,
        pytest.approx(0.031179, rel=1e-4),
    )
    assert suite.lrtest(*result.fits.values()).p == test.p
    assert suite.terms(both).table.p["mu.wool:tension"] == pytest.approx(test.p)
    wool = both.coefficients.loc["mu.wool[B]"]
    assert_allclose(
        wool[["se", "upper"]].astype(float),
        [0.15557849517, -0.4566271603 + stats.t.ppf(0.975, 48) * 0.15557849517],
        rtol=1e-6,
    )
    # predict(b, data.frame(wool = "B", tension = "M"), se.fit = TRUE)
    new = both.predict({"wool": ["B"], "tension": ["b"]}, interval=True)
    assert new["se"][0] / new["mean"][0] == pytest.approx(0.1205502399, rel=1e-5)
    for intervals in ("profile", "bootstrap"):
        other = both.with_intervals(intervals).coefficients.loc["mu.wool[B]", ENDS]
        assert_allclose(other.astype(float), wool[ENDS].astype(float), atol=0.04)
    with pytest.raises(InputError, match="different c-hats"):
        suite.lrtest(suite.fit(LOOMS["main"], WARP), both)


def test_subsets_under_qaic_share_the_c_hat_of_the_full_model():
    # summary(update(b, ~ wool + tension), dispersion = summary(b)$dispersion)
    found = suite.subsets(LOOMS["both"], WARP, criterion="qaic")
    (entry,) = (e for e in found.to_dict()["models"] if e["name"] == "wool + tension")
    assert entry["coefficients"][1]["se"] == pytest.approx(0.10005195024, rel=1e-5)
    assert found.fit("wool + tension").coefficients.se.iloc[1] == pytest.approx(
        0.10005195024, rel=1e-5
    )


def test_a_given_c_hat_scales_the_chi_square():
    (test,) = suite.compare(LOOMS, WARP, criterion="qaic", c_hat=4).lrtests
    assert (test.reference, test.p) == ("chi2", pytest.approx(stats.chi2.sf(28.086758 / 4, 2)))


def test_a_saved_result_keeps_its_c_hat_until_the_criterion_changes(tmp_path):
    suite.compare(LOOMS, WARP, criterion="qaicc").save(tmp_path / "r.json")
    loaded = suite.load(tmp_path / "r.json")
    plain = revised(loaded, criterion="aic")
    for result, se, p in [
        (loaded, 0.15557849517, 0.031179),
        (plain, 0.15557849517 / 3.763881329**0.5, stats.chi2.sf(28.086758, 2)),
        (revised(plain, criterion="qaic"), 0.15557849517, 0.031179),
    ]:
        assert result.fits["both"].coefficients.se.iloc[1] == pytest.approx(se, rel=1e-5)
        assert result.lrtests[0].p == pytest.approx(p, rel=1e-4)


def test_precisions_as_an_offset_give_weighted_least_squares():
    fit = suite.fit(Model("y ~ x", params={"sigma": "~ 1 + offset(-log(w) / 2)"}), SMALL)
    wls = smf.wls("y ~ x", SMALL, weights=SMALL.w).fit()
    assert_allclose(fit.coefficients[ENDS][:2], wls.conf_int(), rtol=1e-5)


def test_statsmodels_gets_the_same_reference():
    result, ols = suite.fit("y ~ x", SMALL).to_statsmodels(), smf.ols("y ~ x", SMALL).fit()
    assert_allclose(result.pvalues[:2], ols.pvalues, rtol=1e-5)
    assert_allclose(result.conf_int()[:2], ols.conf_int(), rtol=1e-5)
