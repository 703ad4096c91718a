"""A comparison as versioned JSON, which loads again without refitting.

The file holds what has a meaning outside this package: the declared models, the rows, and
coefficients of the raw columns. Loading binds the models again and checks each log-likelihood.
"""

import dataclasses
import importlib.metadata
from pathlib import Path
from typing import Any

import numpy as np

from suite.comparison.compare import Comparison
from suite.comparison.criteria import CRITERIA, chosen_criteria
from suite.comparison.criteria.evidence import Evidences
from suite.comparison.criteria.scores import Scores, scaled
from suite.comparison.lrtest import LRTest
from suite.design import common_rows
from suite.errors import InputError, blame
from suite.files import PathLike, write_file
from suite.fitting import Options, Scaling
from suite.inference.information import QUASI
from suite.io.saved import document as saved
from suite.io.saved.parts import restored_data, restored_fit, stored_data, stored_fit
from suite.io.saved.recorded import model_of
from suite.likelihood import Nesting
from suite.likelihood.registry import bind
from suite.spec.study import Study

__all__ = ["load", "revised", "save"]

_OF_THE_MACHINE = {"jobs", "scheduler"}


def save(result: Comparison, path: PathLike) -> None:
    if Path(path).suffix.lower() != ".json":
        raise InputError(f"a result is saved as JSON, so end {path} with .json.")
    study, nestings = result.study, result.nestings.items()
    is_weighted = any(model.weights for model in study.models.values())
    document = saved.Document(
        release=importlib.metadata.version("likelihood-suite"),
        title=study.title,
        description=study.description,
        source=study.source,
        nested=list(study.nested),
        criterion=result.criterion,
        options=result.options.model_dump(exclude=_OF_THE_MACHINE),
        models=list(map(stored_fit, result.fits.values())),
        scores={name: _stored_scores(scores) for name, scores in result.all_scores.items()},
        nestings=[saved.Nesting(pair=pair, **how._asdict()) for pair, how in nestings],
        tests=[saved.Test(**test.to_dict()) for test in result.lrtests],
        data=stored_data(result.rows, is_weighted),
    )
    write_file(path, document.dumped(), inputs=(study.path, study.table))


def load(path: PathLike) -> Comparison:
    """A comparison that `Comparison.save` wrote. Nothing is fitted or resampled again."""
    with blame(str(path)):
        document = saved.Document.read(Path(path).expanduser())
        try:
            return _restored(document)
        except InputError:
            raise
        except ValueError, TypeError, LookupError:
            raise saved.damaged("its parts do not fit together") from None


def revised(result: Comparison, **changes: Any) -> Comparison:
    """The same fits under another criterion or options. What these do not affect is kept."""
    criterion, also = changes.pop("criterion", result.criterion), changes.pop("also", None)
    earlier = dict(result.options)
    options = Options(**earlier | changes)
    changed = {key for key, value in options if value != earlier[key]}
    if options.group and options.group not in result.rows.data:
        raise InputError(f"the column {options.group!r} was not saved. Run the study itself.")
    known = {} if changed - {"level", "bootstrap", *_OF_THE_MACHINE} else result.all_scores
    # Settings that only a criterion which is now left out used are no mistake of the user's.
    names = chosen_criteria(criterion, result.also if also is None else also, Options(**changes))
    fits = {name: dataclasses.replace(f, level=options.level) for name, f in result.fits.items()}
    fitted = list(fits.values())
    scores = {name: known.get(name) or CRITERIA[name](fitted, options) for name in names}
    for fit in fitted:
        fit.imposed = None if fit.scaling.c_hat > 1 else fit.imposed
    fits = scaled(fits, scores.values())
    study, ranking = result.study, scores.pop(names[0])
    again = Comparison(study, fits, names[0], options, result.nestings, ranking, scores, True)
    same_scaling = all(fit.scaling == result.fits[name].scaling for name, fit in fits.items())
    if same_scaling and not changed & {"seed", "bootstrap"}:
        vars(again)["lrtests"] = result.lrtests
    return again


def _restored(document: saved.Document) -> Comparison:
    study, options, data = _study(document), Options(**document.options), document.data
    rows = common_rows(study, options.columns)
    rows.dropped, rows.missing, rows.weightless = data.dropped, data.missing, data.weightless
    fits = {}
    for entry in document.models:
        likelihood = bind(entry.name, study.models[entry.name], rows, options.seed)
        with blame(f"model {entry.name!r}"):
            fits[entry.name] = restored_fit(entry, likelihood, options.level)
        if rows.release():
            likelihood.release()
    nestings = {n.pair: Nesting(n.edges, n.irregular, None, n.asserted) for n in document.nestings}
    c_hat = next(iter(fits.values())).imposed
    also = {
        name: _scores(scores, c_hat if name in QUASI else None)
        for name, scores in document.scores.items()
    }
    ranking = also.pop(document.criterion)
    result = Comparison(study, fits, document.criterion, options, nestings, ranking, also, True)
    vars(result)["lrtests"] = [LRTest(**test.model_dump()) for test in document.tests]
    return result


def _study(document: saved.Document) -> Study:
    models = {}
    for entry in document.models:
        with blame(f"model {entry.name!r}"):
            models[entry.name] = model_of(entry)
    data = restored_data(document.data)
    about: dict[str, Any] = document.model_dump(include={"title", "description", "source"})
    return Study(models, data, **about, read=data.options, nested=tuple(document.nested))


def _stored_scores(scores: Scores) -> saved.Scores:
    columns = {key: np.asarray(values).tolist() for key, values in scores.columns.items()}
    weights = None if scores.weights is None else scores.weights.tolist()
    values, notes = scores.values.tolist(), list(scores.notes)
    evidence = scores.details.models if isinstance(scores.details, Evidences) else None
    return saved.Scores(
        values=values, columns=columns, notes=notes, weights=weights, evidence=evidence
    )


def _scores(scores: saved.Scores, scaling: Scaling | None) -> Scores:
    columns = {key: np.array(values) for key, values in scores.columns.items()}
    weights = None if scores.weights is None else np.array(scores.weights)
    details = None if scores.evidence is None else Evidences(scores.evidence)
    return Scores(np.array(scores.values), columns, tuple(scores.notes), weights, details, scaling)
