"""Fitting a study's models on common rows, and ranking them."""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.comparable import require_comparable
from suite.comparison.criteria import CRITERIA, Scores, relative
from suite.comparison.lrtest import LRTest, at_least_as_good, test_pair
from suite.comparison.nesting import Candidate, nesting
from suite.comparison.options import Options
from suite.comparison.relation import Nesting
from suite.errors import InputError, unknown
from suite.fitting.fit import Fit
from suite.fitting.run import fit_likelihood
from suite.likelihood import Rows, bind, common_rows
from suite.numerics.lazy import lazy
from suite.results import Result
from suite.spec.formula import Formula
from suite.spec.study import Study

TABLE_REPLICATES = 99
_MOST_ROWS_TO_BOOTSTRAP = 2_000  # unasked; above it the table says how to get the p


def compare(
    models: Any, data: Any = None, *, criterion: str = "aic", nested: Any = (), **options: Any
) -> Comparison:
    """Fit the models on the rows complete for all, rank them, and test neighbouring nested pairs.

    `models` is a dict of `Model`s by name, a list, a `Study` or its path. `nested` lists pairs of
    names (smaller, larger) whose nesting you assert. The other options are `backend`, `level`,
    `seed`, `bootstrap`, `jobs` and `scheduler`.
    """
    study, settings = Study.of(models, data), Options(**options)
    if criterion not in CRITERIA:
        raise unknown("criterion", criterion, CRITERIA)
    if nested:
        study = study.replace(nested=(*study.nested, *map(tuple, nested)))
    rows = common_rows(study)
    return Comparison.of(study, fit_models(study, rows, settings), criterion, settings)


def fit(model: Any, data: Any = None, *, name: str | None = None, **options: Any) -> Fit:
    """Fit one model. Given a study, `name` picks the model, and the rows are the study's."""
    study, settings = Study.of(model, data), Options(**options)
    if (
        name is not None
        and not isinstance(model, Study)
        and study.path is None
        and len(study.models) == 1
    ):
        study = study.replace(models={name: next(iter(study.models.values()))})
    if name is None and len(study.models) > 1:
        raise InputError(
            f"there are {len(study.models)} models. Pick one with name=, or use compare."
        )
    name = name or next(iter(study.models))
    return fit_models(study, common_rows(study), settings, [name])[name]


def fit_models(
    study: Study, rows: Rows, options: Options, names: list[str] | None = None
) -> dict[str, Fit]:
    """One at a time, so that large designs need not be held together."""
    chosen = [(name, study.model(name)) for name in names or study.models]
    fits: dict[str, Fit] = {}
    for (name, model), following in itertools.zip_longest(chosen, chosen[1:]):
        likelihood = bind(name, model, rows, options.seed)
        for first in itertools.islice(fits.values(), 1):
            require_comparable(first.name, first.likelihood, name, likelihood)
        fits[name] = fit_likelihood(name, likelihood, options.backend, level=options.level)
        if following and rows.release(
            r for r in following[1].rules.values() if isinstance(r, Formula)
        ):
            for done in fits.values():
                done.likelihood.release()
    return fits


