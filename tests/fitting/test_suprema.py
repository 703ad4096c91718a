"""Suprema at infinity, likelihoods with no bound, and coefficients that no row informs."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import suite
from suite import Model
from suite.numerics.incomplete import log_beta_tail, log_gamma_tail


def excesses(n):
    """Their coefficient of variation is above the exponential's."""
    return stats.gamma.ppf((np.arange(n) + 0.5) / n, 0.5, scale=0.6)


def exponential(excess):
    return stats.expon.logpdf(excess, scale=excess.mean()).sum()


def at_boundary(loglik, within=1e-6):
    return "boundary", pytest.approx(loglik, abs=within)


@pytest.mark.parametrize(("n", "lower"), [(20, 500.0), (200, 1e-6), (3_000, 3e8)])
@pytest.mark.parametrize("family", ["normal", "logistic", "lognormal", "weibull", "loglogistic"])
def test_a_truncated_tail_tends_to_the_exponential_or_the_pareto(family, n, lower, tmp_path):
    y = lower * np.exp(excesses(n))
    pareto = stats.pareto.logpdf(y, 1 / excesses(n).mean(), scale=lower).sum()
    supremum = exponential(y - lower) if family in ("normal", "logistic") else pareto
    model = Model(response="y", family=family, truncate={"lower": lower})
    result = suite.compare({"m": model}, {"y": y})
    fit = result.fits["m"]
    assert (fit.status, fit.loglik) == at_boundary(supremum, max(1e-6, 2e-9 * n))
    result.save(tmp_path / "fit.json")
    assert suite.load(tmp_path / "fit.json").fits["m"].loglik == fit.loglik


def test_the_limit_names_every_parameter_that_has_none():
    fit = suite.fit(Model(response="y", truncate={"upper": 7}), {"y": 7 - excesses(30)})
    assert "mu goes to infinity, sigma goes to infinity" in fit.notes[0]
    assert fit.coefficients.se.isna().all()


def test_only_one_group_may_reach_the_limit():
    far, near = excesses(30), 9 + stats.norm.ppf((np.arange(30) + 0.5) / 30)
    data = {"y": np.r_[far, near], "g": np.repeat(["a", "b"], 30)}
    fit = suite.fit(Model("y ~ g", params={"sigma": "~ g"}, truncate={"lower": 0}), data)
    supremum = exponential(far) + stats.norm.logpdf(near, 9, near.std()).sum()
    assert (fit.status, fit.loglik) == at_boundary(supremum)


def test_only_one_component_may_reach_the_limit():
    far, near = excesses(30), 9 + stats.norm.ppf((np.arange(30) + 0.5) / 30)
    fit = suite.fit(Model(response="y", components=2, truncate={"lower": 0}), {"y": [*far, *near]})
    apart = exponential(far) + stats.norm.logpdf(near, 9, near.std()).sum() + 60 * np.log(0.5)
    assert (fit.status, fit.loglik) == at_boundary(apart)


def test_a_maximum_far_along_the_ridge_is_no_limit():
    y = stats.gamma.ppf((np.arange(200) + 0.5) / 200, 1.0)  # a little lighter than the exponential

    def loglik(p):  # in the natural parameters, where there is no ridge
        mass = special.erfcx(p[0] / 2 / np.exp(p[1])) * np.sqrt(np.pi) / 2 / np.exp(p[1])
        return -np.sum(p[0] * y + (np.exp(p[1]) * y) ** 2 + np.log(mass))

    best = optimize.minimize(lambda p: -loglik(p), [1, -2], method="Nelder-Mead", tol=1e-10)
    fit = suite.fit(Model(response="y", truncate={"lower": 0}), {"y": y})
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(-best.fun, abs=1e-6))


@pytest.mark.parametrize("family", ["normal", "lognormal", "weibull", "gamma"])
@pytest.mark.parametrize(
    ("lower", "upper", "supremum"),
    [
        ([3e3] * 6, [3.1e3] * 6, 0.0),
        ([1, 2, 3, 4], [5, 9, 7, 6], 0.0),
        ([3] * 4 + [7] * 2, [7] * 4 + [14] * 2, 4 * np.log(2 / 3) + 2 * np.log(1 / 3)),
    ],
)
def test_intervals_that_share_a_point_need_no_spread(family, lower, upper, supremum):
    model = Model(response="a", family=family, censor={"upper": "b"})
    fit = suite.fit(model, {"a": lower, "b": upper})
    assert (fit.status, fit.loglik) == at_boundary(supremum)
    assert fit.notes[0].endswith((": sigma goes to 0.", ": shape goes to infinity."))


@pytest.mark.parametrize("family", ["normal", "weibull", "gamma"])
def test_inspections_with_no_trend_and_a_single_inspection(family):
    model = Model(response="t", family=family, censor={"right": "ok == 1", "left": "ok == 0"})
    ok = [0, 0, 1, 1, 1, 0]
    fit = suite.fit(model, {"t": [3, 3, 3, 9, 9, 9], "ok": ok})
    assert (fit.status, fit.loglik) == at_boundary(6 * np.log(0.5))
    assert "not identified" in suite.fit(model, {"t": [3] * 6, "ok": ok}).notes[0]


