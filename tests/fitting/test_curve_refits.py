"""Curves at their limits, and on data other than those that they were fitted to."""

import numpy as np
import pytest
from scipy import stats

import suite
from suite import Model
from suite.fitting.refit import refit

X = np.linspace(0, 1, 20)
GROWTH = Model(response="y", params={"mu": "a + b * exp(c * x)"})


def line_loglik(column, y):
    residuals = y - np.polyval(np.polyfit(column, y, 1), column)
    return stats.norm.logpdf(residuals, scale=residuals.std()).sum()


@pytest.mark.parametrize(("row", "rate"), [(0, -np.inf), (-1, np.inf)])
def test_a_rate_that_fits_one_row_is_a_boundary(row, rate):
    y = 3 + 0.3 * (-1.0) ** np.arange(20)
    y[[1, -2]], y[row] = 2.5, 6.0
    fit = suite.fit(GROWTH, {"x": X, "y": y})
    assert fit.status == "boundary"
    assert fit.loglik == pytest.approx(line_loglik(1.0 * (X[row] == X), y), abs=1e-5)
    assert fit.estimates[2] == rate


def test_replicates_of_a_null_reach_the_best_rate_on_a_grid():
    data = {"x": X, "y": np.exp(3 * X) + np.random.default_rng(0).normal(size=20)}
    null, fit = suite.fit(Model(response="y"), data), suite.fit(GROWTH, data)
    drawn = null.likelihood.simulate(null.theta, np.random.default_rng(0), 10)
    found = refit(fit, fit.likelihood.with_outcome(drawn), need="loglik")
    columns = [
        np.exp(sign * c * X - c * (sign > 0))
        for sign in (1, -1)
        for c in np.geomspace(0.01, 600, 100)
    ]
    for y, loglik in zip(drawn.values[0], found.loglik):
        assert loglik == pytest.approx(max(line_loglik(c, y) for c in columns), abs=5e-3)


def test_a_multiplier_far_from_its_origin_changes_sign_in_a_refit():
    year = np.arange(1950.0, 2010)
    y = 5 * np.exp(0.03 * (year - 1950)) + np.random.default_rng(0).normal(size=60)
    fit = suite.fit(Model(response="y", params={"mu": "a * exp(r * x)"}), {"x": year, "y": y})
    drawn = fit.likelihood.simulate(fit.theta, np.random.default_rng(0), 1)
    drawn.values[0][0] = -y
    found = refit(fit, fit.likelihood.with_outcome(drawn))
    assert found.loglik[0] == pytest.approx(fit.loglik, abs=1e-5)
    mirrored, own = (
        fit.likelihood.parameter_values(t, fit.likelihood.data)["mu"]
        for t in (found.theta[0], fit.theta)
    )
    assert mirrored == pytest.approx(-own, rel=1e-4)
