import csv
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from suite.data import ReadOptions, complete_rows, load
from suite.errors import InputError

CLEAN = "site,dose,growth\ncôte,5.09,7.31\nforêt,8.6,13.34\nmarais,-2.15,5\ncôte,1200.5,0.1\n"
NAMES = ["site", "dose", "growth"]
QUICK = settings(max_examples=100, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("delimited") / "data.csv"

    def read(content, names=NAMES, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(path, names, options=ReadOptions(**options))

    return read


def continental(text):
    return text.replace(",", ";").replace(".", ",")


def with_row_names(text, separator, quote='"'):
    """As R's write.table: the header has no entry for the first field."""
    header, *rows = text.splitlines()
    rows = [f"{quote}{number}{quote},{row}" for number, row in enumerate(rows, 1)]
    return "\n".join([header, *rows, ""]).replace(",", separator)


ALIGNED = "".join("{:>7}{:>9}{:>8}\n".format(*line.split(",")) for line in CLEAN.splitlines())
SAME = {
    "spaces": (CLEAN.replace(",", " "), {}),
    "aligned": (ALIGNED, {}),
    "aligned, with a stated separator": (ALIGNED, {"separator": " "}),
    "aligned, from Windows": ((ALIGNED + "\n").replace("\n", "\r\n").encode("cp1252"), {}),
    "aligned, in utf-16": (ALIGNED.encode("utf-16"), {}),
    "aligned below a title": ("Growth, by dose\n\n" + ALIGNED, {"skip": 1}),
    "aligned decimal commas": (ALIGNED.replace(".", ","), {"decimal": ","}),
    "row names and spaces": (with_row_names(CLEAN, " "), {}),
    "row names and tabs": (with_row_names(CLEAN, "\t", ""), {}),
    "row names and commas": (with_row_names(CLEAN, ","), {}),
    "bare row names and commas": (with_row_names(CLEAN, ",", ""), {}),
    "clean": (CLEAN, {}),
    "byte-order mark": ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
    "carriage returns": (CLEAN.replace("\n", "\r"), {}),
    "cp1252": (CLEAN.encode("cp1252"), {}),
    "utf-16 tabs": (CLEAN.replace(",", "\t").encode("utf-16"), {}),
    "stated encoding": (CLEAN.encode("mac_roman"), {"encoding": "mac_roman"}),
    "decimal commas": (continental(CLEAN), {}),
    "thousands points": (continental(CLEAN).replace("1200", "1.200"), {"thousands": "."}),
    "thousands commas": (CLEAN.replace("1200.5", '"1,200.5"'), {"thousands": ","}),
    "stated separator": (CLEAN.replace(",", ":"), {"separator": ":"}),
    "padding": (CLEAN.replace(",", " , "), {}),
    "padded quotes": (CLEAN.replace(",8.6", ', "8.6"'), {}),
    "header case": (CLEAN.replace("site,dose", "SITE ,Dose"), {}),
    "decomposed accent": (CLEAN.replace("ô", "o\u0302", 1), {}),
    "minus sign": (CLEAN.replace("-", "−"), {}),
    "empty rows": ("\n" + CLEAN.replace("forêt", ",,\n\n  \nforêt") + ",,\n\n", {}),
    "trailing separator": (CLEAN.replace("\n", ",\n").replace("growth,", "growth"), {}),
    "title": ('"Field season,\nspring"\n\n' + CLEAN, {"skip": 2}),
}


@pytest.mark.parametrize("case", SAME)
def test_ordinary_variation_reads_as_the_clean_file(read, case):
    content, options = SAME[case]
    data = read(content, **options)
    assert list(data["site"]) == ["côte", "forêt", "marais", "côte"]
    assert data["dose"].tolist() == [5.09, 8.6, -2.15, 1200.5]
    assert data["growth"].tolist() == [7.31, 13.34, 5, 0.1]


NOTED = "site,dose,growth,note\na,1,2,{}\nb,3,4,{}\nc,5,7,\n"
REFUSED = {
    "stray": (CLEAN.replace("8.6", "<0.5"), "'dose' has '<0.5' in row 3 of data.csv"),
    "either mark": (CLEAN.replace("8.6", '"1,234"'), "'1,234' in row 3.*thousands.*decimal"),
    "either point": ("site;dose;growth\na;1.234;5\n", "'1.234' in row 2.*decimal.*thousands"),
    "point among commas": ("site;dose;growth\na;1.234;5,5\n", "'1.234' in row 2.*thousands"),
    "title": ("Field season, spring\n\n" + CLEAN, "skip = 2"),
    "units": (CLEAN.replace("growth\n", "growth\n,mg,cm\n"), "'mg' in row 2.*units"),
    "header again": (CLEAN + CLEAN, "row 6.*repeats the header"),
    "total": (CLEAN + "Total,1212.04,25.75\n", "row 6 .*totals"),
    "bare total": (CLEAN.replace("1200.5", "3") + ",14.54,25.75\n", "row 6 .*totals"),
    "short row": (CLEAN.replace("8.6,", ""), "row 3 has 2 fields where 3"),
    "long row": (CLEAN.replace("1200", "1,200"), "row 5 has 4 fields where 3"),
    "shifted row": ("site,dose,growth\na,1,2,\nb,1,300,5\n", "row 3 has more entries"),
    "open quote": (NOTED.format('"big', ""), "row 2 opens a quote"),
    "ditto marks": (NOTED.format('"', '"'), "row 2 opens a quote"),
    "twin columns": ("site,dose,growth,dose\na,1,2,3\n", "'dose' more than once"),
    "misspelt": (CLEAN.replace("dose", "doze"), "data.csv: unknown column 'dose'.*'doze'"),
    "no header": ("1,2,3\n4,5,6\n", "header row"),
    "no rows": ("site,dose,growth\n,,\n", "no rows"),
    "empty": ("", "no rows"),
    "colons": (CLEAN.replace(",", ":"), "separator"),
    "a gap among spaces": (ALIGNED.replace("8.6", "   "), "row 3 has 2 fields where 3"),
    "repeated row names": ("site\tdose\tgrowth\n1\ta\t2\t3\n1\tb\t4\t5\n", "row 3 repeats"),
    "decimal commas among commas": ("site,dose,growth\na,1,2,5\nb,3,4,5\n", "row 2 has 4 fields"),
    "commas in every label": (
        "dose,growth,site\n1.5,2,Ely, UK\n3,4,Pau, F\n",
        "row 2 has 4 fields",
    ),
    "not text": (bytes(range(256)), "encoding"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_fault_is_named(read, case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read(content)


def test_spaces_within_names_and_labels(read):
    assert read("body mass\n1\n2\n", ["body mass"])["body mass"].tolist() == [1, 2]
    assert list(read("home town\nNew York\nLe Mans\n", None).columns) == ["home town"]
    data = read('"home town" "y"\n"1" "New  York, NY" 2\n"2" "a \\"b\\"" NA\n', None)
    assert list(data["home town"]) == ["New  York, NY", 'a "b"']
    gapped = read("x y z\n1  3\n4 5 6\n", None)  # as pandas writes a gap
    np.testing.assert_array_equal(gapped["y"], [np.nan, 5])


@pytest.mark.parametrize("rows", [1, 120_000])
def test_valid_utf_8_is_utf_8_wherever_its_first_sign_comes(read, rows):
    assert read("site,y\n" + "under five,1\n" * rows + "≥5,2\n", ["site"])["site"][-1] == "≥5"


def test_rows_keep_the_numbers_of_a_spreadsheet(read):
    data = read(
        'title\n\nid,y\n"two\nlines",1\n\n \n,\nb,NA\nc,\nd,-999.0\n', ["y"], skip=1, missing=-999
    )
    assert [data.where(at) for at in range(4)] == [f"row {n} of data.csv" for n in (4, 8, 9, 10)]
    assert complete_rows(data, ["y"])[1] == {"y": 3}


def test_a_fault_in_an_unused_column_is_no_error(read):
    assert read("a,a,y,b\n1,x,2,<3\n2,3,4,5\n", ["y"])["y"].tolist() == [2, 4]


def test_a_total_is_seen_in_an_unused_column_but_may_be_a_level(read):
    with pytest.raises(InputError, match="totals"):
        read(",y\na,1\nb,2\nTotal,3\n", ["y"])
    assert len(read("cut,y\ntotal,1\npartial,2\ntotal,3\n", ["cut", "y"])) == 3


def test_one_column_with_decimal_commas(read):
    assert read("y\n1,5\n2,25\n", ["y"], decimal=",")["y"].tolist() == [1.5, 2.25]


def test_labels_keep_their_spelling(read):
    assert list(read("id,y\n007,1\n7,2\n", ["id"], labels="ID")["id"]) == ["007", "7"]


def test_faults_far_down_a_long_file(read):
    long = "site,y\n" + "abcdefghijklmnopqrstuvwxyz,1\n" * 50_000
    assert read(long + "a,1.5\n\n", ["y"])["y"].sum() == 50_001.5
    with pytest.raises(InputError, match=r"'n/a\?' in row 50002"):
        read(long + "a,n/a?\n", ["y"])
    with pytest.raises(InputError, match="encoding"):
        read((long + "é,1\n").encode("cp1252"), ["site"])


@QUICK
@given(
    st.lists(
        st.tuples(st.floats(allow_nan=False), st.sampled_from(["a", "b, c", 'd"e', "é;f", "g\nh"])),
        min_size=1,
        max_size=9,
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_is_written_is_read_to_the_last_bit(read, rows, separator, encoding, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([("x", "g"), *rows])
    data = read(text.getvalue().encode(encoding), ["x", "g"], decimal=".")
    assert list(zip(data["x"], data["g"])) == rows


@QUICK
@given(st.text(',;"\n\r 1.-eNAy', max_size=40))
def test_any_text_is_read_or_refused(read, body):
    try:
        data = read("x,y\n" + body, ["y"])
    except InputError as error:
        assert "cannot be read (" not in str(error)
    else:
        assert len(data["y"]) == len(data) > 0
        assert not isinstance(data["y"], np.ndarray) or data["y"].dtype == float
