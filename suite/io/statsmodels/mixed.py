"""The random effects of statsmodels' MixedLM, as terms of our formulas."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.io.statsmodels.terms import any_column, grouping
from suite.numerics import TINY, Array
from suite.spec.syntax import quoted


class RandomPart(NamedTuple):
    """Terms in our notation, and their estimates on our links' scales, in our order."""

    terms: list[str]
    linked: Array


@np.errstate(all="ignore")
def random_part(result: Any, data: pd.DataFrame) -> RandomPart:
    """Any column that is needed is added to `data`."""
    model = result.model
    groups = pd.factorize(np.asarray(model.groups))[0]
    outer = [grouping(data, "group", groups, 0 * groups)] if groups.any() else []
    found = [*_unstructured(result, data, outer), *_components(result, data, groups, outer)]
    return RandomPart([term for term, _ in found], np.concatenate([values for _, values in found]))


def _unstructured(result: Any, data: pd.DataFrame, outer: list[str]) -> Iterator[tuple[str, Array]]:
    model, free = result.model, result.freepat
    if not model.k_re:
        return
    columns, covariance = np.asarray(model.exog_re).T, np.asarray(result.cov_re)
    is_diagonal = free is not None and np.array_equal(free.cov_re, np.eye(model.k_re))
    if free is not None:
        is_whole = np.all(free.cov_re) or is_diagonal
        if not (is_whole and np.all(free.fe_params) and np.all(free.vcomp)):
            raise InputError("of the patterns of free, only a diagonal cov_re can be carried over.")
    if not outer:
        raise InputError("it has random effects for only one group. Use vc_formula alone.")
    has_intercept = bool((columns[0] == 1).all())
    named = list(zip(model.data.exog_re_names, columns))[has_intercept:]
    effects = [str(int(has_intercept)), *(quoted(any_column(data, *pair)) for pair in named)]
    sd = np.sqrt(covariance.diagonal())
    correlations = (covariance / (np.outer(sd, sd) + TINY))[np.triu_indices(len(sd), 1)]
    linked = np.r_[np.log(sd), [] if is_diagonal else np.arctanh(correlations.clip(-1, 1))]
    yield f"({' + '.join(effects)} {'||' if is_diagonal else '|'} {outer[0]})", linked


def _components(
    result: Any, data: pd.DataFrame, groups: Array, outer: list[str]
) -> Iterator[tuple[str, Array]]:
    """A variance component matches a term if each row has one of its columns."""
    model = result.model
    for name, matrices, variance in zip(model.exog_vc.names, model.exog_vc.mats, result.vcomp):
        levels, values = np.zeros(len(groups), dtype=int), np.zeros(len(groups))
        for label, matrix in zip(model.group_labels, matrices):
            matrix = matrix.toarray() if hasattr(matrix, "toarray") else np.asarray(matrix)
            if (np.count_nonzero(matrix, axis=1) > 1).any():
                raise InputError(
                    f"its variance component {name!r} gives a row several effects of one variance, "
                    "which no term has. Write it as '0 + C(column)' or '0 + x'."
                )
            rows = model.row_indices[label]
            levels[rows], values[rows] = np.abs(matrix).argmax(1), matrix.sum(1)
        inner = [grouping(data, name, levels, groups)] if levels.any() else []
        effect = "1" if (values == 1).all() else f"0 + {quoted(any_column(data, name, values))}"
        yield f"({effect} | {':'.join([*outer, *inner])})", np.log([variance]) / 2
