"""Average marginal effects against marginaleffects and statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

import suite
from suite import InputError, Model
from tests.inference import examples
from tests.inference.examples import MODELS, fitted


def test_slopes_and_levels_of_a_logistic_model():
    # avg_slopes(f); avg_slopes(f, vcov = "HC0")
    fit, names = examples.logistic(), ["age", "induced", "spontaneous[1]", "spontaneous[2]"]
    found = fit.effects().table.loc[names]
    assert_allclose(found["estimate"], [0.004533503, 0.083305956, 0.27260867, 0.5117787], rtol=1e-5)
    assert_allclose(found["se"], [0.005437537, 0.038241004, 0.068773782, 0.081836849], rtol=1e-4)
    robust = fit.with_intervals(errors="sandwich").effects().table.loc[names, "se"]
    assert_allclose(robust, [0.005488031, 0.038221727, 0.069881599, 0.079431913], rtol=1e-4)


def test_a_probit_with_a_dummy_matches_statsmodels():
    formula, data = "event ~ age + hormones + size", examples.data("recurrence")
    expected = smf.probit(formula, data).fit(disp=False).get_margeff(dummy=True)
    found = fitted("recurrence", formula, family="binomial", link="probit").effects().table
    assert_allclose(found[["estimate", "se"]].T, [expected.margeff, expected.margeff_se], rtol=1e-4)


def test_a_polynomial_in_an_interaction_under_c_hat():
    # avg_slopes(f), with the polynomial written as mentor + I(mentor^2)
    found = examples.quasi_poisson().effects().table.loc[["children", "mentor", "sex[women]"]]
    assert_allclose(found["estimate"], [-0.20104154, 0.06911186, -0.41359246], rtol=1e-5)
    assert_allclose(found["se"], [0.08341409, 0.007561172, 0.118948686], rtol=1e-4)


def test_a_column_in_two_parameters():
    # avg_slopes(pscl::zeroinfl(articles ~ sex + mentor | mentor + children))
    keys = {"family": "poisson", "zero": "inflated", "params": {"zi": "~ mentor + children"}}
    found = fitted("biochemists", "articles ~ sex + mentor", **keys).effects().table.sort_index()
    assert_allclose(found["estimate"], [-0.07216306, 0.06177581, -0.33194829], rtol=1e-4)
    assert_allclose(found["se"], [0.037188895, 0.008081961, 0.094261091], rtol=1e-3)


def test_each_level_of_an_ordinal_response():
    # avg_slopes(MASS::polr(grade ~ age + menopause))
    found = fitted("recurrence", "grade ~ age + menopause", family="ordinal").effects("age").table
    assert_allclose(found["estimate"], [0.002332402, 0.001685277, -0.004017679], rtol=1e-4)
    assert_allclose(found["se"], [0.001284087, 0.0009567809, 0.0021800179], rtol=1e-3)


def test_a_linear_slope_is_its_coefficient_with_its_df():
    # coef(summary(f))
    fit = examples.unbalanced_sleep()
    for found in (fit.effects().table.loc["days"], fit.coefficients.loc["mu.days"]):
        expected = [10.43084, 1.757664, 5.934492]
        assert_allclose(found[["estimate", "se", "statistic"]].tolist(), expected, rtol=1e-4)
        assert found["p"] == pytest.approx(1.707251e-05, rel=5e-3)


def test_detection_is_averaged_over_the_visits_that_were_made():
    data = examples.data("crossbill")
    fit = suite.fit(examples.occupancy("~ forest"), data)
    intercept, slope = fit.coefficients["estimate"][["p.Intercept", "p.date"]]
    dates = data[["date1", "date2", "date3"]].to_numpy()[data[["y1", "y2", "y3"]].notna()]
    p = 1 / (1 + np.exp(-intercept - slope * dates))
    found = fit.effects(parameter="p").table["estimate"]
    assert found["date"] == pytest.approx(slope * np.nanmean(p * (1 - p)), rel=1e-6)
    assert list(fit.effects().table.index) == ["forest"]


def test_a_population_average_integrates_over_the_groups():
    model = "cases ~ period + offset(log(size)) + (1 | herd)"
    fit, data = fitted("herds", model, family="poisson"), examples.data("herds")
    intercept, slope, sd = fit.coefficients["estimate"]
    typical = slope * np.mean(data["size"] * np.exp(intercept + slope * data["period"]))
    assert_allclose(fit.effects(groups="zero").table["estimate"], [typical], rtol=1e-6)
    assert_allclose(fit.effects().table["estimate"], [typical * np.exp(sd**2 / 2)], rtol=1e-6)


def test_a_curve_has_the_slope_of_its_formula():
    fit = fitted("puromycin", response="rate", params={"mu": "top * conc / (half + conc)"})
    top, half = fit.coefficients["estimate"][["top", "half"]]
    expected = np.mean(top * half / (half + examples.data("puromycin")["conc"]) ** 2)
    assert fit.effects().table["estimate"]["conc"] == pytest.approx(expected, rel=1e-4)


def test_a_cox_model_has_effects_on_survival():
    fit, data = examples.veterans("cox", "days ~ treatment + karnofsky"), examples.data("veterans")
    test, standard = (
        fit.predict(data.assign(treatment=arm), survival=90)["estimate"].mean()
        for arm in ("test", "standard")
    )
    found = fit.effects("treatment", survival=90).table.iloc[0]
    assert found["estimate"] == pytest.approx(test - standard)
    coefficient = fit.coefficients.iloc[0]
    assert found["statistic"] == pytest.approx(-coefficient["statistic"], rel=0.02)


def test_what_the_data_cannot_say_is_left_empty():
    data = pd.DataFrame({"g": list("aaaabbbb"), "x": [1, 2, 3, 4] * 2, "y": [0] * 5 + [1, 0, 1]})
    separated = suite.fit(Model("y ~ g + x", family="binomial"), data).effects().table
    assert separated["estimate"]["g[b]"] == pytest.approx(0.5, abs=1e-5)
    assert separated["se"].isna().tolist() == [True, False]
    aliased = suite.fit("y ~ g + x + z", data.assign(z=2 * data["x"])).effects().table
    assert aliased["estimate"].isna().tolist() == [False, True, True]
    stepped = suite.fit("y ~ g + I(x > 2)", data).effects()
    assert list(stepped.table.index) == ["g[b]"] and "no slope for x" in stepped.notes[0]
    with pytest.raises(InputError, match="no finite mean"):
        suite.fit("1 / x ~ g", data).effects()


def test_a_difference_of_probabilities_stays_within_one():
    data = {"g": list("aaaaabbbbb"), "y": [0, 0, 0, 0, 1, 0, 1, 1, 1, 1]}
    found = suite.fit(Model("y ~ g", family="binomial"), data).effects().table.iloc[0]
    assert_allclose(found[["estimate", "se", "upper"]].tolist(), [0.6, 0.064**0.5, 1], rtol=1e-5)


def test_the_command(cli):
    study = MODELS / "crossbill.toml"
    found = cli("effects", study, "--average", "--parameter", "p", "--format", "json").json
    own = suite.compare(study).fits["season"].effects(parameter="p").table["estimate"]["date"]
    assert found["effects"][0]["estimate"] == pytest.approx(found["weights"]["season"] * own)
    assert "on occupancy (psi)" in cli("effects", study, "season").out
    assert "or give --average" in cli("effects", study).err
