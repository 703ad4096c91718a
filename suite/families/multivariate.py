"""The multivariate normal row by row, for predictors and mixtures.

With neither, `suite.kinds.sem` fits the same distribution from sufficient statistics.
"""

import itertools
from typing import Any

import numpy as np

from suite.families.family import Average, Family, Layout, Parameter
from suite.families.quantity import Quantity, Shape
from suite.families.real import residual_spread, standardized
from suite.numerics import Array, Num
from suite.numerics.stable import HALF_LOG_2PI

_Each = list[Quantity]  # one for each column, or each pair of columns


def correlation_root(size: int, rho: list[Num]) -> list[list[Num]]:
    """The Cholesky factor, from the correlations of the pairs in lexical order."""
    correlation = dict(zip(itertools.combinations(range(size), 2), rho))
    root: list[list[Num]] = []
    for i in range(size):
        row: list[Num] = []
        for j in range(i):
            row.append((correlation[j, i] - sum(a * b for a, b in zip(row, root[j]))) / root[j][j])
        root.append([*row, np.sqrt(1.0 - sum(a**2 for a in row))])
    return root


def _logpdf(y: _Each, mu: _Each, sigma: _Each, rho: _Each) -> Num:
    total: Num = -HALF_LOG_2PI * len(y)
    white: list[Num] = []
    for i, row in enumerate(correlation_root(len(y), [r.value for r in rho])):
        z = standardized(y[i].value, mu[i], sigma[i])
        white.append((z - sum(a * w for a, w in zip(row, white))) / row[i])
        total = total - (sigma[i].log + np.log(row[i])) - white[i] ** 2 / 2
    return total


def _pymc_logp(pm: Any, y: _Each, mu: _Each, sigma: _Each, rho: _Each) -> Num:
    """A product of conditional normals, since MvNormal takes no covariance for each row."""
    total: Num = 0.0
    white: list[Num] = []
    for i, row in enumerate(correlation_root(len(y), [r.value for r in rho])):
        centre = mu[i].value + sigma[i].value * sum(a * w for a, w in zip(row, white))
        spread = sigma[i].value * row[i]
        total = total + pm.Normal(y[i], mu=centre, sigma=spread)
        white.append((y[i].value - centre) / spread)
    return total


def _sample(rng: np.random.Generator, size: Shape, mu: Num, sigma: Num, rho: Num) -> list[Array]:
    white = [rng.standard_normal(size) for _ in mu]
    root = correlation_root(len(mu), rho)
    return [m + s * sum(a * w for a, w in zip(row, white)) for m, s, row in zip(mu, sigma, root)]


def _start(y: list[Array], mu: list[Array], average: Average) -> dict[str, Num]:
    sigma = [residual_spread(column, centre, average) for column, centre in zip(y, mu)]
    z = [(column - centre) / s for column, centre, s in zip(y, mu, sigma)]
    return {"sigma": sigma, "rho": [0.95 * average(a * b) for a, b in itertools.combinations(z, 2)]}


MVNORMAL = Family(
    "mvnormal",
    [
        Parameter("mu", layout=Layout.COLUMNS),
        Parameter("sigma", "log", Layout.COLUMNS),
        Parameter("rho", layout=Layout.PAIRS),
    ],
    "vector",
    logpdf=_logpdf,
    sample=_sample,
    mean=lambda mu, sigma, rho: mu,
    variance=lambda mu, sigma, rho: [spread**2 for spread in sigma],
    start=_start,
    pymc_logp=_pymc_logp,
    links=["identity"],
    covariance_structure=True,
)
