"""Censoring, truncation, rounding, extra zeros and mixtures, on every family that they suit."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

import suite
from tests.families.cases import CASES, chance_of_zero, is_discrete, keys, log_density
from tests.support import assert_derivatives_match_differences, bound

every_family = pytest.mark.parametrize("family", CASES)


def pointwise(family, data, params=None, **more):
    model = suite.Model(**keys(family), params=CASES[family][0] | (params or {}), **more)
    return suite.fit(model, data).pointwise.to_numpy()


@every_family
def test_censoring_with_delayed_entry(family):
    reference = CASES[family][1]
    entry, y, upper = reference.ppf([0.1, 0.55, 0.93])
    data = {
        "y": [y] * 4,
        "side": [0, 1, 2, 0],
        "upper": [y, np.inf, upper, y],
        "entry": [entry] * 4,
    }
    censor = {"right": "side == 1", "left": "side == 2"}
    exact, seen = log_density(reference, y), reference.logsf(entry)
    below = np.log(reference.cdf(y) - reference.cdf(entry))
    np.testing.assert_allclose(
        pointwise(family, data, censor=censor, truncate={"lower": "entry"}),
        np.array([exact, reference.logsf(y), below, exact]) - seen,
    )
    between = np.log(reference.cdf(upper) - reference.cdf(y))
    np.testing.assert_allclose(
        pointwise(family, data, censor={"upper": "upper"}),
        [exact, reference.logsf(y), between, exact],
    )


@every_family
def test_truncation_on_both_sides(family):
    reference = CASES[family][1]
    lower, y, upper = map(float, reference.ppf([0.1, 0.55, 0.93]))
    expected = log_density(reference, y) - np.log(reference.cdf(upper) - reference.cdf(lower))
    found = pointwise(family, {"y": [y]}, truncate={"lower": lower, "upper": upper})
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("family", [f for f in CASES if not is_discrete(CASES[f][1])])
def test_rounding(family):
    reference, y = CASES[family][1], np.array([0, 0.25, 0.5, 1])
    expected = np.log(reference.cdf(y + 0.125) - reference.cdf(y - 0.125))
    np.testing.assert_allclose(pointwise(family, {"y": y}, rounded=0.25), expected)


@every_family
def test_extra_zeros(family):
    reference = CASES[family][1]
    y = np.array([0, reference.ppf(0.7)])
    own = chance_of_zero(reference)
    rest = np.log(0.8) + log_density(reference, y[1])
    hurdle = pointwise(family, {"y": y}, {"zi": 0.2}, zero="hurdle")
    np.testing.assert_allclose(hurdle, [np.log(0.2), rest - np.log1p(-own)])
    if own:
        inflated = pointwise(family, {"y": y}, {"zi": 0.2}, zero="inflated")
        np.testing.assert_allclose(inflated, [np.log(0.2 + 0.8 * own), rest])


COMBINED = [
    ("negbin", {"zero": "inflated", "censor": {"right": "side == 1", "left": "side == 2"}}),
    ("poisson", {"zero": "hurdle", "censor": {"right": "side == 1", "left": "side == 2"}}),
    ("betabinomial", {"zero": "hurdle"}),
    ("gamma", {"zero": "hurdle", "rounded": 1}),
    ("normal", {"zero": "hurdle", "censor": {"left": "side == 2"}}),
    ("weibull", {"components": 2, "rounded": 1, "truncate": {"upper": 40}}),
    ("poisson", {"components": 2, "zero": "inflated"}),
    ("compoisson", {"zero": "hurdle", "censor": {"right": "side == 1", "left": "side == 2"}}),
    ("tweedie", {"zero": "inflated", "censor": {"left": "side == 2"}}),
    ("tweedie", {"components": 2, "zero": "hurdle"}),
]


@pytest.mark.parametrize(("family", "more"), COMBINED)
def test_combined_modifiers_form_one_distribution(family, more):
    rng = np.random.default_rng(0)
    y = np.round(CASES[family][1].rvs(60, random_state=rng)) * (rng.random(60) < 0.8)
    data = {"y": y, "side": rng.integers(3, size=60) * (y < 12)}
    likelihood = bound(suite.Model(**keys(family), **more), data)
    assert_derivatives_match_differences(likelihood)
    distribution = likelihood.distribution(likelihood.starts[0])
    sample = distribution.sample(rng, 400)[0].ravel()
    grid = np.arange(-2.0, 10)[:, None]
    np.testing.assert_allclose(distribution.cdf(grid) + distribution.sf(grid), 1)
    assert np.abs((sample <= grid).mean(1) - distribution.cdf(grid)[:, 0]).max() < 0.013
    assert distribution.mean()[0] == pytest.approx(sample.mean(), abs=4 * stats.sem(sample))


FAR = [
    ("normal", 201.5, stats.norm.logsf(100)),
    ("lognormal", np.exp(35.5), stats.norm.logsf(50)),
    ("weibull", 3e3, -(1e3**1.7)),
    ("gumbel", 2001.5, -1000.0),
    ("gamma", 6e3, mpmath.log(mpmath.gammainc(2.5, 5e3, regularized=True))),
    ("poisson", 400, mpmath.log(mpmath.gammainc(401, 0, 3, regularized=True))),
    ("negbin", 3000, mpmath.log(mpmath.betainc(3001, 2, 0, 0.6, regularized=True))),
    ("student_t", 2e90, np.log(3) - 360 * np.log(10)),
]


@pytest.mark.parametrize(("family", "y", "expected"), FAR)
def test_far_into_the_upper_tail(family, y, expected):
    found = pointwise(family, {"y": [y]}, censor={"right": "y > 0"})
    assert found[0] == pytest.approx(float(expected), rel=1e-10)


def test_a_zero_truncated_count_with_a_tiny_mean():
    found = pointwise("poisson", {"y": [1, 2]}, {"mu": 1e-17}, truncate={"lower": 0})
    np.testing.assert_allclose(found, [0, np.log(0.5e-17)], atol=1e-12)


@pytest.mark.parametrize(
    ("family", "name", "limit"),
    [
        ("negbin", "theta", stats.poisson(3)),
        ("betabinomial", "phi", stats.binom(12, 0.3)),
        ("student_t", "nu", stats.norm(1.5, 2)),
    ],
)
@pytest.mark.parametrize("huge", [1e13, 1e18, 1e100])
def test_a_huge_shape_gives_the_limit(family, name, limit, huge):
    y = np.arange(9.0)
    found = pointwise(family, {"y": y}, {name: huge})
    np.testing.assert_allclose(found, log_density(limit, y), atol=1e-10)


@pytest.mark.parametrize(
    ("link", "eta", "expected"),
    [
        ("logit", 40, -40.0),
        ("probit", 9, special.log_ndtr(-9)),
        ("cloglog", 5, -np.exp(5)),
        ("cauchit", 1e12, -np.log(np.pi * 1e12)),
    ],
)
def test_links_keep_the_complement_of_a_probability_near_one(link, eta, expected):
    model = suite.Model("y ~ 0 + offset(eta)", family="binomial", link=link)
    assert suite.fit(model, {"y": [0], "eta": [eta]}).loglik == pytest.approx(expected, rel=1e-12)


def test_an_empty_end_of_an_interval_is_refused_not_dropped():
    with pytest.raises(suite.InputError, match=r"upper is empty in row 1.*write inf"):
        pointwise("normal", {"y": [1, 2], "upper": [3, np.nan]}, censor={"upper": "upper"})
    found = pointwise(
        "normal", {"y": [-np.inf, np.nan], "upper": [3, np.nan]}, censor={"upper": "upper"}
    )
    np.testing.assert_allclose(found, [stats.norm.logcdf(3, 1.5, 2)])
