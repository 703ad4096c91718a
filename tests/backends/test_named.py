"""`to_pymc()` under PyMC's own functions, against SciPy's densities and exact posteriors."""

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import special, stats

import suite
from suite import InputError, Model
from suite.backends.pymc.named import named_model
from suite.backends.pymc.sampler import ThetaDensity
from suite.priors import default_priors
from tests.families.cases import CASES, keys, log_density
from tests.support import bound

FAST = {"mode": "FAST_COMPILE"}
RNG = np.random.default_rng(0)
X, G = RNG.normal(size=60), np.arange(60) // 6
DATA = pd.DataFrame({"x": X + 50, "g": G, "f": list("abc") * 20, "w": 1 + G % 2, "cut": G < 2})
DATA["t"] = RNG.weibull(1.5, 60) * np.exp(0.3 * X)
DATA["c"] = RNG.poisson(np.exp(1 + 0.3 * X)) * (RNG.random(60) < 0.7)
DATA["y"] = RNG.normal(RNG.normal(size=10)[G] + (1 + RNG.normal(size=10)[G]) * X)
DATA["two"] = RNG.normal(6 * (G < 4))
DATA["up"], DATA["grade"] = DATA.t + 0.5 * DATA.cut, np.digitize(DATA.y, [-1, 0, 1])
DATA["gappy"] = DATA.t.where(G > 0)


def at(model, outputs, values):
    """Of the model without its transforms, at the parameters' own values."""
    plain = remove_value_transforms(model)
    function = plain.compile_fn(
        outputs(plain), inputs=plain.value_vars, on_unused_input="ignore", **FAST
    )
    return function({rv.name: np.asarray(values[rv.name], float) for rv in plain.free_RVs})


def drawn(model, values, draws=1):
    """New responses, given the parameters."""
    given = pm.do(model, {rv: np.asarray(values[rv.name], float) for rv in model.free_RVs})
    return pm.draw(given.observed_RVs[0], draws, random_seed=0, **FAST)


@pytest.mark.parametrize("family", CASES)
def test_every_family_has_scipys_density_and_draws(family):
    values, reference = CASES[family]
    y = reference.ppf(np.linspace(0.1, 0.9, 30))
    likelihood = bound(Model(**keys(family)), {"y": y})
    model = named_model(likelihood, default_priors(likelihood, likelihood.starts[0], None), None)
    values = values | {"shifted_logit(power)": special.logit(values.get("power", 1.5) - 1)}
    assert at(model, lambda m: m.observedlogp, values) == pytest.approx(
        log_density(reference, y).sum()
    )
    new = drawn(model, values, 20)
    assert np.mean(new <= y[15]) == pytest.approx(reference.cdf(y[15]), abs=0.07)


MODELS = {
    "NegativeBinomial": Model("c ~ x + f + offset(log(w))", family="negbin", weights="w"),
    "zero_inflated_poisson": Model("c ~ x", family="poisson", zero="inflated"),
    "zero_hurdle_poisson": Model("c ~ 1", family="poisson", zero="hurdle", params={"zi": "~ x"}),
    "Censored": Model("t ~ x", family="weibull", censor={"right": "cut"}),
    "censored_gamma": Model("t ~ x", family="gamma", censor={"upper": "up"}),
    "truncated_normal": Model("t ~ 1", params={"sigma": 1}, truncate={"lower": 0}),
    "LogNormal": Model("log(t) ~ x"),
    "transformed_normal": Model("sqrt(t) ~ x"),
    "rounded_normal": Model("c ~ x", rounded=1),
    "Mixture": Model(response="two", components=2),
    "Categorical": Model("f ~ x", family="categorical"),
    "Categorical in order": Model("grade ~ x", family="ordinal", link="probit"),
    "Normal": Model(response="t", params={"mu": "a * exp(b * x) + d * (f == 'a')"}),
    "zero_inflated_negbin": Model(
        response="c",
        family="negbin",
        zero="inflated",
        params={"mu": "exp(a + b * (x - 50))", "theta": 5},
    ),
    "MultivariateNormal": Model(response=["y", "t"], family="mvnormal"),
    "mvnormal": Model(response=["y", "gappy"], family="mvnormal", missing="fiml"),
    "correlated": Model("y ~ x", correlation="exchangeable(g)"),
}


@pytest.mark.parametrize("name", MODELS)
def test_modifiers_curves_and_kinds_peak_where_the_fit_does(name):
    """With flat priors, the model starts at the estimate."""
    fit = suite.fit(MODELS[name], DATA)
    model = fit.to_pymc(default_priors=False)
    assert f"~ {name.split()[0]}(" in model.str_repr().splitlines()[-1]
    logp = model.logp(jacobian=False)
    outputs = [logp, *pt.grad(logp, model.value_vars)]
    value, *slopes = model.compile_fn(outputs, inputs=model.value_vars, **FAST)(
        model.initial_point()
    )
    assert value == pytest.approx(fit.loglik)
    assert slopes == pytest.approx(np.zeros(fit.size), abs=0.05)
    assert set(fit.coefficients.index) <= set(model.named_vars)
    prior = pm.draw(fit.to_pymc().observed_RVs[0], 3, random_seed=0, **FAST)
    assert len(prior) == 3 and np.isfinite(prior).mean() > 0.9


