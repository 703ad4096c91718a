import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import integrate, stats

import suite
from suite import InputError, Model
from suite.numerics.chisquares import weighted_chi2_sf

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.normal(size=(60, 3)), columns=["x", "u", "y"])
DATA["c"], DATA["w"] = RNG.poisson(2, 60), RNG.integers(1, 4, 60)


def vuong(a, b, data=DATA):
    return suite.vuong(suite.fit(a, data, name="a"), suite.fit(b, data, name="b"))


def two_weights_sf(x, a, b):
    """In polar coordinates, the squared radius is exponential."""
    tail = lambda t: np.exp(-x / 2 / (a * np.cos(t) ** 2 + b * np.sin(t) ** 2))  # noqa: E731
    return integrate.quad(tail, 0, np.pi / 2, epsabs=0)[0] * 2 / np.pi


@example(1.0, 400, 1)
@given(st.floats(1e-6, 900), st.integers(1, 400), st.sampled_from([1e-8, 1, 1e5]))
def test_equal_weights_give_the_chi_square(x, df, weight):
    found = weighted_chi2_sf(x * weight, np.full(df, weight))
    assert found == pytest.approx(stats.chi2.sf(x, df), rel=1e-7, abs=0)


@given(st.floats(0.01, 200), st.floats(1e-4, 1))
def test_unequal_weights(x, weight):
    found = weighted_chi2_sf(x, np.array([1, weight, 0]))
    assert found == pytest.approx(two_weights_sf(x, 1, weight), rel=1e-6, abs=0)


def test_both_steps_by_hand():
    test = vuong(*(Model(f"y ~ 0 + {name}", params={"sigma": 1.0}) for name in "xu"))
    columns, y = DATA[["x", "u"]].to_numpy(), DATA[["y"]].to_numpy()
    information = (columns**2).sum(0)
    residuals = y - columns * (columns * y).sum(0) / information
    ratios = stats.norm.logpdf(residuals) @ [1, -1]
    scores = columns * residuals
    roots = np.linalg.eigvals(scores.T @ scores / information * [1, -1]).real
    assert test.statistic == pytest.approx(ratios.sum() / ratios.std() / 60**0.5)
    assert test.p == pytest.approx(2 * stats.norm.sf(abs(test.statistic)))
    assert test.variance_p == pytest.approx(two_weights_sf(60 * ratios.var(), *roots**2))
    assert (test.distinguishable, test.favoured) == (False, None)


def test_the_true_model_is_favoured_in_either_order():
    data = DATA.assign(y=DATA.y + 3 * DATA.x)
    forward, backward = vuong("y ~ x", "y ~ u + w", data), vuong("y ~ u + w", "y ~ x", data)
    assert (forward.favoured, backward.favoured) == ("a", "b")
    assert forward.statistic == pytest.approx(-backward.statistic)
    gain = (forward.log_ratio + 1) / forward.log_ratio
    assert forward.aic_statistic == pytest.approx(forward.statistic * gain)


def test_weights_count_as_repeated_rows():
    weighted = vuong(Model("y ~ x", weights="w"), Model("y ~ u", weights="w"))
    repeated = vuong("y ~ x", "y ~ u", DATA.loc[DATA.index.repeat(DATA.w)])
    for key in ("n", "statistic", "bic_statistic", "variance_p"):
        assert getattr(weighted, key) == pytest.approx(getattr(repeated, key))


def test_two_models_that_reach_one_distribution_do_not_differ():
    inflated = Model("c ~ 1", family="poisson", zero="inflated")
    test = vuong(Model("c ~ 1", family="negbin"), inflated, {"c": [3, 4, 3, 5, 4, 4]})
    assert (test.statistic, test.p, test.variance_p) == (0, 1, 1)


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        ("y ~ x + u", "y ~ x", "'b' is nested in 'a'"),
        (*(Model("c ~ 1", family="poisson", zero=z) for z in (None, "inflated")), "nested"),
        ("y ~ x", "y ~ I(2 * x)", "equivalent"),
        ("y ~ x", "u ~ x", "responses differ"),
        ("c ~ x", Model("c ~ u", family="poisson"), "density"),
    ],
)
def test_pairs_that_are_refused(a, b, words):
    with pytest.raises(InputError, match=words):
        vuong(a, b)


def test_a_ratio_without_variance_is_refused():
    pair = (Model(response="y", family="poisson", params={"mu": mu}) for mu in (2.0, 3.0))
    with pytest.raises(InputError, match="same in every row"):
        vuong(*pair, {"y": [4]})


def test_the_command(cli):
    path = suite.example("veterans").path
    assert cli("vuong", path, "weibull", "loglogistic", "--format", "json").json["statistic"] < 0
    assert "positive statistic favours weibull" in cli("vuong", path, "weibull", "lognormal").out
    refused = cli("vuong", path, "weibull", "exponential")
    assert (refused.status, "nested" in refused.err) == (2, True)
