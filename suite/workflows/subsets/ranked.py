"""Sub-models in the order of a criterion, and what their weights say together."""

import dataclasses
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from suite.comparison.average import SLIGHT, Average, Estimates, averaged, gaps_in
from suite.comparison.criteria.scores import best_first, relative
from suite.comparison.selection import (
    IDLE_MEANING,
    PLAUSIBLE,
    Within,
    choice_note,
    chosen_models,
    cumulative,
    idle_extensions,
)
from suite.design import Rows
from suite.errors import InputError, checks_options
from suite.fitting import Options, Scaling
from suite.inference.averaging import (
    NEGLIGIBLE,
    Ensemble,
    average_df,
)
from suite.inference.entries import Entry, attributes, records
from suite.inference.fit import Fit
from suite.inference.information import PLAIN, information
from suite.inference.quantities import Query
from suite.inference.queries import predictions
from suite.inference.summaries import Summarized
from suite.inference.wald import COLUMNS, wald_table
from suite.likelihood.bounds import estimand_ranges
from suite.numerics import Array
from suite.results import Result
from suite.spec.study import Study
from suite.workflows.submodels import Submodels, reconcile
from suite.workflows.subsets.fitter import Fitted, Fitter

TOP_IN_JSON = 1_024

Direction = Literal["both", "backward", "forward"]
_PREDICTING = 256


class Limits(Within):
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
        columns["cumulative_weight"] = cumulative(columns["weight"], self.order)
        for key, usual in (("status", "ok"), ("backend", search.fitter.batch_backend)):
            own = [usual if summary is None else summary[key] for summary in fitted.summaries]
            columns[key] = np.array(own, dtype=object)
        names = pd.Index(self.space.names(fitted.masks[self.order]), name="model")
        table = pd.DataFrame({key: column[self.order] for key, column in columns.items()}, names)
        return table.assign(idle=np.isin(np.arange(len(table)), list(self._idle)))

    @cached_property
    def _idle(self) -> dict[int, int]:
        deltas = relative(self.search.score(self.fitted))["delta"][self.order]
        masks = np.packbits(self.fitted.masks[self.order], axis=1)

        def contains(small: int, places: Array) -> Array:
            return ~(masks[small] & ~masks[places]).any(1)

        aicc, k = self.search.score(self.fitted, "aicc")[self.order], self.fitted.k[self.order]
        return idle_extensions(self.criterion, deltas, aicc, k, contains)

    @cached_property
    def idle(self) -> dict[str, str]:
        """The models that only add idle parameters to a better one, each with that one."""
        names = self.table.index.tolist()
        return {names[large]: names[small] for large, small in self._idle.items()}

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
        if self._idle:
            adds = "adds" if len(self._idle) == 1 else "add"
            notes.append(
                f"{len(self._idle):,} of the models within {PLAUSIBLE} units only {adds} idle "
                f"parameters to a better one: {IDLE_MEANING}."
            )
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
        table = wald_table(links, linked, se, self.full.level, scaling, on_spread)
        if self.full.likelihood.bounded:
            table[2:] = table[2:].clip(*estimand_ranges(self.full.likelihood))
        return dict(zip(COLUMNS, table))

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
        settings = self.search.settings.model_copy(update={"top": len(self.table)})
        whole = dataclasses.replace(self.search, settings=settings)
        return dataclasses.replace(self, search=whole).render(format)


