"""Designs with dropped columns, penalized refits, and weighted results."""

import numpy as np
import pandas as pd
import pytest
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
