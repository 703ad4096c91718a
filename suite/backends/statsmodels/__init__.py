"""A `GenericLikelihoodModel`, run by statsmodels' optimizers."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from suite.backends.backend import Backend, Estimate, scipy_settings
from suite.likelihood import Likelihood, Objective
from suite.numerics import Array
from suite.process import quiet


class Statsmodels(Backend):
    name = "statsmodels"

    def maximize(self, objective: Objective, starts: Array, careful: bool) -> list[Estimate]:
        likelihood = objective.likelihood
        if not likelihood.size:
            return [Estimate(starts[0])]
        names = [f"theta{j}" for j in range(likelihood.size)]
        method, options = scipy_settings(likelihood, careful)
        how = {"method": "minimize", "min_method": method} if careful else {"method": "bfgs"}
        model = _model(likelihood, np.eye(likelihood.size), names)
        silent = {"disp": False, "warn_convergence": False, "skip_hessian": True}
        fit = functools.partial(model.fit, **silent, **how, **options)
        with quiet():  # the verifier judges, and takes the Hessian
            results = list(map(fit, starts))
        return [Estimate(result.params, native=result) for result in results]


def result_at(likelihood: Likelihood, theta: Array, covariance: Array) -> Any:
    """statsmodels' result for a verified estimate, in the coefficients of the raw columns."""
    basis = likelihood.to_coefficients
    model = _model(likelihood, np.linalg.inv(basis), likelihood.coefficient_names)
    with quiet():
        result = model.fit(basis @ theta, method="bfgs", gtol=np.inf, disp=False, skip_hessian=True)
    names = likelihood.coefficient_names
    result.params = pd.Series(result.params, names)
    result.normalized_cov_params = pd.DataFrame(basis @ covariance @ basis.T, names, names)
    result.nobs = likelihood.n
    result.df_resid = model.df_resid
    return result


def _model(likelihood: Likelihood, to_theta: Array, names: list[str]) -> Any:
    with quiet():  # importing statsmodels would otherwise put its filters above `quiet`'s
        from suite.backends.statsmodels.model import SuiteModel

    return SuiteModel(likelihood, to_theta, names)
