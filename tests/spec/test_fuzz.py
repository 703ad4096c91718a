"""Whatever the text, a parser gives a result or an InputError. FUZZ_SCALE=100 runs longer."""

import contextlib
import os
import random
import tomllib

import numpy as np
import pytest

import suite
from suite.families import FAMILIES
from suite.kinds.sem.structure import read_structure
from suite.spec import expression
from suite.spec.examples import FOLDER
from suite.spec.formula import read_formula
from suite.spec.priors import KINDS, read_prior
from suite.spec.rules import read_rule
from suite.spec.syntax import parse
from tests.support import bound

pytestmark = pytest.mark.filterwarnings("error")

SCALE = int(os.environ.get("FUZZ_SCALE", 1))
ATOMS = ["x", "z", "y", "g", "k", "b", "`a b`", "`+`", "0", "1", "2", "0.5", "1e308", "1e999"]
ATOMS += ["1e-320", "pi", "TRUE", "NA", "'u'", "'=='", "''", "[1, 2]", "c()", "é", "mu", "sigma"]
CALLS = [*expression.FUNCTIONS, "C", "factor", "poly", "bs", "ns", "scale", "center", "offset", "c"]
OPERATORS = [*"+-*/^:+*<>&|~", "**", "==", "!=", "and"]
KEYWORDS = ["ref", "degree", "df", "knots", "raw", "mu", "sigma", "a", "lower"]
NOISE = [*"()[],=`'\"\\.\n\0 ;#!{}%$@٣²\ud800", "=~", "~~", "__import__", "lambda", "not"]
ODD = [0, -1, 1, 2, 0.5, 10**30, 10**400, np.nan, np.inf, True, "", " ", "x", "\0", "~", "~ x"]
ODD += [[], [1], ["x", "z"], [0.5, 0.5], [[]], {}, {"x": {"y": 1}}, {"self": 1}, {"mu": 1}]
ROWS = np.arange(12.0)
DATA = {"x": ROWS, "z": np.sin(ROWS), "y": 1 + ROWS % 5, "k": ROWS % 2, "a b": np.sqrt(ROWS)}
DATA["g"] = list("uvw") * 4


def tree(rng, depth=3):
    kind = rng.random()
    if not depth or kind < 0.3:
        return rng.choice(ATOMS[: rng.choice([5, 99])])
    if kind < 0.65:
        return f"{tree(rng, depth - 1)} {rng.choice(OPERATORS)} {tree(rng, depth - 1)}"
    if kind < 0.75:
        return f"{rng.choice(['', '', '-', '!'])}({tree(rng, depth - 1)})"
    return call(rng, rng.choice(CALLS[-rng.choice([9, 99]) :]), depth - 1)


def call(rng, name, depth):
    args = [tree(rng, depth) for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))]
    args += [f"{rng.choice(KEYWORDS)}={rng.choice(ATOMS)}"] * (rng.random() < 0.3)
    return f"{name}({', '.join(args)})"


def spoiled(rng, text):
    at = rng.randrange(len(text) + 1)
    return text if rng.random() < 0.8 else text[:at] + rng.choice(NOISE) + text[at + 1 :]


def structure(rng):
    def side():
        marks = ["", "", "", "1*", "NA*", "a*", "0*", "-1*", f"{tree(rng, 1)}*"]
        return " + ".join(
            rng.choice(marks) + rng.choice("xyzfh1") for _ in range(rng.randint(1, 3))
        )

    return "\n".join(
        f"{rng.choice('xyzfh')} {rng.choice(['=~', '~', '~~'])} {side()}"
        for _ in range(rng.randint(1, 3))
    )


def survivors(count, make, read):
    """How many of the inputs were accepted; a fuzzer that only gets refusals has tested little."""
    rng, accepted = random.Random(0), 0
    for _ in range(count * SCALE):
        given = make(rng)
        try:
            with contextlib.suppress(suite.InputError):
                read(given)
                accepted += 1
        except Exception as error:
            error.add_note(f"on {given!r}")
            raise
    return accepted


def formula(rng):
    return spoiled(rng, f"{rng.choice(['y', 'y', tree(rng, 1)])} ~ {tree(rng)}")


@pytest.mark.parametrize(
    ("make", "read"),
    [
        (formula, read_formula),
        (lambda rng: spoiled(rng, tree(rng)), read_rule),
        (lambda rng: spoiled(rng, structure(rng)), lambda text: read_structure(text, "xyz")),
        (lambda rng: spoiled(rng, call(rng, rng.choice(list(KINDS)), 1)), read_prior),
    ],
    ids=["formula", "expression", "structure", "prior"],
)
def test_parsers(make, read):
    assert survivors(1500, make, read) > 10


def test_a_printed_tree_reads_back_the_same():
    def read_back(text):
        first = parse(text)
        try:
            assert str(parse(str(first))) == str(first)
        except suite.InputError as error:
            pytest.fail(str(error))

    assert survivors(1000, lambda rng: spoiled(rng, tree(rng)), read_back) > 500


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: {"formula": formula(rng)},
        lambda rng: {"response": "y", "params": {rng.choice(["mu", "sigma"]): tree(rng, 2)}},
        lambda rng: {"formula": "y ~ x", "censor": {rng.choice(["left", "right"]): tree(rng, 2)}},
        lambda rng: {"family": "mvnormal", "response": list("xyz"), "structure": structure(rng)},
    ],
    ids=["formula", "expression", "condition", "structure"],
)
def test_what_parses_also_binds_or_is_refused(make):
    assert survivors(200, make, lambda keys: bound(suite.Model(**keys), DATA)) > 0


def test_model_keys():
    def make(rng):
        keys = {"family": rng.choice(list(FAMILIES)), "response": rng.choice(["y", "k", "g"])}
        for key in rng.sample([*suite.Model.model_fields, "self", "cls"], rng.randint(0, 2)):
            inner = rng.choice(["mu", "sigma", "p", "lower", "upper", "right", "zi"])
            keys[key] = rng.choice([rng.choice(ODD), {inner: rng.choice(ODD)}])
        return {"models": {"m": keys}}

    from suite.spec.study import study_of_keys

    assert survivors(600, make, lambda keys: bound(study_of_keys(keys).models["m"], DATA)) > 20


def test_study_files(tmp_path):
    texts = [path.read_text(encoding="utf-8") for path in sorted(FOLDER.glob("*.toml"))]
    lines = [line for text in texts for line in text.splitlines() if 0 < len(line) < 60]
    lines += ["[read]", "self = 1", "format = 0", "nested = [[1]]", "data = 1979-05-27"]
    lines += [
        f"read.{key} = {value}" for key in ("skip", "encoding") for value in (-1, '"\\u0000"')
    ]
    path = tmp_path / "study.toml"

    def make(rng):
        own = rng.choice(texts).splitlines()
        at = rng.randrange(len(own))
        own[at : at + rng.randint(0, 1)] = [spoiled(rng, rng.choice(lines))]
        return "\n".join(own).encode(errors="surrogatepass")

    def read(content):
        path.write_bytes(content)
        study = suite.Study.load(path)
        assert list(study.models) == list(tomllib.loads(content.decode("latin-1"))["models"])

    assert survivors(300, make, read) > 20
