"""PyTensor graphs on NumPy: every function that a density or an expression may use."""

import numpy as np
import pytensor.tensor as pt
import pytest
from pytensor.compile.mode import Mode
from scipy import special

from suite import Model
from suite.backends.pymc.model import Density
from suite.families import BUILT_IN
from suite.families.pymc.incomplete import with_differenced_shapes
from suite.families.pymc.symbolic import Symbolic
from suite.numerics.jet import COMPOSITES, RULES
from suite.numerics.program import Program
from suite.spec.expression import FUNCTIONS
from tests.families.cases import CASES, keys
from tests.support import bound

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


def _several_columns():
    rng = np.random.default_rng(0)
    data = {f"{stem}{j}": draw(20) for j in range(3) for stem, draw in (
        ("seen", lambda n: rng.binomial(1, 0.5, n)),
        ("count", lambda n: rng.poisson(2, n)),
        ("z", lambda n: rng.normal(size=n)),
    )}  # fmt: skip
    data |= {"g": np.arange(20) // 4, "case": np.arange(20) % 4 // 3, "grade": np.arange(20) % 3}
    data["seen0"][:] = 1
    seen, counts = ([f"{stem}{j}" for j in range(3)] for stem in ("seen", "count"))
    models = {
        "categorical": Model("grade ~ z0", family="categorical"),
        "ordinal": Model("grade ~ z0", family="ordinal"),
        "mvnormal": Model(response=["z0", "z1"], family="mvnormal"),
        "occupancy": Model(response=seen, family="occupancy"),
        "nmixture": Model(response=counts, family="nmixture"),
        "cjs": Model(response=seen, family="cjs"),
        "conditional_logit": Model("case ~ z0 + strata(g)", family="conditional_logit"),
    }
    return {family: (model, data) for family, model in models.items()}


AS_WRITTEN = Mode("py", None)  # rewriting these graphs would take a second each
SEVERAL = _several_columns()


@pytest.mark.parametrize("family", sorted(BUILT_IN - {"cox"}))  # it has no graph
def test_every_family_has_the_logp_and_gradient_that_pymc_compiles(family):
    if family in CASES:
        y = CASES[family][1].ppf(np.linspace(0.1, 0.9, 12))
        likelihood = bound(Model(**keys(family)), {"y": y})
    else:
        likelihood = bound(*SEVERAL[family])
    density = Density(likelihood)
    model, theta = density.model, likelihood.starts[0] + 0.1
    value, gradient = density(theta)
    logp = model.logp()
    compiled = model.compile_fn([logp, pt.grad(logp, model.value_vars[0])], mode=AS_WRITTEN)
    expected = compiled({"theta": theta})
    assert np.isfinite(value)
    assert value == pytest.approx(expected[0], rel=1e-12)
    assert gradient == pytest.approx(expected[1], rel=1e-9)
