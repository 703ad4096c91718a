"""Marked animals in an open population (Cormack, 1964; Jolly, 1965; Seber, 1965).

Of T occasions, interval j runs from occasion j to occasion j + 1. `phi[j]` is the chance of
surviving it, and `p[j]` that of being caught at its end. All is given the `first` capture.
"""

import numpy as np

from suite.families.counts import BINOMIAL
from suite.families.family import Family, Layout, Parameter
from suite.families.quantity import Quantity, Shape
from suite.numerics import Array, Num
from suite.numerics.stable import logsumexp, weigh


def fates(seen: Array) -> tuple[Array, Array, Array]:
    """From histories (T, ...), for each interval: whether the animal is known to have survived
    it, was recaptured at its end, and was seen for the last time at its start."""
    seen = seen > 0
    is_marked = np.logical_or.accumulate(seen)[:-1]
    returns = np.logical_or.accumulate(seen[::-1])[::-1][1:]
    return is_marked & returns, is_marked & seen[1:], seen[:-1] & ~returns


def _logpdf(y: list[Quantity], phi: list[Quantity], p: list[Quantity]) -> Num:
    survived, caught, last = (1.0 * x for x in fates(np.array([column.value for column in y])))
    total: Num = 0.0
    log_chi: Num = 0.0  # chi is the chance of never being seen again
    for j in reversed(range(len(phi))):
        log_chi = logsumexp(phi[j].log1m, phi[j].log + p[j].log1m + log_chi)
        total = total + weigh(survived[j], phi[j].log) + weigh(last[j], log_chi)
        total = total + BINOMIAL.logpdf(Quantity(caught[j]), p[j], Quantity(survived[j]))
    return total


def _sample(
    rng: np.random.Generator, size: Shape, phi: list[Array], p: list[Array], first: Array
) -> list[Array]:
    alive = np.broadcast_to(first == 0, size)
    seen = [alive]
    for occasion, (survival, capture) in enumerate(zip(phi, p), 1):
        alive, is_new = alive & (rng.random(size) < survival), first == occasion
        seen.append(is_new | (alive & (rng.random(size) < capture)))
        alive = alive | is_new
    return seen


def _mean(phi: list[Array], p: list[Array], first: Array) -> list[Array]:
    alive = 1.0 * (first == 0)
    means = [alive]
    for occasion, (survival, capture) in enumerate(zip(phi, p), 1):
        alive, is_new = alive * survival, first == occasion
        means.append(alive * capture + is_new)
        alive = alive + is_new
    return means


CJS = Family(
    "cjs",
    [
        Parameter("phi", "logit", Layout.VISITS, meaning="survival"),
        Parameter("p", "logit", Layout.VISITS, meaning="recapture"),
    ],
    "histories",
    logpdf=_logpdf,
    sample=_sample,
    mean=_mean,
    links=["logit"],
)
