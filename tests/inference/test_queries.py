"""Parameters, quantiles and chances of survival against survival, flexsurv and unmarked."""

from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, stats

import suite
from suite import InputError, Model
from suite.data import loading
from suite.inference.quantities import Query
from suite.inference.queries import predictions
from tests.inference import examples
from tests.inference.examples import ENDS, MODELS, fitted

PATIENTS = {"cell": ["adeno", "large"], "karnofsky": [40, 80]}
WOMEN = {"nodes": [1, 10, 20], "hormones": [1, 0, 0], "menopause": ["after", "before", "after"]}
SITES = {"elevation": [500, 2000], "forest": [10, 60]}


@pytest.fixture(scope="module")
def weibull():
    return examples.veterans("weibull")


def cox(terms="nodes + hormones"):
    return Model(
        f"days ~ {terms} + strata(menopause)", family="cox", censor={"right": "event == 0"}
    )


def test_a_weibull_quantile(weibull):
    # predict(survreg(...), new, type = "quantile", p = 0.1, se.fit = TRUE); ends from "uquantile"
    expected = [
        [4.173462, 1.062399, 2.534043, 6.873514],
        [29.437406, 7.143466, 18.295388, 47.36499],
    ]
    assert_allclose(weibull.predict(PATIENTS, quantile=0.1), expected, rtol=1e-5)


def test_loglogistic_survival_and_median():
    # summary(flexsurvreg(..., dist = "llogis"), new, t = 100, se = TRUE, B = 2e5), whose errors
    # are simulated; and type = "median"
    fit = examples.veterans("loglogistic")
    found = fit.predict(PATIENTS, survival=100)
    assert_allclose(found["estimate"], [0.07485062, 0.77868376], rtol=1e-5)
    assert_allclose(found["se"], [0.02876522, 0.0590935], rtol=0.06)
    assert_allclose(fit.predict(PATIENTS, quantile=0.5)["estimate"], [23.20268, 207.696], rtol=1e-5)


@given(share=st.floats(0.001, 0.999), score=st.floats(-100, 300))
def test_survival_undoes_a_quantile_and_both_stay_in_range(weibull, share, score):
    row = {"cell": ["large"], "karnofsky": [score]}
    time = weibull.predict(row, quantile=share).iloc[0]
    chance = weibull.predict(row, survival=time["estimate"]).iloc[0]
    assert chance["estimate"] == pytest.approx(1 - share)
    assert 0 < time["lower"] < time["estimate"] < time["upper"]
    assert 0 <= chance["lower"] < chance["estimate"] < chance["upper"] <= 1


def test_cox_survival_and_median():
    # s <- survfit(coxph(Surv(days, event) ~ nodes + hormones + strata(menopause)), new)
    fit = suite.fit(cox(), examples.data("recurrence"))
    expected = [  # summary(s, times = 1000)
        [0.7743348, 0.025167, 0.7265467, 0.8252662],
        [0.5502542, 0.03620474, 0.4836792, 0.6259928],
        [0.3227982, 0.04874146, 0.2401057, 0.43397],
    ]
    assert_allclose(fit.predict(WOMEN, survival=1000), expected, rtol=1e-5)
    medians = fit.predict(WOMEN, quantile=0.5)[["estimate", "lower", "upper"]]  # quantile(s, 0.5)
    assert_allclose(medians, [[2372, 1990, np.nan], [1219, 960, 1753], [714, 573, 859]])
    with pytest.raises(InputError, match="no row was followed past 2659"):
        fit.predict(WOMEN, survival=3000)
    with pytest.raises(InputError, match="was not fitted"):
        fit.predict(WOMEN | {"menopause": ["during"] * 3}, survival=1000)


def test_an_averaged_cox_median_is_that_of_the_averaged_curve():
    result = suite.compare([cox("nodes"), cox("nodes + age")], examples.data("recurrence"))
    row = {"nodes": [10], "age": [25], "menopause": ["before"]}
    median = result.predict(row, quantile=0.5)["estimate"][0]
    before, at = (result.predict(row, survival=t)["estimate"][0] for t in (median - 0.5, median))
    assert before > 0.5 >= at
    with pytest.raises(InputError, match="reference row of its own"):
        result.predict(row, parameter="hazard")


def test_occupancy_and_detection_apart():
    # f <- occu(~ date ~ elevation + forest); predict(f, "state", new); predict(f, "det", new)
    models = {"both": examples.occupancy("~ elevation + forest")}
    models["one"] = examples.occupancy("~ elevation")
    result = suite.compare(models, examples.data("crossbill"))
    psi = result.fits["both"].predict(SITES, parameter="psi")
    assert_allclose(psi.loc[1], [0.60848289, 0.07593477, 0.45418226, 0.74377177], rtol=1e-3)
    p = result.fits["both"].predict({"date": [20, None]}, parameter="p")
    assert_allclose(p, [[0.4188662, 0.09001046, 0.2588064, 0.5980443], [np.nan] * 4], rtol=1e-3)
    by_visit = {"date1": [20], "date2": [80], "date3": [None]}
    found = result.fits["both"].predict(by_visit, False, parameter="p")
    assert_allclose(found, [[0.4188662, 0.6593792, np.nan]], rtol=1e-3)

    # The second model has no weight to speak of, so the weights are set here.
    ensemble = result.ensemble.of(zip(result.fits.values(), [0.75, 0.25]), 0.95)
    values, errors = np.array([0.60848289, 0.3870985]), np.array([0.07593477, 0.0614658])
    mean = values @ [0.75, 0.25]
    expected = mean, np.sqrt((errors**2 + (values - mean) ** 2) @ [0.75, 0.25])
    found = predictions(ensemble, SITES, True, Query("psi")).loc[1, ["estimate", "se"]]
    assert_allclose(found, expected, rtol=1e-3)


