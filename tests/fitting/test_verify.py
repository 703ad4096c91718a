"""Edges, failures, and optimizers that are not to be believed."""

import numpy as np
import pytest
from scipy import optimize, stats

import suite
from suite import Model
from suite.backends import BACKENDS

X = np.arange(8.0)
COUNTS = {"x": X, "y": [1, 0, 4, 2, 9, 3, 17, 8]}
QUANTILES = (np.arange(40) + 0.5) / 40
UNIFORM = {"y": QUANTILES}
EDGES = [
    (Model("y ~ x", family="binomial"), {"x": X, "y": X > 3}, 0.0, "p.x goes to infinity"),
    (
        Model("y ~ x", family="binomial", link="probit"),
        {"x": X, "y": X < 3},
        0.0,
        "p.x goes to -infinity",
    ),
    (
        Model("y ~ x", family="binomial", link="cloglog"),
        {"x": [1, 2, 3, 3, 4, 5], "y": [0, 0, 0, 1, 1, 1]},
        np.log(0.25),
        "p.x goes to infinity",
    ),
    (Model(response="y", family="binomial", trials=10), {"y": [0]}, 0.0, "p goes to 0"),
    (Model("y ~ x", family="binomial"), {"x": X, "y": X >= 0}, 0.0, "p.Intercept goes to infinity"),
    (Model(response="y", family="poisson"), {"y": [0, 0]}, 0.0, "mu goes to 0"),
    (
        Model(response="y", family="poisson", zero="inflated"),
        {"y": [0, 1, 1, 1, 1, 2]},
        stats.poisson.logpmf([0, 1, 1, 1, 1, 2], 1).sum(),
        "zi goes to 0",
    ),
    (
        Model(response="y", family="student_t"),
        UNIFORM,
        stats.norm.logpdf(QUANTILES, 0.5, QUANTILES.std()).sum(),
        "nu goes to infinity",
    ),
    (
        Model(response="y", family="betabinomial", trials=10),
        {"y": [4, 5, 6, 5]},
        stats.binom.logpmf([4, 5, 6, 5], 10, 0.5).sum(),
        "phi goes to infinity",
    ),
    (
        Model(response="y", family="categorical", levels=list("abc")),
        {"y": list("abab")},
        4 * np.log(0.5),
        "p[c] goes to 0",
    ),
    (
        Model(response=["a", "b"], family="occupancy"),
        {"a": [1, 0, 1, 0], "b": [0, 1, 0, 1]},
        8 * np.log(0.5),
        "psi goes to 1",
    ),
    (  # a line through the origin has the mean x Σy / Σx
        Model("y ~ x", family="poisson", link="identity"),
        {"x": X, "y": [0, 0, 0, 1, 3, 6, 9, 9]},
        stats.poisson.logpmf([0, 0, 0, 1, 3, 6, 9, 9], X).sum(),
        "mu reaches 0",
    ),
]


@pytest.mark.parametrize("backend", ["auto", "newton", "statsmodels"])
@pytest.mark.parametrize(
    ("model", "data", "supremum", "note"), EDGES, ids=[edge[3] for edge in EDGES]
)
def test_an_edge_gives_the_supremum_and_the_name(model, data, supremum, note, backend):
    fit = suite.fit(model, data, backend=backend)
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(supremum, abs=1e-6))
    assert note in fit.notes[0]


def test_a_probability_of_one_under_the_log_link():
    y = np.array([0, 0, 1, 0, 1, 1, 1, 1])
    best = optimize.minimize_scalar(
        lambda b: -stats.bernoulli.logpmf(y, np.exp(b * (X - 7))).sum(),
        bounds=(0.01, 2),
        options={"xatol": 1e-10},
    )
    fit = suite.fit(Model("y ~ x", family="binomial", link="log"), {"x": X, "y": y})
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(-best.fun, abs=1e-6))


def test_an_exact_fit_has_no_maximum():
    result = suite.compare({"exact": "y ~ x", "flat": "y ~ 1"}, {"x": X, "y": 0.1 * X + 3})
    assert result.table.status.to_dict() == {"flat": "ok", "exact": "failed"}
    assert result.table.weight["flat"] == 1
    assert result.table.loc["exact", ["loglik", "aic", "delta", "weight"]].isna().all()
    assert "without bound" in result.fits["exact"].notes[0]
    assert result.tests.empty


@pytest.fixture
def backend_that(monkeypatch):
    def install(answer):
        class Custom(suite.Backend):
            name = "custom"

            def maximize(self, likelihood, starts, careful):
                return [suite.Estimate(answer(likelihood, starts[0]))]

        monkeypatch.setitem(BACKENDS, "custom", Custom())
        return "custom"

    return install


def test_stopping_short_is_a_failure(backend_that):
    fit = suite.fit(
        Model("y ~ x", family="poisson"), COUNTS, backend=backend_that(lambda _, start: start)
    )
    assert fit.status == "failed"
    assert "stopped short" in fit.notes[0]


def test_a_plateau_is_not_taken_for_a_boundary(backend_that):
    """At a huge theta the gradient vanishes, although the maximum is inside."""
    backend = backend_that(lambda *_: np.array([np.log(np.mean(COUNTS["y"])), 40.0]))
    fit = suite.fit(Model(response="y", family="negbin"), COUNTS, backend=backend)
    assert fit.status == "failed"
    assert "plateau" in fit.notes[0]


def test_a_backend_that_raises_costs_only_its_model(backend_that):
    backend = backend_that(lambda likelihood, start: start * (1 // (likelihood.size == 2)))
    result = suite.compare(["y ~ 1", "y ~ x"], COUNTS, backend=backend)
    assert result.table.status.tolist() == ["ok", "failed"]
    assert f"{backend} raised ZeroDivisionError" in result.fits["y ~ x"].notes[0]


@pytest.mark.parametrize("sigma", ["sqrt(exp(a) + exp(c) * x)", "sqrt(a^2 + c^2 * x)"])
def test_a_low_hump_beside_a_plateau_or_a_saddle_is_found(sigma):
    x = np.linspace(50, 300, 40)
    y = np.tile([1, -1], 20) * np.sqrt(8 + 0.004 * x)  # each variance is its own square
    fit = suite.fit(Model(response="y", params={"mu": 0, "sigma": sigma}), {"x": x, "y": y})
    assert (fit.status, fit.loglik) == (
        "ok",
        pytest.approx(stats.norm.logpdf(y, 0, abs(y)).sum(), abs=1e-6),
    )


@pytest.mark.parametrize("slope", [1e4, 1e5, 1e6])
def test_a_slow_approach_to_infinity_is_not_a_maximum(backend_that, slope):
    """The cauchit's tails fall only as 1 / slope, so gradient and curvature vanish long before."""
    backend = backend_that(lambda *_: np.array([0.0, slope]))
    model, data = Model("y ~ x", family="binomial", link="cauchit"), {"x": X, "y": X > 3}
    assert suite.fit(model, data, backend=backend).status == "failed"
    assert suite.fit(model, data).loglik == pytest.approx(0, abs=1e-6)
