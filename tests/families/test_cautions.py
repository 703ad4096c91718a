"""Estimates whose usual reading fails say so."""

import numpy as np
import pytest
from scipy import stats

import suite
from suite import InputError, Model
from suite.report.checks.misfit import misfits

GRID = (np.arange(200) + 0.5) / 200


@pytest.mark.parametrize(
    ("family", "law", "words"),
    [
        ("gev", stats.genextreme(0.7), "xi is below -0.5"),
        ("genpareto", stats.genpareto(1.3), "the mean is infinite"),
        ("gompertz", stats.lomax(3), "never have the event"),
    ],
)
def test_a_note(family, law, words):
    assert words in suite.fit(Model("y ~ 1", family=family), {"y": law.ppf(GRID)}).notes[0]


def test_binary_rows_under_compoisson_are_bernoulli_and_have_no_errors():
    y = 1.0 * (GRID < 0.3)
    fit = suite.fit(Model("y ~ 1", family="compoisson"), {"y": y})
    assert fit.loglik == pytest.approx(stats.bernoulli(0.3).logpmf(y).sum(), abs=1e-5)
    assert fit.status == "boundary" and fit.coefficients["se"].isna().all()


def test_a_row_on_a_fitted_bound_is_no_misfit():
    y = stats.halfnorm.ppf(GRID[2::5])
    fit = suite.fit(Model("y ~ 1", family="skew_normal"), {"y": y})
    assert fit.status == "boundary" and not any("depart" in text for text in misfits(fit))


def test_the_name_of_an_interval_is_not_taken_for_true():
    with pytest.raises(InputError, match="True or False, not 'prediction'"):
        suite.fit("y ~ 1", {"y": GRID}).predict(interval="prediction")
