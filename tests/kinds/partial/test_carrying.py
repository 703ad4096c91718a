"""Fits of statsmodels' PHReg and ConditionalLogit, carried over."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from statsmodels.discrete.conditional_models import ConditionalLogit
from statsmodels.duration.hazard_regression import PHReg

import suite
from suite import InputError

DATA = suite.example("veterans").data
DATA = DATA.assign(entry=DATA.days // 2 + 0.25, untied=DATA.days + np.arange(len(DATA)) / 1000)


def hazards(formula="days ~ cell + np.log(karnofsky)", data=DATA, ties="efron", **keys):
    return PHReg.from_formula(formula, data, status="died", ties=ties, **keys).fit()


def choices():
    data = suite.example("infertility").data
    model = ConditionalLogit.from_formula("case ~ 0 + spontaneous + induced", data, groups="set")
    return model.fit(method="newton")


@pytest.mark.parametrize(
    "make",
    [
        hazards,
        lambda: hazards(strata="treatment", entry="entry", offset=DATA.karnofsky / 100),
        lambda: hazards("untied ~ karnofsky", ties="breslow"),
        lambda: hazards(data=DATA.assign(karnofsky=DATA.karnofsky.where(DATA.index != 3))),
        choices,
    ],
)
def test_a_fit_is_carried_over(make):
    theirs = make()
    ours = suite.fit(*suite.from_statsmodels(theirs))
    assert ours.loglik == pytest.approx(theirs.llf, abs=1e-6)
    assert_allclose(ours.coefficients[["estimate", "se"]].T, [theirs.params, theirs.bse], 1e-4)
    assert list(suite.crosscheck(theirs).table.verdict) == ["same"]


def test_the_formula_is_kept():
    model, _ = suite.from_statsmodels(hazards(strata="treatment"))
    assert model.formula == "days ~ cell + log(karnofsky) + strata(treatment)"


def test_other_conventions_are_refused():
    with pytest.raises(InputError, match="ties='efron'"):
        suite.from_statsmodels(hazards(ties="breslow"))
    with pytest.raises(InputError, match="enters at the time of an event"):
        suite.from_statsmodels(hazards(entry=DATA.days // 2))
