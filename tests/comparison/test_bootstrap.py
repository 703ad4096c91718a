"""A bootstrap test runs until its decision is clear, and a Tobit model compares with a hurdle."""

import numpy as np
import pytest
from scipy import stats

import suite
from suite import Model


def table_test(monkeypatch, true_p):
    """The table's test, where each replicate reaches the statistic with this chance."""

    def replicate(fits, task):
        return 1e6 * (np.random.default_rng(task[1]).random(task[0]) < true_p)

    monkeypatch.setattr("suite.comparison.bootstrap._replicate", replicate)
    y = np.random.default_rng(0).normal(np.arange(60) % 2 * 5)
    result = suite.compare(
        [Model(response="y"), Model(response="y", components=2)], {"y": y}, jobs=1
    )
    return result.lrtests[0], result


def test_it_stops_early_when_p_is_plainly_large(monkeypatch):
    assert table_test(monkeypatch, 0.5)[0].replicates == 39


def test_it_goes_on_while_the_decision_is_in_doubt(monkeypatch):
    test = table_test(monkeypatch, 0.05)[0]
    assert test.replicates == 1_999 and "too few to say" in test.reason
    assert test.p == pytest.approx(0.05, abs=3 * test.p_se)


def test_a_p_that_no_replicate_reached_is_printed_as_a_bound(monkeypatch):
    test, result = table_test(monkeypatch, 0.0)
    assert (test.replicates, test.p, test.p_is_bound) == (99, 0.01, True)
    assert "<0.01" in result.render()


def test_a_tobit_model_and_a_hurdle_are_of_one_event():
    y = np.random.default_rng(1).normal(1, 2, 80).clip(0)
    models = {
        "tobit": Model(response="y", censor={"left": "y == 0"}),
        "hurdle": Model(response="y", family="lognormal", zero="hurdle"),
    }
    table, positive = suite.compare(models, {"y": y}).table, y[y > 0]
    hurdle = (
        stats.bernoulli(np.mean(y > 0)).logpmf(y > 0).sum()
        + stats.lognorm(*stats.lognorm.fit(positive, floc=0)).logpdf(positive).sum()
    )
    tobit = stats.norm(*stats.norm.fit(stats.CensoredData(positive, left=y[y == 0])))
    assert table.loglik["hurdle"] == pytest.approx(hurdle)
    assert table.loglik["tobit"] == pytest.approx(
        tobit.logpdf(positive).sum() + (y == 0).sum() * tobit.logcdf(0)
    )


def test_a_table_bootstraps_a_curve_only_when_asked():
    x = np.linspace(0, 1, 20)
    data = {"x": x, "y": 9 * np.sin(9 * x) + np.random.default_rng(0).normal(size=20)}
    models = [Model(response="y"), Model(response="y", params={"mu": "a + b * sin(c * x)"})]
    (unasked,), (asked,) = (suite.compare(models, data, bootstrap=n).lrtests for n in (None, 4))
    assert np.isnan(unasked.p) and "set bootstrap" in unasked.reason
    assert (asked.reference, asked.p) == ("bootstrap", 1 / 5)
