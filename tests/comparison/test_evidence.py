"""Bayes factors, against conjugate models whose marginal likelihoods are known."""

import functools

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import signal, stats

import suite
from suite import InputError, Model
from suite.inference.evidence import WIDTHS, evidence
from suite.inference.sampling import Draws
from suite.numerics.bridge import bridge
from suite.priors import default_priors
from suite.priors.proper import proper_prior

COIN = functools.partial(Model, response="heads", family="binomial", trials=20)
TOSSES = {"heads": [15]}


@pytest.fixture(scope="module")
def coins():
    models = {"biased": COIN(priors={"p": "Beta(4, 3)"}), "fair": COIN(params={"p": 0.5})}
    return suite.compare(models, TOSSES, criterion="evidence", also="aic", chains=2, jobs=1)


def test_the_table_has_the_bayes_factor(coins):
    biased, fair = stats.betabinom.pmf(15, 20, 4, 3), stats.binom.pmf(15, 20, 0.5)
    table = coins.table
    assert table["log_evidence"]["biased"] == pytest.approx(np.log(biased), abs=0.02)
    assert 0 < table["log_evidence_se"]["biased"] < 0.01
    assert table.loc["fair", ["log_evidence", "log_evidence_se"]].tolist() == pytest.approx(
        [np.log(fair), 0]
    )
    assert table["evidence_ratio"].tolist() == pytest.approx([1, biased / fair], rel=0.02)
    assert table["weight"]["fair"] == pytest.approx(fair / (fair + biased), rel=0.02)


def test_other_widths(coins):
    exact = [stats.betabinom.logpmf(15, 20, 4 / w**2, 3 / w**2) for w in WIDTHS]
    details = coins.details["evidence"]
    assert details.by_width.loc["biased"].tolist() == pytest.approx(exact, abs=0.1)
    drawn = details.plot.widths(Figure().subplots()).lines[0].get_ydata()
    assert drawn == pytest.approx((exact - stats.binom.logpmf(15, 20, 0.5)) / np.log(10), abs=0.05)


def test_a_saved_result_keeps_its_report(coins, tmp_path, cli):
    coins.save(tmp_path / "coins.json")
    again = suite.load(tmp_path / "coins.json")
    assert again.render() == coins.render()
    text = again.report(tmp_path / "coins.md").read_text("utf-8")
    factor = coins.table["evidence_ratio"]["fair"]
    assert f"The Bayes factor of “biased” over “fair” is {factor:.3g} " in text
    assert "from 0.25 to 4 times as wide" in text and "by bridge sampling" in text
    run = cli("compare", tmp_path / "coins.json", "--format", "json")
    assert run.json["models"][0]["log_evidence"] == coins.table["log_evidence"]["biased"]


def autoregressive(rng, shape, rho):
    """Standard normal chains, as (chains, draws, ...)."""
    noise = rng.normal(size=shape) * np.sqrt(1 - rho**2)
    noise[:, 0] = rng.normal(size=noise[:, 0].shape)
    return signal.lfilter([1], [1, -rho], noise, axis=1)


@pytest.mark.parametrize("rho", [0, 0.9])
def test_the_error_is_the_spread_over_seeds(rho):
    def ratio(x):
        return 3 + stats.norm.logpdf(x) - proposal.logpdf(x)

    rng, proposal = np.random.default_rng(0), stats.norm(0.6, 1.2)
    runs = [
        bridge(ratio(autoregressive(rng, (4, 500), rho)), ratio(proposal.rvs(4000, rng)))
        for _ in range(120)
    ]
    logs, errors = np.transpose(runs)
    assert logs.mean() == pytest.approx(3, abs=3 * logs.std() / np.sqrt(120))
    assert errors.mean() == pytest.approx(logs.std(), rel=0.2)


def from_normal_draws(model, data, mean, sd, rho=0.0):
    """The evidence of a model of one coefficient, from draws of it that are normal."""
    fit = suite.fit(model, data)
    likelihood = fit.likelihood
    raw = mean + sd * autoregressive(np.random.default_rng(0), (4, 1000, 1), rho)
    defaults = default_priors(likelihood, fit.theta, None)
    draws = Draws(fit, defaults, raw / likelihood.to_coefficients, np.zeros((4, 1000), bool))
    return evidence(draws, proper_prior(likelihood, 0), 0)


def test_chains_that_mix_badly_give_no_number():
    model = Model(response="y", params={"sigma": 1}, priors={"mu": "Normal(0, 1)"})
    good, bad = (from_normal_draws(model, {"y": [2]}, 1, 0.5**0.5, rho) for rho in (0, 0.99))
    assert good.log == pytest.approx(stats.norm.logpdf(2, 0, 2**0.5), abs=0.01)
    assert np.isnan(bad.log) and "effective sample size" in " ".join(bad.doubts)


def test_a_mode_that_no_chain_visited_gives_no_number():
    """a and -a are the same model, so that draws around one of them hold half of the evidence."""
    keys = {"response": "y", "params": {"mu": "a^2", "sigma": 0.1}, "start": {"a": 2}}
    both, one = (
        from_normal_draws(Model(**keys, priors={"a": prior}), {"y": [4]}, 2, 0.025)
        for prior in ("Normal(0, 3)", "HalfNormal(3)")
    )
    assert np.isnan(both.log) and both.doubts == [
        "the posterior has another mode, which the chains missed"
    ]
    assert one.log == pytest.approx(stats.halfnorm.logpdf(2, 0, 3) - np.log(4), abs=0.02)


def test_an_untrusted_run_is_not_ranked():
    models = {"biased": COIN(priors={"p": "Beta(4, 3)"}), "fair": COIN(params={"p": 0.5})}
    result = suite.compare(models, TOSSES, criterion="evidence", chains=2, draws=100, jobs=1)
    assert result.table.loc["biased", ["log_evidence", "weight"]].isna().all()
    assert "biased: its evidence is UNTRUSTWORTHY" in " ".join(result.notes)
    assert "UNTRUSTWORTHY" in result.render()


def test_default_priors_never_enter():
    with pytest.raises(InputError, match=r"model 'free': .* declared prior .* p has none"):
        suite.compare({"free": COIN()}, TOSSES, also="evidence")


def test_reml_is_refused():
    model = Model("reaction ~ days + (1 | subject)", reml=True)
    with pytest.raises(InputError, match="needs the full likelihood"):
        suite.compare([model], suite.example("sleep").data, criterion="evidence")


def test_laplace_is_refused_unless_it_was_asked_for():
    rng = np.random.default_rng(0)
    data = {"y": rng.poisson(3, 24), "a": np.arange(24) % 4, "b": np.arange(24) // 4}
    with pytest.raises(InputError, match="Laplace's approximation, whose error"):
        suite.compare([Model("y ~ (1 | a) + (1 | b)", family="poisson")], data, also="evidence")
