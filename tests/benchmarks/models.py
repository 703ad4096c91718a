"""Models that each need a package of their own elsewhere, and the library backends."""

import json
import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
from scipy import special, stats

import suite
from tests.benchmarks.data import negbin, predictors
from tests.benchmarks.harness import Timed, Work, in_r, row
from tests.benchmarks.regressions import by_statsmodels, ours


def design(data):
    return np.c_[np.ones(len(data)), data.filter(regex="^x")]


@row
def zero_inflated():
    data, eta, terms, rng = predictors(50_000, 10)
    data["y"] = negbin(rng, np.exp(eta + 1)) * (rng.random(len(data)) > 0.25)

    def peer():
        from statsmodels.api import ZeroInflatedNegativeBinomialP

        return (
            ZeroInflatedNegativeBinomialP(data.y.to_numpy(), design(data))
            .fit(disp=False, maxiter=500)
            .llf
        )

    peers = {
        "statsmodels": peer,
        "pscl": in_r(data, "pscl", f'zeroinfl(y ~ {terms} | 1, d, dist = "negbin")'),
    }
    run = ours(data, f"y ~ {terms}", family="negbin", zero="inflated")
    return Work("zero-inflated negbin, 50,000 × 10", run, peers, 15)


@row
def weibull():
    data, eta, terms, rng = predictors(200_000, 10)
    life, end = np.exp(eta) * rng.weibull(1.5, len(data)), rng.exponential(3, len(data))
    data = data.assign(y=np.minimum(life, end), died=1 * (life < end))

    def peer():
        from lifelines import WeibullAFTFitter

        return WeibullAFTFitter().fit(data, "y", "died").log_likelihood_

    peers = {
        "lifelines": peer,
        "survreg": in_r(data, "survival", f"survreg(Surv(y, died) ~ {terms}, d)"),
    }
    run = ours(data, f"y ~ {terms}", family="weibull", censor={"right": "died == 0"})
    return Work("censored Weibull, 200,000 × 10", run, peers, 10, tolerance=0.01)


@row
def ordinal():
    data, eta, terms, rng = predictors(50_000, 10)
    data["y"] = np.digitize(eta + rng.logistic(size=len(data)), [-1.5, -0.5, 0.5, 2])

    def peer():
        from statsmodels.miscmodels.ordinal_model import OrderedModel

        model = OrderedModel(data.y.to_numpy(), design(data)[:, 1:], distr="logit")
        return model.fit(method="bfgs", disp=False, maxiter=500).llf

    peers = {
        "statsmodels": peer,
        "ordinal": in_r(data, "ordinal", f"clm(factor(y) ~ {terms}, data = d)"),
    }
    return Work(
        "ordinal, 5 grades, 50,000 × 10", ours(data, f"y ~ {terms}", family="ordinal"), peers, 2
    )


@row
def multinomial():
    data, eta, terms, rng = predictors(100_000, 10)
    data["y"] = (np.outer(eta, [0, 1, -1, 0.5]) + rng.gumbel(size=(len(data), 4))).argmax(1)

    def peer():
        from sklearn.linear_model import LogisticRegression

        x = design(data)[:, 1:]
        model = LogisticRegression(C=np.inf, tol=1e-6).fit(x, data.y)
        return lambda: model.predict_log_proba(x)[data.index, data.y].sum()

    peers = {
        "scikit-learn": peer,
        "statsmodels": lambda: np.ravel(by_statsmodels(data, "MNLogit", disp=False)())[0],
        "nnet": in_r(
            data, "nnet", f"multinom(factor(y) ~ {terms}, d, trace = FALSE, reltol = 1e-12)"
        ),
    }
    return Work(
        "multinomial, 4 levels, 100,000 × 10",
        ours(data, f"y ~ {terms}", family="categorical"),
        peers,
        2,
    )


@row
def beta():
    data, eta, terms, rng = predictors(50_000, 10)
    data["y"] = rng.beta(20 * special.expit(eta), 20 * special.expit(-eta))

    def peer():
        from statsmodels.othermod.betareg import BetaModel

        return BetaModel(data.y.to_numpy(), design(data)).fit(disp=False).llf

    peers = {"statsmodels": peer, "betareg": in_r(data, "betareg", f"betareg(y ~ {terms}, d)")}
    return Work("beta, 50,000 × 10", ours(data, f"y ~ {terms}", family="beta"), peers, 2)


@row
def mixture():
    rng = np.random.default_rng(0)
    group = rng.choice(3, 100_000, p=[0.5, 0.3, 0.2])
    data = pd.DataFrame(
        {"y": rng.normal(np.array([0, 3, 7])[group], np.array([1, 0.8, 1.5])[group])}
    )

    def peer():
        from sklearn.mixture import GaussianMixture

        model = GaussianMixture(3, tol=1e-10, max_iter=5_000, reg_covar=0, random_state=0).fit(data)
        return lambda: model.score(data) * len(data)

    call = 'Mclust(d$y, 3, "V", control = emControl(tol = c(1e-10, 1e-10)), verbose = FALSE)'
    peers = {"scikit-learn": peer, "mclust": in_r(data, "mclust", call, "f$loglik")}
    return Work(
        "3 normal components, 100,000 values", ours(data, response="y", components=3), peers, 2
    )


