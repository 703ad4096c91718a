"""The true model's place in its study: its rivals, and the tests among them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

from suite.comparison.compare import Comparison, fit_models
from suite.comparison.lrtest import test_pair
from suite.data import load
from suite.design import common_rows
from suite.errors import InputError, blame, listed
from suite.fitting import Options
from suite.inference.fit import Fit
from suite.likelihood import RowWise, require_kind
from suite.spec.study import Study
from suite.workflows.simulation.decisions import Pair
from suite.workflows.simulation.truth import with_response


class Setting(NamedTuple):
    """Fits to the real data. `rivals` holds all of them, or none if there is only the true one."""

    fit: Fit
    rivals: dict[str, Fit]
    pairs: list[Pair]
    notes: list[str]


def of_fit(fit: Fit, data: Any) -> Setting:
    if data is not None:
        raise InputError("a fit brings its own data. Leave data out, or give its model.")
    return Setting(fit, {}, [], [])


def of_study(
    study: Study,
    name: str | None,
    given: Mapping[str, Any],
    options: Options,
    alone: bool,
    grow: str,
) -> Setting:
    name = study.chosen(name, "Pick the true one with name=.")
    true, notes, declared = study.model(name), [], study
    with blame(f"model {name!r}"):
        require_kind(true.kind, RowWise, "a simulation")
    if study.table is None or not load(study.table, [], true.responses, study.read).columns:
        study = with_response(study, name, given, options.seed, repeat=grow == "rows")
        if declared.table is not None:
            notes.append(f"The data has no {listed(true.responses)}, so it is only a design.")
    with_priors = [other for other, model in study.models.items() if model.priors and other != name]
    if with_priors and not alone:
        notes.append(f"Left out for their priors: {listed(with_priors)}.")
    names = [name] if alone else [other for other in study.models if other not in with_priors]
    fits, pairs = fit_models(study, common_rows(study), options, names), []
    if len(fits) > 1:
        comparison = Comparison.of(study, fits, "aic", options)
        fits, pairs = comparison.fits, _pairs(comparison, name)
        if failed := [other for other, fit in fits.items() if not fit.is_sound]:
            notes.append(f"In no test, as their fits to the data failed: {listed(failed)}.")
    rivals = {other: fit.portable() for other, fit in fits.items() if len(fits) > 1}
    return Setting(dataclasses.replace(fits[name], study=declared), rivals, pairs, notes)


def _pairs(comparison: Comparison, true: str) -> list[Pair]:
    """The comparison's own tests, with the references that it would choose."""
    pairs = []
    for a, b in comparison.neighbours:
        null, alternative = (dataclasses.replace(comparison.fits[n], loglik=0.0) for n in (a, b))
        test = test_pair(null, alternative, comparison.nestings[a, b], comparison.options, 0)
        references = (test.reference,) if test.f is None else (test.reference, "F")
        pairs.append(Pair(a, b, references, a == true or (true, a) in comparison.nestings))
    return pairs
