"""A fit's rows, each beside the distribution that the fit gives it."""

from functools import cached_property

import numpy as np
import pandas as pd

from suite.families.laws import Params, values_of
from suite.families.quantity import Quantity
from suite.families.residuals import deviation
from suite.fitting import Solution
from suite.likelihood import HasCorrelation, HasEffects, Likelihood, Predicts, RowWise
from suite.numerics import TINY, Array
from suite.response import Distribution
from suite.spec import expression
from suite.spec.formula import Formula
from suite.spec.rules import Rule
from suite.spec.syntax import Node

_MOST_DRAWS = 2_000_000
_VARIANCE_RTOL = 1e-5  # allows for numerical error in a family's variance


def has_rows(likelihood: Likelihood) -> bool:
    return isinstance(likelihood, RowWise | HasEffects)


def independent_rows(likelihood: Likelihood, theta: Array) -> tuple[RowWise, Array]:
    """The model with any random effects held at their modes, and any correlation left out."""
    if isinstance(likelihood, HasEffects):
        return likelihood.given_effects(theta)
    assert isinstance(likelihood, RowWise)
    return likelihood, theta


def rows_of(fit: Solution, feature: str) -> FittedRows:
    fit.require_sound()
    if not has_rows(fit.likelihood):
        fit.require(Predicts, feature)  # the more basic lack is the one to name
        fit.require(RowWise, feature)
    return FittedRows(*independent_rows(fit.likelihood, fit.theta))


def is_independent(likelihood: Likelihood) -> bool:
    """Whether it has rows with neither effects nor a correlation between them."""
    is_dependent = likelihood.model.random_terms or isinstance(likelihood, HasCorrelation)
    return has_rows(likelihood) and not is_dependent


