"""The largest of all pairwise t statistics among some means (Tukey's studentized range).

SciPy's distribution takes one value at a time, and has no digits left in the far tail.
"""

import numpy as np
from scipy import special

from suite.numerics.batching import batches
from suite.numerics.jet import Array, Num

_REACH = 9.0  # standard deviations, past which a trapezoid rule has nothing left to add
_OFFSETS = np.linspace(-_REACH, _REACH, 91)
_SPREADS = 160  # nodes for the logarithm of the estimated spread
_SLOW_TAIL = 25.0  # that logarithm's density falls only as exp(df * t) to the left
_KNOWN = 1e9  # degrees of freedom that are as good as infinite


def tukey_p(statistic: Num, count: int, df: Num) -> Array:
    """The chance that some pair among `count` equal means has a larger t than this, in size."""
    size, df = np.broadcast_arrays(np.abs(np.atleast_1d(statistic)), np.minimum(df, _KNOWN))
    parts = batches(len(size), _SPREADS * len(_OFFSETS))
    return np.concatenate([_tail(size[part], count, df[part]) for part in parts]).clip(max=1.0)


def tukey_critical(level: float, count: int, df: Num) -> Array:
    """The half-width, in standard errors, of intervals that hold for all pairs together."""
    from scipy.optimize.elementwise import find_root

    def excess(size: Array, df: Array) -> Array:
        return np.log(tukey_p(size, count, df) / (1 - level))

    distinct, back = np.unique(np.minimum(df, _KNOWN), return_inverse=True)
    # Wider than the bounds of one test and of Bonferroni's, which meet for two means.
    bracket = (-special.stdtrit(distinct, (1 - level) / share) for share in (1 + level, count**2))
    return find_root(excess, tuple(bracket), args=(distinct,), tolerances={"xrtol": 1e-9}).x[back]


@np.errstate(all="ignore")
def _tail(size: Array, count: int, df: Array) -> Array:
    """The tail of the range, integrated over the log of the spread around the integrand's peak."""
    reach = _REACH / np.sqrt(2 * df)
    offsets = np.linspace(-reach - _SLOW_TAIL / df, reach, _SPREADS)
    logs = offsets - np.log1p(size**2 / df) / 2
    density, total = (np.exp(df * (t - np.expm1(2 * t) / 2)) for t in (logs, offsets))
    return (density * _range_tail(np.sqrt(2) * size * np.exp(logs), count)).sum(0) / total.sum(0)


def _range_tail(width: Array, count: int) -> Array:
    """The chance that `count` standard normal values span more than `width`."""
    largest = width[..., None] / 2 + _OFFSETS
    below = special.ndtr(largest)
    far_below = special.ndtr(largest - width[..., None]) / below
    some_far = -np.expm1((count - 1) * np.log1p(-far_below.clip(max=1.0)))
    density = count * np.exp(-(largest**2) / 2) / np.sqrt(2 * np.pi) * below ** (count - 1)
    return (density * some_far).sum(-1) * (_OFFSETS[1] - _OFFSETS[0])
