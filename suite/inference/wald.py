"""The delta method, and Wald intervals on the scales of links."""

from collections.abc import Sequence

import numpy as np

from suite.families.links import IDENTITY, Link
from suite.fitting import Scaling
from suite.fitting.targets import natural
from suite.numerics import Array, Num

COLUMNS = ("estimate", "se", "lower", "upper")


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
def wald_table(
    links: Sequence[Link],
    linked: Array,
    se: Array,
    level: float,
    scaling: Scaling,
    on_spread: Num = 0.0,
) -> Array:
    """The stacked `COLUMNS` on the natural scales, from estimates and errors on the links'.

    See `Scaling.on_spread` for the last argument.
    """
    half = scaling.critical(level) * se
    moves = [-half, half]
    if np.any(on_spread):
        moves = [
            np.where(on_spread, on_spread * end, move)
            for end, move in zip(scaling.spread_ends(level), moves)
        ]
    ends = natural(links, linked + np.array(moves))
    return np.array([natural(links, linked), se * abs(slopes_of(links, linked)), *np.sort(ends, 0)])
