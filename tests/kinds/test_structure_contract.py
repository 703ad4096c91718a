"""Every feature of the contract, on a covariance structure with both groups and gaps."""

import functools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from suite import InputError, Model
from tests.kinds.cases import Case
from tests.kinds.test_contract import FEATURES, REFUSED


def _data():
    rng = np.random.default_rng(4)
    (x, noise), rows = rng.normal(size=(2, 60)), np.arange(60)
    y = np.where(rows % 7 == 3, np.nan, 0.3 * x + noise + rows % 2)
    return pd.DataFrame({"x": x, "y": y, "g": np.array(["b", "a"])[rows % 2], "block": rows % 3})


def _mean(values, rows):
    return np.where(rows["g"] == "b", *values[:2])


def _terms(values, rows):
    """The density of x, times that of any y given x."""
    xx, xy, yy = values[4:]
    if xx <= 0 or xx * yy <= xy**2:
        return np.full(len(rows), -np.inf)
    x = rows["x"].to_numpy() - _mean(values, rows)
    y = rows["y"].to_numpy() - _mean(values[2:], rows)
    given = stats.norm.logpdf(y, xy / xx * x, np.sqrt(yy - xy**2 / xx))
    return stats.norm.logpdf(x, 0, np.sqrt(xx)) + np.nan_to_num(given)


pair = functools.partial(Model, response=["x", "y"], family="mvnormal", groups="g", missing="fiml")
CASE = Case(
    _data(),
    pair(structure="diagonal", equal="residuals"),
    pair(equal=["residuals", "residual.covariances"]),
    pair(structure="diagonal"),
    _terms,
    _mean,
    [0.1, 0.1, 0.1, 1.0, 1.0, 0.1, 1.0],
    5,
    "x ~~ y",
)


@pytest.mark.filterwarnings("ignore:do not trust these draws")
@pytest.mark.parametrize(
    "name", [name for name in FEATURES if name not in ("loo", "average_effects")]
)
def test_a_feature_is_right_or_refused(name, monkeypatch, tmp_path):
    """LOO is slow, and needs nothing of a kind beyond the draws that to_arviz checks.
    The check of effects is of a predictor x, which here is a response."""
    monkeypatch.chdir(tmp_path)
    refused = REFUSED["a covariance structure"] | {"closed_form": "no exact estimator"}
    if name in refused:
        with pytest.raises(InputError, match=refused[name]):
            FEATURES[name](CASE)
    else:
        FEATURES[name](CASE)
