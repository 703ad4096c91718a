"""Simulated data for the benchmark."""

import numpy as np
import pandas as pd


def predictors(rows, columns, seed=0):
    """A frame of mildly correlated columns, a linear predictor, its terms, and the generator."""
    rng = np.random.default_rng(seed)
    shared, frame, eta = rng.normal(size=rows), {}, np.zeros(rows)
    for j in range(columns):
        frame[f"x{j}"] = rng.normal(size=rows) + 0.5 * shared
        eta += frame[f"x{j}"] * rng.normal(0, 0.6 / columns**0.5)
    return pd.DataFrame(frame, copy=False), eta, " + ".join(frame), rng


def negbin(rng, mean, theta=2.0):
    return rng.poisson(rng.gamma(theta, mean / theta))
