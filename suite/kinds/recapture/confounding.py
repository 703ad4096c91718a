"""What no data could estimate, and coordinates without it.

The histories of a cohort determine each phi and p since it was marked, except the last two, of
which they determine the product. Where the formulas let one rise as the other falls, the
likelihood has a ridge. Along it the difference of their logits runs from minus to plus infinity,
so it crosses once the plane on which a weighted sum of those differences is 0. Theta spans that
plane, and its size is the structural rank.

The crossing is certain if the ridges are straight in log phi, logit phi or logit p, as it is then
the minimum of a convex function. Any other model is refused.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from suite.errors import InputError
from suite.kinds.recapture.predictors import Linear
from suite.numerics import Array
from suite.spec.model import TIME

_IDLE = 1e-7  # a singular value, relative to the largest, that is only rounding
_IDLE_SQUARED = 1e-11  # the same for an eigenvalue of cross-products
_STILL = 1e-6  # the cosine below which a quantity does not move along a ridge


def generic_point(size: int) -> Array:
    """Coefficients of white columns with no special relation among them, and moderate logits."""
    return np.random.default_rng(0).uniform(-1, 1, size) / np.sqrt(max(size, 1))


def product_slopes(phi: Linear, p: Linear, point: Array) -> Array:
    """The gradient of the log of the last phi times the last p: (cohorts, coefficients)."""
    parts = zip((phi, p), np.split(point, [phi.matrix.shape[1]]))
    last = [(x.matrix[-1], own @ x.matrix[-1] + x.offset[-1]) for x, own in parts]
    return np.vstack([matrix * special.expit(-logit) for matrix, logit in last]).T


def ridges(phi: Linear, p: Linear, point: Array) -> Array:
    """Orthonormal directions from this point in which no history's probability changes."""
    spaces = []
    for matrix in (phi.matrix[:-1], p.matrix[:-1]):
        values, axes = np.linalg.eigh((matrix @ matrix.mT).sum(0))
        spaces.append(axes[:, values <= _IDLE_SQUARED * values.max(initial=1.0)])
    only_last = linalg.block_diag(*spaces)
    if not only_last.size:
        return only_last
    triangle = np.linalg.qr(product_slopes(phi, p, point) @ only_last, mode="r")
    return only_last @ linalg.null_space(triangle, rcond=_IDLE)


def _moved(phi: Linear, p: Linear, point: Array) -> tuple[Array, list[Array]]:
    """The ridges, and how they move each cohort's last log phi, logit phi and logit p."""
    found, width = ridges(phi, p, point), phi.matrix.shape[1]
    of_log = product_slopes(phi, p, point)[:, :width] @ found[:width]
    return found, [of_log, phi.matrix[-1].T @ found[:width], p.matrix[-1].T @ found[width:]]


def _same_span(a: Array, b: Array) -> bool:
    return bool(linalg.subspace_angles(a, b).max() < _STILL)


def moves(gradients: Array, directions: Array) -> Array:
    """Which quantities, with these gradients on the last axis, change along the directions."""
    along = np.linalg.norm(gradients @ directions, axis=-1)
    return along > _STILL * np.linalg.norm(gradients, axis=-1)


class Confounding(NamedTuple):
    """`basis @ theta` are the coefficients of both white designs, among which `free` are theta's
    own. `ridges` start at the `generic_point`, and the plane is where `normals` give 0."""

    ridges: Array
    normals: Array
    free: Array
    basis: Array

    @classmethod
    def of(cls, phi: Linear, p: Linear) -> Self:
        x, z = phi.matrix[-1], p.matrix[-1]
        point = generic_point(len(x) + len(z))
        found, moved = _moved(phi, p, point)
        if found.size and not any(map(_same_span, moved, _moved(phi, p, point[::-1])[1])):
            raise InputError(
                "its last phi and p are confounded in a way that depends on their values, so its "
                f"maximum cannot be verified. Cross a covariate with {TIME} in only one of them, or "
                "write it as a factor with all its interactions, as in '~ C(a) * C(b) * time'."
            )
        normals = np.vstack([x @ moved[0], -z @ moved[0]]).T
        tied = leading(normals, np.arange(len(point)) >= len(x))
        free = np.setdiff1d(np.arange(len(point)), tied)
        basis = np.eye(len(point))[:, free]
        basis[tied] = -np.linalg.solve(normals[:, tied], normals[:, free])
        return cls(found, normals, free, basis)

    def theta_near(self, coefficients: Array) -> Array:
        """Where a straight line along the ridges meets the plane."""
        steps = np.linalg.solve(self.normals @ self.ridges, self.normals @ coefficients)
        return (coefficients - self.ridges @ steps)[self.free]


def leading(normals: Array, allowed: Array) -> Array:
    """Coefficients, among those allowed, that the plane gives best in terms of the others."""
    if not len(normals):
        return np.zeros(0, dtype=int)
    return linalg.qr(normals * allowed, mode="r", pivoting=True)[1][: len(normals)]
