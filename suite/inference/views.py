"""Seeing the likelihood: the curve of one parameter, and the contour of two."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from suite.errors import InputError, listed
from suite.families.links import Link
from suite.fitting import Scaling, Solution
from suite.fitting.targets import (
    Estimands,
    Functions,
    Targets,
    at_point,
    in_order,
    limits_of,
    natural,
)
from suite.inference.entries import Entry, attributes
from suite.inference.intervals import chi_square_ends
from suite.inference.profile import EDGE, Profiler, profile_ends
from suite.numerics import Array
from suite.results import Result
from suite.spec.syntax import parse

MOST_POINTS = 250_000


@dataclass(eq=False, repr=False)
class Profile(Result):
    """`table` has each `value`, the highest `loglik` there, and its likelihood `relative` to the
    `maximum`. `log_scale` says that the values are best drawn on a log axis."""

    model: str
    name: str
    table: pd.DataFrame
    estimate: float
    lower: float
    upper: float
    level: float
    maximum: float
    log_scale: bool
    cutoff: float  # the log-likelihood at the ends of the interval

    def to_dict(self) -> Entry:
        keys = ("model", "name", "estimate", "lower", "upper", "level", "maximum", "cutoff")
        return attributes(self, *keys) | {"curve": self.table.to_dict("records")}


@dataclass(eq=False, repr=False)
class Contour(Result):
    """`table` holds the highest loglik, with the first parameter down and the second across."""

    model: str
    names: tuple[str, ...]
    table: pd.DataFrame
    estimates: tuple[float, ...]
    level: float
    maximum: float
    log_scales: tuple[bool, ...]
    scaling: Scaling

    def cutoff_at(self, level: float) -> float:
        """The log-likelihood on the rim of the joint confidence region."""
        return self.maximum - self.scaling.deviance(level, 2) / 2

    @property
    def cutoff(self) -> float:
        return self.cutoff_at(self.level)

    def to_dict(self) -> Entry:
        keys = ("model", "names", "estimates", "level", "maximum", "cutoff")
        values = [self.table.index.tolist(), self.table.columns.tolist()]
        grid = {"values": values, "loglik": self.table.to_numpy().tolist()}
        return attributes(self, *keys) | grid


class Axis(NamedTuple):
    """The part of a target's range that is worth showing. Only `scale` is on the link's scale."""

    link: Link
    estimate: float
    interval: Array
    span: Array
    scale: float

    @property
    def log_scale(self) -> bool:
        is_positive = (self.link.lower, self.link.upper) == (0, np.inf)
        return bool(is_positive and 0 < 50 * self.span[0] < self.span[1])

    def grid(self, points: int) -> Array:
        return (np.geomspace if self.log_scale else np.linspace)(self.span[0], self.span[1], points)


def axes_of(profiler: Profiler, which: Array, level: float) -> list[Axis]:
    fit, targets = profiler.fit, profiler.targets
    root = fit.scaling.deviance(level) ** 0.5
    roots = np.repeat([root, max(root + 0.8, 3.3 * fit.scaling.c_hat**0.5)], len(which))
    near, wide = np.split(profile_ends(profiler, np.tile(which, 2), roots), 2, axis=1)
    gradient = at_point(targets, fit.theta, which).gradient
    if (of_spread := fit.scaling.on_spread(gradient) != 0).any():
        near[:, of_spread] = chi_square_ends(fit, targets, which[of_spread], level)
    limits, axes = limits_of(fit.theta, fit.verdict, targets, which), []
    for j, link in enumerate(targets.links[at] for at in which):
        marks = np.r_[limits[j], near[:, j], wide[:, j]]
        marks = marks[np.isfinite(marks)] if np.isfinite(marks).any() else np.zeros(1)
        extent = float(np.ptp(marks) or 3 * np.linalg.norm(gradient[j]) or 1.0)
        beyond = np.array([marks.min(), marks.max()]) + np.array([-2, 2]) * extent
        shown = [limits[j], *near[:, j], *wide[:, j], *beyond]
        values = natural([link], np.array(shown)[:, None])[:, 0]
        estimate, interval, span, spare = np.split(values, [1, 3, 5])
        span = np.sort(np.where(np.isfinite(span), span, spare))
        scale = min(extent / 3, 3 * float(np.linalg.norm(gradient[j])) or np.inf)
        axes.append(Axis(link, estimate[0], in_order(interval), span, scale))
    return axes


@np.errstate(all="ignore")
def linked(link: Link, values: Array) -> Array:
    """The values on the link's scale, where an end of the domain becomes a finite point next to
    it."""
    near = link.forward(np.where(values == link.lower, values + EDGE, values - EDGE))
    is_edge = np.isin(values, (link.lower, link.upper))
    return np.where(is_edge, np.asarray(near), np.asarray(link.forward(values)))


def checked(values: ArrayLike, name: str, link: Link) -> Array:
    """The user's values of a parameter, refused unless they are in its range."""
    try:
        numbers = np.asarray(values, dtype=float).ravel()
    except TypeError, ValueError:
        numbers = np.array([])
    inside = np.isfinite(numbers) & (numbers >= link.lower) & (numbers <= link.upper)
    if not (0 < len(numbers) <= MOST_POINTS and inside.all()):
        raise InputError(
            f"the values of {name} must be finite numbers from {link.lower:g} to {link.upper:g}, "
            f"at most {MOST_POINTS:,} of them. Correct them, or leave them out."
        )
    return numbers


