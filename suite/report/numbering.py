"""Models that long formulas name are numbered, as in a paper: "Model 1", with a table as the key.

A figure has no room for such names, and would cut two of them to the same label.
"""

import copy
import functools
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any

from suite.comparison.compare import Comparison
from suite.comparison.criteria.scores import Scores
from suite.comparison.groups import GroupComparison
from suite.inference.fit import Fit
from suite.report.table import Row, Table
from suite.results import Result
from suite.spec.study import Study

_LONGEST_NAME = 30  # characters, which every figure shows whole

Labels = Mapping[str, str]  # by the model's own name


def numbers_of(result: Result) -> Labels:
    """In the order declared. There are none if the names are short, or of the user's choosing."""
    if not isinstance(result, Comparison | GroupComparison):
        return {}
    names = list(result.study.models)
    if max(map(len, names)) <= _LONGEST_NAME or not all("~" in name for name in names):
        return {}
    return {name: f"Model {number}" for number, name in enumerate(names, 1)}


def key_table(labels: Labels) -> Table:
    rows: list[Row] = [[label, name] for name, label in labels.items()]
    return Table("The models", ["model", "formula"], rows)


@functools.singledispatch
def relabelled(result: Result, labels: Labels) -> Result:
    """The same results under other names. Nothing is fitted again."""
    raise NotImplementedError(f"{type(result).__name__} has no models to name")


@relabelled.register
def relabelled_comparison(result: Comparison, labels: Labels) -> Comparison:
    reworded = _rewording(labels)
    made = Comparison(
        result.study,
        {labels[name]: renamed(fit, labels[name]) for name, fit in result.fits.items()},
        result.criterion,
        result.options,
        {(labels[a], labels[b]): nesting for (a, b), nesting in result.nestings.items()},
        _scores(result.scores, labels),
        {criterion: _scores(scores, labels) for criterion, scores in result.also.items()},
        result.was_saved,
    )
    vars(made)["lrtests"] = [
        replace(
            t, null=labels[t.null], alternative=labels[t.alternative], reason=reworded(t.reason)
        )
        for t in result.lrtests
    ]
    return made


@relabelled.register
def _(result: GroupComparison, labels: Labels) -> GroupComparison:
    def study(own: Study) -> Study:
        nested = tuple((labels[a], labels[b]) for a, b in own.nested)
        return own.replace(models=_rekeyed(own.models, labels), nested=nested)

    job = replace(result.job, study=study(result.job.study))
    job = replace(job, levels=_rekeyed(job.levels, labels))
    outcomes = [_by_label(outcome, labels) for outcome in result.outcomes]
    return replace(result, study=study(result.study), job=job, outcomes=outcomes)


def renamed(fit: Fit, name: str) -> Fit:
    twin = copy.copy(fit)  # which keeps what it has computed, or what was saved
    twin.name = name
    return twin


def _scores(scores: Scores, labels: Labels) -> Scores:
    notes = tuple(map(_rewording(labels), scores.notes))
    return replace(
        scores, notes=notes, details=scores.details and _by_label(scores.details, labels)
    )


def _by_label(record: Any, labels: Labels) -> Any:
    """A dataclass whose every dict is by model, as a criterion's details and a group's outcome are."""
    held = {field.name: getattr(record, field.name) for field in fields(record)}
    return replace(
        record, **{k: _rekeyed(x, labels) for k, x in held.items() if isinstance(x, dict)}
    )


def _rekeyed[T](by_name: Mapping[str, T], labels: Labels) -> dict[str, T]:
    return {labels[name]: value for name, value in by_name.items()}


def _rewording(labels: Labels) -> Callable[[str], str]:
    """The longest names are tried first, as one formula may begin with another."""
    names = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))
    return lambda text: names.sub(lambda match: labels[match[0]], text)
