"""statsmodels' ARIMA and SARIMAX fits, as regressions with ARMA errors."""

from typing import Any

import numpy as np
import pandas as pd

from suite.errors import InputError
from suite.io.statsmodels.terms import any_column, column_of
from suite.likelihood import Likelihood
from suite.numerics import Array
from suite.spec.syntax import quoted


def is_series(model: Any) -> bool:
    return type(model).__name__ in ("ARIMA", "SARIMAX")


def check_series(result: Any) -> None:
    model = result.model
    if model.k_diff or model.k_seasonal_diff:
        raise InputError(
            "it is the likelihood of the differenced series. Difference the series yourself, and "
            "fit that with d = 0."
        )
    is_seasonal = model.k_seasonal_ar or model.k_seasonal_ma
    has_gaps = model.k_ar_params < model.k_ar or model.k_ma_params < model.k_ma
    if is_seasonal or has_gaps or getattr(result, "fixed_params", None):
        raise InputError(
            "seasonal terms, skipped lags and fixed parameters cannot be carried over."
        )
    if type(model).__name__ == "SARIMAX" and (model.k_trend or not model.mle_regression):
        raise InputError("its trend or regressors are inside the recursion. Fit it with ARIMA.")


def marginal_variance(result: Any) -> float:
    from statsmodels.tsa.arima_process import arma_acovf

    noise = result.scale if result.model.concentrate_scale else np.asarray(result.params)[-1]
    return float(arma_acovf(result.polynomial_ar, result.polynomial_ma, 1, noise)[0])


def is_observed(model: Any) -> Array:
    return ~np.isnan(model.endog[:, 0])


def regressors(model: Any) -> Array:
    """At those times."""
    exog = np.zeros((model.nobs, 0)) if model.exog is None else model.exog
    return np.asarray(exog, dtype=float)[is_observed(model)]


def declaration(result: Any, response: str, data: pd.DataFrame) -> dict[str, str]:
    """The keys of the same model. Its columns are added to `data`."""
    model, has_value = result.model, is_observed(result.model)
    columns = dict(zip(model.param_names, regressors(model).T))
    slopes = [quoted(any_column(data, n, x)) for n, x in columns.items() if not (x == 1).all()]
    right = " + ".join([str(int(len(slopes) < len(columns))), *slopes])
    keys = {"formula": f"{response} ~ {right}"}
    if model.k_ar + model.k_ma:
        time = quoted(column_of(data, "time", np.flatnonzero(has_value) + 1.0))
        keys["correlation"] = f"arma({time}, p = {model.k_ar}, q = {model.k_ma})"
    return keys


@np.errstate(all="ignore")
def correlation_point(result: Any, likelihood: Likelihood) -> Array:
    """A theta that has their ARMA coefficients, and is otherwise zero."""
    from statsmodels.tsa.arima_process import arma_pacf

    theta = np.zeros(likelihood.size)
    for name, polynomial, sign in (
        ("ar.", result.polynomial_ar, 1),
        ("ma.", result.polynomial_ma, -1),
    ):
        if places := [c.places[0] for c in likelihood.coefficients() if c.keys[0].startswith(name)]:
            theta[places] = sign * np.arctanh(arma_pacf(polynomial, [1], len(polynomial))[1:])
    return theta
