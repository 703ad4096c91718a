"""A fit's rows for checks and figures: one for each case, up to a limit."""

import weakref
from functools import cached_property

import numpy as np
import pandas as pd

from suite.inference.fit import Fit
from suite.likelihood import HasEffects, RowWise
from suite.numerics import TINY, Array
from suite.response import Distribution

MOST_CASES = 5_000
MOST_GROUPS = 6
_MOST_DRAWS = 2_000_000

_KNOWN: weakref.WeakKeyDictionary[Fit, Cases] = weakref.WeakKeyDictionary()


def cases_of(fit: Fit) -> Cases:
    fit.require_sound()
    if fit not in _KNOWN and isinstance(fit.likelihood, HasEffects):
        _KNOWN[fit] = Cases(*fit.likelihood.given_effects(fit.theta))
    elif fit not in _KNOWN:
        _KNOWN[fit] = Cases(fit.require(RowWise, "a check of fit"), fit.theta)
    return _KNOWN[fit]


def has_cases(fit: Fit) -> bool:
    return isinstance(fit.likelihood, RowWise | HasEffects)


class Cases:
    """Rows repeated by their weights; beyond `MOST_CASES`, a seeded sample of that many. Any
    random effects are held at their modes."""

    def __init__(self, likelihood: RowWise, theta: Array) -> None:
        self.theta, self.model, self.seed = theta, likelihood.model, likelihood.seed
        self.count = int(np.clip(round(likelihood.n), 1, MOST_CASES))
        self.is_sample = self.count != likelihood.n
        # Stratified sampling by weight, which repeats rows of whole weights exactly.
        weights = likelihood.frequencies
        ends = np.cumsum(weights)
        marks = (np.arange(self.count) + self.rng(0).random(self.count)) * ends[-1] / self.count
        self.likelihood = likelihood.take(np.searchsorted(ends, marks)).with_weights(None)
        self.data, self.outcome = self.likelihood.data, self.likelihood.outcome
        self.response, self.support = likelihood.response, likelihood.response.support
        visits = self.model.visits
        self.covariates = [c for name in likelihood.covariates for c in visits.get(name, [name])]
        self.whole = likelihood

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @property
    def y(self) -> Array:
        return self.outcome.values[0]

    @cached_property
    def distribution(self) -> Distribution:
        return self.likelihood.distribution(self.theta)

    @cached_property
    def means(self) -> Array:
        """Fitted means, (columns, rows)."""
        return np.atleast_2d(self.distribution.mean())

    @cached_property
    def trials(self) -> Array:
        """Each row's number of trials, or 1 if the family has none."""
        given = self.response.given(self.data, self.outcome)
        return np.broadcast_to(given.get("trials", 1.0), self.count)

    @cached_property
    def draws(self) -> Array:
        """Simulated responses, (columns, replicates, rows), NaN at missed visits."""
        size = int(np.clip(_MOST_DRAWS // (self.count * len(self.outcome.values)), 50, 1000))
        draws = np.array(self.distribution.sample(self.rng(1), size))
        return np.where(np.isnan(self.outcome.values)[:, None], np.nan, draws)

    @cached_property
    def intervals(self) -> tuple[Array, Array]:
        """The (lower, upper] in which each true value lies; equal ends where it has a density."""
        y, outcome, half = self.y, self.outcome, (self.model.rounded or 0) / 2
        at_atom = (y == 0) & self.response.law.atom
        below = 0.5 if self.support.discrete else half or np.where(at_atom, TINY, 0.0)
        if outcome.lower is None or outcome.upper is None:
            return y - below, y + half
        exact = outcome.exact
        return np.where(exact, y - below, outcome.lower), np.where(exact, y + half, outcome.upper)

    @property
    def has_distribution(self) -> bool:
        """Whether tail probabilities are known. A user's family may have only a density."""
        family = self.model.resolved_family
        if self.support.single:
            return bool(self.support.discrete or family.logcdf or family.logsf)
        return bool(family.sample)

    @property
    def is_given_effects(self) -> bool:
        return bool(self.model.random_terms)

    @property
    def is_censored(self) -> bool:
        return not self.outcome.exact.all()

    @property
    def is_binary(self) -> bool:
        return self.support.trials and bool((self.trials == 1).all())

    @cached_property
    def factors(self) -> list[str]:
        """The covariates that are labels, or numbers that act as labels."""
        used = (factor for formula in self.model.formulas for factor in formula.factors)
        coded = {name for f in used if f.value in ("C", "factor") for name in f.names()}
        return [
            name
            for name in self.covariates
            if isinstance(self.data[name], pd.Categorical)
            or name in coded
            or len(np.unique(self.data[name])) <= 2
        ]

    def groups(self, factors: list[str]) -> dict[str, Array]:
        """The positions of the cases at each combination of levels."""
        if not factors:
            return {"": np.arange(self.count)}
        frame = pd.DataFrame({name: self.data[name] for name in factors})
        return {
            ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in key): rows.index.values
            for key, rows in frame.groupby(factors, observed=True)
        }

    @cached_property
    def axis(self) -> str | None:
        """The one numeric covariate, if curves along it, one for each group, show the whole fit."""
        numeric = [name for name in self.covariates if name not in self.factors]
        most = 1 if self.support.levels else MOST_GROUPS
        drawable = len(numeric) == 1 and not (self.support.columns or self.model.is_truncated)
        if self.is_given_effects or not drawable:
            return None
        return numeric[0] if len(self.groups(self.factors)) <= most else None
