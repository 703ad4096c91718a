"""Credible intervals against exact posteriors, the draws in ArviZ, and the predictive check."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import suite
from suite import InputError, Model
from suite.backends.pymc import sampler
from suite.backends.pymc.metropolis import metropolis
from suite.numerics.surface import central_differences
from suite.priors import default_priors
from suite.report.sections import document_of

X = np.arange(1.0, 9)
DATA = {"x": X, "c": np.array([1, 0, 4, 2, 9, 3, 17, 8]), "w": np.array([1, 2, 1, 3, 1, 2, 1, 4])}
FROGS = Model(response="y", family="binomial", trials=10, priors={"p": "Beta(2, 2)"})
COUNTS = Model(response="c", family="poisson", weights="w", priors={"mu": "Gamma(3, 2)"})
SHARES = Model(response=["a", "b", "c"], family="categorical", priors={"p": "Dirichlet([2, 1, 3])"})
SLOPE = Model(
    "y ~ x", params={"sigma": 2}, priors={"mu.x": "Uniform(0, 1)", "mu.Intercept": "Normal(0, 99)"}
)
CONJUGATE = [
    (FROGS, {"y": [1]}, "p", stats.beta(3, 11)),
    (COUNTS, {"c": [0, 1], "w": [3, 2]}, "mu", stats.gamma(5, 0, 1 / 7)),
    (SHARES, {"a": [1], "b": [0], "c": [4]}, "p[a]", stats.beta(3, 8)),
    (SLOPE, {"x": X, "y": (X - 4.5) ** 2}, "mu.x", stats.truncnorm(0, 3.24, 0, 0.3086)),
]
PAIRS = [-20, -20.1, 20, 20.1]
QUICK = {"chains": 2, "jobs": 1}


def assert_is(row, exact, level=0.95):
    """Within four Monte Carlo errors."""
    tail, error = (1 - level) / 2, 4 / np.sqrt(row["ess"])
    assert row["mean"] == pytest.approx(exact.mean(), abs=error * exact.std())
    assert row["sd"] == pytest.approx(exact.std(), rel=error)
    outside = [exact.cdf(row["lower"]), exact.sf(row["upper"])]
    assert outside == pytest.approx([tail, tail], abs=error * np.sqrt(tail))


@pytest.mark.parametrize(("model", "data", "name", "exact"), CONJUGATE)
def test_posteriors_are_the_conjugate_ones(model, data, name, exact):
    row = suite.fit(model, data).sample(draws=2500, **QUICK).table.loc[name]
    assert row["ess"] > 2000
    assert_is(row, exact)


@pytest.mark.parametrize(("model", "data", "name", "exact"), CONJUGATE[3:])
@pytest.mark.filterwarnings("ignore:do not trust")
def test_nuts_finds_one_too(model, data, name, exact, monkeypatch):
    monkeypatch.setattr(sampler, "metropolis", lambda *_: None)
    row = suite.fit(model, data).sample(draws=500, **QUICK).table.loc[name]
    assert row["ess"] > 200
    assert_is(row, exact)


@settings(max_examples=8)
@given(st.integers(0, 40), st.integers(2, 9), st.sampled_from([0.8, 0.9]))
def test_any_binomial_count_has_its_beta_posterior(seen, shape, level):
    model = FROGS.replace(trials=40, priors={"p": f"Beta({shape}, 2)"})
    table = suite.fit(model, {"y": [seen]}).sample(level=level, **QUICK).table
    assert_is(table.loc["p"], stats.beta(shape + seen, 42 - seen), level)


def test_metropolis_declines_what_its_proposal_cannot_cover():
    def funnel(z):
        return stats.norm.logpdf(z[:, 0], 0, 3) + stats.norm.logpdf(
            z[:, 1:].T, 0, np.exp(z[:, 0])
        ).sum(0)

    assert metropolis(funnel, 6, 1000, np.random.default_rng(0)) is None


@pytest.mark.parametrize("size", [1, 4])
def test_metropolis_declines_a_shoulder_that_it_would_never_propose(size):
    def density(z):
        """A fifth of the mass is 300 times as wide along the first axis."""
        peak, shoulder = (stats.norm.logpdf(z[:, 0], 0, scale) for scale in (1, 300))
        return np.logaddexp(peak + np.log(4), shoulder) - (z[:, 1:] ** 2).sum(1) / 2

    for seed in range(10):
        assert metropolis(density, size, 1000, np.random.default_rng(seed)) is None


def test_the_sampled_density_has_its_own_gradient():
    """tests/backends/test_named.py checks its values against PyMC's."""
    rng, g = np.random.default_rng(0), np.arange(60) // 6
    x = rng.normal(size=60)
    data = {"g": g, "x": x, "y": rng.normal(rng.normal(size=10)[g] + rng.normal(size=10)[g] * x)}
    priors = {f"mu.sd({term} | g)": "HalfNormal(1)" for term in ("Intercept", "x")}
    fit = suite.fit(Model("y ~ x + (1 + x | g)", priors=priors | {"sigma": "Gamma(2, 1)"}), data)
    defaults = default_priors(fit.likelihood, fit.theta, fit.observed_covariance)
    density, point = sampler.ThetaDensity(fit.objective, defaults), fit.theta + 0.1
    value, gradient = density.with_gradient(point)
    assert value == pytest.approx(density(point[None])[0])
    assert gradient == pytest.approx(central_differences(density, point[None])[0], rel=1e-5)


