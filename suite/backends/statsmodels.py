"""A `GenericLikelihoodModel`, run by statsmodels' optimizers."""

import functools
import warnings
from typing import Any

import numpy as np

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Likelihood
from suite.numerics.jet import Array


class Statsmodels(Backend):
    name = "statsmodels"

    def maximize(self, likelihood: Likelihood, starts: Array, careful: bool) -> list[Estimate]:
        model = _model_class()(likelihood)
        if not likelihood.size:
            return [Estimate(starts[0], model.loglike)]
        method, options = scipy_settings(likelihood, careful)
        how = {"method": "minimize", "min_method": method} if careful else {"method": "bfgs"}
        with warnings.catch_warnings(action="ignore"):  # convergence is judged by the verifier
            results = [model.fit(start, disp=False, **how, **options) for start in starts]
        return [Estimate(result.params, model.loglike, result) for result in results]


@functools.cache
def _model_class() -> Any:
    from statsmodels.base.model import GenericLikelihoodModel

    class SuiteModel(GenericLikelihoodModel):
        """Its parameters are the likelihood's theta."""

        def __init__(self, likelihood: Likelihood) -> None:
            self.likelihood = likelihood
            names = [f"theta{j}" for j in range(likelihood.size)]
            super().__init__(np.nan_to_num(likelihood.outcome.values[0]), extra_params_names=names)

        def loglikeobs(self, params: Array) -> Array:
            weights = self.likelihood.weights
            return self.likelihood.pointwise(params) * (1 if weights is None else weights)

        def loglike(self, params: Array) -> float:
            return float(self.likelihood.evaluate(params[None], 1).value[0])

        def score(self, params: Array) -> Array:
            return self.likelihood.evaluate(params[None], 1).gradient[0]

        def hessian(self, params: Array) -> Array:
            return self.likelihood.evaluate(params[None], 2).hessian[0]

    return SuiteModel
