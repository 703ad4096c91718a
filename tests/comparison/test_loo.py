"""PSIS-LOO against exact leave-one-out, which conjugate models have in closed form."""

import json

import numpy as np
import pytest
from scipy import optimize, stats

import suite
from suite import InputError, Model
from suite.comparison.criteria.loo import stacking
from suite.priors.defaults import default_priors

COUNTS, WEIGHTS = np.arange(8), np.array([4, 9, 11, 8, 5, 2, 2, 1])
DATA = {"y": COUNTS, "w": WEIGHTS}
QUICK = {"criterion": "loo", "chains": 2, "jobs": 1}


def poisson(**keys):
    return Model(response="y", family="poisson", weights="w", **keys)


@pytest.fixture(scope="module")
def result():
    models = {"free": poisson(priors={"mu": "Gamma(3, 2)"}), "fixed": poisson(params={"mu": 3.5})}
    return suite.compare(models, DATA, draws=1500, **QUICK)


# Without one observation the posterior is a gamma, so the prediction is a negative binomial.
RATE = 2 + WEIGHTS.sum() - 1
EXACT = stats.nbinom.logpmf(COUNTS, 3 + COUNTS @ WEIGHTS - COUNTS, RATE / (RATE + 1))
FIXED = stats.poisson.logpmf(COUNTS, 3.5)


def test_loo_is_exact_leave_one_out(result):
    assert result.table.loc["free", "loo"] == pytest.approx(-2 * EXACT @ WEIGHTS, abs=0.3)
    assert result.table.loc["fixed", "loo"] == pytest.approx(-2 * FIXED @ WEIGHTS)
    assert result.details["loo"].runs["free"].pointwise == pytest.approx(EXACT, abs=0.03)


def test_the_error_of_a_difference_counts_each_observation(result):
    differences = 2 * np.repeat(EXACT - FIXED, WEIGHTS)
    expected = differences.std(ddof=1) * np.sqrt(len(differences))
    assert list(result.table["loo_delta_se"]) == pytest.approx([0, expected], rel=0.03)


def test_diagnostics_and_priors_are_shown(result):
    for words in ("Pareto k", "R-hat", "ESS", "divergences", "Gamma(3, 2)"):
        assert words in result.render()
    assert json.loads(result.render("json"))["loo_details"]["models"][0]["trusted"]


def test_stacking_maximizes_the_mixtures_score():
    densities = np.exp([stats.poisson.logpmf(COUNTS, mu) for mu in (1.5, 3.5)])
    best = optimize.minimize_scalar(
        lambda w: -WEIGHTS @ np.log([w, 1 - w] @ densities), bounds=(0, 1)
    ).x
    elpd = np.vstack([np.log(densities), np.full(8, np.nan), np.full(8, -np.inf)])
    assert stacking(elpd, WEIGHTS) == pytest.approx(
        [best, 1 - best, np.nan, 0], abs=1e-4, nan_ok=True
    )


def test_an_influential_row_leaves_its_model_unranked():
    data = {"x": [0, 1, 2, 3, 4, 500], "y": [0.1, 1.2, 1.9, 3.1, 4.2, -90]}
    models = {
        "line": Model("y ~ x", params={"sigma": 1}),
        "none": Model(response="y", params={"mu": 0, "sigma": 50}),
    }
    result = suite.compare(models, data, draws=400, **QUICK)
    assert result.best.name == "none"
    assert result.table.loc["line", ["loo", "delta", "weight"]].isna().all()
    assert any("UNTRUSTWORTHY" in note and "Pareto k" in note for note in result.notes)
    assert "Normal(0, " in result.render()


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_default_priors_follow_the_units(unit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    y = unit * (5 + 3 * x + rng.normal(size=30))
    fit = suite.fit(Model("y ~ x"), {"x": x, "y": y})
    margins = default_priors(fit.likelihood, fit.theta, fit.observed_covariance).margins
    assert margins["mu.x"] == pytest.approx((0, 2.5 * y.std() / x.std()), abs=1e-6 * unit)
    assert margins["mu.Intercept"][0] == pytest.approx(y.mean())
    assert margins["log(sigma)"] == pytest.approx((np.log(fit.estimates[-1]), 2.5))


def test_fractional_weights_are_refused():
    with pytest.raises(InputError, match="whole"):
        suite.compare([poisson()], {"y": COUNTS, "w": WEIGHTS / 2}, **QUICK)
