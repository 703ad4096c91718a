"""Simulated measures are held to exact ones within four of their own Monte Carlo errors."""

import runpy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import suite
from suite import Model
from suite.spec.examples import FOLDER
from suite.workflows.simulation import measures
from suite.workflows.simulation.sizes import design_rows
from tests.cluster import cluster  # noqa: F401
from tests.support import bound


def simulate(*args, **keys):
    return suite.simulate(*args, **{"jobs": 1} | keys)


def assert_near(row, **exact):
    for key, value in exact.items():
        assert abs(row[key] - value) <= 4 * row[f"{key}_se"] + 1e-9 * abs(value), (
            key,
            row[key],
            value,
        )


def test_the_ml_variance_is_biased_by_minus_sigma_squared_over_n():
    model = Model(response="y", params={"mu": 10, "sigma": 2})
    result = simulate(model, sizes=[4, 20], replicates=10_000)
    for n in result.sizes:
        ml, unbiased = (result.table.loc["sigma^2", name, n] for name in ("ml", "unbiased"))
        assert ml["bias"] < -10 * ml["bias_se"]
        assert_near(ml, bias=-4 / n, variance=32 * (n - 1) / n**2, bound=32 / n)
        assert_near(
            unbiased, bias=0, ratio=n / (n - 1), coverage=0.95, skewness=(8 / (n - 1)) ** 0.5
        )
        assert_near(ml, coverage=0.95)
        assert_near(result.table.loc["mu", "ml", n], bias=0, ratio=1, coverage=0.95, bound=4 / n)
        assert_near(result.table.loc["mu", "least-squares", n], coverage=0.95)


def test_the_exponential_mean_is_a_gamma_and_its_rate_is_biased():
    n, keys = 8, {"sizes": 8, "replicates": 5_000}
    mean = simulate(Model(response="y", family="exponential", params={"mu": 3}), **keys)
    ends = np.exp(np.array([-1, 1]) * stats.norm.ppf(0.975) / n**0.5)
    covered = np.diff(stats.gamma.cdf(ends, n, scale=1 / n)).item()
    assert_near(
        mean.table.loc["mu", "ml", n],
        **{"bias": 0, "rmse": 3 / n**0.5, "bound": 9 / n, "ratio": 1, "coverage": covered},
        **{"skewness": 2 / n**0.5, "kurtosis": 6 / n},
    )
    model = Model(response="y", family="exponential", params={"mu": "1 / rate", "rate": 1 / 3})
    rate = simulate(model, **keys)
    assert_near(rate.table.loc["rate", "ml", n], bias=1 / 3 / (n - 1), bound=1 / 9 / n)
    # Invariance: on the same draws, the estimate of 1 / mu is 1 / the estimate of mu.
    np.testing.assert_allclose(rate.estimates(n)["rate"], 1 / mean.estimates(n)["mu"], rtol=1e-5)


def test_the_binomial_share_counts_its_boundary_replicates():
    result = simulate(suite.example("coin"), name="estimated", sizes=10, replicates=800)
    heads, chance = np.arange(1, 10), stats.binom(10, 0.8)
    half = stats.norm.ppf(0.975) / np.sqrt(heads * (10 - heads) / 10)
    covers = np.abs(special.logit(heads / 10) - special.logit(0.8)) <= half
    row = result.table.loc["p", "ml", 10]
    assert_near(row, bias=0, variance=0.016, bound=0.016, coverage=chance.pmf(heads) @ covers)
    assert row["used"] == 800
    edges = result.estimates(10)["p"].isin([0, 1]).sum()
    assert result.outcomes.loc["ml", 10].tolist() == [800 - edges, edges, 0]
    assert stats.binomtest(edges, 800, chance.pmf([0, 10]).sum()).pvalue > 1e-4