class FittedRows:
    """`seed` is for draws. Arrays of the response are (columns or levels, rows)."""

    def __init__(self, likelihood: RowWise, theta: Array, seed: int | None = None) -> None:
        self.likelihood, self.theta, self.model = likelihood, theta, likelihood.model
        self.seed = likelihood.seed if seed is None else seed
        self.data, self.outcome = likelihood.data, likelihood.outcome
        self.response, self.support = likelihood.response, likelihood.response.support
        self.family, self.count = self.model.resolved_family, len(self.data)
        visits = self.model.visits
        self.covariates = [c for name in likelihood.covariates for c in visits.get(name, [name])]

    def rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, purpose])

    @property
    def y(self) -> Array:
        return self.outcome.values[0]

    @cached_property
    def values(self) -> Array:
        return np.array(self.outcome.values)

    @property
    def weights(self) -> Array:
        return self.likelihood.frequencies

    @cached_property
    def distribution(self) -> Distribution:
        return self.likelihood.distribution(self.theta)

    @cached_property
    def means(self) -> Array:
        return np.atleast_2d(self.distribution.mean())

    @cached_property
    @np.errstate(all="ignore")
    def parameters(self) -> Params:
        """The family's keywords as plain values, if it has no mixture or extra zeros."""
        return values_of(self.distribution.params)

    @property
    def modelled(self) -> Array:
        """A single response after any transformation."""
        return self.response.transform(self.y) if self.response.transform else self.y

    @property
    def deviations(self) -> Array:
        """That response less the first parameter, on the scale on which least squares fits it."""
        return deviation(self.family, Quantity(self.modelled), self.distribution.params)

    @cached_property
    def trials(self) -> Array:
        """Each row's number of trials, or 1 if the family has none."""
        given = self.response.given(self.data, self.outcome)
        return np.broadcast_to(given.get("trials", 1.0), self.count)

    @cached_property
    def draws(self) -> Array:
        """Simulated responses, (columns, replicates, rows), NaN at missed visits."""
        size = int(np.clip(_MOST_DRAWS // self.values.size, 50, 1000))
        draws = np.array(self.distribution.sample(self.rng(1), size))
        return np.where(np.isnan(self.values)[:, None], np.nan, draws)

    @cached_property
    def intervals(self) -> tuple[Array, Array]:
        """The (lower, upper] in which each true value lies; equal ends where it has a density."""
        y, outcome, half = self.y, self.outcome, (self.model.rounded or 0) / 2
        at_atom = (y == 0) & self.response.law.atom
        below = 0.5 if self.support.discrete else half or np.where(at_atom, TINY, 0.0)
        lower, upper = y - below, y + half
        if self.support.discrete and (transform := self.response.transform):
            steps = transform.sign * np.array([[-0.5], [0.5]])  # halfway to the next counts
            lower, upper = transform.inverse(self.modelled + steps)
        if outcome.lower is None or outcome.upper is None:
            return lower, upper
        exact = outcome.exact
        return np.where(exact, lower, outcome.lower), np.where(exact, upper, outcome.upper)

    def patterns(self, *further: Array) -> Array:
        """A code from 0 for each combination of the covariates and any further columns."""
        patterns = np.zeros(self.count, dtype=int)
        for column in (*(self.data[name] for name in self.covariates), *further):
            codes, levels = pd.factorize(column, use_na_sentinel=False)
            patterns = pd.factorize(patterns * len(levels) + codes)[0]
        return patterns

    @property
    def has_distribution(self) -> bool:
        """Whether tail probabilities are known. A user's family may have only a density."""
        if self.support.single:
            return bool(self.support.discrete or self.family.logcdf or self.family.logsf)
        return bool(self.family.sample)

    @property
    def is_given_effects(self) -> bool:
        return bool(self.model.random_terms)

    @property
    def is_censored(self) -> bool:
        return not self.outcome.exact.all()

    @property
    def is_binary(self) -> bool:
        return self.support.trials and self.has_single_trials

    @property
    def has_single_trials(self) -> bool:
        """Whether each row is one success or failure, or one label."""
        return (self.support.trials or self.support.levels) and bool((self.trials == 1).all())

    @property
    def is_one_family(self) -> bool:
        """Whether it has no mixture or extra zeros."""
        return self.model.components == 1 and not self.model.zero

    @property
    def is_unmodified(self) -> bool:
        """Whether each row has the family's own density."""
        is_hidden = self.model.is_truncated or self.model.rounded or self.is_censored
        return self.is_one_family and not is_hidden

    @cached_property
    def is_plain_counts(self) -> bool:
        """Whether the counts are multinomial, binomial or Poisson, judged by their variance."""
        support = self.support
        if not (support.discrete and self.is_unmodified) or support.columns or self.model.transform:
            return False
        if support.levels or len(self.model.parameters) > 1:
            return support.levels
        mean = self.means[0]
        plain = mean * (1 - mean / self.trials) if support.trials else mean
        return bool(np.allclose(self.distribution.variance(), plain, rtol=_VARIANCE_RTOL))

    def cells(self) -> tuple[Array, Array]:
        """Observed and expected counts, with a binomial's failures below its successes."""
        if not self.support.trials:
            return self.values, self.means
        observed, expected = (np.vstack([x, self.trials - x]) for x in (self.values, self.means))
        return observed, expected.clip(0)

    @property
    def dispersion_name(self) -> str:
        """The parameter that scales the deviance of a continuous family, such as sigma; else empty."""
        names = list(self.family.by_name)
        return names[1] if len(names) > 1 and not self.support.discrete else ""

    @property
    def has_known_errors(self) -> bool:
        """Whether the errors are normal, with a spread that is a number or comes from columns."""
        if not (self.family.least_squares and self.is_unmodified):
            return False
        match self.model.rules.get(self.dispersion_name):
            case Formula() as rule:
                return not (rule.intercept or rule.terms or rule.random)
            case Node() as rule:
                return set(expression.symbols(rule)) <= set(self.likelihood.covariates)
            case rule:
                return rule is not None

    @property
    def error_columns(self) -> set[str]:
        """Those that give known errors, and have no part in the mean."""
        if not self.has_known_errors:
            return set()
        rules = dict(self.model.rules)
        own = _names_in(rules.pop(self.dispersion_name))
        return own.difference(*map(_names_in, rules.values()))


def _names_in(rule: Rule) -> set[str]:
    if isinstance(rule, Node):
        return set(expression.symbols(rule))
    return set(rule.columns if isinstance(rule, Formula) else ())
