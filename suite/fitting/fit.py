"""A fitted model."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from suite.backends import Estimate
from suite.errors import InputError, listed
from suite.fitting import outcomes, predict, views
from suite.fitting.verify import Verdict
from suite.likelihood import Likelihood
from suite.numerics.jet import Array, Jet
from suite.numerics.lazy import lazy
from suite.results import Result
from suite.spec.model import Model


@dataclass(eq=False, repr=False)
class Fit(Result):
    """`loglik` is NaN if the fit failed, and -inf if a fixed model rules the data out."""

    name: str
    likelihood: Likelihood
    backend: str
    estimate: Estimate
    verdict: Verdict
    loglik: float
    seconds: float = 0.0
    level: float = 0.95

    @property
    def model(self) -> Model:
        return self.likelihood.model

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
    def k(self) -> int:
        return self.likelihood.size

    @property
    def n(self) -> float:
        return self.likelihood.rows.n

    @property
    def aic(self) -> float:
        return -2 * self.loglik + 2 * self.k

    @property
    def aicc(self) -> float:
        spare = self.n - self.k - 1
        return self.aic + 2 * self.k * (self.k + 1) / spare if spare > 0 else math.nan

    @property
    def bic(self) -> float:
        return -2 * self.loglik + self.k * math.log(self.n)

    @lazy
    def fit_indices(self) -> dict[str, float]:
        """For a covariance structure: the test against the unrestricted model, RMSEA and CFI."""
        return self.likelihood.fit_indices(self.loglik) if self.is_sound else {}

    @lazy
    def notes(self) -> list[str]:
        verdict, notes = self.verdict, []
        if self.status == "failed":
            loose = (
                f": the data cannot separate {listed(self._loose_names)}; fix or remove one"
                * bool(self._loose_names)
            )
            notes.append(f"Failed: {verdict.cause}{loose}.")
        elif self.status == "boundary":
            limits = verdict.cause or listed(
                f"{estimand.name} {_fate(limit)}"
                for estimand, limit, loose in zip(
                    self.likelihood.estimands, self.estimates, self._loose
                )
                if loose
            )
            notes.append(f"At a boundary, so loglik is a supremum: {limits}.")
        elif self.loglik == -np.inf:
            row = self.likelihood.data.where(int(np.argmin(self.likelihood.pointwise(self.theta))))
            notes.append(
                f"The data are impossible under it ({row}): its likelihood and weight are zero."
            )
        if self.is_sound:
            notes += self.likelihood.remarks(self.theta)
        return notes + self.likelihood.notes

    @lazy
    def linearized(self) -> tuple[Array, Array]:
        """The estimands on the scales of their links, and their Jacobian in theta."""
        return self.likelihood.estimate(self.theta)

    @lazy
    def _loose(self) -> Array:
        """The estimands that move along a direction which the data do not pin down."""
        if self.verdict.flat is None:
            return np.zeros(len(self.likelihood.estimands), dtype=bool)
        return self.is_loose(self.linearized[1])

    def is_loose(self, jacobian: Array) -> Array:
        if self.verdict.flat is None:
            return np.zeros(len(jacobian), dtype=bool)
        return np.linalg.norm(jacobian @ self.verdict.flat, axis=1) > 1e-4 * np.linalg.norm(
            jacobian, axis=1
        )

    @property
    def _loose_names(self) -> list[str]:
        return [e.name for e, loose in zip(self.likelihood.estimands, self._loose) if loose]

    @lazy
    def _known(self) -> Array:
        """The estimands that have a standard error."""
        aliased = np.array([estimand.aliased for estimand in self.likelihood.estimands], dtype=bool)
        return ~aliased & ~self._loose & (self.verdict.covariance is not None)

    def natural(self, linked: Array) -> Array:
        """Values of the estimands (on the last axis), from their links' scales to their own."""
        values = np.array(linked, dtype=float)
        with np.errstate(all="ignore"):
            for j, estimand in enumerate(self.likelihood.estimands):
                if estimand.link.name != "identity":
                    values[..., j] = estimand.link.inverse(values[..., j])
        return values

    @lazy
    def estimates(self) -> Array:
        """In the order of `coefficients`; at a boundary, the limits."""
        linked, jacobian = self.linearized
        linked = np.where(
            [estimand.aliased for estimand in self.likelihood.estimands], np.nan, linked
        )
        return self.natural(self.limits(linked, jacobian))

    def limits(self, values: Array, jacobian: Array) -> Array:
        """Where quantities go as the supremum is approached; NaN if that is undetermined."""
        if (ray := self.verdict.ray) is None:
            return values
        drift = jacobian @ ray
        moving = np.abs(drift) > 1e-4 * np.linalg.norm(jacobian, axis=1) * np.linalg.norm(ray)
        limits = np.where(moving, np.copysign(np.inf, drift), np.nan)
        return np.where(self.is_loose(jacobian), limits, values)

    @lazy
    def _slopes(self) -> Array:
        """Of each estimand's own scale, in its link's."""
        with np.errstate(all="ignore"):
            pairs = zip(self.likelihood.estimands, self.linearized[0])
            return np.array(
                [float(e.link.inverse(Jet.input(eta, 0, 1)).first[0]) for e, eta in pairs]
            )

    @property
    def theta_covariance(self) -> Array:
        return self.observed_covariance

    @property
    def observed_covariance(self) -> Array:
        covariance = self.verdict.covariance
        return np.full((self.k, self.k), np.nan) if covariance is None else covariance

    @lazy
    def _wald(self) -> dict[str, Array]:
        linked, jacobian = self.linearized
        variance = ((jacobian @ self.theta_covariance) * jacobian).sum(1)
        se = np.where(self._known, np.sqrt(variance.clip(0)), np.nan)
        ends = self.natural(
            linked + special.ndtri((1 + self.level) / 2) * se * np.array([[-1], [1]])
        )
        return {"se": se * np.abs(self._slopes), "lower": ends.min(0), "upper": ends.max(0)}

    def _columns(self) -> dict[str, Any]:
        estimands = self.likelihood.estimands
        if not self.is_sound:
            return {name: [] for name in ("parameter", "term", "estimate", "se", "lower", "upper")}
        names = {"parameter": [e.parameter for e in estimands], "term": [e.term for e in estimands]}
        return names | {"estimate": self.estimates} | self._wald

    @lazy
    def coefficients(self) -> pd.DataFrame:
        """parameter, term, estimate, se, lower and upper, indexed by names such as "mu.dose"."""
        names = [estimand.name for estimand in self.likelihood.estimands] * self.is_sound
        return pd.DataFrame(self._columns(), index=pd.Index(names, name="name"))

    @lazy
    def covariance(self) -> pd.DataFrame:
        """Of the estimates as reported, from the observed information."""
        self.require_sound()
        jacobian = self.linearized[1] * np.where(self._known, self._slopes, np.nan)[:, None]
        names = self.coefficients.index
        return pd.DataFrame(jacobian @ self.theta_covariance @ jacobian.T, names, names)

    @property
    def pointwise(self) -> pd.Series:
        """Each row's term of `loglik`, with its weight, so that they sum to it."""
        self.require_sound()
        likelihood = self.likelihood
        values = likelihood.pointwise(self.theta) * (
            1 if likelihood.weights is None else likelihood.weights
        )
        return pd.Series(values, predict.index_of(likelihood.data), name="loglik")

    def predict(self, data: Any = None, interval: bool = False) -> pd.DataFrame:
        """The `mean` response and every parameter, for new rows or the fitted ones.

        It describes the population, before censoring and truncation. `interval` adds `se`,
        `lower` and `upper` for the mean.
        """
        self.require_sound()
        return predict.table(self, data, interval)

    def simulate(self, data: Any = None, seed: int | None = None) -> pd.DataFrame:
        """A new response for each row, before censoring and rounding."""
        self.require_sound()
        return predict.draw(self, data, np.random.default_rng(seed))

    def profile(
        self, name: str | None = None, values: Any = None, points: int = 61
    ) -> views.Profile:
        """The likelihood of one coefficient or expression, maximized over all else."""
        return views.profile(self, name, values, points)

    def contour(self, a: str, b: str, points: int = 25) -> views.Contour:
        """The likelihood of two coefficients on a grid, maximized over all else."""
        return views.contour(self, a, b, points)

    def outcome_table(self, values: Any = None) -> outcomes.OutcomeTable:
        """For a discrete model of one parameter: each outcome's probability at each value."""
        return outcomes.outcome_table(self, values)

    def portable(self) -> Fit:
        """A copy without the backend's own objects, to send to workers."""
        return dataclasses.replace(self, estimate=Estimate(self.theta))

    def require_sound(self) -> None:
        if not self.is_sound:
            raise InputError(f"model {self.name!r} has no estimates. {self.notes[0]}")

    def require_maximum(self, purpose: str) -> None:
        """Some methods need free parameters, estimated by the likelihood alone."""
        self.require_sound()
        if self.model.priors:
            raise InputError(
                f"model {self.name!r} has priors, and {purpose} needs a maximum of the likelihood. "
                "Remove the priors, or use the posterior."
            )
        if not self.k:
            raise InputError(
                f"model {self.name!r} has no free parameter, which {purpose} needs. "
                "Leave one out of params."
            )

    def summary(self) -> dict[str, Any]:
        """This fit's entry of `models` in JSON."""
        columns = self._columns()
        fields = ("name", "backend", "status", "loglik", "k", "aic", "aicc", "bic", "notes")
        entry = {field: getattr(self, field) for field in fields}
        entry["coefficients"] = [dict(zip(columns, row)) for row in zip(*columns.values())]
        return entry | ({"fit_indices": self.fit_indices} if self.fit_indices else {})

    def to_dict(self) -> dict[str, Any]:
        possible = math.isfinite(self.loglik)
        alone = {
            "delta": 0.0 if possible else None,
            "weight": float(possible) if self.is_sound else None,
        }
        return {
            "n": self.n,
            "dropped": self.likelihood.rows.dropped,
            "models": [self.summary() | alone],
            "tests": [],
        }


def _fate(limit: float) -> str:
    return "is undetermined" if np.isnan(limit) else f"goes to {limit:g}".replace("inf", "infinity")
