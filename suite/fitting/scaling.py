"""How errors, intervals and tests allow for a scale that was estimated from the residuals."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from suite.likelihood import Objective
from suite.numerics import Array, Num


@dataclass(frozen=True)
class Scaling:
    """Variances are `factor` times the inverse information, and that factor has `df` degrees of
    freedom. The default is plain large-sample theory.

    In a least-squares model the factor is n / (n - p), and leaves out log sigma, which is
    `theta[spread]`. Otherwise it is c-hat. Arrays describe several models at once.
    """

    factor: Num = 1.0
    df: Num = math.inf
    spread: int | None = None

    @classmethod
    def of(cls, objective: Objective, n: float | None = None) -> Self:
        """A model's own, on its own rows or on `n` like them."""
        form, n = objective.likelihood.least_squares, n or objective.n
        df = n - (objective.size - 1)
        if form is None or objective.estimator != "ML" or df <= 0:
            return cls()
        return cls.of_least_squares(n, df, form.spread)

    @classmethod
    def of_least_squares(cls, n: float, df: Num, spread: int | None) -> Self:
        return cls(n / df, df, spread)

    @property
    def is_least_squares(self) -> bool:
        return self.spread is not None

    @property
    def c_hat(self) -> float:
        return 1.0 if self.is_least_squares else self.factor

    def covariance(self, observed: Array) -> Array:
        if self.factor == 1:
            return observed
        scale = np.where(np.arange(len(observed)) == self.spread, 1.0, math.sqrt(self.factor))
        return observed * scale * scale[:, None]

    def critical(self, level: float) -> Num:
        """The half-width of an interval in standard errors: Student's t, or the normal's."""
        tail = (1 + level) / 2
        return np.where(np.isinf(self.df), special.ndtri(tail), special.stdtrit(self.df, tail))[()]

    def deviance(self, level: float, count: int = 1) -> float:
        """Twice the fall in log-likelihood at the rim of a region for `count` coefficients."""
        if math.isinf(self.df):
            return self.factor * float(special.chdtri(count, 1 - level))
        quantile = count * float(special.fdtri(count, self.df, level))
        if self.is_least_squares:
            return self.factor * self.df * math.log1p(quantile / self.df)
        return self.factor * quantile

    def with_df(self, df: Num) -> Self:
        return replace(self, df=df)

    def spread_ends(self, level: float) -> tuple[Num, Num]:
        """What the chi-square interval adds to the maximum likelihood estimate of log sigma."""
        n, tail = self.factor * self.df, (1 - level) / 2
        lower, upper = (np.log(n / special.chdtri(self.df, p)) / 2 for p in (tail, 1 - tail))
        return lower, upper

    def on_spread(self, gradient: Array) -> Array:
        """Each quantity's slope in log sigma if it depends on nothing else, and otherwise 0."""
        if self.spread is None:
            return np.zeros(gradient.shape[:-1])
        alone = ~np.delete(gradient, self.spread, axis=-1).any(-1)
        return np.where(alone, gradient[..., self.spread], 0.0)

    def f_test(self, statistic: Num, count: int) -> tuple[Num, Num]:
        """F and its p for `count` coefficients, from twice their gain in log-likelihood."""
        f = statistic / self.factor / count
        if self.is_least_squares:
            with np.errstate(over="ignore"):
                f = np.expm1(statistic / (self.factor * self.df)) * self.df / count
        return f, special.fdtrc(count, self.df, f)

    def studentized(self, theta: Array, replicates: Array, rng: np.random.Generator) -> Array:
        """Refits to data drawn at theta, moved so that their percentiles allow for this scale.

        Each is divided by its own estimate of sigma, which makes a linear model's intervals exact.
        """
        moves = replicates - theta
        if self.spread is not None:
            log_ratio = moves[:, [self.spread]]
            moves = moves * np.exp(-log_ratio)
            moves[:, [self.spread]] = -log_ratio
        elif math.isfinite(self.df):
            moves = moves / np.sqrt(rng.chisquare(self.df, (len(moves), 1)) / self.df)
        return theta + moves * math.sqrt(self.c_hat)

    def to_dict(self) -> dict[str, float]:
        entry = {"c_hat": self.c_hat} if self.c_hat > 1 else {}
        return entry | {"error_df": self.df} if math.isfinite(self.df) else entry

    def one_sided_p(self, statistic: Num, count: int) -> Num:
        """The p of `count` coefficients of a least-squares model, of which one starts on its bound.
        Half of the null's data sets keep it there, which returns a degree of freedom to the error.
        For one coefficient this is the one-sided t test."""
        held = self.of_least_squares(self.factor * self.df, self.df + 1, self.spread)
        if_held = held.f_test(statistic, count - 1)[1] if count > 1 else 0
        return (self.f_test(statistic, count)[1] + if_held) / 2
