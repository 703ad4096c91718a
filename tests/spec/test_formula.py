import math
import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest

import suite
from suite.spec import expression
from suite.spec.formula import read_formula, term_name
from suite.spec.syntax import parse

RNG = np.random.default_rng(0)
DATA = pd.DataFrame(RNG.uniform(1, 2, (90, 4)), columns=list("yxzw")).assign(
    a=RNG.choice(list("pqr"), 90), b=RNG.choice(list("uv"), 90), k=RNG.choice([1, 2, 5], 90)
)


@pytest.mark.parametrize(
    "right",
    [
        *("x + z", "0 + x", "x - 1", "-1 + a", "a * b", "a:b", "0 + a:b", "a / x", "a / b", "a:x"),
        *("(a + b) / x", "a * b * x - a:b:x", "(x + z + a)**2", "(x + z + w)**3 - x:z", "a + a:b"),
        *("(x + z):(a + w)", "C(k) * x", "x + x + z - z", "0 + a + b", "a:x + b:x", "poly(x, 3):b"),
        *("bs(x, df=5)", "I(x * z) + log(w)", "scale(x) + center(z)", "x:z:a", "0 + a:x + b"),
    ],
)
def test_a_formula_spans_what_formulaics_does(right):
    matrix = np.asarray(formulaic.model_matrix(right, DATA), dtype=float)
    fit = suite.fit(suite.Model(f"y ~ {right}"), DATA)
    assert fit.k - 1 == np.linalg.matrix_rank(matrix)
    projection = matrix @ np.linalg.lstsq(matrix, DATA.y)[0]
    np.testing.assert_allclose(fit.predict()["mean"], projection, rtol=1e-9)


@pytest.mark.parametrize(
    ("right", "labels"),
    [  # attr(terms(y ~ RIGHT), "term.labels") in R
        ("a*b*c", "a b c a:b a:c b:c a:b:c"),
        ("(a + b + c)^2 - a:b", "a b c a:c b:c"),
        ("a/b/c", "a a:b a:b:c"),
        ("a:b + b:a + a", "a a:b"),
        ("(a + b)^5", "a b a:b"),
        ("a:a", "a"),
    ],
)
def test_terms_come_in_rs_order(right, labels):
    assert list(map(term_name, read_formula(f"y ~ {right}")[1].terms)) == labels.split()


def test_an_offset_counts_once_as_in_r():
    assert len(read_formula("y ~ offset(t) + x + offset(t)")[1].offsets) == 1


def test_names_that_python_could_not_read():
    formula = read_formula("y ~ class + growth.mean + `a b` + größe + `and`")[1]
    assert formula.columns == ["class", "growth.mean", "a b", "größe", "and"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("-x^2", -9),
        ("2^x^2", 512),
        ("2**-x * 16", 2),
        ("x - 1 - 1", 1),
        ("12 / x / 2", 2),
        ("x > 2 & x <= 3", 1),
        ("!x == 3 | x < 0", 0),
        ("not (x == 2) and TRUE", 1),
        ("ifelse(x > 1, pi, 0)", math.pi),
        ("expit(logit(1 / x)) + pmax(x, 4)", 4 + 1 / 3),
        ("1e-1 * x + .5", 0.8),
    ],
)
def test_arithmetic_has_the_usual_precedence(text, value):
    tree = expression.check(parse(text))
    assert expression.evaluate(tree, {"x": np.float64(3)}.get) == pytest.approx(value)
    assert parse(str(tree)) == tree


def test_a_pickled_tree_does_not_carry_its_hash():
    tree = parse("a + b")
    assert pickle.loads(pickle.dumps(tree)) in {tree}
    assert b"_hash" not in pickle.dumps(tree)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x^2", r"write I\(x\^2\)"),
        ("y ~ 2*x", r"inside I\("),
        ("y ~ x | g", "A random effect is a term of its own"),
        ("y ~ x * (1 | g)", "A random effect is a term of its own"),
        ("y ~ x - (1 | g)", "A random effect is a term of its own"),
        ("y ~ (0 | g)", "needs 1 or plain terms before the bar"),
        ("y ~ (offset(t) | g)", "needs 1 or plain terms before the bar"),
        ("y ~ (x | 1)", "needs a column of groups"),
        ("y ~ (1 | log(g))", "must be a column"),
        ("y ~ log(.)", "only as a term"),
        ("y ~ body mass", "backticks"),
        ("y ~ x +", "Complete it"),
        ("y ~ lg(x)", "Did you mean 'log'"),
        ("y ~ poly(x, degre=2)", "Did you mean 'degree'"),
        ("y ~ poly(x, 2, degree=3)", "given twice"),
        ("y ~ I(1 < x < 2)", "do not chain"),
        ("y ~ x:offset(t)", "term of its own"),
        ("cbind(s, f) ~ x", "set the family binomial"),
        ("y / n ~ x", "function of one column"),
        ("y + x", "not a formula"),
    ],
)
def test_mistakes_are_explained(formula, message):
    with pytest.raises(suite.InputError, match=message):
        suite.Model(formula)


@pytest.mark.parametrize(
    "code", ["open('ran', 'w')", "__import__('os').mkdir('ran')", "x.__class__()", "{x}", "x[0]"]
)
def test_no_key_reaches_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for keys in (
        {"formula": f"y ~ I({code})"},
        {"formula": f"{code} ~ x"},
        {"response": "y", "params": {"mu": code}},
        {"response": "y", "censor": {"right": code}},
        {"response": "y", "priors": {"mu": f"Normal({code}, 1)"}},
        {"response": ["x", "y"], "family": "mvnormal", "structure": f"y ~ {code}*x"},
    ):
        with pytest.raises(suite.InputError):
            suite.Model(**keys)
    assert not list(tmp_path.iterdir())
