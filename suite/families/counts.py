"""Families of counts, unbounded or out of a number of trials."""

from typing import Any

import numpy as np

from suite.families import deviances
from suite.families.family import LOG_MEAN, Average, Family, Parameter, Reduction, tails
from suite.families.links import LOG, LOGIT
from suite.families.quantity import Quantity, Shape, log_factorial
from suite.numerics import Num
from suite.numerics.incomplete import log_beta_tail, log_gamma_tail
from suite.numerics.stable import below, rising_excess, softplus, weigh, where


def _excess_variance(y: Num, mu: Num, average: Average) -> float:
    """The moment estimate of 1 / theta, kept away from 0 and infinity."""
    mu = mu * ((average(y) or 0.1) / average(mu))
    return float(np.clip(average((y - mu) ** 2 - y) / average(mu * mu), 0.02 / average(mu), 10))


def _negbin_logpdf(y: Quantity, mu: Quantity, theta: Quantity) -> Num:
    decay = (theta.value + y.value) * softplus(mu.log - theta.log)
    return weigh(y.value, mu.log) - decay + (rising_excess(y.value, theta.log) - y.log_factorial)


def _negbin_tail(y: Quantity, mu: Quantity, theta: Quantity, upper: bool) -> Num:
    if upper:
        return log_beta_tail(np.log1p(y.value), theta.log, mu.log - theta.log)
    return log_beta_tail(theta.log, np.log1p(y.value), theta.log - mu.log)


def _negbin_pymc(pm: Any, y: Quantity, mu: Quantity, theta: Quantity) -> Num:
    """PyMC's log-gamma difference cancels for a huge theta; there the Poisson limit is exact."""
    switch = 1e4 * (10 + y.value)
    step, gap = np.exp(-theta.log), y.value - mu.value
    second = y.value * (3 * y.value - 1) / 12 - gap**2 * (y.value + 2 * mu.value) / 6
    limit = pm.Poisson(y, mu=mu) + step * ((gap**2 - y.value) / 2 + step * second)
    exact = pm.NegativeBinomial(y, mu=mu, alpha=np.minimum(theta.value, switch))
    return where(below(theta.value, switch), exact, limit)


def negbin_sample(rng: np.random.Generator, size: Shape, mu: Num, theta: Num) -> Num:
    return rng.poisson(rng.gamma(theta, mu / theta, size))


def _theta(mu: Quantity, alpha: Quantity) -> Quantity:
    return Quantity(mu.log - alpha.log, LOG)


def _log_choose(y: Quantity, trials: Quantity) -> Num:
    def compute() -> Num:
        if np.all(trials.value == 1):
            return 0.0
        return trials.log_factorial - y.log_factorial - log_factorial(trials.value - y.value)

    return y.keep("choose", compute)


def _binomial_logpdf(y: Quantity, p: Quantity, trials: Quantity) -> Num:
    if p.link is LOGIT:  # one softplus serves both outcomes
        kernel = p.eta * y.value - softplus(p.eta) * trials.value
    else:
        kernel = weigh(y.value, p.log) + weigh(trials.value - y.value, p.log1m)
    return kernel + _log_choose(y, trials)


def _binomial_tail(y: Quantity, p: Quantity, trials: Quantity, upper: bool) -> Num:
    more, fewer = np.log1p(y.value), np.log(trials.value - y.value)
    if upper:
        return log_beta_tail(more, fewer, p.log - p.log1m)
    return log_beta_tail(fewer, more, p.log1m - p.log)


def binomial_pymc(pm: Any, y: Quantity, p: Quantity, trials: Quantity) -> Num:
    """The binomial log density in terms of the rarer outcome, since 1 - p is lost to rounding near 1."""
    rare = below(p.log, p.log1m)
    chance = np.exp(np.maximum(where(rare, p.log, p.log1m), -700.0))
    return pm.Binomial(where(rare, y.value, trials.value - y.value), n=trials, p=chance)


def _betabinomial_logpdf(y: Quantity, p: Quantity, phi: Quantity, trials: Quantity) -> Num:
    excess = (
        rising_excess(y.value, p.log + phi.log)
        + rising_excess(trials.value - y.value, p.log1m + phi.log)
        - rising_excess(trials.value, phi.log)
    )
    return _binomial_logpdf(y, p, trials) + excess


def _betabinomial_pymc(pm: Any, y: Quantity, p: Quantity, phi: Quantity, trials: Quantity) -> Num:
    """As for the negative binomial, the limit takes over where log-gamma differences cancel."""
    switch = 1e5 * (10 + trials.value)
    rest, n = trials.value - y.value, trials.value
    pairs = y.value * (y.value - 1) * np.exp(-p.log) + rest * (rest - 1) * np.exp(-p.log1m)
    limit = binomial_pymc(pm, y, p, trials) + (pairs - n * (n - 1)) / (2 * phi.value)
    total = np.minimum(phi.value, switch)
    exact = pm.BetaBinomial(y, n=trials, alpha=p.value * total, beta=np.exp(p.log1m) * total)
    return where(below(phi.value, switch), exact, limit)


