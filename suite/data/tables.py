"""Untyped columns from tables in memory and from files that store their own types."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite.data.dataset import Origin
from suite.data.limits import check_cells
from suite.data.names import Request, tidy
from suite.data.numerals import decimals, missing_numbers, spelled
from suite.data.options import ReadOptions, setting
from suite.errors import InputError, listed


@dataclass(frozen=True)
class Table:
    """The requested columns as a reader found them, keyed by the names as requested."""

    columns: dict[str, pd.Series]
    length: int
    header: Sequence[str]
    origin: Origin
    margins: tuple[pd.Series, ...] = ()  # where a totals row would have its label
    by_hand: bool = False  # laid out by people


def from_memory(source: Any, request: Request) -> Table:
    library = type(source).__module__.partition(".")[0]
    if isinstance(source, pd.DataFrame):
        names, index = source.columns, source.index
        table = _select(names, lambda at: _from_pandas(source[names[at]]), len(source), request)
        margins = [source.iloc[:, 0]] if len(names) else []
        if index.dtype.kind == "O":
            margins.append(pd.Series(index.get_level_values(0)))
        return replace(table, origin=Origin(index=index), margins=tuple(margins))
    if isinstance(source, Mapping):
        return _from_mapping(source, request)
    if library == "polars" and hasattr(source, "to_series"):
        names = source.columns
        return _select(names, lambda at: _from_polars(source.to_series(at)), len(source), request)
    if library == "pyarrow" and hasattr(source, "column_names"):
        kinds = _Kinds(source.schema)
        return _select(
            source.column_names, lambda at: kinds.read(at, source.column(at)), len(source), request
        )
    raise InputError(
        f"cannot read a {type(source).__name__}. Give a path, a dict of columns, or a pandas, "
        "Polars or Arrow table."
    )


def read_parquet(path: Path, request: Request) -> Table:
    from pyarrow import ArrowNotImplementedError
    from pyarrow.parquet import ParquetFile

    try:
        file = ParquetFile(path)
    except ArrowNotImplementedError as error:
        raise InputError(
            f"a column has a type that Arrow cannot read ({error}). Save it as Int64 or as text."
        ) from None
    with file:
        header, length = file.schema_arrow.names, file.metadata.num_rows
        check_cells(length, len(request.match(header)))
        kinds = _Kinds(file.schema_arrow)
        return _select(
            header,
            lambda at: kinds.read(at, file.read([header[at]]).column(0)),
            length,
            request,
            path,
        )


def read_statistical(path: Path, request: Request, reader: str, options: ReadOptions) -> Table:
    """A Stata, SPSS or SAS file, through the named function of pyreadstat."""
    import pyreadstat

    read = partial(getattr(pyreadstat, reader), str(path))
    if options.encoding:
        read = partial(read, encoding=_iconv_name(options.encoding))
    try:
        header = (about := read(metadataonly=True)[1]).column_names
    except pyreadstat.ReadstatError as error:
        if "character set" not in str(error):
            raise
        raise InputError(
            f"the encoding {options.encoding or 'that it declares'} is not available for this "
            f"format. Try {setting('encoding', 'cp1252')}, or save the table as CSV."
        ) from None
    used = list({header[at] for at in request.match(header).values()})
    check_cells(about.number_rows or 0, len(used))
    frame, about = read(usecols=used or header[:1])
    columns = {}
    for name in used:
        column = frame[name]
        if about.readstat_variable_types[name] == "float" and column.dtype.kind == "f":
            column = column.astype(np.float32)  # as it is stored
        columns[name] = _labelled(column, about.variable_value_labels.get(name), options)
    return _select(header, lambda at: columns[header[at]], len(frame), request, path)


def _iconv_name(encoding: str) -> str:
    """Python's name for an encoding, as the C library under pyreadstat spells it."""
    name = codecs.lookup(encoding).name.replace("_", "-").replace("iso8859", "iso-8859")
    return {"utf-8-sig": "utf-8", "mac-roman": "macintosh"}.get(name, name)


class _Kinds:
    """What pandas and Polars record in an Arrow schema about their categorical columns."""

    def __init__(self, schema: Any) -> None:
        self.schema = schema
        self.categorical = {
            about.get("field_name"): about["metadata"]
            for about in (schema.pandas_metadata or {}).get("columns", ())
            if about["pandas_type"] == "categorical" and about["metadata"]
        }

    def read(self, at: int, column: Any) -> pd.Series:
        field = self.schema.field(at)
        if any(key.startswith(b"_PL_ENUM") for key in field.metadata or ()):
            return _from_arrow(column, ordered=True)
        if field.name not in self.categorical:
            return _from_arrow(column)
        if hasattr(column.type, "index_type"):
            return _categories(column)
        # Parquet keeps a dictionary only of text.
        return _from_arrow(column.dictionary_encode())


