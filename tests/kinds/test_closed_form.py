import numpy as np
import pandas as pd
import pytest

import suite
from suite import InputError, Model

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(
    {
        "g": np.tile(list("abc"), 40),
        "h": RNG.choice(list("uv"), 120),
        "x": RNG.normal(size=120),
        "t": RNG.uniform(1, 3, 120),
        "y": RNG.gamma(4, 1, 120) + 1,
        "c": RNG.binomial(9, 0.4, 120),
        "w": RNG.integers(1, 4, 120),
        "label": RNG.choice(list("pqr"), 120),
    }
)
EXACT = [
    Model("y ~ x * g + offset(t)", weights="w"),
    Model("y ~ g * h", params={"sigma": "~ g"}),
    Model("y ~ g", link="log"),
    Model(response="y", params={"mu": 5, "sigma": "~ h"}),
    Model("y ~ x", family="lognormal", params={"sigma": 2}),
    Model("y ~ g", family="inverse_gaussian", link="inverse"),
    Model("y ~ g", family="gamma", params={"shape": 3}),
    Model("y ~ g", family="exponential", censor={"right": "h == 'u'"}, truncate={"lower": 1}),
    Model("c ~ g + offset(log(t))", family="poisson", weights="w"),
    Model("c ~ g", family="geometric", link="sqrt"),
    Model("c ~ g", family="negbin", params={"theta": 2}),
    Model("c ~ g * h", family="binomial", trials=9, link="cloglog"),
    Model("h ~ g", family="binomial"),
    Model("label ~ g", family="categorical", weights="w"),
    Model(family="mvnormal", response=["x", "y", "t"], weights="w"),
    Model(family="mvnormal", response=["x", "y", "t"], structure="x ~~ t"),
]
INEXACT = [
    Model("c ~ x", family="poisson"),
    Model("c ~ g + h", family="poisson"),
    Model("c ~ g", family="negbin"),
    Model("y ~ g", family="gamma"),
    Model("y ~ g", params={"sigma": "~ h"}),
    Model("y ~ x", params={"sigma": "~ g"}),
    Model("y ~ g", censor={"right": "h == 'u'"}),
    Model("c ~ g + offset(t)", family="binomial", trials=9),
    Model(family="mvnormal", response=["x", "y", "t"], structure="x ~~ t + y"),
]


@pytest.mark.parametrize("model", EXACT, ids=str)
def test_the_exact_estimator_is_the_maximum(model):
    exact, climbed = (suite.fit(model, DATA, backend=b) for b in ("auto", "newton"))
    assert (exact.backend, exact.status) == ("closed-form", "ok")
    assert exact.loglik == pytest.approx(climbed.loglik, abs=1e-8)


def test_cell_rates_are_counts_over_exposure():
    fit = suite.fit(
        Model("c ~ 0 + g + offset(log(t))", family="poisson"), DATA, backend="closed-form"
    )
    totals = DATA.groupby("g")[["c", "t"]].sum()
    np.testing.assert_allclose(np.exp(fit.coefficients.estimate), totals.c / totals.t, rtol=1e-13)
    np.testing.assert_allclose(fit.coefficients.se, totals.c**-0.5)


@pytest.mark.parametrize("model", INEXACT, ids=str)
def test_it_refuses_the_rest_and_names_who_can(model):
    with pytest.raises(InputError, match=r"no exact estimator. Use newton or statsmodels or pymc"):
        suite.fit(model, DATA, backend="closed-form")


@pytest.mark.parametrize("backend", ["closed-form", "newton", "statsmodels", "pymc"])
def test_a_model_with_nothing_free_is_ordinary(backend):
    fit = suite.fit(
        Model(response="y", family="binomial", params={"p": 0.25}),
        {"y": [1, 0, 0]},
        backend=backend,
    )
    assert (fit.backend, fit.status, fit.k) == (backend, "ok", 0)
    assert fit.loglik == pytest.approx(np.log(0.25 * 0.75**2))
