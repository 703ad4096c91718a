"""Ways in which established tools give a wrong comparison, each on a tiny input.

The right values were computed in R, or by exact arithmetic.
"""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import suite
from suite import InputError, Model

DATA = pd.DataFrame(
    {
        "x": [1, 2, 3, 4, 5, 6, 7, 8],
        "p": [1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7],
        "c": [1, 0, 4, 2, 9, 3, 17, 8],
        "w": [1, 2, 1, 3, 1, 2, 1, 4],
        "z": [0, 1, 0, 0, 1, 1, 0, 1],
    }
)
OPTIMIZERS = ["newton", "statsmodels", "pymc"]


def near(value, digits=4):
    return pytest.approx(value, abs=0.51 * 10**-digits)


def test_the_variance_counts_in_k():
    fit = suite.fit(Model("p ~ x"), DATA)
    assert (fit.loglik, fit.k, fit.aic) == (near(-18.9259), 3, near(43.8517))


def test_the_gamma_shape_is_maximized_not_plugged_in():
    assert suite.fit(Model("p ~ x", family="gamma"), DATA).loglik == near(-14.4232)


def test_weights_are_repeated_rows_and_zero_drops_a_row():
    model = Model("p ~ x", weights="w")
    fit = suite.fit(model, DATA)
    assert (fit.loglik, fit.n) == (near(-32.7520), 15)
    without = suite.fit(model, DATA.assign(w=[0, *DATA.w[1:]]))
    assert without.loglik == pytest.approx(suite.fit(model, DATA[1:]).loglik)


def test_precision_weights_are_an_expression():
    assert suite.fit(Model("p ~ x", params={"sigma": "s / sqrt(w)"}), DATA).loglik == near(-18.0466)


def test_models_share_their_rows():
    gapped = DATA.assign(z=DATA.z.where(DATA.x != 7))
    result = suite.compare(["p ~ x", "p ~ x + z"], gapped)
    exact = smf.ols("p ~ x + z", gapped).fit().pvalues["z"]
    assert (result.n, result.dropped, result.tests.p[0]) == (7, 1, pytest.approx(exact))
    with pytest.raises(InputError, match="different rows"):
        suite.lrtest(suite.fit("p ~ x", gapped), suite.fit("p ~ x + z", gapped))


def test_equal_counts_of_different_rows_are_refused():
    data = DATA.assign(a=DATA.x.where(DATA.x != 3), b=DATA.x.where(DATA.x != 4))
    fits = [suite.fit(Model(f, family="binomial"), data) for f in ("z ~ a", "z ~ b + p")]
    with pytest.raises(InputError, match="different rows"):
        suite.lrtest(*fits)


def test_an_aliased_column_is_named_and_not_counted():
    fit = suite.fit(Model("c ~ x + I(2*x + 1)", family="poisson"), DATA)
    assert (fit.k, fit.aic) == (2, near(45.407, 3))
    assert "I(2 * x + 1)" in fit.notes[0]
    assert fit.coefficients.se.isna().all()  # the alias involves the intercept and x


@pytest.mark.parametrize("backend", OPTIMIZERS)
@pytest.mark.parametrize("x", [DATA.x, DATA.x + 2000, 1e4 * DATA.x, 1e-7 * DATA.x])
def test_units_of_a_predictor_do_not_matter(backend, x):
    fit = suite.fit(Model("c ~ x", family="poisson"), DATA.assign(x=x), backend=backend)
    assert (fit.status, fit.loglik) == ("ok", near(-20.7035))


@pytest.mark.parametrize("backend", [*OPTIMIZERS, "closed-form"])
def test_units_of_the_response_do_not_matter(backend):
    fit = suite.fit(Model("p ~ 1"), DATA.assign(p=1e4 * DATA.p), backend=backend)
    assert fit.coefficients.estimate.iloc[0] == pytest.approx(48_625)


def test_pymc_leaves_out_the_jacobian_of_its_transform():
    fit = suite.fit(Model("p ~ 1"), DATA, backend="pymc")
    assert (fit.coefficients.estimate["sigma"], fit.loglik) == (near(4.1470), near(-22.7305))


@pytest.mark.parametrize("backend", [*OPTIMIZERS, "closed-form"])
def test_separation_is_a_boundary(backend):
    data = {"y": [0, 1, 0, 1, 1, 1, 1, 1], "g": [0, 0, 0, 0, 1, 1, 1, 1]}
    fit = suite.fit(Model("y ~ g", family="binomial"), data, backend=backend)
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(4 * math.log(0.5), abs=1e-6))
    assert "p.g goes to infinity" in fit.notes[0]
    assert fit.coefficients.loc["p.g", ["se", "lower", "upper"]].isna().all()
    assert fit.coefficients.se["p.Intercept"] == pytest.approx(1, rel=1e-4)


