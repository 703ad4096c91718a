"""Functions on which the search for the maximum can go astray."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats

import suite
from suite import Model
from tests.kinds.custom.test_fits import POSITIVE


def test_an_equation_solver_is_not_led_to_stiff_values():
    # Influenza in a boarding school of 763 boys (British Medical Journal, 4 March 1978).
    data = {"y": [1, 6, 26, 73, 222, 293, 258, 236, 191, 124, 69, 26, 11, 4]}
    stiff = []

    def loglik(p, data):
        def change(_, state):
            new = p["b"] * state[0] * state[1] / 763
            return [-new, new - p["g"] * state[1]]

        if p["b"] > 100:
            stiff.append(p["b"])
            if len(stiff) > 10:
                pytest.fail("the search keeps to values at which the solver is slow")
        ill = integrate.solve_ivp(change, (0, 14), [762, 1], t_eval=range(1, 15)).y[1]
        return stats.poisson.logpmf(data.y, ill)

    bounds = {"b": POSITIVE, "g": POSITIVE}
    fit = suite.fit(
        Model(loglik=loglik, response="y", start={"b": 1, "g": 0.3}, bounds=bounds), data
    )
    frame = pd.DataFrame(data)
    best = optimize.minimize(
        lambda x: -loglik(dict(zip("bg", x)), frame).sum(), [1.7, 0.5], method="Nelder-Mead"
    )
    assert fit.loglik == pytest.approx(-best.fun, abs=1e-3)


def test_an_overflow_far_away_does_not_cost_the_maximum():
    y = stats.norm.ppf(np.linspace(0.02, 0.98, 30))

    def loglik(p, data):
        breakdown = np.exp(200 * (p["m"] - 6))
        return np.log(stats.norm.pdf(data.y, p["m"]) + breakdown)

    model = Model(loglik=loglik, response="y", start={"m": 1}, bounds={"m": (-10, 10)})
    assert suite.fit(model, {"y": y}).loglik == pytest.approx(stats.norm.logpdf(y).sum())


def test_a_curved_valley_is_followed_from_a_spread_that_is_far_too_small():
    # NIST's MGH10 from its second start, and the certified estimates.
    y = [34780, 28610, 23650, 19630, 16370, 13720, 11540, 9744]
    y += [8261, 7030, 6005, 5147, 4427, 3820, 3307, 2872]

    def loglik(p, data):
        mean = p["a"] * np.exp(p["b"] / (data.x + p["c"]))
        return -(((data.y - mean) / p["s"]) ** 2) / 2 - np.log(p["s"])

    start = {"a": 0.02, "b": 4000, "c": 250, "s": 1}
    model = Model(loglik=loglik, response="y", start=start, bounds={"s": POSITIVE})
    found = suite.fit(model, {"y": y, "x": range(50, 130, 5)}).coefficients["estimate"]
    assert list(found[:3]) == pytest.approx([5.609636471e-3, 6181.3463463, 345.22363462], 1e-4)


def two_rates(p, data):
    value, lead = [0.5, 0.5], []
    for choice, reward in zip(data.choice.tolist(), data.reward.tolist()):
        lead.append(value[choice] - value[1 - choice])
        value[choice] += p["gain" if reward else "loss"] * (reward - value[choice])
    return special.log_expit(p["sharpness"] * np.array(lead))


def bandit(seed):
    rng, value, trials = np.random.default_rng(seed), [0.5, 0.5], []
    for _ in range(80):
        choice = int(rng.uniform() < special.expit(2 * (value[1] - value[0])))
        reward = int(rng.uniform() < (0.3, 0.7)[choice])
        value[choice] += 0.3 * (reward - value[choice])
        trials.append((choice, reward))
    return pd.DataFrame(trials, columns=["choice", "reward"])


LEARNER = Model(
    loglik=two_rates,
    response="choice",
    start={"gain": 0.3, "loss": 0.3, "sharpness": 2},
    bounds={"gain": (0, 1), "loss": (0, 1), "sharpness": (0, 30)},
)


def test_a_ridge_to_a_limit_is_a_boundary():
    # As the rates go to 0, a value is the sum of its rewards and losses: a logistic regression.
    data = bandit(10)
    side = 2 * data.choice - 1
    for name, seen in {"gains": data.reward, "losses": 1 - data.reward}.items():
        data[name] = (side * seen).cumsum().shift(fill_value=0)
    limit = suite.fit(Model("choice ~ 0 + gains + losses", family="binomial"), data)
    fit = suite.fit(LEARNER.replace(bounds=LEARNER.bounds | {"sharpness": POSITIVE}), data)
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(limit.loglik, abs=1e-5))


def test_noise_toward_a_limit_is_no_maximum_and_no_crash():
    def loglik(p, data):
        return stats.nbinom.logpmf(data.y, p["r"], p["r"] / (p["r"] + p["m"]))

    bounds = {"r": POSITIVE, "m": POSITIVE}
    model = Model(loglik=loglik, response="y", start={"r": 1, "m": 1}, bounds=bounds)
    assert suite.fit(model, {"y": np.random.default_rng(2).binomial(6, 0.5, 50)}).status != "ok"


def test_a_maximum_in_a_corner_is_found():
    data = bandit(16)
    best = optimize.minimize(
        lambda x: -two_rates(dict(zip(LEARNER.start, x)), data).sum(),
        [0.01, 0.01, 25],
        bounds=list(LEARNER.bounds.values()),
    )
    assert suite.fit(LEARNER, data).loglik == pytest.approx(-best.fun, abs=1e-4)
