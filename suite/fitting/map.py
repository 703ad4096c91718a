"""The fit of a model with priors: the mode of its posterior."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from suite.errors import listed
from suite.fitting.fit import Fit
from suite.likelihood.posterior import Posterior, posterior_of
from suite.numerics.lazy import lazy


@dataclass(eq=False, repr=False)
class MapFit(Fit):
    """`loglik` is the data's, at the mode. Standard errors come from the posterior's curvature."""

    def __post_init__(self) -> None:
        if self.is_sound:
            self.loglik = self.likelihood.value(self.theta)

    @lazy
    def posterior(self) -> Posterior:
        posterior = posterior_of(self.likelihood)
        assert isinstance(posterior, Posterior)
        return posterior

    @property
    def log_posterior(self) -> float:
        """loglik plus the log priors."""
        return self.posterior.value(self.theta) if self.is_sound else np.nan

    @lazy
    def k(self) -> float:  # type: ignore[override]
        """The effective number of parameters: tr(I (I + P)^-1), for the data's information I and
        the priors' P on the scales of the links, with each direction counting from 0 to 1."""
        if not self.is_sound:
            return self.likelihood.size
        data = -self.likelihood.evaluate(self.theta[None]).hessian[0]
        prior = -self.posterior.log_prior(self.theta[None], 2).hessian[0]
        shrinkage = np.linalg.eigvals(np.linalg.pinv(data + prior, hermitian=True) @ prior).real
        return float(self.likelihood.size - shrinkage.clip(0, 1).sum())

    @lazy
    def fit_indices(self) -> dict[str, float]:
        return {}  # they rest on a chi-square test

    @lazy
    def notes(self) -> list[str]:
        priors = listed(f"{name} ~ {text}" for name, text in self.model.priors.items())
        mark = (
            f"A MAP under {priors}: loglik is the data's at the posterior mode, k is the effective "
            f"number of its {self.likelihood.size} parameter(s), and it takes no chi-square test."
        )
        hint = "A Beta, Gamma or Dirichlet prior with a shape below 1 can leave no mode at all."
        return [*super().notes, mark if self.is_sound else hint]

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "estimator": "MAP",
            "priors": self.model.priors,
            "parameters": self.likelihood.size,
            "log_posterior": self.log_posterior,
        }
