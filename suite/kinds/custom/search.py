"""The seeded search for the function's maxima, from the user's start and from others."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import special

from suite.kinds.custom.climb import Summit, climb
from suite.kinds.custom.terms import Terms, total
from suite.numerics import Array, Num

SAME = 5e-3  # in loglik: rough climbs that end nearer than this found the same maximum
_POLISHED = 1e-10  # a decrement at which Newton's method has nothing to add, and takes one Hessian
_RUN_OFF = 8.0  # on a link's scale: a parameter this far from its start may be on a plateau
_AMID_PLATEAUS = 12  # the fewest climbs if so, since most slide to a limit and hide the maxima
# A climb ends this far from the start and the best maximum, on a link's scale, and this far below
# it in loglik. At such values an equation solver may take hours.
_ASTRAY, _HOPELESS = 4.0, 100.0
_VAGUE = 0.5  # a standard error on a link's scale, from which the data barely hold a parameter
_SPIKE = 10.0  # in loglik: a row's density is 20,000 times the next one's
_OVERFLOW = np.log(np.finfo(float).max)
_PROBES = (0.02, 0.2, 0.5)  # of the way from a lower end to a higher one
_REPEATS = 3  # times that the best must be found
_CLIMBS_A_RIVAL = 4  # further climbs for each lower maximum, since there may then be more
_MOST_CLIMBS = 40
_STALL_COST = 4  # in climbs: one that finds no top takes far longer
_SAMPLE = 1_000  # rows on which further starts are tried, if there are three times as many
_SWEPT, _SWEPT_IN_SAMPLE = 24, 8  # values of one parameter that are tried in turn
_FROM_SWEEPS = 6
_CORNER, _MOST_CORNERS = 3.5, 16  # how far each lies from the start, on a link's scale
_SPREAD = 1.5  # of the starts, on the scale of a link with one bound


@dataclass
class Search:
    """`summits` are best first, and the best was found `repeats` times. As in a mixture, the
    function may also have `spikes`, where a spread shrinks onto a few rows without limit."""

    terms: Terms
    weights: Num
    start: Array
    rng: np.random.Generator
    summits: list[Summit] = field(default_factory=list)
    spikes: list[Summit] = field(default_factory=list)
    repeats: int = 0
    stalls: int = 0

    @property
    def is_confirmed(self) -> bool:
        return self.repeats >= _REPEATS

    @property
    def tops(self) -> list[Summit]:
        return [summit for summit in self.summits if summit.is_top]

    @np.errstate(all="ignore")
    def run(self) -> Self:
        """Climb from the start, from any other hill that is seen along one parameter, and from
        random points until the best maximum has been found repeatedly."""
        self._add(climb(self.terms, self.weights, self.start, tolerance=_POLISHED))
        part, weights, share = self._sample()
        hills = self._hills(part, weights, _SWEPT if share == 1 else _SWEPT_IN_SAMPLE)
        for count, origin in enumerate(itertools.chain(hills, self._scattered())):
            enough = max(len(hills), _CLIMBS_A_RIVAL * (len(self.tops) - (share < 1)))
            enough = max(enough, _AMID_PLATEAUS) if self._is_on_plateau else enough
            if count + _STALL_COST * self.stalls >= _MOST_CLIMBS:
                break
            if self.is_confirmed and count >= enough:
                break
            self._try(part, weights, share, origin)
        for origin in self._corners() if self._is_vague else ():
            self._try(part, weights, share, origin)
        return self

    def _try(self, part: Terms, weights: Num, share: float, origin: Array) -> None:
        if not np.isfinite(total(part(origin), weights)):
            return
        # A sample's maximum lies about a standard error a parameter from that of all the rows.
        reach = 1.0 if share == 1 else 3.0 * len(origin)
        top = total(part(self._best), weights) if self.summits else -np.inf

        def is_known(raw: Array, height: float) -> bool:
            gap, information = raw - self._best, share * self.summits[0].information
            return bool(gap @ information @ gap < reach and -reach < height - top < reach - 1)

        def is_needless(raw: Array, height: float) -> bool:
            if is_known(raw, height):
                self.repeats += 1
                return True
            gaps = np.minimum(np.abs(raw - self._best), np.abs(raw - self.start))
            return bool(
                gaps[self.terms.is_bounded].max(initial=0) > _ASTRAY and height < top - _HOPELESS
            )

        is_firm = self.summits and self.summits[0].is_top and not self._is_on_plateau
        summit = climb(part, weights, origin, is_needless if is_firm else None)
        if summit is None:
            return
        if share == 1:
            self._add(summit)
        elif summit.height > top - reach:
            again = climb(self.terms, self.weights, summit.raw)
            self._add(again and again._replace(origin=origin))

    def _add(self, summit: Summit | None) -> None:
        if summit is None:
            return
        self.stalls += not summit.is_top
        if self._is_spike(summit):
            self.spikes.append(summit)
            return
        same = [at for at, s in enumerate(self.summits) if abs(s.height - summit.height) < SAME]
        if same:  # the first is kept, since the user's start may have chosen its labels
            self.repeats += same[0] == 0
            return
        if self.summits and not self._has_valley(summit, self.summits[0]):  # one stopped short
            self.summits[0] = max(summit, self.summits[0], key=lambda summit: summit.height)
            self.repeats += 1
            return
        self.summits = sorted([*self.summits, summit], key=lambda summit: -summit.height)
        self.repeats = 1 if self.summits[0] is summit else self.repeats

    def _has_valley(self, a: Summit, b: Summit) -> bool:
        """Whether the line between them dips below the lower one."""
        low, high = sorted((a, b), key=lambda summit: summit.height)
        points = (low.raw + share * (high.raw - low.raw) for share in _PROBES)
        return not all(total(self.terms(x), self.weights) > low.height for x in points)

    def _is_spike(self, summit: Summit) -> bool:
        """Whether some rows stand far above the rest, where a climb has stalled or run off."""
        rows = np.sort(self.terms(summit.raw))
        if abs(rows[-1] - _OVERFLOW) < _SPIKE:  # as where a truncated series has broken down
            return True
        if (
            summit.is_top
            and np.abs(summit.raw - self.start)[self.terms.is_bounded].max(initial=0) < _RUN_OFF
        ):
            return False
        lower, middle = rows[len(rows) // 4], len(rows) // 2
        return bool(
            np.diff(rows[middle:]).max(initial=0) > _SPIKE * max(1.0, (rows[middle] - lower) / 2)
        )

    def _sample(self) -> tuple[Terms, Num, float]:
        """The function on some of the rows, their weights and their share; or on all, if they
        are few or a row's value depends on the others."""
        function, count = self.terms.function, len(self.terms.function.frame)
        if count >= 3 * _SAMPLE and self.summits and len(rows := self.terms(self._best)) == count:
            chosen = np.sort(self.rng.choice(count, _SAMPLE, replace=False))
            part = function.on(function.frame.iloc[chosen].reset_index(drop=True))
            if part.gives(self.terms.parameters(self._best), rows[chosen]):
                weights = None if self.weights is None else self.weights[chosen]
                return self.terms.on(part), weights, _SAMPLE / count
        return self.terms, self.weights, 1.0

    @property
    def _best(self) -> Array:
        return self.summits[0].raw if self.summits else self.start

    @property
    def _is_on_plateau(self) -> bool:
        """Whether the best point may be at a limit, where other parameters have lost their effect."""
        if not self.summits:
            return False
        has_run_off = self.terms.is_bounded & (np.abs(self._best - self.start) > _RUN_OFF)
        effects = self.summits[0].information.diagonal() * np.abs(self._best).clip(1.0) ** 2
        return bool((has_run_off & (effects < 1)).any() or (effects < SAME**2).any())

    @property
    def _is_vague(self) -> bool:
        """Whether the data say so little that other maxima are likely, often near the bounds."""
        if not self.tops or not np.isfinite(information := self.summits[0].information).all():
            return False
        errors = np.sqrt(np.linalg.pinv(information, hermitian=True).diagonal())
        return bool((errors[self.terms.is_bounded] > _VAGUE).any())

    @property
    def _bases(self) -> list[Array]:
        """The points around which others are tried."""
        return [self.start] if self._is_on_plateau else [self.start, self._best]

    def _at_quantiles(self, centre: Array, quantiles: Array) -> Array:
        """Points (on the last axis) of a distribution of starts. It is uniform between two bounds.
        A free parameter's spread is its size, or what one row would notice."""
        is_closed = [np.isfinite(link.upper - link.lower) for link in self.terms.links.values()]
        size = np.abs(centre)
        for summit in self.summits[:1]:
            size = np.where(size > 0, size, np.minimum(summit.units, np.abs(summit.raw).clip(1.0)))
        spread = np.where(self.terms.is_bounded, _SPREAD, np.where(size > 0, size, 1.0))
        normal = centre + spread * special.ndtri(quantiles)
        return np.where(is_closed, special.logit(quantiles), normal)

    def _hills(self, terms: Terms, weights: Num, count: int) -> list[Array]:
        """The highest points that a valley parts from the start, or from the best maximum, as one
        parameter sweeps its range."""
        found = []
        bases = self._bases if count == _SWEPT else [self.start]
        for base, j in itertools.product(bases, range(len(self.start))):
            quantiles = (np.arange(count) + self.rng.uniform()) / count
            values = np.sort(np.r_[self._at_quantiles(base, quantiles[:, None])[:, j], base[j]])
            points = np.where(np.arange(len(base)) == j, values[:, None], base)
            heights = np.nan_to_num([total(terms(p), weights) for p in points], nan=-np.inf)
            padded = np.r_[-np.inf, heights, -np.inf]
            tops = np.flatnonzero((heights > padded[:-2] + SAME) & (heights >= padded[2:]))
            if len(tops) > 1:
                found += [(heights[at], points[at]) for at in tops if values[at] != base[j]]
        found.sort(key=lambda hill: -hill[0])
        return [point for _, point in found[:_FROM_SWEEPS]]

    def _corners(self) -> Array:
        """Points with every bounded parameter toward one end or the other."""
        sides = self.rng.choice([-1.0, 1.0], (10 * _MOST_CORNERS, len(self.start)))
        sides = self.rng.permutation(np.unique(sides * self.terms.is_bounded, axis=0))
        return self.start + _CORNER * sides[:_MOST_CORNERS]

    def _scattered(self) -> Iterator[Array]:
        """Endless points: the start or the best maximum, in turn, with about half of the
        parameters drawn anew."""
        size = len(self.start)
        for turn in itertools.count():
            base = self._bases[turn % len(self._bases)]
            drawn = self._at_quantiles(base, self.rng.uniform(size=size))
            is_new = self.rng.uniform(size=size) < 0.5
            is_new[self.rng.integers(size)] = True
            yield np.where(is_new, drawn, base)
