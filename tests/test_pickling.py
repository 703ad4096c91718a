"""Models and results survive `pickle`, and so travel between processes."""

import multiprocessing
import pickle

import numpy as np
import pytest
import statsmodels.formula.api as smf
from pandas import DataFrame

import suite
from suite import Model
from suite.families import FAMILIES
from suite.spec.examples import titles

RNG = np.random.default_rng(0)
X = RNG.normal(size=50)
DATA = DataFrame({"x": X, "z": RNG.normal(size=50), "g": np.tile(list("ab"), 25)})
DATA = DATA.assign(c=RNG.poisson(np.exp(1 + X / 2)), t=RNG.gamma(3, np.exp(X / 2)))
SMALL, LARGE = Model("c ~ x", family="poisson"), Model("c ~ x + z + g", family="poisson")
PAIR = {"small": SMALL, "large": LARGE}
PRIOR = SMALL.replace(priors={"mu.x": "Normal(0, 1)"})


def copied(item):
    return pickle.loads(pickle.dumps(item))


def rayleigh():
    family = suite.Family(
        "rayleigh",
        {"s": "log"},
        "positive",
        lambda y, s: np.log(y / s**2) + family.logsf(y, s),
        logsf=lambda y, s: -((y / s) ** 2) / 2,
    )
    return family


@pytest.mark.parametrize("name", titles())
def test_every_example_and_its_fits(name):
    study = suite.example(name)
    assert copied(study).models == study.models
    for model in study.models:
        fit = suite.fit(study, name=model)
        text = fit.render("json")
        assert copied(fit).render("json") == text


RESULTS = {
    "statsmodels": lambda: suite.fit(SMALL, DATA, backend="statsmodels"),
    "pymc": lambda: suite.fit(SMALL, DATA, backend="pymc"),
    "priors": lambda: suite.fit(PRIOR, DATA),
    "own": lambda: suite.fit(Model("t ~ x", family=rayleigh()), DATA),
    "splines": lambda: suite.fit(Model("log(t) ~ bs(x, df=4) + poly(z, 2) + scale(c)"), DATA),
    "failed": lambda: suite.fit(Model(response="t", params={"mu": "a * b"}), DATA),
    "sandwich": lambda: suite.fit(SMALL, DATA, errors="sandwich"),
    "bootstrap": lambda: suite.fit(SMALL, DATA, intervals="bootstrap", bootstrap=99, jobs=1),
    "derived": lambda: suite.fit(SMALL, DATA, intervals="profile").derive("exp(x)"),
    "profile": lambda: suite.fit(SMALL, DATA).profile("x"),
    "contour": lambda: suite.fit(SMALL, DATA).contour("Intercept", "x", points=5),
    "outcomes": lambda: suite.fit(suite.example("frogs"), name="estimated").outcome_table(),
    "comparison": lambda: suite.compare(PAIR, DATA, also=["cv", "qaic"], jobs=1),
    "loo": lambda: suite.compare({"m": PRIOR}, DATA, criterion="loo", draws=100, chains=2, jobs=1),
    "lrtest": lambda: suite.lrtest(suite.fit(SMALL, DATA), suite.fit(LARGE, DATA)),
    "vuong": lambda: suite.vuong(*(suite.fit(Model(f"t ~ {x}"), DATA) for x in "xz")),
    "crosscheck": lambda: suite.crosscheck({"m": PRIOR}, DATA),
    "theirs": lambda: suite.crosscheck(smf.ols("t ~ x + C(g)", DATA).fit()),
    "terms": lambda: suite.terms(LARGE, DATA),
    "subsets": lambda: suite.subsets(LARGE, DATA),
    "distributions": lambda: suite.distributions(DATA, "t"),
    "estimators": lambda: suite.estimators(SMALL, DATA),
    "simulation": lambda: suite.simulate(SMALL, DATA, replicates=20, jobs=1),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_before_and_after_it_is_shown(kind):
    result = RESULTS[kind]()
    fresh, text = copied(result), result.render("json")
    assert result.render()
    assert fresh.render("json") == copied(result).render("json") == text


def test_the_statsmodels_result():
    result = suite.fit(SMALL, DATA).to_statsmodels()
    assert copied(result).bsejhj == pytest.approx(result.bsejhj)


def test_workers_that_share_nothing_fit_and_send_back(monkeypatch):
    monkeypatch.setitem(FAMILIES, "rayleigh", rayleigh())
    models = [Model(formula, family="rayleigh") for formula in ("t ~ 1", "t ~ x")]
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        there = pool.starmap(suite.fit, [(model, DATA) for model in models], chunksize=1)
        assert (
            pool.apply(models[0].replace, (), {"formula": "t ~ z"}).family is FAMILIES["rayleigh"]
        )
        assert pool.apply(suite.terms, (models[1], DATA)).is_sound
        keys = {"intervals": "bootstrap", "bootstrap": 99}
        resampled = pool.apply(suite.fit, (SMALL, DATA), keys | {"jobs": 2})
    here = [suite.fit(model, DATA) for model in models]
    assert there[0].model.resolved_family is FAMILIES["rayleigh"]
    assert suite.lrtest(*there).p == pytest.approx(suite.lrtest(*here).p)
    assert resampled.coefficients.equals(suite.fit(SMALL, DATA, **keys, jobs=1).coefficients)
