"""Whether a function's values are a density or a probability of the response, with every constant.

The function does not say where the response can lie, and its formula may go on beyond there. So
only two things convict it: more than all the mass within the range of the data, or less than all
of it anywhere.
"""

import functools
from collections.abc import Mapping

import numpy as np

from suite.families.integral import TOLERANCE, integrate
from suite.kinds.custom.function import Fault, Function
from suite.likelihood import Event
from suite.numerics import Array

_CHECKED = 3  # rows, which span the response


@np.errstate(all="ignore")
def wrong_mass(function: Function, p: Mapping[str, float], other: Event) -> str | None:
    """Why the function cannot stand beside a model of the `other` event, if that can be shown."""
    frame, (name, *more) = function.frame, other.columns
    y, terms = other.rows.data[name], function.terms(p)
    if more or name not in frame or not isinstance(y, np.ndarray) or len(terms) != len(frame):
        return None
    exact = np.arange(len(y)) if other.censored is None else np.flatnonzero(other.censored.exact)
    if other.has_atom:
        exact = exact[y[exact] != 0]
    order = exact[np.argsort(y[exact])]
    for row in (
        order[np.linspace(0, len(order) - 1, _CHECKED + 2, dtype=int)[1:-1]] if len(order) else ()
    ):
        alone = function.on(frame.iloc[[row, row]].reset_index(drop=True))
        if not alone.gives(p, terms[[row, row]]):  # it depends on the other rows
            return None
        is_discrete = not np.broadcast_to(np.asarray(other.has_density), len(y))[row]
        step = other.step or 1.0
        origin = y[row] if is_discrete else 0.0
        scale = step if is_discrete else 1.0
        logpdf = functools.partial(_at_responses, alone, p, name, origin, scale)
        seen = (y[order] - origin) / scale
        seen = np.unique(np.rint(seen) if is_discrete else seen)
        seen, hints = seen[:: max(1, len(seen) // 100)], seen[[0, -1]]
        try:
            within = integrate(logpdf, hints[0], hints[1], is_discrete, seen, hints)
            overall = integrate(logpdf, -np.inf, np.inf, is_discrete, seen, hints)
        except Fault:  # it takes only the values that it has seen
            return None
        if within.least > 1 + TOLERANCE or overall.most < 1 - TOLERANCE:
            found = f"at least {within.least:.4g}" if within.least > 1 else f"{overall.value:.4g}"
            what = "probabilities sum" if is_discrete else "density integrates"
            return f"for {function.where(row)} its {what} to {found} over {name}, not to 1"
    return None


def _at_responses(
    function: Function,
    p: Mapping[str, float],
    name: str,
    origin: float,
    scale: float,
    points: Array,
) -> Array:
    """The values of the function's first row, had its response been at each of the points."""
    frame = function.frame.iloc[np.zeros(len(points), dtype=int)].reset_index(drop=True)
    frame[name] = origin + scale * points
    return function.on(frame).values(p) if len(points) else points
