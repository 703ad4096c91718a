"""Every constant of a declared prior, against marginal likelihoods that SciPy finds on its own."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special, stats

import suite
from suite import InputError, Model
from suite.design import common_rows
from suite.likelihood.registry import bind
from suite.numerics import maximize
from suite.priors import objective_of
from suite.priors.laws import Truncated, widened
from suite.priors.proper import proper_prior
from suite.spec.priors import KINDS, read_prior

RNG = np.random.default_rng(3)
Y, X = RNG.normal(1, 1, 12), RNG.normal(size=12)
PAIR = pd.DataFrame({"a": Y, "b": Y / 2 + X})
GROUPS = pd.DataFrame({"g": np.arange(48) // 4, "x": np.tile([1.0, 2, 4, 7], 12)})
GROUPS["y"] = RNG.normal(size=48) + 2 * Y.repeat(4) - 2 + X.repeat(4) * GROUPS["x"] / 2


def bound(model, data):
    return bind("model", model, common_rows(suite.Study.of(model, data)))


def uniforms(dimensions, count=2**15):
    return stats.qmc.Sobol(dimensions, rng=1).random(count).T


def ours(model, data):
    """The integral of the likelihood times our prior, by quasi-random importance sampling."""
    likelihood = bound(model, data)
    posterior = objective_of(likelihood)
    (mode,), top = maximize(posterior, posterior.starts[:1])
    root = 1.3 * np.linalg.cholesky(np.linalg.inv(-top.hessian[0]))
    z = stats.t.ppf(uniforms(likelihood.size, 2048).T, 4)
    theta = likelihood.arranged(mode) + z @ root.T
    logs = likelihood.evaluate(theta, 0).value + proper_prior(likelihood, 0).log_density(theta)
    logs -= stats.t.logpdf(z, 4).sum(1) - np.log(root.diagonal()).sum()
    return special.logsumexp(logs) - np.log(len(z))


def averaged(logliks):
    return pytest.approx(special.logsumexp(logliks) - np.log(len(logliks)), abs=0.03)


def test_a_prior_is_cut_to_the_range_of_its_parameter():
    model = Model(response="y", params={"mu": 1}, priors={"sigma": "Normal(0.5, 2)"})
    sigma = stats.truncnorm(-0.25, np.inf, 0.5, 2).ppf(uniforms(1)[0])
    assert ours(model, {"y": Y}) == averaged(stats.norm.logpdf(Y[:, None], 1, sigma).sum(0))


@pytest.mark.parametrize("link", ["log", "identity", "sqrt", "inverse"])
def test_the_link_of_a_constant_does_not_matter(link):
    counts = np.array([3, 1, 4, 2, 5])
    model = Model(response="y", family="poisson", link=link, priors={"mu": "Normal(1, 3)"})
    mu = stats.truncnorm(-1 / 3, np.inf, 1, 3).ppf(uniforms(1)[0])
    assert ours(model, {"y": counts}) == averaged(stats.poisson.logpmf(counts[:, None], mu).sum(0))


def test_dirichlet():
    counts, a = np.array([3, 9, 5, 4]), np.array([1, 2, 3, 1.5])
    model = Model(response="y", family="categorical", priors={"p": "Dirichlet([1, 2, 3, 1.5])"})
    ways = special.gammaln(22) - special.gammaln(counts + 1).sum()
    exact = stats.dirichlet_multinomial.logpmf(counts, a, 21) - ways
    assert ours(model, {"y": np.repeat(list("abcd"), counts)}) == pytest.approx(exact, abs=0.02)


def test_thresholds_are_in_order():
    counts = np.array([3, 6, 5, 4])
    model = Model(response="y", family="ordinal", priors={"threshold": "Normal(0, 2)"})
    cuts = special.expit(np.sort(stats.norm.ppf(uniforms(3), 0, 2), axis=0))
    logliks = counts @ np.log(np.diff(cuts, axis=0, prepend=0, append=1))
    assert ours(model, {"y": np.repeat([1, 2, 3, 4], counts)}) == averaged(logliks)


@pytest.mark.parametrize("centres", [(0, 0), (-1, 2), (2, -1)])
def test_every_labelling_of_a_mixture_counts(centres):
    y = np.r_[Y[:5] - 4, Y[5:] + 2]
    priors = {f"mu[{j}]": f"Normal({centre}, 3)" for j, centre in enumerate(centres, 1)}
    priors["weight"] = "Dirichlet([2, 2])"
    model = Model(response="y", components=2, params={"sigma": 1}, priors=priors)
    *u, share = uniforms(3, 2**17)
    first, second = (
        stats.norm.pdf(y[:, None], stats.norm.ppf(v, c, 3)) for v, c in zip(u, centres)
    )
    weight = stats.beta.ppf(share, 2, 2)
    assert ours(model, {"y": y}) == averaged(np.log(weight * first + (1 - weight) * second).sum(0))


def normal_logliks(values, covariances):
    """Of rows of values with mean 0, under each covariance."""
    squares = np.einsum("kij,ij->k", np.linalg.inv(covariances), values.T @ values)
    return -(squares + len(values) * np.linalg.slogdet(2 * np.pi * covariances).logabsdet) / 2


def test_correlated_effects():
    priors = {
        "mu.sd(Intercept | g)": "HalfNormal(2)",
        "mu.sd(x | g)": "Exponential(1)",
        "mu.cor(Intercept, x | g)": "Normal(0.2, 0.8)",
    }
    model = Model("y ~ 0 + (x | g)", params={"sigma": 1}, priors=priors)
    u = uniforms(3)
    a, b = stats.halfnorm.ppf(u[0], 0, 2), stats.expon.ppf(u[1])
    both = a * b * stats.truncnorm.ppf(u[2], -1.5, 1, 0.2, 0.8)
    columns = np.c_[np.ones(4), GROUPS["x"][:4]]
    covariances = columns @ np.array([[a**2, both], [both, b**2]]).T @ columns.T + np.eye(4)
    logliks = normal_logliks(GROUPS["y"].to_numpy().reshape(-1, 4), covariances)
    assert ours(model, GROUPS) == averaged(logliks)


def test_a_covariance_is_positive_definite():
    priors = {"mu[a]": "Normal(1, 0.001)", "mu[b]": "Normal(0.5, 0.001)", "a ~~ b": "Normal(0, 1)"}
    priors |= {"a ~~ a": "Gamma(3, 2)", "b ~~ b": "Gamma(3, 2)"}
    u = uniforms(3)
    (a, b), both = stats.gamma.ppf(u[:2], 3, scale=0.5), stats.norm.ppf(u[2])
    covariances = np.array([[a, both], [both, b]]).T[a * b > both**2]
    logliks = normal_logliks(PAIR.to_numpy() - [1, 0.5], covariances)
    assert ours(Model(response=["a", "b"], family="mvnormal", priors=priors), PAIR) == averaged(
        logliks
    )


def test_a_correlation_with_a_range_of_its_own():
    keys = {"correlation": "exchangeable(g)", "params": {"sigma": 3}}
    model = Model("y ~ 0", priors={"rho": "Uniform(-1, 1)"}, **keys)
    rho = -1 / 3 + 4 / 3 * uniforms(1)[0, :, None, None]
    logliks = normal_logliks(
        GROUPS["y"].to_numpy().reshape(-1, 4), 9 * (rho + (1 - rho) * np.eye(4))
    )
    assert ours(model, GROUPS) == averaged(logliks)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Model("y ~ x", priors={"mu.*": "Normal(0, 1)"}), "mu.Intercept, sigma has none"),
        (
            Model(
                "y ~ 0 + (x | g)",
                params={"sigma": 1},
                priors={"mu.sd(Intercept | g)": "HalfNormal(2)", "mu.sd(x | g)": "HalfNormal(2)"},
            ),
            r"mu.cor\(Intercept, x \| g\) has none",
        ),
        (
            Model(
                "y ~ 0", params={"sigma": 3}, correlation="ar1(t | g)", priors={"rho": "Normal()"}
            ),
            "the sign of one of its parameters has no effect",
        ),
    ],
)
def test_refusals(model, words):
    with pytest.raises(InputError, match=words):
        proper_prior(bound(model, GROUPS.assign(t=np.arange(48) * 2)), 0)


@pytest.mark.parametrize("name", [name for name in KINDS if name != "Dirichlet"])
@given(width=st.floats(0.5, 2), start=st.floats(0.1, 0.5))
def test_the_mass_of_an_interval_is_the_integral_of_the_density(name, width, start):
    values = {"lower": 0, "upper": 3, "mu": 0.3}
    arguments = (f"{key}={values.get(key, 2.5)}" for key in KINDS[name].arguments)
    prior = widened(read_prior(f"{name}({', '.join(arguments)})"), width)
    area, _ = integrate.fixed_quad(lambda x: np.exp(prior.logpdf(x)), start, 0.9, n=40)
    assert Truncated(prior, start, 0.9).mass == pytest.approx(area, rel=1e-6)
