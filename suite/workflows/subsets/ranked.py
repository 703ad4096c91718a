"""Sub-models in the order of a criterion, and what their weights say together."""

import dataclasses
import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from suite.comparison.criteria.scores import best_first, relative
from suite.design import Rows
from suite.errors import InputError, listed
from suite.fitting import Options, Scaling
from suite.inference.averaging import (
    NEGLIGIBLE,
    average_df,
    averaged_predictions,
    unconditional,
)
from suite.inference.entries import Entry, attributes, records
from suite.inference.fit import Fit
from suite.inference.information import PLAIN, information
from suite.inference.wald import COLUMNS, wald_table
from suite.numerics import Array
from suite.results import Result
from suite.spec.keys import Keys
from suite.spec.study import Study
from suite.workflows.submodels import Submodels, reconcile
from suite.workflows.subsets.fitter import Fitted, Fitter

TOP_IN_JSON = 1_024

Direction = Literal["both", "backward", "forward"]
_SLIGHT = 1e-3  # the share of the weight that an average may do without
_PREDICTING = 256


class Limits(Keys):
    max_terms: int | None = Field(default=None, ge=0, description="A number of terms, from 0")
    direction: Direction | None = Field(default=None, description="'both', 'backward' or 'forward'")
    top: int | None = Field(None, ge=1, description="A number of models, from 1")


@dataclass(frozen=True)
class Search:
    """What was searched, and how. `kept` marks the terms that always stay."""

    study: Study
    fitter: Fitter
    kept: Array
    criterion: str
    c_hat: float
    c_hat_note: str
    options: Options
    settings: Limits

    def score(self, fitted: Fitted, criterion: str | None = None) -> Array:
        name, n = criterion or self.criterion, self.fitter.full.n
        return information(name, fitted.loglik, fitted.k, n, self.c_hat)