@pytest.mark.parametrize("backend", OPTIMIZERS)
def test_underdispersion_is_a_boundary(backend):
    models = {family: Model("y ~ 1", family=family) for family in ("poisson", "negbin")}
    result = suite.compare(models, {"y": [3, 4, 3, 5, 4, 4, 3, 4]}, backend=backend)
    assert (result.fits["negbin"].status, result.fits["negbin"].loglik) == (
        "boundary",
        near(-13.2223),
    )
    assert (result.tests.statistic[0], result.tests.p[0]) == (0, 1)


def test_a_transformed_response_brings_its_jacobian():
    assert suite.fit("log(p) ~ x", DATA).loglik == near(-14.4369)
    shifted = suite.fit("log(p + 1) ~ x", DATA)
    assert shifted.loglik == near(-14.770, 3)
    assert f"{-np.log(DATA.p + 1).sum():.4f}, the log Jacobian" in shifted.notes[0]


def test_zero_inflation_is_a_boundary_test_not_vuongs():
    data = {"y": [0, 0, 0, 0, 0, 1, 2, 2, 3, 3, 4, 5]}
    fits = [suite.fit(Model("y ~ 1", family="poisson", zero=z), data) for z in (None, "inflated")]
    test = suite.lrtest(*fits)
    assert (test.statistic, test.p, test.reference) == (near(6.175, 3), near(0.0065), "mixture")
    with pytest.raises(InputError, match="nested"):
        suite.vuong(*fits)


def test_a_collapsed_component_is_never_ranked():
    fit = suite.fit(Model(response="p", components=2), DATA)
    estimates = fit.coefficients.estimate
    assert fit.status == "ok"
    assert min(estimates["sigma[1]"], estimates["sigma[2]"]) > 0.5
    lone = suite.compare([Model(response="y", components=2)], {"y": [1, 1, 1, 1, 1, 1, 9, 9, 9]})
    assert lone.table.status.tolist() == ["failed"]
    assert lone.table.weight.isna().all()


def test_nesting_is_not_read_from_term_names():
    probit = Model("z ~ x", family="binomial", link="probit")
    assert suite.compare([probit, Model("z ~ x + p", family="binomial")], DATA).tests.empty
    assert suite.compare(["p ~ x", "p ~ poly(x, 2)"], DATA).tests.df.tolist() == [1]


def test_one_model_written_two_ways_is_equivalent():
    result = suite.compare({"a": "p ~ x + z", "b": "p ~ I(x + z) + I(x - z)"}, DATA)
    assert result.equivalent == [("a", "b")]
    assert result.tests.empty
    with pytest.raises(InputError, match="equivalent"):
        suite.lrtest(*result.fits.values())


def test_aicc_is_undefined_without_spare_rows():
    table = suite.compare(
        {"line": "p ~ x", "wiggle": "p ~ poly(x, 5)"}, DATA, criterion="aicc"
    ).table
    assert table.loc["wiggle", ["aicc", "delta", "weight"]].isna().all()
    assert table.weight["line"] == 1


def test_a_bootstrap_keeps_offsets_weights_and_trials():
    """Its null distribution is then the chi-square, here where that is accurate."""
    data = DATA.assign(n=40 + 10 * DATA.x, y=[9, 20, 24, 40, 49, 60, 75, 78])
    keys = {"family": "binomial", "trials": "n", "weights": "w"}
    fits = [suite.fit(Model(f"y ~ {t} + offset(log(x))", **keys), data) for t in ("1", "z")]
    test = suite.lrtest(*fits, bootstrap=4_000, seed=1)
    assert 0.02 < test.p == pytest.approx(stats.chi2.sf(test.statistic, 1), abs=4 * test.p_se)


def test_censored_times_get_the_density_of_time():
    fit = suite.fit(Model("p ~ x", family="lognormal", censor={"right": "z == 1"}), DATA)
    intercept, slope, sigma = fit.coefficients.estimate
    times = stats.lognorm(sigma, scale=np.exp(intercept + slope * DATA.x))
    expected = np.where(DATA.z, times.logsf(DATA.p), times.logpdf(DATA.p)).sum()
    assert (fit.k, fit.loglik) == (3, pytest.approx(expected))
