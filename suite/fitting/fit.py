"""A fitted model."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from suite.backends import Estimate
from suite.errors import InputError
from suite.fitting import derived, edges, outcomes, predict, views
from suite.fitting.information import information
from suite.fitting.intervals import Inferred, of_estimands
from suite.fitting.method import Choice, Method, method_for
from suite.fitting.verify import Verdict
from suite.likelihood import Likelihood
from suite.numerics.jet import Array
from suite.numerics.lazy import lazy
from suite.results import Result
from suite.spec.model import Model
from suite.spec.study import Study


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
    _: KW_ONLY
    method: Method = field(default_factory=Method)
    study: Study | None = None  # for columns that the model does not use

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
        return self._information("aic")

    @property
    def aicc(self) -> float:
        return self._information("aicc")

    @property
    def bic(self) -> float:
        return self._information("bic")

    def _information(self, name: str) -> float:
        return float(information(name, np.asarray(self.loglik), np.asarray(self.k), self.n))

    @lazy
    def fit_indices(self) -> dict[str, float]:
        """For a covariance structure: the test against the unrestricted model, RMSEA and CFI."""
        return self.likelihood.fit_indices(self.loglik) if self.is_sound else {}

    @lazy
    def notes(self) -> list[str]:
        remarks = self.likelihood.remarks(self.theta) if self.is_sound else []
        return [*edges.notes_on(self), *remarks, *self.likelihood.notes]

    @property
    def observed_covariance(self) -> Array:
        """Of theta, from the observed information."""
        covariance = self.verdict.covariance
        return np.full((len(self.theta),) * 2, np.nan) if covariance is None else covariance

    @property
    def theta_covariance(self) -> Array:
        """The one that the standard errors come from."""
        robust = self.method.covariance
        return self.observed_covariance if robust is None else robust

    @lazy
    def inferred(self) -> Inferred:
        self.require_sound()
        return of_estimands(self)

    @property
    def estimates(self) -> Array:
        """In the order of `coefficients`; at a boundary, the limits."""
        return self.inferred.estimate

    @property
    def intervals_note(self) -> str:
        """How the errors and intervals were made, unless in the default way."""
        return " ".join(self.inferred.notes) if self.is_sound else ""

    def _columns(self) -> dict[str, Any]:
        estimands = self.likelihood.estimands
        if not self.is_sound:
            return {name: [] for name in ("parameter", "term", "estimate", "se", "lower", "upper")}
        names = {"parameter": [e.parameter for e in estimands], "term": [e.term for e in estimands]}
        return names | self.inferred.columns

    @lazy
    def coefficients(self) -> pd.DataFrame:
        """parameter, term, estimate, se, lower and upper, indexed by names such as "mu.dose"."""
        names = [estimand.name for estimand in self.likelihood.estimands] * self.is_sound
        return pd.DataFrame(self._columns(), index=pd.Index(names, name="name"))

    @lazy
    def covariance(self) -> pd.DataFrame:
        """Of the estimates as reported: its diagonal is the square of `se`."""
        jacobian, names = self.inferred.jacobian, self.coefficients.index
        return pd.DataFrame(jacobian @ self.theta_covariance @ jacobian.T, names, names)

    def with_intervals(self, intervals: str | None = None, **options: Any) -> Self:
        """The same fit with `intervals` "wald", "profile" or "bootstrap".

        The options are `errors` ("observed" or "sandwich"), `cluster` (a column, or its labels),
        `level`, `bootstrap` (the replicates), `seed`, `jobs` and `scheduler`.
        """
        options = {"level": self.level, **options, "intervals": intervals}
        settings = Choice(**options)
        return dataclasses.replace(self, level=settings.level, method=method_for(self, settings))

    def derive(
        self, functions: Any, intervals: str | None = None, **options: Any
    ) -> derived.Derived:
        """Functions of the coefficients, such as "-Intercept / dose", with errors and intervals.

        Give one, a list, or a dict by name. The intervals are made as this fit's are, unless
        any argument of `with_intervals` but `level` says otherwise.
        """
        if intervals or set(options) - {"level"}:
            return derived.derive(self.with_intervals(intervals, **options), functions)
        level = Choice(level=options.get("level", self.level)).level
        return derived.derive(dataclasses.replace(self, level=level), functions)

    @property
    def pointwise(self) -> pd.Series:
        """Each row's term of `loglik`, with its weight, so that they sum to it."""
        self.require_sound()
        likelihood = self.likelihood
        values = likelihood.pointwise(self.theta) * likelihood.frequencies
        return pd.Series(values, predict.index_of(likelihood.data), name="loglik")

    def predict(self, data: Any = None, interval: bool = False) -> pd.DataFrame:
        """The `mean` response and every parameter, for new rows or the fitted ones.

        It describes the population, before censoring and truncation. `interval` adds `se`,
        `lower` and `upper` for the mean. A row stays empty if it has a gap, needs an aliased
        coefficient, or takes a parameter out of its range.
        """
        self.require_sound()
        return predict.table(self, data, interval)

    def simulate(self, data: Any = None, seed: int | None = None) -> pd.DataFrame:
        """A new response for each row, before censoring and rounding."""
        self.require_sound()
        checked = None if seed is None else Choice(seed=seed).seed
        return predict.draw(self, data, np.random.default_rng(checked))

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

    def to_pymc(self) -> Any:
        """The `pm.Model`, with the model's priors if it has any."""
        return _handover().to_pymc(self)

    def to_arviz(self, **options: Any) -> Any:
        """Posterior draws by NUTS, with pointwise log-likelihoods, as a DataTree for ArviZ."""
        return _handover().to_arviz(self, **options)

    def to_statsmodels(self) -> Any:
        """The result of statsmodels' GenericLikelihoodModel."""
        return _handover().to_statsmodels(self)

    def portable(self) -> Fit:
        """A copy without the backend's own objects, to send to workers."""
        return dataclasses.replace(self, estimate=Estimate(self.theta), method=Method(), study=None)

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
        entry = {key: getattr(self, key) for key in fields}
        entry["coefficients"] = [dict(zip(columns, row)) for row in zip(*columns.values())]
        if self.intervals_note:
            entry |= self.method.to_dict() | {"intervals_note": self.intervals_note}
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
            "level": self.level,
            "models": [self.summary() | alone],
            "tests": [],
        }


def _handover() -> Any:
    from suite.fitting import handover

    return handover
