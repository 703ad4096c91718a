"""Every family that suits a column, ranked."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suite.comparison.compare import Comparison
from suite.comparison.criteria import chosen_criteria
from suite.comparison.relations import require_comparable
from suite.data import ReadOptions
from suite.data.single import with_one_column
from suite.design import Rows, common_rows
from suite.errors import InputError, checks_options, listed
from suite.families import FAMILIES, as_family, find_family
from suite.families.family import Family
from suite.families.partial import Partial
from suite.fitting import CHAINS, DRAWS, Options, Scheduler
from suite.fitting.run import solve
from suite.inference.fit import Fit, fit_likelihood
from suite.likelihood import Likelihood, RowWise, require
from suite.likelihood.registry import bind
from suite.spec.model import Model
from suite.spec.study import Study

KEYS = ("censor", "truncate", "weights", "trials", "rounded", "zero")
_COLLAPSE_FROM = 2_000  # rows
_TRIED_ON = 2_000  # rows

ModelKeys = dict[str, Any]  # the values of `KEYS`, which `Model` checks


@checks_options
def distributions(
    data: object,
    column: str | None = None,
    *,
    families: Any = None,
    counts: bool | None = None,
    censor: Mapping[str, str | None] | None = None,
    truncate: Mapping[str, float | str | None] | None = None,
    weights: str | None = None,
    trials: float | str | None = None,
    rounded: float | None = None,
    zero: str | None = None,
    read: ReadOptions | None = None,
    criterion: str = "aic",
    also: str | Iterable[str] = (),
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
) -> Distributions:
    """Fit every family that suits the column, or those of `families`, and rank them.

    Those are names, `Family` objects or SciPy's distributions.
    `data` is a table, or the values alone as an array, a list or a Series.
    Whole numbers from 0 get the count families, unless they are censored or `counts` is False.
    `censor`, `truncate`, `weights`, `trials`, `rounded` and `zero` are as in a `Model`; with
    `rounded=1` count and continuous families compete. The other options are `compare`'s.
    """
    arguments = dict(locals())
    shared = {key: arguments[key] for key in KEYS if arguments[key] is not None}
    options = Options.among(arguments)
    criteria = chosen_criteria(criterion, also, options)
    data, column = with_one_column(data, column, read)
    probe = _model(column, _probe_family(shared), shared)
    study = Study({column: probe}, data, f"Distributions of {column}", read=read or ReadOptions())
    rows = _collapsed(common_rows(study, options.columns))

    if families is None:
        candidates, notes = _candidates(probe, rows, counts)
    else:
        is_one = isinstance(families, str) or not isinstance(families, Iterable)
        candidates, notes = list(map(_named, [families] if is_one else families)), []
    if not candidates:
        raise InputError("families is empty. Name at least one, or leave it out.")
    bound, refused = {}, {}
    for family in candidates:
        try:
            model = _model(column, family, shared)
            bound[family.name] = bind(family.name, model, rows, options.seed)
        except InputError as error:
            refused[family.name] = error
    # The first of a kind takes any of its values, so what it refuses is a fault in the input.
    at_fault = families is not None or (candidates[0].name in refused and probe.rounded is None)
    if refused and (at_fault or not bound):
        raise next(iter(refused.values()))
    if refused:
        notes.append(f"Left out, as they do not suit these values: {listed(refused)}.")
    for name, likelihood in bound.items():
        require_comparable(*next(iter(bound.items())), name, likelihood)

    if families is None and (doomed := [name for name in bound if _collapses_early(bound[name])]):
        bound = {name: likelihood for name, likelihood in bound.items() if name not in doomed}
        notes.append(
            f"Left out, as {_TRIED_ON:,} of the rows give no maximum: {listed(doomed)}. "
            "Name a family to fit it to them all."
        )
    fits = {name: fit_likelihood(name, likelihood, options) for name, likelihood in bound.items()}
    if families is None:
        for name in [name for name, fit in fits.items() if _has_no_maximum(fit)]:
            notes.append(f"Left out, as it has no maximum: {name}. {fits.pop(name).notes[0]}")
    study = study.replace(models={name: fit.model for name, fit in fits.items()})
    result = Distributions.of(study, fits, criteria[0], options, criteria[1:])
    return replace(result, choice=tuple(notes))


def _named(entry: object) -> Family:
    family = find_family(entry) if isinstance(entry, str) else as_family(entry)
    if not isinstance(family, Family):
        raise InputError(
            f"families takes names, families and SciPy's distributions, not {entry!r:.80}."
        )
    return family


def _collapses_early(likelihood: Likelihood) -> bool:
    """Whether it meets its pole on a sample. On many rows, that takes hundreds of slow steps."""
    rows = len(likelihood.data)
    if rows < 10 * _TRIED_ON or not likelihood.model.resolved_family.collapse:
        return False
    chosen = np.random.default_rng(0).choice(rows, _TRIED_ON, replace=False)
    return not solve("sample", require(likelihood, RowWise, "sampling").take(chosen)).is_sound


def _has_no_maximum(fit: Fit) -> bool:
    """Whether a family that nobody asked for has failed in a way that it declares it can."""
    family = fit.model.resolved_family
    return not fit.is_sound and bool(family.collapse or family.endless)


@dataclass(eq=False, repr=False)
class Distributions(Comparison):
    """A comparison whose models are named by family. `choice` says why these families."""

    choice: tuple[str, ...] = ()

    @property
    def column(self) -> str:
        return next(iter(self.fits.values())).model.responses[0]

    @property
    def notes(self) -> list[str]:
        return [*self.choice, *super().notes]


def _probe_family(shared: ModelKeys) -> Family:
    """A family that takes these keys, so that its model can say which columns to read."""
    refusals = []
    for family in (f for f in FAMILIES.values() if not isinstance(f, Partial)):
        try:
            _model("y", family, shared)
        except InputError as error:
            refusals.append((family.support.trials != ("trials" in shared), error))
        else:
            return family
    raise min(refusals, key=lambda refusal: refusal[0])[1]


def _model(column: str, family: Family, shared: ModelKeys) -> Model:
    stepless = family.support.discrete and shared.get("rounded") == 1  # counts are whole already
    keys = {key: value for key, value in shared.items() if not (stepless and key == "rounded")}
    is_registered = FAMILIES.get(family.name) is family
    return Model(response=column, family=family.name if is_registered else family, **keys)


def _candidates(probe: Model, rows: Rows, counts: bool | None) -> tuple[list[Family], list[str]]:
    """The families of the right kind; whether the values are in range is seen on binding."""
    values, notes = rows.data[probe.responses[0]], []
    if isinstance(values, pd.Categorical):
        return [f for f in FAMILIES.values() if f.support.levels and not f.support.ordered], []
    single = [f for f in FAMILIES.values() if f.support.single and not isinstance(f, Partial)]
    if probe.trials is not None:
        several = isinstance(probe.trials, str) or probe.trials > 1
        return [f for f in single if f.support.trials and (several or len(f.by_name) == 1)], []
    whole = bool(values.min() >= 0 and (values == np.rint(values)).all())
    if counts is None and whole and probe.rounded is None:
        counts = not probe.is_censored or probe.zero == "inflated"
        notes.append(
            "Whole numbers are read as counts. If they are measurements, use --continuous "
            "(counts=False), or --rounded 1 to have both kinds compete."
            if counts
            else "Censored values are read as measurements. If they are counts, use --counts."
        )
    both = counts is None and whole and probe.rounded == 1
    kinds = [family for family in single if both or family.support.discrete == bool(counts)]
    # Zeros are what call for a family with an atom, but a density at zero cannot be ranked with it.
    has_zeros = values.min() == 0
    if not (has_zeros and (probe.zero or probe.rounded)):
        if has_zeros and (left := [family.name for family in kinds if family.support.atom]):
            notes.append(
                f"Left out, as zeros have a probability there and a density here: {listed(left)}. "
                "With --zero hurdle (zero='hurdle') they have one in every family."
            )
        kinds = [family for family in kinds if not family.support.atom]
    binary = values.max() <= 1
    return [f for f in kinds if not f.support.trials or (binary and len(f.by_name) == 1)], notes


@dataclass(eq=False)
class _Collapsed(Rows):
    """Each distinct row once, with its frequency as its weight."""

    told: tuple[str, ...] = ()

    @property
    def notes(self) -> list[str]:
        return list(self.told)


def _collapsed(rows: Rows) -> Rows:
    if len(rows.data) < _COLLAPSE_FROM:
        return rows
    kinds = np.zeros(len(rows.data), dtype=np.int64)
    for column in rows.data.columns.values():
        codes, distinct = pd.factorize(column)
        if len(distinct) > len(kinds) / 2:
            return rows
        kinds = pd.factorize(kinds * len(distinct) + codes)[0]
    first = np.flatnonzero(np.diff(np.maximum.accumulate(kinds), prepend=-1))
    if len(first) > len(kinds) / 2:
        return rows
    weights = np.bincount(kinds, rows.weights).astype(float)
    data, told = rows.data.take(first), tuple(rows.notes)
    return _Collapsed(data, weights, rows.dropped, rows.missing, rows.weightless, told=told)
