import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal

from suite.data import ReadOptions, limits, load, loading
from suite.errors import InputError

COLUMNS = {"x": [1.5, None, 3.0], "n": [1, 2, 4], "g": ["b", "a", "b"]}
FRAME = pd.DataFrame(COLUMNS)
WRITERS = {
    "tsv": lambda path: FRAME.to_csv(path, sep="\t", index=False),
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "parquet": FRAME.to_parquet,
    "dta": FRAME.to_stata,
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


def check(source):
    data = load(source, ["X", "n", "g"])
    assert_array_equal(data["X"], [1.5, np.nan, 3])
    assert data["n"].tolist() == [1, 2, 4]
    assert (list(data["g"].categories), data["g"].codes.tolist()) == (["a", "b"], [1, 0, 1])


@pytest.mark.parametrize("suffix", WRITERS)
def test_files(tmp_path, suffix):
    WRITERS[suffix](str(tmp_path / f"data.{suffix}"))
    check(tmp_path / f"data.{suffix}")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "dta", "sav", "sas7bdat", "gz"])
def test_damaged_files(tmp_path, suffix):
    (tmp_path / f"data.{suffix}").write_text("x\n1\n")
    with pytest.raises(InputError, match=f"data.{suffix}: "):
        load(tmp_path / f"data.{suffix}")


@pytest.mark.parametrize("table", [COLUMNS, FRAME, FRAME.convert_dtypes(), pa.table(COLUMNS)])
def test_tables(table):
    check(table)


def test_polars_keeps_the_order_of_an_enum_only():
    pl = pytest.importorskip("polars")
    frame = pl.DataFrame(COLUMNS)
    check(frame)
    check(frame.cast({"g": pl.Categorical}))
    assert list(load(frame.cast({"g": pl.Enum(["b", "a"])}))["g"].categories) == ["b", "a"]


def test_value_labels_give_levels_unless_they_cover_part_of_a_scale(tmp_path):
    path = str(tmp_path / "data.sav")
    labels = {"a": {1: "low", 2: "high"}, "b": {1: "never"}}
    frame = pd.DataFrame({"a": [2, 1], "b": [1, 3]})
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    data = load(path, ["a", "b"])
    assert (list(data["a"]), list(data["a"].categories)) == (["high", "low"], ["low", "high"])
    assert data["b"].tolist() == [1, 3]


def workbook(folder, **sheets):
    with xlsxwriter.Workbook(folder / "book.xlsx") as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 1, row)
    return folder / "book.xlsx"


def test_the_sheet_is_the_one_with_the_columns_or_is_asked_for(tmp_path):
    path = workbook(tmp_path, Notes=[["Read me"]], A=[[], ["x", "y"], [], [1, 2]], B=[["x"], [3]])
    assert load(path, ["y"]).where(0) == "row 4 of book.xlsx (sheet A)"
    with pytest.raises(InputError, match=r"sheets A, B.*--sheet"):
        load(path, ["x"])
    for sheet in ("b", 3):
        assert load(path, ["x"], options=ReadOptions(sheet=sheet))["x"] == 3
    with pytest.raises(InputError, match="Did you mean 'Notes'"):
        load(path, options=ReadOptions(sheet="Note"))


def test_titles_and_totals_in_a_workbook(tmp_path):
    path = workbook(tmp_path, A=[["Trial"], ["id", "y"], ["a", 1], ["b", 5], ["Total", 6]])
    for names in (["y"], None):
        with pytest.raises(InputError, match="skip = 1"):
            load(path, names)
    with pytest.raises(InputError, match=r"row 5 of book\.xlsx.*totals"):
        load(path, ["y"], options=ReadOptions(skip=1))


def test_limits(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "x")
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match=f"{limits.SHEET_CELLS:,} cells"):
        load(tmp_path / "far.xlsx")
    monkeypatch.setattr(loading, "FILE_BYTES", 10)
    with pytest.raises(InputError, match="the file takes"):
        load(tmp_path / "far.xlsx")


def test_only_local_files_and_tables_are_read(tmp_path):
    for source, message in [
        ((tmp_path / "data.csv").as_uri(), "not a URL"),
        (tmp_path / "data.csv", "does not exist"),
        (tmp_path, "not a regular file"),
        ([1, 2], "cannot read a list"),
        ({"a": [1], "b": [1, 2]}, "differ in length"),
        ({"a": pd.Series([1], [0]), "b": pd.Series([1], [1])}, "indexes"),
    ]:
        with pytest.raises(InputError, match=message):
            load(source)


def test_a_merged_label_in_opendocument_belongs_to_each_row(tmp_path):
    def text(value, more=""):
        return f'<table:table-cell office:value-type="string"{more}><text:p>{value}</text:p></table:table-cell>'

    gap = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = [
        text("g") + text("y"),
        text("a", ' table:number-rows-spanned="2"') + text(1),
        "<table:covered-table-cell/>" + text(2),
        text("b") + text(4),
    ]
    spaces = (
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {' '.join(spaces)}><office:body><office:spreadsheet>"
            '<table:table table:name="A">'
            f'<table:table-row table:number-rows-repeated="2">{gap}</table:table-row>'
            + "".join(f"<table:table-row>{gap}{row}</table:table-row>" for row in rows)
            + "</table:table></office:spreadsheet></office:body></office:document-content>",
        )
    assert list(load(tmp_path / "book.ods", ["g", "y"])["g"]) == ["a", "a", "b"]
