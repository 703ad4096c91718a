"""Fitting sub-models together, inside the full model's likelihood."""

import numpy as np

from suite.fitting.verify import is_interior
from suite.inference.fit import Fit
from suite.numerics import TOLERANCE, Array, maximize
from suite.numerics.surface import Restricted
from suite.workflows.subsets.columns import Columns
from suite.workflows.subsets.fitted import Fitted
from suite.workflows.subsets.sweep import regressions


def by_least_squares(full: Fit, columns: Columns, masks: Array) -> Fitted:
    """Exactly, for normal linear models. The full model's information is its Gram matrix over its
    variance, so no row is read again."""
    fitted, mean = Fitted.blank(masks, len(columns.column)), np.flatnonzero(columns.column >= 0)
    spread = np.flatnonzero((columns.column < 0) & ~columns.aliased)
    fitted.present, at = columns.present(masks), columns.at
    root = np.linalg.cholesky(np.linalg.inv(full.theta_covariance)[at, at]).T
    found = regressions(
        root @ columns.directions[at, mean],
        root @ full.theta[at],
        fitted.present[:, mean],
        np.zeros(len(mean)),
    )
    log_ratio = np.log1p(found.squares / full.n)  # of the sub-model's variance to the full one's
    fitted.loglik, fitted.k = full.loglik - full.n / 2 * log_ratio, fitted.present.sum(1)
    fitted.estimates[:, mean] = found.coefficients
    fitted.variances[:, mean] = found.variances * np.exp(log_ratio)[:, None]
    fitted.estimates[:, spread] = (
        full.likelihood.estimate(full.theta)[0][spread] + log_ratio[:, None] / 2
    )
    fitted.variances[:, spread] = 1 / (2 * full.n)
    return fitted


def by_newton(full: Fit, columns: Columns, masks: Array) -> Fitted:
    """The widest first, each from the quadratic of the nearest one that contains it. A sub-model
    that does not reach a certified interior maximum is left with no loglik."""
    fitted = Fitted.blank(masks, len(columns.column))
    fitted.present = columns.present(masks)
    fitted.k = fitted.present.sum(1)
    guides = _Guides(full, columns)
    for width in np.unique(fitted.k[fitted.k > 0])[::-1]:
        group = np.flatnonzero(fitted.k == width)
        used = np.nonzero(fitted.present[group])[1].reshape(len(group), width)
        basis, triangle = np.linalg.qr(columns.directions.T[used].swapaxes(1, 2))
        surface = Restricted(full.likelihood, np.zeros(basis.shape[:2]), basis)
        z, point = maximize(surface, guides.starts(masks[group], basis), 40, TOLERANCE / 4)

        good = is_interior(point, full.n)
        group, used, basis, triangle = group[good], used[good], basis[good], triangle[good]
        information, gradient = -point.hessian[good], point.gradient[good]
        covariance, to_raw = np.linalg.inv(information), np.linalg.inv(triangle)
        step = _times(covariance, gradient)  # the last one, too short to need checking
        z = z[good] + step
        fitted.loglik[group] = point.value[good] + (step * gradient).sum(1) / 2
        fitted.estimates[group[:, None], used] = _times(to_raw, z)
        fitted.variances[group[:, None], used] = (to_raw @ covariance * to_raw).sum(2)
        guides.add(masks[group], _times(basis, z), basis @ information @ basis.swapaxes(1, 2))
    return fitted


class _Guides:
    """The models solved so far, with their information in the full model's theta."""

    def __init__(self, full: Fit, columns: Columns) -> None:
        likelihood, terms = full.likelihood, len(columns.design.formula.terms)
        self.masks, self.strength = np.ones((1, terms), dtype=bool), np.ones(terms)
        self.theta, self.information = likelihood.starts[:1], np.eye(full.size)[None]
        if full.status == "ok":
            self.theta, self.information = (
                full.theta[None],
                np.linalg.inv(full.theta_covariance)[None],
            )
            estimates, jacobian = likelihood.estimate(full.theta)
            variances = (jacobian @ full.theta_covariance * jacobian).sum(1)
            term = np.r_[columns.term, -1][columns.column]
            wald = estimates**2 / np.where(variances > 0, variances, np.inf)
            self.strength += np.bincount(term + 1, wald, terms + 1)[1:]

    def add(self, masks: Array, theta: Array, information: Array) -> None:
        self.masks, self.theta = np.vstack([self.masks, masks]), np.vstack([self.theta, theta])
        self.information = np.vstack([self.information, information])

    def starts(self, masks: Array, basis: Array) -> Array:
        lost = (~masks * self.strength) @ self.masks.T
        lacking = masks.astype(float) @ ~self.masks.T
        nearest = np.where(lacking > 0, np.inf, lost).argmin(1)
        pull = basis.swapaxes(1, 2) @ self.information[nearest]
        return np.linalg.solve(pull @ basis, pull @ self.theta[nearest][..., None])[..., 0]


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]
