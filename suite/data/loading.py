"""From any source to a Dataset: choose the reader, then type and check what it found."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import pandas as pd

from suite.data.columns import Use, is_boolean, typed
from suite.data.compressed import OPENERS, unpacked
from suite.data.dataset import STATED_LABELS, Column, Dataset
from suite.data.layout import refuse_totals
from suite.data.limits import FILE_BYTES, check_bytes
from suite.data.names import Request, fold
from suite.data.options import Described, ReadOptions
from suite.data.tables import Table, from_memory, read_parquet, read_statistical
from suite.errors import InputError, blame, unknown

_WORKBOOKS = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
_STATISTICAL = {"dta": "dta", "sav": "sav", "zsav": "sav", "sas7bdat": "sas7bdat", "xpt": "xport"}
_UNSUPPORTED = {".zst", ".zip", ".json", ".rds", ".rdata", ".rda", ".pkl"}


def load(
    source: object,
    required: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    options: ReadOptions = ReadOptions(),  # noqa: B008 (it is frozen)
    labels: Iterable[str] = (),
) -> Dataset:
    """Read and type the columns that models use, from a path or a table in memory.

    `required` columns must exist; None takes every column, leaving doubtful ones as labels.
    `optional` names are columns if they exist. `labels` are required columns that are used only
    as categories, so that numbers and text may mix.
    """
    categories = tuple(labels)
    names = None if required is None else (*required, *categories)
    request = Request(names, tuple(optional), categories)
    if isinstance(source, Described):
        source, options = source.source, source.over(options)
    if isinstance(source, pd.DataFrame) and STATED_LABELS in source.attrs:
        stated = ReadOptions(labels=source.attrs[STATED_LABELS]).for_new_rows(map(str, source))
        options = options.model_copy(update={"labels": options.labels + stated.labels})
    if isinstance(source, Dataset):
        keys = list(source.columns)
        with blame(source.source):
            found = request.match(keys)
        columns = {name: source[keys[at]] for name, at in found.items()}
        booleans = frozenset(name for name, at in found.items() if keys[at] in source.booleans)
        return replace(source, columns=columns, booleans=booleans)
    if isinstance(source, str | os.PathLike):
        path = _local_file(os.fspath(source))
        with blame(path.name):
            table, found_options = _read(path, request, options)
        table = replace(table, origin=replace(table.origin, path=path.absolute()))
        # What was detected in this file says nothing about the next.
        return replace(_typed(table, request, found_options), options=options)
    with blame("the data"):
        table = from_memory(source, request)
    return _typed(table, request, options)


def _local_file(name: str) -> Path:
    if re.match(r"[a-z][a-z\d+.-]+:/", name, re.IGNORECASE):
        raise InputError(f"data must be a local file, not a URL: {name}. Download it first.")
    path = Path(os.path.expanduser(name))
    if not os.path.isfile(path):
        problem = "is not a regular file" if os.path.exists(path) else "does not exist"
        raise InputError(f"the data file {name} {problem}. Check the path.")
    return path


def _read(path: Path, request: Request, options: ReadOptions) -> tuple[Table, ReadOptions]:
    check_bytes(path.stat().st_size, FILE_BYTES, "the file")
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise InputError(f"{suffix} files are not read. Save the table as CSV, xlsx or Parquet.")
    try:
        if suffix in OPENERS:
            with unpacked(path) as plain:
                table, options = _read(plain, request, options)
            name = table.origin.name.replace(plain.name, path.name, 1)
            return replace(table, origin=replace(table.origin, name=name)), options
        if suffix in _WORKBOOKS:
            from suite.data.workbook import read_workbook

            return read_workbook(path, request, options), options
        if suffix in (".parquet", ".pq"):
            return read_parquet(path, request), options
        if kind := _STATISTICAL.get(suffix[1:]):
            return read_statistical(path, request, f"read_{kind}", options), options
        from suite.data.delimited import read_delimited

        return read_delimited(path, request, options)
    except InputError, MemoryError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        raise InputError(
            f"cannot be read ({error}). Check that it is a whole {suffix or 'text'} file."
        ) from error


def _typed(table: Table, request: Request, options: ReadOptions) -> Dataset:
    origin = table.origin
    if not table.length:
        raise InputError(f"{origin.name}: there are no rows.")
    for name in options.labels:
        if not Request((name,)).found_in(table.header):
            with blame(f"{origin.name}: labels"):
                raise unknown("column", name, table.header)
    refuse_totals(table)  # before typing, which would take "Total" for a stray entry
    as_text = {fold(name) for name in options.labels}

    columns: dict[str, Column] = {}
    doubtful = set()
    for name, raw in table.columns.items():
        use = Use.CATEGORIES if name in request.labels else Use.VALUES
        if as_text and fold(name) in as_text:
            use = Use.TEXT
        try:
            columns[name] = typed(raw, name, use, options, origin.where)
        except InputError:
            if request.required is not None:
                raise
            columns[name] = typed(raw, name, Use.TEXT, options, origin.where)
            doubtful.add(name)
    header = tuple(name.strip() for name in table.header if name.strip())
    booleans = frozenset(n for n, raw in table.columns.items() if is_boolean(raw, columns[n]))
    rows = range(table.length)
    return Dataset(columns, rows, header, origin, options, frozenset(doubtful), booleans)
