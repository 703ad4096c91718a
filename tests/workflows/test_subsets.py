import functools
import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import suite
from suite import InputError, Model
from suite.fitting import solve
from suite.workflows.subsets.sweep import regressions

ARTICLES = Model("articles ~ sex * children + mentor", family="poisson")


@pytest.fixture(scope="module")
def students():
    return suite.example("biochemists").data


@pytest.fixture(scope="module")
def searched(students):
    return suite.subsets(ARTICLES, students)


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(1), 150
    x, z, a, b = *rng.normal(size=(2, n)), rng.choice(list("pqr"), n), rng.choice(list("st"), n)
    eta = 0.5 * x + 0.5 * (a == "q")
    y = eta + rng.normal(size=n)
    return pd.DataFrame(
        {
            **{
                "x": x,
                "tiny": 1e-6 * z,
                "far": 1e6 + rng.normal(size=n),
                "both": x + z,
                "one": 1.0,
            },
            **{"a": a, "b": b, "gappy": np.where(a == "p", "s", b), "w": rng.integers(1, 4, n)},
            **{"t": rng.uniform(1, 3, n), "year": rng.integers(1990, 2020, n), "y": y},
            "time": np.exp(y),
            "count": rng.negative_binomial(2, 2 / (2 + np.exp(eta + 1))),
            "hits": rng.binomial(5, 1 / (1 + np.exp(-eta))),
            "split": np.where(a == "p", 1, y > 0),
            "grade": pd.cut(y, [-9, -0.5, 0.6, 9], labels=list("LMH")),
            "mixed": y + 5 * (rng.random(n) < 0.4),
        }
    )


def test_ranking_and_importance_match_mumin(searched):
    # d <- dredge(glm(articles ~ sex * children + mentor, poisson), rank = "AIC"); sw(d)
    aic = [3316.593046, 3318.5929, 3330.744613, 3334.902225, 3341.286496, 3455.250129, 3457.173397]
    assert_allclose(searched.table["aic"], [*aic, 3466.118324, 3484.951361, 3487.14695], atol=2e-6)
    assert_allclose(searched.table["weight"][:2], [0.7305340014, 0.2687680408], atol=1e-7)
    importance = searched.importance["importance"]
    assert list(importance.index) == ["mentor", "sex", "children", "sex:children"]
    assert_allclose(importance, [1, 0.9999195847, 0.9993792841, 0.2687680408], atol=1e-7)
    assert len(searched.confidence_set) == 2
    assert searched.best.name == searched.table.index[0] == "sex + children + mentor"


def test_averaged_coefficients_match_mumin(searched):
    # summary(model.avg(d))$coefmat.full and $coefmat.subset
    names = ["mu.Intercept", "mu.children", "mu.sex[women]", "mu.sex[women]:children"]
    found = searched.coefficients.loc[names]
    assert_allclose(found.estimate, [0.4367091, -0.1437583, -0.2431383, 0.0002827], atol=1e-6)
    assert_allclose(found.se, [0.0473590, 0.0381324, 0.0560430, 0.0451500], atol=1e-6)
    assert_allclose(found.conditional, [0.4367091, -0.1438476, -0.2431579, 0.0010519], atol=1e-6)
    assert_allclose(found.conditional_se, [0.0473590, 0.0379755, 0.0560029, 0.0870854], atol=1e-6)


def test_averaged_predictions_match_mumin(searched, students):
    # predict(model.avg(get.models(d, TRUE)), b[c(1, 900), ], type = "response", se.fit = TRUE)
    found = searched.predict(students.iloc[[0, 899]])
    assert_allclose(found["mean"], [1.851924697, 2.273643460], atol=1e-6)
    assert_allclose(found["se"], [0.07743979685, 0.09212318775], atol=1e-6)