def _share_guess(y: Num, average: Average, trials: Num) -> Num:
    return y / np.maximum(trials, 1)


POISSON = Family(
    "poisson",
    [LOG_MEAN],
    "count",
    logpdf=lambda y, mu: weigh(y.value, mu.log) - mu.value - y.log_factorial,
    **tails(lambda y, mu, upper: log_gamma_tail(np.log1p(y.value), mu.log, not upper)),
    sample=lambda rng, size, mu: rng.poisson(mu, size),
    mean=lambda mu: mu,
    variance=lambda mu: mu,
    deviance=deviances.poisson,
    pymc=lambda pm, y, mu: pm.Poisson(y, mu=mu),
    additive=True,
)

GEOMETRIC = Family(
    "geometric",
    [LOG_MEAN],
    "count",
    logpdf=lambda y, mu: weigh(y.value, mu.log) - softplus(mu.log) * (y.value + 1),
    logsf=lambda y, mu: -softplus(-mu.log) * (y.value + 1),
    sample=lambda rng, size, mu: rng.geometric(1 / (1 + mu), size) - 1,
    mean=lambda mu: mu,
    variance=lambda mu: mu + mu**2,
    deviance=deviances.geometric,
    pymc=lambda pm, y, mu: pm.Geometric(y.value + 1, p=1 / (1 + mu)),
)

NEGBIN = Family(
    "negbin",
    [LOG_MEAN, Parameter("theta", "log")],
    "count",
    logpdf=_negbin_logpdf,
    **tails(_negbin_tail),
    sample=negbin_sample,
    mean=lambda mu, theta: mu,
    variance=lambda mu, theta: mu + mu**2 / theta,
    deviance=deviances.negbin,
    start=lambda y, mu, average: {"theta": 1 / _excess_variance(y, mu, average)},
    pymc=lambda pm, y, mu, theta: pm.NegativeBinomial(y, mu=mu, alpha=theta),
    pymc_logp=_negbin_pymc,
    reductions=[Reduction("poisson", {"theta": np.inf}), Reduction("geometric", {"theta": 1.0})],
)

NEGBIN1 = Family(
    "negbin1",
    {"mu": "log", "alpha": "log"},
    "count",
    logpdf=lambda y, mu, alpha: _negbin_logpdf(y, mu, _theta(mu, alpha)),
    **tails(lambda y, mu, alpha, upper: _negbin_tail(y, mu, _theta(mu, alpha), upper)),
    sample=lambda rng, size, mu, alpha: negbin_sample(rng, size, mu, mu / alpha),
    mean=lambda mu, alpha: mu,
    variance=lambda mu, alpha: mu * (1 + alpha),
    start=lambda y, mu, average: {"alpha": _excess_variance(y, mu, average) * average(mu)},
    pymc=lambda pm, y, mu, alpha: pm.NegativeBinomial(y, mu=mu, alpha=mu / alpha),
    pymc_logp=lambda pm, y, mu, alpha: _negbin_pymc(pm, y, mu, _theta(mu, alpha)),
    reductions=[Reduction("poisson", {"alpha": 0.0})],
)

BINOMIAL = Family(
    "binomial",
    [Parameter("p", "logit", exact=lambda y, trials: (y, trials))],
    "successes",
    logpdf=_binomial_logpdf,
    **tails(_binomial_tail),
    sample=lambda rng, size, p, trials: rng.binomial(np.asarray(trials, dtype=int), p, size),
    mean=lambda p, trials: trials * p,
    variance=lambda p, trials: trials * p * (1 - p),
    deviance=deviances.binomial,
    guess=_share_guess,
    pymc=lambda pm, y, p, trials: pm.Binomial(y, n=trials, p=p),
    pymc_logp=binomial_pymc,
)

BETABINOMIAL = Family(
    "betabinomial",
    {"p": "logit", "phi": "log"},
    "successes",
    logpdf=_betabinomial_logpdf,
    sample=lambda rng, size, p, phi, trials: rng.binomial(
        np.asarray(trials, dtype=int), rng.beta(p * phi, (1 - p) * phi, size)
    ),
    mean=lambda p, phi, trials: trials * p,
    variance=lambda p, phi, trials: trials * p * (1 - p) * (phi + trials) / (phi + 1),
    guess=_share_guess,
    start=lambda y, p, average, trials: {"phi": 2 + float(average(trials))},
    pymc_logp=_betabinomial_pymc,
    reductions=[Reduction("binomial", {"phi": np.inf})],
)
