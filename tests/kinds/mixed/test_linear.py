"""Normal linear models with random effects, against dense matrices, analysis of variance and R."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats

import suite
from suite import Model
from tests.kinds.mixed.oracles import assert_is_maximum, dense_normal, design, grouped

SLEEP = suite.example("sleep").data
SLOPES = Model("reaction ~ days + (days | subject)")


def normal(seed=0, **shape):
    data, rng = grouped(seed, **shape)
    others = 3 * rng.normal(size=999)[data.h] + (data.c - 1.5) + rng.normal(0, 0.7, len(data))
    return data.assign(y=1 + data.u + (0.5 + data.v) * data.x + others)


def pair(first, second, cor):
    return np.outer([first, second], [first, second]) * [[1, cor], [cor, 1]]


STRUCTURES = {
    "(1 | g)": lambda x, a: [("g", [1], a**2)],
    "(0 + x | g)": lambda x, a: [("g", [x], a**2)],
    "(x | g)": lambda x, *own: [("g", [1, x], pair(*own))],
    "(x || g)": lambda x, a, b: [("g", [1], a**2), ("g", [x], b**2)],
    "(1 | h) + (x | h:g)": lambda x, a, *own: [("h", [1], a**2), ("g", [1, x], pair(*own))],
    "(1 | c) + (x | g)": lambda x, a, *own: [("c", [1], a**2), ("g", [1, x], pair(*own))],
    "(1 | h/g) + (1 | c)": lambda x, a, b, c: [
        ("h", [1], a**2),
        ("g", [1], b**2),
        ("c", [1], c**2),
    ],
}


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("terms", STRUCTURES)
def test_the_likelihood_is_that_of_one_multivariate_normal(terms, reml):
    data = normal(groups=16).assign(x=lambda d: 3 * d.x + 1)
    x = np.c_[np.ones(len(data)), data.x]

    def loglik(values):
        z = design(data, *STRUCTURES[terms](data.x, *values[3:]))
        return dense_normal(data.y, x @ values[:2], values[2], *z, x if reml else None)

    fit = suite.fit(Model(f"y ~ x + {terms}", reml=reml), data)
    if not reml:
        return assert_is_maximum(fit, loglik)
    assert fit.loglik == pytest.approx(loglik(fit.estimates), abs=1e-8)
    steps = 0.01 * np.diag(fit.coefficients["se"])
    assert all(loglik(fit.estimates + step) < fit.loglik for step in np.r_[steps, -steps])


@pytest.mark.parametrize("dense_from", [0.0, 9.0])
def test_both_ways_to_cross_factors(dense_from, monkeypatch):
    monkeypatch.setattr("suite.kinds.mixed.crossing._DENSE_FROM", dense_from)
    monkeypatch.setattr("suite.kinds.mixed.crossing._AT_ONCE", 50)
    data = normal(groups=16, size=9)
    data["k"] = np.arange(len(data)) % 7
    data["y"] += np.sin(data.k) + np.cos(3 * data.k) * data.x

    def loglik(values):
        terms = ("g", [1, data.x], pair(*values[3:6])), ("c", [1], values[6] ** 2)
        z = design(data, *terms, ("k", [1, data.x], pair(*values[7:])))
        return dense_normal(data.y, values[0] + values[1] * data.x, values[2], *z)

    assert_is_maximum(suite.fit("y ~ x + (x | g) + (1 | c) + (x | k)", data), loglik)


def test_a_meta_analysis_has_known_errors_and_a_group_for_every_row():
    rng = np.random.default_rng(0)
    se = rng.uniform(0.1, 0.5, 25)
    data = pd.DataFrame({"y": rng.normal(0.3, np.hypot(se, 0.4)), "se": se, "study": range(25)})
    fit = suite.fit(Model("y ~ (1 | study)", params={"sigma": "se"}), data)
    assert_is_maximum(fit, lambda at: stats.norm.logpdf(data.y, at[0], np.hypot(se, at[1])).sum())


def test_reml_with_a_predictor_on_sigma():
    data = normal()
    x = np.c_[np.ones(len(data)), data.x]
    fit = suite.fit(Model("y ~ x + (1 | g)", params={"sigma": "~ x"}, reml=True), data)
    at = fit.estimates
    z, sigma = design(data, ("g", [1], at[4] ** 2)), np.exp(x @ at[2:4])
    assert fit.loglik == pytest.approx(dense_normal(data.y, x @ at[:2], sigma, *z, x))
    v = z[0] @ z[1] @ z[0].T + np.diag(sigma**2)
    assert_allclose(fit.covariance.iloc[:2, :2], np.linalg.inv(x.T @ np.linalg.solve(v, x)))


@pytest.mark.parametrize("intervals", ["wald", "profile"])
def test_reml_without_effects_is_least_squares(intervals):
    fit = suite.fit(Model("reaction ~ days", reml=True), SLEEP, intervals=intervals)
    line, row = stats.linregress(SLEEP.days, SLEEP.reaction), fit.coefficients.loc["mu.days"]
    half = stats.t.ppf(0.975, 178) * line.stderr
    wanted = line.slope, line.stderr, line.slope - half, line.slope + half, 178
    assert_allclose(
        row[["estimate", "se", "lower", "upper", "df"]].astype(float), wanted, rtol=1e-5
    )


@pytest.mark.parametrize("ratio", [1.0, 1e2, 1e4])
def test_a_balanced_design_gives_the_t_test_of_the_groups_means(ratio):
    rng, g = np.random.default_rng(1), np.arange(60) // 5
    y = ratio * rng.normal(size=12)[g] + rng.normal(size=60)
    data = pd.DataFrame({"g": g, "arm": g % 2, "y": y})
    table = suite.fit(Model("y ~ arm + (1 | g)", reml=True), data).coefficients
    means = data.groupby("g").y.mean()
    test = stats.ttest_ind(means[1::2], means[::2])
    found = table.loc["mu.arm", ["lower", "upper", "df"]].astype(float)
    assert_allclose(found, [*test.confidence_interval(), 10], rtol=1e-4)
    assert table.estimate["sigma"] ** 2 == pytest.approx(data.groupby("g").y.var().mean(), rel=1e-5)


def test_groups_beyond_the_arithmetic_fail_by_name():
    data, rng = grouped()
    fit = suite.fit("y ~ (1 | g)", data.assign(y=1e7 * data.u + rng.normal(size=len(data))))
    assert fit.status == "failed" and "beyond the precision" in fit.notes[0]


def test_reml_on_unbalanced_rows_is_lmertests():
    # s <- sleepstudy[-c(1:7, 15:20, 33, 34, 58, 171:179), ]
    # m <- lmerTest::lmer(Reaction ~ Days + (Days | Subject), s), in lme4 2.0.6
    data = SLEEP.drop([*range(7), *range(14, 20), 32, 33, 57, *range(170, 179)])
    fit = suite.fit(SLOPES.replace(reml=True), data)
    table = fit.coefficients
    assert fit.loglik == pytest.approx(-756.721304, abs=1e-6)
    assert_allclose(
        table.estimate, [250.50922, 10.62065, 26.574889, 26.883213, 5.758508, -0.115621], rtol=1e-4
    )
    assert_allclose(
        table[["se", "df"]][:2], [[7.775385, 14.573737], [1.591527, 15.27289]], rtol=1e-4
    )
    # as.data.frame(ranef(m))
    effects = fit.random_effects.iloc[[0, 1, 18, 19]]
    assert effects[["level", "term"]].to_numpy().tolist()[1:3] == [
        ["309", "Intercept"],
        ["308", "days"],
    ]
    assert_allclose(effects["mode"], [-1.21368, -40.041356, 7.561045, -4.629592], rtol=2e-4)
    assert_allclose(effects["sd"], [24.276759, 13.649726, 3.302864, 5.111576], rtol=1e-4)
    # contest1D(m, c(1, 5), confint = TRUE)
    wanted = [303.61247, 9.132884, 284.174084, 323.050856]
    assert_allclose(fit.predict({"days": [5]}, True, "zero").iloc[0, :4], wanted, rtol=1e-5)
    assert_allclose(fit.derive("Intercept + 5 * days").table.iloc[0, :4], wanted, rtol=1e-5)


def test_profile_intervals_are_lme4s():
    # confint(lmer(Reaction ~ Days + (Days | Subject), sleepstudy, REML = FALSE))
    table = suite.fit(SLOPES, SLEEP, intervals="profile").coefficients
    assert_allclose(
        table.lower, [237.6807, 7.35865, 22.89827, 14.38147, 3.80116, -0.4815], rtol=2e-4
    )
    assert_allclose(table.upper, [265.1295, 13.57592, 28.858, 37.716, 8.75338, 0.68499], rtol=2e-4)


@given(st.floats(-8, 8), st.floats(-8, 8), st.floats(-1e4, 1e4))
def test_units_and_origins_do_not_matter(of_y, of_x, origin):
    data = SLEEP.assign(reaction=SLEEP.reaction * 10**of_y, days=(SLEEP.days + origin) * 10**of_x)
    fit = suite.fit(SLOPES, data)
    assert fit.loglik + 180 * of_y * np.log(10) == pytest.approx(-875.969672, abs=2e-6)
    sd = fit.coefficients.loc["mu.sd(days | subject)"]
    assert sd.estimate * 10 ** (of_x - of_y) == pytest.approx(5.7168, rel=1e-4)


def alike_groups():
    """Their means differ less than chance would have them."""
    y = np.random.default_rng(3).normal(size=(6, 5))
    return pd.DataFrame(
        {"y": (y - 0.7 * y.mean(1, keepdims=True)).ravel(), "g": np.arange(30) // 5}
    )


@pytest.mark.parametrize("backend", ["newton", "statsmodels", "pymc"])
def test_a_variance_of_zero_is_a_boundary_with_the_plain_likelihood(backend):
    data = alike_groups()
    fit = suite.fit("y ~ (1 | g)", data, backend=backend)
    assert fit.status == "boundary" and "mu.sd(Intercept | g) is 0" in fit.notes[0]
    assert fit.loglik == pytest.approx(stats.norm(*stats.norm.fit(data.y)).logpdf(data.y).sum())
    assert fit.estimates[-1] == 0 and np.isnan(fit.coefficients.se.iloc[-1])
    assert fit.coefficients.se.iloc[0] == pytest.approx(data.y.std(ddof=0) / 30**0.5, rel=1e-4)


@pytest.mark.parametrize("between", [0.0, 0.35, 0.5])
def test_a_profile_reaches_a_variance_of_zero(between):
    data = alike_groups().assign(y=lambda d: d.y + between * np.array([1, -1])[d.g % 2])
    fit = suite.fit("y ~ (1 | g)", data, intervals="profile")
    lower, upper = fit.coefficients.iloc[-1][["lower", "upper"]]

    def lost(sd):
        z = design(data, ("g", [1], sd**2))
        best = optimize.minimize_scalar(
            lambda s: -dense_normal(data.y, np.full(30, data.y.mean()), s, *z), (0.5, 2)
        )
        return 2 * (fit.loglik + best.fun)

    assert lower == 0 and lost(0.0) < 3.84
    assert lost(upper) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_a_correlation_of_one_is_a_boundary():
    data, rng = grouped(1)
    noise = pd.Series(rng.normal(size=len(data)))
    for _, rows in data.groupby("g"):  # no group has a line of its own in the noise
        noise[rows.index] -= np.polyval(np.polyfit(rows.x, noise[rows.index], 1), rows.x)
    data["y"] = data.u * (2 - data.x) + noise
    fit = suite.fit("y ~ x + (x | g)", data, intervals="profile")
    cor = fit.coefficients.iloc[-1]
    assert (
        fit.status == "boundary" and (cor.estimate, cor.lower) == (-1, -1) and -1 < cor.upper < -0.9
    )
    at = fit.estimates
    z = design(data, ("g", [1, data.x], pair(*at[3:])))
    assert fit.loglik == pytest.approx(dense_normal(data.y, at[0] + at[1] * data.x, at[2], *z))