def test_infinite_estimates_are_counted_and_left_out():
    model, design = Model("y ~ x", family="binomial"), {"x": [0, 1]}
    result = simulate(model, design, truth={"p.Intercept": 0, "p.x": 0}, sizes=8, replicates=150)
    ok, boundary, failed = result.outcomes.loc["ml", 8]
    assert (failed, result.table.loc["p.x", "ml", 8]["used"]) == (0, ok)
    assert stats.binomtest(boundary, 150, 1 - (7 / 8) ** 2).pvalue > 1e-4
    assert "count as misses" in result.render()


def test_power_and_picks_follow_the_noncentral_f():
    models = {"flat": "y ~ 1", "line": "y ~ g", "more": "y ~ g + z"}
    design = {"g": [0, 0, 1, 1], "z": [0, 1, 0, 1]}
    truth = {"mu.Intercept": 5, "mu.g": 1.5, "sigma": 2}
    result = simulate(models, design, name="line", truth=truth, sizes=[12, 48], replicates=2_000)
    for n in result.sizes:
        law = stats.ncf(1, n - 2, n * 1.5**2 / 16)
        power = result.power.loc["flat", "line", "F", n]
        assert_near(power, rate=law.sf(stats.f.isf(0.05, 1, n - 2)))
        beyond = np.expm1(stats.chi2.isf(0.05, 1) / n) * (n - 2)
        assert_near(result.power.loc["flat", "line", "chi2", n], rate=law.sf(beyond))
        size = result.power.loc["line", "more", "F", n]
        assert_near(size, rate=0.05)
        assert (power["null_holds"], size["null_holds"]) == (False, True)

    del models["more"]
    result = simulate(models, design, name="line", truth=truth, sizes=12, replicates=2_000)
    for criterion, penalty in {"aic": 2, "aicc": 2 + 3 - 4 / 3, "bic": np.log(12)}.items():
        exact = stats.ncf.sf(np.expm1(penalty / 12) * 10, 1, 10, 12 * 1.5**2 / 16)
        assert_near(result.selection.loc[criterion, 12, "line"], rate=exact)


def test_a_boundary_test_takes_the_mixture_and_keeps_its_size():
    models = {family: Model(response="y", family=family) for family in ("poisson", "negbin")}
    result = simulate(
        models, name="poisson", truth={"mu": 5}, sizes=300, replicates=1_500, level=0.8
    )
    assert_near(result.power.loc["poisson", "negbin", "mixture", 300], rate=0.2)


def test_an_irregular_test_takes_a_bootstrap_and_keeps_its_size():
    models = {
        "poisson": Model(response="y", family="poisson"),
        "zinb": Model(response="y", family="negbin", zero="inflated"),
    }
    result = simulate(models, name="poisson", truth={"mu": 2}, sizes=40, replicates=200, level=0.8)
    assert_near(result.power.loc["poisson", "zinb", "bootstrap", 40], rate=0.2)


def test_a_model_that_rules_out_the_draws_is_not_picked():
    models = {family: Model(response="y", family=family) for family in ("normal", "lognormal")}
    result = simulate(
        models,
        {"y": [1, 2, 4]},
        name="normal",
        truth={"mu": 2, "sigma": 1},
        sizes=20,
        replicates=300,
    )
    row = result.selection.loc["aic", 20, "lognormal"]
    assert row["failed"] == 0
    assert stats.binomtest(row["impossible"], 300, 1 - stats.norm.cdf(2) ** 20).pvalue > 1e-4


def test_berkson_is_efficient_as_the_groups_grow():
    study = suite.example("beetles")
    result = simulate(study, name="logit", grow="trials", sizes=100_000, replicates=500, alone=True)
    design = np.c_[np.ones(8), study.data.dose]
    p = special.expit(design @ list(result.truth.values()))
    exact = np.linalg.inv(design.T * (100_000 * p * (1 - p)) @ design)[1, 1]
    for name in ("ml", "berkson", "min-chi-square"):
        assert_near(result.table.loc["p.dose", name, 100_000], bias=0, ratio=1, bound=exact)
    assert result.table.loc["p.dose", "least-squares", 100_000]["ratio"] > 1.2


