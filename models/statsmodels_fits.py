"""statsmodels fits whose AICs are not on one scale, and the comparison that is."""

import numpy as np
import statsmodels.api as sm
import statsmodels.formula.api as smf

import suite

data = suite.example("puromycin").data
gamma = sm.families.Gamma(sm.families.links.Log())
results = {
    "arrays": sm.OLS(data.rate, sm.add_constant(np.log(data.conc))).fit(),
    "linear": smf.ols("rate ~ np.log(conc) + state", data).fit(),
    "logged": smf.ols("np.log(rate) ~ np.log(conc) + state", data).fit(),
    "gamma": smf.glm("rate ~ np.log(conc) + state", data, family=gamma).fit(),
}
print(suite.crosscheck(results))

curve = suite.Model(response="rate", params={"mu": "Vm * conc / (K + conc)", "Vm": "~ state"})
print(suite.compare(results | {"curve": curve}, data))
