"""Marginal likelihoods written again in SciPy, and data to try them on."""

import itertools

import numpy as np
import pandas as pd
from scipy import linalg, optimize, special, stats
from statsmodels.tools.numdiff import approx_hess


def grouped(seed=0, groups=12, size=6):
    """Unequal, shuffled groups g, pairs of them in h, and c across both; with effects u and v."""
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.repeat(np.arange(groups), rng.integers(size - 2, size + 3, groups)))
    u, v = rng.normal(size=(2, groups))[:, g]
    columns = {"g": g, "h": g // 2, "c": rng.integers(4, size=len(g)), "u": u, "v": v}
    return pd.DataFrame(columns | {"x": rng.normal(size=len(g))}), rng


def on_grid(log_density, codes, sds, points=401):
    """The trapezoid rule for each group. `log_density` takes the effects, each (nodes, 1)."""
    axis = np.linspace(-8, 8, points)
    nodes = np.array(list(itertools.product(axis, repeat=len(sds))))
    logs = (stats.norm.logpdf(nodes) + np.log(axis[1] - axis[0])).sum(1, keepdims=True)
    with np.errstate(all="ignore"):
        rows = np.nan_to_num(log_density(*(nodes * sds).T[..., None]), nan=-1e9, neginf=-1e9)
    return special.logsumexp(logs + rows @ pd.get_dummies(codes).to_numpy(float), axis=0)


def design(data, *terms):
    """Z and the covariance of its effects, from (group, columns, covariance) of each term."""
    columns, blocks = [], []
    for group, values, covariance in terms:
        for level in data[group].unique():
            columns += [(data[group] == level) * column for column in values]
            blocks.append(np.atleast_2d(covariance))
    return np.array(columns, dtype=float).T, linalg.block_diag(*blocks)


def dense_normal(y, mean, sigma, z, covariance, x=None):
    """With the fixed columns `x`, Harville's restricted likelihood."""
    v = z @ covariance @ z.T + np.diag(np.broadcast_to(sigma**2, len(y)))
    full = stats.multivariate_normal(mean, v).logpdf(y)
    if x is None:
        return full
    return full - np.linalg.slogdet(x.T @ np.linalg.solve(v, x) / (2 * np.pi))[1] / 2


def laplace(log_density, z, covariance):
    """`log_density` takes what the effects add to each row."""
    root = z @ np.linalg.cholesky(covariance)

    def joint(u):
        return log_density(root @ u).sum() - u @ u / 2

    mode = np.zeros(root.shape[1])
    mode = optimize.minimize(lambda u: -joint(u), mode, jac="3-point", tol=1e-12).x
    return joint(mode) - np.linalg.slogdet(-approx_hess(mode, joint))[1] / 2


def assert_is_maximum(fit, loglik, tolerance=1e-6):
    """That the function of the estimates agrees there, is level, and gives the same errors."""
    at, se = fit.estimates, fit.coefficients["se"].to_numpy()
    assert fit.status == "ok" and abs(loglik(at) - fit.loglik) < tolerance
    direction = fit.covariance.to_numpy() @ (np.cos(np.arange(len(at))) / se)
    direction /= np.sqrt(direction @ np.linalg.solve(fit.covariance, direction))
    up, down = (loglik(at + step * direction) - loglik(at) for step in (0.02, -0.02))
    assert abs(up - down) / 0.04 < 2e-3
    assert abs(-(up + down) / 0.02**2 - 1) < 2e-2