def test_kept_terms_bring_their_margins_and_count_toward_the_limit(students):
    # dredge(g, fixed = "mentor", m.lim = c(0, 3)) has 4 rows
    assert len(suite.subsets(ARTICLES, students, keep="mentor", max_terms=3).table) == 4
    included = suite.subsets(ARTICLES, students, keep=["children:sex"]).included
    assert included.sum().to_dict() == {"sex": 2, "children": 2, "mentor": 1, "sex:children": 2}


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (Model("y ~ tiny + far + a * b"), 20),
        (Model("log(time) ~ x + a + offset(t)", weights="w"), 4),
        (Model("time ~ x + a", family="lognormal"), 4),
        (Model("y ~ x + tiny + both + one"), 16),
        (Model("y ~ a * gappy"), 5),
        (Model("y ~ 0 + a + b + x"), 8),
        (Model("y ~ a:x + b:x"), 4),
        (Model("y ~ year + I(year^2) + I(year^3)"), 8),
        (Model("y ~ 1", params={"sigma": "~ x + a"}), 4),
        (Model("count ~ x + tiny + both + offset(log(t))", family="poisson", weights="w"), 8),
        (Model("count ~ 0 + a + b", family="poisson"), 4),
        (Model("count ~ x + far", family="negbin"), 4),
        (Model("count ~ x + a", family="poisson", link="identity"), 4),
        (Model("count ~ 1", family="negbin", zero="hurdle", params={"zi": "~ x + a"}), 4),
        (Model("hits ~ x + a", family="binomial", trials=5, link="probit"), 4),
        (Model("split ~ x + a", family="binomial"), 4),
        (Model("grade ~ far + a", family="ordinal"), 4),
        (Model("grade ~ x + tiny + both", family="categorical"), 8),
        (Model("time ~ x + a", family="weibull", censor={"right": "w == 1"}), 4),
        (Model("mixed ~ x + b", components=2), 4),
        (Model(response="time", params={"mu": "top * exp(k1 * x)", "top": "~ a + b"}), 4),
    ],
    ids=str,
)
def test_each_submodel_is_what_a_fit_of_its_own_gives(model, count, data):
    assert_submodels_are_their_own_fits(model, count, data)


@pytest.mark.parametrize(
    ("model", "count"),
    [
        (Model("y ~ x + a", params={"sigma": "~ x + b"}), 16),
        (Model("y ~ x + tiny + both", params={"sigma": "~ x + one"}), 32),
        (Model("y ~ x", params={"sigma": "~ 0 + a + b"}), 8),
        (Model("count ~ a * x", family="poisson", zero="hurdle", params={"zi": "~ x"}), 10),
    ],
    ids=str,
)
def test_each_joint_submodel_is_what_a_fit_of_its_own_gives(model, count, data):
    assert_submodels_are_their_own_fits(model, count, data, list(model.rules)[::-1])


def assert_submodels_are_their_own_fits(model, count, data, parameters=None):
    found = suite.subsets(model, data, parameter=parameters, jobs=1).to_dict()
    assert len(found["models"]) == count
    for entry in found["models"]:
        own = model
        texts = entry["formula"] if parameters else {found["parameter"]: entry["formula"]}
        for name, text in texts.items():
            keys = (
                {"params": own.params | {name: text}} if name in own.params else {"formula": text}
            )
            own = own.replace(**keys)
        fit = suite.fit(own, data)
        assert (entry["k"], entry["status"]) == (fit.k, fit.status)
        assert entry["loglik"] == pytest.approx(fit.loglik, abs=1e-6)
        ours = {(c["parameter"], c["term"]): c for c in entry["coefficients"]}
        for c in fit.summary()["coefficients"]:
            for key in ("estimate", "se", "upper") if np.isfinite(c["se"]) else ():
                assert ours[c["parameter"], c["term"]][key] == pytest.approx(
                    c[key], abs=1e-3 * c["se"]
                )


@pytest.fixture(scope="module")
def crossbills():
    study = suite.example("crossbill")
    formulas = {"psi": "~ elevation + forest", "p": "~ date + forest"}
    model = study.model("season").replace(params=formulas)
    return functools.partial(suite.subsets, model, study.data, parameter=["psi", "p"], jobs=1)


def test_a_joint_search_matches_mumin(crossbills):
    # d <- dredge(unmarked::occu(~ date + forest ~ elevation + forest, frame), rank = "AIC")
    found = crossbills()
    assert found.best.name == "psi(elevation) p(forest)"
    aic = [434.9893661, 435.0184634, 435.127185, 435.4580621, 491.2092732]
    assert_allclose(found.table["aic"].iloc[[0, 1, 2, 3, 15]], aic, atol=2e-6)
    assert found.fit("psi(forest) p(1)").aic == pytest.approx(473.7661539)
    # sw(d)
    weights = {"psi(elevation)": 0.9999998, "p(forest)": 0.9998472, "psi(forest)": 0.5173082}
    assert found.importance["importance"].to_dict() == pytest.approx(
        weights | {"p(date)": 0.4789138}
    )
    # summary(model.avg(d)), with forest and date in hundreds
    averaged = 100 * found.coefficients.loc[["psi.forest", "p.date"], "estimate":]
    assert_allclose(averaged.estimate, [-1.014335, 0.480191], atol=1e-5)
    assert_allclose(averaged.se, [1.376992, 0.719487], atol=1e-4)
    assert_allclose(averaged.conditional, [-1.960794, 1.002668], atol=1e-5)


