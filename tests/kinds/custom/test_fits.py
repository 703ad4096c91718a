"""Functions against exact answers, statsmodels and linear programming."""

import math
import pickle
import runpy

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import integrate, optimize, special, stats

import suite
from suite import Model
from suite.spec.examples import FOLDER

POSITIVE = (0, None)


def line_data(n=60, a=1.0, b=2.0, s=1.0, origin=0.0, seed=0):
    rng = np.random.default_rng(seed)
    x = origin + rng.normal(size=n)
    return pd.DataFrame({"x": x, "y": a + b * x + s * rng.normal(size=n)})


def by_scipy(p, data):
    return stats.norm.logpdf(data.y, p["a"] + p["b"] * data.x, p["s"])


def by_numpy(p, data):
    z = (data["y"] - p["a"] - p["b"] * data["x"]) / p["s"]
    return -(z**2) / 2 - np.log(p["s"]) - np.log(2 * np.pi) / 2


def by_loop(p, data):
    return [
        -(((row.y - p["a"] - p["b"] * row.x) / p["s"]) ** 2 + math.log(2 * math.pi * p["s"] ** 2))
        / 2
        for row in data.itertuples()
    ]


def by_changing_the_frame(p, data):
    data["y"] -= p["a"] + p["b"] * data.x
    return stats.norm.logpdf(data.y, 0, p["s"])


def line(loglik=by_scipy, **keys):
    defaults = {"start": {"a": 0, "b": 0, "s": 1}, "bounds": {"s": POSITIVE}}
    return Model(loglik=loglik, response="y", **defaults | keys)


def assert_is_least_squares(fit, data):
    exact, n = sm.OLS(data.y, sm.add_constant(data.x)).fit(), len(data)
    sigma = np.sqrt(exact.ssr / n)
    errors = np.r_[exact.bse * np.sqrt((n - 2) / n), sigma / np.sqrt(2 * n)]
    assert (fit.status, fit.k, fit.n) == ("ok", 3, n)
    assert fit.loglik == pytest.approx(exact.llf, abs=1e-6)
    assert_allclose((fit.estimates - np.r_[exact.params, sigma]) / errors, 0, atol=1e-3)
    assert_allclose(fit.coefficients["se"], errors, rtol=1e-4)


@pytest.mark.parametrize(
    ("loglik", "is_traced"),
    [
        (by_scipy, False),
        (by_numpy, True),
        (by_loop, False),
        (by_changing_the_frame, False),
        (lambda p, data: by_scipy(p, data).sum(), False),
        (lambda p, data: by_scipy(p, data)[:, None], False),
    ],
)
def test_a_line_is_least_squares_however_it_is_written(loglik, is_traced):
    data = line_data(30)
    fit = suite.fit(line(loglik), data)
    assert_is_least_squares(fit, line_data(30))
    assert data.equals(line_data(30))
    assert fit.likelihood.terms.is_traced == is_traced


@settings(max_examples=8, derandomize=True, deadline=None)
@given(st.integers(-6, 6), st.sampled_from([0.0, 2e3, 1e4]), st.integers(0, 99))
def test_units_and_origins_do_not_matter(power, origin, seed):
    unit = 10.0**power
    data = line_data(40, 5 * unit, unit, unit, origin, seed)
    assert_is_least_squares(
        suite.fit(line(lambda p, d: by_numpy(p, d) + 0 * float(p["a"])), data), data
    )


def test_many_rows_are_searched_on_a_sample_and_fitted_whole():
    data = line_data(4_000)
    assert_is_least_squares(suite.fit(line(), data), data)


def test_a_method_that_differs_between_pandas_and_numpy_keeps_its_pandas_meaning():
    data = line_data(12)
    fit = suite.fit(line(lambda p, d: by_scipy(p | {"b": p["b"] / d.x.std()}, d)), data)
    assert fit.estimates[1] == pytest.approx(np.polyfit(data.x, data.y, 1)[0] * data.x.std(ddof=1))


def test_a_trace_that_loses_a_derivative_is_not_believed():
    def loglik(p, data):
        return by_numpy(p | {"b": getattr(p["b"], "value", p["b"])}, data)

    assert_is_least_squares(suite.fit(line(loglik), line_data()), line_data())


