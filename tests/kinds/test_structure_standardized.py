"""Standardized solutions and the further fit indices, against lavaan."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model

STUDY = suite.example("invariance")
THREE, SCORES = STUDY.model("pooled"), STUDY.data
GAPPED = SCORES.assign(x2=SCORES["x2"].mask(SCORES["x1"] < 4))
PATHS = "visual =~ x1 + x2 + x3 + x9; textual =~ x4 + x5 + x6; textual ~ visual + x7 + x8; x2 ~~ x3"

# f <- sem(model, data, meanstructure = TRUE, fixed.x = FALSE, information = "observed", ...)
# fitMeasures(f, c("tli", "srmr", "rmsea.ci.lower", "rmsea.ci.upper")); standardizedSolution(f)
# SRMR is from the same call with meanstructure left at its default.
LAVAAN = {
    "one group": (
        THREE,
        SCORES,
        (0.895839478, 0.065205057, 0.071418490, 0.113678017),
        {
            "visual =~ x1": (0.771880, 0.057535),
            "visual =~ x2": (0.423601, 0.062738),
            "x2 ~~ x2": (0.820562, 0.053152),
            "textual ~~ textual": (1, 0),
            "visual ~~ speed": (0.470535, 0.086231),
            "mu[x3]": (1.993107, 0.099604),
        },
    ),
    # group = "school", group.equal = c("loadings", "intercepts")
    "equal intercepts": (
        STUDY.model("scalar"),
        SCORES,
        (0.858966175, 0.082447059, 0.087903859, 0.127194380),
        {
            "visual =~ x2[Grant-White]": (0.442400, 0.071384),
            "x3 ~1[Grant-White]": (2.173517, 0.139578),
            "textual ~1[Grant-White]": (0.617893, 0.130912),
        },
    ),
    # group = "school", group.equal = "loadings", missing = "ml"
    "groups with gaps": (
        STUDY.model("metric").replace(missing="fiml"),
        GAPPED,
        (0.903931501, 0.070677495, 0.065712713, 0.109500699),
        {
            "visual =~ x2[Grant-White]": (0.524226, 0.083011),
            "x2 ~~ x2[Grant-White]": (0.725188, 0.087033),
        },
    ),
    "regressions": (
        THREE.replace(structure=PATHS),
        SCORES,
        (0.827680289, 0.105738852, 0.094499793, 0.135513997),
        {
            "textual ~ x7": (0.118364, 0.064799),
            "x2 ~~ x3": (0.172573, 0.064677),
            "textual ~~ textual": (0.772543, 0.058269),
        },
    ),
}


@pytest.mark.parametrize("name", LAVAAN)
def test_indices_and_standardized_estimates_are_lavaans(name):
    model, data, indices, estimates = LAVAAN[name]
    fit = suite.fit(model, data)
    found = [fit.fit_indices[key] for key in ("tli", "srmr", "rmsea_lower", "rmsea_upper")]
    assert found == pytest.approx(indices, abs=2e-6)
    table = fit.standardized.loc[list(estimates), ["estimate", "se"]]
    assert_allclose(table, list(estimates.values()), atol=1e-5)


def test_a_correlation_has_fishers_interval():
    model = Model(response=["x4", "x5"], family="mvnormal")
    r, reach = SCORES.x4.corr(SCORES.x5), stats.norm.ppf(0.975) / np.sqrt(len(SCORES))
    found = suite.fit(model, SCORES).standardized.loc["x4 ~~ x5", ["lower", "upper"]]
    assert_allclose(found.to_numpy(float), np.tanh(np.arctanh(r) + np.array([-reach, reach])))


@given(st.integers(0, 270))
def test_intervals_stay_in_range_in_small_samples(first):
    model = Model(response=["x4", "x5", "x6"], family="mvnormal", structure="f =~ x4 + x5 + x6")
    table = suite.fit(model, SCORES[first : first + 30]).standardized
    assert np.all((table.lower <= table.estimate + 1e-12) & (table.estimate <= table.upper + 1e-12))
    if (table.estimate.filter(like="~~") > 0).all():
        assert table.upper.filter(like="~").max() <= 1 + 1e-12
        assert table.lower.filter(like="~~").min() >= 0


def test_a_regression_weight_may_pass_one():
    rng = np.random.default_rng(0)
    a, noise, error = rng.normal(size=(3, 200))
    data = {"a": a, "b": a + 0.3 * noise, "y": 0.3 * noise + 0.1 * error}
    model = Model(response=[*"aby"], family="mvnormal", structure="y ~ a + b")
    found = suite.fit(model, data).standardized.loc["y ~ b"]
    z = {name: stats.zscore(values) for name, values in data.items()}
    weight = np.linalg.lstsq(np.c_[z["a"], z["b"]], z["y"])[0][1]
    assert found.estimate == pytest.approx(weight) and 1 < found.lower < weight


def test_the_command_shows_it_and_other_kinds_refuse(cli):
    (entry,) = cli("fit", STUDY.path, "pooled", "--format", "json").json["models"]
    assert entry["standardized"][0]["estimate"] == pytest.approx(0.771880, abs=1e-5)
    text = cli("fit", STUDY.path, "pooled").out
    assert "SRMR" in text and "0.772" in text
    with pytest.raises(InputError, match="a standardized solution needs a covariance structure"):
        suite.fit("x1 ~ x2", SCORES).standardized  # noqa: B018
