"""Cox regression against R 4.3 with survival 3.8-3, and against its definition."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model
from tests.kinds.partial.oracles import efron_terms
from tests.support import assert_derivatives_match_differences, bound

# In R: d$entry <- floor(d$days * (i %% 4) / 4); d$id <- i %/% 3, for i from 0.
DATA = suite.example("veterans").data
ROW = np.arange(len(DATA))
DATA = DATA.assign(entry=np.floor(DATA.days * (ROW % 4) / 4), id=ROW // 3, w=1 + ROW % 3)
RIGHT = "karnofsky + cell + offset(id / 50) + strata(treatment)"


def cox(right=RIGHT, **keys):
    keys = {"censor": {"right": "died == 0"}, "truncate": {"lower": "entry"}} | keys
    return Model(f"days ~ {right}", family="cox", **keys)


@pytest.fixture(scope="module")
def fit():
    """f <- coxph(Surv(entry, days, died) ~ karnofsky + cell + offset(id/50) + strata(treatment), d)"""
    return suite.fit(cox(), DATA)


def test_estimates_and_errors(fit):
    assert (fit.loglik, fit.k, fit.n) == (pytest.approx(-329.42107015, abs=1e-8), 4, 128)
    assert_allclose(fit.estimates, [-0.02338205, -0.73460749, -0.03038992, -0.66304785], atol=1e-6)
    assert_allclose(
        fit.coefficients.se, [0.00545345489, 0.304880265, 0.269847553, 0.321763933], 1e-6
    )


@pytest.mark.parametrize(
    ("how", "expected"),
    [  # update(f, cluster = i); update(f, cluster = id)
        ({"errors": "sandwich"}, [0.004967464931, 0.245997317053, 0.247846704141, 0.333664207266]),
        ({"cluster": "id"}, [0.0052392926031, 0.2545401944643, 0.1973871519763, 0.3616524883678]),
    ],
)
def test_robust_errors(fit, how, expected):
    assert_allclose(fit.with_intervals(**how).coefficients.se, expected, 1e-6)


def test_proportional_hazards(fit):
    """cox.zph(f)"""
    table = fit.proportional_hazards()
    assert list(table.index) == ["karnofsky", "cell", "(all terms)"]
    expected = [
        [5.8028325619, 1, 0.016000378037],
        [6.0571275381, 3, 0.108863684804],
        [9.8888670381, 4, 0.042341894032],
    ]
    assert_allclose(table, expected, 1e-6)


@pytest.mark.parametrize(
    ("at", "expected"),
    [  # summary(survfit(f), times = 30), and survfit(f, newdata)
        (
            None,
            [
                [25, 0.2921170165756, 0.1163295719747, 0.13383922476422, 0.637573562783],
                [24, 0.4752800948737, 0.0951440247385, 0.32103449803186, 0.703635185527],
            ],
        ),
        (
            {"karnofsky": [70], "cell": ["smallcell"], "id": [10]},
            [
                [25, 0.489682453596, 0.094396713809, 0.335604156348, 0.71449921231],
                [24, 0.649479187644, 0.084886769682, 0.502705234005, 0.83910647164],
            ],
        ),
    ],
)
def test_survival_curves(fit, at, expected):
    table = fit.baseline(at).query("time == 30")
    assert list(table.stratum) == ["treatment = standard", "treatment = test"]
    assert_allclose(table[["at_risk", "survival", "se", "lower", "upper"]], expected, 1e-6)


def test_relative_hazards(fit):
    """predict(f, d[c(1, 50, 100), ], type = "lp", reference = "sample", se.fit = TRUE)"""
    new = DATA.iloc[[0, 49, 99, 5]][["karnofsky", "cell", "id"]]
    table = fit.predict(new.assign(id=[0, 16, 33, np.nan]), interval=True)
    log = np.array([-1.14321486678, -0.62780799520, -0.31819791116, np.nan])
    se = np.array([0.32343098168, 0.11687112092, 0.30954543397, np.nan])
    half = stats.norm.ppf(0.975) * se
    expected = np.c_[np.exp(log), np.exp(log) * se, np.exp(log - half), np.exp(log + half)]
    assert_allclose(table[["hazard", "se", "lower", "upper"]], expected, 1e-6)


def test_weights_repeat_rows():
    weighted, repeated = (
        suite.fit(cox(weights="w"), DATA, errors="sandwich"),
        suite.fit(cox(), DATA.loc[DATA.index.repeat(DATA.w)], errors="sandwich"),
    )
    assert (weighted.n, weighted.loglik) == (repeated.n, pytest.approx(repeated.loglik))
    assert_allclose(weighted.covariance, repeated.covariance, 1e-6)
    assert_allclose(weighted.proportional_hazards(), repeated.proportional_hazards(), 1e-6)
    assert_allclose(*(f.baseline().drop(columns="stratum") for f in (weighted, repeated)), 1e-6)


def split(data, at):
    """Each row as one before the time and one after, with `late` to tell them apart."""
    early = data[data.entry < at].assign(late=0)
    early = early.assign(died=early.died * (early.days <= at), days=early.days.clip(upper=at))
    late = data[data.days > at].assign(late=1)
    return pd.concat([early, late.assign(entry=late.entry.clip(lower=at))])


def test_splitting_rows_changes_nothing_and_a_function_of_time_is_aliased(fit):
    again = suite.fit(cox(f"late + {RIGHT}"), split(DATA, 100))
    assert (again.loglik, again.k, again.status) == (pytest.approx(fit.loglik), 4, "ok")
    assert_allclose(again.estimates, np.r_[np.nan, fit.estimates], atol=1e-6)
    at = {"late": [0], "karnofsky": [70], "cell": ["large"], "id": [3]}
    assert_allclose(*(f.baseline(at).drop(columns="stratum") for f in (fit, again)), 1e-6)


@pytest.mark.parametrize(
    ("terms", "estimable"),
    [("treatment + karnofsky", [False, True]), ("karnofsky + shifted", [False, False])],
)
def test_aliases_are_found_within_strata(terms, estimable):
    data = DATA.assign(shifted=0.3 * DATA.karnofsky + 7.1 * (DATA.treatment == "test"))
    plain, fit = (suite.fit(cox(f"{x} + strata(treatment)"), data) for x in ("karnofsky", terms))
    assert (fit.loglik, fit.k, fit.status) == (pytest.approx(plain.loglik), 1, "ok")
    assert_allclose(fit.estimates, np.where(estimable, plain.estimates, np.nan), 1e-6)
    assert "Aliased" in fit.notes[0]


def test_subsets_count_an_alias_as_their_own_fits_do():
    model = cox("karnofsky * treatment + cell + strata(treatment)")
    for name, row in suite.subsets(model, DATA, jobs=1).table.iterrows():
        own = suite.fit(cox(f"{name} + strata(treatment)"), DATA)
        assert (row.loglik, row.k) == (pytest.approx(own.loglik), own.k)


def test_a_distant_origin_and_a_removed_intercept_change_nothing():
    near, far = (
        suite.fit(cox(f"{one} + cell + x + I(x^2) + strata(treatment)"), DATA.assign(x=x))
        for one, x in ((1, DATA.karnofsky), (0, DATA.karnofsky + 1e9))
    )
    assert (far.loglik, far.k) == (pytest.approx(near.loglik, abs=1e-6), 5)


def test_times_that_differ_by_rounding_are_tied(fit):
    data = DATA.assign(days=(DATA.days / 10 + ROW / 7) - ROW / 7, entry=DATA.entry / 10)
    assert data.days.nunique() > DATA.days.nunique()
    assert suite.fit(cox(), data).loglik == pytest.approx(fit.loglik, abs=1e-8)


def test_a_level_with_no_event_is_a_boundary():
    data = DATA.assign(spared=1 * ((DATA.died == 0) & (ROW < 60)))
    fit = suite.fit(cox("karnofsky + spared"), data)
    without = suite.fit(cox("karnofsky"), data[data.spared == 0])
    assert (fit.status, fit.loglik) == ("boundary", pytest.approx(without.loglik, abs=1e-6))
    assert_allclose(fit.estimates, [without.estimates[0], -np.inf], 1e-4)
    assert list(fit.predict({"karnofsky": [60, 60], "spared": [0, 1]}).hazard > 0) == [True, False]
    with pytest.raises(InputError, match="needs finite coefficients"):
        fit.baseline()


@pytest.mark.parametrize("backend", ["newton", "statsmodels"])
def test_a_column_that_orders_the_events_is_a_boundary(backend):
    """The risks then span thousands of powers of e."""
    x = np.random.default_rng(0).normal(size=40)
    fit = suite.fit(Model("t ~ x", family="cox"), {"t": -x, "x": x}, backend=backend)
    assert (fit.status, fit.estimates[0]) == ("boundary", np.inf)
    assert fit.loglik == pytest.approx(0, abs=1e-6)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 10_000),
    rows=st.integers(2, 40),
    times=st.sampled_from([2, 8, 1000]),
    strata=st.integers(1, 6),
    reach=st.sampled_from([0.3, 6, 20, 1000]),
)
def test_the_likelihood_is_its_definition_at_any_risks(seed, rows, times, strata, reach):
    rng = np.random.default_rng(seed)
    days = rng.integers(1, times + 1, rows)
    data = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["x", "z", "o"]).assign(
        days=days,
        entry=rng.integers(days) * rng.integers(2, size=rows),
        died=np.r_[1, 0, rng.integers(2, size=rows - 2)],
        g=rng.integers(strata, size=rows),
        w=rng.integers(1, 3, rows),
    )
    likelihood = bound(cox("x + z + offset(o) + strata(g)", weights="w"), data)
    theta = reach * rng.normal(size=likelihood.size)
    each = data.loc[data.index.repeat(data.w)]
    eta = each[["x", "z"]] @ likelihood.estimate(theta)[0] + each.o
    expected = efron_terms(eta, each.days, each.died, each.entry, each.g).sum()
    assert likelihood.value(theta) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    if likelihood.size:
        steps = 1e-5 * np.eye(likelihood.size)
        at, up, down = (likelihood.evaluate(x) for x in (theta[None], theta + steps, theta - steps))
        assert_allclose(at.gradient[0], (up.value - down.value) / 2e-5, atol=1e-4)
        assert_allclose(at.hessian[0], (up.gradient - down.gradient) / 2e-5, atol=1e-4)
        assert_allclose(data.w @ likelihood.scores(theta), at.gradient[0], atol=1e-7)


def test_a_factor_of_many_levels():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"t": rng.random(4000), "g": rng.integers(30, size=4000)})
    data["h"] = data.g % 2
    likelihood = bound(Model("t ~ C(g) + strata(h)", family="cox"), data)
    assert likelihood.size == 28
    assert_derivatives_match_differences(likelihood)


def test_nesting_is_read_from_the_columns():
    rights = {
        "fixed": "offset(-0.03 * karnofsky)",
        "line": "karnofsky",
        "rescaled": "I(karnofsky / 10) + treatment",
        "curve": "poly(karnofsky, 2)",
        "other": "log(karnofsky) + cell",
    }
    result = suite.compare({n: cox(f"{x} + strata(treatment)") for n, x in rights.items()}, DATA)
    assert result.equivalent == [("line", "rescaled")]
    pairs = [("fixed", "line"), ("fixed", "rescaled"), ("line", "curve"), ("rescaled", "curve")]
    assert sorted(result.neighbours) == pairs


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (Model("days ~ karnofsky", family="weibull"), "partial likelihood of cox"),
        (cox("karnofsky"), "their strata differ"),
        (cox("karnofsky + strata(treatment, cell)"), "their strata differ"),
        (cox(truncate={}), "same truncate.lower"),
        (cox(censor={}), "censored differently"),
    ],
)
def test_other_events_share_no_table(fit, other, words):
    with pytest.raises(InputError, match=words):
        suite.compare({"a": cox(), "b": other}, DATA)
    with pytest.raises(InputError, match=words):
        suite.lrtest(suite.fit(other, DATA), fit)


def test_strata_are_their_rows_whatever_their_names():
    data = DATA.assign(arm=np.where(DATA.treatment == "test", 1, 2))
    models = {"a": cox("karnofsky + strata(arm)"), "b": cox("karnofsky + strata(treatment)")}
    assert suite.compare(models, data).equivalent == [("a", "b")]


@pytest.mark.parametrize(
    ("right", "keys", "words"),
    [
        ("karnofsky + (1 | id)", {}, "takes no random effects"),
        ("karnofsky:strata(cell)", {}, "term of its own"),
        ("strata(karnofsky > 50)", {}, "must be a column"),
        ("(strata(cell) | id)", {}, "plain terms before the bar"),
        ("1", {"censor": {"left": "died == 0"}}, "censor.left does not apply to a Cox model"),
        ("1", {"truncate": {"upper": 5000}}, "truncate.upper does not apply"),
        ("1", {"params": {"hazard": 2}}, "must be a predictor"),
        ("1", {"components": 2}, "components does not apply"),
        ("1", {"rounded": 1}, "rounded does not apply"),
        ("1", {"reml": True}, "reml does not apply"),
        ("1", {"weights": "half"}, "'half' is 0.5 in row .* whole number"),
        ("1", {"truncate": {"lower": "censored_at"}}, "is 100 in row .* never at risk"),
        ("1", {"censor": {"right": "days > 0"}}, "no event"),
    ],
)
def test_refusals(right, keys, words):
    data = DATA.assign(half=0.5, censored_at=DATA.days * (1 - DATA.died))
    with pytest.raises(InputError, match=words):
        suite.fit(cox(right, **keys), data)


@pytest.mark.parametrize(
    "keys",
    [
        {"formula": "days ~ strata(cell)", "family": "weibull"},
        {"formula": "days ~ (1 | id) + strata(cell)"},
        {"response": "days", "params": {"sigma": "~ strata(cell)"}},
    ],
)
def test_no_other_family_takes_strata(keys):
    with pytest.raises(
        InputError, match=r"strata\(\) is for the families cox and conditional_logit"
    ):
        Model(**keys)


def test_a_ranking_of_distributions_leaves_these_families_out():
    result = suite.distributions(DATA, "days", censor={"right": "died == 0"})
    assert "weibull" in result.table.index and "cox" not in result.render()


def test_the_report_says_what_was_done(fit, tmp_path):
    text = fit.report(tmp_path / "report.md").read_text("utf-8")
    for words in ("Efron", "number of events, 128", "2 strata of treatment", "after entry", "9.89"):
        assert words in text
    assert "all constants" not in text
    ax = fit.plot.baseline(Figure().subplots())
    assert dict(ax.lines[0].get_xydata())[30] == pytest.approx(0.2921170165756)


def test_a_saved_result_keeps_its_curves(fit, tmp_path):
    suite.compare({"null": cox("strata(treatment)"), "full": cox()}, DATA).save(tmp_path / "r.json")
    pd.testing.assert_frame_equal(
        suite.load(tmp_path / "r.json").fits["full"].baseline(), fit.baseline()
    )