def test_tails_with_a_tiny_shape_survive_an_argument_that_underflows():
    """P(a, x) tends to x^a / Γ(a + 1), and I_x(1, b) is 1 - (1 - x)^b."""
    shape, expected = np.log([1e-3]), np.log(-np.expm1(-1.0))
    with np.errstate(all="ignore"):
        gamma = log_gamma_tail(shape, np.array([-1e3]), True)
        beta = log_beta_tail(np.zeros(1), shape, np.array([1e3]))
    assert gamma == pytest.approx(np.log1p(-np.exp(-1) / special.gamma(1.001)))
    assert beta == pytest.approx(expected)


def grouped(unit=1.0):
    rng = np.random.default_rng(1)
    x, g = rng.normal(size=40), np.repeat(["a", "b", "c"], [2, 19, 19])
    y = unit * np.exp(0.3 * x + 0.3 * rng.normal(size=40))
    return {"x": x, "g": g, "y": y, "dummy": 1.0 * (g == "a"), "w": rng.normal(size=40)}


@pytest.mark.parametrize("unit", [1.0, 1e-15])
@pytest.mark.parametrize(
    "model",
    [
        Model("y ~ x", params={"sigma": "~ g"}),
        Model("y ~ 1", params={"sigma": "~ g * w"}),
        Model("y ~ x", family="gamma", params={"shape": "~ dummy + w"}),
        Model("y ~ x", family="lognormal", params={"sigma": "~ 0 + g"}),
        Model("y ~ x", family="student_t", params={"sigma": "~ g"}),
        Model("y ~ x", params={"sigma": "exp(s + t * dummy)"}),
        Model("y ~ x", params={"sigma": "s + t * dummy"}),
        Model("y ~ x", params={"sigma": "s * exp(t * dummy + v * w)"}),
        Model("y ~ x", params={"sigma": "exp(s)", "s": "~ g"}),
    ],
)
def test_a_group_with_its_own_spread_that_is_fitted_exactly_has_no_bound(model, unit):
    fit = suite.fit(model, grouped(unit))
    assert fit.status == "failed"
    assert "from row 0 of the data" in fit.notes[0] and "without bound" in fit.notes[0]


def test_an_expression_with_a_floor_keeps_its_bound():
    fit = suite.fit(Model("y ~ x", params={"sigma": "s * (1 + plogis(t * dummy))"}), grouped())
    assert fit.status != "failed"


def test_a_small_group_that_is_not_fitted_exactly_has_a_maximum():
    data = grouped()
    parts = [data["y"][data["g"] == level] for level in "abc"]
    expected = sum(stats.norm.logpdf(y, y.mean(), y.std()).sum() for y in parts)
    fit = suite.fit(Model("y ~ g", params={"sigma": "~ g"}), data)
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(expected))


def test_a_hurdles_counts_are_aliased_on_the_positive_rows():
    counts = {"a": np.array([1, 3, 4, 2]), "b": np.array([6, 9, 5])}
    data = {"y": [*counts["a"], *counts["b"], 0, 0, 0, 0], "g": list("aaaabbbabcc")}

    def positive(y):
        def loss(mean):
            return -np.sum(stats.poisson.logpmf(y, mean) - stats.poisson.logsf(0, mean))

        return -optimize.minimize_scalar(loss, bounds=(0.1, 20)).fun

    expected = sum(map(positive, counts.values())) + 4 * np.log(4 / 11) + 7 * np.log(7 / 11)
    fit = suite.fit(Model("y ~ g", family="poisson", zero="hurdle"), data)
    assert (fit.status, fit.k, fit.loglik) == ("ok", 3, pytest.approx(expected))
    assert fit.notes == ["Aliased in mu, and not counted: g[c]."]
    assert fit.predict({"g": ["a", "c"]}).iloc[:, 0].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("family", "law"),
    [("lognormal", stats.lognorm), ("gamma", stats.gamma), ("weibull", stats.weibull_min)],
)
def test_a_component_that_straddles_the_last_inspection_needs_no_spread(family, law):
    """It fills the last two cells exactly, and leaves the rest to the other component."""
    ends, counts = np.array([1, 3, 5, 7, 12, 14, np.inf]), np.array([4, 12, 5, 0, 9, 40])
    data = {"a": np.repeat(ends[:-1], counts), "b": np.repeat(ends[1:], counts)}
    fit = suite.fit(Model(response="a", family=family, components=2, censor={"upper": "b"}), data)

    def loss(p):
        first = special.expit(p[2]) * np.diff(law.cdf(ends, np.exp(p[0]), scale=np.exp(p[1])))
        last = (1 - special.expit(p[2]) * law.cdf(12, np.exp(p[0]), scale=np.exp(p[1]))) / 49
        return -special.xlogy(counts, np.r_[first[:4], last * counts[4:]]).sum()

    best = optimize.minimize(loss, [0, 1, -1], method="Nelder-Mead", tol=1e-10)
    assert (fit.status, fit.loglik) == at_boundary(-best.fun, 1e-5)
