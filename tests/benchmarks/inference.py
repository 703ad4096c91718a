"""Work made of many fits: subsets, bootstraps, profiles and distributions."""

import itertools

import numpy as np
import pandas as pd
from scipy import special, stats

import suite
from tests.benchmarks.data import predictors
from tests.benchmarks.harness import Work, in_r, row


def subset_loop(data, name, **how):
    def run():
        import statsmodels.api as sm

        y, x = data.y.to_numpy(), sm.add_constant(data.drop(columns="y").to_numpy())
        columns = range(1, x.shape[1])
        chosen = (c for size in range(x.shape[1]) for c in itertools.combinations(columns, size))
        fits = (getattr(sm, name)(y, x[:, [0, *c]]).fit(**how) for c in chosen)
        return sorted(fit.llf + 0 * fit.bse[0] for fit in fits)

    return run


def our_subsets(data, terms, family):
    return lambda: np.sort(
        suite.subsets(suite.Model(f"y ~ {terms}", family=family), data).table.loglik
    )


def logistic_subsets(peer, target):
    data, eta, terms, rng = predictors(2_000, 12)
    data["y"] = rng.binomial(1, special.expit(eta))
    peers = {
        "a statsmodels loop": subset_loop(data, "Logit", disp=False),
        "MuMIn": in_r(data, "MuMIn", f"dredge(glm(y ~ {terms}, binomial, d))", "sort(f$logLik)"),
    }
    return Work(
        "4,096 logistic subsets, 2,000 rows",
        our_subsets(data, terms, "binomial"),
        {peer: peers[peer]},
        target,
    )


@row
def subsets_loop():
    return logistic_subsets("a statsmodels loop", 4)


@row
def subsets_dredge():
    return logistic_subsets("MuMIn", 25)


@row
def normal_subsets():
    data, eta, terms, rng = predictors(2_000, 15)
    data["y"] = rng.normal(eta)
    peers = {"a statsmodels loop": subset_loop(data, "OLS")}
    return Work(
        "32,768 normal linear subsets, 2,000 rows", our_subsets(data, terms, "normal"), peers, 50
    )


@row
def bootstrap():
    data, eta, terms, rng = predictors(500, 3)
    data["y"] = rng.poisson(np.exp(eta + 1 + rng.normal(0, 0.18, 500)))

    def run():
        fits = [
            suite.fit(suite.Model(f"y ~ {terms}", family=f), data) for f in ("poisson", "negbin")
        ]
        test = suite.lrtest(*fits, bootstrap=1_000, seed=1)
        assert (test.replicates, test.failed) == (1_000, 0)
        return test.p

    def loop():
        import statsmodels.api as sm

        x = sm.add_constant(data.drop(columns="y").to_numpy())

        def statistic(y):
            return (
                sm.NegativeBinomial(y, x).fit(disp=False).llf - sm.Poisson(y, x).fit(disp=False).llf
            )

        mean, observed = (
            sm.Poisson(data.y.to_numpy(), x).fit(disp=False).predict(),
            statistic(data.y.to_numpy()),
        )
        return np.mean([statistic(rng.poisson(mean)) >= observed for _ in range(1_000)])

    title = "bootstrap of Poisson against negbin, 1,000 replicates of 500 rows"
    return Work(title, run, {"a statsmodels loop": loop}, 10, tolerance=0.06)  # Monte Carlo error


@row
def profile():
    data, eta, terms, rng = predictors(5_000, 9)
    data["y"] = rng.binomial(1, special.expit(eta))

    def run():
        fit = suite.fit(suite.Model(f"y ~ {terms}", family="binomial"), data, intervals="profile")
        return np.r_[fit.coefficients.lower, fit.coefficients.upper]

    by_bbmle = f"""confint(mle2(y ~ dbinom(plogis(e), size = 1), start = list(e = 0), data = d,
        parameters = list(e ~ {terms})))"""
    peers = {
        "confint": in_r(data, "MASS", f"confint(glm(y ~ {terms}, binomial, d))", "f"),
        "bbmle": in_r(data, "bbmle", by_bbmle, "f"),
    }
    return Work("profile intervals, 10-parameter logistic, 5,000 rows", run, peers, 5)


SCIPY = {
    "normal": (stats.norm, {}),
    "logistic": (stats.logistic, {}),
    "gumbel": (stats.gumbel_r, {}),
    "student_t": (stats.t, {}),
    "lognormal": (stats.lognorm, {"floc": 0}),
    "exponential": (stats.expon, {"floc": 0}),
    "gamma": (stats.gamma, {"floc": 0}),
    "inverse_gaussian": (stats.invgauss, {"floc": 0}),
    "weibull": (stats.weibull_min, {"floc": 0}),
    "loglogistic": (stats.fisk, {"floc": 0}),
}


@row
def distributions():
    data = pd.DataFrame({"y": np.random.default_rng(0).gamma(3, 2, 100_000)})
    in_base_r = ["normal", "logistic", "lognormal", "exponential", "gamma", "weibull"]

    def run():
        table = suite.distributions(data, "y", families=list(SCIPY)).table
        assert set(table.index) == set(SCIPY)
        return table.loglik[in_base_r]

    def by_scipy():
        y = data.y.to_numpy()
        found = {
            name: law.logpdf(y, *law.fit(y, **fixed)).sum() for name, (law, fixed) in SCIPY.items()
        }
        return [found[name] for name in in_base_r]

    call = """sapply(c("norm", "logis", "lnorm", "exp", "gamma", "weibull"),
        function(law) fitdist(d$y, law)$loglik)"""
    peers = {"SciPy": by_scipy, "fitdistrplus (6 of the 10)": in_r(data, "fitdistrplus", call, "f")}
    return Work("`distributions`, 10 families on 100,000 values", run, peers, 3, tolerance=0.01)
