"""Estimates, errors and intervals of any targets, by any method."""

from typing import NamedTuple

import numpy as np

from suite.errors import listed
from suite.families.links import IDENTITY, INVERSE, SQRT, Link
from suite.fitting import Scaling, Solution
from suite.fitting.targets import (
    Functions,
    Targets,
    at_point,
    in_order,
    is_loose,
    limits_of,
    natural,
)
from suite.inference.method import Method
from suite.inference.profile import Profiler, profile_ends
from suite.inference.ranges import Wald, ends_in_range
from suite.inference.resample import Replicates, percentiles
from suite.inference.satterthwaite import error_df
from suite.inference.wald import COLUMNS, delta_variances, slopes_of
from suite.likelihood.bounds import within_bounds
from suite.numerics import TINY, Array, Num


class Inferred(NamedTuple):
    """Results on the targets' own scales. `jacobian` is in theta, and NaN where `se` is."""

    estimate: Array
    se: Array
    lower: Array
    upper: Array
    jacobian: Array
    notes: list[str]
    df: Array | None = None  # where each error has degrees of freedom of its own

    @property
    def columns(self) -> dict[str, Array]:
        own = {} if self.df is None else {"df": np.where(np.isinf(self.df), np.nan, self.df)}
        return dict(zip(COLUMNS, self[:4])) | own


@np.errstate(all="ignore")
def infer(
    fit: Solution, targets: Targets, method: Method, level: float, link: Link | None = None
) -> Inferred:
    """The estimates, errors and intervals of the targets; NaN for an aliased estimand.

    `link` is the scale of the Wald intervals of functions.
    """
    links, exists = targets.links, ~targets.aliased
    centre, gradient, _ = at_point(targets, fit.theta)
    is_firm = exists & ~is_loose(fit.verdict.flat, gradient) & np.isfinite(centre)
    if fit.verdict.flat is not None:  # a function whose argument has run off has no slope left
        is_firm &= gradient.any(1)
    gradient = np.where(is_firm[:, None], gradient, np.nan)
    covariance, scaling, notes = method.covariance_of(fit), fit.scaling, method.notes
    size = np.abs(gradient).max(1, initial=TINY)  # the variance of 1e-200 would underflow
    se = size * np.sqrt(delta_variances(gradient / size[:, None], covariance).clip(0))
    se = np.where(is_firm, se, np.nan)  # with no free parameter, no gradient carries the NaN
    if scaling.c_hat > 1 and method.errors == "observed":
        notes += [f"Errors and intervals are scaled by c-hat, {scaling.c_hat:.4g}."]
    df = error_df(fit, gradient)
    critical = np.broadcast_to(scaling.with_df(df).critical(level), len(links))
    if method.intervals == "profile":
        ends = np.full((2, len(links)), np.nan)
        which = np.flatnonzero(exists)
        roots = np.broadcast_to(profile_roots(scaling, df, level), len(links))
        ends[:, which] = profile_ends(Profiler(fit, targets), which, roots[which])
        if lost := _names(targets, exists & np.isnan(ends).any(0)):
            notes += [f"The profile of {lost} could not be followed to an end, left empty."]
    elif method.replicates:
        is_firm &= np.isfinite(se)
        values = _replicated(targets, method.replicates)
        ends = np.where(is_firm, percentiles(values, level), np.nan)
        notes += _losses(targets, np.isnan(values) & is_firm, method.replicates, level)
        if loose := _names(targets, exists & ~is_firm):
            notes += [f"A bootstrap fails at an edge, so it gives none for {loose}; use profile."]
    else:
        ends = centre + critical * se * np.array([[-1], [1]])
        if isinstance(targets, Functions):
            for j in np.flatnonzero(np.isfinite(se)).tolist():
                ends[:, j], scale = ends_in_range(
                    targets, j, Wald(fit.theta, covariance, float(critical[j])), link
                )
                if scale is not IDENTITY:
                    notes += [
                        f"The interval of {targets.names[j]} is made on the {scale.name} scale."
                    ]
    of_spread = np.flatnonzero(is_firm & (scaling.on_spread(gradient) != 0))
    if len(of_spread) and method.errors == "observed" and not (method.replicates or link):
        ends[:, of_spread] = chi_square_ends(fit, targets, of_spread, level)
    # The square root and the inverse are monotone on one side of zero only.
    sided = np.array([link in (SQRT, INVERSE) for link in links], dtype=bool)
    ends = np.where(sided & (ends * centre < 0), np.copysign(0.0, centre), ends)
    slopes = slopes_of(links, centre)
    estimate = natural(links, np.where(exists, limits_of(fit.theta, fit.verdict, targets), np.nan))
    lower, upper = in_order(natural(links, ends))
    if fit.likelihood.bounded and not isinstance(targets, Functions):
        estimate, lower, upper = within_bounds(fit.likelihood, fit.theta, estimate, lower, upper)
    found = estimate, se * np.abs(slopes), lower, upper, gradient * slopes[:, None]
    return Inferred(*found, notes, df if np.ndim(df) else None)


def profile_roots(scaling: Scaling, df: Num, level: float) -> Num:
    """The root of the deviance at the ends of intervals. With a `df` of its own, a target takes
    the one that makes the interval of a linear model exact."""
    plain = scaling.deviance(level) ** 0.5
    if not np.ndim(df):
        return plain
    own = np.sqrt(df * np.log1p(scaling.with_df(df).critical(level) ** 2 / df))
    return np.where(np.isfinite(df), own, plain)


def chi_square_ends(fit: Solution, targets: Targets, which: Array, level: float) -> Array:
    """The exact interval of targets that depend only on the sigma of a least-squares model."""
    axis = np.arange(fit.size) == fit.scaling.spread
    points = (fit.theta + end * axis for end in fit.scaling.spread_ends(level))
    return in_order(np.array([at_point(targets, theta, which).value for theta in points]))


def _names(targets: Targets, chosen: Array) -> str:
    return listed(np.array(targets.names)[chosen]) if chosen.any() else ""


def _replicated(targets: Targets, replicates: Replicates) -> Array:
    if not isinstance(targets, Functions):
        return replicates.linked
    columns = []
    for j in range(len(targets.names)):
        unknown = np.isnan(replicates.linked[:, targets.inputs(j)]).any(1)
        columns.append(np.where(unknown, np.nan, targets.values(replicates.theta, j)))
    return np.transpose(columns)


def _losses(targets: Targets, lost: Array, replicates: Replicates, level: float) -> list[str]:
    """Notes that count the replicates which gave no value, and what that can cost."""
    counts, failed, notes = lost.sum(0), replicates.failed, []
    if failed:
        notes += [f"{failed:,} could not be refitted."]
    if silent := _names(targets, counts > failed):
        notes += [f"Up to {counts.max() - failed:,} left {silent} undetermined."]
    if notes:
        held = 100 * level * (1 - counts.max() / len(lost))
        notes += [f"Those are left out, so each interval holds at least {held:.1f}% of all."]
    if counts.max() > len(lost) / 2:
        notes += ["Where over half are lost there is none."]
    return notes
