"""Typed columns that remember where each row came from."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suite.data.numerals import number_reader, spelled
from suite.data.options import ReadOptions
from suite.errors import InputError, unknown

type Column = np.ndarray | pd.Categorical
type Positions = np.ndarray | range
STATED_LABELS = "suite.labels"  # a key of DataFrame.attrs


@dataclass(frozen=True, eq=False)
class Origin:
    """What the user calls a table and its rows."""

    name: str = "the data"
    index: pd.Index | None = None  # a DataFrame's labels
    numbers: Positions | None = None  # a file's row numbers
    path: Path | None = None  # absolute

    def where(self, row: int) -> str:
        labels = self.numbers if self.index is None else self.index
        return f"row {row if labels is None else labels[row]} of {self.name}"


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Columns of float64 (NaN where missing) or of text labels.

    `rows` holds each row's position in the table as it was loaded, and `header` names every
    column of the source, read or not. `options` are the settings that it was read with.
    `doubtful` columns are left as labels, but a model that used them would be refused.
    `booleans` hold 0 and 1 for false and true. Labels are `ordered` unless they are merely sorted.

    `whole` has every row and column of the source, where a user's own code will read them.

    `first_release` marks the rows of a result saved in format 1. Models are bound to them by the
    rules of that release, so that they stay the models that were fitted.
    """

    columns: Mapping[str, Column]
    rows: Positions
    header: tuple[str, ...]
    origin: Origin
    options: ReadOptions = field(default_factory=ReadOptions)
    doubtful: frozenset[str] = frozenset()
    booleans: frozenset[str] = frozenset()
    first_release: bool = False
    whole: pd.DataFrame | None = None

    @classmethod
    def of(cls, columns: Mapping[str, Column], source: str = "the data") -> Self:
        """Wrap columns that are typed already, with no checks."""
        length = len(next(iter(columns.values()), ()))
        return cls(dict(columns), range(length), tuple(columns), Origin(source))

    @property
    def source(self) -> str:
        return self.origin.name

    def __len__(self) -> int:
        return len(self.rows)

    def __contains__(self, name: object) -> bool:
        return name in self.columns

    def __getitem__(self, name: str) -> Column:
        if name not in self.columns:
            raise unknown("column", name, self.columns)
        return self.columns[name]

    def __repr__(self) -> str:
        return f"Dataset({self.source}: {len(self)} rows of {', '.join(self.columns)})"

    def numeric(self, name: str) -> np.ndarray:
        column = self[name]
        if isinstance(column, np.ndarray):
            return column
        filled = np.flatnonzero(column.codes >= 0)
        if not len(filled):
            return np.full(len(self), np.nan)
        raise InputError(
            f"column {name!r} holds labels, such as {column[filled[0]]!r} in "
            f"{self.where(filled[0])}, where numbers are needed. Recode it or use another column."
        )

    def where(self, position: int | np.integer) -> str:
        """The row as the user sees it, such as "row 7 of data.csv"."""
        return self.origin.where(int(self.rows[int(position)]))

    def take(self, positions: ArrayLike) -> Self:
        """The rows at these positions (or under this mask), with their identities and levels."""
        chosen = np.asarray(positions)
        chosen = np.flatnonzero(chosen) if chosen.dtype == bool else chosen.astype(np.intp)
        columns = {name: column[chosen] for name, column in self.columns.items()}
        old = self.rows
        rows = old.start + old.step * (chosen % len(old)) if isinstance(old, range) else old[chosen]
        return replace(self, columns=columns, rows=rows)

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        """The same rows, with these typed columns added or replaced."""
        added = tuple(name for name in columns if name not in self and name not in self.header)
        return replace(self, columns={**self.columns, **columns}, header=self.header + added)

    def options_for_new_rows(self, names: Iterable[str]) -> ReadOptions:
        """How to read more rows of these columns. A label such as 01 must not become a number."""
        names = list(names)
        options, read = self.options.for_new_rows(names), number_reader(self.options)
        coded = (
            name
            for name in names
            if isinstance(column := self[name], pd.Categorical)
            and any(
                read(text) is not None and spelled(read(text)) != text for text in column.categories
            )
        )
        return options.model_copy(update={"labels": (*options.labels, *coded)})

    def to_frame(self) -> pd.DataFrame:
        """A frame that loads again as the source did: doubtful columns stay plain text."""
        index, rows = self.origin.index, pd.Index(self.rows)
        labels = rows if index is None else index[rows.to_numpy()]
        frame = pd.DataFrame(dict(self.columns), index=labels)
        if doubtful := self.doubtful & set(self.columns):
            frame = frame.astype(dict.fromkeys(doubtful, object))
        for name in self.booleans & set(self.columns):
            frame[name] = frame[name].astype("boolean" if frame[name].hasnans else bool)
        if self.options.labels:
            frame.attrs[STATED_LABELS] = self.options.labels
        return frame

    def digest(self) -> str:
        """SHA-256 of the names and values, whatever the order of columns."""
        digest = hashlib.sha256()
        for name, column in sorted(self.columns.items()):
            if isinstance(column, np.ndarray):
                # Zero and NaN each have several bit patterns.
                levels, values = None, np.where(np.isnan(column), np.nan, column + 0.0)
            else:
                levels, values = [str(level) for level in column.categories], column.codes
            digest.update(json.dumps([name, len(column), levels]).encode())
            digest.update(np.ascontiguousarray(values, dtype="<f8").data)
        return digest.hexdigest()


def complete_rows(
    dataset: Dataset, names: Iterable[str]
) -> tuple[np.ndarray | None, dict[str, int]]:
    """The mask of rows complete in these columns (None if all are), and each column's gaps."""
    complete, counts = None, {}
    for name in names:
        column = dataset[name]
        # A minimum finds a gap in one pass, with nothing allocated.
        if isinstance(column, np.ndarray):
            gaps = np.isnan(column) if np.isnan(column.min(initial=0)) else None
        else:
            gaps = column.codes < 0 if column.codes.min(initial=0) < 0 else None
        if gaps is not None:
            counts[name] = int(np.count_nonzero(gaps))
            complete = ~gaps if complete is None else complete & ~gaps
    return complete, counts
