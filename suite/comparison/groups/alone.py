"""One group's comparison, by the road that every model can take."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from suite.comparison.selection import without
from suite.data import Dataset
from suite.design import common_rows
from suite.design.factors import coded
from suite.errors import InputError
from suite.fitting import Options
from suite.inference.entries import Entry, attributes
from suite.inference.fit import Fit
from suite.inference.information import PLAIN
from suite.inference.wald import COLUMNS
from suite.likelihood.registry import bind
from suite.numerics import Array
from suite.response.reading import Response
from suite.spec.study import Study

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison

type Compare = Callable[..., Comparison]

COEFFICIENT = ("name", "parameter", "term", *COLUMNS)
_NO_ROWS = "no row of the group is left, as each has a gap or a weight of 0."


@dataclass(frozen=True)
class Job:
    """What all groups share. The table of `study` holds their rows, and `levels` has the labels of
    each model's response over all of them, where it declares none."""

    compare: Compare
    study: Study
    criteria: list[str]
    options: Options
    levels: dict[str, list[str]]

    def on(self, positions: Array) -> Study:
        """A response that shows one label here takes the others from the rest of the rows."""
        table, models = self.study.table.take(positions), dict(self.study.models)
        for name, levels in self.levels.items():
            if len(np.unique(coded(table[models[name].responses[0]])[0])) == 1:
                models[name] = models[name].replace(levels=levels)
        return self.study.replace(table=table, models=models)

    def run(self, study: Study) -> Comparison:
        criterion, *also = self.criteria
        return self.compare(study, criterion=criterion, also=also, **dict(self.options))


def undeclared_levels(study: Study, data: Dataset) -> dict[str, list[str]]:
    """See `Job`. An ordered response is left out, as it cannot have a level that no row shows."""
    found = {}
    for name, model in study.models.items():
        support = model.support
        if (support.trials or support.levels) and not (support.ordered or model.levels):
            with contextlib.suppress(InputError):  # the groups then find out which is to blame
                if (response := Response(model, data)).is_labelled:
                    found[name] = response.labels
    return found


@dataclass(frozen=True)
class Outcome:
    """What is kept of one group's comparison, by model: its line of the table, best first; the
    `COEFFICIENT` fields of its estimates; the `remarks` on its fit, and the notes on its
    declaration. `scores` has each criterion's value, and `refusals` the models that have no fit.
    `n` is NaN if none has."""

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
        return Outcome(math.nan, refusals=dict.fromkeys(study.models, _NO_ROWS))
    try:
        return _outcome(job.run(study), {})
    except InputError as error:
        cause, refusals = str(error), _refusals(study, job.options)
    if refusals and len(refusals) < len(study.models):
        try:
            return _outcome(job.run(without(study, refusals)), refusals)
        except InputError as error:
            cause = str(error)
    return Outcome(math.nan, refusals=dict.fromkeys(study.models, cause) | refusals)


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
