import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model
from suite.comparison.criteria.folds import deal
from suite.fitting.options import Options
from tests.cluster import cluster  # noqa: F401
from tests.support import bound

DATA = pd.DataFrame(
    {
        "x": np.arange(1.0, 9),
        "p": [1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7],
        "c": [1, 0, 4, 2, 9, 3, 17, 8],
        "w": [1, 2, 1, 3, 1, 2, 1, 4],
        "z": [0, 1, 0, 0, 1, 1, 0, 1],
        "g": list("aabbccdd"),
    }
)


def poisson(*formulas, **keys):
    return [Model(formula, family="poisson", **keys) for formula in formulas]


def test_qaic_matches_mumin():
    # chat <- sum(resid(g, "pearson")^2) / df.residual(g); QAIC(g, g0, chat = chat), and QAICc
    models = poisson("articles ~ mentor", "articles ~ sex * children + mentor")
    students = suite.example("biochemists").data
    table = suite.compare(models, students, criterion="qaic", also="qaicc").table
    assert_allclose(table.c_hat, 1.833929974, atol=1e-6)
    assert_allclose(table.qaic, [1816.099909, 1825.745870], atol=1e-4)
    assert_allclose(table.qaicc, [1816.192420, 1825.772214], atol=1e-4)


def test_a_c_hat_below_one_leaves_aic():
    table = suite.compare(poisson("c ~ 1", "c ~ x"), DATA, criterion="qaic", c_hat=0.5).table
    assert_allclose(table.qaic, table.aic)


def test_c_hat_of_a_multinomial_is_the_chi_square_of_its_table():
    counts = pd.DataFrame({"a": [10, 3, 8, 1], "b": [2, 9, 4, 7], "c": [5, 5, 1, 9]})
    model = Model(response=list("abc"), family="categorical")
    theirs = stats.chi2_contingency(counts)
    table = suite.compare([model], counts, criterion="qaic").table
    assert_allclose(table.c_hat, theirs.statistic / theirs.dof)


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (Model("p ~ x"), {"criterion": "qaic"}, "continuous"),
        (Model("z ~ x", family="binomial"), {"criterion": "qaic"}, "one trial"),
        (Model("c ~ x", family="negbin"), {"criterion": "qaicc"}, "own dispersion, theta"),
        (*poisson("c ~ C(x)"), {"criterion": "qaic"}, "no degrees of freedom"),
        (Model("p ~ x"), {"folds": 3}, "folds is for the criterion cv"),
        (Model("p ~ x"), {"criterion": "cv", "folds": 9}, "8 observations"),
        (Model("p ~ x"), {"criterion": "cv", "folds": 5, "group": "g"}, "4 groups"),
        (Model("p ~ x"), {"also": ["waic"]}, "unknown criterion"),
    ],
)
def test_refusals(model, options, words):
    with pytest.raises(InputError, match=words):
        suite.compare([model], DATA, **options)


@pytest.mark.parametrize(("unit", "options"), [("x", {"folds": 8}), ("g", {"group": "g"})])
def test_leaving_one_out_matches_statsmodels(unit, options):
    def held_out(formula):
        for value, test in DATA.groupby(unit):
            fit = smf.poisson(formula, DATA[DATA[unit] != value]).fit(disp=0)
            yield stats.poisson.logpmf(test["c"], fit.predict(test)).sum()

    slope, level = (np.array(list(held_out(formula))) for formula in ("c ~ x", "c ~ 1"))
    table = suite.compare(poisson("c ~ x", "c ~ 1"), DATA, criterion="cv", **options).table
    assert_allclose(table.cv[["c ~ x", "c ~ 1"]], [-2 * slope.sum(), -2 * level.sum()], rtol=1e-6)
    error = 2 * np.std(slope - level, ddof=1) * len(slope) ** 0.5
    assert_allclose(table.cv_delta_se, [0, error], rtol=1e-6)


def test_leaving_one_out_of_a_covariance_model_matches_scipy():
    values = DATA[["x", "p"]].to_numpy()
    rests = (np.delete(values, row, 0) for row in range(8))
    theirs = sum(
        stats.multivariate_normal(rest.mean(0), np.cov(rest.T, ddof=0)).logpdf(row)
        for row, rest in zip(values, rests)
    )
    table = suite.compare(
        [Model(response=["x", "p"], family="mvnormal")], DATA, criterion="cv"
    ).table
    assert_allclose(table.cv_loglik, theirs, rtol=1e-5)


@pytest.mark.parametrize(
    ("criterion", "columns"), [("cv", ["cv", "cv_delta_se"]), ("qaic", ["qaic"])]
)
def test_weights_are_repeated_rows(criterion, columns):
    weighted = suite.compare(poisson("c ~ 1", "c ~ x", weights="w"), DATA, criterion=criterion)
    repeated = DATA.loc[DATA.index.repeat(DATA["w"])]
    plain = suite.compare(poisson("c ~ 1", "c ~ x"), repeated, criterion=criterion)
    assert_allclose(weighted.table[columns], plain.table[columns], rtol=1e-6)


