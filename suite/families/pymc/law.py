"""A family's density and tails, from PyMC's own distributions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.families.laws import MOST_SUMMED, Params, Plain
from suite.families.pymc.symbolic import Symbolic, log_sum, tensor
from suite.families.quantity import Quantity
from suite.numerics import Array, Num
from suite.numerics.stable import below, log1mexp, where

_FAR_TAIL = -1e-5  # above this log probability, one minus PyMC's distribution function is inexact


class _Distributions:
    """What a family's declaration receives as `pm`: `pm.Normal(y, mu=..., sigma=...)` is
    `measure` of PyMC's Normal at y."""

    def __init__(self, measure: Callable[..., Any]) -> None:
        self.measure = measure

    def __getattr__(self, name: str) -> Callable[..., Symbolic]:
        def at(y: Any, **parameters: Any) -> Symbolic:
            distribution = getattr(pm, name).dist(**arguments(parameters))
            return Symbolic(self.measure(distribution, _stacked(y).astype(distribution.dtype)))

        return at


def arguments(parameters: dict[str, Any]) -> dict[str, Any]:
    """As tensors for a distribution of PyMC's, whose `n` is a whole number."""
    given = {key: _stacked(value) for key, value in parameters.items()}
    return given | {"n": given["n"].astype("int64")} if "n" in given else given


def _stacked(x: Any) -> Any:
    return pt.stack(pt.broadcast_arrays(*tensor(x)), axis=-1) if isinstance(x, list) else tensor(x)


class PyMCLaw(Plain):
    """The family as PyMC has it. Where PyMC has nothing, the declared formulas are traced."""

    def logpdf(self, y: Num, p: Params) -> Num:
        declared = self.family.pymc_logp or self.family.pymc
        return declared(_Distributions(pm.logp), y, **p) if declared else super().logpdf(y, p)

    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        family = self.family
        is_count = family.support.discrete and family.support.lower == 0
        if is_count and family.logsf and np.max(y.value) < 20 and np.any(y.value):
            lower = self._summed(0 * y.value, y.value, p)  # PyMC's betainc fails at a huge shape
        elif family.pymc and (np.any(y.value) or not family.support.discrete):
            lower = family.pymc(_Distributions(pm.logcdf), y, **p)
        else:
            return super().logtail(y, p, upper)
        if not upper:
            return lower
        near = below(lower, _FAR_TAIL)
        return where(near, log1mexp(np.minimum(lower, _FAR_TAIL)), super().logtail(y, p, True))

    def _summed(self, first: Array, last: Array, p: Params) -> Num:
        """All terms on one new axis, so that the graph does not grow with their number."""
        if np.max(last - first) > MOST_SUMMED:
            return super()._summed(first, last, p)  # which refuses
        counts = first + np.arange(np.max(last - first) + 1)[:, None]
        if any(tensor(value).ndim > 1 for value in p.values()):  # of nodes, as well as rows
            counts = counts[:, None]
        terms = self.logpdf(Quantity(np.minimum(counts, last)), p)
        return Symbolic(log_sum(tensor(terms + np.where(counts <= last, 0.0, -np.inf)), 0))
