"""Families whose densities are series. Every contender goes from the DataFrame to standard errors."""

import numpy as np

from tests.benchmarks.data import predictors
from tests.benchmarks.harness import Work, in_r, row
from tests.benchmarks.regressions import ours
from tests.families.oracles import ComPoisson, Tweedie


def beside_glmmtmb(family, theirs, rows, law):
    data, eta, terms, rng = predictors(rows, 5)
    data["y"], formula = law(np.exp(1 + eta)).rvs(random_state=rng), f"y ~ {terms}"
    peers = {"glmmTMB": in_r(data, "glmmTMB", f"glmmTMB({formula}, d, family = {theirs})")}
    return Work(f"{family}, {rows:,} × 5", ours(data, formula, family=family), peers, 2)


@row
def tweedie():
    return beside_glmmtmb("tweedie", "tweedie", 20_000, lambda mu: Tweedie(mu, 1.5, 1.5))


@row
def compoisson():
    return beside_glmmtmb("compoisson", "compois", 5_000, lambda mu: ComPoisson(mu, 1.5))
