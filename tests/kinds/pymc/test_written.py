"""Users' own PyMC models, against statsmodels, SciPy and conjugate answers."""

import pickle
import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytensor
import pytest
import statsmodels.api as sm
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pytensor import ifelse
from scipy import special, stats

import suite
from suite import InputError, Model
from suite.design import common_rows
from suite.kinds.pymc.compiled import FLAT_MODE, MODE, Compiled
from suite.kinds.pymc.graph import effects
from suite.likelihood.registry import bind
from suite.spec.pymc import Written

RNG = np.random.default_rng(5)
G, X = np.arange(24) // 6, RNG.normal(size=24)
Y, COUNTS = RNG.normal(size=4)[G] + RNG.normal(size=24), RNG.poisson(np.exp(1 + X / 2))
DATA = pd.DataFrame({"g": G, "x": X, "y": Y, "c": COUNTS})


@pytest.fixture(autouse=True)
def without_a_compiler():
    with pytensor.config.change_flags(mode=FLAT_MODE):
        yield


def written(body):
    with pm.Model() as model:
        body()
    return model


def poisson(prior=pm.Flat, x=X):
    return written(lambda: pm.Poisson("n", np.exp(prior("a") + prior("b") * x), observed=COUNTS))


def hierarchy():
    def body():
        means = pm.Normal("means", pm.Normal("mu", 0, 1), 1, shape=4)
        pm.Normal("y", means[G], 1, observed=Y)

    return written(body)


def bound(model):
    study = suite.Study.of({"mine": model}, DATA)
    return bind("mine", study.model("mine"), common_rows(study))


@settings(max_examples=3)
@given(scale=st.sampled_from([1e-6, 1e6, 1]), shift=st.sampled_from([2000, 0]))
def test_flat_priors_give_maximum_likelihood_in_any_units(scale, shift):
    fit = suite.fit(poisson(x=(X + shift) * scale))
    glm = sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson()).fit()
    assert (fit.estimator, fit.status, fit.k) == ("ML", "ok", 2)
    assert fit.aic == pytest.approx(glm.aic, abs=1e-6)
    slope = fit.coefficients.loc["b", ["estimate", "se"]].to_numpy(float) * scale
    assert_allclose(slope, [glm.params[1], glm.bse[1]], rtol=1e-4)


def test_it_stands_beside_declared_models():
    models = {"mine": poisson(), "same": Model("c ~ x", family="poisson")}
    models["null"] = Model("c ~ 1", family="poisson")
    result = suite.compare(models, DATA, also="cv", folds=3, jobs=1)
    mine, _, null = result.fits.values()
    assert_allclose(*result.table.loc[["mine", "same"], ["aic", "bic", "cv"]].to_numpy(), atol=1e-5)
    glm = sm.GLM(COUNTS, sm.add_constant(X), sm.families.Poisson()).fit(cov_type="HC0")
    assert_allclose(mine.with_intervals(errors="sandwich").coefficients["se"], glm.bse, rtol=1e-4)
    test = suite.lrtest(null, mine, assume_nested=True)
    assert test.p == pytest.approx(stats.chi2.sf(glm.null_deviance - glm.deviance, 1), rel=1e-4)
    assert pickle.loads(pickle.dumps(mine)).likelihood.value(mine.theta) == pytest.approx(glm.llf)


