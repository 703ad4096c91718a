"""Maximum likelihood or minimum chi-square? Both on Bliss's beetles, then on simulated ones."""

import numpy as np

import suite

beetles = suite.example("beetles")
print(suite.estimators(beetles, name="logit"))

# The same eight doses, with more and more beetles at each.
result = suite.simulate(beetles, name="logit", grow="trials", sizes=[20, 200, 2000], alone=True)
print(result.table.loc["p.dose", ["bias", "bias_se", "rmse", "ratio", "coverage"]].round(3))


def two_doses(data):
    """The slope through the empirical logits of the lowest and highest doses."""
    ends = data.sort_values("dose").iloc[[0, -1]]
    logits = np.log((ends.killed + 0.5) / (ends.exposed - ends.killed + 0.5))
    return {"p.dose": np.diff(logits) / np.diff(ends.dose)}


own = {"two doses": two_doses}
result = suite.simulate(
    beetles, name="logit", grow="trials", sizes=[20, 2000], estimators=own, alone=True
)
print(result.table.loc["p.dose", ["bias", "rmse", "ratio"]].round(3))
