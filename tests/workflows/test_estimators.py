import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import suite

TINY = pd.DataFrame(
    {
        "x": np.arange(1.0, 9),
        "p": [1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7],
        "c": [1, 0, 4, 2, 9, 3, 17, 8],
        "w": [1, 2, 1, 3, 1, 2, 1, 4],
        "z": [0, 1, 0, 0, 1, 1, 0, 1],
    }
)


def rows_of(result, estimator):
    return result.table.xs(estimator, level="estimator")


@pytest.mark.parametrize(
    ("formula", "family", "theirs"),
    [
        ("p ~ x", "normal", "p"),
        ("p ~ x", "lognormal", "np.log(p)"),
        ("log(p) ~ x", "normal", "np.log(p)"),
    ],
)
def test_least_squares_and_the_unbiased_variance_are_those_of_ols(formula, family, theirs):
    ols = smf.ols(f"{theirs} ~ x", TINY.loc[TINY.index.repeat(TINY.w)]).fit()
    result = suite.estimators(suite.Model(formula, family=family, weights="w"), TINY)
    expected = np.c_[ols.params, ols.bse, ols.conf_int()]
    for name in ("least-squares", "unbiased"):
        np.testing.assert_allclose(rows_of(result, name)[:2], expected, rtol=1e-6)
    variance = rows_of(result, "unbiased").loc["sigma^2", ["estimate", "lower", "upper"]]
    np.testing.assert_allclose(variance, [ols.scale, *ols.ssr / stats.chi2.ppf([0.975, 0.025], 13)])
    assert result.table.loc[("sigma^2", "ml"), "estimate"] == pytest.approx(ols.ssr / 15)
    assert "sigma" not in rows_of(result, "least-squares").index


def test_nonlinear_least_squares_is_curve_fit():
    study = suite.example("puromycin")
    best, covariance = optimize.curve_fit(
        lambda x, top, half: top * x / (half + x),
        study.data.conc,
        study.data.rate,
        [200, 0.1],
        xtol=1e-14,
        ftol=1e-14,
    )
    found = rows_of(suite.estimators(study, name="common"), "least-squares").loc[["Vm", "K"]]
    np.testing.assert_allclose(found["estimate"], best, rtol=1e-6)
    np.testing.assert_allclose(found["se"], np.sqrt(np.diag(covariance)), rtol=1e-4)


def test_least_squares_of_counts_has_the_sandwich_error():
    design = np.c_[np.ones(8), TINY.x]
    best = optimize.least_squares(lambda b: TINY.c - np.exp(design @ b), [0, 0.3], ftol=1e-15).x
    mean = np.exp(design @ best)
    pull = np.linalg.pinv(design * mean[:, None])
    found = rows_of(suite.estimators(suite.Model("c ~ x", family="poisson"), TINY), "least-squares")
    np.testing.assert_allclose(found["estimate"], best, rtol=1e-5)
    np.testing.assert_allclose(found["se"], np.sqrt(pull**2 @ mean), rtol=1e-5)


@pytest.mark.parametrize(("name", "law"), [("logit", stats.logistic), ("probit", stats.norm)])
def test_minimum_chi_squares_of_the_beetles(name, law):
    study = suite.example("beetles")
    y, m, design = study.data.killed, study.data.exposed, sm.add_constant(study.data.dose)
    result = suite.estimators(study, name=name)
    share = np.minimum(y, m - 0.5) / m
    weights = m * law.pdf(law.ppf(share)) ** 2 / (share * (1 - share))
    wls = sm.WLS(law.ppf(share), design, weights).fit(cov_type="fixed scale")
    np.testing.assert_allclose(
        rows_of(result, "berkson").iloc[:, :2], np.c_[wls.params, wls.bse], rtol=1e-6
    )

    def pearson(b):
        p = law.cdf(design @ b)
        return (y - m * p) / np.sqrt(m * p * (1 - p))

    best = optimize.least_squares(pearson, wls.params, ftol=1e-15, xtol=1e-15).x
    np.testing.assert_allclose(rows_of(result, "min-chi-square")["estimate"], best, rtol=1e-5)


