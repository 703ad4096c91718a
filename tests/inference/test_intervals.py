"""Sandwich errors, the bootstrap, and functions of the coefficients."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import suite
from suite import InputError, Model
from suite.fitting import refit

P = np.array([1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7])
DATA = pd.DataFrame({"x": np.arange(1.0, 9), "p": P, "g": list("aabbccdd")})
ENDS = ["lower", "upper"]


def test_sandwich_errors_match_r():
    # m <- glm(articles ~ sex + children + mentor, poisson, d)
    # sandwich::sandwich(m); sandwich::vcovCL(m, cluster = d$mentor, type = "HC0")
    fit = suite.fit(suite.example("biochemists"), name="poisson", errors="sandwich")
    robust = [0.06267911357862, 0.07154932669284, 0.04942341146261, 0.00348329738007]
    clustered = [0.07350192301231, 0.06385183487211, 0.04415707118954, 0.00380480226856]
    assert_allclose(fit.coefficients.se, robust, rtol=1e-6)
    assert_allclose(np.diag(fit.covariance) ** 0.5, robust, rtol=1e-6)
    assert_allclose(fit.with_intervals(cluster="mentor").coefficients.se, clustered, rtol=1e-6)


def test_clustered_errors_of_censored_times_match_r():
    # s <- survreg(Surv(days, died) ~ karnofsky, v); vcovCL(s, cluster = v$cell, type = "HC0")
    model = Model("days ~ karnofsky", family="weibull", censor={"right": "died == 0"})
    fit = suite.fit(model, suite.example("veterans").table, cluster="cell")
    expected = [0.07050762342110, 0.00424397620061, 0.09816656436618 / 1.02248472545]
    assert_allclose(fit.coefficients.se, expected, rtol=1e-5)
    assert "so few clusters" in fit.intervals_note


@given(st.lists(st.integers(1, 4), min_size=8, max_size=8), st.sampled_from([None, "g"]))
def test_weights_count_as_repeated_rows(weights, cluster):
    options = {"errors": "sandwich", "cluster": cluster}
    weighted = suite.fit(Model("p ~ x", weights="w"), DATA.assign(w=weights), **options)
    repeated = suite.fit("p ~ x", DATA.loc[DATA.index.repeat(weights)], **options)
    assert_allclose(weighted.coefficients.se, repeated.coefficients.se, rtol=1e-8)


def test_the_sandwich_of_a_covariance_uses_fourth_moments():
    fit = suite.fit(Model(response=["p", "x"], family="mvnormal"), DATA, errors="sandwich")
    assert fit.coefficients.se.iloc[2] == pytest.approx(((P - P.mean()) ** 2).std() / 8**0.5)


def test_cluster_labels_follow_the_rows_that_were_kept():
    data = DATA.assign(x=DATA.x.where(DATA.index != 2)).set_axis(range(10, 18))
    fit = suite.fit("p ~ x", data)
    expected = suite.fit("p ~ x", data.dropna(), cluster="g").coefficients.se
    for cluster in ("g", data.g[::-1], list(data.g), list(data.dropna().g)):
        assert_allclose(fit.with_intervals(cluster=cluster).coefficients.se, expected)


def test_the_parametric_bootstrap_approaches_the_sampling_distribution():
    fit = suite.fit(Model(response="p"), DATA, bootstrap=9_999)
    mean = stats.t.interval(0.95, 7, P.mean(), stats.sem(P))
    sigma = P.std() * np.sqrt(8 / stats.chi2.ppf([0.975, 0.025], 7))
    assert_allclose(fit.coefficients[ENDS].iloc[0], mean, atol=0.12)
    assert_allclose(fit.coefficients[ENDS].iloc[1], sigma, rtol=0.02)


@pytest.mark.parametrize("cluster", [None, "g"])
def test_resampled_rows_and_clusters_match_direct_resampling(cluster):
    model = Model(response="p", params={"sigma": 1.0})
    fit = suite.fit(model, DATA, errors="sandwich", cluster=cluster, bootstrap=9_999, level=0.8)
    units = P.reshape(4, 2).mean(1) if cluster else P
    means = np.random.default_rng(1).choice(units, (100_000, len(units))).mean(1)
    assert_allclose(fit.coefficients[ENDS].iloc[0], np.quantile(means, [0.1, 0.9]), atol=0.1)


def test_the_bootstrap_depends_on_its_seed_and_not_on_the_jobs(monkeypatch):
    monkeypatch.setattr("suite.inference.resample.REPLICATE_CELLS", 200)
    fit = suite.fit(Model("p ~ x", family="gamma"), DATA)
    one, two, other = (
        fit.with_intervals(bootstrap=49, seed=seed, jobs=jobs).coefficients[ENDS]
        for seed, jobs in ((3, 1), (3, 2), (4, 1))
    )
    assert_array_equal(one, two)
    assert (one != other).all(axis=None)


def test_replicates_that_run_to_an_edge_give_its_limit():
    fit = suite.fit(Model("y ~ 1", family="binomial", trials=10), {"y": [1]}, bootstrap=199)
    assert fit.coefficients.lower.iloc[0] == -np.inf


def test_an_estimate_on_an_edge_has_no_bootstrap_interval():
    fit = suite.fit(Model(response="y", family="binomial", trials=10), {"y": [0]}, bootstrap=39)
    assert fit.coefficients[ENDS].isna().all(axis=None)
    assert "use profile" in fit.intervals_note


def test_failed_replicates_are_counted(monkeypatch):
    def flawed(fit, batch, original=refit.refit):
        refits = original(fit, batch)
        refits.theta[:10] = np.nan
        return refits

    monkeypatch.setattr("suite.inference.resample.refit", flawed)
    fit = suite.fit("p ~ x", DATA, bootstrap=100, jobs=1)
    assert fit.summary()["failed"] == 10
    assert "10 could not be refitted" in fit.intervals_note
    assert "at least 85.5%" in fit.intervals_note


def test_a_resample_without_a_level_says_nothing_about_it():
    data = {"y": np.r_[np.tile(P, 3), 30, 40], "g": ["a"] * 24 + ["b"] * 2}
    fit = suite.fit("y ~ g", data, errors="sandwich", bootstrap=199)
    assert "left mu.g[b] undetermined" in fit.intervals_note


def test_a_wald_interval_does_not_fold_over_zero():
    fit = suite.fit(Model(response="y", family="exponential", link="inverse"), {"y": [1, 3]})
    assert_allclose(fit.coefficients[ENDS].iloc[0], [2 / (1 + 1.959964 / 2**0.5), np.inf], 1e-6)


def test_an_ld50_by_each_method():
    # MASS::dose.p(glm(cbind(killed, exposed - killed) ~ dose, binomial))
    fit = suite.fit(suite.example("beetles"), name="logit")
    wald = fit.derive("LD50 = -Intercept / dose").table.loc["LD50"]
    assert_allclose(wald[["estimate", "se"]], [1.77172096445, 0.00385805531144], rtol=1e-6)

    function = {"LD50": lambda c: -c["p.Intercept"] / c["p.dose"]}
    study = suite.example("beetles")
    for end in fit.derive(function, "profile").table.loc["LD50", ENDS]:
        through = Model(f"killed ~ 0 + I(dose - {end})", family="binomial", trials="exposed")
        drop = fit.loglik - suite.fit(through, study.table).loglik
        assert 2 * drop == pytest.approx(3.841459, abs=1e-4)
    resampled = fit.derive(function, "bootstrap").table.loc["LD50"]
    assert_allclose(resampled[ENDS], wald[ENDS], atol=0.001)


@pytest.mark.parametrize(
    ("function", "words"),
    [
        ("__import__('os')", "unknown function"),
        ("slope / 2", "unknown parameter 'slope'"),
        ("1 + 1", "uses no parameter"),
        ("log(-sigma)", "undefined at the estimates"),
        (lambda c: math.exp(c["x"]), "NumPy's functions"),
        (["a = x", "a = sigma"], "same name"),
        (3, "as text"),
    ],
)
def test_bad_functions_are_refused(function, words):
    with pytest.raises(InputError, match=words):
        suite.fit("p ~ x", DATA).derive(function)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"intervals": "exact"}, "wald, profile or bootstrap"),
        ({"intervals": "profile", "cluster": "g"}, "trust the model"),
        ({"intervals": "profile", "bootstrap": 99}, "no replicates"),
        ({"errors": "observed", "cluster": "g"}, "are sandwich errors"),
        ({"bootstrap": 38}, "at least 39"),
        ({"cluster": "h"}, "unknown column 'h'"),
        ({"cluster": [1] * 8}, "one cluster"),
        ({"cluster": [1, 2]}, "each of the 8 rows"),
        ({"cluster": [1, 2, None, 1, 2, 1, 2, 1]}, "gap in row 2"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(InputError, match=words):
        suite.fit("p ~ x", DATA, **options)


def test_the_commands(cli):
    frogs, beetles = (suite.example(name).path for name in ("frogs", "beetles"))
    entry = cli("fit", frogs, "estimated", "--intervals", "profile", "--format", "json").json
    assert entry["models"][0]["coefficients"][0]["lower"] == pytest.approx(0.29997834)
    assert "clustered by dose (8 clusters)" in cli("fit", beetles, "logit", "--cluster", "dose").out
    run = cli("derive", beetles, "logit", "LD50 = -Intercept / dose", "--format", "json")
    assert run.json["functions"][0]["se"] == pytest.approx(0.00385805531144)
    assert cli("fit", frogs, "estimated", "--errors", "sandwich").status == 2
