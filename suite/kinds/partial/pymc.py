"""The conditional logit as PyMC's categorical distribution."""

from typing import TYPE_CHECKING

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from suite.families.pymc.custom import axis, data, unused
from suite.kinds.partial.strata import Segments
from suite.notation.variables import response_name
from suite.numerics import Array, Tensor

if TYPE_CHECKING:
    from suite.kinds.partial.conditional import ConditionalLikelihood

_ABSENT = -1e30  # the logit of a place that a smaller stratum lacks


def observe_cases(likelihood: ConditionalLikelihood, raw: list[Tensor]) -> None:
    """Add to the model in context the position of each stratum's case among its rows."""
    strata, chosen = likelihood.blocks, likelihood.blocks.places[likelihood.cases > 0]
    cells = strata.repeated(np.arange(len(strata))), strata.places
    shape = len(strata), strata.lengths.max()
    dims = axis(likelihood.unit_name, range(shape[0])), axis("position", range(shape[1]))
    offsets, columns = np.full(shape, _ABSENT), np.zeros((*shape, len(raw)))
    offsets[cells] = likelihood.offset
    columns[cells] = np.linalg.solve(likelihood.to_coefficients.T, likelihood.matrix.dense).T
    terms = axis("p_term", [e.term for e in likelihood.estimands if not e.aliased])
    logits = data("p_design", columns, *dims, terms) @ pt.stack(raw) + data(
        "p_offset", offsets, *dims
    )
    name = unused(response_name(likelihood.model.responses))
    observed = data(f"{name}_observed", chosen, dims[0])
    pm.Categorical(name, logit_p=logits, observed=observed, dims=dims[0])


def stratum_terms(
    columns: Array, offset: Array, strata: Segments, cases: Array, theta: Tensor
) -> Tensor:
    """The log probability of each stratum's case. Strata of one size share a distribution."""
    eta = pt.dot(columns.T, theta) + offset if len(columns) else pt.constant(offset)
    chosen, terms = strata.places[cases > 0], []
    for size in np.unique(strata.lengths):
        alike = strata.lengths == size
        rows = strata.heads[alike, None] + np.arange(size)
        logits = eta[rows.ravel()].reshape(rows.shape)
        terms.append(pm.logp(pm.Categorical.dist(logit_p=logits), chosen[alike]))
    return pt.concatenate(terms)[np.argsort(np.argsort(strata.lengths, kind="stable"))]
