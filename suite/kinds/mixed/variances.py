"""How much of a linear predictor's variance is from its fixed terms, and from its effects."""

import numpy as np

from suite.kinds.mixed.conditional import Conditional
from suite.kinds.mixed.effects import Effects
from suite.likelihood.adequacy import Variances
from suite.numerics import Array


def variances(rows: Conditional, effects: Effects, coefficients: Array) -> Variances | None:
    """None unless all the effects shift one predictor, which is the family's first parameter.
    A slope's variance is averaged over the rows (Johnson, 2014)."""
    first = rows.parameters.of_family[0]
    if len(first.predictors) != 1 or [c.predictors for c in effects.channels] != [
        [first.predictors[0].index]
    ]:
        return None
    (predictor,), weights = first.predictors, rows.frequencies
    matrix, offset = rows.whole.matrices[predictor.index]
    fixed = np.broadcast_to(matrix.times(coefficients[None, predictor.at])[0], len(weights))
    spread = weights @ (fixed - np.average(fixed, weights=weights)) ** 2 / (rows.n - 1)
    columns, of_groups, of_rows = effects.columns(rows.data), 0.0, 0.0
    for term in effects.terms:
        own = np.array([np.broadcast_to(z, len(weights)) for z in columns[term.effects]])
        variance = np.average(((term.root(coefficients).T @ own) ** 2).sum(0), weights=weights)
        if effects.counts[term.factor] == rows.n:
            of_rows += variance
        else:
            of_groups += variance
    return Variances(float(spread), float(of_groups), float(of_rows), fixed + offset)
