"""Covariance structures in several groups, and with missing values."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model
from suite.kinds.sem import checks, density
from suite.report.checks.residuals import quantile_residuals, residual_correlations
from tests.support import assert_derivatives_match_differences, bound

STUDY = suite.example("invariance")
WHOLE, TESTS = STUDY.data, [f"x{j}" for j in range(1, 10)]
# for (j in 1:9) d[(0:300) %% (j + 3) == j - 1, paste0("x", j)] <- NA
GAPPED = WHOLE.assign(
    **{x: WHOLE[x].mask(np.arange(301) % (j + 4) == j) for j, x in enumerate(TESTS)}
)
THREE = STUDY.model("pooled").structure
PATHS = "f =~ x1 + l*x2 + x3; f ~ x4 + x5; x6 ~ f + x4; x7 ~ x8 + x6; x9 ~ f; x1 ~~ x2"
SCALAR = {"groups": "school", "equal": ["loadings", "intercepts"]}


def model(structure=THREE, response=TESTS, missing="fiml", **keys):
    return Model(family="mvnormal", response=response, structure=structure, missing=missing, **keys)


def in_schools(*equal, **keys):
    return model(groups="school", equal=equal, **keys)


# fitMeasures(sem(structure, d, group = "school", group.equal = equal, group.partial = partial,
#   missing = "ml", fixed.x = FALSE), c("logl", "npar", "chisq", "df", "rmsea", "cfi"))
FROM_LAVAAN = {
    "configural": (in_schools(), WHOLE, [-3682.197512, 60, 115.851344, 48, 0.096915, 0.923398]),
    "metric": (
        in_schools("loadings"),
        WHOLE,
        [-3686.293612, 54, 124.043544, 54, 0.092837, 0.920923],
    ),
    "scalar": (model(**SCALAR), WHOLE, [-3706.323256, 48, 164.102831, 60, 0.107371, 0.882472]),
    "strict": (
        in_schools("loadings", "intercepts", "residuals"),
        WHOLE,
        [-3715.027513, 39, 181.511345, 69, 0.104089, 0.872979],
    ),
    "partial": (
        model(**SCALAR, partial=["x3~1", "x7 ~ 1"]),
        WHOLE,
        [-3688.98308, 50, 129.42248, 58, 0.090456, 0.919367],
    ),
    "equal factors": (
        in_schools("loadings", "intercepts", "means", "lv.variances", "lv.covariances"),
        WHOLE,
        [-3729.44279, 39, 210.341899, 69, 0.116666, 0.84043],
    ),
    "gaps": (model(), GAPPED, [-3241.469657, 30, 75.412434, 24, 0.084362, 0.926115]),
    "one whole column": (
        model(),
        GAPPED.assign(x1=WHOLE.x1),
        [-3342.079063, 30, 77.269309, 24, 0.085872, 0.926187],
    ),
    "scalar, gaps": (
        model(**SCALAR),
        GAPPED,
        [-3212.521328, 48, 153.835209, 60, 0.101939, 0.867165],
    ),
    "second order": (
        model(f"{THREE}; g =~ visual + textual + speed; g ~ 0*1", **SCALAR),
        GAPPED,
        [-3212.818672, 46, 154.429898, 62, 0.099527, 0.869155],
    ),
    "paths": (
        in_schools(
            "intercepts", "residuals", "regressions", "residual.covariances", structure=PATHS
        ),
        GAPPED,
        [-3244.155673, 45, 217.103899, 63, 0.127488, 0.722756],
    ),
}


@pytest.mark.parametrize("name", FROM_LAVAAN)
def test_fits_match_lavaan(name):
    declared, data, expected = FROM_LAVAAN[name]
    fit = suite.fit(declared, data)
    indices = [fit.fit_indices[key] for key in ("statistic", "df", "rmsea", "cfi")]
    assert_allclose([fit.loglik, fit.k, *indices], expected, atol=1e-6, rtol=2e-7)
    assert (fit.status, fit.n, fit.pointwise.sum()) == ("ok", 301, pytest.approx(fit.loglik))
    assert_derivatives_match_differences(bound(declared, data))


def test_estimates_and_errors_match_lavaan():
    # parameterEstimates of "scalar, gaps"
    names = ["textual =~ x5", "x5 ~1", "x5 ~~ x5[Grant-White]", "textual ~1[Grant-White]"]
    found = suite.fit(model(**SCALAR), GAPPED).coefficients
    assert_allclose(found.estimate[names], [1.086, 4.071, 0.389, 0.548], atol=5e-4)
    assert_allclose(found.se[names], [0.075, 0.096, 0.082, 0.119], atol=5e-4)
    assert "textual ~1[Pasteur]" not in found.index


@pytest.mark.parametrize("data", [WHOLE, GAPPED], ids=["whole", "gaps"])
def test_the_steps_of_invariance_are_proved_to_nest(data):
    models = {name: m.replace(missing="fiml") for name, m in STUDY.models.items()}
    models["by halves"] = model(groups="half")
    result = suite.compare(models, data.assign(half=np.arange(301) % 2))
    found = {(test.null, test.alternative): (test.df, test.reference) for test in result.lrtests}
    assert found == {
        ("pooled", "strict"): (9, "chi2"),
        ("strict", "scalar"): (9, "chi2"),
        ("scalar", "metric"): (6, "chi2"),
        ("metric", "configural"): (6, "chi2"),
        ("pooled", "by halves"): (30, "chi2"),
    }


def test_groups_nest_only_in_models_that_tell_them_apart():
    three = TESTS[:3]
    models = {
        "shifted": Model("~ school", response=three, family="mvnormal"),
        "apart": model(None, three, groups="school"),
        "pooled": model(None, three),
        "diagonal": model("diagonal", three, groups="school", equal="intercepts"),
    }
    nested = set(suite.compare(models, WHOLE).nestings)
    assert nested == {(x, "apart") for x in models if x != "apart"} | {("pooled", "shifted")}


def test_unrestricted_groups_have_each_their_own_moments():
    fit = suite.fit(model(None, groups="school"), WHOLE)
    by_school = (rows[TESTS] for _, rows in WHOLE.groupby("school"))
    exact = sum(
        stats.multivariate_normal(y.mean(), y.cov(ddof=0)).logpdf(y).sum() for y in by_school
    )
    assert (fit.backend, fit.loglik, fit.fit_indices) == ("closed-form", pytest.approx(exact), {})
    means = fit.predict({"school": ["Grant-White", "Pasteur"]})["mean[x4]"]
    assert_allclose(means, WHOLE.x4.groupby(WHOLE.school.astype(str)).mean())
    with pytest.raises(InputError, match="school is 'Eton'"):
        fit.predict({"school": ["Eton"]})


def test_each_row_has_the_density_of_its_observed_columns(monkeypatch):
    monkeypatch.setattr(density, "MEMORY_CELLS", 1_000)  # several blocks of patterns
    fit = suite.fit(model(), GAPPED)
    mean, covariance = fit.likelihood.implied(fit.theta)
    exact, scores = [], []
    for y in GAPPED[TESTS].to_numpy():
        seen = ~np.isnan(y)
        gap, part = (y - mean)[seen], covariance[seen][:, seen]
        exact.append(stats.multivariate_normal(cov=part).logpdf(gap))
        scores.append(stats.chi2.cdf(gap @ np.linalg.solve(part, gap), seen.sum()))
    assert_allclose(fit.pointwise, exact)
    assert fit.loglik == pytest.approx(sum(exact))
    assert_allclose(quantile_residuals(fit), stats.norm.ppf(scores), atol=1e-8)


@pytest.mark.parametrize(
    "declared", [model(**SCALAR), FROM_LAVAAN["paths"][0]], ids=["cfa", "paths"]
)
def test_backends_agree(declared):
    check = suite.crosscheck(declared, GAPPED)
    assert check.agree and len(check.table) == 3


def test_weights_units_and_origins_do_not_matter():
    declared, weights = model(**SCALAR), 1 + np.arange(301) % 3
    repeated = suite.fit(declared, GAPPED.loc[GAPPED.index.repeat(weights)])
    units = 10.0 ** np.arange(-4, 5)
    moved = ((GAPPED[TESTS] + 1e5) * units).assign(school=GAPPED.school, w=weights)
    fit = suite.fit(declared.replace(weights="w"), moved)
    jacobian = weights @ GAPPED[TESTS].notna() @ np.log(units)
    assert fit.loglik + jacobian == pytest.approx(repeated.loglik, abs=1e-5)
    assert fit.fit_indices == pytest.approx(repeated.fit_indices, rel=1e-4)


def test_draws_keep_the_gaps_of_the_fitted_rows():
    fit = suite.fit(model(**SCALAR), GAPPED)
    assert fit.simulate(seed=0).isna().equals(GAPPED[TESTS].isna())
    assert not fit.simulate({"school": ["Pasteur"]}, seed=0).isna().any(axis=None)
    batch = fit.likelihood.simulate(fit.theta, np.random.default_rng(0), 3)
    assert (np.isnan(batch.values) == GAPPED[TESTS].isna().to_numpy().T[:, None]).all()


def test_a_row_needs_its_group_and_one_value():
    data = GAPPED.copy()
    data.loc[0, TESTS], data.loc[1, "school"] = np.nan, None
    result = suite.compare({"m": model(**SCALAR)}, data)
    assert (result.n, result.rows.missing) == (299, {"school": 1, "every response": 1})
    assert f"Kept {data[TESTS][2:].isna().any(axis=1).sum()} of 301 rows" in result.render()


def test_a_model_that_would_drop_the_rows_is_refused_beside_it():
    models = {"all": model(), "complete": model(missing="listwise")}
    with pytest.raises(InputError, match=r"'complete' would drop .* row 0 .*'fiml' on both"):
        suite.compare(models, GAPPED)
    with pytest.raises(InputError, match="different rows"):
        suite.lrtest(suite.fit(model("diagonal"), GAPPED), suite.fit(models["complete"], GAPPED))
    assert np.ptp(suite.compare(models, WHOLE).table["loglik"]) == 0


def test_columns_that_are_never_seen_together_have_no_covariance_of_their_own():
    first = np.arange(301) < 150
    data = WHOLE.assign(x1=WHOLE.x1.mask(first), x9=WHOLE.x9.mask(~first))
    assert "no row has both columns of x1 ~~ x9" in suite.fit(model(None), data).notes[0]
    fit = suite.fit(model(), data)
    assert (fit.status, fit.fit_indices["df"]) == ("ok", 24 - 1)
    assert np.argwhere(np.isnan(residual_correlations(fit))).tolist() == [[0, 8], [8, 0]]
    fit.plot.correlations(Figure().subplots())


def test_there_are_no_indices_where_the_unrestricted_likelihood_is_unbounded():
    """Four rows of four columns lie in a plane, on which the density can be piled."""
    rows, four = np.arange(301), ["x1", "x2", "x3", "x9"]
    data = WHOLE[four].mask((rows[:, None] % 4 != np.arange(4) // 2 * 2) & (rows[:, None] > 3))
    fit = suite.fit(model("diagonal", four), data)
    assert (fit.status, fit.fit_indices) == ("ok", {}) and "No fit indices" in fit.notes[0]


def test_collinear_columns_are_named_despite_gaps():
    data = GAPPED.assign(x9=GAPPED.x1 + GAPPED.x2)
    with pytest.raises(InputError, match="x1, x2, x9 are collinear"):
        suite.fit(model(), data)


def test_pictures_show_the_groups():
    fit = suite.fit(model("diagonal", TESTS[:2], groups="school"), WHOLE)
    largest = max(rows.x1.corr(rows.x2) for _, rows in WHOLE.groupby("school"))
    assert residual_correlations(fit)[1, 0] == pytest.approx(largest)
    legend = fit.plot.ellipses(Figure().subplots()).get_legend()
    assert {text.get_text() for text in legend.get_texts()} == {"Pasteur", "Grant-White"}


def test_a_fold_cannot_hold_out_a_whole_group():
    result = suite.compare({"m": model(**SCALAR)}, WHOLE, also="cv", group="school")
    assert np.isnan(result.table["cv"]["m"])
    assert "no rows where school is" in " ".join(result.notes)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"equal": ["loadings"]}, "equal needs groups"),
        ({"groups": "school", "equal": ["loading"]}, "Did you mean 'loadings'"),
        ({"groups": "school", "partial": "x3 ~ 1"}, "partial needs equal"),
        (SCALAR | {"partial": "x3 ~~ x3"}, "partial: .*'x3 ~~ x3'"),
        ({"groups": "x1"}, "both groups and a response"),
        ({"groups": "scool"}, "Did you mean 'school'"),
        ({"groups": "one"}, "from 2 to 100 levels, but 'one' has 1"),
        ({"groups": "id"}, "from 2 to 100 levels, but 'id' has 301"),
        ({"groups": "lone"}, "'x1' is constant where lone is '1'"),
        ({"groups": "few"}, "collinear on these 5 rows where few is '1'"),
        (
            {"groups": "school", "response": [*TESTS, "z"]},
            "'z' has no values where school is 'Past",
        ),
        ({"response": [*TESTS, "endless"]}, "endless"),
        ({"missing": "ml"}, "'fiml' or 'listwise'"),
        ({"structure": None, "components": 2}, "missing cannot be combined"),
        ({"structure": "x1 ~ 0*1"}, "intercept of 'x1' is free"),
        ({"groups": "school", "structure": 'f =~ x1 + x2 + equal("f=~x2")*x3'}, "one label"),
    ],
)
def test_refusals(keys, words):
    rows = pd.Series(range(301))
    data = WHOLE.assign(one="a", id=rows, lone=1 * (rows == 7), few=1 * (rows < 5))
    data = data.assign(z=WHOLE.x1.where(rows > 200), endless=WHOLE.x1.mask(rows == 3, np.inf))
    with pytest.raises(InputError, match=words):
        suite.fit(model(**keys), data)


def test_other_families_and_too_many_patterns_are_refused(monkeypatch):
    with pytest.raises(InputError, match="missing is for the family mvnormal"):
        Model("y ~ x", missing="fiml")
    monkeypatch.setattr(checks, "MOST_PATTERN_CELLS", 810)
    with pytest.raises(InputError, match="patterns of gaps, above the limit of 10 for 9 columns"):
        suite.fit(model(), GAPPED)
