"""The marginal likelihood of every family and modifier, against integrals in SciPy."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from scipy.special import expit

import suite
from suite import Model
from tests.families.cases import CASES, log_density
from tests.families.oracles import ComPoisson, Tweedie, gengamma, gompertz
from tests.kinds.mixed.oracles import assert_is_maximum, design, grouped, laplace, on_grid
from tests.support import assert_derivatives_match_differences, bound

# Each family in SciPy, from its linear predictor and its other parameters.
LAWS = {
    "logistic": stats.logistic,
    "gumbel": stats.gumbel_r,
    "student_t": lambda eta, sigma, nu: stats.t(nu, eta, sigma),
    "normal": stats.norm,
    "lognormal": lambda eta, sigma: stats.lognorm(sigma, scale=np.exp(eta)),
    "exponential": lambda eta: stats.expon(scale=np.exp(eta)),
    "gamma": lambda eta, shape: stats.gamma(shape, scale=np.exp(eta) / shape),
    "inverse_gaussian": lambda eta, shape: stats.invgauss(np.exp(eta) / shape, scale=shape),
    "weibull": lambda eta, shape: stats.weibull_min(shape, scale=np.exp(eta)),
    "loglogistic": lambda eta, shape: stats.fisk(shape, scale=np.exp(eta)),
    "beta": lambda eta, phi: stats.beta(expit(eta) * phi, expit(-eta) * phi),
    "binomial": lambda eta: stats.binom(12, expit(eta)),
    "betabinomial": lambda eta, phi: stats.betabinom(12, expit(eta) * phi, expit(-eta) * phi),
    "poisson": lambda eta: stats.poisson(np.exp(eta)),
    "geometric": lambda eta: stats.geom(expit(-eta), loc=-1),
    "negbin": lambda eta, theta: stats.nbinom(theta, theta / (theta + np.exp(eta))),
    "negbin1": lambda eta, alpha: stats.nbinom(np.exp(eta) / alpha, 1 / (1 + alpha)),
    "compoisson": lambda eta, nu: ComPoisson(np.exp(eta), nu),
    "skew_normal": lambda eta, sigma, alpha: stats.skewnorm(alpha, eta, sigma),
    "gev": lambda eta, sigma, xi: stats.genextreme(-xi, eta, sigma),
    "genpareto": lambda eta, xi: stats.genpareto(xi, scale=np.exp(eta)),
    "gengamma": gengamma,
    "gompertz": lambda eta, shape: gompertz(np.exp(eta), shape),
    "tweedie": lambda eta, phi, power: Tweedie(np.exp(eta), phi, power),
}


def test_every_family_of_one_number_has_a_law_here():
    assert set(LAWS) == set(CASES)


def drawn(family, seed=0):
    data, rng = grouped(seed, groups=14, size=8)
    others = list(CASES[family][0].values())[1:]
    spread = 2.0 if "sigma" in CASES[family][0] and family != "lognormal" else 0.7
    data["y"] = LAWS[family](0.6 + 0.3 * data.x + spread * data.u, *others).rvs(random_state=rng)
    return data, {"family": family} | ({"trials": 12} if "binomial" in family else {})


@pytest.mark.parametrize("family", LAWS)
def test_the_default_is_the_integral_itself(family):
    data, keys = drawn(family)
    x, y = data.x.to_numpy(), data.y.to_numpy()

    def loglik(values):
        a, b, *others, sd = values
        return on_grid(
            lambda u: log_density(LAWS[family](a + b * x + u, *others), y), data.g, [sd]
        ).sum()

    fit = suite.fit(Model("y ~ x + (1 | g)", **keys), data)
    assert fit.integration == ("exact" if family in ("normal", "lognormal") else "quadrature")
    assert_is_maximum(fit, loglik)


@pytest.mark.parametrize("family", ["gamma", "negbin", "betabinomial", "student_t"])
@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_derivatives(family, integration):
    data, keys = drawn(family)
    likelihood = bound(Model("y ~ x + (x | g)", integration=integration, **keys), data)
    steps, theta = 1e-3 * np.eye(likelihood.size), likelihood.starts[0] + 0.05
    here, up, down = (likelihood.evaluate(at) for at in (theta[None], theta + steps, theta - steps))
    size = np.abs(here.hessian).max()
    np.testing.assert_allclose(here.gradient[0], (up.value - down.value) / 2e-3, atol=1e-5 * size)
    np.testing.assert_allclose(
        here.hessian[0], (up.gradient - down.gradient) / 2e-3, atol=2e-4 * size
    )


@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize("spread", [{}, {"sigma": "~ x"}])
def test_derivatives_of_a_linear_model(reml, spread):
    model = Model("y ~ x + (x | g) + (1 | c)", reml=reml, params=spread)
    assert_derivatives_match_differences(bound(model, drawn("normal")[0]))


def counts(seed=1, **shape):
    data, rng = grouped(seed, **shape)
    eta = 1 + 0.6 * data.u + (0.3 + 0.4 * data.v + 0.2 * data.u) * data.x
    data["y"] = rng.poisson(np.exp(eta + rng.normal(0, 0.7, 99)[data.h] + 0.4 * (data.c - 1.5)))
    return data, data.x.to_numpy(), data.y.to_numpy(), rng


def test_a_correlated_slope():
    data, x, y, _ = counts()

    def loglik(values):
        a, b, first, second, cor = values

        def rows(u, v):
            slope = b + second * (cor * u + np.sqrt(1 - cor**2) * v)
            return stats.poisson.logpmf(y, np.exp(a + first * u + slope * x))

        return on_grid(rows, data.g, [1, 1], 201).sum()

    assert_is_maximum(suite.fit(Model("y ~ x + (x | g)", family="poisson"), data), loglik)


def test_two_nested_factors():
    data, x, y, _ = counts()

    def loglik(values):
        a, b, inner, outer = values
        axis = np.linspace(-7, 7, 141)
        given = [
            on_grid(
                lambda u, w=w: stats.poisson.logpmf(y, np.exp(a + b * x + outer * w + u)),
                data.g,
                [inner],
                201,
            )
            for w in axis
        ]
        pairs = np.reshape(given, (len(axis), -1, 2)).sum(2)
        return special.logsumexp(pairs + stats.norm.logpdf(axis)[:, None], 0, b=0.1).sum()

    fit = suite.fit(Model("y ~ x + (1 | g) + (1 | h)", family="poisson"), data)
    assert fit.integration == "quadrature"
    assert_is_maximum(fit, loglik)


def test_crossed_factors_take_laplace():
    data, x, y, _ = counts()

    def loglik(values):
        a, b, first, second, cor, across = values
        covariance = np.outer([first, second], [first, second]) * [[1, cor], [cor, 1]]
        z = design(data, ("g", [1, x], covariance), ("c", [1], across**2))
        return laplace(lambda shift: stats.poisson.logpmf(y, np.exp(a + b * x + shift)), *z)

    fit = suite.fit(Model("y ~ x + (x | g) + (1 | c)", family="poisson"), data)
    assert fit.integration == "laplace" and "crossed factors" in fit.notes[0]
    assert fit.loglik == pytest.approx(loglik(fit.estimates), abs=1e-4)


def test_effects_on_the_mean_and_on_extra_zeros():
    data, rng = grouped(1, groups=20, size=12)
    x, y = data.x.to_numpy(), rng.poisson(np.exp(1 + 0.3 * data.x + 0.5 * data.u))
    data["y"] = y = y * (rng.random(len(y)) > expit(-0.5 + 1.5 * data.v.to_numpy()))

    def loglik(values):
        a, b, c, of_mean, of_zeros = values

        def rows(u, v):
            zi = expit(c + v)
            return np.log(zi * (y == 0) + (1 - zi) * stats.poisson.pmf(y, np.exp(a + b * x + u)))

        return on_grid(rows, data.g, [of_mean, of_zeros], 161).sum()

    keys = {"family": "poisson", "zero": "inflated", "params": {"zi": "~ 1 + (1 | g)"}}
    assert_is_maximum(suite.fit(Model("y ~ x + (1 | g)", **keys), data), loglik)


def test_an_effect_on_the_spread():
    data, rng = grouped(2)
    data["y"] = y = rng.normal(2, np.exp(0.6 * data.u))

    def loglik(values):
        return on_grid(
            lambda u: stats.norm.logpdf(y, values[0], np.exp(values[1] + u)), data.g, values[2:]
        ).sum()

    assert_is_maximum(suite.fit(Model("y ~ 1", params={"sigma": "~ (1 | g)"}), data), loglik)


def test_censoring_and_truncation():
    data, rng = grouped(3, groups=16, size=10)
    data["y"] = rng.normal(1.5 + data.u)
    data = data[data.y > 0].assign(y=lambda d: d.y.clip(upper=2.5))
    y = data.y.to_numpy()

    def loglik(values):
        def rows(u):
            law = stats.norm(values[0] + u, values[1])
            return np.where(y < 2.5, law.logpdf(y), law.logsf(y)) - law.logsf(0)

        return on_grid(rows, data.g, values[2:]).sum()

    model = Model("y ~ (1 | g)", censor={"right": "y == 2.5"}, truncate={"lower": 0})
    assert_is_maximum(suite.fit(model, data), loglik)


def test_a_curve():
    data, rng = grouped(4)
    data["t"] = t = rng.uniform(0, 5, len(data))
    data["y"] = y = rng.normal(10 * np.exp(-np.exp(-1 + 0.4 * data.u) * t), 0.5)

    def loglik(values):
        rate, top, sigma, sd = (values[names.index(name)] for name in wanted)
        return on_grid(
            lambda u: stats.norm.logpdf(y, top * np.exp(-np.exp(rate + u) * t), sigma),
            data.g,
            [sd],
            1601,
        ).sum()

    fit = suite.fit(
        Model(response="y", params={"mu": "a * exp(-exp(r) * t)", "r": "~ (1 | g)"}), data
    )
    names, wanted = (
        list(fit.coefficients.index),
        ["r.Intercept", "a", "sigma", "r.sd(Intercept | g)"],
    )
    assert_is_maximum(fit, loglik)


def test_ordered_grades():
    data, rng = grouped(5, size=9)
    data["y"] = y = np.digitize(data.x + 1.5 * data.u + rng.logistic(size=len(data)), [-1, 1])

    def loglik(values):
        b, low, high, sd = values
        cuts, eta = np.array([-np.inf, low, high, np.inf]), b * data.x.to_numpy()
        return on_grid(
            lambda u: np.log(expit(cuts[y + 1] - eta - u) - expit(cuts[y] - eta - u)), data.g, [sd]
        ).sum()

    assert_is_maximum(suite.fit(Model("y ~ x + (1 | g)", family="ordinal"), data), loglik)


def test_each_level_of_a_choice_has_a_correlated_effect():
    data, rng = grouped(6, groups=25, size=14)
    scores = np.array([0 * data.u, 1.2 * data.u, 1.2 * data.v]) + rng.gumbel(size=(3, len(data)))
    y = scores.argmax(0)
    data["y"] = np.array(list("abc"))[y]

    def loglik(values):
        a, b, first, second, cor = values

        def rows(u, v):
            etas = np.hstack(
                [0 * u, a + first * u, b + second * (cor * u + np.sqrt(1 - cor**2) * v)]
            )
            return special.log_softmax(etas, axis=1)[:, y]

        return on_grid(rows, data.g, [1, 1], 101).sum()

    fit = suite.fit(Model("y ~ (1 | g)", family="categorical"), data)
    assert fit.coefficients.index[-1] == "p[b].cor(Intercept, p[c].Intercept | g)"
    assert_is_maximum(fit, loglik)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_an_effect_on_detection_reaches_every_visit(integration):
    data, rng = grouped(7, size=10)
    effort = rng.normal(size=(3, len(data)))
    chances = expit(0.7 * effort + 1.2 * data.u.to_numpy())
    seen = (rng.random(effort.shape) < chances) * (rng.random(len(data)) < 0.7)
    for j in range(3):
        data[f"y{j}"], data[f"e{j}"] = 1.0 * seen[j], effort[j]

    def rows(values, u):
        psi, a, b = values[:3]
        given = sum(stats.bernoulli.logpmf(seen[j], expit(a + b * effort[j] + u)) for j in range(3))
        return np.log(psi * np.exp(given) + (1 - psi) * ~seen.any(0))

    def loglik(values):
        if integration == "laplace":
            return laplace(lambda u: rows(values, u), *design(data, ("g", [1], values[3] ** 2)))
        return on_grid(lambda u: rows(values, u), data.g, values[3:]).sum()

    keys = {"params": {"p": "~ e + (1 | g)"}, "visits": {"e": ["e0", "e1", "e2"]}}
    model = Model(response=["y0", "y1", "y2"], family="occupancy", integration=integration, **keys)
    fit = suite.fit(model, data)
    if integration == "auto":
        assert_is_maximum(fit, loglik)
    else:
        best = loglik(fit.estimates)
        assert fit.loglik == pytest.approx(best, abs=1e-4)
        assert all(
            loglik(fit.estimates + step) < best for step in 0.03 * np.r_[np.eye(4), -np.eye(4)]
        )


def test_a_family_of_ones_own():
    def logpdf(y, scale):
        return np.log(y) - 2 * np.log(scale) - y**2 / (2 * scale**2)

    data, rng = grouped(8)
    data["y"] = y = rng.rayleigh(np.exp(0.5 * data.u))

    def loglik(values):
        return on_grid(
            lambda u: stats.rayleigh.logpdf(y, scale=np.exp(values[0] + u)), data.g, values[1:]
        ).sum()

    family = suite.Family("rayleigh", {"scale": "log"}, "positive", logpdf)
    assert_is_maximum(suite.fit(Model("y ~ (1 | g)", family=family), data), loglik)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
@pytest.mark.parametrize("ratio", [1e2, 1e4])
def test_groups_that_differ_far_more_than_their_rows(ratio, integration):
    """Each group's effect is then as good as known, and the errors are those of a plain sample."""
    data, rng = grouped(10)
    data["y"] = ratio * data.u + rng.logistic(size=len(data))
    table = suite.fit(
        Model("y ~ (1 | g)", family="logistic", integration=integration), data
    ).coefficients
    sd = data.groupby("g").y.mean().std(ddof=0)
    np.testing.assert_allclose(table.se.iloc[[0, 2]], sd / np.sqrt([12, 24]), rtol=3e-3)


