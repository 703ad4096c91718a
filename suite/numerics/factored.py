"""Linear systems and least squares whose answers do not depend on the units."""

import numpy as np

from suite.numerics.jet import Array, Num
from suite.numerics.tolerances import TINY

_RANK = 1e-13  # the relative singular value below which a direction is rounding error


def solve_scaled(matrix: Array, vectors: Array) -> Array:
    """Solve a square system for one vector, or for rows of them, which give columns."""
    scale = np.abs(matrix).max(1, initial=0)  # the equations' units must not steer the pivoting
    return np.linalg.solve(matrix / scale[:, None], (vectors / scale).T)


class Factored:
    """Least squares on a batch of matrices (B, rows, columns), whatever their columns' units."""

    def __init__(self, matrices: Array, units: Array | None = None) -> None:
        self.units = (np.abs(matrices).max(1) if units is None else units).clip(TINY)
        left, self.singular, self.right = np.linalg.svd(
            matrices / self.units[:, None], full_matrices=False
        )
        self.left = left * (self.singular > _RANK * self.singular[:, :1])[:, None]

    def along(self, vectors: Array) -> Array:
        """Their coordinates in an orthonormal basis of the span."""
        return (vectors[:, None] @ self.left)[:, 0]

    def solve(self, vectors: Array, damping: Num = 0.0) -> Array:
        ridge = np.reshape(damping, (-1, 1)) * self.singular[:, :1] ** 2
        shrunk = self.along(vectors) * self.singular / (self.singular**2 + ridge + TINY)
        return (shrunk[:, None] @ self.right)[:, 0] / self.units

    def remainder(self, matrices: Array) -> Array:
        """What is left of other columns outside the span. One that lies within it becomes zero."""
        rest = matrices - self.left @ (self.left.mT @ matrices)
        is_left = np.abs(rest).max(1) > _RANK * np.abs(matrices).max(1)
        return rest * is_left[:, None]