def _from_pandas(column: pd.Series) -> pd.Series:
    if not isinstance(column.dtype, pd.ArrowDtype):
        return column
    import pyarrow as pa

    return _from_arrow(pa.array(column.array)).set_axis(column.index)


def _from_arrow(column: Any, ordered: bool = False) -> pd.Series:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        found = _categories(column)
        if ordered or column.type.ordered:
            return found.cat.as_ordered()
        # The order of a plain dictionary is an accident of the rows.
        if pd.api.types.infer_dtype(found.cat.categories) == "string":
            return _from_arrow(column.cast(pa.large_string()))
        return found.cat.reorder_categories(found.cat.categories.sort_values())
    if pa.types.is_floating(column.type):
        return pd.Series(column.to_numpy(zero_copy_only=False), copy=False)
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)


def _categories(column: Any) -> pd.Series:
    """An Arrow dictionary in its own order. Its entries may repeat, and may be null."""
    import pyarrow as pa

    wide = column.cast(pa.dictionary(pa.int32(), column.type.value_type))
    chunks = wide.chunks if isinstance(wide, pa.ChunkedArray) else [wide]
    chunks = chunks or [pa.array([], wide.type)]
    entries = pa.chunked_array([chunk.dictionary for chunk in chunks])
    places, levels = pd.factorize(_from_arrow(entries))
    own = np.split(places, np.cumsum([len(chunk.dictionary) for chunk in chunks]))
    codes = [
        np.r_[at, -1][chunk.indices.fill_null(-1).to_numpy()] for at, chunk in zip(own, chunks)
    ]
    levels = decimals(levels) if levels.dtype.kind == "f" else levels.tolist()
    return pd.Series(pd.Categorical.from_codes(np.concatenate(codes), levels, column.type.ordered))


def _select(
    names: Sequence[object],
    column: Callable[[int], pd.Series],
    length: int,
    request: Request,
    path: Path | None = None,
) -> Table:
    header = [str(name) for name in names]
    columns = {name: column(at) for name, at in request.match(header).items()}
    origin = Origin(path.name, numbers=range(1, length + 1)) if path else Origin()
    return Table(columns, length, header, origin)


def _from_polars(column: Any) -> pd.Series:
    import polars as pl

    # Only an Enum has an order of its own: a Categorical's codes follow first appearance.
    if column.dtype == pl.Categorical:
        column = column.cast(pl.String)
    if str(column.dtype) in ("Int128", "UInt128"):  # Arrow has neither
        narrow = column.cast(pl.Int64, strict=False)
        column = narrow if narrow.null_count() == column.null_count() else column.cast(pl.String)
    return _from_arrow(column.to_arrow(), ordered=column.dtype == pl.Enum)


def _from_mapping(source: Mapping[object, Any], request: Request) -> Table:
    header, values = [str(name) for name in source], list(source.values())
    found = request.match(header)
    columns = {name: _series(name, values[at]) for name, at in found.items()}
    lengths = {name: len(column) for name, column in columns.items()}
    if len(set(lengths.values())) > 1:
        sizes = listed(f"{name} has {length}" for name, length in lengths.items())
        raise InputError(f"the columns differ in length: {sizes}.")
    indexes = [values[at].index for at in found.values() if isinstance(values[at], pd.Series)]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise InputError("the Series have different indexes. Align them in a DataFrame first.")
    length = max(lengths.values(), default=np.size(values[0]) if values and not found else 0)
    return Table(columns, length, header, Origin(index=indexes[0] if indexes else None))


def _series(name: str, values: Any) -> pd.Series:
    if type(values).__module__.startswith("polars"):
        return _from_polars(values)
    if type(values).__module__.startswith("pyarrow"):
        return _from_arrow(values)
    listlike = isinstance(values, Sequence) and not isinstance(values, str | bytes)
    if not listlike and getattr(values, "ndim", 0) != 1:
        raise InputError(f"column {name!r} must be a list or a one-dimensional array.")
    return _from_pandas(pd.Series(values, copy=False))


def _labelled(
    column: pd.Series, labels: Mapping[object, str] | None, options: ReadOptions
) -> pd.Series:
    """Categories in the order of their codes. A scale with some values labelled stays numeric."""
    if not labels:
        return column
    # A gap may be stated by its code or by its label.
    gaps = ["", *options.missing_words, *missing_numbers(options)]
    gaps += [
        *map(spelled, gaps),
        *(code for code in labels if tidy(labels[code]) in options.missing_words),
    ]
    codes, values = pd.factorize(column, sort=True)
    written = decimals(values) if values.dtype.kind == "f" else values
    column = column.mask(column.isin([v for v, w in zip(values, written) if w in gaps]))
    codes, values = pd.factorize(column, sort=True)
    if not all(value in labels for value in values):
        return column
    levels = [labels[value] for value in values]
    if len(set(levels)) < len(levels):
        levels = [f"{labels[value]} ({spelled(value)})" for value in values]
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered=True))
