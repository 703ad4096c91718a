"""A saved result keeps the model that it was fitted with, though its study now means another.

The first release saved meanings-1.json from meanings-1.toml, and ordinal-1.json from the ordinal
model `pain ~ x` of the same rows. numbers-1.json is what it reported for them.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import suite
from suite import InputError, Model

HERE = Path(__file__).parent
NUMBERS = json.loads((HERE / "numbers-1.json").read_bytes())
STUDY = suite.Study.load(HERE / "meanings-1.toml")


@pytest.mark.parametrize("name", ["meanings-1.json", "ordinal-1.json"])
def test_it_loads_with_its_numbers_also_when_saved_again(name, tmp_path):
    first = suite.load(HERE / name)
    first.save(tmp_path / name)
    assert json.loads((tmp_path / name).read_bytes())["format"] == 2
    for result in (first, suite.load(tmp_path / name), suite.compare(first.study, bootstrap=0)):
        for model, fit in result.fits.items():
            had = NUMBERS[model]
            assert (fit.k, fit.loglik) == (had["k"], pytest.approx(had["loglik"], abs=1e-6))
            np.testing.assert_allclose(fit.estimates, np.array(had["estimates"], float), 1e-5)
            np.testing.assert_allclose(fit.predict(STUDY.data).iloc[:3, 0], had["predicted"], 1e-5)


@pytest.mark.parametrize(
    ("name", "more"), [("boolean", 1), ("square", 1), ("rounding", -1), ("codes", 1)]
)
def test_its_study_opens_with_todays_meaning(name, more):
    assert suite.fit(STUDY.models[name], STUDY.table).k == NUMBERS[name]["k"] + more


def test_format_2_keeps_booleans_and_declared_orders(tmp_path):
    data = STUDY.data.astype({"pain": pd.CategoricalDtype(["mild", "none", "severe"], True)})
    result = suite.compare(Model("pain ~ flag/x", family="ordinal"), data)
    result.save(tmp_path / "result.json")
    loaded = suite.load(tmp_path / "result.json")
    pd.testing.assert_frame_equal(loaded.best.coefficients, result.best.coefficients)
    with pytest.raises(InputError, match="no order"):
        suite.fit(result.best.model, STUDY.data)


def test_its_errors_stay_the_large_sample_ones_with_a_note():
    loaded = suite.load(HERE / "meanings-1.json")
    old, new = loaded.fits["boolean"], suite.fit(loaded.study, name="boolean")
    shrunk = np.sqrt((old.n - old.k + 1) / old.n)
    np.testing.assert_allclose(old.coefficients.se[:-1], shrunk * new.coefficients.se[:-1], 1e-5)
    assert "large-sample" in old.notes[0] and "large-sample" not in " ".join(new.notes)


def test_its_averaged_prediction_keeps_its_c_hat():
    """The first release saved quasi-1.json, of `y ~ 1` and `y ~ x` by QAIC with c_hat = 4."""
    result = suite.load(HERE / "quasi-1.json")
    y = result.rows.data.numeric("y")
    assert result.fits["constant"].coefficients.se.iloc[0] == pytest.approx(y.sum() ** -0.5)
    # At the mean of x both models predict the mean of y, since y has no trend.
    assert result.predict({"x": [2]})["se"][0] == pytest.approx(np.sqrt(4 * y.mean() / len(y)))
