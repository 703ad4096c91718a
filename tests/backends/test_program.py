"""PyTensor graphs on NumPy: every function that a density or an expression may use."""

import numpy as np
import pytensor.tensor as pt
import pytest
from scipy import special

from suite.backends.pymc.program import Program
from suite.families.pymc.incomplete import with_differenced_shapes
from suite.families.pymc.symbolic import Symbolic
from suite.numerics.jet import COMPOSITES, RULES
from suite.spec.expression import FUNCTIONS

X = np.array([0.2, 0.45, 0.7])
UFUNCS = {name: getattr(np, name, None) or getattr(special, name) for name in (*RULES, *COMPOSITES)}
OTHERS = {name: f for name, f in FUNCTIONS.items() if name != "ifelse"}


def run(graph, x, **options):
    program = Program([x], [graph, pt.grad(graph.sum(), x)])
    with np.errstate(all="ignore"):
        return program(X, **options)


def slope(function):
    return (function(X + 1e-6) - function(X - 1e-6)) / 2e-6


@pytest.mark.parametrize("name", UFUNCS | OTHERS)
def test_values_and_slopes_are_numpys(name):
    ufunc, x = (UFUNCS | OTHERS)[name], pt.dvector()

    def function(x):
        return ufunc(x, 0.5) if getattr(ufunc, "nin", 1) == 2 else ufunc(x)

    value, gradient = run(function(Symbolic(x)).tensor, x)
    assert value == pytest.approx(function(X), rel=1e-14)
    assert gradient == pytest.approx(slope(function), rel=1e-7)


@pytest.mark.parametrize(
    "function",
    [
        lambda m, x: m.gammainc(40 * x, 30 * x * x),
        lambda m, x: m.gammaincc(x, 90.0),
        lambda m, x: m.betainc(9 * x, 1 / x, x),
    ],
)
def test_derivatives_in_a_shape(function):
    x = pt.dvector()
    gradient = run(with_differenced_shapes(function(pt, x)), x)[1]
    assert gradient == pytest.approx(slope(lambda x: function(special, x)), rel=1e-6, abs=0)


def test_a_branch_not_taken_leaves_the_gradient_alone():
    x = pt.dvector()
    gradient = run(pt.switch(x > 0.5, pt.sqrt(x - 0.5), x), x, guarded=True)[1]
    assert gradient == pytest.approx([1, 1, 0.5 / np.sqrt(0.2)])


def test_constants_are_not_rounded_to_single_precision():
    x = pt.dvector()
    assert run(x * pt.sqrt(2.0) + pt.log(3), x)[0] == pytest.approx(
        X * 2**0.5 + np.log(3), rel=1e-15
    )
