"""The normal distribution of the effects given the data, exact or approximate, and the derivatives
that Laplace's method and the linear model take from it alike.

The effects are b = L u, where u is standard normal.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from suite.kinds.mixed.cells import Cells
from suite.kinds.mixed.effects import Effects
from suite.kinds.mixed.elimination import Elimination, eliminate
from suite.numerics import TINY, Array, batches
from suite.numerics.tolerances import DIFFERENCE_STEP

SHARPEST = 1e11  # beyond it, differences leave a Hessian under three digits
_FLAT = 30.0  # a variance of u, whose own is 1
_STACKED = 30_000  # numbers in a batch of differences: enough to outweigh Python


class Gaussian(NamedTuple):
    """`information` is the rows' in b, by cell, and `precision` that of u, factorized."""

    cells: Cells
    root: Array  # L, as (effects, effects, B)
    information: Array
    precision: Elimination

    @classmethod
    def of(cls, cells: Cells, root: Array, information: Array) -> Self:
        precision = transposed(root, transposed(root, information).swapaxes(0, 1))
        for effect, share in enumerate(cells.shares):
            precision[effect, effect] += share
        return cls(cells, root, information, eliminate(cells, precision))

    @property
    def sharpness(self) -> Array:
        """For each member, the largest ratio of an effect's variance to that of its estimate in
        an average group. Rounding grows with it."""
        return ((self.root**2).sum(1) * self._mean_information).max(0, initial=0.0)

    @property
    def is_nearly_flat(self) -> bool:
        """Whether the data make some effect far less certain than it was before them."""
        return bool(np.einsum("jjbc->jbc", self.precision.covariance()).max() > _FLAT)

    @property
    def _mean_information(self) -> Array:
        return np.abs(np.einsum("jjbc->jbc", self.information)).sum(-1) / self.cells.shares.sum(-1)

    def response(self, pulls: Array) -> Array:
        """How far u moves under these further slopes in b."""
        return self.precision.solve(transposed(self.root, pulls))

    def covariances(self) -> tuple[Array, Array]:
        """By cell: that of b with u, and that of b."""
        mixed = times(self.root, self.precision.covariance())
        return mixed, times(self.root, mixed.swapaxes(0, 1))

    def root_gradient(self, effects: Effects, pulls: Array, moves: Array, mixed: Array) -> Array:
        """The gradient in the entries of L, (B, entries): the `pulls` on b times the `moves` of u,
        each (effects, columns, B, cells), less the slope of half the log determinant."""
        slopes = [
            np.einsum("ibc,ibc->b", pulls[j], moves[k])
            - np.einsum("ibc,ibc->b", self.information[j], mixed[:, k])
            for j, k in effects.entries
        ]
        return np.reshape(slopes, (len(slopes), self.root.shape[-1])).T

    def absorbed(self, pulls: Array) -> Array:
        """The information (B, columns, columns) that the effects take from columns which have
        these `pulls` on them, (effects, columns, B, cells)."""
        scaled = transposed(self.root, pulls)
        return inner(scaled, self.precision.solve(scaled))

    def working_effects(self, effects: Effects, modes: Array) -> Array:
        """For each entry of L, the change in b whose information is the average of the observed
        and the expected information in that entry (Gilmour, Thompson and Cullis 1995)."""
        inverse = np.linalg.pinv(np.nan_to_num(self.root).transpose(2, 0, 1)).transpose(1, 2, 0)
        pulls = transposed(inverse, modes)
        changes = np.empty((len(modes), len(effects.entries), *modes.shape[1:]))
        for at, (j, k) in enumerate(effects.entries):
            changes[:, at] = self.root[:, k, :, None] * pulls[j]
            changes[j, at] += modes[k]
        return changes / np.sqrt(2)

    def steps(self, effects: Effects, units: Array) -> Array:
        """Steps for differences in all the coefficients, (B, size). That of an entry of L follows
        the spread of a group's estimated effect, within which the likelihood is smooth. All grow
        with the gradient's rounding, and are NaN where that is too large."""
        reach = np.sqrt((self.root**2).sum(1) + 1 / (self._mean_information + TINY))
        steps = np.tile(units, (reach.shape[1], 1))
        for at, (j, _) in enumerate(effects.entries, effects.first):
            steps[:, at] = np.fmin(reach[j], units[at] + np.abs(self.root[j]).sum(0))
        sharpness = np.where(self.sharpness < SHARPEST, self.sharpness, np.nan)
        return steps * np.sqrt(DIFFERENCE_STEP**2 + np.finfo(float).eps * sharpness)[:, None]


def times(root: Array, vectors: Array) -> Array:
    """L times the first axis of (effects, ..., B, cells)."""
    return np.einsum("jkb,k...bc->j...bc", root, vectors)


def transposed(root: Array, vectors: Array) -> Array:
    return times(root.swapaxes(0, 1), vectors)


def inner(left: Array, right: Array) -> Array:
    """Products of columns, summed over effects and cells: (B, columns, columns)."""
    return (left.transpose(0, 2, 1, 3) @ right.transpose(0, 2, 3, 1)).sum(0)


def toward_zero(effects: Effects, coefficients: Array, gradient: Array) -> Array:
    """The curvature that squaring gives an entry of L where the gradient points to zero. The
    average information lacks it, and would overshoot a singular fit."""
    curvatures = np.zeros(gradient.shape)
    for at, (j, k) in enumerate(effects.entries, effects.first):
        if j == k:
            curvatures[:, at] = np.nan_to_num(-gradient[:, at] / coefficients[:, at]).clip(0)
    return curvatures[:, :, None] * np.eye(gradient.shape[1])


def set_rows(hessian: Array, places: Array, rows: Array) -> None:
    """Put `differenced` rows in their places and across the diagonal, so that it stays symmetric."""
    rows[:, :, places] = (rows[:, :, places] + rows[:, :, places].mT) / 2
    hessian[:, places], hessian[:, :, places] = rows, rows.mT


def differenced(
    gradient: Callable[[Array, Array], Array],
    coefficients: Array,
    here: Array,
    steps: Array,
    places: Array,
    cost: int,
) -> Array:
    """The rows of the Hessian at `places`, (B, places, size), by forward differences from the
    gradient `here`; or by central ones, where that costs next to nothing more. `gradient` takes
    points and the row of `coefficients` that each is near, and works on `cost` numbers for each."""
    count, size = coefficients.shape

    def forward(moves: Array) -> Array:
        owners = np.repeat(np.arange(count), moves.shape[1])
        there = gradient((coefficients[:, None] + moves).reshape(-1, size), owners)
        return (there.reshape(moves.shape) - here[:, None]) / moves.sum(2, keepdims=True)

    moves = steps[:, None] * np.eye(size)[places]
    if 2 * len(places) * count * cost < _STACKED / 4:
        return sum(np.hsplit(forward(np.hstack([moves, -moves])), 2), np.zeros(1)) / 2
    return np.hstack([forward(moves[:, at]) for at in batches(len(places), count * cost, _STACKED)])
