"""Which models with random effects nest, share a table, or are refused."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import suite
from suite import InputError, Model
from tests.kinds.mixed.oracles import grouped


def _data():
    data, rng = grouped(1, groups=20, size=10)
    eta = (
        1
        + 0.5 * data.u
        + (0.3 + 0.4 * data.v) * data.x
        + 0.5 * np.sin(data.h)
        + 0.3 * (data.c - 1.5)
    )
    return data.assign(
        y=rng.normal(3 * eta),
        n=rng.negative_binomial(4, 4 / (4 + np.exp(eta))),
        b=rng.binomial(1, 1 / (1 + np.exp(3 - 3 * eta))),
        row=np.arange(len(data)),
        name=[f"g{g}" for g in data.g],
        side=data.g % 2,
        level=data.g * 1.5,
    )


DATA = _data()


def counts(terms, **keys):
    return Model(f"n ~ x + {terms}", **{"family": "poisson"} | keys)


def relation(small, large):
    tests = suite.compare({"small": small, "large": large}, DATA, bootstrap=0).lrtests
    return (tests[0].reference, tests[0].df) if tests else None


@pytest.mark.parametrize(
    ("small", "large", "wanted"),
    [
        ("y ~ x", "y ~ x + (1 | g)", ("mixture", 1)),
        ("y ~ 1", "y ~ x + (1 | g)", ("mixture", 2)),
        ("y ~ (1 | g)", "y ~ x + (1 | name)", ("chi2", 1)),
        ("y ~ (1 | g)", "y ~ (x || g)", ("mixture", 1)),
        ("y ~ (1 | g)", "y ~ (x | g)", ("mixture", 2)),
        ("y ~ (0 + x | g)", "y ~ (I(x + 3) | g)", ("mixture", 2)),
        ("y ~ (x || g)", "y ~ (x | g)", ("chi2", 1)),
        ("y ~ (1 | g)", "y ~ (1 | h/g)", ("mixture", 1)),
        ("y ~ (1 | g)", "y ~ (1 | g) + (1 | c)", ("mixture", 1)),
        ("y ~ x", "y ~ x + (x | g)", ("bootstrap", 3)),
        ("y ~ x", "y ~ x + (1 | g) + (1 | c)", ("bootstrap", 2)),
        ("y ~ (1 | h)", "y ~ x + (1 | g)", None),
        ("y ~ (x || g)", "y ~ x + (I(x + 3) || g)", None),
        ("y ~ (x | g)", "y ~ x + c + (x || g)", None),
        ("y ~ (1 | g)", "y ~ factor(g)", None),
        (counts("(1 | g)"), counts("(1 | g)", family="negbin"), ("mixture", 1)),
        (counts("(1 | g)"), counts("(1 | g)", zero="inflated"), ("mixture", 1)),
        (counts("1"), counts("(1 | g)", family="negbin"), ("bootstrap", 2)),
        (Model("n ~ (1 | g)", family="poisson"), counts("(1 | g)", zero="hurdle"), None),
        (
            Model("b ~ (1 | g)", family="binomial"),
            Model("b ~ x + (1 | g)", family="binomial", link="probit"),
            None,
        ),
        ("y ~ (1 | g)", Model("y ~ x", params={"sigma": "~ (1 | g)"}), None),
    ],
    ids=str,
)
def test_nesting_and_its_reference(small, large, wanted):
    assert relation(small, large) == wanted


def test_the_p_of_one_correlated_effect_is_stram_and_lees():
    test = suite.lrtest(*(suite.fit(f, DATA) for f in ("y ~ x + (1 | h)", "y ~ x + (x | h)")))
    assert test.p == pytest.approx(stats.chi2.sf(test.statistic, [1, 2]).mean())


def test_two_spellings_of_a_term_are_equivalent():
    result = suite.compare({"a": "y ~ (x | g)", "b": "y ~ (1 + I(2 * x - 5) | name)"}, DATA)
    assert result.equivalent == [("a", "b")]


@pytest.mark.parametrize(
    "other", [counts("(1 | g) + (1 | c)"), counts("(1 | h)", integration="laplace")]
)
def test_one_model_takes_its_study_to_laplace(other):
    study = suite.Study({"own": counts("(1 | g)"), "other": other, "plain": counts("1")}, DATA)
    wanted = suite.fit(counts("(1 | g)", integration="laplace"), DATA).loglik
    for fit in (suite.compare(study, bootstrap=0).fits["own"], suite.fit(study, name="own")):
        assert (fit.summary()["integration"], fit.loglik) == ("laplace", pytest.approx(wanted))
        assert "model 'other'" in fit.notes[0]
    assert suite.fit(study, name="plain").summary()["integration"] == "exact"


def test_separate_fits_that_differ_in_integration_are_refused_together():
    fits = [suite.fit(counts(terms), DATA) for terms in ("(1 | g)", "(1 | g) + (1 | c)")]
    with pytest.raises(InputError, match="Laplace's approximation, and the other by quadrature"):
        suite.lrtest(*fits)


@pytest.mark.parametrize(
    "other",
    [
        Model("y ~ x + (1 | g)"),
        Model("y ~ (1 | g)", reml=True),
        Model("y ~ I(2 * x) + (1 | g)", reml=True),
    ],
    ids=str,
)
def test_reml_stands_only_beside_the_same_fixed_effects(other):
    with pytest.raises(InputError, match="REML"):
        suite.compare([Model("y ~ x + (x | g)", reml=True), other], DATA)


def test_reml_tests_a_variance_against_no_effects():
    assert relation(Model("y ~ x + c", reml=True), Model("y ~ c + x + (1 | g)", reml=True)) == (
        "mixture",
        1,
    )


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ({"formula": "y ~ (1 | one)"}, "'one' has only one group"),
        ({"formula": "y ~ (1 | row)"}, "a group for every row.* the residual variance"),
        ({"formula": "b ~ (1 | row)", "family": "binomial"}, "a group for every row"),
        ({"formula": "y ~ (1 | g) + (1 | name)"}, r"cannot separate \(1 \| name\) from \(1 \| g\)"),
        ({"formula": "y ~ (1 | g) + (x | g)"}, "unless it begins with 0 \\+"),
        ({"formula": "y ~ (side | g)"}, "vary too little within groups"),
        ({"formula": "y ~ (factor(turn) | pair)"}, "and from the residual variance"),
        ({"formula": "y ~ name + (1 | g)"}, "fixed terms already give each g its own Intercept"),
        ({"formula": "y ~ x:name + (0 + x | g)"}, "fixed terms already give each g its own x"),
        ({"formula": "y ~ (x + I(2 * x) | g)"}, "repeats the columns before it"),
        ({"formula": "y ~ (name | c)"}, "20 random effects a group; the limit is 12"),
        ({"formula": "y ~ (1 | gg)"}, "unknown column 'gg'"),
        ({"formula": "y ~ (1 | g)", "components": 2}, "a mixture of components cannot"),
        (
            {"formula": "n ~ (1 | g)", "family": "poisson", "reml": True},
            "REML is for normal linear",
        ),
        ({"formula": "y ~ (1 | g)", "reml": True, "priors": {"sigma": "HalfNormal(1)"}}, "REML"),
        ({"formula": "n ~ (1 | g)", "family": "poisson", "link": "identity"}, "out of its range"),
        ({"formula": "y ~ (1 | g)", "integration": "gauss"}, "'auto' or 'laplace'"),
        ({"response": "y", "params": {"mu": "a * pmax(x, k)", "a": "~ (1 | g)"}}, "with a break"),
        (
            {"formula": "c ~ 1", "family": "ordinal", "params": {"threshold": "~ (1 | g)"}},
            "takes no random",
        ),
        (
            {"formula": "y ~ (x | g)", "priors": {"mu.sd(x | g)": "HalfNormal(1)"}},
            "all their standard",
        ),
    ],
    ids=str,
)
def test_refusals_name_the_cause(model, words):
    with pytest.raises(InputError, match=words):
        suite.fit(Model(**model), DATA.assign(one="a", pair=DATA.row // 2, turn=DATA.row % 2))


def test_too_many_crossed_levels_are_refused():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"a": np.arange(24_000) % 6_000, "b": np.arange(24_000) % 5_001})
    with pytest.raises(InputError, match=r"5,001 effects .* the limit is 5,000"):
        suite.fit("y ~ (1 | a) + (1 | b)", data.assign(y=rng.normal(size=24_000)))


def test_a_response_that_is_constant_within_groups_has_no_maximum():
    fit = suite.fit("level ~ x + (1 | g)", DATA)
    assert fit.status == "failed" and "constant within each g" in fit.notes[0]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: suite.terms(Model("y ~ x + (1 | g)", reml=True), DATA), "REML"),
        (lambda: suite.subsets(Model("y ~ x + (1 | g)", reml=True), DATA), "REML"),
        (lambda: suite.fit(Model("y ~ (1 | g)", reml=True), DATA, errors="sandwich"), "REML"),
        (lambda: suite.compare(["y ~ (1 | g) + (1 | c)"], DATA, criterion="cv"), "crossed factors"),
        (lambda: suite.fit("y ~ x", DATA).random_effects, "needs random effects"),
        (lambda: suite.fit("y ~ (1 | g)", DATA).predict(groups="new"), "known, zero, average"),
        (lambda: suite.fit("y ~ x + (1 | g)", DATA).predict({"x": [1]}), "set groups"),
    ],
)
def test_features_that_do_not_apply(call, words):
    with pytest.raises(InputError, match=words):
        call()
