"""Whether a function's values are a density or a probability of the response, with every constant.

The function does not say where the response can lie, and its formula may go on beyond there. So
only two things convict it: more than all the mass within the range of the data, or less than all
of it anywhere.
"""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from suite.families.integral import TOLERANCE, LogDensity, integrate
from suite.kinds.custom.function import Fault, Function, agree
from suite.likelihood import Event
from suite.numerics import ROUNDING, Array

_CHECKED = 3  # rows, which span the response
_POINTS = 40  # of a coarse grid, for a function that takes a call for each
_COARSE = 0.05  # the error allowed for on that grid
_BESIDE = 1e-6  # a distance from the response, as a share of its range
_MOST_TRIALS = 1_000
_BEYOND = 100  # counts past twice the trials, by which a count with no limit has little mass left


@dataclass(frozen=True, eq=False)
class Responses:
    """The function's value for a row, had its response, the column `name`, been another."""

    function: Function
    p: Mapping[str, float]
    name: str

    def together(self, row: int, points: Array) -> Array:
        """In one call, if a row's value needs no other row."""
        copies = self._rows(np.full(len(points), row)).assign(**{self.name: points})
        return self._values(copies) if len(points) else points

    def alone(self, row: int, points: Array) -> Array:
        """A call each, if the function returns the sum of such values."""
        return np.array([self.together(row, point)[0] for point in points[:, None]])

    def in_place(self, row: int, points: Array) -> Array:
        """A call each, if it needs other columns of the other rows, as for their mean."""
        return np.array([self._changed(row, point)[row] for point in points])

    def are_separate(self, rows: Array) -> bool:
        values = self._values(self.function.frame)
        return len(values) > 1 and agree(self._values(self._rows(rows)), values[rows])

    def is_sum(self) -> bool:
        first, *rest = range(len(self.function.frame))
        whole = self._values(self.function.frame)
        return len(whole) == 1 and agree(
            self._values(self._rows([first])) + self._values(self._rows(rest)), whole
        )

    def changes_only_itself(self, row: int, point: float) -> bool:
        before, after = self._values(self.function.frame), self._changed(row, point)
        return np.flatnonzero(~np.isclose(after, before, ROUNDING, ROUNDING)).tolist() == [row]

    def _rows(self, rows: Array | list[int]) -> pd.DataFrame:
        return self.function.frame.iloc[rows].reset_index(drop=True)

    def _changed(self, row: int, point: float) -> Array:
        frame = self.function.frame
        column = np.where(np.arange(len(frame)) == row, point, frame[self.name])
        return self._values(frame.assign(**{self.name: column}))

    def _values(self, frame: pd.DataFrame) -> Array:
        return self.function.on(frame).values(self.p)


@np.errstate(all="ignore")
def wrong_mass(function: Function, p: Mapping[str, float], other: Event) -> str | None:
    """Why the function cannot stand beside a model of the `other` event, if that can be shown."""
    name, *more = other.columns
    y = other.rows.data[name]
    if more or name not in function.frame or not isinstance(y, np.ndarray):
        return None
    exact = np.arange(len(y)) if other.censored is None else np.flatnonzero(other.censored.exact)
    if other.has_atom:
        exact = exact[y[exact] != 0]
    if not len(order := exact[np.argsort(y[exact])]):
        return None
    rows = order[np.linspace(0, len(order) - 1, _CHECKED + 2, dtype=int)[1:-1]]
    responses, seen = Responses(function, p, name), y[order]
    try:
        if responses.are_separate(rows):
            at, wrong = responses.together, _by_integral
        elif responses.is_sum():
            at, wrong = responses.alone, _on_grid
        elif all(responses.changes_only_itself(x, seen[-int(y[x] < seen[-1])]) for x in rows):
            at, wrong = responses.in_place, _on_grid
        else:
            return None
        for row in rows:
            is_discrete = not np.broadcast_to(np.asarray(other.has_density), len(y))[row]
            step = (other.step or 1.0) if is_discrete else None
            logpdf = functools.partial(at, row)
            found = wrong(logpdf, seen, y[row], step)
            if not found and other.trials is not None:
                found = _over_trials(logpdf, int(np.broadcast_to(other.trials, len(y))[row]))
            if found:
                what = "probabilities sum" if is_discrete else "density integrates"
                return f"for {function.where(row)} its {what} to {found} over {name}, not to 1"
    except Fault:  # it takes only the values that it has seen
        pass
    return None


def _by_integral(logpdf: LogDensity, seen: Array, own: float, step: float | None) -> str | None:
    """The mass, if it is not 1. A discrete response is whole `step`s from the row's `own`."""
    origin, scale = (own, step) if step else (0.0, 1.0)
    seen = np.unique(np.rint((seen - origin) / scale) if step else seen)
    seen, ends = seen[:: max(1, len(seen) // 100)], seen[[0, -1]]

    def in_steps(points: Array) -> Array:
        return logpdf(origin + scale * points)

    within = integrate(in_steps, ends[0], ends[1], bool(step), seen, ends)
    if within.least > 1 + TOLERANCE:
        return f"at least {within.least:.4g}"
    overall = integrate(in_steps, -np.inf, np.inf, bool(step), seen, ends)
    return f"{overall.value:.4g}" if overall.most < 1 - TOLERANCE else None


def _on_grid(logpdf: LogDensity, seen: Array, own: float, step: float | None) -> str | None:
    """As `_by_integral`, from a lower bound that takes few points."""
    span = seen[-1] - seen[0]
    if step:
        points = own + step * np.arange(-_POINTS, _POINTS)
        least = _density(logpdf, points[(points >= seen[0]) & (points <= seen[-1])]).sum()
    elif span and not _density(logpdf, own + _BESIDE * span * np.array([-1, 1])).any():
        return "0"
    else:
        near = span * np.linspace(0, 1, _POINTS) ** 3
        points = np.unique(np.r_[own - near, own + near].clip(seen[0], seen[-1]))
        density = _density(logpdf, points)
        least = np.minimum(density[1:], density[:-1]) @ np.diff(points)
    return f"at least {least:.4g}" if least > 1 + _COARSE else None


def _over_trials(logpdf: LogDensity, trials: int) -> str | None:
    """A binomial without its coefficient has too little mass up to the trials, and any amount
    beyond. A count with no limit, such as Poisson's, has just the rest there."""
    if trials > _MOST_TRIALS:
        return None
    within = _density(logpdf, np.arange(trials + 1.0)).sum()
    if within > 1 - TOLERANCE:
        return None
    overall = within + _density(logpdf, np.arange(trials + 1.0, 2 * trials + _BEYOND)).sum()
    return None if 1 - _COARSE < overall < 1 + TOLERANCE else f"{within:.4g}"


def _density(logpdf: LogDensity, points: Array) -> Array:
    return np.nan_to_num(np.exp(logpdf(points)), posinf=np.inf)