def test_the_unbiased_covariance_is_numpys():
    study = suite.example("iris")
    found = rows_of(suite.estimators(study, name="unrestricted"), "unbiased")["estimate"]
    covariance = study.data[list(study.model("unrestricted").responses)].cov().to_numpy()
    np.testing.assert_allclose(found[4:], covariance[np.triu_indices(4)])


def test_a_multivariate_regression_divides_by_n_less_p():
    model = suite.Model(family="mvnormal", response=["p", "c"], params={"mu": "~ x"})
    found = rows_of(suite.estimators(model, TINY), "unbiased")["estimate"]
    residuals = np.array([smf.ols(f"{y} ~ x", TINY).fit().resid for y in "pc"])
    expected = (residuals @ residuals.T / 6)[np.triu_indices(2)]
    np.testing.assert_allclose(found[["sigma[p]^2", "cov[p,c]", "sigma[c]^2"]], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("keys", "rivals"),
    [
        ({"formula": "p ~ x", "family": "gamma"}, ["least-squares"]),
        ({"formula": "p ~ x", "family": "logistic"}, ["least-squares"]),
        ({"formula": "p ~ x", "params": {"sigma": "~ x"}}, ["least-squares"]),
        ({"formula": "p ~ x", "link": "log"}, ["least-squares"]),
        ({"formula": "z ~ x", "family": "binomial"}, ["least-squares"]),
        ({"formula": "c ~ x", "family": "betabinomial", "trials": 20}, ["least-squares"]),
        ({"formula": "p ~ x", "family": "weibull"}, []),
        ({"formula": "p ~ x", "family": "gumbel"}, []),
        ({"formula": "p ~ x", "censor": {"right": "z == 1"}}, []),
        ({"formula": "p ~ x", "truncate": {"lower": 0}}, []),
        ({"formula": "c ~ x", "family": "poisson", "zero": "hurdle"}, []),
        ({"response": "p", "params": {"mu": 3}}, []),
        ({"response": "w", "family": "categorical"}, []),
    ],
)
def test_applicability(keys, rivals):
    result = suite.estimators(suite.Model(**keys), TINY)
    assert result.statuses == dict.fromkeys(["ml", *rivals], "ok")
    assert len(result.refused) == 4 - len(rivals)


def test_a_family_of_ones_own_gets_least_squares_by_its_declared_mean():
    family = suite.Family(
        "rayleigh",
        {"m": "log"},
        "positive",
        lambda y, m: np.log(np.pi / 2 * y / m**2) - np.pi / 4 * (y / m) ** 2,
        mean=lambda m: m,
    )
    result = suite.estimators(suite.Model(response="p", family=family), TINY)
    assert result.table.loc[("m", "least-squares"), "estimate"] == pytest.approx(TINY.p.mean())


def test_under_separation_only_berkson_is_finite():
    model = suite.Model("y ~ x", family="binomial", trials=5)
    result = suite.estimators(model, {"y": [0, 0, 5, 5], "x": [0, 0, 1, 1]})
    slopes = result.table.loc["p.x", "estimate"]
    assert slopes["ml"] == np.inf
    assert slopes[["least-squares", "min-chi-square"]].isna().all()
    assert slopes["berkson"] == pytest.approx(2 * special.logit(0.9))


@given(st.floats(-6, 6))
def test_least_squares_follows_the_units_of_the_response(power):
    model = suite.Model("p ~ x", family="gamma", link="identity")
    found = rows_of(suite.estimators(model, TINY.assign(p=TINY.p * 10**power)), "least-squares")
    np.testing.assert_allclose(
        found["estimate"] / 10**power, np.polyfit(TINY.x, TINY.p, 1)[::-1], rtol=1e-5
    )


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown", "latex"])
def test_the_command(cli, form):
    run = cli("estimators", suite.example("beetles").path, "logit", "--format", form)
    assert run.status == 0
    assert "berkson" in run.out


def test_a_fixed_model_has_nothing_to_estimate(cli):
    run = cli("estimators", suite.example("coin").path, "fair")
    assert run.status == 2
    assert "nothing to estimate" in run.err
