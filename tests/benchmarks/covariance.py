"""Covariance structures with gaps. Each contender goes on to standard errors and fit indices."""

import numpy as np
import pandas as pd

import suite
from tests.benchmarks.harness import Work, in_r, row


@row
def full_information():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(5_000, 4)) + rng.normal(size=(5_000, 1))
    scores = np.repeat(factors, 5, 1) * rng.uniform(0.5, 1.5, 20) + rng.normal(size=(5_000, 20))
    data = pd.DataFrame(scores).add_prefix("v").mask(rng.random(scores.shape) < 0.1)
    text = "; ".join(f"f{j} =~ " + " + ".join(data.columns[5 * j : 5 * j + 5]) for j in range(4))
    model = suite.Model(family="mvnormal", response=list(data), structure=text, missing="fiml")

    def run():
        return suite.fit(model, data).summary()["loglik"]

    peers = {"lavaan": in_r(data, "lavaan", f'sem("{text}", d, missing = "ml")')}
    return Work("FIML, 4 factors of 20 indicators, 5,000 rows, 10% missing", run, peers, 2)
