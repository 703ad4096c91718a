"""The rows that all the models of a study have in common."""

import difflib
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from suite.data import Dataset, complete_rows
from suite.data.frames import frame_of, with_whole
from suite.design.computed import has_no_trials, load_for
from suite.design.design import Design
from suite.design.factors import refuse_rows
from suite.errors import InputError, UnknownName, blame, listed
from suite.numerics import Array
from suite.spec import expression
from suite.spec.expression import ONLY_COLUMNS
from suite.spec.formula import Formula, subject
from suite.spec.model import TIME, Model
from suite.spec.study import Study
from suite.spec.syntax import Node, unique

_KEPT_BYTES = 100e6


@dataclass(eq=False)
class Rows:
    """The rows to fit. `missing` counts the gaps by column; `dropped` rows had at least one.

    `models` are all those of the study, and `learned` holds what a kind has found out from the
    rows, for its other models.
    """

    data: Dataset
    weights: Array | None = None
    dropped: int = 0
    missing: dict[str, int] = field(default_factory=dict)
    weightless: int = 0
    models: Mapping[str, Model] = field(default_factory=dict, repr=False)
    designs: dict[Hashable, Design] = field(default_factory=dict, repr=False)
    learned: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    @property
    def n(self) -> float:
        total = len(self.data) if self.weights is None else float(self.weights.sum())
        return int(total) if total == int(total) else total

    @property
    def lack(self) -> str:
        """What the `weightless` rows have."""
        if not all(model.trial_columns for model in self.models.values()) or not self.models:
            return "weight 0"
        return "0 trials" if self.weights is None else "weight 0 or 0 trials"

    @property
    def notes(self) -> list[str]:
        gaps = listed(f"{name} ({count:,})" for name, count in self.missing.items())
        of_all, notes = f"of {len(self.data) + self.dropped + self.weightless:,} rows", []
        if self.dropped:
            notes.append(f"Dropped {self.dropped:,} {of_all}, for all models, for gaps in: {gaps}.")
        if self.weightless:
            notes.append(f"{self.weightless:,} {of_all} have {self.lack} and count for nothing.")
        kept = unique(x for m in self.models.values() for x in m.kind.incomplete_columns(m))
        complete, counts = complete_rows(self.data, kept)
        if complete is not None:
            gaps = listed(f"{name} ({count:,})" for name, count in counts.items())
            notes.append(
                f"Kept {(~complete).sum():,} {of_all} with gaps in: {gaps}. Their observed values "
                "count, which assumes that the others are missing at random."
            )
        return notes

    def release(self, keep: Iterable[Formula] = ()) -> bool:
        """Free the design matrices if they are large. They are built again if they are needed."""
        large = sum(design.bytes_held for design in self.designs.values()) > _KEPT_BYTES
        wanted = [formula.fixed for formula in keep]
        for design in self.designs.values() if large else ():
            if design.formula not in wanted:
                design.release()
        return large


def common_rows(study: Study, also: Iterable[str] = ()) -> Rows:
    """Read the columns that the models use, and `also` those, and keep the complete rows. A row
    needs only one of a model's `incomplete_columns`."""
    if study.table is None:
        raise InputError("there is no data. Set data = 'FILE' in the study, or pass the data.")
    models, also = list(study.models.values()), list(also)
    needed = unique([*(name for model in models for name in model.columns), *also])
    by_visit = [model for model in models if model.support.visits]
    visits = [columns for m in by_visit for columns in (m.responses, *m.used_visits.values())]
    gapped = [name for columns in visits for name in columns]
    symbols = unique(name for model in models for name in model.open_symbols)
    try:
        labels = _only_labels(models)
        data = load_for(models, study.table, [*needed, *gapped], symbols, study.read, labels)
    except UnknownName as error:
        users = [name for name, model in study.models.items() if error.name in model.columns]
        if not users:
            raise InputError(str(error)) from None
        hint = f" {ONLY_COLUMNS}" if error.name in study.models[users[0]].compared else ""
        raise InputError(f"model {users[0]!r}: {error}{hint}") from None
    for name, model in study.models.items():
        with blame(f"model {name!r}"):
            _check_symbols(model, data)
            _check_interval_ends(model, data)

    of_visits = (item for model in by_visit for item in model.used_visits.items())
    booleans = {name for name, columns in of_visits if data.booleans.issuperset(columns)}
    data, total = replace(data, booleans=data.booleans | booleans), len(data)
    required = unique([*(name for model in models for name in _required(model)), *also])
    complete, missing = complete_rows(data, [*required, *(x for x in symbols if x in data)])
    filled = _rows_with_a_value(study, data)
    if may_miss := [model for model in by_visit if not model.support.histories]:
        data, filled["every visit"] = _mark_missed_visits(data, may_miss)
    for model in (model for model in models if model.kind.takes_frame):
        data = with_whole(data, study.table, study.read)
        for column, lost in model.kind.lost_rows(model, frame_of(data)).items():
            if column not in missing:
                filled[column] = filled.get(column, True) & ~lost
    for what, kept in filled.items():
        if not kept.all():
            missing[what] = int((~kept).sum())
            complete = kept if complete is None else complete & kept
    if complete is not None:
        data = data.take(complete)
    dropped, weights = total - len(data), _weights(study, data)
    if weights is not None and not weights.all():
        data, weights = data.take(weights > 0), weights[weights > 0]
    if (is_empty := has_no_trials(models, data)).any() and not is_empty.all():
        data, weights = data.take(~is_empty), None if weights is None else weights[~is_empty]
    if not len(data):
        cause = "all weights are 0. Check the column of weights"
        if dropped == total:
            cause = f"every row has a gap in {listed(missing)}. Fill them, or use other columns"
        raise InputError(f"no rows of {data.source} are left: {cause}.")
    return Rows(data, weights, dropped, missing, total - dropped - len(data), study.models)