@given(st.lists(st.sampled_from([0.3, 1, 2.5, 7, 3e7]), min_size=3, max_size=9), st.integers(0, 99))
def test_each_observation_is_held_out_once(weights, seed):
    rows = bound(Model(response="w", weights="w", params={"mu": 0, "sigma": 1}), {"w": weights})
    folds = deal(rows, Options(folds=3, seed=seed))
    held = np.array([folds.held_out(fold, len(weights)) for fold in range(3)])
    assert_allclose(held.sum(0), weights)
    assert (held.sum(1) > 0).all()


def test_a_model_with_priors_is_refitted_with_them():
    model = Model(response="p", params={"sigma": 1.0}, priors={"mu": "Normal(0, 1)"})
    modes = (DATA["p"].sum() - DATA["p"]) / 8  # seven rows, and a prior worth one at 0
    result = suite.compare([model], DATA, criterion="cv")
    assert_allclose(result.table.cv_loglik, stats.norm.logpdf(DATA["p"], modes).sum(), rtol=1e-6)
    assert "ok (MAP)" in result.render()


def test_a_fixed_model_that_the_data_rule_out_is_cross_validated():
    shares = {"possible": [0.1, 0.2, 0.3, 0.4], "impossible": [0.0, 0.3, 0.3, 0.4]}
    models = {
        name: Model(response="g", family="categorical", params={"p": p})
        for name, p in shares.items()
    }
    table = suite.compare(models, DATA, criterion="cv").table
    assert_allclose(table.cv_loglik["possible"], 2 * np.log(shares["possible"]).sum(), rtol=1e-12)
    assert list(table.weight[list(shares)]) == [1, 0]


def test_a_level_seen_only_in_the_held_out_fold_does_not_leak():
    result = suite.compare(["p ~ g", "p ~ x"], DATA, criterion="cv", group="g")
    assert list(np.isnan(result.table.cv)) == [False, True]
    assert any(note.startswith("p ~ g: it has no CV") for note in result.notes)


def test_a_separated_fold_that_gets_a_row_wrong_scores_infinity():
    data = DATA.assign(z=[0, 0, 0, 0, 1, 1, 1, 0])
    models = [Model(formula, family="binomial") for formula in ("z ~ x", "z ~ 1")]
    table = suite.compare(models, data, criterion="cv").table
    assert (table.cv["z ~ x"], table.weight["z ~ x"]) == (np.inf, 0)


def test_predictions_are_averaged_by_weight():
    new, formulas = pd.DataFrame({"x": [2.0, np.nan], "z": [1, 0]}), ("c ~ x", "c ~ x + z")
    fits = [smf.poisson(formula, DATA).fit(disp=0) for formula in formulas]
    weights = np.exp([-fit.aic / 2 for fit in fits])
    own = [fit.get_prediction(new[:1]) for fit in fits]
    mean = np.average([p.predicted[0] for p in own], weights=weights)
    se = (
        np.average([p.se[0] ** 2 + (p.predicted[0] - mean) ** 2 for p in own], weights=weights)
        ** 0.5
    )
    found = suite.compare(poisson(*formulas), DATA).predict(new)
    factor = np.exp(stats.norm.ppf(0.975) * se / mean)
    assert_allclose(found.iloc[0], [mean, se, mean / factor, mean * factor], rtol=1e-5)
    assert found.iloc[1].isna().all()


def test_averaged_probabilities_of_levels_sum_to_one():
    data = DATA.assign(g=list("abcabcba"))
    models = [
        Model("g ~ x", family=family, levels=list("abc")) for family in ("categorical", "ordinal")
    ]
    found = suite.compare(models, data).predict()
    assert_allclose(found.filter(like="mean").sum(axis=1), 1)
    assert (found.filter(like="lower") > 0).all(axis=None)
    assert (found.filter(like="upper") < 1).all(axis=None)


def test_the_command_shows_criteria_side_by_side(cli):
    arguments = "compare", suite.example("absences").path, "--also", "cv", "--folds", 3
    entries = cli(*arguments, "--format", "json").json["models"]
    assert [entry["aic"] for entry in entries] == sorted(entry["aic"] for entry in entries)
    assert min(entry["cv_delta"] for entry in entries) == 0
    assert f"{entries[0]['cv']:.2f}" in cli(*arguments).out
    assert cli(*arguments, "--seed", 1).out != cli(*arguments).out


def test_any_workers_give_identical_results(cluster):  # noqa: F811
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 12))).add_prefix("x")
    full = "y ~ " + " + ".join(frame)
    frame["y"] = rng.negative_binomial(20, 20 / (20 + np.exp(0.3 * frame["x0"])))
    small, large = models = poisson("y ~ x0", "y ~ x0 + x1")
    fits = suite.fit(small, frame), suite.fit(large, frame)

    def work(**workers):
        searched = suite.subsets(*poisson(full), frame, **workers)
        validated = suite.compare(models, frame, criterion="cv", **workers)
        test = suite.lrtest(*fits, bootstrap=999, **workers)
        tables = searched.table, searched.coefficients, validated.table
        return [table.to_csv() for table in tables], test.to_dict()

    serial = work(jobs=1)
    assert work(jobs=2) == serial
    assert work(scheduler=cluster.address) == serial
