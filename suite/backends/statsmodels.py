"""A `GenericLikelihoodModel`, run by statsmodels' optimizers."""

import functools
import warnings
from typing import Any

import numpy as np

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Likelihood, Objective, Predicts, Units, require
from suite.numerics import Array, Point


class Statsmodels(Backend):
    name = "statsmodels"

    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        likelihood = objective.likelihood
        if not likelihood.size:
            return [Estimate(starts[0])]
        names = [f"theta{j}" for j in range(likelihood.size)]
        model = _model_class()(likelihood, np.eye(likelihood.size), names)
        method, options = scipy_settings(likelihood, careful)
        how = {"method": "minimize", "min_method": method} if careful else {"method": "bfgs"}
        fit = functools.partial(model.fit, disp=False, skip_hessian=True, **how, **options)
        with warnings.catch_warnings(action="ignore"):  # the verifier judges, and takes the Hessian
            results = list(map(fit, starts))
        return [Estimate(result.params, native=result) for result in results]


def result_at(likelihood: Likelihood, theta: Array, covariance: Array) -> Any:
    """statsmodels' result for a verified estimate, in the coefficients of the raw columns."""
    basis = likelihood.to_coefficients
    model = _model_class()(likelihood, np.linalg.inv(basis), likelihood.coefficient_names)
    with warnings.catch_warnings(action="ignore"):
        result = model.fit(basis @ theta, method="bfgs", gtol=np.inf, disp=False, skip_hessian=True)
    result.normalized_cov_params = basis @ covariance @ basis.T
    result.nobs = likelihood.n
    result.df_resid = model.df_resid
    return result


@functools.cache
def _model_class() -> Any:
    from statsmodels.base.model import GenericLikelihoodModel

    class SuiteModel(GenericLikelihoodModel):
        """`to_theta` takes its parameters to the likelihood's."""

        def __init__(self, likelihood: Likelihood, to_theta: Array, names: list[str]) -> None:
            self.likelihood, self.to_theta = likelihood, to_theta
            endog = np.zeros(len(likelihood.data))  # it is only for show
            if isinstance(likelihood, Predicts):
                endog = np.nan_to_num(likelihood.outcome.values[0])
            super().__init__(endog, extra_params_names=names)
            # Without exog, statsmodels counts no parameters, or counts them twice.
            self.df_model, self.df_resid = 0, likelihood.n - likelihood.size
            self.k_constant, self.k_extra = 0, likelihood.size

        def _at(self, params: Array, order: int) -> Point:
            return self.likelihood.evaluate((self.to_theta @ params)[None], order)

        def loglikeobs(self, params: Array) -> Array:
            units = require(self.likelihood, Units, "loglikeobs")
            return units.pointwise(self.to_theta @ params) * units.frequencies

        def score_obs(self, params: Array, **_: Any) -> Array:
            units = require(self.likelihood, Units, "score_obs")
            return units.scores(self.to_theta @ params) * units.frequencies[:, None] @ self.to_theta

        def loglike(self, params: Array) -> float:
            return float(self._at(params, 1).value[0])  # the score is asked for next

        def score(self, params: Array) -> Array:
            return self._at(params, 1).gradient[0] @ self.to_theta

        def hessian(self, params: Array) -> Array:
            return self.to_theta.T @ self._at(params, 2).hessian[0] @ self.to_theta

    return SuiteModel
