"""Whether a model that another contains also keeps within that one's bounds."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from suite.numerics import Array

if TYPE_CHECKING:
    from suite.kinds.independent.likelihood import IndependentLikelihood

_SAME = 1e-6  # in theta: coefficients that two embeddings give are equal within this


class Pair(NamedTuple):
    """Rows of theta at which the smaller and the larger model are one distribution."""

    small: Array
    large: Array


def bounds_met(
    small: IndependentLikelihood, large: IndependentLikelihood, points: Pair
) -> list[str] | None:
    """The coefficients that the smaller model holds on a bound of the larger, or None unless it
    provably keeps within them all. The `points` are two with no special relation."""
    box, met = large.box, []
    ours, theirs = points.small @ small.to_coefficients.T, points.large @ box.rows.T
    for number, bound in enumerate(box.bounds):
        values, slack = theirs[:, number], _SAME * np.linalg.norm(box.rows[number])
        lower, upper = bound.raw
        if np.ptp(values) < slack:  # the smaller model holds it
            if not lower - slack < values[0] < upper + slack:
                return None
            if min(values[0] - lower, upper - values[0]) < slack:
                met.append(bound.name)
        elif not any(
            np.abs(ours[:, own.place] - values).max() < slack
            and lower <= own.raw[0] < own.raw[1] <= upper
            for own in small.bounded
        ):
            return None
    return met
