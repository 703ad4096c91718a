"""The parameters of all the groups, and the log-likelihood that sums over those."""

from collections.abc import Iterator, Sequence

import numpy as np

from suite.kinds.sem.moments import Moments
from suite.kinds.sem.paths import Paths
from suite.kinds.sem.structure import Entry, Structure
from suite.numerics import Array, Point

type Samples = Sequence[Moments]  # one for each group


class Parameters:
    """A raw vector holds the `mean_count` means or intercepts, then the other parameters.
    `places` has, for each group, the place there of each of its entries."""

    def __init__(self, structures: list[Structure]) -> None:
        known = {structure: Paths(structure) for structure in set(structures)}
        self.groups = [known[structure] for structure in structures]

        def keys(group: int, entries: Sequence[Entry]) -> list[object]:
            return [entry.setting or (group, entry) for entry in entries]  # a label is shared

        means = [key for g, paths in enumerate(self.groups) for key in keys(g, paths.means)]
        others = [key for g, paths in enumerate(self.groups) for key in keys(g, paths.free)]
        place = {key: at for at, key in enumerate(dict.fromkeys([*means, *others]))}
        self.size, self.mean_count = len(place), len(set(means))
        self.places = [
            np.array([place[key] for key in keys(g, paths.entries)])
            for g, paths in enumerate(self.groups)
        ]

    def __iter__(self) -> Iterator[tuple[Paths, Array]]:
        return zip(self.groups, self.places)

    @property
    def are_distinct(self) -> bool:
        """Whether every entry of every group has a parameter of its own."""
        return self.size == sum(map(len, self.places))

    def lines(self) -> list[tuple[Entry, int | None, int]]:
        """For the table of estimates: each entry, its group unless all share it, and its place."""
        found: dict[Entry, dict[int, int]] = {entry: {} for entry in self.groups[-1].entries}
        for group, (paths, places) in enumerate(self):
            for entry, at in zip(paths.entries, places.tolist()):
                found[entry][group] = at
        lines: list[tuple[Entry, int | None, int]] = []
        for entry, by_group in found.items():
            if entry.setting or len(self.groups) == 1:
                lines.append((entry, None, by_group[0]))
            else:
                lines += [(entry, group, at) for group, at in by_group.items()]
        return lines

    def implied(self, raw: Array) -> list[tuple[Array, Array]]:
        """Each group's mean and covariance."""
        return [paths.implied(raw[places]) for paths, places in self]

    def loglik(self, raw: Array, samples: Samples, order: int) -> Point:
        """At each row of `raw`."""
        if len(samples) == 1 and self.are_distinct:
            return self.groups[0].loglik(raw, samples[0], order)
        count, side = len(raw), self.size if order == 2 else 0
        value, gradient, hessian = (
            np.zeros(count),
            np.zeros(raw.shape),
            np.zeros((count, side, side)),
        )
        for (paths, places), moments in zip(self, samples):
            own = paths.loglik(raw[:, places], moments, order)
            value += own.value
            np.add.at(gradient.T, places, own.gradient.T)
            if order == 2:
                np.add.at(hessian.T, np.ix_(places, places), own.hessian.T)
        return Point(value, gradient, hessian)

    def information(self, raw: Array, samples: Samples) -> Array:
        """The expected information of one row, among rows with the samples' groups and gaps."""
        expected = [sample.like(*moments) for sample, moments in zip(samples, self.implied(raw))]
        return -self.loglik(raw[None], expected, 2).hessian[0] / sum(s.n.sum() for s in samples)
