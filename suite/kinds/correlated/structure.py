"""What every form of correlation offers: its value between two rows, and its matrix, factorized."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from suite.data import Dataset
from suite.kinds.correlated.declaration import Declared
from suite.kinds.mixed.runs import Runs
from suite.likelihood import Coefficient, Estimand
from suite.notation import Line
from suite.numerics import Array, batches
from suite.numerics.tolerances import DIFFERENCE_STEP

_STEP = 1e-4  # wide, as the gradient is differenced again
_STACKED = 100_000  # numbers in a batch of differences
_MOST_STARTS = 3
_PLAUSIBLE = 10.0  # in loglik: how far below the best a rough start may be


class Ordered(NamedTuple):
    """Rows sorted by group, and then by their `positions` (rows, axes)."""

    groups: Runs
    positions: Array


class Held(NamedTuple):
    """The parameters at which one structure is a smaller one; see `Nesting` for the rest."""

    parameters: Callable[[], Array]
    edges: tuple[str, ...] = ()
    irregular: str | None = None


class Factor(ABC):
    """The correlation matrix R of ordered rows, at each row of `parameters` (B, size). Columns are
    (columns, B, rows)."""

    log_determinants: Array  # (B, groups)

    def __init__(self, plan: Plan, parameters: Array) -> None:
        self.plan, self.parameters = plan, parameters

    @abstractmethod
    def solve(self, columns: Array) -> Array:
        """R⁻¹ times the columns."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """Standard normal rows (count, rows) with the first member's correlation."""

    def gradient(self, columns: Array, solved: Array) -> Array:
        """Of −(log |R| + the sum of c'R⁻¹c over the columns) / 2, by central differences."""
        count, size = self.parameters.shape
        moves, values = np.vstack([np.eye(size), -np.eye(size)]) * _STEP, []
        for part in batches(
            2 * size, len(columns) * count * self.plan.cost(columns.shape[2]), _STACKED
        ):
            points = self.parameters + moves[part, None]
            factor = self.plan.factor(points.reshape(-1, size))
            tiled = np.tile(columns, (1, len(points), 1))
            squares = np.einsum("kbr,kbr->b", tiled, factor.solve(tiled))
            values.append(squares + factor.log_determinants.sum(1))
        up, down = np.concatenate(values).reshape(2, size, count)
        return (down - up).T / (4 * _STEP)


class Plan(ABC):
    """What a factorization knows of the rows, whatever the parameters."""

    @abstractmethod
    def factor(self, parameters: Array) -> Factor: ...

    def cost(self, rows: int) -> int:
        """About how many numbers one member of a factor holds."""
        return rows


class Structure(ABC):
    """A declared correlation, with what it learned from the fitted rows. Its parameters are
    unconstrained, and by default are its `estimands` on their links' scales."""

    estimands: list[Estimand]
    is_serial = False  # its position is a time
    is_unimodal = False  # one climb from nearby finds the maximum of other data too
    axis: str  # what `shown` measures

    def __init__(self, declared: Declared, data: Dataset, groups: Array) -> None:
        self.declared, self._data = declared, data

    @property
    def fitted(self) -> Array:
        """The positions of the fitted rows."""
        return self.positions(self._data)

    @property
    def size(self) -> int:
        return len(self.estimands)

    @property
    def allows_repeats(self) -> bool:
        """Whether two rows of a group may have the same position."""
        return False

    @abstractmethod
    def positions(self, data: Dataset) -> Array:
        """Of any rows, as (rows, axes)."""

    @abstractmethod
    def separations(self, first: Array, second: Array) -> Array:
        """For pairs of positions, the one number on which their correlation depends."""

    @abstractmethod
    def correlations(self, parameters: Array, separations: Array) -> Array:
        """Between different rows of a group: (B, separations)."""

    def slope(self, parameters: Array, separations: Array, at: int) -> Array:
        """Of those, in one parameter."""
        step = DIFFERENCE_STEP * np.eye(self.size)[at]
        up, down = (self.correlations(parameters + h, separations) for h in (step, -step))
        return (up - down) / (2 * DIFFERENCE_STEP)

    @abstractmethod
    def plan(self, rows: Ordered) -> Plan: ...

    def shown(self, first: Array, second: Array, rows_apart: Array) -> Array:
        """How far apart a figure shows pairs of positions."""
        return self.separations(first, second)

    def estimates(self, parameters: Array) -> Array:
        """The estimands on their links' scales, at each row of the parameters."""
        return parameters

    def coefficients(self) -> Iterator[Coefficient]:
        for at, estimand in enumerate(self.estimands):
            yield Coefficient([estimand.name], [at], estimand.link)

    def arranged(self, parameters: Array) -> Array:
        """The conventional one among those that give the fitted rows the same correlations."""
        return parameters

    def singularities(self, parameters: Array) -> list[str]:
        """In words, any end of its range that these parameters are at."""
        return []

    @abstractmethod
    def starts(self, rows: Ordered, plan: Plan, residuals: Array) -> Array:
        """Rows of parameters, from standardized residuals in that order."""

    @abstractmethod
    def independence(self) -> Held | None:
        """Where the rows are independent, if anywhere."""

    @abstractmethod
    def holds(self, small: Structure, parameters: Array) -> Held | None:
        """Where it is another structure of the same groups, at these parameters of that one."""

    @abstractmethod
    def equations(self) -> Iterator[Line]:
        """For R_ij, the correlation of rows i and j."""

    @abstractmethod
    def in_words(self) -> str:
        """What completes "The errors had ..."."""


def peaks(plan: Plan, grid: Array, residuals: Array) -> Array:
    """The points of a grid (steps, alternatives, size) at which the residuals' likelihood, with
    their scale free, peaks along the steps."""
    points, heights = grid.reshape(-1, grid.shape[-1]), []
    for part in batches(len(points), plan.cost(len(residuals)), _STACKED):
        factor = plan.factor(points[part])
        squares = factor.solve(np.tile(residuals, (1, len(points[part]), 1)))[0] @ residuals
        heights.append(-(len(residuals) * np.log(squares) + factor.log_determinants.sum(1)) / 2)
    table = np.nan_to_num(np.concatenate(heights), nan=-np.inf).reshape(grid.shape[:2])
    best = np.r_[-np.inf, table.max(1), -np.inf]
    is_peak = (best[1:-1] > best[:-2]) & (best[1:-1] >= best[2:])
    steps = [at for at in np.argsort(-best[1:-1]) if is_peak[at]] or [0]
    steps = [at for at in steps[:_MOST_STARTS] if not best[at + 1] < best.max() - _PLAUSIBLE]
    return grid[steps, table.argmax(1)[steps]]