@dataclass(eq=False, repr=False)
class Ranked(Result):
    """`fitted` is in the order of the search, and `order` takes it to that of `table`."""

    search: Search
    fitted: Fitted

    @property
    def full(self) -> Fit:
        return self.search.fitter.full

    @property
    def space(self) -> Submodels:
        return self.search.fitter.space

    @property
    def terms(self) -> list[str]:
        return self.space.terms

    @property
    def criterion(self) -> str:
        return self.search.criterion

    @property
    def rows(self) -> Rows:
        return self.full.likelihood.rows

    @property
    def n(self) -> float:
        return self.full.n

    @property
    def is_sound(self) -> bool:
        return not np.isnan(self.fitted.loglik).any()

    @cached_property
    def order(self) -> Array:
        return best_first(self.search.score(self.fitted))

    @cached_property
    def table(self) -> pd.DataFrame:
        """The table of a comparison, with a row for every sub-model, named by its terms."""
        search, fitted = self.search, self.fitted
        columns = {"loglik": fitted.loglik, "k": fitted.k}
        columns |= {name: search.score(fitted, name) for name in (*PLAIN, self.criterion)}
        columns |= relative(columns[self.criterion])
        for key, usual in (("status", "ok"), ("backend", search.fitter.batch_backend)):
            own = [usual if summary is None else summary[key] for summary in fitted.summaries]
            columns[key] = np.array(own, dtype=object)
        names = pd.Index(self.space.names(fitted.masks[self.order]), name="model")
        return pd.DataFrame({key: column[self.order] for key, column in columns.items()}, names)

    @cached_property
    def included(self) -> pd.DataFrame:
        """Whether each model of `table` has each term."""
        return pd.DataFrame(self.fitted.masks[self.order], self.table.index, self.terms)

    def fit(self, name: str) -> Fit:
        """The whole fit of a model of `table`, such as "x + z" or "psi(x) p(1)"."""
        return self._fit(self.space.mask_of(name))

    def _fit(self, mask: Array) -> Fit:
        """One sub-model's whole fit, refitted from any sub-model of it that fits better."""
        fit = self.search.fitter.one(mask)
        better = self.fitted.best_inside(mask, fit.loglik)
        return fit if better is None else reconcile(self._fit(self.fitted.masks[better]), fit)[0]

    @cached_property
    def best(self) -> Fit:
        if not np.isfinite(self.table["delta"].iloc[0]):
            raise InputError("no sub-model could be ranked. See the notes of the search.")
        return self._fit(self.fitted.masks[self.order[0]])

    @property
    def notes(self) -> list[str]:
        table, status = self.table, self.table["status"]
        undefined = table["loglik"].notna() & table[self.criterion].isna()
        counts = {
            "failed, and have no rank": (status == "failed").sum(),
            "are at a boundary, so their loglik is a supremum": (status == "boundary").sum(),
            "have too many parameters for the criterion to be defined": undefined.sum(),
        }
        notes = [*self.rows.notes, self.search.c_hat_note]
        if kept := list(itertools.compress(self.terms, self.search.kept)):
            notes.append(f"Always in: {', '.join(kept)}.")
        notes += [f"{n:,} of {len(table):,} models {what}." for what, n in counts.items() if n]
        if self.search.fitter.subspaces.has_aliases:
            notes.append(
                "Some columns are aliased. They do not count in k, and a model that can be written "
                "in several ways is weighted once for each."
            )
        return list(filter(None, notes))

    def notes_of(self, rank: int) -> list[str]:
        summary = self.fitted.summaries[self.order[rank]]
        return [] if summary is None else summary["notes"]

    def _scaling(self, chosen: Array | slice) -> Scaling:
        """That of each of these sub-models, down a column."""
        full = self.full.scaling
        if not full.is_least_squares:
            return full
        df = self.n - (self.fitted.k[chosen, None] - 1)
        return Scaling.of_least_squares(self.n, df, full.spread)

    @cached_property
    def _on_spread(self) -> Array:
        return self.full.scaling.on_spread(
            self.full.likelihood.estimate(np.zeros(self.full.size))[1]
        )

    def _variances(self, chosen: Array | slice) -> Array:
        return self.fitted.variances[chosen] * np.where(
            self._on_spread, 1, self._scaling(chosen).factor
        )

    def _columns(self, linked: Array, se: Array, scaling: Scaling) -> dict[str, Array]:
        """The `COLUMNS` of the estimands (the last axis), from their links' scales."""
        links = [estimand.link for estimand in self.full.likelihood.estimands]
        on_spread = self._on_spread if scaling.is_least_squares else 0.0
        return dict(
            zip(COLUMNS, wald_table(links, linked, se, self.full.level, scaling, on_spread))
        )

    def _entries(self, count: int) -> list[Entry]:
        fitted, chosen = self.fitted, self.order[:count]
        numbers = self._columns(
            fitted.estimates[chosen], np.sqrt(self._variances(chosen)), self._scaling(chosen)
        )
        entries = self.table.head(count).reset_index(names="name").to_dict("records")
        for rank, (entry, at) in enumerate(zip(entries, chosen)):
            coefficients = [
                attributes(e, "parameter", "term")
                | {key: values[rank, j] for key, values in numbers.items()}
                for j, e in enumerate(self.full.likelihood.estimands)
                if fitted.present[at, j]
            ]
            texts = self.space.declarations(fitted.masks[at])
            entry |= {
                "terms": list(itertools.compress(self.terms, fitted.masks[at])),
                "formula": texts if self.space.is_joint else texts[self.space.parameter],
                "notes": self.notes_of(rank),
                "coefficients": (fitted.summaries[at] or {}).get("coefficients", coefficients),
            }
        return entries

    def to_dict(self) -> Entry:
        return {
            "n": self.n,
            **attributes(self.rows, "dropped", "missing"),
            "criterion": self.criterion,
            "c_hat": self.search.c_hat if self.search.c_hat_note else None,
            "parameter": list(self.space.formulas) if self.space.is_joint else self.space.parameter,
            "count": len(self.table),
            "models": self._entries(self.search.settings.top or TOP_IN_JSON),
            "tests": [],
            "notes": self.notes,
        }

    def render(self, format: str = "text") -> str:
        """CSV has every model, unless `top` says otherwise."""
        if format != "csv" or self.search.settings.top:
            return super().render(format)
        whole = dataclasses.replace(self.search, settings=Limits(top=len(self.table)))
        return dataclasses.replace(self, search=whole).render(format)


