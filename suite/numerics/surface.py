"""Functions to maximize, evaluated for a batch of points at once."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, Self

import numpy as np

from suite.numerics.jet import Array
from suite.numerics.tolerances import DIFFERENCE_STEP


class Point(NamedTuple):
    """Values (B,), gradients (B, k) and Hessians (B, k, k); zeros past the order asked for."""

    value: Array
    gradient: Array
    hessian: Array

    @np.errstate(all="ignore")
    def with_impossible_marked(self) -> Self:
        """In place: a member with any entry that is not finite gets -inf, and no slope."""
        bad = ~np.isfinite(self.value + self.gradient.sum(1) + self.hessian.sum((1, 2)))
        if bad.any():
            self.value[bad], self.gradient[bad], self.hessian[bad] = -np.inf, 0.0, 0.0
        return self


class Surface(Protocol):
    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        """At each row of `theta`, with -inf outside the domain.

        A surface may be a batch of problems, such as one model on many responses. `members`
        then says which problem each row belongs to; by default they are taken in order.
        """


def central_differences(function: Callable[[Array], Array], theta: Array) -> Array:
    """The derivatives of a function along each coordinate of theta, on a new last axis."""
    steps = DIFFERENCE_STEP * np.eye(theta.shape[-1])
    changes = [function(theta + step) - function(theta - step) for step in steps]
    return np.stack(changes, axis=-1) / (2 * DIFFERENCE_STEP)


class Restricted:
    """A surface on affine subspaces: member b sees theta = origin[b] + basis[b] @ z."""

    def __init__(self, surface: Surface, origin: Array, basis: Array) -> None:
        self.surface, self.origin, self.basis = surface, origin, basis

    def lift(self, z: Array, members: Array | None = None) -> Array:
        chosen = slice(None) if members is None else members
        return self.origin[chosen] + (self.basis[chosen] @ z[..., None])[..., 0]

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        value, gradient, hessian = self.surface.evaluate(self.lift(theta, members), order, members)
        basis = self.basis if members is None else self.basis[members]
        if order == 2:
            hessian = basis.mT @ hessian @ basis
        return Point(value, (gradient[:, None] @ basis)[:, 0], hessian)


class Repeated:
    """A batch of problems in which member b is the problem `owners[b]`, for several starts each."""

    def __init__(self, surface: Surface, owners: Array) -> None:
        self.surface, self.owners = surface, owners

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        owners = self.owners if members is None else self.owners[members]
        return self.surface.evaluate(theta, order, owners)