def test_groups_that_are_nearly_all_of_one_outcome():
    """Their integrands are steps, on which few nodes and Laplace's method are far off."""
    data, rng = grouped(9, groups=60)
    data["y"] = y = rng.binomial(1, expit(data.x + 7 * data.u))

    def loglik(values):
        eta = values[0] + values[1] * data.x.to_numpy()
        return on_grid(
            lambda u: special.log_expit((2 * y - 1) * (eta + u)), data.g, values[2:], 2001
        ).sum()

    model = Model("y ~ x + (1 | g)", family="binomial")
    fit = suite.fit(model, data)
    assert_is_maximum(fit, loglik)
    assert abs(suite.fit(model.replace(integration="laplace"), data).loglik - fit.loglik) > 0.5


@pytest.mark.parametrize(
    "keys", [{}, {"family": "poisson"}, {"family": "poisson", "integration": "laplace"}]
)
def test_a_weight_repeats_a_row_within_its_group(keys):
    data, *_, rng = counts()
    data["w"] = rng.integers(1, 4, len(data))
    weighted = suite.fit(Model("y ~ x + (1 | g)", weights="w", **keys), data)
    repeated = suite.fit(Model("y ~ x + (1 | g)", **keys), data.loc[data.index.repeat(data.w)])
    assert weighted.loglik == pytest.approx(repeated.loglik, abs=1e-6)
    pd.testing.assert_frame_equal(weighted.coefficients, repeated.coefficients, rtol=1e-4)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_parts_of_a_large_data_set_add_up(integration, monkeypatch):
    data, model = counts()[0], Model("y ~ x + (1 | h/g)", family="poisson", integration=integration)
    whole = suite.fit(model, data)
    monkeypatch.setattr("suite.kinds.mixed.marginal._PART", 20)
    cut = suite.fit(model, data)
    assert len(cut.likelihood.marginal.parts) > 2
    pd.testing.assert_frame_equal(cut.coefficients, whole.coefficients, rtol=1e-4)
    np.testing.assert_allclose(cut.pointwise, whole.pointwise, atol=1e-5)
