"""SciPy's distributions as families."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import optimize, special, stats

import suite
from suite import InputError, Model

RNG = np.random.default_rng(0)
X, TRIALS = RNG.normal(size=120), RNG.integers(5, 12, 120)
DESIGN = sm.add_constant(X)
DATA = pd.DataFrame({"x": X, "m": TRIALS, "y": 1 + 2 * X + RNG.laplace(size=120)})
DATA["w"] = RNG.gamma(3, np.exp(X / 2))
DATA["c"] = RNG.negative_binomial(3 * np.exp(X / 2), 0.4)
DATA["b"] = RNG.binomial(TRIALS, special.expit(X))
DATA["d"] = RNG.poisson(2, 120) - RNG.poisson(3, 120)


def polished(logpdf, start):
    options = {"xatol": 1e-7, "fatol": 1e-9}
    return -optimize.minimize(
        lambda p: -logpdf(p).sum(), start, method="Nelder-Mead", options=options
    ).fun


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        ("hypsecant", ()),
        ("gumbel_l", ()),
        ("johnsonsu", (1, 2)),
        ("fisk", (5,)),
        ("genextreme", (-0.1,)),
        ("skewcauchy", (0.5,)),
        ("weibull_max", (4,)),
    ],
)
def test_the_maximum_and_its_errors(name, shapes):
    distribution = getattr(stats, name)
    y = distribution.rvs(*shapes, loc=10, scale=3, size=150, random_state=1)
    fit = suite.fit(Model(response="y", family=distribution), {"y": y})

    def logpdf(p):
        return distribution.logpdf(y, *p[2:], *p[:2])

    assert fit.status == "ok"
    assert fit.loglik == pytest.approx(polished(logpdf, [10, 3, *shapes]), abs=1e-6)
    hessian = sm.tools.numdiff.approx_hess(fit.estimates, lambda p: logpdf(p).sum())
    assert_allclose(fit.coefficients.se, np.sqrt(np.linalg.inv(-hessian).diagonal()), rtol=2e-3)


@pytest.mark.parametrize(
    ("ours", "theirs", "common"),
    [
        (
            {"family": stats.gamma, "params": {"loc": 0, "scale": "~ x"}, "response": "w"},
            ("w", "gamma"),
            {"censor": {"right": "m > 9"}},
        ),
        (
            {"family": stats.t, "formula": "y ~ x"},
            ("y", "student_t"),
            {"truncate": {"lower": -9.0}},
        ),
        ({"family": stats.nbinom, "formula": "c ~ x"}, ("c", "negbin1"), {}),
        ({"family": stats.poisson, "formula": "c ~ x"}, ("c", "poisson"), {"zero": "hurdle"}),
    ],
)
def test_modifiers_and_predictions_match_a_built_in_family(ours, theirs, common):
    fit = suite.fit(Model(**ours, **common), DATA)
    twin = suite.fit(Model(f"{theirs[0]} ~ x", family=theirs[1], **common), DATA)
    assert fit.loglik == pytest.approx(twin.loglik, abs=1e-6)
    columns = ["mean", "se"]
    assert_allclose(
        *(own.predict(DATA[:3], interval=True)[columns] for own in (fit, twin)), rtol=1e-3
    )


def test_a_whole_shape_is_held_at_a_column():
    fit = suite.fit(Model("b ~ x", family=stats.binom, params={"n": "m"}), DATA)
    glm = sm.GLM(np.c_[DATA.b, TRIALS - DATA.b], DESIGN, sm.families.Binomial()).fit()
    assert_allclose([fit.loglik, *fit.coefficients.se], [glm.llf, *glm.bse], rtol=1e-5)
    assert (fit.simulate(seed=0).b <= TRIALS).all()


@pytest.mark.parametrize("backend", ["newton", "pymc"])
def test_whole_numbers_of_either_sign(backend):
    model = Model(response="d", family=stats.skellam, censor={"left": "m > 9"})

    def logpdf(p):
        return np.where(
            TRIALS > 9, stats.skellam.logcdf(DATA.d, *p), stats.skellam.logpmf(DATA.d, *p)
        )

    assert suite.fit(model, DATA, backend=backend).loglik == pytest.approx(
        polished(logpdf, [2, 3]), abs=1e-6
    )


def quantile_residuals(design, y, level):
    """By the dual linear programme of quantile regression."""
    dual = optimize.linprog(-y, A_eq=design.T, b_eq=(1 - level) * design.sum(0), bounds=(0, 1))
    return y + design @ dual.eqlin.marginals


def asymmetric_laplace_maximum(design, y):
    """Over every quantile regression, each with its best scale and kappa in closed form."""

    def sums(level):
        residuals = quantile_residuals(design, y, level)
        return np.array([residuals.clip(0).sum(), (-residuals).clip(0).sum()])

    def height(own):
        with np.errstate(divide="ignore"):
            return len(y) * (np.log(len(y)) - 1 - 2 * np.log(np.sqrt(own).sum()))

    spans = [(sums(1e-6), sums(1 - 1e-6))]
    best = max(map(height, spans[0]))
    while spans:
        a, b = spans.pop()
        if height(np.minimum(a, b)) > best + 1e-9:
            level = (b[1] - a[1]) / (b[1] - a[1] + a[0] - b[0])
            if ((between := sums(level)) - a) @ [level, 1 - level] < -1e-9:
                best, spans = max(best, height(between)), [*spans, (a, between), (between, b)]
    return best


def test_laplace_is_median_regression_with_the_expected_information():
    fit = suite.fit(Model("y ~ x", family=stats.laplace), DATA)
    scale = np.abs(quantile_residuals(DESIGN, DATA.y.values, 0.5)).mean()
    assert fit.status == "ok" and fit.loglik == pytest.approx(
        -120 * (1 + np.log(2 * scale)), abs=1e-6
    )
    exact = scale * np.sqrt([*np.linalg.inv(DESIGN.T @ DESIGN).diagonal(), 1 / 120])
    assert_allclose(fit.coefficients.se, exact, rtol=0.01)
    with pytest.raises(InputError, match="corner"):
        fit.with_intervals(errors="sandwich")


def test_the_asymmetric_laplace_reaches_the_highest_of_its_maxima():
    engel = sm.datasets.engel.load_pandas().data  # Engel (1857), as in Koenker and Bassett (1982)
    fit = suite.fit(Model("foodexp ~ income", family=stats.laplace_asymmetric), engel)
    exact = asymmetric_laplace_maximum(sm.add_constant(engel.income.values), engel.foodexp.values)
    assert fit.status == "ok" and fit.loglik == pytest.approx(exact, abs=1e-6)


def test_a_higher_limit_is_not_passed_over():
    rng = np.random.default_rng(4)
    x = rng.normal(size=25)
    y = 2 * x + rng.exponential(size=25)
    fit = suite.fit(Model("y ~ x", family=stats.laplace_asymmetric), {"x": x, "y": y})
    assert fit.status == "boundary" and fit.coefficients.se.isna().all()
    assert fit.loglik == pytest.approx(asymmetric_laplace_maximum(sm.add_constant(x), y), abs=1e-6)


def test_a_maximum_on_the_end_of_the_support_has_no_errors_and_no_chi_square():
    flat, fit = (suite.fit(Model(f, family=stats.expon), DATA) for f in ("y ~ 1", "y ~ x"))
    lowest = optimize.linprog(-DESIGN.mean(0), DESIGN, DATA.y, bounds=(None, None))
    assert fit.loglik == pytest.approx(-120 * (1 + np.log(DATA.y.mean() + lowest.fun)), abs=1e-6)
    assert fit.status == "boundary" and fit.coefficients.se.isna().all()
    assert suite.lrtest(flat, fit, bootstrap=0).reference == "bootstrap"
    with pytest.raises(InputError, match="no profile interval holds"):
        fit.with_intervals("profile")


@pytest.mark.parametrize(
    ("distribution", "shape", "status", "words"),
    [
        (stats.gamma, 0.5, "failed", "grows without bound"),
        (stats.weibull_min, 1.5, "boundary", "standard errors do not hold"),
        (stats.gennorm, 0.5, "failed", "cusp"),
    ],
)
def test_irregular_estimates_are_never_ok(distribution, shape, status, words):
    y = distribution.rvs(shape, size=150, random_state=1)
    fit = suite.fit(Model(response="y", family=distribution), {"y": y})
    assert fit.status == status and words in fit.notes[0]


def test_distributions_ranks_them_beside_the_built_in_families():
    table = suite.distributions(DATA, "y", families=["normal", stats.norm, stats.laplace]).table
    for distribution in (stats.norm, stats.laplace):
        exact = distribution.logpdf(DATA.y, *distribution.fit(DATA.y)).sum()
        assert table.loglik[f"scipy.{distribution.name}"] == pytest.approx(exact, abs=1e-6)


def test_a_subclass_is_checked_for_its_constant():
    class Doubled(stats.rv_continuous):
        def _pdf(self, x):
            return 2 * stats.norm.pdf(x)

    with pytest.raises(InputError, match="integrates to 2"):
        suite.fit(Model("y ~ x", family=Doubled()), DATA)


def test_a_fit_is_pickled_with_its_family():
    fit = suite.fit(Model("y ~ x", family=stats.logistic), DATA)
    assert pickle.loads(pickle.dumps(fit)).model == Model("y ~ x", family=stats.logistic)


@pytest.mark.parametrize(
    ("formula", "family", "words"),
    [
        ("y ~ x", stats.t(3), "without calling it"),
        ("y ~ x", stats.Normal, "rv_continuous"),
        ("y ~ x", "scipy.laplace", "a study file imports nothing"),
        ("y ~ x", stats.vonmises, "vonmises_line"),
        ("b ~ x", stats.binom, "n of scipy.binom is a whole number"),
        ("y ~ x + (1 | m)", stats.laplace, "cannot have random effects"),
    ],
)
def test_refusals(formula, family, words):
    with pytest.raises(InputError, match=words):
        suite.fit(Model(formula, family=family), DATA)


def test_an_interval_does_not_pass_the_least_response():
    y = 10 + np.random.default_rng(3).lognormal(0, 1, 40)
    fit = suite.fit(Model(response="y", family=stats.lognorm), {"y": y})
    estimate, se, upper = fit.coefficients.loc["loc", ["estimate", "se", "upper"]]
    assert upper < y.min() < estimate + 1.96 * se
    logs = np.log(y - upper)  # given loc, the rest has a closed form
    profile = stats.norm.logpdf(logs, logs.mean(), logs.std()).sum() - logs.sum()
    assert 2 * (fit.loglik - profile) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_the_rows_that_an_end_rests_on_are_no_outliers():
    y = np.r_[np.random.default_rng(0).exponential(size=199), 30]
    residuals = np.array(suite.fit(Model(response="y", family=stats.expon), {"y": y}).residuals())
    assert -4.5 < residuals[y.argmin()] < stats.norm.ppf(1 / 200)
    far = stats.norm.isf(stats.expon.sf(30, y.min(), y.mean() - y.min()))
    assert residuals[-1] == pytest.approx(far, abs=1e-3)


def test_a_saved_fit_keeps_its_bounds_and_its_irregularity(tmp_path):
    free = suite.fit(Model("y ~ x", family=stats.logistic), DATA).coefficients.loc["loc.x"]
    top = free["estimate"] + free["se"]
    models = {
        "bounded": Model("y ~ x", family=stats.logistic, bounds={"loc.x": (-np.inf, top)}),
        "small": Model("y ~ 1", family=stats.expon),
        "large": Model("y ~ x", family=stats.expon),
    }
    suite.compare(models, DATA, bootstrap=0).save(tmp_path / "saved.json")
    fits = suite.load(tmp_path / "saved.json").fits
    assert fits["bounded"].coefficients["upper"]["loc.x"] == top
    assert np.isnan(suite.lrtest(fits["small"], fits["large"], assume_nested=True).p)