def test_a_constant_has_the_interval_of_its_estimate(weibull):
    for fit, name in ((weibull, "shape"), (fitted("absences", "days ~ age"), "sigma")):
        found = fit.predict({"other": [0]}, parameter=name).iloc[0]
        assert_allclose(found, fit.coefficients.loc[name, ENDS].tolist(), rtol=1e-6)


def test_a_known_group_keeps_the_uncertainty_of_its_effects():
    fit = fitted("sleep", "reaction ~ days + (days | subject)", reml=True)
    new = {"days": [9, 9], "subject": [308, 1]}
    expected = fit.predict(new, interval=True).iloc[:, :4]
    assert_allclose(fit.predict(new, parameter="mu"), expected, rtol=1e-5)
    assert_allclose(fit.predict(new, quantile=0.5), expected, rtol=1e-5)


def test_survival_in_a_new_group_is_averaged_over_its_effect():
    fit = fitted("sleep", "reaction ~ days + (1 | subject)", family="weibull")
    intercept, slope, shape, sd = fit.coefficients["estimate"]

    def chance(z):
        scale = np.exp(intercept + 5 * slope + sd * z)
        return np.exp(-((350 / scale) ** shape)) * stats.norm.pdf(z)

    found = fit.predict({"days": [5]}, groups="average", survival=350)["estimate"][0]
    assert found == pytest.approx(integrate.quad(chance, -8, 8)[0], rel=1e-5)
    time = fit.predict({"days": [5]}, groups="average", quantile=1 - found)["estimate"][0]
    assert time == pytest.approx(350)


def test_a_quantile_among_zeros_has_no_error():
    data = {"y": [0, 0, 0, 1.5, 2, 4, 0, 3]}
    fit = suite.fit(Model("y ~ 1", family="lognormal", zero="hurdle"), data)
    assert_allclose(fit.predict(quantile=0.2).iloc[0], [0, np.nan, np.nan, np.nan])


def test_a_boundary_shows_its_limits():
    data = pd.DataFrame({"g": list("aaabbb"), "y": [0, 0, 0, 3, 4, 3]})
    fit = suite.fit(Model("y ~ g", family="negbin"), data)
    found = fit.predict({"g": ["a", "b"]})
    assert_allclose(found, [[0, 0, np.inf], [10 / 3, 10 / 3, np.inf]], rtol=1e-5)
    assert_allclose(fit.predict({"g": ["a"]}, parameter="mu"), [[0, np.nan, np.nan, np.nan]])


def test_a_curve_that_straightens_keeps_its_finite_means():
    data = {"x": [1, 2, 3, 4, 5, 6], "y": [0.9, 1.8, 3.1, 3.9, 5.2, 6.4]}
    fit = suite.fit(Model(response="y", params={"mu": "a * x / (b + x)"}, start={"b": 5}), data)
    assert np.isfinite(fit.predict({"x": [2, 8]})[["mean", "mu"]]).all(axis=None)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"quantile": 50}, "between 0 and 1"),
        ({"survival": True}, "Give one number"),
        ({"survival": 1, "quantile": 0.5}, "ask for different things"),
        ({"parameter": "shap"}, "Did you mean 'shape'"),
    ],
)
def test_refusals(weibull, keys, words):
    with pytest.raises(InputError, match=words):
        weibull.predict(PATIENTS, **keys)


def test_a_parameter_is_averaged_only_where_it_means_one_thing():
    models = [Model("days ~ cell", family=family) for family in ("weibull", "loglogistic")]
    with pytest.raises(InputError, match="shape does not mean the same"):
        suite.compare(models, examples.data("veterans")).predict(parameter="shape")


def test_the_command_reads_its_new_rows_once(cli, tmp_path):
    (new := tmp_path / "new.csv").write_text("days,subject\n3,308\n3,1\n")
    with mock.patch.object(loading, "_read", wraps=loading._read) as read:
        printed = cli("predict", MODELS / "sleep.toml", "slopes", new).out
    assert [call.args[0].name for call in read.call_args_list].count("new.csv") == 1
    assert "their group was not fitted: 1 of 2 rows" in printed


def test_the_command(cli, tmp_path):
    pd.DataFrame(PATIENTS).assign(treatment="test").to_csv(new := tmp_path / "new.csv", index=False)
    study = MODELS / "veterans.toml"
    found = cli("predict", study, "weibull", new, "--quantile", 0.1, "--format", "json").json
    assert found["predictions"][0]["estimate"] == pytest.approx(4.173462, rel=1e-5)
    averaged = cli("predict", study, new, "--average", "--survival", 100).out
    assert "the model average: probability that days > 100" in averaged
    assert "give a model and a data file" in cli("predict", study, new).err
