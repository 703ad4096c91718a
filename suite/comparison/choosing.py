"""Within a comparison: the models that only add idle parameters, and averages over chosen ones."""

import dataclasses
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from suite.comparison.average import Average
from suite.comparison.meanings import average_of
from suite.comparison.selection import choice_note, chosen_models, idle_extensions, without
from suite.errors import InputError
from suite.numerics import Array

if TYPE_CHECKING:
    from suite.comparison.compare import Comparison


def _column(result: Comparison, key: str) -> Array:
    return np.array([ranked[key] for ranked in result.ranking.values()])


def idle_in(result: Comparison) -> dict[str, str]:
    """See `idle_extensions`."""
    names = list(result.ranking)
    fits = [result.fits[name] for name in names]
    aicc, k = np.array([fit.aicc for fit in fits]), np.array([fit.k for fit in fits])

    def contains(small: int, places: Array) -> Array:
        return np.array([(names[small], names[at]) in result.nestings for at in places], dtype=bool)

    found = idle_extensions(result.criterion, _column(result, "delta"), aicc, k, contains)
    return {names[large]: names[small] for large, small in found.items()}


def average_over(
    result: Comparison, models: str | Iterable[str] | None, delta: float | None
) -> Average:
    names, deltas = np.array(list(result.ranking), dtype=object), _column(result, "delta")
    is_chosen, notes = chosen_models(names.tolist(), deltas, models, delta), []
    if models is not None or delta is not None:
        share = _column(result, "weight")[is_chosen].sum()
        notes.append(choice_note(int(is_chosen.sum()), share, delta if models is None else None))
    chosen = _among(result, set(names[is_chosen]))
    fits, weights = [chosen.fits[name] for name in chosen.ranking], _column(chosen, "weight")
    # The fits of a result that the first release saved are not scaled by its c-hat.
    inflation = max(result.scores.columns.get("c_hat", [1.0])[0] / fits[0].scaling.c_hat, 1.0)
    level = result.options.level
    return Average(
        result,
        pd.Series(weights, pd.Index(list(chosen.ranking), name="model")),
        level,
        chosen.predict,
        partial(average_of, fits, weights, level, inflation),
        notes,
    )


def _among(result: Comparison, names: set[str]) -> Comparison:
    """The comparison of only these models, with the scores that they have, to average over."""
    kept, scores = np.array([name in names for name in result.fits]), result.scores
    weights = None if scores.weights is None else scores.weights[kept]
    if weights is not None and not weights.any():
        raise InputError("the chosen models have no weight. Choose others.")
    columns = {key: np.asarray(values)[kept] for key, values in scores.columns.items()}
    weights = None if weights is None else weights / weights.sum()
    own = dataclasses.replace(scores, values=scores.values[kept], columns=columns, weights=weights)
    study = without(result.study, result.fits.keys() - names)
    fits = {name: result.fits[name] for name in study.models}
    return dataclasses.replace(result, study=study, fits=fits, nestings={}, scores=own, also={})
