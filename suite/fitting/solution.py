"""Where a backend stopped, and what the verifier made of it."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from suite.backends import Estimate
from suite.errors import InputError, blame, listed
from suite.fitting.scaling import Scaling
from suite.fitting.targets import Estimands, at_point, is_loose, limits_of, natural
from suite.fitting.verify import Verdict
from suite.likelihood import Likelihood, Objective, Units, offers, require
from suite.likelihood.capabilities import Capability
from suite.numerics import Array
from suite.spec.model import Model

_FEW_DF = 1.5  # n / (n - p), from which sigma can lie below its own interval
_SMALL_SIGMA = (
    "With so many coefficients the maximum likelihood sigma is too small, as its interval shows. "
    "The residual standard deviation, with divisor n - p, is {:.3g} times it."
)
_UNSCALED = (
    "Its errors and intervals are the large-sample ones that the first release saved. "
    "Run the study again for those on n - p degrees of freedom."
)


@dataclass(eq=False, repr=False)
class Solution:
    """`loglik` is the data's: NaN if the fit failed, and -inf if a fixed model rules them out."""

    name: str
    objective: Objective
    backend: str
    estimate: Estimate
    verdict: Verdict
    loglik: float
    seconds: float = 0.0
    imposed: Scaling | None = field(default=None, kw_only=True)  # in place of the model's own

    @property
    def scaling(self) -> Scaling:
        return self.imposed or Scaling.of(self.objective)

    @property
    def likelihood(self) -> Likelihood:
        return self.objective.likelihood

    @property
    def model(self) -> Model:
        return self.objective.model

    @property
    def estimator(self) -> str:
        """ML, or with priors MAP."""
        return self.objective.estimator

    @property
    def status(self) -> str:
        """ok, boundary or failed."""
        return self.verdict.status

    @property
    def is_sound(self) -> bool:
        return self.status != "failed"

    @property
    def theta(self) -> Array:
        return self.estimate.theta

    @property
    def size(self) -> int:
        """The number of free parameters."""
        return self.objective.size

    @cached_property
    def k(self) -> float:
        """What the criteria charge for: `size`, or with priors an effective number."""
        return self.objective.parameter_count(self.theta) if self.is_sound else self.size

    @property
    def n(self) -> float:
        n = self.likelihood.n
        return int(n) if n == int(n) else n

    @property
    def observed_covariance(self) -> Array:
        """The covariance of theta, from the observed information."""
        covariance = self.verdict.covariance
        return np.full((self.size, self.size), np.nan) if covariance is None else covariance

    @property
    def warm_start(self) -> Array:
        """A point from which to climb on similar data. An estimate on an edge would not come back."""
        return self.theta if self.status == "ok" else self.likelihood.starts[0]

    @cached_property
    def notes(self) -> list[str]:
        remarks = self.objective.remarks(self.theta) if self.is_sound else []
        if self.is_sound and self.scaling.is_least_squares and self.scaling.factor > _FEW_DF:
            remarks = [*remarks, _SMALL_SIGMA.format(self.scaling.factor**0.5)]
        if self.imposed and Scaling.of(self.objective).is_least_squares:
            remarks = [*remarks, _UNSCALED]
        if self.is_sound and self.verdict.remark:
            remarks = [self.verdict.remark, *remarks]
        return [*self._troubles(), *remarks, *self.objective.closing_notes(self.is_sound)]

    def _troubles(self) -> list[str]:
        """Why the fit is not an ordinary maximum, if it is not."""
        likelihood, theta, verdict = self.likelihood, self.theta, self.verdict
        if self.status == "ok" and verdict.flat is None:
            if self.loglik != -np.inf:
                return []
            where = ""
            if offers(likelihood, Units):
                where = f" ({likelihood.units.where(int(np.argmin(likelihood.pointwise(theta))))})"
            return [f"The data are impossible under it{where}: its likelihood and weight are zero."]
        fates = {}
        if verdict.flat is not None:
            estimands = Estimands(likelihood)
            moving = is_loose(verdict.flat, at_point(estimands, theta).gradient)
            loose = np.flatnonzero(moving & (~estimands.aliased | (self.status != "boundary")))
            limits = natural(estimands.links, limits_of(theta, verdict, estimands))
            fates = {estimands.names[j]: _fate(limits[j]) for j in loose}
        if self.status == "ok":
            return [
                f"The break leaves {listed(fates)} without a standard error, so only a profile gives its interval."
            ]
        if self.status == "failed":
            remedy = f": the data cannot separate {listed(fates)}; fix or remove one"
            return [f"Failed: {verdict.cause}{remedy if fates else ''}."]
        if verdict.flat is None and self.objective.singularities(theta):
            return [f"At a boundary, so the fit is singular: {verdict.cause}."]
        limits_told = listed(f"{name} {fate}" for name, fate in fates.items())
        if verdict.flat is not None and not fates:
            limits_told = "coefficients that are not estimable go to infinity"
        cause = verdict.cause or limits_told
        if fates and self.objective.singularities(theta):
            cause = f"{limits_told}; {cause}"
        return [f"At a boundary, so loglik is a supremum: {cause}."]

    def portable(self) -> Self:
        """A copy without the backend's own objects, to send to workers."""
        return dataclasses.replace(self, estimate=Estimate(self.theta))

    def require[C: Capability](self, capability: type[C], feature: str) -> C:
        """Its likelihood, unless this kind of model lacks what the feature needs."""
        with blame(f"model {self.name!r}"):
            return require(self.likelihood, capability, feature)

    def require_sound(self) -> None:
        if not self.is_sound:
            raise InputError(f"model {self.name!r} has no estimates. {self.notes[0]}")

    def require_ml(self, feature: str, instead: str = "") -> None:
        if self.estimator != "ML":
            raise InputError(
                f"model {self.name!r} has priors, so its fit is a MAP, and {feature} needs a "
                f"maximum of the likelihood. Remove the priors{instead}."
            )

    def require_maximum(self, feature: str) -> None:
        """Refuse the feature unless the fit has free parameters, estimated without priors."""
        self.require_sound()
        self.require_ml(feature, ", or use the posterior")
        if not self.size:
            raise InputError(
                f"model {self.name!r} has no free parameter, which {feature} needs. "
                "Leave one out of params."
            )


def _fate(limit: float) -> str:
    return "is undetermined" if np.isnan(limit) else f"goes to {limit:g}".replace("inf", "infinity")
