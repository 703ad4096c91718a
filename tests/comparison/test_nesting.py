"""Which pairs nest, and the reference distribution that each gets."""

import numpy as np
import pandas as pd
import pytest

import suite
from suite import InputError, Model

RNG = np.random.default_rng(0)
N = 150
DATA = pd.DataFrame(
    {"x": RNG.uniform(1, 3, N), "z": RNG.normal(size=N), "g": RNG.choice(list("abc"), N)}
)
DATA = DATA.assign(
    y=RNG.gamma(3, DATA.x),
    c=RNG.negative_binomial(2, 0.3, N) * (RNG.random(N) < 0.7),
    s=RNG.binomial(8, RNG.beta(2, 2, N)),
    grade=RNG.integers(4, size=N),
    **{f"v{j}": RNG.binomial(np.arange(N) % 3 > 0, 0.5) for j in range(3)},
    **{f"d{j}": RNG.normal(size=N) for j in range(3)},
)
DATA = DATA.assign(**{f"n{j}": RNG.binomial(DATA.c, 0.5) for j in range(3)})


def m(formula, family="normal", **keys):
    return Model(formula, family=family, **keys)


def curve(text="a * x / (K + x)", **params):
    return Model(response="y", params={"mu": text, **params})


def sites(**params):
    return Model(
        family="occupancy",
        response=["v0", "v1", "v2"],
        visits={"d": ["d0", "d1", "d2"]},
        params=params,
    )


def animals(abundance, **params):
    return Model(family="nmixture", response=["n0", "n1", "n2"], abundance=abundance, params=params)


def joint(**keys):
    return Model(family="mvnormal", response=["x", "y", "z"], **keys)


