"""Derivatives of the incomplete gamma and beta functions in their shapes.

PyTensor sums a series of up to thousands of terms for each row. Differences are far quicker.
"""

from typing import Any

import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph.replace import graph_replace
from pytensor.graph.traversal import ancestors

_NAMES = {"GammaInc": pt.gammainc, "GammaIncC": pt.gammaincc, "BetaInc": pt.betainc}


def with_differenced_shapes(graph: Any) -> Any:
    """The graph with those derivatives replaced. The functions never nest, so one pass does."""
    changes = {x: _differenced(x) for x in ancestors([graph]) if _function(x)}
    return graph_replace(graph, changes) if changes else graph


def _function(variable: Any) -> Any:
    op = variable.owner and getattr(variable.owner.op, "scalar_op", None)
    return _NAMES.get(type(op).__name__)


def _differenced(variable: Any) -> Any:
    function, (*shapes, x) = _function(variable), variable.owner.inputs
    held = [disconnected_grad(shape) for shape in shapes]
    value = function(*held, x)
    step = 2e-3 / pt.sqrt(1 + (pt.minimum(*held) if len(held) > 1 else held[0]))
    change = 0.0
    for j, shape in enumerate(shapes):
        up, down, far_up, far_down = (
            pt.log(function(*held[:j], held[j] * pt.exp(size * step), *held[j + 1 :], x))
            for size in (1, -1, 2, -2)
        )
        slope = value * (8 * (up - down) - (far_up - far_down)) / (12 * step * held[j])
        slope = pt.switch(pt.isnan(slope) | pt.isinf(slope), 0.0, slope)
        change += (shape - held[j]) * disconnected_grad(slope)  # zero, with the right derivative
    return value + change