@pytest.mark.parametrize(
    "observed",
    [
        lambda a, s: pm.AR("y", [pm.math.tanh(a)], s, init_dist=pm.Normal.dist(), observed=Y),
        lambda a, s: pm.Normal("y", ifelse(a > 0, a, 2 * a), s, observed=Y),
        lambda a, s: pm.MvNormal("y", a * np.ones(2), s * np.eye(2) + 1, observed=Y.reshape(-1, 2)),
        lambda a, s: pm.NormalMixture("y", [0.3, 0.7], [a, -a], s, observed=Y),
        lambda a, s: pm.Truncated("y", pm.Normal.dist(a, s), -9, 9, observed=Y),
        lambda a, s: pm.OrderedLogistic("y", a * X, [-s, 0, s], observed=G, compute_p=False),
        lambda a, s: pm.Normal("y", learned(a), s, observed=Y),
    ],
)
def test_the_density_and_gradient_are_pymcs(observed):
    model = written(lambda: observed(pm.Flat("a"), pm.HalfFlat("s")))
    x, point = np.array([0.3, -0.2]), {"a": 0.3, "s_log__": -0.2}
    compiled, log = Compiled(Written(model)), model.logp(jacobian=False)
    expected = model.compile_fn([log, *pytensor.grad(log, model.value_vars)], mode=MODE)(point)
    found = compiled.loglik(x, np.ones(len(compiled.terms(x))))
    assert_allclose(np.hstack(found), np.hstack(expected))


def test_an_op_of_ones_own_is_given_arrays():
    class Twice(pytensor.graph.Op):
        itypes = otypes = (pytensor.tensor.dscalar,)

        def perform(self, node, inputs, storage):
            assert isinstance(inputs[0], np.ndarray)
            storage[0][0] = np.asarray(2 * inputs[0])

        def pullback(self, inputs, outputs, gradients):
            return [2 * gradients[0]]

    fit = suite.fit(written(lambda: pm.Normal("y", Twice()(pm.Flat("a") + 1), 1, observed=Y)))
    assert fit.estimates[0] == pytest.approx(Y.mean() / 2 - 1)


def learned(rate):
    def update(x, level, rate):
        return level + rate * (x - level)

    return pytensor.scan(update, [X], [np.float64(0)], [rate], return_updates=False)


def test_priors_give_a_mode_with_no_jacobian():
    fit = suite.fit(written(lambda: pm.Binomial("y", 10, pm.Beta("p", 2, 2), observed=6)))
    assert fit.estimator == "MAP"
    assert (fit.estimates[0], fit.k) == pytest.approx((7 / 12, 10 / 12), abs=1e-5)


def test_a_boundary_and_a_redundancy_are_named():
    edge = suite.fit(written(lambda: pm.Binomial("y", 10, pm.Uniform("p", 0.7, 1), observed=6)))
    assert (edge.status, edge.estimates[0]) == ("boundary", 0.7)
    assert "not identified" in suite.fit(poisson(x=1.0)).notes[0]


def test_a_later_change_of_data_leaves_the_fit_alone():
    model = written(lambda: pm.Normal("y", pm.Flat("mu"), 1, observed=pm.Data("seen", Y)))
    fit = suite.fit(model)
    pm.set_data({"seen": Y + 5}, model)
    assert fit.pointwise.to_numpy() == pytest.approx(stats.norm.logpdf(Y, Y.mean()))


def test_censoring_is_the_declared_one():
    y = Y.clip(0)

    def body():
        pm.Censored("y", pm.Normal.dist(pm.Flat("mu"), pm.HalfFlat("s")), 0, None, observed=y)

    tobit = Model(response="y", censor={"left": "y == 0"})
    table = suite.compare({"mine": written(body), "tobit": tobit}, {"y": y}).table
    assert table["loglik"]["mine"] == pytest.approx(table["loglik"]["tobit"], abs=1e-6)
    with pytest.raises(InputError, match="censored differently"):
        suite.compare({"mine": written(body), "plain": "y ~ 1"}, {"y": y})


def normal(observed, name="y"):
    return pm.Normal(name, pm.Flat(f"mu_{name}"), 1, observed=observed)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: normal(Y[::-1]), "is not the response 'y': it has .* where row 0"),
        (lambda: normal(Y[1:]), "has 23 values, and the response y has 24"),
        (lambda: (normal(Y), normal(X, "x")), "exactly one observed variable, and it has 2"),
        (lambda: pm.Potential("extra", normal(Y).sum()), "it has a Potential"),
        (lambda: pm.Normal("y", pm.Poisson("m", 3), observed=Y), "m is discrete"),
    ],
)
def test_refusals(body, words):
    with pytest.raises(InputError, match=f"model 'mine': .*{words}"):
        suite.compare({"line": "y ~ x", "mine": written(body)}, DATA)


