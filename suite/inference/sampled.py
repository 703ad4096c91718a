"""A model with no usable maximum, such as a hierarchical one, summarized by its posterior draws."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import NoReturn

import numpy as np

from suite.backends import Estimate
from suite.errors import InputError, listed
from suite.fitting import Options, Solution, Verdict
from suite.inference.fit import Fit
from suite.inference.fit_summary import Summary
from suite.inference.intervals import Inferred
from suite.inference.sampling import Draws, sample
from suite.likelihood import Likelihood
from suite.likelihood.posterior import HasOwnPriors
from suite.numerics import Array
from suite.priors import objective_of


@dataclass(eq=False, repr=False)
class SampledFit(Fit):
    """Its estimates, errors and intervals are the posterior's means, standard deviations and
    quantiles. It has no `loglik` or `k`, and so no AIC."""

    draws: Draws = field(kw_only=True, default=None)  # type: ignore[assignment]

    @property
    def k(self) -> float:  # type: ignore[override]
        return np.nan

    @property
    def log_posterior(self) -> float:
        return np.nan

    @cached_property
    def _values(self) -> np.ndarray:
        theta = self.draws.theta.reshape(-1, self.size)
        return self.require(HasOwnPriors, "a posterior").values(theta)

    @cached_property
    def inferred(self) -> Inferred:
        values, tail = self._values, (1 - self.level) / 2
        lower, upper = np.quantile(values, [tail, 1 - tail], axis=0)
        return self.summarized(values.mean(0), values.std(0, ddof=1), lower, upper)

    def summarized(self, mean: Array, sd: Array, lower: Array, upper: Array) -> Inferred:
        notes = ["Estimates are posterior means, with standard deviations and credible intervals."]
        no_slopes = np.broadcast_to(np.nan, (len(mean), self.size))
        return Inferred(mean, sd, lower, upper, no_slopes, notes)

    @cached_property
    def notes(self) -> list[str]:
        cause = self.require(HasOwnPriors, "a posterior").lacks_mode
        notes = [f"It has no loglik or AIC: {cause}."]
        if doubts := self.draws.doubts:
            notes.append(f"Do not trust its estimates: {listed(doubts)}.")
        return notes

    def summary(self) -> Summary:
        entry = super().summary()
        entry.update(estimator=self.estimator, intervals="credible")
        return entry

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise InputError(
            f"model {self.name!r} is known only by its posterior draws, and that needs a maximum. "
            "Use its coefficients."
        )

    derive = with_intervals = require_ml = _refuse
    pointwise = covariance = property(_refuse)  # type: ignore[assignment]


def sampled_fit(name: str, likelihood: Likelihood, options: Options) -> SampledFit:
    """For the criteria that need only a posterior."""
    unfitted = Estimate(np.zeros(likelihood.size))
    solution = Solution(name, objective_of(likelihood), "pymc", unfitted, Verdict("ok"), np.nan)
    (draws,) = sample([solution], options.draws, options.chains, options.seed, options.workers)
    mean = Estimate(draws.theta.mean((0, 1)))
    summary = name, solution.objective, "pymc", mean, solution.verdict, np.nan
    return SampledFit(*summary, level=options.level, draws=draws)
