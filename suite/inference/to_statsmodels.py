"""A fit as a result of statsmodels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from suite.backends import Estimate, find_backend
from suite.backends.statsmodels import result_at
from suite.errors import InputError, listed
from suite.fitting import Solution
from suite.inference import hazards, predict
from suite.likelihood import Predicts, offers
from suite.likelihood.hazards import Relative
from suite.numerics import Array

type Means = pd.Series | pd.DataFrame  # a column for each level, if the response has several
_NO_LEVEL = 0.0  # no interval is made, so none is needed


def to_statsmodels(fit: Solution, covariance: Array) -> Any:
    """A `GenericLikelihoodModelResults` whose parameters are the coefficients, by name."""
    fit.require_sound()
    if reason := find_backend("statsmodels").refusal(fit.objective):
        raise InputError(f"model {fit.name!r} has no statsmodels result: {reason}. Use to_pymc().")
    if not fit.size:
        raise InputError(f"model {fit.name!r} has no free parameter for statsmodels to report.")
    if involved := [e.name for e in fit.likelihood.estimands if e.involved]:
        raise InputError(
            f"model {fit.name!r} has an alias, so statsmodels would show arbitrary values for "
            f"{listed(involved)}. Remove a redundant term."
        )
    result = result_at(fit.likelihood, fit.theta, covariance)
    result.model.predictions = Predictions(fit.portable())
    if np.isfinite(fit.scaling.df):
        result.use_t, result.df_resid_inference = True, fit.scaling.df
    return result


@dataclass(frozen=True)
class Predictions:
    """What statsmodels' `predict`, `fittedvalues` and `resid` return."""

    fit: Solution

    def means(self, theta: Array, data: object) -> Means:
        """As `Fit.predict` gives them, at this theta."""
        fit = replace(self.fit, estimate=Estimate(theta))
        if offers(fit.likelihood, Relative):
            return hazards.predictions(fit, data, None, _NO_LEVEL).iloc[:, 0]
        table = predict.table(fit, data, None, _NO_LEVEL, "known")
        if "mean" in table:
            return table["mean"].rename(None)
        labels = predict.predicting(fit, "known").response.labels
        return table[[f"mean[{label}]" for label in labels]].set_axis(labels, axis=1)

    def fitted(self) -> Means:
        """The means of the fitted rows as they could be seen, and so after any truncation."""
        means = self.means(self.fit.theta, None)
        if not (self.fit.model.is_truncated and offers(self.fit.likelihood, Predicts)):
            return means
        seen = predict.predicting(self.fit, "known").distribution(self.fit.theta)
        return pd.Series(seen.mean(), means.index)

    def residuals(self) -> Means:
        """The response less `fitted`. A censored row has none."""
        outcome = self.fit.require(Predicts, "a residual").outcome
        seen, fitted = np.where(outcome.exact, outcome.values, np.nan).T, self.fitted()
        if self.fit.model.support.levels:  # counts become shares, like their means
            seen = seen / seen.sum(1, keepdims=True)
        return seen.reshape(fitted.shape) - fitted
