"""Predictions, resampling, priors, simulation and handovers of models with random effects."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from statsmodels.tools.numdiff import approx_fprime

import suite
from suite import Model
from tests.kinds.mixed.oracles import design, grouped, on_grid

SLEEP, HERDS = (suite.example(name).data for name in ("sleep", "herds"))
HERD = Model("cases ~ factor(period) + (1 | herd)", family="binomial", trials="size")


def test_laplace_and_its_predictions_are_glmmtmbs():
    # g <- glmmTMB(cbind(incidence, size - incidence) ~ period + (1 | herd), cbpp, binomial), 1.1.14
    fit = suite.fit(HERD.replace(integration="laplace"), HERDS)
    assert fit.loglik == pytest.approx(-92.0262819, abs=1e-6)
    assert_allclose(fit.coefficients.se[:4], [0.232472, 0.306642, 0.326638, 0.427437], rtol=1e-4)
    # predict(g, new, type = "response", se.fit = TRUE)
    found = fit.predict({"period": [1, 2], "herd": [1, 2], "size": [1, 1]}, interval=True)
    assert_allclose(found[["mean", "se"]], [[0.308208, 0.080666], [0.06358, 0.0262]], rtol=1e-4)


def test_a_new_group_is_averaged_over():
    fit = suite.fit(HERD, HERDS)
    eta, sd = fit.estimates[0], fit.estimates[-1]
    average = stats.norm(eta, sd).expect(special.expit)
    known = special.expit(eta + fit.random_effects["mode"][2])
    new = {"period": [1, 1], "herd": ["3", "elsewhere"], "size": [10, 10]}
    assert_allclose(fit.predict(new)[["mean", "p"]], np.outer([known, average], [10, 1]), rtol=1e-8)
    alone = {"period": [1], "size": [1]}
    assert fit.predict(alone, groups="average")["mean"][0] == pytest.approx(average)
    assert fit.predict(alone, groups="zero")["mean"][0] == pytest.approx(special.expit(eta))


@pytest.mark.parametrize("other", ["h", "c"])
def test_the_errors_of_known_groups_are_hendersons(other):
    """With known variances, his equations give the covariance of all coefficients and effects."""
    data, rng = grouped(2, groups=16, size=3)
    data["y"] = data.u + 3 * np.sin(2 * data[other]) + rng.normal(size=len(data))
    fit = suite.fit(Model(f"y ~ x + (1 | g) + (1 | {other})", reml=True), data)
    sigma, inner, outer = fit.estimates[2:]
    new = pd.DataFrame({"x": 1.0, "g": [0, 5, 99, 7], "h": [0, 2, 1, 3], "c": [3, 0, 1, 2]})
    z, covariance = design(pd.concat([data, new]), ("g", [1], inner**2), (other, [1], outer**2))
    columns = np.c_[np.ones(len(z)), np.r_[data.x, new.x], z]
    fitted, asked = columns[: len(data)], columns[len(data) :] * (columns[: len(data)].any(0))
    inverse = np.linalg.inv(
        fitted.T @ fitted / sigma**2 + np.pad(np.linalg.inv(covariance), (2, 0))
    )
    assert_allclose(
        fit.predict(new)["mean"], asked @ inverse @ fitted.T @ data.y / sigma**2, rtol=1e-6
    )
    of_fixed = np.pad(fit.theta_covariance[:2, :2], (0, 3))
    found = suite.inference.predict.table(fit, new, of_fixed, 0.95, "known")
    assert_allclose(found["se"] ** 2, np.diag(asked @ inverse @ asked.T), rtol=1e-5)


def test_draws_share_a_new_effect_within_each_group():
    fit = suite.fit("reaction ~ days + (1 | subject)", SLEEP)
    new = pd.DataFrame({"days": 0, "subject": np.arange(20_000) // 2})
    sigma, sd = fit.estimates[2:]
    pairs = fit.simulate(new, seed=0).to_numpy().reshape(-1, 2)
    assert_allclose(np.cov(pairs.T), sd**2 + sigma**2 * np.eye(2), rtol=0.06)


def herd_terms(values, data):
    eta = values[0] + np.r_[0, values[1:4]][data.period.astype(int) - 1]
    cases, size = data.cases.to_numpy(), data["size"].to_numpy()
    return on_grid(
        lambda u: stats.binom.logpmf(cases, size, special.expit(eta + u)), data.herd, values[4:], 81
    )


def test_a_plain_model_is_cross_validated_by_the_groups_of_its_rival():
    plain = HERD.replace(formula="cases ~ factor(period)")
    table = suite.compare({"plain": plain, "herd": HERD}, HERDS, criterion="cv", folds=15).table
    held_out = {"plain": 0.0, "herd": 0.0}
    for _, rows in HERDS.groupby("herd"):
        rest = HERDS.drop(rows.index)
        held_out["herd"] += herd_terms(suite.fit(HERD, rest).estimates, rows).sum()
        held_out["plain"] += herd_terms(np.r_[suite.fit(plain, rest).estimates, 0], rows).sum()
    assert_allclose(table["cv_loglik"][list(held_out)], list(held_out.values()), atol=1e-4)


def test_vuong_is_over_the_groups():
    rival = suite.fit(HERD.replace(formula="cases ~ factor(period)", family="betabinomial"), HERDS)
    fit = suite.fit(HERD, HERDS)
    ratios = herd_terms(fit.estimates, HERDS) - rival.pointwise.groupby(HERDS.herd.to_numpy()).sum()
    wanted = np.sqrt(15) * ratios.mean() / ratios.std(ddof=0)
    assert suite.vuong(fit, rival).statistic == pytest.approx(wanted, rel=1e-4)


@pytest.mark.parametrize("integration", ["auto", "laplace"])
def test_a_batch_of_responses_is_each_of_them(integration):
    fit = suite.fit(
        HERD.replace(formula="cases ~ period + (period | herd)", integration=integration), HERDS
    )
    likelihood, start = fit.likelihood, fit.likelihood.starts[0]
    batch = likelihood.with_outcome(likelihood.simulate(start, np.random.default_rng(0), 3))
    together = batch.evaluate(np.array([start, 1.1 * start]), 2, np.array([2, 0]))
    for at, (member, theta) in enumerate([(2, start), (0, 1.1 * start)]):
        for whole, own in zip(together, batch.member(member).evaluate(theta[None])):
            assert_allclose(whole[at], own[0], rtol=1e-4, atol=2e-3)


def test_a_prior_on_a_standard_deviation():
    fit = suite.fit(HERD.replace(priors={"p.sd(Intercept | herd)": "HalfNormal(0.3)"}), HERDS)
    best = optimize.minimize(
        lambda at: at[4] ** 2 / 0.18 - herd_terms(at, HERDS).sum(), [-1, -1, -1, -1, 0.5]
    )
    assert_allclose(fit.estimates, best.x, atol=1e-4)


def test_priors_on_correlated_effects():
    laws = {
        "sd(Intercept | subject)": stats.halfnorm(scale=10),
        "sd(days | subject)": stats.gamma(2, scale=2),
    }
    laws["cor(Intercept, days | subject)"] = stats.norm(0, 0.3)
    priors = dict(
        zip((f"mu.{name}" for name in laws), ["HalfNormal(10)", "Gamma(2, 0.5)", "Normal(0, 0.3)"])
    )
    fit = suite.fit(Model("reaction ~ days + (days | subject)", priors=priors), SLEEP)
    z, y = np.c_[np.ones(10), range(10)], SLEEP.reaction.to_numpy().reshape(18, 10)

    def log_posterior(at):
        covariance = np.outer(at[3:5], at[3:5]) * [[1, at[5]], [at[5], 1]]
        law = stats.multivariate_normal(z @ at[:2], z @ covariance @ z.T + at[2] ** 2 * np.eye(10))
        return law.logpdf(y).sum() + sum(prior.logpdf(x) for prior, x in zip(laws.values(), at[3:]))

    assert fit.log_posterior == pytest.approx(log_posterior(fit.estimates))
    assert (
        optimize.minimize(lambda at: -log_posterior(at), fit.estimates).fun
        > -fit.log_posterior - 1e-6
    )


def test_the_sampler_has_the_jacobian_of_correlated_effects():
    likelihood = suite.fit("reaction ~ days + (days + I(days^2) | subject)", SLEEP).likelihood
    composites, gaps = list(likelihood.composites()), []
    for raw in np.random.default_rng(0).normal(size=(3, 6)):
        slopes = [approx_fprime(raw, composite.value, centered=True) for composite in composites]
        declared = sum(c.log_slope(raw) for c in composites if c.log_slope)
        gaps.append(declared - np.linalg.slogdet(slopes)[1])
    assert np.ptp(gaps) < 1e-4


@pytest.mark.parametrize(
    ("model", "is_checked"),
    [
        (HERD, True),
        (HERD.replace(formula="cases ~ (1 | herd/period)"), True),
        (HERD.replace(zero="hurdle"), True),
        (HERD.replace(censor={"left": "cases < 2"}), True),
        (HERD.replace(integration="laplace"), False),
    ],
    ids=str,
)
def test_the_backends_agree(model, is_checked):
    check = suite.crosscheck(model, HERDS)
    assert check.agree and len(check.table) == 3 and bool(check.unchecked) != is_checked


def test_a_simulation_counts_groups_and_keeps_the_arms_balanced():
    g = np.arange(60) // 5
    data = pd.DataFrame({"g": g, "arm": g % 2})
    models = {"none": "y ~ (1 | g)", "arm": "y ~ arm + (1 | g)"}
    truth = {"mu.Intercept": 0, "mu.arm": 0.5, "sigma": 1, "mu.sd(Intercept | g)": 0.6}
    result = suite.simulate(
        models, data, name="arm", truth=truth, sizes=[8, 100], replicates=300, jobs=1
    )
    variance = 4 * (0.36 + 1 / 5) / np.array([8, 100])
    assert result.to_dict()["grow"] == "groups"
    assert_allclose(result.table["bound"]["mu.arm"], variance, rtol=1e-3)
    power = stats.norm.sf(1.96 - 0.5 / np.sqrt(variance[1]))
    assert result.power["rate"].iloc[-1] == pytest.approx(power, abs=0.05)


def test_reml_intervals_cover_in_a_simulation():
    g = np.arange(30) // 5
    data = pd.DataFrame({"g": g, "arm": g % 2, "y": np.sin(g * 2.0) + np.cos(np.arange(30.0) ** 2)})
    truth = {"sigma": 0.5, "mu.sd(Intercept | g)": 1.0}
    fit = suite.fit(Model("y ~ arm + (1 | g)", reml=True), data)
    table = suite.simulate(fit, truth=truth, sizes=6, replicates=1_000, jobs=1).table
    assert table.loc[("mu.arm", "ml", 6), "coverage"] == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize("reml", [False, True])
def test_saving_and_pickling_keep_everything(reml, tmp_path):
    data = SLEEP.assign(half=SLEEP.days // 5)
    models = {
        "slopes": "reaction ~ days + (days | subject)",
        "singular": "reaction ~ days + (1 | half) + (1 | subject)",
    }
    result = suite.compare({name: Model(f, reml=reml) for name, f in models.items()}, data)
    result.save(tmp_path / "r.json")
    assert result.fits["singular"].status == "boundary"
    for again in (suite.load(tmp_path / "r.json"), pickle.loads(pickle.dumps(result))):
        for name, fit in result.fits.items():
            pd.testing.assert_frame_equal(again.fits[name].coefficients, fit.coefficients)
            pd.testing.assert_frame_equal(again.fits[name].random_effects, fit.random_effects)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("reml", [False, True])
@pytest.mark.parametrize(
    ("keys", "terms"),
    [
        ({}, "(1 | subject)"),
        ({"re_formula": "~ days"}, "(1 + days | subject)"),
        (
            {"re_formula": "1", "vc_formula": {"slope": "0 + days"}},
            "(1 | subject) + (0 + days | subject)",
        ),
        (
            {"re_formula": "1", "vc_formula": {"v": "0 + C(half)"}},
            "(1 | subject) + (1 | subject:half)",
        ),
    ],
)
def test_statsmodels_mixed_models_are_carried_over(keys, terms, reml):
    data = SLEEP.assign(half=SLEEP.days // 5)
    theirs = smf.mixedlm("reaction ~ days", data, groups=data.subject, **keys).fit(reml=reml)
    model, rows = suite.from_statsmodels(theirs)
    assert model.formula.endswith(f"days + {terms}") and model.reml == reml
    assert suite.fit(model, rows).loglik == pytest.approx(theirs.llf, abs=1e-4)
    assert suite.crosscheck(theirs).agree


def test_a_report_has_components_effects_equations_and_integration(tmp_path):
    data = HERDS.assign(herd=[f"<b>{herd:g}" for herd in HERDS.herd])
    text = suite.fit(HERD, data).report(tmp_path / "r.html").read_text("utf-8")
    for words in (
        "Variance components",
        "Conditional modes",
        "&lt;b&gt;14",
        "for each",
        "herd (15 groups)",
        "Gauss–Hermite",
    ):
        assert words in text
    assert "<b>14" not in text


def test_the_command_predicts_for_no_group(cli, tmp_path):
    (tmp_path / "new.csv").write_text("days\n4.5\n")
    found = cli(
        "predict",
        suite.example("sleep").path,
        "slopes",
        tmp_path / "new.csv",
        "--groups",
        "zero",
        "--format",
        "json",
    )
    assert found.json["predictions"][0]["mean"] == pytest.approx(SLEEP.reaction.mean())
