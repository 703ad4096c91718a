"""The MAP where the priors and the data each have a mode of their own."""

import numpy as np
import pytest
from scipy import stats

import suite
from suite import Model


@pytest.mark.parametrize("y", [30, 60])
def test_the_higher_mode_of_a_heavy_tailed_prior(y):
    model = Model(response="y", params={"sigma": 9}, priors={"mu": "Cauchy(0, 0.05)"})
    mu = np.linspace(-1, 70, 71_001)
    logs = stats.norm.logpdf(y, mu, 9) + stats.cauchy.logpdf(mu, 0, 0.05)
    assert suite.fit(model, {"y": [y]}).estimates[0] == pytest.approx(mu[logs.argmax()], abs=1e-3)


@pytest.mark.parametrize("width", [7, 10])
def test_a_large_spread_can_explain_the_data_instead(width):
    y, mu = 100 + np.linspace(-1, 1, 14), np.linspace(-1, 101, 10_201)
    model = Model(response="y", priors={"mu": f"Normal(0, {width})"})
    spread = np.sqrt(y.var() + (y.mean() - mu) ** 2)
    logs = stats.norm.logpdf(y[:, None], mu, spread).sum(0) + stats.norm.logpdf(mu, 0, width)
    assert suite.fit(model, {"y": y}).estimates[0] == pytest.approx(mu[logs.argmax()], abs=0.01)
