"""Starting values for capture histories."""

from collections.abc import Sequence

import numpy as np

from suite.kinds.recapture.predictors import Linear
from suite.likelihood import Likelihood
from suite.numerics import TOLERANCE, Array, maximize
from suite.numerics.batching import SEARCH_SEED

MOST_SEARCHED = 100_000  # cells of the designs, with which a search takes about a second
_RANDOM_STARTS = 16
_SPREAD = 3.0  # of their logits
_STEPS = 60


def even_odds(linear: Sequence[Linear]) -> Array:
    """The coefficients that bring every chance as near to one half as the offsets allow."""
    offsets = (np.where(np.isfinite(x.offset), x.offset, 0.0) for x in linear)
    return np.concatenate([x.nearest(-offset) for x, offset in zip(linear, offsets)])


def with_higher_maximum(likelihood: Likelihood, start: Array) -> Array:
    """The start, and a point near any maximum that is higher than the one it leads to.

    In sparse data a covariate may explain the same losses by survival or by recapture.
    """
    steps = np.random.default_rng(SEARCH_SEED).standard_normal((_RANDOM_STARTS, len(start)))
    starts = np.vstack([start, start + steps * _SPREAD / np.sqrt(len(start))])
    ends, point = maximize(likelihood, starts, _STEPS, TOLERANCE)
    best = point.value.argmax()
    is_higher = point.value[best] > point.value[0] + 10 * TOLERANCE
    return np.array([start, ends[best]] if is_higher else [start])
