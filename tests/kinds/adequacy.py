"""The contract's checks of residuals and of goodness of fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

_OWN_SPREAD = {"goodness": "its spread is estimated from the same errors"}
REFUSED = {
    "a covariance structure": _OWN_SPREAD,
    "a model with random effects": _OWN_SPREAD,
    "a model with correlated errors": _OWN_SPREAD,
    "a Cox model": {"goodness": "needs a way to draw new data, which a Cox model"},
    "a Python function": {
        "goodness": "needs a way to draw new data, which a Python function",
        "residuals": "a residual needs a distribution for each row, which a Python function",
    },
    "a model written in PyMC": {
        "goodness": "needs a way to draw new data, which a model written in PyMC",
        "residuals": "a residual needs a distribution for each row, which a model written in PyMC",
    },
    "a series": {
        "goodness": "needs a way to draw new data, which a series",
        "residuals": "a residual needs a distribution for each row, which a series",
    },
}


def check_residuals(fit, case):
    assert stats.kstest(fit.residuals("quantile"), "norm").pvalue > 0.01
    found = fit.residuals("response").to_numpy().reshape(len(case.data), -1)[:, case.column]
    if fit.model.family == "cox":  # martingale residuals solve the score equations
        assert_allclose([found.sum(), found @ case.data[case.name.split(".")[1]]], 0, atol=1e-4)
        return
    expected = case.data[fit.model.responses[case.column]] - case.mean(case.estimates, case.data)
    assert_allclose(found, expected, atol=1e-4)


def check_goodness(fit, case):
    """The data were drawn from the model."""
    test = fit.goodness(39, jobs=1)
    assert test.p > 0.05 and test.c_hat == pytest.approx(1, abs=0.5)
    assert np.unique(test.simulated).size == 39
