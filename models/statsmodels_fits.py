"""Three statsmodels fits whose AICs are not on one scale, and the comparison that is."""

import numpy as np  # noqa: F401 (the formulas use it)
import statsmodels.api as sm
import statsmodels.formula.api as smf

import suite

data = suite.example("puromycin").data
gamma = sm.families.Gamma(sm.families.links.Log())
results = {
    "linear": smf.ols("rate ~ np.log(conc) + state", data).fit(),
    "logged": smf.ols("np.log(rate) ~ np.log(conc) + state", data).fit(),
    "gamma": smf.glm("rate ~ np.log(conc) + state", data, family=gamma).fit(),
}
print(suite.crosscheck(results))
print(suite.compare(*suite.from_statsmodels(results)))
