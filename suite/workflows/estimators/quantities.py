"""What is estimated: a model's estimands, with the variances and covariances that they imply."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy import special

from suite.families.links import IDENTITY, LOG
from suite.fitting.targets import Estimands
from suite.inference.profile import root_of
from suite.likelihood import Likelihood
from suite.numerics import Array, Jet

STATUSES = OK, BOUNDARY, FAILED = "ok", "boundary", "failed"


class Estimates(NamedTuple):
    """Each is (data sets, quantities), with NaN where there is none; `status` is by data set."""

    estimate: Array
    se: Array
    lower: Array
    upper: Array
    status: Array


class Quantities:
    """The estimands, then the `products` of two standard deviations and their correlation."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, estimands = likelihood, likelihood.estimands
        self.estimands, self.products = Estimands(likelihood), _products(likelihood)
        self.names = [e.name for e in estimands] + list(self.products)
        self.links = [e.link for e in estimands]
        self.links += [LOG if a == b else IDENTITY for a, b, _ in self.products.values()]
        self.aliased = np.array([e.aliased for e in estimands] + [False] * len(self.products))

    def linearized(self, theta: Array) -> tuple[Array, Array]:
        """On the links' scales, (B, quantities), and the Jacobians, (B or 1, quantities, k)."""
        linked, jacobian = self.estimands.all_at(theta)
        values, slopes = [linked], [jacobian]
        for a, b, r in self.products.values():
            value, slope = linked[:, [a]] + linked[:, [b]], jacobian[:, [a]] + jacobian[:, [b]]
            if r is not None:
                scale, rho = np.exp(value), np.tanh(linked[:, [r]])
                value, turn = scale * rho, scale * (1 - rho**2)
                slope = value[..., None] * slope + turn[..., None] * jacobian[:, [r]]
            values.append(value)
            slopes.append(slope)
        depth = max(map(len, slopes))
        slopes = [np.broadcast_to(slope, (depth, *slope.shape[1:])) for slope in slopes]
        return np.hstack(values), np.concatenate(slopes, axis=1)

    def completed(self, estimands: Array) -> Array:
        """All the quantities, from the estimands on their own scales."""
        products = [
            estimands[a] * estimands[b] * (1.0 if r is None else estimands[r])
            for a, b, r in self.products.values()
        ]
        return np.r_[estimands, products]

    @np.errstate(all="ignore")
    def wald(self, theta: Array, covariance: Array, reach: float, status: Array) -> Estimates:
        """Intervals of `reach` standard errors, on the links' scales as in a fit."""
        linked, jacobian = self.linearized(theta)
        linked[:, self.aliased] = np.nan
        spread = np.sqrt(((jacobian @ covariance) * jacobian).sum(-1))
        table = np.empty((4, *linked.shape))
        for j, link in enumerate(self.links):
            centre = link.inverse(Jet.input(linked[:, j], 0, 1))
            ends = link.inverse(linked[:, j] + reach * spread[:, j] * np.array([[-1], [1]]))
            table[:, :, j] = centre.value, spread[:, j] * abs(centre.first[0]), *np.sort(ends, 0)
        table[:, np.isnan(linked) | (status == FAILED)[:, None]] = np.nan
        return Estimates(table[0], table[1], table[2], table[3], status)


def reach(level: float, df: float | None = None) -> float:
    """The half-width of an interval in standard errors: normal, or Student's on `df`."""
    return root_of(level) if df is None else float(special.stdtrit(df, (1 + level) / 2))


def _products(likelihood: Likelihood) -> dict[str, tuple[int, int, int | None]]:
    family = likelihood.model.resolved_family
    if not (family.least_squares or family.covariance_structure) or len(family.by_name) < 2:
        return {}
    _, spread, *correlation = family.by_name
    at = {e.name: j for j, e in enumerate(likelihood.estimands) if e.term is None}
    found: dict[str, tuple[int, int, int | None]] = {
        f"{name}^2": (j, j, None) for name, j in at.items() if name.partition("[")[0] == spread
    }
    for rho, (a, b) in itertools.product(
        correlation, itertools.combinations(likelihood.model.responses, 2)
    ):
        parts = [
            at.get(name, -1) for name in (f"{spread}[{a}]", f"{spread}[{b}]", f"{rho}[{a},{b}]")
        ]
        if min(parts) >= 0:
            found[f"cov[{a},{b}]"] = parts[0], parts[1], parts[2]
    return found
