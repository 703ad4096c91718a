"""The parametric bootstrap of a likelihood-ratio statistic."""

import numpy as np

from suite.comparison.options import Options
from suite.fitting.fit import Fit
from suite.fitting.refit import suprema
from suite.numerics.jet import Array
from suite.numerics.threads import row_blocks

_CELLS = 250_000  # simulated values, times starts, in one task


def null_statistics(null: Fit, alternative: Fit, replicates: int, options: Options) -> Array:
    """The statistic on data drawn from the fitted null; NaN where a refit failed.

    Tasks and their seeds depend only on the problem, so any number of workers gives the same.
    """
    fits = tuple(fit.portable() for fit in (null, alternative))
    size = max(
        1, int(_CELLS // (null.likelihood.expanded().n * len(alternative.likelihood.starts)))
    )
    counts = [part.stop - part.start for part in row_blocks(replicates, size)]
    seeds = np.random.SeedSequence(options.seed).spawn(len(counts))
    return np.concatenate(options.workers.map(_replicate, fits, zip(counts, seeds)))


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
