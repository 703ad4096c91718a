"""Powers and products far from the origin, and the columns that an alias involves."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import suite
from suite import Model
from suite.data import load
from suite.design import Design
from suite.spec.formula import read_formula

EPOCH = 1_700_000_000


def table(rows=80, span=600, sites=3):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(span, size=rows) for name in "sz"})
    frame["g"] = [f"g{level:02}" for level in rng.integers(sites, size=rows)]
    u = frame.s / span
    return frame.assign(y=9 * u**2 - 7 * u**3 + u * frame.z / span + rng.normal(0, 0.2, rows))


def far(frame):
    return frame.assign(s=frame.s + EPOCH, z=frame.z - 3 * EPOCH)


@pytest.mark.parametrize(
    ("terms", "same"),
    [
        ("s + I(s^2)", None),
        ("I(s^2) + s", None),
        ("s + I(s*s) + I(s^3) + I(s^4)", None),
        ("poly(s, 3, raw = TRUE)", "s + I(s^2) + I(s^3)"),
        ("I(s/60) + I((s/60)^2)", None),
        ("s * z", None),
        ("I(s*z) + s + z", None),
        ("(s + I(s^2)) * z", None),
        ("g * (s + I(s^2))", None),
        ("g / (s + I(s^2))", None),
        ("g * s * z", None),
        ("0 + s + I(s^2) + g", None),
    ],
)
def test_the_origin_changes_no_fit(terms, same, tmp_path):
    near = table()
    theirs = smf.ols(
        f"y ~ {(same or terms).replace('^', '**')}", near.assign(s=near.s / 600, z=near.z / 600)
    ).fit()
    result = suite.compare(f"y ~ {terms}", far(near))
    result.save(tmp_path / "result.json")
    for fit in (result.best, suite.load(tmp_path / "result.json").best):
        assert (fit.k, fit.loglik) == (len(theirs.params) + 1, pytest.approx(theirs.llf, abs=1e-8))
        np.testing.assert_allclose(
            fit.predict(far(near)[:5])["mean"], theirs.fittedvalues[:5], atol=1e-8
        )
        np.testing.assert_allclose(fit.coefficients.se, result.best.coefficients.se, rtol=1e-9)


def exact_least_squares(columns, y):
    """The normal equations, solved in fractions."""
    columns = [list(map(Fraction, column)) for column in (*columns, y)]
    rows = [np.array([np.dot(a, b) for b in columns]) for a in columns[:-1]]
    for j in range(len(rows)):
        pivot = rows[j] / rows[j][j]
        rows = [pivot if i == j else row - row[j] * pivot for i, row in enumerate(rows)]
    return [float(row[-1]) for row in rows]


@pytest.mark.parametrize(
    ("terms", "columns"),
    [
        ("s + I(s^2) + I(s^3)", lambda s, z, b: [s**0, s, s**2, s**3]),
        ("s + I(s^3)", lambda s, z, b: [s**0, s, s**3]),
        ("0 + s + I(s^2) + I(s^3)", lambda s, z, b: [s, s**2, s**3]),
        ("I(s^2) + s * z", lambda s, z, b: [s**0, s**2, s, z, s * z]),
        (
            "g / (s + I(s^2))",
            lambda s, z, b: [s**0, b, s - b * s, b * s, s**2 - b * s**2, b * s**2],
        ),
        ("0 + s + I(s^2) + g", lambda s, z, b: [s, s**2, 1 - b, b]),
    ],
)
def test_coefficients_are_those_of_the_columns_as_written(terms, columns):
    data = far(table(sites=2))
    whole = (np.array(x.astype(int).tolist(), object) for x in (data.s, data.z, data.g == "g01"))
    expected = exact_least_squares(columns(*whole), data.y)
    np.testing.assert_allclose(suite.fit(f"y ~ {terms}", data).estimates[:-1], expected, rtol=1e-8)


@pytest.mark.parametrize("terms", ["g * s", "g / s", "0 + g + s + I(s^2)"])
def test_a_sparse_factor_crossed_with_a_distant_column(terms):
    near = table(rows=4_000, sites=30).eval("y = floor(abs(3 * y))")
    fit = suite.fit(Model(f"y ~ {terms}", family="poisson"), far(near))
    theirs = smf.poisson(f"y ~ {terms.replace('^', '**')}", near.eval("s = s / 600")).fit(
        disp=False
    )
    assert (fit.k, fit.loglik) == (len(theirs.params), pytest.approx(theirs.llf, abs=1e-6))


def design(terms, data):
    return Design(read_formula(f"~ {terms}")[1], load(data), None)


@pytest.mark.parametrize(
    ("terms", "aliased", "involved"),
    [
        ("s + z", [], []),
        ("s + z + I(2 * s)", ["I(2 * s)"], ["s"]),
        ("s + z + I(s + 60)", ["I(s + 60)"], ["Intercept", "s"]),
        ("s + I(s^2) + hours", ["hours"], ["s"]),
        ("s + z + I(s^2) + I(3 * s^2)", ["I(3 * s^2)"], ["I(s^2)"]),
        ("s + I(s^2) + I((s + 1e8)^2)", ["I((s + 100000000)^2)"], ["Intercept", "s", "I(s^2)"]),
        ("y + tiny + z + I(2 * tiny) + I(2 * z)", ["I(2 * tiny)", "I(2 * z)"], ["tiny", "z"]),
        ("y + I(0 * s)", ["I(0 * s)"], []),
    ],
)
def test_true_aliases_remain(terms, aliased, involved):
    data = far(table()).eval("hours = s / 3600").eval("tiny = 1e-20 * y**2")
    found = design(terms, data)
    assert (found.aliased, found.involved) == (aliased, involved)


@pytest.mark.parametrize(("rows", "sites"), [(200, 8), (4_000, 40)])
@pytest.mark.parametrize("first", [False, True])
def test_a_column_that_is_constant_within_sites(rows, sites, first):
    data = table(rows, sites=sites)
    data["mined"] = 1.0 * ((data.g >= "g05") != first)
    found = design("y + mined + g", data)
    unlike_the_first = [f"g[g{site:02}]" for site in range(5, sites)]
    expected = {"mined", *unlike_the_first, *(["Intercept"] if first else [])}
    assert len(found.aliased) == 1
    assert {*found.involved, *found.aliased} == expected
