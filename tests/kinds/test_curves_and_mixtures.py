import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import suite
from suite import InputError, Model
from tests.support import assert_derivatives_match_differences, bound

X = np.linspace(1, 200, 80)
CURVES = [
    ("a * exp(-b * x) + c", lambda x, a, b, c: a * np.exp(-b * x) + c, [3e5, 0.02, 1e4]),
    (
        "a / (1 + exp((b - x) / c))",
        lambda x, a, b, c: a * special.expit((x - b) / c),
        [2e-4, 120, 15],
    ),
    ("a * x^b", lambda x, a, b: a * x**b, [-40, 0.3]),
    (
        "a * exp(-((x - b) / c)^2) + d * exp(-((x - e) / f)^2)",
        lambda x, a, b, c, d, e, f: (
            a * np.exp(-(((x - b) / c) ** 2)) + d * np.exp(-(((x - e) / f) ** 2))
        ),
        [10, 50, 12, 6, 140, 20],
    ),
]


@pytest.mark.parametrize(("text", "curve", "truth"), CURVES)
def test_with_no_start_it_matches_least_squares_from_the_truth(text, curve, truth):
    mean = curve(X, *truth)
    y = mean + 0.03 * mean.std() * np.random.default_rng(0).normal(size=len(X))
    residuals = y - curve(X, *optimize.curve_fit(curve, X, y, truth, xtol=1e-14, ftol=1e-14)[0])
    fit = suite.fit(Model(response="y", params={"mu": text}), {"x": X, "y": y})
    expected = stats.norm.logpdf(residuals, 0, np.sqrt(np.mean(residuals**2))).sum()
    assert (fit.status, fit.loglik) == ("ok", pytest.approx(expected, abs=1e-6))


def test_an_expression_of_another_parameter_and_a_zero_dose():
    rng = np.random.default_rng(0)
    dose = np.repeat([0.0, 1, 2, 4, 8, 16], 30)
    mean = 5 + 20 * dose**1.5 / (dose**1.5 + 3**1.5)
    data = {"dose": dose, "y": rng.normal(mean, 0.05 * mean)}
    model = Model(
        response="y",
        params={"mu": "base + top / (1 + exp(h * (log(ec) - log(dose))))", "sigma": "cv * mu"},
    )
    fit = suite.fit(model, data)
    rows = fit.coefficients.loc[["base", "top", "h", "ec", "cv"]]
    flipped = rows.estimate["h"] < 0  # the same curve, seen from its other end
    assert (
        np.abs(rows.estimate - ([25, -20, -1.5, 3, 0.05] if flipped else [5, 20, 1.5, 3, 0.05]))
        < 4 * rows.se
    ).all()
    assert_derivatives_match_differences(fit.likelihood)


@pytest.mark.parametrize("text", ["a * b * x", "a + b + 0 * x", "a * exp(b + c * x / 100)"])
def test_redundant_parameters_are_named(text):
    y = X + np.random.default_rng(0).normal(size=len(X))
    fit = suite.fit(Model(response="y", params={"mu": text}), {"x": X, "y": y})
    assert fit.status == "failed"
    assert "not identified: the data cannot separate a, b;" in fit.notes[0]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"mu": "a * log(x - 1)"}, r"log\(x - 1\) is -inf in row 0"),
        ({"mu": "a * sqrt(x - 2) + b"}, r"sqrt\(x - 2\) is nan in row 0"),
        ({"sigma": "x - 3"}, "sigma is -2 in row 0"),
    ],
)
def test_a_row_on_which_an_expression_is_undefined_is_named(params, message):
    with pytest.raises(InputError, match=message):
        suite.fit(Model(response="y", params=params), {"x": X, "y": X**2})


def test_a_mistyped_column_is_not_taken_for_a_parameter():
    with pytest.raises(InputError, match="Did you mean 'dose'"):
        suite.fit(Model(response="y", params={"mu": "a * dosee"}), {"dose": X, "y": X**2})


