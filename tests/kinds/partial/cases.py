"""The cases of Cox regression and the conditional logit in the contract, and what they refuse."""

import functools

import numpy as np
import pandas as pd

from suite import Model
from tests.kinds.cases import Case
from tests.kinds.partial.oracles import choice_probabilities, efron_terms


def _eta(values, data):
    return values[0] * data["z"] + values[1] * data["x"]


class _CoxCase(Case):
    @property
    def scores(self):
        """Lin and Wei's residuals, for times with no ties."""
        x, time = self.data[["z", "x"]].to_numpy(), self.data["t"].to_numpy()
        shares = (time >= time[:, None]) * np.exp(x @ self.estimates)
        shares /= shares.sum(1, keepdims=True)
        return np.einsum("ti,tik->ik", np.eye(len(x)) - shares, x - (shares @ x)[:, None])


def _choice_terms(values, data):
    return np.log(_choices(values, data)[data["y"] == 1].to_numpy())


def _choices(values, data):
    return choice_probabilities(_eta(values, data), data["g"])


def cases():
    rng = np.random.default_rng(3)
    rows = pd.DataFrame(rng.normal(size=(180, 3)), columns=["x", "z", "v"])
    eta, g = _eta([0.5, 0.3], rows), np.arange(180) // 3
    utility = eta + rng.gumbel(size=180)
    choices = rows.assign(y=1 * (utility == utility.groupby(g).transform("max")), g=g, block=g % 3)
    lives = rows.assign(t=rng.exponential(np.exp(-eta)), block=g % 3)[:60]
    cox = functools.partial(Model, family="cox")
    logit = functools.partial(Model, family="conditional_logit")
    return {
        "a Cox model": _CoxCase(
            lives,
            *map(cox, ("t ~ z", "t ~ z + x", "t ~ v")),
            lambda values, data: efron_terms(_eta(values, data), data["t"], 1),
            lambda values, data: np.exp(_eta(values, data) - _eta(values, data).mean()),
            [0.1, 0.1],
            1,
            "hazard.x",
            kept=("z",),
        ),
        "a conditional logit": Case(
            choices,
            *(logit(f"y ~ {terms} + strata(g)") for terms in ("z", "z + x", "v")),
            _choice_terms,
            _choices,
            [0.1, 0.1],
            1,
            "p.x",
            "g",
            kept=("z",),
            counts_groups=True,
        ),
    }


_BOTH = {
    "closed_form": "no exact estimator",
    "averaged_prediction": "an averaged prediction needs a distribution for each row",
    "draws": "a draw for each row needs independent rows or groups",
    "outcome_table": "a table of outcomes needs independent rows",
    "simulate": "a simulation needs independent rows or groups",
    "residual_plot": "a check of fit needs independent rows",
}
REFUSED = {
    "a conditional logit": _BOTH
    | dict.fromkeys(["marginal_means", "average_effects"], "needs a distribution for each row"),
    "a Cox model": _BOTH
    | {"average_effects": "a Cox model gives only ratios of hazards"}
    | {"qaic": "QAIC is for overdispersed counts"}
    | dict.fromkeys(
        ["pymc", "priors", "to_pymc", "credible_interval"], "needs a PyMC model, which a Cox model"
    )
    | dict.fromkeys(["bootstrap", "bootstrap_test"], "needs a way to draw new data, which a Cox")
    | dict.fromkeys(
        ["loo", "cv", "cluster_bootstrap", "pointwise", "vuong", "to_arviz"],
        "needs independent units, which a Cox model",
    ),
}
