"""Fits, ours or statsmodels', as entries of a study beside models that are only declared."""

import itertools
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from suite.comparison.alignment import (
    FittedRows,
    joined,
    other_rows,
    positions_in,
    with_columns_of,
)
from suite.comparison.relations import require_comparable
from suite.data import ReadOptions, load
from suite.data.frames import for_indexing, frame_of
from suite.errors import InputError, listed
from suite.fitting import Options, solve
from suite.inference.fit import Fit, fit_likelihood
from suite.io.statsmodels import carry
from suite.io.statsmodels.carry import Carried
from suite.likelihood import Likelihood
from suite.numerics import TOLERANCE, Array
from suite.priors import objective_of
from suite.spec.model import Model
from suite.spec.responses import computed_columns
from suite.spec.shorthand import written_out
from suite.spec.study import Study

_VISIBLE = 5e-3  # a change in loglik that would show in a table


@dataclass(eq=False)
class Entries:
    """A study in which some models are those of our `fits`, or were `carried` from statsmodels."""

    study: Study
    fits: dict[str, Fit] = field(default_factory=dict)
    carried: dict[str, Carried] = field(default_factory=dict)

    @classmethod
    def of(
        cls, models: Any, data: object = None, compared: bool = True, apart: Collection[str] = ()
    ) -> Self:
        """From what `Study.of` takes, where any model may also be a fit. Without `data`, the data
        is the rows that were fitted. Only models that are `compared` need the same response."""
        if not any(map(is_fitted, carry.listed_entries(models))):
            return cls(Study.of(models, data, apart))
        named = _named(models)
        fits = {name: entry for name, entry in named.items() if isinstance(entry, Fit)}
        results = {name: entry for name, entry in named.items() if carry.is_statsmodels(entry)}
        declared = {name: entry for name, entry in named.items() if isinstance(entry, Model)}
        declared |= {name: _model_of(fit) for name, fit in fits.items()}
        for (a, one), (b, other) in itertools.combinations(fits.items(), 2) if compared else ():
            require_comparable(a, one.likelihood, b, other.likelihood)
        readings = carry.read_all(results)
        rows = joined(
            {name: _rows_of(fit) for name, fit in fits.items()} | carry.rows_of_all(results)
        )
        table, frame = None, rows.frame
        # Before statsmodels' results add columns of their own, which "." must not take.
        declared = written_out(declared, frame if data is None else data, ReadOptions(), apart)
        if data is not None:
            table = _as_frame(data)
            at = positions_in(table, rows, _columns(declared.values()))
            frame = with_columns_of(table.iloc[at], frame)
        responses = [name for model in declared.values() for name in model.responses]
        carried = carry.carry_onto(frame, results, readings, responses)
        declared |= {name: each.likelihood.model for name, each in carried.items()}
        if table is not None:
            for name, each in carried.items():
                carry.require_response_in(table.iloc[at], name, each)
            # Those stay in the table, so that the result counts them as dropped.
            kept = np.union1d(at, _unusable_rows(table, at, rows, declared.values()))
            frame = with_columns_of(table.iloc[kept], frame.set_axis(at).reindex(kept))
        if compared:
            _require_one_response(declared, carried)
        return cls(Study.of(named | declared, frame), fits, carried)

    def require_same_rows(self, name: str, likelihood: Likelihood) -> None:
        """Refuse a fit whose model the study binds to other data than it was fitted to."""
        if earlier := self.fits.get(name) or self.carried.get(name):
            _require_same_rows(name, earlier.likelihood, likelihood)
        if (own := self.fits.get(name)) and own.model.kind.takes_frame and own.is_sound:
            # A function names no columns, so only its value can show that one has changed.
            value = likelihood.value(likelihood.theta_from(own.likelihood, own.theta))
            if not abs(value - own.likelihood.value(own.theta)) < _VISIBLE:
                raise InputError(
                    f"model {name!r} has another loglik on these data than on those that it was "
                    "fitted to. Fit all the models to the same data."
                )

    def fit(self, name: str, likelihood: Likelihood, options: Options) -> Fit:
        """The fit of one of the study's models. One of ours that came fitted is only verified,
        unless a backend is named; one of statsmodels' is fitted from our own start."""
        self.require_same_rows(name, likelihood)
        if name in self.fits:
            own = self.fits[name]
            if own.status == "ok" and options.backend in ("auto", own.backend):
                again = _climb(name, likelihood, own, own.backend, options)
                if abs(again.loglik - own.loglik) <= TOLERANCE:
                    again.verdict = replace(again.verdict, remark=own.verdict.remark)
                    return again
        elif name in self.carried:
            return _refit(name, likelihood, self.carried[name], options)
        return fit_likelihood(name, likelihood, options)


def _refit(name: str, likelihood: Likelihood, theirs: Carried, options: Options) -> Fit:
    """From our own start, and from statsmodels' estimate too if that is higher than we came."""
    found = fit_likelihood(name, likelihood, options)
    reached = theirs.likelihood.value(theirs.theta)
    if not found.loglik >= reached - TOLERANCE:
        again = _climb(name, likelihood, theirs, options.backend, options)
        found = again if again.is_sound else found
    likelihood.notes += theirs.reading.notes
    if (gain := found.loglik - reached) > _VISIBLE and theirs.reading.origin != "plug-in":
        likelihood.notes.append(f"statsmodels stopped {gain:.3g} below this maximum of loglik.")
    return found


