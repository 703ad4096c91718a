"""One table gives one answer, whatever holds it."""

import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import suite
from suite import InputError, Model
from suite.data import ReadOptions, compressed, load
from suite.data.precision import as_written

pl = pytest.importorskip("polars")


def written(write, name):
    def container(frame, folder):
        write(frame, str(folder / name))
        return folder / name

    return container


def plain_dictionaries(frame):
    columns = {name: pa.array(frame[name]) for name in frame}
    return pa.table(columns | {"g": columns["g"].dictionary_encode()})


def polars(frame):
    return pl.from_pandas(frame).cast({"g": pl.Categorical, "n": pl.Int128})


ANY = {
    "pandas": lambda frame, _: frame,
    "nullable": lambda frame, _: frame.convert_dtypes(),
    "objects": lambda frame, _: frame.astype({"flag": object, "n": object}),
    "dict": lambda frame, _: {name: frame[name].to_numpy() for name in frame},
    "arrow": lambda frame, _: plain_dictionaries(frame),
    "arrow in pandas": lambda frame, _: plain_dictionaries(frame).to_pandas(
        types_mapper=pd.ArrowDtype
    ),
    "polars": lambda frame, _: polars(frame),
    "csv.gz": written(lambda frame, path: frame.to_csv(path, index=False), "d.csv.gz"),
    "parquet": written(lambda frame, path: frame.to_parquet(path, row_group_size=7), "d.parquet"),
    "polars parquet": written(
        lambda frame, path: polars(frame).cast({"n": pl.Int8}).write_parquet(path), "p.parquet"
    ),
}
# These have no booleans, and SPSS has no single precision.
STATISTICAL = {
    "stata": written(lambda frame, path: frame.to_stata(path, version=118), "d.dta"),
    "spss": written(
        lambda frame, path: pyreadstat.write_sav(
            frame.astype({"dose": str}).astype({"dose": float}), path
        ),
        "d.sav",
    ),
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("containers")


@given(
    st.integers(0, 2**32),
    st.lists(
        st.sampled_from(["b", "Z", "é", "a c", "≥5", "f"]), min_size=2, max_size=4, unique=True
    ),
    st.sampled_from([0.1, 0.2, 0.3]),
    st.booleans(),
)
def test_a_fit_is_unchanged_by_the_container_of_its_table(folder, seed, levels, cut, has_flag):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "y": rng.normal(size=48),
            "g": rng.permutation(np.resize(levels, 48)),
            "dose": rng.permutation(np.resize(np.float32([0.1, 0.2, 0.3, 0.7, 1.9, -99.9]), 48)),
            "flag": rng.permutation(48) < 24,
            "n": rng.integers(9, size=48),
        }
    )
    model = Model(f"y ~ g + dose + I(dose > {cut}) + {'flag/n' if has_flag else 'n'}")

    def fitted(table):
        return suite.fit(suite.Study({"m": model}, table, read=ReadOptions(missing=[-99.9])))

    frame.to_csv(folder / "d.csv", index=False)
    expected = fitted(folder / "d.csv")
    assert expected.n == 40
    for name, container in (ANY if has_flag else ANY | STATISTICAL).items():
        fit = fitted(container(frame, folder))
        assert fit.coefficients.term.equals(expected.coefficients.term), name
        np.testing.assert_allclose(fit.estimates, expected.estimates, atol=1e-12, err_msg=name)


GRADES, SEEN = ["low", "mid", "high"], ["mid", "high", None, "low"]


def graded(ordered):
    frame = pd.DataFrame({"g": pd.Categorical(SEEN, GRADES, ordered)})
    return frame, pa.Table.from_pandas(frame)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_declared_order_is_kept(tmp_path, ordered):
    frame, table = graded(ordered)
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=1)
    sources = [frame, table, tmp_path / "a.parquet"]
    if ordered:
        enum = pl.DataFrame({"g": pl.Series(SEEN, dtype=pl.Enum(GRADES))})
        enum.write_parquet(tmp_path / "b.parquet", row_group_size=1)
        in_pandas = pd.read_parquet(tmp_path / "a.parquet", dtype_backend="pyarrow")
        sources += [in_pandas, dict(in_pandas), {"g": table["g"]}, enum, tmp_path / "b.parquet"]
    for source in sources:
        column = load(source, ["g"])["g"]
        assert (list(column.categories), column.codes.tolist()) == (GRADES, [1, 2, -1, 0])
        assert column.ordered


