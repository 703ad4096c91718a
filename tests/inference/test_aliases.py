"""No number is shown that depends on which of several aliased columns was left out."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import suite
from suite import InputError, Model

RNG = np.random.default_rng(2)
DATA = pd.DataFrame(
    {"site": np.repeat(list("abcd"), 8), "x": RNG.normal(size=32), "y": RNG.normal(size=32)}
)
DATA["mined"] = DATA.site.isin(["c", "d"]).astype(float)


def test_a_predictor_that_is_constant_within_a_factor_has_no_estimate():
    fit = suite.fit("y ~ x + mined + site", DATA)
    shown = fit.coefficients.dropna(subset="estimate")
    assert list(shown.index) == ["mu.Intercept", "mu.x", "mu.site[b]", "sigma"]
    ols = smf.ols("y ~ x + site", DATA).fit()
    assert_allclose(shown.se[:3], ols.bse[["Intercept", "x", "site[T.b]"]])
    assert_allclose(fit.predict(DATA)["mean"], ols.fittedvalues)
    assert "Not estimable alone, as the alias involves them: mined, site[c]" in " ".join(fit.notes)
    with pytest.raises(InputError, match="mined is part of an alias"):
        fit.derive("exp(mined)")


def test_subsets_show_it_only_where_its_alias_has_left():
    for entry in suite.subsets(Model("y ~ x + mined + site"), DATA).to_dict()["models"]:
        found = {c["term"]: c["estimate"] for c in entry["coefficients"]}
        if {"mined", "site"} <= set(entry["terms"]):
            assert np.isnan([found["mined"], found["site[c]"]]).all() and np.isfinite(
                found["site[b]"]
            )
        elif "mined" in found:
            assert found["mined"] == pytest.approx(
                smf.ols(entry["formula"], DATA).fit().params["mined"]
            )


def test_such_a_model_can_still_be_simulated():
    fit = suite.fit("y ~ x + mined + site", DATA)
    result = suite.simulate(fit, truth={"mu.x": 2}, sizes=32, replicates=200, jobs=1)
    assert "mu.mined" not in result.truth and result.truth["mu.x"] == pytest.approx(2)
    assert abs(result.table.bias["mu.x", "ml", 32]) < 4 * result.table.bias_se["mu.x", "ml", 32]
