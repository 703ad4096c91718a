"""Fitting a study's models on common rows, and ranking them."""

import itertools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self, overload

import numpy as np
import pandas as pd

from suite.comparison.average import Average
from suite.comparison.choosing import average_over, idle_in
from suite.comparison.criteria import CRITERIA, OF_POSTERIORS, chosen_criteria
from suite.comparison.criteria.scores import Scores, best_first, relative, scaled
from suite.comparison.entries import Entries
from suite.comparison.groups import GroupComparison, compare_groups
from suite.comparison.lrtest import LRTest, test_pair
from suite.comparison.relations import Nestings, reconciled, require_comparable
from suite.comparison.selection import cumulative, idle_note
from suite.design import Rows, common_rows
from suite.errors import InputError, checks_options
from suite.files import PathLike
from suite.fitting import CHAINS, DRAWS, Models, Options, Scheduler
from suite.inference.averaging import Ensemble
from suite.inference.entries import Entry, attributes
from suite.inference.fit import Fit, fit_likelihood
from suite.inference.information import PLAIN
from suite.inference.quantities import Query
from suite.inference.queries import predictions
from suite.inference.sampled import sampled_fit
from suite.inference.summaries import Summarized
from suite.likelihood import Groups, Nests, refusal
from suite.likelihood.posterior import lacks_mode
from suite.likelihood.registry import bind
from suite.results import Result
from suite.spec.keywords import takes_model_keys
from suite.spec.study import Study

TABLE_STAGES = (39, 99, 299, 999, 1_999)  # the replicates after which a bootstrap may stop
_UNPROVED = "To test a Python function against another model, assert their nesting with `nested`."
_MOST_ROWS_TO_BOOTSTRAP = 2_000  # unasked; above it the table says how to get the p


@overload
def compare(models: Models, data: object = None, *, by: None = None, **keys: Any) -> Comparison: ...
@overload
def compare(
    models: Models, data: object = None, *, by: str | Sequence[str], **keys: Any
) -> GroupComparison: ...
@takes_model_keys
def compare(
    models: Models,
    data: object = None,
    *,
    by: str | Sequence[str] | None = None,
    criterion: str = "aic",
    also: str | Iterable[str] = (),
    nested: Iterable[Sequence[str]] = (),
    c_hat: float | None = None,
    folds: int | None = None,
    group: str | None = None,
    draws: int = DRAWS,
    chains: int = CHAINS,
    backend: str = "auto",
    level: float = 0.95,
    bootstrap: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler = None,
) -> Comparison | GroupComparison:
    """Fit the models on the rows complete for all, rank them, and test neighbouring nested pairs.

    `models` is a dict of `Model`s by name, a list, a `Study` or its path. `criterion` is aic, aicc,
    bic, qaic or qaicc (see `c_hat`), cv (see `folds` and `group`), loo or evidence (see `draws` and
    `chains`); `also` names further ones to show beside it. `nested` lists pairs of names (smaller,
    larger) whose nesting you assert. A model may also be a `Fit`, a result of statsmodels or a PyMC
    model. With `by`, a column, the models are compared within each of its groups.
    """
    grouping = [*(by if isinstance(by, list | tuple) else [by]), group]
    entries = Entries.of(models, data, apart=[x for x in grouping if isinstance(x, str)])
    study = entries.study
    options = Options.among(locals())
    criteria = chosen_criteria(criterion, also, options)
    if nested:
        study = study.replace(nested=(*study.nested, *map(tuple, nested)))
    if by is not None:
        return compare_groups(compare, study, by, criteria, options)
    rows, is_sampled = common_rows(study, options.columns), OF_POSTERIORS.issuperset(criteria)
    fits = fit_models(study, rows, options, entries=entries, is_sampled=is_sampled)
    return Comparison.of(study, fits, criteria[0], options, criteria[1:])


def fit_models(
    study: Study,
    rows: Rows,
    options: Options,
    names: list[str] | None = None,
    entries: Entries | None = None,
    is_sampled: bool = False,
) -> dict[str, Fit]:
    """Fit the models one at a time, so that large designs need not be held together. If the
    ranking `is_sampled`, a model needs no maximum."""
    chosen = [(name, study.model(name)) for name in names or study.models]
    fits: dict[str, Fit] = {}
    for (name, model), following in itertools.zip_longest(chosen, chosen[1:]):
        likelihood = bind(name, model, rows, options.seed)
        stated = (fit for fit in fits.values() if fit.likelihood.event.has_density is not None)
        for first in itertools.islice(itertools.chain(stated, fits.values()), 1):
            require_comparable(first.name, first.likelihood, name, likelihood)
        if is_sampled and lacks_mode(likelihood):
            fits[name] = sampled_fit(name, likelihood, options)
        else:
            fits[name] = (entries.fit if entries else fit_likelihood)(name, likelihood, options)
        fits[name].study = study
        if following and rows.release(following[1].formulas):
            for done in fits.values():
                done.likelihood.release()
    return fits


