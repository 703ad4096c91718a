"""The reference distributions of a likelihood-ratio statistic: chi-square, F and bootstrap."""

import numpy as np
from scipy import special

from suite.fitting import Options
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.inference.fit import Fit
from suite.likelihood import Simulates
from suite.numerics import TOLERANCE, Array, Num
from suite.numerics.batching import SIMULATED_CELLS


def snapped(statistic: Num) -> Num:
    """The statistic, or exactly 0 where the two fits agree within the verifier's tolerance."""
    return np.where(statistic > 2 * TOLERANCE, statistic, 0.0)


def chi_square_p(statistic: Num, df: int, on_boundary: bool = False) -> Num:
    """The p-value; `on_boundary`, from the equal mixture of df - 1 and df (Self and Liang,
    1987)."""
    p = special.chdtrc(df, statistic)
    return (p + (special.chdtrc(df - 1, statistic) if df > 1 else 0)) / 2 if on_boundary else p


def f_test(statistic: Num, df: int, n: float, error_df: float) -> tuple[Num, Num]:
    """F and its p, which between normal linear models are a function of the statistic."""
    f = np.expm1(np.minimum(statistic / n, 700)) * error_df / df
    return f, special.fdtrc(df, error_df, f)


def null_statistics(null: Fit, alternative: Fit, replicates: int, options: Options) -> Array:
    """The statistic on data drawn from the fitted null; NaN where a refit failed."""
    fits = [null.portable(), alternative.portable()]
    cells = int(_expanded(null).n) * len(alternative.likelihood.starts)
    tasks = seeded_tasks(replicates, SIMULATED_CELLS // cells, options.seed)
    return np.concatenate(options.workers.map(_replicate, fits, tasks))


def _expanded(fit: Fit) -> Simulates:
    return fit.require(Simulates, "a bootstrap").expanded()


def _replicate(fits: list[Fit], task: tuple[int, np.random.SeedSequence]) -> Array:
    count, seed = task
    source = _expanded(fits[0])
    outcome = source.simulate(fits[0].theta, np.random.default_rng(seed), count)

    def loglik(fit: Fit) -> Array:
        own = _expanded(fit)
        batch = own.with_outcome(own.response.adopt(outcome, source.response))
        return refit(fit, batch, need="loglik").loglik

    null, alternative = map(loglik, fits)
    # The null's estimate is a point of the alternative too, so the difference is at least 0.
    return np.maximum(2 * (alternative - null), 0.0)
