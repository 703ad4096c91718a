"""A fit's PyMC model, posterior draws and statsmodels result."""

import numpy as np
import pytest
from scipy import stats

import suite
from suite import InputError, Model

X = np.arange(1.0, 9)
DATA = {"x": X, "c": np.array([1, 0, 4, 2, 9, 3, 17, 8]), "w": np.array([1, 2, 1, 3, 1, 2, 1, 4])}
FROGS = Model(response="y", family="binomial", trials=10, priors={"p": "Beta(2, 2)"})
COUNTS = Model(response="c", family="poisson", weights="w", priors={"mu": "Gamma(3, 2)"})
SHARES = Model(response=["a", "b", "c"], family="categorical", priors={"p": "Dirichlet([2, 1, 3])"})
SLOPE = Model(
    "y ~ x", params={"sigma": 2}, priors={"mu.x": "Uniform(0, 1)", "mu.Intercept": "Normal(0, 99)"}
)


@pytest.mark.parametrize(
    ("model", "data", "name", "exact"),
    [
        (FROGS, {"y": [1]}, "p", stats.beta(3, 11)),
        (COUNTS, {"c": [0, 1], "w": [3, 2]}, "mu", stats.gamma(5, 0, 1 / 7)),
        (SHARES, {"a": [1], "b": [0], "c": [4]}, "p[a]", stats.beta(3, 8)),
        (SLOPE, {"x": X, "y": 0 * X + (X - 4.5) ** 2}, "mu.x", stats.truncnorm(0, 3.24, 0, 0.3086)),
    ],
)
@pytest.mark.filterwarnings("ignore:do not trust")
def test_posteriors_are_the_conjugate_ones(model, data, name, exact):
    tree = suite.fit(model, data).to_arviz(draws=1000, chains=2, jobs=1)
    draws = tree["posterior"]["estimate"].sel(parameter=name).values
    assert draws.mean() == pytest.approx(exact.mean(), abs=0.12 * exact.std())
    assert draws.std() == pytest.approx(exact.std(), rel=0.12)


def test_pointwise_draws_keep_constants_jacobians_and_weights():
    fit = suite.fit(Model("log(x) ~ 1", weights="w"), DATA)
    with pytest.warns(UserWarning, match="effective sample size"):
        tree = fit.to_arviz(draws=100, chains=2, jobs=1)
    mu, sigma = tree["posterior"]["estimate"].values[1, 7]
    expected = stats.lognorm(sigma, 0, np.exp(mu)).logpdf(np.repeat(X, DATA["w"]))
    assert tree["log_likelihood"]["y"].values[1, 7] == pytest.approx(expected)


def test_the_pymc_model_runs_under_pymc_itself():
    fit = suite.fit(FROGS, {"y": [6]})
    model, p = fit.to_pymc(), 7 / 12
    point = {model.value_vars[0].name: fit.theta}
    plain, sampled = (
        model.compile_logp(jacobian=j, mode="FAST_COMPILE")(point) for j in (False, True)
    )
    assert plain == pytest.approx(stats.binom.logpmf(6, 10, p) + stats.beta.logpdf(p, 2, 2))
    assert sampled - plain == pytest.approx(np.log(p * (1 - p)))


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
