"""The delta method, and Wald intervals on the scales of links."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from suite.families.links import IDENTITY, Link
from suite.fitting.targets import natural
from suite.numerics import Array

COLUMNS = ("estimate", "se", "lower", "upper")


def critical_value(level: float, df: float | None = None) -> float:
    """The half-width of an interval in standard errors: normal, or Student's on `df`."""
    tail = (1 + level) / 2
    return float(special.ndtri(tail) if df is None else special.stdtrit(df, tail))


def delta_variances(jacobian: Array, covariance: Array) -> Array:
    """The diagonal of J C J'."""
    return (jacobian @ covariance * jacobian).sum(-1)


def slopes_of(links: Sequence[Link], linked: Array) -> Array:
    """The derivatives of `natural`."""
    slopes = np.ones_like(linked)
    for j, link in enumerate(links):
        if link is not IDENTITY:
            slopes[..., j] = link.slope(linked[..., j])
    return slopes


@np.errstate(all="ignore")
def wald_table(links: Sequence[Link], linked: Array, se: Array, critical: float) -> Array:
    """The stacked `COLUMNS` on the natural scales, from estimates and errors on the links'."""
    ends = natural(links, np.array([linked - critical * se, linked + critical * se]))
    return np.array([natural(links, linked), se * abs(slopes_of(links, linked)), *np.sort(ends, 0)])
