"""Each row's log-likelihood as a PyTensor graph of PyMC's distributions."""

from collections.abc import Mapping

import numpy as np
import pytensor.tensor as pt

from suite.design import Matrix, Ones
from suite.families.modifiers import modified
from suite.families.pymc.incomplete import with_differenced_shapes
from suite.families.pymc.law import PyMCLaw
from suite.families.pymc.symbolic import Symbolic, tensor
from suite.kinds.independent.block import Block
from suite.kinds.independent.parameters import Values
from suite.numerics import Tensor


def row_terms(
    block: Block, coefficients: Tensor, barrier: Tensor, shifts: Mapping[int, Symbolic] = {}
) -> Tensor:
    """From the coefficients of the white matrices, and any barrier's strength, as tensors.
    `shifts` are added to their predictors, and may have a leading axis."""
    parameters, model, etas = block.parameters, block.model, []
    for predictor, (matrix, offset) in zip(parameters.predictors, block.matrices):
        eta = Symbolic(_product(matrix, coefficients, predictor.at.start))
        eta = eta + offset if np.ndim(offset) else eta
        etas.append(eta + shifts[predictor.index] if predictor.index in shifts else eta)
    values = Values(parameters, etas, block.data.columns)
    law = modified(PyMCLaw(block.family), model.components, model.zero)
    terms = block.pointwise(values, None if barrier is None else Symbolic(barrier), law)
    return with_differenced_shapes(tensor(terms)) + np.zeros(block.rows)


def _product(matrix: Matrix, coefficients: Tensor, first: int) -> Tensor:
    if isinstance(matrix, Ones):
        return coefficients[first]
    last, sparse = first + len(matrix.dense), matrix.sparse
    product = pt.dot(coefficients[first:last], matrix.dense)
    if sparse is None:
        return product
    entries = coefficients[last + sparse.indices] * sparse.data
    return pt.inc_subtensor(product[sparse.tocoo().row], entries)
