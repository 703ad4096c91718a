"""statsmodels' own llf, predictions and tests are the outside answers."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.discrete.truncated_model import HurdleCountModel
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.othermod.betareg import BetaModel

import suite
from suite import InputError, Model
from suite.io.statsmodels.carry import carry_all
from tests.io.ordinary_fits import GAPPY, MAXIMA, PLUG_INS, REFUSED, TIGHT, A, D, X

pytestmark = pytest.mark.filterwarnings("ignore:::statsmodels", "ignore:::tests")


@pytest.mark.parametrize("case", MAXIMA)
def test_it_enters_a_table_with_its_llf(case):
    k, fit = MAXIMA[case]
    theirs = fit()
    for data in (None,) if "truncated" in case else (None, D):
        best = suite.compare([theirs], data).best
        assert (best.loglik, best.k) == (pytest.approx(theirs.llf, abs=1e-6), k)
    assert suite.crosscheck(theirs).agree


@pytest.mark.parametrize("case", PLUG_INS)
def test_a_plug_in_dispersion_leaves_their_coefficients(case):
    k, fit = PLUG_INS[case]
    theirs = fit()
    best = suite.compare([theirs], D).best
    assert best.k == k and best.loglik >= theirs.llf
    assert_allclose(best.estimates[:3], theirs.params, atol=1e-5)
    assert suite.crosscheck(theirs).agree


@pytest.mark.parametrize("words", REFUSED)
def test_a_refusal_gives_its_cause(words):
    with pytest.raises(InputError, match=words):
        suite.compare([REFUSED[words]()])


@pytest.mark.parametrize("case", ["MNLogit, words", "Ordered", "ZIP, probit", "hurdle", "beta"])
def test_it_predicts_as_they_do(case):
    theirs = MAXIMA[case][1]()
    ours = suite.compare([theirs]).best.predict().filter(like="mean")
    assert_allclose(ours.squeeze(), theirs.predict(), rtol=1e-4)


def test_a_hurdle_with_negative_binomial_zeros_has_their_likelihood():
    theirs = HurdleCountModel(D.visits, X, zerodist="negbin").fit(disp=0, maxiter=3)
    (carried,) = carry_all(theirs)[0].values()
    assert carried.likelihood.value(carried.theta) == pytest.approx(theirs.llf)


def test_a_beta_model_without_an_intercept_is_miscounted_by_them():
    theirs = BetaModel(D.share, D[["x", "t"]]).fit(**TIGHT)
    (audit,) = suite.crosscheck(theirs).models.values()
    assert [gap.cause for gap in audit.gaps] == ["uncounted coefficient"] and audit.agree


@settings(max_examples=10, deadline=None)
@given(st.permutations(range(3)), st.floats(0.1, 100), st.integers(0, 99))
def test_nesting_is_found_whatever_the_columns_are_called(order, factor, seed):
    mixed = A[:, :2] @ (np.random.default_rng(seed).normal(size=(2, 2)) + 4 * np.eye(2))
    small, large = sm.OLS(D.y.to_numpy(), mixed).fit(), sm.OLS(D.y, A[:, order] * factor).fit()
    assert suite.lrtest(small, large).p == pytest.approx(large.compare_f_test(small)[1])


def test_arrays_that_only_share_their_names_are_not_nested():
    small = sm.OLS(D.y.to_numpy(), np.c_[A[:, 0], D.t]).fit()
    with pytest.raises(InputError, match="not nested"):
        suite.lrtest(small, sm.OLS(D.y.to_numpy(), A).fit())


@pytest.mark.parametrize(
    ("small", "large", "df", "share"),
    [
        (lambda: sm.MNLogit(D.word, A[:, :2]), lambda: sm.MNLogit(D.code, X), 2, 1),
        (lambda: OrderedModel(D.grade, D.x), lambda: OrderedModel(D.code, A[:, 1:]), 1, 1),
        (lambda: BetaModel(D.share, X), lambda: BetaModel(D.share, X, X), 2, 1),
        (lambda: sm.Poisson(D.c, X), lambda: HurdleCountModel(D.c, X), 3, 1),
        (lambda: sm.Poisson(D.c, A), lambda: sm.ZeroInflatedPoisson(D.c, X), 1, 0.5),
    ],
)
def test_the_ratio_test_is_of_their_llfs(small, large, df, share):
    small, large = small().fit(**TIGHT), large().fit(**TIGHT)
    test, statistic = suite.lrtest(small, large), 2 * (large.llf - small.llf)
    assert (test.statistic, test.df) == (pytest.approx(statistic, abs=1e-5), df)
    assert test.p == pytest.approx(share * stats.chi2.sf(statistic, df), rel=1e-4, abs=0)


def test_results_fits_and_declared_models_share_a_table(tmp_path):
    theirs = sm.OLS(D.y, GAPPY, missing="drop").fit()
    entries = [theirs, suite.fit("y ~ gappy", D, name="ours"), "y ~ 1"]
    result = suite.compare(entries, D)
    assert (result.n, result.dropped) == (218, 22)
    assert result.neighbours == [("ours", "OLS"), ("y ~ 1", "ours")]
    flat = smf.ols("y ~ 1", D.dropna()).fit()
    assert result.fits["y ~ 1"].loglik == pytest.approx(flat.llf)
    assert suite.compare(entries).fits["y ~ 1"].loglik == pytest.approx(flat.llf)
    result.save(tmp_path / "result.json")
    assert suite.load(tmp_path / "result.json").fits["OLS"].loglik == pytest.approx(theirs.llf)


def test_an_array_of_logarithms_gets_its_jacobian():
    logged = sm.OLS(np.log(D.y), X).fit()
    table = suite.compare({"log": logged, "plain": sm.OLS(D.y, X).fit()}).table
    assert table.loc["log", "loglik"] == pytest.approx(logged.llf - np.log(D.y).sum())


def test_a_fit_that_stopped_short_is_finished():
    early = sm.ZeroInflatedPoisson(D.visits, X).fit(disp=0, maxiter=2)
    best = suite.compare([early]).best
    assert best.loglik == pytest.approx(MAXIMA["ZIP"][1]().llf)
    assert f"stopped {best.loglik - early.llf:.3g} below" in best.notes[0]


def test_a_cross_check_of_both_sorts_judges_both():
    early = sm.Poisson(D.c, X).fit(disp=0, method="nm", maxiter=3)
    check = suite.crosscheck({"theirs": early, "ours": Model("c ~ x", family="poisson")}, D)
    assert all(each.agree for each in check.models.values()) and not check.agree
    assert "STOPPED SHORT" in str(check) and not check.to_dict()["statsmodels"]["agree"]


def ols(rows, response="y"):
    return sm.OLS(rows[response], sm.add_constant(rows.x)).fit()


SORTED = D.sort_values("b", ignore_index=True)


@pytest.mark.parametrize(
    ("entries", "data", "words"),
    [
        (lambda: [ols(D), ols(D[:100])], None, "100 rows"),
        (lambda: [ols(D), ols(D, "t")], None, "responses differ"),
        (lambda: [ols(D), "t ~ x"], D, "responses differ"),
        (lambda: [ols(D)], D.assign(y=D.y + 1), "another response"),
        (lambda: [ols(D), "y ~ x"], D.assign(y=D.y[::-1].to_numpy()), "another response"),
        (lambda: [ols(D[:100]), "y ~ x"], D, "100 rows and the data has 240"),
        (lambda: [ols(D[D.x > 0]), "y ~ x"], D, "the data has 240"),
        (lambda: [ols(D[::-1]), "y ~ x"], D, "another order"),
        (lambda: [ols(D), "y ~ gappy"], D, "218 rows are complete"),
        (lambda: [ols(SORTED.drop(3), "b"), ols(SORTED.drop(5), "b")], None, "different rows"),
        (lambda: [MAXIMA["truncated negbin"][1](), "c ~ x"], D, "the data has 240"),
        (lambda: [suite.fit("y ~ x", D), suite.fit("y ~ gappy", D)], None, "different rows"),
        (lambda: [suite.fit("y ~ x", D), suite.fit("t ~ x", D)], None, "responses differ"),
        (lambda: [suite.fit("y ~ x", D), "y ~ 1"], D.assign(x=D.z), "other values of 'x'"),
        (lambda: [sm.OLS(D.y, X), "y ~ 1"], D, "not a fitted"),
    ],
)
def test_other_rows_or_another_response_are_refused(entries, data, words):
    with pytest.raises(InputError, match=words):
        suite.compare(entries(), data)


def test_lrtest_fits_a_declared_model_to_the_others_rows():
    large = smf.ols("y ~ x + gappy", D).fit()
    p = large.compare_f_test(smf.ols("y ~ x", D.dropna()).fit())[1]
    assert suite.lrtest("y ~ x", large).p == pytest.approx(p)
    assert suite.lrtest("y ~ x", "y ~ x + gappy", D).p == pytest.approx(p)
    with pytest.raises(InputError, match="give the data"):
        suite.lrtest("y ~ x", "y ~ x + gappy")


def test_a_fit_keeps_its_backend_and_its_integration():
    model = Model("b ~ x + (1 | site)", family="binomial")
    pair = {"auto": model, "asked": model.replace(formula="b ~ (1 | site)", integration="laplace")}
    fit = suite.compare(pair, D).fits["auto"]
    plain = suite.fit(Model("b ~ x", family="binomial"), D, backend="statsmodels", name="plain")
    fits = suite.compare([fit, plain]).fits
    assert (fits["auto"].integration, fits["plain"].backend) == ("laplace", "statsmodels")
    with pytest.raises(InputError, match="Laplace"):
        suite.compare([fit, suite.fit(model, D)])
