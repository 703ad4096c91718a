"""Cumulative weights, idle parameters and averaged coefficients, against MuMIn."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import special

import suite
from suite import InputError, Model
from suite.report.sections import document_of
from suite.report.sections.finding import finding
from tests.report.cases import frame

MODELS = Path(__file__).parents[2] / "models"
AVERAGES = ["estimate", "se", "conditional", "conditional_se"]
# Woods, Steinour and Starke (1932); Cement in MuMIn.
CEMENT = {
    "y": [78.5, 74.3, 104.3, 87.6, 95.9, 109.2, 102.7, 72.5, 93.1, 115.9, 83.8, 113.3, 109.4],
    "X1": [7, 1, 11, 11, 7, 11, 3, 1, 2, 21, 1, 11, 10],
    "X2": [26, 29, 56, 31, 52, 55, 71, 31, 54, 47, 40, 66, 68],
    "X3": [6, 15, 8, 8, 6, 9, 17, 22, 18, 4, 23, 9, 8],
    "X4": [60, 52, 20, 47, 33, 22, 6, 44, 22, 26, 34, 12, 12],
}


def cement(**options):
    return suite.subsets("y ~ X1 + X2 + X3 + X4", CEMENT, criterion="aicc", **options)


@pytest.fixture(scope="module", params=["subsets", "compare"])
def ranked(request):
    """d <- dredge(lm(y ~ X1 + X2 + X3 + X4, Cement), rank = "AICc")"""
    search = cement()
    if request.param == "subsets":
        return search
    return suite.compare({x: f"y ~ {x}" for x in search.table.index}, CEMENT, criterion="aicc")


def test_cumulative_weights(ranked):
    # cumsum(d$weight)
    expected = [0.565710641, 0.684270986, 0.800640009, 0.908111537, 0.989447534, 0.996649986]
    assert_allclose(ranked.table["cumulative_weight"][:6], expected, 1e-7)


def test_idle_parameters_are_flagged(ranked):
    # nested(d) & d$delta <= 6
    assert np.flatnonzero(ranked.table["idle"]).tolist() == [1, 2, 4]
    inside = {"X1 + X2 + X4": "X1 + X2", "X1 + X2 + X3": "X1 + X2", "X1 + X3 + X4": "X1 + X4"}
    assert ranked.idle == inside
    assert sum(model["idle"] for model in ranked.to_dict()["models"]) == 3
    assert len(re.findall(r"ok +idle", ranked.render())) == 3 and "idle" in " ".join(ranked.notes)
    text = " ".join(finding(ranked))
    assert "“X1 + X3 + X4” only add idle parameters" in text
    assert "of the leader, “X1 + X4” remains plausible" in text


def test_a_parameter_that_only_bic_rejects_is_not_idle():
    x = np.tile([-1.0, 1.0], 5000)
    data = {"x": x, "y": 0.028 * x + np.tile([-1.0, -1.0, 1.0, 1.0], 2500)}
    compared = suite.compare({"1": "y ~ 1", "x": "y ~ x"}, data, criterion="bic")
    for result in (compared, suite.subsets("y ~ x", data, criterion="bic")):
        # The statistic is n log(1 + 0.028²) = 7.84, with a p of 0.005, and the penalty is log n.
        assert result.table["delta"]["x"] == pytest.approx(np.log(1e4) - 1e4 * np.log1p(0.028**2))
        assert not result.idle and "“x” remains plausible" in " ".join(finding(result))


def test_thresholds_are_averaged_only_where_the_intercept_would_be():
    data = pd.DataFrame(CEMENT).assign(y=lambda rows: rows["X1"] % 3)

    def thresholds(*sides):
        models = {x: Model(f"y ~ {x}", family="ordinal") for x in sides}
        return suite.compare(models, data).coefficients["estimate"].filter(like="threshold")

    assert thresholds("X2", "X2 + X3").notna().tolist() == [True, True]
    assert thresholds("X2", "scale(X2)").isna().tolist() == [True, True]


def test_an_average_within_a_distance(ranked):
    # a <- model.avg(d, subset = delta < 4); coefTable(a, full = TRUE or FALSE, adjust.se = FALSE)
    expected = {
        "mu.Intercept": [64.69312753756, 22.235479367, 64.6931275376, 22.235479367],
        "mu.X2": [0.50575780099, 0.268370913, 0.6250259840, 0.120256969],
        "mu.X3": [-0.00430237739, 0.168612141, -0.0215319606, 0.376711998],
        "mu.X4": [-0.14786967981, 0.252517045, -0.4760071042, 0.221516660],
    }
    for result in (ranked.average(delta=4), cement(delta=4)):
        found = result.coefficients.loc[list(expected), AVERAGES]
        assert_allclose(found, list(expected.values()), 1e-6)
    ours, searched = ranked.average(delta=4).coefficients, cement(delta=4).coefficients
    assert_allclose(
        ours.loc[searched.index, ["lower", "upper"]], searched[["lower", "upper"]], 1e-6
    )


def test_an_average_over_chosen_models(ranked):
    # a <- model.avg(d[c(1, 2, 4), ])
    average = ranked.average(["X1 + X2", "X1 + X2 + X4", "X1 + X4"])
    table = average.coefficients
    assert_allclose(average.weights, [0.715, 0.150, 0.136], atol=5e-4)
    expected = [-0.118759347, 0.224184022, -0.415989227, 0.228911623]
    assert_allclose(table.loc["mu.X4", AVERAGES].astype(float), expected, 1e-6)
    assert "mu.X3" not in table.index
    new = {"X1": [10], "X2": [50], "X3": [9], "X4": [30]}
    mean = 62.290765005 + 10 * 1.462006833 + 50 * 0.535497664 - 30 * 0.118759347
    assert average.predict(new)["mean"].iloc[0] == pytest.approx(mean)


def test_an_interaction_is_one_term_in_either_order():
    # b <- read.csv("biochemists.csv")[1:150 * 6, ]; model.avg(list(glm(..., poisson, b)), rank = AIC)
    data = pd.read_csv(MODELS / "biochemists.csv").iloc[5:900:6]
    sides = ["mentor", "mentor + sex", "mentor + children", "children * sex + mentor"]
    models = [Model(f"articles ~ {side}", family="poisson") for side in sides]
    table = suite.compare(models, data).coefficients
    expected = [-0.0975567205, 0.20362033413, -0.3443311302, 0.24772429852]
    assert_allclose(table.loc["mu.children:sex[women]", AVERAGES].astype(float), expected, 1e-4)
    again = Model("articles ~ sex * children + mentor", family="poisson")
    twice = suite.compare([*models, again], data).coefficients
    assert len(twice) == len(table)
    assert twice["conditional"].iloc[-1] == pytest.approx(expected[2], 1e-4)


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_averaged_coefficients_give_the_averaged_line(seed):
    data = dict(zip("xzy", np.random.default_rng(seed).normal(size=(3, 15))))
    result = suite.compare([Model(response="y"), "y ~ x", "y ~ 0 + z", "y ~ x + z"], data)
    b = result.coefficients["estimate"]
    line = b["mu.Intercept"] + b["mu.x"] * data["x"] + b["mu.z"] * data["z"]
    assert_allclose(result.predict()["mean"], line, atol=1e-6)
    assert np.diff(result.table["cumulative_weight"]).min() >= 0


def test_a_fixed_value_is_averaged_on_the_scale_of_its_link():
    models = [Model(response="y", family="binomial", params=p) for p in ({}, {"p": 0.25})]
    result = suite.compare(models, {"y": [1] * 4 + [0] * 6})
    logit = result.table["weight"][["model 1", "model 2"]] @ special.logit([0.4, 0.25])
    assert result.coefficients.loc["p", "estimate"] == pytest.approx(special.expit(logit))


def test_families_share_a_mean_but_not_their_other_parameters():
    data = {"negbin": [1, 6, 0, 3, 9, 2, 7, 4, 13, 5], "x": range(10)}
    result = suite.compare([Model("negbin ~ x", family=f) for f in ("negbin", "poisson")], data)
    weights, table = result.table["weight"], result.coefficients
    slopes = [result.fits[name].coefficients["estimate"]["mu.x"] for name in weights.index]
    assert weights.min() > 0.01 and table["estimate"]["mu.x"] == pytest.approx(weights @ slopes)
    assert np.isnan(table["estimate"]["theta"])


@pytest.mark.parametrize(
    "models",
    [
        [Model("yes ~ x", family="binomial", link=link) for link in ("logit", "probit")],
        [Model("poisson ~ x", family="poisson", zero=zero) for zero in (None, "inflated")],
        [Model("time ~ x", family=family) for family in ("gamma", "weibull")],
        [Model(response="rate", params={"mu": f}) for f in ("a * dose / (b + dose)", "a * dose^b")],
        ["real ~ g", "real ~ 0 + g"],
    ],
)
def test_coefficients_of_unlike_meaning_are_refused(models):
    result = suite.compare(models, frame(20))
    with pytest.raises(InputError, match=r"do not mean the same thing.*one set"):
        _ = result.coefficients
    alone = result.average(result.best.name).coefficients
    assert_allclose(alone[["estimate", "se"]], result.best.coefficients[["estimate", "se"]], 1e-6)
    assert np.isfinite(result.average(delta=50).predict()["mean"]).all()


def test_an_unlike_model_without_weight_is_left_out():
    models = {"gamma": Model("gamma ~ x", family="gamma"), "normal": "gamma ~ x"}
    result = suite.compare(models, frame())
    assert_allclose(result.coefficients["estimate"], result.best.coefficients["estimate"])
    assert "another meaning: normal" in result.average().notes[0]


@pytest.mark.parametrize("other", ["C(g, ref = 'b') + w", "g + exp(w)"])
def test_a_term_written_another_way_does_not_count_as_zero(other):
    table = suite.compare(["real ~ x + g + w", f"real ~ x + {other}"], frame(40)).coefficients
    kept = "mu.g[b]" if other.startswith("g") else "mu.w"
    assert set(table["estimate"].dropna().index) == {"mu.x", kept, "sigma"}


def test_bad_choices_are_refused():
    result = suite.compare(["y ~ X1", "y ~ X1 + X2"], CEMENT)
    for call, words in [
        (lambda: result.average("y ~ X3"), "unknown model"),
        (lambda: result.average("y ~ X1", delta=2), "nothing to average"),
        (lambda: result.average(delta=-1), "delta"),
        (lambda: cement(delta=2, stepwise=True), "takes no delta"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


def test_the_commands(cli, tmp_path):
    pd.DataFrame(CEMENT).to_csv(path := tmp_path / "cement.csv", index=False)
    formulas = ["y ~ X1 + X2", "y ~ X1 + X2 + X4", "y ~ X1 + X4"]
    command = "compare", path, *formulas, "--criterion", "aicc", "--average"
    found = cli(*command, "--format", "json").json
    assert found["averaged"][0]["estimate"] == pytest.approx(62.290765005)
    assert cli(*command, "--format", "csv").out.startswith("parameter,term,estimate")
    assert "the 2 models within 3.2 units" in cli(*command, "--delta", "3.2").out
    (study := tmp_path / "cement.toml").write_text(
        'data = "cement.csv"\n[models.full]\nformula = "y ~ X1 + X2 + X3 + X4"'
    )
    run = cli("subsets", study, "full", "--criterion", "aicc", "--delta", 4, "--format", "json")
    assert run.json["averaged"][0]["estimate"] == pytest.approx(64.69312753756)


def test_a_hopeless_model_does_not_spoil_the_ranking():
    result = suite.compare(MODELS / "absences.toml")
    for form in ("text", "markdown", "latex", "html"):
        assert "10000" in result.render(form) and not re.search(r"7\.39", result.render(form))
    assert result.table["evidence_ratio"]["poisson"] > 1e295
    ax = result.plot.deltas(Figure().subplots())
    assert ax.get_xlim()[1] < 20 and "1362.5" in [text.get_text() for text in ax.texts]
    assert "broken bar" in document_of(result).figures[0].caption
    ax = result.plot.nesting(Figure().subplots())
    assert ax.get_xlabel() == ax.get_ylabel() == ""


def test_a_search_has_a_finding_and_methods():
    sections = dict(document_of(cement(delta=4, keep="X1")).sections)
    assert "Of 8 sub-models compared by AICc, “X1 + X2” leads" in sections["Finding"][0]
    for words in ("8 sub-models", "X2, X3 and X4", "kept X1", "5 sub-models within 4 units"):
        assert words in sections["Methods"][0]
    sections = dict(document_of(cement(direction="forward")).sections)
    assert "can miss the best model" in sections["Finding"][0]
    assert "began at “1”, and went by adding the term" in sections["Methods"][0]
