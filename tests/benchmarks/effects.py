"""Average marginal effects with their errors, from a model that is fitted already."""

import numpy as np
import statsmodels.formula.api as smf

import suite
from tests.benchmarks.data import predictors
from tests.benchmarks.harness import Work, row


def _effects(title, data, terms, **keys):
    fit = suite.fit(suite.Model(f"y ~ {terms}", family="binomial"), data)
    result = smf.logit(f"y ~ {terms}", data).fit(disp=False)

    def by_statsmodels():
        found = result.get_margeff(**keys)
        return np.c_[found.margeff, found.margeff_se]

    def ours():
        return fit.effects().table[["estimate", "se"]].to_numpy()

    title = f"average marginal effects, logistic, 100,000 rows, {title}"
    return Work(title, ours, {"statsmodels": by_statsmodels}, 2, tolerance=1e-7)


@row
def effects():
    data, eta, terms, rng = predictors(100_000, 10)
    data["y"] = 1 * (rng.logistic(size=len(data)) < eta)
    return _effects("10 columns", data, terms)


@row
def effects_of_dummies():
    data, eta, terms, rng = predictors(100_000, 10)
    data.iloc[:, :5] = 1.0 * (data.iloc[:, :5] > 0)
    data["y"] = 1 * (rng.logistic(size=len(data)) < eta)
    return _effects("10 columns of which 5 are 0 or 1", data, terms, dummy=True)