@pytest.mark.parametrize("ordered", [True, False])
@pytest.mark.parametrize(
    "entries", [["a", None, "b"], [2, None, 10], np.float32([0.1, np.nan, 0.2])]
)
def test_a_null_inside_a_dictionary_is_a_gap(entries, ordered):
    column = pa.DictionaryArray.from_arrays([2, 1, None, 0], pa.array(entries), ordered=ordered)
    found = load(pa.table({"g": pa.chunked_array([column, column[:1]])}), ["g"])["g"]
    assert list(found.categories) == [str(entries[0]), str(entries[2])]
    assert found.codes.tolist() == [1, -1, -1, 0, 1]


@pytest.mark.parametrize("values", [[8, 4, 10], [0.8, 0.4, 1.5]])
def test_a_categorical_of_numbers_is_a_factor_after_parquet(tmp_path, values):
    pd.DataFrame({"g": pd.Categorical(values)}).to_parquet(tmp_path / "d.parquet")
    for source in (tmp_path / "d.parquet", pq.read_table(tmp_path / "d.parquet")):
        assert load(source, ["g"])["g"].codes.tolist() == [1, 0, 2]


def test_identifiers_of_128_bits_stay_apart():
    frame = pl.DataFrame({"id": pl.Series([2**100, 2**100 + 1, 7], dtype=pl.Int128)})
    assert len(load(frame, [], labels=["id"])["id"].categories) == 3


@pytest.mark.parametrize("missing", [9, "9", "Refused"])
@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_missing_code_on_a_labelled_column(tmp_path, suffix, missing):
    path, refused = str(tmp_path / f"d.{suffix}"), {9: "Refused"}
    labels = {"grade": {1: "low", 2: "high"} | refused, "age": refused}
    frame = pd.DataFrame({"grade": [2, 9, 1], "age": [9, 30, 40]})
    getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    data = load(path, ["grade", "age"], options=ReadOptions(missing=[missing]))
    assert list(data["grade"].categories) == ["low", "high"]
    assert data["grade"].codes.tolist() == [1, -1, 0]
    assert_array_equal(data["age"], [np.nan, 30, 40])


@pytest.mark.parametrize("encoding", ["latin-1", "latin_1", "L1", "iso8859_15", "windows-1252"])
def test_an_encoding_has_its_python_name_in_a_stata_file(tmp_path, encoding):
    pd.DataFrame({"g": ["forêt"]}).to_stata(tmp_path / "d.dta", version=117)
    assert (
        load(tmp_path / "d.dta", ["g"], options=ReadOptions(encoding=encoding))["g"][0] == "forêt"
    )


def test_single_precision_is_read_as_it_prints():
    rng = np.random.default_rng(0)
    bits = rng.integers(2**32, size=20_000, dtype=np.uint32).view(np.float32)
    typed = [np.round(rng.normal(0, 100, 2_000), places) for places in range(7)]
    tens = 10.0 ** np.arange(-20, 20)
    values = np.concatenate([bits, *typed, tens, [0, np.inf, np.nan]], dtype=np.float32)
    assert_array_equal(as_written(values), [float(str(value)) for value in values])
    assert as_written(np.float16([0.1])) == 0.1


def test_a_level_in_single_precision_is_predicted():
    fit = suite.fit("y ~ C(x)", {"y": [1, 3, 6, 8], "x": np.float32([0.1, 0.1, 0.2, 0.2])})
    for x in ([0.2], np.float32([0.2])):
        assert fit.predict({"x": x})["mean"][0] == pytest.approx(7)


@pytest.mark.parametrize(("suffix", "library"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_files(tmp_path, monkeypatch, suffix, library):
    path = tmp_path / f"d.txt.{suffix}"
    path.write_bytes(library.compress(b"x  y\n1  2\n3  ?\n"))
    assert load(path, ["x"])["x"].tolist() == [1, 3]
    with pytest.raises(InputError, match=f"row 3 of d.txt.{suffix}"):
        load(path, ["y"])
    monkeypatch.setattr(compressed, "FILE_BYTES", 10)
    with pytest.raises(InputError, match="the unpacked file takes"):
        load(path)