def test_a_fixed_multivariate_normal_has_the_wishart_bias():
    params = {"mu": [0, 5], "sigma": [1, 3], "rho": 0.5}
    result = simulate(
        Model(family="mvnormal", response=["a", "b"], params=params), sizes=6, replicates=600
    )
    assert result.truth == pytest.approx(
        {"mu[a]": 0, "mu[b]": 5, "a ~~ a": 1, "a ~~ b": 1.5, "b ~~ b": 9}
    )
    assert_near(result.table.loc["a ~~ b", "ml", 6], bias=-1.5 / 6, bound=(9 + 1.5**2) / 6)
    assert_near(result.table.loc["b ~~ b", "unbiased", 6], bias=0, coverage=0.95)


KINDS = {
    "censored": lambda: (
        suite.example("veterans").model("weibull"),
        suite.example("veterans").data,
    ),
    "truncated": lambda: (
        Model(response="y", params={"mu": 9, "sigma": 1}, truncate={"lower": 8}),
    ),
    "rounded": lambda: (Model(response="y", params={"mu": 3e4, "sigma": 900}, rounded=1000),),
    "inflated": lambda: (
        Model(response="y", family="poisson", zero="inflated", params={"mu": 3, "zi": 0.3}),
    ),
    "categorical": lambda: (
        Model(
            response="y", family="categorical", levels=list("abc"), params={"p": [0.2, 0.3, 0.5]}
        ),
    ),
    "ordinal": lambda: (
        Model(
            response="y",
            family="ordinal",
            levels=list("abc"),
            params={"mu": 0.5, "threshold": [-1, 1]},
        ),
    ),
    "occupancy": lambda: (
        Model(response=list("abc"), family="occupancy", params={"psi": 0.6, "p": 0.5}),
    ),
    "weighted": lambda: (
        Model("y ~ x + offset(log(t))", family="poisson", weights="w"),
        {"y": [1, 4, 9, 7], "x": [0, 1, 2, 3], "t": [1, 2, 3, 1], "w": [5, 1, 0.5, 2]},
    ),
    "mixture": lambda: (Model(response="waiting", components=2), suite.example("faithful").data),
}


@pytest.mark.parametrize("kind", KINDS)
def test_maximum_likelihood_is_near_its_limit_for_every_kind_of_model(kind):
    replicates = 20 if kind == "mixture" else 80
    result = simulate(*KINDS[kind](), sizes=500, replicates=replicates, estimators=[])
    assert result.outcomes.loc["ml", 500]["ok"] == replicates
    for _, row in result.table.iterrows():
        assert abs(row["bias"]) < 4 * np.sqrt(row["bound"] / replicates)
        low, high = stats.chi2.ppf([1e-4, 1 - 1e-4], replicates - 1) / (replicates - 1)
        assert low < row["ratio"] < high


def test_every_route_gives_the_same(cluster):  # noqa: F811
    def run(**keys):
        study = suite.example("puromycin")
        return suite.simulate(study, name="speed", sizes=[23, 46], replicates=30, **keys).render(
            "json"
        )

    serial = run(jobs=1)
    assert run(jobs=2) == serial
    assert run(scheduler=cluster.address) == serial
    assert run(jobs=1, seed=1) != serial.replace('"seed": 0', '"seed": 1').replace(
        "seed 0", "seed 1"
    )


@given(st.integers(0, 1_000))
def test_the_errors_of_moments_are_the_jackknifes(seed):
    x = np.random.default_rng(seed).gamma(2, size=12) - 1
    found = measures.moments(x)
    for name, statistic in {
        "bias": np.mean,
        "rmse": lambda x: np.sqrt(np.mean(x**2)),
        "variance": lambda x: np.var(x, ddof=1),
        "skewness": lambda x: np.mean((x - x.mean()) ** 3) / x.std() ** 3,
        "kurtosis": lambda x: np.mean((x - x.mean()) ** 4) / x.std() ** 4 - 3,
    }.items():
        left_out = [statistic(np.delete(x, i)) for i in range(12)]
        assert found[name] == pytest.approx(statistic(x))
        assert found[f"{name}_se"] == pytest.approx(np.sqrt(11 * np.var(left_out)))


