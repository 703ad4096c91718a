"""The rows that a function cannot use. It names no columns, so they are found by trying it."""

import inspect
from collections.abc import Callable, Iterator
from types import CodeType

import numpy as np
import pandas as pd

from suite.data.frames import for_indexing
from suite.errors import InputError
from suite.kinds.custom import keys
from suite.kinds.custom.function import Fault, Function, agree
from suite.numerics import Array
from suite.spec.model import Model

type Trial = Callable[[pd.DataFrame], Array]
type Gaps = dict[str, Array]

_ABOUT_GAPS = {"isna", "isnull", "notna", "notnull", "isnan", "isfinite", "fillna", "nan_to_num"}
_ABOUT_GAPS |= {"dropna", "ffill", "bfill", "interpolate", "fmin", "fmax", "masked_invalid"}
_FILLINGS = 8  # values that are tried in a gap's place
_NUDGE = 0.1  # on a link's scale, as a share of the start


def lost_rows(model: Model, frame: pd.DataFrame) -> Gaps:
    """By column, the rows whose gap the function cannot take. One that it takes may be meant, as
    is a limit that only censored rows have."""
    tried, used = _gapped_columns(model, frame)
    if not used:
        return {}
    filled = frame.ffill().bfill()
    gaps = {name: frame[name].isna().to_numpy() for name in used}
    responses = list(frame.columns.intersection(model.responses))
    is_seen = frame[responses].notna().all(axis=1).to_numpy()
    if len(tried(filled)) == len(frame):
        lost = _giving_nan(tried, frame, gaps, is_seen)
    else:
        is_aware = _asks_about_gaps(model.loglik)
        lost = {x: gaps[x] for x in used if not _counts(tried, filled, frame[x], is_aware)}
    kept = frame[is_seen & ~np.any(list(lost.values()), axis=0)]
    return gaps if np.isnan(tried(kept)).any() else lost


def require_no_hidden_gaps(model: Model, frame: pd.DataFrame) -> None:
    """Refuse gaps in the rows to be fitted that the function takes for a value, without asking.
    That may be meant, so they can be neither dropped nor kept."""
    tried, used = _gapped_columns(model, frame)
    for name in used if used and not _asks_about_gaps(model.loglik) else ():
        if _has_effect(tried, frame, name):
            raise InputError(
                f"{name!r} is missing in {frame[name].isna().sum():,} of the rows, and loglik takes "
                "a gap for a value, as == and > do. Drop those rows, or say in loglik what a gap "
                "means, with isna() or fillna()."
            )


def _gapped_columns(model: Model, frame: pd.DataFrame) -> tuple[Trial, list[str]]:
    """A way to try the function, and the columns with gaps that it uses."""
    tried = _trial(model, _nudged(model))
    gapped = [name for name in frame if frame[name].hasnans and name not in model.responses]
    if not gapped:
        return tried, []
    filled = frame.ffill().bfill()
    if np.isnan(whole := tried(filled)).any():
        tried = _trial(model, model.start)
        whole = tried(filled)
    return tried, [name for name in gapped if not agree(tried(filled.drop(columns=name)), whole)]


def _trial(model: Model, start: dict[str, float]) -> Trial:
    def tried(rows: pd.DataFrame) -> Array:
        try:
            return Function(model.loglik, for_indexing(rows)).values(start | keys.held(model))
        except Fault:
            return np.array([np.nan])

    return tried


def _nudged(model: Model) -> dict[str, float]:
    """Beside the start, where a slope of 0 or two equal means would hide a column's effect."""
    start = keys.raw_start(model)
    moved = start + _NUDGE * np.where(start == 0, 1.0, start) / np.arange(1, len(start) + 1)
    return {x: float(link.inverse(raw)) for (x, link), raw in zip(keys.links(model).items(), moved)}


def _giving_nan(tried: Trial, frame: pd.DataFrame, gaps: Gaps, is_seen: Array) -> Gaps:
    if len(values := tried(frame[is_seen])) != is_seen.sum():
        return gaps
    is_nan = ~is_seen
    is_nan[is_seen] = np.isnan(values)
    lost = {name: rows & is_nan for name, rows in gaps.items()}
    for name in sorted(gaps, key=lambda name: -(gaps[name] & ~is_nan).sum()):
        others = [rows for other, rows in lost.items() if other != name]
        if (gaps[name] & ~is_nan).any() and not (lost[name] & ~np.any(others, axis=0)).any():
            del lost[name]  # it takes this column's gaps elsewhere, so the others are the cause
    return lost


def _counts(tried: Trial, filled: pd.DataFrame, column: pd.Series, is_aware: bool) -> bool:
    """Whether a total counts the rows with a gap in this column. A sum in pandas would skip them."""
    gapped = filled.copy(deep=False)
    gapped[column.name] = column.array
    if np.isnan(total := tried(gapped)).any():
        return False
    if is_aware:
        return not agree(total, tried(gapped[column.notna().to_numpy()]))
    return agree(total, tried(filled))


def _has_effect(tried: Trial, frame: pd.DataFrame, name: str) -> bool:
    """Whether it matters what stands in this column's gaps."""
    values, filled = tried(frame), frame.copy(deep=False)
    seen = pd.factorize(frame[name], sort=True)[1]
    for at in np.linspace(0, len(seen) - 1, min(len(seen), _FILLINGS), dtype=int):
        filled[name] = frame[name].fillna(seen[at])
        if not agree(tried(filled), values):
            return True
    return False


def _asks_about_gaps(loglik: Callable[..., object]) -> bool:
    """An object whose code cannot be read is trusted to."""
    return not inspect.isfunction(loglik) or not _ABOUT_GAPS.isdisjoint(_names(loglik))


def _names(function: Callable[..., object], visited: tuple[object, ...] = ()) -> Iterator[str]:
    """Those in the function's code, and in the functions of its module that it calls."""
    names, module = set(_names_in(function.__code__)), function.__globals__
    yield from names
    for used in (*map(module.get, names), *inspect.getclosurevars(function).nonlocals.values()):
        if inspect.isfunction(used) and used.__globals__ is module and used not in visited:
            yield from _names(used, (*visited, used))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)