def test_crossing_lines_are_separated_and_ordered():
    rng = np.random.default_rng(0)
    x, upper = rng.uniform(-1, 1, 400), rng.random(400) < 0.3
    data = {"x": x, "y": np.where(upper, 0.5 - 2 * x, 3 * x) + rng.normal(0, 0.3, 400)}
    fits = [suite.fit(Model("y ~ x", components=2, shared=["sigma"]), data, seed=s) for s in (0, 1)]
    names = ["mu[1].Intercept", "mu[1].x", "mu[2].Intercept", "mu[2].x", "sigma", "weight[2]"]
    rows = fits[0].coefficients.loc[names]
    assert fits[0].k == 6
    assert (np.abs(rows.estimate - [0, 3, 0.5, -2, 0.3, 0.3]) < 4 * rows.se).all()
    np.testing.assert_allclose(
        fits[1].coefficients.estimate, fits[0].coefficients.estimate, atol=1e-6
    )
    a, b, c, d, sigma, weight = rows.estimate
    density = (1 - weight) * stats.norm.pdf(data["y"], a + b * x, sigma) + weight * stats.norm.pdf(
        data["y"], c + d * x, sigma
    )
    np.testing.assert_allclose(fits[0].pointwise, np.log(density))


@pytest.mark.parametrize(
    ("keys", "components"),
    [
        ({"family": "gamma"}, [stats.gamma(8, scale=0.1), stats.gamma(5, scale=2)]),
        ({"family": "weibull"}, [stats.weibull_min(2), stats.weibull_min(6, scale=5)]),
        ({"family": "negbin"}, [stats.nbinom(5, 0.7), stats.nbinom(20, 0.4)]),
        ({"family": "binomial", "trials": 10}, [stats.binom(10, 0.2), stats.binom(10, 0.8)]),
        ({"family": "beta"}, [stats.beta(2, 12), stats.beta(15, 5)]),
    ],
)
def test_a_mixture_of_any_family_beats_its_truth_by_little(keys, components):
    y = np.concatenate([c.rvs(200, random_state=1) for c in components])
    truth = np.log(sum(c.pmf(y) if hasattr(c, "pmf") else c.pdf(y) for c in components) / 2).sum()
    fit = suite.fit(Model(response="y", components=2, **keys), {"y": y})
    assert 0 < 2 * (fit.loglik - truth) < stats.chi2.ppf(0.999, fit.k)


def test_a_multivariate_mixture_matches_mclust():
    data = suite.example("faithful").data
    fit = suite.fit(Model(family="mvnormal", response=["eruptions", "waiting"], components=2), data)
    assert (fit.k, fit.loglik) == (
        11,
        pytest.approx(-1130.264, abs=1e-3),
    )  # Mclust(faithful, 2, "VVV")


def test_a_needless_component_is_a_boundary():
    y = np.array([3, 4, 3, 5, 4, 4, 3, 4] * 3)
    fit = suite.fit(Model(response="y", family="poisson", components=2), {"y": y})
    assert (fit.status, fit.loglik) == (
        "boundary",
        pytest.approx(stats.poisson.logpmf(y, y.mean()).sum()),
    )


def test_simulated_data_is_censored_like_the_real():
    rng = np.random.default_rng(0)
    life, end = rng.exponential(1, 2_000), rng.exponential(2, 2_000)
    data = pd.DataFrame({"y": np.minimum(life, end), "alive": life > end})
    likelihood = bound(Model(response="y", family="exponential", censor={"right": "alive"}), data)
    outcome = likelihood.simulate(np.zeros(1), rng, 20)
    assert 1 - outcome.exact.mean() == pytest.approx(1 / 3, abs=0.02)
    assert outcome.values[0].sum() / outcome.exact.sum() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("sigma", ["exp(a) + exp(c) * x", "a^2 + c^2 * x"])
def test_a_spread_that_grows_is_not_flattened_to_a_boundary(sigma):
    y = np.tile([1, -1], 40) * (1 + 3 * X)  # each standard deviation is its own size
    fit = suite.fit(Model(response="y", params={"mu": 0, "sigma": sigma}), {"x": X, "y": y})
    assert (fit.status, fit.loglik) == (
        "ok",
        pytest.approx(stats.norm.logpdf(y, 0, abs(y)).sum(), abs=1e-6),
    )


def test_a_parameter_with_no_effect_is_not_identified():
    model = Model(response="y", params={"mu": "a + b * exp(-c * x)", "b": 0})
    assert "not identified" in suite.fit(model, {"x": X, "y": np.sin(X)}).notes[0]


def test_components_that_coincide_have_no_standard_errors():
    fit = suite.fit(Model(response="y", components=2, shared=["mu"]), {"y": X})
    assert (fit.status, fit.loglik) == (
        "boundary",
        pytest.approx(stats.norm.logpdf(X, X.mean(), X.std()).sum()),
    )
    assert fit.coefficients.se.isna().all()