@pytest.mark.parametrize(("bounds", "start", "end"), [((None, 1.5), 0, 1.5), ((3, 9), 3, 3)])
def test_a_maximum_on_a_bound(bounds, start, end):
    data = line_data()
    model = line(start={"a": 0, "b": start, "s": 1}, bounds={"s": POSITIVE, "b": bounds})
    fit, rest = suite.fit(model, data), data.y - end * data.x
    assert fit.status == "boundary" and f"b goes to {end}" in fit.notes[0]
    assert fit.loglik == pytest.approx(
        stats.norm(*stats.norm.fit(rest)).logpdf(rest).sum(), abs=1e-6
    )


def test_an_interval_within_bounds_crosses_zero():
    data = line_data(b=0.0)
    fit = suite.fit(line(bounds={"s": POSITIVE, "b": (-5, 5)}), data, intervals="profile")
    exact, n = sm.OLS(data.y, sm.add_constant(data.x)).fit(), len(data)
    half = exact.bse["x"] * np.sqrt((n - 2) * np.expm1(stats.chi2.ppf(0.95, 1) / n))
    ends = fit.coefficients.loc["b", ["lower", "upper"]].to_numpy(float)
    assert_allclose(ends, exact.params["x"] + np.array([-half, half]), atol=1e-4)


def test_separation_is_a_boundary():
    data = line_data().assign(y=lambda d: (d.x > 0).astype(int))
    model = Model(
        loglik=lambda p, d: stats.bernoulli.logpmf(d.y, special.expit(p["b"] * d.x)),
        response="y",
        start={"b": 0},
    )
    fit = suite.fit(model, data)
    assert (fit.status, fit.estimates[0]) == ("boundary", np.inf)
    assert fit.loglik == pytest.approx(0, abs=1e-6)


def test_the_search_leaves_a_lower_maximum_and_repeats_itself():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 80)
    data = {"x": x, "y": np.sin(3.7 * x) + rng.normal(0, 0.5, 80)}

    def loglik(p, data):
        return -2 * (data.y - np.sin(p["w"] * data.x)) ** 2

    model = Model(loglik=loglik, response="y", start={"w": 1}, bounds={"w": (0, 6)})
    grid = np.linspace(0, 6, 60_001)
    heights = -2 * ((data["y"] - np.sin(grid[:, None] * x)) ** 2).sum(1)
    fit = suite.fit(model, data)
    assert fit.estimates[0] == pytest.approx(grid[heights.argmax()], abs=1e-4)
    assert suite.fit(model, data).loglik == fit.loglik


def test_a_mixture_from_a_symmetric_start_is_the_declared_one():
    data = pd.read_csv(FOLDER / "faithful.csv")

    def loglik(p, data):
        first, second = (np.exp(-(((data.waiting - p[m]) / p["s"]) ** 2) / 2) for m in ("m1", "m2"))
        return np.log((p["w"] * first + (1 - p["w"]) * second) / p["s"] / np.sqrt(2 * np.pi))

    start, bounds = {"w": 0.5, "m1": 70, "m2": 70, "s": 10}, {"w": (0, 1), "s": POSITIVE}
    fit = suite.fit(Model(loglik=loglik, response="waiting", start=start, bounds=bounds), data)
    assert fit.loglik == pytest.approx(-1034.002, abs=1e-3)  # mclust: Mclust(waiting, 2, "E")


@pytest.mark.parametrize(("n", "slope"), [(41, True), (40, False)])
def test_a_maximum_on_a_kink_is_that_of_linear_programming(n, slope):
    data = line_data(n)
    columns = np.c_[np.ones(n), data.x][:, : 1 + slope]
    least = optimize.linprog(
        np.r_[np.zeros(1 + slope), np.ones(2 * n)],
        A_eq=np.c_[columns, np.eye(n), -np.eye(n)],
        b_eq=data.y,
        bounds=[(None, None)] * (1 + slope) + [POSITIVE] * (2 * n),
    ).fun

    def loglik(p, data):
        return -np.abs(data.y - p["a"] - p["b"] * data.x) / p["s"] - np.log(2 * p["s"])

    fit = suite.fit(line(loglik, params={} if slope else {"b": 0}), data)
    assert fit.loglik == pytest.approx(-n * np.log(2 * least / n) - n, abs=1e-6)
    assert fit.coefficients["se"]["a"] == pytest.approx(least / n / np.sqrt(n), rel=0.15)
    with pytest.raises(suite.InputError, match="across the kink"):
        fit.with_intervals("profile").coefficients  # noqa: B018


