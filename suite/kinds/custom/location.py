"""From the user's start to a scaled point at the highest maximum, or to why there is none."""

from typing import NamedTuple

import numpy as np

from suite.kinds.custom.climb import climb
from suite.kinds.custom.diagnosis import fault_beside, irregularity
from suite.kinds.custom.function import Fault, agree, at
from suite.kinds.custom.kinks import on_kink
from suite.kinds.custom.scales import Peak, Scaled, settled
from suite.kinds.custom.search import SAME, Search
from suite.kinds.custom.terms import Terms
from suite.likelihood.base import Maxima
from suite.numerics import Array, Num

_PLAUSIBLE, _MOST_RIVALS = 10.0, 2  # lower maxima that a profile or other data may still prefer
_TURNS = 3
_ON_KINK = (
    "The maximum is on a kink, so a simplex found it, and the errors are from the outer product "
    "of the rows' scores."
)


class Location(NamedTuple):
    """The last of the `starts` leads to the `peak`. With a `fault`, the model has failed."""

    surface: Scaled
    starts: Array
    fault: str | None = None
    peak: Peak | None = None
    is_kink: bool = False
    maxima: Maxima | None = None
    remarks: tuple[str, ...] = ()


def locate(terms: Terms, weights: Num, start: Array, n: float, seed: int, by_row: bool) -> Location:
    """`by_row` asks for a value a row, and not their total."""
    unscaled = Location(
        Scaled(terms, weights, np.eye(len(start)), np.ones(len(start))), start[None]
    )
    if (fault := _first_fault(terms, start, by_row)) or not len(start):
        return unscaled._replace(fault=fault)
    search = _search(terms, weights, start, seed)
    remarks = [
        f"During the search {x}. Such points were taken as impossible." for x in search.terms.faults
    ]
    for spike in search.spikes[:1]:
        where = at(terms.parameters(spike.raw))
        fault = f"loglik rises without limit on a few rows, {where}; bound any spread from below"
        remarks.append(
            f"This is the highest regular maximum. A spike on a few rows, {where}, was set aside."
        )
    if not search.summits:
        return unscaled._replace(fault=fault)

    peak = _highest(search, n)
    kink = on_kink(peak, n, search.rng)
    peak = kink or peak
    surface, lower = peak.surface, [s for s in search.tops if s.height < peak.height - 2 * SAME]
    if kink:
        remarks.append(_ON_KINK)
    rivals = (
        [] if kink else [s.raw for s in lower[:_MOST_RIVALS] if s.height > peak.height - _PLAUSIBLE]
    )
    # A climb from inside may overshoot a limit, to where the function has lost its digits.
    limit = [peak.theta] if peak.is_at_limit else []
    starts = np.array([*map(surface.theta_of, rivals), *limit, peak.inside()])
    maxima = Maxima([peak.height, *(summit.height for summit in lower)], search.is_confirmed)
    fault = None
    if not peak.is_regular:
        fault = fault_beside(surface, peak.theta) or irregularity(surface, peak.theta, peak.point)
    return Location(surface, starts, fault, peak, bool(kink), maxima, tuple(remarks))


def _highest(search: Search, n: float) -> Peak:
    """In a long, curved valley the rough climb and Newton's method take turns while they gain."""
    terms, weights, summit = search.terms, search.weights, search.summits[0]
    peak = settled(terms, weights, summit, search.start, n)
    for _ in range(_TURNS):
        if peak.is_regular or not peak.height > summit.height + SAME:
            break
        summit = (climb(terms, weights, peak.raw) or summit)._replace(origin=summit.origin)
        peak = settled(terms, weights, summit, search.start, n)
    return peak


def _first_fault(terms: Terms, start: Array, by_row: bool) -> str | None:
    function, p = terms.function, terms.parameters(start)
    try:
        first, again = function.terms(p), function.terms(p)
    except Fault as fault:
        return str(fault)
    if not agree(first, again):
        return f"loglik gave two different values {at(p)}; draw any random numbers once, outside it"
    if by_row and len(first) < len(function.frame):
        return "loglik returned one total, and units needs each row's value; leave out the sum"
    return None


def _search(terms: Terms, weights: Num, start: Array, seed: int) -> Search:
    """Plain arrays serve in the DataFrame's place only if they give the same values at the start
    and at the maximum."""
    quick = terms.on(terms.function.on_arrays())

    def is_faithful(raw: Array) -> bool:
        return quick.function.gives(terms.parameters(raw), terms(raw))

    if is_faithful(start):
        search = Search(quick, weights, start, np.random.default_rng(seed)).run()
        if not search.summits or is_faithful(search.summits[0].raw):
            return search
    return Search(terms, weights, start, np.random.default_rng(seed)).run()
