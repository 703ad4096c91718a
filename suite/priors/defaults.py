"""Weakly informative priors for the coefficients that have none, scaled to the data.

Each predictor gets Zellner's g-prior around a constant, so that neither the units of its columns
nor the way its terms are written matter. See docs/bayes.md.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from suite.likelihood import HasTerms, Likelihood
from suite.numerics import Array
from suite.priors.posterior import prior_terms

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
    for p in likelihood.linear_predictors() if isinstance(likelihood, HasTerms) else ():
        if p.at.stop > p.at.start:
            has_units = p.link.lower == -np.inf
            noise = per_row[p.at.start] if has_units else p.scale[0] ** -2.0
            columns = np.array([matrix.to_array() for matrix in p.matrices])
            prior = _g_prior(columns, likelihood.weights, theta[p.at], noise)
            centre[p.at], root[p.at, p.at] = prior
    for places in likelihood.collapsible:  # the factor of a covariance, whose signs are arbitrary
        size = np.linalg.norm(theta[places])
        centre[places], root[places, places] = 0.0, np.hypot(size, 1.0)
    declared = [at for term in prior_terms(likelihood) for at in term.places]
    rest = np.setdiff1d(np.arange(likelihood.size), declared)
    basis, names = likelihood.to_coefficients[rest], likelihood.coefficient_names
    spread = basis @ (root := WIDTH * root)
    sd = np.linalg.norm(spread, axis=1)
    whiten = np.linalg.solve(root.T, np.linalg.qr(spread.T / sd)[0]).T
    return Defaults(centre, whiten, {names[j]: (m, s) for j, m, s in zip(rest, basis @ centre, sd)})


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
