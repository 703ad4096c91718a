"""Satterthwaite's (1946) degrees of freedom, for the errors of a restricted likelihood."""

from collections.abc import Callable

import numpy as np

from suite.fitting import Solution
from suite.inference.wald import delta_variances
from suite.likelihood import Restricted, offers
from suite.numerics import Array, Num

_STEP = 1e-4  # in standard errors, for the slope of a variance


def error_df(fit: Solution, gradient: Array, latent: Callable[[Array], Num] | None = None) -> Num:
    """Of the errors of quantities with these gradients in theta, (quantities, size). Their
    variances include `latent(theta)`. Without REML it is the fit's one number."""
    if not offers(fit.likelihood, Restricted):
        return fit.scaling.df
    theta, covariance = fit.theta[None], fit.observed_covariance[None]
    return satterthwaite(fit.likelihood, theta, np.zeros(1, int), covariance, gradient, latent)[0]


@np.errstate(all="ignore")
def satterthwaite(
    likelihood: Restricted,
    theta: Array,
    members: Array,
    covariance: Array,
    gradient: Array,
    latent: Callable[[Array], Num] | None = None,
) -> Array:
    """Twice a variance's square over the variance of its estimate, for each row of theta and each
    quantity. It is infinite for a quantity that has no part in the fixed coefficients."""
    size, of_fixed = likelihood.size, gradient[..., likelihood.fixed]

    def variances(points: Array) -> Array:
        own = delta_variances(of_fixed, likelihood.fixed_covariance(points, members))
        return own + latent(points[0]) if latent else own

    total = delta_variances(gradient, covariance) + (latent(theta[0]) if latent else 0.0)
    slopes = np.zeros((*total.shape, size))
    for at in np.delete(np.arange(size), likelihood.fixed):
        step = _STEP * np.sqrt(covariance[:, [at], at])
        up, down = (variances(theta + side * np.eye(size)[at]) for side in (step, -step))
        slopes[..., at] = np.where(step > 0, (up - down) / (2 * step), 0.0)
    return 2 * total**2 / delta_variances(slopes, covariance)
