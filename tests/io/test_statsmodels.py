"""statsmodels itself is the outside answer here, with the values of R where the two differ."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import suite

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")
families, links = sm.families, sm.families.links


def table(n=90):
    rng = np.random.default_rng(3)
    d = pd.DataFrame(
        {"x": rng.normal(size=n), "t": rng.uniform(1, 3, n), "g": list("abc") * (n // 3)}
    )
    d["h"], d["w"], d["m"] = rng.integers(1, 4, (3, n)) + np.array([[0], [0], [5]])
    d["flag"], d["my z"] = rng.random(n) < 0.5, rng.normal(size=n)
    d["y"] = rng.gamma(6, np.exp(1 + 0.2 * d.x) / 6)
    d["c"] = rng.negative_binomial(3, 3 / (3 + d.t * np.exp(0.8 + 0.3 * d.x)))
    d["s"] = rng.binomial(d.m, 1 / (1 + np.exp(-0.5 * d.x)))
    d["f"], d["share"], d["b"] = d.m - d.s, d.s / d.m, 1 * (d.s > d.m / 2)
    d["said"] = np.where(d.b, "yes", "no")
    return d


D = table()
TIGHT = {"disp": 0, "maxiter": 500, "gtol": 1e-8}


def glm(formula, family, **keys):
    return smf.glm(formula, D, family=family, **keys).fit(tol=1e-12)


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request):
    pytest.importorskip(request.param)
    options = statsmodels.formula.options
    before, options.formula_engine = options.formula_engine, request.param
    yield request.param
    options.formula_engine = before


SAME = {
    "logit": lambda: smf.logit("b ~ x + g", D).fit(disp=0),
    "probit with offset": lambda: smf.probit("b ~ x", D, offset=D.t / 9).fit(disp=0),
    "exposure": lambda: smf.poisson("c ~ x", D, exposure=D.t, offset=D.h / 7).fit(disp=0),
    "nb2": lambda: smf.negativebinomial("c ~ x", D, exposure=D.t).fit(**TIGHT),
    "nb1": lambda: smf.negativebinomial("c ~ x", D, loglike_method="nb1").fit(**TIGHT),
    "nbp": lambda: sm.NegativeBinomialP.from_formula("c ~ x", D, p=1).fit(**TIGHT),
    "geometric": lambda: smf.negativebinomial("c ~ x", D, loglike_method="geometric").fit(**TIGHT),
    "fixed alpha": lambda: glm("c ~ x", families.NegativeBinomial(alpha=0.4)),
    "frequencies": lambda: glm("c ~ x", families.Poisson(), freq_weights=D.w - 1, exposure=D.t),
    "sqrt": lambda: glm("c ~ x", families.Poisson(links.Sqrt())),
    "power": lambda: glm("c ~ x", families.NegativeBinomial(links.Power(0.25), alpha=1)),
    "two columns": lambda: glm("s + f ~ x", families.Binomial(links.CLogLog()), freq_weights=D.w),
    "cauchit": lambda: glm("s + f ~ x", families.Binomial(links.Cauchy())),
    "loglog": lambda: glm("s + f ~ x", families.Binomial(links.LogLog())),
    "labels": lambda: glm("said ~ x", families.Binomial()),
    "fixed scale": lambda: smf.glm("y ~ x", D, family=families.Gamma(links.Log())).fit(scale=0.5),
}


@pytest.mark.parametrize("case", SAME)
def test_the_carried_model_has_their_maximum(case, engine):
    theirs = SAME[case]()
    ours = suite.fit(*suite.from_statsmodels(theirs))
    assert ours.loglik == pytest.approx(theirs.llf, abs=1e-6)
    assert ours.aic == pytest.approx(theirs.aic, abs=1e-5)
    slope = ours.coefficients.query("term == 'x'")["estimate"].item()
    assert slope == pytest.approx(theirs.params["x"], abs=1e-4)
    assert suite.crosscheck(theirs).table["verdict"].item() == "same"


@pytest.mark.parametrize(
    ("right", "carried"),
    [
        ("x * g", "x + g + x:g"),
        ("0 + g + np.log(t)", "0 + g + log(t)"),
        ("C(g, Treatment('b'))", "C(g, ref='b')"),
        ("C(g, Treatment(reference='c')) * x", "C(g, ref='c') + x + C(g, ref='c'):x"),
        ("C(h, levels=[3, 1, 2])", "C(h, ref=3)"),
        ("Q('my z') + I(x**2) + center(t)", "`my z` + I(x^2) + center(t)"),
        ("bs(x, df=4)", "bs(x, df=4)"),
        ("1", "1"),
    ],
)
def test_terms_are_translated(right, carried, engine):
    theirs = smf.ols(f"y ~ {right}", D).fit()
    model, data = suite.from_statsmodels(theirs)
    assert sorted(model.formula[4:].split(" + ")) == sorted(carried.split(" + "))
    assert list(data) == list(D)
    ours = suite.fit(model, data).estimates[:-1]
    np.testing.assert_allclose(np.sort(ours), np.sort(theirs.params), atol=1e-9)


def test_an_unused_level_does_not_hide_its_factor(engine):
    data = D.assign(g=pd.Categorical(D.g, categories=list("cbaz")))
    assert suite.from_statsmodels(smf.ols("y ~ g", data).fit())[0].formula == "y ~ g"


def wiggle(x):
    return np.sin(3 * x)


@pytest.mark.parametrize(
    "right",
    ["C(g, Sum) * x", "wiggle(x) + g", "g:C(h)", "0 + flag", "standardize(x)", "I(t > 2):x"],
)
def test_any_other_term_keeps_their_columns_and_coefficients(right, engine):
    theirs = smf.ols(f"y ~ {right}", D).fit()
    ours = suite.fit(*suite.from_statsmodels(theirs))
    np.testing.assert_allclose(np.sort(ours.estimates[:-1]), np.sort(theirs.params), atol=1e-9)


def test_a_function_that_only_shares_a_name_with_ours_is_not_mistaken_for_it():
    def log(x):
        return np.log10(x)

    theirs = smf.ols("y ~ log(t)", D).fit()
    ours = suite.fit(*suite.from_statsmodels(theirs))
    np.testing.assert_allclose(ours.estimates[:2], theirs.params)


def test_the_rows_are_those_that_were_fitted(engine):
    gappy = D.assign(x=D.x.mask(D.index % 7 == 0))
    gappy.index = D.index // 2 if engine == "patsy" else D.index[::-1]  # formulaic needs it unique
    theirs = smf.poisson("c ~ x + g", gappy).fit(disp=0)
    model, data = suite.from_statsmodels(theirs)
    pd.testing.assert_frame_equal(data, gappy.dropna())
    assert suite.fit(model, data).loglik == pytest.approx(theirs.llf)
    part = smf.ols("y ~ x", D, subset=D.g != "a").fit()
    pd.testing.assert_frame_equal(suite.from_statsmodels(part)[1], D[D.g != "a"])


def test_a_table_changed_since_the_fit_does_not_change_the_model():
    changed = D.copy()
    theirs = smf.ols("y ~ x + g", changed).fit()
    changed["x"], changed["y"] = changed.x**2, 0.0
    assert suite.fit(*suite.from_statsmodels(theirs)).loglik == pytest.approx(theirs.llf)


def test_several_results_are_compared_on_one_scale():
    results = {"plain": smf.ols("y ~ x", D).fit(), "logged": smf.ols("np.log(y) ~ x", D).fit()}
    table = suite.compare(*suite.from_statsmodels(results)).table
    assert table.loc["logged", "loglik"] == pytest.approx(results["logged"].llf - np.log(D.y).sum())
    assert table.loc["plain", "aic"] == pytest.approx(results["plain"].aic + 2)


GAPS = {
    "ols": (lambda: smf.ols("y ~ x + I(2 * x)", D).fit(), ["uncounted dispersion"]),
    "wls": (lambda: smf.wls("y ~ x", D, weights=D.t).fit(), ["uncounted dispersion"]),
    "gaussian": (lambda: glm("y ~ x", None, freq_weights=D.w), ["uncounted dispersion"]),
    "log y": (lambda: smf.ols("np.log(y) ~ x", D).fit(), ["jacobian", "uncounted dispersion"]),
    "ratio": (lambda: smf.ols("I(y / t) ~ x", D).fit(), ["uncounted dispersion"]),
    "shares": (lambda: glm("share ~ x", families.Binomial(), var_weights=D.m), ["constant"]),
    "no intercept": (
        lambda: smf.negativebinomial("c ~ 0 + t", D).fit(**TIGHT),
        ["uncounted coefficient"],
    ),
    **{
        name: (fit, ["plug-in dispersion", "uncounted dispersion"])
        for name, fit in {
            "gamma": lambda: glm("y ~ x", families.Gamma()),
            "weighted gamma": lambda: glm("y ~ x", families.Gamma(links.Log()), var_weights=D.t),
            "inverse gaussian": lambda: glm("y ~ x", families.InverseGaussian()),
            "gaussian log": lambda: glm("y ~ x", families.Gaussian(links.Log())),
        }.items()
    },
}


@pytest.mark.parametrize("case", GAPS)
def test_gaps_are_named_and_add_up(case):
    theirs, causes = GAPS[case][0](), GAPS[case][1]
    (entry,) = json.loads(suite.crosscheck(theirs).render("json"))["models"]
    assert entry["verdict"] == "explained"
    assert [gap["cause"] for gap in entry["gaps"]] == causes
    total = theirs.aic + sum(gap["aic"] for gap in entry["gaps"])
    assert entry["fits"][0]["aic"] == pytest.approx(total, abs=1e-5)


def test_a_geometric_fit_counts_its_coefficients_without_an_intercept():
    theirs = smf.negativebinomial("c ~ 0 + t", D, loglike_method="geometric").fit(**TIGHT)
    assert suite.crosscheck(theirs).table["verdict"].item() == "same"


def test_the_plug_in_gap_is_the_gain_from_the_best_shape():
    theirs = glm("y ~ x", families.Gamma(links.Log()))
    shape = stats.gamma.fit(D.y / theirs.mu, floc=0)[0]
    best = stats.gamma.logpdf(D.y, shape, scale=theirs.mu / shape).sum()
    check = suite.crosscheck({"gamma": theirs})
    assert check.models["gamma"].gaps[0].loglik == pytest.approx(best - theirs.llf, abs=1e-7)
    for form in ("text", "csv", "markdown", "latex", "html"):
        assert "explained" in check.render(form)


@pytest.mark.filterwarnings("ignore")
def test_an_unconverged_fit_does_not_agree():
    check = suite.crosscheck(smf.poisson("c ~ x + g", D).fit(disp=0, method="nm", maxiter=3))
    assert not check.agree
    assert check.table["verdict"].item() == "STOPPED SHORT"


@given(st.floats(-6, 6), st.floats(-1e3, 1e3))
def test_units_of_a_predictor_do_not_matter(power, shift):
    theirs = smf.ols("y ~ x", D.assign(x=(D.x + shift) * 10**power)).fit()
    assert suite.crosscheck(theirs).agree


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("result", "words"),
    [
        (lambda: smf.ols("y ~ x", D), "not a fitted"),
        (lambda: "y ~ x", "not a fitted"),
        (lambda: [], "at least one"),
        (lambda: smf.rlm("y ~ x", D).fit(), "RLM"),
        (lambda: smf.gee("c ~ x", "g", D, family=families.Poisson()).fit(), "GEE"),
        (lambda: smf.ols("y ~ x", D).fit_regularized(alpha=0.1), "penalized"),
        (lambda: smf.logit("b ~ x", D).fit_regularized(alpha=1, disp=0), "penalized"),
        (lambda: smf.glm("y ~ x + t", D).fit_constrained("x = t"), "constrained"),
        (lambda: smf.poisson("c ~ x + t", D).fit_constrained("x = t", disp=0), "constrained"),
        (lambda: smf.glm("c ~ x", D, family=families.Poisson()).fit(scale="X2"), "qaic"),
        (lambda: glm("y ~ x", families.Tweedie(var_power=2)), "between 1 and 2"),
        (lambda: glm("c ~ x", families.Poisson(), var_weights=D.t), "var_weights"),
        (lambda: glm("share ~ x", families.Binomial()), "whole number"),
        (lambda: glm("y ~ x", families.Poisson()), "whole numbers"),
        (lambda: smf.logit("share ~ x", D).fit(disp=0), "0 or 1"),
        (lambda: [smf.ols("y ~ x", part).fit() for part in (D[1:], D[:-1])], "complete for all"),
    ],
)
def test_what_cannot_be_carried_over_exactly_is_refused(result, words):
    with pytest.raises(suite.InputError, match=words):
        suite.from_statsmodels(result())
