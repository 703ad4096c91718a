"""What becomes of estimates when the supremum is at infinity, and how a fit says so."""

import numpy as np
from numpy.linalg import norm

from suite.errors import listed
from suite.fitting.targets import Estimands, Functions, Targets, at_point, natural
from suite.fitting.verify import Verdict
from suite.likelihood import Likelihood, Units
from suite.numerics import Array

_LOOSE = 1e-4  # the cosine from which a quantity counts as moving along a flat direction
_SAME_LIMIT = 1e-5  # relative, between the limits along neighbouring rays


def is_loose(flat: Array | None, jacobian: Array) -> Array:
    """Which quantities move along the `flat` directions, which the data do not pin down."""
    if flat is None:
        return np.zeros(len(jacobian), dtype=bool)
    return norm(jacobian @ flat, axis=-1) > _LOOSE * norm(jacobian, axis=-1)


def limits_of(
    theta: Array, verdict: Verdict, targets: Targets, which: Array | None = None
) -> Array:
    """Where the targets go, on their links' scales, as the supremum is approached. One that
    depends on the way there is NaN."""
    which = np.arange(len(targets.names)) if which is None else which
    values, jacobian, _ = at_point(targets, theta, which)
    if (ray := verdict.ray) is None:
        return values
    loose = is_loose(verdict.flat, jacobian)
    if isinstance(targets, Functions):
        values[loose] = [_limit(theta, verdict, targets, j) for j in which[loose]]
        return values
    drift = jacobian @ ray
    moving = np.abs(drift) > _LOOSE * norm(jacobian, axis=1) * norm(ray)
    return np.where(loose, np.where(moving, np.copysign(np.inf, drift), np.nan), values)


@np.errstate(all="ignore")
def _limit(theta: Array, verdict: Verdict, functions: Functions, j: int) -> float:
    """The limit of function `j` along the ray, which may be finite although its arguments' are
    not."""
    ray, flat = verdict.ray, verdict.flat
    assert ray is not None and flat is not None
    beside = ray + 0.01 * norm(ray) * flat.T
    points = theta + np.r_[np.outer([1e3, 1e5, 1e7], ray), 1e7 * beside]
    first, second, last, *others = functions.values(points, j)
    if np.isinf(last):
        return last
    if abs(last - second) > 0.9 * abs(second - first) > 0:
        return np.copysign(np.inf, last - second)
    limit = last if abs(last) > abs(last - second) / 10 else 0.0
    return limit if np.allclose(others, last, rtol=_SAME_LIMIT, atol=abs(last - second)) else np.nan


def troubles_of(likelihood: Likelihood, theta: Array, verdict: Verdict, loglik: float) -> list[str]:
    """Why the fit is not an ordinary maximum, if it is not."""
    if verdict.status == "ok" and loglik == -np.inf:
        where = ""
        if isinstance(likelihood, Units):
            where = f" ({likelihood.units.where(int(np.argmin(likelihood.pointwise(theta))))})"
        return [f"The data are impossible under it{where}: its likelihood and weight are zero."]
    if verdict.status == "ok":
        return []
    fates = {}
    if verdict.flat is not None:
        estimands = Estimands(likelihood)
        loose = np.flatnonzero(is_loose(verdict.flat, at_point(estimands, theta).gradient))
        limits = natural(estimands.links, limits_of(theta, verdict, estimands))
        fates = {estimands.names[j]: _fate(limits[j]) for j in loose}
    if verdict.status == "failed":
        remedy = f": the data cannot separate {listed(fates)}; fix or remove one" if fates else ""
        return [f"Failed: {verdict.cause}{remedy}."]
    cause = verdict.cause or listed(f"{name} {fate}" for name, fate in fates.items())
    return [f"At a boundary, so loglik is a supremum: {cause}."]


def _fate(limit: float) -> str:
    return "is undetermined" if np.isnan(limit) else f"goes to {limit:g}".replace("inf", "infinity")