def test_the_gradient_of_a_density_that_pymc_lacks():
    model = suite.fit(MODELS["zero_inflated_poisson"], DATA).to_pymc()
    a, b, zi = 0.3, 0.01, 0.2
    found = at(
        model,
        lambda m: pt.grad(m.observedlogp, m.value_vars),
        {"mu.Intercept": a, "mu.x": b, "zi": zi},
    )

    def loglik(zi, b, a):
        return np.log(
            zi * (DATA.c == 0) + (1 - zi) * stats.poisson.pmf(DATA.c, np.exp(a + b * DATA.x))
        ).sum()

    steps = 1e-7 * np.eye(3)
    expected = [
        (loglik(*np.add((zi, b, a), h)) - loglik(*np.subtract((zi, b, a), h))) / 2e-7 for h in steps
    ]
    assert found == pytest.approx(expected, rel=1e-6)


def test_the_default_priors_are_those_that_sample_uses():
    fit = suite.fit(Model("y ~ x + f", priors={"mu.f[b]": "Normal(0, 1)"}), DATA)
    defaults = default_priors(fit.likelihood, fit.theta, fit.observed_covariance)
    model, thetas = fit.to_pymc(), fit.theta + RNG.normal(size=(3, fit.size))
    found = []
    for *raw, log_sigma in thetas @ fit.likelihood.to_coefficients.T:
        values = dict(zip(fit.coefficients.index, [*raw, np.exp(log_sigma)]))
        found.append(at(model, lambda m: m.logp(), values) + log_sigma)
    assert np.diff(found) == pytest.approx(np.diff(ThetaDensity(fit.objective, defaults)(thetas)))


def test_random_effects_are_latent_variables_with_the_declared_covariance():
    priors = {f"mu.sd({term} | g)": "HalfNormal(2)" for term in ("Intercept", "x")}
    data = DATA.assign(x=X + 2)
    model = suite.fit(Model("y ~ x + (1 + x | g)", priors=priors), data).to_pymc()
    names = [f"mu.({term} | g)" for term in ("Intercept", "x")]
    values = dict(zip(priors, (2.0, 0.5))) | {"mu.cor(Intercept, x | g)": -0.3}
    values |= {"mu.Intercept": 0.1, "mu.x": 0.7, "sigma": 1.3}
    values |= {f"{name}_standard": row for name, row in zip(names, np.eye(2, 10))}
    a, b, logp = at(
        model, lambda m: [*m.replace_rvs_by_values([m[n] for n in names]), m.observedlogp], values
    )
    assert np.array([a, b]) @ np.array([a, b]).T == pytest.approx(
        np.array([[4, -0.3], [-0.3, 0.25]])
    )
    assert logp == pytest.approx(
        stats.norm.logpdf(data.y, 0.1 + a[G] + (0.7 + b[G]) * data.x, 1.3).sum()
    )


def test_a_prior_is_truncated_to_its_parameters_range():
    model = suite.fit(
        Model(response="y", params={"mu": 0}, priors={"sigma": "Cauchy(0, 2)"}), DATA
    ).to_pymc()
    assert at(model, lambda m: m.varlogp, {"sigma": 3}) == pytest.approx(
        stats.halfcauchy.logpdf(3, 0, 2)
    )
    assert np.isfinite(model.compile_logp(**FAST)(model.initial_point()))


def test_new_predictors_can_be_set():
    model = suite.fit(Model("c ~ x", family="poisson"), DATA).to_pymc()
    pm.set_data({"mu_design": [[0.0], [3.0]]}, model, coords={"row": range(2)})
    new = drawn(model, {"mu.Intercept": 1, "mu.x": 0.5}, 500)
    assert new.mean(0) == pytest.approx(np.exp([1, 2.5]), rel=0.07)


def test_pymcs_workflow_gives_the_conjugate_answers():
    frogs = Model(response="y", family="binomial", trials=10, priors={"p": "Beta(2, 2)"})
    how = {"compile_kwargs": FAST, "random_seed": 0}
    with suite.fit(frogs, {"y": [6]}).to_pymc():
        prior = pm.sample_prior_predictive(500, **how)
        trace = pm.sample_smc(300, chains=1, cores=1, progressbar=False, **how)
        pm.compute_log_likelihood(trace, progressbar=False, compile_kwargs=FAST)
        new = pm.sample_posterior_predictive(trace, progressbar=False, **how)
    assert prior["prior_predictive"]["y"].var() == pytest.approx(
        stats.betabinom.var(10, 2, 2), rel=0.15
    )
    p = trace["posterior"]["p"].values
    assert p.mean() == pytest.approx(8 / 14, abs=0.03)
    assert trace["log_likelihood"]["y"].values[..., 0] == pytest.approx(
        stats.binom.logpmf(6, 10, p)
    )
    assert new["posterior_predictive"]["y"].mean() == pytest.approx(80 / 14, abs=0.5)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Model("y ~ x + (1 | g)", reml=True), "to_pymc needs the density of the data, and REML"),
        (Model(response="c", family="poisson", params={"mu": 2}), "no free parameter"),
    ],
)
def test_what_cannot_be_written_is_refused(model, words):
    with pytest.raises(InputError, match=words):
        suite.fit(model, DATA).to_pymc()
