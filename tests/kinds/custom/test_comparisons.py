"""Functions beside other models: faults, rows, constants, nesting and saving."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import suite
from suite import InputError, Model
from tests.kinds.custom.test_fits import POSITIVE, by_numpy, by_scipy, line, line_data

DATA = line_data()
COUNTS = DATA.assign(y=np.random.default_rng(0).poisson(np.exp(1 + DATA.x / 2)))


def steep_raises(p, data):
    if p["b"] > 1:
        raise ValueError("too steep")
    return by_numpy(p, data)


@pytest.mark.parametrize(
    ("loglik", "words"),
    [
        (lambda p, d: p["c"], r"raised KeyError \('c'\), in line \d+ .* at a = 0, b = 0, s = 1"),
        (lambda p, d: np.log(d.x), "gave NaN for row 1 of the data at a = 0, b = 0, s = 1"),
        (steep_raises, r"raised ValueError \(too steep\).* b = 1(\.\d+)?, .*give bounds"),
        (lambda p, d: None, "returned nothing"),
        (lambda p, d: "high", "not real numbers"),
        (lambda p, d: by_scipy(p, d)[1:], "59 values for 60 rows"),
        (lambda p, d: by_scipy(p, d) + np.random.normal(), "two different values"),
        (lambda p, d: np.full(len(d), -np.inf), "no point was found"),
        (lambda p, d: -by_numpy(p, d), "Failed"),
        (lambda p, d: by_numpy(p, d) - (np.inf if p["b"] > 1 else 0), "give that edge as a bound"),
        (lambda p, d: by_numpy(p | {"a": p["a"] + p["b"], "b": 0}, d), "cannot separate a, b"),
        (lambda p, d: by_numpy(p | {"a": 1, "b": (1 + p["a"]) * p["b"]}, d), "cannot separate"),
    ],
)
def test_a_fault_is_shown_and_costs_only_its_model(loglik, words):
    result = suite.compare({"mine": line(loglik), "declared": "y ~ x"}, DATA)
    assert result.table["status"].to_dict() == {"declared": "ok", "mine": "failed"}
    with pytest.raises(InputError, match=words):
        result.fits["mine"].require_sound()


def test_its_statsmodels_summary_names_no_family():
    assert "a Python function" in str(suite.fit(line(), DATA).to_statsmodels().summary())


def test_a_fault_away_from_the_maximum_is_only_noted():
    fit = suite.fit(line(bounds={}), DATA)
    assert fit.loglik == pytest.approx(suite.fit("y ~ x", DATA).loglik)
    assert "gave NaN" in fit.notes[0] and "s = -" in fit.notes[0]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"start": {}}, "no parameters"),
        ({"bounds": {"z": POSITIVE}}, "bounds: unknown parameter 'z'"),
        ({"bounds": {"s": (2, 3)}}, "start.s = 1 is outside its bounds"),
        ({"bounds": {"s": (3, 2)}}, "must be below the upper"),
        ({"params": {"b": "~ x"}}, "can only hold b at a number"),
        ({"family": "poisson"}, "takes no family"),
        ({"weights": "w"}, "Set units = 'rows'"),
        ({"zero": "hurdle"}, "zero does not apply to a Python function"),
    ],
)
def test_keys_are_refused_by_name(keys, words):
    with pytest.raises(InputError, match=words):
        line(**keys)


def test_a_study_file_cannot_hold_a_function(cli, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text('data = {y = [1, 2]}\n[models.m]\nresponse = "y"\nloglik = "os.system"\n')
    run = cli("compare", study)
    assert run.status == 2 and "a study file cannot hold one" in run.err


@pytest.mark.parametrize("from_file", [False, True])
def test_only_the_gaps_that_it_cannot_take_cost_rows(from_file, tmp_path):
    data = COUNTS.assign(unused=np.nan, limit=np.where(COUNTS.y > 5, 5, np.nan))
    data.loc[[3, 4], "x"] = np.nan
    data.to_csv(tmp_path / "counts.csv", index=False)

    def loglik(p, data):
        mean = np.exp(p["a"] + p["b"] * data.x)
        exact = np.arange(99)[data.y] * np.log(mean) - mean - special.gammaln(data.y + 1)
        return np.where(np.isnan(data.limit), exact, stats.poisson.logsf(data.limit, mean))

    model = Model(loglik=loglik, response="y", start={"a": 0, "b": 0})
    fit = suite.fit(model, tmp_path / "counts.csv" if from_file else data)
    declared = Model("top ~ x", family="poisson", censor={"right": "y > 5"})
    assert (fit.n, fit.likelihood.rows.missing) == (58, {"x": 2})
    assert fit.loglik == pytest.approx(
        suite.fit(declared, data.assign(top=data.y.clip(upper=5))).loglik
    )


def test_a_gap_that_is_taken_for_a_value_is_refused():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 5))

    def by_sign(p, data):
        return by_scipy(p, data.assign(x=np.where(data.x > 0, 1, 0)))

    with pytest.raises(InputError, match="'x' is missing in 5 of the rows"):
        suite.fit(line(by_sign), data)
    assert suite.compare([line(by_sign), "y ~ x"], data).fits["model 1"].n == 55
    assert suite.fit(line(lambda p, d: by_sign(p, d.fillna(0))), data).n == 60


def test_a_total_keeps_the_gaps_that_it_asks_about():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 5), shift=np.where(DATA.index % 2, 1, np.nan))

    def total(p, data):
        return by_numpy(p, data.assign(y=data.y - data["shift"].fillna(0))).sum()

    fit = suite.fit(line(total), data)
    assert fit.n == 55
    expected = suite.fit("y ~ x", data.assign(y=data.y - data["shift"].fillna(0)))
    assert fit.loglik == pytest.approx(expected.loglik)


def test_a_fit_stands_beside_others_only_on_its_own_data():
    data = DATA.assign(x=DATA.x.mask(DATA.index < 5))
    models = {"mine": suite.fit(line(), data), "flat": "y ~ 1"}
    assert suite.compare(models, data).fits["flat"].n == 55
    with pytest.raises(InputError, match="another loglik on these data"):
        suite.compare(models, data.assign(x=data.x**2))


def poisson(constant):
    def loglik(p, data):
        return data.y * np.log(p["m"]) - p["m"] - constant * special.gammaln(data.y + 1)

    return Model(loglik=loglik, response="y", start={"m": 1}, bounds={"m": POSITIVE})


@pytest.mark.parametrize(
    ("mine", "other", "data", "words"),
    [
        (line(lambda p, d: by_scipy(p, d) + np.log(2 * np.pi) / 2), "y ~ x", DATA, "at least 2"),
        (line(lambda p, d: by_scipy(p, d) - np.log(2)), "y ~ x", DATA, "integrates to 0.5 "),
        (poisson(0), Model("y ~ x", family="poisson"), COUNTS, "probabilities sum to at least"),
        (
            poisson(1).replace(loglik=lambda p, d: stats.poisson.logpmf(d.y, p["m"])),
            "y ~ x",
            COUNTS,
            "integrates",
        ),
    ],
)
def test_a_lost_constant_or_another_measure_is_refused(mine, other, data, words):
    with pytest.raises(InputError, match=f"cannot be compared: in 'mine', .*{words}"):
        suite.compare({"mine": mine, "other": other}, data)


@pytest.mark.parametrize(
    "whole",
    [
        lambda p, d: by_scipy(p, d).sum(),
        lambda p, d: by_scipy(p, d.assign(x=d.x - d.x.mean())),
    ],
)
def test_constants_are_checked_in_a_total_and_beside_other_rows(whole):
    assert np.ptp(suite.compare([line(whole), "y ~ x"], DATA).table["loglik"]) < 1e-6

    def without(p, data):
        values = whole(p, data)
        return values + np.log(2 * np.pi) / 2 * len(data) / np.size(values)

    with pytest.raises(InputError, match="integrates to at least 2"):
        suite.compare([line(without), "y ~ x"], DATA)


@pytest.mark.parametrize("gather", [np.asarray, np.sum])
def test_a_binomial_needs_its_coefficient(gather):
    data, declared = COUNTS.assign(n=COUNTS.y + 4), Model("y ~ 1", family="binomial", trials="n")

    def compared(logpmf):
        def loglik(p, data):
            return gather(logpmf(data.y, data.n, p["p"]))

        mine = Model(loglik=loglik, response="y", start={"p": 0.5}, bounds={"p": (0, 1)})
        return suite.compare([mine, declared], data).table

    assert np.ptp(compared(stats.binom.logpmf)["loglik"]) < 1e-6
    assert (compared(lambda y, n, p: stats.poisson.logpmf(y, n * p))["status"] == "ok").all()
    with pytest.raises(InputError, match="probabilities sum to 0"):
        compared(lambda y, n, p: y * np.log(p) + (n - y) * np.log(1 - p))


def test_a_function_stands_beside_either_measure_but_does_not_join_them():
    declared = Model("y ~ 1", family="poisson")
    expected = stats.poisson.logpmf(COUNTS.y, COUNTS.y.mean()).sum()
    assert_allclose(suite.compare([poisson(1), declared], COUNTS).table["loglik"], expected)
    assert np.ptp(suite.compare([line(), "y ~ x"], COUNTS).table["loglik"]) < 1e-6
    with pytest.raises(InputError, match="a probability where"):
        suite.compare([line(), "y ~ x", declared], COUNTS)


def test_what_resamples_needs_units_that_are_true():
    def on_the_last(p, data):
        return by_scipy(p, data.assign(x=data.y.groupby(data.index // 10).shift(fill_value=0)))

    with pytest.raises(InputError, match="Set units = 'rows'"):
        suite.fit(line(), DATA, intervals="bootstrap")
    with pytest.raises(InputError, match="changes with another's response"):
        suite.compare(line(on_the_last, units="rows"), DATA, criterion="cv")


def contaminated(p, data):
    main, other = (np.exp(-((data.y - p[m]) ** 2) / 2) for m in ("a", "b"))
    return np.log(((1 - p["w"]) * main + p["w"] * other) / np.sqrt(2 * np.pi))


def test_a_null_on_a_bound_or_without_a_parameter_is_no_plain_chi_square():
    data = {"y": np.r_[stats.norm.ppf(np.linspace(0.02, 0.98, 40)), 2.5, 3.0, 3.5]}
    both = Model(
        loglik=contaminated, response="y", start={"a": 0, "b": 3, "w": 0.1}, bounds={"w": (0, 1)}
    )
    models = {
        "declared": Model(response="y", params={"sigma": 1}),
        "held": both.replace(params={"b": 3, "w": 0}),
        "known": both.replace(params={"b": 3}),
        "both": both,
    }
    fits = suite.compare(models, data).fits
    for null, asserted in (("held", False), ("declared", True)):
        test = suite.lrtest(fits[null], fits["known"], assume_nested=asserted)
        assert test.p == pytest.approx(stats.chi2.sf(test.statistic, 1) / 2)
        test = suite.lrtest(fits[null], fits["both"], assume_nested=asserted)
        assert np.isnan(test.p) and "have no effect under the null" in test.reason
    with pytest.raises(InputError, match="not nested"):
        suite.lrtest(fits["declared"], fits["known"])


def test_a_saved_result_holds_numbers_and_says_what_it_cannot_do(tmp_path):
    models = {
        "mine": line(bounds={"s": (0.1, 9)}),
        "flat": line(bounds={"s": (0.1, 9)}, params={"b": 0}),
        "edge": line(bounds={"s": POSITIVE, "b": (None, 1)}),
        "broken": line(lambda p, d: 1 / 0),
        "declared": "y ~ x",
    }
    result = suite.compare(models, DATA)
    result.save(tmp_path / "first.json")
    suite.load(tmp_path / "first.json").save(tmp_path / "second.json")
    loaded = suite.load(tmp_path / "second.json")
    assert "loglik" not in json.loads((tmp_path / "first.json").read_text())["models"][0]["keys"]
    assert loaded.table.drop(columns="idle").equals(result.table.drop(columns="idle"))
    assert loaded.tests.equals(result.tests)
    for name in ("mine", "flat", "edge"):
        ours, theirs = (x.fits[name].coefficients.iloc[:, 2:6] for x in (loaded, result))
        assert_allclose(ours, theirs, rtol=1e-9)
    assert_allclose(*(x.fits["mine"].derive("a / b").table for x in (loaded, result)))
    assert "only its numbers were saved" in loaded.report(tmp_path / "report.md").read_text("utf-8")
    with pytest.raises(InputError, match="holds only its numbers"):
        loaded.fits["mine"].profile("b")
