"""The same models in each of many groups."""

import csv
import io
import json
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import special

import suite
from suite import InputError, Model
from suite.comparison import groups
from suite.report.sections import document_of
from suite.report.sections.finding import finding
from tests.cluster import cluster  # noqa: F401
from tests.report.cases import AWKWARD, frame

SLEEP = Path(__file__).parents[2] / "models" / "sleep.csv"
LINES = {"flat": "reaction ~ 1", "line": "reaction ~ days", "bend": "reaction ~ days + I(days^2)"}
NUMBERS = ["estimate", "se", "lower", "upper"]


def binary(seed=0, count=8):
    rng = np.random.default_rng(seed)
    s = rng.permutation(np.repeat(np.arange(count), rng.integers(12, 50, count)))
    x, z = rng.normal(size=(2, len(s)))
    return pd.DataFrame({"s": s, "x": x + s, "z": z, "y": rng.binomial(1, special.expit(x))})


def logistic(*sides):
    return {side: Model(f"y ~ {side}", family="binomial") for side in sides}


def assert_equals_each_group_alone(models, data, **options):
    """Returns how many groups were climbed together."""
    with mock.patch.object(groups, "compare_alone", wraps=groups.compare_alone) as alone:
        result = suite.compare(models, data, by="s", jobs=1, **options)
    for label, rows in data.groupby("s"):
        own, table = suite.compare(models, rows, **options), result.table.loc[label]
        shared = [key for key in table.select_dtypes("number") if key != "n"]
        assert_allclose(table.loc[own.table.index, shared], own.table[shared], 1e-6, 1e-7)
        assert table["status"].to_dict() == own.table["status"].to_dict()
        assert (table["n"] == own.n).all()
        for name, fit in own.fits.items():
            found = result.coefficients.xs((label, name), level=("group", "model"))
            assert list(found.index) == list(fit.coefficients.index)
            assert_allclose(found[NUMBERS], fit.coefficients[NUMBERS], 1e-4, 1e-5)
    return data["s"].nunique() - alone.call_count


def test_logistic_models_match_statsmodels():
    data, sides = binary(1), ["1", "x", "x + z"]
    result = suite.compare(logistic(*sides), data, by="s", jobs=1)
    fits = {
        (label, side): sm.Logit.from_formula(f"y ~ {side}", rows).fit(disp=0)
        for label, rows in data.groupby("s")
        for side in sides
    }
    for key, fit in fits.items():
        assert result.table.loc[key, "aic"] == pytest.approx(fit.aic, abs=1e-8)
        found = result.coefficients.xs(key, level=("group", "model"))[NUMBERS]
        assert_allclose(found, np.c_[fit.params, fit.bse, fit.conf_int()], 1e-5, 1e-6)
    bic = pd.Series({key: fit.bic for key, fit in fits.items()}).unstack()
    aic = pd.Series({key: fit.aic for key, fit in fits.items()}).unstack()
    summary = result.summary.loc[sides]
    assert_allclose(summary[["aic", "bic"]], np.c_[aic.sum()[sides], bic.sum()[sides]])
    assert summary["wins"].tolist() == [(aic.idxmin(axis=1) == side).sum() for side in sides]
    assert_allclose(summary["delta"], (aic.sum() - aic.sum().min())[sides], atol=1e-8)


def test_lines_have_the_errors_of_least_squares():
    result = suite.compare(LINES, SLEEP, by="subject", level=0.9)
    for label, rows in pd.read_csv(SLEEP).groupby("subject"):
        fit = smf.ols("reaction ~ days", rows).fit()
        found = result.coefficients.xs((label, "line"), level=("group", "model"))[NUMBERS][:2]
        assert_allclose(found, np.c_[fit.params, fit.bse, fit.conf_int(0.1)], 1e-5, 1e-5)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from(["aic", "aicc", "bic"]))
def test_a_group_is_as_it_is_alone(seed, criterion):
    assert_equals_each_group_alone(logistic("1", "x * z"), binary(seed, 6), criterion=criterion)


