"""What must not change a comparison."""

import functools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import suite

ROWS = 80
KINDS = {
    "normal": ("real", {"params": {"sigma": "~ x"}}),
    "gamma": ("positive", {}),
    "weibull": ("positive", {"family": "weibull", "censor": {"right": "lost == 1"}}),
    "beta": ("share", {}),
    "binomial": ("successes", {"trials": 6, "link": "probit"}),
    "negbin": ("count", {}),
    "poisson": ("count", {"zero": "hurdle"}),
    "ordinal": ("grade", {}),
    "categorical": ("grade", {}),
}
each_family = pytest.mark.parametrize("family", KINDS)
few = settings(max_examples=3)
seeds = st.integers(0, 2**32 - 1)


def sample():
    rng = np.random.default_rng(1)
    x, group = rng.normal(size=ROWS), rng.choice(["a", "b", "c"], ROWS)
    real = 0.5 * x + 0.4 * (group == "b") + rng.normal(size=ROWS)
    share = 1 / (1 + np.exp(-real))
    return pd.DataFrame({"x": x, "g": group, "real": real, "share": share}).assign(
        positive=np.exp(real),
        count=rng.poisson(2 * np.exp(real)),
        successes=rng.binomial(6, share),
        grade=np.digitize(real, [-0.5, 0.5]),
        lost=rng.binomial(1, 0.2, ROWS),
    )


DATA = sample()


def compared(family, data, **more):
    response, keys = KINDS[family]
    keys = {"family": family, **keys, **more}
    models = {right: suite.Model(f"{response} ~ {right}", **keys) for right in ("x", "x + g")}
    return suite.compare(models, data, bootstrap=0)


@functools.cache
def original(family):
    return compared(family, DATA)


def assert_same(a, b, coefficients=True):
    assert set(a.table.status) == {"ok"}
    pd.testing.assert_frame_equal(a.table, b.table, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(a.table.loglik, b.table.loglik, rtol=0, atol=1e-6)
    assert len(a.tests) == 1
    pd.testing.assert_frame_equal(a.tests, b.tests, rtol=1e-5, atol=1e-6)
    for name in a.fits if coefficients else ():
        pd.testing.assert_frame_equal(
            a.fits[name].coefficients, b.fits[name].coefficients, atol=1e-5
        )


@each_family
@few
@given(seeds)
def test_order_of_rows_and_columns(family, seed):
    rng = np.random.default_rng(seed)
    shuffled = DATA.iloc[rng.permutation(ROWS), rng.permutation(DATA.shape[1])]
    assert_same(original(family), compared(family, shuffled))


@each_family
@settings(max_examples=5)
@given(st.integers(-12, 12), st.sampled_from([1, -2.54]), st.floats(-1e6, 1e6))
def test_units_and_origin_of_a_predictor(family, power, factor, shift):
    unit = factor * 10.0**power
    before, after = original(family), compared(family, DATA.assign(x=(DATA.x + shift) * unit))
    assert_same(before, after, coefficients=False)
    old, new = (result.fits["x"].coefficients.query("term == 'x'") for result in (before, after))
    np.testing.assert_allclose(new.estimate * unit, old.estimate, atol=1e-5)
    np.testing.assert_allclose(new.se * abs(unit), old.se, rtol=1e-4)


@each_family
@few
@given(st.permutations(["None", "Zürich", "a b", "x:y", "`", "Intercept", "[c]"]))
def test_names_of_levels(family, names):
    before = original(family)
    after = compared(family, DATA.assign(g=DATA.g.map(dict(zip("abc", names)))))
    assert_same(before, after, coefficients=False)
    pd.testing.assert_frame_equal(*(r.fits["x + g"].predict() for r in (before, after)), atol=1e-5)


@each_family
@few
@given(seeds)
def test_weights_are_repeated_rows(family, seed):
    weights = np.random.default_rng(seed).integers(0, 4, ROWS)
    weighted = compared(family, DATA.assign(w=weights), weights="w")
    assert_same(compared(family, DATA.loc[DATA.index.repeat(weights)]), weighted)
