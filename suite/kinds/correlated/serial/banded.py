"""The correlation matrix of an ARMA process, factorized in linear time.

With A the autoregressive filter, Ω = A R A' is banded on a grid of every time. Times without a row
are unknowns that are integrated out, which leaves a banded system of twice the width.
"""

from functools import cached_property

import numpy as np
from scipy import linalg

from suite.kinds.correlated.serial.process import Process, recursion
from suite.kinds.correlated.structure import Factor, Ordered, Plan
from suite.kinds.mixed.runs import Runs
from suite.numerics import Array

_HEAD = 400  # times within which a Cholesky factor usually stops changing
_SETTLED = 1e-15


class BandedPlan(Plan):
    """`grid` has each group's times, which `times` counts from 0, and `observed` the rows' places
    among them."""

    def __init__(self, p: int, q: int, rows: Ordered) -> None:
        self.p, self.width, groups = p, max(p, q + 1), rows.groups
        times = rows.positions[:, 0] - groups.spread(rows.positions[groups.starts, 0])
        self.grid = grid = Runs(times[groups.starts + groups.lengths - 1].astype(int) + 1)
        self.observed = times.astype(int) + groups.spread(grid.starts)
        self.times = np.arange(grid.lengths.sum()) - grid.spread(grid.starts)
        self.is_filtered = self.times >= p
        # Whether the time k steps on is still in the group.
        self.reaches = np.arange(self.width) < (grid.spread(grid.lengths) - self.times)[:, None]

    def factor(self, parameters: Array) -> Factor:
        has_gaps = len(self.observed) < len(self.times)
        return (_Gapped if has_gaps else _Banded)(self, parameters)

    def cost(self, rows: int) -> int:
        return len(self.times)

    @cached_property
    def system(self) -> _System:
        return _System(self)


class _Banded(Factor):
    plan: BandedPlan

    def __init__(self, plan: BandedPlan, parameters: Array) -> None:
        super().__init__(plan, parameters)
        self.process = Process(parameters, plan.p)
        self.bands = self.process.band(plan.width)

    def _root(self, band: Array) -> Array:
        """Ω's Cholesky factor as (times, width). A group's is the beginning of the longest one's."""
        plan, longest = self.plan, self.plan.grid.lengths.max()
        for length in (min(_HEAD, longest), longest):
            columns = band[np.minimum(np.arange(length + plan.width), plan.p)]
            root, failed = linalg.lapack.dpbtrf(columns.T, lower=True)
            root = root.T[:length] * (np.nan if 0 < failed <= length else 1.0)
            if (
                length == longest
                or np.ptp(root[-_HEAD // 4 :], axis=0).max() < _SETTLED * root[-1, 0]
            ):
                break
        root = root.take(plan.times, axis=0, mode="clip")
        return root if plan.grid.count == 1 else root * plan.reaches

    @cached_property
    def roots(self) -> list[Array]:
        return list(map(self._root, self.bands))

    @cached_property
    def log_determinants(self) -> Array:  # type: ignore[override]
        return 2 * self.plan.grid.sum(np.log([root[:, 0] for root in self.roots]))

    def solve(self, columns: Array) -> Array:
        sides = self._filtered(columns)
        for member, root in enumerate(self.roots):
            sides[:, member] = linalg.lapack.dpbtrs(root.T, sides[:, member].T, lower=True)[0].T
        return self._filtered_back(sides)

    def _filtered(self, columns: Array) -> Array:
        """A times the columns."""
        found = columns.copy()
        for lag, ar in enumerate(self.process.ar.T, 1):
            found[..., lag:] -= ar[:, None] * (columns[..., :-lag] * self.plan.is_filtered[lag:])
        return found

    def _filtered_back(self, columns: Array) -> Array:
        """A' times the columns, in their place."""
        filtered = columns * self.plan.is_filtered
        for lag, ar in enumerate(self.process.ar.T, 1):
            columns[..., :-lag] -= ar[:, None] * filtered[..., lag:]
        return columns

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        plan, root = self.plan, self._root(self.bands[0])
        noise = rng.standard_normal((count, 1, len(root)))
        moving = noise * root[:, 0]
        for lag in range(1, plan.width):
            moving[..., lag:] += (noise * root[:, lag])[..., :-lag]
        return recursion(self.process.ar[:1], moving, plan.times)[:, 0, plan.observed]


class _System:
    """The layout of [[Ω, −AM], [−M'A', 0]], where M picks the missing times, with each of those
    just after its time's own equation. Its `cells` in LAPACK's storage take the `sources` among Ω's
    band, then 1 and the negated autoregressive coefficients."""

    def __init__(self, plan: BandedPlan) -> None:
        is_missing = np.ones(len(plan.times), dtype=bool)
        is_missing[plan.observed] = False
        self.places = np.arange(len(is_missing)) + np.cumsum(is_missing) - is_missing
        self.size = len(is_missing) + is_missing.sum()
        self.groups = Runs(plan.grid.sum(1 + is_missing))
        time, lag = np.nonzero(plan.reaches)
        entries = [
            (time + lag, self.places[time], np.minimum(plan.times[time], plan.p) * plan.width + lag)
        ]
        for k in range(plan.p + 1):
            gaps = np.flatnonzero(is_missing[: max(len(is_missing) - k, 0)])
            gaps = gaps[plan.is_filtered[gaps + k]] if k else gaps
            source = np.full(len(gaps), (plan.p + 1) * plan.width + k)
            entries.append((gaps + k, self.places[gaps] + 1, source))
        times, columns, sources = map(np.concatenate, zip(*entries))
        rows, columns = np.r_[self.places[times], columns], np.r_[columns, self.places[times]]
        self.reach = int((rows - columns).max())
        self.cells = columns * (3 * self.reach + 1) + 2 * self.reach + rows - columns
        self.sources = np.r_[sources, sources]


class _Gapped(_Banded):
    @cached_property
    def _factors(self) -> list[tuple[Array, Array]]:
        system, found = self.plan.system, []
        for band, ar in zip(self.bands, self.process.ar):
            matrix = np.zeros((system.size, 3 * system.reach + 1))
            matrix.ravel()[system.cells] = np.r_[band.ravel(), -1.0, ar][system.sources]
            found.append(
                linalg.lapack.dgbtrf(matrix.T, system.reach, system.reach, overwrite_ab=True)[:2]
            )
        return found

    @cached_property
    def log_determinants(self) -> Array:  # type: ignore[override]
        system = self.plan.system
        pivots = [factor[2 * system.reach] for factor, _ in self._factors]
        return system.groups.sum(np.log(np.abs(pivots)))

    def solve(self, columns: Array) -> Array:
        plan, system = self.plan, self.plan.system
        on_grid = np.zeros((*columns.shape[:2], len(plan.times)))
        on_grid[..., plan.observed] = columns
        sides = np.zeros((*columns.shape[:2], system.size))
        sides[..., system.places] = self._filtered(on_grid)
        for member, (factor, swaps) in enumerate(self._factors):
            solved = linalg.lapack.dgbtrs(
                factor, system.reach, system.reach, sides[:, member].T, swaps
            )
            sides[:, member] = solved[0].T
        return self._filtered_back(sides[..., system.places])[..., plan.observed]
