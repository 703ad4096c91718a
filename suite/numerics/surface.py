"""Functions to maximize, evaluated for a batch of points at once."""

from typing import NamedTuple, Protocol

import numpy as np

from suite.numerics.jet import Array


class Point(NamedTuple):
    """Values (B,), gradients (B, k) and Hessians (B, k, k); zeros past the order asked for."""

    value: Array
    gradient: Array
    hessian: Array


class Surface(Protocol):
    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        """At each row of `theta`, with -inf outside the domain.

        A surface may be a batch of problems, such as one model on many responses. `members`
        then says which problem each row belongs to; by default they are taken in order.
        """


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
            hessian = np.swapaxes(basis, 1, 2) @ hessian @ basis
        return Point(value, (gradient[:, None] @ basis)[:, 0], hessian)


class Repeated:
    """A batch of problems in which member b is the problem `owners[b]`, for several starts each."""

    def __init__(self, surface: Surface, owners: Array) -> None:
        self.surface, self.owners = surface, owners

    def evaluate(self, theta: Array, order: int = 2, members: Array | None = None) -> Point:
        return self.surface.evaluate(
            theta, order, self.owners if members is None else self.owners[members]
        )