PAIRS = [
    (m("y ~ I(x + z)"), m("y ~ x + z"), "F"),
    (m("y ~ 1 + offset(2 * x)"), m("y ~ x"), "F"),
    (m("y ~ 1 + offset(2 * x)"), m("y ~ z + g"), None),
    (m("y ~ x"), m("y ~ z + g"), None),
    (m("y ~ x", params={"sigma": 2}), m("y ~ x"), "chi2"),
    (m("y ~ x", params={"sigma": 2}), m("y ~ x + z", params={"sigma": 3}), None),
    (m("y ~ x"), m("y ~ x", params={"sigma": "~ z"}), "chi2"),
    (m("y ~ x"), m("y ~ x", "student_t"), "mixture"),
    (m("y ~ x"), m("y ~ x + z", "logistic"), None),
    (m("y ~ x"), m("log(y) ~ x + z"), None),
    (m("y ~ x", "lognormal"), m("log(y) ~ x + z"), "F"),
    (m("y ~ x", "exponential"), m("y ~ x", "gamma"), "chi2"),
    (m("y ~ x", "exponential"), m("y ~ x + z", "weibull"), "chi2"),
    (m("y ~ x", "exponential"), m("y ~ x", "weibull", truncate={"lower": 0.01}), None),
    (m("y ~ g", "gamma", link="inverse"), m("y ~ g + x", "gamma"), "chi2"),
    (m("y ~ x", "gamma", link="inverse"), m("y ~ g + x", "gamma"), None),
    (m("y ~ x"), m("y ~ x", "skew_normal"), "chi2"),
    (m("y ~ x", "gumbel"), m("y ~ x", "gev"), "chi2"),
    (m("y ~ x", "exponential"), m("y ~ x", "genpareto"), "chi2"),
    (m("y ~ x", "exponential"), m("y ~ x", "gompertz"), "chi2"),
    (m("y ~ x", "exponential", link="identity"), m("y ~ x", "gompertz"), None),
    (m("y ~ x", "weibull", params={"shape": 1}), m("y ~ x", "gompertz"), "chi2"),
    (m("y ~ x", "exponential"), m("y ~ x", "gengamma"), "chi2"),
    (m("y ~ x", "lognormal"), m("y ~ x", "gengamma"), "chi2"),
    (m("log(y) ~ x"), m("y ~ x", "gengamma"), "chi2"),
    (m("y ~ x"), m("y ~ x", "gengamma"), None),
    (m("y ~ x", "gamma"), m("y ~ x", "gengamma"), "chi2"),
    (m("y ~ x", "gamma"), m("y ~ x + z", "gengamma", params={"q": 1}), None),
    (m("y ~ x", "weibull"), m("y ~ x + z", "gengamma", params={"q": 1}), "chi2"),
    (
        m("y ~ x", "weibull", params={"shape": "~ z"}),
        m("y ~ x", "gengamma", params={"sigma": "~ z"}),
        "chi2",
    ),
    (
        m("y ~ x", "gamma", params={"shape": "~ z"}),
        m("y ~ x", "gengamma", params={"sigma": "~ z"}),
        None,
    ),
    (m("y ~ x", "gamma"), m("y ~ x", "tweedie"), "mixture"),
    (
        m("c ~ x", "tweedie", params={"power": 1.5}),
        m("c ~ x + z", "tweedie", params={"power": 1.6}),
        None,
    ),
    (m("c ~ x", "poisson"), m("c ~ x", "compoisson"), "chi2"),
    (m("c ~ x", "geometric"), m("c ~ x", "compoisson"), "mixture"),
    (animals("poisson"), animals("negbin"), "mixture"),
    (animals("poisson"), animals("zip"), "mixture"),
    (animals("negbin"), animals("negbin", mu="~ z"), "chi2"),
    (animals("negbin"), animals("zip", mu="~ z"), None),
    (animals("zip"), animals("poisson", mu="~ z + x"), None),
    (m("c ~ x", "poisson"), m("c ~ x + z", "negbin"), "mixture"),
    (m("c ~ x", "poisson"), m("c ~ x", "negbin1"), "mixture"),
    (m("c ~ x", "geometric"), m("c ~ x", "negbin"), "chi2"),
    (m("c ~ x", "negbin"), m("c ~ x", "negbin", zero="inflated"), "mixture"),
    (m("c ~ x", "poisson"), m("c ~ x", "negbin", zero="inflated"), "bootstrap"),
    (m("c ~ x", "poisson"), m("c ~ x", "negbin", params={"theta": "~ z"}), "bootstrap"),
    (m("c ~ x", "poisson"), m("c ~ x", "poisson", zero="hurdle"), None),
    (m("c ~ 1", "poisson"), m("c ~ 1", "poisson", zero="hurdle"), "chi2"),
    (m("c ~ x", "poisson"), m("c ~ x", "poisson", components=2), "bootstrap"),
    (m("s ~ x", "binomial", trials=8), m("s ~ x", "betabinomial", trials=8), "mixture"),
    (m("grade ~ x", "ordinal"), m("grade ~ x + z", "ordinal"), "chi2"),
    (m("grade ~ 1", "ordinal"), m("grade ~ x", "ordinal", link="probit"), "chi2"),
    (m("grade ~ x", "ordinal"), m("grade ~ x + z", "ordinal", link="probit"), None),
    (m("grade ~ x", "ordinal"), m("grade ~ 1", "ordinal", params={"threshold": "~ x"}), "chi2"),
    (m("grade ~ x", "ordinal"), m("grade ~ x", "categorical"), None),
    (curve(K=2), curve(), "F"),
    (curve(), curve(a="~ g"), "F"),
    (curve(a="~ z"), curve(K="~ g"), None),
    (curve("a * x"), m("y ~ x"), "F"),
    (curve("a + b * sin(f * x)", b=0, f=1), curve("a + b * sin(f * x)"), "bootstrap"),
    (m("y ~ x"), curve("a + b * x + d * x^2"), "F"),
    (m("y ~ 0 + x"), curve("a * x^b"), "F"),
    (m("y ~ x"), curve("a * x^b + d * z"), None),
    (m("y ~ x"), m("y ~ x", params={"sigma": "cv * mu^d"}), "chi2"),
    (m("y ~ 1", "weibull", params={"shape": 1}), m("y ~ x", "exponential"), "chi2"),
    (m("y ~ 1", "weibull", params={"shape": 1}), m("y ~ x", "gamma"), "chi2"),
    (m("y ~ 1", "weibull", params={"shape": 2}), m("y ~ x", "exponential"), None),
    (m("grade ~ g", "ordinal"), m("grade ~ g", "categorical"), "chi2"),
    (m("grade ~ 1", "categorical"), m("grade ~ x", "ordinal"), "chi2"),
    (m("grade ~ x", "categorical"), m("grade ~ x + z", "categorical", levels=[2, 0, 1, 3]), "chi2"),
    (m("v0 ~ x", "binomial"), m("v0 ~ x + z", "categorical"), "chi2"),
    (m("v0 ~ x", "ordinal"), m("v0 ~ x + z", "binomial"), "chi2"),
    (m("v0 ~ x", "binomial"), m("v0 ~ x + z", "ordinal", link="cloglog"), None),
    (sites(), sites(p="~ d"), "chi2"),
    (sites(p="~ d"), sites(p="~ x + z"), None),
    (sites(psi=1), sites(), "mixture"),
    (joint(structure="y ~ x"), joint(structure="y ~ x + z"), "chi2"),
    (joint(structure="y ~ x"), joint(structure="x ~~ z; y ~~ z"), None),
    (joint(structure="diagonal"), joint(params={"mu": "~ g"}), "chi2"),
]


