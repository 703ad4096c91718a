"""Parts of the `pm.Model` in context: data, axes, and distributions that PyMC does not have."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pytensor.gradient import disconnected_type
from pytensor.graph.basic import Apply
from pytensor.graph.op import Op

from suite.errors import InputError
from suite.numerics import Array, Tensor


def unused(name: str) -> str:
    """For data, which gives way to a parameter of the same name."""
    model = pm.modelcontext(None)
    return unused(f"{name}_data") if name in model.named_vars or name in model.coords else name


def axis(name: str, labels: Sequence[object]) -> str:
    model = pm.modelcontext(None)
    if tuple(labels) != model.coords.get(name):
        model.add_coord(name := unused(name), labels)
    return name


def data(name: str, values: Array, *dims: str) -> Tensor:
    return pm.Data(unused(name), values, dims=dims)


class Own(ABC):
    """A distribution in the suite's own code. Its methods take arrays."""

    takes_vectors = False  # as its inputs, and not a number for each row

    @abstractmethod
    def logpdf(self, value: Array, *inputs: Array) -> Array: ...

    @abstractmethod
    def slopes(self, weights: Array, value: Array, *inputs: Array) -> list[Array]:
        """Of the weighted sum of `logpdf`, in each input."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, size: tuple[int, ...], *inputs: Array) -> Array: ...

    def observe(
        self,
        name: str,
        title: str,
        inputs: list[Tensor],
        values: Array,
        dims: Sequence[str],
        joint: bool,
    ) -> None:
        """Add the observed variable. If its last axis is `joint`, that has one log density."""
        core, name = "(k)" if joint else "()", unused(name)
        shapes = [pt.zeros(values.shape[-1])] if joint else []  # PyTensor needs the k of a draw
        taken = ["(p)" if self.takes_vectors else "()" for _ in inputs] + [core for _ in shapes]

        def logp(value: Tensor, *given: Tensor) -> Tensor:
            return _LogDensity(self, value.ndim - joint)(value, *given[: len(inputs)])

        def random(*given: Array, rng: np.random.Generator, size: Any) -> Array:
            try:
                with np.errstate(all="ignore"):
                    return self.draw(
                        rng, tuple(() if size is None else size), *given[: len(inputs)]
                    )
            except ValueError as error:  # NumPy's limits, such as a Poisson mean of 1e19
                raise InputError(
                    f"{name} cannot be drawn ({error}). Declare firmer priors, or check any new data."
                ) from None

        has_gaps = np.isnan(values).any()  # which PyMC would impute, unless they are a constant's
        pm.CustomDist(
            name,
            *inputs,
            *shapes,
            logp=logp,
            random=random,
            signature=f"{','.join(taken)}->{core}",
            dtype=values.dtype.name,
            class_name=title,
            observed=pt.constant(values) if has_gaps else data(f"{name}_observed", values, *dims),
            dims=dims,
        )


class Called(Op):
    """A Python function as one node, with outputs of these types, and no derivative."""

    def __init__(self, function: Callable[..., Sequence[Array]], *types: Any) -> None:
        self.function, self.types = function, types

    def make_node(self, *inputs: Tensor) -> Apply:
        return Apply(self, list(map(pt.as_tensor, inputs)), [each() for each in self.types])

    @np.errstate(all="ignore")
    def perform(self, node: Apply, inputs: Any, storage: Any) -> None:
        for cell, values in zip(storage, self.function(*map(np.asarray, inputs))):
            cell[0] = np.array(values, dtype=float)


class _LogDensity(Called):
    def __init__(self, own: Own, ndim: int) -> None:
        super().__init__(self._logpdf, pt.TensorType("float64", (None,) * ndim))
        self.own = own

    def _logpdf(self, *inputs: Array) -> list[Array]:
        log = self.own.logpdf(*inputs)
        return [np.where(log < np.inf, log, -np.inf)]

    def connection_pattern(self, node: Apply) -> list[list[bool]]:
        return [[False], *([True] for _ in node.inputs[1:])]

    def pullback(self, inputs: Any, outputs: Any, gradients: Any) -> list[Tensor]:
        slopes = Called(self.own.slopes, *(x.type for x in inputs[1:]))
        return [disconnected_type(), *slopes.make_node(gradients[0], *inputs).outputs]
