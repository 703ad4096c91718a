"""One group's comparison, by the road that every model can take."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from suite.comparison.selection import without
from suite.design import common_rows
from suite.errors import InputError
from suite.fitting import Options
from suite.inference.entries import Entry, attributes
from suite.inference.fit import Fit
from suite.inference.information import PLAIN
from suite.inference.wald import COLUMNS
from suite.likelihood.registry import bind
from suite.numerics import Array
from suite.spec.study import Study

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison

type Compare = Callable[..., Comparison]

COEFFICIENT = ("name", "parameter", "term", *COLUMNS)
_NO_ROWS = "no row of the group is left, as each has a gap or a weight of 0."


@dataclass(frozen=True)
class Job:
    """What all groups share. The table of `study` holds their rows."""

    compare: Compare
    study: Study
    criteria: list[str]
    options: Options

    def on(self, positions: Array) -> Study:
        return self.study.replace(table=self.study.table.take(positions))

    def run(self, study: Study) -> Comparison:
        criterion, *also = self.criteria
        return self.compare(study, criterion=criterion, also=also, **dict(self.options))


@dataclass(frozen=True)
class Outcome:
    """What is kept of one group's comparison, by model: its line of the table, best first; the
    `COEFFICIENT` fields of its estimates; the `remarks` on its fit, and the notes on its
    declaration. `scores` has each criterion's value, and `refusals` the models that have no fit."""

    n: float
    lines: dict[str, Entry] = field(default_factory=dict)
    scores: dict[str, dict[str, float]] = field(default_factory=dict)
    coefficients: dict[str, list[tuple]] = field(default_factory=dict)
    remarks: dict[str, list[str]] = field(default_factory=dict)
    declarations: dict[str, list[str]] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)


def compare_alone(job: Job, positions: Array) -> Outcome:
    """A model that these rows cannot take is left out, so that the others are still fitted."""
    study = job.on(positions)
    if not len(positions):
        return Outcome(0, refusals=dict.fromkeys(study.models, _NO_ROWS))
    try:
        return _outcome(job.run(study), {})
    except InputError as error:
        cause, refusals = str(error), _refusals(study, job.options)
    if refusals and len(refusals) < len(study.models):
        try:
            return _outcome(job.run(without(study, refusals)), refusals)
        except InputError as error:
            cause = str(error)
    return Outcome(len(positions), refusals=dict.fromkeys(study.models, cause) | refusals)


def _refusals(study: Study, options: Options) -> dict[str, str]:
    """Why each model that cannot be bound to the rows is refused."""
    rows, found = common_rows(study, options.columns), {}
    for name, model in study.models.items():
        try:
            bind(name, model, rows, options.seed)
        except InputError as error:
            found[name] = str(error)
    return found


def _outcome(result: Comparison, refusals: dict[str, str]) -> Outcome:
    outcome = Outcome(result.n, refusals=refusals)
    scores = {name: dict(zip(result.fits, s.values)) for name, s in result.all_scores.items()}
    for name, ranked in result.ranking.items():
        fit = result.fits[name]
        line = attributes(fit, "loglik", "k", *PLAIN) | ranked | attributes(fit, "status")
        outcome.lines[name] = line | {"cause": _cause(result, fit)}
        outcome.scores[name] = {criterion: values[name] for criterion, values in scores.items()}
        outcome.coefficients[name] = _coefficients(fit)
        outcome.declarations[name] = fit.objective.closing_notes(fit.is_sound)
        if fit.is_sound:
            remarks = [fit.verdict.remark, *fit.objective.remarks(fit.theta)]
            outcome.remarks[name] = list(filter(None, remarks))
    return outcome


def _cause(result: Comparison, fit: Fit) -> str:
    """Why the fit is no ordinary maximum, or has no rank."""
    is_unranked = np.isnan(result.ranking[fit.name]["delta"])
    if fit.is_sound and is_unranked:
        own = (note for note in result.scores.notes if note.startswith(f"{fit.name}: "))
        return next(own, f"It has no {result.criterion}.").removeprefix(f"{fit.name}: ")
    return fit.notes[0] if fit.status != "ok" or fit.loglik == -np.inf else ""


def _coefficients(fit: Fit) -> list[tuple]:
    if not fit.is_sound:
        return []
    numbers = zip(*(fit.inferred.columns[key].tolist() for key in COLUMNS))
    estimands = fit.likelihood.estimands
    return [(e.name, e.parameter, e.term, *own) for e, own in zip(estimands, numbers)]