class Subsets(Ranked):
    """Every sub-model: `table`, `importance`, `coefficients`, `confidence_set` and `predict`."""

    @cached_property
    def _weights(self) -> Array:
        return np.nan_to_num(relative(self.search.score(self.fitted))["weight"])

    def _holding(self, share: float) -> int:
        """How many of the best models it takes to hold this share of the weight."""
        weights = self._weights[self.order]
        return int(((weights.cumsum() - weights < share) & (weights > 0)).sum())

    @cached_property
    def confidence_set(self) -> pd.DataFrame:
        """The first rows of `table`, up to the one at which their weights reach `level`."""
        return self.table.head(self._holding(self.search.options.level))

    @cached_property
    def importance(self) -> pd.DataFrame:
        """For each term, the summed weight of the `models` that have it; the highest first."""
        masks = self.fitted.masks
        columns = {"importance": (self._weights @ masks).clip(0, 1), "models": masks.sum(0)}
        frame = pd.DataFrame(columns, pd.Index(self.terms, name="term"))
        return frame.sort_values("importance", ascending=False, kind="stable")

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Averaged over all models, with 0 where a model lacks the term, and with unconditional
        errors. `conditional` and `conditional_se` average only the models that have it."""
        fitted, estimands = self.fitted, self.full.likelihood.estimands
        known = np.isfinite(fitted.estimates + fitted.variances)
        every = slice(None)
        values, variances = (
            np.where(known, x, 0.0) for x in (fitted.estimates, self._variances(every))
        )
        scaling = self.full.scaling
        if scaling.is_least_squares and self._weights.any():
            df = average_df(self._scaling(every).df[:, 0], self._weights)
            scaling = Scaling.of_least_squares(self.n, df, scaling.spread)

        def average(weights: Array) -> dict[str, Array]:
            found = unconditional(values, variances, weights * known)
            undefined = (weights * ~known).sum(0) > _SLIGHT * weights.sum(0)
            mean, se = np.where(undefined, np.nan, found)
            return self._columns(mean, se, scaling)

        weights = self._weights[:, None]
        given = average(weights * fitted.present)
        names = pd.Index([e.name for e in estimands], name="name")
        columns = {
            "parameter": [e.parameter for e in estimands],
            "term": pd.Series([e.term for e in estimands], names, dtype=object),
            **average(weights),
            "conditional": given["estimate"],
            "conditional_se": given["se"],
        }
        return pd.DataFrame(columns, names)[fitted.present.any(0)]

    def predict(self, data: object = None, interval: bool = True) -> pd.DataFrame:
        """Predictions averaged over the best 256 models, or more until they hold 99.9% of the
        weight."""
        count = max(self._holding(1 - _SLIGHT), min(self._holding(1 - NEGLIGIBLE), _PREDICTING))
        chosen = self.order[:count]
        weighted = ((self._fit(self.fitted.masks[at]), self._weights[at]) for at in chosen)
        return averaged_predictions(weighted, data, interval, self.full.level)

    @property
    def average_notes(self) -> list[str]:
        unknown = self.coefficients.index[self.coefficients["estimate"].isna()]
        note = (
            f"No average for {listed(unknown)}: in models that carry weight, the estimate is at a "
            "boundary or part of an alias, or its factor is coded otherwise."
        )
        return [note] if len(unknown) else []

    def to_dict(self) -> Entry:
        level, inside = self.search.options.level, self.confidence_set["weight"]
        return super().to_dict() | {
            "importance": records(self.importance),
            "averaged": self.coefficients.to_dict("records"),
            "confidence_set": {"level": level, "size": len(inside), "weight": inside.sum()},
            "notes": self.notes + self.average_notes,
        }
