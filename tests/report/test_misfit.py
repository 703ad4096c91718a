"""The finding says when the leader fits badly, and not when it fits well."""

import numpy as np
import pytest
from scipy import signal

import suite
from suite import InputError, Model
from suite.report.checks.misfit import misfits
from suite.report.sections.finding import finding

RNG = np.random.default_rng(3)
X, NOISE = RNG.uniform(0, 10, 150), RNG.normal(size=150)
SERIES = signal.lfilter([1], [1, -0.7], NOISE)
SHUFFLED = RNG.permutation(150)


@pytest.mark.parametrize(
    ("family", "x", "y", "words"),
    [
        ("poisson", X > 5, RNG.negative_binomial(0.5, 0.3, 150), "is overdispersed"),
        ("normal", X, X + SERIES, "serial correlation from row to row"),
        ("normal", SHUFFLED, SERIES[SHUFFLED], "serial correlation along x"),
        ("normal", X, X**2 / 5 + NOISE, "bend along x"),
        ("normal", X, X + np.exp(NOISE / 2), "depart from its distribution"),
        ("normal", X, X + X * NOISE / 3, "spread of the leader's residuals changes"),
    ],
)
def test_a_fault_is_named(family, x, y, words):
    result = suite.compare([Model("y ~ x", family=family)], {"x": 1.0 * x, "y": y})
    assert words in " ".join(finding(result))


def test_rows_sorted_by_their_response_are_not_called_serial():
    assert not list(misfits(suite.fit("y ~ x", {"x": X, "y": np.sort(NOISE)})))


@pytest.mark.parametrize("family", ["normal", "poisson"])
def test_a_true_model_is_rarely_accused(family):
    rng = np.random.default_rng(0)
    draw = rng.poisson if family == "poisson" else rng.normal
    model = Model("y ~ x", family=family, link="identity")
    accused = [
        any(misfits(suite.fit(model, {"x": X[:60], "y": draw(0.5 + X[:60] / 5)})))
        for _ in range(60)
    ]
    assert sum(accused) <= 6


def test_bic_is_not_offered_under_priors():
    model, data = Model("y ~ x", priors={"mu.x": "Normal(0, 10)"}), {"x": X, "y": NOISE}
    assert np.isnan(suite.fit(model, data).bic)
    with pytest.raises(InputError, match="BIC takes no account of their width"):
        suite.compare([model], data, criterion="bic")


@pytest.mark.parametrize(("family", "replicates"), [("normal", 2), ("normal", 3), ("poisson", 2)])
def test_replicates_side_by_side_are_not_called_serial(family, replicates):
    rng, groups = np.random.default_rng(1), np.repeat(np.arange(20), replicates)
    draw, model = (
        rng.poisson if family == "poisson" else rng.normal,
        Model("y ~ C(g)", family=family),
    )
    fits = [
        suite.fit(model, {"g": groups, "y": draw(rng.uniform(10, 20, 20)[groups])})
        for _ in range(20)
    ]
    assert sum(any(misfits(fit)) for fit in fits) <= 2


def test_a_binary_response_sorted_within_groups_is_not_called_serial():
    data = {"g": np.repeat([0, 1, 2], 50), "y": np.tile(np.arange(50) > 30, 3) * 1}
    assert not list(misfits(suite.fit(Model("y ~ C(g)", family="binomial"), data)))


def test_a_given_c_hat_that_is_too_small_is_named():
    y = np.random.default_rng(0).negative_binomial(1, 0.1, 150)
    result = suite.compare([Model("y ~ 1", family="poisson")], {"y": y}, criterion="qaic", c_hat=2)
    said = (
        f"is {y.var(ddof=1) / y.mean():.1f} times its degrees of freedom, where c-hat allows for 2"
    )
    assert said in " ".join(finding(result))
