"""Where a spread goes to 0 or infinity: without bound on a group of rows, or toward a supremum."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import pandas as pd

from suite.data import Dataset
from suite.design import Design, solve_least_squares
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import BoundParameter, Values
from suite.numerics import ROUNDING, TIE, Array
from suite.numerics.jet import plain

_STEPS = 20  # of Gauss-Newton, which doubles its digits where an exact fit exists
_SHRINKAGE = 5.0  # in the log of a spread: twice this is still far above rounding
_GROWTH = 0.25  # in loglik for each unit of that; a row that is fitted exactly gains 0.5 or 1
_REACHED = 1e-3  # in the log of a spread: an expression this near its target can take that value

# A group's values at a point, with its spread multiplied by a factor; None if it cannot be.
_Scaled = Callable[[Block, Array, float], Values | None]


def ridge_coordinates(block: Block) -> list[int]:
    """The intercepts of the spreads and shapes of a truncated or censored family.

    Only part of it is seen, and that part may tend to another family, as a normal's far tail does
    to the exponential.
    """
    seen = block.observed
    if not (seen.is_truncated or seen.is_censored):
        return []
    others = list(block.family.by_name)[1:]
    spreads = (component[name] for component in block.parameters.components for name in others)
    return sorted({p.at.start for spread in spreads for p in spread.predictors})


def collapsed_core(block: Block, values: Values) -> str | None:
    """Names tails so heavy that the fit rests on hardly more rows than it can pass through."""
    tails, component = block.family.heavy_tails, block.parameters.components[0]
    seen = block.observed
    if not tails or component[tails.parameter].fixed is not None or seen.is_truncated:
        return None
    if seen.is_censored and not np.any(seen.lower == seen.upper):
        return None
    core = block.by_row(tails.core(values.first(component, tails.parameter))) @ block.frequencies
    if core > min(block.parameters.size - 0.5, block.frequencies.sum() / 2):
        return None
    return (
        f"it collapses onto {core:.0f} row(s), where the likelihood grows without bound; "
        f"fix {tails.parameter}"
    )


def meets_pole(block: Block, values: Values) -> bool:
    """Whether some row that has a density is where its family declares a collapse."""
    collapse, seen = block.family.collapse, block.observed
    assert collapse
    exact = seen.lower == seen.upper if seen.is_censored else True
    for component in block.parameters.components:
        own = {name: values.first(component, name) for name in block.family.by_name}
        if np.any(collapse.rows(seen.y, **own) & exact):
            return True
    return False


@np.errstate(all="ignore")
def exact_group(block: Block, data: Dataset, start: Array) -> str | None:
    """Names rows that have a spread of their own, and that the first parameter can fit exactly."""
    support = block.family.support
    if support.discrete or not support.single or block.model.components > 1:
        return None
    for spread in block.parameters.of_family[1:]:
        for rows, scaled in _groups_of(spread, block, data, start):
            rows = rows[block.frequencies[rows] > 0]
            if _grows(block, rows, scaled, start):
                return (
                    f"{len(rows)} row(s), from {data.where(rows[0])}, have their own "
                    f"{spread.name} and can be fitted exactly, so the likelihood grows "
                    f"without bound; merge their level with another, or simplify {spread.name}"
                )
    return None


def _groups_of(
    spread: BoundParameter, block: Block, data: Dataset, start: Array
) -> Iterator[tuple[Array, _Scaled]]:
    """Groups of rows that may have a spread of their own, each with the way to scale it."""
    if spread.design and not spread.design.is_constant:
        matrix = block.matrices[spread.predictors[0].index][0]
        noise, ones = _noise(block.rows), np.ones(block.rows)
        fitted = matrix.times(np.array([solve_least_squares(matrix, z, ones) for z in noise]))
        for rows in _own_groups(noise - fitted, _partitions(spread.design, data, fitted[0])):
            yield rows, partial(_scaled_predictor, spread)
    elif spread.tree:
        slopes = _log_spread(block, spread, start)[1]
        if np.isfinite(slopes).all():
            noise = _noise(block.rows)
            fitted = np.array([slopes @ _regressed(slopes, z) for z in noise])
            keys = [np.round(fitted[0] / TIE), *map(np.asarray, block.data.columns.values())]
            partitions = (pd.factorize(key)[0] for key in keys if key.shape == (block.rows,))
            for rows in _own_groups(noise - fitted, partitions):
                if len(rows) < block.rows:
                    yield rows, partial(_scaled_expression, spread, block, rows)


def _regressed(slopes: Array, target: Array) -> Array:
    """Least squares that does not depend on the units of the columns."""
    sizes = np.linalg.norm(slopes, axis=0)
    sizes[sizes == 0] = np.inf  # so that an idle coefficient gets not even rounding noise
    return np.linalg.lstsq(slopes / sizes, target, rcond=ROUNDING)[0] / sizes


def _noise(rows: int) -> Array:
    return np.random.default_rng(0).normal(size=(2, rows))


def _scaled_predictor(spread: BoundParameter, group: Block, point: Array, factor: float) -> Values:
    values, index = group.values(point[None]), spread.predictors[0].index
    values.etas[index] = spread.link.forward(spread.link.inverse(values.etas[index]) * factor)
    return values


def _scaled_expression(
    spread: BoundParameter, block: Block, rows: Array, group: Block, point: Array, factor: float
) -> Values | None:
    """By Gauss-Newton, holding the other rows' spread. An expression may well have a floor."""
    target = _log_spread(block, spread, point)[0].copy()
    for _ in range(2 * _STEPS):  # in small steps, so that a sum does not overshoot zero
        target[rows] += np.log(factor) / (2 * _STEPS)
        for _ in range(3):
            log, slopes = _log_spread(block, spread, point)
            if not np.isfinite(log.sum() + slopes.sum()):
                return None
            point = point + _regressed(slopes, target - log)
    is_reached = np.abs(target - _log_spread(block, spread, point)[0]).max() < _REACHED
    return group.values(point[None]) if is_reached else None


