"""Marginal means against emmeans."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special

import suite
from suite import InputError, Model
from tests.inference import examples
from tests.inference.examples import ENDS, MODELS, fitted


def test_least_squares_with_tukey_pairs():
    # e <- emmeans(lm(days ~ age + sex * learner), "age"); summary(pairs(e), infer = TRUE)
    fit = fitted("absences", "days ~ age + sex * learner")
    found = fit.means("age", pairwise=True)
    assert_allclose(found.levels.loc["F0"], [15.60168, 3.133059, 9.407061, 21.79629], rtol=1e-6)
    pair = found.table.loc["F1 - F2", ENDS]
    assert_allclose(pair, [-9.662637, 3.531173, -18.845036, -0.480237], rtol=1e-5)
    assert_allclose(found.pairs["p"], [0.63, 0.662, 0.3929, 0.035, 0.0316, 0.9662], atol=5e-5)
    # pairs(emmeans(f, "sex", by = "learner"))
    within = fit.means("sex", True, by="learner").pairs.loc[("SL", "F - M")]
    assert_allclose(within[["estimate", "se", "p"]], [-1.847445, 4.226968, 0.6627], rtol=1e-4)


def test_probabilities_and_their_odds_ratios():
    # e <- emmeans(f, "spontaneous", type = "response"); summary(pairs(e), infer = TRUE)
    found = examples.logistic().means("spontaneous", True)
    assert_allclose(found.levels.loc[2], [0.7021126, 0.07618143, 0.5358078, 0.827966], rtol=1e-5)
    pair = found.pairs.loc["1 / 2", ENDS]
    assert_allclose(pair, [0.3577561, 0.15584173, 0.12888426, 0.9930572], rtol=1e-5)
    assert found.kind == "odds ratio"


@pytest.mark.parametrize(
    ("response", "keys", "at", "expected"),
    [
        ("log(days)", {}, {"karnofsky": 80}, [88.94346, 20.47596, 56.40831, 140.2442]),
        (
            "days",
            {"family": "lognormal"},
            {"karnofsky": 80},
            [88.94346, 20.47596, 56.40831, 140.2442],
        ),
        ("sqrt(days)", {}, {}, [54.40767, 13.45704, 31.04424, 84.28296]),
    ],
)
def test_a_transformed_response_is_transformed_back(response, keys, at, expected):
    # emmeans(lm(log(days) ~ cell + karnofsky), "cell", type = "response", at = ...)
    found = fitted("veterans", f"{response} ~ cell + karnofsky", **keys).means("cell", at=at)
    assert_allclose(found.table.loc["adeno"], expected, rtol=1e-5)


def test_overdispersion_widens_them():
    # emmeans(f, "sex", type = "response", df = df.residual(f))
    result = examples.quasi_poisson()
    for source in (result, result.best):
        found = source.means("sex").table.loc["men"]
        assert_allclose(found, [1.863986, 0.08908528, 1.697098, 2.047285], rtol=1e-5)


def test_reml_takes_satterthwaites_df():
    # emmeans(f, "days", at = list(days = c(0, 9)), lmer.df = "satterthwaite")
    found = examples.unbalanced_sleep().means("days", at={"days": [0, 9]}).table
    assert_allclose(found.loc[9], [344.453, 15.597408, 311.5415, 377.3645], rtol=1e-4)


def test_levels_of_a_response_each_have_a_row():
    # emmeans(MASS::polr(grade ~ age + menopause), ~ grade | menopause, mode = "prob")
    found = fitted("recurrence", "grade ~ age + menopause", family="ordinal").means("menopause")
    before = found.table.xs("before", level="menopause")
    assert_allclose(before["estimate"], [0.1294848, 0.6570824, 0.2134328], rtol=1e-4)
    assert_allclose(before["se"], [0.02082981, 0.02014051, 0.02896337], rtol=1e-3)


def test_pairs_of_a_cox_model_are_hazard_ratios():
    # pairs(emmeans(coxph(Surv(days, died) ~ cell + karnofsky), "cell", type = "response"))
    found = examples.veterans("cox").means("cell", True).pairs.loc["adeno / large", ENDS]
    assert_allclose(found, [2.298113, 0.6743002, 1.0814434, 4.883587], rtol=1e-5)


def test_an_average_holds_a_model_without_the_column():
    result = suite.compare(["days ~ 1", "days ~ sex"], examples.data("absences"))
    weights, days = result.table["weight"], examples.data("absences").groupby("sex")["days"]
    gap = days.mean()["F"] - days.mean()["M"]
    se, weight = result.fits["days ~ sex"].coefficients["se"].iloc[1], weights["days ~ sex"]
    spread = np.sqrt(weight * se**2 + weight * (1 - weight) * gap**2)
    assert_allclose(result.means("sex", True).pairs.iloc[0, :2], [weight * gap, spread])


@pytest.mark.parametrize("zero", [None, "hurdle"])
def test_many_factors_give_the_mean_over_all_their_combinations(zero):
    rng, names = np.random.default_rng(0), list("abcdefgh")
    data = pd.DataFrame(rng.integers(2, size=(300, 8)), columns=names)
    data["y"] = rng.poisson(np.exp(data.sum(axis=1) / 4))
    formula = "y ~ a * b + b * c + d * e + f + g + h"
    fit = suite.fit(Model(formula, family="poisson", zero=zero), data)
    grid = pd.MultiIndex.from_product([[0, 1]] * 8, names=names).to_frame(index=False)
    means = fit.predict(grid)["mean"].to_numpy().reshape(2, -1)
    expected = means.mean(1) if zero else np.exp(np.log(means).mean(1))
    assert_allclose(fit.means("a").table["estimate"], expected)
    shares = np.where(grid[:128], data[names].mean(), 1 - data[names].mean())[:, 1:].prod(1)
    expected = means @ shares if zero else np.exp(np.log(means) @ shares)
    assert_allclose(fit.means("a", proportional=True).table["estimate"], expected)


@settings(max_examples=8)
@given(st.lists(st.integers(1, 5), min_size=6, max_size=6))
def test_weights_are_repeated_rows(weights):
    data = pd.DataFrame({"g": list("ababab"), "x": [1, 2, 4, 3, 7, 5], "y": [0, 2, 3, 1, 9, 4]})
    model = Model("y ~ g + x", family="poisson")
    weighted = suite.fit(model.replace(weights="w"), data.assign(w=weights))
    repeated = suite.fit(model, data.loc[data.index.repeat(weights)])
    assert_allclose(weighted.means("g").table, repeated.means("g").table, rtol=1e-4)
    assert_allclose(weighted.effects().table[ENDS], repeated.effects().table[ENDS], atol=1e-4)


def test_a_missing_cell_or_a_separated_one_gets_no_interval():
    data = {"g": list("aaaabbbbcc"), "h": list("uuvvuuvvuu"), "y": [0, 0, 0, 0, 0, 1, 1, 0, 1, 0]}
    found = suite.fit("y ~ g * h", data).means("g").table
    assert found["estimate"].isna().tolist() == [False, False, True]
    found = suite.fit(Model("y ~ g", family="binomial"), data).means("g").table
    assert_allclose(found.loc["a"], [0, np.nan, np.nan, np.nan])
    assert found.loc["b", "upper"] == pytest.approx(special.expit(special.ndtri(0.975)), rel=1e-5)


def test_an_interval_on_an_identity_link_stays_in_range():
    data = {"g": list("aaabbb"), "y": [0, 0, 1, 4, 2, 6]}
    found = suite.fit(Model("y ~ g", family="poisson", link="identity"), data).means("g").table
    assert_allclose(found.loc["a"], [1 / 3, 1 / 3, 0, (1 + special.ndtri(0.975)) / 3], rtol=1e-4)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"names": "ag"}, "Did you mean 'age'"),
        ({"names": "age", "pairwise": True}, "two values of 'age'"),
        ({"names": "age", "at": {"spontaneous": 7}}, "unknown level of spontaneous '7'"),
        ({"names": "age", "at": {"induced": "many"}}, "induced holds numbers"),
        ({"names": "age", "at": [1]}, "at gives values by column"),
        ({"names": "age", "by": "age"}, "each of them once"),
        ({"names": "age", "groups": "known"}, "choice of groups"),
        ({"names": "age", "parameter": "q"}, "unknown parameter 'q'"),
    ],
)
def test_refusals(keys, words):
    with pytest.raises(InputError, match=words):
        examples.logistic().means(**keys)


def test_the_command(cli):
    study = MODELS / "veterans.toml"
    words = "means", study, "weibull", "cell", "--at", "karnofsky=40", "--quantile", 0.1
    found = cli(*words, "--pairwise", "--format", "json").json
    # predict(survreg(Surv(days, died) ~ cell + karnofsky), type = "quantile", p = 0.1)
    assert found["means"][0]["cell"] == "adeno"
    assert found["means"][0]["estimate"] == pytest.approx(4.173462, rel=1e-5)
    assert found["pairs"][0]["estimate"] == pytest.approx(1 / 2.195671, rel=1e-5)
    assert "Held at karnofsky = 40" in cli(*words).out
    assert "model average" in cli("means", study, "cell", "--average").out
    assert "COLUMN=VALUE" in cli("means", study, "weibull", "cell", "--at", "40").err


def test_names_and_notes_say_what_was_compared():
    data = {"age": ["20-29", "30-39"] * 3, "x": [0.1, 0.2, -0.3] * 2, "y": [1, 4, 2, 7, 3, 5]}
    fit = suite.fit("y ~ age + x", data)
    found = fit.means("age", pairwise=True)
    assert list(found.table.index) == ["(20-29) - (30-39)"] and "Held at x = 0." in found.notes
    with pytest.raises(InputError, match="pairwise is True or False"):
        fit.means("age", "x")
    skewed = suite.fit(Model("log(y) ~ age", family="gumbel"), data)
    assert skewed.means("age").quantity == "back-transformed location of y"