@pytest.mark.parametrize(
    ("keys", "priors", "y"),
    [
        ({"params": {"mu": "a^2", "sigma": 0.1}, "start": {"a": 2}}, {"a": "Normal(0, 3)"}, [4]),
        (
            {"family": "student_t", "params": {"sigma": 0.3, "nu": 3}},
            {"mu": "Normal(1, 20)"},
            PAIRS,
        ),
        # Either mu is near 100, or it is near 0 and sigma is large.
        ({}, {"mu": "Normal(0, 8.6)", "sigma": "HalfCauchy(5)"}, 100 + np.linspace(-1, 1, 14)),
    ],
)
def test_a_mode_that_the_chains_missed_is_reported(keys, priors, y):
    fit = suite.fit(Model(response="y", priors=priors, **keys), {"y": y})
    with pytest.warns(UserWarning, match="another mode, which the chains missed"):
        fit.sample(**QUICK)


def test_few_draws_are_not_trusted():
    with pytest.warns(UserWarning, match="effective sample size") as caught:
        sample = suite.fit(FROGS, {"y": [1]}).sample(draws=100, **QUICK)
    assert caught[0].filename == __file__
    assert "UNTRUSTWORTHY" in sample.render()


def test_an_alias_has_no_posterior():
    fit = suite.fit(Model("c ~ w + x + I(2 * x)", family="poisson"), DATA)
    table = fit.sample(**QUICK).table
    assert list(table["mean"].isna()) == list(fit.coefficients["estimate"].isna())


def test_reml_and_fractional_weights_are_refused():
    with pytest.raises(InputError, match="REML"):
        suite.fit(Model("c ~ x", reml=True), DATA).sample()
    fit = suite.fit(Model("c ~ x", weights="w"), DATA | {"w": DATA["w"] / 2})
    for handover in (fit.to_arviz, fit.to_pymc):
        with pytest.raises(InputError, match="whole weights"):
            handover()


def test_the_command_prints_credible_intervals(cli, tmp_path):
    study = tmp_path / "frogs.toml"
    keys = 'response = "y"\nfamily = "binomial"\ntrials = 10\npriors.p = "Beta(2, 2)"'
    study.write_text(f"[data]\ny = [1]\n[models.m]\n{keys}\n")
    words = ("fit", study, "m", "--intervals", "credible", "--jobs", 1, "--level", 0.9)
    assert "lower 90%" in cli(*words).out
    (row,) = cli(*words, "--format", "json").json["models"][0]["coefficients"]
    assert_is(row, stats.beta(3, 11), 0.9)
    assert "Leave --errors out" in cli(*words, "--errors", "sandwich").err
    assert "--draws is for --intervals credible" in cli(*words[:3], "--draws", 500).err


