"""The left side of our formula, for a response of which statsmodels may keep only the values."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data import load
from suite.errors import InputError
from suite.families import find_family
from suite.io.statsmodels.reading import Reading
from suite.io.statsmodels.terms import column_of, holder, nameable, translated
from suite.spec.syntax import parse, quoted


class Left(NamedTuple):
    """`levels` are in statsmodels' order. One that `is_guess` is a transformation, which is yet to
    be checked against their values."""

    text: str
    levels: tuple[Any, ...] | None = None
    is_guess: bool = False


def left_sides(
    model: Any, reading: Reading, data: pd.DataFrame, responses: Sequence[str]
) -> Iterator[Left]:
    """What to try, best first. The last is no guess, and its column is added if need be. Those of
    `responses` come first, so that the models compare."""
    name, support = str(np.ravel(model.endog_names)[0]), find_family(reading.family).support
    has_formula = hasattr(model, "formula")
    own = [name, *(() if has_formula and not support.discrete else nameable(data))]
    is_binary = support.trials and reading.trials is None and reading.family == "binomial"
    if reading.labels is not None:
        yield _labelled(data, reading, [*responses, *own]) or _added(data, name, reading)
    elif column := holder(data, reading.response, responses):
        yield Left(quoted(column))
    elif is_binary and (left := _labelled(data, reading, [*responses, name.partition("[")[0]])):
        yield left
    else:
        if not support.discrete and "{" not in reading.link:
            written = translated(name) if has_formula else None
            if written and parse(written).kind != "name":
                yield Left(written, is_guess=True)
            elif not has_formula:
                for column in dict.fromkeys([*responses, name]):
                    if column in data:
                        yield Left(f"log({quoted(column)})", is_guess=True)
        column = holder(data, reading.response, own) or column_of(data, name, reading.response)
        yield Left(quoted(column))


def _labelled(data: pd.DataFrame, reading: Reading, names: list[str]) -> Left | None:
    """From the first column that has one label for each of their codes."""
    codes, seen = pd.factorize(reading.response)
    firsts = np.unique(codes, return_index=True)[1][np.argsort(seen)]
    if len(seen) < (2 if reading.labels is None else len(reading.labels)):
        if reading.labels is None:
            return None
        absent = next(label for at, label in enumerate(reading.labels) if at not in seen)
        raise InputError(f"no row has the level {absent!r}. Remove it, and fit again.")
    if reading.labels is None and not np.isin(seen, (0, 1)).all():
        return None
    for name in names:
        if name in data and np.array_equal(pd.factorize(data[name])[0], codes):
            if reading.labels is None and holder(data, reading.response, [name]):
                return Left(quoted(name))
            return Left(quoted(name), tuple(load(data, [name])[name][firsts].tolist()))
    return None


def _added(data: pd.DataFrame, name: str, reading: Reading) -> Left:
    labels = [str(label) for label in reading.labels or ()]
    name = column_of(data, name, reading.response)
    data[name] = pd.Categorical.from_codes(reading.response, labels, ordered=True)
    return _labelled(data, reading, [name]) or Left(quoted(name))
