"""Maximum likelihood or minimum chi-square? Both on Bliss's beetles, then on simulated ones."""

import suite

beetles = suite.example("beetles")
print(suite.estimators(beetles, name="logit"))

# The same eight doses, with more and more beetles at each.
result = suite.simulate(beetles, name="logit", grow="trials", sizes=[20, 200, 2000], alone=True)
print(result.table.loc["p.dose", ["bias", "bias_se", "rmse", "ratio", "coverage"]].round(3))