@dataclass(eq=False, repr=False)
class Comparison(Summarized, Result):
    """`fits` is in the order declared. `nestings` has every pair (smaller, larger) that nests.
    `scores` are those of the `criterion` that ranks, and `also` those shown beside it."""

    study: Study
    fits: dict[str, Fit]
    criterion: str
    options: Options
    nestings: Nestings
    scores: Scores
    also: dict[str, Scores] = field(default_factory=dict)
    was_saved: bool = False

    @classmethod
    def of(
        cls,
        study: Study,
        fits: dict[str, Fit],
        criterion: str,
        options: Options,
        also: Iterable[str] = (),
    ) -> Self:
        fits, nestings = reconciled(study, fits)
        scores = {name: CRITERIA[name](list(fits.values()), options) for name in (criterion, *also)}
        fits = scaled(fits, scores.values())
        return cls(study, fits, criterion, options, nestings, scores.pop(criterion), scores)

    @property
    def rows(self) -> Rows:
        return next(iter(self.fits.values())).likelihood.rows

    @property
    def n(self) -> float:
        return next(iter(self.fits.values())).n

    @property
    def dropped(self) -> int:
        return self.rows.dropped

    @property
    def is_sound(self) -> bool:
        return all(fit.is_sound for fit in self.fits.values())

    @cached_property
    def ranking(self) -> dict[str, dict[str, float]]:
        """Each model's criterion, delta, weight and evidence ratio; best first, unranked last."""
        scores, names = self.scores, list(self.fits)
        columns = {self.criterion: scores.values, **scores.columns}
        for name, other in self.also.items():
            columns |= {name: other.values, f"{name}_delta": relative(other.values)["delta"]}
            columns |= other.columns
            if other.weights is not None:
                columns[f"{name}_weight"] = other.weights
        columns |= relative(scores.values)
        if scores.weights is not None:
            columns["weight"] = scores.weights
        order = best_first(scores.values)
        columns["cumulative_weight"] = cumulative(columns["weight"], order)
        return {names[at]: {key: values[at] for key, values in columns.items()} for at in order}

    @cached_property
    def table(self) -> pd.DataFrame:
        """loglik, k, aic, aicc, bic, delta, weight, evidence_ratio, status, backend and estimator."""
        rows = [
            attributes(self.fits[name], "loglik", "k", *PLAIN)
            | ranked
            | attributes(self.fits[name], "status", "backend", "estimator")
            | {"idle": name in self.idle}
            for name, ranked in self.ranking.items()
        ]
        return pd.DataFrame(rows, index=pd.Index(list(self.ranking), name="model"))

    @property
    def best(self) -> Fit:
        name, ranked = next(iter(self.ranking.items()))
        if not math.isfinite(ranked["delta"]):
            raise InputError("no model could be ranked. See the notes of the comparison.")
        return self.fits[name]

    @cached_property
    def idle(self) -> dict[str, str]:
        """The models that only add idle parameters to a better one, each with that one."""
        return idle_in(self)

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """Averaged over the models by their weights; see `average`."""
        return self.average().coefficients

    @checks_options
    def average(
        self, models: str | Iterable[str] | None = None, delta: float | None = None
    ) -> Average:
        """The `coefficients` and `predict` averaged over all the models, or only over these
        `models`, or those within `delta` of the best."""
        return average_over(self, models, delta)

    @cached_property
    def equivalent(self) -> list[tuple[str, str]]:
        """Pairs that are one model written two ways."""
        every = itertools.combinations(self.fits, 2)
        return [(a, b) for a, b in every if (a, b) in self.nestings and (b, a) in self.nestings]

    @cached_property
    def neighbours(self) -> list[tuple[str, str]]:
        """The nested pairs that have no other model between them."""
        above: dict[str, set[str]] = {name: set() for name in self.fits}
        for small, large in self.nestings:
            if self.fits[small].k < self.fits[large].k:
                above[small].add(large)
        beyond = {name: set().union(*(above[mid] for mid in mids)) for name, mids in above.items()}
        return [(a, b) for a, b in self.nestings if b in above[a] and b not in beyond[a]]

    @cached_property
    def lrtests(self) -> list[LRTest]:
        """The test of each pair of `neighbours`. Any bootstrap runs on first use."""
        tests = []
        for pair in self.neighbours:
            small, large = (self.fits[name] for name in pair)
            # Each replicate of a curve needs a search of its own, so it is as slow as many rows.
            is_slow = self.n > _MOST_ROWS_TO_BOOTSTRAP or small.model.symbols or large.model.symbols
            stages = () if is_slow else TABLE_STAGES
            tests.append(test_pair(small, large, self.nestings[pair], self.options, stages))
        return tests

    @cached_property
    def tests(self) -> pd.DataFrame:
        """null, alternative, statistic, df, p, reference and reason; see `LRTest` for the rest."""
        columns = ["null", "alternative", "statistic", "df", "p", "reference", "reason"]
        rows = [test.to_dict() for test in self.lrtests]
        return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns)

    @cached_property
    @np.errstate(over="ignore")
    def ratios(self) -> pd.DataFrame:
        """The plain likelihood ratio between each two fully fixed hypotheses, the likelier first."""
        fixed = [fit for fit in self.fits.values() if fit.is_sound and not fit.size]
        fixed.sort(key=lambda fit: -fit.loglik)
        rows = [
            (a.name, b.name, a.loglik - b.loglik, np.exp(a.loglik - b.loglik))
            for a, b in itertools.combinations(fixed, 2)
            if math.isfinite(a.loglik)
        ]
        return pd.DataFrame(rows, columns=["favoured", "against", "log_ratio", "ratio"])

    def predict(
        self,
        data: object = None,
        interval: bool = True,
        groups: Groups = "known",
        *,
        parameter: str | None = None,
        quantile: float | None = None,
        survival: float | None = None,
    ) -> pd.DataFrame:
        """The `mean` response averaged over the models by their weights, for new rows or the fitted
        ones. `se`, `lower` and `upper` include the disagreement between the models. See
        `Fit.predict` for the other arguments."""
        query = Query(parameter, quantile, survival, groups)
        return predictions(self.ensemble, data, interval, query)

    @property
    def ensemble(self) -> Ensemble:
        weighted = [(self.fits[name], ranked["weight"]) for name, ranked in self.ranking.items()]
        # The fits of a result that the first release saved are not scaled by its c-hat.
        inflation = self.scores.columns.get("c_hat", [1.0])[0] / weighted[0][0].scaling.c_hat
        return Ensemble.of(weighted, self.options.level, max(inflation, 1.0))

    def save(self, path: PathLike) -> None:
        """Write the study, its rows and the results as JSON, which `suite.load` reads back."""
        from suite.io.saved import save

        save(self, path)

    @property
    def all_scores(self) -> dict[str, Scores]:
        return {self.criterion: self.scores, **self.also}

    @property
    def details(self) -> dict[str, Result]:
        """What a criterion has to say beyond its columns, such as the diagnostics of loo."""
        return {name: s.details for name, s in self.all_scores.items() if s.details is not None}

    @property
    def notes(self) -> list[str]:
        scored = (note for scores in self.all_scores.values() for note in scores.notes)
        notes = [*self.rows.notes, *dict.fromkeys(scored)]
        for a, b in self.equivalent:
            notes.append(f"{a} and {b} are equivalent: one model, weighted twice.")
        notes += itertools.starmap(idle_note, self.idle.items())
        for name, fit in self.fits.items():
            cause = refusal(fit.likelihood, Nests, "a likelihood-ratio test")
            if cause and len(self.fits) > 1 and fit.estimator == "ML" and not self.was_saved:
                notes.append(f"{name}: {cause}. It is tested only where `nested` asserts a pair.")
            elif not (cause or fit.model.has_family or self.nestings or len(self.fits) == 1):
                notes.append(_UNPROVED)
        return list(dict.fromkeys(notes))

    def to_dict(self) -> Entry:
        return {
            **attributes(self, "n", "dropped"),
            "missing": self.rows.missing,
            "criterion": self.criterion,
            "models": [
                self.fits[name].summary() | ranked | {"idle": name in self.idle}
                for name, ranked in self.ranking.items()
            ],
            "tests": [test.to_dict() for test in self.lrtests],
            "ratios": self.ratios.to_dict("records"),
            **attributes(self, "equivalent", "notes"),
            **{f"{name}_details": details.to_dict() for name, details in self.details.items()},
        }
