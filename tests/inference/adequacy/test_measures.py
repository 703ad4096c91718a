"""R² and its relatives, against R and statsmodels."""

import itertools
import math

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import suite
from suite import Model
from suite.numerics.concordance import FollowUp, area_under_curve, concordance

DIED = {"censor": {"right": "died == 0"}}


def data(name):
    return suite.example(name).data


def measures(name, formula, **keys):
    return suite.fit(Model(formula, **keys), data(name)).measures


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        # pscl::pR2(glm(articles ~ sex + mentor, poisson)), as McFadden and r2CU
        ({"family": "poisson"}, (0.04602455496, 0.1644434997)),
        # pR2(MASS::glm.nb(articles ~ sex + mentor))
        ({"family": "negbin"}, (0.02684254830, 0.09288676968)),
        # pR2(zeroinfl(articles ~ sex + mentor | mentor))
        (
            {"family": "poisson", "zero": "inflated", "params": {"zi": "~ mentor"}},
            (0.03950054744, 0.1385022361),
        ),
    ],
)
def test_pseudo_r2_of_counts_is_pscls(keys, expected):
    found = measures("biochemists", "articles ~ sex + mentor", **keys)
    assert (found["mcfadden"], found["nagelkerke"]) == pytest.approx(expected, rel=1e-6)


def test_a_logistic_model_has_its_four_measures():
    # m <- glm(event ~ age + nodes + grade, binomial); pscl::pR2(m); survival::concordance(m)
    expected = {"deviance": 889.3271595, "mcfadden": 0.05358321589, "nagelkerke": 0.09488491032}
    found = measures("recurrence", "event ~ age + nodes + grade", family="binomial")
    assert found == pytest.approx(expected | {"auc": 0.6557646937})


def test_an_ordinal_model_is_performances():
    # m <- MASS::polr(factor(grade) ~ age + nodes); performance::r2_nagelkerke(m); deviance(m)
    found = measures("recurrence", "grade ~ age + nodes", family="ordinal")
    assert (found["nagelkerke"], found["deviance"]) == pytest.approx((0.03059686541, 1181.601249))


def test_occupancy_is_unmarkeds():
    # modSel(fitList(f = occu(~ 1 ~ elevation + forest, u), f0 = occu(~ 1 ~ 1, u)), nullmod = "f0")
    fit = suite.fit(suite.example("crossbill"), name="habitat")
    assert fit.measures["nagelkerke"] == pytest.approx(0.178199337)


def test_the_null_model_keeps_its_offset():
    herds = data("herds")
    theirs = smf.glm("cases ~ period", herds, family=sm.families.Poisson(), exposure=herds["size"])
    found = measures("herds", "cases ~ period + offset(log(size))", family="poisson")
    assert found["mcfadden"] == pytest.approx(theirs.fit().pseudo_rsquared("mcf"))


def test_r2_is_about_the_mean_on_the_scale_that_was_fitted():
    theirs = smf.ols("np.log(reaction) ~ C(days)", data("sleep")).fit()
    expected = pytest.approx({"deviance": theirs.ssr, "r2": theirs.rsquared})
    assert measures("sleep", "log(reaction) ~ C(days)") == expected
    assert measures("sleep", "reaction ~ 0 + C(days)", family="lognormal") == expected


def test_auc_of_grouped_trials_counts_every_trial():
    d = data("beetles")
    dead, alive = d.dose.repeat(d.killed), d.dose.repeat(d.exposed - d.killed)
    found = suite.fit(suite.example("beetles"), name="logit").measures
    assert found["auc"] == pytest.approx(
        stats.mannwhitneyu(dead, alive).statistic / len(dead) / len(alive)
    )
    assert "nagelkerke" not in found


def test_concordance_is_survivals():
    # m <- coxph(Surv(days, died) ~ karnofsky + treatment + strata(cell)); r2_nagelkerke(m)
    cox = measures("veterans", "days ~ karnofsky + treatment + strata(cell)", family="cox", **DIED)
    assert cox == pytest.approx({"nagelkerke": 0.2676079308, "concordance": 0.6995202791})
    # concordance(survreg(Surv(days, died) ~ cell + karnofsky))
    weibull = measures("veterans", "days ~ cell + karnofsky", family="weibull", **DIED)
    assert weibull == pytest.approx({"concordance": 0.7341549296})
    # m <- clogit(case ~ spontaneous + induced + strata(set)); m$concordance; m$loglik
    matched = suite.fit(suite.example("infertility"), name="both").measures
    assert matched["concordance"] == pytest.approx(0.77575757576)
    assert matched["mcfadden"] == pytest.approx(1 - 64.20223692 / 90.77935485)


PROBIT = {"family": "binomial", "link": "probit"}
GROUPED, WITH_ROWS = {"family": "binomial", "trials": "size"}, "(1 | age:sex) + (1 | row)"
BY_HERD, BY_SUBJECT = "factor(period) + (1 | herd)", "days + (1 | subject)"