def test_a_density_is_no_probability():
    with pytest.raises(InputError, match="'counts' gives rows a probability where 'mine' gives a"):
        counts = Model("c ~ 1", family="poisson")
        suite.compare({"counts": counts, "mine": written(lambda: normal(COUNTS))}, DATA)


def test_dropped_rows_must_be_dropped_from_it():
    data = DATA.assign(x=np.r_[np.nan, X[1:]])
    with pytest.raises(InputError, match="dropped for gaps in x"):
        suite.compare({"line": "y ~ x", "mine": written(lambda: normal(Y))}, data)
    result = suite.compare({"line": "y ~ x", "mine": written(lambda: normal(Y[1:]))}, data)
    assert result.fits["mine"].loglik == pytest.approx(stats.norm.logpdf(Y[1:], Y[1:].mean()).sum())


def test_a_study_file_cannot_name_one():
    with pytest.raises(InputError, match="for Python only"):
        Model(response="y", pymc="model.py")


@pytest.mark.parametrize(
    ("mean", "is_hierarchical"),
    [
        (lambda z: pm.Normal("u", 0, pm.HalfNormal("tau"), shape=4)[G], True),
        (lambda z: (pm.HalfNormal("tau") * z)[G], True),
        (lambda z: z[G] * X / np.sqrt(pm.Gamma("precision", 2, 2)), True),
        (lambda z: pm.math.dot(pm.Normal("root", 1, 1, shape=(4, 4)), z)[G], True),
        (lambda z: pm.Normal("a") + z[G] * X, False),
        (lambda z: pm.Normal("a") * np.exp(pm.math.dot(np.eye(4)[G], z)), False),
    ],
)
def test_a_hierarchy_is_recognized_however_it_is_written(mean, is_hierarchical):
    model = written(lambda: pm.Normal("y", mean(pm.Normal("z", shape=4)), 1, observed=Y))
    assert bool(effects(model)) == is_hierarchical


@pytest.mark.parametrize(
    "call",
    [
        suite.fit,
        suite.compare,
        suite.crosscheck,
        lambda *given: suite.compare(*given, criterion="loo", also="aic"),
    ],
)
def test_a_hierarchy_gets_no_aic(call):
    with pytest.raises(InputError, match=r"it is hierarchical.*loo or evidence"):
        call(hierarchy(), DATA)


def exact_loo(covariance):
    precision = np.linalg.inv(covariance)
    return stats.norm.logpdf(precision @ Y / precision.diagonal(), 0, precision.diagonal() ** -0.5)


def test_a_conjugate_hierarchy(tmp_path):
    def covariance(width=1):
        return width**2 + np.equal.outer(G, G) + np.eye(24)

    models = {"mine": hierarchy(), "noise": Model(response="y", params={"mu": 0, "sigma": 1})}
    quick = {"chains": 2, "draws": 800, "jobs": 1}
    result = suite.compare(models, DATA, criterion="evidence", also="loo", **quick)
    row, widths = result.table.loc["mine"], result.details["evidence"].by_width.loc["mine"]
    exact = {w: stats.multivariate_normal(cov=covariance(w)).logpdf(Y) for w in widths.index}
    assert row["log_evidence"] == pytest.approx(exact[1], abs=0.05)
    assert widths.to_dict() == pytest.approx(exact, abs=0.1)
    assert row["loo"] == pytest.approx(-2 * exact_loo(covariance()).sum(), abs=0.7)
    assert row[["loglik", "k", "aic", "aicc", "bic"]].isna().all()
    mean = np.linalg.solve(covariance(), Y).sum()
    assert result.best.coefficients["estimate"]["mu"] == pytest.approx(mean, abs=0.06)
    text = result.report(tmp_path / "report.md").read_text("utf-8")
    assert "For mine, no maximum was sought" in text
    result.save(tmp_path / "result.json")
    again = suite.load(tmp_path / "result.json")
    pd.testing.assert_frame_equal(again.table, result.table)
    pd.testing.assert_frame_equal(again.best.coefficients, result.best.coefficients)
    assert "The Bayes factor of “mine”" in again.report(tmp_path / "again.md").read_text("utf-8")