@dataclass(eq=False, repr=False)
class Subsets(Summarized, Ranked):
    """Every sub-model: `table`, `importance`, `coefficients`, `confidence_set` and `predict`.

    `among` marks the models to average, where that is not left to the settings.
    """

    among: Array | None = None

    @cached_property
    def _weights(self) -> Array:
        return np.nan_to_num(relative(self.search.score(self.fitted))["weight"])

    @cached_property
    def _chosen(self) -> Array:
        """The models that the averages are over."""
        if self.among is not None:
            return self.among
        if self.search.settings.delta is None or not self._weights.any():
            return np.ones(len(self._weights), dtype=bool)
        deltas = relative(self.search.score(self.fitted))["delta"]
        return chosen_models((), deltas, None, self.search.settings.delta)

    @cached_property
    def _averaging(self) -> Array:
        """Their weights among themselves."""
        scores = np.where(self._chosen, self.search.score(self.fitted), np.nan)
        return np.nan_to_num(relative(scores)["weight"])

    def _holding(self, share: float, weights: Array) -> Array:
        """As many of the best models as it takes to hold this share of the weights."""
        weights = weights[self.order]
        return self.order[(weights.cumsum() - weights < share) & (weights > 0)]

    @cached_property
    def confidence_set(self) -> pd.DataFrame:
        """The first rows of `table`, up to the one at which their weights reach `level`."""
        return self.table.head(len(self._holding(self.search.options.level, self._weights)))

    @cached_property
    def importance(self) -> pd.DataFrame:
        """For each term, the summed weight of the `models` that have it; the highest first."""
        masks = self.fitted.masks
        columns = {"importance": (self._weights @ masks).clip(0, 1), "models": masks.sum(0)}
        frame = pd.DataFrame(columns, pd.Index(self.terms, name="term"))
        return frame.sort_values("importance", ascending=False, kind="stable")

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Averaged over all models or those within `delta`, with 0 where a model lacks the term,
        and with unconditional errors. `conditional` averages only the models that have it."""
        fitted, weights, every = self.fitted, self._averaging, slice(None)
        scaling = self.full.scaling
        if scaling.is_least_squares and weights.any():
            df = average_df(self._scaling(every).df[:, 0], weights)
            scaling = Scaling.of_least_squares(self.n, df, scaling.spread)
        present = fitted.present & self._chosen[:, None]
        estimands = self.full.likelihood.estimands
        estimates = Estimates(estimands, present, fitted.estimates, self._variances(every))
        return averaged(estimates, weights, self.full.level, scaling, self._on_spread)

    @checks_options
    def average(
        self, models: str | Iterable[str] | None = None, delta: float | None = None
    ) -> Average:
        """The `coefficients` and `predict` averaged over these `models` of `table`, or over those
        within `delta` of the best."""
        own = self
        if models is not None or delta is not None:
            given = [models] if isinstance(models, str) else models
            masks = [self.space.mask_of(name)[None] for name in given or ()]
            names = None if given is None else [self.space.names(mask)[0] for mask in masks]
            ranks = chosen_models(self.table.index, self.table["delta"].to_numpy(), names, delta)
            own = dataclasses.replace(self, among=ranks[np.argsort(self.order)])
        weights = pd.Series(own._averaging[self.order], self.table.index)[own._chosen[self.order]]
        return Average(self, weights, self.full.level, own.predict, own._averages)

    def _averages(self) -> tuple[pd.DataFrame, list[str]]:
        return self.coefficients, self.average_notes

    def predict(
        self,
        data: object = None,
        interval: bool = True,
        *,
        parameter: str | None = None,
        quantile: float | None = None,
        survival: float | None = None,
    ) -> pd.DataFrame:
        """Averaged predictions, as those of a comparison."""
        return predictions(self.ensemble, data, interval, Query(parameter, quantile, survival))

    @property
    def ensemble(self) -> Ensemble:
        """The best 256 models, or more until they hold 99.9% of the weight."""
        most, nearly_all = (self._holding(1 - x, self._averaging) for x in (SLIGHT, NEGLIGIBLE))
        chosen = nearly_all[: max(len(most), _PREDICTING)]
        weighted = ((self._fit(self.fitted.masks[at]), self._averaging[at]) for at in chosen)
        return Ensemble.of(weighted, self.full.level)

    @property
    def average_notes(self) -> list[str]:
        notes = gaps_in(self.coefficients)
        if not self._chosen.all():
            delta, share = self.search.settings.delta, self._weights[self._chosen].sum()
            within = delta if self.among is None else None
            notes.insert(0, choice_note(int(self._chosen.sum()), share, within))
        return notes

    def to_dict(self) -> Entry:
        level, inside = self.search.options.level, self.confidence_set["weight"]
        return super().to_dict() | {
            "importance": records(self.importance),
            "averaged": self.coefficients.to_dict("records"),
            "delta": self.search.settings.delta,
            "confidence_set": {"level": level, "size": len(inside), "weight": inside.sum()},
            "notes": self.notes + self.average_notes,
        }
