"""Fits against R, the tests between them, and what is refused."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, stats
from statsmodels.tsa.arima.model import ARIMA

import suite
from suite import InputError, Model
from suite.inference.prediction import Prediction
from suite.report.checks.correlogram import correlogram
from tests.kinds.correlated.dense_oracle import TREE, panel

NILE, SLEEP = (suite.example(name).data for name in ("nile", "sleep"))


def fit(text, data, formula="y ~ x", **keys):
    return suite.fit(Model(formula, correlation=text, **keys), data)


def test_arma_and_its_forecasts():
    """m <- arima(Nile, c(1, 0, 1), optim.control = list(reltol = 1e-14)); predict(m, 2)"""
    found = fit("arma(year, p = 1, q = 1)", NILE, "flow ~ 1")
    assert found.loglik == pytest.approx(-637.038785, abs=1e-6)
    table = found.coefficients.loc[["ar.1", "ma.1", "mu.Intercept"]]
    assert_allclose(table["estimate"], [0.861032421, -0.517677551, 920.69451], rtol=1e-4)
    assert_allclose(table["se"], [0.106656491, 0.190784936, 46.6647812], rtol=1e-3)
    new = pd.DataFrame({"year": [1971, 1972]})
    assert_allclose(found.predict(new)["mean"], [800.364952, 817.086859], rtol=1e-4)
    given_estimates = found.likelihood.latent_variance(found.theta, suite.data.load(new)) ** 0.5
    assert_allclose(given_estimates, [141.037915, 149.120006], rtol=1e-4)
    ends = found.predict(new, interval=True)
    assert_allclose((ends["upper"] - ends["lower"]) / 2, 1.959964 * ends["se"], rtol=1e-6)
    assert (ends["se"] > given_estimates).all()


def test_reml_with_slopes_and_an_autoregression():
    """lme(reaction ~ days, sleep, list(subject = pdDiag(~ days)), corAR1(form = ~ days | subject))"""
    found = fit("ar1(days | subject)", SLEEP, "reaction ~ days + (days || subject)", reml=True)
    assert found.loglik == pytest.approx(-863.098056, abs=1e-5)
    assert_allclose(found.coefficients["se"][:2], [7.33630377, 1.66715371], rtol=1e-3)
    assert found.coefficients["estimate"]["rho"] == pytest.approx(0.454455241, abs=1e-3)
    modes = found.random_effects.query("level == '308'")["mode"]
    assert_allclose(modes, [4.87013246, 8.4163172], rtol=2e-3)


def test_a_lognormal_forecast_has_the_interval_of_its_logarithm():
    new = {"year": [1971, 1990]}
    logs = fit("ar1(year)", NILE.assign(flow=np.log(NILE.flow)), "flow ~ 1").predict(new, True)
    found = fit("ar1(year)", NILE, "flow ~ 1", family="lognormal").predict(new, True)
    assert_allclose(found[["lower", "upper"]], np.exp(logs[["lower", "upper"]]), rtol=1e-6)
    assert_allclose(found["mean"], np.exp(logs["mean"] + logs["se"] ** 2 / 2), rtol=1e-3)


def test_a_far_forecast_of_a_square_root_has_the_quantiles_of_its_draws():
    data = NILE.assign(flow=(NILE.flow - 450) ** 4 / 1e8)
    found = fit("ar1(year)", data, "sqrt(flow) ~ 1")
    draws = found.simulate({"year": np.arange(0, 10**6, 100)}, seed=0)["flow"]
    ((lower, upper),) = found.predict({"year": [3000]}, True)[["lower", "upper"]].to_numpy()
    assert_allclose([(draws < lower).mean(), (draws > upper).mean()], 0.025, atol=0.007)
    assert "intervals for a new value" in Prediction.of(found, {"year": [3000]}, True).render()


def test_a_range_without_end_is_a_boundary_as_a_rho_of_one_is():
    walk = pd.DataFrame(
        {"t": range(120), "y": np.random.default_rng(0).normal(0.5, 1, 120).cumsum()}
    )
    serial, spatial = (fit(text, walk, "y ~ 1", reml=True) for text in ("ar1(t)", "exponential(t)"))
    steps = np.diff(walk.y)  # the limit is a random walk
    expected = stats.norm(0, np.sqrt(np.mean(steps**2))).logpdf(steps).sum()
    for found in (serial, spatial):
        assert found.status == "boundary" and found.loglik == pytest.approx(expected, abs=1e-5)
    assert spatial.coefficients["se"].isna().all() and "random walk" in spatial.notes[0]


def test_repeated_rows_leave_a_nugget_no_maximum():
    data = panel()
    twice = pd.concat([data, data], ignore_index=True)
    found = fit("exponential(t, u | g, nugget = TRUE)", twice)
    assert found.status == "failed" and "remove repeated rows" in found.notes[0]


def test_two_visits_cannot_separate_an_intercept_from_a_correlation():
    with pytest.raises(InputError, match=r"only 1 of the 2 correlations .* rho, \(1 \| g\)"):
        fit("ar1(t | g)", panel(groups=40).query("t < 2"), "y ~ x + (1 | g)")


def test_subsets_agree_with_separate_fits():
    data, text = panel(groups=60).query("t < 3"), "unstructured(t | g)"
    table = suite.subsets(Model("y ~ x + u", correlation=text), data, jobs=1).table
    alone = [fit(text, data, f"y ~ {terms}").loglik for terms in ("1", "x", "u", "x + u")]
    assert_allclose(sorted(table["loglik"]), sorted(alone), atol=1e-6)


def test_means_and_forecasts_are_not_averaged_together():
    result = suite.compare(suite.example("nile"))
    with pytest.raises(InputError, match="interval of a new value"):
        result.predict({"year": [1971]}, interval=True)
    assert result.predict({"year": [1971]}, interval=True, groups="zero")["se"][0] < 30


def test_one_series_is_cross_validated_forward():
    models = {"plain": Model("flow ~ 1"), "ar1": Model("flow ~ 1", correlation="ar1(year)")}
    shuffled = NILE.sample(frac=1, random_state=0)
    found = suite.compare(models, shuffled, criterion="cv", folds=2, jobs=1).table["cv_loglik"]
    y, expected = NILE.flow.to_numpy(), np.zeros(2)
    for end in (50, 75):
        mu, sigma, rho = suite.fit(models["ar1"], NILE[:end]).estimates
        ahead = stats.norm(mu + rho * (y[end - 1 : end + 24] - mu), sigma * np.sqrt(1 - rho**2))
        laws = stats.norm(*stats.norm.fit(y[:end])), ahead
        expected += [law.logpdf(y[end : end + 25]).sum() for law in laws]
    assert_allclose(found[list(models)], expected, atol=1e-4)


def test_the_correlogram_is_that_of_the_residuals():
    found = fit("ar1(year)", NILE, "flow ~ 1")
    errors, shown = (
        NILE.flow.to_numpy() - found.coefficients["estimate"]["mu.Intercept"],
        correlogram(found),
    )
    for lag in (1, 5):
        a, b = errors[lag:], errors[:-lag]
        assert shown.observed[lag - 1] == pytest.approx(a @ b / np.sqrt((a @ a) * (b @ b)))
        assert shown.fitted[lag - 1] == pytest.approx(found.coefficients["estimate"]["rho"] ** lag)


@pytest.mark.parametrize(
    ("small", "large", "reference"),
    [
        (None, "ar1(t | g)", "chi2"),
        (None, "ar1(twice | g)", "mixture"),
        (None, "arma(t | g, p = 1, q = 1)", "bootstrap"),
        (None, "exponential(t | g)", "bootstrap"),
        (None, "known(sp | g, lambda = TRUE)", "mixture"),
        ("ar1(t | g)", "arma(t | g, p = 1, q = 1)", "chi2"),
        ("ar1(t | g)", "arma(t | g, p = 2, q = 1)", "bootstrap"),
        ("ar1(t | g)", "unstructured(t | g)", "chi2"),
        ("exchangeable(g)", "unstructured(t | g)", "chi2"),
        ("(1 | g)", "unstructured(t | g)", "chi2"),
        ("matern(t | g, nu = 0.5)", "exponential(t | g, nugget = TRUE)", "mixture"),
        ("known(sp | g)", "known(sp | g, lambda = TRUE)", "mixture"),
        ("gaussian(t | g)", "exponential(t | g, nugget = TRUE)", None),
        ("exponential(u | g)", "unstructured(t | g)", None),
        ("exchangeable(h)", "unstructured(t | g)", None),
        ("arma(t | g, q = 1)", "arma(t | g, p = 2)", None),
        ("(1 | g)", "arma(t | g, p = 2)", None),
    ],
)
def test_which_structures_nest(small, large, reference):
    data = panel(groups=60).query("t < 4").assign(twice=lambda d: 2 * d.t)

    def fitted(text):
        if text == "(1 | g)":
            return suite.fit("y ~ x + (1 | g)", data)
        return fit(text, data, matrix=TREE if "known" in (text or "") else None)

    if reference:
        assert suite.lrtest(fitted(small), fitted(large), bootstrap=0).reference == reference
    else:
        with pytest.raises(InputError, match="not nested"):
            suite.lrtest(fitted(small), fitted(large))


def test_a_moving_average_on_the_unit_circle_is_a_boundary_with_finite_estimates():
    y = np.diff(np.random.default_rng(3).normal(size=61))
    found = fit("arma(t, q = 2)", pd.DataFrame({"t": range(60), "y": y}), "y ~ 1")
    assert found.status == "boundary"
    assert 1 + found.coefficients["estimate"]["ma.1"] + found.coefficients["estimate"][
        "ma.2"
    ] == pytest.approx(0, abs=1e-3)


def test_times_far_apart_give_the_same_fit():
    steps = fit("ar1(year)", NILE, "flow ~ 1")
    seconds = fit("ar1(year)", NILE.assign(year=NILE.year * 31_557_600), "flow ~ 1")
    assert seconds.loglik == pytest.approx(steps.loglik, abs=1e-6)
    assert seconds.coefficients["estimate"]["rho"] ** 31_557_600 == pytest.approx(
        steps.coefficients["estimate"]["rho"], 1e-3
    )


STUDY = """data = "d.csv"
[models.tree]
formula = "y ~ x"
correlation = "known(sp | g, file = 'tree.csv', lambda = TRUE)"
"""


@pytest.mark.parametrize(
    "style", [{}, {"sep": ";", "decimal": ","}, {"sep": "\t", "index_label": False}]
)
def test_a_matrix_is_read_beside_the_study_and_saved_with_the_result(style, tmp_path):
    data = panel()
    data.to_csv(tmp_path / "d.csv", index=False)
    TREE.iloc[::-1].to_csv(tmp_path / "tree.csv", **style)
    (tmp_path / "s.toml").write_text(STUDY)
    suite.compare(tmp_path / "s.toml").save(tmp_path / "r.json")
    (tmp_path / "tree.csv").unlink()
    loaded, direct = (
        suite.load(tmp_path / "r.json"),
        fit("known(sp | g, lambda = TRUE)", data, matrix=TREE),
    )
    assert loaded.fits["tree"].loglik == pytest.approx(direct.loglik)
    unused = {"x": [0], "g": [0], "sp": ["s13"]}
    assert_allclose(loaded.fits["tree"].predict(unused), direct.predict(unused), atol=1e-4)
    assert "file = 'tree.csv'" in loaded.report(tmp_path / "r.md").read_text("utf-8")


def changed(row, column, value, both=True):
    matrix = TREE.copy()
    matrix.iloc[row, column] = value
    matrix.iloc[column, row] = value if both else matrix.iloc[column, row]
    return matrix


@pytest.mark.parametrize(
    ("text", "keys", "words"),
    [
        ("ar2(t)", {}, "unknown correlation 'ar2'"),
        ("ar1(log(t))", {}, r"Give plain columns, as in ar1\(time \| g\)"),
        ("arma(t)", {}, r"p \+ q must be from 1"),
        ("exponential(t, nuget = TRUE)", {}, "Did you mean 'nugget'"),
        ("ar1(t)", {}, r"row \d+ .*repeats the t of .*row \d+.*ar1\(t \| g\)"),
        ("exponential(t)", {}, "repeats the t .* add nugget = TRUE"),
        ("ar1(u | g)", {}, r"u is .* in .*row \d+.*whole numbers"),
        ("ar1(when | g)", {}, "when"),
        ("exchangeable(x)", {}, "no two rows share a value of 'x'"),
        ("unstructured(x | g)", {}, "the limit is 25"),
        ("ar1(t | g)", {"family": "poisson"}, "cannot be of the family poisson"),
        ("ar1(t | g)", {"weights": "t"}, "weights does not apply"),
        ("ar1(t | g)", {"params": {"sigma": "~ (1 | g)"}}, "linear in the random effects"),
        ("exchangeable(g)", {"formula": "y ~ (1 | g)"}, "cannot separate them"),
        ("exchangeable(g)", {"formula": "y ~ C(g)"}, "already give each g its own level"),
        ("unstructured(t | g)", {}, "more groups than visits, and has 9 for 12"),
        ("known(sp | g)", {}, "known needs one matrix"),
        ("known(sp | g, file = 'no.csv')", {}, "no.csv: there is no such file"),
        ("known(sp | g, file = 'https://a.org/t.csv')", {}, "local file"),
        ("known(sp | g)", {"matrix": TREE.iloc[1:, 1:]}, "lacks the label 's0'.*row"),
        ("known(sp | g)", {"matrix": 2 * TREE}, "row 's0', column 's0' is 2"),
        ("known(sp | g)", {"matrix": changed(1, 2, 0.9, False)}, "row 's1', column 's2' is 0.9"),
        ("known(sp | g)", {"matrix": changed(1, 2, 1.0)}, "row 's2' repeats or contradicts"),
    ],
)
def test_refusals(text, keys, words):
    with pytest.raises(InputError, match=words):
        fit(text, panel(), **keys)


@pytest.mark.filterwarnings("ignore")
def test_arima_fits_of_statsmodels_are_carried_over():
    flow = NILE.flow.where(~NILE.index.isin([3, 50]))
    results = [
        ARIMA(flow, order=(0, 0, 0)).fit(),
        ARIMA(flow, order=(2, 0, 2), trend="ct").fit(),
        ARIMA(flow, 1.0 * (NILE[["year"]] > 1898), order=(1, 0, 0)).fit(),
        ARIMA(flow, order=(1, 0, 1), trend="n").fit(),
    ]
    table = suite.compare(*suite.from_statsmodels(results), bootstrap=0).table
    for result in results:
        own = table.loc[f"ARIMA{result.model.order}"]
        assert own["k"] == len(result.params) and own["loglik"] > result.llf - 1e-6
    assert table["loglik"]["ARIMA(1, 0, 0)"] == pytest.approx(results[2].llf, abs=0.02)
    assert "stopped short" in suite.crosscheck(results[1]).render()
    with pytest.raises(InputError, match="Difference the series yourself"):
        suite.from_statsmodels(ARIMA(flow, order=(1, 1, 0)).fit())


@pytest.mark.parametrize("option", [{"errors": "sandwich"}, {"cluster": "year"}])
def test_one_series_has_no_independent_units(option):
    with pytest.raises(InputError, match="ties all the rows together"):
        suite.fit(Model("flow ~ 1", correlation="ar1(year)"), NILE, **option)


def test_a_dense_correlation_has_a_limit():
    data = pd.DataFrame({"x": np.arange(5_001), "y": np.sin(np.arange(5_001))})
    with pytest.raises(InputError, match="limits of a dense correlation are 5,000"):
        fit("exponential(x)", data)


def test_draws_for_new_rows_have_the_correlation():
    found = fit("ar1(year)", NILE, "flow ~ 1")
    y = found.simulate({"year": np.arange(20_000)[::-1]}, seed=0)["flow"].to_numpy()
    expected = found.coefficients["estimate"]["sigma"] ** 2 * linalg.toeplitz(
        found.coefficients["estimate"]["rho"] ** np.arange(3)
    )
    assert_allclose(np.cov([y[2:], y[1:-1], y[:-2]]), expected, atol=0.04 * expected[0, 0])
