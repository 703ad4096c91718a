"""The families whose response is labels or several columns."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import suite
from tests.support import assert_derivatives_match_differences, bound

VISITS = ["y1", "y2", "y3"]
ABUNDANCES = {
    "poisson": ({}, stats.poisson.logpmf),
    "negbin": ({"theta": 8.0}, lambda n, mu: stats.nbinom.logpmf(n, 8, 8 / (8 + mu))),
    "zip": (
        {"zi": 0.2},
        lambda n, mu: np.logaddexp(
            np.log(0.8) + stats.poisson.logpmf(n, mu), np.where(n, -np.inf, np.log(0.2))
        ),
    ),
}


def sites(counts, rng):
    data = pd.DataFrame(counts.astype(float), columns=VISITS)
    data.loc[::4, "y2"] = np.nan
    return data.assign(
        x=rng.normal(size=len(data)), **{f"d{j}": rng.normal(size=len(data)) for j in "123"}
    )


def test_multinomial_matches_scipy():
    counts, p = np.array([[3, 0, 2], [1, 4, 4]]), [0.2, 0.3, 0.5]
    model = suite.Model(family="categorical", response=["a", "b", "c"], params={"p": p})
    fit = suite.fit(model, pd.DataFrame(counts, columns=["a", "b", "c"]))
    np.testing.assert_allclose(fit.pointwise, stats.multinomial.logpmf(counts, counts.sum(1), p))


@pytest.mark.parametrize(
    ("link", "curve"),
    [
        ("logit", stats.logistic),
        ("probit", stats.norm),
        ("cloglog", stats.gumbel_l),
        ("cauchit", stats.cauchy),
    ],
)
def test_ordinal_is_a_cut_latent_variable(link, curve):
    rng = np.random.default_rng(0)
    x = rng.normal(50, 1, 3_000)
    y = np.digitize(0.8 * x + curve.rvs(size=3_000, random_state=rng), [39, 40, 41.5])
    fit = suite.fit(suite.Model("y ~ x", family="ordinal", link=link), {"y": y, "x": x})
    slope, *cuts = fit.coefficients.estimate
    cuts = np.r_[-np.inf, cuts, np.inf]
    expected = np.log(curve.cdf(cuts[y + 1] - slope * x) - curve.cdf(cuts[y] - slope * x))
    np.testing.assert_allclose(fit.pointwise, expected, atol=1e-9)
    assert (np.abs(fit.coefficients.estimate - [0.8, 39, 40, 41.5]) < 4 * fit.coefficients.se).all()


def test_occupancy_sums_over_presence():
    rng = np.random.default_rng(0)
    data = sites(rng.binomial(1, 0.3, (20, 3)), rng)
    model = suite.Model(family="occupancy", response=VISITS, params={"psi": 0.6, "p": 0.4})
    counts = data[VISITS].to_numpy()
    expected = 0.6 * np.nanprod(stats.bernoulli.pmf(counts, 0.4), 1) + 0.4 * (
        np.nansum(counts, 1) == 0
    )
    np.testing.assert_allclose(suite.fit(model, data).pointwise, np.log(expected))


@pytest.mark.parametrize(("mu", "p"), [(2.0, 0.5), (300.0, 0.4), (2_000.0, 0.002)])
@pytest.mark.parametrize("abundance", ABUNDANCES)
def test_nmixture_is_the_converged_sum_over_abundance(mu, p, abundance):
    rng = np.random.default_rng(0)
    data = sites(rng.binomial(rng.poisson(mu, (12, 1)), p, (12, 3)), rng)
    data.loc[1, VISITS] = 0
    animals, (more, log_chance) = np.arange(14_000)[:, None], ABUNDANCES[abundance]
    seen = np.nansum(stats.binom.logpmf(data[VISITS].to_numpy(), animals[..., None], p), axis=2)
    expected = special.logsumexp(log_chance(animals, mu) + seen, axis=0)
    params = {"mu": mu, "p": p} | more
    model = suite.Model(family="nmixture", response=VISITS, abundance=abundance, params=params)
    np.testing.assert_allclose(suite.fit(model, data).pointwise, expected, atol=1e-9)


@pytest.mark.parametrize("abundance", ABUNDANCES)
def test_each_abundance_is_drawn_recovered_and_saved(abundance, tmp_path):
    rng, more = np.random.default_rng(0), ABUNDANCES[abundance][0]
    model = suite.Model(family="nmixture", response=VISITS, abundance=abundance)
    truth = {"mu": 6.0, "p": 0.6} | more
    known = bound(model.replace(params=truth), sites(np.zeros((600, 3)), rng))
    data = dict(zip(VISITS, known.simulate(np.zeros(0), rng).values))
    fit = suite.fit(model, data)
    assert (np.abs(fit.estimates - list(truth.values())) < 4 * fit.coefficients.se).all()
    assert_derivatives_match_differences(fit.likelihood)
    assert pickle.loads(pickle.dumps(model.resolved_family)) is model.resolved_family
    suite.compare({"m": model}, data).save(tmp_path / "fit.json")
    assert (
        suite.load(tmp_path / "fit.json").fits["m"].model.resolved_family is model.resolved_family
    )


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"family": "occupancy", "abundance": "zip"}, "abundance is for nmixture"),
        ({"family": "nmixture", "abundance": "nb"}, "'poisson', 'negbin' or 'zip'"),
        ({"family": "nmixture", "params": {"theta": 2}}, "needs abundance = 'negbin'"),
    ],
)
def test_a_misplaced_abundance_is_refused(keys, words):
    with pytest.raises(suite.InputError, match=words):
        suite.Model(response=VISITS, **keys)


@pytest.mark.parametrize(("family", "first"), [("occupancy", "psi"), ("nmixture", "mu")])
def test_site_and_visit_covariates_are_recovered(family, first):
    rng = np.random.default_rng(1)
    data = sites(np.zeros((2_000, 3)), rng)
    state = 0.3 + 0.7 * data.x.to_numpy()[:, None]
    state = rng.binomial(1, special.expit(state)) if first == "psi" else rng.poisson(np.exp(state))
    data[VISITS] += rng.binomial(
        state, special.expit(0.2 - 0.6 * data[["d1", "d2", "d3"]].to_numpy())
    )
    data.loc[::7, "d3"] = np.nan
    model = suite.Model(
        family=family,
        response=VISITS,
        visits={"d": ["d1", "d2", "d3"]},
        params={first: "~ x", "p": "~ d"},
    )
    fit = suite.fit(model, data)
    assert (fit.status, fit.n) == ("ok", 2_000)
    assert (
        np.abs(fit.coefficients.estimate - [0.3, 0.7, 0.2, -0.6]) < 4 * fit.coefficients.se
    ).all()
    assert_derivatives_match_differences(bound(model, data[:50]))


def test_multivariate_regression_is_least_squares():
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    y = rng.multivariate_normal([0, 5, 9], [[2, 1, 0], [1, 3, -1], [0, -1, 1]], 80) + np.outer(
        x, [1, 0, 2]
    )
    design = np.c_[np.ones(80), x]
    residuals = y - design @ np.linalg.lstsq(design, y)[0]
    expected = stats.multivariate_normal(cov=residuals.T @ residuals / 80).logpdf(residuals).sum()
    model = suite.Model(family="mvnormal", response=VISITS, params={"mu": "~ x"})
    fit = suite.fit(model, pd.DataFrame(y, columns=VISITS).assign(x=x))
    assert (fit.k, fit.loglik) == (12, pytest.approx(expected, abs=1e-7))


@pytest.mark.parametrize(
    "keys",
    [
        {"family": "categorical", "formula": "g ~ x"},
        {"family": "ordinal", "formula": "g ~ x"},
        {
            "family": "ordinal",
            "formula": "g ~ x",
            "link": "cloglog",
            "params": {"threshold": "~ z"},
        },
        {"family": "mvnormal", "response": ["x", "z"], "components": 2},
    ],
)
def test_derivatives_and_samplers(keys):
    rng = np.random.default_rng(0)
    data = {
        "g": pd.Categorical(rng.choice(list("abcd"), 200), ordered=True),
        "x": rng.normal(size=200),
        "z": rng.normal(size=200),
    }
    likelihood = bound(suite.Model(**keys), data)
    assert_derivatives_match_differences(likelihood)
    distribution = likelihood.distribution(likelihood.starts[0])
    for sample, mean in zip(distribution.sample(rng, 200), distribution.mean()):
        assert sample.mean() == pytest.approx(mean.mean(), abs=4 * stats.sem(sample.ravel()))
