import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pydantic import ValidationError

from suite.data import Dataset, ReadOptions, complete_rows, load
from suite.errors import InputError

nan = np.nan


def column(values, **options):
    return load({"x": values}, ["x"], options=ReadOptions(**options))["x"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([True, False, None], [1, 0, nan]),
        (["TRUE", "false", "NA"], [1, 0, nan]),
        (["1", " 2e1", "n/a", "None", "", ".", "-inf"], [1, 20, nan, nan, nan, nan, -np.inf]),
        ([Decimal("1.5"), 2, "3"], [1.5, 2, 3]),
        (pd.array([1, None], dtype="Int64"), [1, nan]),
        (np.ma.array([1.0, 2.0], mask=[0, 1]), [1, nan]),
        ([None, None], [nan, nan]),
    ],
)
def test_numbers(values, expected):
    assert column(values).dtype == np.float64
    assert_array_equal(column(values), expected)


@pytest.mark.parametrize(
    ("values", "levels"),
    [
        (["b", "Z", "é", "A", "f", "_c"], ["_c", "A", "b", "é", "f", "Z"]),
        (["None", "Low ", " Low", "", None], ["Low", "None"]),
        (["Yes", "no", "YES", "Yes"], ["no", "Yes"]),
        (["10mg", "20mg", "50mg"] * 3, ["10mg", "20mg", "50mg"]),
        (["18-25", "26-40", "41+"], ["18-25", "26-40", "41+"]),
        (pd.Categorical(["lo", "hi"], ["lo", "mid", "hi"]), ["lo", "mid", "hi"]),
        (pd.Categorical([10, 2]), ["2", "10"]),
    ],
)
def test_labels_and_their_order(values, levels):
    assert list(column(values).categories) == levels


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1", "2", "n/a?"], r"'n/a\?' in row 2.*missing"),
        (["a", "b", "c", "4"], "'4' in row 3.*labels"),
        (["1,5", "2,25"], "decimal"),
        (["1 234", "5"], "thousands"),
        (["5%", "6%", "7.5%"], "unit"),
        (["true", "false", "maybe"], "'maybe'"),
        (["low", "low", "LOW"], "'LOW' in row 2.*'low'"),
        (["EU", "NA"], "'NA' in row 1.*missing.*labels"),
        (["2024-01-05", "2024-01-06"], "date"),
        (pd.date_range("2024", periods=2), "date"),
        ([[1], [2]], "lists"),
        (np.ones((2, 2)), "one-dimensional"),
        ([1j, 2j], "complex"),
        ([], "no rows"),
    ],
)
def test_doubtful_columns_are_refused(values, message):
    with pytest.raises(InputError, match=message):
        column(values)


def test_settings_resolve_doubt():
    assert list(column(["EU", "NA"], labels="x")) == ["EU", "NA"]
    assert list(column(["AA", "Aa", "aa"], labels="x").categories) == ["aa", "Aa", "AA"]
    assert column(["EU", "NA"], missing="NA").codes.tolist() == [0, -1]
    assert list(column([10.0, 2.0], labels="x").categories) == ["2", "10"]
    assert_array_equal(column([1, -999], missing="-999"), [1, nan])
    with pytest.raises(InputError, match="labels: unknown column 'y'"):
        column([1], labels="y")


@pytest.mark.parametrize(
    "options",
    [{"skip": -1}, {"separator": ";;"}, {"encoding": "rot13"}, {"decimal": ",", "thousands": ","}],
)
def test_impossible_settings(options):
    with pytest.raises(ValidationError):
        ReadOptions(**options)


def test_categories_may_mix_and_long_identifiers_stay_apart():
    table = {"a": ["1", "2", "3+"], "b": ["1", "2", "2"], "c": [2**60, 2**60 + 1, 5]}
    data = load(table, [], labels=table)
    assert list(data["a"]) == ["1", "2", "3+"]
    assert data["b"].tolist() == [1, 2, 2]
    assert len(data["c"].categories) == 3


def test_without_names_a_doubtful_column_stays_labels():
    data = load({"a": ["1", "<2"], "b": [1, 2]})
    assert list(data["a"]) == ["1", "<2"]
    with pytest.raises(InputError, match="labels"):
        data.numeric("a")


@pytest.mark.parametrize("wrap", [dict, load])
def test_optional_names(wrap):
    table = wrap({"y": [1], "K": [2], "Dose ": [3]})
    assert list(load(table, ["y"], ["Dose", "b"]).columns) == ["y", "Dose"]
    assert list(load(table, ["y"], ["k", "K"]).columns) == ["y", "K"]
    assert list(load(table, ["Y"], ["dose"]).columns) == ["Y", "dose"]
    with pytest.raises(InputError, match=r"start\.k"):
        load(table, ["y"], ["k"])


def test_case_tells_columns_apart_when_it_must():
    table = {"ab": [1], "AB": [2]}
    assert load(table, ["AB"])["AB"] == 2
    with pytest.raises(InputError, match="more than once"):
        load(table, ["Ab"])


def test_rows_keep_their_identity():
    frame = pd.DataFrame({"x": [1, nan, 3], "g": ["a", "b", None]}, index=["p", "q", "r"])
    data = pickle.loads(pickle.dumps(load(frame)))
    mask, gaps = complete_rows(data, ["x", "g"])
    assert (mask.tolist(), gaps) == ([True, False, False], {"x": 1, "g": 1})
    part = data.take([2, 0]).take([0]).with_columns({"w": np.ones(1)})
    assert (part.where(0), list(part.rows)) == ("row r of the data", [2])
    assert list(part["g"].categories) == ["a", "b"]
    assert part.to_frame().loc["r", "x"] == 3
    assert complete_rows(part, ["x", "w"]) == (None, {})
    assert np.shares_memory(load(frame)["x"], frame["x"].to_numpy())


def test_the_digest_follows_names_and_values_only():
    x, y = np.array([0.0, nan]), np.array([1.0, 2.0])
    digest = Dataset.of({"x": x, "y": y}).digest()
    assert digest == Dataset.of({"y": y, "x": -x}, source="other").digest()
    assert digest != Dataset.of({"x": y, "y": x}).digest()


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(["1", "2.5", "a", "A", "yes", "YES", "NA", "", "true"])), st.data())
def test_typing_does_not_depend_on_row_order(values, data):
    def outcome(order):
        try:
            return load({"x": [values[at] for at in order]}, ["x"]).take(np.argsort(order)).digest()
        except InputError:
            return "refused"

    rows = range(len(values))
    assert outcome(rows) == outcome(data.draw(st.permutations(rows)))
