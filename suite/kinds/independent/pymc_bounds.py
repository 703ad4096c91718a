"""A model's bounds as a PyTensor graph."""

import numpy as np
import pytensor.tensor as pt

from suite.likelihood.bounds import Box
from suite.numerics import Tensor


def bound_terms(box: Box, theta: Tensor, barrier: Tensor) -> Tensor:
    """-inf outside the bounds. Within them it is 0, or the barrier of this strength."""
    clearances = pt.dot(box.normals, theta) - box.offsets
    within = 0.0 if barrier is None else barrier * pt.log(clearances).sum()
    return pt.switch(pt.all(clearances >= 0), within, np.float64(-np.inf))
