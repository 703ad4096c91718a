"""The conditional logit against R 4.3 with survival 3.8-3, and against exact arithmetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import InputError, Model

DATA = suite.example("infertility").data


def logit(right="spontaneous + induced", **keys):
    return Model(f"case ~ {right} + strata(set)", family="conditional_logit", **keys)


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "pymc"])
def test_estimates_and_errors(backend):
    """clogit(case ~ age + spontaneous + induced + strata(set), d). The sets were matched on age."""
    fit = suite.fit(logit("age + spontaneous + induced"), DATA, backend=backend)
    assert (fit.loglik, fit.k, fit.n) == (pytest.approx(-64.202236924, abs=1e-6), 2, 83)
    expected = [[np.nan, np.nan], [1.9858755167, 0.35244353981], [1.4090116319, 0.36071243625]]
    assert_allclose(fit.coefficients[["estimate", "se"]], expected, 1e-4)


def test_a_model_with_only_an_aliased_column_has_no_estimate():
    fit = suite.fit(logit("age"), DATA)
    assert (fit.k, fit.loglik) == (0, pytest.approx(82 * np.log(1 / 3) + np.log(1 / 2)))
    assert fit.coefficients[["estimate", "se", "lower", "upper"]].isna().all(axis=None)


def test_pymc_checks_the_density():
    check = suite.crosscheck(logit(), DATA)
    assert check.agree and not check.unchecked


def pairs(only_case, only_control, both):
    x = [1, 0] * only_case + [0, 1] * only_control + [1, 1] * both
    return pd.DataFrame({"x": x, "case": [1, 0] * (len(x) // 2), "set": np.arange(len(x)) // 2})


def test_matched_pairs_give_the_ratio_of_discordant_ones():
    result = suite.compare({"null": logit("1"), "x": logit("x")}, pairs(12, 4, 9))
    assert result.fits["null"].loglik == pytest.approx(25 * np.log(0.5))
    fit, se = result.fits["x"], np.sqrt(1 / 12 + 1 / 4)
    assert_allclose(fit.coefficients[["estimate", "se"]], [[np.log(3), se]], 1e-6)
    table = fit.predict({"x": [1, 5, 0, 5, 5], "set": list("ababb")}, interval=True)
    assert_allclose(table.p, [3 / 4, 1 / 3, 1 / 4, 1 / 3, 1 / 3], 1e-6)
    ends = special.expit(stats.norm(np.log(3), se).interval(0.95))
    assert_allclose(table.iloc[0, 1:], [3 / 16 * se, *ends], 1e-6)


def test_no_discordant_pair_of_one_sort_is_a_boundary():
    fit = suite.fit(logit("x"), pairs(5, 0, 3))
    assert (fit.status, fit.estimates[0]) == ("boundary", np.inf)
    assert fit.loglik == pytest.approx(3 * np.log(0.5), abs=1e-6)
    assert_allclose(fit.predict(pairs(1, 0, 1)).p, [1, 0, 0.5, 0.5], atol=1e-6)


def test_a_stratum_with_a_gap_or_an_aliased_contrast_has_no_prediction():
    fit = suite.fit(logit("induced + age"), DATA)
    new = {
        "set": [1, 1, 1, 2, 2, 3, 3, np.nan],
        "induced": [0, 1, np.nan, 0, 1, 1, 1, 0],
        "age": [30, 30, 30, 30, 31, 50, 50, 30],
    }
    assert_allclose(fit.predict(new).p, [*[np.nan] * 5, 0.5, 0.5, np.nan])


@pytest.mark.parametrize("backend", ["newton", "pymc"])
def test_weights_repeat_strata(backend):
    data = DATA.assign(w=1 + DATA.set % 2)
    again = pd.concat([data, data[data.w == 2].assign(set=lambda rows: -rows.set)])
    weighted = suite.fit(logit(weights="w"), data, errors="sandwich", backend=backend)
    repeated = suite.fit(logit(), again, errors="sandwich")
    assert (weighted.n, weighted.loglik) == (repeated.n, pytest.approx(repeated.loglik))
    assert_allclose(weighted.covariance, repeated.covariance, 1e-4)
    copies = weighted.likelihood.expanded()
    assert (copies.n, copies.value(weighted.theta)) == (repeated.n, pytest.approx(repeated.loglik))


def test_sandwich_errors_are_by_stratum():
    """clogit(case ~ spontaneous + induced + strata(set), d, method = "efron", cluster = set)"""
    assert_allclose(
        suite.fit(logit(), DATA, errors="sandwich").coefficients.se,
        [0.40197146119, 0.38461505476],
        1e-6,
    )


def test_cross_validation_leaves_out_whole_strata():
    """Without one discordant pair, the odds of the others are 11 to 4, or 12 to 3."""
    table = suite.compare(
        {"x": logit("x")}, pairs(12, 4, 9), criterion="cv", folds=25, jobs=1
    ).table
    expected = 12 * np.log(11 / 15) + 4 * np.log(3 / 15) + 9 * np.log(0.5)
    assert table.cv_loglik["x"] == pytest.approx(expected, abs=1e-5)


def test_labels_name_their_case():
    data = pairs(12, 4, 9).assign(case=lambda rows: np.where(rows.case, "ill", "well"))
    fit = suite.fit(logit("x", levels=["well", "ill"]), data)
    assert fit.estimates[0] == pytest.approx(np.log(3)) and "'ill'" in fit.notes[0]


@pytest.mark.parametrize(
    ("column", "row", "value", "words"),
    [
        ("case", 84, 1, "stratum set = 2 has 2 cases, the second in row"),
        ("case", 1, 0, "stratum set = 2 begins in row .* has no case"),
        ("induced", 1, np.nan, "has no case.* dropped for a gap in induced"),
        ("case", 1, 2, "is 2 in row .* marks the case"),
        ("w", 84, 2, "is 2 in row .* repeats a whole stratum"),
    ],
)
def test_faulty_strata_are_refused(column, row, value, words):
    data = DATA.assign(w=1).astype(float)
    data.loc[row, column] = value
    with pytest.raises(InputError, match=words):
        suite.fit(logit(weights="w"), data)


def test_other_refusals():
    with pytest.raises(InputError, match=r"Add strata\(g\)"):
        Model("case ~ induced", family="conditional_logit")
    with pytest.raises(InputError, match="trials does not apply to a conditional logit"):
        logit(trials=2)
    with pytest.raises(InputError, match="one has a conditional likelihood, and the other a full"):
        suite.compare([logit(), Model("case ~ induced", family="binomial")], DATA)
    with pytest.raises(InputError, match="needs a baseline hazard, which a conditional logit"):
        suite.fit(logit(), DATA).baseline()
