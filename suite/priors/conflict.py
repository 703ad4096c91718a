"""Starts for a posterior whose priors are at odds with its data, and which may have two modes."""

from typing import TYPE_CHECKING

import numpy as np
from scipy import linalg

from suite.numerics import Array, maximize
from suite.numerics.factored import solve_scaled
from suite.numerics.surface import Restricted
from suite.priors.laws import Truncated

if TYPE_CHECKING:
    from suite.priors.posterior import Posterior

_SHARES = np.array([0.025, 0.5, 0.975])  # of a prior: beyond the outer ones, the data are at odds
_STEPS = 30  # in a climb, which need only show which mode is higher
_SINGLY = 6  # the most priors that are tried one at a time
_HIGHER = 1e-2


def higher_start(posterior: Posterior, starts: Array) -> Array:
    """As one row or none: a mode, on the data's side or the priors', above where `starts` lead."""
    (free,) = maximize(posterior.likelihood, starts[:1], _STEPS).theta
    basis, medians = posterior.to_coefficients, {}
    raw = basis @ free
    for term in posterior.terms:
        if term.link and not term.composite:
            law, (place,) = Truncated(term.prior, term.link.lower, term.link.upper), term.places
            lower, median, upper = np.sort(term.link.forward(law.quantiles(_SHARES)))
            if np.isfinite(median) and not lower <= raw[place] <= upper:
                medians[place] = median
    if not medians:
        return starts[:0]
    rivals, places = [free], tuple(medians)
    for held in dict.fromkeys([places, *zip(places[:_SINGLY])]):
        moved = np.array([medians[at] if at in held else x for at, x in enumerate(raw)])
        origin = posterior.inside(solve_scaled(basis, moved)[None])
        rows = basis[list(held)]
        along = linalg.null_space(rows / np.linalg.norm(rows, axis=1, keepdims=True))
        rest = Restricted(posterior, origin, along[None])
        rivals += [*rest.lift(maximize(rest, np.zeros((1, along.shape[1])), _STEPS).theta)]
    ends, top = maximize(posterior, posterior.inside(np.r_[starts, rivals]), _STEPS)
    is_higher = top.value.max() > top.value[: len(starts)].max() + _HIGHER
    return ends[[top.value.argmax()]] if is_higher else starts[:0]
