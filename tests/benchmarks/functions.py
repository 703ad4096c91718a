"""Log-likelihoods written in Python, from the start to standard errors. iminuit gets the same
function on plain arrays, and climbs once, where the suite also searches from other starts."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy import stats

import suite
from tests.benchmarks.harness import Work, row

ROWS = 10_000
POSITIVE = (0, None)


def beside_iminuit(title, loglik, data, start, bounds):
    def ours():
        fit = suite.fit(suite.Model(loglik=loglik, response="y", start=start, bounds=bounds), data)
        return [fit.loglik, *fit.coefficients["se"]]

    def minuit():
        from iminuit import Minuit

        arrays = SimpleNamespace(**{name: data[name].to_numpy() for name in data})
        found = Minuit(
            lambda *values: -loglik(dict(zip(start, values)), arrays).sum(),
            *start.values(),
            name=list(start),
        )
        found.errordef = Minuit.LIKELIHOOD
        for name, ends in bounds.items():
            found.limits[name] = ends
        found.migrad().hesse()
        return [-found.fval, *found.errors]

    return Work(f"function: {title}, 5 parameters, {ROWS:,} rows", ours, {"iminuit": minuit}, 1)


@row
def function_regression():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.normal(size=(ROWS, 2)), columns=["x", "z"])
    data["y"] = 1 + 2 * data.x - data.z + 1.5 * rng.standard_t(5, ROWS)

    def loglik(p, data):
        return stats.t.logpdf(data.y, p["nu"], p["a"] + p["b"] * data.x + p["c"] * data.z, p["s"])

    start = {"a": 0, "b": 0, "c": 0, "s": 1, "nu": 10}
    return beside_iminuit("Student t", loglik, data, start, {"s": POSITIVE, "nu": POSITIVE})


@row
def function_peak():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"y": np.r_[rng.normal(5, 0.3, 1_000), rng.gamma(1.5, 2, ROWS - 1_000)]})

    def loglik(p, data):
        peak = stats.norm.pdf(data.y, p["centre"], p["width"])
        rest = stats.gamma.pdf(data.y, p["shape"], scale=p["scale"])
        return np.log(p["share"] * peak + (1 - p["share"]) * rest)

    start = {"share": 0.2, "centre": 4.8, "width": 0.5, "shape": 1, "scale": 2}
    bounds = {"share": (0, 1), "centre": (3, 7), "width": (0.05, 2)}
    return beside_iminuit(
        "a peak", loglik, data, start, bounds | dict.fromkeys(("shape", "scale"), POSITIVE)
    )


@row
def function_curve():
    rng = np.random.default_rng(1)
    data = pd.DataFrame({"x": rng.uniform(0, 10, ROWS)})
    data["y"] = 2 + 5 / (1 + np.exp((4 - data.x) / 0.8)) + rng.normal(0, 0.7, ROWS)

    def loglik(p, data):
        mean = p["floor"] + p["rise"] / (1 + np.exp((p["middle"] - data.x) / p["width"]))
        return -(((data.y - mean) / p["s"]) ** 2 + np.log(2 * np.pi * p["s"] ** 2)) / 2

    start = {"floor": 0, "rise": 3, "middle": 5, "width": 1, "s": 1}
    return beside_iminuit(
        "a curve in NumPy", loglik, data, start, {"width": POSITIVE, "s": POSITIVE}
    )
