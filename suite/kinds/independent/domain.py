"""The coefficients at which a model is defined, whatever the response."""

import itertools

import numpy as np

from suite.families.family import Layout
from suite.families.multivariate import correlation_root
from suite.kinds.independent.block import Block
from suite.numerics import MEMORY_CELLS, Array, Num, batches


@np.errstate(all="ignore")
def is_defined(block: Block, coefficients: Array) -> Array:
    """For each row of coefficients: whether on all rows of the data each parameter is in its range,
    thresholds increase, and correlations are those of a matrix."""
    defined, parameters = np.ones(len(coefficients), dtype=bool), block.parameters
    joint = [
        (component, name, bound.layout)
        for component in parameters.components
        for name, bound in component.items()
        if bound.layout in (Layout.THRESHOLDS, Layout.PAIRS)
    ]
    if not (joint or parameters.edges):
        return defined
    for at in batches(len(coefficients), block.rows * len(parameters.predictors), MEMORY_CELLS):
        values = block.values(coefficients[at])
        conditions: list[Num] = [~np.isnan(log) for *_, log in block.clearances(values)]
        for component, name, layout in joint:
            own = [quantity.value for quantity in values.of(component, name)]
            if layout is Layout.THRESHOLDS:
                conditions += [lower < upper for lower, upper in itertools.pairwise(own)]
            else:
                conditions.append(correlation_root(len(parameters.labels), own)[-1][-1] > 0)
        for holds in conditions:
            defined[at] &= np.atleast_2d(holds).all(1)
    return defined
