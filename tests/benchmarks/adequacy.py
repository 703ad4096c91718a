"""Bootstrap goodness of fit, from the DataFrame to the statistic's replicates."""

import numpy as np
import pandas as pd

import suite
from tests.benchmarks.harness import Work, in_r, row


@row
def goodness():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    counts = rng.binomial(rng.poisson(np.exp(0.5 + 0.5 * x))[:, None], 0.5, (200, 3))
    data = pd.DataFrame(counts).add_prefix("y").assign(x=x)
    model = suite.Model("~ x", response=["y0", "y1", "y2"], family="nmixture")

    def run():
        return suite.fit(model, data).goodness(50, jobs=1).statistic

    work = """parboot(
        pcount(~ 1 ~ x, unmarkedFramePCount(d[1:3], d[4]), K = 40, control = list(reltol = 1e-12)),
        function(m) sum((getY(m@data) - fitted(m))^2 / fitted(m)), nsim = 50, parallel = FALSE)"""
    peers = {"unmarked": in_r(data, "unmarked", work, "f@t0")}
    return Work("goodness of fit of an N-mixture, 200 sites, 50 replicates", run, peers, 2, 0.05)
