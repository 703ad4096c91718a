"""Correlated errors. Every contender goes from the DataFrame to standard errors."""

import numpy as np
import pandas as pd
from scipy import signal

from tests.benchmarks.harness import Work, in_r, row
from tests.benchmarks.regressions import ours

ARMA = "arma(t, p = 2, q = 1)"


def series(rows):
    x, noise = np.random.default_rng(7).normal(size=(2, rows))
    errors = signal.lfilter([1, 0.4], [1, -0.6, 0.25], noise)
    return pd.DataFrame({"t": np.arange(rows), "x": x, "y": 2 + 0.5 * x + errors})


@row
def arma_statsmodels():
    data = series(10_000)

    def statsmodels():
        from statsmodels.tsa.arima.model import ARIMA

        fit = ARIMA(data.y, data.x, order=(2, 0, 1)).fit()
        return fit.llf + 0 * fit.bse.iloc[0]

    title = "ARMA(2, 1) errors, 10,000 rows"
    return Work(
        title, ours(data, "y ~ x", correlation=ARMA), {"statsmodels": statsmodels}, 10, 0.01
    )


@row
def arma_r():
    data = series(10_000)
    peers = {"R's arima": in_r(data, "stats", "arima(d$y, c(2, 0, 1), xreg = d$x)")}
    return Work("the same", ours(data, "y ~ x", correlation=ARMA), peers, 2, 0.01)


@row
def repeated_ar1():
    data = series(20_000).assign(g=lambda d: d.t // 10, t=lambda d: d.t % 10)
    peers = {"nlme": in_r(data, "nlme", "gls(y ~ x, d, corAR1(form = ~ t | g), method = 'ML')")}
    return Work(
        "AR(1) in 2,000 groups of 10", ours(data, "y ~ x", correlation="ar1(t | g)"), peers, 2
    )
