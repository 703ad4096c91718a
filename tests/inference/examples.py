"""The data of the example studies, which the R calls in comments read with `read.csv`."""

import functools
from pathlib import Path

import pandas as pd

import suite

MODELS = Path(__file__).parents[2] / "models"
ENDS = ["estimate", "se", "lower", "upper"]


@functools.cache
def data(name):
    return pd.read_csv(MODELS / f"{name}.csv")


def fitted(name, formula=None, **keys):
    return suite.fit(suite.Model(formula, **keys), data(name))


def logistic():
    """glm(case ~ factor(spontaneous) + induced + age, binomial)"""
    return fitted("infertility", "case ~ C(spontaneous) + induced + age", family="binomial")


def veterans(family, formula="days ~ cell + karnofsky", **keys):
    return fitted("veterans", formula, family=family, censor={"right": "died == 0"}, **keys)


def occupancy(psi):
    visits = {"date": ["date1", "date2", "date3"]}
    keys = {"response": ["y1", "y2", "y3"], "family": "occupancy", "visits": visits}
    return suite.Model(**keys, params={"psi": psi, "p": "~ date"})


def quasi_poisson():
    """glm(articles ~ sex * poly(mentor, 2) + children, quasipoisson)"""
    model = suite.Model("articles ~ sex * poly(mentor, 2) + children", family="poisson")
    return suite.compare({"m": model}, data("biochemists"), criterion="qaic")


def unbalanced_sleep():
    """lmerTest::lmer(reaction ~ days + (days | subject), sleep[-seq(1, 180, 7), ])"""
    model = suite.Model("reaction ~ days + (days | subject)", reml=True)
    return suite.fit(model, data("sleep").drop(range(0, 180, 7)))
