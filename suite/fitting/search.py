"""The search among rival maxima, which gives every backend its starts."""

import itertools
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from suite.backends.newton import MODES_KEPT, PLAUSIBLE, SCREENED, sample_size, screened
from suite.fitting.verify import Verdict
from suite.likelihood import Searches
from suite.numerics import Array, maximize
from suite.numerics.batching import SEARCH_SEED
from suite.numerics.newton import shortfall

_ROUGH = 1e-4  # the decrement at which a climb is near enough to its maximum to rank it
_SAME = 5e-3  # in loglik: rough climbs that end nearer than this found the same maximum
_CLOSE = 2.0  # in loglik: about the cutoff of a 95% interval, so the data allow such a rival
_STEPS = 40  # a climb that needs more goes on only if it is high, and not collapsing
_CREEPING = 0.1  # a decrement left on the way to a supremum; a collapse leaves far more
_ROUND = 24  # further starts at a time
_SHAKEN = 3  # those among them that are plain random steps
_PARENTS = 3  # the best maxima, near which the further starts lie
_REPEATS = 3  # times that the best must be found
_PATIENCE = 2  # climbs without a better maximum, for each parameter and each plausible rival
_AMID_PLATEAUS = 72  # the fewest such climbs where most slide to a limit, and so hide the rivals
_MOST_CLIMBS = 600
_OVERHEAD = 200  # rows whose derivatives cost as much as the calls that compute them
_COSTLY = 1e5  # derivatives in one step, from which the first starts are screened
_MOST_WORK = 6e7  # climbs times the derivatives in one step: a few seconds


class Found(NamedTuple):
    """Where a backend should start, best first, and what a reader should know of the search."""

    starts: Array
    heights: list[float]
    is_confirmed: bool = True

    def noted(self, verdict: Verdict, loglik: float) -> Verdict:
        """The verdict on a fit that reached this `loglik`, with any doubts about its rivals."""
        gaps = [loglik - height for height in self.heights if 2 * _SAME < loglik - height < _CLOSE]
        notes = []
        # Climbs that crept toward a supremum ended at any height below it, and are no rivals.
        if gaps and min(abs(loglik - height) for height in self.heights) < 2 * _SAME:
            notes.append(
                f"Another maximum is only {min(gaps):.2f} lower in loglik, so other estimates "
                "fit about as well."
            )
        if not self.is_confirmed:
            notes.append("The search seldom reached this maximum, so a higher one may exist.")
        return replace(verdict, remark=" ".join(notes))


@dataclass
class _Maximum:
    theta: Array
    value: float
    repeats: list[Array] = field(default_factory=list)  # where later climbs ended at this height


@np.errstate(all="ignore")
def search(likelihood: Searches) -> Found:
    """Climb roughly from many starts. With many rows, a sample first rules out most maxima."""
    count = sample_size(likelihood)
    if len(likelihood.data) < 4 * count:
        maxima = _explore(likelihood, likelihood.starts)
        is_confirmed = _is_confirmed(maxima)
    else:
        maxima = _explore(likelihood.subsample(count), likelihood.starts, is_sample=True)
        is_confirmed = _is_confirmed(maxima)
        if len(rivals := _plausible(maxima)) == 1:
            return Found(np.array([rivals[0].theta]), [], is_confirmed)
        if rivals:
            maxima = _explore(likelihood, np.array([rival.theta for rival in rivals[:SCREENED]]))
            is_confirmed = _is_confirmed(maxima) or (is_confirmed and len(_plausible(maxima)) == 1)
    if not maxima:
        return Found(likelihood.starts, [])
    starts = np.array([maximum.theta for maximum in maxima[:MODES_KEPT]])
    if likelihood.ridge_coordinates:
        starts[0] = _safest(likelihood, maxima[0])
    return Found(starts, [maximum.value for maximum in maxima], is_confirmed)


def _explore(likelihood: Searches, starts: Array, is_sample: bool = False) -> list[_Maximum]:
    """The regular maxima, best first.

    Further starts are tried until the best has been found repeatedly, and has stood for long
    enough: the more rivals it has, the likelier is one more that is higher. They are tried at least
    once, except on a sample, whose narrow maxima the other rows would not share.
    """
    rng, maxima = np.random.default_rng(SEARCH_SEED), list[_Maximum]()
    rows, pairs = len(likelihood.data), likelihood.predictor_count**2
    is_costly, work = rows * pairs > _COSTLY, (rows + _OVERHEAD) * pairs
    _climb(likelihood, screened(likelihood, starts) if is_costly else starts, maxima)
    best, stood = -np.inf, 0
    for turn in range(int(min(_MOST_CLIMBS, _MOST_WORK / work) / _ROUND)):
        if maxima and maxima[0].value > best + _SAME:
            best, stood = maxima[0].value, 0
        wanted = _PATIENCE * likelihood.size * (len(_plausible(maxima)) - 1)
        if likelihood.ridge_coordinates and likelihood.model.components > 1:
            wanted = max(wanted, _AMID_PLATEAUS)
        if _is_confirmed(maxima) and stood >= wanted and (turn or is_sample):
            break
        if not maxima and stood >= _MOST_CLIMBS / 4:
            break
        parents = [maximum.theta for maximum in maxima[:_PARENTS]] or list(starts)
        parent = parents[turn % len(parents)]
        further = itertools.islice(likelihood.further_starts(parent, rng), _ROUND - _SHAKEN)
        shaken = parent + rng.standard_normal((_SHAKEN, len(parent)))
        _climb(likelihood, np.vstack([*further, shaken]), maxima)
        stood += _ROUND
    return maxima


def _safest(likelihood: Searches, maximum: _Maximum) -> Array:
    """An end from which a full climb does not collapse. A component beyond the last limit lies
    on a plateau, and from some places on it slides onto a few rows."""
    for theta in [maximum.theta, *maximum.repeats[:_ROUND]]:
        if not likelihood.degenerate(maximize(likelihood, theta[None], 3 * _STEPS).theta[0]):
            return theta
    return maximum.theta


def _plausible(maxima: list[_Maximum]) -> list[_Maximum]:
    return [maximum for maximum in maxima if maximum.value > maxima[0].value - PLAUSIBLE]


def _is_confirmed(maxima: list[_Maximum]) -> bool:
    return bool(maxima) and 1 + len(maxima[0].repeats) >= _REPEATS


def _climb(likelihood: Searches, starts: Array, maxima: list[_Maximum]) -> None:
    """Add to `maxima` those reached from these starts, and keep them in order, best first."""
    ends, point = maximize(likelihood, starts, _STEPS, _ROUGH)
    values, is_settled = point.value, shortfall(point) < _SAME
    best = maxima[0].value if maxima else -np.inf
    slow = [
        at
        for at in np.flatnonzero(~is_settled & (values > best - _CLOSE))
        if not likelihood.degenerate(ends[at])
    ]
    if slow:
        ends[slow], point = maximize(likelihood, ends[slow], 3 * _STEPS, _ROUGH)
        values[slow], is_settled[slow] = point.value, shortfall(point) < _CREEPING
    for theta, value in zip(ends[is_settled], values[is_settled]):
        if known := next((other for other in maxima if abs(other.value - value) < _SAME), None):
            known.repeats.append(theta)
        # A spike narrower than rounding may be gone when its point is evaluated alone.
        elif not likelihood.degenerate(theta) and abs(likelihood.value(theta) - value) < _SAME:
            maxima.append(_Maximum(theta, value))
    maxima.sort(key=lambda maximum: -maximum.value)
