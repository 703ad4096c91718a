"""One correlation between any two rows of a group."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import special

from suite.data import Dataset
from suite.families.links import Link
from suite.kinds.correlated.declaration import Declared
from suite.kinds.correlated.structure import Factor, Held, Ordered, Plan, Structure, peaks
from suite.kinds.mixed.runs import Runs
from suite.likelihood import Estimand
from suite.notation import Line, line
from suite.numerics import Array, Num

_GRID = np.arange(-2.0, 8.0)


class _Range(Link):
    """For a correlation above −1 / (rows − 1). It is Fisher's z of an intraclass correlation."""

    def __init__(self, rows: int) -> None:
        inverse, logs = partial(_correlation, rows), (np.log, np.log1p)
        super().__init__("intraclass", partial(_intraclass, rows), inverse, *logs, 1 / (1 - rows))
        vars(self)["rows"] = rows

    def __reduce__(self) -> tuple[type, tuple[int]]:  # type: ignore[override]
        return _Range, (vars(self)["rows"],)


def _intraclass(rows: int, rho: Num) -> Num:
    return (np.log1p((rows - 1) * rho) - np.log1p(-rho)) / 2


def _correlation(rows: int, z: Num) -> Num:
    return (rows * special.expit(2 * z - np.log(rows - 1)) - 1) / (rows - 1)


class Exchangeable(Structure):
    axis, is_unimodal = "rows apart", True

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        super().__init__(declared, data, groups)
        self.link = _Range(int(np.bincount(groups).max()))
        self.estimands = [Estimand("rho", link=self.link)]

    @property
    def allows_repeats(self) -> bool:
        return True

    def positions(self, data: Dataset) -> Array:
        return np.zeros((len(data), 1))

    def separations(self, first: Array, second: Array) -> Array:
        return (first - second)[..., 0]

    def shown(self, first: Array, second: Array, rows_apart: Array) -> Array:
        return rows_apart

    def correlations(self, parameters: Array, separations: Array) -> Array:
        return self.link.inverse(parameters) + np.zeros(len(separations))

    def plan(self, rows: Ordered) -> Plan:
        return _Plan(self.link, rows.groups)

    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        return peaks(plan, _GRID[:, None, None] / 2, residuals)

    def independence(self) -> Held:
        return Held(lambda: np.zeros(1))

    def holds(self, small: Structure, parameters: Array) -> Held | None:
        return Held(lambda: parameters) if isinstance(small, Exchangeable) else None

    def equations(self) -> Iterator[Line]:
        yield line("R_[ij]", "=", "ρ")

    def in_words(self) -> str:
        return "an exchangeable correlation"


class _Plan(Plan):
    def __init__(self, link: Link, groups: Runs) -> None:
        self.link, self.groups = link, groups

    def factor(self, parameters: Array) -> Factor:
        return _Factor(self, parameters)


class _Factor(Factor):
    """R has one eigenvalue along a group's mean, and another across it."""

    def __init__(self, plan: _Plan, parameters: Array) -> None:
        super().__init__(plan, parameters)
        self.groups, rho = plan.groups, plan.link.inverse(parameters)
        others = plan.groups.lengths - 1
        self.along, self.across = 1 + others * rho, 1 - rho
        self.log_determinants = np.log(self.along) + others * np.log(self.across)

    def _scaled(self, columns: Array, along: Array, across: Array) -> Array:
        means = self.groups.sum(columns) / self.groups.lengths
        return (columns - self.groups.spread(means)) * across + self.groups.spread(means * along)

    def solve(self, columns: Array) -> Array:
        return self._scaled(columns, 1 / self.along, 1 / self.across)

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        noise = rng.standard_normal((count, self.groups.lengths.sum()))
        return self._scaled(noise, np.sqrt(self.along[0]), np.sqrt(self.across[0]))
