"""The marginal likelihood as a PyTensor graph.

Where quadrature applies, the sum over its nodes is built from PyMC's distributions, and PyTensor
differentiates it with the nodes held. Otherwise PyMC calls the kind's own density and gradient.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pytensor.tensor as pt

from suite.families.pymc.symbolic import Symbolic, log_sum
from suite.kinds.called import Called
from suite.kinds.independent.pymc import row_terms
from suite.kinds.mixed.nodes import Nodes
from suite.kinds.mixed.part import Part, shifts_of
from suite.numerics import Array, Tensor


def quadrature_terms(
    part: Part, coefficients: Tensor, nodes_at: Callable[[Array], Nodes]
) -> Tensor:
    """Each unit's log-likelihood, on the nodes that suit the coefficients."""
    effects, cells = part.effects, part.cells

    def placed(point: Array) -> tuple[Array, Array, Array]:
        at, inner, outer = nodes_at(point)
        return at.reshape(len(at), -1, cells.count), inner[:, :, 0], outer[:, 0]

    standard, inner, outer = Called(placed, (3, 3, 2)).of(coefficients)
    cell_of_rows = cells.of_rows.spread(np.arange(cells.count))
    by_cell: list[Tensor] = [0.0] * effects.count
    for at, (j, k) in enumerate(effects.entries, effects.first):
        by_cell[j] = by_cell[j] + coefficients[at] * standard[k]
    by_row: Any = [Symbolic(effect[:, cell_of_rows]) for effect in by_cell]
    shifts = shifts_of(effects, part.columns, by_row)
    of_predictors: Any = {at: shifts[c.key] for c in effects.channels for at in c.predictors}
    rows = row_terms(part.block, coefficients, None, of_predictors) * part.block.frequencies
    of_cells = log_sum(inner + _sums(rows, cell_of_rows).reshape(inner.shape), 1)
    unit_of_cells = cells.in_units.spread(np.arange(cells.in_units.count))
    return log_sum(outer + _sums(of_cells, unit_of_cells), 0)


def _sums(values: Tensor, codes: Array) -> Tensor:
    """Of the columns that share a code."""
    return pt.inc_subtensor(pt.zeros((values.shape[0], codes[-1] + 1))[:, codes], values)
