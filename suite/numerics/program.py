"""A PyTensor graph run as a flat list of NumPy calls.

PyTensor's own modes either compile for seconds, through C or Numba, or loop over rows in Python.
Listing the calls takes milliseconds, needs no compiler and no cache, and is vectorized. All
arithmetic is in double precision, also where PyMC's constants would make it single.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from pytensor.graph.basic import Apply, Constant
from pytensor.graph.traversal import io_toposort
from pytensor.link.basic import JITLinker
from pytensor.raise_op import CheckAndRaise
from pytensor.scalar import ScalarOp
from pytensor.tensor.elemwise import CAReduce, DimShuffle, Elemwise
from scipy import special

from suite.numerics import Num, Tensor
from suite.numerics.stable import log1mexp, softplus

Call = Callable[..., Num]


class Program:
    """Constants are folded, and repeated subexpressions are computed once."""

    def __init__(self, inputs: Sequence[Tensor], outputs: Sequence[Tensor]) -> None:
        self._memory: list[Num] = [None] * len(inputs)  # None where it varies
        self._slots = {variable: at for at, variable in enumerate(inputs)}
        self._seen: dict[object, int] = {}
        self._steps: list[tuple[int, Call, Call]] = []
        with np.errstate(all="ignore"):
            for node in io_toposort(inputs, outputs):
                self._add(node)
        self._outputs = [self._slot(output) for output in outputs]

    def __call__(self, *inputs: Num, guarded: bool = False) -> list[Num]:
        """`guarded` lets zero win over NaN and infinity in products, as it must in the gradient
        of a branch that was not taken."""
        memory = self._memory.copy()
        memory[: len(inputs)] = inputs
        for at, call, fetch in self._steps:
            memory[at] = (_GUARDED.get(call, call) if guarded else call)(*fetch(memory))
        return [memory[at] for at in self._outputs]

    def _slot(self, variable: Tensor) -> int:
        if variable not in self._slots:
            assert isinstance(variable, Constant), variable
            data = variable.data
            key: object = variable
            if isinstance(data, np.ndarray | np.generic):
                data = data.astype(np.float64, copy=False) if data.dtype.kind == "f" else data
                key = (data.dtype, data.shape, data.item()) if data.size == 1 else variable
            self._slots[variable] = self._store(key, data if data is not None else _NONE)
        return self._slots[variable]

    def _store(self, key: object, value: Num) -> int:
        if key not in self._seen:
            self._seen[key] = len(self._memory)
            self._memory.append(value)
        return self._seen[key]

    def _emit(self, key: object, call: Call, slots: list[int]) -> int:
        if (key := (key, *slots)) in self._seen:
            return self._seen[key]
        known = [self._memory[at] for at in slots]
        if all(value is not None for value in known):
            return self._store(key, call(*known))
        fetch = operator.itemgetter(*slots if len(slots) > 1 else [slice(slots[0], slots[0] + 1)])
        self._steps.append((self._store(key, None), call, fetch))
        return self._seen[key]

    def _add(self, node: Apply) -> None:
        slots, output = [self._slot(variable) for variable in node.inputs], node.outputs[0]
        op = node.op.scalar_op if isinstance(node.op, Elemwise) else node.op
        name = type(op).__name__
        if name in ("Second", "Shape"):  # they need only a shape, so a known one can be folded
            shape = getattr(node.inputs[0].type, "shape", None)
            if shape is not None and None not in shape:
                slots[0] = self._store(shape, np.broadcast_to(0.0, shape))
        if name in _NO_OPS:
            self._slots[output] = slots[0]
        elif call := _elementwise(op):
            self._slots[output] = self._arithmetic(name, call, node, slots)
        elif call := _shaping(op):
            self._slots[output] = self._emit(op, call, slots)
        else:
            results = self._emit(node, _performed(node), slots)
            for j, variable in enumerate(node.outputs):
                self._slots[variable] = self._emit(j, operator.itemgetter(j), [results])

    def _arithmetic(self, name: str, call: Call, node: Apply, slots: list[int]) -> int:
        dtype = node.outputs[0].type.dtype
        if name not in ("Switch", "Cast") and dtype.startswith("float"):
            slots = [  # NumPy would take the log of a small integer in half precision
                at if x.type.dtype.startswith("float") else self._emit(float, np.float64, [at])
                for x, at in zip(node.inputs, slots)
            ]
        if name in ("Add", "Mul"):  # these take any number of operands
            return functools.reduce(lambda a, b: self._emit(name, call, [a, b]), slots)
        return self._emit((name, dtype), call, slots)


class ProgramLinker(JITLinker):
    """Runs a function that PyTensor compiles as a `Program`."""

    def fgraph_convert(self, fgraph: Any, *_: Any, **__: Any) -> Call:
        return Program(fgraph.inputs, fgraph.outputs)

    def jit_compile(self, fn: Call) -> Call:
        return fn

    def create_thunk_inputs(self, storage_map: dict) -> list:
        assert self.fgraph
        return [storage_map[variable] for variable in self.fgraph.inputs]


def _elementwise(op: Any) -> Call | None:
    name = type(op).__name__
    if name == "Cast":
        dtype = "float64" if op.o_type.dtype.startswith("float") else op.o_type.dtype
        return lambda x: np.asarray(x, dtype)
    if name in _ELEMENTWISE:
        return _ELEMENTWISE[name]
    if isinstance(op, ScalarOp) and (spec := getattr(op, "nfunc_spec", None)):
        return getattr(special if "special" in spec[0] else np, spec[0].rpartition(".")[2], None)
    return None


def _shaping(op: Any) -> Call | None:
    if isinstance(op, DimShuffle):
        order = [*op.shuffle, *op.drop]
        kept = (None if axis == "x" else slice(None) for axis in op.new_order)
        index = (*kept, *(0 for _ in op.drop))
        return lambda x: np.asarray(x).transpose(order)[index]
    if isinstance(op, CAReduce) and (ufunc := _REDUCTIONS.get(type(op.scalar_op).__name__)):
        return functools.partial(ufunc.reduce, axis=op.axis)
    if isinstance(op, CheckAndRaise):  # as PyMC compiles it: a bad parameter is impossible
        return lambda x, *conditions: x if all(conditions) else np.full(np.shape(x), -np.inf)
    return None


def _performed(node: Apply) -> Call:
    """PyTensor's own Python implementation."""
    if type(node.op).__name__ == "IfElse":  # which has none
        count = len(node.outputs)
        return lambda condition, *branches: branches[:count] if condition else branches[count:]

    def perform(*inputs: Num) -> list[Num]:
        storage: list[list[Num]] = [[None] for _ in node.outputs]
        # NumPy's functions return scalars where an op expects an array of no dimensions.
        given = [np.asarray(x) if isinstance(x, np.generic) else x for x in inputs]
        node.op.perform(node, [None if x is _NONE else x for x in given], storage)
        return [cell[0] for cell in storage]

    return perform


_NONE = object()
_NO_OPS = ("Identity", "SpecifyShape", "DisconnectedGrad", "TensorFromScalar", "ScalarFromTensor")
_ELEMENTWISE: dict[str, Call] = {
    "Add": np.add,
    "Mul": np.multiply,
    "Switch": np.where,
    "Second": lambda x, fill: np.full(np.broadcast(x, fill).shape, fill),
    "Clip": np.clip,
    "Softplus": softplus,
    "Log1mexp": log1mexp,
    "Sigmoid": special.expit,
    "Psi": special.digamma,
    "Erfcx": special.erfcx,
    "GammaInc": special.gammainc,
    "GammaIncC": special.gammaincc,
    "BetaInc": special.betainc,
}
_REDUCTIONS: dict[str, np.ufunc] = {
    "Add": np.add,
    "AND": np.logical_and,
    "OR": np.logical_or,
    "Maximum": np.maximum,
    "ScalarMaximum": np.maximum,
}
_GUARDED: dict[Call, Call] = {
    np.multiply: lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    np.divide: lambda a, b: np.where(a == 0, 0.0, a / b),
}
