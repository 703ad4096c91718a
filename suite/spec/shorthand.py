"""Writing out `Surv(...)`, `cbind(...)` and `.`, so that all else sees only plain models.

What `.` stands for, and how a status is coded, are read once from the whole table. So they are the
same in every group, fold and saved result.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from suite.data import Dataset, ReadOptions, complete_rows, load
from suite.data.dataset import Column
from suite.data.names import fold
from suite.errors import InputError, blame, listed, unknown
from suite.spec import expression
from suite.spec.formula import Formula, read_formula
from suite.spec.responses import Censoring, computed_columns, is_compound, meaning_of, negated
from suite.spec.syntax import DOT, Node, parse, quoted, right_side, with_dot_as

if TYPE_CHECKING:
    from suite.spec.model import Model

_READABLE = 500  # characters, past which (a + b + c)^2 is not spelled out term by term

# Whole numbers under the first names identify something; under the second, if no two are equal.
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z](Id|ID)")
_ROW_NUMBER = re.compile(
    r"(?i)row[\W_]?(names?|number)?|index|obs|case|no\.?|subject|patient|unnamed: \d+|\.\.\.\d+"
)


def has_shorthand(model: Model) -> bool:
    return is_compound(_left(model)) or any(map(_has_dot, (model.formula, *model.params.values())))


def written_out(
    models: Mapping[str, Model], table: Any, read: ReadOptions, apart: Collection[str] = ()
) -> dict[str, Model]:
    """The same models with no shorthand. `.` leaves out the columns that are set `apart`."""
    source, found = _Source(table, read), dict(models)
    for name, model in models.items():
        with blame(f"model {name!r}"):
            model = with_plain_response(model, source.censoring)
            found[name] = _without_dots(model, source, apart) if has_shorthand(model) else model
    return found


def with_plain_response(model: Model, censoring: Censoring) -> Model:
    """The model with the keys that its `Surv` or `cbind` stands for, if it has one."""
    left = _left(model)
    if left is None or not is_compound(left):
        return model
    with blame("formula"):
        meaning = meaning_of(left, model.resolved_family, censoring)
    keys = model.declared()
    changes: dict[str, Any] = {
        "formula": f"{meaning.left or ''} ~ {right_side(str(model.formula))}".strip()
    }
    for path, value in meaning.keys.items():
        key, _, part = path.partition(".")
        if key in keys and (not part or part in keys[key]):
            raise InputError(f"{left} already says what {path} does. Keep one.")
        changes[key] = (keys | changes).get(key, {}) | {part: value} if part else value
    return model.replace(**changes)


def _has_dot(setting: object) -> bool:
    return isinstance(setting, str) and DOT in setting and DOT in parse(setting).names()


def _left(model: Model) -> Node | None:
    return read_formula(model.formula)[0] if model.formula else None


@dataclass
class _Source:
    """A table, which is read only as far as it is needed."""

    table: Any
    read: ReadOptions

    def _load(self, names: list[str] | None, needed_by: str) -> Dataset:
        if self.table is None:
            raise InputError(
                f"there is no data, which {needed_by} needs. Set data = 'FILE' in the study, or "
                "pass the data."
            )
        return load(self.table, names, options=self.read)

    @cached_property
    def whole(self) -> Dataset:
        return self._load(None, "'.'")

    def censoring(self, status: Node) -> Node | None:
        """As in R, the events are 2 where the codes are 1 and 2, and otherwise 1 or true."""
        data = self._load(expression.symbols(status), "Surv()")
        complete = complete_rows(data, data.columns)[0]
        data = data if complete is None else data.take(complete)
        with np.errstate(all="ignore"):
            values = expression.evaluate(status, data.__getitem__)
        if expression.is_condition(status):
            if not values.any():
                raise InputError(f"no row has {status}, so there is no event. Check its codes.")
            return None if values.all() and _varies(data) else negated(status)
        if not isinstance(values, pd.Categorical):
            for censored in (0.0, 1.0):
                if np.isin(values, (censored, censored + 1)).all():
                    return Node("infix", "==", (status, Node("number", censored)))
        codes = [x if isinstance(x, str) else f"{x:g}" for x in sorted(pd.unique(values))]
        example = repr(codes[-1]) if isinstance(values, pd.Categorical) else codes[-1]
        raise InputError(
            f"the status {status} has {listed(codes, 6)}, where Surv() takes 0 and 1, 1 and 2, or "
            f"FALSE and TRUE. Say which rows are events, as in Surv(time, {status} == {example})."
        )


def _varies(data: Dataset) -> bool:
    """If so, a model would refuse a condition that censors no row, as a likely mistake."""
    return any(len(pd.unique(column)) > 1 for column in data.columns.values())


def _without_dots(model: Model, source: _Source, apart: Collection[str]) -> Model:
    data = source.whole
    taken = set(map(fold, [*apart, *_columns_with_roles(model, data)]))
    others = [name for name in data.columns if name and fold(name) not in taken]

    def expanded(text: Any) -> Any:
        return _expanded(text, others, data) if _has_dot(text) else text

    params = {name: expanded(setting) for name, setting in model.params.items()}
    return model.replace(formula=expanded(model.formula), params=params)


def _columns_with_roles(model: Model, data: Dataset) -> list[str]:
    """Those that the model uses other than as predictors."""
    bounds = model.censor.upper, model.truncate.lower, model.truncate.upper
    offsets = [offset for formula in model.formulas for offset in formula.offsets]
    computed = [tree for name, tree in computed_columns([model]).items() if name not in data]
    return [
        *model.responses,
        *model.trial_columns,
        *(name for name in (model.weights, *bounds) if isinstance(name, str)),
        *expression.symbols(*model.conditions.values(), *offsets, *computed),
        *(name for _, term in model.random_terms for name in term.group),
        *(name for formula in model.formulas for name in formula.strata),
        *(name for columns in model.visits.values() for name in columns),
        *model.kind.columns(model),
    ]


def _expanded(text: str, others: list[str], data: Dataset) -> str:
    """The formula with these columns in place of `.`."""
    if not others:
        raise InputError(f"'.' stands for the other columns, and {data.source} has none. Write 1.")
    # A column is called what the formula calls it, or else "- Age" would leave "age" in.
    typed = {fold(name): name for name in parse(text).names() if name != DOT}
    names = [name if name in typed.values() else typed.get(fold(name), name) for name in others]
    if len(names) != len(set(names)):
        names = others
    full = with_dot_as(text, f"({' + '.join(map(quoted, names))})")
    left, formula = read_formula(full)
    _check_removed(typed, formula, left, data)
    unnamed = set(formula.columns) - set(read_formula(text)[1].columns)
    for name, column in zip(names, others):
        if name in unnamed and _identifies(column, data[column]):
            raise InputError(
                f"'.' would take {name!r} as a predictor, and it seems only to identify the rows. "
                f"To leave it out write (. - {quoted(name)}), or to keep it add + {quoted(name)}."
            )
    by_term = f"{left or ''} {formula}".strip()
    return by_term if len(by_term) <= max(len(full), _READABLE) else full


def _check_removed(
    typed: dict[str, str], formula: Formula, left: Node | None, data: Dataset
) -> None:
    """Refuse a mistyped name after a minus, which would leave the column in."""
    known = set(map(fold, [*data.columns, *formula.columns, *(left.names() if left else ())]))
    for name in expression.symbols(*(Node("name", name) for name in typed.values())):
        if fold(name) not in known:
            raise unknown("column", name, data.columns)


def _identifies(name: str, column: Column) -> bool:
    values = column[~pd.isna(column)]
    is_distinct = len(pd.unique(values)) == len(values) > 2
    if isinstance(values, pd.Categorical):
        return is_distinct
    is_named = _IDENTIFIER.fullmatch(name) or (is_distinct and _ROW_NUMBER.fullmatch(name))
    return bool(is_named and (values == np.rint(values)).all())
