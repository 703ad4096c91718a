"""Cox regression and the conditional logit, from the DataFrame to standard errors."""

import numpy as np

from tests.benchmarks.data import predictors
from tests.benchmarks.harness import Work, in_r, row
from tests.benchmarks.regressions import ours


def lifetimes(rows, columns):
    """In whole days, so with many ties. About a third are censored."""
    data, eta, terms, rng = predictors(rows, columns)
    life, watched = 1000 * rng.weibull(1.5, rows) * np.exp(-eta / 1.5), rng.uniform(0, 3000, rows)
    data["time"], data["status"] = np.ceil(np.minimum(life, watched)), 1 * (life <= watched)
    return data, terms, rng


def by_lifelines(data, **keys):
    def run():
        from lifelines import CoxPHFitter

        fit = CoxPHFitter().fit(data, "time", "status", **keys)
        return fit.log_likelihood_ + 0 * fit.standard_errors_.iloc[0]

    return run


def _cox(title, data, terms):
    peers = {"lifelines": by_lifelines(data)}
    peers["survival"] = in_r(
        data, "survival", f"coxph(Surv(time, status) ~ {terms}, d, timefix = FALSE)"
    )
    fit = ours(data, f"time ~ {terms}", family="cox", censor={"right": "status == 0"})
    return Work(f"Cox, 200,000 rows, 10 columns, {title}", fit, peers, 5)


@row
def cox():
    return _cox("tied times", *lifetimes(200_000, 10)[:2])


@row
def cox_untied():
    data, terms, rng = lifetimes(200_000, 10)
    data["time"] -= rng.permutation(len(data)) / len(data)
    return _cox("no ties", data, terms)


@row
def cox_strata():
    data, terms, rng = lifetimes(200_000, 10)
    data["entry"] = np.floor(data.time * rng.random(len(data)) / 2)
    data["g"] = rng.integers(100, size=len(data))
    right = f"{terms} + strata(g)"
    keys = {"censor": {"right": "status == 0"}, "truncate": {"lower": "entry"}}
    peers = {"survival": in_r(data, "survival", f"coxph(Surv(entry, time, status) ~ {right}, d)")}
    fit = ours(data, f"time ~ {right}", family="cox", **keys)
    return Work("Cox, 200,000 rows, 10 columns, 100 strata, delayed entry", fit, peers, 5)


@row
def conditional_logit():
    data, eta, terms, rng = predictors(200_000, 10)
    utility = (eta + rng.gumbel(size=len(data))).reshape(-1, 4)
    data["y"] = 1 * (utility == utility.max(1, keepdims=True)).ravel()
    data["g"] = np.arange(len(data)) // 4
    formula = f"y ~ {terms} + strata(g)"
    peers = {"survival": in_r(data, "survival", f"clogit({formula}, d, method = 'efron')")}
    fit = ours(data, formula, family="conditional_logit")
    return Work("conditional logit, 50,000 strata of 4, 10 columns", fit, peers, 5)
