"""Is there a peak on the falling background of a mass spectrum? An unbinned fit of simulated events,
of which 150 in 3,150 come from a peak at 125."""

import numpy as np
import pandas as pd
from scipy import stats

import suite

LOW, HIGH = 100, 160
rng = np.random.default_rng(1)
falling = stats.truncexpon((HIGH - LOW) / 30, LOW, 30).rvs(3000, rng)
events = pd.DataFrame({"mass": np.r_[falling, rng.normal(125, 1.5, 150)]})


def background(p, data):
    return stats.truncexpon.logpdf(data.mass, (HIGH - LOW) / p["fall"], LOW, p["fall"])


def with_peak(p, data):
    peak = stats.norm(p["centre"], p["width"])
    in_window = peak.pdf(data.mass) / (peak.cdf(HIGH) - peak.cdf(LOW))
    return np.log(p["share"] * in_window + (1 - p["share"]) * np.exp(background(p, data)))


flat = suite.Model(
    loglik=background, response="mass", start={"fall": 20}, bounds={"fall": (0, None)}
)
anywhere = suite.Model(
    loglik=with_peak,
    response="mass",
    start={"fall": 20, "share": 0.05, "centre": 130, "width": 2},
    bounds={"fall": (0, None), "share": (0, 1), "centre": (LOW, HIGH), "width": (0.5, 5)},
)
models = {
    "background": flat,
    "peak at 125": anywhere.replace(params={"centre": 125, "width": 1.5}),
    "peak anywhere": anywhere,
}
# With no peak its centre and width mean nothing, so only a peak at a known place can be tested.
result = suite.compare(models, events, nested=[("background", "peak at 125")])
print(result)
print(result.fits["peak anywhere"].with_intervals("profile"))
print(result.fits["peak anywhere"].derive({"events in the peak": f"share * {len(events)}"}))