def _required(model: Model) -> list[str]:
    """The columns in which a gap costs the model a row."""
    incomplete = model.kind.incomplete_columns(model)
    return [name for name in model.columns if name not in incomplete]


def _rows_with_a_value(study: Study, data: Dataset) -> dict[str, Array]:
    """If models keep rows with gaps, a mask of the rows that have something for each, by the name
    of what the others lack. Such a model is refused beside one that would drop its rows."""
    found: dict[str, Array] = {}
    for name, model in study.models.items():
        if not (columns := model.kind.incomplete_columns(model)):
            continue
        gaps = np.array([pd.isna(data[column]) for column in columns])
        filled = ~gaps.all(0)
        found["every response"] = found.get("every response", True) & filled
        for other, rival in study.models.items():
            lost = gaps[np.isin(columns, _required(rival))].any(0) & filled
            if lost.any():
                raise InputError(
                    f"models {name!r} and {other!r} cannot be compared: {name!r} uses the rows "
                    f"with missing values, and {other!r} would drop {lost.sum():,} of those rows, "
                    f"such as {data.where(lost.argmax())}. Set missing = 'fiml' on both, or on neither."
                )
    return found


def _only_labels(models: list[Model]) -> list[str]:
    """Columns of groups, or inside C() or factor(), where numbers and text may mix."""
    random = [term for model in models for _, term in model.random_terms]
    formulas = [*(f for model in models for f in model.formulas), *(t.effects for t in random)]
    factors = [factor for formula in formulas for factor in formula.factors]
    inside = [factor.args[0] for factor in factors if factor.is_call("C", "factor")]
    inside += [Node("name", name) for term in random for name in term.group]
    inside += [Node("name", name) for model in models for name in model.kind.labels(model)]
    inside += [Node("name", name) for formula in formulas for name in formula.strata]
    trees = [
        subject(f) for f in factors if not (f.is_call("C", "factor") and f.args[0].kind == "name")
    ]
    trees += [offset for formula in formulas for offset in formula.offsets]
    trees += [rule for model in models for rule in model.rules.values() if isinstance(rule, Node)]
    # Comparing a column with text, as in g == "a", is no use of its values as numbers.
    trees = [tree for tree in trees if not any(node.kind == "text" for node in tree.walk())]
    bare = {*expression.symbols(*trees), *(name for model in models for name in model.visits)}
    bare |= {TIME for model in models if model.support.histories}
    return [node.value for node in inside if node.kind == "name" and node.value not in bare]


def _check_symbols(model: Model, data: Dataset) -> None:
    """Refuse a mistyped column in an expression, which would be fitted as a parameter."""
    unused = [name for name in data.header if name not in data]
    for name in model.open_symbols:
        near = difflib.get_close_matches(name, unused, n=1, cutoff=0.75)
        if name not in data and name not in model.parameters and len(name) > 3 and near:
            raise InputError(
                f"{name!r} is not a column. Did you mean {near[0]!r}? "
                f"If it is a parameter, give start.{name}."
            )


def _check_interval_ends(model: Model, data: Dataset) -> None:
    """Refuse an interval with one end empty: it may be open, and dropping it would bias the fit."""
    if model.censor.upper is not None:
        ends = (model.responses[0], "-inf"), (model.censor.upper, "inf")
        for (name, open_end), (other, _) in (ends, ends[::-1]):
            alone = np.isnan(data.numeric(name)) & ~np.isnan(data.numeric(other))
            remedy = f"For an open interval write {open_end}; to drop the row, empty {other!r} too."
            refuse_rows(data, alone, name, None, remedy)


def _mark_missed_visits(data: Dataset, models: list[Model]) -> tuple[Dataset, Array]:
    counts = {name: data.numeric(name) for model in models for name in model.responses}
    for model in models:
        for columns in model.used_visits.values():
            for response, covariate in zip(model.responses, columns):
                counts[response] = np.where(pd.isna(data[covariate]), np.nan, counts[response])
    return data.with_columns(counts), np.isnan(list(counts.values())).sum(0) < len(counts)


def _weights(study: Study, data: Dataset) -> Array | None:
    (first, model), *others = study.models.items()
    for name, other in others:
        if other.weights != model.weights:
            raise InputError(
                f"models {first!r} and {name!r} have different weights, so they describe different "
                "data. Give both the same weights."
            )
    if model.weights is None:
        return None
    with blame(f"model {first!r}"):
        weights = data.numeric(model.weights)
        bad = ~np.isfinite(weights) | (weights < 0)
        remedy = "Weights are frequencies, from 0."
        refuse_rows(data, bad, f"the weight {model.weights!r}", weights, remedy)
    return weights
