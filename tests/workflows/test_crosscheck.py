"""The cross-check names the cause of each planted fault, and passes over symmetries."""

import json

import numpy as np
import pytest
from scipy import stats

import suite
from suite import Estimate, Model
from suite.backends import BACKENDS

RNG = np.random.default_rng(1)
X = np.linspace(0, 6, 40)
DATA = {"x": X, "y": 2 * np.sin(1.5 * X) + RNG.normal(0, 0.3, 40), "c": RNG.poisson(1 + X)}
WAVE = Model(response="y", params={"mu": "a * sin(b * x)"}, start={"a": 2, "b": 1.5})


@pytest.fixture
def guest():
    """Registers a backend that gives `change` of Newton's best answer."""

    def register(change):
        class Guest(suite.Backend):
            name = "guest"

            def maximize(self, likelihood, starts, careful):
                ends = BACKENDS["newton"].maximize(likelihood, starts, careful)
                best = max((end.theta for end in ends), key=likelihood.value)
                return [change(likelihood, best)]

        suite.register_backend(Guest())

    yield register
    del BACKENDS["guest"]


def check(model, data=DATA):
    return suite.crosscheck({"m": model}, data)


def poisson_logpdf(y, mu):
    return y * np.log(mu) - mu - y.log_factorial


def poisson(logpdf):
    family = suite.Family(
        "mine", {"mu": "log"}, "count", logpdf, pymc=lambda pm, y, mu: pm.Poisson(y, mu=mu)
    )
    return Model("c ~ x", family=family)


def test_a_dropped_constant_is_a_different_density(guest):
    constant = (stats.poisson.logpmf(DATA["c"], 1) + 1).sum()
    guest(lambda likelihood, best: Estimate(best, lambda x: likelihood.value(x) - constant))
    result = check(Model("c ~ x", family="poisson"))
    finding, densities = result.models["m"].findings["guest"], result.models["m"].densities
    assert not result.agree and finding.cause == "density" and "constant" in finding.reason
    assert list(densities.loc["newton"] - densities.loc["guest"]) == pytest.approx([constant] * 4)
    assert "DIFFERENT DENSITY" in result.render() and "each density at each" in result.render()


def test_a_wrong_kernel_is_a_different_density():
    result = check(poisson(lambda y, mu: y * np.log(1.1 * mu) - 1.1 * mu - y.log_factorial))
    finding = result.models["m"].findings["pymc"]
    assert finding.cause == "density" and "constant" not in finding.reason


def test_agreement_is_claimed_only_of_what_was_independent(tmp_path):
    traced = Model("c ~ x", family=suite.Family("traced", {"mu": "log"}, "count", poisson_logpdf))
    models = {"traced": traced, "matched": poisson(poisson_logpdf)}
    result, caveat = suite.crosscheck(models, DATA), "For traced, only the optimizers were checked"
    text = " ".join(result.render().split())
    assert result.agree and caveat in text and "All backends" not in text
    assert set(result.table.verdict["traced"]) == {"optimizer agrees"}
    entry = json.loads(result.render("json"))
    assert [e["density_checked"] for e in (entry, *entry["models"])] == [False, False, True]
    report = suite.compare(models, DATA).report(tmp_path / "a.md").read_text("utf-8")
    assert caveat in report and "All backends" not in report
    assert "All backends agree" in check(models["matched"]).render()


def test_a_wrong_exact_estimator_is_caught():
    from suite.families.family import Parameter

    mean = Parameter("mu", "log", exact=lambda y: (y + 1, 1.0))
    family = suite.Family("mine", [mean], "count", poisson_logpdf)
    assert check(Model(response="c", family=family)).models["m"].findings["closed-form"].cause


def test_an_optimizer_that_stops_early(guest):
    guest(lambda likelihood, best: Estimate(best + 0.001))
    result = check(Model("c ~ x", family="poisson"))
    assert list(result.table["verdict"]) == ["agrees"] * 3 + ["STOPPED SHORT"]
    assert not result.is_sound
    assert json.loads(result.render("json"))["models"][0]["fits"][-1]["cause"] == "stopped"


def test_another_mode(guest):
    def elsewhere(likelihood, best):
        start = np.linalg.solve(likelihood.to_coefficients, [0.4, 2.8, 0.3])
        return BACKENDS["newton"].maximize(likelihood, start[None], True)[0]

    guest(elsewhere)
    assert list(check(WAVE).table["verdict"]) == ["agrees"] * 3 + ["ANOTHER MODE"]


def test_a_change_of_sign_is_no_disagreement(guest):
    guest(lambda likelihood, best: Estimate(best * [-1, -1, 1]))
    result = check(WAVE)
    assert result.agree and "symmetry" in result.models["m"].findings["guest"].reason


def test_mixture_labels_are_no_disagreement(guest):
    guest(lambda likelihood, best: Estimate(np.array([best[1], best[0], -best[2]])))
    assert check(Model(response="c", family="poisson", components=2), {"c": [0, 1, 2, 9, 12]}).agree


def test_a_backend_that_raises_is_reported(guest):
    guest(lambda likelihood, best: 1 / 0)
    finding = check(Model("y ~ x")).models["m"].findings["guest"]
    assert finding.cause == "failed" and "ZeroDivisionError" in finding.reason


def test_the_mle_stands_beside_the_map():
    model = Model(response="y", family="binomial", trials=10, priors={"p": "Beta(2, 2)"})
    result = check(model, {"y": [6]})
    se = np.sqrt(0.6 * 0.4 / 10)
    expected = [0.6, se, 7 / 12, (7 / 12 - 0.6) / se]
    assert list(result.models["m"].pull.loc["p"]) == pytest.approx(expected, abs=1e-6)
    assert result.agree and list(result.table["estimator"]) == ["MAP"] + ["MLE"] * 4


def test_priors_may_identify_what_the_data_cannot():
    priors = {"a": "Normal(0, 1)", "b": "Normal(0, 1)"}
    result = check(Model(response="y", params={"mu": "a + b"}, priors=priors))
    assert result.agree and result.models["m"].pull["mle"].isna().all()
    assert "pull of the priors" in result.render()