@dataclass(eq=False, repr=False)
class Comparison(Result):
    """`fits` is in the order declared. `nestings` has every pair (smaller, larger) that nests."""

    study: Study
    fits: dict[str, Fit]
    criterion: str
    options: Options
    nestings: dict[tuple[str, str], Nesting]
    scores: Scores

    @classmethod
    def of(cls, study: Study, fits: dict[str, Fit], criterion: str, options: Options) -> Comparison:
        nestings = _nestings(study, fits)
        for (small, large), relation in sorted(
            nestings.items(), key=lambda item: fits[item[0][1]].k
        ):
            fits[large] = at_least_as_good(fits[small], fits[large], relation)
        nestings = {
            pair: how for pair, how in nestings.items() if all(fits[n].is_sound for n in pair)
        }
        return cls(
            study,
            fits,
            criterion,
            options,
            nestings,
            CRITERIA[criterion](list(fits.values()), options),
        )

    @property
    def rows(self) -> Rows:
        return next(iter(self.fits.values())).likelihood.rows

    @property
    def n(self) -> float:
        return self.rows.n

    @property
    def dropped(self) -> int:
        return self.rows.dropped

    @property
    def is_sound(self) -> bool:
        return all(fit.is_sound for fit in self.fits.values())

    @lazy
    def ranking(self) -> dict[str, dict[str, float]]:
        """Each model's criterion, delta, weight and evidence ratio; best first, unranked last."""
        scores, names = self.scores, list(self.fits)
        columns = {self.criterion: scores.values, **scores.columns, **relative(scores.values)}
        if scores.weights is not None:
            columns["weight"] = scores.weights
        order = np.argsort(scores.values.round(9), kind="stable")
        return {names[at]: {key: values[at] for key, values in columns.items()} for at in order}

    @lazy
    def table(self) -> pd.DataFrame:
        """loglik, k, aic, aicc, bic, delta, weight, evidence_ratio, status and backend, by model."""
        rows = [
            {key: getattr(self.fits[name], key) for key in ("loglik", "k", "aic", "aicc", "bic")}
            | ranked
            | {"status": self.fits[name].status, "backend": self.fits[name].backend}
            for name, ranked in self.ranking.items()
        ]
        return pd.DataFrame(rows, index=pd.Index(list(self.ranking), name="model"))

    @property
    def best(self) -> Fit:
        name, ranked = next(iter(self.ranking.items()))
        if not math.isfinite(ranked["delta"]):
            raise InputError("no model could be ranked. See the notes of the comparison.")
        return self.fits[name]

    @lazy
    def equivalent(self) -> list[tuple[str, str]]:
        """Pairs that are one model written two ways."""
        pairs = itertools.combinations(self.fits, 2)
        return [(a, b) for a, b in pairs if (a, b) in self.nestings and (b, a) in self.nestings]

    @lazy
    def neighbours(self) -> list[tuple[str, str]]:
        """The nested pairs that have no other model between them."""
        above: dict[str, set[str]] = {name: set() for name in self.fits}
        for small, large in self.nestings:
            if self.fits[small].k < self.fits[large].k:
                above[small].add(large)
        beyond = {name: set().union(*(above[mid] for mid in mids)) for name, mids in above.items()}
        return [(a, b) for a, b in self.nestings if b in above[a] and b not in beyond[a]]

    @lazy
    def lrtests(self) -> list[LRTest]:
        """Any bootstrap runs when these are first asked for."""
        replicates = self.options.bootstrap
        if replicates is None:
            replicates = TABLE_REPLICATES * (self.n <= _MOST_ROWS_TO_BOOTSTRAP)
        return [
            test_pair(self.fits[a], self.fits[b], self.nestings[a, b], self.options, replicates)
            for a, b in self.neighbours
        ]

    @lazy
    def tests(self) -> pd.DataFrame:
        """null, alternative, statistic, df, p, reference and reason; see `LRTest` for the rest."""
        columns = ["null", "alternative", "statistic", "df", "p", "reference", "reason"]
        return pd.DataFrame(
            [test.to_dict() for test in self.lrtests] or None,
            columns=None if self.lrtests else columns,
        )

    @lazy
    def ratios(self) -> pd.DataFrame:
        """The plain likelihood ratio between each two fully fixed hypotheses, the likelier first."""
        fixed = sorted(
            (f for f in self.fits.values() if f.is_sound and not f.k), key=lambda f: -f.loglik
        )
        pairs = [(a, b) for a, b in itertools.combinations(fixed, 2) if math.isfinite(a.loglik)]
        with np.errstate(over="ignore"):
            rows = [
                (a.name, b.name, a.loglik - b.loglik, np.exp(a.loglik - b.loglik)) for a, b in pairs
            ]
        return pd.DataFrame(rows, columns=["favoured", "against", "log_ratio", "ratio"])

    @property
    def notes(self) -> list[str]:
        same = [
            f"{a} and {b} are equivalent: one model, weighted twice." for a, b in self.equivalent
        ]
        return [*self.rows.notes, *self.scores.notes, *same]

    def to_dict(self) -> dict[str, Any]:
        return {
            "n": self.n,
            "dropped": self.dropped,
            "missing": self.rows.missing,
            "criterion": self.criterion,
            "models": [self.fits[name].summary() | ranked for name, ranked in self.ranking.items()],
            "tests": [test.to_dict() for test in self.lrtests],
            "ratios": self.ratios.to_dict("records"),
            "equivalent": self.equivalent,
            "notes": self.notes,
        }


def _nestings(study: Study, fits: dict[str, Fit]) -> dict[tuple[str, str], Nesting]:
    candidates = {
        name: Candidate(fit) for name, fit in fits.items() if fit.is_sound and not fit.model.priors
    }
    found = {}
    for pair in itertools.permutations(candidates, 2):
        relation = nesting(*(candidates[name] for name in pair))
        if pair in study.nested and relation is None:
            if fits[pair[0]].k >= fits[pair[1]].k:
                raise InputError(
                    f"nested: {pair[0]!r} is not smaller than {pair[1]!r}. Put the smaller first."
                )
            relation = Nesting(asserted=True)
        if relation is not None:
            found[pair] = relation
    return found