def _targets(fit: Solution, names: list[str | None]) -> tuple[Targets, Array]:
    """Estimands by name, or else expressions in them."""
    estimands = Estimands(fit.likelihood)
    if None in names and fit.size > 1:
        raise InputError(f"name the parameter to show: one of {listed(estimands.names)}.")
    texts = [str(name or next(reversed(estimands.names), "")) for name in names]
    known = {*estimands.names, *(estimand.term for estimand in fit.likelihood.estimands)}
    if all(text in known or parse(text).kind == "name" for text in texts):
        return estimands, np.array([estimands.position(text) for text in texts])
    quoted = {text: f"`{text}`" if text in known else text for text in texts}
    functions = Functions(estimands, quoted)
    return functions, np.array([functions.names.index(text) for text in texts])


def _prepared(
    fit: Solution, names: list[str | None], points: int, level: float
) -> tuple[Profiler, Array, list[Axis]]:
    most = int(MOST_POINTS ** (1 / len(names)))
    if not isinstance(points, int | np.integer) or not 3 <= points <= most:
        raise InputError(f"points must be a whole number from 3 to {most:,}, not {points!r}.")
    fit.require_maximum("a profile")
    targets, which = _targets(fit, names)
    if len(names) > min(fit.size, len(set(which))):
        raise InputError("a contour needs two different free parameters. Use profile for one.")
    profiler = Profiler(fit, targets)
    return profiler, which, axes_of(profiler, which, level)


def profile(
    fit: Solution, name: str | None, values: ArrayLike | None, points: int, level: float
) -> Profile:
    profiler, which, (axis,) = _prepared(fit, [name], points, level)
    name = profiler.targets.names[which[0]]
    if values is None:
        values = np.unique(np.r_[axis.grid(points), axis.estimate])
        values = values[np.isfinite(values)]
    values = checked(values, name, axis.link)
    loglik = profiler.heights(which, linked(axis.link, values)[:, None], np.array([axis.scale]))
    top, (lower, upper) = profiler.top, axis.interval
    table = pd.DataFrame({"value": values, "loglik": loglik, "relative": np.exp(loglik - top)})
    return Profile(
        fit.name,
        name,
        table,
        axis.estimate,
        lower,
        upper,
        level,
        top,
        axis.log_scale,
        top - fit.scaling.deviance(level) / 2,
    )


def contour(fit: Solution, a: str, b: str, points: int, level: float) -> Contour:
    profiler, which, axes = _prepared(fit, [a, b], points, level)
    names = tuple(profiler.targets.names[j] for j in which)
    grids = [pd.Index(axis.grid(points), name=name) for axis, name in zip(axes, names)]
    sides = (linked(axis.link, grid.to_numpy()) for axis, grid in zip(axes, grids))
    aims = np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1).reshape(-1, 2)
    loglik = profiler.heights(which, aims, np.array([axis.scale for axis in axes]))
    table = pd.DataFrame(loglik.reshape(points, points), *grids)
    estimates, log_scales = zip(*((axis.estimate, axis.log_scale) for axis in axes))
    return Contour(fit.name, names, table, estimates, level, profiler.top, log_scales, fit.scaling)
