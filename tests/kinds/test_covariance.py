import numpy as np
import pandas as pd
import pytest

import suite
from suite import InputError, Model
from tests.support import assert_derivatives_match_differences, bound

SCORES = suite.example("abilities").data
THREE = "a =~ x1 + x2 + x3; b =~ x4 + x5 + x6; c =~ x7 + x8 + x9"
# lavaan::sem(structure, meanstructure = TRUE, fixed.x = FALSE): logl and npar
FROM_LAVAAN = [
    (f"{THREE}; g =~ a + b + c", -3737.744926, 30),
    (
        "a =~ NA*x1 + x2 + x3; a ~~ 1*a; b =~ x4 + l*x5 + l*x6; c =~ x7 + x8 + x9; c ~ a + b; x7 ~~ x8",
        -3726.437288,
        30,
    ),
    ("a =~ x1 + x2 + x3; b =~ x4 + x5 + x6; a ~ x7 + x8; b ~ x8; x9 ~ a", -3758.245865, 30),
    ("a =~ x1 + x2; b =~ x3; c =~ x4 + x5 + x6; d =~ x7 + x8 + x9", -3732.816124, 32),
    ("a =~ x1 + x2 + x7; b =~ x4 + x5 + x6 + x3; c =~ x8 + x9", -3778.099293, 30),
    ("x1 ~ x2 + x3; x4 ~ x1 + x5; x6 ~ x4; x7 ~ x8 + x1; x9 ~ x7", -3798.360075, 33),
]


def structured(structure, columns=SCORES):
    return Model(family="mvnormal", response=list(columns), structure=structure)


@pytest.mark.parametrize(("structure", "loglik", "k"), FROM_LAVAAN)
def test_structures_match_lavaan(structure, loglik, k):
    fit = suite.fit(structured(structure), SCORES)
    assert (fit.status, fit.loglik, fit.k) == ("ok", pytest.approx(loglik, abs=1e-5), k)
    assert fit.pointwise.sum() == pytest.approx(fit.loglik)
    assert_derivatives_match_differences(bound(structured(structure), SCORES))


def test_errors_and_fit_indices_match_lavaan():
    fit = suite.fit(structured(THREE), SCORES)
    rows = fit.coefficients.loc[["a =~ x2", "x1 ~~ x1", "a ~~ b"]]
    np.testing.assert_allclose(rows.estimate, [0.553500, 0.549054, 0.408232], atol=1e-5)
    np.testing.assert_allclose(rows.se, [0.109247, 0.119049, 0.079676], atol=1e-5)
    expected = {
        "statistic": 85.30552,
        "df": 24,
        "p": 8.5026e-9,
        "rmsea": 0.0921215,
        "rmsea_lower": 0.0714185,
        "rmsea_upper": 0.1136780,
        "cfi": 0.9305597,
        "tli": 0.8958395,
        "srmr": 0.0652051,  # without meanstructure
    }
    assert fit.fit_indices == pytest.approx(expected, rel=1e-4)


def test_units_do_not_matter():
    units = 10.0 ** np.arange(-8, 10, 2)
    fit = suite.fit(structured(THREE), SCORES * units)
    assert (fit.status, fit.loglik) == (
        "ok",
        pytest.approx(-3737.744926 - 301 * np.log(units).sum()),
    )


def test_an_unidentified_model_is_named():
    fit = suite.fit(structured(THREE.replace("x1", "NA*x1")), SCORES)
    assert fit.status == "failed"
    assert all(name in fit.notes[0] for name in ("not identified", "a =~ x1", "a ~~ a"))
    assert "b =~" not in fit.notes[0]
    with pytest.raises(InputError, match="not identified"):
        suite.fit(structured("a =~ x1 + x2", ["x1", "x2"]), SCORES)


def test_a_negative_variance_is_named():
    """One factor of three has the variance r12 r13 / r23, which here is above x's own."""
    correlation = [[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]]
    data = pd.DataFrame(
        np.random.default_rng(0).multivariate_normal([0] * 3, correlation, 500), columns=list("xyz")
    )
    fit, s = suite.fit(structured("f =~ x + y + z", data), data), data.cov(ddof=0)
    assert fit.coefficients.estimate["x ~~ x"] == pytest.approx(s.x.x - s.x.y * s.x.z / s.y.z)
    assert "Negative variance for x" in fit.notes[0]


def test_collinear_columns_are_refused():
    data = SCORES[["x1", "x2", "x3"]].eval("total = x1 + x2")
    with pytest.raises(InputError, match="x1, x2, total are collinear"):
        suite.fit(structured(None, data), data)
