"""What a user of R or statsmodels types first in Python."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import suite
from suite import InputError, Model

COUNTS = pd.DataFrame({"y": [2, 0, 3, 7, 4, 9], "g": [*"aaabbb"]})
BY_GROUP = stats.poisson.logpmf(COUNTS.y, COUNTS.groupby("g").y.transform("mean")).sum()


@pytest.mark.parametrize(
    "fitted",
    [
        lambda **keys: suite.fit("y ~ g", COUNTS, **keys),
        lambda **keys: suite.fit(model="y ~ g", data=COUNTS, name="mine", **keys),
        lambda **keys: suite.fit(formula="y ~ g", data=COUNTS, **keys),
        lambda **keys: suite.compare(["y ~ 1", "y ~ g"], COUNTS, **keys).fits["y ~ g"],
        lambda **keys: suite.subsets("y ~ g", COUNTS, **keys).full,
        lambda **keys: suite.terms("y ~ g", COUNTS, **keys).fit,
        lambda **keys: suite.estimators("y ~ g", COUNTS, **keys).fit,
    ],
)
def test_a_function_takes_the_keys_of_a_model(fitted):
    assert fitted(family="poisson").loglik == pytest.approx(BY_GROUP)
    with pytest.raises(InputError, match=r"unknown option 'famly'\. Did you mean 'family'"):
        fitted(famly="poisson")


def test_keys_apply_only_to_formulas():
    declared = Model("y ~ g", family="geometric")
    result = suite.compare({"a": "y ~ g", "b": declared}, COUNTS, family="poisson")
    assert [fit.model.family for fit in result.fits.values()] == ["poisson", "geometric"]
    for models in (declared, [declared], suite.example("absences"), "study.toml"):
        with pytest.raises(InputError, match="family applies to formulas"):
            suite.fit(models, COUNTS, family="poisson")


VALUES = np.array([1.5, 0.2, 3.1, 0.8, 2.2])


@pytest.mark.parametrize(
    ("values", "name"),
    [
        (VALUES, "y"),
        (list(VALUES), "y"),
        (VALUES[:, None], "y"),
        (pd.Series([*VALUES, None], name="wait"), "wait"),
        (pd.Series(VALUES, name=3), "y"),
        (pd.DataFrame({"wait": VALUES}), "wait"),
    ],
)
def test_distributions_takes_the_values_alone(values, name):
    result = suite.distributions(values, families=["exponential", "gaussian"])
    expected = stats.expon.logpdf(VALUES, scale=VALUES.mean()).sum()
    assert (result.column, result.fits["exponential"].loglik) == (name, pytest.approx(expected))


@pytest.mark.parametrize(
    ("values", "message"), [(np.ones((4, 2)), "one column"), (COUNTS, "name the column.*y, g")]
)
def test_distributions_takes_one_column(values, message):
    with pytest.raises(InputError, match=message):
        suite.distributions(values)


def test_a_summary_reads_as_one_and_is_still_a_dict():
    data = COUNTS.rename(columns={"g": "<b>"})
    fit = suite.fit("y ~ `<b>`", data, family="poisson", name="mine")
    summary = fit.summary()
    for shown in (str(summary), repr(summary), summary._repr_html_()):
        assert all(word in shown for word in ("y ~ ", "poisson", "log", f"{BY_GROUP:.3f}"))
    assert str(summary).endswith(str(fit)) and "<b>" not in summary._repr_html_()
    assert summary["loglik"] == json.loads(json.dumps(summary))["loglik"] == fit.loglik
    assert type(pickle.loads(pickle.dumps(summary))) is dict
