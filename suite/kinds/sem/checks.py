"""Rows from which a covariance structure cannot be estimated."""

import numpy as np

from suite.data import Dataset
from suite.design.factors import coded
from suite.errors import InputError, listed
from suite.kinds.sem.moments import Moments, Patterns
from suite.kinds.sem.paths import Paths
from suite.numerics import Array
from suite.response import Outcome, Response

MOST_GROUPS = 100
MOST_PARAMETERS = 5_150  # those of the widest unrestricted model of one group
MOST_PATTERN_CELLS = 100_000_000  # 800 MB of covariances, one for each pattern of gaps
_SINGULAR = 1e-13  # the least eigenvalue of a correlation matrix that is more than rounding
_INVOLVED = 1e-6  # a loading on its eigenvector that is worth naming


class ResponseWithGaps(Response):
    def check(self, outcome: Outcome, data: Dataset) -> None:
        super().check(Outcome([np.where(np.isnan(y), 0.0, y) for y in outcome.values]), data)


def group_levels(data: Dataset, name: str) -> list[str]:
    """The groups in the order in which they first appear, as in lavaan."""
    codes, names = coded(data[name])
    levels = [names[code] for code in codes[np.sort(np.unique(codes, return_index=True)[1])]]
    if not 2 <= len(levels) <= MOST_GROUPS:
        raise InputError(
            f"groups must have from 2 to {MOST_GROUPS} levels, but {name!r} has {len(levels):,} "
            f"({listed(levels, 5)}). Use another column, or remove groups."
        )
    return levels


def check_size(size: int, width: int, patterns: list[Patterns]) -> None:
    groups, moments = len(patterns), len(patterns) * width * (width + 3) // 2
    if size > moments:
        variables = f"{width} variables" + (f" in {groups} groups" if groups > 1 else "")
        raise InputError(
            f"it is not identified: it has {size} parameters, but {variables} have "
            f"only {moments} means and covariances. Fix or remove some."
        )
    if size > MOST_PARAMETERS:
        raise InputError(
            f"it has {size:,} parameters, above the limit of {MOST_PARAMETERS:,}. "
            "Use fewer groups, or make more of them equal."
        )
    count, most = sum(len(group.seen) for group in patterns), MOST_PATTERN_CELLS // width**2
    if count > most:
        raise InputError(
            f"the rows have {count:,} patterns of gaps, above the limit of {most:,} for "
            f"{width} columns. Use fewer rows or columns."
        )


def check_group(paths: Paths, values: Array, moments: Moments, where: str) -> None:
    """`values` are the group's, (columns, rows), and `where` names it after a column's name."""
    names = np.array(paths.structure.observed)
    for name, column in zip(names.tolist(), values):
        if not (highest := np.fmax.reduce(column)) > np.fmin.reduce(column):
            fault = "has no values" if np.isnan(highest) else "is constant"
            merge = ", or merge the group with another" if where else ""
            raise InputError(
                f"the response {name!r} {fault}{where}. Remove it from response{merge}."
            )
    if len(paths.free) > paths.width:
        if moments.has_gaps and (count := moments.n.sum()) <= len(names):
            raise InputError(
                f"there are only {count:,.12g} rows{where}, for {len(names)} columns. Use more rows "
                "than columns, or merge groups."
            )
        _check_collinear(names, moments, where)


def _check_collinear(names: Array, moments: Moments, where: str) -> None:
    """A relation is looked for in the complete rows, and must then hold wherever its columns do.
    Where gaps leave too few complete rows to tell, the fit itself decides."""
    columns, spread = np.arange(len(names)), np.sqrt(np.diag(moments.rough()[1]))
    for _ in range(2 if moments.has_gaps else 1):
        rows = moments.of_patterns(moments.seen[:, columns].all(1)).of_columns(columns)
        if moments.has_gaps and rows.n.sum() <= len(columns):
            return
        spreads, axes = np.linalg.eigh(rows.rough()[1] / np.outer(spread[columns], spread[columns]))
        if spreads[0] >= _SINGULAR:
            return
        columns = columns[np.abs(axes[:, 0]) > _INVOLVED]
    raise InputError(
        f"the columns {listed(names[columns])} are collinear on these {rows.n.sum():,.12g} "
        f"rows{where}, so the likelihood has no maximum. Remove one, or use more rows than columns."
    )
