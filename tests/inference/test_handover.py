"""A fit's statsmodels result."""

import numpy as np
import pytest

import suite
from suite import InputError, Model

X = np.arange(1.0, 9)
DATA = {"x": X, "c": np.array([1, 0, 4, 2, 9, 3, 17, 8]), "w": np.array([1, 2, 1, 3, 1, 2, 1, 4])}
FROGS = Model(response="y", family="binomial", trials=10, priors={"p": "Beta(2, 2)"})


def test_the_statsmodels_result_matches_its_own_glm():
    import statsmodels.api as sm

    ours = suite.fit(Model("c ~ x", family="poisson", weights="w"), DATA).to_statsmodels()
    glm = sm.GLM(DATA["c"], sm.add_constant(X), sm.families.Poisson(), freq_weights=DATA["w"]).fit()
    for field in ("params", "bse", "llf", "aic"):
        assert np.allclose(getattr(ours, field), getattr(glm, field), rtol=1e-5, atol=0)
    assert ours.bic == pytest.approx(glm.bic_llf)
    assert "mu.x" in str(ours.summary())


def test_statsmodels_takes_no_priors():
    with pytest.raises(InputError, match="priors"):
        suite.fit(FROGS, {"y": [6]}).to_statsmodels()
