"""Who is at risk at each time of an event."""

from functools import cached_property

import numpy as np

from suite.kinds.partial.strata import Segments
from suite.numerics import Array

_SAME_TIME = 1e-10  # times that differ by a smaller share are one time, computed in two ways
_LONG_RUN = 8  # rows a set, from which summing runs is faster than counting into bins


def ranked(times: Array) -> tuple[Array, Array]:
    """The distinct times in order, and the place of each time among them."""
    distinct, rank = np.unique(times, return_inverse=True)
    finite = distinct[np.isfinite(distinct)]
    scale = np.minimum(np.abs(distinct[1:]), finite[-1] - finite[0])
    is_new = np.r_[True, np.diff(distinct) > _SAME_TIME * scale]
    return (distinct, rank) if is_new.all() else (distinct[is_new], (is_new.cumsum() - 1)[rank])


class RiskSets:
    """There is a set for each time of an event in each stratum, from the latest to the earliest.

    A row is at risk in (entry, exit], which is the sets from its `start` to before its `stop`.
    `order` lists the data's rows that are ever at risk, and every array by row follows it.
    """

    def __init__(
        self, entry: Array, exit: Array, is_event: Array, stratum: Array, weights: Array | None
    ) -> None:
        """`entry` and `exit` are ranks, and an entry of -1 is before all of them."""
        span = int(exit.max()) + 2
        last = (stratum + 1) * span - 2
        order = np.argsort(last - exit)
        keys, is_event = (last - exit)[order], is_event[order]
        self.ties = Segments.of(keys[is_event])  # of the events
        sets = keys[is_event][self.ties.heads]
        start, stop = sets.searchsorted(keys), sets.searchsorted((last - entry)[order])
        used = start < stop
        self.count, self.stratum, self.rank = len(sets), sets // span, span - 2 - sets % span
        self.order, self.start, self.stop = order[used], start[used], stop[used]
        self.events = np.flatnonzero(is_event[used])  # the rows that end in one
        self.weights = np.ones(len(self.order)) if weights is None else weights[self.order]
        self.log_weights = 0.0 if weights is None else np.log(self.weights)
        self.event_counts = self.ties.sums(self.weights[self.events])

        # A chain is a run of sets in which each shares a row with the next.
        is_head = self._coverage(self.start + 1, None) == 0
        self.chains = Segments(np.flatnonzero(is_head), self.count)
        self.blocks = Segments(self.start.searchsorted(self.chains.heads), len(self.order))
        self.late = np.flatnonzero(
            ~np.r_[is_head, True][self.stop]
        )  # enter after their chain began

    def _coverage(self, start: Array, weights: Array | None) -> Array:
        arrived, left = (np.bincount(end, weights, self.count + 1) for end in (start, self.stop))
        return (arrived - left).cumsum()[:-1]

    def starting(self, values: Array) -> Array:
        """For each set, the sum of the values of the rows that start there."""
        if len(values) < _LONG_RUN * self.count:
            return np.bincount(self.start, values, self.count)
        return self._by_start.sums(values)

    @cached_property
    def _by_start(self) -> Segments:
        return Segments.of(self.start)

    @property
    def at_risk(self) -> Array:
        return self._coverage(self.start, self.weights)

    @cached_property
    def tied(self) -> Array:
        """The sets with several events."""
        return np.flatnonzero(self.event_counts > 1)

    @cached_property
    def tied_events(self) -> tuple[Segments, Array]:
        """A run for each of the `tied` sets, which lists its places among the `events`."""
        runs = Segments.of_lengths(self.ties.lengths[self.tied])
        return runs, np.flatnonzero(self.ties.repeated(self.event_counts > 1))

    @cached_property
    def fractions(self) -> tuple[Segments, Array]:
        """0/d, 1/d, ..., (d - 1)/d in a run for each of the `tied` sets, with its d events."""
        counts = self.event_counts[self.tied].astype(int)
        runs = Segments.of_lengths(counts)
        return runs, runs.places / runs.repeated(counts)

    @cached_property
    def tree(self) -> tuple[Segments, Array, Segments, Array]:
        """A binary tree over the sets, in which a few nodes make up each row's time at risk.

        It gives runs that list the rows of each node in use, then runs that list each set's nodes.
        """
        rows, nodes = [], []
        row, low, high = np.arange(len(self.order)), self.start + self.count, self.stop + self.count
        while len(row):
            for end, node in ((low, low), (high, high - 1)):
                rows.append(row[end % 2 == 1])
                nodes.append(node[end % 2 == 1])
            low, high = (low + 1) // 2, high // 2
            row, low, high = row[low < high], low[low < high], high[low < high]
        node = np.concatenate(nodes)
        by_node = np.argsort(node, kind="stable")
        runs = Segments.of(node[by_node])
        place = np.full(2 * self.count, -1)
        place[node[by_node][runs.heads]] = np.arange(len(runs))
        leaves = np.arange(self.count, 2 * self.count)
        above = place[leaves[:, None] >> np.arange(self.count.bit_length() + 1)]
        owners = Segments.of(np.nonzero(above >= 0)[0])
        return runs, np.concatenate(rows)[by_node], owners, above[above >= 0]
