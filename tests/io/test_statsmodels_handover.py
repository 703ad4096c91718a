"""Designs with dropped columns and penalized refits; and our fits as statsmodels' results."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf

import suite
from suite import InputError, Model

RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"x": RNG.normal(size=60), "z": RNG.normal(size=60), "g": list("abc") * 20})
DATA = DATA.assign(c=RNG.poisson(np.exp(1 + DATA.x / 2)), w=RNG.integers(1, 5, 60))


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
@pytest.mark.parametrize(
    "dropped", [["x"], ["g[T.b]"], ["Intercept"], ["g[T.b]", "g[T.c]"], ["z", "x:g[T.c]"]]
)
@pytest.mark.parametrize("fitter", [smf.ols, smf.poisson])
def test_dropped_columns(fitter, dropped, engine, monkeypatch):
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", engine)
    theirs = fitter("c ~ x * g + z", DATA, drop_cols=dropped).fit(disp=0)
    ours = suite.fit(*suite.from_statsmodels(theirs))
    assert ours.loglik == pytest.approx(theirs.llf)
    assert ours.k == len(theirs.params) + (fitter == smf.ols)


@pytest.mark.parametrize("alpha", [1e-6, 0.3])
@pytest.mark.parametrize("fitter", [smf.ols, smf.glm])
def test_a_penalized_refit_is_refused(fitter, alpha):
    theirs = fitter("c ~ x + z + g", DATA).fit_regularized(alpha=alpha, refit=True)
    with pytest.raises(InputError, match="penalized"):
        suite.from_statsmodels(theirs)


def test_weights_are_repeated_rows():
    ours = suite.fit(Model("c ~ x + g", family="poisson", weights="w"), DATA).to_statsmodels()
    repeated = DATA.loc[DATA.index.repeat(DATA.w)]
    theirs = smf.poisson("c ~ x + g", repeated).fit(disp=0, cov_type="HC0")
    scores = theirs.model.score_obs(theirs.params)
    assert sorted(ours.bsejhj) == pytest.approx(sorted(theirs.bse))
    assert sorted(ours.bsejac**2) == pytest.approx(
        sorted(np.diag(np.linalg.inv(scores.T @ scores)))
    )
    for key in ("df_model", "df_resid", "nobs", "aic", "bic"):
        assert getattr(ours, key) == pytest.approx(getattr(theirs, key))
    assert ours.model.endog_names == "c" and ours.summary().tables[0].data[0][1].strip() == "c"


@pytest.mark.parametrize(
    ("model", "df_model", "name"),
    [
        (Model("log(w) ~ x + z", params={"sigma": "~ x"}), 2, "log(w)"),
        (Model("c ~ 0 + g", family="negbin", zero="hurdle"), 3, "c"),
        (Model(response="z"), 0, "z"),
    ],
)
def test_df_model_counts_the_slopes(model, df_model, name):
    fit = suite.fit(model, DATA)
    result = fit.to_statsmodels()
    assert (result.df_model, result.model.endog_names) == (df_model, name)
    assert result.aic == pytest.approx(fit.aic)


def test_it_reads_like_their_own_result():
    data = DATA.set_axis(DATA.index * 2).assign(x=lambda d: d.x.mask(d.index == 4))
    ours = suite.fit(Model("c ~ x", family="poisson"), data).to_statsmodels()
    theirs = smf.glm("c ~ x", data, family=sm.families.Poisson()).fit(tol=1e-12)
    for key in ("params", "bse", "tvalues", "pvalues"):
        assert getattr(ours, key)["mu.x"] == pytest.approx(getattr(theirs, key)["x"], rel=1e-4)
    assert list(ours.conf_int().loc["mu.x"]) == pytest.approx(list(theirs.conf_int().loc["x"]))
    assert ours.cov_params().loc["mu.x", "mu.x"] == pytest.approx(theirs.bse["x"] ** 2)
    assert ours.t_test("mu.x = 0.5").pvalue == pytest.approx(theirs.t_test("x = 0.5").pvalue)
    assert ours.f_test(np.eye(2)).fvalue == pytest.approx(theirs.f_test(np.eye(2)).fvalue)
    new = pd.DataFrame({"x": [-1.0, 2.0]}, index=["low", "high"])
    pd.testing.assert_series_equal(ours.predict(new), theirs.predict(new))
    pd.testing.assert_series_equal(ours.predict(), theirs.fittedvalues)
    pd.testing.assert_series_equal(ours.fittedvalues, theirs.fittedvalues)
    pd.testing.assert_series_equal(ours.resid, theirs.resid_response)
    assert list(ours.model.predict([0, 1], new)) == pytest.approx(np.exp([-1, 2]))
    assert "poisson" in str(ours.summary()) and "mu.x" in ours.summary().as_latex()


def test_levels_have_a_column_each():
    ours = suite.fit(Model("g ~ x", family="categorical"), DATA).to_statsmodels()
    theirs = sm.MNLogit(DATA.g, sm.add_constant(DATA.x)).fit(disp=0)
    assert list(ours.fittedvalues) == list("abc")
    assert ours.resid.to_numpy() == pytest.approx(theirs.resid_response, abs=1e-6)


def test_truncated_residuals_are_from_the_truncated_mean():
    data = DATA[DATA.c > 0]
    ours = suite.fit(Model("c ~ x", family="poisson", truncate={"lower": 0}), data).to_statsmodels()
    mu = np.exp(ours.params["mu.Intercept"] + ours.params["mu.x"] * data.x)
    pd.testing.assert_series_equal(ours.resid, data.c + mu / np.expm1(-mu))


def test_what_has_no_residual_gets_none():
    keys = {"formula": "w ~ x", "censor": {"right": "g == 'a'"}}
    weibull = suite.fit(Model(**keys, family="weibull"), DATA).to_statsmodels()
    assert list(weibull.resid.isna()) == list(DATA.g == "a")
    with pytest.raises(InputError, match="a residual needs"):
        _ = suite.fit(Model(**keys, family="cox"), DATA).to_statsmodels().resid
