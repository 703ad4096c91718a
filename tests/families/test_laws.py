"""One table holds every family to the same laws."""

import numpy as np
import pytest
from scipy import integrate, stats

import suite
from suite.families import FAMILIES
from tests.families.cases import CASES, chance_of_zero, is_discrete, keys, log_density
from tests.support import assert_derivatives_match_differences, bound

pytestmark = pytest.mark.parametrize("family", CASES)


def draws(family, size):
    return CASES[family][1].rvs(size, random_state=1).astype(float)


def fixed_distribution(family):
    likelihood = bound(
        suite.Model(**keys(family), params=CASES[family][0]), {"y": draws(family, 1)}
    )
    return likelihood.distribution(np.zeros(0))


def test_the_table_is_whole(family):
    built_in = {name for name, f in FAMILIES.items() if f.support.single and f.is_built_in}
    assert family in built_in - {"cox", "conditional_logit"} == set(CASES)  # those have no law


def test_density_matches_scipy(family):
    params, reference = CASES[family]
    y = draws(family, 50)
    fit = suite.fit(suite.Model(**keys(family), params=params), {"y": y})
    np.testing.assert_allclose(fit.pointwise, log_density(reference, y), rtol=1e-11, atol=1e-12)


def test_tails_quantiles_and_moments_match_scipy(family):
    reference, ours = CASES[family][1], fixed_distribution(family)
    u = np.array([[1e-6], [0.02], [0.3], [0.51], [0.9], [1 - 1e-6]])
    x = reference.ppf(u)
    np.testing.assert_allclose(ours.cdf(x), reference.cdf(x), rtol=1e-8)
    np.testing.assert_allclose(ours.sf(x), reference.sf(x), rtol=1e-8, atol=1e-15)
    np.testing.assert_allclose(ours.quantile(u), x, rtol=1e-7)
    assert ours.mean()[0] == pytest.approx(reference.mean(), rel=1e-10)
    assert ours.variance()[0] == pytest.approx(reference.var(), rel=1e-4)


def test_total_probability_is_one(family):
    reference, ours = CASES[family][1], fixed_distribution(family)
    if is_discrete(reference):
        total = ours.pdf(np.arange(200.0)[:, None]).sum()
    else:
        total = integrate.quad(lambda x: ours.pdf(x)[0], *reference.support())[0]
        total += chance_of_zero(reference)
    assert total == pytest.approx(1, abs=1e-7)


def test_sampler_matches_the_distribution_function(family):
    reference = CASES[family][1]
    sample = fixed_distribution(family).sample(np.random.default_rng(2), 20_000)[0].ravel()
    grid = reference.ppf(np.linspace(0.02, 0.98, 25))
    observed = (sample <= grid[:, None]).mean(1)
    assert np.abs(observed - reference.cdf(grid)).max() < stats.kstwo(20_000).ppf(0.999)


@pytest.mark.parametrize("censored", [False, True])
def test_derivatives_match_differences(family, censored):
    rng, y = np.random.default_rng(3), draws(family, 40)
    side = np.where(y < 12, rng.integers(3, size=40), 0)
    censor = {"right": "side == 1", "left": "side == 2"} if censored else {}
    model = suite.Model(
        **keys(family), params=dict.fromkeys(CASES[family][0], "~ x"), censor=censor
    )
    assert_derivatives_match_differences(
        bound(model, {"y": y, "x": rng.normal(size=40), "side": side})
    )


def test_a_fit_recovers_its_parameters(family):
    params, reference = CASES[family]
    y = draws(family, 5_000)
    fit = suite.fit(suite.Model(**keys(family)), {"y": y})
    assert fit.status == "ok"
    assert fit.loglik >= log_density(reference, y).sum()
    for name, truth in params.items():
        row = fit.coefficients.loc[name]
        assert abs(row.estimate - truth) < 4 * row.se < 0.5 * abs(truth)


def test_every_parameter_may_differ_by_group(family):
    data = {"y": draws(family, 600), "g": ["a", "b"] * 300}
    params = dict.fromkeys(CASES[family][0], "~ g")
    fit = suite.fit(suite.Model(**keys(family), params=params), data)
    halves = [suite.fit(suite.Model(**keys(family)), {"y": data["y"][j::2]}) for j in (0, 1)]
    assert fit.loglik == pytest.approx(sum(half.loglik for half in halves), abs=1e-6)
