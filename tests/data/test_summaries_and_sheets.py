import numpy as np
import openpyxl
import pandas as pd
import pytest

from suite import InputError
from suite.data import ReadOptions, load

FRAME = pd.DataFrame({"site": list("abcde"), "y": [3, 1, 4, 1, 5], "x": [2.0, 7, 1, 8, 2]})


@pytest.mark.parametrize(
    "last",
    [["Total", 14, 20], ["Mean", 2.8, 4], [None, 14, 20]],
)
@pytest.mark.parametrize("as_index", [False, True])
def test_a_totals_row_in_a_frame(last, as_index):
    frame = pd.DataFrame([*FRAME.to_numpy().tolist(), last], columns=FRAME.columns)
    with pytest.raises(InputError, match="totals row"):
        load(frame.set_index("site") if as_index else frame, ["y", "x"])


def test_a_rating_called_average_is_no_summary():
    table = {"rating": ["good", "poor", "fair", "average"], "n": [10, 3, 8, 6]}
    assert len(load(table, ["rating", "n"])) == 4


def test_a_frame_may_have_any_index():
    for index in (["site", "x"], "site", "x"):
        assert len(load(FRAME.set_index(index), ["y"])) == 5


def workbook(path, rows, merged=None):
    book = openpyxl.Workbook()
    for row in [["g", "y", "note"], *rows]:
        book.active.append(row)
    if merged:
        book.active.merge_cells(merged)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


@pytest.mark.parametrize("row", [["b", "#DIV/0!"], ["#REF!", 2]])
def test_an_error_cell_is_refused_unless_it_means_missing(tmp_path, row):
    path = workbook(tmp_path, [["a", 1], row, ["c", "#N/A"]])
    with pytest.raises(InputError, match=r"'#.*!' in row 3 .* spreadsheet's error"):
        load(path, ["g", "y"])
    frame = load(path, ["g", "y"], options=ReadOptions(missing=["#DIV/0!", "#REF!"])).to_frame()
    assert frame.isna().sum(axis=1).tolist() == [0, 1, 1]


def test_a_merged_label_belongs_to_each_of_its_rows(tmp_path):
    path = workbook(tmp_path, [["a", 1], [None, 2], ["b", 3]], "A2:A3")
    assert list(load(path, ["g", "y"])["g"]) == ["a", "a", "b"]


@pytest.mark.parametrize(("merged", "span"), [("B2:B3", "rows 2 to 3"), ("B2:C2", "row 2")])
def test_a_merged_number_is_refused_where_it_is_used(tmp_path, merged, span):
    path = workbook(tmp_path, [["a", 1], ["b", None], ["b", 3]], merged)
    with pytest.raises(InputError, match=f"'y' has a merged cell, '1', in {span}"):
        load(path, ["g", "y"])
    assert len(load(path, ["g"])) == 3


@pytest.mark.parametrize("decimal", ".,")
def test_a_long_column_of_numbers_as_text(decimal):
    numbers = np.random.default_rng(0).normal(size=6_000)
    text = [repr(number).replace(".", decimal) for number in numbers.tolist()]
    text[:5], numbers[:5] = ["NA", " 7 ", "-999", None, "+2"], [np.nan, 7, np.nan, np.nan, 2]
    options = ReadOptions(decimal=decimal, missing=[-999])
    np.testing.assert_array_equal(load({"x": text}, ["x"], options=options)["x"], numbers)
    with pytest.raises(InputError, match="'<5' in row 6000 "):
        load({"x": [*text, "<5"]}, ["x"], options=options)


@pytest.mark.parametrize(
    "twin", ["<b>North</b>", "**North**", "\x1b[31mNorth\x1b[0m", "North\nwet"]
)
def test_markup_makes_no_level_of_its_own(twin):
    with pytest.raises(InputError, match="Spell them alike"):
        load({"g": ["North", "North", twin, "South"]}, ["g"])
    assert len(load({"g": ["A", "A*", "B"]}, ["g"])["g"].categories) == 3
