"""Weakly informative priors for the coefficients that have none, scaled to the data.

Each predictor gets Zellner's g-prior around a constant, so that neither the units of its columns
nor the way its terms are written matter. See docs/bayes.md.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.likelihood.base import Likelihood
from suite.likelihood.independent import RowLikelihood
from suite.likelihood.priors import coefficient_names, prior_terms
from suite.numerics.jet import Array

WIDTH = 2.5


class Defaults(NamedTuple):
    """`whiten @ (theta - centre)` is standard normal. `margins` holds the mean and the standard
    deviation that this gives each coefficient."""

    centre: Array
    whiten: Array
    margins: dict[str, tuple[float, float]]


def default_priors(likelihood: Likelihood, theta: Array, covariance: Array | None) -> Defaults:
    """Scaled by an interior estimate and its covariance, or else by the starting values."""
    if covariance is None:
        theta, per_row = likelihood.arranged(likelihood.starts[0]), np.ones(len(theta))
    else:
        per_row = likelihood.n * np.diag(covariance)
    centre, root = theta.copy(), np.diag(np.sqrt(per_row))
    if isinstance(likelihood, RowLikelihood):
        for at, columns, has_units in _predictors(likelihood):
            noise = per_row[at.start] if has_units else likelihood.unit[at.start] ** -2.0
            centre[at], root[at, at] = _g_prior(columns, likelihood.weights, theta[at], noise)
    declared = [at for term in prior_terms(likelihood) for at in term.places]
    rest = np.setdiff1d(np.arange(likelihood.size), declared)
    basis, names = likelihood.to_coefficients[rest], coefficient_names(likelihood)
    spread = basis @ (root := WIDTH * root)
    sd = np.linalg.norm(spread, axis=1)
    whiten = np.linalg.solve(root.T, np.linalg.qr(spread.T / sd)[0]).T
    return Defaults(centre, whiten, {names[j]: (m, s) for j, m, s in zip(rest, basis @ centre, sd)})


def _predictors(likelihood: RowLikelihood) -> list[tuple[slice, Array, bool]]:
    """Each one's place in theta, its columns by visit, and whether it is in the data's units."""
    found = []
    for source in likelihood.wiring.sources:
        by_label: dict[str, list[int]] = {}
        for index in source.predictors:
            by_label.setdefault(likelihood.wiring.predictors[index].label, []).append(index)
        for visits in by_label.values():
            at = likelihood.wiring.predictors[visits[0]].at
            if at.stop > at.start:
                columns = np.array([likelihood.whole.matrices[j][0].to_array() for j in visits])
                found.append((at, columns, source.link.lower == -np.inf))
    return found


def _g_prior(
    columns: Array, weights: Array | None, estimate: Array, noise: float
) -> tuple[Array, Array]:
    """The coefficients of the mean predictor, and a root of the covariance at a width of 1."""
    visits, rows, width = columns.shape
    share = np.tile(np.ones(rows) if weights is None else weights, visits)
    share, columns = share / share.sum(), columns.reshape(-1, width)
    fitted = columns @ estimate
    mean = share @ fitted
    gram = (columns.T * share) @ columns
    root = linalg.solve_triangular(linalg.cholesky(gram), np.eye(width))
    scale = np.sqrt(noise + share @ (fitted - mean) ** 2)
    return root @ (root.T @ (share @ columns)) * mean, scale * root
