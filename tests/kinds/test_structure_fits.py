"""Fits of structures with observed predictors, and with starting values."""

import numpy as np
import pandas as pd
import pytest

import suite
from suite import Model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3)) + RNG.normal(size=(200, 1))
Y = (X @ [0.3, 0.2, 0.1] + RNG.normal(size=200))[:, None] + RNG.normal(size=(200, 3))
Y[:, 0] += 0.4 * X[:, 0]
DATA = pd.DataFrame(np.c_[Y, X], columns=list("abcxyz"))


def fit(structure, columns="abcxyz"):
    return suite.fit(Model(response=list(columns), family="mvnormal", structure=structure), DATA)


# fitMeasures(lavaan::sem(STRUCTURE, DATA), "cfi")
@pytest.mark.parametrize(
    ("structure", "cfi"),
    [
        ("f =~ a + b + c; f ~ x + y + z", 0.95658557),
        ("f =~ a + b + c; f ~ x + y + z; x ~~ x", 0.79355990),
        ("a ~ b; b ~ c; c ~ x + y + z", 0.60309753),
    ],
)
def test_the_baseline_keeps_the_covariances_of_the_predictors(structure, cfi):
    assert fit(structure).fit_indices["cfi"] == pytest.approx(cfi, abs=1e-6)


@pytest.mark.parametrize("sign", [1, -1])
def test_starting_values_choose_a_factors_sign(sign):
    loadings = " + ".join(f"start({sign})*{name}" for name in "abc")
    found = fit(f"f =~ NA*a + {loadings}; f ~~ 1*f", "abc")
    assert np.sign(found.coefficients.estimate["f =~ a"]) == sign
    assert found.loglik == pytest.approx(fit("f =~ a + b + c", "abc").loglik)


def test_an_impossible_start_does_no_harm():
    found = fit("f =~ a + b + c; a ~~ start(-50)*a", "abc")
    assert found.loglik == pytest.approx(fit("f =~ a + b + c", "abc").loglik)
