"""A kind's own density and gradient, as a step of a PyTensor graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from suite.likelihood import Likelihood
from suite.numerics import Array, Tensor


class Called(Op):
    """Arrays of these `dimensions`, from a Python function of a vector that is held."""

    def __init__(self, function: Callable[[Array], Any], dimensions: tuple[int, ...]) -> None:
        self.function, self.dimensions = function, dimensions

    def of(self, vector: Tensor) -> list[Tensor]:
        return self.make_node(disconnected_grad(vector)).outputs

    def make_node(self, *inputs: Tensor) -> Apply:
        outputs = [pt.tensor(dtype="float64", shape=(None,) * count) for count in self.dimensions]
        return Apply(self, inputs, outputs)

    def perform(self, node: Apply, inputs: Any, outputs: Any) -> None:
        for output, value in zip(outputs, self.function(np.asarray(inputs[0]))):
            output[0] = np.asarray(value, dtype=float)

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False] * len(self.dimensions)]


def called_terms(likelihood: Likelihood, theta: Tensor) -> Tensor:
    """The whole log-likelihood, as a vector of one."""

    def evaluate(point: Array) -> tuple[Array, Array]:
        value, gradient, _ = likelihood.evaluate(point[None], 1)
        return value, gradient[0]

    value, gradient = Called(evaluate, (1, 1)).of(theta)
    return value + pt.dot(theta - disconnected_grad(theta), gradient)  # zero, but for its slope
