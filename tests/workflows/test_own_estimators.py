"""Estimators that the user writes. Exact sampling theory and closed forms are the answers."""

import json
import pickle
import random
import threading

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import suite
from suite import InputError, Model

NORMAL = Model(response="y", params={"mu": 10, "sigma": 2})
RNG = np.random.default_rng(0)
DATA = pd.DataFrame({"g": np.arange(60) // 5, "w": RNG.integers(1, 4, 60)})
DATA["y"] = np.exp(RNG.normal(size=60) / 2 + RNG.normal(size=12)[DATA.g] / 2)
DATA["fate"] = RNG.choice(["died", "left"], 60, p=[0.7, 0.3])
DATA["s"], DATA["m"] = RNG.binomial(6, 0.4, 60), 6


def simulated(estimators, model=NORMAL, data=None, **options):
    options = {"sizes": 8, "replicates": 20, "jobs": 1} | options
    return suite.simulate(model, data, estimators=estimators, **options)


def test_the_median_has_its_known_efficiency():
    own = {"median": lambda data: {"mu": np.median(data.y)}}
    result = simulated(own, sizes=101, replicates=1_000)
    row = result.table.loc["mu", "median", 101]
    assert row["bound"] == pytest.approx(4 / 101, rel=0.02)
    assert row["ratio"] == pytest.approx(np.pi / 2, abs=3 * row["ratio_se"])
    assert np.isnan(row["coverage"]) and list(result.estimates(101, "median")) == ["mu"]


def between_groups(data):
    """With equal groups, the mean of their means is the ML estimate."""
    assert (data.groupby("g").size() == 5).all()
    return {"mu.Intercept": data.groupby("g").y.mean().mean()}


@pytest.mark.parametrize(
    ("model", "closed_form", "options"),
    [
        (Model("log(y) ~ 1"), lambda d: {"sigma": np.log(d.y).std(ddof=0)}, {}),
        (Model(response="y", weights="w"), lambda d: {"mu": np.average(d.y, weights=d.w)}, {}),
        (Model(response="fate", family="binomial"), lambda d: {"p": (d.fate == "left").mean()}, {}),
        (Model(response="w", family="categorical"), lambda d: {"p[2]": (d.w == 2).mean()}, {}),
        (
            Model(response="s", family="binomial", trials="m"),
            lambda d: {"p": d.s.sum() / d.m.sum()},
            {"grow": "trials"},
        ),
        (
            Model(response="y", family="exponential", censor={"right": "fate == 'left'"}),
            lambda d: {"mu": d.y.sum() / (d.fate == "died").sum()},
            {},
        ),
        (Model("y ~ 1 + (1 | g)"), between_groups, {}),
    ],
)
def test_it_sees_the_data_that_ml_sees(model, closed_form, options):
    result = simulated({"mine": closed_form}, model, DATA, sizes=48, **options)
    mine = result.estimates(48, "mine")
    assert mine.shape == (20, 1), result.failures
    assert_allclose(mine, result.estimates(48)[mine.columns], rtol=1e-5)
    table = suite.estimators(model, DATA, estimators={"mine": closed_form}).table
    estimates = table.loc[mine.columns[0], "estimate"]
    assert estimates["mine"] == pytest.approx(estimates["ml"], rel=1e-5)


def test_any_number_of_jobs_gives_the_same():
    trim = 1

    def jittered(data):
        return {"mu": np.sort(data.y)[trim:-trim].mean() + np.random.normal() + random.random()}

    own, state = {"jittered": jittered, "first": lambda d: {"mu": d.y[0]}}, random.getstate()
    one, two = (simulated(own, sizes=[5, 9], jobs=jobs) for jobs in (1, 2))
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
    assert len(pickle.loads(pickle.dumps(two)).table) == 10 and random.getstate() == state


def test_a_function_that_cannot_be_sent_runs_here():
    lock = threading.Lock()
    own = {"locked": lambda data: {"mu": data.y.mean() + lock.locked()}}
    assert simulated(own, sizes=[5, 9], jobs=2).is_sound


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda d: 1 / 0, "raised ZeroDivisionError"),
        (lambda d: {"mu": d["x"].mean()}, "only the models' columns: y"),
        (lambda d: {"mu": np.nan}, "returned nan for mu"),
        (lambda d: {"mu": d.y}, "a Series for mu"),
        (lambda d: {"sigm": 1}, "unknown parameter 'sigm'. Did you mean 'sigma'"),
        (lambda d: 3.0, "Return a dict"),
    ],
)
def test_a_failure_costs_only_that_estimator(function, words):
    own = {"bad": function, "mean": lambda d: {"mu": d.y.mean()}}
    result = simulated(own)
    assert result.outcomes["failed"].tolist() == [0, 20, 0] and not result.is_sound
    assert any(words in note for note in json.loads(result.render("json"))["notes"])
    assert_allclose(result.estimates(8, "mean")["mu"], result.estimates(8)["mu"])
    rivals = suite.estimators(Model(response="y"), DATA, estimators=own)
    assert rivals.statuses == {"ml": "ok", "bad": "failed", "mean": "ok"}
    assert words in rivals.notes[0]


@settings(max_examples=4, deadline=None)
@given(st.integers(0, 1_000))
def test_it_disturbs_nothing_else(seed):
    def vandal(data):
        data["y"] = 0.0
        return {"mu": 0.0}

    own = {"vandal": vandal, "high": lambda d: {"mu": d.y[0] if d.y[0] > 10 else np.inf}}
    own["first"] = lambda d: {"mu": d.y[0]}
    result, alone = simulated(own, seed=seed), simulated("ml", seed=seed)
    pd.testing.assert_frame_equal(result.estimates(8), alone.estimates(8))
    low = (result.estimates(8, "first")["mu"] <= 10).sum()
    assert 0 < result.outcomes.loc[("high", 8), "failed"] == low < 20


def test_reports_show_it(tmp_path):
    own = ["unbiased", {"mid<range>": lambda d: {"mu": (d.y.min() + d.y.max()) / 2}, "bad": len}]
    for result in (simulated(own), suite.estimators(Model(response="y"), DATA, estimators=own)):
        page = result.report(tmp_path / "report.html").read_text("utf-8")
        assert "mid&lt;range&gt;" in page and "Return a dict" in page
    labels = simulated(own).plot.rmse().get_legend_handles_labels()[1]
    assert sorted(labels) == ["Cramér-Rao", "mid<range>", "ml", "unbiased"]


@pytest.mark.parametrize(
    ("estimators", "words"),
    [(len, "needs a name"), ({"ml": len}, "built in"), ({"mine": "median"}, "Give a function")],
)
def test_bad_estimators_are_refused(estimators, words):
    with pytest.raises(InputError, match=words):
        simulated(estimators)