def test_a_joint_search_keeps_limits_and_steps_across_its_formulas(crossbills):
    assert crossbills(keep="forest", max_terms=2).best.name == "psi(forest) p(forest)"
    names = set(crossbills(keep="p(forest)", max_terms=2).table.index)
    assert names == {"psi(1) p(date + forest)"} | {
        f"psi({term}) p(forest)" for term in ("1", "forest", "elevation")
    }
    steps = crossbills(direction="forward").path["step"]
    assert list(steps) == ["start", "add p(forest)", "add psi(elevation)"]
    with pytest.raises(InputError, match=r"unknown term 'psi\(date\)'"):
        crossbills(keep="psi(date)")


@pytest.mark.parametrize("names", [["psi,p"], ["psi", "--parameter", "p"]])
def test_the_command_takes_several_parameters(cli, names):
    run = cli("subsets", suite.example("crossbill").path, "season", "--parameter", *names)
    assert "8 sub-models of season for psi and p" in run.out
    assert "psi(poly(elevation, 2) + forest) p(date)" in run.out


def test_logistic_subsets_match_statsmodels():
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(size=(300, 5)), columns=list("abcde")).cumsum(axis=1)
    y = 1.0 * (rng.logistic(size=300) < 2 * frame["b"] - frame["e"])
    found = suite.subsets(Model("y ~ a + b + c + d + e", family="binomial"), frame.assign(y=y))
    for name, row in found.included.iterrows():
        theirs = sm.Logit(y, frame.loc[:, row].assign(one=1.0)).fit(disp=0)
        assert found.table.loglik[name] == pytest.approx(theirs.llf, abs=1e-8)


@given(st.integers(0, 10**6), st.integers(1, 5))
def test_the_tree_of_regressions_is_least_squares(seed, width):
    rng = np.random.default_rng(seed)
    columns, target = rng.normal(size=(8, width)), rng.normal(size=8)
    included = rng.random((6, width)) < 0.6
    for mask, *found in zip(included, *regressions(columns, target, included, np.zeros(width))):
        inverse = np.linalg.pinv(columns * mask)
        residual = target - (columns * mask) @ inverse @ target
        for ours, theirs in zip(
            found, (residual @ residual, inverse @ target, (inverse**2).sum(1))
        ):
            assert_allclose(ours, theirs, atol=1e-9)


@pytest.mark.parametrize(
    ("model", "undefined", "defined"),
    [
        (Model("split ~ x + a", family="binomial"), "p.a[q]", "p.x"),
        (Model("t ~ 0 + a + b + x"), "mu.b[t]", "mu.x"),
    ],
)
def test_infinite_or_recoded_coefficients_have_no_average(model, undefined, defined, data):
    found = suite.subsets(model, data)
    assert np.isnan(found.coefficients.estimate[undefined])
    assert np.isfinite(found.coefficients.se[defined])
    assert undefined in found.to_dict()["notes"][-1]


def test_a_model_that_stops_below_its_submodel_is_refitted_from_it(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.uniform(-3, 3, (80, 3)), columns=list("abc"))
    frame["y"] = np.sin(0.5 + frame["a"]) + rng.normal(0, 0.2, 80)
    model = Model(response="y", params={"mu": "sin(f)", "f": "~ a + b + c"})
    right = suite.subsets(model, frame, jobs=1).table.loglik["a + b"]

    def misled(name, likelihood, backend):
        starts = likelihood.starts[:1] + np.array([0, 0, 300, 2]) if name == "a + b" else None
        return solve(name, likelihood, backend, starts)

    monkeypatch.setattr("suite.workflows.submodels.solve", misled)
    found = suite.subsets(model, frame, jobs=1)
    assert found.search.fitter.one(np.array([True, True, False])).loglik < right - 10
    assert found.table.loglik["a + b"] == pytest.approx(right, abs=1e-6)
    assert found.fit("a + b").loglik == pytest.approx(right, abs=1e-6)


