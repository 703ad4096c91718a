"""The parametric bootstrap of a likelihood-ratio statistic."""

import numpy as np

from suite.comparison.options import Options
from suite.fitting.fit import Fit
from suite.fitting.refit import suprema
from suite.fitting.settings import seeded_tasks
from suite.numerics.jet import Array

_CELLS = 250_000  # simulated values, times starts, in one task


def null_statistics(null: Fit, alternative: Fit, replicates: int, options: Options) -> Array:
    """The statistic on data drawn from the fitted null; NaN where a refit failed."""
    fits = tuple(fit.portable() for fit in (null, alternative))
    cells = int(null.likelihood.expanded().n) * len(alternative.likelihood.starts)
    tasks = seeded_tasks(replicates, _CELLS // cells, options.seed)
    return np.concatenate(options.workers.map(_replicate, fits, tasks))


def _replicate(fits: tuple[Fit, ...], task: tuple[int, np.random.SeedSequence]) -> Array:
    count, seed = task
    null = fits[0]
    source = null.likelihood.expanded()
    outcome = source.simulate(null.theta, np.random.default_rng(seed), count)
    logliks = []
    for fit in fits:
        own = fit.likelihood.response.adopt(outcome, source.response)
        logliks.append(suprema(fit, fit.likelihood.expanded().with_outcome(own)))
    # The null's estimate is a point of the alternative too, so the difference is at least 0.
    return np.maximum(2 * (logliks[1] - logliks[0]), 0.0)
