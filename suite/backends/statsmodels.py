"""A `GenericLikelihoodModel`, run by statsmodels' optimizers."""

import functools
import warnings
from typing import Any

import numpy as np

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Likelihood
from suite.likelihood.priors import coefficient_names
from suite.numerics.jet import Array


class Statsmodels(Backend):
    name = "statsmodels"

    def maximize(self, likelihood: Likelihood, starts: Array, careful: bool) -> list[Estimate]:
        if not likelihood.size:
            return [Estimate(starts[0])]
        names = [f"theta{j}" for j in range(likelihood.size)]
        model = _model_class()(likelihood, np.eye(likelihood.size), names)
        method, options = scipy_settings(likelihood, careful)
        how = {"method": "minimize", "min_method": method} if careful else {"method": "bfgs"}
        with warnings.catch_warnings(action="ignore"):  # the verifier judges, and takes the Hessian
            results = [
                model.fit(s, disp=False, skip_hessian=True, **how, **options) for s in starts
            ]
        return [Estimate(result.params, native=result) for result in results]


def result_at(likelihood: Likelihood, theta: Array, covariance: Array) -> Any:
    """statsmodels' result for a verified estimate, in the coefficients of the raw columns."""
    basis = likelihood.to_coefficients
    model = _model_class()(likelihood, np.linalg.inv(basis), coefficient_names(likelihood))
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
            super().__init__(np.nan_to_num(likelihood.outcome.values[0]), extra_params_names=names)
            # Without exog, statsmodels counts no parameters, or counts them twice.
            self.df_model, self.df_resid = 0, likelihood.n - likelihood.size
            self.k_constant, self.k_extra = 0, likelihood.size

        def _at(self, params: Array, order: int) -> Any:
            return self.likelihood.evaluate((self.to_theta @ params)[None], order)

        def _weighted(self, rows: Array) -> Array:
            weights = self.likelihood.weights
            return rows if weights is None else (rows.T * weights).T

        def loglikeobs(self, params: Array) -> Array:
            return self._weighted(self.likelihood.pointwise(self.to_theta @ params))

        def score_obs(self, params: Array, **_: Any) -> Array:
            return self._weighted(self.likelihood.scores(self.to_theta @ params)) @ self.to_theta

        def loglike(self, params: Array) -> float:
            return float(self._at(params, 1).value[0])  # the score is asked for next

        def score(self, params: Array) -> Array:
            return self._at(params, 1).gradient[0] @ self.to_theta

        def hessian(self, params: Array) -> Array:
            return self.to_theta.T @ self._at(params, 2).hessian[0] @ self.to_theta

    return SuiteModel