def drawn():
    """Exact draws of a normal mean under Normal(0, 1)."""
    mu = np.random.default_rng(0).normal(Y.sum() / 25, 0.2, (4, 500))
    axes = ["chain", "draw"]
    groups = {
        "posterior": {"mu": (axes, mu)},
        "observed_data": {"y": ("row", Y)},
        "log_likelihood": {"y": ([*axes, "row"], stats.norm.logpdf(Y, mu[..., None]))},
    }
    return xr.DataTree.from_dict({name: xr.Dataset(group) for name, group in groups.items()})


def test_draws_give_loo_and_nothing_else():
    table = suite.compare({"mine": drawn()}, DATA, criterion="loo").table
    assert table["loo"]["mine"] == pytest.approx(-2 * exact_loo(1 + np.eye(24)).sum(), abs=0.3)
    for criterion, words in (("aic", "given as draws"), ("evidence", "draws alone give only loo")):
        with pytest.raises(InputError, match=words):
            suite.compare(drawn(), DATA, criterion=criterion)


def test_rows_and_groups_are_not_left_out_together():
    with pytest.raises(InputError, match="a whole group out of model 'mixed', but only a row"):
        suite.compare({"mine": drawn(), "mixed": "y ~ 1 + (1 | g)"}, DATA, criterion="loo")


@pytest.mark.parametrize(
    "prior",
    [
        lambda: pm.Dirichlet("v", [2, 3, 4]),
        lambda: pm.ZeroSumNormal("v", shape=3),
        lambda: pm.Normal(
            "v", shape=3, transform=pm.distributions.transforms.ordered, initval=[-1, 0, 1]
        ),
    ],
)
def test_a_prior_integrates_to_one(prior):
    likelihood = bound(written(lambda: pm.Normal("y", prior()[0], 1, observed=Y)))
    x = stats.t.ppf(stats.qmc.Sobol(likelihood.size, rng=0).random(1024), 4)
    proper, basis = likelihood.proper_prior(), likelihood.to_coefficients
    logs = proper.log_density(np.linalg.solve(basis, x.T).T) - stats.t.logpdf(x, 4).sum(1)
    total = special.logsumexp(logs) - np.log(1024) - np.linalg.slogdet(basis).logabsdet
    assert total == pytest.approx(0, abs=0.03)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: normal(Y), "that of mu_y is flat"),
        (
            lambda: pm.Normal("y", 0, pm.Normal("s", 1, 1), observed=Y),
            "values that break sigma > 0",
        ),
    ],
)
def test_evidence_needs_proper_priors(body, words):
    with pytest.raises(InputError, match=words):
        suite.compare(written(body), DATA, criterion="evidence")


def test_the_script(capsys, monkeypatch):
    """On fewer draws, which leave its chains in doubt."""
    monkeypatch.setattr(suite, "compare", partial(suite.compare, chains=2, draws=100, jobs=1))
    script = Path(__file__).parents[3] / "models" / "hierarchical_pymc.py"
    result = runpy.run_path(str(script), run_name="__main__")["result"]
    assert "ranked by evidence" in capsys.readouterr().out
    # The least-squares slope of these balanced data is 10.47, as lme4 gives it.
    assert result.fits["robust"].coefficients["estimate"]["slope"] == pytest.approx(10.47, abs=2)
