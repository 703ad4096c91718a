"""The contract's Poisson regressions, written in PyMC."""

import dataclasses

import numpy as np
import pymc as pm

from suite import Model
from tests.kinds import cases as declared

TITLE = "a model written in PyMC"
_LACKS = "which a model written in PyMC does not have"
REFUSED = {
    TITLE: {
        "closed_form": "no exact estimator",
        "priors": "holds its own priors",
        "by_group": "a model written in PyMC holds its data",
        "ratios": "no coefficient is the logarithm of a ratio",
        "cluster_bootstrap": "has 60 values, and the response c has 180",
        **dict.fromkeys(
            (
                *("subsets", "terms", "bootstrap_test", "predict", "draws"),
                *("averaged_prediction", "outcome_table", "simulate", "residual_plot"),
                *("lrtest", "vuong", "marginal_means", "average_effects", "averaged_coefficients"),
            ),
            _LACKS,
        ),
    }
}


def cases():
    case = declared.cases()["a model of independent rows"]

    def regression(*columns):
        with pm.Model() as model:
            level = pm.Flat("mu.Intercept")
            terms = [pm.Flat(f"mu.{name}") * case.data[name].to_numpy() for name in columns]
            pm.Poisson("c", np.exp(sum(terms, level)), observed=case.data["c"])
        return Model(pymc=model, response="c")

    models = {"small": regression(), "large": regression("x"), "rival": regression("y")}
    return {TITLE: dataclasses.replace(case, **models)}