@pytest.mark.parametrize(("small", "large", "reference"), PAIRS)
def test_the_reference_distribution(small, large, reference):
    result = suite.compare({"small": small, "large": large}, DATA, bootstrap=0)
    assert result.is_sound
    found = [(t.null, t.alternative, t.reference) for t in result.lrtests]
    assert found == ([("small", "large", reference)] if reference else [])
    if reference == "bootstrap":
        assert np.isnan(result.tests.p[0]) or result.tests.statistic[0] == 0


@pytest.mark.parametrize(
    ("small", "large"),
    [
        *((family, "gengamma") for family in ("exponential", "weibull", "gamma", "lognormal")),
        ("exponential", "gompertz"),
    ],
)
def test_tied_parameters_reproduce_the_smaller_fit(small, large):
    fits = [suite.fit(m("y ~ x", family), DATA) for family in (small, large)]
    inner, outer = (fit.likelihood.candidate(fit.theta, True) for fit in fits)
    embedded = outer.contains(inner).embed()
    assert fits[1].likelihood.value(embedded) == pytest.approx(fits[0].loglik, abs=1e-8)


@pytest.mark.parametrize("large", ["gompertz", "gengamma"])
def test_random_effects_follow_a_tie(large):
    data = DATA.assign(site=np.arange(N) % 15, y=DATA.y * np.exp(np.arange(N) % 15 / 5))
    models = {family: m("y ~ x + (1 | site)", family) for family in ("exponential", large)}
    assert [test.reference for test in suite.compare(models, data).lrtests] == ["chi2"]


def test_only_neighbours_are_tested():
    tests = suite.compare({"a": "y ~ 1", "b": "y ~ x", "c": "y ~ z", "d": "y ~ x + z"}, DATA).tests
    assert sorted(tests.null + tests.alternative) == ["ab", "ac", "bd", "cd"]


def test_a_diagonal_in_a_factor_model_loses_its_loadings():
    study = suite.example("abilities")
    models = {
        "diagonal": study.models["one"].replace(structure="diagonal"),
        "one": study.models["one"],
    }
    assert suite.compare(models, study.data, bootstrap=0).tests.reference.tolist() == ["bootstrap"]


def test_a_difference_in_one_row_of_many_breaks_the_nesting():
    x = np.random.default_rng(0).normal(size=(3, 20_000))
    data = pd.DataFrame({"y": x[0], "x": x[1], "z": x[2], "same": 2 * x[1], "nearly": x[1]})
    data.loc[12_345, "nearly"] += 1
    result = suite.compare({"a": "y ~ x", "b": "y ~ same + z", "c": "y ~ nearly + z"}, data)
    assert list(result.tests.null + result.tests.alternative) == ["ab"]


def test_an_asserted_nesting_says_so():
    models = {"plain": m("log(y) ~ x"), "tens": m("log10(y) ~ x + z")}
    assert suite.compare(models, DATA).tests.empty
    (test,) = suite.compare(models, DATA, nested=[("plain", "tens")]).lrtests
    assert (test.df, test.asserted) == (1, True)
    assert "asserted" in test.reason


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (m("s ~ x", "poisson"), "responses differ"),
        (m("c ~ x"), "Set rounded = 1 on 'b'"),
        (m("c ~ x", rounded=0.5), "different widths"),
        (m("c ~ x", "poisson", censor={"right": "c > 9"}), "censored differently"),
        (m("c ~ x", "poisson", weights="grade"), "weights"),
    ],
)
def test_what_cannot_be_compared_is_refused_together_and_apart(other, words):
    models = {"a": m("c ~ 1", "poisson"), "b": other}
    with pytest.raises(InputError, match=f"'a' and 'b'.*{words}"):
        suite.compare(models, DATA)
    with pytest.raises(InputError, match="'a' and 'b' cannot be compared"):
        suite.lrtest(*(suite.fit(model, DATA, name=name) for name, model in models.items()))


def test_different_trials_are_refused():
    with pytest.raises(InputError, match="trials differ"):
        suite.compare([m("s ~ 1", "binomial", trials=8), m("s ~ x", "binomial", trials=9)], DATA)


def test_a_rare_reference_level_does_not_hide_a_nesting_in_many_rows():
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=6_000), "z": rng.normal(size=6_000)}
    data["y"] = rng.choice(list("abc"), 6_000, p=[0.02, 0.49, 0.49])
    models = [m("y ~ x", "categorical"), m("y ~ x + z", "categorical", levels=list("bca"))]
    assert suite.compare(models, data).tests.df.tolist() == [2]
