import numpy as np
import pytest

from suite import InputError, Model

Y = {"response": "y"}
VISITS = {"response": ["y1", "y2"], "family": "occupancy"}
PAIR = {"response": ["a", "b"], "family": "mvnormal"}

# Each model, and the columns in which its rows must be complete.
VALID = [
    ({"formula": "log(y) ~ x + offset(t)", "link": "log", "weights": "w"}, "y x t w"),
    (Y | {"params": {"mu": "a * x", "a": "~ g", "sigma": 2}, "start": {"a": 1}}, "y g"),
    (Y | {"family": "binomial", "trials": "n", "zero": "inflated"}, "y n"),
    (Y | {"family": "ordinal", "levels": ["low", "high"]}, "y"),
    (Y | {"censor": {"right": "s == 0"}, "truncate": {"lower": "entry", "upper": 9}}, "y entry s"),
    (Y | {"censor": {"upper": "u"}, "rounded": 0.5}, "y u"),
    (Y | {"components": 2, "shared": ["sigma"], "priors": {"sigma": "HalfNormal(1)"}}, "y"),
    (VISITS | {"visits": {"v": ["v1", "v2"]}, "params": {"p": "~ v + h"}}, "h"),
    (PAIR | {"structure": "diagonal", "missing": "fiml"}, "a b"),
    (PAIR | {"groups": "g", "equal": ["intercepts"], "partial": ["a ~ 1"]}, "a b g"),
    ({"formula": "y ~ (x | a/b)", "reml": True, "integration": "laplace"}, "y x a b"),
    (VISITS | {"family": "nmixture", "abundance": "zip"}, ""),
    (Y | {"loglik": max, "start": {"a": 1}, "bounds": {"a": (0, None)}, "units": "g"}, "y g"),
    (
        Y | {"correlation": "known(s | g)", "matrix": {"labels": "ab", "values": [[1, 0], [0, 1]]}},
        "y s g",
    ),
]


@pytest.mark.parametrize(("keys", "columns"), VALID)
def test_a_model_knows_its_columns_and_restates_itself(keys, columns):
    model = Model(**keys)
    assert model.columns == columns.split()
    assert Model(**model.declared()).declared() == model.declared()
    assert set(keys) <= set(model.declared())


def test_those_cases_cover_every_key():
    assert {key for keys, _ in VALID for key in keys} == set(Model.key_names()) - {"pymc"}


def test_convenient_spellings():
    model = Model("y ~ x", components=np.int64(2), shared="sigma", family="Normal", link="LOG")
    assert (model.components, model.shared, model.chosen_link.name) == (2, ("sigma",), "log")
    assert Model("y ~ x", priors={"mu": {"x": "Normal(0, 1)"}}).priors == {"mu.x": "Normal(0, 1)"}


def test_replace_leaves_the_original():
    model = Model("y ~ x", family="poisson", zero="hurdle")
    assert model.replace(zero=None).zero is None
    assert model.zero == "hurdle"


@pytest.mark.parametrize(
    ("keys", "nearest"),
    [
        ({"familly": "normal"}, "family"),
        ({"family": "poison"}, "poisson"),
        ({"link": "identiy"}, "identity"),
        ({"params": {"sigam": 1}}, "sigma"),
        ({"start": {"sigam": 1}}, "sigma"),
        ({"components": 2, "shared": ["sigam"]}, "sigma"),
        ({"censor": {"rigth": "s == 0"}}, "right"),
        ({"truncate": {"lowr": 0}}, "lower"),
        ({"params": {"mu": "exq(a)"}}, "exp"),
        ({"priors": {"mu": "Norml(0, 1)"}}, "Normal"),
    ],
)
def test_a_mistyped_name_gets_the_nearest(keys, nearest):
    with pytest.raises(InputError, match=f"Did you mean '{nearest}'"):
        Model(**Y, **keys)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "no response"),
        (Y | {"formula": "y ~ x"}, "both name the response"),
        ({"formula": "y ~ x", "params": {"mu": 1}}, "both determine mu"),
        ({"response": ["a", "b"]}, "one response column"),
        (PAIR | {"response": ["a", "a"]}, "twice"),
        (PAIR | {"response": "a"}, "several columns"),
        (Y | {"family": "poisson", "link": "logit"}, "does not suit"),
        (Y | {"params": {"sigma": -1}}, "out of range"),
        (Y | {"params": {"sigma": [1, 2]}}, "one number"),
        (Y | {"params": {"sigma": "y ~ x"}}, "nothing before"),
        (Y | {"params": {"zi": 0.5}}, "needs zero"),
        (Y | {"params": {"mu": "a", "a": "b", "b": "a"}}, "circle"),
        (Y | {"params": {"mu": True}}, "params cannot be"),
        (Y | {"start": {"sigma": 0}}, "strictly between"),
        (Y | {"family": "categorical", "params": {"p": [0.5, 0.6]}}, "sum to 1"),
        (Y | {"trials": 3}, "no trials"),
        (Y | {"family": "binomial", "trials": 2.5}, "trials cannot be 2.5"),
        (Y | {"family": "binomial", "zero": "inflated"}, "one trial"),
        (Y | {"zero": "inflated"}, "Use zero = 'hurdle'"),
        (Y | {"zero": "yes"}, "'inflated' or 'hurdle'"),
        (Y | {"family": "poisson", "rounded": 1}, "rounded means nothing"),
        (Y | {"rounded": 0}, "above 0"),
        (Y | {"family": "poisson", "zero": "hurdle", "truncate": {"lower": 0}}, "no zero"),
        (Y | {"truncate": {"lower": 2, "upper": 1}}, "must be below"),
        (Y | {"censor": {"upper": "u", "right": "s == 0"}}, "already says"),
        (Y | {"censor": {"right": "s = 0"}}, "Write =="),
        (Y | {"censor": {"right": "1"}}, "condition on a column"),
        (Y | {"shared": ["sigma"]}, "needs components"),
        (Y | {"levels": ["a", "b"]}, "takes numbers"),
        (Y | {"family": "ordinal", "levels": ["a", "a"]}, "twice"),
        (Y | {"visits": {"v": ["v1"]}}, "occupancy and nmixture"),
        (VISITS | {"visits": {"v": ["v1"]}}, "each of the 2 visits"),
        (VISITS | {"visits": {"v": ["v1", "v2"]}, "params": {"psi": "~ v"}}, "varies by visit"),
        (Y | {"structure": "diagonal"}, "mvnormal"),
        (PAIR | {"structure": "diagonal", "components": 2}, "cannot be combined"),
        (PAIR | {"rounded": 1}, "one number for each row"),
    ],
)
def test_refused_combinations(keys, message):
    with pytest.raises(InputError, match=message):
        Model(**keys)


@pytest.mark.parametrize("keys", [{"start": {"c": 2}}, {"priors": {"c": "Normal(0, 1)"}}])
def test_an_equality_cannot_hold_a_parameter(keys):
    with pytest.raises(InputError, match=r"'c' is declared .* can hold a parameter only where"):
        Model(response="y", params={"mu": "ifelse(x == c, a, b)"}, **keys)