@given(st.lists(st.integers(1, 5), min_size=2, max_size=8), st.integers(1, 4))
def test_a_multiple_of_n_is_copies_of_the_design(weights, copies):
    data = {"y": np.arange(len(weights)), "w": weights}
    likelihood = bound(Model(response="y", family="poisson", weights="w"), data)
    rows = design_rows([likelihood], copies * sum(weights))
    assert np.bincount(rows).tolist() == [copies * weight for weight in weights]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--replicates", 10**9], "limit of 1,000,000"),
        (["--replicates", 1], "from 10"),
        (["--sizes", 10**12], "limit of 1,000,000"),
        (["--sizes", ",".join(map(str, range(10, 40)))], "limit of 20"),
        (["--sizes", 10**6, "--replicates", 10**6], "values to fit"),
        (["--sizes", "8,16", "--replicates", 10**6], "estimates to keep"),
        (["--sizes", "many"], "20,80,320"),
        (["--sizes", 1], "cannot identify"),
        (["--truth", "p.does=1"], "Did you mean 'p.dose'"),
        (["--truth", "p.dose"], "mu.dose=2"),
        (["--truth", "p.dose=nan"], "inside its range"),
        (["--estimator", "unbiased"], "no normal errors"),
        (["--estimator", "moments"], "unknown estimator"),
        (["--grow", "taller"], "unknown way"),
    ],
)
def test_refusals(cli, arguments, words):
    run = cli("simulate", suite.example("beetles").path, "logit", *arguments)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_a_bound_that_cannot_be_measured_is_left_empty():
    model = Model(response="y", family="student_t", params={"mu": 0, "sigma": 1, "nu": 1e5})
    result = simulate(model, sizes=50, replicates=10, estimators=[])
    assert np.isnan(result.table.loc["nu", "ml", 50]["bound"])
    assert_near(result.table.loc["mu", "ml", 50], bound=1 / 50)
    assert "too little information" in result.notes[-1]


def test_a_truth_must_be_a_regular_point():
    counts = Model(response="y", family="negbin"), {"y": [3, 4, 3, 5, 4, 4, 3, 4]}
    with pytest.raises(suite.InputError, match=r"values for theta.*boundary"):
        simulate(*counts)
    result = simulate(*counts, truth={"theta": 1}, sizes=50, replicates=10)
    assert result.truth == pytest.approx({"mu": 3.75, "theta": 1})
    with pytest.raises(suite.InputError, match="sum to 1"):
        simulate(suite.example("sweets-colours"), name="plain", truth={"p[red]": 0.9})
    line = Model("y ~ x", family="poisson", link="identity"), {"y": [1, 3, 4], "x": [0, 1, 2]}
    with pytest.raises(suite.InputError, match="no distribution"):
        simulate(*line, truth={"mu.x": -9})


@pytest.mark.parametrize("form", ["text", "json", "csv", "markdown", "latex"])
def test_the_command(cli, form):
    path = suite.example("frogs").path
    run = cli("simulate", path, "p70", "--sizes", "5,9", "--replicates", 20, "--format", form)
    assert run.status == 0
    assert "berkson" in run.out
    if form == "json":
        assert run.json["truth"] == pytest.approx({"p": 0.7})
        assert pd.DataFrame(run.json["power"])["null_holds"].all()


def test_the_report_has_its_figures(cli, tmp_path):
    path, out = suite.example("frogs").path, tmp_path / "frogs.md"
    assert cli("simulate", path, "p70", "--sizes", "5,9", "--replicates", 20, "-o", out).status == 0
    assert "How often each test rejects" in out.read_text()
    assert out.read_text().count("![") >= 2


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("rival_estimators", "berkson"),
        ("variance_bias", "sigma^2"),
        ("statsmodels_fits", "plug-in"),
    ],
)
def test_the_scripts_run(script, words, capsys):
    runpy.run_path(str(FOLDER / f"{script}.py"), run_name="__main__")
    assert words in capsys.readouterr().out
