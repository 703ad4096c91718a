import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import InputError, Model

DATA = pd.DataFrame(
    {
        "x": np.arange(1.0, 9),
        "p": [1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7],
        "c": [1, 0, 4, 2, 9, 3, 17, 8],
        "w": [1, 2, 1, 3, 1, 2, 1, 4],
        "g": list("aabbccab"),
        "h": list("uvuvuuuv"),
        "t": 20,
    },
    index=list("ABCDEFGH"),
)
MODELS = [
    Model("p ~ poly(x, 2) + g"),
    Model("p ~ ns(x, df=2)", family="gamma", weights="w"),
    Model("p ~ bs(x, df=4)", family="lognormal", rounded=0.1),
    Model("log(p) ~ x"),
    Model("p ~ x", family="weibull", censor={"right": "c > 8"}),
    Model("c ~ x + offset(log(w))", family="poisson", zero="hurdle"),
    Model("c ~ x", family="betabinomial", trials="t"),
    Model("g ~ x", family="categorical"),
    Model("g ~ x", family="ordinal", levels=list("abc")),
    Model(response="p", params={"mu": "a * exp(b * x)"}),
    Model(response="c", family="poisson", components=2),
    Model(response=["p", "x"], family="mvnormal"),
]


@pytest.mark.parametrize("model", MODELS, ids=range(len(MODELS)))
def test_every_kind_of_model(model):
    fit = suite.fit(model, DATA)
    new = DATA.drop(columns=list(model.responses)).loc[["G", "B"]]
    fitted = fit.predict(interval=True)
    pd.testing.assert_frame_equal(fit.predict(new, True), fitted.loc[["G", "B"]], rtol=1e-6)
    assert fit.pointwise.sum() == pytest.approx(fit.loglik)
    assert list(fit.pointwise.index) == list(DATA.index)
    assert_allclose(np.diag(fit.covariance), fit.coefficients.se**2)

    draws = fit.simulate(new.loc[["G"] * 4_000], seed=0)
    draws = pd.get_dummies(draws).astype(float)
    mean = fitted.filter(regex="^mean").loc["G"].to_numpy()
    assert (np.abs(draws.mean().to_numpy() - mean) < 4 * draws.sem().to_numpy()).all()
    assert fit.simulate(seed=1).equals(fit.simulate(seed=1))


def test_a_polynomial_and_its_error_match_least_squares():
    found = suite.fit("p ~ poly(x, 2)", DATA).predict({"x": [2.5, 11]}, interval=True)
    old, new = np.vander(DATA.x, 3), np.vander([2.5, 11], 3)
    beta, squares = np.linalg.lstsq(old, DATA.p)[:2]
    variance = np.diag(new @ np.linalg.inv(old.T @ old) @ new.T) * squares / 5
    assert_allclose(found[["mean", "se"]].T, [new @ beta, variance**0.5], rtol=1e-6)


def test_pointwise_terms_carry_their_weights():
    fit = suite.fit(Model("c ~ 1", family="poisson", weights="w"), DATA)
    mean = np.average(DATA.c, weights=DATA.w)
    assert_allclose(fit.pointwise, DATA.w * stats.poisson.logpmf(DATA.c, mean))


def test_the_mean_of_a_logged_response_stays_positive():
    row = suite.fit("log(p) ~ x", DATA).predict({"x": [-20]}, interval=True).iloc[0]
    assert row["mean"] == pytest.approx(np.exp(row.mu + row.sigma**2 / 2))
    assert row["mean"] - 2 * row.se < 0 < row.lower


def test_rows_without_predictors():
    found = suite.fit("p ~ 1", DATA).predict(pd.DataFrame(index=[5, 6]))
    assert found["mean"].to_dict() == pytest.approx({5: DATA.p.mean(), 6: DATA.p.mean()})


@pytest.mark.parametrize(
    ("model", "new"),
    [
        (Model("p ~ g + x"), {"g": ["a", None], "x": [1, 2]}),
        (Model("p ~ g * h"), {"g": ["c", "c"], "h": ["u", "v"]}),
        (Model("p ~ x + t"), {"x": [1, 1], "t": [20, 21]}),
        (Model("c ~ x", family="poisson", link="identity"), {"x": [2, -10]}),
        (Model("c ~ x", family="binomial", trials="t"), {"x": [1, 2], "t": [5, None]}),
    ],
    ids=["gap", "empty cell", "aliased", "negative mean", "no trials"],
)
def test_a_row_that_cannot_be_predicted_stays_empty(model, new):
    fit = suite.fit(model, DATA)
    for frame in (fit.predict(new, interval=True), fit.simulate(new, seed=0)):
        assert frame.iloc[0].notna().all()
        assert frame.iloc[1].isna().all()


@pytest.mark.parametrize(
    ("model", "new", "words"),
    [
        (Model("p ~ g"), {"g": ["q"]}, "not among the model's levels"),
        (Model("p ~ x"), {"z": [1]}, "unknown column 'x'"),
        (Model("p ~ x"), {"x": [np.nan]}, "has a gap"),
        (Model("p ~ bs(x, df=4)"), {"x": [20]}, "outside the range"),
        (Model("p ~ g * h"), {"g": ["c"], "h": ["v"]}, "aliased"),
        (Model("c ~ 1", family="binomial", trials="t"), {"t": [2.5]}, "whole numbers"),
    ],
)
def test_bad_rows_are_refused(model, new, words):
    fit = suite.fit(model, DATA)
    for method in (fit.predict, fit.simulate):
        with pytest.raises(InputError, match=words):
            method(new)


def test_a_separated_mean_has_no_error():
    fit = suite.fit(Model("y ~ x", family="binomial"), DATA.assign(y=1 * (DATA.x > 4)))
    assert fit.predict({"x": [1, 4.5]}, interval=True).se.isna().all()


def test_a_visit_without_its_covariate_stays_empty():
    rng = np.random.default_rng(0)
    wind = rng.normal(size=(2, 80))
    seen = rng.binomial(1, special.expit(wind)) * (np.arange(80) % 3 > 0)
    data = {"y1": seen[0], "y2": np.r_[np.nan, seen[1, 1:]], "w1": wind[0], "w2": wind[1]}
    keys = {"visits": {"w": ["w1", "w2"]}, "params": {"p": "~ w"}}
    fit = suite.fit(Model(response=["y1", "y2"], family="occupancy", **keys), data)
    estimates, new = fit.coefficients.estimate, {"w1": [0.5], "w2": [np.nan]}
    chance = special.expit(estimates["p.Intercept"] + 0.5 * estimates["p.w"])
    found = fit.predict(new).iloc[0][["mean[y1]", "mean[y2]", "p[y2]"]]
    assert_allclose(found, [estimates["psi"] * chance, np.nan, np.nan])
    assert fit.simulate(new, seed=0).isna().to_numpy().tolist() == [[False, True]]
    assert fit.simulate(seed=0).isna().sum().tolist() == [0, 1]


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_a_row_between_separated_groups_is_left_empty(link):
    data = {"x": [1, 2, 3, 7, 8, 9], "y": [0, 0, 0, 1, 1, 1]}
    fit = suite.fit(Model("y ~ x", family="binomial", link=link), data)
    means = fit.predict({"x": [-5, 3, 3.5, 5, 6.9, 7, 40]})["mean"]
    assert_allclose(means, [0, 0, np.nan, np.nan, np.nan, 1, 1], atol=1e-5)
