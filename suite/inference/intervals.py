"""Estimates, errors and intervals of any targets, by any method."""

from typing import NamedTuple

import numpy as np

from suite.errors import listed
from suite.families.links import IDENTITY
from suite.fitting import Solution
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
from suite.inference.resample import Replicates, percentiles
from suite.inference.wald import COLUMNS, critical_value, delta_variances, slopes_of
from suite.numerics import Array


class Inferred(NamedTuple):
    """Results on the targets' own scales. `jacobian` is in theta, and NaN where `se` is."""

    estimate: Array
    se: Array
    lower: Array
    upper: Array
    jacobian: Array
    notes: list[str]

    @property
    def columns(self) -> dict[str, Array]:
        return dict(zip(COLUMNS, self[:4]))


@np.errstate(all="ignore")
def infer(fit: Solution, targets: Targets, method: Method, level: float) -> Inferred:
    """The estimates, errors and intervals of the targets; NaN for an aliased estimand."""
    links, exists = targets.links, ~targets.aliased
    centre, gradient, _ = at_point(targets, fit.theta)
    is_firm = exists & ~is_loose(fit.verdict.flat, gradient)
    gradient = np.where(is_firm[:, None], gradient, np.nan)
    se = np.sqrt(delta_variances(gradient, method.covariance_of(fit)).clip(0))
    notes = method.notes
    if method.intervals == "profile":
        ends = np.full((2, len(links)), np.nan)
        which = np.flatnonzero(exists)
        ends[:, which] = profile_ends(Profiler(fit, targets), which, critical_value(level))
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
        ends = centre + critical_value(level) * se * np.array([[-1], [1]])
    # The square root and the inverse are monotone on one side of zero only.
    sided = np.array([link is not IDENTITY and link.lower < -1 for link in links], dtype=bool)
    ends = np.where(sided & (ends * centre < 0), np.copysign(0.0, centre), ends)
    slopes = slopes_of(links, centre)
    estimate = natural(links, np.where(exists, limits_of(fit.theta, fit.verdict, targets), np.nan))
    lower, upper = in_order(natural(links, ends))
    return Inferred(estimate, se * np.abs(slopes), lower, upper, gradient * slopes[:, None], notes)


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
