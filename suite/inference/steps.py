"""Quantiles that move in steps: those of counts, and of a Cox model.

Each is where a survival curve, averaged over the models, falls to 1 - share. Its interval is where
the edges of the curve's band do (Brookmeyer and Crowley 1982), and its error is the one that would
give an interval of that width.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.errors import InputError
from suite.inference import predict
from suite.inference.averaging import Ensemble
from suite.inference.delta import Estimated
from suite.inference.quantities import CountQuantile, Predictand
from suite.inference.survival import CHANCE, WithBaseline
from suite.inference.wald import COLUMNS
from suite.numerics import TIE, Array, Num, batches

IN_STEPS = CountQuantile, WithBaseline
MOST_CELLS = 200_000_000  # rows times events, in the curves that a quantile is read from
_DOUBLINGS = 52  # past which floats skip whole numbers


@np.errstate(all="ignore")
def step_quantiles(
    ensemble: Ensemble, predictands: list[Predictand], data: object, share: float
) -> pd.DataFrame:
    """estimate, se, lower and upper, for the rows that every model can predict."""
    read = ensemble.each(predictands, lambda predictand: _predictable(predictand, data))
    at = np.flatnonzero(np.bincount(np.concatenate([own for *_, own in read])) == len(read))
    rows = [own if len(own) == len(at) else own.take(np.isin(has, at)) for _, own, has in read]
    counts = [each for each in predictands if isinstance(each, CountQuantile)]
    curves = [each for each in predictands if isinstance(each, WithBaseline)]
    everything = read[0][0]
    found = np.full((len(COLUMNS), len(everything)), np.nan)
    if counts:
        found[:, at] = _of_counts(ensemble, counts, rows, share)
    else:
        found[:, at] = _of_times(ensemble, curves, rows, share)
    return pd.DataFrame(dict(zip(COLUMNS, found)), index=predict.index_of(everything))


def complete_rows(predictand: Predictand, data: object) -> tuple[Dataset, Array]:
    """All the rows, and the positions of those without a gap."""
    everything, complete = predict.new_rows(predictand.likelihood, data, predictand.columns)
    if not complete.any():
        raise InputError("every row to predict has a gap. Fill in the predictors.")
    return everything, np.flatnonzero(complete)


def _predictable(predictand: Predictand, data: object) -> tuple[Dataset, Dataset, Array]:
    """All the rows, those that it can predict, and their positions."""
    if isinstance(predictand, CountQuantile):
        return predict.choose(predictand.likelihood, predictand.point, data, predictand.columns)[:3]
    everything, at = complete_rows(predictand, data)
    return everything, everything.take(at), at


def _with_error(estimate: Array, lower: Array, upper: Array, critical: Num) -> Array:
    return np.array([estimate, (upper - lower) / (2 * critical), lower, upper])


def _of_times(
    ensemble: Ensemble, predictands: list[WithBaseline], rows: list[Dataset], share: float
) -> Array:
    """Models that compare share their strata and times."""
    first = predictands[0]
    stratum, found = first.stratum_of(rows[0]), np.empty((len(COLUMNS), len(rows[0])))
    if len(stratum) * max(len(curve.time) for curve in first.by_stratum) > MOST_CELLS:
        raise InputError(
            f"a quantile needs a curve for each row, and rows times events are limited to "
            f"{MOST_CELLS:,}. Give fewer rows."
        )
    for j in np.unique(stratum):
        inside, times = np.flatnonzero(stratum == j), np.r_[first.by_stratum[j].time, np.nan]
        for part in (inside[some] for some in batches(len(inside), len(times))):
            curves = ensemble.combined(
                [x.survival(own.take(part), x.by_stratum[j]) for x, own in zip(predictands, rows)]
            )
            critical = curves.critical(ensemble.level)
            edges = curves.value, *CHANCE.interval(curves.value, curves.se, critical)
            fallen = (np.c_[edge <= 1 - share + TIE, np.ones(len(part), bool)] for edge in edges)
            estimate, lower, upper = (times[each.argmax(1)] for each in fallen)
            found[:, part] = _with_error(estimate, lower, upper, np.mean(critical))
    return found


def _of_counts(
    ensemble: Ensemble, predictands: list[CountQuantile], rows: list[Dataset], share: float
) -> Array:
    rows_of, scale = dict(zip(predictands, rows)), predictands[0].scale

    def chances(counts: Array) -> Estimated:
        return ensemble.combined(ensemble.each(predictands, lambda x: x.past(counts, rows_of[x])))

    def has_fallen(edge: str, counts: Array) -> Array:
        return ~(chances(counts).columns(scale, ensemble.level)[edge][0] > 1 - share + TIE)

    estimate = _first_whole(partial(has_fallen, "estimate"), np.zeros(len(rows[0])))
    lower, upper = (_first_whole(partial(has_fallen, x), estimate) for x in ("lower", "upper"))
    there = chances(estimate)
    found = _with_error(estimate, lower, upper, np.ravel(there.critical(ensemble.level)))
    found[1:, np.isnan(there.se[0])] = np.nan
    is_known = np.all([each.is_known(rows_of[each]) for each in predictands], axis=0)
    return np.where(is_known, found, np.nan)


def _first_whole(holds: Callable[[Array], Array], start: Array) -> Array:
    """The least whole number at which a condition holds, sought outward from `start`, since far
    out in a tail a band is only rounding."""
    is_below = holds(start)
    near, far = start, start + np.where(is_below, -1, 1)
    for _ in range(_DOUBLINGS):
        if not (goes_on := holds(far) == is_below).any():
            break
        near, far = np.where(goes_on, far, near), np.where(goes_on, 2 * far - start, far)
    low, high = np.minimum(near, far), np.maximum(near, far)
    while ((high - low > 1) & ~goes_on).any():
        middle = np.ceil((low + high) / 2)
        found = holds(middle)
        low, high = np.where(found, low, middle), np.where(found, middle, high)
    return np.where(goes_on, np.nan, high) + 0.0
