"""Why two fits of one model differ, from each one's density at the other's estimate."""

from typing import NamedTuple

import numpy as np

from suite.inference.fit import Fit
from suite.likelihood import Objective, Units, offers
from suite.numerics import ROUNDING, TOLERANCE, Array
from suite.numerics.newton import is_stationary

MOST_GAP = 0.01  # in standard errors
_NUDGE = 1e-10  # a step in theta that changes a density only by its rounding


class Finding(NamedTuple):
    """`cause` is None if the fit agrees; else density, stopped, mode or failed."""

    cause: str | None = None
    reason: str = ""
    gap: float = np.nan


def density(fit: Fit, objective: Objective, theta: Array) -> float:
    """The log density at theta: the backend's own if it has one, else the declared one."""
    if not np.isfinite(theta).all():
        return np.nan
    return float((fit.estimate.density or objective.value)(theta))


@np.errstate(all="ignore")
def examine(fit: Fit, reference: Fit, objective: Objective) -> Finding:
    """`objective` is the declared density, and `reference` the best fit of it."""
    if not np.isfinite(fit.theta).all():
        return Finding("failed", fit.notes[0])
    if reason := _other_density(fit, reference, objective):
        return Finding("density", reason)
    if not reference.is_sound:
        return Finding("failed", fit.notes[0])
    own, best = objective.value(fit.theta), objective.value(reference.theta)
    behind = 0.0 if own == best else best - own
    below = f"{behind:.3g} below the estimate of {reference.backend}, by its own density too"
    if not fit.is_sound:
        theta = fit.theta
        stuck = objective.degenerate(theta) or not is_stationary(objective.evaluate(theta[None]))[0]
        if behind > 0 and (stuck or behind > TOLERANCE):
            return Finding("stopped", f"Its optimizer stopped short of a maximum, {below}.")
        return Finding("failed", fit.notes[0])
    gap, distance = _gap(fit, reference), _distance(fit, reference)
    if behind > TOLERANCE and distance <= MOST_GAP:
        same = f"At the same maximum, rounding moves loglik by {behind:.1g}."
        return Finding(None, same, distance)
    if behind > TOLERANCE:
        return Finding("mode", f"It found another mode, {below}.", gap)
    if gap <= MOST_GAP:
        return Finding(gap=gap)
    if distance <= MOST_GAP:
        same = "Its estimates differ only by a symmetry: every row has the same likelihood."
        return Finding(None, same, distance)
    return Finding("mode", "It found another mode of the same height.", gap)


def _other_density(fit: Fit, reference: Fit, objective: Objective) -> str | None:
    points = {"its own estimate": fit.theta}
    if reference.is_sound and reference is not fit:
        points[f"that of {reference.backend}"] = reference.theta
    declared = np.array([objective.value(theta) for theta in points.values()])
    own = np.array([density(fit, objective, theta) for theta in points.values()])
    excess = np.where(own == declared, 0.0, own - declared)
    # Far from the optimum, where an optimizer may have strayed, fewer digits are asked for.
    allowed = TOLERANCE + ROUNDING / 10 * np.abs(declared) + TOLERANCE * (declared.max() - declared)
    if not (np.isfinite(declared) & ~(np.abs(excess) <= allowed)).any():
        return None
    gaps = " and ".join(f"{x:+.6g} at {place}" for place, x in zip(points, excess))
    nearby = [density(fit, objective, fit.theta + _NUDGE * j) for j in range(12)]
    if np.abs(excess).max() < 3 * np.ptp(np.diff(nearby)):
        return f"Its density loses digits to rounding at these values: its loglik is {gaps}."
    reason = f"It has a different density: against the declared one, its loglik is {gaps}."
    if len(excess) > 1 and np.ptp(excess) <= TOLERANCE and np.ptp(declared) <= TOLERANCE:
        return f"{reason} The maximum is at the same place, as if a constant were dropped."
    return reason


def _gap(fit: Fit, reference: Fit) -> float:
    """The largest distance of an estimate from the reference's, in standard errors."""
    gaps = np.abs(fit.estimates - reference.estimates) / reference.coefficients["se"].to_numpy()
    return float(gaps[np.isfinite(gaps)].max(initial=0.0))


def _distance(fit: Fit, reference: Fit) -> float:
    """The root of the summed squared differences in the rows' log-likelihoods. It is about the
    distance in standard errors, and no relabelling or change of sign can affect it."""
    likelihood = fit.likelihood
    if not offers(likelihood, Units):
        return _gap(fit, reference)
    squares = (likelihood.pointwise(fit.theta) - likelihood.pointwise(reference.theta)) ** 2
    return float(np.sqrt(np.sum(squares * likelihood.frequencies)))
