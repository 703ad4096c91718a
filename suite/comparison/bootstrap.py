"""The parametric bootstrap of a likelihood-ratio statistic."""

import numpy as np

from suite.fitting import Options
from suite.fitting.options import seeded_tasks
from suite.fitting.refit import refit
from suite.inference.fit import Fit
from suite.likelihood import Simulates
from suite.numerics import Array
from suite.numerics.batching import SIMULATED_CELLS


def null_statistics(null: Fit, alternative: Fit, replicates: int, options: Options) -> Array:
    """The statistic on data drawn from the fitted null; NaN where a refit failed."""
    fits = tuple(fit.portable() for fit in (null, alternative))
    cells = int(_expanded(null).n) * len(alternative.likelihood.starts)
    tasks = seeded_tasks(replicates, SIMULATED_CELLS // cells, options.seed)
    return np.concatenate(options.workers.map(_replicate, fits, tasks))


def _expanded(fit: Fit) -> Simulates:
    return fit.require(Simulates, "a bootstrap").expanded()


def _replicate(fits: tuple[Fit, ...], task: tuple[int, np.random.SeedSequence]) -> Array:
    count, seed = task
    null = fits[0]
    source = _expanded(null)
    outcome = source.simulate(null.theta, np.random.default_rng(seed), count)
    logliks = []
    for fit in fits:
        own = _expanded(fit)
        batch = own.with_outcome(own.response.adopt(outcome, source.response))
        logliks.append(refit(fit, batch, need="loglik").loglik)
    # The null's estimate is a point of the alternative too, so the difference is at least 0.
    return np.maximum(2 * (logliks[1] - logliks[0]), 0.0)
