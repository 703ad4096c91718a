"""A function that PyTensor cannot trace, such as a sum of no fixed length, as one node."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.op import Op

from suite.numerics import Jet, Num, Tensor
from suite.numerics.jet import plain


class Opaque(Op):
    """Its outputs are the function's value, then its slope in each argument. It works entry by
    entry, and arguments that are constants reach it as arrays."""

    def __init__(self, function: Callable[..., Num]) -> None:
        self.function = function

    def make_node(self, *args: Tensor) -> Apply:
        like = pt.add(*args).astype("float64")
        return Apply(self, list(args), [like.type() for _ in range(len(args) + 1)])

    def perform(self, node: Apply, inputs: Any, storage: Any) -> None:
        orders = (int(not isinstance(arg, Constant)) for arg in node.inputs)
        result = self.function(*map(Jet.input, inputs, range(len(inputs)), orders))
        slopes = result.first if isinstance(result, Jet) else {}
        found = [plain(result), *(slopes.get(at, 0.0) for at in range(len(inputs)))]
        for cell, values in zip(storage, found):
            cell[0] = np.broadcast_to(values, np.broadcast(*inputs).shape).copy()

    def pullback(self, inputs: Any, outputs: Any, gradients: Any) -> list[Tensor]:
        return [_summed_like(arg, gradients[0] * slope) for arg, slope in zip(inputs, outputs[1:])]


def _summed_like(arg: Tensor, gradient: Tensor) -> Tensor:
    """Summed over the axes along which the argument was broadcast."""
    gradient = gradient.sum(tuple(range(gradient.ndim - arg.ndim)))
    axes = tuple(axis for axis, is_one in enumerate(arg.type.broadcastable) if is_one)
    return pt.sum(gradient, axes, keepdims=True) if axes else gradient