def test_pointwise_draws_keep_constants_jacobians_and_weights():
    fit = suite.fit(Model("log(x) ~ I(c / 2)", weights="w"), DATA)
    with pytest.warns(UserWarning, match="effective sample size") as caught:
        tree = fit.to_arviz(draws=100, **QUICK)
    assert caught[0].filename == __file__
    a, b, sigma = (
        tree["posterior"][e.replace("/", "÷")].values[1, 7] for e in fit.coefficients.index
    )
    x, c = (np.repeat(DATA[name], DATA["w"]) for name in "xc")
    expected = stats.lognorm(sigma, 0, np.exp(a + b * c / 2)).logpdf(x)
    assert tree["log_likelihood"]["x"].values[1, 7] == pytest.approx(expected)
    assert tree["observed_data"]["x"].values == pytest.approx(x)


def test_arviz_takes_the_draws():
    import arviz as az
    from matplotlib import pyplot

    y = np.array([2, 4, 3, 1, 5, 2, 3, 0, 4, 3, 2, 6])
    free = Model(response="y", family="poisson", priors={"mu": "Gamma(3, 2)"})
    models = {"free": free, "low": free.replace(priors={"mu": "Gamma(50, 50)"})}
    trees = {name: suite.fit(m, {"y": y}).to_arviz(**QUICK) for name, m in models.items()}
    tree, shape, rate = trees["free"], 3 + y.sum(), 2 + len(y)
    assert az.summary(tree, round_to="none").loc["mu", "mean"] == pytest.approx(
        shape / rate, abs=0.04
    )
    # With or without an observation, a gamma posterior predicts by a negative binomial.
    left_out = stats.nbinom.logpmf(y, shape - y, (rate - 1) / rate).sum()
    assert az.loo(tree).elpd == pytest.approx(left_out, abs=0.1)
    new, exact = tree["posterior_predictive"]["y"].values, stats.nbinom(shape, rate / (rate + 1))
    assert [new.mean(), new.var()] == pytest.approx(exact.stats(), rel=0.03)
    assert list(az.compare(trees).index) == ["free", "low"]
    for plot in (az.plot_trace, az.plot_ppc_rootogram):
        assert plot(tree, backend="matplotlib").viz["figure"].item().axes
    pyplot.close("all")


def test_the_check_has_the_exact_tail_of_the_largest_count():
    y = np.array([2, 4, 3, 1, 5, 2, 3, 0, 4, 3, 2, 6])
    fit = suite.fit(Model(response="y", family="poisson", priors={"mu": "Gamma(3, 2)"}), {"y": y})
    posterior = stats.gamma(3 + y.sum(), 0, 1 / (2 + len(y)))
    exact = 1 - posterior.expect(lambda mu: np.mean(stats.poisson.cdf([5, 6], mu) ** len(y)))
    assert fit.sample(**QUICK).check.table.loc["maximum", "p"] == pytest.approx(exact, abs=0.06)


@pytest.mark.parametrize(
    ("family", "words"), [("poisson", "stand out"), ("negbin", "are like them")]
)
def test_a_report_checks_a_fit_with_priors(family, words):
    data = {"y": np.random.default_rng(0).negative_binomial(1, 0.2, 150)}
    fit = suite.fit(Model(response="y", family=family, priors={"mu": "Gamma(2, 0.5)"}), data)
    (section,) = (s for s in document_of(fit).sections if s.title == "Posterior")
    table, sentence, figure = section.blocks
    assert "credible" in table.notes[0] and words in sentence
    (marks,) = figure.panels[0]().lines
    assert marks.get_ydata()[0] == np.mean(data["y"] == 0)
    plain = suite.fit(Model(response="y", family=family), data)
    assert "Posterior" not in [s.title for s in document_of(plain).sections]
