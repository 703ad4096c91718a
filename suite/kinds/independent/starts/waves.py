"""The frequencies of the waves in an expression."""

import numpy as np

from suite.numerics import ROUNDING, Array

_PEAKS = 12
_OVERSAMPLING = 8  # frequencies to a peak's width
_MOST_BINS = 2**18


def strongest(times: Array, values: Array) -> Array:
    """The angular frequencies of the periodogram's highest peaks. Times are put on a grid as fine
    as their least step, so that these are the slowest of their aliases."""
    steps, span = np.diff(np.unique(times)), np.ptp(times)
    width = max(steps.min(), np.median(steps) / 16, span / _MOST_BINS)
    scaled = (times - times.min()) / span
    detrended = values - np.polyval(np.polyfit(scaled, values, 1), scaled)
    binned = np.bincount((scaled * span / width).round().astype(int), detrended)
    size = 2 ** int(np.log2(_OVERSAMPLING * len(binned)) + 1)
    power = np.abs(np.fft.rfft(binned, size))
    peaks = np.flatnonzero((power[1:] >= power[:-1]) & (np.diff(power[1:], append=0.0) <= 0)) + 1
    return 2 * np.pi * peaks[np.argsort(-power[peaks])[:_PEAKS]] / (size * width)


def is_aliased(angles: Array) -> Array:
    """For each row of angles, whether the wave turns by over half a cycle between even the nearest
    two. If they are evenly spaced, a slower wave then takes the same values."""
    angles = np.sort(angles)
    steps = np.diff(angles)
    is_step = steps > ROUNDING * np.abs(angles[:, 1:])
    least = np.where(is_step, steps, np.inf).min(1, initial=np.inf)
    return (least > np.pi) & (least < np.inf)
