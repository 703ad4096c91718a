"""Families of labels. The response arrives as one column of counts for each level."""

from typing import Any

import numpy as np

from suite.families.family import Average, Family, Layout, Parameter
from suite.families.links import Link
from suite.families.quantity import (
    Cases,
    Quantity,
    Shape,
    Shares,
    log_factorial,
    log_interval,
)
from suite.numerics import Array, Num

_UNSEEN_SHARE = 1e-3  # the start for a level that no row has, since log 0 is no start


def _categorical_logpdf(y: list[Quantity], p: Shares, trials: Quantity) -> Num:
    orderings = y[0].keep(
        "orderings", lambda: log_factorial(trials.value) - sum(c.log_factorial for c in y)
    )
    return p.log_product([count.value for count in y], trials.value) + orderings


def _draw_counts(rng: np.random.Generator, size: Shape, p: list[Num], trials: Num) -> list[Array]:
    table = np.stack([np.broadcast_to(share, size) for share in p], axis=-1)
    table = table / table.sum(-1, keepdims=True)
    counts = rng.multinomial(np.broadcast_to(trials, size).astype(int), table)
    return list(np.moveaxis(counts, -1, 0))


def _multinomial_pymc(pm: Any, y: list[Quantity], logs: list[Num], trials: Quantity) -> Num:
    shares = [np.exp(np.maximum(log, -700.0)) for log in logs]
    return pm.Multinomial(y, n=trials, p=shares)


def _grade_logpdf(grade: int, mu: Num, threshold: list[Num], link: Link) -> Num:
    """log(F(threshold_grade - mu) - F(threshold_(grade - 1) - mu))."""
    if grade == 0:
        return link.log(threshold[0] - mu)
    lower = threshold[grade - 1] - mu
    if grade == len(threshold):
        return link.log1m(lower)
    return log_interval(link.log, link.log1m, lower, threshold[grade] - mu)


def _ordinal_logpdf(y: list[Quantity], mu: Quantity, threshold: Num, link: Link, **_: Num) -> Num:
    grades = y[0].keep("grades", lambda: Cases(np.argmax([c.value for c in y], axis=0)))
    return grades.apply(_grade_logpdf, mu.value, [cut.value for cut in threshold], link)


def _grade_logs(mu: Num, threshold: list[Num], link: Link) -> list[Num]:
    return [_grade_logpdf(j, mu, threshold, link) for j in range(len(threshold) + 1)]


def _grade_shares(mu: Array, threshold: list[Array], link: Link, trials: Num) -> list[Array]:
    return [np.exp(log) for log in _grade_logs(mu, threshold, link)]


def _level_shares(y: list[Array], average: Average) -> Array:
    shares = np.array([average(count) for count in y])
    shares = shares + _UNSEEN_SHARE * shares.sum() * (shares == 0)
    return shares / shares.sum()


CATEGORICAL = Family(
    "categorical",
    [Parameter("p", "logit", Layout.SHARES, exact=lambda y, trials: (y, trials))],
    "levels",
    logpdf=_categorical_logpdf,
    sample=_draw_counts,
    mean=lambda p, trials: [share * trials for share in p],
    guess=lambda y, average, trials: list(_level_shares(y, average)),
    pymc_logp=lambda pm, y, p, trials: _multinomial_pymc(
        pm, y, [p[j].log for j in range(len(p))], trials
    ),
    links=["logit"],
)

ORDINAL = Family(
    "ordinal",
    [Parameter("mu"), Parameter("threshold", layout=Layout.THRESHOLDS)],
    "grades",
    logpdf=_ordinal_logpdf,
    sample=lambda rng, size, **given: _draw_counts(rng, size, _grade_shares(**given), 1),
    mean=_grade_shares,
    guess=lambda y, average, **_: 0.0,
    start=lambda y, mu, average, link, trials: {
        "threshold": list(link.forward(_level_shares(y, average).cumsum()[:-1]))
    },
    pymc_logp=lambda pm, y, mu, threshold, link, trials: _multinomial_pymc(
        pm, y, _grade_logs(mu.value, [cut.value for cut in threshold], link), trials
    ),
    links=["logit", "probit", "cloglog", "cauchit"],
)
