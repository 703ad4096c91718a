"""PyTensor variables that NumPy code can compute with, so that links, expressions and modifiers
are written once."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt
from numpy.lib.mixins import NDArrayOperatorsMixin
from pymc.distributions.dist_math import normal_lcdf
from pytensor.gradient import disconnected_grad

from suite.families.pymc.opaque import Opaque
from suite.families.quantity import Quantity
from suite.numerics import Num
from suite.numerics.jet import Traced
from suite.numerics.stable import HALF_LOG_2PI


class Symbolic(Traced, NDArrayOperatorsMixin):
    def __init__(self, tensor: Any) -> None:
        self.tensor = tensor

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Num, **_: Any) -> Num:
        return self.call(ufunc.__name__, *args)

    def call(self, name: str, *args: Any) -> Num:
        operation = _OPERATIONS.get(name) or getattr(pt, name)
        return Symbolic(operation(*map(tensor, args)))

    def apply(self, function: Callable[..., Num], *args: Num) -> Num:
        return Symbolic(Opaque(function).make_node(*map(tensor, args)).outputs[0])


def tensor(x: Any) -> Any:
    """Numbers become float64, since PyTensor would round a Python constant to float32."""
    match x:
        case Symbolic():
            return x.tensor
        case Quantity():
            return tensor(x.value)
        case list():
            return [tensor(item) for item in x]
        case bool():
            return x
        case int() | float():
            return pt.constant(np.float64(x))
    x = np.asarray(x)
    return pt.constant(x.reshape(()) if x.shape == (1,) and x.dtype.kind == "f" else x)


def _merge(pieces: list[Any], places: list[Any]) -> Any:
    widest = max(pieces, key=lambda piece: piece.ndim)
    leading = [widest.shape[axis] for axis in range(widest.ndim - 1)]
    merged = pt.zeros((*leading, sum(len(place.data) for place in places)))
    for piece, place in zip(pieces, places):
        merged = pt.set_subtensor(merged[..., place], piece)
    return merged


def log_sum(stacked: Any, axis: int) -> Any:
    """log Σ exp along an axis, stabilized by hand since the graph is not rewritten."""
    peak = disconnected_grad(pt.maximum(stacked.max(axis, keepdims=True), -1e300))
    return pt.log(pt.exp(stacked - peak).sum(axis)) + peak.squeeze(axis)


def _stirling_error(x: Any) -> Any:
    small, t = pt.minimum(x, 100.0), 1 / pt.maximum(x, 100.0)
    exact = pt.gammaln(small) - (small - 0.5) * pt.log(small) + small - HALF_LOG_2PI
    return pt.switch(x < 100, exact, t / 12 - t**3 / 360 + t**5 / 1260)


def _gamma_tail(log_shape: Any, log_x: Any, upper: bool) -> Any:
    tail = (pt.gammaincc if upper else pt.gammainc)(pt.exp(log_shape), pt.exp(log_x))
    return pt.log(tail)


_OPERATIONS: dict[str, Callable[..., Any]] = {
    "subtract": pt.sub,
    "multiply": pt.mul,
    "divide": pt.true_div,
    "power": pt.pow,
    "negative": pt.neg,
    "absolute": pt.abs,
    "expit": pt.sigmoid,
    "logit": lambda p: pt.log(p) - pt.log1p(-p),
    "ndtr": lambda x: pt.erfc(-x / np.sqrt(2)) / 2,
    "ndtri": lambda p: -np.sqrt(2) * pt.erfcinv(2 * p),
    "log_ndtr": lambda x: normal_lcdf(np.float64(0), np.float64(1), x),
    "betaln": lambda a, b: pt.gammaln(a) + pt.gammaln(b) - pt.gammaln(a + b),
    "where": pt.switch,
    "below": pt.lt,
    "less": pt.lt,
    "less_equal": pt.le,
    "greater": pt.gt,
    "greater_equal": pt.ge,
    "equal": pt.eq,
    "not_equal": pt.neq,
    "logical_and": lambda a, b: pt.and_(pt.neq(a, 0), pt.neq(b, 0)),
    "logical_or": lambda a, b: pt.or_(pt.neq(a, 0), pt.neq(b, 0)),
    "weigh": lambda count, log: count * pt.switch(pt.eq(count, 0), 0.0, log),
    "take": lambda x, rows: x[..., rows] if x.ndim else x,
    "merge": _merge,
    "logsumexp": lambda *terms: log_sum(pt.stack(pt.broadcast_arrays(*terms)), 0),
    "log_polynomial": lambda x, logs: log_sum(
        logs + x[..., None] * np.arange(logs.data.shape[-1]), -1
    ),
    "stirling_error": _stirling_error,
    "log_gamma_tail": _gamma_tail,
    "log_beta_tail": lambda a, b, x: pt.log(pt.betainc(pt.exp(a), pt.exp(b), pt.sigmoid(x))),
}
