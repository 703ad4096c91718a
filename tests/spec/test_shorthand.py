"""Surv(), cbind(), the dot and other libraries' names mean what they do there."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model, Study
from suite.spec.formula import term_name

# Remission in leukaemia (Miller, 1981): aml of R's survival, with entry = floor(time / 3) added.
TIMES = "9 13 13 18 23 28 31 34 45 48 161 5 5 8 8 12 16 23 27 30 33 43 45"
AML = pd.DataFrame({"time": map(int, TIMES.split()), "status": map(int, "11011011010111110111111")})
AML = AML.assign(x=[0] * 11 + [1] * 12, entry=AML.time // 3)
# Budworms killed of 20, by log dose (Collett, 1991).
WORMS = pd.DataFrame({"dose": [*range(6)] * 2, "sex": [*"MMMMMMFFFFFF"]})
WORMS["dead"] = [1, 4, 9, 13, 18, 20, 0, 2, 6, 10, 12, 16]
WORMS["alive"] = 20 - WORMS.dead
CENSORED = {"right": "status == 0"}


def written(formula, data, **keys):
    return Study.of({"m": Model(formula, **keys)}, data).models["m"]


def terms_of(model, parameter=None):
    rule = model.rules[parameter] if parameter else model.formulas[0]
    return [term_name(term) for term in rule.terms]


@pytest.mark.parametrize(
    ("left", "family", "loglik"),
    [  # logLik of coxph(left ~ x), and of survreg, or with an entry flexsurvreg
        ("Surv(time, status)", "cox", -41.0326155965),
        ("Surv(time, status)", "weibull", -80.5216452034),
        ("survival::Surv(event = status, time)", "weibull", -80.5216452034),
        ("Surv(time)", "cox", -50.5487438946),
        ("Surv(time)", "weibull", -98.465576078),
        ("Surv(time, status < 5)", "weibull", -98.465576078),
        ("Surv(entry, time, status)", "cox", -34.238623332),
        ("Surv(entry, time, status)", "weibull", -73.9014277175),
        ("Surv(time, status, type = 'left')", "weibull", -73.8675319936),
        ("Surv(entry, time, type = 'interval2')", "weibull", -24.8981722221),
        ("Surv(time / 7, status)", "cox", -41.0326155965),
        ("Surv(time / 7, status)", "weibull", -45.4952625204),
        ("Surv(time - entry, status)", "weibull", -73.3433638252),
        ("Surv(entry / 7, time / 7, status)", "cox", -34.238623332),
    ],
)
def test_surv_agrees_with_r(left, family, loglik):
    assert suite.fit(f"{left} ~ x", AML, family=family).loglik == pytest.approx(loglik, abs=1e-7)


@pytest.mark.parametrize(
    ("status", "values"),
    [
        ("s", AML.status + 1),
        ("s", AML.status == 1),
        ("s", AML.status.map({0: "FALSE", 1: "TRUE"})),
        ("s == 2", AML.status * 2),
        ("s != 'alive'", AML.status.map({0: "alive", 1: "dead"})),
        ("!s", 1 - AML.status),
        ("1 - s", 1 - AML.status),
        ("s > 0 & time > 0", AML.status),
    ],
)
def test_every_coding_is_the_model_with_censor_right(status, values):
    plain = Model("time ~ x", family="weibull", censor=CENSORED)
    models = {"plain": plain, "surv": f"Surv(time, {status}) ~ x", "null": "Surv(time, status) ~ 1"}
    result = suite.compare(models, AML.assign(s=values), family="weibull")
    assert result.fits["surv"].loglik == pytest.approx(-80.5216452034)
    assert result.equivalent == [("plain", "surv")]
    assert set(result.neighbours) == {("null", "plain"), ("null", "surv")}


def test_the_coding_is_read_from_the_whole_table(tmp_path):
    """Alone, a status that is always 1 would be all events."""
    data = AML.assign(status=AML.status + 1, g=np.where(AML.status == 0, "a", "b"))
    data["z"] = np.where(AML.status == 0, 1.0, np.nan)
    fixed = {"family": "exponential", "params": {"mu": 30}}
    models = {"m": Model("Surv(time, status) ~ 1", **fixed)}
    survived = -AML.time[AML.status == 0].sum() / 30
    by_group = suite.compare(models, data, by="g")
    assert by_group.group("a").best.loglik == pytest.approx(survived)
    suite.compare({"m": models["m"].replace(weights="z")}, data.assign(z=data.z.fillna(0))).save(
        tmp_path / "saved.json"
    )
    assert suite.load(tmp_path / "saved.json").best.loglik == pytest.approx(survived)


def test_surv_with_random_effects_in_subsets_and_terms():
    data = AML.assign(g=np.arange(23) % 4, z=np.arange(23) % 3)
    short = Model("Surv(entry, time, status) ~ . + (1 || g)", family="lognormal")
    plain = Model(
        "time ~ x + z + (1 | g)", family="lognormal", censor=CENSORED, truncate={"lower": "entry"}
    )
    assert Study.of({"m": short}, data).models["m"] == plain
    ranked = suite.subsets("Surv(time, status) ~ x + z", data, family="cox")
    assert ranked.table["loglik"]["x"] == pytest.approx(-41.0326155965)
    # coxph(Surv(time, status) ~ x, aml) reports a likelihood ratio of 3.38
    tested = suite.terms("Surv(time, status) ~ x", data, family="cox")
    assert tested.table["statistic"].iloc[0] == pytest.approx(3.38, abs=0.005)


@pytest.mark.parametrize(
    ("right", "loglik"),
    # logLik(glm(cbind(dead, alive) ~ right, binomial))
    [(".", -18.4337326168), (".^2", -17.5520641545), (". - sex", -23.5472168342)],
)
def test_cbind_and_the_dot_agree_with_r(right, loglik):
    fit = suite.fit(f"cbind(dead, alive) ~ {right}", WORMS, family="binomial")
    assert fit.loglik == pytest.approx(loglik, abs=1e-7)


def test_cbind_is_the_model_with_trials(tmp_path):
    data = WORMS.assign(n=20)
    lefts = ["cbind(dead, alive)", "cbind(dead, n - dead)", "cbind(dead, 20 - dead)"]
    plain = Model("dead ~ dose", family="binomial", trials="n")
    models = {"plain": plain} | {left: f"{left} ~ dose" for left in lefts}
    result = suite.compare(models, data, family="binomial")
    assert len(result.equivalent) == 6
    result.save(tmp_path / "saved.json")
    fit = suite.load(tmp_path / "saved.json").fits[lefts[0]]
    assert_allclose(fit.predict(WORMS)["mean"], result.fits["plain"].predict()["mean"], 1e-6)
    assert_allclose(fit.predict(WORMS[["dose"]])["mean"], fit.predict()["mean"] / 20)
    assert "deadᵢ + aliveᵢ" in fit.report(tmp_path / "fit.md").read_text("utf-8")


def test_an_empty_end_of_an_interval_is_open(tmp_path):
    data = AML.assign(low=AML.entry.where(AML.time >= 9), high=AML.time.where(AML.status == 1))
    data = pd.concat([data, pd.DataFrame({"x": [0]})], ignore_index=True).assign(g=range(24))
    formula = "Surv(low, high, type = 'interval2') ~ x"
    suite.compare(formula, data, family="weibull").save(tmp_path / "saved.json")
    saved = suite.load(tmp_path / "saved.json").best
    for fit in (saved, suite.fit(formula, data, family="weibull", cluster="g")):
        # logLik(survreg(Surv(low, high, type = "interval2") ~ x))
        assert (fit.n, fit.loglik) == (23, pytest.approx(-21.989370896))


def test_successes_may_be_arithmetic_and_a_row_may_have_no_trials(tmp_path):
    data = pd.concat([WORMS.assign(n=20), WORMS[:1].assign(n=0, dead=0)], ignore_index=True)
    keys = {"family": "binomial", "link": "cloglog"}
    fit = suite.fit("cbind(n - dead, dead) ~ dose", data, **keys)
    assert "1 of 13 rows have 0 trials" in str(fit)
    suite.compare([fit, "cbind(n - dead, dead) ~ 1"], data, **keys).save(tmp_path / "saved.json")
    for each in (fit, suite.load(tmp_path / "saved.json").best):
        # logLik(glm(cbind(n - dead, dead) ~ dose, binomial("cloglog")))
        assert (each.n, each.loglik) == (12, pytest.approx(-22.8645704116))
    with pytest.raises(InputError, match="row 12"):
        suite.fit("dead ~ dose", data.assign(dead=1), family="binomial", trials="n")


@pytest.mark.parametrize("name", ["I(t)", "I(%)"])
def test_a_column_that_is_named_like_arithmetic_is_itself(name):
    data = {name: AML.time, "t": AML.x}
    fit = suite.fit(f"`{name}` ~ .", data)
    assert_allclose(fit.estimates[:2], np.polyfit(AML.x, AML.time, 1)[::-1])


@pytest.mark.parametrize(("grow", "trials"), [("rows", 20), ("trials", 12)])
def test_simulated_failures_go_with_their_successes(grow, trials):
    totals = []

    def share(data):
        totals.extend(data.dead + data.alive)
        return {"p.Intercept": 0.0}

    settings = {"sizes": 12, "replicates": 10, "estimators": {"share": share}, "jobs": 1}
    suite.simulate("cbind(dead, alive) ~ 1", WORMS, family="binomial", grow=grow, **settings)
    assert set(totals) == {trials}


def test_cbind_lists_the_columns_of_a_family_that_takes_several():
    fit = suite.fit("cbind(time, entry) ~ 1", AML, family="mvnormal")
    values = AML[["time", "entry"]]
    expected = stats.multivariate_normal(values.mean(), values.cov(ddof=0)).logpdf(values).sum()
    assert fit.loglik == pytest.approx(expected)


TABLE = {name: [1, 2, 2, 1] for name in ("y", "a", "b c", "r")}


@pytest.mark.parametrize(
    ("formula", "keys"),
    [
        ("y ~ .", {"weights": "r"}),
        ("y ~ .", {"trials": "r", "family": "binomial"}),
        ("y ~ .", {"censor": {"right": "r == 1"}}),
        ("y ~ .", {"censor": {"upper": "r"}}),
        ("y ~ .", {"truncate": {"lower": "r"}}),
        ("y ~ .", {"correlation": "exchangeable(r)"}),
        ("y ~ . + (1 + a | r)", {}),
        ("y ~ . + strata(r)", {"family": "cox"}),
        ("log(y) ~ . + offset(log(r))", {}),
        ("Y ~ . - R", {}),
        ("Surv(y, r) ~ .", {}),
        ("Surv(y - r) ~ .", {}),
    ],
)
def test_the_dot_leaves_out_columns_with_other_roles(formula, keys):
    assert terms_of(written(formula, TABLE, **keys)) == ["a", "`b c`"]


def test_the_dot_beside_a_fit_takes_the_columns_of_its_table():
    fit = suite.fit("dead ~ dose", WORMS[["dead", "dose", "sex"]], family="binomial", trials=20)
    result = suite.compare([fit, "cbind(dead, 20 - dead) ~ ."], family="binomial")
    assert result.best.loglik == pytest.approx(-18.4337326168) and len(result.tests) == 1


def test_the_dot_in_a_parameter_and_within_groups():
    model = written("y ~ . + r", TABLE, weights="r", params={"sigma": "~ . - a"})
    assert (terms_of(model), terms_of(model, "sigma")) == (["a", "`b c`", "r"], ["`b c`"])
    result = suite.compare("cbind(dead, alive) ~ .", WORMS, family="binomial", by="sex")
    assert terms_of(result.group("M").best.model) == ["dose"]


@given(st.lists(st.text("ab .+~|()0é", min_size=1).map(str.strip).filter(bool), max_size=3))
def test_the_dot_is_every_other_column_whatever_its_name(names):
    names = list(dict.fromkeys([" ".join(f"c{name}".split()) for name in names] + ["x", "z"]))
    model = written("y ~ .^2", dict.fromkeys(["y", *names], (1.5, 2.5)))
    assert model.predictor_columns == names
    assert len(model.formulas[0].terms) == len(names) * (len(names) + 1) // 2


def test_many_interactions_stay_within_the_length_of_a_formula():
    table = dict.fromkeys(["y", "g", *(f"measurement{j}" for j in range(50))], (1.5, 2.5))
    model = written("y ~ .^2 + (measurement1 || g)", table)
    assert len(model.formulas[0].terms) == 1275 and not model.random_terms[0][1].is_correlated


@pytest.mark.parametrize(
    ("name", "values"),
    [("id", [1, 1, 2, 2]), ("PatientID", [7, 3, 9, 4]), ("row", range(4)), ("car", [*"pqrs"])],
)
def test_the_dot_takes_no_identifier_unasked(name, values):
    table = {"y": [1, 2, 3, 4], "acid": [1, 2, 3, 4], name: list(values)}
    for right in (".", f".^2 - {name}"):
        with pytest.raises(InputError, match=rf"'{name}'.*identify.*\(\. - {name}\)"):
            written(f"y ~ {right}", table)
    assert terms_of(written(f"y ~ (. - {name})", table)) == ["acid"]
    assert terms_of(written(f"y ~ . + {name}", table)) == ["acid", name]


@pytest.mark.parametrize(
    ("formula", "keys", "message"),
    [
        ("Surv(time, entry) ~ 1", {}, r"has 1, 2, .*Surv\(time, entry == 53\)"),
        ("Surv(time, status + x) ~ 1", {}, "has 0, 1, 2, where"),
        ("Surv(time, status == 2) ~ 1", {}, "no row has status == 2"),
        ("Surv(time, 1) ~ 1", {}, "uses no column"),
        ("Surv(time, stats) ~ 1", {}, "Did you mean 'status'"),
        ("Surv() ~ 1", {}, r"write Surv\(time, status\)"),
        ("Surv(time, status, x, entry, x) ~ 1", {}, "type of Surv"),
        ("Surv(time, status, origin = 3) ~ 1", {}, "argument of Surv"),
        ("Surv(tme / 7, status) ~ 1", {}, "Did you mean 'time'"),
        ("Surv(2 + 3, status) ~ 1", {}, "must be a column"),
        ("Surv(time, status) ~ 1", {"censor": CENSORED}, "already says what censor.right"),
        ("log(Surv(time)) ~ 1", {}, "whole left side"),
        ("cbind(time, entry) ~ 1", {}, "set the family binomial"),
        ("cbind(time, entry, x) ~ 1", {"family": "binomial"}, "categorical"),
        ("cbind(time, entry) ~ 1", {"family": "binomial", "trials": 3}, "already says"),
        ("cbind(time, -x) ~ 1", {"family": "binomial"}, "row 11"),
        ("time ~ 1", {"family": "bernoulli", "trials": 200}, "one trial"),
        ("time ~ . - entyr", {}, "Did you mean 'entry'"),
        ("time ~ log(.)", {}, "only as a term"),
        ("time ~ (1 | .)", {}, "must be a column"),
        (". ~ x", {}, "only as a term"),
    ],
)
def test_mistakes_are_explained(formula, keys, message):
    with pytest.raises(InputError, match=message):
        suite.fit(formula, AML, **keys)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("Gaussian", "normal"),
        ("nbinom2", "negbin"),
        ("NBINOM1", "negbin1"),
        ("Bernoulli", "binomial"),
        ("NegativeBinomial", "negbin"),
        ("negative.binomial", "negbin"),
    ],
)
def test_families(theirs, ours):
    assert Model("y ~ x", family=theirs).stored()["family"] == ours


@pytest.mark.parametrize(
    "code",
    [
        "np.log(time)",
        "numpy.sqrt(time)",
        "np.power(time, 0.3)",
        "np.square(np.sin(np.pi * time / 7))",
        "np.maximum(time, 20)",
        "np.where(time > 20, time, np.minimum(entry, 3))",
    ],
)
def test_functions_are_numpys(code):
    column = eval(code, {"np": np, "numpy": np, **AML})
    fits = [suite.fit(f"x ~ {right}", AML.assign(z=column)) for right in (code, "z")]
    assert_allclose(*(fit.estimates for fit in fits), 1e-9)


def test_a_study_file_keeps_the_shorthand_until_it_has_its_data(tmp_path, cli):
    study = tmp_path / "study.toml"
    study.write_text(
        'data = "absent.csv"\n[defaults]\nfamily = "cox"\n'
        '[models.m]\nformula = "Surv(time, status) ~ . - entry"\n'
    )
    AML.assign(status=AML.status + 1).to_csv(tmp_path / "aml.csv", index=False, sep=";")
    run = cli("compare", study, "--data", tmp_path / "aml.csv", "--format", "json")
    assert json.loads(run.out)["models"][0]["loglik"] == pytest.approx(-41.0326155965)
    copied = pickle.loads(pickle.dumps(Study.load(study)))
    assert suite.fit(copied, AML).loglik == pytest.approx(-41.0326155965)


def test_a_quasi_family_is_answered_with_a_call_that_gives_it(cli, tmp_path):
    with pytest.raises(InputError, match=r"family='poisson', criterion='qaic'\)\.best") as error:
        suite.fit("dead ~ dose", WORMS, family="quasipoisson")
    # summary(glm(dead ~ dose, quasipoisson))
    fit = suite.compare("dead ~ dose", WORMS, family="poisson", criterion="qaic").best
    assert_allclose(fit.coefficients["se"], [0.2683802514, 0.0683438174], 1e-4)
    options = "--family poisson --criterion qaic --average"
    assert options in str(error.value)
    WORMS.to_csv(tmp_path / "worms.csv", index=False)
    run = cli("compare", tmp_path / "worms.csv", "dead ~ dose", *options.split())
    assert "0.068" in run.out
