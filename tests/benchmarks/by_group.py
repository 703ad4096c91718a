"""The same models in each of many groups, from the DataFrame to estimates with standard errors."""

import numpy as np
import pandas as pd
from scipy import special

import suite
from tests.benchmarks.harness import Work, row

TERMS = [[], ["x1"], ["x1", "x2"], ["x1", "x2", "x3"]]


@row
def by_group():
    groups, rows, rng = 1_000, 50, np.random.default_rng(0)
    x, subject = rng.normal(size=(groups * rows, 3)), np.repeat(np.arange(groups), rows)
    slopes = rng.normal([0.8, 0.4, 0.0], 0.3, (groups, 3))[subject]
    chance = special.expit(rng.normal(0, 0.5, groups)[subject] + (x * slopes).sum(1))
    data = pd.DataFrame(x, columns=TERMS[-1]).assign(subject=subject, y=rng.binomial(1, chance))
    formulas = [f"y ~ {' + '.join(terms) or 1}" for terms in TERMS]

    def ours():
        models = {formula: suite.Model(formula, family="binomial") for formula in formulas}
        result = suite.compare(models, data, by="subject")
        return result.summary["loglik"][formulas].to_numpy() + 0 * result.coefficients["se"].max()

    def loop():
        import statsmodels.api as sm

        totals = np.zeros(len(TERMS))
        for _, own in data.groupby("subject"):
            y, columns = own["y"].to_numpy(), np.c_[np.ones(rows), own[TERMS[-1]]]
            for at in range(len(TERMS)):
                fit = sm.Logit(y, columns[:, : at + 1]).fit(disp=0)
                totals[at] += fit.llf + 0 * fit.bse[0]
        return totals

    title = "`by`: 4 logistic models in each of 1,000 groups of 50 rows"
    return Work(title, ours, {"a statsmodels loop": loop}, 5)
