import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from suite import InputError
from suite.numerics import stable
from suite.numerics.jet import ALL_RULES, Jet

IN_MPMATH = {
    "log2": lambda x: mpmath.log(x, 2),
    "arcsin": mpmath.asin,
    "arccos": mpmath.acos,
    "arctan": mpmath.atan,
    "expit": mpmath.sigmoid,
    "logit": lambda x: mpmath.log(x / (1 - x)),
    "ndtr": mpmath.ncdf,
    "log_ndtr": lambda x: mpmath.log(mpmath.ncdf(x)),
    "gammaln": mpmath.loggamma,
    "ndtri": lambda x: mpmath.sqrt(2) * mpmath.erfinv(2 * x - 1),
    "arcsinh": mpmath.asinh,
    "arctanh": mpmath.atanh,
    "log_expit": lambda x: mpmath.log(mpmath.sigmoid(x)),
}


def assert_jet_of(ours, exact, x, **tolerance):
    jet = ours(Jet.input(np.array([x]), 0))
    with mpmath.workdps(60):
        expected = [float(mpmath.diff(exact, mpmath.mpf(x), order)) for order in range(3)]
    found = [np.ravel(part)[0] for part in (jet.value, jet.first[0], jet.second[0, 0])]
    np.testing.assert_allclose(found, expected, **{"rtol": 1e-10} | tolerance)


@pytest.mark.parametrize("name", ALL_RULES)
def test_every_rule(name):
    ufunc = getattr(np, name, None) or getattr(special, name)
    assert_jet_of(ufunc, IN_MPMATH.get(name) or getattr(mpmath, name), 0.3)


@given(st.floats(0.2, 3), st.floats(0.2, 3))
def test_arithmetic_in_two_inputs(a, b):
    def function(x, y):
        return x**y * (2 - x) / (y + x * x) - 3 / y + 2**x * y**1.5

    jet = function(Jet.input(np.float64(a), 0), Jet.input(np.float64(b), 1))
    found = [jet.first[0], jet.first[1], jet.second[0, 0], jet.second[0, 1], jet.second[1, 1]]
    expected = [
        float(mpmath.diff(function, (a, b), n)) for n in [(1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    ]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize(
    ("ours", "exact"),
    [
        (lambda x: np.where(x > 0.2, x**3, -x), lambda x: x**3),
        (lambda x: np.clip(x**2, 0.01, None) + np.clip(x, 0.5, 1), lambda x: x**2 + 0.5),
        (
            lambda x: np.logaddexp(x**2, 2 * x),
            lambda x: mpmath.log(mpmath.e**x**2 + mpmath.e ** (2 * x)),
        ),
        (lambda x: special.xlogy(x, x) + special.xlogy(0, x - 0.3), lambda x: x * mpmath.log(x)),
        (
            lambda x: special.xlog1py(2, x) * np.hypot(x, 2),
            lambda x: 2 * mpmath.log1p(x) * mpmath.hypot(x, 2),
        ),
        (lambda x: special.beta(x, 2 * x), lambda x: mpmath.beta(x, 2 * x)),
        (lambda x: np.sum(x**2 + np.arange(3)), lambda x: 3 * x**2 + 3),
        (lambda x: np.mean((np.arange(4) * x) ** 2), lambda x: 3.5 * x**2),
        (
            lambda x: np.cumsum(np.exp(x * np.arange(4)))[2],
            lambda x: 1 + mpmath.exp(x) + mpmath.exp(2 * x),
        ),
    ],
)
def test_ordinary_numpy_calls(ours, exact):
    assert_jet_of(ours, exact, 0.3)


@given(st.floats(-35, 35))
def test_softplus(x):
    assert_jet_of(stable.softplus, lambda x: mpmath.log1p(mpmath.exp(x)), x)


@given(st.floats(-30, 4))
def test_log1mexp(log):
    assert_jet_of(stable.log1mexp, lambda x: mpmath.log(-mpmath.expm1(x)), -np.exp(log))


@given(st.floats(-8, 14))
def test_stirling_error(log):
    def exact(x):
        return mpmath.loggamma(x) - (x - 0.5) * mpmath.log(x) + x - mpmath.log(2 * mpmath.pi) / 2

    assert_jet_of(stable.stirling_error, exact, np.exp(log), rtol=1e-8)


@pytest.mark.parametrize("count", [0, 1, 7, 5_000])  # the largest is past the table
@given(st.floats(-10, 40))
def test_rising_excess(count, log_base):
    def exact(x):
        return mpmath.loggamma(mpmath.exp(x) + count) - mpmath.loggamma(mpmath.exp(x)) - count * x

    assert_jet_of(
        lambda x: stable.rising_excess(np.array([1.0 * count]), x), exact, log_base, atol=1e-10
    )


def test_a_function_with_no_rule_is_named():
    with pytest.raises(InputError, match="j0"):
        special.j0(Jet.input(np.ones(2), 0))
