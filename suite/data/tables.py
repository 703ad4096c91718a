"""Untyped columns from tables in memory and from files that store their own types."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from suite.data.dataset import Origin
from suite.data.limits import check_cells
from suite.data.names import Request
from suite.data.numerals import spelled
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
        table = _select(names, lambda at: source[names[at]], len(source), request)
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
        names = source.column_names
        return _select(names, lambda at: _from_arrow(source.column(at)), len(source), request)
    raise InputError(
        f"cannot read a {type(source).__name__}. Give a path, a dict of columns, or a pandas, "
        "Polars or Arrow table."
    )


def read_parquet(path: Path, request: Request) -> Table:
    from pyarrow.parquet import ParquetFile

    with ParquetFile(path) as file:
        header, length = file.schema_arrow.names, file.metadata.num_rows
        check_cells(length, len(request.match(header)))
        return _select(
            header, lambda at: _from_arrow(file.read([header[at]]).column(0)), length, request, path
        )


def read_statistical(path: Path, request: Request, reader: str, encoding: str | None) -> Table:
    """A Stata, SPSS or SAS file, through the named function of pyreadstat."""
    import pyreadstat

    read = getattr(pyreadstat, reader)
    stated = {"encoding": encoding} if encoding else {}
    _, about = read(str(path), metadataonly=True, **stated)
    header = about.column_names
    used = list({header[at] for at in request.match(header).values()})
    check_cells(about.number_rows or 0, len(used))
    frame, about = read(str(path), usecols=used or header[:1], **stated)
    columns = {name: _labelled(frame[name], about.variable_value_labels.get(name)) for name in used}
    return _select(header, lambda at: columns[header[at]], len(frame), request, path)


def _from_arrow(column: Any) -> pd.Series:
    import pyarrow as pa

    if pa.types.is_dictionary(column.type):
        return column.cast(pa.dictionary(pa.int32(), column.type.value_type)).to_pandas()
    if pa.types.is_floating(column.type):
        return pd.Series(column.to_numpy(zero_copy_only=False), copy=False)
    if pa.types.is_string_view(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.large_string())
    return pd.Series(pd.arrays.ArrowExtensionArray(column), copy=False)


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
    return _from_arrow(column.to_arrow())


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
    return pd.Series(values, copy=False)


def _labelled(column: pd.Series, labels: Mapping[object, str] | None) -> pd.Series:
    """Categories in the order of their codes. A scale with some values labelled stays numeric."""
    if not labels:
        return column
    codes, values = pd.factorize(column, sort=True)
    if not all(value in labels for value in values):
        return column
    levels = [labels[value] for value in values]
    if len(set(levels)) < len(levels):
        levels = [f"{labels[value]} ({spelled(value)})" for value in values]
    return pd.Series(pd.Categorical.from_codes(codes, levels))
