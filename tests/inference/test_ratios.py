"""Tests of coefficients, and their ratios."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from suite import InputError
from tests.inference import examples
from tests.inference.examples import MODELS, fitted


def test_least_squares_takes_student():
    # coef(summary(lm(days ~ age + sex * learner)))
    table = fitted("absences", "days ~ age + sex * learner").coefficients[["statistic", "p"]]
    assert_allclose(table.loc["mu.age[F3]"], [1.5807502, 0.116208028], rtol=1e-6)
    assert table.loc["sigma"].isna().all()


def test_odds_ratios():
    # coef(summary(f)); exp(cbind(coef(f), confint.default(f)))
    table = examples.logistic().exponentiated
    found = table.loc["p.induced", ["estimate", "lower", "upper", "p"]].tolist()
    assert_allclose(found, [1.55301247, 1.03294557, 2.334922, 3.436514e-02], rtol=1e-5)
    assert table["kind"].tolist() == ["baseline odds", *["odds ratio"] * 4]


def test_time_ratios_leave_the_shape_alone():
    # exp(coef(survreg(Surv(days, died) ~ cell + karnofsky)))
    fit = examples.veterans("weibull")
    expected = [10.720344, 2.195671, 1.492324, 3.029778, 1.029606, fit.estimates[-1]]
    assert_allclose(fit.exponentiated["estimate"], expected, rtol=1e-5)
    assert fit.exponentiated["kind"].isna().tolist() == [False] * 5 + [True]


@pytest.mark.parametrize(
    ("formula", "keys", "kind"),
    [
        ("days ~ age", {"family": "cox"}, "hazard ratio"),
        ("days ~ age", {"family": "gompertz"}, "hazard ratio"),
        ("days ~ age", {"family": "lognormal", "censor": {"right": "event == 0"}}, "time ratio"),
        ("days ~ age", {"family": "weibull", "params": {"shape": "~ age"}}, "scale ratio"),
        ("size ~ age", {"family": "gamma"}, "mean ratio"),
        ("log(size) ~ age", {}, "mean ratio"),
        ("nodes ~ age", {"family": "negbin"}, "rate ratio"),
        ("event ~ age", {"family": "binomial", "link": "log"}, "risk ratio"),
        ("event ~ age", {"family": "binomial", "link": "cloglog"}, "hazard ratio"),
        ("grade ~ age", {"family": "ordinal"}, "odds ratio"),
        ("grade ~ age", {"family": "ordinal", "link": "probit"}, None),
        ("event ~ age", {"family": "binomial", "link": "probit"}, None),
        ("log10(size) ~ age", {}, None),
        ("size ~ age", {}, None),
    ],
)
def test_a_ratio_is_called_what_it_is(formula, keys, kind):
    fit = fitted("recurrence", formula, **keys)
    if kind:
        assert fit.exponentiated.query("term == 'age'")["kind"].iloc[0] == kind
    else:
        with pytest.raises(InputError, match="no coefficient is the logarithm"):
            _ = fit.exponentiated


def test_levels_without_an_intercept_are_no_ratios():
    table = fitted("biochemists", "articles ~ 0 + sex", family="poisson").exponentiated
    assert set(table["kind"]) == {"baseline rate"}
    assert_allclose(
        table["estimate"], examples.data("biochemists").groupby("sex")["articles"].mean()
    )


def test_the_command(cli):
    words = "fit", MODELS / "herds.toml", "herd"
    plain, ratios = (
        cli(*words, *flag, "--format", "json").json["models"][0]["coefficients"]
        for flag in ([], ["--exponentiate"])
    )
    assert ratios[1]["upper"] == pytest.approx(np.exp(plain[1]["upper"]))
    assert ratios[-1] == plain[-1] | {"kind": None}
    assert "odds ratio" in cli(*words, "--exponentiate").out


@pytest.mark.parametrize(
    ("keys", "kinds"),
    [
        ({"family": "gamma"}, ["baseline mean", "mean ratio"]),
        ({"family": "weibull"}, ["baseline scale", "mean ratio"]),
        ({"family": "lognormal"}, ["baseline geometric mean", "mean ratio"]),
        (
            {"family": "lognormal", "params": {"sigma": "~ age"}},
            ["baseline geometric mean", "geometric mean ratio"],
        ),
    ],
)
def test_only_a_mean_is_called_one(keys, kinds):
    assert fitted("recurrence", "size ~ age", **keys).exponentiated["kind"][:2].tolist() == kinds


def test_credible_intervals_of_ratios(cli):
    words = "fit", MODELS / "infertility.toml", "spontaneous", "--intervals", "credible"
    words += "--draws", "200"
    (plain,), (ratio,) = (
        cli(*words, *flag, "--format", "json").json["models"][0]["coefficients"]
        for flag in ([], ["--exponentiate"])
    )
    assert_allclose([ratio["lower"], ratio["upper"]], np.exp([plain["lower"], plain["upper"]]))
    assert np.log(ratio["estimate"]) == pytest.approx(plain["mean"], abs=plain["sd"] / 4)
    assert "odds ratio" in cli(*words, "--exponentiate").out
