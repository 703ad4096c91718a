"""A likelihood times its model's priors, as a surface to climb."""

from __future__ import annotations

from typing import Any, Self

import numpy as np

from suite.data import Dataset
from suite.families.laws import Params
from suite.likelihood.base import Likelihood
from suite.likelihood.priors import Term, prior_terms
from suite.likelihood.response import Outcome
from suite.numerics.jet import Array, Jet, plain
from suite.numerics.surface import Point


def posterior_of(likelihood: Likelihood) -> Likelihood:
    """What a fit of this model maximizes: without priors, the likelihood itself."""
    if not likelihood.model.priors or isinstance(likelihood, Posterior):
        return likelihood
    return Posterior(likelihood, prior_terms(likelihood))


class Posterior(Likelihood):
    """Its value adds the log priors, on their declared scales and with no Jacobian. All else,
    `pointwise` included, is the likelihood's."""

    def __init__(self, likelihood: Likelihood, terms: list[Term]) -> None:
        self.likelihood, self.terms, self.barrier = likelihood, terms, likelihood.barrier
        self._to_coefficients = likelihood.to_coefficients

    def __getattr__(self, name: str) -> Any:
        if name == "likelihood" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.likelihood, name)

    @np.errstate(all="ignore")
    def log_prior(self, theta: Array, order: int = 0) -> Point:
        basis, (batch, size) = self.to_coefficients, theta.shape
        raw, side = theta @ basis.T, size * (order == 2)
        value, gradient = np.zeros(batch), np.zeros((batch, size))
        hessian = np.zeros((batch, side, side))
        for term in self.terms:
            inputs = [Jet.input(raw[:, at], at, order) for at in term.places]
            log = term.prior.logpdf(term.value(inputs))
            for clearance in term.clearances(inputs):
                value[~(plain(clearance) >= 0)] = -np.inf
                log = log + self.barrier * np.log(clearance) if self.barrier else log
            value += plain(log)
            for a, slope in log.first.items() if order else ():
                gradient[:, a] += slope
            for (a, b), curvature in log.second.items() if order == 2 else ():
                hessian[:, a, b] = hessian[:, b, a] = hessian[:, a, b] + curvature
        return Point(value, gradient @ basis, basis.T @ hessian @ basis if side else hessian)

    def _evaluate(self, theta: Array, order: int, members: Array) -> Point:
        data, prior = self.likelihood._evaluate(theta, order, members), self.log_prior(theta, order)
        with np.errstate(all="ignore"):
            return Point(*(a + b for a, b in zip(data, prior)))

    def _starts(self) -> Array:
        return self.inside(np.array([self.likelihood.arranged(s) for s in self.likelihood.starts]))

    def inside(self, theta: Array) -> Array:
        """Each row of theta, moved as little as brings it within the priors' supports."""
        bounded = [term for term in self.terms if term.is_bounded]
        if not bounded:
            return theta
        rows = self.to_coefficients[[term.places[0] for term in bounded]]
        lower, upper = np.transpose([term.bounds for term in bounded])
        margin = np.minimum(np.linalg.norm(rows, axis=1) / np.sqrt(self.n), (upper - lower) / 4)
        raw = theta @ rows.T
        outside = (raw <= lower) | (raw >= upper)
        moves = np.where(outside, raw.clip(lower + margin, upper - margin) - raw, 0.0)
        return theta + moves @ np.linalg.pinv(rows).T

    @property
    def has_walls(self) -> bool:
        return self.likelihood.has_walls or any(term.is_bounded for term in self.terms)

    @property
    def has_spikes(self) -> bool:
        return self.likelihood.has_spikes

    def at_walls(self, theta: Array, earlier: Array) -> list[str]:
        touching = self.likelihood.at_walls(theta, earlier)
        for term in self.terms:
            now, before = (
                np.array(term.clearances((self.to_coefficients @ point)[term.places]))
                for point in (theta, earlier)
            )
            touching += [f"{term.name} reaches the end of its prior"] * bool(any(now < before / 3))
        return touching

    def arranged(self, theta: Array) -> Array:
        """Priors that tell components apart also fix their order."""
        ordered = self.likelihood.arranged(theta)
        before, after = self.log_prior(np.array([theta, ordered])).value
        return ordered if after >= before - 1e-9 else theta

    def degenerate(self, theta: Array) -> str | None:
        return self.likelihood.degenerate(theta)

    def pointwise(self, theta: Array) -> Array:
        return self.likelihood.pointwise(theta)

    def estimate(self, theta: Array) -> tuple[Array, Array]:
        return self.likelihood.estimate(theta)

    @property
    def to_coefficients(self) -> Array:
        return self._to_coefficients

    def params(self, theta: Array, data: Dataset, outcome: Outcome | None = None) -> Params:
        return self.likelihood.params(theta, data, outcome)

    def _varied(self, **changes: Any) -> Self:
        return type(self)(self.likelihood._varied(**changes), self.terms)
