"""Quantiles and chances of counts, and the means that transformed responses have or lack."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import InputError, Model
from suite.response.inverting import inverse_of
from suite.spec import expression
from suite.spec.syntax import parse
from tests.inference import examples
from tests.inference.examples import fitted


def test_the_chance_of_many_successes_uses_each_rows_trials():
    data = {"g": list("aabb"), "y": [3, 5, 9, 4], "n": [10, 10, 15, 5]}
    fit = suite.fit(Model("y ~ g", family="binomial", trials="n"), data)
    new, law = {"g": ["a", "b"], "n": [20, 8]}, stats.binom([20, 8], [0.4, 0.65])
    assert_allclose(fit.predict(new, survival=5)["estimate"], law.sf(5), rtol=1e-6)
    assert_allclose(fit.predict(new, quantile=0.9)["estimate"], law.ppf(0.9))
    assert_allclose(fit.predict({"g": ["a"]}, parameter="p")["estimate"], 0.4, rtol=1e-6)
    with pytest.raises(InputError, match="unknown column 'n'"):
        fit.predict({"g": ["a"]}, survival=5)
    with pytest.raises(InputError, match="depends on 'n'"):
        fit.means("g", survival=5)


@pytest.mark.parametrize(
    ("counts", "share"), [([0, 1, 0], 0.1), ([2, 9, 4], 0.5), ([990, 1010], 0.9)]
)
def test_a_quantile_of_counts_is_where_the_band_of_survival_crosses(counts, share):
    fit, mean = suite.fit(Model("y ~ 1", family="poisson"), {"y": counts}), np.mean(counts)
    middle = stats.poisson.ppf(share, mean)
    k = np.arange(max(middle - 80, 0), middle + 80)
    k = k[stats.poisson.sf(k, mean) > 1e-12]
    chance = stats.poisson.sf(k, mean)  # whose slope in the mean is the probability of k
    se = stats.poisson.pmf(k, mean) * np.sqrt(mean / len(counts)) / (chance * -np.log(chance))
    half = special.ndtri(0.975) * se
    ends = [k[(chance ** np.exp(h) <= 1 - share).argmax()] for h in (half, -half)]
    found = fit.predict(quantile=share).iloc[0]
    assert found[["estimate", "lower", "upper"]].tolist() == [middle, *ends]


def test_a_quantile_of_counts_is_read_from_the_averaged_chances():
    models = {name: Model("days ~ 1", family=name) for name in ("negbin", "geometric")}
    result = suite.compare(models, examples.data("absences"))
    mean, theta = result.fits["negbin"].predict().iloc[0][["mean", "theta"]]
    k, weight = np.arange(300), result.table["weight"]["negbin"]
    below = weight * stats.nbinom.cdf(k, theta, theta / (theta + mean))
    below += (1 - weight) * stats.geom.cdf(k + 1, 1 / (1 + mean))
    assert result.predict(quantile=0.99)["estimate"].iloc[0] == (below >= 0.99).argmax()
    with pytest.raises(InputError, match="a quantile of counts moves in steps"):
        result.effects(quantile=0.5)


@pytest.mark.parametrize(
    ("response", "keys"),
    [
        ("1 / rate", {}),
        ("rate^-0.5", {}),
        ("log(rate)", {"family": "student_t", "params": {"nu": 5}}),
        ("log(rate)", {"family": "logistic", "params": {"sigma": 1.1}}),
        ("1 / rate", {"family": "gamma", "params": {"shape": 0.9}}),
    ],
)
def test_a_tail_may_be_too_heavy_for_a_mean(response, keys):
    fit = fitted("puromycin", f"{response} ~ state", **keys)
    assert np.isposinf(fit.predict(interval=True)["mean"]).all()
    assert np.isfinite(fit.effects(quantile=0.5).table["se"]).all()
    with pytest.raises(InputError, match="no finite mean"):
        fit.effects()


@pytest.mark.parametrize(
    ("response", "keys", "mean"),
    [
        ("scale(rate)", {}, lambda p: examples.data("puromycin")["rate"].mean()),
        ("log(rate / 100)", {}, lambda p: 100 * np.exp(p["mu"] + p["sigma"] ** 2 / 2)),
        ("log(rate)", {"family": "logistic"}, lambda p: np.exp(p["mu"]) / np.sinc(p["sigma"])),
        ("1 / rate", {"family": "gamma"}, lambda p: p["shape"] / (p["shape"] - 1) / p["mu"]),
    ],
)
def test_a_lighter_one_keeps_it(response, keys, mean):
    found = fitted("puromycin", f"{response} ~ 1", **keys).predict().iloc[0]
    assert found["mean"] == pytest.approx(mean(found), rel=1e-6)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(
        [
            "(y - 3) / 2",
            "-1 / y",
            "(y^0.3 - 1) / 0.3",
            "(y - 4)^3",
            "(1 - y)^2",
            "5 - 2 * log(y + 1)",
        ]
    ),
    st.floats(1.5, 50),
)
def test_an_inverse_undoes_its_expression(text, y):
    tree = parse(text)
    value = expression.evaluate(tree, lambda _: np.array([y]))
    assert inverse_of(tree, 2.0)(value) == pytest.approx([y], rel=1e-9)


def test_a_column_that_comes_twice_is_inverted_by_search():
    fit = fitted("puromycin", "rate + log(rate) ~ 1")
    median = fit.predict(quantile=0.5)["estimate"].iloc[0]
    assert median + np.log(median) == pytest.approx(fit.estimates[0])