@pytest.mark.parametrize(
    ("models", "is_batched"),
    [
        ([Model("real ~ x * g", weights="copies"), Model("real ~ 1", weights="copies")], True),
        (["log(time) ~ x", Model("time ~ x", family="weibull")], True),
        ([Model("negbin ~ x + offset(w / 9)", family=f) for f in ("poisson", "negbin")], True),
        ([Model("binomial ~ x", family="binomial", trials="trials", link="probit")], True),
        ([Model("yes ~ g", family="binomial")], True),
        (["real ~ scale(x)", "real ~ x"], False),
        (["scale(real) ~ x"], False),
        ([Model("real ~ x", params={"sigma": "~ w"})], False),
    ],
)
def test_only_models_that_learn_nothing_from_other_groups_are_batched(models, is_batched):
    data = frame(180).assign(s=np.arange(180) % 6)
    assert (assert_equals_each_group_alone(models, data, also="bic") >= 4) == is_batched


def test_separation_aliases_and_absent_levels_take_the_ordinary_road():
    data = binary(count=9)
    data["g"] = np.array(list("abc"))[data.groupby("s").cumcount() % 3]
    data.loc[data.s == 2, "y"] = 1 * (data.x > 2)
    data.loc[data.s == 3, "x"] = 1.5
    data.loc[(data.s == 4) & (data.g == "a"), "g"] = "b"
    assert 2 <= assert_equals_each_group_alone(logistic("1", "x + g"), data) <= 5
    notes = " ".join(suite.compare(logistic("1", "x + g"), data, by="s").notes)
    assert "at a boundary" in notes and "fewer parameters than elsewhere: 3, 4" in notes


def test_other_criteria_are_found_within_each_group():
    data = frame(90).assign(s=np.arange(90) % 3)
    counts = [Model(f"negbin ~ {side}", family="poisson") for side in "1x"]
    assert_equals_each_group_alone(counts, data, criterion="qaic", also="cv", folds=3)


@pytest.fixture
def damaged():
    """308 is too short for the largest model, 309 has no complete row, and one row has no subject."""
    data = pd.read_csv(SLEEP).query("subject != 308 or days < 3").reset_index(drop=True)
    data.loc[data.subject == 309, "reaction"] = np.nan
    data.loc[len(data) - 1, "subject"] = np.nan
    return data


def test_a_failure_is_a_row_and_the_sums_stay_comparable(damaged):
    result = suite.compare(LINES, damaged, by="subject")
    table, summary = result.table, result.summary
    assert "more parameters (4) than rows (3)" in table.loc[(308, "bend"), "cause"]
    assert table.loc[308, "status"].tolist() == ["ok", "ok", "failed"]
    assert table.loc[309, "cause"].str.contains("no row").all() and not result.is_sound
    rest = damaged.query("subject > 309").groupby("subject")
    expected = sum(smf.ols("reaction ~ days", rows).fit().llf for _, rows in rest)
    assert summary.loc["line", "loglik"] == pytest.approx(expected)
    assert summary["wins"].sum() == 16 and (summary["groups"] == 16).all()
    assert summary["failed"].to_dict() == {"bend": 2, "line": 1, "flat": 1}
    assert list(result.group(308).fits) == ["flat", "line"]
    assert "1 row with no group" in result.notes[1] and "308, 309" in result.notes[2]
    assert "leave out 2 of 18 groups" in " ".join(finding(result))


def test_a_model_that_never_fits_does_not_cost_the_others_their_sums():
    loose = Model(response="y", family="poisson", params={"mu": "a * b"})
    models = {"loose": loose, "plain": Model("y ~ 1", family="poisson")}
    summary = suite.compare(models, binary(count=2), by="s").summary
    assert summary["groups"].to_dict() == {"plain": 2, "loose": 0} == summary["wins"].to_dict()


def test_a_tie_shares_the_win():
    result = suite.compare(logistic("x", "I(2 * x)"), binary(count=5), by="s")
    assert result.summary["wins"].tolist() == [2.5, 2.5]


