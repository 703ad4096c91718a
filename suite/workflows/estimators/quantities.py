"""What is estimated: a model's estimands, with the variances and covariances that they imply."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from suite.families.links import IDENTITY, LOG
from suite.fitting import Scaling
from suite.fitting.targets import Estimands
from suite.inference.wald import delta_variances, slopes_of, wald_table
from suite.likelihood import Likelihood
from suite.numerics import Array, Num

STATUSES = OK, BOUNDARY, FAILED = "ok", "boundary", "failed"

# By name, the positions of two standard deviations and of any correlation between them.
Products = dict[str, tuple[int, int, int | None]]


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
        self.likelihood = likelihood
        self.estimands, self.products = Estimands(likelihood), _products(likelihood)
        self.names = [*self.estimands.names, *self.products]
        links = [LOG if a == b else IDENTITY for a, b, _ in self.products.values()]
        self.links = self.estimands.links + links
        self.aliased = np.pad(self.estimands.aliased, (0, len(links)))

    def linearized(self, theta: Array) -> tuple[Array, Array]:
        """The values on the links' scales, (B, quantities), and Jacobians, (B or 1, quantities,
        k)."""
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

    def completed(self, values: Array) -> Array:
        """All the quantities, from the estimands' values on their own scales."""
        parts = self.products.values()
        products = [values[a] * values[b] * (1.0 if r is None else values[r]) for a, b, r in parts]
        return np.r_[values, products]

    @np.errstate(all="ignore")
    def wald(
        self, theta: Array, covariance: Array, level: float, status: Array, df: Num = None
    ) -> Estimates:
        """Normal intervals on the links' scales, or Student's on `df`."""
        linked, jacobian = self.linearized(theta)
        linked[:, self.aliased] = np.nan
        se = np.sqrt(delta_variances(jacobian, covariance))
        table = wald_table(
            self.links,
            linked,
            np.broadcast_to(se, linked.shape),
            level,
            Scaling(df=math.inf if df is None else df),
        )
        table[:, np.isnan(linked) | (status == FAILED)[:, None]] = np.nan
        return Estimates._make([*table, status])

    @np.errstate(all="ignore")
    def scaled(self, found: Estimates, scaling: Scaling, level: float) -> Estimates:
        """Large-sample estimates, with the errors and intervals that a fit reports."""
        if scaling == Scaling():
            return found
        on_spread = scaling.on_spread(self.linearized(np.zeros((1, self.likelihood.size)))[1])
        linked = np.transpose([link.forward(x) for link, x in zip(self.links, found.estimate.T)])
        se = (
            found.se
            / abs(slopes_of(self.links, linked))
            * np.where(on_spread, 1, scaling.factor**0.5)
        )
        _, se, lower, upper = wald_table(self.links, linked, se, level, scaling, on_spread)
        return found._replace(se=se, lower=lower, upper=upper)


def _products(likelihood: Likelihood) -> Products:
    family = likelihood.model.resolved_family
    if not (family.least_squares or family.covariance_structure) or len(family.by_name) < 2:
        return {}
    _, spread, *correlation = family.by_name
    at = {e.name: j for j, e in enumerate(likelihood.estimands) if e.term is None}
    found: Products = {
        f"{name}^2": (j, j, None) for name, j in at.items() if name.partition("[")[0] == spread
    }
    for rho in correlation:
        for a, b in itertools.combinations(likelihood.model.responses, 2):
            first, second, both = f"{spread}[{a}]", f"{spread}[{b}]", f"{rho}[{a},{b}]"
            if {first, second, both} <= set(at):
                found[f"cov[{a},{b}]"] = at[first], at[second], at[both]
    return found
