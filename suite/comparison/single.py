"""Fitting one model of a study."""

from typing import Any

from suite.comparison.compare import fit_models
from suite.comparison.options import Options
from suite.errors import InputError
from suite.fitting.fit import Fit
from suite.fitting.method import Choice
from suite.likelihood import common_rows
from suite.spec.study import Study


def fit(
    model: Any, data: Any = None, *, name: str | None = None, backend: str = "auto", **options: Any
) -> Fit:
    """Fit one model. Given a study, `name` picks the model, and the rows are the study's.

    `intervals` is "wald", "profile" or "bootstrap". See `Fit.with_intervals` for the other options.
    """
    study, choice = Study.of(model, data), Choice(**options)
    choice.settled()  # refused before the work, not after
    is_bare = not isinstance(model, Study) and study.path is None and len(study.models) == 1
    if name is not None and is_bare:
        study = study.replace(models={name: next(iter(study.models.values()))})
    if name is None and len(study.models) > 1:
        raise InputError(
            f"there are {len(study.models)} models. Pick one with name=, or use compare."
        )
    name = name or next(iter(study.models))
    settings = Options(**choice.model_dump(include={"level", "seed"}), backend=backend)
    found = fit_models(study, common_rows(study), settings, [name])[name]
    found.study = study
    return found.with_intervals(**options) if options else found
