import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import suite
from suite import InputError, Model

Y = np.array([1.2, 0.7, 2.9, 2.1, 6.5, 3.8, 14, 7.7])
NORMAL = Model(response="y")


def example(name, model="estimated"):
    return suite.fit(suite.example(name), name=model)


def test_the_frogs_rows_are_distributions_and_a_column_is_the_likelihood():
    outcomes = example("frogs").outcome_table()
    expected = stats.binom.pmf(np.arange(11), 10, np.arange(11)[:, None] / 10)
    assert_allclose(outcomes.table, expected, atol=1e-12)
    assert (outcomes.observed, round(outcomes.likelihood.sum(), 3)) == ("6", 0.909)
    assert "it sums to 0.909" in " ".join(outcomes.render().split())


def test_single_flips_are_tabled_by_their_total():
    outcomes = example("coin").outcome_table([0.5, 0.7])
    assert_allclose(outcomes.table, stats.binom.pmf(np.arange(11), 10, [[0.5], [0.7]]))
    assert (outcomes.observed, outcomes.is_total) == ("8", True)


@pytest.mark.parametrize("family", ["binomial", "categorical"])
def test_weighted_labels_count_as_flips(family):
    model = Model(response="y", family=family, weights="w")
    outcomes = suite.fit(model, {"y": ["a", "b"], "w": [2, 5]}).outcome_table([0.3])
    assert_allclose(outcomes.table.iloc[0], stats.binom.pmf(np.arange(8), 7, 0.3))


def test_the_last_column_gathers_an_unbounded_tail():
    table = suite.fit(Model(response="y", family="poisson"), {"y": [1, 2]}).outcome_table().table
    cut, means = table.shape[1] - 1, 2 * table.index.to_numpy()
    assert table.columns[-1] == f"{cut}+"
    assert_allclose(table["3"], stats.poisson.pmf(3, means), atol=1e-10)
    assert_allclose(table.iloc[:, -1], stats.poisson.sf(cut - 1, means), atol=1e-8)


def test_a_curve_is_maximized_over_the_other_parameters():
    profile = suite.fit(NORMAL, {"y": Y}).profile("mu")
    means = profile.table.value.to_numpy()[:, None]
    spreads = np.sqrt(((Y - means) ** 2).mean(1, keepdims=True))
    assert_allclose(profile.table.loglik, stats.norm.logpdf(Y, means, spreads).sum(1), atol=1e-6)
    assert means.min() < profile.lower < profile.estimate < profile.upper < means.max()
    assert profile.table.relative.max() == pytest.approx(1)


def test_a_curve_reaches_the_edge_that_its_maximum_is_on():
    curve = suite.fit(Model(response="y", family="binomial", trials=10), {"y": [0]}).profile().table
    assert curve.value.iloc[0] == 0
    assert_allclose(curve.relative, (1 - curve.value) ** 10, atol=1e-6)


def test_the_curve_of_an_expression():
    fit = suite.fit(NORMAL, {"y": Y})
    squared, plain = fit.profile("sigma^2", values=[9, 25]), fit.profile("sigma", values=[3, 5])
    expected = stats.norm.logpdf(Y, Y.mean(), [[3], [5]]).sum(1)
    assert_allclose([squared.table.loglik, plain.table.loglik], [expected] * 2, atol=1e-6)


def test_a_contour_is_maximized_over_the_other_parameters():
    x = np.arange(8.0)
    contour = suite.fit("y ~ x", {"y": Y, "x": x}).contour("x", "sigma", points=5)
    for slope, row in contour.table.iterrows():
        rest = Y - slope * x
        expected = [stats.norm.logpdf(rest, rest.mean(), sigma).sum() for sigma in row.index]
        assert_allclose(row, expected, atol=1e-5)
    assert contour.cutoff == pytest.approx(
        contour.maximum - 4 * np.log1p(2 * stats.f.ppf(0.95, 2, 6) / 6)
    )
    assert contour.render("csv").count("\n") >= 25


def test_a_contour_of_shares_marks_what_is_impossible():
    fit = suite.fit(Model(response="y", family="categorical"), {"y": list("aaabbc")})
    table = fit.contour("p[a]", "p[b]", points=4).table
    a, b = table.index.to_numpy()[:, None], table.columns.to_numpy()
    with np.errstate(divide="ignore"):
        assert_allclose(table, np.log(a**3 * b**2 * (1 - a - b).clip(0)), atol=1e-4)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda fit: fit.profile(), "name the parameter"),
        (lambda fit: fit.profile("sigm"), "Did you mean 'sigma'"),
        (lambda fit: fit.profile("sigma", values=[-1]), "from 0 to inf"),
        (lambda fit: fit.profile("mu", points=1), "points must be"),
        (lambda fit: fit.contour("mu", "mu"), "two different"),
        (lambda fit: fit.outcome_table(), "one free parameter"),
        (lambda _: example("frogs", "p70").profile(), "no free parameter"),
    ],
)
def test_refusals(call, words):
    with pytest.raises(InputError, match=words):
        call(suite.fit(NORMAL, {"y": Y}))


def test_a_total_that_is_not_sufficient_is_refused():
    fit = suite.fit(Model("y ~ 0 + x", family="poisson"), {"y": [1, 2, 1], "x": [1, 2, 3]})
    with pytest.raises(InputError, match="more than the total"):
        fit.outcome_table()
