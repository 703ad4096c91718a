"""The search among the rival maxima of mixtures and of Student's t."""

import numpy as np
import pytest
from scipy import optimize, special, stats

import suite
from suite import Model

WAITING = {"y": np.asarray(suite.example("faithful").data["waiting"])}


def climbed(loglik, start):
    return -optimize.minimize(lambda x: -loglik(x), start, method="BFGS").fun


def normal_mixture(y, means, sds, weights):
    """The maximum that SciPy reaches from these values."""

    def loglik(x):
        mean, log_sd, score = np.reshape(x, (3, -1, 1))
        logs = stats.norm.logpdf(y, mean, np.exp(log_sd)) + special.log_softmax(score)
        return special.logsumexp(logs, axis=0).sum()

    return climbed(loglik, np.r_[means, np.log(sds), np.log(weights)])


def test_a_narrow_component_is_found_on_any_seed_and_its_rival_is_noted(tmp_path):
    best = normal_mixture(WAITING["y"], [46, 55, 80], [0.8, 5.5, 6], [0.03, 0.33, 0.64])
    model = Model(response="y", components=3)
    results = [suite.compare({"m": model}, WAITING, seed=seed) for seed in (0, 7)]
    fits = [result.fits["m"] for result in results]
    assert fits[0].loglik == pytest.approx(best, abs=1e-5)
    assert fits[0].theta.tolist() == fits[1].theta.tolist()
    assert "Another maximum is only" in fits[0].notes[0]
    results[0].save(tmp_path / "fit.json")
    assert suite.load(tmp_path / "fit.json").fits["m"].notes == fits[0].notes


def test_a_clear_maximum_has_no_note():
    assert suite.fit(Model(response="y", components=2), WAITING).notes == []


def test_overlapping_components_reach_a_maximum_far_from_their_truth():
    rng = np.random.default_rng(2)
    group = rng.integers(4, size=500)
    y = rng.normal(2.0 * group, rng.uniform(0.6, 1.3, 4)[group])
    best = normal_mixture(y, [-0.3, 2.2, 5.7, 7.67], [0.6, 1.3, 0.9, 0.05], [18, 48, 33, 1])
    assert best > normal_mixture(y, [0, 2, 4, 6], [1] * 4, [1] * 4) + 1
    assert suite.fit(Model(response="y", components=4), {"y": y}).loglik > best - 1e-5


def test_a_censored_mixture_does_not_collapse_onto_its_last_inspection():
    time, failed = np.array([3.0, 9, 10, 11, 25, 25]), np.array([1, 1, 1, 1, 1, 0])
    units = np.array([1, 5, 6, 6, 8, 50])

    def loglik(x):
        laws = stats.weibull_min(np.exp(x[:2, None]), scale=np.exp(x[2:4, None]))
        each = np.where(failed, laws.pdf(time), laws.sf(time))
        return np.log(special.softmax([0, x[4]]) @ each) @ units

    keys = {"family": "weibull", "weights": "units", "censor": {"right": "failed == 0"}}
    data = {"time": time, "failed": failed, "units": units}
    fit = suite.fit(Model(response="time", components=2, **keys), data)
    best = climbed(loglik, [2.7, 1.5, 2.3, 3.6, 1.4])
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(best, abs=1e-5))


def test_a_component_does_not_collapse_onto_the_ties_of_one_column():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 80)) + np.repeat([0, 4], 40)
    b[:15] = 0.0
    fit = suite.fit(Model(response=["a", "b"], family="mvnormal", components=2), {"a": a, "b": b})
    assert fit.status == "ok"
    assert fit.coefficients.estimate.filter(like="sigma").min() > 0.5


@pytest.mark.parametrize("unit", [1.0, 1e-6])
def test_heavy_tails_are_found_beyond_the_normal_limit(unit):
    """Three rows in ten lie on another line, so least squares sees light tails."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 1, 40)
    y = x + rng.normal(0, 0.1, 40) + 5 * (np.arange(40) < 12)
    best = climbed(
        lambda p: stats.t.logpdf(y, np.exp(p[3]), p[0] + p[1] * x, np.exp(p[2])).sum(),
        [0, 1, -2, 0],
    )
    fit = suite.fit(Model("y ~ x", family="student_t"), {"x": x, "y": y * unit})
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(best - 40 * np.log(unit), abs=1e-5))


def test_heavy_tails_do_not_collapse_onto_a_few_rows():
    """Five of the rows lie nearly in a plane, which gives a higher maximum at nu = 0.24."""
    rng = np.random.default_rng(28)
    rng.choice(3), rng.integers(0, 4)
    x = rng.normal(size=(25, 3))
    y = x.sum(1) + (rng.normal(size=25), rng.standard_t(2, 25))[1]

    def loglik(p):
        return stats.t.logpdf(y, np.exp(p[5]), p[0] + x @ p[1:4], np.exp(p[4])).sum()

    fit = suite.fit(Model("y ~ a + b + c", family="student_t"), dict(zip("abcy", [*x.T, y])))
    assert fit.loglik == pytest.approx(climbed(loglik, [0, 1, 1, 1, 0, 0.7]), abs=1e-5)


def test_the_order_of_the_rows_does_not_change_the_search():
    y = np.random.default_rng(3).normal(size=60) + np.repeat([0, 2, 4], 20)
    first, second = (
        suite.fit(Model(response="y", components=3), {"y": own}).likelihood for own in (y, y[::-1])
    )
    assert first.starts == pytest.approx(second.starts)


def test_survivors_share_a_broad_component_with_the_early_outliers():
    """Alone they would be a cure fraction, whose supremum is 5 lower."""
    time, units = np.array([4.0, 8, 12, 16, 30]), np.array([2, 12, 32, 3, 151])

    def loglik(x):
        laws = stats.lognorm(np.exp(x[:2, None]), scale=np.exp(x[2:4, None]))
        each = np.where(time < 30, laws.pdf(time), laws.sf(time))
        return np.log(special.softmax([0, x[4]]) @ each) @ units

    model = Model(response="t", family="lognormal", components=2, censor={"right": "t == 30"})
    fit = suite.fit(model, {"t": np.repeat(time, units)})
    best = climbed(loglik, [-1.6, 1.4, 2.4, 12, 1.2])
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(best, abs=1e-4))


def test_a_cure_fraction_with_a_slope_does_not_slide_onto_a_few_rows():
    rng = np.random.default_rng(54)
    rng.choice(3), rng.choice(6)
    x = rng.normal(size=30)
    time = 10 * rng.weibull(rng.uniform(1.2, 5), 30) * np.exp(0.2 * x)
    cured = rng.random(30) < rng.uniform(0.1, 0.85)

    def loglik(p):
        law, share = stats.fisk(np.exp(p[2]), scale=np.exp(p[0] + p[1] * x)), special.expit(p[3])
        return np.log(np.where(cured, 1 - share * law.cdf(200), share * law.pdf(time))).sum()

    best = climbed(loglik, [2, 0, 1, 0])
    model = Model("t ~ x", family="loglogistic", components=2, censor={"right": "t == 200"})
    fit = suite.fit(model, {"t": np.where(cured, 200, time), "x": x})
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(best, abs=1e-5))
