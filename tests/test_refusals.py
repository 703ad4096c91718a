"""Values that a model cannot take are refused with the model, column, row and remedy."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import suite

BASE = pd.DataFrame(
    {"dose": [1.0, 2, 3, 4, 5, 6], "seen": [1.0, 2, 3, 5, 4, 7], "top": 8.0, "site": list("ababab")}
)

# The model's keys, the column, its value in the third row, and part of the remedy.
BY_ROW = [
    ({"family": "poisson"}, "seen", -1, "whole numbers from 0"),
    ({"family": "negbin"}, "seen", 2.5, "whole numbers from 0"),
    ({"family": "binomial", "trials": "top"}, "seen", 9, "to the trials"),
    ({"family": "betabinomial", "trials": "top"}, "top", 8.5, "whole numbers"),
    ({"family": "gamma"}, "seen", 0, "hurdle"),
    ({"formula": "log(seen) ~ dose"}, "seen", 0, "Shift the response"),
    ({"formula": "seen ~ log(dose)"}, "dose", 0, "another transform"),
    ({"formula": "seen ~ offset(log(top))"}, "top", 0, "another transform"),
    ({"formula": "seen ~ sqrt(dose)"}, "dose", -1, "another transform"),
    ({"params": {"sigma": "~ log(top)"}}, "top", -1, "another transform"),
    ({"formula": "seen ~ 1", "params": {"sigma": "a * sqrt(top)"}}, "top", -1, "transform"),
    ({}, "seen", np.inf, "finite"),
    ({}, "dose", -np.inf, "Correct"),
    ({"weights": "top"}, "top", -1, "frequencies"),
    ({"censor": {"upper": "top"}}, "top", 2, "Swap"),
    ({"truncate": {"lower": 0}}, "seen", 0, "Correct or remove"),
]


@pytest.fixture
def refusals(cli, tmp_path):
    def both(keys, data):
        """The messages of Python and of the command."""
        keys = {"formula": "seen ~ dose"} | keys
        with pytest.raises(suite.InputError) as error:
            suite.compare({"mine": suite.Model(**keys)}, data)
        data.to_csv(tmp_path / "d.csv", index=False)
        table = re.sub(r'(?<="): ', " = ", json.dumps(keys))
        (tmp_path / "s.toml").write_text(f'data = "d.csv"\nmodels.mine = {table}')
        run = cli("compare", tmp_path / "s.toml")
        assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
        return str(error.value), run.err

    return both


@pytest.mark.parametrize(("keys", "column", "value", "remedy"), BY_ROW)
def test_a_bad_value(refusals, keys, column, value, remedy):
    data = BASE.copy()
    data.loc[2, column] = value
    for message, row in zip(refusals(keys, data), ("row 2 of the data", "row 4 of d.csv")):
        for part in ("'mine'", column, row, remedy):
            assert part in message


@pytest.mark.parametrize(
    ("keys", "columns", "pattern"),
    [
        ({}, {"seen": 2}, "'mine'.*'seen' is constant"),
        ({"family": "gamma"}, {"seen": 2}, "'mine'.*'seen' is constant"),
        ({}, {"dose": np.nan}, "no rows.*gap in dose"),
        ({"weights": "top"}, {"top": 0}, "no rows.*weights are 0"),
        ({"formula": "seen ~ poly(dose, 5)"}, {}, r"'mine'.*parameters \(7\) than rows \(6\)"),
        ({"formula": "site ~ dose"}, {}, "'mine'.*'site' holds labels"),
        ({"formula": "seen ~ dos"}, {}, "'mine'.*Did you mean 'dose'"),
    ],
)
def test_a_bad_column(refusals, keys, columns, pattern):
    for message in refusals(keys, BASE.assign(**columns)):
        assert re.search(pattern, message)


def test_an_unseen_level(cli, tmp_path):
    result = suite.compare({"mine": "seen ~ site"}, BASE)
    with pytest.raises(suite.InputError, match=r"'mine': site is 'c' in row 1 .* a, b\. Correct"):
        result.fits["mine"].predict({"site": ["a", "c"]})
    result.save(tmp_path / "result.json")
    (tmp_path / "new.csv").write_text("site\na\nc\n")
    run = cli("predict", tmp_path / "result.json", "mine", tmp_path / "new.csv")
    assert run.status == 2
    assert "'mine': site is 'c' in row 3 of new.csv" in run.err


def test_an_equality_holds_only_columns(refusals):
    keys = {"formula": "seen ~ 1", "params": {"mu": "ifelse(dose == c, a, b)"}}
    for message in refusals(keys, BASE):
        assert re.search("unknown column 'c'.* can hold a parameter only where", message)
