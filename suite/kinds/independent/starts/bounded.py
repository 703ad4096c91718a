"""The search for a curve whose parameters have bounds."""

from typing import Self

import numpy as np

from suite.kinds.independent.starts.curves import Curve
from suite.likelihood.bounds import Box
from suite.numerics import Array


class BoundedCurve(Curve):
    """Only curves within the `box` count, so bounds can choose among peaks or periods."""

    def within(self, box: Box) -> Self:
        self.box = box
        return self

    def draws(self, rng: np.random.Generator) -> Array:
        """A level outside is drawn again between its bounds, or reflected in its only one."""
        levels = super().draws(rng)
        ranges = {bound.name: bound.declared for bound in self.box.bounds}
        for level, parameter in zip(levels.T, self.free.values()):
            lower, upper = ranges.get(parameter.labels[0], (-np.inf, np.inf))
            outside = (level <= lower) | (level >= upper)
            if np.isfinite(upper - lower):
                level[outside] = rng.uniform(lower, upper, outside.sum())
            else:
                level[outside] = 2 * (lower if np.isfinite(lower) else upper) - level[outside]
        return levels

    def projected(self, points: Array) -> tuple[Array, Array]:
        """A linear parameter that is solved to a value outside stays where it was."""
        solved, misfit = super().projected(points)
        if (outside := ~self._holds(solved)).any():
            solved[outside], misfit[outside] = points[outside], self.misfit(points[outside])
        return solved, misfit

    def misfit(self, points: Array) -> Array:
        return np.where(self._holds(points), super().misfit(points), np.inf)

    def _holds(self, points: Array) -> Array:
        own = self.box.normals[:, self.at].any(1)
        return (self.box.clearances(points)[:, own] >= 0).all(1)
