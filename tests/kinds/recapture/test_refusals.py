"""What a model of capture histories refuses, and the words that say why."""

import numpy as np
import pandas as pd
import pytest

import suite
from tests.kinds.recapture.histories import cjs, drawn, occasions

RNG = np.random.default_rng(0)
DATA = drawn(RNG, np.arange(90) % 3, 0.7, [0.6] * 3).assign(x=RNG.integers(0, 3, 90))


def with_row(values):
    data = DATA.astype(float)
    data.loc[7, occasions(4)] = values
    return data


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (with_row([0, 0, 0, 0]), "is 0 in row 7 .* never caught"),
        (with_row([1, 2, 0, 0]), "y2 is 2 in row 7 .* takes 0 or 1"),
        (with_row([1, 0, np.nan, 0]), "y3 is empty in row 7 .* no gaps"),
        (with_row([np.nan] * 4), "y1 is empty in row 7"),
        (DATA.assign(y1=0, y2=0, y3=0, y4=1), "no animal was caught before the last occasion"),
        (DATA.assign(time=1), "'time' is the built-in factor of cjs, and also a column"),
    ],
)
def test_faulty_data(data, words):
    with pytest.raises(suite.InputError, match=f"model 'birds': .*{words}"):
        suite.fit(cjs(4, "~ time"), data, name="birds")


@pytest.mark.parametrize(
    ("declare", "words"),
    [
        (lambda: cjs(2), "at least 3 occasions"),
        (lambda: cjs(4, "~ (1 | x)"), "no random effects"),
        (lambda: cjs(4, "a * x"), "no expression"),
        (lambda: cjs(4, components=2), "components does not apply"),
        (lambda: cjs(4, link="probit"), "probit does not suit cjs"),
        (lambda: cjs(4, weights="time"), "built-in factor"),
        (lambda: cjs(4, "~ time", "~ time", priors={"p.*": "Normal(0, 1)"}), "cannot take priors"),
        (lambda: cjs(4, "~ x * time", "~ x * time"), "confounded in a way that depends"),
    ],
)
def test_faulty_models(declare, words):
    with pytest.raises(suite.InputError, match=words):
        suite.fit(declare(), DATA)


def test_a_column_called_time_is_harmless_where_no_formula_uses_it():
    assert suite.fit(cjs(4), DATA.assign(time=1)).loglik == suite.fit(cjs(4), DATA).loglik


def test_a_gap_in_a_covariate_that_is_needed():
    data = DATA.assign(later=pd.Series(1.0, DATA.index.drop(3)))
    with pytest.raises(suite.InputError, match="later is empty in row 3"):
        suite.fit(cjs(4, "~ size", visits={"size": ["x", "later", "x", "x"]}), data)


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"family": "occupancy"}, "one has a conditional likelihood, and the other a full one"),
        ({"response": ["y2", "y1", "y3", "y4"]}, "first capture among y2, y1"),
    ],
)
def test_it_is_never_compared_with_another_event(other, words):
    with pytest.raises(suite.InputError, match=words):
        suite.compare({"cjs": cjs(4), "other": cjs(4).replace(**other)}, DATA)
