"""A correlation matrix with labels, from a file, a DataFrame or a saved result."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from suite.data.options import encoding_of
from suite.design.factors import label
from suite.errors import InputError, listed

MOST_LABELS = 5_000
_MOST_BYTES = 30 * MOST_LABELS**2
_TYPED = 1e-6  # how far the digits in a file may leave it from symmetry and a unit diagonal


def spelling(name: object) -> str:
    """One for all ways to write a number, since a column of the data may be read as numbers."""
    try:
        return label(float(str(name)))
    except ValueError:
        return str(name).strip()


class LabelledMatrix:
    """`file` is the name under which it was read, if it was."""

    def __init__(self, labels: Iterable[object], values: Any, file: str | None = None) -> None:
        self.labels, self.file = list(map(spelling, labels)), file
        values, count = np.array(values, dtype=float), len(self.labels)
        if values.shape != (count, count) or not 1 < count <= MOST_LABELS:
            raise InputError(
                f"it must be square, with a label for each of 2 to {MOST_LABELS:,} rows, the limit."
            )
        if repeated := [*pd.Index(self.labels)[pd.Index(self.labels).duplicated()]]:
            raise InputError(f"it has the label {repeated[0]!r} twice. Keep one row and column.")
        is_diagonal = np.eye(count, dtype=bool)
        for is_wrong, remedy in (
            (~np.isfinite(values), "Fill in every cell with a number."),
            (
                is_diagonal & (abs(values - 1) > _TYPED),
                "Its diagonal must be 1: convert a covariance, as R's cov2cor does.",
            ),
            (abs(values) > 1 + _TYPED, "A correlation lies between -1 and 1."),
            (abs(values - values.T) > _TYPED, "It must equal the cell across the diagonal."),
        ):
            for row, column in np.argwhere(is_wrong)[:1]:
                raise InputError(
                    f"it is not a correlation matrix: row {self.labels[row]!r}, column "
                    f"{self.labels[column]!r} is {values[row, column]:g}. {remedy}"
                )
        self.values = np.where(is_diagonal, 1.0, (values + values.T) / 2)

    @classmethod
    def of(cls, given: object) -> Self:
        """From what the key `matrix` takes."""
        if isinstance(given, cls):
            return given
        if isinstance(given, pd.DataFrame):
            return cls._of_frame(given)
        if isinstance(given, Mapping) and {"labels", "values"} == set(given) - {"file"}:
            return cls(**given)
        raise InputError(
            "give a DataFrame, or name a file, as in known(species, file = 'tree.csv')."
        )

    @classmethod
    def _of_frame(cls, frame: pd.DataFrame, file: str | None = None) -> Self:
        if frame.shape[1] == len(frame) + 1:
            frame = frame.set_index(frame.columns[0])
        frame = frame.rename(index=spelling, columns=spelling)
        if odd := sorted(set(frame.index) ^ set(frame.columns)):
            raise InputError(
                f"its header and its first column must hold the same labels, and only one has "
                f"{listed(odd)}. Correct them."
            )
        if frame.index.is_unique and frame.columns.is_unique:
            frame = frame[frame.index]
        for name in frame.select_dtypes(exclude="number"):
            frame[name] = pd.to_numeric(frame[name].astype(str).str.replace(",", "."), "coerce")
        return cls(frame.index, frame, file)

    @classmethod
    def read(cls, path: Path, name: str) -> Self:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise InputError(
                f"there is no such file of at most {MOST_LABELS:,} labels, the limit. Check the path."
            )
        content = path.read_bytes()
        try:
            text = (
                content.decode(encoding_of(content) or "utf-8")
                .removeprefix("\ufeff")
                .lstrip("\r\n")
            )
            header = text.partition("\n")[0]
            separator = max(",;\t", key=header.count) if set(header) & set(",;\t") else r"\s+"
            frame = pd.read_csv(
                io.StringIO(text), sep=separator, index_col=0, keep_default_na=False
            )
        except ValueError as error:
            raise InputError(f"it cannot be read ({str(error).strip()}). Save it as CSV.") from None
        if len(frame) == frame.shape[1] + 1:  # only the header has labels
            frame = frame.reset_index()
            frame.index = frame.columns
        return cls._of_frame(frame, name)

    def stored(self) -> dict[str, Any]:
        return {"labels": self.labels, "values": self.values.tolist(), "file": self.file}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, LabelledMatrix):
            return False
        return self.labels == other.labels and np.array_equal(self.values, other.values)

    def __repr__(self) -> str:
        return f"<a correlation matrix of {len(self.labels):,} labels>"
