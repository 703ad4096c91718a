"""Which new rows have a prediction in the limit, when the supremum is at infinity."""

import numpy as np

from suite.data import Dataset
from suite.design import Matrix
from suite.fitting import Solution
from suite.likelihood import HasTerms, LinearPredictor
from suite.numerics import Array

_STILL = 1e-4  # the flat axes are known only roughly, so a smaller slope along them is none


def is_arbitrary(fit: Solution, rows: Dataset) -> Array:
    """The rows whose limit depends on the path to the supremum, as between separated groups.

    Every path takes each fitted row the same way. So by Farkas's lemma a new row has a limit just
    if its direction, or the opposite, is a positive combination of theirs.
    """
    flat, ray, likelihood = fit.verdict.flat, fit.verdict.ray, fit.likelihood
    arbitrary = np.zeros(len(rows), dtype=bool)
    if flat is None or ray is None or flat.shape[1] < 2 or not isinstance(likelihood, HasTerms):
        return arbitrary
    from scipy.optimize import nnls

    def directions(p: LinearPredictor, matrix: Matrix) -> Array:
        """Each row's unit gradient along the flat axes, turned the way that the ray takes it."""
        slopes = matrix.times(flat[p.at].T * p.scale).T
        lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
        side = np.copysign(1.0, slopes @ flat.T @ ray)[:, None]
        return side * slopes / np.where(lengths > _STILL, lengths, np.inf)

    for p in likelihood.linear_predictors() if rows is not likelihood.data else ():
        if p.design and not p.absorbed and len(p.matrices) == 1:
            cone, new = directions(p, p.matrices[0]).T, directions(p, p.design.on(rows))
            for at in np.flatnonzero(new.any(1)):
                arbitrary[at] |= nnls(cone, new[at])[1] > _STILL
    return arbitrary