# performance::r2_nakagawa(m) and icc(m)$ICC_adjusted, where m is the same model by lmer or glmmTMB
@pytest.mark.parametrize(
    ("name", "formula", "keys", "expected"),
    [
        ("sleep", "reaction ~ days + (1 + days | subject)", {}, (0.287616, 0.792759, 0.709088)),
        ("sleep", f"reaction ~ {BY_SUBJECT}", {"reml": True}, (0.279886, 0.704255, 0.589309)),
        ("sleep", f"reaction ~ {BY_SUBJECT}", {"family": "gamma"}, (0.276887, 0.729139, 0.625424)),
        ("sleep", f"slow ~ {BY_SUBJECT}", PROBIT, (0.312388, 0.652355, 0.494417)),
        ("herds", f"cases ~ {BY_HERD}", GROUPED, (0.353887, 0.776064, 0.653410)),
        ("herds", f"cases ~ {BY_HERD}", {"family": "poisson"}, (0.438913, 0.654551, 0.384322)),
        ("herds", f"size ~ {BY_HERD}", {"family": "negbin"}, (0.070218, 0.755048, 0.736548)),
        ("absences", f"days ~ learner + {WITH_ROWS}", {"family": "poisson"}, (0.007693, 0.114306, 0.107439)),
    ],
)  # fmt: skip
def test_shares_of_variance_are_performances(name, formula, keys, expected):
    rows = data(name).assign(
        row=lambda d: range(len(d)), slow=lambda d: 1 * (d.get("reaction", 0) > 300)
    )
    fit = suite.fit(Model(formula, **keys, integration="laplace"), rows)
    assert list(fit.measures) == ["r2_marginal", "r2_conditional", "icc"]
    assert list(fit.measures.values()) == pytest.approx(expected, abs=1e-5)


def test_shares_of_variance_do_not_depend_on_the_unit_of_an_offset():
    first, second = (
        measures("herds", f"cases ~ {BY_HERD} + offset(log({size}))", family="poisson")
        for size in ("size", "size / 1000")
    )
    assert first and first == pytest.approx(second, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "formula", "keys"),
    [
        ("sleep", "reaction ~ days", {}),
        ("sleep", f"reaction ~ {BY_SUBJECT}", {}),
        ("recurrence", "event ~ nodes", {"family": "binomial"}),
        ("veterans", "days ~ karnofsky", {"family": "cox", **DIED}),
        ("infertility", "case ~ induced + strata(set)", {"family": "conditional_logit"}),
    ],
)
def test_weights_repeat_rows(name, formula, keys):
    rows = data(name)
    rows = rows.assign(w=1 + np.asarray(rows.get("set", range(len(rows)))) % 3)
    repeated = rows.loc[rows.index.repeat(rows.w)]
    if "set" in rows:
        repeated = repeated.assign(set=repeated["set"] * 3 + repeated.groupby(level=0).cumcount())
    expected = suite.fit(Model(formula, **keys), repeated).measures
    found = suite.fit(Model(formula, weights="w", **keys), rows).measures
    assert expected and found == pytest.approx(expected, rel=1e-5)


def test_what_has_no_meaning_is_left_out():
    assert measures("sleep", "reaction ~ days", family="weibull") == {}
    assert measures("sleep", "reaction ~ days", params={"sigma": "~ (1 | subject)"}) == {}
    zeros = suite.fit(Model("y ~ x", family="binomial"), {"x": [1, 2, 3, 4], "y": [0] * 4})
    assert list(zeros.measures) == ["deviance"]


ROWS = st.tuples(*(st.integers(0, most) for most in (9, 4, 4, 1, 1, 2)))


@given(st.lists(ROWS, min_size=2, max_size=30))
def test_concordance_counts_every_comparable_pair(rows):
    risk, entry, stay, event, stratum, weight = np.array(rows).T
    entry, exit, weight = entry - 1, entry + stay, weight + 1.0
    total = agreeing = 0.0
    for i, j in itertools.permutations(range(len(rows)), 2):
        outlasts = exit[j] > exit[i] or (exit[j] == exit[i] and not event[j])
        if event[i] and stratum[i] == stratum[j] and entry[j] < exit[i] and outlasts:
            total += weight[i] * weight[j]
            agreeing += weight[i] * weight[j] * (1 + np.sign(risk[i] - risk[j])) / 2
    found = concordance(1.0 * risk, FollowUp(entry, exit, event == 1, stratum, weight))
    assert found == pytest.approx(agreeing / total if total else np.nan, nan_ok=True)


def test_concordance_of_many_rows_is_kendalls_tau():
    times, noise = np.random.default_rng(0).permutation(80_000).reshape(2, -1)
    ones, risks = np.ones(len(times), dtype=int), (noise - times) // 100 * 1.0
    found = concordance(risks, FollowUp(-ones, times, ones == 1, 0 * ones, 1.0 * ones))
    counts, pairs = np.unique(risks, return_counts=True)[1], math.comb(len(times), 2)
    untied = 1 - counts @ (counts - 1) / 2 / pairs  # tau-b is over the root of this share
    assert 1 - 2 * found == pytest.approx(stats.kendalltau(risks, times).statistic * untied**0.5)


def test_scores_that_differ_by_rounding_are_tied():
    assert area_under_curve(np.array([0.3, 0.1 + 0.2]), np.array([0, 1]), np.array([1, 0])) == 0.5


def test_the_command_shows_them_and_a_comparison_does_not_compute_them(cli):
    study = suite.example("beetles")
    (entry,) = cli("fit", study.path, "logit", "--format", "json").json["models"]
    # m <- glm(cbind(killed, exposed - killed) ~ dose, binomial); deviance(m)
    assert entry["measures"]["deviance"] == pytest.approx(11.232, abs=1e-3)
    assert "McFadden R²" in cli("fit", study.path, "logit").out
    result = suite.compare(study)
    result.render(), result.render("json")
    assert not any("measures" in vars(fit) for fit in result.fits.values())


def test_r2_is_of_the_response_less_its_offset():
    x, y, known = np.random.default_rng(0).normal(size=(3, 20))
    fit = suite.fit("y ~ x + offset(known)", {"x": x, "y": y, "known": known})
    assert fit.measures["r2"] == pytest.approx(np.corrcoef(x, y - known)[0, 1] ** 2)
