"""Dealing a study's rows into groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.data import Dataset, load
from suite.design import Rows, common_rows
from suite.design.factors import coded
from suite.errors import InputError, blame
from suite.numerics import Array
from suite.spec.study import Study

MOST_FITS = 1_000_000  # groups times models


class Split(NamedTuple):
    """`members` has the positions in `rows` of each group, and is empty where every row was
    dropped. `unlabelled` counts the rows that belong to no group."""

    columns: list[str]
    labels: list[object]
    members: list[Array]
    rows: Rows
    unlabelled: int

    @property
    def name(self) -> str:
        return ":".join(self.columns)


def split(study: Study, by: str | Sequence[str], also: list[str]) -> Split:
    """A group for each value of the column `by`, or each combination of several."""
    columns: list[Any] = list(by) if isinstance(by, list | tuple) else [by]
    if not columns or not all(isinstance(name, str) for name in columns):
        raise InputError("by names a column, or a list of them, as in by='subject'.")
    rows = common_rows(study, also)
    with blame("by"):
        keys = load(study.table, (), (), study.read, labels=columns)
    codes, names = zip(*(_levels(keys, name) for name in columns))
    is_labelled = np.min(codes, axis=0) >= 0
    if not is_labelled.any():
        raise InputError(f"by: every row has a gap in {' or '.join(columns)}. Use another column.")
    levels = pd.DataFrame(np.transpose(codes)[is_labelled])
    numbers = levels.groupby(list(levels)).ngroup().to_numpy()
    combinations = levels.to_numpy()[np.unique(numbers, return_index=True)[1]]
    if len(combinations) * len(study.models) > MOST_FITS:
        raise InputError(
            f"by: {len(combinations):,} groups need more than {MOST_FITS:,} fits, the limit. "
            "Use fewer groups or models."
        )
    parts = [[own[code] for own, code in zip(names, each)] for each in combinations.tolist()]
    labels = [each[0] if len(each) == 1 else ":".join(map(str, each)) for each in parts]

    group = np.full(len(keys), -1)
    group[is_labelled] = numbers
    group = group[pd.Index(keys.rows).get_indexer(rows.data.rows)]
    order = np.argsort(group, kind="stable")
    _, *members = np.split(order, np.searchsorted(group[order], np.arange(len(labels))))
    return Split(columns, labels, members, rows, int((group < 0).sum()))


def _levels(data: Dataset, name: str) -> tuple[Array, Sequence[object]]:
    """Each row's level, or -1, and the levels as the user would type them: 3, and not 3.0."""
    column = data[name]
    if isinstance(column, pd.Categorical):
        return coded(column)
    codes, values = pd.factorize(column, sort=True)
    if name in data.booleans:
        return codes, values.astype(bool).tolist()
    return codes, [int(x) if x.is_integer() else x for x in values.tolist()]