@row
def occupancy():
    data, eta, terms, rng = predictors(5_000, 3)
    present = rng.binomial(1, special.expit(eta))
    for j in range(4):
        data[f"d{j}"] = rng.normal(size=len(data))
        data[f"y{j}"] = rng.binomial(present, special.expit(0.5 * data[f"d{j}"]))
    frame = 'unmarkedFrameOccu(d[paste0("y", 0:3)], d[1:3], list(date = d[paste0("d", 0:3)]))'
    call = f"occu(~ date ~ {terms}, {frame}, control = list(reltol = 1e-10))"
    run = ours(
        data,
        family="occupancy",
        response=[f"y{j}" for j in range(4)],
        visits={"date": [f"d{j}" for j in range(4)]},
        params={"psi": f"~ {terms}", "p": "~ date"},
    )
    return Work(
        "occupancy, 5,000 sites × 4 visits",
        run,
        {"unmarked": in_r(data, "unmarked", call, "-f@negLogLike")},
        2,
    )


@row
def factor_model():
    rng = np.random.default_rng(0)
    factors = rng.normal(size=(5_000, 4)) + rng.normal(size=(5_000, 1))
    data = pd.DataFrame(
        np.repeat(factors, 5, 1) * rng.uniform(0.5, 1.5, 20) + rng.normal(size=(5_000, 20))
    )
    data = data.add_prefix("v")
    text = "; ".join(f"f{j} =~ " + " + ".join(data.columns[5 * j : 5 * j + 5]) for j in range(4))
    peers = {"lavaan": in_r(data, "lavaan", f'sem("{text}", d, meanstructure = TRUE)')}
    run = ours(data, family="mvnormal", response=list(data), structure=text)
    return Work("4 factors of 20 indicators, 5,000 rows", run, peers, 2)


@row
def statsmodels_backend():
    from statsmodels.base.model import GenericLikelihoodModel

    data, eta, terms, rng = predictors(5_000, 5)
    data["y"] = negbin(rng, np.exp(eta + 1))

    class ByHand(GenericLikelihoodModel):
        def loglikeobs(self, params):
            theta = np.exp(params[-1])
            return stats.nbinom.logpmf(
                self.endog, theta, theta / (theta + np.exp(self.exog @ params[:-1]))
            )

    def peer():
        model = ByHand(data.y.to_numpy(), design(data), extra_params_names=["log_theta"])
        return model.fit(np.zeros(7), method="bfgs", disp=False).llf

    def run():
        return suite.fit(
            suite.Model(f"y ~ {terms}", family="negbin"), data, backend="statsmodels"
        ).loglik

    return Work(
        "statsmodels backend: negbin, 5,000 × 5", run, {"GenericLikelihoodModel by hand": peer}, 5
    )


PRELUDE = """
import json, time, numpy as np, pymc as pm
from tests.benchmarks.data import negbin, predictors
data, eta, _, rng = predictors(1_000, 5)
data["y"] = negbin(rng, np.exp(eta + 1))
began = time.perf_counter()
"""
THROUGH_SUITE = """
import suite
models = [suite.Model("y ~ " + " + ".join(data.columns[:j]), family="negbin") for j in range(1, 6)]
found = [fit.loglik for fit in suite.compare(models, data, backend="pymc").fits.values()]
"""
BY_HAND = """
found = []
for j in range(1, 6):
    with pm.Model() as model:
        mu = pm.math.exp(pm.Flat("a") + data.iloc[:, :j].to_numpy() @ pm.Flat("b", shape=j))
        pm.NegativeBinomial("y", mu=mu, alpha=pm.HalfFlat("theta"), observed=data.y)
        _, raw = pm.find_MAP(progressbar=False, return_raw=True)
    found.append(-float(raw.fun))
"""


def pymc_work(warm):
    def contender(body):
        def run():
            script = f"{PRELUDE}{body}print(json.dumps([time.perf_counter() - began, found]))"
            with tempfile.TemporaryDirectory() as cache:
                env = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
                for _ in range(1 + warm):
                    done = subprocess.run(
                        [sys.executable, "-c", script], env=env, capture_output=True, check=True
                    )
            return Timed(*json.loads(done.stdout.splitlines()[-1]))

        return run

    title = f"pymc backend: 5 regressions on 1,000 rows, {'warm' if warm else 'cold'} compile cache"
    return Work(title, contender(THROUGH_SUITE), {"find_MAP by hand": contender(BY_HAND)}, 2)


@row
def pymc_cold():
    return pymc_work(warm=False)


@row
def pymc_warm():
    return pymc_work(warm=True)