def _log_spread(block: Block, spread: BoundParameter, point: Array) -> tuple[Array, Array]:
    """Each row's log of an expression, and its derivatives in what the mean does not use."""
    component, values = block.parameters.components[0], block.values(point[None], order=1)
    log = values.of(component, spread.name).log
    slopes = block.jacobian(log)
    slopes[:, block.jacobian(values.of(component, block.family.first.name).eta).any(0)] = 0.0
    return block.by_row(plain(log)), slopes


def _own_groups(residuals: Array, partitions: Iterable[Array]) -> Iterator[Array]:
    """Groups of rows whose value a design can change while it holds all others.

    Such a group's indicator is in the span of the design, so any residuals sum to zero over it.
    """
    least = TIE * residuals.shape[1]  # well above what the ridge of a regression leaves in a sum
    yield from np.flatnonzero(np.abs(residuals).max(0) < least)[:, None]
    for labels in partitions:
        sums = np.abs([np.bincount(labels, own) for own in residuals]).max(0)
        for label in np.flatnonzero((sums < least) & (np.bincount(labels) > 1)):
            yield np.flatnonzero(labels == label)


def _partitions(design: Design, data: Dataset, keys: Array) -> Iterator[Array]:
    """The rows by each term's levels, by each column of two values, and by their `keys`."""
    dense, sparse = design.encoding.runs(data)
    for run in dense + sparse:
        if run.cell is not None:
            yield run.cell.clip(-1) + 1
        elif np.ndim(run.values):
            yield 1 * (run.values == run.values.min()) + 2 * (run.values == run.values.max())
    if len(design.encoding.factors) > 1 or design.numeric_width > 2:
        yield np.unique(np.round(keys / TIE), return_inverse=True)[1]


def _grows(block: Block, rows: Array, scaled: _Scaled, start: Array) -> bool:
    """Whether the likelihood of these rows, once fitted exactly, gains steadily as the spread
    goes to either end. Censored ones among them need only stay possible."""
    seen = block.observed
    exact = rows[seen.lower[rows] == seen.upper[rows]] if seen.is_censored else rows
    if block.law.atom:
        exact = exact[seen.y[exact] != 0]
    point = start
    for some in (exact[:4], exact[: len(start) + 1], exact):  # most groups fail on a few rows
        if not len(some) or (found := _fitted_exactly(block.part(some), point)) is None:
            return False
        point = found
    group = block.part(rows)

    def loglik(shift: float) -> float:
        values = scaled(group, point, shift)
        return np.sum(group.pointwise(values)) if values else np.nan

    shifts = np.exp(_SHRINKAGE * np.array([1, -1]))
    return any(loglik(shift**2) - loglik(shift) > _GROWTH * _SHRINKAGE for shift in shifts)


def _fitted_exactly(block: Block, point: Array) -> Array | None:
    """Coefficients at which the first parameter is at each row's response, if there are any."""
    family, y, last = block.family, block.observed.y, np.inf
    target = family.guess(y, lambda own: own) if family.guess else y
    mean = block.parameters.of_family[0]
    for _ in range(_STEPS):
        values = block.values(point[None], order=1)
        fitted = values.of(block.parameters.components[0], mean.name).eta
        gaps = mean.link.forward(target) - block.by_row(plain(fitted))
        size, slopes = float(np.linalg.norm(gaps)), block.jacobian(fitted)
        if size <= ROUNDING * np.linalg.norm(abs(plain(fitted)) + abs(slopes) @ abs(point)):
            return point
        if not (size < 0.9 * last or mean.tree) or not np.isfinite(size + slopes.sum()):
            break
        point, last = point + np.linalg.lstsq(slopes, gaps, rcond=TIE)[0], size
    return None
