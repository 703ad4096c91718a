"""Relative hazards, chances of survival and quantiles, from a baseline that is a step function."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import linalg

from suite.data import Dataset
from suite.errors import InputError
from suite.families.links import LOG
from suite.fitting import Solution
from suite.inference import hazards
from suite.inference.delta import Estimated, Function, Scale
from suite.inference.quantities import Predictand, survival_name
from suite.inference.wald import delta_variances
from suite.likelihood.hazards import Curves, HasHazards
from suite.numerics import Array

MOST_STRATA = 1_000
CHANCE = Scale(LOG, 0.0, 1.0)  # as for the baseline, and in R's survfit


class Hazard(Predictand):
    """A row's hazard over that of the reference row."""

    likelihood: HasHazards

    def __init__(self, fit: Solution, covariance: Array) -> None:
        super().__init__(fit, covariance)
        self.likelihood = fit.require(HasHazards, "a relative hazard")
        self.name, self.covariates = "relative hazard", self.likelihood.covariates
        self.scale, self.averaging = Scale.of(LOG), LOG

    def log_hazards(self, rows: Dataset) -> tuple[Array, Array]:
        """At the estimate, and their gradients (size, rows), which hold at any theta."""
        return self.likelihood.log_predictions(self.fit.theta, rows, np.ones(len(rows), dtype=bool))

    def on(self, rows: Dataset) -> Function:
        (log, gradient), theta = self.log_hazards(rows), self.fit.theta
        return lambda point: np.exp(log + (point[: len(theta)] - theta) @ gradient)[None]

    def is_known(self, rows: Dataset) -> Array:
        return ~np.isnan(self.log_hazards(rows)[0])


class WithBaseline(Hazard):
    """With each stratum's curve for the reference row."""

    def __init__(self, fit: Solution, covariance: Array, feature: str) -> None:
        super().__init__(fit, covariance)
        likelihood = hazards.at_a_maximum(fit, feature)
        self.strata = list(fit.model.formulas[0].strata if fit.model.formulas else ())
        self.covariates = list(dict.fromkeys([*likelihood.covariates, *self.strata]))
        times = pd.Series(likelihood.data.numeric(fit.model.responses[0]))
        self.follow_up = times.groupby(likelihood.strata_names(likelihood.data)).max()
        if len(self.follow_up) > MOST_STRATA:
            raise InputError(
                f"{feature} is limited to {MOST_STRATA:,} strata. Use baseline for each curve."
            )
        self.curves = likelihood.curves(fit.theta, None)
        self.scale = CHANCE

    def stratum_of(self, rows: Dataset) -> Array:
        """Each row's position in `follow_up`."""
        names = self.likelihood.strata_names(rows)
        found = self.follow_up.index.get_indexer(names)
        if (found < 0).any():
            at = int(found.argmin())
            raise InputError(
                f"the stratum of {rows.where(at)}, {names[at]}, was not fitted, so it has no "
                "baseline. Correct or remove the row."
            )
        return found

    @cached_property
    def by_stratum(self) -> list[Curves]:
        """In the order of `follow_up`. A stratum with no event has no entry."""
        owner = self.follow_up.index.get_indexer(self.curves.stratum)
        return [
            Curves(*(values[..., owner == j] for values in self.curves))
            for j in range(len(self.follow_up))
        ]

    def survival(self, rows: Dataset, curve: Curves) -> Estimated:
        """(rows, times) in one stratum, with the error of Tsiatis (1981)."""
        (log, slopes), hazard = self.log_hazards(rows), curve.cumulative_hazard
        covariance, risk = self.covariance, np.exp(log)[:, None]
        variance = curve.variance + delta_variances(curve.gradient.T, covariance)
        variance = variance + 2 * hazard * (slopes.T @ covariance @ curve.gradient)
        variance += np.outer(delta_variances(slopes.T, covariance), hazard**2)
        chance = np.exp(-risk * hazard)
        return Estimated(chance, chance * risk * np.sqrt(variance.clip(0)), self.fit.scaling.df)


class SurvivalPast(WithBaseline):
    """The chance of surviving past a time. The point goes on beyond theta, with the error of each
    stratum's log cumulative hazard at known coefficients."""

    def __init__(self, fit: Solution, covariance: Array, time: float) -> None:
        super().__init__(fit, covariance, "survival")
        self.name, self.averaging = survival_name(fit.model, time), LOG
        if time > self.follow_up.max():
            raise InputError(
                f"no row was followed past {self.follow_up.max():g}, so its baseline says nothing "
                f"of {time:g}. Ask for an earlier time, or use a family such as weibull."
            )
        self.baseline = np.where(time > self.follow_up, np.nan, 0.0)
        self.slopes, errors = np.zeros((len(self.baseline), fit.size)), np.zeros(len(self.baseline))
        for j, curve in enumerate(self.by_stratum):
            if (at := np.searchsorted(curve.time, time, side="right") - 1) >= 0:
                hazard = curve.cumulative_hazard[at]
                self.baseline[j] += hazard
                self.slopes[j] = curve.gradient[:, at] / hazard
                errors[j] = curve.variance[at] / hazard**2
        self.point = np.r_[fit.theta, np.zeros(len(errors))]
        self.covariance = linalg.block_diag(covariance, np.diag(errors))

    def on(self, rows: Dataset) -> Function:
        risk, stratum, theta = super().on(rows), self.stratum_of(rows), self.fit.theta

        def chances(point: Array) -> Array:
            own, errors = np.split(point, [len(theta)])
            baseline = self.baseline * np.exp(self.slopes @ (own - theta) + errors)
            return np.exp(-risk(point) * baseline[stratum])

        return chances