def _climb(
    name: str, likelihood: Likelihood, start: Fit | Carried, backend: str, options: Options
) -> Fit:
    theta = likelihood.theta_from(start.likelihood, start.theta)
    return Fit.of(solve(name, objective_of(likelihood), backend, theta[None]), options.level)


def is_fitted(entry: object) -> bool:
    return isinstance(entry, Fit) or carry.is_statsmodels(entry)


def _named(models: Any) -> dict[str, Any]:
    """The entries by name. A formula stands for a normal model."""
    entries = [Model(x) if isinstance(x, str) else x for x in carry.listed_entries(models)]
    if isinstance(models, Mapping):
        return dict(zip(map(str, models), entries))
    return carry.by_names(map(_name, entries, range(1, len(entries) + 1)), entries)


def _name(entry: Any, number: int) -> str:
    if isinstance(entry, Fit):
        return entry.name
    if carry.is_statsmodels(entry):
        return carry.name_of(entry)
    if isinstance(entry, Model) and entry.formula:
        return next(iter(Study.as_given(entry).models))
    return f"model {number}"


def _model_of(fit: Fit) -> Model:
    """Its model, which keeps Laplace's method if another model of its study called for that."""
    return fit.model.replace(integration="laplace") if fit.integration == "laplace" else fit.model


def _as_frame(data: object, study: Study | None = None) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data.loc[:, ~data.columns.duplicated()]
    return study.data if study else load(data).to_frame()


def _rows_of(fit: Fit) -> FittedRows:
    """With the columns that it used, and any others of its table, if that can still be read."""
    data = fit.likelihood.rows.data
    frame = data.to_frame()
    if data.whole is not None:  # a function may need integers
        frame = with_columns_of(for_indexing(frame_of(data)).set_axis(frame.index), frame)
    if fit.study:
        with suppress(InputError, IndexError):
            others = _as_frame(fit.study.table, fit.study).iloc[np.asarray(data.rows)]
            frame = with_columns_of(frame, others) if others.index.equals(frame.index) else frame
    return FittedRows(frame, data.origin.index is not None, np.zeros(0, dtype=int))


def _columns(models: Iterable[Model]) -> list[str]:
    return [name for model in models for name in (*model.columns, *model.open_symbols)]


def _unusable_rows(
    table: pd.DataFrame, at: Array, rows: FittedRows, models: Collection[Model]
) -> Array:
    """The positions of the rows that these models drop. Every row that was not fitted must be
    among them, unless a fit skipped it for a gap of its own."""
    is_left = ~np.isin(np.arange(len(table)), at)
    left = table[is_left]
    inputs = [name for tree in computed_columns(models).values() for name in tree.names()]
    gaps = left.loc[:, left.columns.isin([*_columns(models), *inputs])].isna()
    for model in (model for model in models if model.kind.takes_frame):
        for name, is_lost in model.kind.lost_rows(model, table).items():
            gaps[name] = gaps.get(name, False) | is_lost[is_left]
    weightless = left.loc[:, left.columns.isin([model.weights for model in models])] == 0
    trials = left.loc[:, left.columns.isin([x for model in models for x in model.trial_columns])]
    is_untried = (trials == 0).all(axis=1) & bool(trials.shape[1])
    is_unusable = (gaps.any(axis=1) | weightless.any(axis=1) | is_untried).to_numpy(bool)
    was_skipped = np.array_equal(np.flatnonzero(is_left), rows.skipped) & left.isna().any(axis=1)
    if not (is_unusable | was_skipped).all():
        raise other_rows(len(at), len(table))
    return np.flatnonzero(is_left)[is_unusable]


def _require_one_response(models: Mapping[str, Model], carried: Iterable[str]) -> None:
    first, model = next(iter(models.items()))
    for name in carried:
        if sorted(models[name].responses) != sorted(model.responses):
            raise InputError(
                f"models {first!r} and {name!r} cannot be compared: their responses differ. The "
                f"values that {name!r} was fitted to are not those of {listed(model.responses)}, "
                "row by row. Fit both to one response, and write any transformation in a formula."
            )


def _require_same_rows(name: str, fitted: Likelihood, bound: Likelihood) -> None:
    before, now = fitted.rows.data, bound.rows.data
    if len(before) != len(now):
        raise InputError(
            f"model {name!r} was fitted to {len(before):,} rows, but {len(now):,} rows are "
            f"complete for all the models, with gaps in: {listed(bound.rows.missing)}. Fit it on "
            "those rows."
        )
    for column in (*fitted.model.responses, *_columns([fitted.model])):
        if column in before:
            old, new = (pd.Series(np.asarray(data[column])) for data in (before, now))
            if (differs := (old != new) & ~(old.isna() & new.isna())).any():
                raise InputError(
                    f"model {name!r} was fitted to other values of {column!r} than those in "
                    f"{now.where(differs.argmax())}. Fit all the models to the same data."
                )
