"""Models that long formulas name are numbered, as in a paper: "Model 1", with a table as the key.

A figure has no room for such names, and would cut two of them to the same label.
"""

import copy
import re
from collections.abc import Callable, Mapping
from dataclasses import fields, replace

from suite.comparison.compare import Comparison
from suite.comparison.criteria.scores import Scores
from suite.inference.fit import Fit
from suite.report.table import Row, Table
from suite.results import Result

_LONGEST_NAME = 30  # characters, which every figure shows whole

Labels = Mapping[str, str]  # by the model's own name


def numbers_of(result: Comparison) -> Labels:
    """In the order declared. There are none if the names are short, or of the user's choosing."""
    names = list(result.study.models)
    if max(map(len, names)) <= _LONGEST_NAME or not all("~" in name for name in names):
        return {}
    return {name: f"Model {number}" for number, name in enumerate(names, 1)}


def key_table(result: Comparison) -> Table | None:
    rows: list[Row] = [[label, name] for name, label in numbers_of(result).items()]
    return Table("The models", ["model", "formula"], rows) if rows else None


def relabelled(result: Comparison, labels: Labels) -> Comparison:
    """The same results under other names. Nothing is fitted again, and the study is unchanged."""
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


def renamed(fit: Fit, name: str) -> Fit:
    twin = copy.copy(fit)  # which keeps what it has computed, or what was saved
    twin.name = name
    return twin


def _scores(scores: Scores, labels: Labels) -> Scores:
    notes = tuple(map(_rewording(labels), scores.notes))
    return replace(scores, notes=notes, details=scores.details and _details(scores.details, labels))


def _details(details: Result, labels: Labels) -> Result:
    """A criterion's details are a dataclass of dicts by model."""
    kept = {field.name: getattr(details, field.name) for field in fields(details)}  # type: ignore[arg-type]
    return type(details)(
        **{key: {labels[name]: x for name, x in own.items()} for key, own in kept.items()}
    )


def _rewording(labels: Labels) -> Callable[[str], str]:
    """The longest names are tried first, as one formula may begin with another."""
    names = re.compile("|".join(map(re.escape, sorted(labels, key=len, reverse=True))))
    return lambda text: names.sub(lambda match: labels[match[0]], text)
