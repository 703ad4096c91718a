"""Calling the user's function, and putting what goes wrong in it into words."""

import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from suite.errors import listed, shortened
from suite.numerics import ROUNDING, Array, Num


class Fault(Exception):
    """The function gave no log-likelihood. The message says why, and at which parameters."""


class Columns:
    """A table's columns as read-only arrays, on which most functions give the same values as on
    the DataFrame, and several times sooner."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame, self._arrays = frame, dict[str, Array]()

    def __len__(self) -> int:
        return len(self._frame)

    def __getitem__(self, name: str) -> Array:
        if name not in self._arrays:
            self._arrays[name] = np.asarray(self._frame[name]).view()
            self._arrays[name].flags.writeable = False
        return self._arrays[name]

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._frame:
            raise AttributeError(name)
        return vars(self).setdefault(name, self[name])


@dataclass(frozen=True, eq=False)
class Function:
    """`loglik` on the rows of a `frame`, which `where` names by position. It is given the
    `columns` in the frame's place, if there are any."""

    loglik: Callable[..., Any]
    frame: pd.DataFrame
    where: Callable[[int], str] = "row {}".format
    columns: Columns | None = None

    def result(self, p: Mapping[str, Num]) -> Any:
        """Whatever it returns. It gets copies, so that it cannot change the next call's."""
        data = self.frame.copy(deep=False) if self.columns is None else self.columns
        with np.errstate(all="ignore"):
            return self.loglik(dict(p), data)

    def values(self, p: Mapping[str, float]) -> Array:
        """A value a row, or only their total; any of them may be NaN."""
        try:
            result = self.result(p)
        except Exception as error:  # the user's code may raise anything
            if self.columns is not None:
                return replace(self, columns=None).values(p)
            raise Fault(f"loglik raised {self._told(error)} {at(p)}") from error
        if result is None:
            raise Fault("loglik returned nothing; end it with a return of each row's value")
        try:
            values = np.asarray(result).astype(float, casting="same_kind").squeeze()
        except TypeError, ValueError:
            raise Fault(f"loglik returned what is not real numbers {at(p)}") from None
        if values.shape not in ((), (len(self.frame),)):
            shape = " by ".join(f"{size:,}" for size in values.shape)
            raise Fault(
                f"loglik returned {shape} values for {len(self.frame):,} rows; return one a row"
            )
        return values.reshape(-1)

    def terms(self, p: Mapping[str, float]) -> Array:
        """The `values`, of which none is NaN or +inf."""
        values = self.values(p)
        if not values.max() < np.inf:
            row = int(np.argmin(values < np.inf))
            where = f" for {self.where(row)}" if len(values) > 1 else ""
            raise Fault(f"loglik gave {'NaN' if np.isnan(values[row]) else '+inf'}{where} {at(p)}")
        return values

    def on(self, frame: pd.DataFrame) -> Self:
        columns = None if self.columns is None else Columns(frame)
        return type(self)(self.loglik, frame, columns=columns)

    def on_arrays(self) -> Self:
        return replace(self, columns=Columns(self.frame))

    def gives(self, p: Mapping[str, float], expected: Array) -> bool:
        with suppress(Exception):
            return agree(np.array(self.result(p), dtype=float).reshape(-1), expected)
        return False

    def _told(self, error: Exception) -> str:
        said = shortened(str(error).strip().partition("\n")[0]).rstrip(".")
        file = getattr(getattr(self.loglik, "__code__", None), "co_filename", None)
        own = [step for step in traceback.extract_tb(error.__traceback__) if step.filename == file]
        line = f", in line {own[-1].lineno} of {Path(own[-1].filename).name}," if own else ""
        return f"{type(error).__name__}{f' ({said})' if said else ''}{line}"


def agree(a: Array, b: Array) -> bool:
    return a.shape == b.shape and np.allclose(a, b, ROUNDING, ROUNDING, equal_nan=True)


def at(p: Mapping[str, float]) -> str:
    return "at " + listed(f"{name} = {value:.6g}" for name, value in p.items())
