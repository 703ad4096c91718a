"""A hierarchical model written in PyMC, against a declared one, by their Bayes factor.

The reaction times of 18 subjects over ten days of short sleep are from Belenky and others (2003), by
way of the R package lme4. Both models give each subject a level and a slope, under the same priors.
In the PyMC model the errors have heavy tails.

The declared model integrates the subjects' effects out, and PyMC samples them. A marginal likelihood
is the same thing either way, as an AIC or a LOO would not be.
"""

import pandas as pd
import pymc as pm

import suite

data = suite.example("sleep").data
subject, subjects = pd.factorize(data["subject"])

with pm.Model(coords={"subject": subjects}) as robust:
    level = pm.Normal("level", 250, 50)
    slope = pm.Normal("slope", 0, 20)
    levels = pm.Normal("levels", level, pm.HalfNormal("sd_level", 50), dims="subject")
    slopes = pm.Normal("slopes", slope, pm.HalfNormal("sd_slope", 10), dims="subject")
    mean = levels[subject] + slopes[subject] * data["days"].to_numpy()
    sigma = pm.HalfNormal("sigma", 50)
    pm.StudentT("reaction", nu=4, mu=mean, sigma=sigma, observed=data["reaction"])

priors = {
    "mu.Intercept": "Normal(250, 50)",
    "mu.days": "Normal(0, 20)",
    "sigma": "HalfNormal(50)",
    "mu.sd(Intercept | subject)": "HalfNormal(50)",
    "mu.sd(days | subject)": "HalfNormal(10)",
}
normal = suite.Model("reaction ~ days + (days || subject)", priors=priors)

if __name__ == "__main__":
    result = suite.compare({"normal": normal, "robust": robust}, data, criterion="evidence")
    print(result)