def test_an_equation_solved_numerically_gives_the_errors_of_its_closed_form():
    x = np.linspace(0, 8, 15)
    data = {"x": x, "y": 10 * np.exp(-0.4 * x) + np.random.default_rng(0).normal(0, 0.2, 15)}

    def loglik(p, data):
        solved = integrate.odeint(lambda y, _: -p["r"] * y, [10.0], data.x)[:, 0]
        return stats.norm.logpdf(data.y, solved, 0.2)

    fit = suite.fit(Model(loglik=loglik, response="y", start={"r": 1}, bounds={"r": (0, 5)}), data)
    r, curve = fit.estimates[0], 10 * np.exp(-fit.estimates[0] * x)
    assert (data["y"] - curve) @ (x * curve) == pytest.approx(0, abs=1e-3), r
    information = (x**2 * curve) @ (2 * curve - data["y"]) / 0.04
    assert fit.coefficients["se"]["r"] == pytest.approx(information**-0.5, rel=1e-3)


def test_several_response_columns():
    data = line_data()

    def loglik(p, data):
        return stats.multivariate_normal([p["a"], p["b"]], p["s"] ** 2).logpdf(data[["x", "y"]])

    fit = suite.fit(line(loglik).replace(response=["x", "y"]), data)
    assert_allclose(fit.estimates, [*data.mean(), np.sqrt(data.var(ddof=0).mean())], atol=1e-5)


def test_weights_repeat_rows():
    data = line_data().assign(w=np.arange(60) % 3)
    fit = suite.fit(line(weights="w", units="rows"), data)
    assert_is_least_squares(fit, data.loc[data.index.repeat(data.w)])


def test_groups_as_units_give_the_clustered_errors_of_statsmodels():
    data = line_data().assign(g=np.arange(60) // 4)
    fit = suite.fit(line(units="g"), data, errors="sandwich")
    cluster = {"groups": data.g, "use_correction": False}
    theirs = sm.OLS(data.y, sm.add_constant(data.x)).fit(cov_type="cluster", cov_kwds=cluster)
    assert_allclose(fit.coefficients["se"][:2], theirs.bse, rtol=1e-4)
    assert len(fit.pointwise) == 15


def test_a_fit_travels_to_a_worker():
    fit = suite.fit(line(lambda p, d: by_scipy(p, d), bounds={"s": (0.1, 9)}), line_data())
    assert pickle.loads(cloudpickle.dumps(fit)).coefficients.equals(fit.coefficients)


def test_the_script_finds_who_learns():
    script = runpy.run_path(str(FOLDER / "learning_by_subject.py"))
    result, rows = script["result"], script["data"].query("subject == 1")
    assert result.summary["wins"].to_dict() == {
        "learns": 6,
        "remembers one trial": 0,
        "prefers a side": 2,
    }
    found = optimize.minimize(
        lambda x: -script["learning"]({"rate": x[0], "sharpness": x[1]}, rows).sum(),
        [0.3, 3.0],
        method="Nelder-Mead",
        options={"fatol": 1e-9},
    )
    assert result.table["loglik"][1, "learns"] == pytest.approx(-found.fun, abs=1e-6)


def test_the_script_finds_the_peak():
    script = runpy.run_path(str(FOLDER / "peak_on_background.py"))
    result = script["result"]
    peak = result.fits["peak anywhere"].coefficients
    for name, truth in {"centre": 125, "width": 1.5, "share": 150 / 3150, "fall": 30}.items():
        assert abs(peak["estimate"][name] - truth) < 2 * peak["se"][name]
    assert result.tests["reference"].tolist() == ["mixture", "chi2"]