def test_groups_may_be_combinations():
    data = frame(60).assign(high=lambda d: d.x > 0)
    means = suite.compare("real ~ 1", data, by=["g", "high"]).coefficients["estimate"]
    found = means.xs("mu.Intercept", level="name").droplevel("model")
    expected = {
        f"{g}:{high}": x for (g, high), x in data.groupby(["g", "high"]).real.mean().items()
    }
    assert found.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("models", "options", "words"),
    [
        (LINES, {"by": "subjet"}, "by: .*Did you mean 'subject'"),
        (LINES, {"by": 3}, "by names a column"),
        (LINES, {"by": "days", "backend": "x"}, "no group of days takes every model.*backend"),
        (LINES, {"by": "subject", "bootstrap": 99}, "takes no bootstrap"),
        (["reaction ~ 1", "days ~ 1"], {"by": "subject"}, "responses differ"),
    ],
)
def test_what_is_wrong_in_every_group_is_refused(models, options, words):
    with pytest.raises(InputError, match=words):
        suite.compare(models, SLEEP, **options)


def test_a_cluster_gives_the_same_numbers(cluster):  # noqa: F811
    here, there = (
        suite.compare(logistic("1", "x"), binary(), by="s", **workers)
        for workers in ({"jobs": 1}, {"scheduler": cluster.address})
    )
    assert here.render("json") == there.render("json")


def test_the_command(cli, damaged, tmp_path):
    damaged.to_csv(path := tmp_path / "sleep.csv", index=False)
    command = "compare", path, *LINES.values(), "--by", "subject"
    run = cli(*command)
    assert run.status == 1 and "summed over 16 groups" in run.out and "more parameters" in run.out
    found = cli(*command, "--format", "json").json
    assert found["left_out"] == [308, 309] and sum(m["wins"] for m in found["summary"]) == 16
    flat = next(m for m in found["groups"][0]["models"] if m["name"] == "reaction ~ 1")
    assert flat["coefficients"][0]["estimate"] == pytest.approx(damaged.reaction[:3].mean())
    lines = list(csv.DictReader(io.StringIO(cli(*command, "--format", "csv").out)))
    assert len(lines) == 54 and (lines[2]["group"], lines[2]["status"]) == ("308", "failed")
    for option in (["--average"], ["--save", tmp_path / "a.json"]):
        assert cli(*command, *option).status == 2


def test_the_figures_show_the_tables():
    result = suite.compare(LINES, SLEEP, by="subject")
    fits = [smf.ols("reaction ~ days", x).fit() for _, x in pd.read_csv(SLEEP).groupby("subject")]
    ax = result.plot.estimates(Figure().subplots(), "mu.days", "line")
    assert_allclose(ax.lines[0].get_xdata(), sorted(fit.params["days"] for fit in fits), 1e-6)
    ax = result.plot.weights(Figure().subplots())
    labels = [int(label.get_text()) for label in ax.get_yticklabels()]
    widths = [bar.get_width() for bar in ax.containers[0]]
    assert_allclose(widths, result.across("weight").loc[labels, result.summary.index[0]])


def test_the_report_keeps_labels_as_text(tmp_path):
    data = frame(60).assign(s=AWKWARD * 12)
    result = suite.compare(["real ~ 1", "real ~ x"], data, by="s")
    titles = [section.title for section in document_of(result).sections]
    assert titles[:5] == ["Finding", "Who wins where", "Estimates", "Models", "Methods"]
    page = result.report(tmp_path / "a.html").read_text("utf-8")
    assert "<script>" not in page and "separately to each of 5 groups" in page


@pytest.mark.parametrize(("family", "last"), [("binomial", "no"), ("categorical", "maybe")])
def test_a_group_with_one_label_is_at_a_boundary(family, last):
    data = {"s": [1, 1, 1, 2, 2, 2], "y": ["yes", "yes", "yes", "yes", "no", last]}
    result = suite.compare({"m": Model("y ~ 1", family=family)}, data, by="s", jobs=1)
    assert result.table["status"].tolist() == ["boundary", "ok"] and not result.left_out
    assert result.table["loglik"].iloc[0] == pytest.approx(0, abs=1e-6)
    assert result.group(1).best.status == "boundary"


def test_a_group_with_no_fit_has_no_n():
    data = {"s": [1, 1, 2, 2], "y": [1, 2, -1, 3], "w": [5, 5, 5, 5]}
    result = suite.compare({"m": Model("y ~ 1", family="poisson", weights="w")}, data, by="s")
    assert_allclose(result.table["n"], [10, np.nan])
    assert result.n == 10 and json.loads(result.render("json"))["groups"][1]["n"] is None
    assert "with n = 10 in each" in str(document_of(result))