def test_all_submodels_use_the_rows_of_the_full_one(data):
    found = suite.subsets("y ~ x + t", data.assign(t=data["t"].mask(data.index < 10)))
    assert found.n == 140
    assert found.table.loglik["1"] == pytest.approx(
        -70 * np.log(2 * np.pi * np.e * np.var(data.y[10:]))
    )


def test_a_named_backend_fits_every_submodel(data):
    assert set(suite.subsets("y ~ x + t", data, backend="statsmodels").table.backend) == {
        "statsmodels"
    }


def test_qaic_takes_c_hat_from_the_full_model(students, searched):
    # QAIC(glm(articles ~ mentor, poisson), chat = 1.833929974)
    found = suite.subsets(ARTICLES, students, criterion="qaic")
    assert found.table.qaic["mentor"] == pytest.approx(1825.745870, abs=1e-4)
    ratio = found.coefficients.se["mu.mentor"] / searched.coefficients.se["mu.mentor"]
    assert ratio == pytest.approx(1.833929974**0.5, rel=0.01)


def test_stepwise_takes_the_path_of_r():
    # step(lm(log(days) ~ treatment * cell + karnofsky * treatment))$anova
    formula, veterans = "log(days) ~ treatment * (cell + karnofsky)", suite.example("veterans").data
    path = suite.subsets(formula, veterans, stepwise=True).path
    assert list(path.step[1:]) == [
        "drop treatment:cell",
        "drop treatment:karnofsky",
        "drop treatment",
    ]
    assert_allclose(
        np.diff(path.aic), np.diff([31.28199456, 26.33728951, 25.27055439, 23.61312239])
    )
    assert suite.subsets(formula, veterans, direction="forward").best.name == "cell + karnofsky"
    for direction in ("both", "backward", "forward"):
        limited = suite.subsets(formula, veterans, direction=direction, max_terms=1)
        assert limited.best.name == "karnofsky"


@pytest.fixture(scope="module")
def wide():
    frame = pd.DataFrame(np.random.default_rng(3).normal(size=(200, 40))).add_prefix("x")
    return frame.assign(y=3 * frame["x7"] + frame.pop("x39"))


def test_too_many_models_are_refused_but_can_be_narrowed_or_stepped_through(wide):
    formula = "y ~ " + " + ".join(wide.columns[:-1])
    with pytest.raises(InputError, match=r"131,072.*stepwise"):
        suite.subsets(formula, wide)
    with pytest.raises(InputError, match=r"one at a time.*stepwise"):
        suite.subsets(Model(formula, family="student_t"), wide, max_terms=3)
    pairs = len(list(itertools.combinations(range(39), 2)))
    assert len(suite.subsets(formula, wide, max_terms=2).table) == 1 + 39 + pairs
    assert suite.subsets(formula, wide, stepwise=True, criterion="bic").included.iloc[0]["x7"]


def test_json_is_bounded_and_csv_is_whole(wide):
    found = suite.subsets("y ~ " + " + ".join(wide.columns[:11]), wide)
    printed = found.to_dict()
    assert (printed["count"], len(printed["models"])) == (2048, 1024)
    assert len(found.render("csv").splitlines()) == 2049
    assert len(found.render("text").splitlines()) < 80


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        ("y ~ 1", {}, "no formula with terms"),
        ("y ~ x", {"parameter": "sigma"}, "Choose from: mu"),
        ("y ~ x + far", {"keep": "fra"}, "Did you mean 'far'"),
        ("y ~ a * b", {"keep": "a:b", "max_terms": 2}, "3 terms always stay"),
        ("y ~ x", {"max_terms": -1}, "max_terms"),
        ("y ~ x", {"criterion": "cv"}, "compare the best few"),
        ("y ~ x", {"direction": "up"}, "backward"),
        (Model("y ~ x", priors={"mu.x": "Normal(0, 1)"}), {}, "priors"),
    ],
)
def test_refusals(model, options, words, data):
    with pytest.raises(InputError, match=words):
        suite.subsets(model, data, **options)


@pytest.mark.parametrize("format", ["text", "json", "csv", "markdown", "latex"])
@pytest.mark.parametrize("how", [[], ["--stepwise"]])
def test_command(cli, format, how):
    study = suite.example("biochemists").path
    run = cli("subsets", study, "zip", "--keep", "mentor", "--top", 2, "--format", format, *how)
    assert run.status == 0
    assert "sex + children + mentor" in run.out
    assert "3227.7" in run.out
