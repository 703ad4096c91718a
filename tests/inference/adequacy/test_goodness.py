"""The parametric bootstrap of Pearson's statistic, and QAIC from it."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import suite
from suite import InputError, Model
from suite.inference.adequacy import goodness, histories
from tests.report.cases import fitted, frame


@pytest.fixture(scope="module")
def habitat():
    return suite.fit(suite.example("crossbill"), name="habitat")


def test_occupancy_agrees_with_unmarked(habitat):
    # f <- occu(~ 1 ~ elevation + forest, u). The statistic sums (O - E)^2 / E over every history
    # of each pattern of missed visits, with E from predict(f, "state") and getP(f). On 500 refits
    # to simulate(f), with the same visits missed, its mean is 7.61 and its sd is 3.85.
    test = habitat.goodness(100, jobs=1)
    assert test.statistic == pytest.approx(33.4416008)
    assert test.simulated.mean() == pytest.approx(7.61, abs=3 * 3.85 * (1 / 100 + 1 / 500) ** 0.5)
    assert (test.p, test.over) == (1 / 101, "detection histories")


def test_releases_are_tallied_by_occasion_and_by_being_new():
    phi, p = 0.6, 0.7
    counts = {"111": 19, "110": 24, "101": 5, "100": 52, "011": 22, "010": 38}
    rows = pd.DataFrame([(*map(int, key), n) for key, n in counts.items()], columns=[*"abcn"])
    model = Model(response=[*"abc"], family="cjs", weights="n", params={"phi": phi, "p": p})
    soon, later = phi * p, phi * (1 - p) * phi * p
    last = np.array([soon, 1 - soon])
    observed = [43, 5, 52, 19, 24, 22, 38]  # released at a; at b, caught before; at b, new
    expected = np.r_[100 * soon, 100 * later, 100 * (1 - soon - later), 43 * last, 60 * last]
    test = suite.fit(model, rows).goodness(400, jobs=1)
    assert test.statistic == pytest.approx(stats.chisquare(observed, expected)[0])
    assert test.simulated.mean() == pytest.approx(4, abs=0.5)  # seven cells, less three totals


def test_an_n_mixture_sums_over_sites_and_visits():
    fit, seen = fitted("nmixture"), frame()[["c0", "c1", "c2"]].to_numpy()
    intercept, slope, p = fit.estimates
    mean = p * np.exp(intercept + slope * frame().x.to_numpy())[:, None]
    assert fit.goodness(19, jobs=1).statistic == pytest.approx(np.nansum((seen - mean) ** 2 / mean))


def test_with_large_counts_it_is_the_chi_square_test():
    # sum(resid(glm(cbind(killed, exposed - killed) ~ dose, binomial), "pearson")^2)
    test = suite.fit(suite.example("beetles"), name="logit").goodness(999, jobs=1)
    assert test.statistic == pytest.approx(10.02682, abs=1e-4)
    assert test.p == pytest.approx(stats.chi2.sf(10.02682, 6), abs=0.035)
    assert test.c_hat == pytest.approx(10.02682 / 6, rel=0.07)


def test_single_trials_are_pooled_by_their_covariates():
    table = np.array([[20, 10], [12, 18], [9, 21]])
    rows = {"x": [0, 0, 1, 1, 2, 2], "y": [0, 1] * 3, "w": table.ravel()}
    fit = suite.fit(Model("y ~ 1 + offset(0 * x)", family="binomial", weights="w"), rows)
    assert fit.goodness(19, jobs=1).statistic == pytest.approx(stats.chi2_contingency(table)[0])


def test_the_p_of_a_fixed_hypothesis_counts_ties():
    model = Model(response="heads", family="binomial", trials=10, params={"p": 0.5})
    test = suite.fit(model, {"heads": [8]}).goodness(2000, jobs=1)
    assert test.p == pytest.approx(stats.binomtest(8, 10).pvalue, abs=0.02)


def test_the_result_depends_on_the_seed_and_not_on_the_jobs():
    fit = suite.fit(suite.example("dippers"), name="flood")
    alone, shared, other = (fit.goodness(120, jobs=j, seed=s) for j, s in ((1, 0), (2, 0), (1, 1)))
    assert np.array_equal(alone.simulated, shared.simulated)
    assert not np.array_equal(alone.simulated, other.simulated)


def test_qaic_takes_c_hat_from_the_most_general_occupancy_model(monkeypatch, tmp_path):
    monkeypatch.setattr(goodness, "REPLICATES", 39)
    study = suite.example("crossbill")
    study = study.replace(models={name: study.model(name) for name in ("constant", "habitat")})
    result = suite.compare(study, criterion="qaic", jobs=1)
    habitat = suite.fit(study, name="habitat")
    c_hat = habitat.goodness(jobs=1).c_hat
    assert result.table.qaic["habitat"] == pytest.approx(-2 * habitat.loglik / c_hat + 2 * 5)
    found = result.fits["habitat"].coefficients.se / habitat.coefficients.se
    assert found.to_numpy() == pytest.approx(c_hat**0.5)
    text = result.report(tmp_path / "report.md", crosscheck=False).read_text("utf-8")
    assert "MacKenzie and Bailey" in text and "(given)" not in text


@pytest.mark.parametrize(
    ("name", "words"),
    [("right", "censored"), ("normal", "give a known sigma"), ("diagonal", "fit_indices")],
)
def test_what_pearsons_statistic_cannot_test_is_refused(name, words):
    with pytest.raises(InputError, match=f"model '{name}'.*{words}"):
        fitted(name).goodness(19, jobs=1)


def test_a_saturated_model_and_too_few_replicates_are_refused():
    fit = suite.fit(Model("y ~ g", family="poisson"), {"g": [*"abc"], "y": [12, 30, 21]})
    with pytest.raises(InputError, match="fits any data equally well"):
        fit.goodness(19, jobs=1)
    with pytest.raises(InputError, match="at least 19 replicates"):
        fit.goodness(5)


def test_too_many_histories_are_refused(monkeypatch):
    monkeypatch.setattr(histories, "MOST_WORK", 20)
    rows = pd.DataFrame(itertools.product([0, 1], repeat=3), columns=[*"abc"])
    with pytest.raises(InputError, match=r"8 histories of 3 visits.*past the limit"):
        suite.fit(Model(response=[*"abc"], family="occupancy"), rows).goodness(19)


def test_the_command(cli, tmp_path):
    command = "goodness", suite.example("beetles").path, "logit", "--bootstrap", 99, "--jobs", 1
    found = cli(*command, "--format", "json").json
    assert found["statistic"] == pytest.approx(10.02682, abs=1e-4) and found["replicates"] == 99
    assert f"{found['c_hat']:.2f}" in cli(*command, "-o", tmp_path / "test.svg").out
    assert (tmp_path / "test.svg").read_text("utf-8").count("<svg") == 1
