"""Recording simulated values the way the real ones were recorded."""

import numpy as np

from suite.families.quantity import Shape
from suite.numerics import Array
from suite.response.outcome import Outcome


def censor_like(
    real: Outcome, values: list[Array], step: float | None, rng: np.random.Generator
) -> Outcome:
    """Round and censor new values by a scheme that does not depend on them.

    A censored row keeps its limit. Any other draws one from the Kaplan-Meier estimate of the
    limits beyond its own value (the conditional bootstrap of Davison and Hinkley, 1997, section
    3.5). A row known to an interval is inspected on a grid of such intervals.
    """
    y = values[0]
    if step:
        origin = real.values[0][real.exact.argmax()]
        values = [y := origin + step * np.round((y - origin) / step)]
    if real.lower is None or real.upper is None:
        return Outcome(values)
    seen, right, left = real.values[0], real.upper == np.inf, real.lower == -np.inf
    high = _limits(np.where(right, real.lower, real.upper), right, y.shape, rng)
    # An event that never comes can be recorded only if the study ends, here at its last time.
    last = np.where(right, real.lower, real.upper).max()
    high = np.where(np.isposinf(y).any(-1, keepdims=True), np.minimum(high, last), high)
    low = -_limits(-np.where(left, real.upper, real.lower), left, y.shape, rng)
    with np.errstate(all="ignore"):
        width = real.upper - real.lower
        gridded = np.isfinite(width) & (width > 0)
        top = np.where(gridded, seen + width * np.ceil((y - seen) / width), y)
        bottom = np.where(gridded, top - width, y)
    lower = np.where(y > high, high, np.where(y <= low, -np.inf, np.maximum(bottom, low)))
    upper = np.where(y > high, np.inf, np.where(y <= low, low, np.minimum(top, high)))
    return Outcome([np.where(lower == -np.inf, upper, lower)], lower, upper)


def _limits(times: Array, censored: Array, shape: Shape, rng: np.random.Generator) -> Array:
    """Each row's limit: its own if censored, else a Kaplan-Meier draw beyond its time."""
    distinct, index = np.unique(times, return_inverse=True)
    ended, at_risk = np.bincount(index, censored), np.bincount(index)[::-1].cumsum()[::-1]
    limits, survival = distinct[ended > 0], np.cumprod(1 - ended / at_risk)[ended > 0]
    reached = np.r_[1.0, survival][np.searchsorted(limits, times)]
    drawn = np.r_[limits, np.inf][np.searchsorted(-survival, -reached * rng.random(shape))]
    return np.where(censored, times, drawn)
