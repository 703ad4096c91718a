"""Each row's log-likelihood as a PyTensor graph of PyMC's distributions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.backends.pymc.incomplete import with_differenced_shapes
from suite.backends.pymc.symbolic import Symbolic, log_sum, tensor
from suite.families.laws import MOST_SUMMED, Params, Plain
from suite.families.modifiers import modified
from suite.families.quantity import Quantity
from suite.likelihood import CovarianceLikelihood, Likelihood, RowLikelihood
from suite.likelihood.matrix import Matrix, Ones
from suite.likelihood.values import Values
from suite.numerics.jet import Array, Num
from suite.numerics.stable import below, log1mexp, where


class _Distributions:
    """What a family's declaration receives as `pm`: `pm.Normal(y, mu=..., sigma=...)` is
    `measure` of PyMC's Normal at y."""

    def __init__(self, measure: Callable[..., Any]) -> None:
        self.measure = measure

    def __getattr__(self, name: str) -> Callable[..., Symbolic]:
        def at(y: Any, **parameters: Any) -> Symbolic:
            given = {key: _stacked(value) for key, value in parameters.items()}
            if "n" in given:
                given["n"] = given["n"].astype("int64")
            distribution = getattr(pm, name).dist(**given)
            return Symbolic(self.measure(distribution, _stacked(y).astype(distribution.dtype)))

        return at


def _stacked(x: Any) -> Any:
    return pt.stack(pt.broadcast_arrays(*tensor(x)), axis=-1) if isinstance(x, list) else tensor(x)


class _PyMCLaw(Plain):
    """The family as PyMC has it. Where PyMC has nothing, the declared formulas are traced."""

    def logpdf(self, y: Any, p: Params) -> Num:
        declared = self.family.pymc_logp or self.family.pymc
        return declared(_Distributions(pm.logp), y, **p) if declared else super().logpdf(y, p)

    def logtail(self, y: Quantity, p: Params, upper: bool) -> Num:
        family = self.family
        if family.values.discrete and family.logsf and np.max(y.value) < 20 and np.any(y.value):
            lower = self._summed(0 * y.value, y.value, p)  # PyMC's betainc fails at a huge shape
        elif family.pymc and (np.any(y.value) or not family.values.discrete):
            lower = family.pymc(_Distributions(pm.logcdf), y, **p)
        else:
            return super().logtail(y, p, upper)
        if not upper:
            return lower
        # One minus PyMC's distribution function loses its digits far into the upper tail.
        near = below(lower, -1e-5)
        return where(near, log1mexp(np.minimum(lower, -1e-5)), super().logtail(y, p, True))

    def _summed(self, first: Array, last: Array, p: Params) -> Num:
        """All terms on one new axis, so that the graph does not grow with their number."""
        if np.max(last - first) > MOST_SUMMED:
            return super()._summed(first, last, p)  # which refuses
        counts = first + np.arange(np.max(last - first) + 1)[:, None]
        terms = self.logpdf(Quantity(np.minimum(counts, last)), p)
        return Symbolic(log_sum(tensor(terms + np.where(counts <= last, 0.0, -np.inf)), 0))


def pointwise(likelihood: Likelihood, theta: Any, barrier: Symbolic | None = None) -> Any:
    if isinstance(likelihood, CovarianceLikelihood):
        return _structured(likelihood, theta)
    assert isinstance(likelihood, RowLikelihood)
    model, block = likelihood.model, likelihood.whole
    coefficients, etas = theta * likelihood.unit, []
    for predictor, (matrix, offset) in zip(likelihood.wiring.predictors, block.matrices):
        eta = Symbolic(_product(matrix, coefficients, predictor.at.start))
        etas.append(eta + offset if np.ndim(offset) else eta)
    values = Values(likelihood.wiring, etas, block.arrays["columns"])
    law = modified(_PyMCLaw(model.distribution), model.components, model.zero)
    return with_differenced_shapes(tensor(block.pointwise(values, barrier, law))) + np.zeros(
        block.rows
    )


def _product(matrix: Matrix, coefficients: Any, first: int) -> Any:
    if isinstance(matrix, Ones):
        return coefficients[first]
    last, sparse = first + len(matrix.dense), matrix.sparse
    product = pt.dot(coefficients[first:last], matrix.dense)
    if sparse is None:
        return product
    entries = coefficients[last + sparse.indices] * sparse.data
    return pt.inc_subtensor(product[sparse.tocoo().row], entries)


def _structured(likelihood: CovarianceLikelihood, theta: Any) -> Any:
    width, count = likelihood.width, len(likelihood.paths.variables)
    raw = pt.dot(likelihood.to_coefficients, theta)
    cells, entries = likelihood.paths.cells_of_free
    fixed = pt.constant(likelihood.paths.fixed.ravel())
    matrices = pt.set_subtensor(fixed[cells], raw[width + entries])
    covariance, paths = (
        matrices[: count**2].reshape((count, count)),
        matrices[count**2 :].reshape((count, count)),
    )
    effects: Any = pt.linalg.inv(np.eye(count) - paths)
    reach = effects[:width]
    distribution = pm.MvNormal.dist(mu=raw[:width], cov=reach @ covariance @ reach.T)
    return pm.logp(distribution, np.column_stack(likelihood.outcome.values))
